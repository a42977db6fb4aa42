"""An additive model as a scorecard: points for each range of each column."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import logit

from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.explanations.conditions import ValueSet, beside
from fairtrim.explanations.effects import ColumnEffect, effects
from fairtrim.explanations.reasons import favorable_outcome
from fairtrim.explanations.rules import RuleSet, column_names
from fairtrim.explanations.wording import OTHER, in_words, number, quoted, score_name


@dataclass(frozen=True)
class Scaling:
    """From log-odds to points. The defaults are the textbook's (Siddiqi, 2006)."""

    points_to_double_odds: float = 20
    #: A total of `base_points` stands for odds of `base_odds` to 1.
    base_points: float = 600
    base_odds: float = 50

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            least = -np.inf if name == "base_points" else 0
            if not isinstance(value, Real) or not least < float(value) < np.inf:
                wanted = "a number above 0" if least == 0 else "a finite number"
                raise ValueError(f"{name} must be {wanted}, not {value!r}.")


@dataclass(frozen=True, eq=False)
class Scorecard:
    """A row's total is `base` plus its points for each column: `offset` + `factor` × its score.

    Log-odds are scaled, and count towards the favourable outcome if that is known. Any other
    score keeps its own unit.
    """

    rules: RuleSet
    scaling: Scaling
    #: For two classes, the one that more points make more probable.
    outcome: int | None
    factor: float
    offset: float
    base: NDArray
    points: list[ColumnEffect]

    @classmethod
    def of(cls, model: TreeModel, scaling: Scaling, favorable_label: Any = None) -> "Scorecard":
        rules, favorable = RuleSet.of(model), favorable_outcome(model.task, favorable_label)
        if not rules.is_additive:
            raise ValueError(
                "Only an additive model is a scorecard, and some of this model's rules combine "
                'columns. Compress it with interaction_cst="no_interactions".'
            )
        outcome, factor, offset = None, 1.0, 0.0
        if has_odds := model.ensemble.link in ("logistic", "softmax"):
            factor = scaling.points_to_double_odds / np.log(2)
        if has_odds and model.task.kind == "binary":
            outcome = next(k for k in (favorable, model.task.positive, 1) if k is not None)
            offset = scaling.base_points - factor * np.log(scaling.base_odds)
            factor *= 1 if outcome else -1
        base = offset + factor * (rules.baseline if rules.has_shares else rules.base)
        points = [replace(each, values=factor * each.values) for each in effects(rules)]
        return cls(rules, scaling, outcome, factor, offset, base, points)

    @property
    def cutoff(self) -> float | None:
        """For two classes, the total at which the decision changes."""
        if self.outcome is None:
            return None
        return self.offset + self.factor * log_odds_cutoff(self.rules.model)

    @property
    def headings(self) -> list[str]:
        """The name of each column of points."""
        if len(self.base) == 1:
            return ["points"]
        return [f"points for {label}" for label in self.rules.model.task.classes]

    def meaning(self) -> str:
        """How to read a total."""
        model, scaling = self.rules.model, self.scaling
        doubling = f"{scaling.points_to_double_odds:g} more points double"
        if self.outcome is None and self.factor == 1:
            return f"The total is the {score_name(model)}."
        if self.outcome is None:
            return f"The class with the most points wins. {doubling} its odds against any other."
        label = quoted(model.task.classes[self.outcome])
        return (
            f"At {scaling.base_points:g} points the odds of {label} are {scaling.base_odds:g} to "
            f"1, and {doubling} them. The model predicts {label} above {self.cutoff:.2f} points."
        )

    def table(self) -> pd.DataFrame:
        """A line for the base, for each range of numbers, and for each category."""
        model, names = self.rules.model, column_names(self.rules.model)
        lines, points = [{"column": None, "range": "base"}], [self.base]
        for effect in self.points:
            shown = effect.merged() if effect.ranges[0].codes is None else effect
            lines += [{"column": names[shown.column], **_line(r, model)} for r in shown.ranges]
            points += list(shown.values)
        columns = ["column", "range", "above", "at_most", "category"]
        table = pd.DataFrame(lines, columns=columns, dtype=object)
        table[self.headings] = np.array(points) + 0.0
        return table.astype({"above": float, "at_most": float})


def log_odds_cutoff(model: TreeModel) -> float:
    """The log-odds of the second class at which the decision of a binary model changes."""
    task = model.task
    if task.threshold is None:
        return 0.0
    return float(logit(task.threshold)) * (1 if task.positive else -1)


def _line(own: ValueSet, model: TreeModel) -> dict[str, Any]:
    if not own.has_values:
        return {"range": "missing"}
    if own.codes:
        categories, code = model.inputs.columns[own.column].categories, min(own.codes)
        if code == len(categories):
            return {"range": OTHER}
        return {"range": "category", "category": categories[code]}
    precision = model.ensemble.precision
    ends = {"above": beside(own.low, -1, precision), "at_most": own.high}
    return {"range": in_words(own, model)} | {
        name: float(number(end, precision)) for name, end in ends.items()
    }
