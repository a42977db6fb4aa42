import numpy as np
import pytest
from scipy import sparse
from sklearn.ensemble import BaggingClassifier, RandomForestClassifier

from fairtrim.forest import sklearn_forest
from tests.forests import biased


@pytest.mark.parametrize("n_jobs", [None, 2])
@pytest.mark.parametrize("layout", [np.ascontiguousarray, np.asfortranarray, sparse.csr_array])
@pytest.mark.parametrize("n_rows", [99, 100, 1001])
def test_rows_that_are_sorted_in_blocks_keep_their_leaves(monkeypatch, n_rows, layout, n_jobs):
    monkeypatch.setattr(sklearn_forest, "_ROWS_TO_SORT", 100)
    monkeypatch.setattr(sklearn_forest, "_SORTED_CELLS", 1250)
    (X, y, _), new = biased(500, 0), biased(n_rows, 1)[0]
    if layout is not sparse.csr_array:
        new[::7, 0] = np.nan
    forest = RandomForestClassifier(20, n_jobs=n_jobs, random_state=0).fit(X, y)
    assert np.array_equal(sklearn_forest.find_leaves(forest, layout(new)), forest.apply(new).T)

    bagging = BaggingClassifier(n_estimators=20, max_features=3, random_state=0).fit(X, y)
    seen = zip(bagging.estimators_, bagging.estimators_features_, strict=True)
    expected = [tree.apply(new[:, columns]) for tree, columns in seen]
    assert np.array_equal(sklearn_forest.find_leaves(bagging, layout(new)), expected)
