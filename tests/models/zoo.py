"""Small tables and the checks that every natively read model must pass."""

import cloudpickle
import numpy as np
import pandas as pd
import pytest

from shapshift.models.binding import bind_model
from shapshift.models.libraries import installed
from shapshift.models.outputs import make_scorer
from shapshift.trees.form import LEAF

NUMBERS = ["income", "age", "ratio", "is_new"]
TEXT = ["city", "plan"]
SCIKIT, XGBOOST = installed("scikit-learn"), installed("xgboost")


def needs(is_met, what):
    return pytest.mark.skipif(not is_met, reason=f"needs {what}")


def scores(model, table, **options):
    return make_scorer(bind_model(model, [table]), **options).scores(table)


def customers(rows=400, seed=0, gaps=True):
    """A table with every ordinary kind of column, and a number that depends on all of them."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "city": random.choice(["Berlin", "Hamburg", "Mainz", "NA", "Ulm"], rows),
            "income": random.lognormal(10, 1, rows),
            "age": random.integers(18, 70, rows),
            "plan": random.choice(["basic", "plus", "pro"], rows),
            "ratio": random.normal(size=rows).round(1),
            "is_new": random.random(rows) < 0.3,
        }
    )
    signal = np.log(table.income) - 10 + table.age / 30 - 1.5 + table.ratio - table.is_new
    signal += 2 * table.city.isin(["Hamburg", "Ulm"]) - (table.plan == "pro")
    if gaps:
        for header in ("city", "income", "ratio"):
            is_missing = random.random(rows) < 0.1
            table[header] = table[header].mask(is_missing)
            signal += is_missing
    return table, signal.to_numpy()


def categorical(table):
    return table.astype(dict.fromkeys(TEXT, "category"))


def target_for(task, signal):
    return {
        "value": signal,
        "count": np.exp(signal / 3),
        "binary": (signal > 0.5).astype(int),
        "multi": np.digitize(signal, [-0.5, 1.5]),
    }[task]


def library_answer(estimator, table):
    ask = getattr(estimator, "predict_proba", estimator.predict)
    return np.asarray(ask(table)).reshape(len(table), -1)


def native_answer(model, table):
    trees = model.trees
    return trees.link(trees.router.raw(trees.router.leaves(trees.encode(table))))


def on_thresholds(model, table):
    """Copies of rows, moved onto the limits of the model's conditions and to either side."""
    limits = {}
    for tree in model.trees.router.forest.trees:
        for condition in model.trees.conditions(tree):
            if np.isfinite(getattr(condition, "limit", np.inf)):
                limits.setdefault(condition.column, set()).add(condition.limit)
    parts = [table]
    for header, found in limits.items():
        if table[header].dtype.kind == "f":
            at = np.array(sorted(found))
            values = np.concatenate([at, np.nextafter(at, np.inf), np.nextafter(at, -np.inf)])
            rows = table.take(np.arange(len(values)) % len(table))
            parts.append(rows.assign(**{header: values.astype(table[header].dtype)}))
    return pd.concat(parts, ignore_index=True)


def leaves_by_conditions(tree, conditions, table):
    at = np.zeros(len(table), int)
    for node in np.flatnonzero(tree.left != LEAF):
        child = np.where(conditions[node].holds(table), tree.left[node], tree.right[node])
        at = np.where(at == node, child, at)
    return at


def check_native(estimator, table, ask=library_answer):
    """The trees give the library's answers, and their conditions select the same rows."""
    shuffled = table[table.columns[::-1]]
    model = bind_model(estimator, [shuffled[::2], shuffled[1::2]])
    assert model.trees is not None, model.why_no_trees
    table = on_thresholds(model, table)
    expected = ask(estimator, table)
    if model.classes and expected.shape[1] == 1:
        expected = np.column_stack([1 - expected, expected])
    ours = native_answer(model, table)
    np.testing.assert_allclose(ours, expected, rtol=2e-5, atol=5e-6)
    np.testing.assert_allclose(ours.mean(axis=0), expected.mean(axis=0, dtype=float), 1e-6, 1e-6)
    np.testing.assert_allclose(model.predict(table), expected, rtol=1e-6, atol=1e-7)

    # LightGBM's zero_as_missing takes in all of these, and a condition only zero itself.
    sizes = table.select_dtypes("floating").abs()
    is_tiny = ((sizes > 0) & (sizes < 2e-35)).any(axis=1).to_numpy() & ("LightGBM" in model.name)
    router = model.trees.router
    routed = router.leaves(model.trees.encode(table))
    for tree, leaves in list(zip(router.forest.trees, routed, strict=True))[:4]:
        conditions = model.trees.conditions(tree)
        assert {c.column for c in conditions if c} <= set(table.columns)
        selected = leaves_by_conditions(tree, conditions, table)
        np.testing.assert_array_equal(selected[~is_tiny], leaves[~is_tiny])
        if tree.cover is None:  # Older XGBoost keeps none for vector leaves.
            assert XGBOOST < (3, 2) and tree.value.shape[1] > 1
            continue
        splits = tree.left != LEAF
        below = tree.cover[tree.left[splits]] + tree.cover[tree.right[splits]]
        np.testing.assert_allclose(tree.cover[splits], below, rtol=1e-4)

    for output in {"label", "margin"} & set(model.outputs):
        if output == "label" and model.trees.winner:
            raw = router.raw(routed)
            np.testing.assert_array_equal(model.trees.winner(raw), model.label(table))
        if output == "margin":
            np.testing.assert_allclose(router.raw(routed), model.margin(table), atol=1e-5)

    copy = cloudpickle.loads(cloudpickle.dumps(model))
    last = model.width - 1 if model.width > 1 else None
    classes = model.classes[-1] if model.classes else last
    np.testing.assert_allclose(make_scorer(copy, classes=classes).scores(table), ours[:, -1])
    np.testing.assert_allclose(copy.predict(table[:20]), expected[:20], rtol=1e-6, atol=1e-7)
    return model
