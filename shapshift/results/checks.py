"""The evidence on whether to trust a finding, and one verdict on it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from shapshift.results.emphasis import is_much, much_cancels, told_factors
from shapshift.results.figures import Figures
from shapshift.results.finding import Finding
from shapshift.results.phrases import Phrases, listed
from shapshift.subgroups.base import Twin
from shapshift.tables.conditions import Condition
from shapshift.tables.facts import ColumnFacts


@dataclass(frozen=True)
class Repeat:
    """A leading factor, sought again on each half of the rows and measured on the other half."""

    node: int
    values: tuple[float, ...]  # per half; 0 where nothing like it was chosen
    holds: bool


@dataclass(frozen=True, eq=False)
class Unseen:
    """Subgroups measured on rows that had no part in choosing them. Amounts are in output units."""

    rows: int
    net: float
    gross: float
    noise: float  # the gross that sampling alone would leave on these rows
    top_holds: bool | None  # whether the leading factors came out again; None if none is clear
    repeats: tuple[Repeat, ...] = ()
    # A saved file may instead hold the finding's own figures, on rows that were held back.
    figures: Figures | None = None

    @property
    def repeated(self) -> bool:
        """Whether the choice was made again."""
        return self.figures is None


@dataclass(frozen=True)
class LoneChange:
    """A share that clearly moved, and what that would have done to the mean by itself."""

    condition: Condition
    p: float
    q: float
    effect: float


@dataclass(frozen=True, eq=False)
class Checks:
    unseen: Unseen | None  # None if nothing was chosen on these rows, or they are too few
    bystanders: tuple[LoneChange, ...]  # that would have done little
    twins: tuple[Twin, ...]
    facts: Mapping[str, ColumnFacts]  # of the columns that all these conditions name
    rival: LoneChange | None = None  # one that the factors leave out, and that outweighs the shift


@dataclass(frozen=True)
class Verdict:
    level: Literal["good", "mixed", "poor", "quiet"]
    headline: str
    reason: str


_PARTIAL = "Sound, but only part of the story"


def _is_seasonal(finding: Finding) -> bool:
    mismatch = finding.setting.mismatch
    if mismatch is None or mismatch.means is None:
        return False
    before, after = finding.figures.sizes * mismatch.means
    noise = finding.figures.shift_margin / 2
    return bool(abs(after - before - finding.shift) > max(0.25 * abs(finding.shift), noise))


def verdict(finding: Finding, checks: Checks) -> Verdict:
    """It judges the factors that the summary names, by the summary's own measure of "much"."""
    leading, unseen = told_factors(finding), checks.unseen
    if any(aside.reason == "separates" for aside in finding.setting.set_aside):
        reason = "A column barely overlaps between the groups, and may be the whole story."
        return Verdict("poor", "Check the data first", reason)
    if _is_seasonal(finding):
        reason = "The periods cover different stretches, and that is much of the shift."
        return Verdict("mixed", "Compare like with like first", reason)
    if not leading:
        if not finding.has_moved:
            reason = "The difference is within noise, and no change in mix clearly moved it."
            return Verdict("quiet", "Nothing to explain", reason)
        reason = "The mean moved, but no change in the mix of rows stands out from noise."
        return Verdict("poor", "The cause was not found", reason)
    subject, s = ("The leading factors are", "") if leading[1:] else ("The main factor is", "s")
    if unseen and unseen.top_holds is False:
        lost = (finding.any_factor(each.node).column for each in unseen.repeats if not each.holds)
        columns = (finding.names.column(column) if column else "all the rows" for column in lost)
        which = listed([*dict.fromkeys(columns)]) if leading[1:] else ""
        what = f"what is said of {which}" if which else "it"
        reason = f"{subject} clear here, but {what} did not come out again on other rows."
        return Verdict("mixed", "Treat it as a lead", reason)
    sound = f"{subject} clear" + (
        f" and come{s} out again on other rows" if unseen and unseen.top_holds else ""
    )
    if is_much(finding, finding.unexplained, finding.figures.noise) or much_cancels(finding):
        return Verdict("mixed", _PARTIAL, f"{sound}, but much is unexplained.")
    if unseen and is_much(finding, unseen.net, unseen.noise):
        left = finding.scale.amount(unseen.net)
        return Verdict("mixed", _PARTIAL, f"{sound}, but those leave {left} unexplained.")
    if rival := checks.rival:
        condition = Phrases(checks.facts, finding.names).condition(rival.condition)
        reason = (
            f"{sound}, but larger changes cancel inside the subgroups: the share where {condition} "
            f"would alone give {finding.scale.change(rival.effect)}."
        )
        return Verdict("mixed", _PARTIAL, reason)
    is_little = not is_much(finding, finding.unexplained, 0)
    rest = "little is left over" if is_little else "what is left over could be noise"
    return Verdict("good", "You can rely on this explanation", f"{sound}, and {rest}.")
