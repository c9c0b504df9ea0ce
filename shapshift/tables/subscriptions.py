"""Made-up subscriptions, whose churn model goes stale for one kind of customer."""

import numpy as np
import pandas as pd

CHANGE_DATE = np.datetime64("2025-01-01")
RISE = 0.2  # in the chance of leaving, among app users on the basic plan, from CHANGE_DATE


def make_subscriptions(rows: int = 60_000, seed: int = 0) -> pd.DataFrame:
    """Renewals of 2024 and 2025. `churn_score` is right in 2024. Customers are also a little newer
    in 2025, which it allows for, and the last fortnight's outcomes are not yet known."""
    rng = np.random.default_rng(seed)
    days = np.sort(rng.integers(731, size=rows))
    dates = np.datetime64("2024-01-01") + days
    is_later = dates >= CHANGE_DATE
    plan = rng.choice(["basic", "standard", "premium"], rows, p=[0.42, 0.38, 0.2])
    channel = rng.choice(["app", "web", "shop"], rows, p=[0.45, 0.4, 0.15])
    months = np.ceil(rng.gamma(1.6, np.where(is_later, 12.5, 15))).astype("int64")
    calls, hours = rng.poisson(0.6, rows), rng.gamma(2.5, 8, rows).round(1)
    margin = -0.9 - months / 30 + 0.4 * calls - hours / 40 + 0.3 * (plan == "basic")
    score = 1 / (1 + np.exp(-margin))
    chance = score + RISE * (is_later & (plan == "basic") & (channel == "app"))
    return pd.DataFrame(
        {
            "renewal_date": dates.astype("datetime64[us]"),
            "plan": plan,
            "channel": channel,
            "region": rng.choice(["North", "South", "East", "West"], rows),
            "months_subscribed": months,
            "support_calls": calls,
            "hours_watched": hours,
            "monthly_spend": (6 + 4 * (plan != "basic") + hours / 4).round(2),
            "churn_score": score.round(4),
            "churned": np.where(days < 731 - 14, rng.random(rows) < chance, np.nan),
        }
    )
