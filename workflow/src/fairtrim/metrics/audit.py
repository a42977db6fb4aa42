"""How a set of predictions treats each group."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from fairtrim.common.defaults import PYTHON
from fairtrim.common.messages import listed, unknown
from fairtrim.metrics.confusion import CELLS, RATES, confusion, large_enough, rate
from fairtrim.metrics.definitions import all_metrics, overall, why_undefined
from fairtrim.metrics.names import GAP_RATES, GAPS, RATIOS, SIGNED, SIGNED_RATES
from fairtrim.metrics.one_class import gave_up_class
from fairtrim.metrics.outcomes import Outcomes, Predictions
from fairtrim.rows import columns as inputs
from fairtrim.rows.attributes import CROSS, Attribute, columns_of
from fairtrim.rows.positive_label import positive_label
from fairtrim.rows.rows import Rows
from fairtrim.rows.task import Task


@dataclass(frozen=True)
class Audit:
    """The result of `audit`.

    Attributes
    ----------
    metrics : pandas.Series
        Every metric by name; NaN where it is undefined. A gap is the worst of any attribute.
    by_group : pandas.DataFrame
        Counts and rates, one row per group. `count` and `selection_rate` include unlabelled rows.
    undefined : dict
        The reason for each NaN in `metrics`.
    small_groups : list
        Those under `min_group_size`, which are left out of the gaps.
    privileged : object
        The group that the signed metrics compare with, or None.
    pos_label : object
    one_class : bool
        Whether the predictions have given up a class, which makes any difference small.
    by_attribute : dict of Audit
        The audit of each column, and of their crossing unless `attributes` is "each".
    unknown : int
        The rows whose group is missing. They count in the overall metrics, and in no gap.
    """

    metrics: pd.Series
    by_group: pd.DataFrame
    undefined: dict[str, str]
    small_groups: list[Any]
    privileged: Any
    pos_label: Any
    one_class: bool = False
    by_attribute: Mapping[str, "Audit"] | None = None
    unknown: int = 0


def audit(
    y_true: Any = None,
    y_pred: Any = None,
    *,
    sensitive_features: Any,
    attributes: str = PYTHON.attributes,
    pos_label: Any = None,
    sample_weight: Any = None,
    privileged: Any = None,
    min_group_size: float = PYTHON.min_group_size,
) -> Audit:
    """Score predictions overall, per group and between groups.

    Parameters
    ----------
    y_true, y_pred : array-like
        Labels may be None, or missing in some rows, which then count only for selection rates.
    sensitive_features : array-like or table
        Each row's group, in one column or several. A missing value is an unknown group.
    attributes : {"crossed", "each", "both"}
        Whether a gap is between the combinations of several columns, within each column, or both.
        With several attributes, groups are named with their column, as in "race=White".
    pos_label : object, optional
        Needed unless the labels are 0/1, −1/1 or booleans. With more than two classes, rates and
        gaps are of this class against the rest, and the accuracies are over all the classes.
    sample_weight : array-like, optional
    privileged : object, optional
        The group that the signed metrics set against the rest. Of two, by default the larger.
    min_group_size : float
        Groups of less weight are left out of the gaps. Where those are crossed groups, a gap is
        no better than that of any one column, so that nobody vanishes in small cells.

    Returns
    -------
    Audit
        Estimates alone. `certify` tests limits, and `review` gives intervals.

    Examples
    --------
    >>> import fairtrim
    >>> people = {"sex": ["f", "f", "m", "m"], "age": ["old", "young", "old", "young"]}
    >>> found = fairtrim.audit(
    ...     [1, 0, 1, 1], [1, 0, 1, 1], sensitive_features=people, attributes="each"
    ... )
    >>> found.by_group["selection_rate"].to_dict()
    {'sex=f': 0.5, 'sex=m': 1.0, 'age=old': 1.0, 'age=young': 0.5}
    >>> float(found.metrics["adverse_impact_ratio"])
    0.5
    """
    inputs.check_aligned(y_true=y_true, y_pred=y_pred, sensitive_features=sensitive_features)
    if y_pred is None:
        raise TypeError("y_pred must hold the predictions. Without labels, give it by name.")
    actual = None if y_true is None else inputs.as_labels(y_true, "y_true", may_lack=True)
    predicted = inputs.as_labels(y_pred, "y_pred", None if actual is None else len(actual))
    known = predicted[:0] if actual is None else actual[~pd.isna(actual)]
    classes = classes_of(known, predicted)
    pos_label = positive_label(classes, pos_label)
    task = Task(tuple(dict.fromkeys([*classes, pos_label])), pos_label)
    given = Rows.read(
        task,
        None,
        y_true,
        sensitive_features,
        sample_weight,
        attributes=attributes,
        needs_labels=False,
        n_rows=len(predicted),
    )
    if not (judged := given.attributes):
        raise TypeError("sensitive_features must hold each row's group, not None.")
    rows = Outcomes.of(given, task, Predictions(inputs.label_numbers(predicted, classes, "y_pred")))

    holder, group = (judged[0], privileged) if len(judged) == 1 else _holder(judged, privileged)
    audits = {
        each.name: _audit(rows, each, group if each is holder else None, min_group_size)
        for each in (*columns_of(judged), *judged)
    }
    counted = [audits[each.name] for each in judged]
    if judged[-1].parts and (counted[-1].small_groups or counted[-1].unknown):
        columns = (audits[part.name] for part in judged[-1].parts)
        counted += [own for own in columns if len(own.by_group) - len(own.small_groups) > 1]
    found = audits[judged[0].name] if len(judged) == 1 else _joined(judged, audits, holder)
    metrics, undefined = found.metrics.copy(), dict(found.undefined)
    for name in GAPS:
        values = [own.metrics[name] for own in counted]
        metrics[name] = np.min(values) if name in RATIOS else np.max(values)
        if reasons := [own.undefined[name] for own in counted if name in own.undefined]:
            undefined[name] = reasons[0]
    unknown = max(own.unknown for own in counted)
    return replace(
        found, metrics=metrics, undefined=undefined, by_attribute=audits, unknown=unknown
    )


def _audit(rows: Outcomes, attribute: Attribute, privileged: Any, min_group_size: float) -> Audit:
    names, selected = list(attribute.groups), rows.selected(rows.model)
    every = confusion(rows.actual, selected, attribute.codes + 1, len(names) + 1, rows.weights)
    counts = every[1:]
    sizes, judged = counts.sum(1), large_enough(counts, min_group_size)
    reference = inputs.privileged_number(names, sizes * judged, privileged)

    metrics = pd.Series(
        all_metrics(counts, reference, min_group_size) | overall(every), dtype=float
    )
    undefined = why_undefined(counts, names, reference, min_group_size)
    known, of_labelled = rows.labelled, counts
    if known is not rows:
        some = confusion(known.actual, selected, attribute.codes + 1, len(names) + 1, known.weights)
        values, reasons = _of_labelled_rows(some, judged, names, reference)
        metrics[list(values)], of_labelled = list(values.values()), some[1:]
        undefined = {name: why for name, why in undefined.items() if name not in values} | reasons
    if len(rows.task.classes) > 2 and rows.has_labels:
        is_right = known.labels == rows.model.decisions
        right, total = (np.bincount(known.labels, known.weights * own) for own in (is_right, 1))
        metrics["accuracy"] = right.sum() / total.sum()
        metrics["balanced_accuracy"] = np.mean(right[total > 0] / total[total > 0])
        undefined.pop("balanced_accuracy", None)

    columns = {"count": sizes, **dict(zip(CELLS, of_labelled.T, strict=True))}
    columns |= {name: rate(of_labelled, name) for name in RATES}
    columns["selection_rate"] = rate(counts, "selection_rate")
    said = np.bincount(selected, rows.weights, 2)
    due = np.bincount(known.actual, known.weights, 2) if rows.has_labels else said
    by_group = pd.DataFrame(columns, pd.Index(names, name="group", tupleize_cols=False))
    return Audit(
        metrics=metrics,
        by_group=by_group[sizes > 0],
        undefined=undefined,
        small_groups=[names[i] for i in np.flatnonzero(~judged & (sizes > 0))],
        privileged=None if reference is None else names[reference],
        pos_label=rows.task.pos_label,
        one_class=bool(gave_up_class(said, due * (said.sum() / due.sum()), n_rows=rows.n_rows)),
        unknown=int(np.count_nonzero(rows.weights[attribute.codes < 0])),
    )


def _of_labelled_rows(
    every: np.ndarray, judged: np.ndarray, names: list[Any], privileged: int | None
) -> tuple[dict[str, float], dict[str, str]]:
    """The metrics that need labels, from the counts of the rows that have one; and why any is NaN.

    A group without any label does not vanish from a gap, but leaves it undefined.
    """
    counts = every[1:] * judged[:, None]
    values = all_metrics(counts, privileged) | overall(every)
    reasons = why_undefined(counts, names, privileged)
    if lacking := [names[group] for group in np.flatnonzero(judged & ~counts.any(1))]:
        undefined = (*GAPS, *SIGNED) if every.any() else tuple(values)
        values |= dict.fromkeys(undefined, np.array(np.nan))
        reasons |= dict.fromkeys(undefined, f"no true label in {listed(lacking)}")
    rates = GAP_RATES | SIGNED_RATES
    needing = [name for name in values if rates.get(name, (name,)) != ("selection_rate",)]
    found = {name: float(values[name]) for name in needing}
    return found, {name: why for name, why in reasons.items() if np.isnan(found.get(name, 0))}


def _holder(attributes: list[Attribute], privileged: Any) -> tuple[Attribute | None, Any]:
    """The one attribute that has this group, named with or without its column, and the group."""
    if privileged is None:
        return None, None
    name = CROSS.join(map(str, privileged)) if isinstance(privileged, tuple | list) else privileged
    found = [
        (attribute, group)
        for attribute in attributes
        for group, label in zip(attribute.groups, attribute.labels, strict=True)
        if name in (group, label)
    ]
    if len(found) != 1:
        labels = [label for attribute in attributes for label in attribute.labels]
        raise ValueError(unknown("or ambiguous privileged group", privileged, labels))
    return found[0]


def _joined(attributes: list[Attribute], audits: Mapping[str, Audit], holder: Any) -> Audit:
    """The groups of several attributes together. The signed metrics are those of `holder`."""
    found, tables = audits[(holder or attributes[0]).name], []
    small: list[Any] = []
    for attribute in attributes:
        own = audits[attribute.name]
        labels = dict(zip(attribute.groups, attribute.labels, strict=True))
        tables.append(own.by_group.rename(index=labels))
        small += map(labels.get, own.small_groups)
    if holder is None:
        reason = "it compares two groups: name the `privileged` one, or see `by_attribute`"
        metrics = found.metrics.mask(found.metrics.index.isin(SIGNED))
        undefined = found.undefined | dict.fromkeys(SIGNED, reason)
        found = replace(found, metrics=metrics, undefined=undefined, privileged=None)
    return replace(found, by_group=pd.concat(tables), small_groups=small)


def classes_of(actual: np.ndarray, predicted: np.ndarray) -> list[Any]:
    """The labels on either side, unless the two sides plainly speak different languages."""
    true, guessed = pd.unique(actual).tolist(), pd.unique(predicted).tolist()
    strange = [label for label in guessed if label not in true]
    if any(isinstance(label, float) and not label.is_integer() for label in strange):
        raise ValueError("y_pred holds scores, not labels. Apply your decision threshold first.")
    if true and len(true) + len(strange) > 2 and strange and (len(true) <= 2 or strange == guessed):
        raise ValueError(
            f"y_pred has the labels {listed(guessed)}, and y_true has {listed(true)}. "
            "Use the same labels in both."
        )
    return true + strange
