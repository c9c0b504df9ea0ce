"""The four kinds of model that are trained here. Each works outside the GIL, or in short steps."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from shapshift.models.libraries import optional_library
from shapshift.trees.jit import THREADS

_THREADS = int(np.clip(THREADS - 1, 1, 8))  # A core stays free for other visitors.
_ROWS_PER_MEMBER = 10_000
_FOREST_ROUNDS = 10
_NETWORK_STEPS = 2000
_MOST_EPOCHS = 150
_BATCH_ROWS = 200


class Job(NamedTuple):
    matrix: np.ndarray
    outcome: np.ndarray  # values, or class positions
    weight: np.ndarray | None
    class_count: int  # 0 for a regression
    leaves: int
    trees: int
    seed: int
    report: Callable[[float, str], Any]


def _tree(job: Job) -> Any:
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    kind = DecisionTreeClassifier if job.class_count else DecisionTreeRegressor
    job.report(0, "Growing the tree")
    tree = kind(max_leaf_nodes=job.leaves, random_state=job.seed)
    return tree.fit(job.matrix, job.outcome, job.weight)


def _forest(job: Job) -> Any:
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    forest = (RandomForestClassifier if job.class_count else RandomForestRegressor)(
        max_leaf_nodes=job.leaves,
        # The usual square root would offer a split little but rare one-hot columns.
        max_features=max(job.matrix.shape[1] // 3, min(job.matrix.shape[1], 3)),
        max_samples=min(len(job.matrix), max(_ROWS_PER_MEMBER, 50 * job.leaves)),
        warm_start=True,
        n_jobs=_THREADS,
        random_state=job.seed,
    )
    matrix, step = np.asfortranarray(job.matrix, np.float32), -(-job.trees // _FOREST_ROUNDS)
    for done in range(0, job.trees, step):
        job.report(done / job.trees, f"Growing tree {done + 1:,} of {job.trees:,}")
        forest.set_params(n_estimators=min(done + step, job.trees))
        forest.fit(matrix, job.outcome, job.weight)
    return forest.set_params(warm_start=False, n_jobs=None)


def _xgboost(job: Job) -> Any:
    optional_library("xgboost")
    from xgboost import XGBClassifier, XGBRegressor
    from xgboost.callback import TrainingCallback

    class Progress(TrainingCallback):
        def before_iteration(self, model: Any, epoch: int, evals_log: Any) -> bool:
            job.report(epoch / job.trees, f"Growing tree {epoch + 1:,} of {job.trees:,}")
            return False

    model = (XGBClassifier if job.class_count else XGBRegressor)(
        n_estimators=job.trees,
        max_leaves=job.leaves,
        max_depth=0,
        grow_policy="lossguide",
        learning_rate=float(np.clip(10 / job.trees, 0.05, 1)),
        n_jobs=_THREADS,
        random_state=job.seed,
        callbacks=[Progress()],
    )
    model.fit(job.matrix, job.outcome, sample_weight=job.weight)
    model.callbacks = None
    return model


def _network(job: Job) -> Any:
    from sklearn.neural_network import MLPClassifier, MLPRegressor

    rows = len(job.matrix)
    network = (MLPClassifier if job.class_count else MLPRegressor)(
        hidden_layer_sizes=(64, 32),
        alpha=0.01,
        batch_size=min(rows, _BATCH_ROWS),
        learning_rate_init=0.003,
        random_state=np.random.RandomState(job.seed),  # A plain seed would repeat one shuffle.
    )
    options = {"classes": np.arange(job.class_count)} if job.class_count else {}
    centre, scale = job.outcome.mean(), job.outcome.std() or 1.0
    outcome = job.outcome if job.class_count else (job.outcome - centre) / scale
    epochs = int(np.clip(_NETWORK_STEPS * _BATCH_ROWS // rows, 1, _MOST_EPOCHS))
    random = np.random.default_rng(job.seed)
    chances = None if job.weight is None else job.weight / job.weight.sum()
    for epoch in range(epochs):
        job.report(epoch / epochs, f"Pass {epoch + 1} of {epochs} over the rows")
        # Rows are drawn by weight, since a network takes none before scikit-learn 1.7.
        drawn = slice(None) if chances is None else random.choice(rows, rows, p=chances)
        network.partial_fit(job.matrix[drawn], outcome[drawn], **options)
    if not job.class_count:  # The last layer is linear, so it can restore the target's units.
        network.coefs_[-1] *= scale
        network.intercepts_[-1] = network.intercepts_[-1] * scale + centre
    del network._optimizer, network._random_state  # A saved model needs neither.
    network.random_state = job.seed
    return network


LEARNERS: dict[str, Callable[[Job], Any]] = {
    "tree": _tree,
    "forest": _forest,
    "xgboost": _xgboost,
    "network": _network,
}
