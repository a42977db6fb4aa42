import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from fairtrim.selection.auc import auc


@pytest.mark.parametrize("distinct", [2, 10, 10**6])
def test_the_auc_is_scikit_learns(distinct):
    rng = np.random.default_rng(distinct)
    scores = rng.integers(distinct + 1, size=500) / distinct
    positive, negative = rng.random(500) * scores, rng.integers(3, size=500) * 1.0
    expected = roc_auc_score(
        [1] * 500 + [0] * 500, [*scores, *scores], sample_weight=[*positive, *negative]
    )
    assert auc(scores, positive, negative) == pytest.approx(expected)
