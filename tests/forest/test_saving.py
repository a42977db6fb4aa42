import pickle
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
import skops.io
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.ensemble import BaggingClassifier, ExtraTreesClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MaxAbsScaler,
    MinMaxScaler,
    OneHotEncoder,
    RobustScaler,
    StandardScaler,
)

import fairtrim
from fairtrim.data.encoding import encode, encoder, learn_encoding
from fairtrim.forest.saving import behind, load_skops, save_model, with_threshold
from tests.export.models import probing_table, random_model
from tests.forests import biased, example

onnxruntime = pytest.importorskip("onnxruntime")


def table(seed):
    X, y, sex = biased(800, seed)
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "pay per-hour": X[:, 0],
            "debt": np.where(rng.random(800) < 0.1 + 0.2 * y, np.nan, X[:, 1]),
            "città": pd.Series(np.array(["Köln", "Oslo", f"new {seed}"])[sex + y]).mask(
                X[:, 2] > 1
            ),
            "street": [f"street {number}" for number in rng.integers(90, size=800)],
            "branch": np.where(X[:, 3] > 1, np.nan, rng.integers(4 + seed, size=800)),
            "member": X[:, 3] > 0,
        }
    )
    return frame, y, sex


def fitted(frame, y):
    encoding = learn_encoding(frame, ["branch"] * ("branch" in frame))
    forest = RandomForestClassifier(12, random_state=0).fit(encode(frame, encoding), y)
    return behind(encoder(encoding), forest)


def from_file(path, X):
    """Labels and probabilities, read as the docs say."""
    if path.suffix == ".skops":
        model = load_skops(path)
        return model.predict(X), model.predict_proba(X)
    session = onnxruntime.InferenceSession(path)
    if not isinstance(X, pd.DataFrame):
        return session.run(None, {"X": X.astype("float32")})
    feed = {
        entry.name: X[[entry.name]].fillna("").to_numpy(object)
        if entry.type == "tensor(string)"
        else X[[entry.name]].to_numpy("float32")
        for entry in session.get_inputs()
    }
    return session.run(["label", "probabilities"], feed)


def assert_same(model, path, X):
    labels, probabilities = from_file(path, X)
    np.testing.assert_array_equal(labels, model.predict(X))
    np.testing.assert_array_equal(probabilities, model.predict_proba(X))


@pytest.mark.parametrize("suffix", [".skops", ".onnx"])
@pytest.mark.parametrize(
    ("options", "threshold"),
    [
        ({"method": "greedy"}, None),  # four full-grown trees often tie
        ({"method": "greedy"}, 0.25),
        ({"method": "cluster", "weights": "cluster_size"}, None),
        ({"method": "fair", "refit_leaves": True}, 0.4),
    ],
)
@pytest.mark.filterwarnings("ignore::fairtrim.UnmetBoundsWarning")
def test_a_file_predicts_new_rows_as_its_model_does(tmp_path, suffix, options, threshold):
    (X, y, sex), new = table(1), table(2)[0]
    whole = with_threshold(fitted(*table(0)[:2]), threshold, 1)
    model = fairtrim.prune(
        whole, X, y, n_trees=4, sensitive_features=sex, random_state=0, **options
    )
    assert (model.tree_weights_ is not None) == ("weights" in options)
    save_model(model, tmp_path / f"model{suffix}", X)
    assert_same(model, tmp_path / f"model{suffix}", new)
    if threshold:
        assert (model.predict(new) == (model.predict_proba(new)[:, 1] >= threshold)).all()


@pytest.mark.parametrize(
    "forest",
    [ExtraTreesClassifier(5), BaggingClassifier(n_estimators=5, max_features=0.5, max_samples=6)],
)
def test_onnx_keeps_named_classes_and_the_side_of_every_cut(tmp_path, forest):
    _, X, y = example(n_classes=3)
    forest.set_params(random_state=0).fit(X, np.array(["low", "mid", "top"])[y])
    cuts = np.concatenate([tree.tree_.threshold for tree in forest.estimators_])
    save_model(forest, tmp_path / "model.onnx", X)
    assert_same(forest, tmp_path / "model.onnx", np.random.default_rng(0).choice(cuts, (9000, 8)))


def test_onnx_takes_a_sparse_table_and_is_checked_beyond_its_rows(tmp_path, monkeypatch):
    _, X, y = example()
    forest = RandomForestClassifier(3, random_state=0).fit(X, y)
    save_model(forest, tmp_path / "model.onnx", sparse.csr_array(X))
    assert_same(forest, tmp_path / "model.onnx", X)
    monkeypatch.setattr("fairtrim.export.onnx_graph.at_most", lambda cuts: cuts + 1e-6)
    with pytest.raises(ValueError, match="rows differently"):
        save_model(forest, tmp_path / "model.onnx", X[:1])


def test_onnx_takes_a_users_own_steps_and_a_first_class_that_is_positive(tmp_path):
    X, y, _ = table(0)
    X = X.dropna(subset="città")[["pay per-hour", "debt", "città"]]
    steps = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), ["pay per-hour", "debt"]),
        (OneHotEncoder(), ["città"]),
    )
    forest = RandomForestClassifier(4, max_depth=4, random_state=0)
    model = with_threshold(make_pipeline(steps, forest).fit(X, y[X.index] == 0), 0.7, False)
    save_model(model, tmp_path / "model.onnx", X)
    assert_same(model, tmp_path / "model.onnx", X)


SCALERS = {
    "standard": lambda: StandardScaler(),
    "uncentred": lambda: StandardScaler(with_mean=False),
    "min-max": lambda: MinMaxScaler((-1, 3), clip=True),
    "robust": lambda: RobustScaler(),
    "max-abs": lambda: MaxAbsScaler(),
    "two in a row": lambda: make_pipeline(RobustScaler(), MinMaxScaler()),
    "between others": lambda: make_pipeline(
        SimpleImputer(strategy="median"), StandardScaler(), SimpleImputer()
    ),
    "by column": lambda: make_column_transformer(
        (StandardScaler(), ["whole", "cents"]), (MinMaxScaler(), ["tenths"])
    ),
}


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("scaler", SCALERS)
@pytest.mark.filterwarnings("error")
def test_onnx_after_a_scaler_keeps_the_side_of_a_value_halfway_between_two(tmp_path, scaler, dtype):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(40, 15, (3000, 3)).round(), columns=["whole", "tenths", "cents"])
    X = X.add([0, -40, 123_400]).div([1, 10, 100]).mask(rng.random(X.shape) < 0.02).astype(dtype)
    forest = RandomForestClassifier(4, random_state=0)
    model = make_pipeline(SCALERS[scaler](), forest).fit(X[:500], rng.integers(2, size=500))
    save_model(model, tmp_path / "model.onnx", X[:10])
    labels, probabilities = from_file(
        tmp_path / "model.onnx", X if scaler == "by column" else X.to_numpy()
    )
    np.testing.assert_array_equal(probabilities, model.predict_proba(X))
    np.testing.assert_array_equal(labels, model.predict(X))


def test_a_rare_row_that_float32_moves_across_a_threshold_is_a_warning(tmp_path):
    stump = RandomForestClassifier(1, bootstrap=False)
    model = make_pipeline(StandardScaler(), stump).fit([[40.0], [42.0]], [0, 1])
    X = np.append(np.linspace(30, 50, 999), 41 + 1e-6)[:, None]
    with pytest.warns(UserWarning, match="1 of 1,000 rows lie so close"):
        save_model(model, tmp_path / "model.onnx", X)
    with pytest.raises(ValueError, match="2 of 1,000 rows differently"):
        save_model(model, tmp_path / "model.onnx", np.vstack([X[1:], X[-1:]]))


def test_a_file_that_would_predict_otherwise_is_not_written(tmp_path):
    X, y, _ = biased(300, 0)
    X = X + 1e9  # single precision loses every digit that the scaler brings out
    model = make_pipeline(StandardScaler(), RandomForestClassifier(3, random_state=0)).fit(X, y)
    (tmp_path / "model.onnx").write_text("earlier")
    with pytest.raises(ValueError, match=r"of 300 rows differently.*StandardScaler"):
        save_model(model, tmp_path / "model.onnx", X)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize(("suffix", "cause"), [(".onnx", "cannot convert"), (".skops", "store")])
def test_a_step_that_a_format_lacks_is_refused(tmp_path, suffix, cause):
    _, X, y = example()
    model = make_pipeline(FunctionTransformer(lambda X: X), RandomForestClassifier(2)).fit(X, y)
    with pytest.raises(ValueError, match=cause):
        save_model(model, tmp_path / f"model{suffix}", X)


def dated():
    X, y, _ = table(0)
    X["opened"] = pd.to_datetime(X["debt"] * 900, unit="D")
    return fitted(X, y), X


def test_onnx_refuses_dates_by_name(tmp_path):
    model, X = dated()
    with pytest.raises(ValueError, match="dates in column 'opened'"):
        save_model(model, tmp_path / "model.onnx", X)


def test_skops_keeps_dates_and_loads_a_further_type_only_on_trust(tmp_path):
    model, X = dated()
    save_model(model, tmp_path / "model.skops", X)
    with pytest.raises(ValueError, match="could run code"):
        load_skops(tmp_path / "model.skops")
    loaded = load_skops(tmp_path / "model.skops", ["operator.methodcaller"])
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))


def test_a_saved_model_needs_no_fairtrim(tmp_path):
    X, y, _ = table(1)
    whole = with_threshold(fitted(*table(0)[:2]), 0.3, 1)
    model = fairtrim.prune(whole, X, y, method="cluster", weights="cluster_size", n_trees=3)
    save_model(model, tmp_path / "model.skops", X)
    X.to_csv(tmp_path / "rows.csv", index=False)
    code = """
import sys
sys.modules["fairtrim"] = None
import pandas, skops.io
model = skops.io.load("model.skops", trusted=["sklearn.tree._tree.Tree"])
print(*model.predict(pandas.read_csv("rows.csv")))
"""
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert printed.split() == list(map(str, model.predict(X)))


def test_a_tree_model_survives_skops_and_pickle(tmp_path):
    model = random_model()
    X = probing_table(model)
    skops.io.dump(model, tmp_path / "model.skops")
    for loaded in load_skops(tmp_path / "model.skops"), pickle.loads(pickle.dumps(model)):
        assert (loaded.task, loaded.inputs.columns) == (model.task, model.inputs.columns)
        np.testing.assert_array_equal(loaded.scores(X), model.scores(X))


def test_a_damaged_skops_file_is_named(tmp_path):
    _, X, y = example()
    model, path = RandomForestClassifier(1, max_depth=2).fit(X, y), tmp_path / "hurt.skops"
    save_model(model, path, X)
    whole, rng = path.read_bytes(), np.random.default_rng(0)
    for end in (0, 3, len(whole) // 2, len(whole) - 1):
        path.write_bytes(whole[:end])
        with pytest.raises(ValueError, match=r"hurt\.skops is damaged"):
            load_skops(path)
    for start in rng.integers(len(whole), size=40):
        path.write_bytes(whole[:start] + rng.bytes(8) + whole[start + 8 :])
        try:
            loaded = load_skops(path)
        except ValueError as error:
            assert "hurt.skops" in str(error)
        else:  # the bytes that changed were of no account, such as a date
            np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    for schema in ("{", "[]", '{"protocol": 2, "__loader__": 3}'):
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("schema.json", schema)
        with pytest.raises(ValueError, match=r"hurt\.skops is damaged"):
            load_skops(path)
