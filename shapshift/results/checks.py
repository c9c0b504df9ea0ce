"""The evidence on whether to trust a finding, and one verdict on it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from shapshift.results.figures import FALSE_ALARMS, Figures
from shapshift.results.finding import Finding
from shapshift.results.phrases import Phrases
from shapshift.results.story import MUCH_UNEXPLAINED
from shapshift.tables.conditions import Condition
from shapshift.tables.facts import ColumnFacts


@dataclass(frozen=True, eq=False)
class Unseen:
    """A tree measured on rows that had no part in choosing it. Amounts are in output units."""

    # False: the finding's own tree, on rows held back from the search. True: choosing it took
    # every row, so the choice was repeated on half of them and measured on the other half.
    repeated: bool
    rows: int
    net: float
    gross: float
    noise: float  # the gross that sampling alone would leave on these rows
    top_holds: bool | None  # whether the largest clear factor came out again; None if none is clear
    figures: Figures | None  # of the finding's own tree on those rows, unless `repeated`


@dataclass(frozen=True)
class LoneChange:
    """A share that clearly moved, and what that would have done to the mean by itself."""

    condition: Condition
    p: float
    q: float
    effect: float


@dataclass(frozen=True)
class Twin:
    """A condition on another column that picks nearly the same rows as a factor's."""

    node: int
    condition: Condition
    agreement: float  # the lower of the two branches' intersection over union


@dataclass(frozen=True, eq=False)
class Checks:
    unseen: Unseen | None  # None if nothing was chosen on these rows, or they are too few
    bystanders: tuple[LoneChange, ...]  # that would have done little
    twins: tuple[Twin, ...]
    facts: Mapping[str, ColumnFacts]  # of the columns that all these conditions name
    rival: LoneChange | None = None  # one that the tree leaves out, and that outweighs the shift


@dataclass(frozen=True)
class Verdict:
    level: Literal["good", "mixed", "poor", "quiet"]
    headline: str
    reason: str


def verdict(finding: Finding, checks: Checks) -> Verdict:
    figures, unseen = finding.figures, checks.unseen
    if any(aside.reason == "separates" for aside in finding.setting.set_aside):
        reason = "A column barely overlaps between the groups, and may be the whole story."
        return Verdict("poor", "Check the data first", reason)
    if not figures.clear.any():
        if finding.p_value >= FALSE_ALARMS:
            reason = "The difference is within noise, and no subgroup's share clearly moved it."
            return Verdict("quiet", "Nothing to explain", reason)
        reason = "The mean moved, but no change in a subgroup's share stands out from noise."
        return Verdict("poor", "The cause was not found", reason)
    if unseen and unseen.top_holds is False:
        reason = "The main factor is clear here, but did not come out again on unseen rows."
        return Verdict("mixed", "Treat it as a lead", reason)
    gross, noise = (
        (unseen.gross, unseen.noise) if unseen else (finding.gross_unexplained, figures.noise)
    )
    size = max(abs(finding.shift), float(np.abs(figures.value[figures.clear]).max()))
    left_over = 100 * max(gross - noise, abs(finding.unexplained) - figures.noise) / size
    holds = " and holds on unseen rows" if unseen else ""
    if left_over > MUCH_UNEXPLAINED:
        reason = f"The main factor is clear{holds}, but much moved inside the subgroups too."
        return Verdict("mixed", "Sound, but only part of the story", reason)
    if rival := checks.rival:
        condition = Phrases(checks.facts, finding.names).condition(rival.condition)
        reason = (
            f"The main factor is clear{holds}, but larger changes cancel inside the subgroups: the "
            f"share where {condition} would alone give {finding.scale.change(rival.effect)}."
        )
        return Verdict("mixed", "Sound, but only part of the story", reason)
    rest = (
        "what is unexplained is no more than noise would leave"
        if left_over < 1 or gross <= 1.5 * noise
        else f"beyond noise, about {left_over:.0f}% is unexplained"
    )
    return Verdict(
        "good", "You can rely on this explanation", f"The main factor is clear{holds}, and {rest}."
    )
