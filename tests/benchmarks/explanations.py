"""Every format against Python, reasons against the source's, and the speed of both.

python -m tests.benchmarks.explanations [formats reasons speed]

`formats` needs what the tests of the exports need: PostgreSQL, Java, gcc, gcc-avr and simavr.
"""

import sys
import tempfile
from functools import cache
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import xgboost
from threadpoolctl import threadpool_limits

import fairtrim
from fairtrim.explanations.reasons import Reasons
from fairtrim.export.onnx_runner import Runner
from tests.benchmarks.following import THRESHOLDS, cpu_time, distilled, signs, source, split
from tests.benchmarks.tools import show
from tests.export import engines

FAVORABLE = {"hmda": 0, "adult": 1}
LIBRARIES = ("LightGBM", "XGBoost")
#: The simulator is slow, and the chip's flash holds few rows.
ROWS, AVR_ROWS = 4000, 100
#: The sources' `pred_contrib` takes minutes for 100,000 rows, so it is timed on these and scaled.
SOURCE_ROWS = 2000


@cache
def compressed(name, library, seed=0):
    model, _ = source(name, seed, library, name == "hmda")
    options = {"decision_threshold": THRESHOLDS.get(name), "favorable_label": FAVORABLE[name]}
    return model, fairtrim.compress(
        model, split(name, seed)[0], max_nodes=256, progress=False, **options
    )


def awkward(small, X):
    """Real rows in which a cell in ten is missing, and two are unseen or at a threshold."""
    rng, model, X = np.random.default_rng(0), small.tree_model_, X.reset_index(drop=True)
    for place, column in enumerate(model.inputs.columns):
        values, odd = X[column.name].astype(object if column.categories else float), "never seen"
        if not column.categories:
            cuts = np.float32(model.ensemble.threshold[model.ensemble.feature == place])
            cuts = cuts[np.isfinite(cuts)]
            above = np.nextafter(cuts, np.float32(np.inf))
            halfway = (cuts.astype(float) + above) / 2
            beside = (np.nextafter(halfway, side) for side in (-np.inf, np.inf))
            odd = rng.choice(np.concatenate([[0], cuts, above, halfway, *beside]), len(X))
        draw = rng.random(len(X))
        X[column.name] = values.mask(draw < 0.2, odd).mask(draw > 0.9)
    return X


def answers(small, X, folder, postgres, java):
    """For each format, its labels, and its reasons if it gives any."""
    for suffix in ("json", "skops", "onnx", "pmml"):
        small.save(folder / f"m.{suffix}")
    for suffix in ("json", "skops"):
        yield suffix, fairtrim.load(folder / f"m.{suffix}").predict(X), None
    yield "ONNX", Runner(folder / "m.onnx").predict(X), None
    yield "PMML", engines.in_jpmml(java, folder / "m.pmml", X)["label"], None
    runs = {"duckdb": engines.in_duckdb, "sqlite": engines.in_sqlite, "postgres": postgres}
    for dialect, run in runs.items():
        found = run(small.to_sql("t", dialect, reasons=4), X)
        yield dialect, found["label"], found.filter(like="reason").to_numpy()
    small.save(folder / "m.c", reasons=4)
    model = small.tree_model_
    x = np.ascontiguousarray(model.inputs.matrix(X))
    texts = np.array([*Reasons.of(model).texts, None])
    labels, reasons = engines.in_c(folder / "m.c", x, 4)
    yield "C", labels, texts[reasons]
    labels, reasons, *_ = engines.on_avr(folder / "m.c", x[:AVR_ROWS])
    yield "C on an ATmega328P", labels, texts[reasons]


def formats():
    with tempfile.TemporaryDirectory() as folder, engines.postgres() as pg, engines.java() as java:
        for name in FAVORABLE:
            _, small = compressed(name, "LightGBM")
            X = awkward(small, split(name, 0)[1][:ROWS])
            labels, reasons = small.predict(X), small.reasons(X).to_numpy()
            (own := Path(folder, name)).mkdir()  # a process loads a library of one path only once
            for kind, found, given in answers(small, X, own, pg, java):
                what = f"{name}, {kind}: of {(n := len(found)):,} rows, with"
                show(f"{what} another decision", np.sum(found != labels[:n]), 0)
                if given is not None:
                    show(f"{what} other reasons", (given != reasons[:n]).any(axis=1).sum(), 0)


def pred_contrib(model, X):
    if isinstance(model, xgboost.XGBModel):
        rows = xgboost.DMatrix(X, enable_categorical=True)
        return model.get_booster().predict(rows, pred_contribs=True)
    return model.predict(X, pred_contrib=True)


def first_reasons(model, X):
    return X.columns[pred_contrib(model, X)[:, :-1].argmax(axis=1)].to_numpy()


def reasons():
    """The peer is a LightGBM of as many nodes, distilled from the source, with its own SHAP."""
    for library in LIBRARIES:
        ours, peers, usual = [], [], []
        for seed in range(3):
            (model, small), (X_fit, X, *_) = compressed("hmda", library, seed), split("hmda", seed)
            (peer,) = distilled(model, X_fit, signs("hmda", X, True), [256], seed)
            declined = X[small.predict(X) == 1][:1000]
            theirs = first_reasons(model, declined)
            ours += list(small.reasons(declined)["reason_1"].to_numpy() != theirs)
            peers += list(first_reasons(peer, declined) != theirs)
            usual += list(pd.Series(theirs).mode()[0] != theirs)
        what = f"monotone HMDA, {library}: another first reason than its SHAP"
        show(what, 100 * np.mean(ours), 10, "%")
        show("  the peer", 100 * np.mean(peers), unit="%")
        show("  always its most common first reason", 100 * np.mean(usual), unit="%")


def speed():
    for name, library in (("hmda", "LightGBM"), ("adult", "XGBoost")):
        (model, small), X = compressed(name, library), split(name, 0)[1]
        X = X.sample(10**6, replace=True, random_state=0, ignore_index=True)
        ours = cpu_time(small.contributions, X[:100_000])[0]
        theirs = cpu_time(pred_contrib, model, X[:SOURCE_ROWS])[0] * 100_000 / SOURCE_ROWS
        print(f"{name}, from {library}, in CPU time on one core")
        show("  pred_contrib for 100,000 rows", theirs, unit="s")
        show("  contributions", ours, round(theirs / 10, 2), "s")

        theirs = cpu_time(model.predict, X)[0]
        show("  the source's predict for a million rows", theirs, unit="s")
        with duckdb.connect(config={"threads": 1}) as database:
            text = dict.fromkeys(X.select_dtypes("category"), "str")
            database.from_df(pd.DataFrame(X).astype(text)).create("t")
            ours = cpu_time(database.execute, f"CREATE TABLE scored AS {small.to_sql('t')}")[0]
            show("  the query in DuckDB", ours, round(theirs, 2), "s")
            sql = f"CREATE TABLE explained AS {small.to_sql('t', reasons=4)}"
            show("  the same with four reasons", cpu_time(database.execute, sql)[0], unit="s")


if __name__ == "__main__":
    with threadpool_limits(1):
        for part in sys.argv[1:] or ("formats", "reasons", "speed"):
            {"formats": formats, "reasons": reasons, "speed": speed}[part]()
