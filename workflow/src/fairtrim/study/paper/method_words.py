"""What each method does, as a phrase of LaTeX that cites its source."""

from collections.abc import Mapping
from typing import Any

from fairtrim.data.keys import as_list
from fairtrim.display.palette import metric_title
from fairtrim.metrics.names import GAPS
from fairtrim.selection.registry import BUILT_IN, find_method
from fairtrim.study.method_phrases import PHRASES, phrase
from fairtrim.study.statistics.csv_and_latex import escape
from fairtrim.study.swept_bounds import at_bound, sweep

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
    words = f"is the method in {escape(name, breakable=True)}"
    if name in PHRASES:
        words = phrase(entry) + rf"~\cite{{{PHRASES[name][1]}}}" * bool(PHRASES[name][1])
    if name in BUILT_IN:
        defaults = find_method(name).check(at_bound(options, sweep(options)[1][0]))
        options = {key: defaults[key] for key in _DEFINING if key in defaults} | options
    if options.pop("refit_leaves", False):
        words += (
            r", and refits their leaves after hierarchical shrinkage~\cite{agarwal2022shrinkage}"
        )
    if name == "thresholds":
        del options["on"]
    bounds = options.pop("constraints") if isinstance(options.get("constraints"), Mapping) else {}
    settings = [_bound(*each) for each in bounds.items()]
    settings += [
        _option(*each, name in BUILT_IN)
        for each in options.items()
        if each != ("constraints", None)
    ]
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


def _bound(metric: str, bound: float | list[float]) -> str:
    side = "at least" if metric in _FLOORS else "at most" if metric in GAPS else "limited to"
    values = [f"{value:g}" for value in as_list(bound)]
    amount = " to ".join(values) if metric == "selection_rate" else ", then ".join(values)
    return f"{escape(lowered(metric_title(metric)))} {side} {amount}"


def lowered(title: str) -> str:
    """A title inside a sentence. An abbreviation keeps its capitals."""
    return title if title[:2].isupper() else title[0].lower() + title[1:]
