"""The metrics of a model's probabilities, over all rows and between groups."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fairtrim.common.messages import listed
from fairtrim.metrics.outcomes import Outcomes, Predictions
from fairtrim.metrics.scores import binary_auc, log_loss
from fairtrim.rows.task import Task
from fairtrim.study.score_names import OF_SCORES, SCORE_GAPS
from fairtrim.study.tested import Tested

#: The calibration error compares scores and labels in this many bins of equal width.
BINS = 10


def of_scores(tested: Tested, rows: NDArray | slice = slice(None)) -> list[float]:
    """Those of `OF_SCORES`, on some of the rows."""
    labels, scores, weights = tested.labels[rows], tested.scores[rows], tested.weights[rows]
    if not (total := weights.sum()):
        return [np.nan] * len(OF_SCORES)
    said, errors = Predictions(tested.decisions[rows], scores), scores - labels
    bins = np.minimum(scores * BINS, BINS - 1).astype(np.intp)
    return [
        binary_auc(labels == 1, scores, weights).value,
        log_loss(Outcomes(Task((0, 1), 1), labels, weights, said), said).value,
        weights @ errors**2 / total,
        abs(np.bincount(bins, weights * errors)).sum() / total,
    ]


def score_gaps(
    tested: Tested, groups: NDArray, names: Sequence[str], judged: NDArray
) -> tuple[dict[str, float], dict[str, str]]:
    """Each metric's range over the judged groups, and why any of them is undefined."""
    if len(numbers := np.flatnonzero(judged)) < 2:
        why = "fewer than two groups are large enough"
        return dict.fromkeys(SCORE_GAPS, np.nan), dict.fromkeys(SCORE_GAPS, why)
    values = np.array([of_scores(tested, np.flatnonzero(groups == number)) for number in numbers])
    one_class = [names[number] for number in numbers[np.isnan(values[:, OF_SCORES.index("auc")])]]
    why = f"the labels are all of one class in {listed(one_class)}"
    reasons = {"auc_difference": why} if one_class else {}
    return dict(zip(SCORE_GAPS, np.ptp(values, axis=0), strict=True)), reasons
