"""What a study's analysis compares, read from its configuration. It imports nothing slow."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from fairtrim.common.messages import unknown
from fairtrim.common.terms import BASE
from fairtrim.metrics.names import GAPS, METRICS, OVERALL, SIGNED
from fairtrim.study.statistics.power import too_few_splits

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
}

#: The tables under stats/, by the job that makes them.
COMPARISON_TABLES = (
    *("paired", "wins", "safety", "verdicts", "group_changes", "composition"),
    *("summary", "ranks", "trends", "direction", "correlations", "tradeoffs", "notes"),
    *("retraining", "pareto", "posthoc"),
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
    #: For each metric beyond `METRICS` that the study names, whether greater is better.
    directions: dict[str, bool] = field(default_factory=dict)
    #: For a dataset that is an earlier one judged in another way, that one's name.
    same_table: dict[str, str] = field(default_factory=dict)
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
    def measured(self) -> list[str]:
        """Every metric that is summarised and tested in pairs."""
        return [*METRICS, *self.directions]

    def better(self, metric: str) -> int:
        """1 where more is better, −1 where a smaller size is, and 0 for the selection rate."""
        if metric in self.directions:
            return 1 if self.directions[metric] else -1
        return int(metric != "selection_rate") if metric in OVERALL else -1


def resolve(study: Mapping[str, Any], description: Mapping[str, Any]) -> dict[str, Any]:
    """The `analysis` key with its names checked and its defaults filled in.

    `description` holds the study's `models`, its `metrics` beyond `METRICS` and its `cells`.
    """
    analysis, datasets, methods = study["analysis"], list(study["datasets"]), list(study["methods"])
    chance = _labels_of("random", study["methods"])
    reference = analysis["reference"] or next(iter(chance), None)
    further = description["metrics"]
    named = {analysis["score"], *analysis["gaps"], *study.get("metrics", ())}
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
            name: metric["greater_is_better"]
            for name, metric in further.items()
            if name in named or metric["kind"] == "own"
        },
        baseline=next(iter(_labels_of("retrain", study["methods"])), None),
        keep_whole=[name for name, entry in study["methods"].items() if entry.get("on") == BASE],
        same_table=_same_tables(study["datasets"]),
    )
    draw = analysis["draw"]
    _check("reference", "method", filter(None, [reference]), methods)
    _check("score", "score", [plan.score], ["accuracy", "balanced_accuracy", *further])
    _check("gaps", "gap", plan.gaps, [*GAPS, *SIGNED, *further])
    if plan.score in plan.gaps:
        raise ValueError(f"analysis.gaps: {plan.score} is the score, and cannot be a gap as well.")
    _check("tolerances", "analysed metric", analysis["tolerances"], plan.metrics)
    _check("draw.datasets", "dataset", draw["datasets"] or [], datasets)
    _check("draw.methods", "method", draw["methods"] or [], methods)

    tolerances = {plan.score: SCORE_TOLERANCE} | dict.fromkeys(plan.gaps, GAP_TOLERANCE)
    leading = [reference, *_labels_of("compress", study["methods"]), plan.baseline]
    first = sorted(methods, key=lambda label: label not in leading)[:MOST_METHODS_DRAWN]
    drawn = replace(
        plan,
        methods=draw["methods"] or [label for label in methods if label in first],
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

    A cell is a model, a method, and a level or a budget with None for the other.
    """
    methods: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for model, method, level, _ in cells:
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
