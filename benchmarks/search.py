"""How often the search names a planted cause, and whether its certainty can be believed."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import shapshift
from benchmarks import causes, tables
from benchmarks.common import best_time, print_table, synthetic_table

ROWS = 40_000


def trials(folder: Path, names: list[str], count: int, seed: int) -> Iterator[tuple]:
    for trial in range(count):
        name = names[trial % len(names)]
        yield tables.scored(folder, name)[0], np.random.default_rng([seed, trial])


def planted(table, rng, planted_causes, rows=ROWS, method="auto") -> dict:
    weights = np.prod([cause.weights for cause in planted_causes], axis=0)
    p, q = causes.draw(table, rows, rng), causes.draw(table, rows, rng, weights)
    e = shapshift.explain("score", p, q, method=method)
    top = e.factors.head(1 if len(planted_causes) == 1 else 3)
    hits = [[causes.names(e, node, c, table) for node in top.node] for c in planted_causes]
    return {
        "found": all(map(any, hits)),
        "found and clear": all(
            any(h and c for h, c in zip(own, top.clear, strict=True)) for own in hits
        ),
        **({"one of two found": any(map(any, hits))} if len(hits) > 1 else {}),
        "covered": causes.covers(e, table, table, weights) if len(top) else np.nan,
        "leaves": e.tree.leaf_count,
        "causes": planted_causes,
        "explanation": e,
    }


def one_cause(table, rng, conditions, rows=ROWS, move=0.25, least_effect=0.03, **options) -> dict:
    cause = causes.random_cause(table, conditions, rng, move, least_effect)
    return planted(table, rng, [cause], rows, **options)


def nothing_moved(table, rng, rows) -> dict:
    e = shapshift.explain("score", causes.draw(table, rows, rng), causes.draw(table, rows, rng))
    return {"false alarm": e.factors.clear.any(), "leaves": e.tree.leaf_count}


def natural_pairs(folder: Path, names: list[str], count: int, seed: int) -> Iterator[tuple]:
    """Two states whose mean scores differ by at least 0.06 standard deviations."""
    rng = np.random.default_rng(seed)
    names = [name for name in names if tables.SOURCES[name].group.startswith("state")]
    found = 0
    while found < count:
        table, group = tables.scored(folder, names[rng.integers(len(names))])
        sizes = group.value_counts()
        p, q = (table[group == g] for g in rng.choice(sizes.index[sizes >= 2000], 2, replace=False))
        if abs(q.score.mean() - p.score.mean()) >= 0.06 * table.score.std():
            found += 1
            yield p, q, rng


def entropy(values: pd.Series) -> float:
    shares = values.abs()[values != 0] / values.abs().sum()
    return float(-(shares * np.log(shares)).sum())


def natural(p, q, rng) -> dict:
    """Choose on half of each state's rows and measure on the rest; and cover the whole state."""
    halves = [rng.random(len(side)) < 0.5 for side in (p, q)]
    result = {}
    for method in ("auto", "surrogate"):
        e = shapshift.explain("score", p[halves[0]], q[halves[1]], method=method)
        unseen = shapshift.explain("score", p[~halves[0]], q[~halves[1]], tree=e.tree, features=[])
        result[f"gross, {method}"] = min(unseen.gross_percent_unexplained, 100)
        result[f"leaves, {method}"] = e.tree.leaf_count
        result[f"entropy, {method}"] = entropy(e.factors.value)
    e = shapshift.explain("score", causes.draw(p, len(p), rng), causes.draw(q, len(q), rng))
    return result | {"covered": causes.covers(e, p, q) if len(e.factors) else np.nan}


def against_boosting(rows: int = 100_000, columns: int = 20) -> dict:
    """The search's time, against fitting a classifier to tell P from Q."""
    from sklearn.ensemble import HistGradientBoostingClassifier

    table, rng = synthetic_table(rows, columns, 0), np.random.default_rng(0)
    table["score"] = table.to_numpy() @ rng.normal(size=columns)
    weights = causes.random_cause(table, 2, rng).weights
    p, q = causes.draw(table, rows // 2, rng), causes.draw(table, rows // 2, rng, weights)
    both, is_q = pd.concat([p, q]).drop(columns="score"), np.arange(rows) >= len(p)
    ours = best_time(lambda: shapshift.explain("score", p, q))
    theirs = best_time(lambda: HistGradientBoostingClassifier().fit(both, is_q))
    return {"explain, s": ours, "HistGradientBoosting, s": theirs, "ratio": ours / theirs}


def averaged(case: str, results) -> dict:
    table = pd.DataFrame(results).drop(columns=["causes", "explanation"], errors="ignore")
    means = table.astype(float).mean()
    is_rate = means.index.isin(
        ["found", "found and clear", "one of two found", "covered", "false alarm"]
    )
    shown = {
        k: f"{v:.1%}" if rate else v for (k, v), rate in zip(means.items(), is_rate, strict=True)
    }
    return {"case": case, "trials": len(table), **shown}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--tables", nargs="+", default=tables.REPORTED, choices=tables.SOURCES)
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    seeds = iter(range(args.seed * 100, args.seed * 100 + 100))

    def case(name: str, run, count: int = args.trials) -> dict:
        drawn = trials(args.data, args.tables, count, next(seeds))
        return averaged(name, [run(table, rng) for table, rng in drawn])

    def single(name: str, conditions=None, count: int = args.trials, **options) -> dict:
        def run(table, rng):
            return one_cause(
                table, rng, rng.integers(3) if conditions is None else conditions, **options
            )

        return case(name, run, count)

    def double(how: str) -> dict:
        return case(
            f"two causes, {how}",
            lambda t, rng: planted(t, rng, causes.two_causes(t, how, rng)),
            half,
        )

    half = args.trials // 2
    print_table(
        [single(f"conditions in the context: {count}", count) for count in range(3)]
        + [single("the paper's surrogate, 1 condition", 1, half, method="surrogate")]
        + [double(how) for how in ("adding", "cancelling", "overlapping")]
        + [single(f"{rows:,} rows a side", None, half, rows=rows) for rows in (8000, 2000, 500)]
        + [
            single(f"a move of {move}", None, half, move=move, least_effect=0.12 * move)
            for move in (0.1, 0.05)
        ]
    )
    print_table(
        [
            case(
                f"nothing moved, {rows:,} rows a side",
                lambda t, rng, n=rows: nothing_moved(t, rng, n),
            )
            for rows in (150, 1000, 10_000, 50_000)
        ]
    )
    print_table([against_boosting()])
    pairs = natural_pairs(args.data, args.tables, args.trials * 2, next(seeds))
    print_table([averaged("natural shifts", [natural(*pair) for pair in pairs])])


if __name__ == "__main__":
    main()
