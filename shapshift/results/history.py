"""The same factors measured period by period against a reference."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from shapshift.results.figures import Figures
from shapshift.results.finding import Finding, Setting
from shapshift.results.names import Names
from shapshift.results.story import Sentence, alerts, factor_sentence, notes
from shapshift.subgroups.base import Subgroups
from shapshift.tables.facts import ColumnFacts


@dataclass(frozen=True, eq=False)
class History:
    tree: Subgroups
    facts: Mapping[str, ColumnFacts]
    setting: Setting
    method: str
    index: pd.PeriodIndex  # every period from the first to the last, empty ones included
    is_reference: np.ndarray
    reference_name: str
    rows: np.ndarray
    mean: np.ndarray  # or the total; NaN in an empty period
    margin: np.ndarray  # half the width of the mean's 95% interval; NaN for a single row
    figures: tuple[Figures | None, ...]  # against the reference; None in it and in empty periods
    names: Names = field(default_factory=Names)

    def finding(self, position: int) -> Finding | None:
        """The period at this position of `index`, compared with the reference."""
        figures = self.figures[position]
        if figures is None:
            return None
        names = replace(self.names, p=self.reference_name, q=self.labels[position])
        return Finding(self.tree, figures, self.facts, self.setting, self.method, names=names)

    @cached_property
    def labels(self) -> list[str]:
        return [period_label(period) for period in self.index]

    @cached_property
    def peak(self) -> Finding:
        """The comparison with the largest clear factor. It lends its scale and wording to all."""

        def size(position: int) -> tuple[float, float]:
            figures = self.figures[position]
            if figures is None:
                return -1, 0
            return np.abs(figures.every_value[figures.every_clear]).max(initial=0), -figures.p_value

        finding = self.finding(max(range(len(self.index)), key=size))
        assert finding is not None
        return finding

    @cached_property
    def periods(self) -> pd.DataFrame:
        """A row per period. `clear` says whether any factor is."""
        leaves = self.tree.is_leaf
        compared = np.array(
            [
                (f.shift, f.value[leaves].sum(), f.p_value, f.every_clear.any())
                if f
                else (np.nan,) * 3 + (0,)
                for f in self.figures
            ]
        )
        compared[self.is_reference & (self.rows > 0) & (self.is_reference.sum() == 1), :2] = 0
        return pd.DataFrame(
            {
                "period": self.index,
                "start": self.index.start_time,
                "rows": self.rows,
                "mean": self.mean,
                "low": self.mean - self.margin,
                "high": self.mean + self.margin,
                "shift": compared[:, 0],
                "unexplained": compared[:, 1],
                "p_value": compared[:, 2],
                "clear": compared[:, 3] > 0,
                "reference": self.is_reference,
            }
        )

    @cached_property
    def factors(self) -> pd.DataFrame:
        """A row per compared period and factor, with the columns of an explanation's factors."""
        wording = self.peak.factors[["node", "given", "condition", "feature", "kind"]]
        nodes = wording["node"].to_numpy()
        found = {at: f for at in range(len(self.index)) if (f := self.finding(at)) is not None}
        table = wording.iloc[np.tile(np.arange(len(nodes)), len(found))].reset_index(drop=True)
        table.insert(0, "period", self.index[np.repeat(list(found), len(nodes))])
        each = [f.any_factor(node) for f in found.values() for node in nodes.tolist()]
        p, q, value, margin = np.reshape([(*f.shares, f.value, f.margin) for f in each], (-1, 4)).T
        clear = np.array([factor.clear for factor in each], np.bool_)
        figures = {"value": value, "low": value - margin, "high": value + margin, "clear": clear}
        return table.assign(p=p, q=q, **figures)[["period", *self.peak.factors.columns]]

    @cached_property
    def onsets(self) -> pd.DataFrame:
        """A row per factor that was ever clear, largest first: when, and its largest value."""
        clear = self.factors[self.factors["clear"]]
        spans = clear.groupby("node")["period"].agg(first="min", last="max", periods="size")
        largest = clear.sort_values("value", key=abs, ascending=False).drop_duplicates("node")
        table = largest[["node", "given", "condition", "period", "value"]].join(spans, on="node")
        return table.rename(columns={"period": "peak"}).reset_index(drop=True)

    def summary(self) -> str:
        return " ".join(sentence.text for sentence in self.story)

    @cached_property
    def story(self) -> list[Sentence]:
        """Each main factor has two sentences: when it is clear, then what it is at its largest."""
        sides = replace(self.names, p="earlier periods", q="later ones")
        told = [Sentence("alert", text) for text in alerts(self.setting, sides)]
        name, onsets = self.peak.output_name, self.onsets.head(3)
        if onsets.empty:
            text = f"no change in the mix of rows clearly moved the {name} in any period"
            told.append(Sentence("shift", f"Against {self.reference_name}, {text}."))
        sizes = onsets["value"].abs()
        for rank, onset in enumerate(onsets[sizes >= 0.25 * sizes.max()].itertuples()):
            finding = self.finding(self.index.get_loc(onset.peak))
            assert finding is not None
            subject = "Another" if rank else f"A factor in the {name}"
            against = "" if rank else f", against {self.reference_name}"
            peak = f", and largest in {finding.names.q}" if onset.periods > 1 else ""
            told.append(
                Sentence("shift", f"{subject} is clear {self._when(onset)}{peak}{against}.")
            )
            factor = finding.any_factor(onset.node)
            told.append(Sentence("factor", factor_sentence(finding, factor), factor))
        return told + [Sentence("note", text) for text in notes(self.setting, self.names)]

    def _when(self, onset: Any) -> str:
        first, last = period_label(onset.first), period_label(onset.last)
        compared = self.index[[figures is not None for figures in self.figures]]
        spanned = ((compared >= onset.first) & (compared <= onset.last)).sum()
        if onset.periods < 0.75 * spanned:
            return f"in {onset.periods:,} of the {spanned:,} periods from {first} to {last}"
        if first == last:
            return f"in {first}"
        return f"from {first} on" if onset.last == compared[-1] else f"from {first} to {last}"


def span_label(first: pd.Period, last: pd.Period) -> str:
    """Without "to", since it stands in sentences that say "from ... to ..."."""
    if first == last:
        return period_label(first)
    year = first.start_time.to_period("Y")
    if (first.start_time, last.end_time) == (year.start_time, year.end_time):
        return str(year)
    if first.freqstr[0] in "DW":
        return "–".join(f"{end.day} {end:%b %Y}" for end in (first.start_time, last.end_time))
    return f"{period_label(first)}–{period_label(last)}"


def period_label(period: pd.Period) -> str:
    if period.freqstr.startswith("W"):
        return f"the week of {period.start_time:%Y-%m-%d}"
    return period.strftime("%b %Y") if period.freqstr == "M" else str(period).replace("Q", " Q")
