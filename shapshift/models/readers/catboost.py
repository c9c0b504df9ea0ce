"""CatBoost's models, known by their predictions: its exports omit the labels of categories."""

from typing import Any

import numpy as np

from shapshift.models.features import Feature
from shapshift.models.pipelines import Block
from shapshift.models.readers.base import Ask, Reader, is_a, largest


class CatBoostReader(Reader):
    def __init__(self, estimator: Any) -> None:
        super().__init__(estimator)
        names = estimator.feature_names_
        self.width = len(names)
        self.names = None if names == [str(index) for index in range(self.width)] else names
        if self.classes:
            self.outputs = ("probability", "label", "entropy", "margin")
        # Loaded from a file, a regressor forgets to undo the logarithm of these.
        loss = str(estimator.get_all_params().get("loss_function"))
        is_regressor = is_a(estimator, "catboost", "CatBoostRegressor")
        self._is_logarithmic = is_regressor and loss.startswith(("Poisson", "Tweedie"))
        self.outputs += ("margin",) if self._is_logarithmic else ()
        if self.classes and loss.startswith(("MultiLogloss", "MultiCrossEntropy")):
            self.take_targets([(0, 1)] * len(self.classes))
        self.describe("CatBoost", estimator.tree_count_)

    def study(self, ask: Ask) -> None:
        """Its loss tells all."""

    def predict(self, rows: Any) -> Any:
        if self._is_logarithmic:
            return self.estimator.predict(rows, prediction_type="Exponent")
        if self.classes is None and not self.heads:
            return self.estimator.predict(rows)
        return self.estimator.predict(rows, prediction_type="Probability")

    def margin(self, rows: Any) -> Any:
        return self.estimator.predict(rows, prediction_type="RawFormulaVal")

    def label(self, rows: Any) -> Any:
        if self.heads:
            return self.margin(rows) > 0
        if hasattr(self.estimator, "predict_proba"):  # It may have a threshold of its own.
            return np.ravel(self.estimator.predict(rows))
        return np.array(self.classes, object)[largest(self.predict(rows)).astype(int)]

    def trace(self, block: Block) -> list[Feature]:
        model = self.estimator
        text = {*model.get_cat_feature_indices(), *model.get_text_feature_indices()}
        return [f.as_text() if i in text else f.as_number() for i, f in enumerate(block.features)]
