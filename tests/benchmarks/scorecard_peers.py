"""The test AUC of optbinning's scorecard and of an EBM without interactions, as JSON.

It runs in an environment of its own, without fairtrim: python scorecard_peers.py FIT TEST SEED
"""

import json
import sys
import warnings

import pandas as pd
from interpret.glassbox import ExplainableBoostingClassifier
from optbinning import BinningProcess, Scorecard
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

#: optbinning's defaults, and finer bins of any shape. A fifth of the rows chooses between them.
BINNINGS = [
    {},
    {"monotonic_trend": None, "max_n_prebins": 40, "min_prebin_size": 0.005},
]


def scorecard(X, y, binning):
    text = list(X.select_dtypes(exclude="number"))
    process = BinningProcess(
        list(X), categorical_variables=text, binning_fit_params=dict.fromkeys(X, binning)
    )
    return Scorecard(process, LogisticRegression(max_iter=1000)).fit(
        X, y, metric_missing="empirical"
    )


def auc(model, X, y):
    return roc_auc_score(y, model.predict_proba(X)[:, 1])


def read(path):
    X = pd.read_parquet(path)
    y = X.pop("label").to_numpy()
    return X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), object)), y


def main(fit, test, seed):
    (X, y), test = read(fit), read(test)
    X_fit, X_held, y_fit, y_held = train_test_split(X, y, test_size=0.2, random_state=int(seed))
    best = max(BINNINGS, key=lambda own: auc(scorecard(X_fit, y_fit, own), X_held, y_held))
    found = {"optbinning": auc(scorecard(X, y, best), *test)}
    # Four bags in place of the default 14, which take three times as long.
    ebm = ExplainableBoostingClassifier(
        interactions=0, outer_bags=4, n_jobs=1, random_state=int(seed)
    )
    print(json.dumps(found | {"EBM": auc(ebm.fit(X, y), *test)}))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(*sys.argv[1:])
