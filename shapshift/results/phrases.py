"""Conditions as people write them: `2 < rooms ≤ 6`, `country is ESP or PRT`."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

from shapshift.results.names import Names
from shapshift.tables.columns import Label
from shapshift.tables.conditions import Condition, Membership, Threshold
from shapshift.tables.facts import ColumnFacts
from shapshift.tables.writing import write_date, write_number

ALL_ROWS = "all rows"
_MOST_LABELS = 6


def listed(items: Sequence[str], joiner: str = "and", most: int = _MOST_LABELS) -> str:
    if len(items) > most:
        items = [*items[: most - 2], f"{len(items) - most + 2:,} others"]
    return f"{', '.join(items[:-1])} {joiner} {items[-1]}" if len(items) > 1 else "".join(items)


@dataclass(frozen=True)
class Phrases:
    facts: Mapping[str, ColumnFacts]
    names: Names

    def condition(self, condition: Condition) -> str:
        return self.on_column([condition])

    def subgroup(self, conditions: Iterable[Condition]) -> str:
        """Conditions that all hold, with those on one column merged."""
        by_column: dict[str, list[Condition]] = {}
        for condition in conditions:
            by_column.setdefault(condition.column, []).append(condition)
        return self.joined([self._remembered(tuple(own)) for own in by_column.values()])

    def values(self, conditions: Sequence[Condition]) -> str:
        """A range or some labels without their column's name, for where that is on show."""
        name = "\0"  # The real one could be a number, and be taken for a limit.
        names = replace(self.names, columns={conditions[0].column: name})
        text = replace(self, names=names).on_column(conditions)
        if text.startswith(name):
            return text.removeprefix(f"{name} ")
        low, _, high = text.partition(f" {name} ")
        (first, first_sign), (last_sign, last) = low.split(), high.split(maxsplit=1)
        return f"{'over ' * (first_sign == '<')}{first} to {'under ' * (last_sign == '<')}{last}"

    @cached_property
    def _remembered(self) -> Callable[[Sequence[Condition]], str]:
        """A deep tree's subgroups share most of their phrases."""
        return cache(self.on_column)

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_remembered"}

    @staticmethod
    def joined(parts: Sequence[str]) -> str:
        if len(parts) > 1:
            parts = [f"({part})" if part.endswith(" or missing") else part for part in parts]
        return " and ".join(parts) or ALL_ROWS

    def on_column(self, conditions: Sequence[Condition]) -> str:
        """One phrase for several conditions on the same column."""
        column = conditions[0].column
        name, facts = self.names.column(column), self.facts[column]
        with_missing = all(condition.missing for condition in conditions)
        allowed, barred = _labels_allowed(conditions)
        limits = [c for c in conditions if isinstance(c, Threshold)]
        low = max((c for c in limits if c.above), key=lambda c: c.limit, default=None)
        high = min((c for c in limits if not c.above), key=lambda c: c.limit, default=None)
        if low and low.limit == math.inf:
            allowed = []
        low = low if low and low.limit > -math.inf else None
        high = high if high and high.limit < math.inf else None
        # A value that stands for missing may fall on the other side from its neighbours.
        also: list[Label] = []
        for value in {c.stand_in for c in limits if c.stand_in is not None}:
            in_range = all((value > c.limit) == c.above for c in limits)
            meets = all(
                c.missing if c.stand_in == value else (value > c.limit) == c.above for c in limits
            )
            if meets != in_range:
                (also if meets else barred).append(value)
        if allowed is None and facts.labels and not limits and barred:
            rest = [label for label in facts.labels if label not in barred]
            allowed = rest if 0 < len(rest) <= len(barred) else None
        if allowed is None and low and high and facts.whole:
            last = math.floor(high.limit)
            allowed = [last] if math.floor(low.limit) == last - 1 else None
        if allowed is None and limits and facts.whole and facts.labels and not (also or barred):
            # A flag or a count "is 0", and is not "≤ 0".
            inside = [
                v for v in facts.labels if all((float(v) > c.limit) == c.above for c in limits)
            ]
            allowed = inside if inside == [0] or len(facts.labels) == 2 else None
        extras = self._labels(column, also) + (
            ["missing"] if with_missing and facts.has_missing else []
        )
        if allowed is not None:
            allowed = [
                v
                for v in allowed
                if all(isinstance(v, str) or (v > c.limit) == c.above for c in limits)
            ]
            options = self._labels(column, allowed)
            if not options and not also:
                return f"{name} is missing" if with_missing else f"{name} has no possible value"
            return (
                f"{name} is {' or '.join([listed(options, 'or'), *extras] if options else extras)}"
            )
        if not low and not high:
            without = self._labels(column, barred)
            if not without:
                return f"{name} is anything" if with_missing else f"{name} is not missing"
            text = f"{name} is not {listed(without, 'or')}"
            return text + (" nor missing" if facts.has_missing and not with_missing else "")
        text = (
            _dates(name, low, high, facts)
            if facts.kind == "date"
            else _range(name, low, high, facts)
        )
        if barred:
            text += f" but not {listed(self._labels(column, barred), 'or')}"
        named = self._named_codes(column, limits, barred)
        return " or ".join([f"{name} is {listed(named, 'or')}" if named else text, *extras])

    def _labels(self, column: str, labels: Iterable[Label]) -> list[str]:
        ordered = sorted(labels, key=lambda v: (0, v) if not isinstance(v, str) else (1, v))
        return [self.names.label(column, label) for label in ordered]

    def _named_codes(self, column: str, limits: list[Threshold], barred: list[Label]) -> list[str]:
        """For a column of numeric codes that the user has named: the names within a range."""
        named = {str(code) for code in self.names.labels.get(column, {})}
        codes = self.facts[column].labels or ()
        if not codes or not named.issuperset(map(str, codes)):
            return []
        inside = [v for v in codes if all((float(v) > c.limit) == c.above for c in limits)]
        return self._labels(column, [code for code in inside if code not in barred])


def _labels_allowed(conditions: Sequence[Condition]) -> tuple[list[Label] | None, list[Label]]:
    """The only labels that pass, or None; and the labels that do not."""
    sets = [condition for condition in conditions if isinstance(condition, Membership)]
    barred = {label for c in sets if c.outside for label in c.labels}
    inside = [set(c.labels) for c in sets if not c.outside]
    return (list(set.intersection(*inside) - barred) if inside else None), list(barred)


def _range(name: str, low: Threshold | None, high: Threshold | None, facts: ColumnFacts) -> str:
    def bound(condition: Threshold) -> tuple[str, bool]:
        """The number to print, and whether a row that equals it counts as at most the limit."""
        if facts.whole:
            last = math.floor(condition.limit)
            is_inclusive = (last + 1) % 100 > 0 or last == -1  # "< 40,400", not "≤ 40,399"
            return write_number(last if is_inclusive else last + 1), is_inclusive
        shown = condition.limit if condition.shown is None else condition.shown
        return write_number(shown, 15), shown <= condition.limit

    if high is None:
        assert low is not None
        number, inclusive = bound(low)
        return f"{name} {'>' if inclusive else '≥'} {number}"
    number, inclusive = bound(high)
    text = f"{name} {'≤' if inclusive else '<'} {number}"
    if low is None:
        return text
    number, inclusive = bound(low)
    return f"{number} {'<' if inclusive else '≤'} {text}"


def _dates(name: str, low: Threshold | None, high: Threshold | None, facts: ColumnFacts) -> str:
    parts = []
    for condition, exclusive, inclusive in (
        (low, "on or after", "after"),
        (high, "before", "up to"),
    ):
        if condition:
            limit = math.floor(condition.limit if condition.shown is None else condition.shown)
            is_before = (limit + 1) % 1000 == 0
            parts.append(f"{exclusive if is_before else inclusive} {write_date(limit + is_before)}")
    return f"{name} is {' and '.join(parts)}{' UTC' if facts.zoned else ''}"
