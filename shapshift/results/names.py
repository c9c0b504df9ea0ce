"""The user's words for the groups, the output, the columns and their codes."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from shapshift.tables.columns import Label, as_label


@dataclass(frozen=True)
class Names:
    """Changes how a result reads, never what it measures."""

    p: str = "P"
    q: str = "Q"
    output: str | None = None  # fits "The ... fell": "approval rate"
    unit: str | None = None  # "$" and other currency signs go first; "%" shows shares of 1 as such
    columns: Mapping[str, str] = field(default_factory=dict)
    labels: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # column, code as text

    def column(self, column: str) -> str:
        return self.columns.get(column) or column

    def label(self, column: str, label: Label) -> str:
        text = str(as_label(label))
        given = self.labels.get(column, {})
        return given.get(text) or given.get(label) or (text if text.strip() else f'"{text}"')  # type: ignore[arg-type]
