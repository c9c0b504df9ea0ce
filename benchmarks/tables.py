"""The real tables that benchmarks use, each with a model's scores."""

import hashlib
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Source:
    file: str
    target: str
    group: str  # its values give natural shifts
    dropped: tuple[str, ...] = ()


_DATES = ("arrival_date", "arrival_date_year", "arrival_date_month", "arrival_date_week_number")
SOURCES = {
    "income": Source("acs_income_2018.parquet", "income_over_50k", "state", ("year",)),
    "employment": Source(
        "acs_employment_ma_2015_2018.parquet", "employed", "year", ("state", "model_score")
    ),
    "coverage": Source(
        "acs_public_coverage_2018.parquet", "public_coverage", "state_approx", ("year",)
    ),
    "mobility": Source("acs_mobility_2018.parquet", "same_address", "state_approx", ("year",)),
    "travel": Source("acs_travel_time_2016.parquet", "commute_over_20min", "state", ("year",)),
    "hotel": Source(
        "hotel_bookings.parquet",
        "is_canceled",
        "hotel",
        (*_DATES, "reservation_status", "reservation_status_date"),
    ),
    "housing": Source("california_housing.csv", "median_house_value", "ocean_proximity"),
}
# The search's constants were set on the first of these, so it is judged on the second.
DEVELOPED = ("income", "employment", "housing")
REPORTED = ("coverage", "mobility", "hotel", "travel")


def read(folder: Path, name: str) -> tuple[pd.DataFrame, pd.Series, pd.Series]:
    """The features, the target and the group of each row."""
    source = SOURCES[name]
    path = folder / source.file
    table = pd.read_csv(path) if path.suffix == ".csv" else pd.read_parquet(path)
    features = table.drop(columns=[source.target, source.group, *source.dropped])
    return features, table[source.target], table[source.group]


@cache
def scored(folder: Path, name: str) -> tuple[pd.DataFrame, pd.Series]:
    """The features with a boosted model's "score", and the group of each row."""
    features, target, group = read(folder, name)
    digest = hashlib.sha256((folder / SOURCES[name].file).read_bytes()).hexdigest()[:16]
    saved = Path(tempfile.gettempdir()) / f"shapshift-scores-{name}-{digest}.npy"
    if not saved.exists():
        import xgboost

        coded = features.astype(dict.fromkeys(features.select_dtypes("str"), "category"))
        objective = "binary:logistic" if target.nunique() == 2 else "reg:squarederror"
        model = xgboost.XGBRegressor(objective=objective, n_estimators=50, enable_categorical=True)
        some = coded.sample(min(len(coded), 100_000), random_state=0)
        np.save(saved, model.fit(some, target[some.index]).predict(coded))
    return features.assign(score=np.load(saved).astype(float)), group


@cache
def some_rows(folder: Path, name: str) -> pd.DataFrame:
    """Few enough of `scored` to plant a cause in quickly."""
    table = scored(folder, name)[0]
    return table.sample(min(len(table), 80_000), random_state=0)
