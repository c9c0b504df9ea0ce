"""Factors as CSV. A spreadsheet that opens it runs no label as a formula."""

import pandas as pd

from shapshift.report.privacy import LEAST_ROWS, Discreet
from shapshift.results.finding import Finding
from shapshift.results.history import History

# Also after a semicolon or a tab, at which some spreadsheets start a new cell.
_FORMULA = r"(^|[;\t\r\n])(\s*[=+\-@])"


def factors_csv(finding: Finding) -> bytes:
    return _csv(Discreet.of(finding).folded_factors)


def timeline_csv(history: History) -> bytes:
    """The factors of each compared period with enough rows, after its rows and its shift."""
    parts = []
    for at, period in enumerate(history.index):
        if finding := history.finding(at):
            factors = Discreet.of(finding).folded_factors
            lead = {"period": str(period), "rows": history.rows[at], "shift": finding.shift}
            # The shares in a period of one row would spell that row out.
            shown = factors if history.rows[at] >= LEAST_ROWS else factors[:0]
            parts.append(shown.assign(**lead)[[*lead, *factors.columns]])
    return _csv(pd.concat(parts))


def _csv(table: pd.DataFrame) -> bytes:
    texts = {
        name: table[name].astype("str").str.replace(_FORMULA, r"\1'\2", regex=True)
        for name in ("given", "condition", "feature")
    }
    # The byte order mark tells Excel that "≤" is UTF-8.
    return table.assign(**texts).to_csv(index=False, lineterminator="\n").encode("utf-8-sig")
