"""What each column does to the score by itself, range by range."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fairtrim.explanations.conditions import ValueSet, beside
from fairtrim.explanations.rules import RuleSet


@dataclass(frozen=True, eq=False)
class ColumnEffect:
    """A step function of one column. Every value of the column is in one of its `ranges`."""

    column: int
    ranges: tuple[ValueSet, ...]
    #: Shape (ranges, scores).
    values: NDArray

    def merged(self) -> "ColumnEffect":
        """With neighbouring ranges, or any categories, that have the same value as one."""
        ranges: list[ValueSet] = []
        values: list[NDArray] = []
        places: dict[bytes, int] = {}
        for own, value in zip(self.ranges, self.values, strict=True):
            at = places.get(key := (value + 0.0).tobytes()) if own.has_values else None
            if at is not None and own.codes:
                ranges[at] = replace(own, codes=own.codes.union(ranges[at].codes or ()))
            elif at == len(ranges) - 1:
                ranges[at] = replace(ranges[at], high=own.high)
            else:
                places[key] = len(ranges)
                ranges.append(own)
                values.append(value)
        return ColumnEffect(self.column, tuple(ranges), np.array(values))


def effects(rules: RuleSet) -> list[ColumnEffect]:
    """For each column, the weightiest first, the mean score given its value, less the baseline.

    This is its partial dependence. In an additive model it is the column's contribution, and if
    such a model has no shares, it is measured from the rules' base instead.
    """
    if not rules.is_additive:
        rules.need_shares()
    terms = defaultdict(list)
    for rule in rules.rules:
        for place, condition in enumerate(rule.conditions):
            value = rule.value * np.delete(rule.fractions, place).prod()
            terms[condition.column].append((condition, value, rule.fractions[place]))
    found = []
    for column in by_importance(rules):
        ranges = finest_ranges(rules, column)
        examples = np.array([each.example() for each in ranges], float)
        values = sum(np.outer(each.holds(examples), value) for each, value, _ in terms[column])
        mean = sum(value * z for _, value, z in terms[column]) if rules.has_shares else 0
        found.append(ColumnEffect(column, ranges, np.asarray(values - mean)))
    return found


def finest_ranges(rules: RuleSet, column: int) -> tuple[ValueSet, ...]:
    """Each category and the unseen ones, or the ranges between thresholds; and last, missing."""
    model = rules.model
    if (own := model.inputs.columns[column]).kind == "category":
        codes = [frozenset([code]) for code in range(len(own.categories) + 1)]
        return tuple(ValueSet(column, not each, codes=each) for each in [*codes, frozenset()])
    precision, cuts = model.ensemble.precision, {np.inf}
    for each in (each for rule in rules.rules for each in rule.conditions):
        if each.column == column and each.has_values:
            cuts |= {each.high, beside(each.low, -1, precision) if each.low > -np.inf else np.inf}
    highs = sorted(cuts)
    lows = [-np.inf, *(beside(cut, 1, precision) for cut in highs[:-1])]
    ranges = [ValueSet(column, False, low, high) for low, high in zip(lows, highs, strict=True)]
    return (*ranges, ValueSet(column, True, np.inf, -np.inf))


def by_importance(rules: RuleSet) -> list[int]:
    """The columns that are read, the most important first. Without importances, by their rules."""
    if (importances := rules.model.importances) is not None:
        return sorted(rules.columns, key=lambda column: -importances[column])
    sizes: dict[int, float] = defaultdict(float)
    for rule in rules.rules:
        for condition in rule.conditions:
            sizes[condition.column] += abs(rule.value).max() / len(rule.conditions)
    return sorted(rules.columns, key=lambda column: -sizes[column])
