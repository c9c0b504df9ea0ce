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
from shapshift.engine.inputs import is_distributed, local_tables, on_own_table_type
from shapshift.engine.measuring import measure_sides
from shapshift.engine.options import Options, Progress, Route, changed, no_progress
from shapshift.engine.rows import LocalRows, Rows, facts_of
from shapshift.engine.scoring import Scoring
from shapshift.engine.usable import Usable, usable_columns
from shapshift.results.figures import Figures, Tally
from shapshift.results.finding import Finding, Setting
from shapshift.results.names import Names
from shapshift.subgroups.base import Choice
from shapshift.subgroups.members import Member
from shapshift.subgroups.sample import Scored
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
            self.scoring = Scoring.of(on_own_table_type(model, p), tables, options)
            progress(0.15, "Scoring the rows")
            with_members = first is not None and first.reads_members and first.method != "auto"
            self.rows = LocalRows.of(self.scoring, tables, groups, options.unit, with_members)
        self.model = self.scoring.model
        tables = [side.table for side in self.rows.sides]
        self.usable = usable_columns(self.model, tables, groups, options)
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

    def _explain(self, route: Route, progress: Progress) -> Explanation:
        progress(0.5, "Choosing the subgroups")
        if route.tree is not None:
            route.tree.check([side.table for side in self.rows.sides])
        choice, members, why_not = self.chooser.choose(route)
        progress(0.8, "Measuring the subgroups")
        passes = self.rows.passes(choice.tree)
        tally, figures = measure_sides(choice, passes)
        facts, unscored = passes.census.facts, passes.census.unscored
        if choice.method == "kernel":
            figures = replace(
                figures, value=_estimated(choice.tree.partition, tally, self.options.seed)
            )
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
    return Setting(
        model=scoring.model.name,
        output_kind=scoring.scorer.kind,
        output_name=scoring.scorer.name,
        options=options,
        # A model's own tree may use a column that a grown one may not.
        set_aside=tuple(
            aside
            for aside in usable.set_aside
            if aside.column not in choice.tree.kinds or aside.reason == "separates"
        ),
        notes=(*scoring.model.notes, *usable.notes),
    )


def member_table(members: Sequence[Member], figures: Figures) -> pd.DataFrame:
    net, gross, one_sided = np.array([(m.net, m.gross, m.one_sided) for m in members]).T
    return pd.DataFrame(
        {
            "tree": [member.index for member in members],
            "percent_unexplained": figures.percent_of_shift(net),
            "gross_percent_unexplained": figures.percent_of_shift(gross),
            "leaves": [member.leaves for member in members],
            "one_sided": one_sided,
        }
    )


def game_of(tree: SubgroupTree, tally: Tally) -> Game:
    return Game.of(tree.left, tree.right, rolled_up(tree.left, tree.right, tally.sums))


def _estimated(tree: SubgroupTree, tally: Tally, seed: int) -> np.ndarray:
    return estimated_values(game_of(tree, tally), seed)
