import copy
import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from fairtrim.ensemble.contract import Contract
from fairtrim.ensemble.inputs import Column
from fairtrim.ensemble.packing import table_bytes
from fairtrim.explanations.shapley import contributions
from fairtrim.export.json_format import load_json, to_json
from fairtrim.export.save import SUFFIXES, save
from fairtrim.rows.task import Task
from tests.explanations.models import with_shares
from tests.export.models import (
    MODELS,
    columns_of,
    probing_table,
    random_ensemble,
    random_model,
    with_inputs,
)

FORMAT_1 = Path(__file__).with_name("format_1.json")
TEXT = FORMAT_1.read_text("utf-8")
PEOPLE = pd.DataFrame(
    {
        "age": [30.1, 31, None, 50],
        "town": ["Oslo", "Köln", "Rome", None],
        "debt": [1, None, 0, -999],
    }
)


def reloaded(model, folder):
    save(model, folder / "m.json")
    json.loads((folder / "m.json").read_bytes(), parse_constant=pytest.fail)
    return load_json(folder / "m.json")


def test_a_file_of_format_1_means_what_it_says():
    model = load_json(FORMAT_1)
    sums = [0.25 - 1 - 0.125, 0.25 + 0.5 - 4, 0.25 + 2, 0.25 + 0.5 - 0.125 - 4]
    np.testing.assert_array_equal(model.scores(PEOPLE)[:, 1], expit(sums))
    assert model.task == Task(("denied", "granted"), "granted", 0.6)
    assert to_json(model) == TEXT.replace('"format_version": 1', '"format_version": 2')


@pytest.mark.parametrize("kind", MODELS)
def test_a_model_comes_back_exactly(tmp_path, kind):
    model = MODELS[kind]()
    loaded, table = reloaded(model, tmp_path), probing_table(model)
    assert (loaded.task, vars(loaded.inputs)) == (model.task, vars(model.inputs))
    np.testing.assert_array_equal(loaded.scores(table), model.scores(table))
    assert loaded.ensemble.n_nodes == model.ensemble.n_nodes
    assert table_bytes(loaded.ensemble) == table_bytes(model.ensemble)


@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_a_model_that_is_not_rounded_comes_back_exactly(tmp_path, precision):
    model = replace(random_model(), ensemble=replace(random_ensemble(60), precision=precision))
    table = probing_table(model)
    np.testing.assert_array_equal(reloaded(model, tmp_path).scores(table), model.scores(table))


def test_a_contract_comes_back_and_is_proved_again(tmp_path):
    model = with_inputs(load_json(FORMAT_1), pandas_categories=(1,))
    contract = Contract({1: 1}, {1: (None,) * (len(model.inputs.columns[1].categories) + 2)})
    contract = replace(contract, interactions=((0, 1, 2),), most_interacting=3, link="logistic")
    loaded = reloaded(replace(model, contract=contract), tmp_path)
    assert (loaded.contract, loaded.inputs.pandas_categories) == (contract, (1,))
    for broken, cause in [
        (Contract(unread=(0,)), "break its contract: 'age' is read"),
        (Contract(missing_as={0: np.inf, 2: -np.inf}), "a missing .* goes another way"),
        (Contract({7: 1}), r"contract.monotone\[0\]\[0\] is wrong"),
    ]:
        with pytest.raises(ValueError, match=cause):
            reloaded(replace(model, contract=broken), tmp_path)


def test_names_and_labels_keep_their_types(tmp_path):
    values = (np.int64(3), np.float32(0.5), np.True_, "3", 'a"\n\\\udc80', 2**70)
    columns = (Column("twice", "category", values), Column("twice"), Column("", "date"))
    model = random_model(30, columns, Task(values, None, None, (1.0, 2.0) * 3, (3.0,) * 6))
    loaded = reloaded(model, tmp_path)
    assert (loaded.task, loaded.inputs.columns) == (model.task, columns)
    assert list(map(type, loaded.task.classes)) == [int, float, bool, str, str, int]
    assert sorted(loaded.ensemble.feature) == sorted(model.ensemble.feature)


def test_a_value_that_json_lacks_is_refused(tmp_path):
    column = Column("band", "category", (pd.Interval(0, 1), pd.Interval(1, 2)))
    with pytest.raises(ValueError, match=r"cannot hold .* of column 'band'"):
        save(random_model(3, (column,)), tmp_path / "m.json")


def test_a_released_file_that_lacks_its_steps_takes_only_their_output(tmp_path):
    model = with_inputs(random_model(9, columns_of(0, 0)), named=False)
    (tmp_path / "m.json").write_text(json.dumps(json.loads(to_json(model)) | {"steps": ["PCA"]}))
    with pytest.warns(UserWarning, match="takes the output of 'PCA'"):
        loaded, table = load_json(tmp_path / "m.json"), probing_table(model)
    np.testing.assert_array_equal(loaded.scores(table.to_numpy()), model.scores(table))
    with pytest.raises(ValueError, match="run them first"):
        loaded.scores(table)
    for suffix in SUFFIXES:
        with pytest.raises(ValueError, match="cannot hold the steps"):
            save(loaded, tmp_path / f"again{suffix}")


def test_shares_importances_and_the_favourable_label_come_back(tmp_path):
    model = with_shares(random_model(task=Task(("no", "yes"))), "no")
    loaded, table = reloaded(model, tmp_path), probing_table(model)
    assert (loaded.task.favorable_label, loaded.importances) == ("no", model.importances)
    pd.testing.assert_frame_equal(contributions(loaded, table), contributions(model, table))
    text = (tmp_path / "m.json").read_text()
    for old, new, cause in [
        (r'"rows": \[', '"rows": [-', "rows must be two numbers from 0 up"),
        (r'"rows": \[.*?\], ', "", "for every split or for none"),
        ('"importance": ', '"importance": -', "importance must be a number from 0 up"),
        ('"favorable_label": "no"', '"favorable_label": 0', "favorable_label must be one of"),
    ]:
        (tmp_path / "bad.json").write_text(re.sub(old, new, text, count=1))
        with pytest.raises(ValueError, match=cause):
            load_json(tmp_path / "bad.json")


def deep(levels):
    split = '{"column": "age", "at_most": 1, "missing": "left", "left": 0, "right": '
    return '"trees": [' + split * levels + "0" + "}" * levels + ","


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (TEXT, "", "is damaged"),
        (TEXT, TEXT[:300], "is damaged"),
        (TEXT, "[1]", "no model that fairtrim saved"),
        (TEXT, '{"learner": {}, "format_version": 1}', "no model that fairtrim saved"),
        ('"format_version": 1', '"format_version": 3', "Upgrade fairtrim"),
        ('"column": "debt"', '"column": "dept"', r"trees\[2\].column must be the name"),
        ('"column": "debt"', '"column": -1', r"trees\[2\].column must be the name"),
        ('"in": ["Köln"]', '"in": ["Koln"]', r"trees\[0\].right.in holds 'Koln'"),
        ('"in": ["Köln"]', '"at_most": 1', "tests a category column"),
        ('"in": ["Köln"]', '"in": ["Köln"], "in": []', "'in' is repeated"),
        ("30.1", "NaN", "at_most must be a finite number"),
        ("30.1", '"30.1"', "at_most must be a finite number"),
        ("-4.0", "1e999", r"trees\[2\].right must be a finite number"),
        ('"left": -1.0,', "", r"trees\[0\].left is missing"),
        ('"pos_label": "granted"', '"pos_label": null', "pos_label must be one of"),
        ("0.6", "60", "decision_threshold must be"),
        ('"Pune"', '"Oslo"', "distinct"),
        ('"logistic"', '"softmax"', "must be 2 finite numbers"),
        ('"trees": [', deep(300), "deeper than 200"),
        ('"trees": [', deep(100_000), "nested too deeply"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, old, new, cause):
    (tmp_path / "bad.json").write_text(TEXT.replace(old, new), "utf-8")
    with pytest.raises(ValueError, match=rf"bad\.json.*{cause}"):
        load_json(tmp_path / "bad.json")


def places(value, path=()):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (*path, key)
            yield from places(value[key], (*path, key))


def test_no_wrong_type_anywhere_gets_past_the_loader(tmp_path):
    original, path, refused = json.loads(TEXT), tmp_path / "edited.json", 0
    for *parents, last in places(original):
        for wrong in (None, True, -7, 10**400, "text", [], [[]], {}):
            document = holder = copy.deepcopy(original)
            for key in parents:
                holder = holder[key]
            holder[last] = wrong
            path.write_text(json.dumps(document))
            try:
                model = load_json(path)
            except ValueError as error:
                refused += 1
                assert "edited.json" in str(error)
            else:
                assert np.isfinite(model.ensemble.scores(np.zeros((1, 3)))).all()
    assert refused > 300
