"""Which of a saved model's two classes is the positive label."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import mannwhitneyu

from fairtrim.api.compressed import Compressed
from fairtrim.cli.saved_model import has_our_encoder
from fairtrim.common.messages import listed
from fairtrim.data.keys import fold
from fairtrim.data.labels import is_evident, read_outcomes
from fairtrim.data.values import distinct
from fairtrim.ensemble.registry import adapter_of
from fairtrim.ensemble.wrappers import peel
from fairtrim.rows.tables import some_rows

_SCORED_ROWS = 2000


def positive_class(
    model: Any,
    X: Any,
    target: pd.Series,
    label: NDArray,
    positive: Any,
    meaning: str | None,
    words: tuple[Any, ...] | None,
) -> tuple[int, list[str]]:
    """The place of the class that stands for the rows whose `label` is 1, and any warning.

    Classes in the target's own words mean what they say. Codes, such as 0 and 1 beside "good" and
    "bad", may stand for either, and so may the 0 and 1 of a model that fairtrim made. Unless the
    model records that 1 stands for `meaning`, clear scores then settle it. `words` are the classes
    as the user or the model names them, and None for a booster's bare numbers.
    """
    peeled = peel(model)
    member, classes = peeled.members[0], pd.Series(words or peeled.task.classes)
    is_0_1 = list(map(repr, classes.tolist())) == ["0", "1"]
    is_compressed = is_0_1 and isinstance(model, Compressed)
    is_ours = is_compressed or (is_0_1 and has_our_encoder(member))
    fitted_for = getattr(member.estimator, "fairtrim_positive_", None)
    if is_ours and fitted_for == meaning:
        return 1, []

    likely = 1
    warnings: list[str] = []
    if not is_ours or (is_compressed and is_evident(target)):
        found, warnings = read_outcomes(classes, target, positive, "The model predicts")
        if found.sum() != 1:
            raise ValueError(f"`positive` must tell the model's classes {listed(classes)} apart.")
        likely = int(found.argmax())
    shown = _class_that_scores_show(model, X, label)
    if shown is None and words is None and target.nunique() == 2 and not is_evident(target):
        raise ValueError(
            f"The model's classes 0 and 1 have no names, and its scores do not show which of "
            f"{listed(distinct(target))} is 1. Name both in order with `classes`."
        )
    if fitted_for is None and (shown == likely or (shown is None and not is_ours)):
        return likely, warnings

    names = [repr(each) for each in peeled.task.classes]
    if not is_ours and set(map(fold, distinct(classes))) == set(map(fold, distinct(target))):
        return likely, [
            f"The model is worse than chance: it finds class {names[likely]} less probable where "
            f"{meaning}. It may have been fitted on labels with the opposite meaning."
        ]
    place = likely if shown is None else shown
    then = repr(fitted_for) if fitted_for else "the label that was positive when it was fitted"
    basis = "Its scores cannot tell which that is, and" if shown is None else "Going by its scores"
    return place, [
        f"Class {names[1]} of this model stands for {then}. {basis} class {names[place]} is taken "
        f"for {meaning!r}."
    ]


def _class_that_scores_show(model: Any, X: Any, label: NDArray) -> int | None:
    """The class that the model clearly finds more probable where `label` is 1, if there is one."""
    rows = [np.flatnonzero(label == y)[:_SCORED_ROWS] for y in (1, 0)]
    scores = [adapter_of(model).scores(model, some_rows(X, each))[:, 1] for each in rows]
    test = mannwhitneyu(*scores)
    return int(2 * test.statistic > len(rows[0]) * len(rows[1])) if test.pvalue < 0.01 else None
