import json
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline

from fairtrim.data.encoding import encode, encoder, feature_names, learn_encoding
from fairtrim.data.table_reader import load
from tests.data.tables import from_file, loans


def mixed(seed, rows=300):
    rng = np.random.default_rng(seed)
    frame = loans(rows, seed).assign(
        street=[f"street {n}" for n in rng.integers(0, 200, rows)],
        branch=rng.integers(0, 5 + seed, rows),
        postcode=rng.integers(1000, 1200, rows),
    )
    return frame.mask(rng.random(frame.shape) < 0.1 * (seed % 2))


def literal_features(frame, encoding):
    """The table of features in the manual, one value at a time."""

    def features(value, entry):
        if entry["kind"] == "one_hot":
            return [value == category for category in entry["categories"]]
        if entry["kind"] == "ordinal":
            return [entry["categories"].index(value) if value in entry["categories"] else -1]
        if pd.isna(value):
            return [entry.get("fill", np.nan)]
        return [value.timestamp() / 86400 if entry["kind"] == "date" else value]

    rows = frame.to_dict("records")
    return np.float32([[x for e in encoding for x in features(r[e["column"]], e)] for r in rows])


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("fill", [None, 0])
def test_the_encoder_gives_the_stored_features_on_old_and_new_rows(seed, fill, monkeypatch):
    monkeypatch.setattr("fairtrim.data.encoding._CHUNK_CELLS", 3000)
    encoding = json.loads(json.dumps(learn_encoding(mixed(seed), ["branch", "postcode"], fill)))
    assert {entry["kind"] for entry in encoding} == {
        "number",
        "boolean",
        "date",
        "one_hot",
        "ordinal",
    }
    pickled = pickle.dumps(encoder(encoding))
    assert b"fairtrim" not in pickled
    for frame in (mixed(seed), mixed(seed + 5).replace("Köln", "Bonn")):
        features = pickle.loads(pickled).transform(frame.iloc[:, ::-1].assign(extra=1))
        expected = literal_features(frame, encoding)
        np.testing.assert_array_equal(features.astype(np.float32), expected)
        np.testing.assert_array_equal(encode(frame, encoding), expected)


def test_a_wide_table_takes_few_steps():
    frame = pd.DataFrame(np.eye(300)).add_prefix("x").assign(a="u", b="v", c=1)
    assert len(encoder(learn_encoding(frame)).transformers_) == 3


def test_many_categories_make_one_feature_ranked_by_frequency():
    frame = pd.DataFrame({"name": ["b"] * 3 + ["a"] * 2 + [f"n{n:04}" for n in range(5000)]})
    encoding = learn_encoding(frame)
    assert feature_names(encoding) == ["name"]
    assert encode(frame, encoding)[[0, 3, 5, -1], 0].tolist() == [0, 1, 2, -1]


def test_a_new_file_is_read_to_fit_an_encoding(tmp_path):
    loans().assign(code=["7", "x"] * 40).to_csv(tmp_path / "old.csv", index=False)
    encoding = from_file(tmp_path / "old.csv").meta["encoding"]
    (tmp_path / "new.csv").write_text("AGE;Income;city;opened;member;code\n;1,5;NEW YORK;;TRUE;7\n")
    features = encoder(encoding).transform(load([tmp_path / "new.csv"], {}, encoding).frame)
    np.testing.assert_array_equal(features.astype(float), [[np.nan, 1.5, 0, 1, 0, np.nan, 1, 1, 0]])
    (tmp_path / "new.csv").write_text("age,income,city,opened,member,code\nold,1,Bonn,,true,7\n")
    with pytest.raises(ValueError, match="'age' should hold numbers"):
        load([tmp_path / "new.csv"], {}, encoding)


def test_a_pipeline_with_the_encoder_converts_to_onnx():
    skl2onnx, runtime = pytest.importorskip("skl2onnx"), pytest.importorskip("onnxruntime")
    types = skl2onnx.common.data_types
    frame = mixed(0).drop(columns="opened")
    label = frame.pop("repaid") == "yes"
    encoding = learn_encoding(frame, ["branch", "postcode"])
    forest = RandomForestClassifier(3, max_depth=6, random_state=0).fit(
        encode(frame, encoding), label
    )
    pipeline = make_pipeline(encoder(encoding), forest)
    kinds = dict.fromkeys(frame, (types.FloatTensorType, np.float32))
    kinds |= dict.fromkeys(["city", "sex", "street"], (types.StringTensorType, object))
    kinds |= dict.fromkeys(["branch", "postcode"], (types.Int64TensorType, np.int64))
    inputs = [(name, tensor([None, 1])) for name, (tensor, _) in kinds.items()]
    model = skl2onnx.convert_sklearn(
        pipeline, initial_types=inputs, target_opset=21, options={"zipmap": False}
    )
    new = mixed(2).drop(columns=["opened", "repaid"])
    feed = {name: new[[name]].to_numpy(dtype) for name, (_, dtype) in kinds.items()}
    probabilities = runtime.InferenceSession(model.SerializeToString()).run(None, feed)[1]
    np.testing.assert_allclose(probabilities, pipeline.predict_proba(new), atol=1e-6)
