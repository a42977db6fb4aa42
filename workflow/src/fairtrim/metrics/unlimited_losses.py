"""Warnings of what a model lost against its original, where no limit was watching."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from fairtrim.metrics.constraint import Constraint, pair, why_unmeasurable
from fairtrim.metrics.estimates import Sampling
from fairtrim.metrics.intervals import SHOWN_ALPHA
from fairtrim.metrics.measurement import judged_groups, measurable, measure
from fairtrim.metrics.outcomes import Outcomes
from fairtrim.metrics.scores import SCORERS, loss
from fairtrim.metrics.table import METRICS
from fairtrim.rows.attributes import Attribute

#: The loss that is material: in points where more is better, else as a share of the original's.
MATERIAL = {
    "accuracy": 0.02,
    "balanced_accuracy": 0.03,
    "auc": 0.02,
    "log_loss": 0.25,
    "recall": 0.1,
    "precision": 0.1,
    "rmse": 0.05,
}
#: A limit on a key also watches these.
_ALSO = {"r2": "rmse"}
#: Five points of a rate, or a twentieth of a gap in regression.
_MATERIAL_GAP = 0.05


def material_losses(rows: Outcomes, constraints: Sequence[Constraint]) -> Iterator[str]:
    """One warning that names each score without a limit whose loss is material and beyond noise."""
    if rows.reference is None or not rows.has_labels:
        return
    reference, rows = rows.reference, rows.labelled
    limited = {each.metric.removesuffix("_loss") for each in constraints}
    limited |= {each.metric for each in constraints} | {_ALSO.get(name, name) for name in limited}
    sampling, found = Sampling.of(rows), []
    for name, material in MATERIAL.items():
        if name in limited or why_unmeasurable(name, rows.task, scores=rows.has_scores):
            continue
        scorer, more_is_better = SCORERS[name]
        (lost,), (least,), _ = sampling.linearised(*loss(name, rows)).ends(SHOWN_ALPHA)
        old = scorer(rows, reference).value
        if least > 0 and lost > material * (1 if more_is_better else old):
            new = old - lost if more_is_better else old + lost
            words = "AUC" if name == "auc" else name.replace("_", " ")
            found.append(
                f"{words} {'fell' if more_is_better else 'rose'} from {old:.3g} to {new:.3g}"
            )
    if found:
        yield f"Worse than the original, and not limited: {'; '.join(found)}."


def wider_gaps(
    rows: Outcomes,
    constraints: Sequence[Constraint],
    attributes: Sequence[Attribute],
    min_group_size: float,
) -> Iterator[str]:
    """One warning that names each gap without a limit that grew materially and beyond noise."""
    if rows.reference is None:
        return
    limited = {(c.metric, each.name) for c, each in pair(constraints, attributes) if each}
    original, found = replace(rows, model=rows.reference), []
    for attribute in attributes:
        judged = judged_groups(rows, attribute, min_group_size)
        for name in measurable(rows):
            if "groups" not in (metric := METRICS[name]).needs or (name, attribute.name) in limited:
                continue
            old = measure(name, original, attribute, judged).interval(SHOWN_ALPHA).value
            new, low, high = measure(name, rows, attribute, judged).interval(SHOWN_ALPHA)
            is_worse = high < old if metric.side == "floor" else low > old
            if is_worse and abs(new - old) > _MATERIAL_GAP * (1 if metric.most == 1 else old):
                words = name.replace("_", " ")
                found.append(f"{words} for {attribute.name} went from {old:.3g} to {new:.3g}")
    if found:
        yield f"Less fair than the original, and not limited: {'; '.join(found)}."
