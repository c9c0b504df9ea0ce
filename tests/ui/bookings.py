"""A small table with a known cause, and the traps of a real one."""

import numpy as np
import pandas as pd


def bookings(rows=6000, seed=0):
    """Cancellations rise in 2017 because more bookings come with no deposit."""
    rng = np.random.default_rng(seed)
    dates = pd.Timestamp("2015-07-01") + pd.to_timedelta(rng.integers(914, size=rows), "D")
    has_none = rng.random(rows) < np.where(dates.year == 2017, 0.6, 0.25)
    lead = rng.integers(200, size=rows)
    risk = 0.08 + 0.55 * has_none + lead / 2000
    cancelled = rng.random(rows) < risk
    return pd.DataFrame(
        {
            "booking_id": [f"B{row}" for row in range(rows)],
            "is_canceled": cancelled.astype(int),
            "arrival_date": dates,
            "arrival_year": dates.year,
            "deposit": np.where(has_none, "none", "paid"),
            "lead_time": lead,
            "room": rng.integers(1, 4, rows),
            "country": rng.choice(["PRT", "ESP", "FRA"], rows),
            "status": np.where(cancelled, "Canceled", "Check-Out"),
        }
    )


def as_csv(table):
    return table.to_csv(index=False).encode()
