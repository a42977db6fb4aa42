"""Models of the real libraries, through every format."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from fairtrim.api.compressed import Compressed
from fairtrim.ensemble.inputs import Column
from fairtrim.ensemble.packing import rounded
from fairtrim.ensemble.source import read_source
from fairtrim.export import c_export, json_format, onnx_file
from fairtrim.export.json_format import load_json
from fairtrim.export.pmml import document
from fairtrim.export.save import Options, save
from fairtrim.export.sql import expressions, query
from tests.ensemble.tables import numbers, people
from tests.explanations.models import additive_model, with_shares
from tests.export.models import MARKED, REGRESSION, THREE, changed, columns_of, random_model


def xgboost():
    options = {"max_depth": 3, "missing": -999, "enable_categorical": True}
    return pytest.importorskip("xgboost").XGBClassifier(n_estimators=8, n_jobs=1, **options)


def lightgbm():
    options = {"num_leaves": 6, "zero_as_missing": True, "min_data_per_group": 5, "verbose": -1}
    return pytest.importorskip("lightgbm").LGBMClassifier(n_estimators=8, n_jobs=1, **options)


@pytest.mark.parametrize("library", [xgboost, lightgbm])
def test_files_give_the_probabilities_of_the_source(tmp_path, library):
    runner = pytest.importorskip("fairtrim.export.onnx_runner")
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"debt": rng.choice([-999, 0, 0.1, 0.2, 0.3, np.nan], 900)})
    X["town"] = pd.Categorical(rng.choice([*"abcdefg", None], 900))
    y = (pd.factorize(X["debt"])[0] + X["town"].cat.codes) % 3
    source = library().fit(X, y)
    model = read_source(source, X).tree_model
    model = replace(model, ensemble=rounded(model.ensemble))
    save(model, tmp_path / "m.json")
    save(load_json(tmp_path / "m.json"), tmp_path / "m.onnx")
    _, probabilities = runner.Runner(tmp_path / "m.onnx").outputs(X)
    np.testing.assert_allclose(probabilities, source.predict_proba(X), atol=2e-4)


def test_an_unknown_suffix_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"must end in \.c, \.json, \.onnx, \.pmml"):
        save(random_model(), tmp_path / "m.h")


def with_a_threshold_moved(model):
    """One float32 step, at the last split of a number."""
    trees, threshold = model.ensemble, model.ensemble.threshold.copy()
    node = np.flatnonzero((trees.feature >= 0) & (trees.category_set < 0) & (threshold < 9))[-1]
    threshold[node] = np.nextafter(np.float32(threshold[node]), np.float32(9))
    return changed(model, threshold=threshold)


@pytest.mark.parametrize(
    ("name", "module", "function", "options"),
    [
        ("m.json", json_format, "to_json", None),
        ("m.onnx", onnx_file, "to_onnx", None),
        ("m.pmml", document, "sides", None),
        ("m.sql", expressions, "sides", None),
        ("m.sql", expressions, "sides", Options(dialect="sqlite")),
        ("m.sql", expressions, "sides", Options(dialect="snowflake")),
        ("m.c", c_export, "pack", None),
    ],
)
def test_a_file_with_one_wrong_bit_is_not_written(
    tmp_path, monkeypatch, name, module, function, options
):
    model, right = random_model(8, columns_of(0, 0, 3, 0), most=2), getattr(module, function)
    wrong = with_a_threshold_moved(model)
    given = wrong.ensemble if function == "pack" else wrong
    monkeypatch.setattr(module, function, lambda _, *rest, **keys: right(given, *rest, **keys))
    with pytest.raises(ValueError, match="differently, so it was not written"):
        save(model, tmp_path / name, options=options)
    assert not list(tmp_path.iterdir())


def test_a_file_with_wrong_reasons_is_not_written(tmp_path, monkeypatch):
    monkeypatch.setattr(c_export, "left_fractions", lambda model: 0.5 + 0 * model.ensemble.sizes)
    monkeypatch.setattr(query, "quadrature", lambda _: ([0.99], [1.0]))
    for name in ("m.c", "m.sql"):
        with pytest.raises(ValueError, match="differently"):
            save(with_shares(random_model(12), 0), tmp_path / name, options=Options(reasons=4))


@pytest.mark.parametrize("with_text", [False, True])
def test_a_step_that_does_not_fold_is_in_the_file_or_there_is_no_file(tmp_path, with_text):
    X, y = people(missing=0) if with_text else numbers(missing=0)
    step = PCA()
    if with_text:
        step = make_column_transformer((OneHotEncoder(), ["job"]), (step, ["debt", "age"]))
    source = make_pipeline(step, GradientBoostingClassifier(n_estimators=3)).fit(X, y > 0)
    model = read_source(source, X).tree_model
    model = replace(model, ensemble=rounded(model.ensemble))
    for suffix in (".c", ".csv", ".json", ".pmml", ".sql"):
        with pytest.raises(ValueError, match=f"cannot hold the steps.*{type(step).__name__}"):
            save(model, tmp_path / f"m{suffix}")
    assert not list(tmp_path.iterdir())
    save(model, tmp_path / "m.onnx")
    _, found = onnx_file.Runner(tmp_path / "m.onnx").outputs(X)
    np.testing.assert_allclose(found, source.predict_proba(X), atol=1e-4)


def test_onnx_is_refused_where_float32_ruins_a_step(tmp_path):
    X, y = numbers(missing=0)
    source = make_pipeline(PCA(), GradientBoostingClassifier(n_estimators=3)).fit(X + 1e9, y > 0)
    model = read_source(source, X + 1e9).tree_model
    with pytest.raises(ValueError, match="differently"):
        save(replace(model, ensemble=rounded(model.ensemble)), tmp_path / "m.onnx")


def test_a_scorecard_is_saved_for_a_spreadsheet(tmp_path):
    model = additive_model((Column("=cmd", "category", ("+1", "b")), Column("debt")))
    save(with_shares(model), tmp_path / "card.csv")
    card = pd.read_csv(tmp_path / "card.csv")
    assert set(card["column"].dropna()) == {"'=cmd", "debt"} and "'+1" in set(card["category"])
    assert "inf" not in (tmp_path / "card.csv").read_text()


@pytest.mark.parametrize("task", [None, THREE, REGRESSION])
def test_a_scorecard_is_written_only_if_it_adds_up(tmp_path, monkeypatch, task):
    model = additive_model((*MARKED, Column("opened", "date")), task)
    save(model, tmp_path / "right.csv")
    monkeypatch.setattr("fairtrim.explanations.scorecard.beside", lambda number, *_: number)
    with pytest.raises(ValueError, match="differently"):
        save(model, tmp_path / "wrong.csv")
    assert [path.name for path in tmp_path.iterdir()] == ["right.csv"]


def test_a_skops_file_with_other_trees_is_not_written(tmp_path, monkeypatch):
    other = Compressed.of(random_model(seed=1))
    monkeypatch.setattr("skops.io.load", lambda *_, **__: other)
    with pytest.raises(ValueError, match="As skops"):
        Compressed.of(random_model()).save(tmp_path / "m.skops")
    assert not list(tmp_path.iterdir())


def test_an_option_that_a_format_would_ignore_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"`reasons` is for \.c, \.pmml or \.sql files"):
        save(random_model(), tmp_path / "m.onnx", options=Options(reasons=4))
