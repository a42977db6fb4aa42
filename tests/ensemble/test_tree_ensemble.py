"""Both ways down the trees against a walk of one row at a time."""

import numpy as np
import pytest

from fairtrim.ensemble.assembly import ParsedTree, assemble


def random_tree(rng, n_splits):
    """Columns 0 and 1 hold numbers, and column 2 the codes of five categories."""
    size = 2 * n_splits + 1
    left, leaves = np.full(size, -1), [0]
    for child in range(1, size, 2):
        left[leaves.pop(rng.integers(len(leaves)))] = child
        leaves += [child, child + 1]
    feature, threshold = rng.integers(3, size=size), rng.integers(-9, 9, size) / 10
    threshold[rng.random(size) < 0.05] = rng.choice([-np.inf, np.inf])
    sets = {k: rng.choice(5, 2) for k in np.flatnonzero((feature == 2) & (left >= 0))}
    missing_left, values = rng.random(size) < 0.5, rng.normal(size=(size, 2))
    return ParsedTree(feature, threshold, missing_left, left, left + 1, values, codes_left=sets)


def literal(tree, row):
    node = 0
    while tree.left[node] >= 0:
        value = row[tree.feature[node]]
        if np.isnan(value) or (node in tree.codes_left and not 0 <= value <= 5):
            is_left = tree.missing_left[node]
        elif node in tree.codes_left:
            is_left = value in tree.codes_left[node]
        else:
            is_left = value <= tree.threshold[node]
        node = tree.left[node] if is_left else tree.right[node]
    return tree.values[node]


@pytest.mark.parametrize("precision", ["float32", "float64"])
@pytest.mark.parametrize("copies", [1, 400])
def test_sums_of_leaves(precision, copies):
    rng = np.random.default_rng(0)
    trees = [random_tree(rng, n_splits) for n_splits in (0, 1, 7, 127, 128, 700)]
    ensemble = assemble(trees, [1, 2], "identity", precision, {2: np.arange(5)})
    rows = np.column_stack([rng.integers(-9, 9, (100, 2)) / 10, rng.integers(-1, 8, 100)])
    rows[rng.random(rows.shape) < 0.1] = np.nan
    seen = rows.astype(precision).astype(float)
    expected = [sum(literal(tree, row) for tree in trees) + np.array([1, 2]) for row in seen]
    found = ensemble.raw(np.tile(rows, (copies, 1)))
    np.testing.assert_allclose(found, np.tile(expected, (copies, 1)))
