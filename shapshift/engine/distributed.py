"""Dask tables: workers run the same passes on their partitions, and sums come back."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, count
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.callbacks import Callback

from shapshift.engine.coded import (
    Census,
    Coded,
    Grouped,
    Passes,
    Sums,
    added,
    centre_of,
    renumbered,
)
from shapshift.engine.inputs import is_distributed, local_tables, models_of
from shapshift.engine.options import Options, Progress
from shapshift.engine.scoring import Scoring, require_rows
from shapshift.subgroups.base import Subgroups
from shapshift.subgroups.sample import Scored
from shapshift.tables.columns import as_label
from shapshift.tables.facts import column_facts, merged_facts
from shapshift.tables.frames import as_frame, with_headers

_SAMPLE_ROWS = 150_000  # of each table
_SAMPLE_CELLS = 5_000_000
_FAN_IN = 8
_KEY = "\0unit"

Work = Callable[[pd.DataFrame, int, str], Any]  # a partition, its table's number, and its name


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

        names = self._names

        def draw(part: pd.DataFrame, side: int, name: str) -> pd.DataFrame:
            # The same table on both sides must give the same draw.
            rng = np.random.default_rng([seed, *name.removesuffix(names[side]).encode()])
            return part[rng.random(len(part)) * lengths[side] < most].copy()

        drawn = self.gathered(self.tasks(draw), 0.0, 0.3, "Drawing a sample")
        return [_joined(parts) for parts in drawn]

    def distinct(self, column: str, read: Callable[[pd.Series], np.ndarray]) -> np.ndarray:
        tasks = self.tasks(lambda part, *_: pd.unique(read(part[column])), [column])
        found = self.gathered(tasks, 0.3, 0.4, "Reading the dates")
        return np.unique(np.concatenate([values for side in found for values in side]))

    def member_sums(self, scoring: Scoring) -> np.ndarray:
        def work(part: pd.DataFrame, side: int, name: str) -> np.ndarray:
            return scoring.scored_with_members(part, name, side)[1]

        tasks = self.tasks(work, _columns_read(scoring, []))
        found = self.gathered(_folded(tasks, sum), 0.5, 0.75, "Comparing the model's trees")
        return np.stack([sum(side) for side in found])

    def tasks(self, work: Work, columns: Sequence[str] | None = None) -> list[list[Any]]:
        shared = dask.delayed(partial(work), traverse=False)  # The model travels once.
        return [
            [
                dask.delayed(_call)(shared, part, side, f"partition {number} of {name}")
                for number, part in enumerate((table[columns] if columns else table).to_delayed())
            ]
            for side, (table, name) in enumerate(zip(self._tables, self._names, strict=True))
        ]

    def gathered(self, tasks: list[list[Any]], start: float, stop: float, text: str) -> Any:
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
        scoring = Scoring.of(models_of(model, None, options), samples, options)
        sides = [scoring.scored(samples[at], f"a sample of {n}", at) for at, n in enumerate(names)]
        for side, name in zip(sides, names, strict=True):
            require_rows(len(side.scores), side.unscored, name)
        return DaskRows(partitions, scoring, sides, options.unit), scoring

    def rescored(self, scoring: Scoring, sides: Sequence[Scored]) -> "DaskRows":
        return DaskRows(self._partitions, scoring, sides, self._unit)

    def member_sums(self) -> np.ndarray:
        if self._member_sums is None:
            self._member_sums = self._partitions.member_sums(self._scoring)
        return self._member_sums

    def passes(self, tree: Subgroups) -> Passes:
        centre = centre_of(self.sides[0])
        return DaskPasses(self._partitions, self._scoring, tree, _by_side, centre, self._unit)


class DaskPasses:
    """`Passes` that each score the partitions again. `grouped` needs the columns `also`."""

    census: Census

    def __init__(
        self,
        partitions: Partitions,
        scoring: Scoring,
        tree: Subgroups,
        grouped: Callable[[Scored, int], list[Grouped]],
        centre: float,
        unit: str | None,
        also: Sequence[str] = (),
    ) -> None:
        self.centre, self.has_units = centre, unit is not None
        self._partitions, self._scoring, self._tree = partitions, scoring, tree
        self._grouped, self._unit = grouped, unit
        self._columns = _columns_read(scoring, [*tree.kinds, *filter(None, [unit]), *also])

    def summed(self, work: Callable[[Coded], Sums]) -> Sums:
        scoring, tree, grouped, centre = self._scoring, self._tree, self._grouped, self.centre
        is_first = not hasattr(self, "census")

        def on_partition(part: pd.DataFrame, side: int, name: str) -> Sums:
            scored = scoring.scored(part, name, side)
            sums = added(work(Coded.of(tree, own, centre)) for own in grouped(scored, side))
            filled = tree.kinds if is_first and len(scored.scores) else ()
            sums |= {("facts", column): [column_facts([scored.table[column]])] for column in filled}
            return sums | {("unscored", side): scored.unscored, "scored": len(scored.scores)}

        tasks = _folded(self._partitions.tasks(on_partition, self._columns), added)
        stage = (0.8, 0.9, "Measuring every row") if is_first else (0.9, 1.0, "Measuring the noise")
        sums = added(chain.from_iterable(self._partitions.gathered(tasks, *stage)))
        if is_first:
            self.census = Census(
                {
                    c: merged_facts(sums.get(("facts", c), []), kind)
                    for c, kind in tree.kinds.items()
                },
                [sums["unscored", side] for side in range(len(tasks))],
                sums["scored"],
            )
        return sums

    def summed_by_unit(self, work: Callable[[Coded], Sums]) -> Sums:
        scoring, tree, grouped, centre = self._scoring, self._tree, self._grouped, self.centre
        unit = str(self._unit)

        def to_frame(part: pd.DataFrame, side: int, name: str) -> pd.DataFrame:
            frames = []
            scored = scoring.scored(part, name, side)
            keyed = replace(
                scored, table=scored.table.assign(**{_KEY: _unit_keys(scored.table[unit], name)})
            )
            for own in grouped(keyed, side):
                coded = Coded.of(tree, own, centre)
                columns = (own[0].table[_KEY].to_numpy(), *coded[1:4], *coded.codes.T)
                frames.append(pd.DataFrame({str(at): values for at, values in enumerate(columns)}))
            return pd.concat(frames, ignore_index=True)

        def on_units(frame: pd.DataFrame) -> Sums:
            keys, scores, weights, groups, *codes = (np.array(frame[name]) for name in frame)
            return work(Coded(np.stack(codes, axis=1), scores, weights, groups, renumbered(keys)))

        tasks = list(chain.from_iterable(self._partitions.tasks(to_frame, self._columns)))
        rows = dd.from_delayed(tasks, verify_meta=False).shuffle("0", ignore_index=True)
        return added(dask.compute(*map(dask.delayed(on_units), rows.to_delayed())))


def _folded(tasks: list[list[Any]], add: Callable[[Any], Any]) -> list[list[Any]]:
    """Sums can be large, so workers add them up until few are left."""
    while max(map(len, tasks)) > 2 * _FAN_IN:
        tasks = [
            [dask.delayed(add)(side[at : at + _FAN_IN]) for at in range(0, len(side), _FAN_IN)]
            for side in tasks
        ]
    return tasks


def _call(work: Work, part: pd.DataFrame, side: int, name: str) -> Any:
    return work(part, side, name)


def _by_side(scored: Scored, side: int) -> list[Grouped]:
    return [(scored, side)]


def _columns_read(scoring: Scoring, also: Sequence[str]) -> list[str] | None:
    read = scoring.columns_read
    return read and list(dict.fromkeys([*read, *also]))


def _joined(parts: Sequence[pd.DataFrame]) -> pd.DataFrame:
    # An empty partition's columns may be of any type.
    return pd.concat([part for part in parts if len(part)] or parts[:1], ignore_index=True)


def _unit_keys(units: pd.Series, name: str) -> np.ndarray:
    """One number for a unit on every worker, whatever its type there."""
    codes, values = pd.factorize(units)
    keys = np.array([*(f"={as_label(value)}" for value in values), ""], object)[codes]
    keys[codes < 0] = [f"{name} {row}" for row in np.flatnonzero(codes < 0)]
    return pd.util.hash_array(keys)
