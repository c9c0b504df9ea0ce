"""A subgroup as a SQL condition that selects the same rows as `members`."""

import math

from shapshift.results.finding import Finding
from shapshift.tables.columns import DAY, Label
from shapshift.tables.conditions import Condition, Membership, Threshold
from shapshift.tables.facts import ColumnFacts
from shapshift.tables.writing import write_date

# A database keeps NaN apart from NULL, equal to itself and above every number.
_NAN = "CAST('NaN' AS FLOAT)"
_LAST_MOMENT = 253_402_300_799e6  # in microseconds: the last second of the year 9999


def subgroup_sql(finding: Finding, node: int) -> tuple[str, str]:
    """The rows that reach a node, and those of them that meet its condition; at a leaf, all."""
    if segment := finding.segment(node):
        return _all_of([], finding), _all_of(list(segment.rows.conditions), finding)
    tree = finding.tree
    tree.require_node(node)
    given, own = list(tree.paths[node]), tree.conditions[node]
    return _all_of(given, finding), _all_of([*given, own] if own else given, finding)


def _all_of(conditions: list[Condition], finding: Finding) -> str:
    terms = (term for c in conditions for term in _terms(c, finding.facts[c.column]))
    return " AND ".join(dict.fromkeys(terms)) or "TRUE"


def _terms(condition: Condition, facts: ColumnFacts) -> list[str]:
    """Terms that must all hold."""
    column = '"{}"'.format(condition.column.replace('"', '""'))
    if isinstance(condition, Membership):
        test, passes_nan = _membership(column, condition), condition.outside
        is_number = facts.kind == "number" or any(
            type(label) in (int, float) for label in condition.labels
        )
        is_number &= not any(isinstance(label, str) for label in condition.labels)
        stand_ins = []
    else:
        if facts.kind == "category":  # Booleans, and numbers held as categories.
            column = f"CAST({column} AS DOUBLE PRECISION)"
        test, is_number = _threshold(column, condition, facts), facts.kind != "date"
        passes_nan = condition.above != (condition.limit == math.inf)
        stand_ins = [] if condition.stand_in is None else [_number(condition.stand_in)]
    if is_number and not facts.duration and passes_nan != condition.missing:
        stand_ins.append(_NAN)
    if not condition.missing:
        return [test, *(f"{column} <> {value}" for value in stand_ins)]
    options = [test, f"{column} IS NULL", *(f"{column} = {value}" for value in stand_ins)]
    options = [option for option in options if option != "FALSE"]
    return [f"({' OR '.join(options)})"] if len(options) > 1 else options


def _membership(column: str, condition: Membership) -> str:
    if not condition.labels:
        return f"{column} IS NOT NULL" if condition.outside else "FALSE"
    # A column that mixes text and numbers reaches a database as text.
    has_text = any(isinstance(label, str) for label in condition.labels)
    labels = [_label(str(label) if has_text else label) for label in condition.labels]
    if len(labels) == 1:
        return f"{column} {'<>' if condition.outside else '='} {labels[0]}"
    return f"{column} {'NOT IN' if condition.outside else 'IN'} ({', '.join(labels)})"


def _threshold(column: str, condition: Threshold, facts: ColumnFacts) -> str:
    limit, above = condition.limit, condition.above
    is_time = facts.kind == "date" or facts.duration
    moment = limit * DAY if facts.duration else limit
    if limit == math.inf or (is_time and abs(moment) > _LAST_MOMENT):
        return f"{column} IS NOT NULL" if above == (limit < 0) else "FALSE"
    if facts.duration:
        last = round(moment) - (round(moment) / DAY > limit)
        return f"{column} {'>' if above else '<='} INTERVAL '{last} microseconds'"
    if facts.kind == "date":
        first = write_date(math.floor(limit) + 1)
        first += ":00" if first.count(":") == 1 else "" if ":" in first else " 00:00:00"
        literal = f"TIMESTAMPTZ '{first}+00'" if facts.zoned else f"TIMESTAMP '{first}'"
        return f"{column} {'>=' if above else '<'} {literal}"
    after = math.nextafter(limit, math.inf)
    if limit and len(repr(after)) < len(repr(limit)) - 3:  # "< 5" is held as "<= 4.999…".
        return f"{column} {'>=' if above else '<'} {_number(after)}"
    return f"{column} {'>' if above else '<='} {_number(limit)}"


def _label(label: Label) -> str:
    if isinstance(label, str):
        return "'{}'".format(label.replace("'", "''").replace("\0", "' || chr(0) || '"))
    return _number(label) if isinstance(label, float) else str(label).upper()


def _number(value: float) -> str:
    """A plain literal would be rounded to a float32 column's precision; one with e is a double."""
    value = float(value)
    if math.isinf(value):
        return f"CAST('{'-' if value < 0 else ''}Infinity' AS DOUBLE PRECISION)"
    if abs(value) < 2**24 and value.is_integer():
        return str(int(value))
    return repr(value) if "e" in repr(value) else f"{value!r}e0"
