"""Sentences on what a shift holds besides its mix: behaviour, volume, outcomes and seasons."""

import math
from typing import NamedTuple

from shapshift.results.factors import Segment
from shapshift.results.finding import Finding
from shapshift.results.parts import Outcomes
from shapshift.results.phrases import listed
from shapshift.results.scale import Scale, write_shares
from shapshift.tables.writing import counted

_SLIGHT = 0.25  # of a change, for another to be small beside it


def part_title(finding: Finding, part: str) -> str:
    """What "behaviour", "mix" or "volume" is called here, as a heading."""
    extras, metric = finding.extras, finding.setting.options.get("metric")
    if part == "behaviour" and extras.regime == "input":
        return f"{_inputs(finding)} itself"
    if extras.regime == "models" or (metric and extras.regime):
        old = {"behaviour": "The model, like for like", "mix": "The mix of rows"}
        new = {"behaviour": "The new model", "mix": "The data"}
        return (new if extras.regime == "models" else old).get(part, "Volume")
    return {"behaviour": "Behaviour, like for like", "mix": "The mix of rows"}.get(part, "Volume")


def parts_sentences(finding: Finding) -> list[str]:
    if not finding.is_split:
        return []
    texts = [_volume(finding)] if finding.is_total else []
    behaviour = [own for own in finding.segments if own.kind == "behaviour"]
    if not behaviour:
        return [*texts, f"The mix of rows accounts for {_part(finding, 'mix')}."]
    if not finding.extras.is_paired:
        texts.append(_split(finding))
    if len(behaviour) == 1 and behaviour[0].clear:
        if finding.extras.regime == "estimated" and finding.setting.are_periods:
            texts.append(
                f"It {'rose' if behaviour[0].value > 0 else 'fell'} about equally everywhere."
            )
        else:
            texts.append("The difference is about the same everywhere.")
    return [*texts, *_flips(finding)]


def _part(finding: Finding, part: str) -> str:
    return finding.scale.change(finding.shown_part(part))


def _inputs(finding: Finding) -> str:
    return listed([*map(finding.names.column, finding.extras.inputs)])


def _split(finding: Finding) -> str:
    extras, names, metric = finding.extras, finding.names, finding.setting.options.get("metric")
    behaviour, mix = _part(finding, "behaviour"), _part(finding, "mix")
    if extras.regime == "input":
        return (
            f"The model reads {_inputs(finding)}, and that alone accounts for {behaviour}: the "
            f"same rows, scored as {names.q} and as {names.p}, differ by that much. The other "
            f"columns account for {mix}."
        )
    if extras.regime == "models":
        return f"The new model accounts for {behaviour}, and the change in the data for {mix}."
    is_sure, is_mix_sure = (low * high > 0 for low, high in (extras.behaviour, extras.mix))
    doubt = "" if is_sure else ", which could be noise"
    if metric not in (None, "bias") and finding.setting.are_periods:
        model = "got worse" if extras.behaviour[0] > 0 else "got better"
        rows = "got harder" if extras.mix[0] > 0 else "got easier"
        rows = rows if is_mix_sure else "are not clearly harder or easier"
        return (
            f"Like for like, the model {model if is_sure else 'is not clearly better or worse'}: "
            f"{behaviour}. The rows {rows}: {mix}."
        )
    noun = "change" if finding.setting.are_periods else "difference"
    return (
        f"A {noun} in behaviour, like for like, accounts for {behaviour}{doubt}, and a {noun} in "
        f"the mix of rows for {mix}."
    )


def _volume(finding: Finding) -> str:
    (before, after), rows = finding.figures.sizes, finding.figures.rows[:, 0]
    subject = (
        "the rows' total weight" if "weights" in finding.setting.options else "the number of rows"
    )
    if before == after:
        return f"Volume accounts for none of it: {subject} is the same."
    sizes = [
        f"{size:,.0f}" if min(before, after) >= 100 or size in rows else f"{size:,.3g}"
        for size in (before, after)
    ]
    change = (
        f"went from {sizes[0]} to {sizes[1]}"
        if finding.setting.are_periods
        else f"is {sizes[1]} against {sizes[0]}"
    )
    return f"Volume accounts for {_part(finding, 'volume')}: {subject} {change}."


def _flips(finding: Finding) -> list[str]:
    flips = finding.extras.flips
    if flips is None:
        return []
    is_decided = finding.setting.output_kind == "rate" and "metric" not in finding.setting.options
    where = "" if is_decided or "cutoff" in finding.setting.options else " at a cutoff of 0.5"
    if not any(flips.rows):
        return [f"No decision flips{where}."]
    (share,) = write_shares(sum(flips.shares))
    ways = f"{flips.rows[0]:,} to yes, and {flips.rows[1]:,} to no"
    return [f"{share} of the decisions flip{where}: {ways}."]


def segment_sentence(finding: Finding, segment: Segment) -> str:
    names, scale, value = finding.names, finding.mean_scale, finding.scale.change(segment.shown)
    if segment.kind == "volume":
        return _volume(finding)
    if finding.withholds(segment):
        return f"A segment too small to name accounts for {value}."
    if not segment.rows.conditions:
        has_others = any(own.rows.conditions for own in finding.segments)
        noun = "change" if finding.setting.are_periods else "difference"
        if has_others:
            return f"A baseline {noun}, in all the rows, accounts for {value}."
        return f"Like for like, a {noun} in all the rows accounts for {value}."
    (share,), (before, after) = (
        write_shares(sum(segment.shares) / 2),
        map(scale.level, segment.rows.mean),
    )
    baseline, largest = (
        finding.segments[0],
        max(abs(own.value) for own in finding.segments if own.kind == "behaviour"),
    )
    further = "a further " * (baseline.clear and abs(baseline.value) >= _SLIGHT * largest)
    subject = f"Rows where {finding.title(segment)}, {share} of all, account for {further}{value}"
    if math.isnan(sum(segment.rows.mean)):
        return f"{subject}."
    if finding.extras.is_paired:
        return f"{subject}: the new model gives them {after} against {before}."
    means = f"they went from {before} to {after}"
    if not finding.setting.are_periods:
        means = f"they average {after} in {names.q} against {before} in {names.p}"
    seen = segment.rows.mean[1] - segment.rows.mean[0]
    if abs(seen - segment.change) > _SLIGHT * abs(segment.change):
        by = {"models": "from the model", "input": f"from {_inputs(finding)} itself"}
        source = by.get(str(finding.extras.regime), "like for like")
        means += f", with {scale.change(segment.change)} {source}"
    return f"{subject}: {means}."


class Following(NamedTuple):
    """How the predictions kept up with the outcomes."""

    scale: Scale
    has_followed: bool  # False if the gap between the two clearly changed, and by much
    headline: str


def following(finding: Finding, outcomes: Outcomes) -> Following:
    both = (*outcomes.predicted, *outcomes.actual)
    level, (before, after) = max(map(abs, both)), outcomes.gaps
    scale = Scale.of(outcomes.kind, finding.names.unit, level, max(both) - min(both))
    moves = [abs(q - p) for p, q in (outcomes.predicted, outcomes.actual)]
    if abs(after - before) <= max(outcomes.gap_margin, _SLIGHT * max(moves)):
        if moves[1] > outcomes.actual_margin:
            is_told = abs(after - before) < moves[1] / 2
            return Following(
                scale,
                True,
                "The model followed reality"
                if is_told
                else "The model is no further from reality than noise allows",
            )
        return Following(scale, True, "The model is as near reality as it was")
    if abs(after) < abs(before):
        return Following(scale, False, "The model came nearer to reality")
    return Following(scale, False, "The model did not follow reality")


def outcome_sentences(finding: Finding) -> list[str]:
    outcomes, names = finding.extras.outcomes, finding.names
    if outcomes is None:
        return []
    column = names.column(str(finding.setting.options.get("actual")))
    if math.isnan(sum(outcomes.actual)):
        lacking = names.p if math.isnan(outcomes.actual[0]) else names.q
        return [f"No row of {lacking} has an outcome in {column} yet."]
    scale, has_followed, headline = following(finding, outcomes)
    (p, q), (by_p, by_q) = (map(scale.level, own) for own in (outcomes.actual, outcomes.predicted))
    noun = "mean" if outcomes.kind == "value" else "rate"
    subject = f"The actual {noun} of {column}" + (
        f" being {outcomes.name}" if outcomes.name else ""
    )
    if finding.extras.is_paired:
        return [f"{subject} is {q}; the old model predicts {by_p}, and the new {by_q}."]
    facts = f"{subject} is {p} in {names.p} and {q} in {names.q}"
    facts += f", where {by_p} and {by_q} were predicted."
    if has_followed:
        return [facts, f"{headline}."]

    def gap(side: int) -> str:
        shown = scale.rounded(outcomes.predicted[side]) - scale.rounded(outcomes.actual[side])
        if scale.amount(shown) == scale.amount(0):
            return "right"
        return f"{scale.amount(shown)} too {'high' if shown > 0 else 'low'}"

    return [facts, f"{headline}: it is {gap(1)} in {names.q}, and was {gap(0)} in {names.p}."]


def mismatch_sentences(finding: Finding) -> list[str]:
    mismatch, scale = finding.setting.mismatch, finding.scale
    if mismatch is None or mismatch.means is None:
        return []
    before, after = map(scale.rounded, finding.figures.sizes * mismatch.means)
    return [
        f"{finding.names.p} and {finding.names.q} cover different parts of the {mismatch.cycle}. "
        f"Over the part that both cover, {mismatch.shared}, the {finding.output_name} differs by "
        f"{scale.change(after - before)}, against {scale.change(finding.shown_shift)} over all."
    ]


def part_notes(finding: Finding) -> list[str]:
    texts, mismatch, outcomes = [], finding.setting.mismatch, finding.extras.outcomes
    if mismatch and mismatch.means is None:
        texts.append(
            f"Only {mismatch.shared} is compared, the part of the {mismatch.cycle} that both cover."
        )
    sides = zip(
        outcomes.missing if outcomes else (), (finding.names.p, finding.names.q), strict=False
    )
    if waiting := [f"{counted(count, 'row')} of {name}" for count, name in sides if count]:
        texts.append(f"Not set against outcomes, for having none yet: {listed(waiting)}.")
    is_limited = {"exclude", "features"} & set(finding.setting.options)
    if finding.extras.regime == "estimated" and finding.is_split and is_limited:
        texts.append(
            "Only the columns allowed are matched on: a change in others counts as behaviour."
        )
    return texts
