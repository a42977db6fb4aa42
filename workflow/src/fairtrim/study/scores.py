"""A model's rows in a study's tables."""

from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairtrim.metrics.confusion import CELLS, confusion, large_enough
from fairtrim.metrics.definitions import all_metrics, why_undefined
from fairtrim.metrics.names import AUDITED, GAPS, RATIOS
from fairtrim.rows.attributes import Attribute
from fairtrim.study.own_metrics import OwnMetric
from fairtrim.study.score_metrics import of_scores, score_gaps
from fairtrim.study.score_names import CHANGED, DESCRIBED, FLIPS, OF_SCORES, SCORE_GAPS
from fairtrim.study.tested import Tested

MetricRow = dict[str, Any]


class MetricRows:
    """Every metric of one model on one set of rows. Groups of under `least` rows are in no gap."""

    def __init__(
        self, tested: Tested, least: float, own: Mapping[str, OwnMetric], favorable: int | None
    ) -> None:
        self.tested, self.least, self.own, self.favorable = tested, least, own, favorable
        self.flipped = tested.weights * (tested.decisions != tested.base_decisions)
        self.overall = dict(zip(OF_SCORES, of_scores(tested), strict=True))
        self.overall[CHANGED] = self.flipped.sum() / (tested.weights.sum() or np.nan)

    def row(self, attribute: Attribute | None = None, privileged: str | None = None) -> MetricRow:
        """The metrics and the counts, by the rows' own groups or by an attribute of those."""
        tested, least = self.tested, self.least
        groups = attribute.codes[tested.groups] if attribute else tested.groups
        names = list(attribute.groups if attribute else tested.names)
        cells = tested.labels == 1, tested.decisions, groups, len(names)
        counts, flips = confusion(*cells, tested.weights), confusion(*cells, self.flipped)
        reference = None if privileged is None else names.index(privileged)
        judged = large_enough(counts, least)
        gaps, reasons = score_gaps(tested, groups, names, judged)
        own = self._own(groups, names)
        values = self.overall | gaps | own
        return {
            **all_metrics(counts, reference, least, self.favorable),
            **{name: values[name] for name in (*DESCRIBED, *own)},
            "undefined": why_undefined(counts, names, reference, least, self.favorable)
            | _undefined(self.overall, "the labels are all of one class")
            | reasons
            | _undefined(own, "its file returned no finite number"),
            "small_groups": list(compress(names, ~judged)),
            **dict(zip(CELLS, counts.T, strict=True)),
            **dict(zip(FLIPS, flips.T, strict=True)),
        }

    def sensitive_rows(
        self, attributes: Sequence[Attribute], privileged: str
    ) -> dict[str, MetricRow]:
        """The dataset's own row under the empty name and, if it has several attributes, each one's.

        With several, the dataset's row has the widest of each gap.
        """
        main = self.row(privileged=privileged)
        if len(attributes) == 1:
            return {"": main}
        rows, gaps = {each.name: self.row(each) for each in attributes}, (*GAPS, *SCORE_GAPS)
        for gap in gaps:
            main[gap] = (np.min if gap in RATIOS else np.max)([row[gap] for row in rows.values()])
        reasons = {key: why for key, why in main["undefined"].items() if key not in gaps}
        small = []
        for each, row in zip(attributes, rows.values(), strict=True):
            whys = row["undefined"]
            reasons |= {gap: f"by {each.name}, {whys[gap]}" for gap in gaps if gap in whys}
            small += [each.labels[each.groups.index(name)] for name in row["small_groups"]]
        return {"": main | {"undefined": reasons, "small_groups": small}, **rows}

    def _own(self, groups: NDArray, names: list[str]) -> dict[str, float]:
        if not self.own:
            return {}
        tested, rows = self.tested, self.tested.unmerged
        said = tested.decisions[rows].astype(int), tested.scores[rows]
        columns = tested.labels[rows].astype(int), *said, np.array(names)[groups[rows]]
        return {name: metric(*columns, np.ones(len(rows))) for name, metric in self.own.items()}


def null_row(reason: str, own: Mapping[str, OwnMetric]) -> MetricRow:
    """The row of a model that could not be made."""
    metrics = (*AUDITED, *DESCRIBED, *own)
    return {
        **dict.fromkeys(metrics, np.nan),
        "undefined": dict.fromkeys(metrics, reason),
        "small_groups": [],
        **dict.fromkeys((*CELLS, *FLIPS), np.zeros(0)),
    }


def _undefined(values: Mapping[str, float], reason: str) -> dict[str, str]:
    return {name: reason for name, value in values.items() if np.isnan(value)}
