"""What each built-in method does, as a phrase for the report and for a paper's methods."""

import ast
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fairtrim.common.terms import BASE
from fairtrim.data.keys import as_list

#: Each method's phrase, and the keys of its sources in `paper/references.bib`.
PHRASES = {
    "random": ("keeps trees drawn at random", ""),
    "rank": ("scores each tree by itself and keeps the best", ""),
    "greedy": ("chooses one tree at a time, for what it adds to those already kept", ""),
    "cluster": ("groups similar trees and keeps one of each cluster", ""),
    "miqp": (
        "chooses trees that seldom err together, by a binary quadratic program",
        "zhang2006ensemble",
    ),
    "fair": ("chooses the trees of lowest loss that keep the bounds on gaps", ""),
    "genetic": ("chooses trees by a genetic algorithm", "cavalcanti2016combining"),
    "glowworm": (
        "searches a shortlist of complementary trees with a glowworm swarm",
        "krishnanand2009glowworm,rahmati2025pruning",
    ),
    "weighted": (
        "weights the trees by a continuous quadratic program",
        "zhang2006ensemble,rahmati2025pruning",
    ),
    "l1": ("chooses trees by a non-negative lasso", "buschjager2023joint"),
    "compress": (
        "chooses splits within the budget and refits all their values together, to follow {aim}",
        "ren2015global",
    ),
    "retrain": (
        "trains a small model anew: at a level a forest of as many trees, and at a budget the "
        "best of a tree and several boosted models on held-out rows",
        "",
    ),
    "distil": (
        "trains a small model on the unpruned model's probabilities, in place of the labels",
        "bucilua2006compression",
    ),
    "reseed": ("fits the unpruned model again with another seed, as a control", ""),
    "thresholds": (
        "gives each group its own decision threshold on the scores of {whose}, and so needs the "
        "group to predict",
        "hardt2016equality,weerts2023fairlearn",
    ),
    "reductions": (
        "mixes small models by the exponentiated-gradient reduction",
        "agarwal2018reductions,weerts2023fairlearn",
    ),
}


def phrase(entry: Mapping[str, Any]) -> str:
    """What the built-in method of a configuration's entry does."""
    whose = "the unpruned model" if entry.get("on") == BASE else "a small model trained anew"
    aim = "the labels" if entry.get("follow") == "labels" else "the unpruned model's scores"
    return PHRASES[entry["method"]][0].format(whose=whose, aim=aim)


def one_line(entry: Mapping[str, Any]) -> str:
    """A sentence or two for the report. A user's file speaks by the first line of its docstring."""
    if (name := entry["method"]) in PHRASES:
        line = f"{phrase(entry)[0].upper()}{phrase(entry)[1:]}."
    else:
        written = ast.get_docstring(ast.parse(Path(name).read_bytes())) or "Your own method."
        line = f"{written.splitlines()[0]} ({name})"
    if entry.get("refit_leaves"):
        line += " The leaves are then refitted."
    if isinstance(limits := entry.get("constraints"), Mapping) and limits:
        each = [f"{key} {', '.join(map(str, as_list(bounds)))}" for key, bounds in limits.items()]
        line += f" Limits: {'; '.join(each).replace('_', ' ')}."
    if entry.get("group_use") == "predict":
        line += " It may decide by the group."
    return line
