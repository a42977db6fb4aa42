"""The numbers of a model review: one model's predictions, alone or beside the original's.

Each number comes as `{"value", "low", "high"}`, under `model` and, with two models, under
`unpruned` and `change` too. An undefined one is None.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairtrim.metrics.certificate import Certificate
from fairtrim.metrics.confusion import confusion
from fairtrim.metrics.constraint import Constraint
from fairtrim.metrics.definitions import why_undefined
from fairtrim.metrics.degenerate import gave_up
from fairtrim.metrics.estimates import Sampling
from fairtrim.metrics.gap_change import gap_change
from fairtrim.metrics.intervals import SHOWN_ALPHA, SHOWN_CONFIDENCE, Interval
from fairtrim.metrics.measurement import judged_groups, measurable, measure, why_not_on
from fairtrim.metrics.names import GAP_RATES
from fairtrim.metrics.outcomes import Outcomes, Predictions
from fairtrim.metrics.scores import SCORERS, loss
from fairtrim.metrics.table import METRICS
from fairtrim.reviews.agreement import gaps_by_rate, joint_scores
from fairtrim.reviews.drift import drift_numbers
from fairtrim.reviews.groups import (
    Figure,
    group_table,
    intervals_in,
    mean_figures,
    probability_figures,
    rate_figures,
    share_ends,
    sides_of,
    swap_columns,
)
from fairtrim.rows.attributes import Attribute, columns_of, cross

_BINS = 10


def review_numbers(
    rows: Outcomes,
    attributes: Sequence[Attribute],
    certificate: Certificate | None,
    min_group_size: float,
) -> dict[str, Any]:
    """The verdict, `metrics`, `attributes`, `groups` and `calibration` of a review.

    `attributes` has each column and their crossing. `groups`, and the gaps among `metrics`, are
    those of the crossing, unless it has too many groups.
    """
    columns = columns_of(attributes)
    if empty := [each.name for each in (*columns, *attributes) if not each.groups]:
        raise ValueError(f"No row has a known group in the sensitive attribute {empty[0]!r}.")
    crossed = [each for each in attributes if len(columns_of([each])) == len(columns)]
    if columns and not crossed:
        with suppress(ValueError):  # too many groups
            crossed = [each for each in [cross(columns)] if each.groups]
    shown = {each.name: each.whole for each in (*columns, *attributes, *crossed)}
    sections = {name: _section(rows, each, min_group_size) for name, each in shown.items()}
    main = sections[crossed[0].name] if crossed else {"gaps": {}, "undefined": {}, "groups": []}
    levelled = {each.key: each for each in (*attributes, *columns) if each.named or not each.parts}
    metrics = _scores(rows)
    has_positive = rows.task.positive is not None
    limits = _limits(certificate) if certificate else []
    return plain(
        {
            "status": certificate and certificate.status,
            "limits_met": certificate and certificate.status == "met",
            "certificate": certificate and certificate_numbers(certificate),
            "limits": limits,
            "one_class": certificate.one_class if certificate else gave_up(rows, []),
            "confidence": SHOWN_CONFIDENCE,
            "min_group_size": min_group_size,
            "task": rows.task.kind,
            "labelled_rows": rows.labelled.n_rows,
            "unlabelled_rows": rows.n_rows - rows.labelled.n_rows,
            "seen": rows.seen,
            "weighted": np.ptp(rows.weights[rows.weights > 0]) > 0,
            "units": None if rows.units is None else len(np.unique(rows.units[rows.weights > 0])),
            "metrics": metrics | main["gaps"],
            "undefined": main["undefined"],
            "groups": main["groups"],
            "attributes": list(sections.values()),
            "swaps": _swaps(rows),
            "joint_scores": joint_scores(rows),
            "gaps_by_rate": gaps_by_rate(rows, list(levelled.values()), min_group_size),
            "drift": drift_numbers(rows),
            "calibration": {
                side: _calibration(rows.labelled, said)
                for side, said in sides_of(rows).items()
                if has_positive and rows.has_labels and said.scores is not None
            },
        }
    )


def certificate_numbers(certificate: Certificate) -> dict[str, Any]:
    """A certificate in JSON's types."""
    found = {"verdict": certificate.verdict, "rows_needed": certificate.rows_needed}
    table = [finding._asdict() for finding in certificate.findings]
    fields = {name: value for name, value in vars(certificate).items() if name != "findings"}
    return plain(fields | found | {"table": table, "limits": _limits(certificate)})


def limit_entry(constraint: Constraint) -> dict[str, Any]:
    """What a limit asks."""
    low, high = constraint.span
    return {
        "metric": constraint.metric,
        "attribute": constraint.attribute,
        **({"comparison": constraint.comparison} if constraint.comparison else {}),
        **({"at_least": low} if low > -np.inf else {}),
        **({"at_most": high} if high < np.inf else {}),
    }


def plain(value: Any) -> Any:
    """In JSON's types. A number that is undefined or infinite is None."""
    if isinstance(value, Interval):
        return plain(value._asdict()) if np.isfinite(value.value) else None
    if isinstance(value, Mapping):
        return {key if isinstance(key, str) else str(key): plain(v) for key, v in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    if isinstance(value, Constraint):
        return plain(vars(value))
    if isinstance(value, float):
        return value if np.isfinite(value) else None
    return value if isinstance(value, str | int | None) else str(value)


def _scores(rows: Outcomes) -> dict[str, Figure]:
    """The metrics over all rows."""
    sampling = Sampling.of(rows)
    metrics = _scores_of_labels(rows.labelled) if rows.has_labels else {}
    if not why_not_on("rank_correlation", rows):
        found = measure("rank_correlation", rows).interval(SHOWN_ALPHA)
        metrics["rank_correlation"] = {"model": found}
    if not rows.task.classes:
        return metrics | {"mean_prediction": mean_figures(rows, sampling)[0]}
    if rows.task.positive is not None:
        metrics["selection_rate"] = rate_figures(rows, sampling, "selection_rate")[0]
    if rows.reference:
        changed = rows.model.decisions != rows.reference.decisions
        metrics["flipped"] = {"model": intervals_in(share_ends(sampling, changed))[0]}
    return metrics


def _scores_of_labels(rows: Outcomes) -> dict[str, Figure]:
    if not rows.task.classes:
        return {name: _linearised(rows, name) for name in ("rmse", "r2")}
    metrics = {name: _linearised(rows, name) for name in ("accuracy", "balanced_accuracy")}
    if rows.has_scores:
        metrics |= {name: _linearised(rows, name) for name in ("auc", "log_loss")}
    if rows.has_scores and rows.task.kind == "binary":
        metrics["ks"] = _measured(rows, "ks")
        if rows.reference:
            metrics["ks"]["change"] = measure("ks_loss", rows).interval(SHOWN_ALPHA).negated()
    if rows.task.positive is not None:
        of_positive = probability_figures(rows, rows.weights > 0)
        if rows.task.kind == "multiclass":
            of_positive.pop("auc", None)
        metrics |= of_positive
        sampling, rates = Sampling.of(rows), {"recall": "tpr", "precision": "precision"}
        metrics |= {name: rate_figures(rows, sampling, rate)[0] for name, rate in rates.items()}
    return metrics


def _swaps(rows: Outcomes) -> dict[str, Any] | None:
    """The changed decisions of everybody, under the keys that a group has them."""
    if not rows.reference or rows.task.positive is None:
        return None
    everybody = Attribute("everybody", np.zeros(len(rows.weights), np.intp), ("",))
    return {name: own for name, (own,) in swap_columns(rows, everybody).items()}


def _linearised(rows: Outcomes, name: str) -> Figure:
    """One of `SCORERS`."""
    figure = _measured(rows, name)
    if rows.reference:
        (lost,) = intervals_in(Sampling.of(rows).linearised(*loss(name, rows)).ends(SHOWN_ALPHA))
        figure["change"] = lost.negated() if SCORERS[name][1] else lost
    return figure


def _measured(rows: Outcomes, name: str, *groups: Any) -> Figure:
    return {
        side: Interval(*measure(name, replace(rows, model=said), *groups).interval(SHOWN_ALPHA))
        for side, said in sides_of(rows).items()
    }


def _section(rows: Outcomes, attribute: Attribute, min_group_size: float) -> dict[str, Any]:
    """One attribute's gaps and groups."""
    judged = judged_groups(rows, attribute, min_group_size)
    reasons: dict[str, str] = {}
    names = [name for name in measurable(rows) if "groups" in METRICS[name].needs]
    if rows.task.classes and not rows.has_scores:
        names = [name for name in names if name in GAP_RATES]
    gaps = {name: _measured(rows, name, attribute, judged) for name in names}
    if rows.task.classes:
        for name in gaps.keys() & GAP_RATES if rows.reference else ():
            gaps[name]["change"] = gap_change(name, rows, attribute, judged, SHOWN_ALPHA)
        groups = attribute.codes + 1, len(attribute.groups) + 1
        for own in (rows.labelled, rows):
            counts = confusion(own.actual, own.selected(own.model), *groups, own.weights)[1:]
            reasons = why_undefined(counts, attribute.texts, None, min_group_size) | reasons
    return {
        "name": attribute.name,
        "columns": [column.name for column in columns_of([attribute])],
        "unknown": np.count_nonzero(rows.weights[attribute.codes < 0]),
        "gaps": gaps,
        "undefined": {
            name: reasons[name]
            for name, gap in gaps.items()
            if name in reasons and np.isnan(gap["model"].value)
        },
        "groups": group_table(rows, attribute, judged),
    }


def _limits(certificate: Certificate) -> list[dict[str, Any]]:
    """The certificate's rows."""
    limits = []
    for row in certificate.findings:
        constraint, estimate = row.constraint, Interval(row.value, row.low, row.high)
        low, high = constraint.span
        limits.append(
            {
                **limit_entry(constraint),
                "estimate": estimate,
                "met": row.status == "met",
                "within_noise": any(estimate.low <= end <= estimate.high for end in (low, high))
                and not (constraint.room(np.array(estimate[1:])) >= 0).all(),
                "status": row.status,
                "rows_needed": row.rows_needed,
            }
        )
    return limits


def _calibration(rows: Outcomes, model: Predictions) -> dict[str, Any]:
    """Ten bins of equal width, and their mean distance from the diagonal."""
    scores = rows.positive_scores(model)
    bins: NDArray = np.minimum(scores * _BINS, _BINS - 1).astype(np.intp)
    weight, said, seen = (
        np.bincount(bins, rows.weights * v, _BINS) for v in (1, scores, rows.actual)
    )
    sizes = np.bincount(bins[rows.weights > 0], minlength=_BINS)
    observed = intervals_in(share_ends(Sampling.of(rows, bins, _BINS), rows.actual))
    return {
        "expected_error": abs(said - seen).sum() / weight.sum(),
        "bins": [
            {"rows": sizes[n], "predicted": said[n] / weight[n], "observed": observed[n]}
            for n in np.flatnonzero(sizes)
        ],
    }
