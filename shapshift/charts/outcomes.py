"""What was predicted beside what happened, in each group."""

import math

from plotly.graph_objects import Figure

from shapshift.charts import style
from shapshift.charts.rows import LABEL_WIDTH, Row, Rows
from shapshift.results.finding import Finding
from shapshift.results.part_sentences import following
from shapshift.results.parts import Outcomes


def has_outcomes(finding: Finding) -> bool:
    outcomes = finding.extras.outcomes
    return outcomes is not None and not math.isnan(sum(outcomes.actual))


def outcome_chart(finding: Finding, outcomes: Outcomes) -> Figure:
    scale, names = following(finding, outcomes).scale, (finding.names.p, finding.names.q)
    texts = [
        (f"predicted {scale.level(predicted)}", f"actual {scale.level(actual)}")
        for predicted, actual in zip(outcomes.predicted, outcomes.actual, strict=True)
    ]
    rows = Rows(
        [
            Row(
                label=[
                    style.ink(f"<b>{line}</b>") for line in style.wrapped_lines(name, LABEL_WIDTH)
                ],
                figures=[style.ink(style.escape(text)) for text in own],
                hover=style.hover(name, *map(style.capitalised, own)),
            )
            for name, own in zip(names, texts, strict=True)
        ]
    )
    predicted, actual = (
        [scale.multiplier * mean for mean in own] for own in (outcomes.predicted, outcomes.actual)
    )
    gaps = [end - start for start, end in zip(predicted, actual, strict=True)]
    traces = [
        rows.bars([0, 1], predicted, gaps, {"color": style.faded(style.NEUTRAL, 0.45)})
        | {"width": 4},
        *(
            rows.points(own, {"color": colour, "symbol": symbol, "size": size})
            | {"name": style.ink(name), "showlegend": True}
            for own, name, colour, symbol, size in (
                (predicted, "Predicted", style.ACCENT, "diamond", 15),
                (actual, "Actual", style.SECOND_ACCENT, "x", 12),
            )
        ),
    ]
    noise = scale.multiplier * outcomes.gap_margin if math.isfinite(outcomes.gap_margin) else 0
    # Zooming in on a gap that is only noise would make it look large.
    span = style.padded_range(
        [*predicted, *actual, actual[0] - 2 * noise, actual[0] + 2 * noise], 0.1
    )
    alt = " ".join(f"In {name}: {', '.join(own)}." for name, own in zip(names, texts, strict=True))
    return rows.figure(
        traces, f"Predicted against actual. {alt}", style.output_axis(scale) | {"range": span}
    )
