"""A finding in sentences. They claim only what is clear."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from shapshift.results.figures import FALSE_ALARMS
from shapshift.results.finding import Finding, Setting
from shapshift.results.names import Names
from shapshift.results.phrases import listed
from shapshift.results.scale import write_shares
from shapshift.tables.roles import SetAside

Role = Literal["alert", "shift", "factor", "rest", "note"]

MUCH_UNEXPLAINED = 35  # percent of the shift
_MOST_FACTORS = 3
_REASONS = {
    "split": "tells the two groups apart by definition",
    "separates": "barely overlaps between the groups",
    "identifier": "identifies rows, or is free text",
    "leak": "gives the target away",
    "constant": "never varies",
}


@dataclass(frozen=True)
class Sentence:
    role: Role
    text: str
    node: int | None = None  # the subgroup that it names


def summary(finding: Finding) -> str:
    return " ".join(sentence.text for sentence in story(finding))


def story(finding: Finding) -> list[Sentence]:
    claimed = _claimed(finding)
    return [
        *(Sentence("alert", text) for text in alerts(finding.setting, finding.names)),
        Sentence("shift", _shift(finding)),
        *(Sentence("factor", factor_sentence(finding, node), node) for node in claimed),
        *(Sentence("rest", text) for text in _rest(finding, claimed)),
        *_one_sided(finding),
        *(Sentence("note", text) for text in notes(finding.setting, finding.names)),
    ]


def why_set_aside(aside: SetAside, names: Names) -> str:
    """Follows the column's name: "identifies rows, or is free text"."""
    detail = f": it {aside.in_p} in {names.p} and {aside.in_q} in {names.q}"
    return _REASONS[aside.reason] + (detail if aside.reason == "separates" else "")


def factor_sentence(finding: Finding, node: int) -> str:
    value, margin, scale = finding.figures.value[node], finding.figures.margin[node], finding.scale
    p, q = finding.shares[:, node]
    before, after = write_shares(p, q)
    subject = (
        f"Among rows where {finding.subgroup(node)}, the share" if node else "The share of rows"
    )
    change = (
        f"{'rose' if q > p else 'fell'} from {before} to {after}"
        if p != q
        else f"stayed at {after}"
    )
    low, high = (scale.change(value + sign * margin, unit=False) for sign in (-1, 1))
    return (
        f"{subject} where {finding.condition(node)} {change}, which accounts for "
        f"{scale.change(value)} (95% interval {low} to {high})."
    )


def alerts(setting: Setting, names: Names) -> list[str]:
    separating = [aside for aside in setting.set_aside if aside.reason == "separates"]
    texts = [f"{names.column(a.column)} {why_set_aside(a, names)}." for a in separating[:3]]
    if separating[3:]:
        texts.append(
            f"The same goes for {listed([names.column(a.column) for a in separating[3:]])}."
        )
    if texts:
        texts[-1] += " This may be the whole story, so check for a change in units or recording."
    return texts


def notes(setting: Setting, names: Names) -> list[str]:
    texts = list(setting.notes)
    counts = [
        f"{count:,} {'row' if count == 1 else 'rows'} of {name}"
        for count, name in zip(setting.unscored, (names.p, names.q), strict=True)
        if count
    ]
    if counts:
        texts.append(f"Left out for having no score: {listed(counts)}.")
    unasked = [a for a in setting.set_aside if _needs_mention(a)]
    if unasked:
        texts.append(
            f"Kept out of the subgroups: {listed([names.column(a.column) for a in unasked])}."
        )
    return texts


def _needs_mention(aside: SetAside) -> bool:
    # The user's own split columns carry no description; a separating one has had its alert.
    return aside.reason in ("identifier", "leak") or (aside.reason == "split" and bool(aside.in_p))


def _claimed(finding: Finding) -> list[int]:
    """The clear factors that are large enough to matter beside the largest."""
    value = np.abs(finding.figures.value)
    clear = finding.ranked[finding.figures.clear[finding.ranked]][:_MOST_FACTORS]
    return [int(node) for node in clear if value[node] >= 0.25 * value[clear[0]]]


def _shift(finding: Finding) -> str:
    name, names = finding.output_name, finding.names
    before, after = (finding.scale.level(mean) for mean in (finding.mean_p, finding.mean_q))
    if np.isnan(finding.percent_unexplained):
        return f"The {name} did not move: it is {before} in both {names.p} and {names.q}."
    means = f"from {before} in {names.p} to {after} in {names.q}"
    if finding.p_value >= FALSE_ALARMS:
        return f"The {name} went {means}, a difference that is within noise."
    return f"The {name} {'rose' if finding.shift > 0 else 'fell'} {means}."


def _rest(finding: Finding, claimed: list[int]) -> list[str]:
    figures, scale = finding.figures, finding.scale
    has_moved = finding.p_value < FALSE_ALARMS
    if not claimed:
        if not has_moved:
            return ["No subgroup's share clearly moved it."]
        return ["No change in a subgroup's share clearly accounts for this, so it is unexplained."]
    texts = []
    clear = figures.value[figures.clear]
    up, down = clear[clear > 0].sum(), clear[clear < 0].sum()
    if min(up, -down) > 0.4 * max(up, -down):
        texts.append(
            f"Large factors cancel: {scale.change(up)} upwards against "
            f"{scale.change(down)} downwards."
        )
    others = figures.value[finding.ranked].sum() - figures.value[claimed].sum()
    if scale.amount(others) != scale.amount(0):
        texts.append(f"The other factors add up to {scale.change(others)}.")
    rest, gross = scale.change(finding.unexplained), finding.gross_unexplained
    if has_moved and finding.percent_unexplained > MUCH_UNEXPLAINED:
        percent = f"{finding.percent_unexplained:.0f}%"
        texts.append(
            f"Much is unexplained: {rest}, or {percent} of the shift, arose inside the subgroups."
        )
    elif gross - 2 * figures.noise > max(abs(finding.shift), up, -down) * MUCH_UNEXPLAINED / 100:
        texts.append(
            f"Much is unexplained inside the subgroups, whose changes add up to "
            f"{scale.amount(gross)} but mostly cancel, leaving {rest}."
        )
    elif scale.amount(finding.unexplained) == scale.amount(0):
        texts.append(
            "Next to nothing is unexplained."
            if gross > 1e-9 * max(up, -down)
            else "Nothing is unexplained."
        )
    else:
        texts.append(f"That leaves {rest} unexplained.")
    return texts


def _one_sided(finding: Finding) -> list[Sentence]:
    """The largest subgroups that only one side has."""
    reach, names = finding.figures.reach, finding.names
    is_lone = (reach.min(0) == 0) & (reach.max(0) > 0)
    nodes = np.flatnonzero(is_lone & ~is_lone[finding.tree.parent.clip(0)])
    nodes = nodes[np.argsort(-reach.max(0)[nodes], kind="stable")]
    sentences: list[Sentence] = []
    for node in nodes[:2]:
        is_new = reach[1, node] > 0
        fate, holder = ("is new", names.q) if is_new else ("has vanished", names.p)
        (share,) = write_shares(reach[:, node].max())
        text = (
            f"The subgroup where {finding.subgroup(node)} {fate}: "
            f"it holds {share} of the rows in {holder}."
        )
        # A sliver is named only if it is the largest, to keep a deep tree's summary short.
        if not sentences or reach[:, node].max() >= 0.01:
            sentences.append(Sentence("note", text, int(node)))
    return sentences
