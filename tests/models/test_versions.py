"""Files from other versions, made by changing what the installed ones write."""

import gzip
import json
import pickle
import re
import sys
import tomllib

import numpy as np
import pytest
import sklearn.base
import xgboost
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from shapshift import ShapShiftError
from shapshift.home import APP_HOME
from shapshift.models import versions
from shapshift.models.formats import parse
from shapshift.models.loading import load_model, model_bytes
from tests.models.zoo import NUMBERS, SCIKIT, XGBOOST, customers, scores

TABLE, SIGNAL = customers()
TABLE = TABLE[NUMBERS]
OTHER = "1.5.2" if SCIKIT >= (1, 6) else "1.6.1"

pytestmark = pytest.mark.filterwarnings("ignore:Trying to unpickle")


def saved_as(version, estimator, path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sklearn.base, "__version__", version)
        path.write_bytes((model_bytes if path.suffix == ".skops" else pickle.dumps)(estimator))
    return path


def opened(path):
    return parse(path.read_bytes(), path.name) if path.suffix == ".skops" else load_model(path)


@pytest.mark.parametrize("form", ["json", "ubj", "pickle", "gzip", "skops"])
def test_a_later_xgboosts_file_is_refused_naming_both_versions(form, tmp_path, monkeypatch):
    estimator = xgboost.XGBRegressor(booster="dart", n_estimators=2, n_jobs=1).fit(TABLE, SIGNAL)
    booster, path = estimator.get_booster(), tmp_path / f"model.{form}"
    path.write_bytes(
        {
            "json": json.dumps(json.loads(booster.save_raw("json")), indent=1).encode(),
            "ubj": booster.save_raw("ubj"),
            "pickle": pickle.dumps(estimator),
            "gzip": gzip.compress(pickle.dumps(estimator)),
            "skops": model_bytes(estimator),
        }[form]
    )
    load = load_model if form in ("pickle", "gzip") else lambda x: parse(x.read_bytes(), x.name)
    np.testing.assert_allclose(scores(load(path), TABLE), estimator.predict(TABLE), atol=1e-6)
    monkeypatch.setattr(xgboost, "__version__", "1.7.6")
    saver = ".".join(map(str, XGBOOST))
    with pytest.raises(ShapShiftError, match=f"xgboost {saver}.* 1.7.6.*install xgboost=={saver}$"):
        load(path)


@pytest.mark.parametrize("name", ["model.pkl", "model.skops"])
def test_another_scikit_learns_model_works_or_tells_the_command(name, tmp_path, monkeypatch):
    pipeline = make_pipeline(SimpleImputer(), LinearRegression()).fit(TABLE, SIGNAL)
    path = saved_as(OTHER, pipeline, tmp_path / name, monkeypatch)
    np.testing.assert_allclose(scores(opened(path), TABLE), pipeline.predict(TABLE))
    del pipeline[0]._fit_dtype
    saved_as(OTHER, pipeline, path, monkeypatch)
    with pytest.raises(ShapShiftError, match=f"pip install scikit-learn=={OTHER}$"):
        scores(opened(path), TABLE)
    with pytest.raises(ShapShiftError, match="saved by another scikit-learn"):
        scores(pipeline, TABLE)


@pytest.mark.parametrize(
    ("version", "python", "ending"),
    [
        (OTHER, (3, 13), f"\\d. Install what saved it: pip install scikit-learn=={OTHER}"),
        (OTHER, (3, 14), f"under Python 3.12.*scikit-learn=={OTHER}"),
        ("1.2.2", (3, 11), "use that column; or export it to ONNX."),
    ],
)
def test_the_advice_on_a_pickle_that_does_not_load_can_be_followed(
    version, python, ending, tmp_path, monkeypatch
):
    path = saved_as(version, SimpleImputer(), tmp_path / "model.pkl", monkeypatch)
    path.write_bytes(path.read_bytes().replace(b"SimpleImputer", b"FormerImputer"))
    monkeypatch.setattr(versions, "sys", type("sys", (), {"version_info": python}))
    with pytest.raises(ShapShiftError, match=f"{ending}$"):
        load_model(path)


def test_a_classifier_whose_leaves_held_counts_is_refused(tmp_path, monkeypatch):
    tree = DecisionTreeClassifier(max_depth=2).fit(TABLE, SIGNAL > 0)
    with pytest.raises(ShapShiftError, match=r"saved with scikit-learn 1\.3\.2"):
        load_model(saved_as("1.3.2", tree, tmp_path / "model.pkl", monkeypatch))


def test_the_advice_knows_the_floors_that_pip_does():
    needed = tomllib.loads((APP_HOME / "pyproject.toml").read_text())["project"]["dependencies"]
    for library, (major, minor) in versions.OLDEST.items():
        assert f"{library}>={major}.{minor}" in needed
    assert not any(re.match("xgboost-", line) for line in needed)


def test_a_library_that_does_not_start_gets_its_remedy(tmp_path, monkeypatch):
    (tmp_path / "xgboost.py").write_text("raise ValueError('libxgboost.dylib could not be loaded')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "xgboost")
    monkeypatch.setattr(sys, "platform", "darwin")
    with pytest.raises(ShapShiftError, match="brew install libomp"):
        parse(b"{}", "model.json")
