"""Plant known causes in a real table by reweighting its rows, and see whether they are named."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

import shapshift

LEAST_CONTEXT = 0.1
LEAST_OVERLAP = 0.8


@dataclass(frozen=True)
class Cause:
    """Among the rows in `context`, the share that pass `test` moves by `move`."""

    text: str
    columns: tuple[str, ...]  # the test's is last
    conditions: tuple[np.ndarray, ...]  # of the context
    context: np.ndarray
    test: np.ndarray
    move: float
    effect: float  # on the mean score, in its standard deviations

    @property
    def rising(self) -> np.ndarray:
        return self.test == (self.move > 0)

    @property
    def weights(self) -> np.ndarray:
        share = self.test[self.context].mean()
        inside = np.where(self.test, 1 + self.move / share, 1 - self.move / (1 - share))
        return np.where(self.context, inside, 1.0)


def random_condition(table: pd.DataFrame, column: str, rng: np.random.Generator) -> tuple:
    """A threshold at a random quantile, or a set of one to three labels; either way round."""
    values = table[column]
    some = values.iloc[rng.integers(len(values), size=1000)].dropna()
    if len(some) < 500:
        text, meets = f"{column} is missing", values.isna()
    elif not pd.api.types.is_numeric_dtype(values) or (some.nunique() < 12 and rng.random() < 0.3):
        labels = some.iloc[: 1 if pd.api.types.is_numeric_dtype(values) else rng.integers(1, 4)]
        text, meets = f"{column} in {labels.unique().tolist()}", values.isin(labels)
    else:
        limit = some.quantile(rng.uniform(0.15, 0.85), interpolation="nearest")
        text, meets = f"{column} <= {limit}", values <= limit
    meets = meets.to_numpy(bool, na_value=False)
    return (text, meets) if rng.random() < 0.5 else (f"not {text}", ~meets)


def random_cause(
    table: pd.DataFrame,
    conditions: int,
    rng: np.random.Generator,
    move: float = 0.25,
    least_effect: float = 0.03,
    within: tuple | None = None,
    tries: int = 100_000,
) -> Cause | None:
    """`within` is a first condition of the context, on top of the random ones."""
    scores, columns = table["score"].to_numpy(), table.columns.drop("score")
    for _ in range(tries):
        chosen = rng.choice(columns, conditions + 1, replace=False)
        *given, (text, test) = (random_condition(table, column, rng) for column in chosen)
        given += [within] if within else []
        context = np.logical_and.reduce([np.ones(len(table), bool), *(m for _, m in given)])
        # Each condition must narrow the context, or the cause is really a simpler one.
        wider = [
            np.logical_and.reduce([context | ~context, *(m for _, m in given if m is not own)])
            for _, own in given
        ]
        if context.mean() < LEAST_CONTEXT or any(context.sum() > 0.8 * w.sum() for w in wider):
            continue
        share, signed = test[context].mean(), move * rng.choice([-1, 1])
        if not (0.03 < share < 0.97 and 0.03 < share + signed < 0.97):
            continue
        gap = scores[context & test].mean() - scores[context & ~test].mean()
        effect = context.mean() * signed * gap / scores.std()
        if abs(effect) >= least_effect:
            text = f"{text} | {' and '.join(t for t, _ in given)}"
            return Cause(
                text, tuple(chosen), tuple(m for _, m in given), context, test, signed, effect
            )
    return None


def two_causes(table: pd.DataFrame, how: str, rng: np.random.Generator) -> list[Cause]:
    """One on each side of a condition. `how` is "adding" or "cancelling"."""
    while True:
        text, meets = random_condition(table, rng.choice(table.columns.drop("score")), rng)
        first = random_cause(table, 0, rng, within=(text, meets), tries=15)
        second = first and random_cause(table, 0, rng, within=(f"not {text}", ~meets), tries=15)
        if not first or not second or np.mean(first.rising == second.rising) > LEAST_OVERLAP:
            continue  # The same change on both sides is one cause.
        if (first.effect * second.effect > 0) == (how == "adding"):
            return [first, second]


def independent_causes(table: pd.DataFrame, count: int, rng: np.random.Generator) -> list[Cause]:
    """Each is drawn without regard to the others, so they may overlap and share columns."""
    return [random_cause(table, rng.integers(3), rng) for _ in range(count)]


def drift(column: pd.Series, rng: np.random.Generator, size: float = 0.2) -> np.ndarray:
    """Log-odds per row with this standard deviation: at random by label or decile, or by rank."""
    if pd.api.types.is_numeric_dtype(column) and column.nunique() > 25:
        ranks = column.rank(pct=True).fillna(0).to_numpy()
        by_decile = rng.normal(size=11)[np.ceil(10 * ranks).astype(int)]
        odds = by_decile if rng.random() < 0.5 else ranks * rng.choice([-1, 1])
    else:
        codes, labels = pd.factorize(column, use_na_sentinel=False)
        odds = rng.normal(size=len(labels))[codes]
    # Unclipped, the rare value of a flag could take over the table.
    return size * np.clip((odds - odds.mean()) / (odds.std() or 1), -5, 5)


def draw(table: pd.DataFrame, rows: int, rng: np.random.Generator, weights=None) -> pd.DataFrame:
    chances = None if weights is None else weights / weights.sum()
    return table.iloc[rng.choice(len(table), rows, p=chances)]


def names(explanation, node: int, cause: Cause, table: pd.DataFrame, either: bool = False) -> bool:
    """Whether both branches of a factor overlap the planted ones.

    With `either`, the cause's test and one of its conditions may be in each other's places.
    """
    given, passing = explanation.members(node, table)
    found, readings = (passing, given & ~passing), [(cause.context, cause.test)]
    for at, condition in enumerate(cause.conditions if either else ()):
        others = [*cause.conditions[:at], *cause.conditions[at + 1 :]]
        readings += [(np.all([*others, t], axis=0), condition) for t in (cause.test, ~cause.test)]
    return any(
        all((a & b).sum() >= LEAST_OVERLAP * (a | b).sum() for a, b in zip(found, way, strict=True))
        for context, test in readings
        for way in ((context & test, context & ~test), (context & ~test, context & test))
    )


def in_population(explanation, p: pd.DataFrame, q: pd.DataFrame, weights=None):
    """The same factors, measured on the whole tables that the rows were drawn from."""
    p, q = p.assign(w=1.0), q.assign(w=1.0 if weights is None else weights)
    return shapshift.explain("score", p, q, weights="w", tree=explanation.tree, features=[])


def covered(explanation, truth) -> pd.Series:
    """Per factor, whether its interval holds its value in `truth`."""
    factors = explanation.factors
    values = truth.factors.set_index("node").value[factors.node].to_numpy()
    return (factors.low <= values) & (values <= factors.high)


def credit(explanation) -> pd.Series:
    """The factors' values, added up by column."""
    return explanation.factors.groupby("feature", dropna=False).value.sum()
