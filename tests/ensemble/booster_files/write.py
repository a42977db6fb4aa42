"""Write small models with the installed release of a library, and what it predicts for rows.csv.

    python write.py xgboost|lightgbm|catboost

Old releases need an old environment: NumPy 1.23, pandas 1.5 and scikit-learn 1.1 do for all of
them. The rows are made up.
"""

import importlib
import io
import sys
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

HERE = Path(__file__).parent
NUMBERS, N_ROWS = ["age", "debt", "branch"], 120


def rows():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "age": rng.integers(18, 80, 600),
            "debt": rng.normal(size=600).round(2),
            "branch": rng.choice([2, 5, 40, 41], 600),
            "town": rng.choice(["Bonn", "Köln", "Oslo", "東京"], 600),
        }
    )
    lost = rng.random(600) < 0.2
    signal = (table.age - 50) / 15 - table.debt + 2 * lost + 2 * (table.branch == 5)
    signal += 2 * (table.town == "Köln") - 1.4 + rng.normal(0, 0.7, 600)
    return table.assign(debt=table.debt.mask(lost), signal=signal.round(2))


def xgboost(xgb, table, version):
    X, signal = table[NUMBERS], table.signal
    small, grade = {"max_depth": 2, "n_jobs": 1}, np.digitize(signal, [-1, 1])
    labels = np.array(["low", "mid", "top"])[grade] if version < (1, 6) else grade
    stopping = {"early_stopping_rounds": 1}
    early, late = (stopping, {}) if version >= (1, 6) else ({}, stopping)
    forest = xgb.XGBClassifier(
        n_estimators=9, num_parallel_tree=2, learning_rate=1, **small, **early
    )
    forest.fit(
        X, labels, eval_set=[(X[:60], np.r_[labels[:40], labels[:20]])], verbose=False, **late
    )
    yield "forest.json", forest, X
    yield (
        "counts.json",
        xgb.XGBRegressor(n_estimators=2, objective="count:poisson", **small).fit(X, grade),
        X,
    )
    if version < (2, 0):
        marked = X.fillna(-999)
        yield (
            "marked.json",
            xgb.XGBClassifier(n_estimators=4, missing=-999, **small).fit(marked, 1 * (signal > 0)),
            marked,
        )
    if version >= (1, 6):
        X = table.drop(columns="signal").astype({"town": "category"})
        model = xgb.XGBClassifier(
            n_estimators=4, enable_categorical=True, tree_method="hist", **small
        )
        yield "categories.ubj", model.fit(X, signal > 0), X


def lightgbm(lgb, table, version):
    X, signal = table.drop(columns="signal").astype({"town": "category"}), table.signal
    small = {"num_leaves": 4, "verbose": -1, "num_threads": 1, "min_data_per_group": 5}
    for name, y, settings in [
        ("binary", signal > 0, {}),
        ("multiclass", np.digitize(signal, [-1, 1]), {"num_class": 3}),
        ("regression", signal, {}),
    ]:
        data = lgb.Dataset(X, np.array(y, float), categorical_feature=["branch", "town"])
        yield f"{name}.txt", lgb.train({"objective": name, **small, **settings}, data, 3), X


def catboost(cb, table, version):
    X, signal = table.drop(columns="signal"), table.signal
    small = {"depth": 3, "verbose": 0, "thread_count": 1, "allow_writing_files": False}
    model = cb.CatBoostClassifier(
        iterations=8, cat_features=["branch", "town"], max_ctr_complexity=2, **small
    )
    for name in ("categories.cbm", "categories.json"):
        yield name, model.fit(X, np.where(signal > 0, "yes", "no")), X


def main(name):
    library, table = importlib.import_module(name), rows()
    version = tuple(map(int, library.__version__.split(".")[:2]))
    table[:N_ROWS].to_csv(HERE / "rows.csv", index=False)
    archive = HERE / f"{name}-{library.__version__}.tar.xz"
    with TemporaryDirectory() as folder, tarfile.open(archive, "w:xz") as files:
        for file, model, X in globals()[name](library, table, version):
            path, text = Path(folder, file), io.StringIO()
            model.save_model(str(path), *[path.suffix[1:]] * (name == "catboost"))
            np.savetxt(text, getattr(model, "predict_proba", model.predict)(X[:N_ROWS]), "%.7g")
            Path(f"{path}.scores").write_text(text.getvalue())
        for path in sorted(Path(folder).iterdir()):
            files.add(path, path.name)


if __name__ == "__main__":
    main(sys.argv[1])
