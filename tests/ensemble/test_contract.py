"""The proof of a contract against brute force, and the contracts that the adapters read."""

import pickle
from dataclasses import replace
from itertools import product

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from sklearn.compose import make_column_transformer
from sklearn.ensemble import BaggingRegressor, HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.tree import DecisionTreeRegressor

from fairtrim.ensemble.assembly import ParsedTree, assemble
from fairtrim.ensemble.contract import Contract, breaches, declared
from fairtrim.ensemble.inputs import Column
from fairtrim.ensemble.leaf_order import ordered_leaves, raised_into_order
from fairtrim.ensemble.model_files import load_booster
from fairtrim.ensemble.source import read_source

COLUMNS = (Column("a"), Column("b"), Column("kind", "category", ("x", "y", "z")))
#: A value from each cell of the random trees. The category's codes are those of an unseen one too.
VALUES = [0, 1, 2, 3, np.nan]
GRID = np.array(list(product(VALUES, repeat=3)))
RANKS = (2.0, 0.0, 1.0, 1.0, None)


def random_tree(rng, n_splits=5):
    """Its splits may repeat or contradict each other, so that no input reaches some leaves."""
    left, leaves = np.full(2 * n_splits + 1, -1), [0]
    for child in range(1, len(left), 2):
        left[leaves.pop(rng.integers(len(leaves)))] = child
        leaves += [child, child + 1]
    feature = rng.integers(3, size=len(left))
    coded = np.flatnonzero((feature == 2) & (left >= 0)).tolist()
    tree = ParsedTree(
        feature,
        rng.choice([0.5, 1.5, 2.5, np.inf], len(left)),
        rng.random(len(left)) < 0.5,
        left,
        left + 1,
        rng.integers(3, size=len(left)).astype(float),
        codes_left={node: np.flatnonzero(rng.random(3) < 0.5) for node in coded},
    )
    return assemble([tree], [0], "identity", "float32", {2: [0, 1, 2]})


def is_monotone(trees, column, direction):
    scores = np.moveaxis(trees.scores(GRID).reshape(5, 5, 5), column, 0)
    ranks = RANKS if column == 2 else VALUES
    return all(
        (direction * (scores[high] - scores[low]) >= 0).all()
        for low, high in product(range(4), repeat=2)
        if ranks[low] <= ranks[high]
    )


def test_the_proof_of_monotonicity_agrees_with_trying_every_input():
    rng, verdicts = np.random.default_rng(0), []
    for _ in range(150):
        trees = random_tree(rng)
        for column, direction in product(range(3), (1, -1)):
            contract = Contract({column: direction}, {2: RANKS})
            verdicts.append(is_monotone(trees, column, direction))
            assert verdicts[-1] == (not breaches(contract, trees, COLUMNS))
    assert 0.2 < np.mean(verdicts) < 0.8


def test_leaves_that_are_raised_into_order_are_monotone():
    rng, directions = np.random.default_rng(1), {0: 1, 1: -1, 2: 1}
    for _ in range(30):
        trees = random_tree(rng, 8)
        pairs = ordered_leaves(trees, directions, {2: RANKS})
        trees = replace(trees, values=raised_into_order(trees.values, pairs))
        assert all(is_monotone(trees, *each) for each in directions.items())


@pytest.mark.parametrize(
    ("kept", "broken", "breach"),
    [
        ({"directions": {0: 1}}, {"directions": {0: -1}}, "the score can rise with 'a'"),
        ({"directions": {1: 1}}, {"directions": {2: 1}}, "the categories of 'kind' have no order"),
        ({"interactions": ((0, 2),)}, {"interactions": ((0, 1), (1, 2))}, "'a', 'kind' interact"),
        ({"most_interacting": 2}, {"most_interacting": 1}, "'a', 'kind' interact"),
        ({"unread": (1,)}, {"unread": (2,)}, "'kind' is read"),
        ({"link": "identity"}, {"link": "exp"}, "the link is identity, not exp"),
        ({}, {"precision": "float64"}, "the inputs are rounded to float32"),
        ({"missing_as": {0: 1}}, {"missing_as": {0: 2}}, "a missing 'a' goes another way"),
        ({"unseen_as": {2: 0}}, {"unseen_as": {2: 1}}, "an unseen 'kind' goes another way"),
    ],
)
def test_each_broken_promise_is_named(kept, broken, breach):
    feature, left = np.array([0, 2, 0, 0, 0]), np.array([1, 3, -1, -1, -1])
    tree = ParsedTree(
        feature, np.full(5, 1.5), np.ones(5), left, left + 1, np.r_[0, 0, 2, 1, 0.0], 0, {1: [1]}
    )
    trees = assemble([tree], [0], "identity", "float32", {2: [0, 1, 2]})
    assert breaches(Contract(**kept), trees, COLUMNS) == []
    assert breaches(Contract(**broken), trees, COLUMNS) == [breach]


rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(600, 4)), columns=list("abcd"))
y = X.a - X.c + np.sin(3 * X.b) * X.c + X.a * X.d + np.cos(2 * X.d)
SIGNS, GROUPS = [1, 0, -1, 0], [[0, 3], [1, 2]]


def light(**settings):
    return lgb.LGBMRegressor(n_estimators=15, num_leaves=8, n_jobs=1, verbose=-1, **settings)


def extreme(**settings):
    return xgb.XGBRegressor(n_estimators=15, max_depth=3, n_jobs=1, **settings)


def contract_of(model, table=X):
    return read_source(model, table).tree_model.contract


@pytest.mark.parametrize(
    "model",
    [
        light(monotone_constraints=SIGNS, interaction_constraints=GROUPS),
        light(mc=SIGNS, interaction_constraints="[0,3],[1,2]"),
        light(monotonic_cst=SIGNS, interaction_constraints=np.array(GROUPS).tolist()),
        extreme(monotone_constraints="(1,0,-1,0)", interaction_constraints=str(GROUPS)),
        extreme(
            monotone_constraints={"a": 1, "c": -1}, interaction_constraints=[["a", "d"], ["b", "c"]]
        ),
        HistGradientBoostingRegressor(
            max_iter=5, monotonic_cst={"a": 1, "c": -1}, interaction_cst=GROUPS[:1]
        ),
    ],
    ids=lambda model: type(model).__name__,
)
def test_settings_are_read_from_estimators_boosters_and_files(model, tmp_path):
    forms = [model.fit(X, y), pickle.loads(pickle.dumps(model))]
    if hasattr(model, "booster_"):
        forms[1].booster_.save_model(tmp_path / "model")  # which has lost its groups
        forms += [model.booster_, lgb.Booster(model_str=model.booster_.model_to_string())]
        forms.append(load_booster(tmp_path / "model"))
    if hasattr(model, "get_booster"):
        model.save_model(path := tmp_path / "model.json")
        forms += [model.get_booster(), xgb.Booster(model_file=path), load_booster(path)]
    for form in forms:
        contract = contract_of(form)
        assert (contract.directions, contract.interactions) == ({0: 1, 2: -1}, ((0, 3), (1, 2)))


def test_a_model_without_settings_promises_nothing():
    for model in (light(), extreme(), RandomForestRegressor(2)):
        assert contract_of(model.fit(X, y)) == Contract()


def test_forests_and_bagged_trees_give_their_directions():
    tree = DecisionTreeRegressor(max_depth=3, monotonic_cst=SIGNS)
    for model in (RandomForestRegressor(2, monotonic_cst=SIGNS), BaggingRegressor(tree, 2)):
        assert contract_of(model.fit(X, y)) == declared(SIGNS)


def test_the_groups_of_histogram_boosting_are_those_that_its_trees_keep():
    table = X.assign(d=pd.Categorical(np.sign(X.d)))
    model = HistGradientBoostingRegressor(max_iter=5, interaction_cst=GROUPS).fit(table, y)
    trees = read_source(model, table).tree_model
    assert len(trees.contract.interactions) == 2
    assert breaches(trees.contract, trees.ensemble, trees.inputs.columns) == []


def test_directions_fold_through_scalers_and_ordered_categories():
    table = X.assign(a=np.array(["low", "mid", "high"])[np.digitize(X.a, [-0.5, 0.5])])
    steps = make_column_transformer(
        (StandardScaler(), ["d", "c"]), (OrdinalEncoder(categories=[["low", "mid", "high"]]), ["a"])
    )
    model = make_pipeline(steps, light(mc=[0, -1, 1], interaction_constraints=[[0, 2], [1]]))
    trees = read_source(model.fit(table, y), table).tree_model
    assert not trees.inputs.steps
    assert trees.contract == Contract({0: 1, 1: -1}, {0: (0, 1, 2, None, None)}, ((0, 2),))
    assert breaches(trees.contract, trees.ensemble, trees.inputs.columns) == []


def test_a_direction_of_one_category_alone_stays_behind_its_encoder():
    table = pd.DataFrame({"a": np.digitize(X.a, [-0.5, 0.5]), "b": np.digitize(X.c, [0])})
    model = make_pipeline(OneHotEncoder(sparse_output=False), light(mc=[0, 0, 1, 0, 0]))
    trees = read_source(model.fit(table, y), table).tree_model
    assert trees.inputs.steps and trees.contract.directions == {2: 1}
