import numpy as np
import pandas as pd
import pytest

from shapshift import ShapShiftError, explain, timeline
from shapshift.engine import measuring
from tests.samples import customers


def months(changed=(), count=12, rows=1500, seed=0):
    parts = []
    for month, start in enumerate(pd.date_range("2021-01-01", periods=count, freq="MS")):
        part = customers(rows, 100 * seed + month, 0.6 if month in changed else 0.2)
        parts.append(part.assign(date=start + pd.to_timedelta(part.index % 28, "D")))
    return pd.concat(parts, ignore_index=True)


TABLE = months(changed=(5, 6, 7))


def test_a_cause_that_comes_and_goes_is_found_and_dated():
    line = timeline("score", TABLE)
    onset = line.onsets.iloc[0]
    assert (onset.given, onset.condition) == ("job is self-employed", "income ≤ 40,000")
    assert line.periods.clear.tolist() == [month in (5, 6, 7) for month in range(12)]
    assert "from Jun 2021 to Aug 2021" in line.summary()


@pytest.mark.parametrize("options", [{}, {"weights": "age"}, {"unit": "age"}])
def test_a_period_equals_explaining_it_alone(options):
    line = timeline("score", TABLE, reference=("2021-02", "2021-03"), **options)
    month = TABLE.date.dt.month
    alone = explain(
        "score", TABLE[month.isin([2, 3])], TABLE[month == 7], tree=line.tree, **options
    )
    july = line.explanation("2021-07")
    np.testing.assert_allclose(july.figures.value, alone.figures.value, atol=1e-12)
    # Only factors that were chosen on these rows have their intervals widened.
    given = timeline("score", TABLE, reference=("2021-02", "2021-03"), tree=line.tree, **options)
    np.testing.assert_allclose(given.explanation("2021-07").figures.margin, alone.figures.margin)
    assert (july.figures.margin >= alone.figures.margin).all()
    assert line.periods["mean"][6] == pytest.approx(alone.mean_q)


def test_periods_measured_in_several_passes_come_out_the_same(monkeypatch):
    whole = timeline("score", TABLE)
    monkeypatch.setattr(measuring, "_PAIR_BYTES", 2000)
    pd.testing.assert_frame_equal(timeline("score", TABLE).factors, whole.factors)


def test_the_means_interval_is_the_textbook_one():
    first, scores = timeline("score", TABLE).periods.iloc[0], TABLE.score[:1500]
    assert first.high - first["mean"] == pytest.approx(1.96 * scores.sem(), rel=1e-3)


def test_empty_and_tiny_periods_and_undated_rows():
    table = TABLE[(TABLE.date.dt.month != 3) & ((TABLE.date.dt.month != 4) | (TABLE.index == 4500))]
    line = timeline("score", table.assign(date=table.date.mask(table.index < 3)))
    assert line.periods.rows[:4].tolist() == [1497, 1500, 0, 1]
    assert np.isnan(line.periods["mean"][2]) and not line.periods.clear[3]
    assert "no date: 3 rows" in line.summary()


def test_periods_follow_the_columns_own_clock():
    zoned = TABLE.assign(date=TABLE.date.dt.tz_localize("Asia/Tokyo"))
    assert set(timeline("score", zoned).periods.rows) == {1500}
    as_text = zoned.assign(date=zoned.date.map(pd.Timestamp.isoformat))
    assert set(timeline("score", as_text).periods.rows) == {1500}


def test_calendar_columns_stay_out_without_an_alert():
    line = timeline("score", TABLE.assign(month=TABLE.date.dt.month_name()))
    assert "month" not in line.tree.kinds
    assert line.summary().startswith("A factor")


def test_many_periods_do_not_multiply_false_alarms():
    lines = [timeline("score", months(count=6, rows=600, seed=s), freq="W") for s in range(20)]
    assert sum(line.periods.clear.any() for line in lines) <= 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": "day"}, "no column 'day'"),
        ({"time": "age"}, "does not hold dates"),
        ({"time": "job"}, "does not hold dates"),
        ({"freq": "H"}, "period 'H' is unknown"),
        ({"freq": "Y"}, "fall in one year"),
        ({"reference": "2030-01"}, "must hold some of the rows"),
        ({"reference": "soon"}, "not a period"),
    ],
)
def test_bad_input_is_refused_with_its_cause(options, message):
    with pytest.raises(ShapShiftError, match=message):
        timeline("score", TABLE, **options)
