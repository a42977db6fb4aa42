"""A selection's confusion counts on a set of votes."""

from numpy.typing import NDArray

from fairtrim.metrics.confusion import confusion
from fairtrim.selection.result import Selection
from fairtrim.votes.votes import Votes


def confusion_counts(votes: Votes, selection: Selection) -> NDArray:
    """Shape (groups, 4), for the positive class against the rest."""
    assert votes.groups is not None
    predicted = votes.decide(selection.probabilities(votes)) == votes.positive
    actual = votes.labels == votes.positive
    return confusion(actual, predicted, votes.groups, len(votes.group_names), votes.weights)
