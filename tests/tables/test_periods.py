"""Times as text fall in the period that their own clock shows."""

import pandas as pd
import pytest

from shapshift.tables.periods import period_numbers


@pytest.mark.parametrize("fraction", ["", ".250"])
def test_times_with_two_offsets(fraction):
    texts = [f"2024-01-01T00:00:00{fraction}+01:00", f"2024-07-01T00:00:00{fraction}+02:00"]
    months = pd.PeriodIndex.from_ordinals(period_numbers(pd.Series(texts), "M"), freq="M")
    assert months.astype(str).tolist() == ["2024-01", "2024-07"]
