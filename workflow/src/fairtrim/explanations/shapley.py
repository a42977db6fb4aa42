"""Exact Shapley values, of the kind that TreeSHAP gives (Lundberg et al., 2020).

Where a column is unknown, a row goes both ways at its splits, in the shares in which the model's
own rows went. A rule is then worth its value times a factor for each condition: o, which is 1 if
the row meets the condition and 0 if not, where the column is known, and the condition's fraction z
where it is not. The Shapley value of condition j in such a product is

    (o_j − z_j) × the integral over t from 0 to 1 of the product, for k ≠ j, of t o_k + (1 − t) z_k

(Owen, 1972). That is a polynomial in t, which a few points of Gauss's rule integrate exactly.
"""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.explanations.rules import RuleSet, column_names, values_read

BASELINE = "baseline"
#: Rows at a time, so that a few columns of them stay in the processor's cache.
_BLOCK = 2**15
#: A contribution this small beside the largest rule is rounding error, and counts as 0.
_ROUNDING = 1e-12


def contributions(model: TreeModel, X: Any) -> pd.DataFrame:
    """A column for each input and one for the baseline. With over two classes, for each class."""
    rules = RuleSet.of(model)
    baseline, used = rules.baseline, rules.columns
    values = shapley_values(rules, rows := values_read(model, X))
    names = [name + " (input)" * (name == BASELINE) for name in column_names(model)]
    table = np.zeros((len(baseline), len(names) + 1, values.shape[2]))
    table[:, used], table[:, -1] = values.swapaxes(0, 1), baseline[:, None]
    header = pd.Index([*names, BASELINE])
    if len(baseline) > 1:
        header = pd.MultiIndex.from_product([model.task.classes, header])
    return pd.DataFrame(table.reshape(len(header), -1).T, rows.index, header, copy=False)


def shapley_values(rules: RuleSet, tested: pd.DataFrame) -> NDArray:
    """Shape (columns that the rules read, scores, rows), for the rows' `values_read`."""
    rules.need_shares()
    places = {column: place for place, column in enumerate(rules.columns)}
    columns = {column: tested[column].to_numpy() for column in places}
    found = np.zeros((len(places), len(rules.base), len(tested)))
    # A rule of d conditions tells only 2^d kinds of row apart, so each kind is worked out once.
    tables = {
        rule: of_product(_patterns(len(rule.conditions)), rule.fractions)
        for rule in rules.rules
        if 2 ** len(rule.conditions) <= min(len(tested), _BLOCK)
    }
    for start in range(0, len(tested), _BLOCK):
        rows = slice(start, start + _BLOCK)
        holds = cache(lambda each, rows=rows: each.holds(columns[each.column][rows]))
        for rule in rules.rules:
            met = [holds(condition) for condition in rule.conditions]
            if rule in tables:
                pattern = _pattern_numbers(met)
                parts = [(part * rule.value[:, None]).take(pattern, 1) for part in tables[rule]]
            else:
                parts = list(
                    of_product(np.array(met), rule.fractions)[:, None] * rule.value[:, None]
                )
            for condition, part in zip(rule.conditions, parts, strict=True):
                found[places[condition.column], :, rows] += part
    found[abs(found) <= rounding_error(rules)] = 0
    return found


def of_product(met: NDArray, fractions: NDArray) -> NDArray:
    """The Shapley values in a rule worth 1. They and `met` have the shape (conditions, rows)."""
    z, total = fractions[:, None], np.zeros(met.shape)
    for t, weight in zip(*quadrature(len(met)), strict=True):
        product = (t * met + (1 - t) * z).prod(axis=0)
        # (o − z) divided by the condition's own factor, which may be 0 where o is.
        total += weight * product * np.where(met, (1 - z) / (t + (1 - t) * z), -1 / (1 - t))
    return total


@cache
def quadrature(n_conditions: int) -> tuple[NDArray, NDArray]:
    """Points from 0 to 1 and their weights, exact for a rule of up to this many conditions."""
    points, weights = np.polynomial.legendre.leggauss((n_conditions + 1) // 2)
    return (points + 1) / 2, weights / 2


def rounding_error(rules: RuleSet) -> float:
    """The size up to which a contribution counts as 0."""
    return _ROUNDING * max((float(abs(rule.value).max()) for rule in rules.rules), default=1.0)


@cache
def _patterns(n_conditions: int) -> NDArray:
    return (np.arange(2**n_conditions) >> np.arange(n_conditions)[:, None] & 1).astype(bool)


def _pattern_numbers(met: list[NDArray]) -> NDArray:
    numbers = np.zeros(len(met[0]), np.min_scalar_type(2 ** len(met) - 1))
    for bits in reversed(met):
        numbers += numbers + bits.view(np.uint8)
    return numbers.astype(np.intp)
