"""How often a certificate is wrong, in populations whose true value is at the limit.

python -m tests.benchmarks.certificate [SAMPLES_PER_CASE] [Gaps Scores Rankings Means Regression]

The worst of many noisy shares is too high, so the worst cases are run again on new samples.
"""

import sys
from functools import cache, partial
from itertools import product

import numpy as np
from scipy import stats
from scipy.special import expit
from sklearn import metrics

from fairtrim.metrics.certification import status_of
from fairtrim.metrics.constraint import Constraint
from fairtrim.metrics.measurement import measure
from fairtrim.metrics.outcomes import Outcomes, Predictions
from fairtrim.metrics.table import METRICS
from fairtrim.rows.attributes import Attribute
from fairtrim.rows.task import Task

ALPHA, BINARY = 0.05, Task((0, 1), 1)
PARITY, RATIO = "demographic_parity_difference", "adverse_impact_ratio"
ODDS = "equalized_odds_difference"
SIZES = {
    "2 of 30": [30, 30],
    "3,000 and 30": [3000, 30],
    "30 and 3,000": [30, 3000],
    "2 of 2,000": [2000, 2000],
    "4 of 2,000 to 100": [2000, 500, 300, 100],
    "8 of 1,000 to 30": [1000, 1000, 500, 500, 200, 100, 60, 30],
}
#: The metric, and the rates of the first and of the last group. The others lie halfway.
GAPS = [
    (PARITY, 0.02, 0.07),
    (PARITY, 0.02, 0.14),
    (PARITY, 0.3, 0.55),
    (RATIO, 0.025, 0.02),
    (RATIO, 0.1, 0.02),
    (RATIO, 0.6, 0.3),
    (ODDS, 0.95, 0.7),
]
#: "survey" weights are lognormal, and "informative" ones also twice as heavy for selected rows.
#: With "people", each person has one to five equal rows.
DESIGNS = ("equal", "survey", "informative", "people")
#: The log-odds of a label are the first + the second × a normal variable.
LABELS = {"even": (0, 2), "5% positive": (-3.7, 1.4), "almost separable": (-3, 8)}
SCORES = {
    "accuracy": lambda y, p, old: np.mean(y == (p > 0.3)),
    "balanced_accuracy": lambda y, p, old: metrics.balanced_accuracy_score(y, p > 0.3),
    "auc": lambda y, p, old: metrics.roc_auc_score(y, p),
    "log_loss": lambda y, p, old: metrics.log_loss(y, p),
    "recall": lambda y, p, old: metrics.recall_score(y, p > 0.3),
    "precision": lambda y, p, old: metrics.precision_score(y, p > 0.3),
    "selection_rate": lambda y, p, old: np.mean(p > 0.3),
    "changed_decisions": lambda y, p, old: np.mean((p > 0.3) != (old > 0.3)),
    "ks": lambda y, p, old: stats.ks_2samp(p[y == 1], p[y == 0], method="asymp").statistic,
    "rank_correlation": lambda y, p, old: stats.spearmanr(p, old).statistic,
}
for _name in ("accuracy", "balanced_accuracy", "auc", "ks"):
    SCORES[f"{_name}_loss"] = lambda y, p, old, f=SCORES[_name]: f(y, old, old) - f(y, p, old)
ERRORS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "Laplace": lambda rng, n: rng.laplace(size=n),
    "lognormal": lambda rng, n: rng.lognormal(0, 0.8, n),
}


def gap_case(sizes, gap, design):
    """The metric, its true value, and a function that draws a sample."""
    metric, first, last = gap
    sizes = SIZES[sizes]
    rates = np.array([first, *[(first + last) / 2] * (len(sizes) - 2), last])
    heavier = 2 if design == "informative" else 1
    of_group = np.repeat(np.arange(len(sizes)), sizes)

    def draw(rng):
        labels = rng.random(len(of_group)) < 0.5
        true = np.where(labels | (metric != ODDS), rates[of_group], 0.1)  # one false positive rate
        said = rng.random(len(of_group)) < true / (true + heavier * (1 - true))
        weights = np.where(said, heavier, 1.0)
        if design in ("survey", "informative"):
            weights *= rng.lognormal(0, 0.75, len(said))
        copies = rng.integers(1, 6, len(said)) if design == "people" else 1
        person = np.repeat(np.arange(len(said)), copies)
        model, units = Predictions(1 * said[person]), person if design == "people" else None
        rows = Outcomes(BINARY, 1 * labels[person], weights[person], model, None, units)
        return rows, Attribute("group", of_group[person], tuple(range(len(sizes))))

    return metric, rates.min() / rates.max() if metric == RATIO else np.ptp(rates), draw


@cache
def population(labels):
    """Labels, a model's probabilities in steps of 0.01 like a forest's, and its original's."""
    rng, (centre, spread) = np.random.default_rng(0), LABELS[labels]
    odds = centre + spread * rng.normal(size=200_000)
    said = expit(odds + rng.normal(0, 0.7, len(odds))).round(2)
    return 1 * (rng.random(len(odds)) < expit(odds)), said, expit(odds)


def score_case(metric, labels, n_rows):
    """The same for a limit over all rows. scikit-learn gives the truth."""
    y, *scores = population(labels)
    if SCORES[metric](y, *scores) < 0:  # no limit demands a gain
        scores.reverse()

    def draw(rng):
        taken = rng.integers(len(y), size=n_rows)
        sides = (Predictions(1 * (own[taken] > 0.3), own[taken]) for own in scores)
        return Outcomes(BINARY, y[taken], np.ones(n_rows), *sides), None

    return metric, SCORES[metric](y, *scores), draw


def standardized_case(sizes, labels, shift, design):
    """The same for the groups' mean scores, whose log-odds are up to `shift` apart."""
    sizes, (centre, spread) = np.array(SIZES[sizes]), LABELS[labels]
    shifts = np.array([0, *[shift / 2] * (len(sizes) - 2), shift])
    of_group = np.repeat(np.arange(len(sizes)), sizes)
    every = expit(centre + spread * (shifts[:, None] + stats.norm.ppf(np.arange(0.5, 1e5) / 1e5)))
    deviation = np.sqrt(np.cov(every.ravel(), aweights=sizes.repeat(every.shape[1]), ddof=0))

    def draw(rng):
        said = expit(centre + spread * (shifts[of_group] + rng.normal(size=len(of_group))))
        weights = rng.lognormal(0, 0.75 * (design == "survey"), len(said))
        copies = rng.integers(1, 6, len(said)) if design == "people" else 1
        person = np.repeat(np.arange(len(said)), copies)
        model = Predictions(1 * (said[person] > 0.3), said[person])
        units = person if design == "people" else None
        rows = Outcomes(BINARY, model.decisions, weights[person], model, None, units)
        return rows, Attribute("group", of_group[person], tuple(range(len(sizes))))

    return "standardized_mean_difference", np.ptp(every.mean(1)) / deviation, draw


def regression_case(metric, errors, n_rows):
    """The same for a model that predicts a number."""
    rng = np.random.default_rng(0)
    said, noise = rng.normal(0, 3, 200_000), ERRORS[errors](rng, 200_000)
    y, truth = said + noise - noise.mean(), {"rmse": metrics.root_mean_squared_error}

    def draw(rng):
        taken = rng.integers(len(y), size=n_rows)
        return Outcomes(Task(), y[taken], np.ones(n_rows), Predictions(said[taken])), None

    return metric, truth.get(metric, metrics.r2_score)(y, said), draw


def limits_at(metric, truth):
    """By the status that would be wrong: a limit that is just broken, and one that just holds."""
    side = METRICS[metric].side
    past = truth + (-1e-6 if side == "ceiling" else 1e-6)
    bounds = {"met": past, "not_met": 2 * truth - past}
    return {s: Constraint(metric, (b, 1) if side == "range" else b) for s, b in bounds.items()}


def statuses(case, n_samples, seed=0):
    """For each sample, the status of both limits."""
    metric, truth, draw = case
    rng, limits = np.random.default_rng(seed), limits_at(metric, truth)
    for _ in range(n_samples):
        found = measure(metric, *draw(rng)).interval(ALPHA, 1, limits["met"].span)
        yield {wrong: status_of(limit, found) for wrong, limit in limits.items()}


def wrong_shares(case, n_samples, seed=0):
    """The share of samples that are wrongly "met", and wrongly "not_met"."""
    found = list(statuses(case, n_samples, seed))
    return {wrong: np.mean([each[wrong] == wrong for each in found]) for wrong in found[0]}


def main(n_samples, names=()):
    def scores(metrics):
        return [partial(score_case, *each) for each in product(metrics, LABELS, (100, 1500))]

    rankings = "ks", "rank_correlation", "ks_loss"
    kinds = {
        "Gaps": [partial(gap_case, *each) for each in product(SIZES, GAPS, DESIGNS)],
        "Scores": scores(name for name in SCORES if name not in rankings),
        "Rankings": scores(rankings),
        "Means": [
            partial(standardized_case, *each)
            for each in product(list(SIZES)[1:5], LABELS, (-0.3, 1), ("equal", "survey", "people"))
        ],
        "Regression": [
            partial(regression_case, *each) for each in product(("rmse", "r2"), ERRORS, (100, 1500))
        ],
    }
    again = 15 * n_samples
    error = 2 * np.sqrt(ALPHA * (1 - ALPHA) / again)
    print(f"The target is at most {ALPHA} in each case. Second runs are good to ±{error:.3f}.")
    for kind in names or kinds:
        cases = kinds[kind]
        shares = [wrong_shares(case(), n_samples, seed) for seed, case in enumerate(cases)]
        for status in ("met", "not_met"):
            own = np.array([found[status] for found in shares])
            print(f"{kind}, false {status}: {own.mean():.4f} in {len(own)} cases. The worst:")
            for number in np.argsort(-own)[:2]:
                second = wrong_shares(cases[number](), again, len(cases) + number)[status]
                print(
                    f"  {own[number]:.3f} of {n_samples:,} samples, then {second:.4f} of "
                    f"{again:,}: {cases[number].args}",
                    flush=True,
                )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 300, sys.argv[2:])
