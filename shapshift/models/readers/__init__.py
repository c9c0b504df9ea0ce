"""A reader for each model library. None of them imports its library before a model needs it."""

from typing import Any

from shapshift.models.readers.base import Reader, is_a
from shapshift.models.readers.catboost import CatBoostReader
from shapshift.models.readers.lightgbm import LightGBMReader
from shapshift.models.readers.onnx import OnnxReader
from shapshift.models.readers.scikit import read_scikit
from shapshift.models.readers.xgboost import XGBoostReader


def reader_for(estimator: Any) -> Reader:
    if is_a(estimator, "xgboost", "Booster", "XGBModel"):
        return XGBoostReader(estimator)
    if is_a(estimator, "lightgbm", "Booster", "LGBMModel"):
        return LightGBMReader(estimator)
    if is_a(estimator, "catboost", "CatBoost"):
        return CatBoostReader(estimator)
    if is_a(estimator, "onnxruntime", "InferenceSession"):
        return OnnxReader(estimator)
    return read_scikit(estimator)
