"""A finding in sentences. They claim only what is clear."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from shapshift.results.emphasis import (
    LEAST_FACTOR,
    is_much,
    leading_factors,
    much_cancels,
    told_factors,
)
from shapshift.results.factors import AnyFactor, Factor, Segment, Subgroup, forces
from shapshift.results.finding import Finding, Setting
from shapshift.results.names import Names
from shapshift.results.part_sentences import (
    mismatch_sentences,
    outcome_sentences,
    part_notes,
    parts_sentences,
    segment_sentence,
)
from shapshift.results.phrases import listed
from shapshift.results.scale import write_shares
from shapshift.tables.roles import SetAside

Role = Literal[
    "alert",
    "caution",
    "shift",
    "outcome",
    "parts",
    "forces",
    "factor",
    "others",
    "rest",
    "doubt",
    "note",
]

_LEAST_ONE_SIDED = 0.01  # of a side's rows, for a subgroup that is new or gone to be named
_MOST_DOUBTS = 2
_REASONS = {
    "split": "tells the two groups apart by definition",
    "separates": "barely overlaps between the groups",
    "identifier": "identifies rows, or is free text",
    "leak": "gives the target away",
    "restates": "only restates what is being explained",
    "constant": "never varies",
}


@dataclass(frozen=True)
class Sentence:
    role: Role
    text: str
    factor: AnyFactor | None = None  # the one that it tells of

    @property
    def parts(self) -> tuple[str, str]:
        """The part that a page stresses, and the rest."""
        marks: tuple[str, ...] = ("; they average", ", which")
        if isinstance(self.factor, Segment):
            marks = (": ",)
        elif self.factor and self.factor.bands:
            marks = (": the share",)
        at = next((at for at in map(self.text.rfind, marks) if at > 0), len(self.text))
        return self.text[:at], self.text[at:]


def summary(finding: Finding) -> str:
    return " ".join(sentence.text for sentence in story(finding))


def story(finding: Finding) -> list[Sentence]:
    leading, told = leading_factors(finding), told_factors(finding)

    def sentences(role: Role, texts: Iterable[str]) -> list[Sentence]:
        return [Sentence(role, text) for text in texts]

    def factors(chosen: Iterable[AnyFactor]) -> list[Sentence]:
        return [Sentence("factor", factor_sentence(finding, own), own) for own in chosen]

    # The sentence on the parts has told of the volume, and of a change that is all for everyone.
    behaviour = [own for own in finding.segments if own.kind == "behaviour"]
    segments = [own for own in told if own in behaviour and behaviour[1:]]
    segments.sort(key=lambda own: own is not behaviour[0])  # The others come on top of all rows'.
    # The group's own columns are told of as the direct effect.
    aside = [own for own in finding.setting.set_aside if own.column not in finding.extras.inputs]
    return [
        *sentences("alert", alerts(finding.setting, finding.names)),
        *sentences("caution", mismatch_sentences(finding)),
        Sentence("shift", _shift(finding)),
        *sentences("outcome", outcome_sentences(finding)),
        *sentences("parts", parts_sentences(finding)),
        *factors(segments),
        *sentences("others", _other_segments(finding, segments)),
        *sentences("forces", _forces(finding) if leading else ()),
        *factors(leading),
        *sentences("rest", _rest(finding, leading)),
        *sentences("doubt", _doubts(finding, leading)),
        *sentences("note", _one_sided(finding)),
        *sentences("note", part_notes(finding)),
        *sentences("note", notes(replace(finding.setting, set_aside=tuple(aside)), finding.names)),
    ]


def _other_segments(finding: Finding, told: Sequence[AnyFactor]) -> list[str]:
    rest = finding.shown_part("behaviour") - sum(own.shown for own in told)
    if not told or finding.scale.amount(rest) == finding.scale.amount(0):
        return []
    return [f"Smaller or less certain changes in behaviour add up to {finding.scale.change(rest)}."]


def why_set_aside(aside: SetAside, names: Names) -> str:
    """Follows the column's name: "identifies rows, or is free text"."""
    detail = f": it {aside.in_p} in {names.p} and {aside.in_q} in {names.q}"
    return _REASONS[aside.reason] + (detail if aside.reason == "separates" else "")


def factor_sentence(finding: Finding, factor: AnyFactor) -> str:
    if isinstance(factor, Segment):
        return segment_sentence(finding, factor)
    factor, scale, names = factor.grown, finding.scale, finding.names
    value = scale.change(factor.shown)
    if finding.withholds(factor):
        return f"A subgroup too small to name accounts for {value}."
    before, after = write_shares(*factor.shares)
    if math.isnan(sum(factor.shares)):
        side = int(math.isnan(factor.shares[0]))
        share_there, there = (before, after)[side], (names.p, names.q)[side]
        change = f"is {share_there} in {there}, the only group with such rows"
    elif factor.shares[0] == factor.shares[1]:
        change = f"stayed at {after}"
    elif finding.setting.are_periods:
        change = f"rose from {before} to {after}"
    else:
        change = f"is {after} in {names.q}, against {before} in {names.p}"
    text = f"where {finding.phrases.condition(factor.condition)} {change}"
    own, rest = map(finding.mean_scale.level, factor.means)
    if factor.is_direct and own != rest and not math.isnan(sum(factor.means)):
        text += f"; they average {own} against {rest} for the rest"
    effect = f"accounts for {value}" + " once the other factors are allowed for" * (
        not factor.is_direct
    )
    per = finding.setting.options.get("per")
    share = f"share of {names.column(per) if per else 'rows'}"
    if factor.bands:
        noun = "change" if finding.setting.are_periods else "difference"
        return f"The {noun} in {names.column(factor.column)} {effect}: the {share} {text}."
    if factor.given.conditions:
        among = finding.phrases.subgroup(factor.given.conditions)
        return f"Among rows where {among}, the {share if per else 'share'} {text}, which {effect}."
    return f"The {share} {text}, which {effect}."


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
        lacking = "outcome or no score" if "metric" in setting.options else "score"
        lacking += " or no denominator" * ("per" in setting.options)
        texts.append(f"Left out for having no {lacking}: {listed(counts)}.")
    unasked = [a for a in setting.set_aside if _needs_mention(a)]
    if unasked:
        texts.append(
            f"Kept out of the subgroups: {listed([names.column(a.column) for a in unasked])}."
        )
    return texts


def _needs_mention(aside: SetAside) -> bool:
    # The user's own split columns carry no description; a separating one has had its alert.
    return aside.reason in ("identifier", "leak", "restates") or (
        aside.reason == "split" and bool(aside.in_p)
    )


def _shift(finding: Finding) -> str:
    name, names = finding.output_name, finding.names
    before, after = (finding.scale.level(mean) for mean in (finding.level_p, finding.level_q))
    if finding.extras.is_paired:
        way = "higher" if finding.shift > 0 else "lower"
        if before == after:
            return f"On the same rows, the {name} is {after} by either model."
        means = f"{after} against {before}"
        doubt = "" if finding.has_moved else ", a difference that is within noise"
        return f"On the same rows, the new model gives a {way} {name}: {means}{doubt}."
    if math.isnan(finding.percent_unexplained):
        return f"The {name} did not move: it is {before} in both {names.p} and {names.q}."
    means = f"from {before} in {names.p} to {after} in {names.q}"
    if finding.setting.are_periods and finding.has_moved:
        return f"The {name} {'rose' if finding.shift > 0 else 'fell'} {means}."
    if finding.setting.are_periods:
        return f"The {name} went {means}, a difference that is within noise."
    means = f"{after} in {names.q}, against {before} in {names.p}"
    if finding.has_moved:
        return f"The {name} is {'higher' if finding.shift > 0 else 'lower'}, at {means}."
    return f"The {name} is {means}, a difference that is within noise."


def _forces(finding: Finding) -> list[str]:
    up, down = forces([factor for factor in finding.records if factor.clear])
    if min(up, -down) <= LEAST_FACTOR * max(up, -down):
        return []
    up, down = forces(finding.records)
    amounts = f"{finding.scale.amount(up)} upwards and {finding.scale.amount(down)} downwards"
    if finding.is_split:
        return [f"Within the mix, forces in both directions partly cancel: {amounts}."]
    subject = "The shift" if finding.extras.outcomes else "That"
    if not finding.has_moved or abs(finding.shift) < LEAST_FACTOR * min(up, -down):
        return [f"{subject} hides large forces that cancel: {amounts}."]
    if max(up, -down) > (1 + LEAST_FACTOR) * abs(finding.shift):
        return [f"{subject} is the net of larger forces, which partly cancel: {amounts}."]
    return [f"Forces in both directions partly cancel: {amounts}."]


def _rest(finding: Finding, leading: list[Factor]) -> list[str]:
    scale, texts = finding.scale, []
    if finding.is_split and not leading:
        return _rest_of_mix(finding)
    if not leading:
        unsure = " Nor did behaviour clearly change, like for like." * (
            finding.extras.regime is not None
        )
        if not finding.has_moved:
            return [f"No change in the mix of rows clearly moved it.{unsure}"]
        found = "No change in the mix of rows clearly accounts for this, so it is unexplained."
        return [found + unsure]
    every: Sequence[AnyFactor] = finding.records if finding.is_split else finding.every_factor
    others = [factor for factor in every if factor not in leading]
    amount = sum(factor.shown for factor in others)
    if scale.amount(amount) != scale.amount(0):
        subject = (
            f"The {len(others):,} other factors{' of the mix' * finding.is_split} add up to"
            if others[1:]
            else f"One other factor{' of the mix' * finding.is_split} accounts for"
        )
        texts.append(f"{subject} {scale.change(amount)}.")
    rest = scale.change(finding.shown_unexplained)
    if is_much(finding, finding.unexplained, finding.figures.noise):
        part = f", or {finding.percent_unexplained:.0f}% of the shift" * finding.has_moved
        texts.append(f"Much is unexplained: {rest}{part}.")
    elif much_cancels(finding):
        texts.append(
            f"Much is unexplained inside the subgroups, whose changes add up to "
            f"{scale.amount(finding.gross_unexplained)} but mostly cancel, leaving {rest}."
        )
    elif rest != scale.change(0):
        texts.append(f"That leaves {rest} unexplained.")
    elif finding.gross_unexplained > 1e-9 * abs(leading[0].value):
        texts.append("Next to nothing is unexplained.")
    else:
        texts.append("Nothing is unexplained.")
    return texts


def _rest_of_mix(finding: Finding) -> list[str]:
    """Where no factor of the mix is worth a sentence."""
    if not is_much(finding, finding.unexplained, finding.figures.noise):
        return []
    rest = finding.scale.change(finding.shown_unexplained)
    return [f"Of the mix, {rest} is unexplained: no factor clearly accounts for it."]


def _doubts(finding: Finding, leading: list[Factor]) -> list[str]:
    """Where the rows cannot tell a leading factor from another way of saying it."""
    phrases, column, texts, told = finding.phrases, finding.names.column, [], set()
    for factor in (own for own in leading if not finding.withholds(own)):
        for other in (own for own in finding.readings if own.node == factor.node):
            texts.append(
                f"What is said of {column(factor.column)} can be read the other way round, and "
                f"fits as well: among rows where {phrases.subgroup(other.given)}, a larger share "
                f"where {phrases.condition(other.condition)}."
            )
        twins = [own.condition.column for own in finding.twins if own.node == factor.node]
        if twins and (alike := frozenset([factor.column, *twins])) not in told:
            told.add(alike)
            texts.append(
                f"Here {listed([*map(column, twins)])} {'say' if twins[1:] else 'says'} nearly the "
                f"same as {column(factor.column)}, so the credit could belong to "
                f"{'any of them' if twins[1:] else 'either'}."
            )
    return texts[:_MOST_DOUBTS]


def _one_sided(finding: Finding) -> list[str]:
    """The largest subgroups that only one side has."""

    def is_lone(own: Subgroup) -> bool:
        is_sizeable = max(own.reach) >= _LEAST_ONE_SIDED and not finding.withholds(own)
        return min(own.reach) == 0 and is_sizeable

    lone = {
        own.conditions: own
        for factor in finding.records
        if min(factor.given.reach) > 0
        # The bands after these are the labels with no name, and the missing.
        for own in (factor.meeting, factor.rest, *factor.bands[:-2], *factor.bands[-1:])
        if is_lone(own)
    }
    texts = []
    for own in sorted(lone.values(), key=lambda own: -max(own.reach))[:2]:
        is_new, (share,) = own.reach[1] > 0, write_shares(max(own.reach))
        holder = finding.names.q if is_new else finding.names.p
        fate = "is new" if is_new else "has vanished"
        fate = fate if finding.setting.are_periods else "is in one group only"
        subject = f"The subgroup where {finding.phrases.subgroup(own.conditions)}"
        texts.append(f"{subject} {fate}: it holds {share} of the rows in {holder}.")
    return texts
