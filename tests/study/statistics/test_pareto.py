import numpy as np
import pytest

from fairtrim.study.statistics.pareto import pareto
from tests.study.statistics.studies import RAGGED, study, where

pytestmark = pytest.mark.filterwarnings("error")
CELL = ["method", "level", "budget"]


def literal_front(points):
    """Of (nodes, time, loss, gap) points. Nodes and times within 5% are equal."""

    def beats(a, b):
        limits = list(zip(a, b, (1.05, 1.05, 1, 1), strict=True))
        return all(x <= y * s for x, y, s in limits) and any(x * s < y for x, y, s in limits)

    points = [[round(value, 12) for value in point] for point in points]
    return [not np.isnan(b).any() and not any(beats(a, b) for a in points) for b in points]


@pytest.mark.parametrize(("score", "gap"), [("accuracy", "tpr_diff"), ("log_loss", "fpr_diff")])
def test_the_fronts_equal_a_search_of_all_pairs(score, gap):
    results, tables = study(**RAGGED | {"datasets": "ab"}, score=score, gaps=[gap])
    found = pareto(results)
    for case in ({"dataset": "a", "model": "deep"}, {"dataset": "b", "model": "boosted"}):
        rows = where(tables["metrics"], **case)
        rows = rows.assign(
            time=rows["n_trees"] / 20,
            loss=1 - rows[score] if score == "accuracy" else rows[score],
            gap=rows[gap].abs(),
        )
        points = rows[["n_nodes", "time", "loss", "gap"]].astype(float)
        means = points.groupby([rows[key] for key in CELL], sort=False, dropna=False).mean()
        by_split = [literal_front(own.to_numpy()) for _, own in points.groupby(rows["split"])]
        ours = where(found, **case)
        assert ours["on_front"].tolist() == literal_front(means.to_numpy())
        np.testing.assert_allclose(ours["share"], np.mean(by_split, 0))
        np.testing.assert_allclose(ours["gap_size"], means["gap"])
    assert 0 < found["on_front"].mean() < 1 and found["share"].between(0.1, 0.9).any()
