"""The optimal-transport baselines of the paper's Appendix D, after Kulinski and Inouye (2023)."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.preprocessing import scale

from benchmarks.paper.metrics import Metrics, entropy

Predict = Callable[[np.ndarray], np.ndarray]

FACTORS = 7
MOST_PAIRS = 2000


@dataclass(frozen=True, eq=False)
class Pairing:
    sides: np.ndarray  # (2, pairs, columns): a row of P, and the row of Q that it is carried to
    costs: np.ndarray  # (columns,) the mean squared distance along each


@dataclass(frozen=True, eq=False)
class Attribution:
    values: np.ndarray  # one a factor
    unexplained: float
    complexity: int
    means: tuple[float, float]
    # The mean prediction of side 0 or 1 once these factors have moved its rows towards the other.
    moved: Callable[[int, np.ndarray], float]


def pair_rows(p: pd.DataFrame, q: pd.DataFrame, quantities: Collection[str]) -> Pairing:
    """One to one, at least squared distance: quantities standardised, and codes one-hot."""
    import ot

    sides = np.stack([p.to_numpy(), q.to_numpy()])
    is_quantity = p.columns.isin(quantities)
    scaled = scale(np.concatenate(sides).astype(float)).reshape(sides.shape)
    cost = cdist(*scaled[..., is_quantity], "sqeuclidean")
    # Two different codes lie at a squared distance of 2 once one-hot.
    cost += 2 * np.count_nonzero(~is_quantity) * cdist(*sides[..., ~is_quantity], "hamming")
    partner = ot.emd([], [], cost, numItermax=10**8).argmax(1)
    sides[1], scaled[1] = sides[1, partner], scaled[1, partner]
    squares = np.where(is_quantity, (scaled[1] - scaled[0]) ** 2, 2 * (sides[1] != sides[0]))
    return Pairing(sides, squares.mean(0))


def by_cluster(predict: Predict, pairing: Pairing, count: int = FACTORS) -> Attribution:
    """OT-C: a factor is a cluster of pairs, and is credited with their change in prediction."""
    sides = pairing.sides
    cluster = KMeans(count, random_state=0).fit_predict(scale(np.hstack([*sides]).astype(float)))
    steps = pd.DataFrame(sides[1] - sides[0]).groupby(cluster).transform("mean").to_numpy()
    before = [predict(side) for side in sides]
    after = [predict(sides[0] + steps), predict(sides[1] - steps)]

    def moved(side: int, factors: np.ndarray) -> float:
        return float(np.where(np.isin(cluster, factors), after[side], before[side]).mean())

    values = np.bincount(cluster, before[1] - before[0], count) / len(cluster)
    complexity = count * (2 * sides.shape[2] + 1)  # two centres and a value each
    return Attribution(values, math.nan, complexity, (before[0].mean(), before[1].mean()), moved)


def by_feature(predict: Predict, pairing: Pairing, count: int = FACTORS) -> Attribution:
    """OT-S: Shapley values of the columns that moved most, with all the rest as one more player."""
    p, q = pairing.sides[0], pairing.sides[1]
    player = np.full(p.shape[1], count)
    player[np.argsort(-pairing.costs, kind="stable")[:count]] = np.arange(count)
    coalitions = np.arange(2 ** (count + 1))  # a bit a player, set if its values come from Q
    from_q = coalitions[:, None] >> player & 1
    means = np.array([predict(np.where(swapped, q, p)).mean() for swapped in from_q])
    weights = np.array([1 / (count + 1) / math.comb(count, size) for size in range(count + 1)])
    values = np.empty(count + 1)
    for index in range(count + 1):
        others = coalitions[coalitions >> index & 1 == 0]
        gains = means[others | 1 << index] - means[others]
        values[index] = weights[np.bitwise_count(others)] @ gains

    def moved(side: int, factors: np.ndarray) -> float:
        bits = (1 << factors).sum()
        return float(means[coalitions[-1] - bits if side else bits])

    return Attribution(values[:-1], values[-1], count, (means[0], means[-1]), moved)


def metrics_of(attribution: Attribution) -> Metrics:
    """Appendix C's measures, with rows moved in place of reweighted."""
    values, means, moved = attribution.values, attribution.means, attribution.moved
    shift = float(means[1] - means[0])
    per_shift = 1 / shift if shift else math.nan
    helpful_first = np.argsort(-values * np.sign(shift), kind="stable")

    def made(side: int, factors: np.ndarray) -> float:
        return (moved(side, factors) - means[side]) * (-1 if side else 1)

    def correlation(side: int) -> float:
        effects = [made(side, np.array([factor])) for factor in range(len(values))]
        has_spread = np.ptp(values) > 0 and np.ptp(effects) > 0
        return float(np.corrcoef(values, effects)[0, 1]) if has_spread else math.nan

    def area(side: int, order: np.ndarray) -> float:
        return per_shift * float(np.mean([made(side, order[: n + 1]) for n in range(len(order))]))

    return Metrics(
        shift=shift,
        factors=len(values),
        unexplained=100 * abs(attribution.unexplained * per_shift),
        entropy=entropy(pd.Series(values)) if values.any() else math.nan,
        complexity=attribution.complexity,
        correlation=(correlation(0), correlation(1)),
        auac=(area(0, helpful_first), area(1, helpful_first)),
        auiac=(area(0, helpful_first[::-1]), area(1, helpful_first[::-1])),
    )
