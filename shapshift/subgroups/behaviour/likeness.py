"""How a row's output differs between the sides, like for like.

Where only one side's output is seen, two models are fitted on one fold and applied to the other: of
the output, which leaves r, and of the side, which leaves e. Over any set of rows, the change is
then about sum(r e) / sum(e e), and errs only by the product of the two models' errors.
"""

from typing import NamedTuple

import numpy as np

from shapshift.subgroups.behaviour import constants
from shapshift.subgroups.behaviour.boosting import boosted
from shapshift.subgroups.binning import LABELS, Binned
from shapshift.trees.jit import in_parallel


class Changes(NamedTuple):
    """Per row. The mean change in a set of rows is its `pull` over its `precision`."""

    pull: np.ndarray
    precision: np.ndarray
    is_matched: np.ndarray  # whether the other side has rows like it
    evenness: np.ndarray  # 1 where the sides are equally likely, and less where one is rare
    doubts: np.ndarray  # (2, rows): the squared error of each model, as far as the two may align
    least_error: float


def known_changes(changes: np.ndarray, weights: np.ndarray) -> Changes:
    everyone = np.ones(len(changes))
    return Changes(
        weights * changes, weights, everyone > 0, everyone, np.zeros((2, len(weights))), 0
    )


def estimated_changes(
    binned: Binned | None,
    rows: np.ndarray,
    days: np.ndarray | None,
    scores: np.ndarray,
    in_q: np.ndarray,
    weights: np.ndarray,
    lots: np.ndarray,
) -> Changes:
    """For these `rows` of `binned`. Each side's weights add up to a half. `days` has each row's
    date, if the sides are periods."""
    # Rounded, since the last digits of a sum depend on the order of the rows.
    spread = float(f"{scores.std():.5e}") or 1.0
    output, side = scores / spread - np.round(scores.mean() / spread, 3), in_q.astype(float)
    # The lots' first digits may have chosen these rows, so later ones deal them out.
    digits = lots * 2**12
    folds = digits.astype(np.intp) % 2
    fits = _fits(binned, rows, days, (output, side), weights, folds, digits % 1)
    expected, chance = (np.where(folds, first, second) for first, second in fits)
    is_matched = np.minimum(chance, 1 - chance) > constants.LEAST_CHANCE
    evenness = 4 * chance * (1 - chance)
    # Rows count by their number, not by how well the sides overlap there, down to a floor.
    lifted = weights * is_matched * 4 / np.maximum(evenness, constants.LEAST_EVENNESS)
    # Boosting stops short, in a way that a multiple of its own answer largely makes up.
    answers, left = (
        np.stack([np.ones(len(rows)), expected, chance]),
        [output - expected, side - chance],
    )
    weighted = answers * lifted
    slopes = np.linalg.lstsq(weighted @ answers.T, weighted @ np.transpose(left), 1e-6)[0]
    r, e = left - slopes.T @ answers
    doubts = np.stack([lifted * (first - second) ** 2 / 2 for first, second in fits])
    # The errors align more where the sides overlap less, and where the output has no noise.
    unfitted = min(doubts[0].sum() / (lifted @ r**2 + 1e-12), 1)
    apart = 1 / max(weights @ evenness, 1e-3) - 1
    of_scores = constants.ALIGNMENT_OF_SCORES * unfitted * min(unfitted / constants.UNFITTED, 1)
    alignment = constants.ALIGNMENT * apart + of_scores * max(apart / 4, 1)
    doubts[0] *= (alignment * spread) ** 2
    evenness = np.minimum(evenness / constants.LEAST_EVENNESS, 1) * evenness
    return Changes(
        spread * lifted * r * e,
        lifted * e**2,
        is_matched,
        evenness,
        doubts,
        constants.LEAST_ERROR * spread,
    )


def _fits(
    binned: Binned | None,
    rows: np.ndarray,
    days: np.ndarray | None,
    targets: tuple[np.ndarray, np.ndarray],
    weights: np.ndarray,
    folds: np.ndarray,
    lots: np.ndarray,
) -> np.ndarray:
    """`(targets, folds, rows)`: what the model of each fold expects of each row."""
    is_used = lots < constants.MOST_FITTED_ROWS / len(rows)
    fitted = [np.flatnonzero(is_used & (folds == fold)) for fold in (0, 1)]
    if binned is None or not min(map(len, fitted)):
        return np.array([np.full((2, len(rows)), weights @ target) for target in targets])
    # A side of few rows is worth few rows, however much they weigh.
    scaled = np.rint(weights / (weights @ weights) * 2**12).clip(1) / 2**12
    every_bin = binned.by_row[rows]
    columns = _matched_columns(every_bin, days, targets, weights)
    bins = np.ascontiguousarray(every_bin[:, columns])
    start = np.cumsum([0, *np.diff(binned.layout.start)[columns]])
    is_labels = binned.layout.form[columns] == LABELS

    def fit(task: tuple[int, int]) -> np.ndarray:
        target, fold = task
        held_out = fitted[1 - fold]
        return boosted(
            bins, start, is_labels, targets[target], scaled, fitted[fold], held_out, target == 1
        )

    return np.reshape(in_parallel(fit, [(0, 0), (0, 1), (1, 0), (1, 1)]), (2, 2, -1))


def _matched_columns(
    bins: np.ndarray,
    days: np.ndarray | None,
    targets: tuple[np.ndarray, np.ndarray],
    weights: np.ndarray,
) -> np.ndarray:
    """Of a wide table, those that say most of the output, and most of the side. Of the calendar's,
    only the one that says most of the output: a week and a day of the month give the year away."""
    columns, calendar = np.arange(bins.shape[1]), np.zeros(bins.shape[1], np.bool_)
    if days is not None:
        dates, first, day = np.unique(days, return_index=True, return_inverse=True)
        calendar = (bins == bins[first[day]]).all(0) & (len(dates) < len(days) / 2)
    if len(columns) <= constants.MOST_COLUMNS and calendar.sum() < 2:
        return columns
    pulls = [weights * (target - weights @ target) for target in targets]
    noise = [pull @ pull for pull in pulls]

    def told(column: np.ndarray) -> list[float]:
        sizes = np.bincount(column, weights)
        between = (np.bincount(column, pull) ** 2 @ (1 / (sizes + 1e-300)) for pull in pulls)
        return [own - np.count_nonzero(sizes) * by for own, by in zip(between, noise, strict=True)]

    sizes = np.round(in_parallel(told, np.ascontiguousarray(bins.T)), 9)
    calendar[np.where(calendar, sizes[:, 0], -np.inf).argmax()] = False
    columns, sizes = columns[~calendar], sizes[~calendar]
    ranks = np.argsort(np.argsort(-sizes, axis=0, kind="stable"), axis=0).min(1)
    return columns[np.sort(np.argsort(ranks, kind="stable")[: constants.MOST_COLUMNS])]
