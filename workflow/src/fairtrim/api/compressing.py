"""One compression: candidates from the training rows, and a verdict from the test rows."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, repeat
from typing import Any

import numpy as np
import pandas as pd

from fairtrim.api.arguments import as_seed, check_count
from fairtrim.api.judging import Judge
from fairtrim.common.defaults import COMPRESS
from fairtrim.compression.candidates import Candidate, Candidates, fit_candidates
from fairtrim.compression.record import NONE_FAIRER, none_fairer
from fairtrim.compression.settings import Settings
from fairtrim.ensemble.source import Source
from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.explanations.shares import measured
from fairtrim.metrics.certificate import Certificate
from fairtrim.metrics.constraint import check_measurable, pair, read_constraints
from fairtrim.rows.rows import Rows
from fairtrim.rows.task import Task
from fairtrim.selection.result import UnmetBoundsWarning

#: `max_nodes` and `max_bytes`.
Size = tuple[Any, Any]


@dataclass(frozen=True, eq=False)
class Result:
    """The chosen model, and the others that were tried."""

    model: TreeModel
    certificate: Certificate | None
    candidates: list[TreeModel]
    table: pd.DataFrame
    uses_groups: bool
    #: Whether the original seems to have been fitted on the rows that it was compressed on.
    seen: bool


def seed_of(params: Any) -> int:
    """The seed of a `Compressed` estimator."""
    return as_seed(COMPRESS.seed if params.random_state is None else params.random_state)


def settings_of(params: Any, task: Task, sizes: Sequence[Size]) -> Settings:
    """The parameters of a `Compressed` estimator, checked against the task and the sizes."""
    if params.select_top is not None and params.decision_threshold is not None:
        raise ValueError("select_top sets the threshold: give it or decision_threshold.")
    settings = Settings(
        task.settled(params.decision_threshold, params.pos_label, params.favorable_label),
        read_constraints(params.constraints),
        params.confidence,
        params.optimize,
        params.select_top,
        bool(params.regrow),
        params.min_group_size,
        None if params.max_rows is None else check_count("max_rows", params.max_rows),
        params.follow,
        params.monotonic_cst,
        params.interaction_cst,
        params.group_use,
    )
    for size in sizes:
        settings.budget(*size)
    return settings


def compress_rows(
    params: Any, source: Source, rows: Rows, test: Rows | None, sizes: Sequence[Size]
) -> list[Result | str]:
    """For each size a result, or why there is none. Only constraints need `test` rows."""
    settings = settings_of(params, source.task, sizes)
    pair([*settings.constraints, *settings.steered], rows.attributes)
    check_measurable(
        settings.constraints, settings.task, labels=bool((test or rows).labelled.any())
    )
    if settings.follow == "labels":
        if not rows.weights[rows.labelled].any():
            raise ValueError('follow="labels" needs the labels y, and these rows have none.')
        check_classes(rows)
    judge = Judge(source, rows, test, settings) if test else None
    if judge and (too_few := judge.forecast()):
        warnings.warn(too_few, stacklevel=2)
    found = fit_candidates(
        source,
        rows,
        settings,
        [settings.budget(*size) for size in sizes],
        n_test_rows=len(test or ()),
        seed=seed_of(params),
        progress=params.progress,
    )
    results = [each.refusal or _result(each, judge, settings, rows.seen) for each in found]
    return _with_shares(results, rows.sample(settings.max_rows, seed_of(params)))


def _with_shares(results: list[Result | str], rows: Rows) -> list[Result | str]:
    """Each chosen model counts the rows that it was fitted on, so that it can explain itself."""

    def counted(result: Result) -> Result:
        matrix = result.model.inputs.lean_matrix(rows.X, result.model.ensemble.precision)
        return replace(result, model=measured(result.model, matrix, rows.weights))

    return [each if isinstance(each, str) else counted(each) for each in results]


def check_classes(rows: Rows) -> None:
    """Refuse labels that are all of one class."""
    labels = rows.labels[rows.labelled & (rows.weights > 0)]
    if len(labels) and labels.dtype.kind != "f" and not np.ptp(labels):
        raise ValueError("The rows to compress on are all of one class.")


def _result(found: Candidates, judge: Judge | None, settings: Settings, seen: bool) -> Result:
    sequence, every = [each.model for each in found.sequence], [*found.others, *found.sequence]
    chosen, certificate, reason, remarks = sequence[0], None, found.reason, {}
    if judge and settings.constraints:
        chosen, certificate, n_passed = judge.choose(sequence)
        remarks = _remarks(sequence, n_passed or certificate.status == "met")
        reason = reason or _reason(sequence, chosen, certificate, settings)
        if reason.startswith(NONE_FAIRER):
            certificate.warnings.append(reason)
        if any(each.model is chosen and not each.keeps_rate for each in found.sequence):
            certificate.warnings.append(
                "Too many rows have the same score to keep the selection rate. Allow more nodes."
            )
        for warning in certificate.warnings:
            warnings.warn(warning, stacklevel=2)
        if certificate.status != "met":
            warnings.warn(certificate.verdict, UnmetBoundsWarning, stacklevel=2)

    def row(each: Candidate) -> dict[str, Any]:
        model, figures = each.model, each.record
        if figures is None:
            figures = judge.estimates(model) if judge else {}
            figures = figures | {"remark": remarks.get(model, "is shown for comparison")}
        sizes = {"n_nodes": model.ensemble.n_nodes, "n_bytes": model.ensemble.n_bytes}
        own = sizes | figures | {"fitted": each.fitted, "chosen": model is chosen}
        return own if remarks else {k: v for k, v in own.items() if k not in ("remark", "fitted")}

    models, table = [each.model for each in every], pd.DataFrame(map(row, every))
    if reason:
        finite = table.replace([np.inf, -np.inf], np.nan)
        candidates = finite.astype(object).where(finite.notna(), None).to_dict("records")
        where = "training" if found.reason else "test"
        chosen = replace(chosen, search={"reason": reason, "rows": where, "candidates": candidates})
    return Result(chosen, certificate, models, table, settings.uses_groups, seen)


def _remarks(sequence: Sequence[TreeModel], n_passed: int) -> dict[TreeModel, str]:
    """What the test rows showed of each model. The tests end at the first failure."""
    words = [*["is shown within the limits"] * n_passed, "is not shown within the limits"]
    return dict(zip(sequence, chain(words, repeat("was not tested")), strict=False))


def _reason(
    sequence: Sequence[TreeModel], chosen: TreeModel, certificate: Certificate, settings: Settings
) -> str:
    """Why a model of the sequence was chosen on the test rows."""
    if certificate.status != "met" and settings.optimize:
        return f"{none_fairer(len(sequence))} Not even the first was shown to meet the limits."
    if certificate.status != "met":
        which = "the only one that was aimed at them" if len(sequence) == 1 else "the likeliest to"
        return f"No model was shown to meet the limits. This one is {which}."
    if settings.optimize and chosen is sequence[0]:
        return none_fairer(len(sequence))
    if len(sequence) == 1:
        return "This one model was tested, and it meets the limits."
    best = "the smallest" if chosen.ensemble.n_nodes < sequence[0].ensemble.n_nodes / 1.2 else ""
    best = "the fairest" if settings.optimize else best or "the least changed"
    return (
        f"{len(sequence)} models were tested in an order that was fixed beforehand, until one "
        f"failed. This is {best} of those that met the limits."
    )
