"""Files that other releases of the libraries wrote, and the same files when they are damaged."""

import json
import re
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fairtrim.ensemble.model_files import load_booster

pytestmark = [pytest.mark.usefixtures("no_library_check"), pytest.mark.filterwarnings("error")]
FOLDER = Path(__file__).with_name("booster_files")
ROWS = pd.read_csv(FOLDER / "rows.csv").drop(columns="signal").astype({"town": "category"})


def stored():
    for path in sorted(FOLDER.glob("*.tar.xz")):
        with tarfile.open(path) as archive:
            for member in archive:
                name = f"{path.name.removesuffix('.tar.xz')}/{member.name}"
                yield name, archive.extractfile(member).read()


FILES = dict(stored())
MODELS = [name for name in FILES if not name.endswith(".scores")]


def rows_for(name):
    if not name.startswith("xgboost") or "categories" in name:
        return ROWS
    return ROWS.drop(columns="town").fillna(-999 if "marked" in name else np.nan)


def scores_of(data, name, folder):
    (folder / "model").write_bytes(data)
    model = load_booster(folder / "model", rows_for(name))
    return getattr(model, "predict_proba", model.predict)(rows_for(name)), model


@pytest.mark.parametrize("name", MODELS)
def test_a_file_predicts_as_the_release_that_wrote_it(tmp_path, name):
    expected = np.loadtxt(FILES[f"{name}.scores"].decode().splitlines())
    found, model = scores_of(FILES[name], name, tmp_path)
    found = found[:, 1] if found.ndim > expected.ndim else found
    np.testing.assert_allclose(found, expected, atol=2e-6)
    if re.match(r"xgboost-1\.[0-5].*forest", name):
        assert model.classes_.tolist() == ["low", "mid", "top"]


def mutated(data, rng):
    """With a byte changed, a piece lost or doubled, or a number made absurd."""
    start = int(rng.integers(len(data)))
    end, kind = start + int(rng.choice([1, 1, 8, 300])), rng.integers(4)
    if kind == 0 and (found := re.compile(rb"-?\d+").search(data, start)):
        number = rng.choice(
            [b"0", b"-1", b"2", b"2000000000", b"9" * 30, b"1e999", b"NaN", b"null"]
        )
        return data[: found.start()] + number + data[found.end() :]
    piece = [b"\xff\xff\xff\x7f"[: end - start], rng.bytes(end - start), b"", data[start:end] * 2]
    return data[:start] + piece[kind] + data[end:]


@pytest.mark.parametrize(
    "name",
    [
        "lightgbm-2.0.10/multiclass.txt",
        "lightgbm-3.3.5/binary.txt",
        "xgboost-1.5.2/forest.json",
        "xgboost-3.4.1/categories.ubj",
        "catboost-1.2/categories.cbm",
        "catboost-1.2/categories.json",
    ],
)
def test_a_damaged_file_is_refused_by_name_or_still_gives_probabilities(tmp_path, name):
    rng, refused = np.random.default_rng(0), 0
    for _ in range(100):
        (tmp_path / "hurt").write_bytes(mutated(FILES[name], rng))
        try:
            model = load_booster(tmp_path / "hurt", rows_for(name))
        except ValueError as error:
            assert "hurt" in str(error) and not re.search(r"Error\(|Stack trace", str(error))
            refused += 1
            continue
        if list(getattr(model, "feature_names_in_", ())) == list(rows_for(name)):
            np.testing.assert_allclose(model.predict_proba(rows_for(name)).sum(1), 1)
    assert refused >= 10


@pytest.mark.parametrize(
    ("pattern", "changed"),
    [
        (r"(leaf_value=\S+)\d", r"\1"),
        (r"num_leaves=4", "num_leaves=0"),
        (r"(?s)Tree=2\n.*(end of trees)", r"\1"),
        (r"split_feature=\d", "split_feature=7"),
        (r"(left_child=)\S+", r"\g<1>0"),
        (r"(?s)\nend of parameters.*", ""),
    ],
)
def test_damage_to_lightgbms_text_is_noticed(tmp_path, pattern, changed):
    name = "lightgbm-3.3.5/binary.txt"
    with pytest.raises(ValueError, match="damaged or cut short"):
        scores_of(re.sub(pattern, changed, FILES[name].decode(), count=1).encode(), name, tmp_path)


@pytest.mark.parametrize(
    "name",
    ["lightgbm-3.3.5/binary.txt", "xgboost-2.1.4/counts.json", "catboost-1.2/categories.json"],
)
def test_a_file_as_an_editor_on_windows_saves_it(tmp_path, name):
    data = FILES[name]
    if name.endswith(".json"):
        data = json.dumps(json.loads(data), indent=2).encode()
    found, _ = scores_of(b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"), name, tmp_path)
    np.testing.assert_array_equal(found, scores_of(FILES[name], name, tmp_path)[0])


def test_names_that_xgboost_cut_off_come_from_the_table_or_are_asked_for(tmp_path):
    """Its last town has two characters, and only a part of the first is in the file."""
    (path := tmp_path / "model").write_bytes(FILES["xgboost-3.3.0/categories.ubj"])
    text = ROWS.astype({"town": str})
    loaded = load_booster(path, text.replace({"Köln": "Ulm", "Bonn": "Ay"}))
    assert loaded.tree_model_.inputs.columns[3].categories == ("Bonn", "Köln", "Oslo", "東京")
    with pytest.raises(ValueError, match="all the categories that it had"):
        load_booster(path, text.replace("東京", "Ay"))
    path.write_bytes(FILES["xgboost-3.4.1/categories.ubj"])
    assert load_booster(path).tree_model_.inputs.columns[3].categories[-1] == "東京"
