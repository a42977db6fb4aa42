"""Small models beside the original, on rows that played no part in making them."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from fairtrim.compression.request import Request
from fairtrim.compression.rows import Rows
from fairtrim.ensemble.registry import adapter_of
from fairtrim.ensemble.source import Source
from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.metrics.certificate import Certificate, judge
from fairtrim.metrics.constraint import Constraint, pair
from fairtrim.metrics.forecast import forecast
from fairtrim.metrics.limits import LIMITS
from fairtrim.metrics.measurement import judged_groups, measure
from fairtrim.metrics.outcomes import Outcomes, Predictions
from fairtrim.rows.task import Task

#: Without a confidence, a smaller or fairer model is taken if it has a standard error to spare.
ONE_STANDARD_ERROR = 0.84
_SEEN = (
    "The model seems to have been fitted on the rows of X, so it looks better on those that were "
    "set aside than it is on new people. "
)


class Judge:
    """Holds the test rows, and the original's predictions for them."""

    def __init__(self, source: Source, rows: Rows, request: Request) -> None:
        self.source, self.rows, self.request = source, rows, request
        self.matrix = source.tree_model.inputs.matrix(rows.X)
        self.original, self.is_stand_in = self._predictions(source.scores(rows.X)), False

    def forecast(self) -> str | None:
        """A warning if these rows are too few to certify the limits."""
        request = self.request
        return forecast(
            self._outcomes(self.original),
            request.constraints,
            self.rows.attributes,
            n_rows=len(self.rows),
            confidence=request.confidence,
            min_group_size=request.min_group_size,
        )

    def replace_original(self, others: Rows) -> None:
        """For an original that was fitted on the test rows: compare with a copy that was not."""
        if not any("reference" in LIMITS[c.metric].needs for c in self.request.constraints):
            self.original = None
            return
        task, model = self.source.task, self.source.model
        if not hasattr(model, "fit"):
            warnings.warn(f"{_SEEN}Pass new rows as X_test and y_test.", stacklevel=2)
            return
        y = np.array(task.classes)[others.labels] if task.classes else others.labels
        copy = clone(model).fit(others.X, y)
        self.original = self._predictions(adapter_of(copy).scores(copy, self.rows.X))
        self.is_stand_in = True

    def choose(self, models: Sequence[TreeModel]) -> tuple[TreeModel, Certificate]:
        """The last model before the first failure, or else the first one, and its certificate.

        The order was fixed without these rows, so trying many models costs no confidence. All that
        pass are certified at once, so to `optimize` the fairest of them is taken.
        """
        confidence, passed = self.request.confidence, []
        for model in models if models[1:] else ():
            if self._certificate(model, confidence or ONE_STANDARD_ERROR).status != "met":
                break
            passed.append(model)
        chosen = passed[-1] if passed else models[0]
        if passed and (gap := self.request.optimize):
            gaps = np.array([self.estimates(model)[gap] for model in passed])
            fairness = gaps if LIMITS[gap].side == "floor" else -gaps
            chosen = passed[np.nan_to_num(fairness, nan=-np.inf).argmax()]
        certificate = self._certificate(chosen, confidence)
        return chosen, _against_stand_in(certificate) if self.is_stand_in else certificate

    def estimates(self, model: TreeModel) -> dict[str, float]:
        """The main scores, and each limited metric for the attribute on which it is worst."""
        rows, request = self._outcomes(self._predict(model)), self.request
        names = ("accuracy", "auc", "log_loss") if rows.task.classes else ("rmse", "r2")
        asked = [*(Constraint(name, 0) for name in names), *request.constraints, *request.steered]
        found: dict[str, list[float]] = {}
        for constraint, attribute in pair(asked, self.rows.attributes):
            judged = judged_groups(rows, attribute, request.min_group_size) if attribute else None
            value = measure(constraint.metric, rows, attribute, judged).interval(0.05).value
            found.setdefault(constraint.metric, []).append(value)
        return {
            name: float((np.min if LIMITS[name].side == "floor" else np.max)(values))
            for name, values in found.items()
        }

    def _certificate(self, model: TreeModel, confidence: float | None) -> Certificate:
        return judge(
            self._outcomes(self._predict(model)),
            self.request.constraints,
            self.rows.attributes,
            confidence=confidence,
            min_group_size=self.request.min_group_size,
        )

    def _predict(self, model: TreeModel) -> Predictions:
        return _predictions(model.task, model.ensemble.scores(self.matrix))

    def _predictions(self, scores: NDArray) -> Any:
        task, share = self.request.task, self.request.select_top
        task = task.selecting(share, scores, self.rows.weights) if share else task
        return _predictions(task, scores)

    def _outcomes(self, model: Predictions) -> Outcomes:
        rows = self.rows
        return Outcomes(
            self.request.task, rows.labels, rows.weights, model, self.original, rows.units
        )


def _predictions(task: Task, scores: NDArray) -> Predictions:
    return Predictions(task.decide(scores), scores if task.classes else None)


def _against_stand_in(certificate: Certificate) -> Certificate:
    """A comparison with a copy that had fewer rows cannot show a limit met for the original."""
    table = certificate.table.copy()
    compared = ["reference" in LIMITS[metric].needs for metric in table["metric"]]
    table.loc[(table["status"] == "met") & np.array(compared), "status"] = "inconclusive"
    note = (
        f"{_SEEN}A copy that was fitted without them stood in for it, so a limit on the loss is "
        "at best inconclusive. To certify it, pass new rows as X_test and y_test."
    )
    status = "inconclusive" if certificate.status == "met" else certificate.status
    return replace(certificate, status=status, table=table, warnings=[note, *certificate.warnings])
