"""Dask tables: workers run the same passes on their partitions, and tallies come back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.callbacks import Callback

from shapshift.engine.inputs import is_distributed, local_tables
from shapshift.engine.options import Options, Progress
from shapshift.engine.scoring import Scoring, require_rows
from shapshift.engine.tallying import Grouped, centre_of, group_sums, unit_products, unit_rows
from shapshift.results.figures import Tally
from shapshift.subgroups.sample import Scored
from shapshift.subgroups.tree import SubgroupTree
from shapshift.tables.columns import as_label
from shapshift.tables.facts import ColumnFacts, column_facts, merged_facts
from shapshift.tables.frames import as_frame, with_headers
from shapshift.trees.tally import ROWS

_SAMPLE_ROWS = 150_000  # of each table
_SAMPLE_CELLS = 5_000_000
_FAN_IN = 8

Work = Callable[[pd.DataFrame, int, str], Any]  # a partition, its table's number, and its name


@dataclass(frozen=True, eq=False)
class Measured:
    tally: Tally
    facts: dict[str, ColumnFacts]
    unscored: list[int]  # per table
    scored: int

    def summed(self) -> tuple[Tally, dict[str, ColumnFacts], int, int]:
        """For a timeline, whose last group repeats some rows: also the rows in no period."""
        undated = self.scored - int(self.tally.sums[:-1, :, ROWS].sum())
        return self.tally, self.facts, sum(self.unscored), undated


class Partitions:
    def __init__(self, tables: Sequence[Any], names: Sequence[str], progress: Progress) -> None:
        own = [t if is_distributed(t) else dd.from_pandas(as_frame(t)) for t in tables]
        own = [t.rename(columns=str) if t.columns.inferred_type != "string" else t for t in own]
        self._tables = [with_headers(table, own[0].columns) for table in own]
        self._names, self._progress = names, progress

    def sample(self, seed: int) -> list[pd.DataFrame]:
        """Each row of every partition is as likely to be drawn."""
        lengths = dask.compute(*(table.shape[0] for table in self._tables))
        most = min(_SAMPLE_ROWS, max(_SAMPLE_CELLS // len(self._tables[0].columns), 20_000))

        def draw(part: pd.DataFrame, side: int, name: str) -> pd.DataFrame:
            rng = np.random.default_rng([seed, *name.encode()])
            return part[rng.random(len(part)) * lengths[side] < most].copy()

        drawn = self._gathered(self._tasks(draw), 0.0, 0.3, "Drawing a sample")
        return [_joined(parts) for parts in drawn]

    def distinct(self, column: str, read: Callable[[pd.Series], np.ndarray]) -> np.ndarray:
        tasks = self._tasks(lambda part, *_: pd.unique(read(part[column])), [column])
        found = self._gathered(tasks, 0.3, 0.4, "Reading the dates")
        return np.unique(np.concatenate([values for side in found for values in side]))

    def member_sums(self, scoring: Scoring) -> np.ndarray:
        def work(part: pd.DataFrame, side: int, name: str) -> np.ndarray:
            return scoring.scored_with_members(part, name)[1]

        tasks = self._tasks(work, _columns_read(scoring, []))
        # A forest's tally can be large, so workers add them up.
        while max(map(len, tasks)) > 2 * _FAN_IN:
            tasks = [
                [dask.delayed(sum)(side[at : at + _FAN_IN]) for at in range(0, len(side), _FAN_IN)]
                for side in tasks
            ]
        found = self._gathered(tasks, 0.5, 0.75, "Comparing the model's trees")
        return np.stack([sum(side) for side in found])

    def measured(
        self,
        scoring: Scoring,
        tree: SubgroupTree,
        grouped: Callable[[Scored, int], list[Grouped]],
        groups: int,
        centre: float,
        unit: str | None,
        also: Sequence[str] = (),
    ) -> Measured:
        def work(part: pd.DataFrame, side: int, name: str) -> tuple[Any, ...]:
            scored = scoring.scored(part, name)
            sums = sum(group_sums(tree, own, groups, centre) for own in grouped(scored, side))
            filled = [column for column in tree.kinds if len(scored.scores)]
            facts = {column: column_facts([scored.table[column]]) for column in filled}
            return sums, facts, scored.unscored, len(scored.scores)

        def units(part: pd.DataFrame, side: int, name: str) -> pd.DataFrame:
            assert unit is not None
            parts = grouped(scoring.scored(part, name), side)
            rows = pd.concat([unit_rows(tree, own, centre, unit) for own in parts])
            return _keyed_by_text(rows, name)

        columns = _columns_read(scoring, [*tree.kinds, *filter(None, [unit]), *also])
        found = self._gathered(self._tasks(work, columns), 0.8, 1.0, "Measuring every row")
        sums, facts, _, scored = zip(*(result for side in found for result in side), strict=True)
        by_units: tuple[Any, ...] = ()
        if unit is not None:
            tasks = [task for side in self._tasks(units, columns) for task in side]
            by_units = _shuffled_products(tasks, groups, len(tree.conditions))
        return Measured(
            Tally(np.sum(sums, axis=0), centre, *by_units),
            {c: merged_facts([f[c] for f in facts if f], kind) for c, kind in tree.kinds.items()},
            [sum(result[2] for result in side) for side in found],
            sum(scored),
        )

    def _tasks(self, work: Work, columns: Sequence[str] | None = None) -> list[list[Any]]:
        shared = dask.delayed(partial(work), traverse=False)  # The model travels once.
        return [
            [
                dask.delayed(_call)(shared, part, side, f"partition {number} of {name}")
                for number, part in enumerate((table[columns] if columns else table).to_delayed())
            ]
            for side, (table, name) in enumerate(zip(self._tables, self._names, strict=True))
        ]

    def _gathered(self, tasks: list[list[Any]], start: float, stop: float, text: str) -> Any:
        total, done = sum(map(len, tasks)), count(1)

        def tick() -> None:
            self._progress(start + (stop - start) * next(done) / total, text)

        client = getattr(dask.base.get_scheduler(), "__self__", None)
        if client is None:
            last = {task.key for side in tasks for task in side}
            with Callback(posttask=lambda key, *_: tick() if key in last else None):
                return dask.compute(*tasks)
        from distributed import as_completed

        futures = [client.compute(side) for side in tasks]
        for future in as_completed([future for side in futures for future in side]):
            if future.status == "error":
                future.result()
            tick()
        return client.gather(futures)


class DaskRows:
    """`Rows` for two Dask tables."""

    def __init__(
        self, partitions: Partitions, scoring: Scoring, sides: Sequence[Scored], unit: str | None
    ) -> None:
        self.sides = sides
        self._partitions, self._scoring, self._unit = partitions, scoring, unit
        self._member_sums: np.ndarray | None = None

    @staticmethod
    def of(
        model: Any,
        tables: Sequence[Any],
        names: Sequence[str],
        options: Options,
        progress: Progress,
    ) -> tuple["DaskRows", Scoring]:
        partitions = Partitions(tables, names, progress)
        samples = local_tables(partitions.sample(options.seed), names, model, options)
        scoring = Scoring.of(model, samples, options)
        sides = [scoring.scored(s, f"a sample of {n}") for s, n in zip(samples, names, strict=True)]
        for side, name in zip(sides, names, strict=True):
            require_rows(len(side.scores), side.unscored, name)
        return DaskRows(partitions, scoring, sides, options.unit), scoring

    def member_sums(self) -> np.ndarray:
        if self._member_sums is None:
            self._member_sums = self._partitions.member_sums(self._scoring)
        return self._member_sums

    def measured(self, tree: SubgroupTree) -> tuple[Tally, dict[str, ColumnFacts], Sequence[int]]:
        centre = centre_of(self.sides[0])
        found = self._partitions.measured(self._scoring, tree, _by_side, 2, centre, self._unit)
        return found.tally, found.facts, found.unscored


def _call(work: Work, part: pd.DataFrame, side: int, name: str) -> Any:
    return work(part, side, name)


def _by_side(scored: Scored, side: int) -> list[Grouped]:
    return [(scored, side)]


def _columns_read(scoring: Scoring, also: Sequence[str]) -> list[str] | None:
    """None for a function, which may read any."""
    model = scoring.model
    inputs = [model.score_column] if model.score_column else model.inputs
    return inputs and list(dict.fromkeys([*inputs, *also, *filter(None, [scoring.weights])]))  # type: ignore[return-value]


def _joined(parts: Sequence[pd.DataFrame]) -> pd.DataFrame:
    # An empty partition's columns may be of any type.
    return pd.concat([part for part in parts if len(part)] or parts[:1], ignore_index=True)


def _keyed_by_text(rows: pd.DataFrame, name: str) -> pd.DataFrame:
    """One spelling of a unit on every worker, whatever its type there; and a row per cell."""
    codes, values = pd.factorize(rows["unit"])
    keys = np.array([*(f"={as_label(value)}" for value in values), ""], object)[codes]
    keys[codes < 0] = [f"{name} {row}" for row in np.flatnonzero(codes < 0)]
    rows = rows.assign(unit=pd.array(keys, dtype="str"))
    return rows.groupby(["unit", "cell"], as_index=False, sort=False).sum()


def _shuffled_products(tasks: list[Any], groups: int, nodes: int) -> tuple[Any, np.ndarray]:
    """`unit_products`, once each unit's rows are on one worker."""
    gram = partial(unit_products, groups=groups, nodes=nodes)
    meta = {"unit": "str", "cell": np.int64, "w": np.float64, "wf": np.float64}
    rows = dd.from_delayed(tasks, meta=meta, verify_meta=False).shuffle("unit", ignore_index=True)
    grams, counts = zip(*dask.compute(*map(dask.delayed(gram), rows.to_delayed())), strict=True)
    return sum(grams), np.sum(counts, axis=0)
