"""A study's methods as a paragraph of LaTeX, and the BibTeX entries that it cites."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from fairtrim.data.dataset_file import sensitive_features
from fairtrim.display.palette import metric_title
from fairtrim.metrics.names import SIGNED
from fairtrim.study.config import n_splits
from fairtrim.study.grid import kind_of
from fairtrim.study.paper import REFERENCES
from fairtrim.study.paper.method_words import bracketed, describe, lowered, setting
from fairtrim.study.score_names import SCORE_GAPS
from fairtrim.study.statistics.csv_and_latex import escape
from fairtrim.study.statistics.results import Results

_MOST_NAMED = 8
_SOURCES = {
    "adult": "becker1996adult",
    "german": "hofmann1994german",
    "compas": "angwin2016bias",
    "bank": "moro2014bank",
    "acs": "ding2021retiring",
}
_ESTIMATORS = {
    "random_forest": r"a random forest~\cite{breiman2001forests}",
    "extra_trees": r"extremely randomized trees~\cite{geurts2006extremely}",
    "gradient_boosting": r"gradient boosting~\cite{friedman2001boosting}",
    "hist_gradient_boosting": r"histogram-based gradient boosting~\cite{friedman2001boosting}",
    "xgboost": r"XGBoost~\cite{chen2016xgboost}",
    "lightgbm": r"LightGBM~\cite{ke2017lightgbm}",
}
_PRUNED_ON = {
    "holdout": "A third of the training rows were kept from the model, for choosing trees.",
    "train": "Trees were chosen on the model's own training rows.",
    "oob": "Trees were chosen on out-of-bag rows.",
}

_GAPS = {
    "demographic_parity_difference": "the largest minus the smallest selection rate of a group",
    "predictive_parity_difference": "the largest minus the smallest precision of a group",
    "equal_opportunity_difference": "the largest minus the smallest true-positive rate of a group",
    "equalized_odds_difference": "the larger of the groups' ranges of true-positive and of "
    "false-positive rates",
    "equalized_odds_sum": "the sum of the groups' ranges of true-positive and of false-positive "
    "rates",
    "adverse_impact_ratio": "the smallest selection rate of a group over the largest",
    **dict.fromkeys(SIGNED, "the other groups together against the privileged one, tested by size"),
    **dict.fromkeys(SCORE_GAPS, "the largest minus the smallest value of a group"),
}
_WIDEST = {"each": "each attribute's", "both": "each attribute's and their crossing's"}


def paragraph(
    study: Mapping[str, Any], results: Results, tolerances: Mapping[str, float], version: str
) -> str:
    """One sentence a line. `study` is the configuration with its defaults filled in."""
    sentences = [
        *_data(study, results),
        *_models_and_methods(study, results),
        *_analysis(study, results, tolerances),
        f"The study was run with fairtrim {escape(version)} and the seed {study['seed']}.",
    ]
    return "\n".join(sentences) + "\n"


def bibliography(latex: str) -> str:
    """The entries that the text cites."""
    cited = {key for keys in re.findall(r"\\cite\{([\w,]+)\}", latex) for key in keys.split(",")}
    entries = REFERENCES.read_text("utf-8").strip().split("\n\n")
    by_key = {entry[entry.index("{") + 1 : entry.index(",")]: entry for entry in entries}
    return "\n\n".join(by_key[key] for key in sorted(cited)) + "\n"


def _data(study: Mapping[str, Any], results: Results) -> Iterator[str]:
    names, splits = results.plan.datasets, study["splits"]
    rows = results["composition"].groupby("dataset")["rows"].sum()

    def one(name: str) -> str:
        by = _joined(
            [escape(column, breakable=True) for column in results.describe(name)["sensitive"]]
        )
        return f"{escape(name, breakable=True)} ({rows[name]:,} rows, with groups by {by})"

    if len(names) > _MOST_NAMED:
        used = f"{len(names)} datasets of {rows.min():,} to {rows.max():,} rows"
    else:
        used = f"the dataset{'s' * (len(names) > 1)} {_joined(list(map(one, names)))}"
    sources = [spec["source"] for spec in study["datasets"].values()]
    keys = ",".join(dict.fromkeys(_SOURCES[source] for source in sources if source in _SOURCES))
    yield f"We used {used}" + (rf"~\cite{{{keys}}}." if keys else ".")
    yield from _of_datasets(results, _as_feature)
    yield from _of_datasets(results, _favourable)

    if splits["scheme"] == "kfold":
        how = f"into {splits['folds']} folds, {_times(splits['repeats'])}"
    else:
        count, share = splits["repeats"] * splits["folds"], 100 * splits["test_size"]
        how = rf"at random {_times(count)}, with {share:.3g}\% for testing"
    if results.same_rows.all():
        yield f"Each model was fitted {_times(n_splits(study))}, with other seeds."
    else:
        yield f"The rows were split {how}, stratified by label and group."
    for name, spec in study["datasets"].items():
        if unit := spec.get("split_by"):
            where, unit = escape(name, breakable=True), escape(unit, breakable=True)
            yield f"In {where}, rows with the same {unit} stayed together."
    yield from _of_datasets(results, _tested_on)
    yield _PRUNED_ON[splits["prune_on"]]


def _models_and_methods(study: Mapping[str, Any], results: Results) -> Iterator[str]:
    plan, models = results.plan, []
    for label, model in study["models"].items():
        name = rf" as \emph{{{escape(label, breakable=True)}}}" * (len(plan.models) > 1)
        settings = [setting(*each) for each in model.items() if each[0] != "estimator"]
        models.append(f"{_ESTIMATORS[model['estimator']]}{bracketed(settings)}{name}")
    yield f"On each split we fitted {_joined(models)}."

    sizes = []
    if plan.levels:
        sizes.append(rf"by removing {_joined(list(map(str, plan.levels)))}\% of a forest's trees")
    if plan.budgets:
        sizes.append(f"to at most {_joined([f'{budget:,}' for budget in plan.budgets])} nodes")
    yield f"Models were shrunk {', and '.join(sizes)}."

    ran = results["metrics"]["model"].groupby(results["metrics"]["method"].map(plan.label)).unique()
    for label, entry in study["methods"].items():
        if label in ran:
            only = _joined([rf"\emph{{{escape(name, breakable=True)}}}" for name in ran[label]])
            limit = f"; it ran on {only} only" * (len(ran[label]) < len(plan.models))
            yield f"The method {describe(label, entry)}{limit}."
    anew = any(kind_of(e) != "pruner" for label, e in study["methods"].items() if label in ran)
    if anew and study["splits"]["prune_on"] == "holdout":
        yield "Methods that make new trees could use all the training rows."


def _analysis(
    study: Mapping[str, Any], results: Results, tolerances: Mapping[str, float]
) -> Iterator[str]:
    plan = results.plan
    names = {name: escape(lowered(metric_title(name)), breakable=True) for name in plan.reported}
    defined = [f"{names[name]} ({_GAPS[name]})" if name in _GAPS else names[name] for name in names]
    yield f"On the test rows we measured {_joined(defined)}."
    yield from _of_datasets(results, _whose_gaps)
    if results["metrics"]["split"].nunique() > 1:
        yield (
            r"Since splits share rows, 95\% intervals and paired $t$-tests use the variance "
            r"correction of Nadeau and Bengio~\cite{nadeau2003inference}, and $p$-values are "
            r"adjusted over methods and sizes by Holm's procedure~\cite{holm1979simple}."
        )
        yield (
            "For a metric of decisions, no standard error is under that of sampling the people "
            r"who were tested~\cite{bonett2012adjusted}."
        )
        allowed = _joined([f"{tolerances[name]:g} for {names[name]}" for name in plan.metrics])
        yield (
            r"A size counts as safe when the one-sided 95\% bound on its harm, against the "
            f"unpruned model, is under a tolerance: {allowed}."
        )
    if len(results["anova"]):
        yield (
            "Factors were tested by analysis of variance with "
            f"{study['analysis']['permutations']:,} "
            r"permutations, following Rahmati~\cite{rahmati2025pruning}."
        )
    if results["ranks"]["p_friedman"].notna().any():
        tests = "Friedman's test" + " and Nemenyi's" * bool(len(results["posthoc"]))
        yield rf"Ranks across datasets were compared by {tests}~\cite{{demsar2006comparisons}}."
    if len(results["equal_gap"]):
        yield (
            "Methods with several bounds were compared at equal achieved gaps, on straight lines "
            r"between their bounds, after Cruz and Hardt~\cite{cruz2024unprocessing}."
        )
    if len(results["pooled"]):
        yield (
            "Differences were pooled over datasets by a linear mixed model with a random effect "
            r"of the dataset, fitted by REML~\cite{seabold2010statsmodels}."
        )
    if sampling := study["representative"]:
        yield (
            "Representative fairness metrics were found from their correlations over "
            f"{sampling['n_models']:,} sampled models, {_times(sampling['n_rounds'])}, at a "
            rf"threshold of {sampling['threshold']:g}~\cite{{anahideh2021choice}}."
        )


def _of_datasets(results: Results, clause: Callable[[Mapping[str, Any]], str]) -> Iterator[str]:
    """A sentence for each clause that some dataset's footer gives. It names them unless all do."""
    names: dict[str, list[str]] = {}
    for name in results.plan.datasets:
        names.setdefault(clause(results.describe(name)), []).append(escape(name, breakable=True))
    for words, own in names.items():
        where = _joined(own) if len(own) <= _MOST_NAMED else f"{len(own)} of the datasets"
        if words:
            yield f"In {where}, {words}." if len(names) > 1 else f"{words[0].upper()}{words[1:]}."


def _favourable(footer: Mapping[str, Any]) -> str:
    is_other = footer.get("favorable_label") == 0
    return "the adverse-impact ratio was that of the negative label" * is_other


def _as_feature(footer: Mapping[str, Any]) -> str:
    if sensitive_features(footer):
        return "the group was among the models' features"
    return "the group was not among the models' features"


def _tested_on(footer: Mapping[str, Any]) -> str:
    if "test_where" not in footer:
        return ""
    return f"the test rows were always those where {escape(footer['test_where'], breakable=True)}"


def _whose_gaps(footer: Mapping[str, Any]) -> str:
    words = f"groups of under {footer['min_group_size']:g} test rows were left out of the gaps"
    if len(footer["sensitive"]) < 2:
        return words
    if widest := _WIDEST.get(footer.get("attributes", "crossed")):
        return f"a gap is the widest of {widest}, and {words}"
    return f"a gap is between the crossed groups of all attributes, and {words}"


def _joined(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count} times")
