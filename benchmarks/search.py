"""How often the search names what was planted, how steady it is, and whether it can be believed."""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, cpu_count, delayed, parallel_config

import shapshift
from benchmarks import causes, tables
from benchmarks.common import best_time, print_table, synthetic_table

ROWS = 40_000
RESAMPLED_ROWS = 20_000
LEAST_EFFECT = 0.03  # in standard deviations of the score, as is the next
LEAST_REAL_SHIFT = 0.06


def trials(folder: Path, names: list[str], count: int, seed: int) -> Iterator[tuple]:
    for trial in range(count):
        name = names[trial % len(names)]
        yield tables.scored(folder, name)[0], np.random.default_rng([seed, trial])


def planted(table, rng, planted_causes, rows=ROWS, method="auto") -> dict:
    weights = np.prod([cause.weights for cause in planted_causes], axis=0)
    p, q = causes.draw(table, rows, rng), causes.draw(table, rows, rng, weights)
    e = shapshift.explain("score", p, q, method=method)
    top = e.factors.head(1 if len(planted_causes) == 1 else len(planted_causes) + 1)
    hits = [[causes.names(e, node, c, table) for node in top.node] for c in planted_causes]
    truth = causes.in_population(e, table, table, weights)
    return {
        "found": all(map(any, hits)),
        "found and clear": all((own & top.clear.to_numpy()).any() for own in np.array(hits, bool)),
        "covered": causes.covered(e, truth).head(1).mean(),
        "factors": len(e.factors),
    }


def one_cause(table, rng, conditions=None, move=0.25, **options) -> dict:
    conditions = rng.integers(3) if conditions is None else conditions
    cause = causes.random_cause(table, conditions, rng, move, LEAST_EFFECT * move / 0.25)
    return planted(table, rng, [cause], **options)


def two_in_one_tree(table, rng, how) -> dict:
    return planted(table, rng, causes.two_causes(table, how, rng))


def independent(table, rng, count) -> dict:
    return planted(table, rng, causes.independent_causes(table, count, rng))


def amid_drift(table, rng, conditions) -> dict:
    cause = causes.random_cause(table, conditions, rng)
    odds = sum(causes.drift(table[column], rng) for column in table.columns.drop("score"))
    weights = cause.weights * np.exp(odds)
    e = shapshift.explain(
        "score", causes.draw(table, ROWS, rng), causes.draw(table, ROWS, rng, weights)
    )
    clear = e.factors.node[e.factors.clear]
    return {
        "clear, in either reading": any(causes.names(e, n, cause, table, True) for n in clear),
        "clear, as planted": any(causes.names(e, node, cause, table) for node in clear),
        "factors": len(e.factors),
    }


def four_drift(table, rng, size=0.2) -> dict:
    """A column's effect is what its drift alone does to the mean. A fifth moves and is idle."""
    scores, effects = table.score.to_numpy(), pd.Series([0.0])
    while effects.abs().max() < LEAST_EFFECT * size / 0.2 * scores.std():
        columns = rng.choice(table.columns.drop("score"), 4, replace=False)
        tilts = {name: np.exp(causes.drift(table[name], rng, size)) for name in columns}
        effects = pd.Series({c: np.average(scores, weights=w) for c, w in tilts.items()})
        effects -= scores.mean()
    weights = np.prod(list(tilts.values()), axis=0)
    p = causes.draw(table, ROWS, rng).assign(idle=rng.random(ROWS) < 0.2)
    q = causes.draw(table, ROWS, rng, weights).assign(idle=rng.random(ROWS) < 0.8)
    e = shapshift.explain("score", p, q)
    large = effects[effects.abs() >= effects.abs().max() / 3]
    clear = e.factors[e.factors.clear].groupby("feature").value.sum()
    credit, whole = causes.credit(e).abs(), table.assign(idle=False)
    covered = causes.covered(e, causes.in_population(e, whole, whole, weights))
    return {
        "every large one clear": bool((clear.reindex(large.index) * large > 0).all()),
        "credit to others": credit.drop(columns, errors="ignore").sum() / (credit.sum() or np.nan),
        "covered, columns": covered[e.factors.kind == "column"].tolist(),
        "factors": len(e.factors),
    }


def nothing_moved(table, rng, rows) -> dict:
    e = shapshift.explain("score", causes.draw(table, rows, rng), causes.draw(table, rows, rng))
    return {"false alarm": e.factors.clear.any(), "factors": len(e.factors)}


def real_pair(table: pd.DataFrame, group: pd.Series, rng) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Two groups of 2,000 rows or more, whose mean scores differ enough."""
    groups = table.score.groupby(group).agg(["size", "mean"]).query("size >= 2000")
    gaps = np.abs(np.subtract.outer(*[groups["mean"].to_numpy()] * 2))
    pair = rng.choice(np.argwhere(gaps >= LEAST_REAL_SHIFT * table.score.std()))
    return table[group == groups.index[pair[0]]], table[group == groups.index[pair[1]]]


def real_shift(table, rng, group) -> dict:
    p, q = real_pair(table, group, rng)
    e, again = (
        shapshift.explain("score", *(causes.draw(side, RESAMPLED_ROWS, rng) for side in (p, q)))
        for _ in range(2)
    )
    first, second = causes.credit(e).align(causes.credit(again), fill_value=0)
    truth = causes.in_population(e, p, q)
    covered = causes.covered(e, truth)
    return {
        "credit that moves": (first - second).abs().sum() / (first.abs() + second.abs()).sum(),
        "unexplained": truth.percent_unexplained / 100,
        "covered, shares": covered[e.factors.kind == "share"].tolist(),
        "covered, columns": covered[e.factors.kind == "column"].tolist(),
        "factors": len(e.factors),
    }


def against_boosting(rows: int = 100_000, columns: int = 20) -> dict:
    """A whole explanation of an XGBoost model, against fitting a classifier to tell P from Q."""
    from sklearn.ensemble import HistGradientBoostingClassifier
    from xgboost import XGBRegressor

    table, rng = synthetic_table(rows, columns, 0), np.random.default_rng(0)
    model = XGBRegressor().fit(table, np.tanh(table.to_numpy() @ rng.normal(size=columns) / 3))
    odds = sum(causes.drift(table[column], rng) for column in table.columns[:5])
    p, q = causes.draw(table, rows // 2, rng), causes.draw(table, rows // 2, rng, np.exp(odds))
    both, is_q = pd.concat([p, q]), np.arange(rows) >= len(p)
    ours = best_time(lambda: shapshift.explain(model, p, q), 7)
    theirs = best_time(lambda: HistGradientBoostingClassifier().fit(both, is_q), 7)
    return {"explain, s": ours, "HistGradientBoosting, s": theirs, "ratio": ours / theirs}


def averaged(case: str, results) -> dict:
    """Everything but the number of factors is a rate. Lists are pooled over the trials."""
    table = pd.DataFrame(results)
    means = {name: table[name].explode().astype(float).mean() for name in table}
    shown = {name: mean if name == "factors" else f"{mean:.1%}" for name, mean in means.items()}
    return {"case": case, "trials": len(table), **shown}


CASES: dict[str, dict[str, Callable]] = {
    "one": {f"conditions in the context: {n}": partial(one_cause, conditions=n) for n in range(3)},
    "several": {
        "two in one tree, adding": partial(two_in_one_tree, how="adding"),
        "two in one tree, cancelling": partial(two_in_one_tree, how="cancelling"),
        "two drawn independently": partial(independent, count=2),
        "three drawn independently": partial(independent, count=3),
    },
    "faint": {
        **{f"{n:,} rows a side": partial(one_cause, rows=n) for n in (8000, 2000, 500)},
        **{f"a move of {move}": partial(one_cause, move=move) for move in (0.1, 0.05)},
    },
    "amid": {f"conditions in the context: {n}": partial(amid_drift, conditions=n) for n in (1, 2)},
    "four": {f"a drift of {size}": partial(four_drift, size=size) for size in (0.2, 0.05)},
    "still": {
        f"{rows:,} rows a side": partial(nothing_moved, rows=rows)
        for rows in (150, 1000, 10_000, 50_000)
    },
}


def has_real_shifts(folder: Path, name: str) -> bool:
    try:
        real_pair(*tables.scored(folder, name), np.random.default_rng(0))
    except ValueError:
        return False
    return True


def run_trial(run: Callable | None, folder: Path, name: str, seed: list[int]) -> dict:
    """With nothing to `run`, a real shift."""
    table, group = tables.scored(folder, name)
    rng = np.random.default_rng(seed)
    return run(table, rng) if run else real_shift(table, rng, group)


def arguments(description: str | None, parts: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path)
    parser.add_argument("--tables", nargs="+", default=tables.REPORTED, choices=tables.SOURCES)
    parser.add_argument("--parts", nargs="+", default=parts)
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    return parser.parse_args()


def run_case(
    trial: Callable, args, title: str, run: Callable | None, names: list, count: int
) -> dict:
    seeds = ([args.seed, *title.encode(), number] for number in range(count))
    tasks = (delayed(trial)(run, args.data, names[seed[-1] % len(names)], seed) for seed in seeds)
    with parallel_config("loky", inner_max_num_threads=1):
        return averaged(title, Parallel(cpu_count())(tasks))


def main() -> None:
    args = arguments(__doc__, [*CASES, "real", "time"])
    real = [name for name in args.tables if has_real_shifts(args.data, name)]
    case = partial(run_case, run_trial, args)
    for part in args.parts:
        print(f"## {part}\n")
        if part == "time":
            print_table([against_boosting()])
        elif part == "real":
            print_table([case(name, None, [name], args.trials // 2) for name in real])
        else:
            print_table([case(*each, args.tables, args.trials) for each in CASES[part].items()])


if __name__ == "__main__":
    main()
