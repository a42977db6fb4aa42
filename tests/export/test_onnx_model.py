import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from fairtrim.ensemble.inputs import Column
from fairtrim.export.save import save
from fairtrim.rows.task import Task
from tests.export.models import MODELS, columns_of, probing_table, random_model, with_inputs

onnxruntime = pytest.importorskip("onnxruntime")
onnx = pytest.importorskip("onnx")


def assert_predicts_as_python(model, path, table):
    """Feed the file as the docs say, and return the names of its inputs."""
    onnx.checker.check_model(path, full_check=True)
    session = onnxruntime.InferenceSession(path)
    names = [entry.name for entry in session.get_inputs()]
    if names == ["X"]:
        feed = {"X": table.to_numpy(model.ensemble.precision)}
    else:
        feed = {
            entry.name: table[[entry.name]].fillna("").to_numpy(object)
            if entry.type == "tensor(string)"
            else table[[entry.name]].to_numpy(model.ensemble.precision)
            for entry in session.get_inputs()
        }
    scores, classes = model.scores(table), model.task.classes
    if classes:
        labels, probabilities = session.run(["label", "probabilities"], feed)
        np.testing.assert_allclose(probabilities, scores, rtol=1e-12)
        assert labels.tolist() == [classes[number] for number in model.task.decide(scores)]
        assert type(labels.tolist()[0]) is type(classes[0])
    else:
        error = 1e-12 * (model.ensemble.link == "exp")
        np.testing.assert_allclose(session.run(["label"], feed)[0], scores, rtol=error)
    return names


@pytest.mark.parametrize("kind", MODELS)
def test_onnx_predicts_as_python(tmp_path, kind):
    model = MODELS[kind]()
    table = probing_table(model)
    save(model, tmp_path / "m.onnx", table)
    names = assert_predicts_as_python(model, tmp_path / "m.onnx", table)
    has_text = any(column.categories for column in model.inputs.columns)
    assert names == ([column.name for column in model.inputs.columns] if has_text else ["X"])


def test_categories_that_are_numbers_go_into_the_one_matrix(tmp_path):
    columns = (Column("a", "category", (7, 0, 2.5, -1)), Column("b", "category", (False, True)))
    model, rng = random_model(40, columns), np.random.default_rng(0)
    table = pd.DataFrame({"a": rng.choice([7, 0, 2.5, -1, 3, np.nan], 200)})
    table["b"] = rng.random(200) < 0.5
    save(model, tmp_path / "m.onnx")
    assert assert_predicts_as_python(model, tmp_path / "m.onnx", table) == ["X"]


def with_steps(model, *steps):
    return with_inputs(model, steps=steps, named=False)


def test_steps_are_converted_and_checked(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"a": rng.normal(size=200), "b": rng.normal(size=200)})
    table["town"] = rng.choice(["Köln", "Oslo"], 200)
    step = make_column_transformer((PCA(1), ["a", "b"]), (OneHotEncoder(), ["town"])).fit(table)
    model = with_steps(random_model(20, columns_of(0, 0, 0), seed=2), step)
    save(model, tmp_path / "m.onnx")
    assert assert_predicts_as_python(model, tmp_path / "m.onnx", table) == ["a", "b", "town"]

    blurred = table[["a", "b"]] + 1e9
    model = with_steps(random_model(20, columns_of(0, 0)), StandardScaler().fit(blurred))
    with pytest.raises(ValueError, match=r"rows differently.*StandardScaler"):
        save(model, tmp_path / "m.onnx", blurred)


def test_a_step_without_a_converter_is_refused(tmp_path):
    step = FunctionTransformer(lambda X: X).fit(np.zeros((1, 1)))
    with pytest.raises(ValueError, match="cannot convert a step"):
        save(with_steps(random_model(3, columns_of(0)), step), tmp_path / "m.onnx")


@pytest.mark.parametrize(
    ("column", "cause"),
    [
        (Column("opened", "date"), "dates in column 'opened'"),
        (Column("id", "category", (2**30, 2**30 + 1)), "'id': float32 cannot tell"),
        (Column("size", "category", (1, "big")), "'size': they are neither"),
        (Column("note", "category", ("", "a")), "'note' it is a category of its own"),
        (Column("label", "category", ("a", "b")), "'label' names an output"),
        (Column("c0", "category", ("a", "b")), "name of its own. Rename 'c0'"),
    ],
)
def test_a_column_that_onnx_cannot_take_is_named(tmp_path, column, cause):
    with pytest.raises(ValueError, match=cause):
        save(random_model(30, (*columns_of(2), column), Task((0, 1))), tmp_path / "m.onnx")
    assert not list(tmp_path.iterdir())


def test_dates_that_are_never_read_are_no_obstacle(tmp_path):
    model = random_model(10, columns_of(0, 0))
    table = probing_table(model).assign(opened=pd.Timestamp("2020-01-01"))
    columns = (*model.inputs.columns, Column("opened", "date"))
    model = with_inputs(model, columns=columns)
    save(model, tmp_path / "m.onnx")
    assert assert_predicts_as_python(model, tmp_path / "m.onnx", table) == ["x0", "x1"]
