"""What each method does, as a phrase of LaTeX that cites its source."""

from collections.abc import Mapping
from typing import Any

from fairtrim.common.terms import BASE
from fairtrim.display.palette import metric_title
from fairtrim.metrics.names import GAPS
from fairtrim.selection.registry import BUILT_IN, find_method
from fairtrim.study.statistics.csv_and_latex import escape

NEW_TREES = {
    "compress": r"chooses splits within the budget and refits all their values together, after "
    r"global refinement~\cite{ren2015global}",
    "retrain": "trains a small model anew: at a level a forest of as many trees, and at a budget "
    "the best of a tree and several boosted models on held-out rows",
    "thresholds": r"gives each group its own decision threshold~\cite{hardt2016equality,"
    r"weerts2023fairlearn}, and so needs the group to predict",
    "reductions": r"mixes small models by the exponentiated-gradient reduction~\cite{"
    r"agarwal2018reductions,weerts2023fairlearn}",
}
_PRUNERS = {
    "random": "keeps trees drawn at random",
    "rank": "keeps the trees that rank best",
    "greedy": "chooses trees greedily",
    "cluster": "keeps one tree of each cluster",
    "miqp": r"chooses trees by a binary quadratic program~\cite{zhang2006ensemble}",
    "fair": "chooses the trees of lowest loss",
    "genetic": r"chooses trees by a genetic algorithm, after~\cite{cavalcanti2016combining}",
    "glowworm": r"searches a shortlist of complementary trees with a glowworm "
    r"swarm~\cite{krishnanand2009glowworm,rahmati2025pruning}",
    "weighted": r"weights the trees by a continuous quadratic "
    r"program~\cite{zhang2006ensemble,rahmati2025pruning}",
    "l1": r"chooses trees by a non-negative lasso, after~\cite{buschjager2023joint}",
}
#: The sources of the values of the pruners' options.
_SOURCES = {
    "epic": "lu2010ensemble",
    "mdep": "guo2018margin",
    "umep": "guo2013margin",
    "orientation": "martinez2006pruning",
    "kappa": "margineantu1997pruning",
    "complementariness": "martinez2004aggregation",
    "margin_distance": "martinez2004aggregation",
    "reduced_error": "margineantu1997pruning",
    "drep": "li2012diversity",
    "quadratic_margin": "rahmati2025pruning",
    "kmeans": "lazarevic2001effective",
    "agglomerative": "giacinto2000design",
    "spectral": "zhang2014spectral",
    "combined": "cavalcanti2016combining",
}
#: The options that are named even at their defaults, since they say which variant it is.
_DEFINING = ("criterion", "algorithm", "pairwise", "solver", "constraints")
_WORDS = {"search": "tabu search", "sdp": "semidefinite relaxation", "kmeans": "k-means"}
_WORDS |= {name: name.upper() for name in ("auc", "epic", "mdep", "umep", "drep")}
_FLOORS = ("adverse_impact_ratio",)


def describe(label: str, entry: Mapping[str, Any]) -> str:
    """A method's label, and what its entry in the configuration makes it do."""
    name = entry["method"]
    options = {key: value for key, value in entry.items() if key not in ("method", "resources")}
    words = (NEW_TREES | _PRUNERS).get(name, f"is the pruner in {escape(name, breakable=True)}")
    if name in BUILT_IN:
        defaults = find_method(name).check(options)
        options = {key: defaults[key] for key in _DEFINING if key in defaults} | options
    if options.pop("refit_leaves", False):
        words += (
            r", and refits their leaves after hierarchical shrinkage~\cite{agarwal2022shrinkage}"
        )
    if name == "thresholds":
        whose = "the unpruned model" if options.pop("on") == BASE else "a small model trained anew"
        words = words.replace(", and so", f" on the scores of {whose}, and so")
    settings = [_bound(*each) for each in (options.pop("constraints", None) or {}).items()]
    settings += [_option(*each, name in BUILT_IN) for each in options.items()]
    return rf"\emph{{{escape(label, breakable=True)}}} {words}{bracketed(settings)}"


def bracketed(settings: list[str]) -> str:
    return f" ({'; '.join(settings)})" if settings else ""


def setting(key: str, value: Any) -> str:
    """A key and its value as the configuration has them."""
    if isinstance(value, Mapping):
        value = ", ".join(f"{name} = {each}" for name, each in value.items())
    elif isinstance(value, list):
        value = ", ".join(map(str, value))
    elif value is None or isinstance(value, bool):
        value = str(value).lower()
    return escape(f"{key}: {value}", breakable=True)


def _option(key: str, value: Any, built_in: bool) -> str:
    if not (built_in and isinstance(value, str)):
        return setting(key, value)
    words = setting(key, _WORDS.get(value, value.replace("_", " ")))
    return rf"{words}~\cite{{{_SOURCES[value]}}}" if value in _SOURCES else words


def _bound(metric: str, bound: float) -> str:
    side = "at least" if metric in _FLOORS else "at most" if metric in GAPS else "limited to"
    return f"{escape(lowered(metric_title(metric)))} {side} {bound:g}"


def lowered(title: str) -> str:
    """A title inside a sentence. An abbreviation keeps its capitals."""
    return title if title[:2].isupper() else title[0].lower() + title[1:]
