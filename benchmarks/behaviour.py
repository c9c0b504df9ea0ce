"""How often a change in behaviour is found where it is planted, and claimed where it is not."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import shapshift
from benchmarks import causes, tables
from benchmarks.common import best_time, print_table, synthetic_table
from benchmarks.search import ROWS, arguments, run_case

MOVE = 0.1


def random_segment(table: pd.DataFrame, rng: np.random.Generator) -> tuple[np.ndarray, list[str]]:
    """One or two conditions, each of which narrows it, that 8% to 40% of the rows meet."""
    count = rng.integers(1, 3)
    while True:
        columns = rng.choice(table.columns.drop("score"), count, replace=False)
        masks = [causes.random_condition(table, column, rng)[1] for column in columns]
        inside = np.all(masks, axis=0)
        narrows = count == 1 or inside.sum() < 0.8 * min(mask.sum() for mask in masks)
        if narrows and 0.08 <= inside.mean() <= 0.4:
            return inside, list(columns)


def drifted(table: pd.DataFrame, rng: np.random.Generator) -> np.ndarray:
    return np.exp(sum(causes.drift(table[column], rng) for column in table.columns.drop("score")))


def with_outcomes(table, rng, changes, weights, rows=ROWS) -> list[pd.DataFrame]:
    """An outcome's chance runs from 20% to 80% with the score, plus `changes` in Q."""
    chance = 0.2 + 0.6 * (table.score - table.score.min()) / np.ptp(table.score)
    sides = []
    for own, drawn_by in ((chance, None), (chance + changes, weights)):
        side = causes.draw(table.assign(score=own), rows, rng, drawn_by)
        sides.append(side.assign(outcome=(rng.random(rows) < side.score) * 1).drop(columns="score"))
    return sides


def overlaps(a: np.ndarray, b: np.ndarray) -> bool:
    return (a & b).sum() >= causes.LEAST_OVERLAP * (a | b).sum()


def planted(table, rng, count) -> dict:
    segments = [random_segment(table, rng)[0] for _ in range(count)]
    changes = sum((rng.choice([-MOVE, MOVE]) * inside for inside in segments), np.zeros(len(table)))
    weights = drifted(table, rng)
    e = shapshift.explain("outcome", *with_outcomes(table, rng, changes, weights))
    truth = (changes.mean() + np.average(changes, weights=weights)) / 2
    low, high = e.parts.loc["behaviour", ["low", "high"]]
    found = e.factors[e.factors.kind == "behaviour"]
    if not count:
        return {"a behaviour factor is clear": found.clear.any(), "covered": low <= truth <= high}
    named = [e.members(node, table)[1] for node in found.node[: 1 if count == 1 else None]]
    return {
        "found": all(any(overlaps(own, inside) for own in named) for inside in segments),
        "covered": low <= truth <= high,
    }


def claims(p: pd.DataFrame, q: pd.DataFrame) -> dict:
    factors = shapshift.explain("score", p, q).factors
    return {"a behaviour factor is clear": factors.clear[factors.kind == "behaviour"].any()}


def scores_amid_drift(table, rng) -> dict:
    return claims(causes.draw(table, ROWS, rng), causes.draw(table, ROWS, rng, drifted(table, rng)))


def scores_of_real_groups(table, rng, group) -> dict:
    sizes = group.value_counts()
    pair = rng.choice(sizes.index[sizes >= 2000], 2, replace=False)
    sides = (table[group == label] for label in pair)
    return claims(*(side.sample(min(ROWS, len(side) * 3 // 4), random_state=rng) for side in sides))


def against_boosting(rows: int = 100_000, columns: int = 20) -> dict:
    from sklearn.ensemble import HistGradientBoostingClassifier

    table, rng = synthetic_table(rows, columns, 0), np.random.default_rng(0)
    table["score"] = np.tanh(table.to_numpy() @ rng.normal(size=columns) / 3)
    changes = MOVE * random_segment(table, rng)[0]
    p, q = with_outcomes(table, rng, changes, drifted(table, rng), rows // 2)
    both, is_q = pd.concat([p, q]).drop(columns="outcome"), np.arange(rows) >= len(p)
    ours = best_time(lambda: shapshift.explain("outcome", p, q), 7)
    theirs = best_time(lambda: HistGradientBoostingClassifier().fit(both, is_q), 7)
    return {"explain, s": ours, "HistGradientBoosting, s": theirs, "ratio": ours / theirs}


CASES: dict[str, dict[str, Callable]] = {
    "planted": {"one segment": partial(planted, count=1), "two": partial(planted, count=2)},
    "still": {"outcomes": partial(planted, count=0)},
    "scores": {"scores, amid drift": scores_amid_drift},
}


def run_trial(run: Callable | None, folder: Path, name: str, seed: list[int]) -> dict:
    """With nothing to `run`, two real groups. "years" is the hotel table, by year."""
    table, group = tables.scored(folder, "hotel" if name == "years" else name)
    if name == "years":
        group = pd.read_parquet(folder / tables.SOURCES["hotel"].file).arrival_date_year
    rng = np.random.default_rng(seed)
    return run(table, rng) if run else scores_of_real_groups(table, rng, group)


def main() -> None:
    args = arguments(__doc__, [*CASES, "real", "time"])
    case = partial(run_case, run_trial, args)
    for part in args.parts:
        print(f"## {part}\n")
        if part == "time":
            print_table([against_boosting()])
        elif part == "real":
            names = [*args.tables, *["years"] * ("hotel" in args.tables)]
            print_table([case(name, None, [name], args.trials // 4) for name in names])
        else:
            print_table([case(*each, args.tables, args.trials) for each in CASES[part].items()])


if __name__ == "__main__":
    main()
