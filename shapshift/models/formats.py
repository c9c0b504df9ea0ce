"""Tell a model file's format from its first bytes, and parse it without running its code."""

import io
import json
import re
import zipfile
from collections.abc import Callable
from typing import Any

from shapshift.errors import ShapShiftError
from shapshift.models.functions import first_line
from shapshift.models.libraries import optional_library
from shapshift.models.readers.onnx import check_graph
from shapshift.models.readers.xgboost import MISSING_ATTRIBUTE
from shapshift.models.versions import other_version, refuse_newer, remember, saved_versions

MAX_MODEL_BYTES = 500_000_000  # of a file, and again of what it unpacks to

_SIGNATURES = {
    "skops": rb"PK\x03\x04",
    "xgboost": rb"\s*\{",
    "lightgbm": rb"tree\r?\n",
    "catboost": rb"CBM1",
    "onnx": rb"\x08[\x01-\x20]",
    # Binary protocols, the two text ones, and each compression that joblib writes.
    "pickle": rb"\x80[\x02-\x05]|c[\w.]+\n[\w.]+\n|\([dl]p\d|[}\]]q"
    rb"|\x78[\x01\x5e\x9c\xda]|\x1f\x8b|BZh|\xfd7zXZ|\x5d\x00\x00|\x04\x22\x4d\x18|ZF0x",
}

# Beyond scikit-learn's public estimators, which skops trusts by itself. The trial checks the trees.
_TRUSTED = frozenset(
    {
        "collections.OrderedDict",
        "collections.defaultdict",
        "functools.partial",
        "numpy.dtype",
        "sklearn.calibration._CalibratedClassifier",
        "sklearn.calibration._SigmoidCalibration",
        "sklearn.calibration._TemperatureScaling",
        "sklearn.compose._column_transformer._RemainderColsList",
        "sklearn.compose._column_transformer.make_column_selector",
        "sklearn.ensemble._hist_gradient_boosting.binning._BinMapper",
        "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
        "sklearn.metrics._scorer._CurveScorer",
        "sklearn.metrics._scorer._PassthroughScorer",
        "sklearn.metrics._scorer._Scorer",
        "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
        "sklearn.neural_network._stochastic_optimizers.SGDOptimizer",
        "sklearn.tree._tree.Tree",
        "sklearn.utils._bunch.Bunch",
        "sklearn.utils.validation.check_array",
        "shapshift.models.pipelines.dates_as_numbers",
        "lightgbm.basic.Booster",
        "xgboost.core.Booster",
        *(f"lightgbm.sklearn.LGBM{role}" for role in ("Classifier", "Regressor", "Ranker")),
        *(
            f"xgboost.sklearn.XGB{rf}{role}"
            for rf in ("", "RF")
            for role in ("Classifier", "Regressor")
        ),
    }
)
# What a fitted search or selector remembers of its set-up: splitters, metrics and score functions.
_TRUSTED_SET_UP = re.compile(
    r"sklearn\.(model_selection\._split\.[A-Z]\w+"
    r"|metrics\._(classification|ranking|regression)\.[a-z]\w+"
    r"|feature_selection\._(univariate_selection|mutual_info)\.(chi2|\w+_(classif|regression)))"
)


def format_of(head: bytes) -> str | None:
    return next((kind for kind, start in _SIGNATURES.items() if re.match(start, head)), None)


def check_size(size: int, name: str) -> None:
    if size > MAX_MODEL_BYTES:
        raise ShapShiftError(
            f"'{name}' holds more than the limit of {MAX_MODEL_BYTES / 1e6:g} MB, counted "
            "unpacked. Add the model's predictions to the table, and use that column."
        )


def damaged(name: str, cause: str) -> ShapShiftError:
    return ShapShiftError(
        f"'{name}' is damaged or is not a model: {cause}. Save it again with a current version "
        "of its library."
    )


def parse(data: bytes, name: str, missing: float | None = None) -> Any:
    """The model in a file of a known format other than pickle. A damaged one may crash this."""
    kind = format_of(data[:4096])
    if kind == "skops":
        _check_archive(data, name)
    saved = saved_versions(data)
    refuse_newer(name, saved)
    try:
        model = _PARSERS[kind](data, name)
    except ShapShiftError:
        raise
    except Exception as error:
        cause = re.sub(r"\[[\d:]+\] \S+ ", "", first_line(error))  # XGBoost's time and source line
        # XGBoost's own formats are meant to outlast its versions.
        mismatch = other_version(name, saved) if kind == "skops" else None
        raise mismatch or damaged(name, cause) from error
    if kind == "skops":
        remember(model, name, saved)
    if missing is not None and kind == "xgboost":
        if hasattr(model, "set_attr"):
            model.set_attr(**{MISSING_ATTRIBUTE: repr(float(missing))})
        else:
            model.missing = missing
    return model


def _check_archive(data: bytes, name: str) -> None:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = archive.infolist()
    except Exception as error:
        raise damaged(name, first_line(error)) from error
    check_size(sum(member.file_size for member in members), name)
    if not any(member.filename == "schema.json" for member in members):
        raise damaged(name, "it is a zip archive, but not one that skops wrote")


def _skops(data: bytes, name: str) -> Any:
    import skops.io

    needed = skops.io.get_untrusted_types(data=data)
    # skops trusts the loss functions only under the names that the installed version gives them.
    is_renamed = any("_loss" in kind.split(".") for kind in needed)
    if is_renamed and (mismatch := other_version(name, saved_versions(data))):
        raise mismatch
    for kind in needed:
        if kind not in _TRUSTED and not _TRUSTED_SET_UP.fullmatch(kind):
            raise ShapShiftError(
                f"'{name}' contains {kind[:200]}, which is not known to be safe. If you trust the "
                "model, save it with joblib and open it with: shapshift app --model FILE"
            )
        if kind.startswith(("lightgbm.", "xgboost.")):
            optional_library(kind.partition(".")[0])
    return skops.io.loads(data, trusted=needed)


def _xgboost(data: bytes, name: str) -> Any:
    xgboost = optional_library("xgboost")
    content = bytearray(data.lstrip())
    booster = xgboost.Booster(model_file=content)
    # A wrapper's file must load as a wrapper, which stops at its best iteration.
    role = json.loads(booster.attr("scikit_learn") or "{}").get("_estimator_type")
    if role not in ("classifier", "regressor"):
        return booster
    wrapper = xgboost.XGBClassifier() if role == "classifier" else xgboost.XGBRegressor()
    wrapper._estimator_type = role  # Older XGBoost expects this of scikit-learn, which dropped it.
    wrapper.load_model(content)
    return wrapper


def _lightgbm(data: bytes, name: str) -> Any:
    lightgbm = optional_library("lightgbm")
    text = data.decode().replace("\r\n", "\n")
    if not re.search(r"\nend of parameters\s*(pandas_categorical:.+\s*)?\Z", text):
        raise damaged(name, "it is cut short")
    # With these offsets LightGBM reads unchecked, on threads whose errors abort the process.
    return lightgbm.Booster(model_str=re.sub(r"(?m)^tree_sizes=.*\n", "", text))


def _catboost(data: bytes, name: str) -> Any:
    catboost = optional_library("catboost")
    is_classifier = len(catboost.CatBoost().load_model(blob=data).classes_) > 0
    model = catboost.CatBoostClassifier() if is_classifier else catboost.CatBoostRegressor()
    return model.load_model(blob=data)


def _onnx(data: bytes, name: str) -> Any:
    runtime = optional_library("onnxruntime")
    check_graph(data, name)
    return runtime.InferenceSession(data, providers=["CPUExecutionProvider"])


_PARSERS: dict[str | None, Callable[[bytes, str], Any]] = {
    "skops": _skops,
    "xgboost": _xgboost,
    "lightgbm": _lightgbm,
    "catboost": _catboost,
    "onnx": _onnx,
}
