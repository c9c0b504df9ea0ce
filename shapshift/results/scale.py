"""Outputs and shares as text, with as many digits as the shift needs."""

import math
import unicodedata
from dataclasses import dataclass

import numpy as np

from shapshift.tables.writing import MINUS

NO_VALUE = "–"


@dataclass(frozen=True)
class Scale:
    multiplier: float  # from an output to the number shown: 100 for percentages
    decimals: int
    prefix: str = ""
    level_suffix: str = ""  # after a mean: "%"
    change_suffix: str = ""  # after a difference: " points"

    @staticmethod
    def of(kind: str, unit: str | None, level: float, change: float) -> "Scale":
        """`level` and `change` are the sizes of the means and differences to be shown."""
        unit = (unit or "").strip()
        if unit == "%" or (kind in ("probability", "rate") and not unit):
            multiplier = 100 if level <= 1 + 1e-9 else 1
            decimals = _decimals(max(change, level / 1000) * multiplier, 2)
            return Scale(multiplier, min(max(decimals, 1), 6), "", "%", " points")
        decimals = min(_decimals(max(change, level / 1e11), 3), _decimals(level, 4) + 2, 12)
        if change <= 1e-12 * level:
            decimals = _decimals(level, 4)
        if len(unit) == 1 and unicodedata.category(unit) == "Sc":
            return Scale(1, 2 if decimals == 1 else decimals, unit)
        suffix = f" {unit}" if unit else ""
        return Scale(1, decimals, "", suffix, suffix)

    def level(self, value: float) -> str:
        """A mean: "87.4%"."""
        return self._write(value, "", self.level_suffix)

    def change(self, value: float, unit: bool = True) -> str:
        """A signed difference: "−6.0 points"."""
        return self._write(value, "+", self.change_suffix if unit else "")

    def amount(self, value: float) -> str:
        """The size of a difference: "6.0 points"."""
        return self._write(abs(value), "", self.change_suffix)

    def rounded(self, value: float) -> float:
        return round(value * self.multiplier, self.decimals) / self.multiplier

    def apportioned(self, values: np.ndarray, total: float) -> np.ndarray:
        """Rounded so that they add up to a rounded total: the nearest to half a step give way."""
        per_step = self.multiplier * 10.0**self.decimals
        steps = np.rint(values * per_step)
        lacking = int(np.rint(total * per_step) - steps.sum())
        errors = np.sign(lacking) * (steps - values * per_step)
        # What is exactly nothing stays so.
        order = np.argsort(errors + (np.abs(values * per_step) < 1e-6), kind="stable")
        steps[order[: abs(lacking)]] += np.sign(lacking)
        return steps / per_step

    def _write(self, value: float, plus: str, suffix: str) -> str:
        if math.isnan(value):
            return NO_VALUE
        shown = round(value * self.multiplier, self.decimals)
        sign = MINUS if shown < 0 else plus if shown > 0 else ""
        digits = f"{abs(shown):,.{self.decimals}f}" if math.isfinite(shown) else "∞"
        return f"{sign}{self.prefix}{digits}{suffix}"


def _decimals(size: float, digits: int) -> int:
    return max(digits - 1 - math.floor(math.log10(size)), 0) if size > 0 else 1


def write_shares(*shares: float) -> list[str]:
    """Percentages with enough digits to tell them from each other, and from 0% and 100%."""
    known = sorted({0.0, 1.0, *(share for share in shares if not math.isnan(share))})
    gap = min(high - low for low, high in zip(known, known[1:], strict=False))  # noqa: RUF007
    decimals = 0 if gap >= 0.03 else 1 if gap >= 0.001 else 2
    return [NO_VALUE if math.isnan(share) else f"{share:.{decimals}%}" for share in shares]
