import io
import json
import pickle
import re
import sys
import zipfile

import joblib
import lightgbm
import numpy as np
import pytest
import xgboost
from sklearn import ensemble
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

from shapshift import ShapShiftError
from shapshift.models import formats, loading
from shapshift.models.binding import bind_model
from shapshift.models.formats import parse
from shapshift.models.loading import PickleRefused, load_model, load_upload, model_bytes
from shapshift.models.trial import check_file
from tests.models.zoo import NUMBERS, TEXT, categorical, customers, library_answer

TABLE, SIGNAL = customers()
TABLE, TARGET = categorical(TABLE), (SIGNAL > 0.5).astype(int)


def tree():
    return DecisionTreeClassifier(max_depth=3).fit(TABLE[NUMBERS], TARGET)


def boosted(**options):
    return xgboost.XGBClassifier(n_estimators=3, n_jobs=1, enable_categorical=True, **options)


def light():
    return lightgbm.LGBMClassifier(n_estimators=3, n_jobs=1, verbose=-1)


def encoded(last):
    numbers = SimpleImputer(), make_column_selector(dtype_include="number")
    return make_pipeline(make_column_transformer(numbers, (OneHotEncoder(), TEXT)), last)


def assert_same(loaded, estimator, table=TABLE):
    expected = library_answer(estimator, table)
    np.testing.assert_allclose(bind_model(loaded, [table]).predict(table), expected, atol=1e-7)


@pytest.mark.parametrize(
    "estimator",
    [
        encoded(ensemble.RandomForestClassifier(2)),
        encoded(ensemble.GradientBoostingClassifier(n_estimators=2)),
        encoded(ensemble.AdaBoostClassifier(n_estimators=2)),
        encoded(CalibratedClassifierCV(DecisionTreeClassifier(), cv=2)),
        encoded(ensemble.VotingClassifier([("a", DecisionTreeClassifier())], voting="soft")),
        encoded(make_pipeline(SelectKBest(k=3), LogisticRegression())),
        GridSearchCV(boosted(), {"max_depth": [2]}, cv=KFold(2), scoring="roc_auc"),
        ensemble.HistGradientBoostingClassifier(max_iter=2, categorical_features="from_dtype"),
        light(),
    ],
    ids=lambda estimator: re.findall(r"[A-Z]\w+", str(estimator))[-1],
)
def test_skops(estimator):
    data = model_bytes(estimator.fit(TABLE, TARGET))
    check_file(data, "model")
    assert_same(parse(data, "model"), estimator)


@pytest.mark.parametrize("suffix", ["json", "ubj"])
def test_an_xgboost_file_keeps_early_stopping_and_is_told_the_missing_value(suffix, tmp_path):
    table = TABLE.fillna({"ratio": -999})
    estimator = boosted(early_stopping_rounds=1, missing=-999)
    estimator.fit(table, TARGET, eval_set=[(table, 1 - TARGET)], verbose=False)
    estimator.save_model(path := tmp_path / f"model.{suffix}")
    check_file(path.read_bytes(), "model")
    assert_same(parse(path.read_bytes(), "model", missing=-999), estimator, table)


def test_a_lightgbm_file_loads_through_the_trial_whatever_its_name(tmp_path):
    estimator = light().fit(TABLE, TARGET)
    estimator.booster_.save_model(tmp_path / "model.pkl")
    assert_same(load_model(tmp_path / "model.pkl"), estimator)


@pytest.mark.parametrize("how", [0, 1, 2, 5, "zlib", "gzip", "bz2", "xz", "lzma"])
def test_pickles_load_from_disk_but_never_as_uploads(how, tmp_path):
    path, estimator = tmp_path / "model.json", tree()
    if isinstance(how, int):
        path.write_bytes(pickle.dumps(estimator, how))
    else:
        joblib.dump(estimator, path, compress=how)
    with pytest.raises(PickleRefused, match=r"skops\.io\.dump"):
        load_upload(path.read_bytes(), path.name)
    assert_same(load_model(path), estimator, TABLE[NUMBERS])


def test_the_line_that_converts_a_pickle_works_and_quotes_the_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name, estimator = "it's köln.pkl", tree()
    joblib.dump(estimator, name)
    exec(PickleRefused(name).command)
    assert_same(parse((tmp_path / "model.skops").read_bytes(), ""), estimator, TABLE[NUMBERS])


@pytest.mark.parametrize("data", [b"", b"a,b\n1,2\n", b"\xff" * 50])
def test_other_files_are_not_models(data):
    with pytest.raises(ShapShiftError, match="not a model file"):
        load_upload(data, "model.json")


def test_an_absent_file_is_named(tmp_path):
    with pytest.raises(ShapShiftError, match=r"none\.json' cannot be read"):
        load_model(tmp_path / "none.json")


def test_skops_takes_only_listed_types_and_no_step_that_opens_files():
    with pytest.raises(ShapShiftError, match=r"builtins\.print, which is not known to be safe"):
        parse(model_bytes(make_pipeline(FunctionTransformer(print), tree())), "model")
    with pytest.raises(ShapShiftError, match="would open files"):
        check_file(model_bytes(make_pipeline(CountVectorizer(input="filename"), tree())), "model")


@pytest.mark.parametrize(
    ("field", "value"),
    [("left_child", 0), ("left_child", -7), ("right_child", 10**6), ("feature", 99)],
)
def test_a_damaged_tree_is_found_inside_any_estimator(field, value):
    estimator = ensemble.BaggingClassifier(n_estimators=2).fit(TABLE[NUMBERS], TARGET)
    inner = estimator.estimators_[1].tree_
    state = inner.__getstate__()
    nodes = state["nodes"].copy()
    nodes[field][1] = value
    inner.__setstate__({**state, "nodes": nodes})
    with pytest.raises(ShapShiftError, match="damaged"):
        check_file(model_bytes(estimator), "model")


@pytest.mark.parametrize(
    ("field", "node", "message"), [("left_children", 0, "cycle"), ("parents", 2 * 10**9, "crashed")]
)
def test_a_damaged_xgboost_file_gets_a_message(field, node, message):
    content = json.loads(boosted().fit(TABLE, TARGET).get_booster().save_raw("json"))
    content["learner"]["gradient_booster"]["model"]["trees"][2][field][1] = node
    with pytest.raises(ShapShiftError, match=message):
        load_upload(json.dumps(content).encode(), "model.json")


def test_a_lightgbm_file_with_a_part_missing_gets_a_message():
    text = light().fit(TABLE, TARGET).booster_.model_to_string()
    holed = text[: text.index("Tree=1") + 60] + text[text.index("\nend of trees") :]
    with pytest.raises(ShapShiftError, match="damaged"):
        parse(holed.encode(), "model.txt")
    for end in (len(text) // 2, text.index("\nparameters"), len(text) - 9):
        with pytest.raises(ShapShiftError, match="damaged"):
            parse(text[:end].encode(), "model.txt")


def test_a_trial_that_takes_too_long_is_stopped(monkeypatch):
    monkeypatch.setattr(loading, "_TRIAL_SECONDS", 0.01)
    with pytest.raises(ShapShiftError, match="did not finish"):
        load_upload(b"{}", "model.json")


def test_the_size_limit_counts_unpacked_bytes(monkeypatch):
    monkeypatch.setattr(formats, "MAX_MODEL_BYTES", 10_000)
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("schema.json", " " * 20_000)
    with pytest.raises(ShapShiftError, match="limit"):
        parse(buffer.getvalue(), "model.skops")
    with pytest.raises(ShapShiftError, match="limit"):
        load_upload(b"{" * 20_000, "model.json")


@pytest.mark.parametrize(
    ("module", "data"),
    [("lightgbm", b"tree\n"), ("catboost", b"CBM1"), ("onnxruntime", b"\x08\x08")],
)
def test_an_absent_extra_is_named_with_its_command(module, data, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ShapShiftError, match=f"pip install .*{module}"):
        parse(data, "model")
