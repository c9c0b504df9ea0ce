"""A made-up loan portfolio whose approvals fall for one known reason."""

import numpy as np
import pandas as pd

CHANGE_DATE = np.datetime64("2025-01-01")
LOW_INCOME = 40_000
LOW_INCOME_SHARES = (0.20, 0.45)  # among the self-employed, before and from CHANGE_DATE


def make_loans(rows: int = 40_000, seed: int = 0) -> pd.DataFrame:
    """Applications of 2024 and 2025. The move to the mobile channel has no effect on the score."""
    rng = np.random.default_rng(seed)

    def pick(**shares: float) -> np.ndarray:
        labels = [label.replace("_", " ") for label in shares]
        return rng.choice(labels, rows, p=list(shares.values()))

    days = np.sort(rng.integers(731, size=rows))
    dates = np.datetime64("2024-01-01") + days
    employment = rng.choice(["salaried", "self-employed", "retired"], rows, p=[0.62, 0.28, 0.10])
    is_self_employed = employment == "self-employed"
    before, after = LOW_INCOME_SHARES
    is_low = rng.random(rows) < np.where(is_self_employed & (dates >= CHANGE_DATE), after, before)
    income = np.where(
        is_low,
        LOW_INCOME - 100 - 26_000 * rng.beta(1, 1.8, rows),
        LOW_INCOME + 100 + rng.gamma(1.3, 26_000, rows),
    ).round(-2)
    credit_score = rng.normal(705, 55, rows).clip(450, 850).round()
    debt_to_income = rng.beta(4, 10, rows).round(2)
    late_payments = rng.poisson(0.3, rows)
    amount = rng.lognormal(9.4, 0.55, rows).clip(1000, 60_000).round(-2)
    is_mobile = rng.random(rows) < 0.2 + 0.45 * days / 731
    margin = (
        5.6
        + (credit_score - 705) / 36
        - 7 * (debt_to_income - 0.28)
        - 1.2 * late_payments
        - amount / 30_000
        - 9.5 * (is_self_employed & is_low)
    )
    score = 1 / (1 + np.exp(-margin))
    return pd.DataFrame(
        {
            "application_id": [f"A{100_001 + row}" for row in range(rows)],
            "application_date": dates.astype("datetime64[us]"),
            "employment": employment,
            "income": income.astype("int64"),
            "age": rng.integers(*np.where(employment == "retired", [[60], [81]], [[21], [66]])),
            "credit_score": credit_score.astype("int64"),
            "debt_to_income": debt_to_income,
            "late_payments": late_payments,
            "loan_amount": amount.astype("int64"),
            "purpose": pick(car=0.3, home_improvement=0.25, debt_consolidation=0.35, education=0.1),
            "region": pick(North=0.24, South=0.3, East=0.26, West=0.2),
            "channel": np.where(is_mobile, "mobile", pick(web=0.6, branch=0.4)),
            "approved": (rng.random(rows) < score).astype("int64"),
            "model_score": score.round(4),
        }
    )
