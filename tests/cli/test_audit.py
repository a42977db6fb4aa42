import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from fairlearn.metrics import demographic_parity_ratio, equalized_odds_difference
from scipy.special import expit

from tests.cli.commands import ROLES, fairtrim, loans, refusal, written

TABLE = loans(rows=400).assign(p=lambda table: expit(table["income"] + table["savings"]).round(2))
SAID = TABLE["p"] >= 0.5
AUDIT = f"audit scored.csv {ROLES} --json audit.json"


def audited(flags, table=TABLE, status=0, **saving):
    table.to_csv("scored.csv", index=False, **saving)
    fairtrim(f"{AUDIT} {flags}", status)
    return written("audit")


@pytest.mark.parametrize(
    "words", [("no", "yes"), ("NO", "Yes "), (0, 1), (False, True), (0.0, 1.0)]
)
@pytest.mark.parametrize("positive", ["yes", "no"])
def test_predictions_in_any_spelling_give_fairlearns_gaps(words, positive):
    table = TABLE.assign(said=np.array(words)[SAID.astype(int)])
    metrics = audited(f"--prediction said --positive {positive}", table)["metrics"]
    y, said = TABLE["repaid"] == positive, (positive == "yes") == SAID
    for name, theirs in {
        "adverse_impact_ratio": demographic_parity_ratio,
        "equalized_odds_difference": equalized_odds_difference,
    }.items():
        expected = theirs(y, said, sensitive_features=TABLE["sex"])
        assert metrics[name]["model"]["value"] == pytest.approx(expected)
    assert "auc" not in metrics


def test_a_target_of_numbers_takes_a_bound_and_predictions_of_0_and_1():
    table = TABLE.assign(repaid=TABLE["age"] % 5, said=SAID.astype(int))
    review = audited("--prediction said --positive '{above: 2}'", table)
    expected = np.mean((table["repaid"] > 2) == SAID)
    assert review["metrics"]["accuracy"]["model"]["value"] == pytest.approx(expected)


def test_a_condition_applies_to_predictions_in_the_targets_own_values():
    grades = TABLE["age"] % 5
    table = TABLE.assign(repaid=grades, said=grades.mask(TABLE.index % 10 == 0, 4 - grades))
    review = audited("--prediction said --positive '{below: 2}'", table)
    expected = np.mean((table["repaid"] < 2) == (table["said"] < 2))
    assert review["metrics"]["accuracy"]["model"]["value"] == pytest.approx(expected)


def test_a_single_precision_score_at_the_threshold_is_positive():
    TABLE.assign(p=np.float32(np.where(TABLE["repaid"] == "yes", 0.7, 0.1))).to_parquet("t.parquet")
    fairtrim(f"audit t.parquet {ROLES} --json audit.json --score p --decision-threshold 0.7")
    assert written("audit")["metrics"]["accuracy"]["model"]["value"] == 1


def test_a_group_called_na_is_judged_and_unknown_groups_are_counted():
    sex = np.resize(["EU", "NA", "APAC", ""], 400)
    table = TABLE.assign(sex=sex, said=(sex != "NA") & (TABLE.index % 8 < 4))
    limit = "--prediction said --limit adverse_impact_ratio=0.8"
    review = audited(limit, table, status=3)
    assert [group["group"] for group in review["groups"]] == ["APAC", "EU", "NA"]
    assert review["attributes"][0]["unknown"] == 100
    assert audited(f"{limit} --na-values NA", table)["attributes"][0]["unknown"] == 200


def test_only_a_confidence_makes_a_limit_inconclusive_and_it_leaves_no_group_out():
    table = TABLE.assign(sex=np.resize(["a", "b"], 400), said=TABLE.index % 4 < 2)
    limit = "--prediction said --limit demographic_parity_difference"
    audited(f"{limit}=0.01", table)
    audited(f"{limit}=0.01 --confidence 0.95", table, status=4)
    audited(f"{limit}=0.2 --confidence 0.95", table)
    table.loc[:3, "sex"] = "c"
    audited(f"{limit}=0.2 --confidence 0.95", table, status=4)
    audited(f"{limit}=0.2 --confidence 0.95 --min-group-size 30", table)


def test_attributes_say_which_groups_are_compared_and_weights_count():
    sex, old = TABLE.index % 2, TABLE.index // 2 % 2
    table = TABLE.assign(sex=sex, old=old, said=sex ^ old, w=1 + 3 * (sex ^ old))
    line = "--prediction said --sensitive old --limit adverse_impact_ratio=0.8"
    audited(line, table, status=3)
    audited(f"{line} --attributes both", table, status=3)
    audited(f"{line} --attributes each --limit selection_rate=0.45,0.55", table)
    audited(f"{line} --attributes each --limit selection_rate=0.79,0.81 --weight w", table)


def test_scores_take_a_threshold_and_limits_set_the_exit_status():
    review = audited(
        "--score p --decision-threshold 0.7 --limit adverse_impact_ratio=0.9", status=3
    )
    rate = review["groups"][1]["selection_rate"]["model"]["value"]
    assert rate == pytest.approx((TABLE["p"] >= 0.7)[TABLE["sex"] == "Male"].mean())
    assert audited("--score p --limit adverse_impact_ratio=0.1")["limits_met"]


def test_the_readers_keys_are_flags():
    saving = {"sep": ";", "decimal": ",", "encoding": "cp1252", "header": False}
    flags = f"--score p --encoding cp1252 --decimal , --columns {','.join(TABLE)}"
    assert audited(flags, **saving)["metrics"] == audited("--score p")["metrics"]

    review = audited(
        "--score p --sensitive age --cuts age=40,50 --groups sex=Male --where 'p={above: 0.1}'"
    )
    kept = TABLE.query("sex == 'Male' and p > 0.1 and 40 <= age < 50")
    assert len(review["groups"]) == 3
    assert (review["groups"][0]["group"], review["groups"][0]["rows"]) == (
        "Male & 40 <= age < 50",
        len(kept),
    )


def test_the_advice_for_missing_predictions_works():
    table = TABLE.assign(p=TABLE["p"].mask(TABLE.index < 7))
    table.to_csv("scored.csv", index=False)
    advice = refusal(f"{AUDIT} --score p").split("add ")[1].rstrip(".\n")
    assert audited(f"--score p {advice}", table)["rows"]["test"] == 393


def test_users_text_stays_text_and_a_group_of_one_row_is_named():
    name = "<script>$\\frac$</script>"
    table = TABLE.assign(sex=TABLE["sex"].mask(TABLE.index == 0, name))
    review = audited("--score p --report audit.html", table)
    page = Path("audit.html").read_text()
    assert "<script" not in page and "&lt;script&gt;" in page
    assert [group["in_gaps"] for group in review["groups"]] == [False, True, True]
    assert "--min-group-size" in review["warnings"][0]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("", "--prediction, --score"),
        ("--prediction p", "Name it with --score"),
        ("--prediction age", "same words"),
        ("--prediction repaid", "both --target"),
        ("--score age", "from 0 to 1"),
        ("--score q", "Unknown column 'q'"),
        ("--score p --positive maybe", "--positive names 'maybe'"),
        ("--score p --sensitive income", "--cuts income="),
        ("--score p --cuts age=30", "--sensitive names 'sex'"),
        ("--score p --groups 'sex=[a'", "quotes"),
        ("--score p --skip-rows -1", "--skip-rows"),
        ("--score p --encoding ascii", "--encoding"),
        ("--score p --limit accuracy_loss=0.1", "an audit has one"),
        ("--score p --report scored.csv", "would overwrite"),
    ],
)
def test_bad_input_gets_one_message_that_names_the_flag(flags, cause):
    TABLE.to_csv("scored.csv", index=False)
    assert cause in refusal(f"{AUDIT} {flags}")


def test_help_has_examples_and_loads_nothing_heavy():
    for command in ("", "compress", "prune", "audit"):
        assert "Examples:" in fairtrim(f"{command} --help").stdout
    code = "import sys, fairtrim.cli.main; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("target", ["", "--target repaid"])
@pytest.mark.parametrize(
    "flags",
    [
        "--score p --favorable-label 0",
        "--prediction said --positive grant --favorable-label refuse",
    ],
)
def test_an_audit_needs_no_labels(target, flags):
    table = TABLE.assign(said=np.where(SAID, "grant", "refuse"), repaid=None)
    table.to_csv("scored.csv", index=False)
    line = f"audit scored.csv {target} --sensitive sex --json audit.json {flags}"
    fairtrim(f"{line} --limit adverse_impact_ratio=0.99", status=3)
    expected = demographic_parity_ratio(SAID, ~SAID, sensitive_features=TABLE["sex"])
    assert written("audit")["limits"][0]["estimate"]["value"] == pytest.approx(expected)
    assert "needs the true labels" in refusal(f"{line} --limit accuracy=0.5")


def test_those_who_were_declined_and_so_have_no_outcome_count_for_the_ratio():
    review = audited("--score p", TABLE.assign(repaid=TABLE["repaid"].where(SAID)))
    whole = audited("--score p")["metrics"]
    assert review["labelled_rows"] == SAID.sum()
    for name in ("adverse_impact_ratio", "precision"):
        assert review["metrics"][name]["model"] == pytest.approx(whole[name]["model"])


def test_the_terminal_has_the_first_part_unless_asked_for_more():
    TABLE.to_csv("scored.csv", index=False)
    short, long = (fairtrim(f"{AUDIT} --score p {flag}").stdout for flag in ("", "--details"))
    assert len(short.splitlines()) < 15 and "sex=Female" in short and "TPR" not in short
    assert "TPR" in long and long.endswith(short.split("\n", 1)[1])


def test_an_alarm_has_an_exit_status_of_its_own():
    table = TABLE.assign(
        on=np.resize(["2025-02-03", "2025-01-20"], 400), said=TABLE["sex"] == "Male"
    )
    line = "--prediction said --period on --limit demographic_parity_difference"
    assert audited(f"{line}=0.1", table, status=5)["monitoring"]["alarm"] == "2025-01"
    audited(f"{line}=0.9999", table, status=3)
    assert "Unknown column 'when'" in refusal(f"{AUDIT} --score p --period when")


def test_columns_are_compared_with_a_reference_table():
    then = TABLE.drop(columns=["repaid", "sex", "savings"])
    then.to_csv("then.csv", index=False, sep=";", decimal=",")
    table = TABLE.assign(age=TABLE["age"] * 12, city=TABLE["city"].str.upper())
    line = "--score p --reference-table then.csv --where 'p={above: 0.01}'"
    columns = audited(line, table)["drift"]["columns"]
    assert {each["name"]: each["large"] for each in columns} == {
        "p": False, "age": True, "income": False, "city": False,
    }  # fmt: skip
    found = audited(f"{line} --limit population_stability=0.25", table, status=3)
    assert "Drift is not measured for 'savings'" in found["warnings"][-1]
    audited(f"{line} --limit population_stability=0.25 --drop age", table)
    assert "--reference-table" in refusal(f"{AUDIT} --score p --limit population_stability=0.1")
