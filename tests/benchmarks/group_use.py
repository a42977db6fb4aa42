"""What it costs to meet a limit without reading the group, judged on rows outside the sample.

python -m tests.benchmarks.group_use [mortgages trade_off seeds adult peers level cost]

`peers` needs OxonFair. With FAIRTRIM_BENCH_CACHE set to a folder, the large models are kept there.
"""

import os
import sys
import warnings
from functools import cache, partial
from time import process_time

import numpy as np
import pandas as pd
from joblib import Memory
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

import fairtrim
from tests.benchmarks import tasks
from tests.benchmarks.following import FALLING, RISING
from tests.benchmarks.tools import census, data_folder, show
from tests.people import households
from tests.people import ratio as ratio_of

RATIO, PARITY = "adverse_impact_ratio", "demographic_parity_difference"
APPROVED = 0.8
kept = Memory(os.environ.get("FAIRTRIM_BENCH_CACHE"), verbose=0).cache


def show_floor(what, value, least):
    verdict = "met" if value >= least else "MISSED"
    print(f"{what:<62}{value:9.3f}   (target at least {least:g}: {verdict})")


@cache
def applicants(seed=0):
    """Features, labels and race of HMDA's mortgages: 60,000 of them, and the other 100,000."""
    X, y = tasks.table("hmda")
    race = pd.read_parquet(data_folder() / "tables/hmda_high_priced.parquet")["race"]
    parts = train_test_split(X, y, race.to_numpy(), train_size=60_000, random_state=seed)
    return parts[::2], parts[1::2]


def monotone(X, y, **settings):
    signs = [1 if name in RISING else -1 if name in FALLING else 0 for name in X]
    return tasks.booster(y, monotone_constraints=signs, **settings).fit(X, y)


@kept
def lender(seed=0):
    return monotone(*applicants(seed)[0][:2], n_estimators=200, learning_rate=0.05)


def judged(risk, approved, seed=0):
    _, y, race = applicants(seed)[1]
    ratio = approved[race == "Black"].mean() / approved[race == "White"].mean()
    return {
        "auc": roc_auc_score(y, risk),
        "ratio": ratio,
        "approved": approved.mean(),
        "risk": risk.mean(),
    }


def at_share(model, columns=slice(None), seed=0):
    risk = model.predict_proba(applicants(seed)[1][0].loc[:, columns])[:, 1]
    return judged(risk, risk <= np.quantile(risk, APPROVED), seed)


def compressed(floor, seed=0, **options):
    X, y, race = applicants(seed)[0]
    limit = fairtrim.Constraint(RATIO, floor, reference="White", groups=["Black"])
    asked = {
        "max_nodes": 256,
        "pos_label": 0,
        "favorable_label": 0,
        "select_top": APPROVED,
        "progress": False,
    }
    return fairtrim.compress(
        lender(seed), X, y, sensitive_features=race, constraints=[limit], **asked, **options
    )


def fairer(floor, seed=0, **options):
    small, X = compressed(floor, seed, **options), applicants(seed)[1][0]
    found = judged(small.predict_proba(X)[:, 1], small.predict(X) == 0, seed)
    return found | {"monotone": len(small.monotonic_cst_), "status": small.certificate_.status}


@cache
def curve(group_use, floors=(0.78, 0.8, 0.82, 0.84, 0.86)):
    found = pd.DataFrame(
        [fairer(floor, confidence=None, group_use=group_use) for floor in floors], floors
    )
    print(f"group_use={group_use!r}", found.round(4).to_string(), sep="\n", flush=True)
    return found


def auc_at(ratio, table):
    """The best AUC at this ratio or more, with a straight line between neighbouring models."""
    table = table.sort_values("ratio", ascending=False)
    front = table[table["auc"] == table["auc"].cummax()][::-1]
    return np.interp(ratio, front["ratio"], front["auc"], right=np.nan)


def mortgages():
    source, found = at_share(lender()), curve("fit")
    print("The source:", {name: round(float(value), 4) for name, value in source.items()})
    lost = source["auc"] - auc_at(source["ratio"] + 0.05, found)
    show("AUC lost for a ratio that is 0.05 higher, in thousandths", 1000 * lost, 10)
    show_floor("Monotone columns", found["monotone"].min(), 10)
    show("The approvals' largest move", abs(found["approved"] - APPROVED).max(), 0.01)
    show("The mean risk's largest move", abs(found["risk"] - source["risk"]).max(), 0.005)


@kept
def usual_search(n_models=40):
    """Models with up to three columns dropped and the settings varied, as lenders try them."""
    (X, y, _), rng, found = applicants()[0], np.random.default_rng(0), []
    for _ in range(n_models):
        columns = list(X.columns.drop(rng.choice(X.columns, rng.integers(4), replace=False)))
        settings = {
            "num_leaves": int(rng.choice([8, 16, 31])),
            "n_estimators": int(rng.choice([50, 100])),
        }
        found.append(at_share(monotone(X[columns], y, **settings), columns))
    return pd.DataFrame(found)


def trade_off():
    """The usual search gets the advantage of being chosen on the rows that judge it."""
    usual = usual_search()
    tables = {
        "usual search": usual[abs(usual["approved"] - APPROVED) <= 0.01],
        "fit": curve("fit"),
        "choose": curve("choose"),
    }
    ratios = np.arange(0.78, 0.855, 0.01).round(2)
    found = pd.DataFrame({name: auc_at(ratios, own) for name, own in tables.items()}, ratios)
    print("AUC by ratio", found.round(4).to_string(), sep="\n")
    leads = 1000 * found.sub(found["usual search"], axis=0)
    show_floor('The least lead of "fit", in thousandths of AUC', leads["fit"].min(), 0)
    show_floor('The mean lead of "choose", where -3 is level', leads["choose"].mean(), -3)


def seeds():
    model, columns, X, y, new, truth = adult_model(0)

    def earning(**options):
        limit = {"sensitive_features": X["sex"], "constraints": {RATIO: 0.8}}
        small = fairtrim.compress(model, X, y, progress=False, **limit, **options)
        auc = roc_auc_score(truth, small.predict_proba(new[columns])[:, 1])
        return {"auc": auc, "status": small.certificate_.status}

    for name, request in (("HMDA", partial(fairer, 0.81)), ("Adult", earning)):
        for confidence in (None, 0.95):
            found = pd.DataFrame(
                [request(confidence=confidence, random_state=n) for n in range(10)]
            )
            print(found.round(4).to_string())
            what = f"{name}, confidence={confidence}: AUC's deviation, in thousandths"
            show(what, 1000 * found["auc"].std(), 5)


@kept
def adult_model(seed, dropped=()):
    X, y = tasks.table("adult")
    X, new, y, truth = train_test_split(X, y, test_size=1 / 3, random_state=seed)
    columns = list(X.columns.drop(list(dropped)))
    model = tasks.booster(y, n_estimators=150).fit(X[columns], y)
    return model, columns, X, y, new, truth


def on_adult(model, columns, new, truth):
    def decide(rows):
        return model.predict(rows[columns])

    said, is_male, men = decide(new), new["sex"] == "male", new[new["relationship"] == "Husband"]
    swapped = new.assign(sex=new["sex"].where(is_male, "male").where(~is_male, "female"))
    wives = men.assign(relationship=men["relationship"].where(men["age"] < 0, "Wife"))
    return {
        "accuracy": np.mean(said == truth),
        "selected": said.mean(),
        "mean": model.predict_proba(new[columns])[:, 1].mean(),
        "ratio": ratio_of(said, is_male),
        "sex": np.mean(decide(swapped) != said),
        "wife": np.mean(decide(wives) != decide(men)),
    }


def adult(seeds=range(3)):
    rows = []
    for seed in seeds:
        model, columns, X, y, *new = adult_model(seed)
        rows.append({"seed": seed, "model": "source"} | on_adult(model, columns, *new))
        for group_use in ("fit", "choose", "predict"):
            asked = {
                "sensitive_features": X["sex"],
                "constraints": {RATIO: 0.8},
                "group_use": group_use,
            }
            small = fairtrim.compress(model, X, y, progress=False, **asked)
            found = on_adult(small, columns, *new) | {
                "met": 1 * (small.certificate_.status == "met")
            }
            rows.append({"seed": seed, "model": group_use} | found)
    means = tasks.print_means(rows, "model")
    change = means.loc["fit"] - means.loc["source"]
    show_floor("Adult, by default: the share that is met", means.loc["fit", "met"], 1)
    show_floor("  accuracy", means.loc["fit", "accuracy"], 0.81)
    show("  the selection rate's move", abs(change["selected"]), 0.01)
    show("  further flips, with sex or from husband to wife", change[["sex", "wife"]].max(), 0.02)


@cache
def earners(name, is_blind):
    """A model, and features, labels and sex: of 30,000 rows that it has not seen, and of others."""
    if name == "adult":
        X, y = tasks.table(name)
        sex, X, size = 1 * (X["sex"] == "male").to_numpy(), pd.get_dummies(X, dtype=float), 15_000
    else:
        (X, y, sex), size = census(name), 30_000
        sex = 1 * (sex == 1)
    X = (X.drop(columns=X.filter(regex="^(sex|SEX)").columns) if is_blind else X).to_numpy()
    parts = np.split(np.random.default_rng(0).permutation(len(X)), [size, 2 * size])
    fit, *rest = [(X[part], y[part], sex[part]) for part in parts]
    return tasks.booster(y, n_estimators=150).fit(*fit[:2]), fit, *rest


def gap_and_accuracy(said, rows):
    return np.ptp(np.bincount(rows[2], said) / np.bincount(rows[2])), np.mean(said == rows[1])


@kept
def error_parity(name):
    from error_parity import RelaxedThresholdOptimizer

    (model, _, (X, y, sex), new), found = earners(name, False), []
    for bound in (0.0, 0.03, 0.06, 0.1):
        peer = RelaxedThresholdOptimizer(
            predictor=lambda rows: model.predict_proba(rows)[:, 1],
            constraint="demographic_parity", tolerance=bound, seed=0,
        )  # fmt: skip
        peer.fit(X, y, group=sex)
        found.append(gap_and_accuracy(peer.predict(new[0], group=new[2]), new))
    return sorted(found)


@kept
def oxonfair(name):
    from oxonfair import DataDict, FairPredictor
    from oxonfair import group_metrics as metrics

    (model, fit, (X, y, sex), new), found = earners(name, True), []
    inferring = tasks.booster(sex, n_estimators=150).fit(fit[0], fit[2])
    peer = FairPredictor(model, DataDict(y, X, sex), inferred_groups=inferring)
    for bound in (0.005, 0.03, 0.06, 0.1):
        peer.fit(metrics.accuracy, metrics.demographic_parity, bound)
        found.append(gap_and_accuracy(peer.predict(DataDict(new[1], new[0], new[2])), new))
    return sorted(found)


def peers():
    """They keep the whole model, and the second also one that infers the groups."""
    for peer, is_blind in ((error_parity, False), (oxonfair, True)):
        for name in ("adult", "income"):
            model, fit, more, new = earners(name, is_blind)
            X, y, sex = map(np.concatenate, zip(fit, more, strict=True))
            small = fairtrim.compress(
                model, X, y, max_nodes=1024, sensitive_features=sex, constraints={PARITY: 0.04},
                group_use="predict", confidence=None, test_size=0.1, progress=False,
            )  # fmt: skip
            gap, accuracy = gap_and_accuracy(small.predict(new[0]), new)
            theirs = np.interp(gap, *np.transpose(peer(name)))
            print(
                f"{name}, at a gap of {gap:.3f}: {accuracy:.4f}, and {peer.__name__} {theirs:.4f}"
            )
            show("  behind it, in thousandths of accuracy", 1000 * (theirs - accuracy), 3)


def level(repeats=60):
    """Made-up people, where the floor is near what can be reached. 200,000 more give the truth."""
    (X, y, _), (new, _, is_male) = households(5000, 0, bias=0.5), households(200_000, 1)
    model, rows = tasks.booster(y, n_estimators=40, num_leaves=8).fit(X, y), []
    for seed in range(repeats):
        (X, _, male), group_use = households(4000, seed + 2), ("fit", "choose")[seed % 3 == 2]
        floor = 0.8 if group_use == "fit" else 0.6
        asked = {"sensitive_features": male, "constraints": {RATIO: floor}, "favorable_label": 1}
        small = fairtrim.compress(
            model, X, max_nodes=48, group_use=group_use, progress=False, **asked
        )
        is_met = small.certificate_.status == "met"
        is_false = is_met and ratio_of(small.predict(new), is_male) < floor
        rows.append({"seed": seed, "group_use": group_use, "met": is_met, "falsely": is_false})
    tasks.print_means(rows, "group_use")
    show("The share that is falsely met", pd.DataFrame(rows)["falsely"].mean(), 0.05)


def cost():
    def seconds(function, *args, **options):
        start = process_time()
        function(*args, **options)
        return process_time() - start

    model, _, X, y, *_ = adult_model(0)
    limits = {"sensitive_features": X["sex"], "constraints": {RATIO: 0.8}, "progress": False}
    seconds(fairtrim.compress, model, X, y, max_nodes=32, **limits)  # loads the compiled code
    plain = seconds(fairtrim.compress, model, X, y, progress=False)
    whole = seconds(
        fairtrim.compress, lender(), *applicants()[0][:2], max_nodes=256, progress=False
    )
    for use in ("fit", "choose"):
        times = seconds(fairtrim.compress, model, X, y, group_use=use, **limits) / plain
        show(f"Adult, {use!r}: times an unbounded compress of {plain:.1f} s", times, 3)
        times = seconds(compressed, 0.81, group_use=use) / whole
        show(f"HMDA, {use!r}: times an unbounded compress of {whole:.1f} s", times, 3)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    every = mortgages, trade_off, seeds, adult, peers, level, cost
    with threadpool_limits(1):
        for part in every:
            if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
                print(f"\n== {part.__name__}", flush=True)
                part()
