"""A finding as a workbook. Numbers stay numbers, and text never becomes a formula."""

import io
import math
from typing import Any, NamedTuple

import pandas as pd
import xlsxwriter

from shapshift.report.privacy import Discreet
from shapshift.report.settings import settings
from shapshift.results.finding import Finding
from shapshift.results.part_sentences import following, part_title
from shapshift.results.scale import Scale
from shapshift.results.story import story

_SHARE, _COUNT = "0.0%", "#,##0"
_LINE_HEIGHT = 15  # points


class _Column(NamedTuple):
    key: str
    title: str
    width: int = 14
    number_format: str | None = None


class _Workbook:
    def __init__(self, file: io.BytesIO) -> None:
        self.book = xlsxwriter.Workbook(file, {"in_memory": True})
        self._formats: dict[Any, Any] = {}

    def sheet(self, name: str) -> Any:
        sheet = self.book.add_worksheet(name)
        sheet.hide_gridlines(2)
        sheet.set_landscape()
        sheet.fit_to_pages(1, 0)
        return sheet

    def put(self, sheet: Any, row: int, column: int, value: Any, **style: Any) -> None:
        key = tuple(style.items())
        if key not in self._formats:
            self._formats[key] = self.book.add_format({"valign": "top", "text_wrap": True, **style})
        if isinstance(value, str):
            sheet.write_string(row, column, _inert(value), self._formats[key])
        elif pd.isna(value) or math.isinf(value):
            sheet.write_blank(row, column, None, self._formats[key])
        else:
            sheet.write_number(row, column, value, self._formats[key])

    def table(self, name: str, table: pd.DataFrame, columns: list[_Column]) -> None:
        sheet = self.sheet(name)
        for at, (key, title, width, number_format) in enumerate(columns):
            sheet.set_column(at, at, width)
            style = {"num_format": number_format, "align": "right"} if number_format else {}
            self.put(sheet, 0, at, title, **style, bold=True, bottom=1, bg_color="#EEF1F5")
            for row, value in enumerate(table[key], start=1):
                self.put(sheet, row, at, value, **style)
        sheet.freeze_panes(1, 0)
        sheet.repeat_rows(0)


def excel_report(finding: Finding) -> bytes:
    finding, file = Discreet.of(finding), io.BytesIO()
    names, scale, workbook = finding.names, finding.scale, _Workbook(file)
    level, change = _number_formats(scale)
    unit = "percentage points" if scale.level_suffix == "%" else scale.change_suffix.strip()
    unit = f" ({unit})" if unit else ""
    shares = [
        _Column("p", f"Share in {names.p}", number_format=_SHARE),
        _Column("q", f"Share in {names.q}", number_format=_SHARE),
    ]
    _summary(workbook, finding, level, change, unit)
    level = _number_formats(finding.mean_scale)[0]
    factors = finding.folded_factors
    whole = factors["feature"].where(factors["kind"] == "column").map(names.column, "ignore")
    workbook.table(
        "Factors",
        factors.assign(clear=factors["clear"].map({True: "yes", False: "no"}), whole=whole),
        [
            _Column("given", "Among", 44),
            _Column("condition", "The share where", 36),
            *shares,
            _Column("value", f"Accounts for{unit}", 20, change),
            _Column("low", "95% interval, low", 14, change),
            _Column("high", "95% interval, high", 14, change),
            _Column("clear", "Clear of noise", 10),
            _Column("node", "Node", 8, "0"),
            _Column("whole", "For the whole column", 22),
            _Column("kind", "Kind", 12),
        ],
    )
    if finding.is_split:
        _parts(workbook, finding, change, unit)
    workbook.table(
        "Leaves",
        finding.folded_leaves,
        [
            _Column("subgroup", "Subgroup", 64),
            _Column("rows_p", f"Rows in {names.p}", number_format=_COUNT),
            _Column("rows_q", f"Rows in {names.q}", number_format=_COUNT),
            *shares,
            _Column("mean_p", f"Mean in {names.p}", number_format=level),
            _Column("mean_q", f"Mean in {names.q}", number_format=level),
            _Column("value", f"Unexplained{unit}", 20, change),
            _Column("node", "Node", 8, "0"),
        ],
    )
    workbook.table(
        "Settings",
        pd.DataFrame(settings(finding), columns=["setting", "value"]),
        [_Column("setting", "Setting", 24), _Column("value", "Value", 80)],
    )
    workbook.book.close()
    return file.getvalue()


def _parts(workbook: _Workbook, finding: Discreet, change: str, unit: str) -> None:
    workbook.table(
        "Parts",
        finding.parts.assign(title=[part_title(finding, part) for part in finding.parts.index]),
        [
            _Column("title", "Part", 44),
            _Column("value", f"Accounts for{unit}", 20, change),
            _Column("low", "95% interval, low", 14, change),
            _Column("high", "95% interval, high", 14, change),
        ],
    )
    segments = [
        own for own in finding.segments if own.kind == "behaviour" and not finding.withholds(own)
    ]
    level, like = _number_formats(finding.mean_scale)
    lines = [
        (finding.condition(own.node), *own.rows.rows, *own.rows.mean, own.change, own.node)
        for own in segments
    ]
    columns = [
        _Column("segment", "Segment", 64),
        _Column("rows_p", f"Rows in {finding.names.p}", number_format=_COUNT),
        _Column("rows_q", f"Rows in {finding.names.q}", number_format=_COUNT),
        _Column("mean_p", f"Mean in {finding.names.p}", number_format=level),
        _Column("mean_q", f"Mean in {finding.names.q}", number_format=level),
        _Column("change", "Change, like for like", 20, like),
        _Column("node", "Node", 8, "0"),
    ]
    if lines:
        workbook.table(
            "Segments", pd.DataFrame(lines, columns=[own.key for own in columns]), columns
        )


def _summary(workbook: _Workbook, finding: Discreet, level: str, change: str, unit: str) -> None:
    sheet, names = workbook.sheet("Summary"), finding.names
    sheet.set_column(0, 0, 90)
    sheet.set_column(1, 1, 16)
    sentences = story(finding)
    for row, sentence in enumerate(sentences):
        workbook.put(sheet, row, 0, sentence.text, bold=sentence.role == "factor")
        sheet.set_row(row, _LINE_HEIGHT * (len(sentence.text) // 85 + 1) + 4)
    figures = [
        (f"The {finding.output_name} in {names.p}", finding.level_p, level),
        (f"The {finding.output_name} in {names.q}", finding.level_q, level),
        (f"Shift{unit}", finding.shift, change),
        (f"Explained by the factors{unit}", finding.shift - finding.unexplained, change),
        (f"Unexplained{unit}", finding.unexplained, change),
        ("Unexplained, as a share of the shift", finding.percent_unexplained / 100, _SHARE),
        ("The same, with no cancelling", finding.gross_percent_unexplained / 100, _SHARE),
        ('p-value of "the mean did not move"', finding.p_value, "0.000"),
    ]
    if outcomes := finding.extras.outcomes:
        shown = _number_formats(following(finding, outcomes).scale)[0]
        for side, name in enumerate((names.p, names.q)):
            figures.append((f"Predicted in {name}", outcomes.predicted[side], shown))
            figures.append((f"Actual in {name}", outcomes.actual[side], shown))
    if flips := finding.extras.flips:
        figures.append(("Decisions that flip to yes", flips.rows[0], _COUNT))
        figures.append(("Decisions that flip to no", flips.rows[1], _COUNT))
    line = {"top": 1, "top_color": "#D9DEE5"}
    for row, (label, value, number_format) in enumerate(figures, len(sentences) + 1):
        workbook.put(sheet, row, 0, label, **line)
        workbook.put(sheet, row, 1, value, **line, num_format=number_format)


def _number_formats(scale: Scale) -> tuple[str, str]:
    """For a mean, and for a difference. Cells hold the library's own numbers, such as 0.874."""
    number = f'"{scale.prefix}"' * bool(scale.prefix) + f"#,##0.{'0' * scale.decimals}".rstrip(".")
    number += "%" if scale.multiplier == 100 else '"%"' if scale.level_suffix == "%" else ""
    return number, f"+{number};-{number};{number}"


def _inert(text: str) -> str:
    # XlsxWriter copies text between these tags into the file as XML.
    return f"{text} " if text.startswith("<r>") and text.endswith("</r>") else text
