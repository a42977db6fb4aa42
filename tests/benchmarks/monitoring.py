"""The alarm and the stability index in simulation, and the cost of reviewing a million rows.

Name the parts to run: `alarm`, `every_limit`, `stability` or `million`. The first three use made-up
people. The last draws its rows with replacement from the real nationwide Income table, and
gives each a unit.
"""

import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier

import fairtrim
from fairtrim.metrics.alarm import evidence, z_scores
from fairtrim.metrics.intervals import z_score
from fairtrim.metrics.measurement import Measurement, measure
from fairtrim.metrics.outcomes import Outcomes, Predictions
from fairtrim.metrics.stability import Stability
from fairtrim.metrics.table import METRICS
from fairtrim.rows.attributes import Attribute
from fairtrim.rows.task import Task
from fairtrim.study.job import Job
from tests.benchmarks.tools import census, show

LOOKS, FAIR_MONTHS, MONTHS_DRAWN, MODELS = 36, 12, 1000, 4000
RATIO = fairtrim.Constraint("adverse_impact_ratio", 0.8)
STABILITY = "population_stability"


def month(rng, n_rows, ratio, rate=0.6, shares=(0.8, 0.2), weighted=False, rows_a_unit=1):
    """Every group but the first is selected at `ratio` of its rate."""
    n_units = n_rows // rows_a_unit
    groups = rng.choice(len(shares), n_units, p=shares)
    said = rng.random(n_units) < rate * np.where(groups, ratio, 1)
    weights = rng.lognormal(size=n_units) if weighted else np.ones(n_units)
    units = np.repeat(np.arange(n_units), rows_a_unit)
    model = Predictions(said[units].astype(int))
    rows = Outcomes(Task((0, 1), 1), np.ones(len(units), int), weights[units], model)
    rows = rows if rows_a_unit == 1 else replace(rows, units=units)
    return rows, Attribute("group", groups[units], tuple(range(len(shares))))


def months(rng, *args, limit=RATIO, count=MONTHS_DRAWN, **kwargs):
    """The alarm's z in each of many months. A model's months are then drawn from these."""
    drawn = (month(rng, *args, **kwargs) for _ in range(count))
    return np.array(
        [
            z_scores(measure(limit.metric, rows, groups if limit.is_gap else None), limit)
            for rows, groups in drawn
        ]
    )


def raised(z):
    """Whether each rule has spoken by each look. The others are the usual ways to watch a limit."""
    z, looks = np.nan_to_num(z), np.arange(1, z.shape[1] + 1)
    strict = z_score(0.05 / LOOKS / max(z.shape[2] // 2, 1))
    rules = {
        "alarm": np.concatenate([evidence(own) for own in np.array_split(z, 20)]) >= 20,
        "each month at 5%": z.max(2) > z_score(0.05),
        "each month at 5% / 36": z.max(2) > strict,
        "all so far at 5% / 36": z.cumsum(1).max(2) / np.sqrt(looks) > strict,
    }
    return {name: np.maximum.accumulate(own, axis=1) for name, own in rules.items()}


def alarm():
    rng, lives = np.random.default_rng(0), (MODELS, LOOKS)
    cases = {
        "500 rows a month": (500, {}),
        "2,000 rows a month": (2000, {}),
        "10,000 rows a month": (10_000, {}),
        "100 rows a month": (100, {}),
        "5% are selected": (2000, {"rate": 0.05}),
        "five groups": (2000, {"shares": (0.6, 0.2, 0.1, 0.07, 0.03)}),
        "lognormal weights": (2000, {"weighted": True}),
        "four rows a person": (2000, {"rows_a_unit": 4}),
    }
    for name, (n_rows, options) in cases.items():
        found = raised(rng.choice(months(rng, n_rows, 0.8, **options), lives))
        show(f"false alarms at the limit itself, {name}", found["alarm"][:, -1].mean(), 0.05)
        print("   ", ", ".join(f"{rule}: {own[:, -1].mean():.3f}" for rule, own in found.items()))
    rare = fairtrim.Constraint("selection_rate", (0, 0.005))
    found = raised(rng.choice(months(rng, 200, 1, 0.005, limit=rare, count=3000), lives))
    show("false alarms, a ceiling of 0.5% on 200 rows", found["alarm"][:, -1].mean(), 0.05)
    for n_rows in (500, 2000, 10_000):
        fair, fallen = (months(rng, n_rows, ratio, count=500) for ratio in (0.85, 0.7))
        ever = raised(rng.choice(fair, lives))["alarm"][:, -1].mean()
        show(f"false alarms at a ratio of 0.85, {n_rows:,} rows a month", ever, 0.05)
        z = np.concatenate([rng.choice(fair, (MODELS, FAIR_MONTHS)), rng.choice(fallen, lives)], 1)
        for rule, own in raised(z[:, :LOOKS]).items():
            delays = np.where(own[:, -1], own.argmax(1) + 1 - FAIR_MONTHS, np.inf)
            half, most = np.quantile(delays, [0.5, 0.9], method="higher")
            print(f"    months to catch 0.70, {rule}: half {half:g}, nine in ten {most:g}")


def scored(rng, n_rows, kind):
    """People of two groups with a label, and what a model and a slightly better original say."""
    groups = (rng.random(n_rows) < 0.3).astype(int)
    truth = 1.5 * rng.normal(size=n_rows) - 0.6 * groups
    raws = [truth + noise * rng.normal(size=n_rows) for noise in (0.5, 0.2)]
    if kind == "regression":
        task, said = Task(), map(Predictions, raws)
        labels = truth + rng.lognormal(0, 0.7, n_rows)
    else:
        task, labels = Task((0, 1), 1), (rng.random(n_rows) < expit(truth)).astype(int)
        said = (Predictions((raw > 0).astype(int), expit(raw)) for raw in raws)
    return Outcomes(task, labels, np.ones(n_rows), *said), Attribute("group", groups, (0, 1))


def false_alarms(rng, metric, n_rows, count=MONTHS_DRAWN, population=1_000_000):
    """The share of models that raise an alarm, if the limit is the population's own value."""
    kind = METRICS[metric].tasks[0]

    def measured(size):
        rows, groups = scored(rng, size, kind)
        return measure(metric, rows, groups if "groups" in METRICS[metric].needs else None)

    true = measured(population).interval(0.05).value
    limit = fairtrim.Constraint(metric, (0, true) if METRICS[metric].side == "range" else true)
    z = np.array([z_scores(measured(n_rows), limit) for _ in range(count)])
    return raised(rng.choice(z, (MODELS, LOOKS)))["alarm"][:, -1].mean()


def every_limit():
    rng = np.random.default_rng(0)
    for metric in (name for name in METRICS if name != STABILITY):
        worst = max(false_alarms(rng, metric, n_rows) for n_rows in (100, 1000))
        show(f"false alarms at the limit itself, {metric}", worst, 0.05)


def stability():
    """Each limit is the true index, so that either verdict is as wrong as it can be."""
    rng, tenths = np.random.default_rng(0), np.r_[0, 0.01, 0.09, [0.1] * 8, 0.09, 0.01, 0, 0]
    tilt = np.linspace(-1, 1, len(tenths))
    cases = {
        "no shift": (tenths, tenths),
        "a small tilt": (tenths, tenths * np.exp(0.6 * tilt)),
        "a large tilt": (tenths, tenths * np.exp(1.2 * tilt)),
        "new missing values": (tenths, tenths + 0.03 * (tilt == 1)),
        "two values": (np.array([0.7, 0.3, 0]), np.array([0.5, 0.5, 0])),
        "a rare value fades": (np.array([0.97, 0.03, 0]), np.array([0.997, 0.003, 0])),
    }
    worst = np.zeros(3)
    for then, now in cases.values():
        now = now / now.sum()
        true = (now - then) @ np.log((now + 1e-4) / (then + 1e-4))
        for n_rows in (50, 300, 2000, 20_000):
            shares = rng.multinomial(n_rows, now, MODELS) / n_rows
            found = Stability(then[None], shares, np.full(shares.shape, n_rows), np.array([[1e9]]))
            _, low, high = found.ends(0.05)
            limit = fairtrim.Constraint(STABILITY, max(true, 1e-9))
            z = rng.choice(z_scores(Measurement(STABILITY, found), limit), (MODELS, LOOKS, 1))
            alarms = raised(z)["alarm"][:, -1].mean()
            worst = np.maximum(worst, [np.mean(high < true), np.mean(low > true), alarms])
    show("population_stability: false met, worst of 24 cases", worst[0], 0.05)
    show("population_stability: false not_met, worst of 24 cases", worst[1], 0.05)
    show("population_stability: false alarms, worst of 24 cases", worst[2], 0.05)


def million(n_rows=1_000_000):
    X, y, _ = census("nationwide")
    fit, rest = np.split(np.random.default_rng(0).permutation(len(y)), [10_000])
    model = HistGradientBoostingClassifier(random_state=0).fit(X.iloc[fit], y[fit])
    small = fairtrim.compress(model, X.iloc[fit], max_nodes=256, progress=False)
    drawn = np.random.default_rng(1).choice(rest, n_rows)
    X, y = X.iloc[drawn].reset_index(drop=True), y[drawn]
    groups = pd.DataFrame({"sex": X["SEX"], "race": X["RAC1P"].clip(upper=3)})
    start = time.process_time()
    fairtrim.review(
        small, X, y, original=model, sensitive_features=groups, attributes="each",
        units=np.arange(n_rows), period=np.arange(n_rows) * LOOKS // n_rows,
        limits={"adverse_impact_ratio": 0.8, "accuracy_loss": 0.01, "population_stability": 0.1},
    ).text(".html")  # fmt: skip
    show(f"review of {n_rows:,} rows and its page, CPU", time.process_time() - start, 60, "s")
    peak = Job("benchmark", Path(), {}, {}).usage()["max_rss_mb"] * 2**20 / 1e9
    show("peak memory of the process", peak, 2, "GB")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (million, alarm, every_limit, stability)}
    for name in sys.argv[1:] or parts:
        parts[name]()
