"""The test of whether a conditional share changed, shared by the search and its verdicts."""

import math
from statistics import NormalDist

import numpy as np

from shapshift.trees.form import LEAF
from shapshift.trees.jit import kernel
from shapshift.trees.tally import WW, W

Branches = tuple[float, float, float, float]  # one side's W and WW on the left, then on the right


@kernel
def share_evidence(p: Branches, q: Branches, floor: float) -> float:
    """The likelihood-ratio statistic, on effective counts: chi-squared with one degree of freedom.

    Pearson's form overstates rare conditions on a small side. It is cheaper, though, so it is used
    to return 0 early when the result cannot reach `floor`.
    """
    weight_p, weight_q = p[0] + p[2], q[0] + q[2]
    if min(weight_p, weight_q, p[0] + q[0], p[2] + q[2]) <= 0:
        return 0.0
    share_p, share_q = p[0] / weight_p, q[0] / weight_q
    rows_p, rows_q = weight_p, weight_q
    if p[0] != p[1] or p[2] != p[3] or q[0] != q[1] or q[2] != q[3]:
        rough = (p[0] + q[0]) / (weight_p + weight_q)
        rows_p, rows_q = _effective_rows(p, q, rough), _effective_rows(q, p, rough)
    rows = rows_p + rows_q
    pooled = (rows_p * share_p + rows_q * share_q) / rows
    if 2 * (share_q - share_p) ** 2 * rows_p * rows_q <= floor * pooled * (1 - pooled) * rows:
        return 0.0
    return 2 * (rows_p * _divergence(share_p, pooled) + rows_q * _divergence(share_q, pooled))


@kernel
def _effective_rows(own: Branches, other: Branches, share: float) -> float:
    """How many equally weighted rows would measure this share as well."""
    left = (own[1] + other[1]) / (own[0] + other[0]) if own[0] <= 0 else own[1] / own[0]
    right = (own[3] + other[3]) / (own[2] + other[2]) if own[2] <= 0 else own[3] / own[2]
    weight = own[0] + own[2]
    # A thin branch seldom holds one of the rare large weights, so never beat Kish's count.
    return weight / max(left * (1 - share) + right * share, (own[1] + own[3]) / weight)


@kernel
def _divergence(share: float, pooled: float) -> float:
    inside = share * math.log(share / pooled) if share > 0 else 0.0
    return inside + ((1 - share) * math.log((1 - share) / (1 - pooled)) if share < 1 else 0.0)


@kernel
def split_evidence(left: np.ndarray, right: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """`share_evidence` at every split of a rolled-up tally."""
    evidence = np.zeros(len(left))
    for node in range(len(left)):
        if left[node] != LEAF:
            a, b = totals[:, left[node]], totals[:, right[node]]
            p, q = (a[0, W], a[0, WW], b[0, W], b[0, WW]), (a[1, W], a[1, WW], b[1, W], b[1, WW])
            evidence[node] = share_evidence(p, q, 0.0)
    return evidence


def normal_or_t_quantile(level: float, freedom: float) -> float:
    if freedom > 250:  # Within 0.5% of Student's t, and spares importing SciPy.
        return NormalDist().inv_cdf(level)
    from scipy.special import stdtrit

    return float(stdtrit(freedom, level)) if freedom else math.inf


def two_sided(statistic: float, freedom: float) -> float:
    if freedom > 250:
        return math.erfc(statistic / math.sqrt(2))
    from scipy.special import stdtr

    return 2 * float(stdtr(freedom, -statistic)) if freedom else 1.0
