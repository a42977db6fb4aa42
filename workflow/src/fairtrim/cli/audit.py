"""`fairtrim audit`: the review of a table of predictions, or of a saved model."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import fisher_exact

from fairtrim.api.predictions import top_share
from fairtrim.cli import outputs, tables, targets
from fairtrim.cli.audit_reference import columns_against_reference
from fairtrim.cli.flags import AuditFlags
from fairtrim.cli.messages import with_flags
from fairtrim.cli.settings import dataset_keys, for_columns, read_limits
from fairtrim.common.messages import listed
from fairtrim.data.keys import Spec, find, fold
from fairtrim.data.labels import read_outcomes
from fairtrim.data.table_reader import typed_table
from fairtrim.data.values import distinct, kind_of
from fairtrim.metrics.constraint import Constraint, check_measurable
from fairtrim.metrics.outcomes import Outcomes, Predictions
from fairtrim.metrics.table import METRICS
from fairtrim.reviews.document import Review, build_review
from fairtrim.rows.positive_label import reaches
from fairtrim.rows.rows import Rows
from fairtrim.rows.task import Task

_TASK = Task((0, 1), pos_label=1)


def run(flags: AuditFlags) -> str | None:
    """Review the predictions, and return the status of the limits."""
    _check_source(flags)
    spec = dataset_keys(replace(flags, target=flags.target or "no target"))  # a study needs one
    spec, limits = (
        {k: v for k, v in spec.items() if k != "target" or flags.target},
        read_limits(flags),
    )
    spec |= {"period": flags.period} if flags.period else {}
    if losses := [each.metric for each in limits if "reference" in METRICS[each.metric].needs]:
        raise ValueError(f"{losses[0]} compares two models, and an audit has one. Limit accuracy.")
    files = outputs.Files(flags.report, flags.json)
    outputs.check(files, [flags.table, flags.model, flags.reference_table])
    if flags.model:
        from fairtrim.cli.audit_model import review_of_model  # loads skops and the adapters

        review = review_of_model(flags, spec, limits)
    else:
        review = _review_of_columns(flags, spec, limits)
    return outputs.publish(lambda scratch: review, files, flags.details)


def _check_source(flags: AuditFlags) -> None:
    """The decisions must come from one place."""
    columns = [name for name in (flags.prediction, flags.score) if name]
    if bool(columns) == bool(flags.model):
        raise ValueError(
            "Name the predictions' column with --prediction, --score or both, or else give --model."
        )
    if columns and (flags.features or flags.drop) and not flags.reference_table:
        raise ValueError(
            "`features` and `drop` choose the columns of a --model or a --reference-table."
        )
    for key in ("decision_threshold", "select_top"):
        if flags.prediction and getattr(flags, key) is not None:
            raise ValueError(f"--prediction holds decisions already: give `{key}` or it.")
    if flags.target and fold(flags.target) in map(fold, columns):
        raise ValueError(f"Column {flags.target!r} cannot be both `target` and a prediction.")


def _review_of_columns(flags: AuditFlags, spec: Spec, limits: list[Constraint]) -> Review:
    named = {"prediction": flags.prediction, "score": flags.score}
    given = {key: name for key, name in named.items() if name}
    check_measurable(limits, _TASK, scores="score" in given, bins=True)
    of_inputs, spec = spec, {**spec, **given, "features": list(given.values())}
    table = typed_table(tables.cells_of(flags.table, spec), spec)
    part, positive = tables.usable_rows(table, spec, needs_labels=False), spec.get("positive")
    columns = {key: _complete(table.frame, name) for key, name in given.items()}
    # Without labels, --positive and --favorable-label name values of the predictions.
    naming = part if len(part.target) else replace(part, target=_outcomes_named_by(columns))
    target = targets.positive_or_not([naming], positive)
    scores = _probabilities(columns["score"]) if flags.score else None
    threshold = None if flags.prediction else spec.get("decision_threshold", 0.5)
    notes: list[str] = []
    if scores is not None and flags.select_top:
        threshold = top_share(_TASK, flags.select_top, scores, part.weights)[0].threshold
    if scores is not None and threshold is not None:
        decisions = reaches(scores, threshold)
    else:
        decisions, notes = _decisions(columns["prediction"], naming.target, positive)
    labels = np.full(len(decisions), -1)
    if naming is part:
        labels, known = target.of_every_row([part]), part.labelled
        if flags.prediction:
            notes += _upside_down(columns["prediction"][known], decisions[known], target)
        notes += target.warnings

    favorable = targets.favorable_class([naming], target, flags.favorable_label)
    task = replace(_TASK, favorable_label=favorable)
    given_rows = None, None, part.groups, part.weights, tables.units_of([part], spec)
    rows = Rows.read(
        task, *given_rows, attributes=flags.attributes, needs_labels=False, n_rows=len(labels)
    )
    rows = replace(rows, labels=labels)
    outcomes = Outcomes.of(rows, task, Predictions(decisions.astype(int), scores))
    files = {"table": part.described}
    if flags.reference_table:
        binned, files["reference"], lacking = columns_against_reference(flags, of_inputs, part)
        outcomes, notes = replace(outcomes, binned=binned), [*notes, *lacking]
    return build_review(
        outcomes,
        rows.attributes,
        constraints=for_columns(limits, part.groups),
        confidence=flags.confidence,
        min_group_size=flags.min_group_size,
        seed=flags.seed,
        periods=tables.periods_of(part, spec),
        command="audit",
        facts={
            "positive": target.meaning,
            "favorable": flags.favorable_label,
            "predictions": {key: column.name for key, column in columns.items()},
            "decision_threshold": threshold,
            "files": files,
            "arguments": outputs.arguments(flags),
        },
        warnings=[*table.warnings, *notes],
        reword=with_flags,
    )


def _outcomes_named_by(columns: dict[str, pd.Series]) -> pd.Series:
    """The predictions, or if there are only scores, 0 and 1: a score is the probability of 1."""
    if (column := columns.get("prediction")) is None:
        return pd.Series([0, 1], name=f"the outcome that {columns['score'].name} scores")
    if _has_shares(column):
        raise ValueError(f"Column {column.name!r} holds probabilities. Name it with --score.")
    is_0_1 = kind_of(column) == "number" and column.isin([0, 1]).all()
    return pd.Series([0, 1], name=column.name) if is_0_1 else column


def _complete(frame: pd.DataFrame, name: str) -> pd.Series:
    column = frame[find(name, frame)]
    if missing := column.isna().sum():
        raise ValueError(
            f"Column {column.name!r} is empty in {missing:,} of {len(column):,} rows. To audit "
            f"the others, add --where '{column.name}={{not: []}}'."
        )
    return column


def _decisions(column: pd.Series, target: pd.Series, positive: Any) -> tuple[NDArray, list[str]]:
    if _has_shares(column) and not _has_shares(target):
        raise ValueError(f"Column {column.name!r} holds probabilities. Name it with --score.")
    return read_outcomes(column, target, positive, f"Column {column.name!r} has")


def _upside_down(column: pd.Series, decisions: NDArray, target: targets.Target) -> list[str]:
    """A warning if the decisions go against the labels more than chance allows."""
    counts = np.bincount(2 * target.numbers + decisions, minlength=4).reshape(2, 2)
    if fisher_exact(counts, "less").pvalue > 0.001:
        return []
    return [
        f"The predictions are worse than chance, so column {column.name!r} may be read upside "
        f"down: {listed(distinct(column[decisions]), 5)} is taken for {target.meaning!r}. A forest "
        "that fairtrim prune fitted predicts 1 for the positive label: audit it with --model."
    ]


def _has_shares(column: pd.Series) -> bool:
    return kind_of(column) == "number" and column.between(0, 1, "neither").any()


def _probabilities(column: pd.Series) -> NDArray:
    strays = column[~column.between(0, 1)] if kind_of(column) == "number" else column
    if len(strays):
        raise ValueError(
            f"--score takes probabilities from 0 to 1, and column {column.name!r} has "
            f"{listed(distinct(strays), 5)}."
        )
    return column.to_numpy(None if column.dtype.kind == "f" else float)
