"""What every pruner owes, under every value of every option. A new method needs no entry."""

import copy
from typing import Literal, get_args, get_origin

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier

import fairtrim
from fairtrim.selection.registry import BUILT_IN, find_method, trees_kept
from tests.forests import example

pytestmark = pytest.mark.filterwarnings(
    "error", "ignore::fairtrim.UnmetBoundsWarning", "ignore:.* repeat an earlier row"
)


def variants():
    for name in BUILT_IN:
        yield {"method": name}
        for option, parameter in find_method(name).options.items():
            kind = parameter.annotation
            values = get_args(kind) if get_origin(kind) is Literal else [True] * (kind is bool)
            yield from ({"method": name, option: v} for v in values if v != parameter.default)


@pytest.fixture(params=list(variants()), ids=lambda options: "-".join(map(str, options.values())))
def options(request):
    return request.param


def kept(forest, X, y, options, sizes, **more):
    table = fairtrim.sweep(
        forest, X, y, methods={"it": options}, n_trees=sizes, random_state=3,
        sensitive_features=X[:, 0] > 0, pos_label=1, **more,
    )  # fmt: skip
    return [indices.tolist() for indices in table["kept_indices"]]


def allowed_sizes(options, k):
    return range(1, k + 1) if "size" in options else [k]


def awkward_forests():
    forest, X, y = example(n_trees=6)
    yield forest, X, y
    twins = copy.copy(forest)
    twins.estimators_ = [forest.estimators_[0]] * 6
    yield twins, X, y
    yield RandomForestClassifier(6, bootstrap=False, random_state=0).fit(X, y), X, y  # faultless
    yield RandomForestClassifier(6, min_samples_split=999).fit(X, y), X, y  # roots alone
    yield forest, X[y == 1], y[y == 1]
    yield RandomForestClassifier(1, random_state=0).fit(X, y), X, y


def test_k_different_trees_whatever_the_forest(options):
    for forest, X, y in awkward_forests():
        sizes = sorted({1, 2, 5, 6} & set(range(len(forest) + 1)))
        for k, indices in zip(sizes, kept(forest, X, y, options, sizes), strict=True):
            assert len(set(indices)) in allowed_sizes(options, k)
            assert set(indices) <= set(range(len(forest)))


def test_three_classes_with_one_absent(options):
    forest, X, y = example(n_classes=3)
    if options.get("refit_leaves"):
        with pytest.raises(ValueError, match="two classes"):
            kept(forest, X, y, options, [4])
    else:
        (indices,) = kept(forest, X[y != 0], y[y != 0], options, [4])
        assert len(set(indices)) in allowed_sizes(options, 4)


def test_a_weight_is_a_count_of_rows_and_order_does_not_matter(options):
    forest, X, y = example(seed=5)
    rng = np.random.default_rng(0)
    weights = rng.integers(4, size=len(y))
    repeated = rng.permutation(np.repeat(np.arange(len(y)), weights))
    weighted = kept(forest, X, y, options, [5], sample_weight=weights)
    assert weighted == kept(forest, X[repeated], y[repeated], options, [5])
    assert weighted == kept(forest, X, y, options, [5], sample_weight=weights / 1024)


def test_sweep_shares_work_without_changing_a_result(options):
    forest, X, y = example(seed=6)
    for k, indices in zip([7, 2, 9], kept(forest, X, y, options, [7, 2, 9]), strict=True):
        small = fairtrim.prune(
            forest, X, y, n_trees=k, random_state=3, sensitive_features=X[:, 0] > 0, **options
        )
        assert small.kept_indices_.tolist() == indices


@pytest.mark.parametrize(
    ("returned", "fault"),
    [
        ([0, 0, 1], "only 2 of them are different"),
        ([0, 1], "it returned 2"),
        ([0, 1, 12], "outside 0 to 11"),
        ([-1, 1, 2], "outside 0 to 11"),
        ([0.0, 1.0, 2.0], "not integers"),
        (None, "not a list of indices"),
        (fairtrim.Selection([0, 1, 2], weights=[1, 0, 1]), "weights"),
        (fairtrim.Selection([0, 1, 2], leaf_values=[np.ones((1, 2))] * 3), "shapes"),
    ],
)
def test_a_users_function_is_held_to_the_contract(returned, fault):
    def mine(votes, k, rng):
        return returned

    with pytest.raises(ValueError, match=f"'mine' must return 3 different trees.*{fault}"):
        fairtrim.prune(*example(), method=mine, n_trees=3)


@pytest.mark.parametrize(
    "name", ["errors", "correct", "predictions", "weights", "labels", "leaves"]
)
def test_a_users_function_cannot_change_the_votes(name):
    def meddle(votes, k, rng):
        getattr(votes, name)[0] = 0

    with pytest.raises(ValueError, match="read-only"):
        fairtrim.prune(*example(), method=meddle, n_trees=3)


def test_a_scripts_other_names_are_no_hooks():
    script = {"__name__": "__main__", "check": "something else"}
    exec("def select(votes, k, rng): return range(k)", script)
    assert len(fairtrim.prune(*example(), method=script["select"], n_trees=3)) == 3


def test_a_users_function_gets_its_options():
    def every(votes, k, rng, step=1):
        return range(0, k * step, step)

    assert fairtrim.prune(*example(), method=every, n_trees=3, step=4).kept_indices_.tolist() == [
        0,
        4,
        8,
    ]
    assert fairtrim.sweep(*example(), methods=[every, "rank"], n_trees=2)["method"].tolist() == [
        "every",
        "rank",
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "gredy"}, "Did you mean 'greedy'"),
        ({"method": "rank", "criterium": "auc"}, "Did you mean 'criterion'"),
        ({"method": "rank", "criterion": "epik"}, "Did you mean 'epic'"),
        ({"method": "greedy", "criterion": "drep", "direction": "backward"}, "no backward"),
        ({"method": "miqp", "alpha": 2}, "from 0 to 1"),
        ({"method": "miqp", "alpha": "high"}, "must be a number"),
        ({"method": "absent.py"}, "does not exist"),
        ({"method": lambda votes: [0]}, "cannot be called as"),
    ],
)
def test_a_wrong_option_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        fairtrim.prune(*example(), n_trees=3, **options)


def test_levels_round_half_up_and_keep_a_tree():
    assert [trees_kept(*pair) for pair in [(100, 85), (10, 75), (10, 85), (10, 99), (7, 0)]] == [
        15,
        3,
        2,
        1,
        7,
    ]
