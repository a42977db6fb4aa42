"""What is asked of a pruned forest: a loss to minimise, and bounds to keep."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairtrim.bounds.group_use import check_group_use
from fairtrim.common.messages import unknown
from fairtrim.metrics.confusion import FN, FP, RATES, large_enough, rate
from fairtrim.metrics.constraint import Constraint, pair, read_constraints, with_chosen_groups
from fairtrim.metrics.names import RATIOS
from fairtrim.metrics.table import METRICS
from fairtrim.rows.attributes import Attribute, arrange
from fairtrim.votes.votes import Votes, ratio

#: What can be bounded, and the rates that each bound is on: those that counts of decisions give.
BOUNDABLE = {name: m.rates for name, m in METRICS.items() if m.rates and set(m.rates) <= set(RATES)}
Constraints = Mapping[str, Any] | Sequence[Constraint]
Objective = str | Mapping[str, float]
_COSTS = ("false_positive", "false_negative")
#: A class whose odds are this much higher in the training rows was resampled. It is a judgement:
#: samplers aim at far more, and a lesser difference changes few decisions.
_REBALANCED = 1.5


def read_boundable(constraints: Any) -> list[Constraint]:
    """The constraints, if there are some and a choice of trees or leaves can keep them."""
    if not constraints or not isinstance(constraints, Mapping | list | tuple | Constraint):
        raise ValueError(
            "constraints must map gaps to bounds, as in {'demographic_parity_difference': 0.02}, "
            "or be a list of fairtrim.Constraint."
        )
    names = constraints if isinstance(constraints, Mapping) else None
    for name in names or [each.metric for each in read_constraints(constraints)]:
        if name not in BOUNDABLE:
            raise ValueError(unknown("constraint", name, BOUNDABLE))
    return read_constraints(constraints)


def check_objective(objective: Any) -> None:
    """Raise ValueError unless this is an objective."""
    if isinstance(objective, Mapping):
        positive = all(isinstance(c, Real) and 0 < float(c) < np.inf for c in objective.values())
        if set(objective) != set(_COSTS) or not positive:
            raise ValueError(
                "An objective of costs needs two numbers above 0, as in "
                "{'false_positive': 1, 'false_negative': 5}."
            )
    elif objective not in ("error", "balanced_error"):
        raise ValueError(unknown("objective", objective, ("error", "balanced_error")))


def check_refit_group_use(group_use: Any) -> None:
    """Raise ValueError unless a refit can use the groups so. None leaves it to the votes."""
    if group_use is not None:
        check_group_use(group_use)
    if group_use == "choose":
        raise ValueError(
            "A refit uses the groups to set the leaves, so group_use cannot be 'choose'. Use "
            "fairtrim.compress for that search, or the method 'fair' without refit_leaves."
        )


def check_refittable(votes: Votes) -> None:
    """Raise ValueError unless the leaves of this forest can be refitted."""
    if votes.n_classes != 2:
        raise ValueError(f"refit_leaves needs a forest of two classes, not {votes.n_classes}.")


class PruningProblem:
    """The loss of a set of predictions on the pruning rows, and how far it is from the bounds.

    Rows are counted by crossed group. The attributes in `pairs` have one code per crossed group.
    """

    def __init__(
        self,
        votes: Votes,
        constraints: Sequence[Constraint],
        objective: Objective,
        group_use: str | None = None,
        labelled: Votes | None = None,
    ) -> None:
        #: None if no limit compares groups.
        self.group_use = (
            (group_use or votes.group_use) if any(c.is_gap for c in constraints) else None
        )
        if not any(each.is_gap for each in constraints):
            votes = _as_one_group(votes)
        elif len(votes.group_names) == 1:
            raise ValueError("A bound on a gap needs two groups, and sensitive_features has one.")
        if votes.groups is None:
            raise ValueError("A bound on a gap needs sensitive_features: the group of each row.")
        chosen, columns = votes.chosen_groups or {}, votes.group_columns or ()
        constraints = with_chosen_groups(constraints, chosen, columns)
        self.votes, self.constraints, self.objective = votes, constraints, objective
        #: The first of the rows: those whose labels are true ones.
        self.labelled = labelled or votes
        # Between two classes these gaps are the same whichever is called positive.
        either = {"demographic_parity_difference", "equalized_odds_difference"}
        indifferent = votes.n_classes == 2 and {each.metric for each in constraints} <= either
        if votes.positive is None and not (indifferent and isinstance(objective, str)):
            raise ValueError("Pass pos_label: these bounds or costs depend on the positive label.")
        self.positive = 1 if votes.positive is None else votes.positive
        #: For each outcome whose ratio must hold: whether it is the positive one.
        self.favored = (
            (True, False) if votes.favorable is None else (votes.favorable == self.positive,)
        )
        if votes.n_classes > 2 and self.favored == (False,) and constraints:
            raise ValueError("With more than two classes, pos_label must be the favorable_label.")

        self.groups = votes.groups.astype(np.intp)
        #: Each row's cell: twice its group, and 1 more if its label is not the positive one.
        self.cells = self.groups * 2 + (votes.labels != self.positive)
        self.totals = self.per_cell(np.ones(votes.n_rows))
        self.pairs = self._pairs()
        #: The cost of an error on a row of each class, scaled so that all rows together cost 1.
        self.class_costs = self._class_costs()
        self.costs = votes.weights * self.class_costs[votes.labels]
        self._compared = [
            (constraint, which, members, is_positive)
            for constraint, attribute in self.pairs
            for which in BOUNDABLE[constraint.metric]
            for members in self._comparable(attribute, which)
            for is_positive in (self.favored if constraint.metric in RATIOS else [True])
            if len(members) > constraint.is_gap
        ]

    def with_unlabelled(self) -> "PruningProblem":
        """The same on the rows without a label too, if there are some and no limit needs labels."""
        needs = {need for each in self.constraints for need in METRICS[each.metric].needs}
        if self.votes.unlabelled is None or "labels" in needs:
            return self
        every = self.votes.shared("with unlabelled", self.votes.with_unlabelled)
        return PruningProblem(every, self.constraints, self.objective, self.group_use, self.votes)

    @property
    def keeps_levels(self) -> bool:
        """Whether a refit keeps the selection rate and the mean score.

        Costs, or a limit over all rows, ask for others.
        """
        is_plain = self.objective == "error" and all(each.is_gap for each in self.constraints)
        return is_plain and self.group_use == "fit"

    @property
    def kept_levels(self) -> tuple[float, float] | tuple[None, None]:
        """The whole forest's selection rate and mean score, if a refit keeps them."""
        if not self.keeps_levels:
            return None, None
        votes = self.votes
        whole = votes.shared("whole", lambda: votes.mean_probabilities(np.arange(votes.n_trees)))
        selected = votes.decide(whole) == self.positive
        return float(votes.share(selected)), float(votes.share(whole[self.positive]))

    def per_cell(self, values: NDArray) -> NDArray:
        """The weighted sum of a value over each group's positive and negative rows."""
        size = 2 * len(self.votes.group_names)
        return np.bincount(self.cells, self.votes.weights * values, size).reshape(-1, 2)

    def counts(self, selected: NDArray) -> NDArray:
        """Confusion counts from each cell's weight predicted positive, shape (..., groups, 2)."""
        missed = self.totals - selected
        return np.concatenate(
            [selected, np.where(missed < 1e-12 * self.totals, 0, missed)], axis=-1
        )

    def members(self, attribute: Attribute | None) -> NDArray:
        """Whether each of the attribute's groups holds each crossed group. None holds them all."""
        if attribute is None:
            return np.ones((1, len(self.totals)))
        return (attribute.codes == np.arange(len(attribute.groups))[:, None]).astype(float)

    def judged(self, attribute: Attribute) -> NDArray:
        """Which of the attribute's groups are large enough to enter its gaps."""
        totals = self.members(attribute) @ self.totals
        return attribute.among(large_enough(totals, self.votes.min_group_size))

    def excess(self, counts: NDArray) -> NDArray:
        """By how much the bounds are passed, added up; 0 where all are kept.

        A group whose labels leave a rate undefined is passed over, since no choice can mend that.
        Predictions that leave it undefined count as the widest gap.
        """
        total = np.zeros(counts.shape[:-2])
        for constraint, which, members, is_positive in self._compared:
            rates = rate(members @ counts, which)
            rates = rates if is_positive else 1 - rates
            value, high = rates.min(-1), rates.max(-1)
            if constraint.metric in RATIOS and constraint.reference is not None:
                value = rates[..., 0]
            if constraint.is_gap:
                value = ratio(value, high) if constraint.metric in RATIOS else high - value
            beyond = np.maximum(constraint.span[0] - value, value - constraint.span[1])
            total += np.where(beyond <= 1e-14, 0, np.nan_to_num(beyond, nan=1))
        return total

    def assess(self, predictions: NDArray) -> tuple[float, float]:
        """The excess and the loss of predicted classes. The lower pair is the better forest."""
        counts = self.counts(self.per_cell(predictions == self.positive))
        loss = self.costs @ (predictions != self.votes.labels)
        return round(float(self.excess(counts)), 12), round(float(loss), 12)

    def loss(self, counts: NDArray) -> NDArray:
        """The loss of a forest of two classes, from its confusion counts."""
        on_positive, on_negative = self.class_costs[[self.positive, 1 - self.positive]]
        return counts[..., FN].sum(-1) * on_positive + counts[..., FP].sum(-1) * on_negative

    def pairs_on(self, rows: NDArray | slice) -> list[tuple[Constraint, Attribute | None]]:
        """The pairs with a code for each of these rows, and −1 in the groups that are too small."""

        def on_rows(attribute: Attribute) -> Attribute:
            codes = np.where(self.judged(attribute)[attribute.codes], attribute.codes, -1)
            return replace(attribute, codes=codes[self.groups[rows]], parts=(), cells=())

        return [
            (constraint, attribute and on_rows(attribute)) for constraint, attribute in self.pairs
        ]

    def _pairs(self) -> list[tuple[Constraint, Attribute | None]]:
        """Each constraint with its attributes, and with any column that a crossing would hide.

        A bound on crossed groups implies the same bound on each column. So where most of a column's
        group lies in crossed groups that are too small to judge, the column is judged too.
        """
        pairs = pair(self.constraints, attributes_of(self.votes, np.arange(len(self.totals))))
        sizes = self.totals.sum(1)
        for constraint, attribute in [*pairs]:
            if attribute and attribute.parts and not attribute.named:
                small = sizes * ~self.judged(attribute)[attribute.codes]
                pairs += [
                    (constraint, column)
                    for column in attribute.parts
                    if (self.members(column) @ (2 * small - sizes) > 0)[self.judged(column)].any()
                ]
        return list(
            {
                (constraint, each and each.name): (constraint, each) for constraint, each in pairs
            }.values()
        )

    def _comparable(self, attribute: Attribute | None, which: str) -> list[NDArray]:
        """The members of the groups that are large enough and have the labels that a rate needs.

        They are one set, or else each of them and then the reference.
        """
        members = self.members(attribute)
        counts = members @ np.tile(self.totals, 2)[:, list(RATES[which][1])].sum(1) > 0
        kept = np.flatnonzero(counts & (self.judged(attribute) if attribute else True))
        if attribute is None or (reference := attribute.reference) is None:
            return [members[kept]]
        return [
            members[np.array([one, reference])]
            for one in kept
            if one != reference and counts[reference]
        ]

    def _class_costs(self) -> NDArray:
        votes = self.labelled
        sizes = np.bincount(votes.labels, votes.weights, votes.n_classes)
        if isinstance(self.objective, Mapping):
            is_positive = np.arange(votes.n_classes) == self.positive
            costs = np.array([self.objective[kind] for kind in _COSTS], float)[
                is_positive.astype(int)
            ]
        elif self.objective == "balanced_error":
            costs = ratio(1, sizes)
        else:
            costs = np.array(votes.class_weights or _resampling(votes, sizes))
        return costs / (costs @ sizes)


def _as_one_group(votes: Votes) -> Votes:
    everyone = np.zeros(votes.n_rows, np.uint8)
    others = votes.unlabelled and _as_one_group(votes.unlabelled)
    return votes.shared(
        "as one group",
        lambda: replace(
            votes, groups=everyone, group_names=["all"], group_columns=None, unlabelled=others
        ),
    )


def _resampling(votes: Votes, sizes: NDArray) -> NDArray:
    """The class weights that a forest was in effect fitted with, if its rows were rebalanced.

    That shows in its roots, where the rarer class is far more common than in the pruning rows.
    """
    if votes.n_classes != 2 or not sizes.all():
        return np.ones(votes.n_classes)
    fitted, here = np.mean([tree.probabilities[0] for tree in votes.trees], 0), sizes / sizes.sum()
    rare, weights = here.argmin(), fitted / here
    counts = np.append(fitted * votes.trees[0].sizes[0], np.bincount(votes.labels))
    least = max(_REBALANCED, np.exp(3 * np.sqrt((1 / np.maximum(counts, 1)).sum())))
    is_rebalanced = fitted[rare] < 0.6 and weights[rare] > least * weights[1 - rare]
    return weights if is_rebalanced else np.ones(2)


def attributes_of(votes: Votes, crossed: NDArray) -> list[Attribute]:
    """The attributes of rows that are in these crossed groups."""
    columns = []
    for name, values in (votes.group_columns or {"group": votes.group_names}).items():
        groups = tuple(value for value in dict.fromkeys(values) if value is not None)
        numbers = {value: number for number, value in enumerate(groups)}
        codes = np.array([numbers.get(value, -1) for value in values])
        columns.append(Attribute(name, codes[crossed], groups))
    return arrange(columns, votes.attributes)
