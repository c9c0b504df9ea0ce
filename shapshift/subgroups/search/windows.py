"""For a search over many periods: the stretches of time that differ most from the rest."""

from itertools import combinations

import numpy as np

from shapshift.subgroups.binning import Binned
from shapshift.subgroups.criteria import CHANGE, Criterion
from shapshift.subgroups.histograms import Contrast, group_histograms
from shapshift.subgroups.scan import scan
from shapshift.trees.tally import WF, WW, W

_MOST_STEPS = 400
_MOST_HISTOGRAM_BYTES = 100_000_000
_COARSE_EDGES = 25
_LEAST_GAP = 8.0  # the evidence that a cut bears on the score, for its change to count
_MOST_WINDOWS = 3
_MOST_CORRELATION = 0.45  # between a window and an earlier one


def contrasts_over_time(
    binned: Binned, periods: np.ndarray, units: np.ndarray | None
) -> tuple[list[Contrast], int]:
    """A few unlike windows, each against all other rows; and how many they were chosen from."""
    layout = binned.layout
    _, steps = np.unique(periods, return_inverse=True)
    count = int(min(steps.max() + 1, _MOST_STEPS, _MOST_HISTOGRAM_BYTES // (32 * layout.start[-1])))
    steps = steps * count // (steps.max() + 1)
    running = np.cumsum(group_histograms(binned, steps + 1, count + 1), axis=0)
    rule, effects = Criterion(CHANGE, least_gap=_LEAST_GAP), np.ones(len(layout.form))

    def histogram(window: tuple[int, int]) -> np.ndarray:
        inside = running[window[1]] - running[window[0]]
        return np.stack([running[-1] - inside, inside])

    def by_mean(window: tuple[int, int]) -> float:
        sums = histogram(window)[:, : layout.start[1]].sum(1)
        return np.ptp(sums[:, WF] / sums[:, W]) ** 2 / (sums[:, WW] / sums[:, W] ** 2).sum()

    def by_shares(window: tuple[int, int]) -> float:
        return scan(layout, histogram(window), rule, effects).merit.max()

    windows, rows = _windows(count), np.bincount(steps)
    chosen: list[np.ndarray] = []
    # The mean points to what matters most; shares reveal the changes that cancel in it.
    for start, stop in [max(windows, key=by_mean), *sorted(windows, key=by_shares, reverse=True)]:
        inside = (np.arange(count) >= start) & (np.arange(count) < stop)
        if all(_correlation(inside, other, rows) < _MOST_CORRELATION for other in chosen):
            chosen.append(inside)
        if len(chosen) == _MOST_WINDOWS:
            break
    return [Contrast(binned, ~own[steps], own[steps], units) for own in chosen], len(windows)


def _windows(count: int) -> list[tuple[int, int]]:
    """All of them over a few steps; over many, short ones everywhere and long ones coarsely."""
    edges = np.unique(np.linspace(0, count, min(count + 1, _COARSE_EDGES)).round()).astype(int)
    windows = set(combinations(edges.tolist(), 2))
    for size in (1, 2, 4, 8):
        windows |= {(at, at + size) for at in range(0, count - size + 1, max(size // 2, 1))}
    return sorted(windows - {(0, count)})


def _correlation(a: np.ndarray, b: np.ndarray, rows: np.ndarray) -> float:
    covariance = np.cov(a, b, fweights=rows)
    return float(abs(covariance[0, 1]) / np.sqrt(covariance[0, 0] * covariance[1, 1]))
