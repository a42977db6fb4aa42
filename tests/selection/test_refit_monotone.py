"""A monotone forest stays monotone under new leaves, as its own predictions on a grid show."""

import numpy as np
import pytest
from sklearn.ensemble import BaggingClassifier, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

import fairtrim
from fairtrim.selection.refitting.monotone import LeafOrder
from tests.people import households, ratio

pytestmark = pytest.mark.filterwarnings("ignore::fairtrim.UnmetBoundsWarning")
COLUMNS, DIRECTIONS = ["hours", "school", "trade", "male"], [1, 1, -1, 0]
(X, Y, MALE), (NEW, NEW_Y, NEW_MALE) = households(9000, 0), households(20_000, 1)
X, NEW = X[COLUMNS].to_numpy(), NEW[COLUMNS].to_numpy()
LIMIT = {
    "method": "fair",
    "constraints": {"adverse_impact_ratio": 0.6},
    "sensitive_features": MALE[3000:],
    "favorable_label": 1,
}


def fitted(**settings):
    model = RandomForestClassifier(12, max_depth=7, random_state=0, **settings)
    return model.fit(X[:3000], Y[:3000])


def refitted(forest, **options):
    options = {"method": "greedy", "refit_leaves": True} | options
    return fairtrim.prune(forest, X[3000:], Y[3000:], n_trees=4, **options)


def largest_fall(model):
    """Against a direction, as one column of some rows runs through many values."""
    falls, values = [], np.linspace(-4, 4, 120)
    for column, direction in enumerate(DIRECTIONS[:3]):
        grid = np.tile(NEW[:150], (len(values), 1))
        grid[:, column] = values.repeat(150)
        scores = model.predict_proba(grid)[:, 1].reshape(len(values), -1)
        falls.append((-direction * np.diff(scores, axis=0)).max())
    return max(falls)


@pytest.mark.parametrize("pos_label", [0, 1])
def test_the_directions_are_kept_and_little_accuracy_is_lost(pos_label):
    forest = fitted(monotonic_cst=DIRECTIONS)
    small = refitted(forest, pos_label=pos_label)
    assert largest_fall(small) <= 0 < largest_fall(refitted(fitted()))
    assert small.monotonic_cst == DIRECTIONS
    assert small.score(NEW, NEW_Y) > forest.score(NEW, NEW_Y) - 0.005


@pytest.mark.parametrize("group_use", ["fit", "predict"])
def test_they_are_kept_while_a_gap_is_closed(group_use):
    forest = RandomForestClassifier(12, max_depth=7, monotonic_cst=DIRECTIONS, random_state=0)
    forest.fit(X[:3000] * [1, 1, 1, group_use == "predict"], Y[:3000])
    small = refitted(forest, group_use=group_use, **LIMIT)
    before, after = (ratio(model.predict(NEW), NEW_MALE) for model in (forest, small))
    assert largest_fall(small) <= 0 and before < 0.45 < 0.55 < after
    assert after > 0.6 or small.pruning_status_ == "bounds_unmet"


def test_putting_leaves_in_order_does_not_bring_the_group_back():
    small = refitted(fitted(monotonic_cst=DIRECTIONS), **LIMIT)
    other_sex = np.column_stack([NEW[:, :3], 1 - NEW[:, 3]])
    assert largest_fall(small) <= 0
    assert (small.predict_proba(NEW) == small.predict_proba(other_sex)).all()


def test_so_are_those_of_bagged_trees():
    tree = DecisionTreeClassifier(max_depth=6, monotonic_cst=DIRECTIONS)
    assert largest_fall(refitted(BaggingClassifier(tree, 8, random_state=0).fit(X, Y))) <= 0


def test_a_users_leaves_that_break_a_direction_are_refused():
    def upside_down(votes, k, rng):
        tables = [tree.probabilities[:, ::-1] for tree in votes.trees[:k]]
        return fairtrim.Selection(range(k), leaf_values=tables)

    with pytest.raises(ValueError, match="break the forest's monotonic_cst: the score can fall"):
        refitted(fitted(monotonic_cst=DIRECTIONS), method=upside_down, refit_leaves=False)


@pytest.mark.parametrize("seed", range(5))
def test_each_value_goes_midway_between_the_most_below_and_the_least_above(seed):
    rng = np.random.default_rng(seed)
    values, pairs = rng.normal(size=12), rng.integers(12, size=(14, 2))
    is_below = np.eye(12)
    is_below[tuple(pairs.T)] = 1
    is_below = np.linalg.matrix_power(is_below, 12) > 0
    wanted = [(values[is_below[:, k]].max() + values[is_below[k]].min()) / 2 for k in range(12)]
    assert LeafOrder(pairs, 12).at(values) @ values == pytest.approx(wanted)
