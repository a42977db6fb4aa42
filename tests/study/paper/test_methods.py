import re
from typing import get_args

import pytest

from fairtrim.selection.registry import BUILT_IN, find_method
from fairtrim.study.config import load_study
from fairtrim.study.grid import KINDS
from fairtrim.study.paper import REFERENCES
from fairtrim.study.paper.method_words import describe
from fairtrim.study.paper.methods import bibliography, paragraph
from tests.study.paper.latex import faults, run
from tests.study.statistics.studies import RAGGED, analysed

MINE = r"my $5 & 100% {own}_"
CONFIG = {
    "name": "study",
    "datasets": {name: {"source": "german", "sensitive": "sex"} for name in "abc"},
    "splits": {"scheme": "kfold", "folds": 3, "repeats": 1},
    "models": {"deep": {"max_depth": 9}, "boosted": {"estimator": "hist_gradient_boosting"}},
    "levels": [50, 90],
    "budgets": [64, 256, 1024],
    "methods": {
        MINE: {"method": "rank", "criterion": "epic"},
        "greedy": {"refit_leaves": True},
        "compress": {"constraints": {"adverse_impact_ratio": 0.8}},
        "retrain": {},
    },
    "analysis": {"permutations": 99},
}


@pytest.fixture(scope="module")
def text():
    changes = {"datasets": "abc", "methods": list(CONFIG["methods"]), "reference": None}
    results = analysed(**RAGGED | changes, splits=3)
    return paragraph(load_study(CONFIG), results, dict.fromkeys(results.plan.metrics, 0.02), "1.2")


def keys(bibtex):
    return set(re.findall(r"^@\w+\{(\w+),", bibtex, re.M))


@pytest.mark.parametrize(
    "words",
    [
        "b (152,000 rows, with groups by sex)",
        "into 3 folds, once",
        r"max\_depth: 9",
        r"removing 50 and 90\% of a forest's trees, and to at most 64, 256 and 1,024 nodes",
        r"criterion: EPIC~\cite{lu2010ensemble}); it ran on \emph{deep} only",
        "and refits their leaves",
        "adverse impact ratio at least 0.8",
        "0.02 for accuracy",
        "99 permutations",
        "The group was among the models' features.",
        "demographic parity difference (the largest minus the smallest selection rate of a group)",
        "Friedman's test and Nemenyi's",
    ],
)
def test_the_paragraph_says_what_the_study_did(text, words):
    assert words in text


def test_only_the_methods_that_were_used_are_cited(text):
    cited = keys(bibliography(text))
    assert {"lu2010ensemble", "martinez2004aggregation", "ren2015global"} <= cited
    assert not cited & {"zhang2006ensemble", "becker1996adult", "anahideh2021choice"}


def test_every_method_and_variant_has_words_and_known_references():
    entries = [{"method": name, "on": "base"} for name in KINDS]
    for name in BUILT_IN:
        options = find_method(name).options
        entries.append({"method": name})
        for key in options.keys() & {"criterion", "algorithm", "pairwise"}:
            entries += [{"method": name, key: value} for value in get_args(options[key].annotation)]
    phrases = " ".join(describe("label", entry) for entry in entries)
    assert "the method in" not in phrases
    assert len(keys(bibliography(phrases))) > 15


def test_a_users_pruner_is_named_by_its_file():
    words = describe("mine", {"method": "my_own.py", "criterion": "epic", "resources": {}})
    assert words == r"\emph{mine} is the method in my\_own.py (criterion: epic)"


def test_the_paragraph_and_every_reference_compile(text, tmp_path):
    (tmp_path / "all.bib").write_text(REFERENCES.read_text())
    body = text + r"\nocite{*}\bibliographystyle{plain}\bibliography{all}"
    faults(tmp_path, body)
    assert "Warning" not in run(tmp_path, "bibtex", "paper")
    faults(tmp_path, body)
    faults(tmp_path, body)
    page = " ".join(run(tmp_path, "pdftotext", "paper.pdf", "-").split())
    assert "[?]" not in page and "& 100% {own}" in page and "Breiman" in page
