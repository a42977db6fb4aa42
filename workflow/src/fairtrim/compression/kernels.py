"""The loops over rows, compiled by Numba on first use and then cached.

Each runs on one thread and adds in the order of the rows, so its result is the same on every run.
Indices are cast to unsigned types, which spares Numba's test for a negative one.
`derivatives` has a row's gradients followed by its Hessians, one of each per output.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

compiled = njit(cache=True, nogil=True, error_model="numpy")


@compiled
def partition(
    column: NDArray, rows: NDArray, threshold: float, missing_left: bool, categories: NDArray
) -> tuple[NDArray, NDArray]:
    """The rows that go left, and those that go right. `categories` is empty for a threshold."""
    left, right = np.empty(len(rows), np.int32), np.empty(len(rows), np.int32)
    n_left = 0
    for place in range(len(rows)):
        row = rows[place]
        left[n_left] = right[place - n_left] = row
        value = column[np.uint32(row)]
        if not len(categories):
            n_left += (value <= threshold) | (missing_left & (value != value))
        else:
            n_left += categories[int(value)] if 0 <= value < len(categories) else missing_left
    return left[:n_left].copy(), right[: len(rows) - n_left].copy()


@compiled
def histogram(
    rows: NDArray, row_starts: NDArray, bins: NDArray, derivatives: NDArray, n_bins: int
) -> NDArray:
    """The sums of the rows' derivatives in each bin, shape (2 × outputs, bins + 1).

    The last column is their total.
    """
    outputs = derivatives.shape[1] // 2
    sums = np.zeros((2 * outputs, n_bins + 1))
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
    return sums


@compiled
def best_splits(
    sums: NDArray, starts: NDArray, commonest: NDArray, is_category: NDArray, ridge: float
) -> tuple[NDArray, NDArray, NDArray]:
    """From a histogram: each column's best gain and its number of filled bins, and whether each
    bin goes left for that gain.

    A column's bins begin at `starts`, and its last one is for missing values. The histogram lacks
    its `commonest` bin, which is filled in from the total.
    """
    outputs, n_bins = len(sums) // 2, sums.shape[1] - 1
    gains, filled = np.zeros(len(commonest)), np.zeros(len(commonest), np.int64)
    sides, left = np.zeros(n_bins, np.bool_), np.empty(len(sums))
    order, keys = np.empty(n_bins, np.int64), np.empty(n_bins)
    least = 1e-9 * sums[outputs, n_bins]
    for column in range(len(commonest)):
        first, missing, count = starts[column], starts[column + 1] - 1, 0
        for kind in range(len(sums)):
            rest = sums[kind, n_bins]
            for place in range(first, missing + 1):
                rest -= sums[kind, place]
            sums[kind, commonest[column]] += rest
        for place in range(first, missing + 1):
            order[count] = place
            count += sums[outputs, place] > least
        filled[column] = count

        # Categories are tried in the order of each output's mean, and numbers in their own order
        # with the missing ones last, then first.
        has_missing = sums[outputs, missing] > least
        for attempt in range(outputs if is_category[column] else 1 + has_missing):
            for done in range(count if attempt or is_category[column] else 0):
                place = order[done]
                key = -1.0 if place == missing else 1.0 * place
                if is_category[column]:
                    key = sums[attempt, place] / (sums[outputs + attempt, place] + ridge)
                while done and keys[done - 1] > key:
                    keys[done], order[done] = keys[done - 1], order[done - 1]
                    done -= 1
                keys[done], order[done] = key, place
            gain, taken, left_is_larger = _best_cut(sums, order, count, left, ridge)
            if gain > gains[column]:
                gains[column], below, above = gain, order[taken - 1], order[taken]
                cut = first - 1 if below == missing else (below + above - 1) // 2
                for place in range(first, missing + 1):  # an empty bin, by its place if it has one
                    unordered = is_category[column] or place == missing
                    sides[place] = left_is_larger if unordered else place <= cut
                for rank in range(count):
                    sides[order[rank]] = rank < taken
    return gains, filled, sides


@compiled
def search_rows(
    rows: NDArray, derivatives: NDArray, binned: tuple, ridge: float
) -> tuple[NDArray, NDArray]:
    """`histogram` and `best_splits` in one call, between which no thread waits for Python."""
    _, row_starts, bins, starts, _, commonest, is_category = binned
    sums = histogram(rows, row_starts, bins, derivatives, starts[-1])
    gains, _, sides = best_splits(sums, starts, commonest, is_category, ridge)
    return gains, sides


@compiled
def _best_cut(
    sums: NDArray, order: NDArray, count: int, left: NDArray, ridge: float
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
            gain += contrast**2 / (left[outputs + output] * (1 - share) + ridge)
        if gain > most:
            most, best, is_larger = gain, taken, 2 * left[outputs] > sums[outputs, total]
    return most, best, is_larger


@compiled
def rule(sides: NDArray, cuts: NDArray, is_category: bool) -> tuple[float, bool, NDArray]:
    """The threshold, the missing values' side and the categories that send left those of a
    column's bins that `sides` marks."""
    n_left, no_categories = sides[:-1].sum(), np.zeros(0, np.bool_)
    if is_category:
        return 0.0, sides[-1], sides[:-1].copy()
    if not 0 < n_left < len(sides) - 1:  # the missing values against all others
        return np.inf, False, no_categories
    return cuts[n_left - 1], sides[-1], no_categories


@compiled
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
    every, outputs = np.arange(len(raw), dtype=np.int32), raw.shape[1]
    nodes = [(every, histogram(every, row_starts, bins, derivatives, starts[-1]))]
    gains, columns = np.full(2 * n_leaves, -np.inf), np.zeros(2 * n_leaves, np.int64)
    sides, n_searched = np.empty((2 * n_leaves, starts[-1]), np.bool_), 0
    while True:
        for node in range(n_searched, len(nodes)):
            own, filled, left = best_splits(nodes[node][1], starts, commonest, is_category, ridge)
            best, drawn, most = 0, -1, 0.0
            for column in range(len(own)):
                own[column] -= handicaps[column] * max(filled[column] - 2, 0)
                best = column if own[column] > own[best] else best
                if rng.random() < column_share and own[column] > most:
                    drawn, most = column, own[column]
            columns[node] = drawn if drawn >= 0 else best
            gains[node] = own[columns[node]]
            for place in range(len(left)):
                sides[node, place] = left[place]
        n_searched, node = len(nodes), int(gains.argmax())
        if len(nodes) == 2 * n_leaves - 1 or gains[node] <= 0:
            break
        (rows, whole), column = nodes[node], columns[node]
        span = slice(starts[column], starts[column + 1])
        threshold, missing_left, codes = rule(sides[node][span], cuts[span], is_category[column])
        few, many = partition(matrix[:, column], rows, threshold, missing_left, codes)
        if len(many) < len(few):
            few, many = many, few
        part = histogram(few, row_starts, bins, derivatives, starts[-1])
        nodes[node], gains[node] = (every[:0], whole), -np.inf
        nodes.append((few, part))
        nodes.append((many, whole - part))
    for rows, sums in nodes:
        for output in range(outputs):
            step = rate * (sums[output, -1] / (sums[outputs + output, -1] + ridge))
            for row in rows:
                raw[np.uint32(row), output] -= step


@compiled
def route(
    matrix: NDArray,
    root: int,
    left: NDArray,
    feature: NDArray,
    threshold: NDArray,
    missing_left: NDArray,
    category_set: NDArray,
    category_sets: NDArray,
) -> NDArray:
    """The node that each row ends in. A right child comes straight after the left one."""
    exits = np.empty(len(matrix), np.uint16)
    for row in range(len(matrix)):
        node = root
        while left[node] >= 0:
            value, is_left = matrix[row, feature[node]], missing_left[node]
            if category_set[node] < 0:
                is_left = (value <= threshold[node]) | (is_left & (value != value))
            elif 0 <= value < category_sets.shape[1]:
                is_left = category_sets[category_set[node], int(value)]
            node = left[node] + 1 - is_left
        exits[row] = node
    return exits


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
