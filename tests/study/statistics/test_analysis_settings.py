import pytest
import yaml

from fairtrim.common.bundle import WORKFLOW
from fairtrim.study.statistics.analysis_settings import AnalysisPlan, resolve

SCHEMA = yaml.safe_load((WORKFLOW / "schemas/analysis.schema.yaml").read_text())
DESCRIPTION = {
    "models": {"forest": {}},
    "metrics": {
        "auc": {"kind": "score", "greater_is_better": True},
        "log_loss": {"kind": "score", "greater_is_better": False},
        "auc_difference": {"kind": "gap", "greater_is_better": False},
        "mine": {"kind": "own", "greater_is_better": True},
    },
}


def resolved(methods, keys=(), **analysis):
    defaults = {key: entry["default"] for key, entry in SCHEMA["properties"].items()}
    defaults["draw"] = {"datasets": None, "methods": None}
    return resolve(
        {
            "datasets": {name: {"path": name} for name in "abcdef"},
            "methods": {label: {"method": method} for label, method in methods.items()},
            "levels": [90, 10],
            "analysis": defaults | analysis,
        }
        | dict(keys),
        DESCRIPTION,
    )


@pytest.mark.parametrize(
    ("methods", "reference", "in_anova"),
    [
        ({"rank": "rank", "random": "random"}, "random", ["rank"]),
        ({"rank": "rank", "chance": "random"}, "chance", ["rank"]),
        ({"rank": "rank"}, None, ["rank"]),
        ({"a": "random", "b": "random"}, "a", ["a", "b"]),
        ({"a": "random", "random": "random"}, "random", ["a"]),
    ],
)
def test_the_random_pruner_is_found_under_any_label(methods, reference, in_anova):
    found = resolved(methods)
    assert (found["plan"]["reference"], found["anova_methods"]) == (reference, in_anova)


def test_a_large_study_draws_its_first_datasets_and_methods_and_the_reference():
    found = resolved(dict.fromkeys("abcdefghij", "rank"), reference="j")
    assert (found["drawn"]["datasets"], found["drawn"]["methods"]) == ([*"abcd"], [*"abcdefgj"])
    assert found["plan"]["levels"] == [10, 90]


def test_any_metric_is_analysed_in_its_own_direction():
    found = resolved({"a": "rank"}, score="log_loss", gaps=["auc_difference", "mine"])
    plan = AnalysisPlan(**found["plan"])
    assert [plan.better(metric) for metric in plan.metrics] == [-1, -1, 1]
    assert "auc" not in plan.measured
    assert "auc" in AnalysisPlan(**resolved({"a": "rank"}, {"metrics": ["auc"]})["plan"]).measured
    with pytest.raises(ValueError, match="mine is the score, and cannot be a gap"):
        resolved({"a": "rank"}, score="mine", gaps=["mine"])


def test_baselines_are_found_under_any_label():
    methods = {"anew": {"method": "retrain"}, "cut": {"method": "thresholds", "on": "base"}}
    plan = resolved({}, {"methods": methods})["plan"]
    assert (plan["baseline"], plan["keep_whole"]) == ("anew", ["cut"])


def test_datasets_that_differ_only_in_their_attribute_are_one_table():
    datasets = {
        "by-sex": {"source": "adult", "sensitive": "sex"},
        "by-race": {"sensitive": "race", "source": "adult", "privileged": "White"},
        "german": {"source": "german", "sensitive": "sex"},
    }
    plan = resolved({"a": "rank"}, {"datasets": datasets})["plan"]
    assert plan["same_table"] == {"by-race": "by-sex"}


def test_tolerances_override_the_defaults():
    found = resolved({"a": "rank"}, gaps=["tpr_diff", "fpr_diff"], tolerances={"tpr_diff": 0.03})
    assert found["tolerances"] == {"accuracy": 0.005, "tpr_diff": 0.03, "fpr_diff": 0.01}


@pytest.mark.parametrize(
    ("analysis", "meant"),
    [
        ({"reference": "gredy"}, "greedy"),
        ({"score": "log_los"}, "log_loss"),
        ({"gaps": ["tpr_dif"]}, "tpr_diff"),
        ({"tolerances": {"acuracy": 0.1}}, "accuracy"),
        ({"draw": {"datasets": None, "methods": ["gredy"]}}, "greedy"),
    ],
)
def test_a_wrong_name_suggests_the_nearest(analysis, meant):
    with pytest.raises(ValueError, match=f"analysis.*Did you mean '{meant}'"):
        resolved({"greedy": "greedy"}, **analysis)
