"""The one table of the metrics that can be limited: what each needs, and how it is measured."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from fairtrim.metrics import scores
from fairtrim.metrics.confusion import rate_rows
from fairtrim.metrics.estimates import Estimate, Gap, Rate, Sampling
from fairtrim.metrics.names import GAP_RATES, RATIOS
from fairtrim.metrics.outcomes import Outcomes, Predictions
from fairtrim.metrics.ranking import Separation, SeparationLoss, rank_correlation
from fairtrim.metrics.stability import Stability

CLASSIFICATION = ("binary", "multiclass")
REGRESSION = ("regression",)
#: The tasks in which one number ranks the rows.
ONE_SCORE = ("binary", "regression")
#: Nothing bounds a squared error, so a row not yet seen may have this many times the largest, and
#: more in proportion where there are under 100 rows. That keeps the level with lognormal errors.
_UNSEEN_SQUARE, _FEW_ROWS = 3, 100

#: For a gap, the sampling divides the rows into the groups.
Measure = Callable[[Outcomes, Sampling], Estimate]


@dataclass(frozen=True)
class Metric:
    """What a bound on one metric means, and what it takes to measure it."""

    side: Literal["floor", "ceiling", "range"]
    measure: Measure
    #: Of "labels", "groups", "scores", "reference" (an original model), "positive" (a label) and
    #: "bins" (of earlier rows).
    needs: tuple[str, ...] = ()
    tasks: tuple[str, ...] = CLASSIFICATION
    #: The values that the metric can take.
    least: float = 0
    most: float = 1
    #: The rates by which moving a model's scores can steer it, if any.
    rates: tuple[str, ...] = ()


def gap_rows(name: str, rows: Outcomes, model: Predictions) -> list[Rate]:
    """For each rate that a gap of decisions compares: the rows that count, and among which."""
    selected = rows.favored(model) if name in RATIOS else rows.selected(model)
    return [rate_rows(rate, rows.actual, selected) for rate in GAP_RATES[name]]


def _share(
    side: Literal["floor", "ceiling"], hits: Callable[[Outcomes], NDArray], need: str
) -> Metric:
    return Metric(side, lambda rows, sampling: sampling.share(hits(rows)), (need,))


def _rate(side: Literal["floor", "range"], rate: str, *needs: str) -> Metric:
    def measure(rows: Outcomes, sampling: Sampling) -> Estimate:
        return sampling.share(*rate_rows(rate, rows.actual, rows.selected(rows.model)))

    return Metric(side, measure, ("positive", *needs), rates=(rate,))


def _linearised(score: scores.Score, rows: Outcomes, sampling: Sampling) -> Estimate:
    mean = sampling.linearised(*score)
    if rows.task.classes:
        return mean
    times = _UNSEEN_SQUARE * _FEW_ROWS / mean.rows.clip(1, _FEW_ROWS)
    return replace(mean, step=times * mean.step)


def _score(name: str, *needs: str, **fields: object) -> Metric:
    scorer, more_is_better = scores.SCORERS[name]

    def measure(rows: Outcomes, sampling: Sampling) -> Estimate:
        return _linearised(scorer(rows, rows.model), rows, sampling)

    metric = Metric("floor" if more_is_better else "ceiling", measure, ("labels", *needs))
    return replace(metric, **fields)  # type: ignore[arg-type]


def _loss(name: str, *needs: str, tasks: tuple[str, ...] = CLASSIFICATION) -> Metric:
    def measure(rows: Outcomes, sampling: Sampling) -> Estimate:
        return _linearised(scores.loss(name, rows), rows, sampling)

    most = np.inf if tasks == REGRESSION else 1
    return Metric("ceiling", measure, ("labels", "reference", *needs), tasks, -most, most)


def _rate_gap(name: str) -> Metric:
    def measure(rows: Outcomes, sampling: Sampling) -> Estimate:
        shares = (sampling.share(*each) for each in gap_rows(name, rows, rows.model))
        return Gap(tuple(shares), name in RATIOS)

    rates = GAP_RATES[name]
    needs = ["groups", *["labels"] * (rates != ("selection_rate",))]
    # Between two classes, these differences are the same whichever class is called positive.
    needs += ["positive"] * (name in RATIOS or rates not in (("selection_rate",), ("tpr", "fpr")))
    return Metric("floor" if name in RATIOS else "ceiling", measure, tuple(needs), rates=rates)


def _mean_gap(rate: str, values: Callable[[Outcomes], NDArray], *needs: str) -> Metric:
    def measure(rows: Outcomes, sampling: Sampling) -> Estimate:
        return Gap((sampling.mean(values(rows)),))

    return Metric("ceiling", measure, ("groups", *needs), REGRESSION, most=np.inf, rates=(rate,))


def _changed(rows: Outcomes) -> NDArray:
    assert rows.reference is not None
    return rows.model.decisions != rows.reference.decisions


def _ks_loss(rows: Outcomes, _: Sampling) -> Estimate:
    assert rows.reference is not None
    return SeparationLoss(Separation.of(rows, rows.reference), Separation.of(rows, rows.model))


METRICS = {
    "accuracy": _share("floor", lambda rows: rows.model.decisions == rows.labels, "labels"),
    "balanced_accuracy": _score("balanced_accuracy"),
    "accuracy_loss": _loss("accuracy"),
    "balanced_accuracy_loss": _loss("balanced_accuracy"),
    **{name: _rate_gap(name) for name in GAP_RATES if name != "equalized_odds_sum"},
    "standardized_mean_difference": Metric(
        "ceiling",
        lambda rows, sampling: sampling.standardized(rows.score(rows.model), rows),
        ("groups", "scores"),
        ONE_SCORE,
        most=np.inf,
        rates=("score",),
    ),
    "auc": _score("auc", "scores"),
    "auc_loss": _loss("auc", "scores"),
    "ks": Metric(
        "floor", lambda rows, _: Separation.of(rows, rows.model), ("labels", "scores"), ("binary",)
    ),
    "ks_loss": Metric("ceiling", _ks_loss, ("labels", "reference", "scores"), ("binary",), -1),
    "rank_correlation": Metric(
        "floor",
        lambda rows, sampling: sampling.linearised(*rank_correlation(rows)),
        ("reference", "scores"),
        ONE_SCORE,
        least=-1,
    ),
    "log_loss": _score("log_loss", "scores", most=np.inf),
    "recall": _rate("floor", "tpr", "labels"),
    "precision": _rate("floor", "precision", "labels"),
    "changed_decisions": _share("ceiling", _changed, "reference"),
    "selection_rate": _rate("range", "selection_rate"),
    "mean_prediction_difference": _mean_gap("prediction", lambda rows: rows.model.decisions),
    "mean_error_difference": _mean_gap(
        "error", lambda rows: abs(rows.model.decisions - rows.labels), "labels"
    ),
    "rmse": _score("rmse", tasks=REGRESSION, most=np.inf),
    "rmse_loss": _loss("rmse", tasks=REGRESSION),
    "r2": _score("r2", tasks=REGRESSION, least=-np.inf),
    "r2_loss": _loss("r2", tasks=REGRESSION),
    "population_stability": Metric(
        "ceiling",
        lambda rows, _: Stability.of(rows.binned, rows.weights, rows.unit_weights),
        ("bins",),
        CLASSIFICATION + REGRESSION,
        most=np.inf,
    ),
}
