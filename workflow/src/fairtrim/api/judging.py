"""The choice among a compression's candidates, on rows that played no part in making them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from numpy.typing import NDArray

from fairtrim.api.predictions import top_share
from fairtrim.compression.record import estimates, gap_gained
from fairtrim.compression.settings import Settings
from fairtrim.ensemble.registry import adapter_of
from fairtrim.ensemble.source import Source
from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.ensemble.wrappers import unfitted_copy
from fairtrim.metrics.certificate import Certificate
from fairtrim.metrics.certification import certify_outcomes
from fairtrim.metrics.forecast import forecast
from fairtrim.metrics.outcomes import Outcomes, Predictions
from fairtrim.metrics.table import METRICS
from fairtrim.rows.rows import Rows
from fairtrim.rows.task import Task

#: Without a confidence, a smaller or fairer model is taken if it has a standard error to spare.
ONE_STANDARD_ERROR = 0.84


class Judge:
    """Holds the test rows, and the original's predictions for them."""

    def __init__(self, source: Source, train: Rows, test: Rows, settings: Settings) -> None:
        self.rows, self.settings = test, settings
        self._outcomes = cache(self._outcomes_of)
        trees = source.tree_model
        self.matrix = trees.inputs.lean_matrix(test.X, trees.ensemble.precision)
        scores = source.scores(test.X)
        needs = [METRICS[each.metric].needs for each in settings.constraints]
        # A limit on changed decisions is about the original itself, which no copy can stand for.
        limits_loss = {"labels" in each for each in needs if "reference" in each} == {True}
        if test.seen and limits_loss and hasattr(source.model, "fit") and train.labelled.all():
            # No limit on a loss can be shown now. A copy that has not seen the test rows at least
            # tells which size is likely to keep it.
            copy = unfitted_copy(source.model).fit(train.X, train.y(source.task))
            scores = adapter_of(copy).scores(copy, test.X)
        self.original = _predictions(settings.task, scores)
        if settings.select_top and any("reference" in each for each in needs):
            _, self.original = top_share(settings.task, settings.select_top, scores, test.weights)
        elif settings.select_top:
            task = settings.task.selecting(settings.select_top, scores, test.weights)
            self.original = _predictions(task, scores)

    def forecast(self) -> str | None:
        """A warning if these rows are too few to certify the limits."""
        return forecast(
            Outcomes.of(self.rows, self.settings.task, self.original),
            self.settings.constraints,
            self.rows.attributes,
            n_rows=len(self.rows),
            confidence=self.settings.confidence,
            min_group_size=self.settings.min_group_size,
        )

    def choose(self, models: Sequence[TreeModel]) -> tuple[TreeModel, Certificate, int]:
        """The last model before the first failure, its certificate, and how many passed.

        The order was fixed without these rows, so trying many models costs no confidence. All that
        pass are certified at once, so to `optimize` the fairest of them is taken. If none passes it
        is the first.
        """
        confidence, passed = self.settings.confidence, []
        for model in models if models[1:] else ():
            at_face_value = replace(self._outcomes(model), seen=None)
            found = self._certificate(
                at_face_value, confidence or ONE_STANDARD_ERROR, explain=False
            )
            if found.status != "met":
                break
            passed.append(model)
        chosen = passed[-1] if passed else models[0]
        if passed and self.settings.optimize:
            against = self._outcomes(passed[0]).model, self.settings, self.rows.attributes
            chosen = max(passed, key=lambda model: gap_gained(self._outcomes(model), *against))
        return chosen, self._certificate(self._outcomes(chosen), confidence), len(passed)

    def estimates(self, model: TreeModel) -> dict[str, float]:
        """A model's row in the record of the search."""
        return estimates(self._outcomes(model), self.settings, self.rows.attributes)

    def _certificate(
        self, rows: Outcomes, confidence: float | None, explain: bool = True
    ) -> Certificate:
        return certify_outcomes(
            rows,
            self.settings.constraints,
            self.rows.attributes,
            confidence=confidence,
            min_group_size=self.settings.min_group_size,
            explain=explain,
        )

    def _outcomes_of(self, model: TreeModel) -> Outcomes:
        said = _predictions(model.task, model.ensemble.scores(self.matrix))
        return Outcomes.of(self.rows, self.settings.task, said, self.original)


def _predictions(task: Task, scores: NDArray) -> Predictions:
    return Predictions(task.decide(scores), scores if task.classes else None)
