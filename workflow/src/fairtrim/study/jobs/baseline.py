"""Train a baseline of one size for every split, on all the rows but the test rows."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.dummy import DummyClassifier

from fairtrim.common.terms import BASE
from fairtrim.data.dataset_file import Dataset, load_dataset
from fairtrim.ensemble.packing import rounded
from fairtrim.ensemble.source import read_source
from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.export.json_format import to_json
from fairtrim.forest.table import new_forest
from fairtrim.study import layout
from fairtrim.study.answers import answers, costs_of
from fairtrim.study.baselines.retrain import best_shape, held_out
from fairtrim.study.boosted_table import read_model
from fairtrim.study.job import Job
from fairtrim.study.predictions import COSTS, Predicted, none_fits, predictions_table
from fairtrim.study.split_rows import read_units, rows_by_role

#: A model that always predicts one class.
_CONSTANT = dict(zip(COSTS, (1, 1, 4, 0.0), strict=True))


def run(job: Job) -> None:
    with job.timing("load"):
        data, units = load_dataset(job.path(layout.DATASET)), read_units(job)
    results = []
    for split in range(job.settings["n_splits"]):
        with job.timing("load"):
            baselines = Baselines(job, data, units, split)
        with job.timing("work"):
            results.append(getattr(baselines, job.settings["method"])(**job.settings["options"]))
    job.write(layout.SELECTION, predictions_table(results), row_group_size=1)


class Baselines:
    """The baselines of one split and size. They share a seed, and so the model they start from."""

    def __init__(self, job: Job, data: Dataset, units: NDArray | None, split: int) -> None:
        self.job, self.data, self.split, self.seed = job, data, split, job.seed("baseline", split)
        fit, prune, self.test = rows_by_role(job, split, data.label)
        self.rows, self.pruning = np.union1d(fit, prune), prune if len(prune) else fit
        self.X, self.y = data.features[self.rows], data.label[self.rows]
        self.held = held_out(self.y, None if units is None else units[self.rows], self.seed)

    def retrain(self) -> Predicted:
        model = self._retrained()
        trees = to_json(model) if self.job.budget else ""
        return answers(model, self.data.features[self.test], trees=trees)

    def thresholds(self, constraints: dict[str, float], on: str) -> Predicted:
        """A forest learns its rows by heart, so its thresholds are set on rows kept from it."""
        from fairtrim.study.baselines.thresholds import GroupThresholds  # loads fairlearn

        if on == BASE:
            whole = read_model(self.job.path(layout.FOREST, split=self.split))
            model, rows = self._trees(whole), self.pruning
        elif self.job.budget:
            model, rows = self._retrained(), self.rows
        else:
            model, rows = self._retrained(~self.held), self.rows[self.held]
        data, ((gap, bound),) = self.data, constraints.items()
        given = model.scores(data.features[rows])[:, 1], data.label[rows], data.group[rows]
        rule = GroupThresholds(*given, gap, bound, data.meta["min_group_size"])
        said = answers(model, data.features[self.test], details=_stated(gap, bound))
        groups = data.group[self.test]
        return replace(said, decisions=rule.decide(said.scores, groups, said.decisions, self.seed))

    def reductions(self, constraints: dict[str, float]) -> Predicted:
        """A row's score is the weight of the models that say yes, and it is decided by lot."""
        from fairtrim.study.baselines.reductions import mix_within  # loads fairlearn

        ((gap, bound),), budget = constraints.items(), self.job.budget
        assert budget is not None
        X, groups = self.data.features[self.test], self.data.group[self.rows]

        def costs(model: Any) -> dict[str, Any]:
            return (
                _CONSTANT if isinstance(model, DummyClassifier) else costs_of(self._trees(model), X)
            )

        rows = self.X, self.y, groups
        mix = mix_within(budget, self._shape, lambda m: costs(m)["n_nodes"], rows, gap, bound)
        if not mix:
            return none_fits(f"no mix of models fits {budget:,} nodes")
        scores = np.clip(np.sum([weight * model.predict(X) for weight, model in mix], axis=0), 0, 1)
        parts = [costs(model) for _, model in mix]
        return Predicted(
            scores,
            np.random.default_rng(self.seed).random(len(X)) < scores,
            {name: sum(part[name] for part in parts) for name in COSTS},
            details=_stated(gap, bound) | {"mix": [weight for weight, _ in mix]},
        )

    def _retrained(self, rows: NDArray | slice = slice(None)) -> TreeModel:
        if budget := self.job.budget:
            model = self._trees(self._shape(budget).fit(self.X[rows], self.y[rows]))
            return replace(model, ensemble=rounded(model.ensemble))
        settings = self.job.settings["model"] | {"random_state": self.seed}
        forest = new_forest(settings | {"n_estimators": self.job.settings["k"]})
        return self._trees(forest.fit(self.X[rows], self.y[rows]))

    def _shape(self, budget: int) -> Any:
        weights = self.job.settings["model"].get("class_weight")
        if weights == "balanced_subsample":
            weights = "balanced"
        if isinstance(weights, dict):
            weights = {int(label): weight for label, weight in weights.items()}
        return best_shape(self.X, self.y, budget, self.held, self.seed, weights)

    def _trees(self, fitted: Any) -> TreeModel:
        model = read_source(fitted, self.X[:100]).tree_model
        return replace(model, task=model.task.settled(self.data.meta["decision_threshold"], 1))


def _stated(gap: str, bound: float) -> dict[str, Any]:
    """The details from which the study judges the bound on its test rows."""
    return {"constraints": [{"metric": gap, "bound": bound}]} if bound else {}
