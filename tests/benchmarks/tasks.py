"""Real tables for the benchmarks of `compress`, and the large models that are fitted to them."""

from itertools import product

import lightgbm
import pandas as pd
from sklearn.base import is_classifier
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import accuracy_score, log_loss, r2_score, roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from fairtrim.data.builtin import adult, bank, compas
from tests.benchmarks.tools import census, data_folder

#: The rows that are drawn from each census table, of which three quarters are fitted on.
CENSUS_ROWS = 64_000


def table(name):
    """Features, with text as categories, and the label."""
    if name in ("income", "travel", "hours"):
        X, y, _ = census("travel" if name == "travel" else "income")
        X = X.assign(label=y).sample(CENSUS_ROWS, random_state=0)
        y = X.pop("WKHP" if name == "hours" else "label")
    elif name in ("adult", "relationship"):
        X = adult.load(adult.FILES, {}).frame
        y = X.pop("income" if name == "adult" else name).astype("category").cat.codes
    elif name == "hmda":
        X = pd.read_parquet(data_folder() / "tables/hmda_high_priced.parquet")
        X, y = X.select_dtypes("number").drop(columns="high_priced"), X["high_priced"]
    elif name == "bank":
        X = bank.load([data_folder() / "bank/bank-additional-full.csv"], {}).frame
        X, y = X.drop(columns=["duration", "y"]), (X["y"] == "yes").astype(int)
    else:
        X = compas.load([data_folder() / "compas/compas-scores-two-years.csv"], {}).frame
        X, y = X[compas.FEATURES], X["two_year_recid"]
    text = X.select_dtypes(exclude="number")
    return X.astype(dict.fromkeys(text, "category")).reset_index(drop=True), y.to_numpy()


def is_number(y):
    return y.dtype.kind == "f"


def one_hot():
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    text = make_column_selector(dtype_include="category")
    return make_column_transformer((encoder, text), remainder="passthrough")


def forest(y, seed):
    kind = RandomForestRegressor if is_number(y) else RandomForestClassifier
    return make_pipeline(one_hot(), kind(random_state=seed))


def booster(y, **params):
    kind = lightgbm.LGBMRegressor if is_number(y) else lightgbm.LGBMClassifier
    return kind(n_jobs=1, verbose=-1, **params)


def tuned_booster(X, y, seed):
    """LightGBM of any size: its leaves, rate and trees are chosen on a fifth of the rows."""
    X_fit, X_held, y_fit, y_held = train_test_split(X, y, test_size=0.2, random_state=seed)
    tried = []
    for leaves, rate in product((8, 31, 63), (0.05, 0.1)):
        params = {"num_leaves": leaves, "learning_rate": rate}
        stop = lightgbm.early_stopping(20, verbose=False)
        model = booster(y, n_estimators=1500, **params)
        model.fit(X_fit, y_fit, eval_set=[(X_held, y_held)], callbacks=[stop])
        (loss,) = model.best_score_["valid_0"].values()
        tried.append((loss, params | {"n_estimators": model.best_iteration_}))
    return booster(y, **min(tried, key=lambda each: each[0])[1]).fit(X, y)


def scores(model, X, y):
    if not is_classifier(model):
        return {"r2": r2_score(y, model.predict(X))}
    chances = model.predict_proba(X)
    found = {"accuracy": accuracy_score(y, chances.argmax(1)), "log_loss": log_loss(y, chances)}
    return found | ({"auc": roc_auc_score(y, chances[:, 1])} if chances.shape[1] == 2 else {})


def print_means(rows, by):
    means = pd.DataFrame(rows).drop(columns="seed").groupby(by, sort=False).mean()
    print(means.dropna(axis=1, how="all").round(4).to_string(), end="\n\n", flush=True)
    return means
