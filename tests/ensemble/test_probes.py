"""The check of a file against its own library, which runs in another process."""

import json
import re

import lightgbm as lgb
import numpy as np
import pytest
import xgboost as xgb

from fairtrim.ensemble.formats import catboost_splits, lightgbm_model, xgboost_model
from fairtrim.ensemble.formats.lightgbm_model import LightGBMModel
from fairtrim.ensemble.formats.probes import probes
from fairtrim.ensemble.model_files import load_booster
from tests.ensemble.tables import numbers
from tests.ensemble.test_booster_files import FILES, ROWS

X, SIGNAL = numbers()


def light():
    settings = {"verbose": -1, "min_data_per_group": 5, "num_leaves": 12, "num_threads": 1}
    return lgb.train(settings, lgb.Dataset(X, SIGNAL, categorical_feature=[2]), 4)


def test_every_threshold_decides_some_probe():
    """Moving all splits at one threshold by the least step changes a prediction of LightGBM's."""
    text = re.sub(r"tree_sizes=.*\n", "", light().model_to_string())
    rows = probes(LightGBMModel(text).trees, X.shape[1], "float64")
    expected = lgb.Booster(model_str=text).predict(rows)
    cuts = {
        cut for line in re.findall(r"\nthreshold=(.*)", text) for cut in line.split() if "." in cut
    }
    assert len(cuts) > 15 and {3, 10} & set(rows[:, 2]) and np.isnan(rows[:, 0]).any()
    for cut in (cut for cut in cuts if abs(float(cut)) > 1e-30):
        for side in (-np.inf, np.inf):
            moved = text.replace(cut, repr(float(np.nextafter(float(cut), side))))
            assert (lgb.Booster(model_str=moved).predict(rows) != expected).any(), cut


@pytest.mark.parametrize(
    ("name", "module", "function", "wrong"),
    [
        (
            "lightgbm-3.3.5/multiclass.txt",
            lightgbm_model.LightGBMModel,
            "_codes",
            lambda _: {2: np.array([2, 40]), 3: np.arange(4)},
        ),
        (
            "xgboost-2.1.4/categories.ubj",
            xgboost_model,
            "tested_codes",
            lambda _: {3: np.array([0])},
        ),
        ("catboost-1.2/categories.cbm", catboost_splits, "city_hash", len),
    ],
    ids=["lightgbm", "xgboost", "catboost"],
)
def test_a_misreading_of_the_categories_is_caught(
    tmp_path, monkeypatch, name, module, function, wrong
):
    (tmp_path / "m").write_bytes(FILES[name])
    load_booster(tmp_path / "m", ROWS)
    monkeypatch.setattr(module, function, wrong)
    if name.startswith("catboost"):  # which would then know none of the table's categories
        monkeypatch.setattr(
            "fairtrim.ensemble.formats.catboost_model.CatBoostModel.knows", lambda *_: None
        )
    with pytest.raises(ValueError, match=r"differ from .* own predictions"):
        load_booster(tmp_path / "m", ROWS)


@pytest.mark.parametrize("trouble", ["damage", "newer"])
def test_a_file_that_the_library_cannot_judge_is_read_without_it(tmp_path, capfd, trouble):
    model, path = xgb.XGBRegressor(n_estimators=2, n_jobs=1).fit(X, SIGNAL), tmp_path / "m.json"
    model.save_model(path)
    document = json.loads(path.read_text())
    trees = document["learner"]["gradient_booster"]["model"]["trees"]
    if trouble == "damage":  # in a list that no prediction needs
        trees[0]["parents"][1] = 2_000_000_000
    else:  # whose layout the installed release misreads
        document["version"][0], trees[0]["id"] = 99, 1
    path.write_text(json.dumps(document))
    np.testing.assert_allclose(load_booster(path).predict(X), model.predict(X), atol=1e-5)
    assert capfd.readouterr() == ("", "")
