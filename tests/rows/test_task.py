"""The user's threshold and positive label, merged with the model's own."""

import numpy as np
import pytest

from fairtrim.rows.task import Task

WORDS, CUT = Task(("no", "yes")), Task(("no", "yes"), "yes", 0.3)


def test_the_positive_label_is_evident_named_or_left_open():
    assert Task((False, True)).settled().pos_label is True
    assert Task((0, 1)).settled().settled(pos_label=0).pos_label == 0
    assert WORDS.settled().pos_label is None
    assert WORDS.settled(0.3, "yes") == CUT == CUT.settled() == CUT.settled(0.3)


@pytest.mark.parametrize(
    ("task", "threshold", "label", "message"),
    [
        (WORDS, 0.3, None, "Pass pos_label"),
        (WORDS, None, "maybe", "none of the labels"),
        (WORDS, 1.5, "yes", "from 0 to 1"),
        (CUT, 0.4, None, "contradicts"),
        (CUT, None, "no", "contradicts"),
        (Task((0, 1, 2)), 0.4, 1, "two classes"),
        (Task(), 0.4, None, "regressor"),
    ],
)
def test_what_is_ambiguous_is_refused(task, threshold, label, message):
    with pytest.raises(ValueError, match=message):
        task.settled(threshold, label)


def test_a_float32_score_at_the_threshold_is_positive():
    task = WORDS.settled(np.float64(0.7), "yes")
    assert task.decide(np.float32([[0.3, 0.7], [0.31, 0.69]])).tolist() == [1, 0]
