"""By default, no output names a value that only a few rows hold."""

import io
import zipfile

import numpy as np
import pandas as pd
import pytest

from shapshift import explain
from shapshift.report.delimited import factors_csv

MARK = "private"


def side(rng, rows, name, is_later):
    is_written = rng.random(rows) < 0.01 + 0.02 * is_later
    usual = rng.choice(["ad", "friend", "shop"], rows, p=[0.5, 0.3, 0.2] if is_later else None)
    source = np.where(is_written, [f"{MARK}-{name}{row}" for row in range(rows)], usual)
    amount = rng.normal(50, 10, rows).round(2)
    if is_later:
        amount = pd.Series(amount).astype(str).mask(np.arange(rows) == 7, f"call {MARK}")
    return pd.DataFrame(
        {
            "source": source,
            "email": [
                f"{MARK}{name}{row // rng.integers(2, 4)}@example.com" for row in range(rows)
            ],
            "amount": amount,
            "score": (source == "ad") + 3.0 * is_written + rng.normal(0, 0.1, rows),
        }
    )


@pytest.mark.parametrize("seed", range(6))
def test_marked_values_reach_no_output(seed):
    rng = np.random.default_rng(seed)
    rows = int(rng.choice([600, 3000]))
    e = explain("score", side(rng, rows, "p", False), side(rng, rows, "q", True))
    workbook = zipfile.ZipFile(io.BytesIO(e.to_excel()))
    outputs = [e.summary(), e.to_html().partition("<script>")[0], factors_csv(e).decode()]
    outputs += [workbook.read(part).decode() for part in workbook.namelist()]
    assert "source" in set(e.factors.feature) and "email barely" not in e.summary()
    assert not [text[text.index(MARK) - 40 :][:90] for text in outputs if MARK in text]
