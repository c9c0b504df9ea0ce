"""A model and two tables, scored once and then explained by any number of routes."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from shapshift.api.explanation import Explanation, LazyChecks
from shapshift.engine.checking import run_checks, twins_of
from shapshift.engine.choosing import Chooser
from shapshift.engine.direct import Swap
from shapshift.engine.inputs import is_distributed, local_tables, models_of
from shapshift.engine.measuring import measure_sides
from shapshift.engine.options import Options, Progress, Route, changed, no_progress
from shapshift.engine.rows import LocalRows, Rows, facts_of
from shapshift.engine.scoring import Scoring
from shapshift.engine.seasons import shared_season
from shapshift.engine.usable import Usable, usable_columns
from shapshift.results.figures import Figures, Tally
from shapshift.results.finding import Finding, Mismatch, Setting
from shapshift.results.names import Names
from shapshift.subgroups.base import Choice
from shapshift.subgroups.members import Member
from shapshift.subgroups.sample import CHANGE, Scored
from shapshift.subgroups.tree import SubgroupTree
from shapshift.trees.kernel_shap import estimated_values
from shapshift.trees.shapley import Game
from shapshift.trees.tally import rolled_up

_PREVIEW_ROWS = 25_000  # a side
_ROUTES_KEPT = 32


class Analysis:
    """`first` is the route that will be asked for first, so that scoring can tally for it."""

    def __init__(
        self,
        model: Any,
        p: Any,
        q: Any,
        options: Options | None = None,
        names: Names | None = None,
        progress: Progress = no_progress,
        first: Route | None = None,
    ) -> None:
        self.options = options = options or Options()
        self.names = names or Names()
        groups = (self.names.p, self.names.q)
        self.rows: Rows
        if is_distributed(p) or is_distributed(q):
            from shapshift.engine.distributed import DaskRows

            self.rows, self.scoring = DaskRows.of(model, [p, q], groups, options, progress)
        else:
            tables = local_tables([p, q], groups, model, options)
            progress(0.05, "Reading the model")
            self.scoring = Scoring.of(models_of(model, p, options), tables, options)
            progress(0.15, "Scoring the rows")
            with_members = first is not None and first.reads_members and first.method != "auto"
            self.rows = LocalRows.of(self.scoring, tables, groups, options.unit, with_members)
        self.model = self.scoring.model
        tables = [side.table for side in self.rows.sides]
        self.usable = usable_columns(self.scoring, tables, groups, options)
        self._add_direct_effect(groups)
        self.chooser = Chooser(self.scoring, self.rows, self.usable, options)
        self._explained: dict[Route, Explanation] = {}

    def explain(self, route: Route | None = None, progress: Progress = no_progress) -> Explanation:
        """Asking again by the same route costs nothing."""
        route = route or Route()
        if route not in self._explained:
            if len(self._explained) >= _ROUTES_KEPT:
                del self._explained[next(iter(self._explained))]
            self._explained[route] = self._explain(route, progress)
        return self._explained[route]

    @cached_property
    def preview(self) -> Sequence[Scored]:
        """A bounded random draw of each side's rows, for pictures."""
        rng = np.random.default_rng(self.options.seed)
        return [
            side.take(rng.random(len(side.scores)) < _PREVIEW_ROWS / len(side.scores))
            for side in self.rows.sides
        ]

    @cached_property
    def mismatch(self) -> Mismatch | None:
        """Where the groups are periods that cover different parts of the year or the week."""
        sides, options = self.rows.sides, self.options
        if season := self.scoring.season:
            return Mismatch(season.cycle, season.text, None)
        season = shared_season(sides[0].table, sides[1].table, self.usable.date)
        if season is None:
            return None
        inside = [side.take(season.holds(side.table)) for side in sides]
        p, q = (
            (own.weights @ own.scores) / (whole if options.total else own).weights.sum()
            for own, whole in zip(inside, sides, strict=True)
        )
        return Mismatch(season.cycle, season.text, (float(p), float(q)))

    def _add_direct_effect(self, groups: Sequence[str]) -> None:
        """If the model reads a column that defines the groups, score each row as on both sides."""
        model, sides = self.model, self.rows.sides
        inputs = model.inputs or [name for name in sides[0].table if name in sides[1].table]
        columns = [name for name in self.usable.dividing if name in inputs]
        if not columns or model.score_column or self.options.metric or self.scoring.knows_change:
            return
        scoring = replace(self.scoring, swap=Swap.of(columns, sides, model.inputs or columns))
        again = [scoring.scored(side.table, groups[at], at) for at, side in enumerate(sides)]
        if any(side.extras is not None and side.extras[:, CHANGE].any() for side in again):
            again = [
                replace(new, unscored=old.unscored + new.unscored)
                for old, new in zip(sides, again, strict=True)
            ]
            self.scoring, self.rows = scoring, self.rows.rescored(scoring, again)

    def _explain(self, route: Route, progress: Progress) -> Explanation:
        progress(0.5, "Choosing the subgroups")
        if route.tree is not None:
            route.tree.check([side.table for side in self.rows.sides])
        choice, members, why_not = self.chooser.choose(route)
        progress(0.8, "Measuring the subgroups")
        passes = self.rows.passes(choice.tree)
        tally, figures = measure_sides(choice, passes, self.chooser.splitter(choice))
        facts, unscored = passes.census.facts, passes.census.unscored
        if choice.method == "kernel":
            estimates = _estimated(choice.tree.partition, tally, self.options.seed)
            figures = replace(figures, value=estimates * figures.sizes.mean())
        setting = setting_of(self.scoring, self.usable, choice, changed(self.options, route))
        notes = (*setting.notes, *filter(None, [why_not]))
        finding = Finding(
            tree=choice.tree,
            figures=figures,
            facts=facts,
            setting=replace(
                setting,
                unscored=(unscored[0], unscored[1]),
                notes=notes,
                are_periods=self.usable.are_periods,
                mismatch=self.mismatch,
            ),
            method=choice.method,
            member=choice.member,
            trees=member_table(members, figures) if len(members) > 1 else None,
            names=self.names,
            readings=choice.readings,
        )
        if choice.method == "search" and (twins := twins_of(self.chooser, finding)):
            more = facts_of((twin.condition.column for twin in twins), self.chooser.study.sides)
            finding = replace(finding, twins=twins, facts=more | facts)
        checks = LazyChecks(partial(run_checks, self.chooser, route, finding))
        return replace(Explanation.of(finding), lazy_checks=checks)


def setting_of(
    scoring: Scoring, usable: Usable, choice: Choice, options: dict[str, Any]
) -> Setting:
    kind, name = scoring.scorer.kind, scoring.scorer.name
    if len(scoring.outputs) > 1 and scoring.outputs[1].scorer.name != name:
        name = "mean prediction"
    if scoring.per is not None:
        kind, name = "value", f"{_summed(name).removeprefix('total ')} per {scoring.per}"
    return Setting(
        model=", then ".join(output.model.name for output in scoring.outputs),
        output_kind=kind,
        output_name=_summed(name) if options.get("total") else name,
        options=options,
        # A model's own tree may use a column that a grown one may not.
        set_aside=tuple(
            aside
            for aside in usable.set_aside
            if aside.column not in choice.tree.kinds or aside.reason == "separates"
        ),
        notes=(
            *dict.fromkeys(n for own in scoring.outputs for n in own.model.notes),
            *usable.notes,
        ),
    )


def _summed(name: str) -> str:
    """From the name of a mean to that of the sum."""
    if name.startswith("rate of "):
        return f"count of {name.removeprefix('rate of ')}"
    return {"error rate": "count of errors"}.get(name, f"total {name.removeprefix('mean ')}")


def member_table(members: Sequence[Member], figures: Figures) -> pd.DataFrame:
    net, gross, one_sided = np.array([(m.net, m.gross, m.one_sided) for m in members]).T
    return pd.DataFrame(
        {
            "tree": [member.index for member in members],
            "percent_unexplained": figures.percent_of_shift(net * figures.sizes.mean()),
            "gross_percent_unexplained": figures.percent_of_shift(gross * figures.sizes.mean()),
            "leaves": [member.leaves for member in members],
            "one_sided": one_sided,
        }
    )


def game_of(tree: SubgroupTree, tally: Tally) -> Game:
    return Game.of(tree.left, tree.right, rolled_up(tree.left, tree.right, tally.sums))


def _estimated(tree: SubgroupTree, tally: Tally, seed: int) -> np.ndarray:
    return estimated_values(game_of(tree, tally), seed)
