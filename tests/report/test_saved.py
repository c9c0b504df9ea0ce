import json
import math
from dataclasses import fields, is_dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor

import shapshift
from shapshift import Names, ShapShiftError
from shapshift.report.saved import from_json, to_json
from shapshift.tables.conditions import Membership, Threshold
from tests.report.cases import customers, measured

FROZEN = Path(__file__).with_name("version_1.json")  # Never regenerate this: users have such files.
FROZEN_2 = FROZEN.with_name("version_2.json")  # Nor this.


def assert_same(first, second):
    if isinstance(first, pd.DataFrame):
        pd.testing.assert_frame_equal(first, second, check_exact=True)
    elif is_dataclass(first):
        for field in fields(first):
            if field.name != "lazy_checks":
                assert_same(getattr(first, field.name), getattr(second, field.name))
    elif isinstance(first, tuple):
        for pair in zip(first, second, strict=True):
            assert_same(*pair)
    else:
        np.testing.assert_equal(first, second)


def searched():
    p, q = (side.assign(poor=side["income"] < 39_000) for side in customers())
    names = Names("May", "Jüne", "risk", "%", {"income": "pay"}, {"region": {"north": "North"}})
    return shapshift.explain("score", p, q.assign(age=q["age"] + 9), names=names, seed=3)


def with_a_column():
    p, q = (side.assign(poor=side["income"] < 39_000) for side in customers())
    return shapshift.explain("score", p, q, first_split="age", max_leaves=4)


def by_forest(method):
    p, q = customers(300)
    forest = RandomForestRegressor(3, max_leaf_nodes=5, random_state=0)
    return shapshift.explain(forest.fit(p[["income", "age"]], p["score"]), p, q, method=method)


def with_odd_numbers():
    p, q = (side.assign(odd=["Infinity", "b"] * 20) for side in customers(40))
    tests = [
        Threshold("income", math.inf, stand_in=-999.0),
        Membership("age", (math.inf, 2.5, 30)),
        None,
        Membership("odd", ("Infinity",), outside=True, missing=True),
        *[None] * 3,
    ]
    return measured(tests, p, q[:1])


@pytest.mark.parametrize(
    "make",
    [
        searched,
        with_a_column,
        with_odd_numbers,
        lambda: by_forest("ensemble"),
        lambda: by_forest("pruned"),
    ],
)
def test_everything_comes_back_exactly(make, tmp_path):
    found, path = make(), tmp_path / "saved.json"
    text = found.to_json(path)
    json.loads(text, parse_constant=pytest.fail)
    again = shapshift.load_explanation(path)
    assert_same(found, again)
    assert_same(found.checks, again.checks)
    assert_same(found.factors, again.factors)
    assert again.to_json() == text


def test_a_saved_tree_measures_new_data(tmp_path):
    found = shapshift.explain("score", *customers())
    found.to_json(tmp_path / "saved.json")
    trees = found.tree, shapshift.load_explanation(tmp_path / "saved.json").tree
    direct, saved = (shapshift.explain("score", *customers(seed=1), tree=tree) for tree in trees)
    assert_same(direct.factors, saved.factors)
    assert saved.factors["clear"].any()


def test_the_frozen_sample_opens_and_is_written_again_alike():
    frozen, found = json.loads(FROZEN.read_bytes()), shapshift.load_explanation(FROZEN)
    assert found.tree.conditions[:2] == (Membership("region", ("north",)), Threshold("income", 4e4))
    assert (found.shift, found.names.q) == (frozen["shift"], "Jüne")
    assert found.factors["value"].tolist() == [row["value"] for row in frozen["factors"]]
    written = json.loads(found.to_json())
    for document in (frozen, written):  # Wording may improve.
        del document["summary"]
        for row in document["factors"]:
            del row["given"], row["condition"]
    assert (frozen.pop("version"), written.pop("version")) == (1, 2)
    assert_within(frozen, written)


def assert_within(old, new):
    """The same, but for keys that were added."""
    if isinstance(old, dict):
        for key, value in old.items():
            assert_within(value, new[key])
    elif isinstance(old, list):
        for pair in zip(old, new, strict=True):
            assert_within(*pair)
    else:
        assert old == new


@pytest.mark.parametrize("file", [FROZEN, FROZEN_2], ids=lambda file: file.stem)
def test_a_frozen_sample_gives_reports_and_measures_new_rows(file):
    saved = shapshift.load_explanation(file)
    assert saved.verdict.headline in saved.to_html() and saved.to_excel()
    again = shapshift.explain("score", *customers(seed=1), tree=saved.tree, names=saved.names)
    assert again.factors.condition[0] == saved.factors.condition[0]
    assert again.factors.value[0] == pytest.approx(saved.factors.value[0], rel=0.3)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "not JSON"),
        (b"\xff\xfe\xfd", "not JSON"),
        (b"[" * 100_000, "not JSON"),
        (FROZEN.read_bytes()[:900], "cut short"),
        (b'{"learner": {}}', "not a saved explanation"),
        (b"[]", "not a saved explanation"),
        (b'{"format": "shapshift-explanation", "version": 3}', "version 3.*Upgrade"),
        (b'{"format": "shapshift-explanation", "version": 1}', "tree is missing"),
    ],
    ids=range(8),
)
def test_other_files_are_refused(data, message):
    with pytest.raises(ShapShiftError, match=message):
        from_json(data)


def test_an_absent_file_is_refused(tmp_path):
    with pytest.raises(ShapShiftError, match="cannot be read"):
        shapshift.load_explanation(tmp_path / "none.json")


def test_a_changed_value_or_a_lost_node_is_refused():
    document = json.loads(FROZEN.read_bytes())
    document["figures"]["nodes"][1]["value"] *= 2
    with pytest.raises(ShapShiftError, match="do not add up"):
        from_json(json.dumps(document).encode())
    document["tree"]["nodes"].reverse()
    with pytest.raises(ShapShiftError, match=r"tree\.nodes is not a whole tree"):
        from_json(json.dumps(document).encode())


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


@pytest.mark.parametrize("file", [FROZEN, FROZEN_2], ids=lambda file: file.stem)
def test_damage_anywhere_is_refused_or_harmless(file):
    document, refusals = json.loads(file.read_bytes()), 0
    for holder, key in list(places(document)):
        own = holder[key]
        for holder[key] in (None, "x", [], -1):
            try:
                finding, checks = from_json(json.dumps(document).encode())
            except ShapShiftError:
                refusals += 1
            else:
                assert to_json(finding, checks)
        holder[key] = own
    assert refusals > 400
