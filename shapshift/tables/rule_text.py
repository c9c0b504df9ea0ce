"""Conditions as text and back: `year = 2016 and country in PRT, ESP and date >= 2021-03-01`."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import NamedTuple, NoReturn

import numpy as np
import pandas as pd

from shapshift.errors import ShapShiftError
from shapshift.tables.columns import Label, as_categories, as_label
from shapshift.tables.conditions import Condition, Membership, Threshold
from shapshift.tables.facts import shared_kind
from shapshift.tables.frames import header_for, require_columns
from shapshift.tables.writing import quoted, write_date

_TOKEN = re.compile(
    r"""\s*(?:"(?P<double>(?:[^"]|"")*+)"|'(?P<single>(?:[^']|'')*+)'"""
    r"""|(?P<sign><=|>=|!=|==|[<>=≤≥≠,])|(?P<word>[^\s"'<>=≤≥≠,!][^\s"<>=≤≥≠,!]*))"""
)
_SIGNS = {"==": "=", "≤": "<=", "≥": ">=", "≠": "!="}
_KEYWORDS = ("and", "or", "in", "not", "is", "missing", "with", "as")
_ISO_DATE = re.compile(r"\d{4}(-\d\d(-\d\d([ T]\d\d:\d\d(:\d\d(\.\d{1,6})?)?)?)?)?", re.A)


def compare(column: str, sign: str, value: float | np.datetime64) -> tuple[Threshold, ...]:
    """`column sign value`, for <, <=, >, >= or =. A date means its whole day, month or year."""
    if isinstance(value, np.datetime64):
        before, last = (
            float(moment.astype("datetime64[us]").astype("int64")) for moment in (value, value + 1)
        )
        # Past the year 2255, floats are more than a microsecond apart.
        before, last = (min(edge - 1, math.nextafter(edge, -math.inf)) for edge in (before, last))
    else:
        before, last = math.nextafter(value, -math.inf), float(value)
    if sign == "=":
        return Threshold(column, before, above=True), Threshold(column, last)
    return (Threshold(column, before if sign in ("<", ">=") else last, above=sign[0] == ">"),)


def parse_conditions(text: str, table: pd.DataFrame, *more: pd.DataFrame) -> tuple[Condition, ...]:
    """The conditions that `text` joins with "and". Its labels must occur in one of the tables."""
    reader = _Reader(text)
    conditions = [*_condition(reader, (table, *more))]
    while reader.take("and"):
        conditions += _condition(reader, (table, *more))
    if reader.tokens:
        reader.refuse("'and'")
    return tuple(conditions)


def format_conditions(conditions: Sequence[Condition], table: pd.DataFrame) -> str:
    """Text that `parse_conditions` reads back. The table tells which limits are dates."""
    return " and ".join(
        _write_membership(each) if isinstance(each, Membership) else _write_threshold(each, table)
        for each in conditions
    )


class _Token(NamedTuple):
    text: str
    role: str  # "syntax" for a sign or a keyword, "word" or "quoted"


class _Reader:
    def __init__(self, text: str) -> None:
        self.text, self.tokens, at = text.strip(), list[_Token](), 0
        while at < len(self.text):
            if not (match := _TOKEN.match(self.text, at)):
                raise ShapShiftError(
                    f"The rule cannot be read from {quoted(self.text[at:].strip())} on. "
                    "Put double quotes around the whole name or label."
                )
            group, at = str(match.lastgroup), match.end()
            found = match[group]
            if mark := {"double": '"', "single": "'"}.get(group):
                self.tokens.append(_Token(found.replace(2 * mark, mark), "quoted"))
            elif group == "sign" or found.lower() in _KEYWORDS:
                self.tokens.append(_Token(_SIGNS.get(found, found), "syntax"))
            else:
                self.tokens.append(_Token(found, "word"))

    def take(self, *words: str) -> bool:
        ahead = [(token.text.lower(), token.role) for token in self.tokens[: len(words)]]
        if is_next := ahead == [(word, "syntax") for word in words]:
            del self.tokens[: len(words)]
        return is_next

    def phrase(self, meaning: str) -> _Token:
        """One quoted text, or the words up to the next sign or keyword."""
        if not self.tokens or self.tokens[0].role == "syntax":
            self.refuse(meaning)
        token = self.tokens.pop(0)
        while self.tokens and self.tokens[0].role == token.role == "word":
            token = _Token(f"{token.text} {self.tokens.pop(0).text}", "word")
        return token

    def refuse(self, meaning: str) -> NoReturn:
        place = f"in place of {quoted(self.tokens[0].text)}" if self.tokens else "at its end"
        raise ShapShiftError(
            f"The rule {quoted(self.text)} needs {meaning} {place}. Write it like "
            'year = 2016 and country in PRT, ESP and "price in euros" < 50.'
        )


def _condition(reader: _Reader, tables: Sequence[pd.DataFrame]) -> Sequence[Condition]:
    column = header_for(tables[0], reader.phrase("a column").text)
    require_columns(tables[0], [column], "the rule", "The table")
    sides = [table[column] for table in tables if column in table.columns]
    kind = shared_kind(sides)
    found: Sequence[Condition]
    if reader.take("is", "missing"):
        found = [Membership(column, (), missing=True)]
    elif reader.take("is", "not", "missing"):
        found = [Membership(column, (), outside=True)]
    elif sign := next(filter(reader.take, ["<", "<=", ">", ">="] + ["="] * (kind == "date")), ""):
        if kind == "category":
            raise ShapShiftError(
                f"Column '{column}' holds labels, which {sign} cannot compare. Use = or in."
            )
        read = _date if kind == "date" else _number
        found = compare(column, sign, read(reader.phrase(f"a {kind}").text, column))
        if reader.take("with"):
            stand_in = _number(reader.phrase("a number").text, column)
            if not reader.take("as", "missing"):
                reader.refuse("'as missing'")
            found = [replace(each, stand_in=stand_in) for each in found]
    else:
        outside = reader.take("!=") or reader.take("not", "in") or reader.take("is", "not")
        if not (outside or any(map(reader.take, ("=", "in", "is")))):
            reader.refuse("=, !=, <, <=, >, >=, in or is missing")
        values = [reader.phrase("a value")]
        while reader.take(","):
            values.append(reader.phrase("a value"))
        known = list(dict.fromkeys(label for side in sides for label in as_categories(side)[1]))
        labels = (_label(value, column, known, kind == "number") for value in values)
        found = [Membership(column, tuple(labels), outside)]
    return [replace(c, missing=True) for c in found] if reader.take("or", "missing") else found


def _number(text: str, column: str) -> float:
    try:
        if not math.isnan(number := float(text.replace("−", "-"))):
            return number
    except ValueError:
        pass
    raise ShapShiftError(
        f"Column '{column}' holds numbers, and {quoted(text)} is not one. Write it like 1234.5."
    )


def _date(text: str, column: str) -> np.datetime64:
    try:
        if _ISO_DATE.fullmatch(text):
            return np.datetime64(text)
    except ValueError:
        pass
    raise ShapShiftError(
        f"Column '{column}' holds dates, and {quoted(text)} is not one. Write it like 2021-03-01."
    )


def _label(value: _Token, column: str, known: list[Label], is_number: bool) -> Label:
    text = value.text
    matches = [label for label in known if str(label) in (text, f"{text} 00:00:00")]
    if not matches and is_number:
        number = as_label(_number(text, column))
        matches = [label for label in known if label == number]
    if not matches:
        matches = [label for label in known if str(label).casefold() == text.casefold()]
        matches = matches if len(matches) == 1 else []
    if matches:  # Quotes tell the text "1" from the number 1.
        return max(matches, key=lambda label: isinstance(label, str) == (value.role == "quoted"))
    nearest = [] if is_number else get_close_matches(text, list(map(str, known[:5000])), n=1)
    remedy = f"Did you mean {quoted(nearest[0])}?" if nearest else "Use a value that it has."
    raise ShapShiftError(f"Column '{column}' never holds {quoted(text)}. {remedy}")


def _write_membership(condition: Membership) -> str:
    column, labels = write_text(condition.column), condition.labels
    ending = " or missing" * condition.missing
    if not labels and condition.outside:
        return f"{column} is not missing{ending}"
    if not labels:
        return f"{column} is missing" + f" and {column} is not missing" * (not condition.missing)
    sign = (("=", "!="), ("in", "not in"))[len(labels) > 1][condition.outside]
    values = (write_text(label) if isinstance(label, str) else str(label) for label in labels)
    return f"{column} {sign} {', '.join(values)}{ending}"


def _write_threshold(condition: Threshold, table: pd.DataFrame) -> str:
    limit = float(condition.limit)
    following = math.nextafter(limit, math.inf)
    if shared_kind([table[condition.column]]) == "date":
        is_strict, value = True, write_date(max(math.floor(limit) + 1, following))
    else:
        is_strict = len(repr(following)) < len(repr(limit))
        value = repr(following + 0.0 if is_strict else limit).removesuffix(".0")
    sign = (("<=", ">"), ("<", ">="))[is_strict][condition.above]
    text = f"{write_text(condition.column)} {sign} {value}"
    if condition.stand_in is not None:
        text += f" with {as_label(condition.stand_in)} as missing"
    return text + " or missing" * condition.missing


def write_text(text: str) -> str:
    is_plain = re.fullmatch(r"[^\W\d][\w./+-]*", text) and text not in ("True", "False", "inf")
    return (
        text if is_plain and text.lower() not in _KEYWORDS else '"' + text.replace('"', '""') + '"'
    )
