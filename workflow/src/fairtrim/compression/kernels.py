"""The loops over rows, compiled by Numba on first use and then cached.

Each runs on one thread and adds in the order of the rows, so its result is the same on every run.
Indices are cast to unsigned types, which spares Numba's test for a negative one.
`derivatives` has a row's gradients followed by its Hessians, one of each per output.

Compiled code makes no arrays, so each loop has a plain function before it that does. For the same
reason, the time to compile, it calls no function of NumPy's.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fairtrim.compression.compilation import compiled


def partition(
    column: NDArray, rows: NDArray, threshold: float, missing_left: bool, categories: NDArray
) -> tuple[NDArray, NDArray]:
    """The rows that go left, and those that go right. `categories` is empty for a threshold."""
    left, right = np.empty(len(rows), np.int32), np.empty(len(rows), np.int32)
    n_left = _partition(column, rows, threshold, missing_left, categories, left, right)
    return left[:n_left].copy(), right[: len(rows) - n_left].copy()


@compiled
def _partition(
    column: NDArray,
    rows: NDArray,
    threshold: float,
    missing_left: bool,
    categories: NDArray,
    left: NDArray,
    right: NDArray,
) -> int:
    """Fill `left` and `right`, and count the former."""
    n_left = 0
    for place in range(len(rows)):
        row = rows[place]
        left[n_left] = right[place - n_left] = row
        value = column[np.uint32(row)]
        if not len(categories):
            n_left += (value <= threshold) | (missing_left & (value != value))
        else:
            n_left += categories[np.int64(value)] if 0 <= value < len(categories) else missing_left
    return n_left


def search_rows(
    rows: NDArray, derivatives: NDArray, binned: tuple, signs: NDArray, ridge: float
) -> tuple[NDArray, NDArray]:
    """Each column's best gain on these rows, and whether each bin goes left for that gain.

    Where a column's sign is 1, the right side must want the higher value, and at −1 the lower.
    """
    _, row_starts, bins, starts, _, commonest, is_category = binned
    sums = np.zeros((derivatives.shape[1], starts[-1] + 1))
    gains, sides = np.empty(len(commonest)), np.zeros(starts[-1], bool)
    _histogram(rows, row_starts, bins, derivatives, sums)
    _best_splits(sums, starts, commonest, is_category, signs, ridge, gains, sides, *_scratch(sums))
    return gains, sides


def _scratch(sums: NDArray) -> tuple[NDArray, NDArray]:
    """The `integers` and `floats` of `_best_splits`, for histograms like `sums`."""
    return np.empty((2, sums.shape[1]), np.int64), np.empty((2, max(sums.shape)))


@compiled
def _histogram(
    rows: NDArray, row_starts: NDArray, bins: NDArray, derivatives: NDArray, sums: NDArray
) -> None:
    """Add the rows' derivatives to their bins in `sums`, of shape (2 × outputs, bins + 1).

    The last column is their total.
    """
    outputs, n_bins = derivatives.shape[1] // 2, sums.shape[1] - 1
    for output in range(outputs):
        gradients, hessians = sums[output], sums[outputs + output]
        for place in range(len(rows)):
            row = np.uint32(rows[place])
            gradient, hessian = derivatives[row, output], derivatives[row, outputs + output]
            if hessian:
                gradients[n_bins] += gradient
                hessians[n_bins] += hessian
                for entry in range(np.uint64(row_starts[row]), np.uint64(row_starts[row + 1])):
                    gradients[bins[entry]] += gradient
                    hessians[bins[entry]] += hessian


@compiled
def _best_splits(
    sums: NDArray,
    starts: NDArray,
    commonest: NDArray,
    is_category: NDArray,
    signs: NDArray,
    ridge: float,
    gains: NDArray,
    sides: NDArray,
    integers: NDArray,
    floats: NDArray,
) -> None:
    """From a histogram, fill in each column's best gain and whether each bin goes left for it.

    A column's bins begin at `starts`, and its last one is for missing values. The histogram lacks
    its `commonest` bin, which is filled in from the total. The first row of `integers` gets each
    column's number of filled bins.
    """
    outputs, n_bins = len(sums) // 2, sums.shape[1] - 1
    filled, order, keys, left = integers[0], integers[1], floats[0], floats[1]
    least = 1e-9 * sums[outputs, n_bins]
    for column in range(len(commonest)):
        first, missing, count = starts[column], starts[column + 1] - 1, np.int64(0)
        for kind in range(len(sums)):
            rest = sums[kind, n_bins]
            for place in range(first, missing + 1):
                rest -= sums[kind, place]
            sums[kind, commonest[column]] += rest
        for place in range(first, missing + 1):
            order[count] = place
            count += sums[outputs, place] > least
        filled[column], gains[column] = count, 0.0

        # Categories are tried in the order of each output's mean, and numbers in their own order
        # with the missing ones last, then first.
        has_missing = sums[outputs, missing] > least
        for attempt in range(outputs if is_category[column] else 1 + has_missing):
            if attempt or is_category[column]:
                for rank in range(count):
                    place = order[rank]
                    keys[place] = -1.0 if place == missing else 1.0 * place
                    if is_category[column]:
                        keys[place] = sums[attempt, place] / (
                            sums[outputs + attempt, place] + ridge
                        )
                _sort(order, count, keys)
            gain, taken, left_is_larger = _best_cut(sums, order, count, left, signs[column], ridge)
            if gain > gains[column]:
                gains[column], below, above = gain, order[taken - 1], order[taken]
                cut = first - 1 if below == missing else (below + above - 1) // 2
                for place in range(first, missing + 1):  # an empty bin, by its place if it has one
                    unordered = is_category[column] or place == missing
                    sides[place] = left_is_larger if unordered else place <= cut
                for rank in range(count):
                    sides[order[rank]] = rank < taken


@compiled
def _sort(order: NDArray, count: int, keys: NDArray) -> None:
    """Shell's sort of the first bins of `order`, by their keys and then their numbers."""
    gap = count
    while gap > 1:
        gap = 1 if gap < 5 else gap * 5 // 11
        for done in range(gap, count):
            place, rank = order[done], done
            while rank >= gap:
                before = order[rank - gap]
                if keys[before] < keys[place] or (keys[before] == keys[place] and before < place):
                    break
                order[rank], rank = before, rank - gap
            order[rank] = place


@compiled
def _best_cut(
    sums: NDArray, order: NDArray, count: int, left: NDArray, sign: int, ridge: float
) -> tuple[float, int, bool]:
    """The most gain from sending the first bins of `order` left, how many those are, and whether
    they are the larger side."""
    outputs, total = len(sums) // 2, sums.shape[1] - 1
    most, best, is_larger = 0.0, 0, False
    for kind in range(len(sums)):
        left[kind] = 0
    for taken in range(1, count):
        gain = 0.0
        for output in range(outputs):
            left[output] += sums[output, order[taken - 1]]
            left[outputs + output] += sums[outputs + output, order[taken - 1]]
            share = left[outputs + output] / sums[outputs + output, total]
            contrast = left[output] - share * sums[output, total]
            if sign * contrast >= 0:
                gain += contrast**2 / (left[outputs + output] * (1 - share) + ridge)
        if gain > most:
            most, best, is_larger = gain, taken, 2 * left[outputs] > sums[outputs, total]
    return most, best, is_larger


def rule(sides: NDArray, cuts: NDArray, is_category: bool) -> tuple[float, bool, NDArray]:
    """The threshold, the missing values' side and the categories that send left those of a
    column's bins that `sides` marks."""
    threshold, missing_left, n_codes = _rule(sides, cuts, is_category)
    return threshold, missing_left, sides[:n_codes].copy()


@compiled
def _rule(sides: NDArray, cuts: NDArray, is_category: bool) -> tuple[float, bool, int]:
    """The last number is how many of `sides` stand for categories."""
    missing, n_left = len(sides) - 1, 0
    if is_category:
        return 0.0, sides[missing], missing
    for place in range(missing):
        n_left += sides[place]
    if not 0 < n_left < missing:  # the missing values against all others
        return np.inf, False, 0
    return cuts[n_left - 1], sides[missing], 0


def boost(
    raw: NDArray,
    derivatives: NDArray,
    binned: tuple,
    handicaps: NDArray,
    n_leaves: int,
    ridge: float,
    rate: float,
    column_share: float,
    rng: np.random.Generator,
) -> None:
    """Grow a tree, best leaf first, and add `rate` of its Newton step to `raw`.

    `binned` is `Bins.arrays`. A column's gain is lowered by its handicap for each filled bin past
    the second. A leaf may be split on a random share of the columns, if one of those gains.
    """
    matrix, row_starts, bins, starts, cuts, commonest, is_category = binned
    outputs, free = raw.shape[1], np.zeros(len(commonest), np.int64)

    def summed(rows: NDArray) -> NDArray:
        sums = np.zeros((2 * outputs, starts[-1] + 1))
        _histogram(rows, row_starts, bins, derivatives, sums)
        return sums

    def searched(rows: NDArray, sums: NDArray) -> _Leaf:
        gains, sides = np.empty(len(commonest)), np.zeros(starts[-1], bool)
        _best_splits(
            sums, starts, commonest, is_category, free, ridge, gains, sides, integers, floats
        )
        drawn = rng.random(len(gains)) < column_share
        column = _best_column(gains, integers[0], handicaps, drawn)
        return _Leaf(gains[column], column, sides, rows, sums)

    every = np.arange(len(raw), dtype=np.int32)
    whole = summed(every)
    integers, floats = _scratch(whole)
    leaves = [searched(every, whole)]
    while len(leaves) < n_leaves and (best := max(leaves, key=lambda leaf: leaf.gain)).gain > 0:
        span = slice(starts[best.column], starts[best.column + 1])
        found = rule(best.sides[span], cuts[span], is_category[best.column])
        few, many = sorted(partition(matrix[:, best.column], best.rows, *found), key=len)
        part = summed(few)
        leaves.remove(best)
        leaves += searched(few, part), searched(many, best.sums - part)
    for leaf in leaves:
        totals = leaf.sums[:, -1]
        _subtract(raw, leaf.rows, rate * (totals[:outputs] / (totals[outputs:] + ridge)))


@dataclass(eq=False, slots=True)
class _Leaf:
    """A leaf of a growing tree: its best split, its rows and their histogram."""

    gain: float
    column: int
    sides: NDArray
    rows: NDArray
    sums: NDArray


@compiled
def _best_column(gains: NDArray, filled: NDArray, handicaps: NDArray, drawn: NDArray) -> int:
    """Lower the gains by their handicaps, and find the best, among the `drawn` if one gains."""
    best, best_drawn, most = 0, -1, 0.0
    for column in range(len(gains)):
        if filled[column] > 2:
            gains[column] -= handicaps[column] * (filled[column] - 2)
        best = column if gains[column] > gains[best] else best
        if drawn[column] and gains[column] > most:
            best_drawn, most = column, gains[column]
    return best_drawn if best_drawn >= 0 else best


@compiled
def _subtract(raw: NDArray, rows: NDArray, steps: NDArray) -> None:
    for output in range(len(steps)):
        for place in range(len(rows)):
            raw[np.uint32(rows[place]), output] -= steps[output]


def route(matrix: NDArray, root: int, left: NDArray, *rules: NDArray) -> NDArray:
    """The node that each row ends in. A right child comes straight after the left one."""
    exits = np.empty(len(matrix), np.uint16)
    _route(exits, matrix, root, left, *rules)
    return exits


@compiled
def _route(
    exits: NDArray,
    matrix: NDArray,
    root: int,
    left: NDArray,
    feature: NDArray,
    threshold: NDArray,
    missing_left: NDArray,
    category_set: NDArray,
    category_sets: NDArray,
) -> None:
    for row in range(len(matrix)):
        node = root
        while left[node] >= 0:
            value, is_left = matrix[row, feature[node]], missing_left[node]
            if category_set[node] < 0:
                is_left = (value <= threshold[node]) | (is_left & (value != value))
            elif 0 <= value < category_sets.shape[1]:
                is_left = category_sets[category_set[node], np.int64(value)]
            node = left[node] + 1 - is_left
        exits[row] = node


@compiled
def add_to_exits(sums: NDArray, exits: NDArray, derivatives: NDArray) -> None:
    """Add each row's derivatives to the node of one tree that it ends in."""
    for row in range(len(exits)):
        for kind in range(derivatives.shape[1]):
            sums[exits[row], kind] += derivatives[row, kind]


@compiled
def add_to_parents(sums: NDArray, parents: NDArray) -> None:
    """Turn the sums of the exits into those of all nodes. Parents come before their children."""
    for node in range(len(parents) - 1, -1, -1):
        for kind in range(sums.shape[1] if parents[node] >= 0 else 0):
            sums[parents[node], kind] += sums[node, kind]
