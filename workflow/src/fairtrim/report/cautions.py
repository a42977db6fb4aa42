"""When a small gap should not be believed."""

import json
from collections import Counter

import numpy as np
import pandas as pd

from fairtrim.common.messages import listed
from fairtrim.common.terms import BASE, ONE_CLASS
from fairtrim.report.words import counted, percent
from fairtrim.statistics.results import Results


def cautions(results: Results, dataset: str) -> list[str]:
    """Sentences on forests that predict almost one class, and on groups too small to judge."""
    forests, people = results.of("metrics", dataset), results.of("composition", dataset)
    least = results.describe(dataset)["min_group_size"]
    positive = people["positive"].sum() / people["rows"].sum()
    return [*_one_class(forests, positive), *_small_groups(forests, least)]


def _one_class(forests: pd.DataFrame, positive: float) -> list[str]:
    predicted = forests.groupby(["method", "level"])["selection_rate"].mean()
    lopsided = predicted[
        np.minimum(predicted / positive, (1 - predicted) / (1 - positive)) < ONE_CLASS
    ]
    if lopsided.empty:
        return []
    if (BASE, 0) in lopsided.index:
        who, rate = "The unpruned forest predicts", lopsided[BASE, 0]
    else:
        method, level = (lopsided - positive).abs().idxmax()
        others = f" (like {counted(len(lopsided) - 1, 'other setting')})" * (len(lopsided) > 1)
        who, rate = f"At {level}%, {method}{others} predicts", lopsided[method, level]
    return [
        f"{who} almost one class: {percent(rate)} positive, against {percent(positive)} true. "
        "Its gaps can look small for that reason alone. Try deeper trees or a decision_threshold."
    ]


def _small_groups(forests: pd.DataFrame, least: int) -> list[str]:
    base = forests.loc[forests["method"] == BASE, "small_groups"]
    small = Counter(name for names in base for name in json.loads(names))
    if not small:
        return []
    return [
        f"Too small to judge: {listed(small)}. A group with under {least:g} test rows is left out "
        f"of the gaps, here in up to {max(small.values())} of {counted(len(base), 'split')}."
    ]
