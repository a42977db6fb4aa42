"""What a review answers to a validator's questions, against plain pandas."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ks_2samp, spearmanr
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression

import fairtrim
from fairtrim.compression.record import none_fairer
from fairtrim.metrics.outcomes import Outcomes, Predictions
from fairtrim.reviews.document import build_review
from fairtrim.rows.attributes import Attribute
from fairtrim.rows.task import Task
from tests.forests import biased

RATIO = "adverse_impact_ratio"
FEATURES, Y, SEX = biased(3000, 1)
X = pd.DataFrame(FEATURES, columns=["income", "savings", "age", "noise", "sex"])
OLD = LogisticRegression().fit(X[:1000], Y[:1000])
NEW = LogisticRegression().fit(X[:1000].assign(sex=1 - SEX[:1000]), Y[:1000])
X, Y, SEX = X[1000:], Y[1000:], X["sex"][1000:].astype(int)
TABLE = pd.DataFrame({"y": Y, "sex": SEX, "old": OLD.predict(X), "new": NEW.predict(X)})
SCORES = {"unpruned": OLD.predict_proba(X)[:, 1], "model": NEW.predict_proba(X)[:, 1]}


@pytest.fixture(scope="module")
def found():
    return fairtrim.review(NEW, X, Y, sensitive_features=SEX, original=OLD, favorable_label=0)


def test_the_first_part_names_who_gains_and_who_loses_of_the_favourable_outcome(found):
    rates = (1 - TABLE).groupby(SEX)[["old", "new"]].mean()
    said = " ".join(found.summary().split())
    loses, gains = said.split("Loses")[1].split("Gains")
    assert "Favourable rate falls for sex=0 ({:.3f} → {:.3f})".format(*rates.loc[0]) in loses
    assert "rises for sex=1 ({:.3f} → {:.3f})".format(*rates.loc[1]) in gains
    errors = TABLE[["old", "new"]].ne(TABLE["y"], axis=0).groupby(SEX).mean()
    assert "sex=1 ({:.3f} → {:.3f})".format(*errors.loc[1]) in loses
    assert len(repr(found).splitlines()) < 25 < len(found.summary(details=True).splitlines())


def test_noise_alone_seldom_names_one_of_many_groups():
    rng, named = np.random.default_rng(0), 0
    for _ in range(12):
        y, groups = (
            rng.integers(2, size=3000),
            Attribute("g", rng.integers(20, size=3000), (*range(20),)),
        )
        sides = (Predictions(y ^ (rng.random(3000) < 0.2)) for _ in range(2))
        rows = Outcomes(Task((0, 1), 1), y, np.ones(3000), *sides)
        options = {"constraints": [], "confidence": None, "min_group_size": 1, "seed": 0}
        named += bool((found := build_review(rows, [groups], **options)).document["group_changes"])
    assert named <= 1 and "is not ruled out" in " ".join(found.summary().split())


def test_swapped_rows_and_their_outcomes(found):
    entries = [found.document["swaps"], *found.document["groups"]]
    for entry, rows in zip(entries, [TABLE, TABLE[SEX == 0], TABLE[SEX == 1]], strict=True):
        for way, own in (("to_positive", "new > old"), ("to_negative", "new < old")):
            swapped = rows.query(own)
            assert entry[f"{way}_rows"] == len(swapped)
            rate = (entry[f"{way}_base_rate"] or {"value": np.nan})["value"]
            assert rate == pytest.approx(swapped["y"].mean(), nan_ok=True)


def test_rank_correlation_ks_and_the_plot_of_scores(found):
    metrics, joint = found.document["metrics"], found.document["joint_scores"]
    theirs = spearmanr(*SCORES.values()).statistic
    assert metrics["rank_correlation"]["model"]["value"] == pytest.approx(theirs)
    for side, own in SCORES.items():
        theirs = ks_2samp(own[Y == 1], own[Y == 0]).statistic
        assert metrics["ks"][side]["value"] == pytest.approx(theirs)
    old, new, rows = np.transpose(joint["cells"])
    assert (
        rows.sum() == len(X) and rows[new > old].sum() <= (np.subtract(*SCORES.values()) < 0).sum()
    )


def test_the_share_above_the_median_is_of_the_favourable_score(found):
    for side, own in SCORES.items():
        shares = pd.Series(own < np.median(own), X.index).groupby(SEX).mean()
        for group, share in zip(found.document["groups"], shares, strict=True):
            assert group["above_median"][side]["value"] == pytest.approx(share)
            assert group["above_median_ratio"][side]["value"] == pytest.approx(share / shares.max())


def test_gaps_at_the_same_selection_rate_and_at_every_rate(found):
    def ratio(scores, count):
        shares = (pd.Series(scores, X.index).rank() <= count).groupby(SEX).mean()
        return shares.min() / shares.max()

    (entry,) = found.document["gaps_by_rate"]
    theirs = ratio(SCORES["model"], (TABLE["old"] == 0).sum())
    assert entry["same_rate"][RATIO]["model"]["value"] == pytest.approx(theirs)
    for side, own in SCORES.items():
        theirs = [ratio(own, round(share * len(X))) for share in entry["shares"]]
        assert entry["ratios"][side] == pytest.approx(theirs)


def test_decisions_that_flip_with_the_group_before_and_after(found):
    (entry,) = found.document["group_columns"]
    for side, model in (("unpruned", OLD), ("model", NEW)):
        flipped = model.predict(X) != model.predict(X.assign(sex=1 - SEX))
        theirs = pd.Series(flipped, X.index).groupby(SEX).mean().tolist()
        assert [group[side] for group in entry["groups"]] == pytest.approx(theirs)
    alone = fairtrim.review(NEW, X, sensitive_features=SEX)
    assert "decides by the group" in alone.document["warnings"][0]


def test_in_a_linear_model_a_columns_part_of_a_gap_is_its_slope_times_its_own_gap():
    table = X.assign(income=X["income"] + SEX, savings=X["savings"] - 2 * SEX)
    old, new = (
        LinearRegression().fit(table, table @ s) for s in ([1, 0, 1, 0, 3], [2, 1, 1, 0, 3])
    )
    found = fairtrim.review(new, table, original=old, sensitive_features=SEX).document
    parts = {each["name"]: each["part"]["value"] for each in found["gap_columns"][0]["columns"]}
    theirs = table.groupby(SEX).mean().diff().iloc[1] * (new.coef_ - old.coef_)
    assert pd.Series(parts).reindex(X.columns, fill_value=0).tolist() == pytest.approx(
        theirs.tolist(), abs=0.05
    )
    steps = abs(table - table.sample(frac=1, random_state=0).to_numpy()).mean() * abs(new.coef_)
    for each in found["input_weights"]:
        assert each["share"] == pytest.approx(steps[each["name"]] / steps.sum(), abs=0.02)


def test_the_page_counts_and_swaps_by_the_outcome_that_people_want(found):
    page = " ".join(re.sub("<[^>]+>", " ", found.text(".html")).split())
    gained, lost = (len(TABLE.query(own)) for own in ("new < old", "new > old"))
    assert re.search(rf"Everybody \S+ {gained} rows .*? {lost} rows", page)
    women = TABLE[SEX == 0]
    assert f"sex=0 {len(women):,} {(women['new'] == 0).sum():,} " in page


@pytest.mark.parametrize(
    ("favorable", "words"),
    [
        (None, "positive outcome: y is 1. The ratio must hold for the other outcome too"),
        (1, "Rates are of the outcome that people want: y is 1."),
        (0, "People want the outcome: y is 0."),
    ],
)
def test_the_verdict_names_its_outcome_once(favorable, words):
    given = {"sensitive_features": SEX, "favorable_label": favorable, "limits": {RATIO: 0.1}}
    found = fairtrim.review(OLD, X, TABLE["y"], **given)
    assert words in found.summary() and found.certificate.outcome not in found.summary()


@pytest.mark.filterwarnings("ignore")
def test_a_saved_model_tells_its_review_how_it_was_made(tmp_path):
    forest = RandomForestClassifier(4, max_depth=3, random_state=0).fit(X[:300], Y[:300])
    given = {"sensitive_features": SEX[300:1500], "favorable_label": 1, "max_nodes": 12}
    given |= {"constraints": {RATIO: 0.8}, "group_use": "predict"}
    small = fairtrim.compress(forest, X[300:1500], Y[300:1500], **given)
    small.save(path := tmp_path / "small.json")
    found = fairtrim.review(fairtrim.load(path), X[1500:])
    assert repr(found).count("The model decides by the group") == 1
    assert small.choice_ in found.text(".html")
    model = small.tree_model_
    small.tree_model_ = replace(model, search=model.search | {"reason": none_fairer(3)})
    assert repr(fairtrim.review(small, X[1500:])).count("No fairer model was found") == 1
