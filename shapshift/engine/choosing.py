"""From a route to a tree: the model's own, one of them pruned, or one grown on the rows."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property

from shapshift.engine.options import DEFAULT_LEAVES, GROWN, Options, Route
from shapshift.engine.rows import LocalRows, Rows
from shapshift.engine.scoring import Scoring
from shapshift.engine.usable import Usable
from shapshift.errors import ShapShiftError
from shapshift.subgroups.base import Choice
from shapshift.subgroups.growth import opening, surrogate
from shapshift.subgroups.members import Member, assess_members, best_first, readable, translated
from shapshift.subgroups.sample import Scored
from shapshift.subgroups.search.choice import searched
from shapshift.subgroups.study import FINE_EDGES, SEARCH_EDGES, Study
from shapshift.subgroups.tree import SubgroupTree
from shapshift.tables.conditions import Condition
from shapshift.tables.facts import shared_kind
from shapshift.tables.frames import header_for, require_columns
from shapshift.tables.rules import parse_conditions

_SELF_EXPLAINING_LEAVES = 16
_UNTRANSLATED = "The model's own trees are not used, because they cannot be put in your columns."


class Chooser:
    def __init__(self, scoring: Scoring, rows: Rows, usable: Usable, options: Options) -> None:
        self.rows, self.usable, self._options = rows, usable, options
        self._scoring, self._model = scoring, scoring.model
        self._members: dict[int | None, list[Member]] = {}

    def choose(self, route: Route) -> tuple[Choice, list[Member], str | None]:
        """The tree; the model's trees that were compared; and why they were not used, if so."""
        model, method = self._model, route.method
        if route.tree is not None:
            return Choice.fixed(route.tree, "given"), [], None
        if not route.reads_members:
            return self._grown(route, "search" if method == "auto" else method), [], None
        if model.trees is None:
            if method != "auto" and not model.why_no_trees:
                raise ShapShiftError(
                    f"The method '{method}' needs a tree model that ShapShift can read, and this "
                    f"is not one ({model.name}). Use the method 'auto'."
                )
            grown = self._grown(route, "search" if method == "auto" else "surrogate")
            return grown, [], model.why_no_trees
        trees = model.trees.router.forest.trees
        if route.member is not None and route.member >= len(trees):
            raise ShapShiftError(
                f"There is no tree {route.member}: the model's are numbered 0 to {len(trees) - 1}."
            )
        if method == "tree" and len(trees) > 1 and route.member is None:
            raise ShapShiftError(
                f"The method 'tree' is for a single tree, and this model has {len(trees):,}. "
                "Use the method 'ensemble'."
            )
        whole = min(_SELF_EXPLAINING_LEAVES, route.max_leaves or math.inf)
        is_small = len(trees) == 1 and trees[0].leaf_count <= whole
        if method == "auto" and route.member is None and not is_small:
            return self._grown(route, "search"), [], None
        return self._own(route)

    def on(self, sides: Sequence[Scored]) -> "Chooser":
        """The same model and settings, on some of the rows."""
        rows = LocalRows(self._scoring, sides, self._options.unit)
        return Chooser(self._scoring, rows, self.usable, self._options)

    def members(self, most_leaves: int | None) -> list[Member]:
        assert self._model.trees is not None
        if most_leaves not in self._members:
            self._members[most_leaves] = assess_members(
                self._model.trees, self.rows.member_sums(), most_leaves, self.usable.in_members
            )
        return self._members[most_leaves]

    @cached_property
    def study(self) -> Study:
        self.usable.require_some()
        options = self._options
        return Study(self.rows.sides, self.usable.kinds, options.unit, options.seed)

    def pinned(self, route: Route) -> tuple[Study, str | Condition | None]:
        """A route's first split as a column or a condition, and a study that has its column."""
        first, sides, options = route.first_split, self.rows.sides, self._options
        first = header_for(sides[0].table, first) if isinstance(first, str) else first
        if isinstance(first, str) and first not in sides[0].table.columns:
            conditions = parse_conditions(first, sides[0].table)
            if len(conditions) != 1:
                raise ShapShiftError("A first split is one condition, such as 'age <= 30'.")
            first = conditions[0]
        column = first if isinstance(first, str | None) else first.column
        if column is None or column in self.usable.kinds:
            return self.study, first
        for side in sides:
            require_columns(side.table, [column], "the first split", "One of the tables")
        kinds = {**self.usable.kinds, column: shared_kind([s.table[column] for s in sides])}
        return Study(sides, kinds, options.unit, options.seed), first

    def _own(self, route: Route) -> tuple[Choice, list[Member], str | None]:
        members = self.members(
            route.max_leaves or (DEFAULT_LEAVES if route.method == "pruned" else None)
        )
        ranked = best_first(members) if route.member is None else [members[route.member]]
        found = next(self._translations(ranked), None)
        if found is None:
            fallback = "search" if route.method == "auto" else "surrogate"
            return self._grown(route, fallback), members, _UNTRANSLATED
        member, tree = found
        tree = readable(tree.conditions, tree.kinds, [side.table for side in self.rows.sides])
        method = route.method
        if method not in ("pruned", "kernel"):
            method = "tree" if len(members) == 1 else "ensemble"
        # Any split of any member could have been the one on show.
        splits = sum(other.leaves - 1 for other in members)
        index = member.index if len(members) > 1 else None
        return Choice(tree, method, math.log(max(splits, 1)), member=index), members, None

    def _translations(self, members: list[Member]) -> Iterator[tuple[Member, SubgroupTree]]:
        assert self._model.trees is not None
        for member in members:
            conditions = translated(self._model.trees, member)
            if conditions is not None:
                kinds = {
                    column: shared_kind([side.table[column] for side in self.rows.sides])
                    for column in {c.column for c in conditions if c is not None}
                }
                yield member, SubgroupTree.of(conditions, kinds)

    def _grown(self, route: Route, method: str) -> Choice:
        assert method in GROWN
        study, first = self.pinned(route)
        condition = None if isinstance(first, str) else first
        binned = study.binned(SEARCH_EDGES if method == "search" else FINE_EDGES, condition)
        contrast = study.contrast(binned)
        if method == "search":
            return searched([contrast], first, route.max_leaves)
        start, most = opening(contrast, first), route.max_leaves or DEFAULT_LEAVES
        return surrogate(contrast, start, most, method == "naive").choice(binned, method)
