"""What a study's analysis compares, read from its configuration. It imports nothing slow."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from fairtrim.common.messages import unknown
from fairtrim.common.terms import BASE
from fairtrim.metrics.names import AUDITED, GAPS, OVERALL, SIGNED
from fairtrim.study.grid import keeps_whole
from fairtrim.study.statistics.power import too_few_splits
from fairtrim.study.swept_bounds import analysed_as, at_bound, sweep

ALPHA = 0.05
SCORE_TOLERANCE, GAP_TOLERANCE = 0.005, 0.01
BANDS = {"low": "below 50%", "medium": "50 to 75%", "extreme": "above 75%"}
MOST_DATASETS_DRAWN, MOST_METHODS_DRAWN = 4, 8
#: The independent tables that Friedman's test needs.
FEWEST_TABLES = 3
#: The label of the model of a study that has no `models`.
FOREST = "forest"
#: The keys of a dataset that say how its rows are judged, and not which rows and labels it has.
_JUDGING_KEYS = {
    *("sensitive", "attributes", "privileged", "min_group_size", "audit_by"),
    *("sensitive_as_feature", "decision_threshold", "features", "drop", "categorical", "split_by"),
    *("reference", "compare", "favorable_label", "group_use"),
    *("test_where", "test_states", "test_year"),
}

#: The tables under stats/, by the job that makes them.
COMPARISON_TABLES = (
    *("paired", "wins", "safety", "verdicts", "group_changes", "composition"),
    *("summary", "ranks", "trends", "direction", "correlations", "tradeoffs", "notes"),
    *("retraining", "pareto", "posthoc", "flips", "curves", "equal_gap", "pooled", "main"),
)
ANOVA_TABLES = ("anova", "anova_notes")


@dataclass(frozen=True)
class AnalysisPlan:
    """The axes of a study, in the order in which tables and figures show them."""

    datasets: list[str]
    methods: list[str]
    levels: list[int]
    reference: str | None
    score: str
    gaps: list[str]
    models: list[str] = field(default_factory=lambda: [FOREST])
    budgets: list[int] = field(default_factory=list)
    #: The label of the method that trains a small model anew.
    baseline: str | None = None
    #: The labels of the methods that keep a model whole. They run at level 0 alone.
    keep_whole: list[str] = field(default_factory=list)
    #: For each metric beyond `AUDITED` that the study names, whether greater is better.
    directions: dict[str, bool] = field(default_factory=dict)
    #: For a dataset that is an earlier one judged in another way, that one's name.
    same_table: dict[str, str] = field(default_factory=dict)
    #: The label of the method that fits the whole model again with another seed.
    control: str | None = None
    #: The metrics that the study names or sweeps, besides the score and the gaps.
    further: list[str] = field(default_factory=list)
    #: Each bound of a list is analysed as a method of its own. By that name, the method's label.
    swept: dict[str, str] = field(default_factory=dict)
    #: For each swept metric, the methods that limit it, each with its bound.
    curves: dict[str, dict[str, float]] = field(default_factory=dict)
    #: What `levels` holds: "level", or "budget" in a part of the study at its budgets.
    sized_by: str = "level"

    @property
    def model(self) -> str:
        """The one model of a part."""
        (label,) = self.models
        return label

    @property
    def metrics(self) -> list[str]:
        """The analysed metrics."""
        return [self.score, *self.gaps]

    @property
    def reported(self) -> list[str]:
        """The metrics of a paper's tables."""
        return [*self.metrics, *self.further]

    def label(self, method: str) -> str:
        """The configuration's label of an analysed method."""
        return self.swept.get(method, method)

    @property
    def measured(self) -> list[str]:
        """Every metric that is summarised and tested in pairs."""
        return [*AUDITED, *self.directions]

    def better(self, metric: str) -> int:
        """1 where more is better, −1 where a smaller size is, and 0 for the selection rate."""
        if metric in self.directions:
            return 1 if self.directions[metric] else -1
        return int(metric != "selection_rate") if metric in OVERALL else -1


def resolve(study: Mapping[str, Any], description: Mapping[str, Any]) -> dict[str, Any]:
    """The `analysis` key with its names checked and its defaults filled in.

    `description` holds the study's `models`, its `metrics` beyond `AUDITED` and its `cells`.
    """
    analysis, datasets, further = study["analysis"], list(study["datasets"]), description["metrics"]
    bounds = {
        analysed_as(label, bound): (label, bound)
        for label, entry in study["methods"].items()
        for bound in sweep(entry)[1]
    }
    entries = {name: at_bound(study["methods"][label], at) for name, (label, at) in bounds.items()}
    methods, chance = list(entries), _labels_of("random", entries)
    reference = analysis["reference"] or next(iter(chance), None)
    analysed = [analysis["score"], *analysis["gaps"]]
    swept = [sweep(entry)[0] for entry in study["methods"].values()]
    own = [name for name, metric in further.items() if metric["kind"] == "own"]
    given = dict.fromkeys([*analysed, *study.get("metrics", ()), *own, *swept])
    named = [name for name in given if name in (*AUDITED, *further)]
    plan = AnalysisPlan(
        datasets,
        methods,
        sorted(study["levels"]),
        reference,
        analysis["score"],
        analysis["gaps"],
        models=list(description["models"]),
        budgets=sorted(study.get("budgets", ())),
        directions={
            name: metric["greater_is_better"] for name, metric in further.items() if name in named
        },
        baseline=next(iter(_labels_of("retrain", entries)), None),
        keep_whole=[name for name, entry in entries.items() if keeps_whole(entry)],
        same_table=_same_tables(study["datasets"]),
        control=next(iter(_labels_of("reseed", entries)), None),
        further=[name for name in named if name not in analysed],
        swept={name: label for name, (label, bound) in bounds.items() if bound is not None},
        curves={
            metric: _limiting(metric, entries)
            for metric in named
            if metric in swept and metric != analysis["score"]
        },
    )
    draw = analysis["draw"]
    _check("reference", "method", filter(None, [reference]), methods)
    _check("score", "score", [plan.score], ["accuracy", "balanced_accuracy", *further])
    _check("gaps", "gap", plan.gaps, [*GAPS, *SIGNED, *further])
    if plan.score in plan.gaps:
        raise ValueError(f"analysis.gaps: {plan.score} is the score, and cannot be a gap as well.")
    _check("tolerances", "analysed metric", analysis["tolerances"], plan.metrics)
    _check("draw.datasets", "dataset", draw["datasets"] or [], datasets)
    _check("draw.methods", "method", draw["methods"] or [], [*methods, *study["methods"]])

    tolerances = {plan.score: SCORE_TOLERANCE} | dict.fromkeys(plan.gaps, GAP_TOLERANCE)
    # A figure by size shows a swept method at its first bound. The curves show every bound.
    at_first = {k: analysed_as(k, sweep(entry)[1][0]) for k, entry in study["methods"].items()}
    leading = [reference, *_labels_of("compress", entries), plan.baseline]
    first = sorted(at_first.values(), key=lambda label: label not in leading)[:MOST_METHODS_DRAWN]
    chosen = dict.fromkeys(at_first.get(label, label) for label in draw["methods"] or ())
    drawn = replace(
        plan,
        methods=list(chosen) or [label for label in methods if label in first],
        datasets=datasets[:MOST_DATASETS_DRAWN] if draw["datasets"] is None else draw["datasets"],
    )
    return {
        "plan": vars(plan),
        "drawn": vars(drawn),
        "tolerances": tolerances | analysis["tolerances"],
        "permutations": analysis["permutations"],
        # Several random pruners are what the study compares; a single one is its baseline.
        "anova_methods": [label for label in methods if [label] != chance],
    }


def weak_designs(
    cells: Iterable[Sequence[Any]], splits: int, keep_whole: Collection[str]
) -> list[str]:
    """A warning for each model and kind of size whose Wilcoxon tests cannot be significant.

    A cell is a model, a method, and a level or a budget with None for the other, and any bound.
    """
    methods: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for model, label, level, _, *bound in cells:
        method = analysed_as(label, next(iter(bound), None))
        if method != BASE and method not in keep_whole:
            methods[model, "budgets" if level is None else "levels"][method] += 1
    limits = {
        part: too_few_splits(splits, sizes.values(), ALPHA) for part, sizes in methods.items()
    }
    return [f"{model}, at its {kind}: {text}" for (model, kind), text in limits.items() if text]


def _labels_of(method: str, entries: Mapping[str, Any]) -> list[str]:
    """The method's own name if it is a label of that method, or else all its labels."""
    labels = [label for label, entry in entries.items() if entry["method"] == method]
    return [method] if method in labels else labels


def _limiting(metric: str, entries: Mapping[str, Any]) -> dict[str, float]:
    given = {name: entry.get("constraints") for name, entry in entries.items()}
    return {
        k: own[metric] for k, own in given.items() if isinstance(own, Mapping) and metric in own
    }


def _same_tables(datasets: Mapping[str, Mapping[str, Any]]) -> dict[str, str]:
    first: dict[str, str] = {}
    tables = {}
    for name, spec in datasets.items():
        rows = repr(sorted(item for item in spec.items() if item[0] not in _JUDGING_KEYS))
        tables[name] = first.setdefault(rows, name)
    return {name: table for name, table in tables.items() if table != name}


def _check(key: str, kind: str, names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise ValueError(f"analysis.{key}: {unknown(kind, name, known)}")
