"""One metric on some rows: its value, its bounds, and the rows that would settle a limit on it."""

from dataclasses import dataclass, replace
from math import erfc

import numpy as np
from numpy.typing import NDArray

from fairtrim.metrics.confusion import large_enough
from fairtrim.metrics.constraint import Constraint, why_unmeasurable
from fairtrim.metrics.estimates import Estimate, Gap, Sampling
from fairtrim.metrics.intervals import Ends, Interval, z_score
from fairtrim.metrics.names import RATIOS
from fairtrim.metrics.outcomes import Outcomes
from fairtrim.metrics.table import METRICS
from fairtrim.rows.attributes import Attribute

#: The chance with which the rows that are called enough settle a limit.
POWER = 0.8
#: A limit that would take this many times the rows cannot be settled.
_MOST_TIMES = 1e9

Span = tuple[float, float]


@dataclass(frozen=True)
class Measurement:
    """A metric's estimate. A gap is the worst of its comparisons between two groups."""

    metric: str
    estimate: Estimate
    #: The labels of the groups that a gap compares.
    groups: tuple[str, ...] = ()
    #: The position among them of the one that each other is set against, if there is one.
    reference: int | None = None

    def interval(
        self, alpha: float, n_limits: int = 1, span: Span = (-np.inf, np.inf), times: float = 1
    ) -> Interval:
        """The bound that could show a limit met is wrong with probability `alpha`.

        The other, which could show it broken, shares `alpha` with those of `n_limits` limits and
        of all pairs of groups (Bonferroni). For a range, the value's place in `span` decides
        which kind both are. The bounds are those of `times` as many rows.
        """
        metric, (value, low, high) = METRICS[self.metric], self.ends(alpha, times)
        if not value.size:
            return Interval(np.nan, metric.least, metric.most)
        _, sure_low, sure_high = self.ends(self._shared(alpha, n_limits, value.size), times)
        if metric.side == "floor":
            found = value.min(), low.min(), sure_high.min()
        elif metric.side == "ceiling":
            found = value.max(), sure_low.max(), high.max()
        elif span[0] <= value[0] <= span[1]:
            found = value[0], low[0], high[0]
        else:
            found = value[0], sure_low[0], sure_high[0]
        most = np.inf if self._is_one_way else metric.most
        return Interval(*np.clip(found, metric.least, most).tolist())

    def chances_outside(self, constraint: Constraint, alpha: float) -> NDArray:
        """For each comparison, about how likely its true value is to break the constraint."""
        value, low, high = self.ends(alpha)
        with np.errstate(all="ignore"):
            rooms = np.array([value - constraint.span[0], constraint.span[1] - value])
            errors = np.array([value - low, high - value]) / z_score(alpha)
            z = np.nan_to_num((rooms / errors)[np.isfinite(constraint.span)], posinf=40).ravel()
        return np.array([erfc(each / np.sqrt(2)) / 2 for each in z])

    def times_to_settle(self, constraint: Constraint, alpha: float, n_limits: int) -> float:
        """`times_needed`, but no fewer than a model without any gap would need.

        The widest of many noisy gaps is too wide, and looks easier to show than it is.
        """
        times = self.times_needed(constraint, alpha, n_limits)
        if not isinstance(self.estimate, Gap) or np.isnan(times):
            return times
        at_best = replace(self, estimate=self.estimate.closed()).times_needed(constraint, alpha)
        return max(times, at_best) if np.isfinite(at_best) else times

    def times_needed(
        self, constraint: Constraint, alpha: float, n_limits: int = 1, least: float = 1
    ) -> float:
        """By what to multiply the rows to settle the limit, if the estimates are the truth."""
        from scipy.optimize import brentq  # slow to load, and most of a study's jobs never ask
        from scipy.special import log_ndtr

        value = self.ends(alpha)[0]
        if not value.size or np.isnan(value).any():
            return np.nan
        lowest, highest = constraint.span
        is_inside = (constraint.room(value) >= 0).all()
        if not is_inside:
            alpha = self._shared(alpha, n_limits, value.size)

        def surplus(log_times: float) -> float:
            """Of the chance of a verdict over `POWER`, on a log scale."""
            _, low, high = self.ends(alpha, np.exp(log_times))
            with np.errstate(all="ignore"):
                down, up = (abs(end - value) / z_score(alpha) for end in (low, high))
                if is_inside:  # every comparison must pass
                    margins = np.array([(low - lowest) / down, (highest - high) / up])
                    passed = np.array([low >= lowest, high <= highest])
                    margins = np.where(
                        np.isnan(margins), np.where(passed, np.inf, -np.inf), margins
                    )
                    chance = log_ndtr(margins[np.isfinite(constraint.span)]).sum()
                else:  # one must fail
                    margins = np.array([(low - highest) / down, (lowest - high) / up])
                    chance = log_ndtr(np.nan_to_num(margins, nan=-np.inf).max())
            return max(chance, -1e3) - np.log(POWER)

        fewest, most = np.log([least, _MOST_TIMES])
        if surplus(most) < 0:
            return np.inf
        return least if surplus(fewest) >= 0 else np.exp(brentq(surplus, fewest, most, xtol=0.005))

    def too_small(self, constraint: Constraint, alpha: float, times: float = 1) -> list[str]:
        """The groups that could not be shown within the limit even of a group just like them."""
        if not self.groups:
            return []
        _, low, high = (np.diagonal(end, 0, 1, 2) for end in self.estimate.ends(alpha, times))
        within = ((constraint.room(low) >= 0) & (constraint.room(high) >= 0)).all(0)
        return [
            group for group, is_within in zip(self.groups, within, strict=True) if not is_within
        ]

    @property
    def _is_one_way(self) -> bool:
        """A ratio to a reference is not turned round where the other group does better."""
        return self.reference is not None and self.metric in RATIOS

    def _shared(self, alpha: float, n_limits: int, n_comparisons: int) -> float:
        return alpha / n_limits / n_comparisons / (2 if METRICS[self.metric].side == "range" else 1)

    def ends(self, alpha: float, times: float = 1) -> Ends:
        """Of each comparison. One that is undefined has no bounds."""
        value, low, high = self.estimate.ends(alpha, times)
        if value.ndim > 1:
            pairs = ~np.eye(value.shape[1], dtype=bool) & (len(self.groups) > 1)
            if self.reference is not None:
                against = np.arange(len(pairs)) == self.reference
                pairs &= against if self._is_one_way else against | against[:, None]
            value, low, high = (end[:, pairs].ravel() for end in (value, low, high))
        unbounded = np.isnan(value) | np.isnan(low) | np.isnan(high)
        return value, np.where(unbounded, -np.inf, low), np.where(unbounded, np.inf, high)


def measure(
    metric: str, rows: Outcomes, attribute: Attribute | None = None, judged: NDArray | None = None
) -> Measurement:
    """A metric over all rows, or a gap between those of an attribute's groups that are `judged`."""
    rows, sampling, labels = sampled(metric, rows, attribute, judged)
    reference = None
    if attribute and attribute.reference is not None:
        reference = labels.index(attribute.labels[attribute.reference])
    return Measurement(metric, METRICS[metric].measure(rows, sampling), labels, reference)


def measurable(rows: Outcomes) -> list[str]:
    """The metrics that these rows have all that is needed for, but perhaps groups.

    A gap is among them only if the original's can be set beside it.
    """
    lacks_scores = rows.task.classes and not rows.has_scores
    return [
        name
        for name, metric in METRICS.items()
        if not why_not_on(name, rows)
        if not (lacks_scores and {"groups", "scores"} <= set(metric.needs))
    ]


def why_not_on(metric: str, rows: Outcomes) -> str | None:
    """What these rows lack for a metric, if anything."""
    compares = "reference" in METRICS[metric].needs
    scores = rows.has_scores if compares else rows.model.scores is not None
    at_hand = {"scores": scores, "reference": bool(rows.reference), "labels": rows.has_labels}
    return why_unmeasurable(metric, rows.task, bins=bool(rows.binned), **at_hand)


def sampled(
    metric: str, rows: Outcomes, attribute: Attribute | None, judged: NDArray | None
) -> tuple[Outcomes, Sampling, tuple[str, ...]]:
    """The rows that a metric counts, how they were sampled, and the labels of their groups."""
    rows = rows.labelled if "labels" in METRICS[metric].needs else rows
    if attribute is None:
        return rows, Sampling.of(rows), ()
    judged = judged_groups(rows, attribute) if judged is None else judged
    numbers = np.append(np.where(judged, judged.cumsum() - 1, -1), -1)
    labels = tuple(label for label, kept in zip(attribute.labels, judged, strict=True) if kept)
    return rows, Sampling.of(rows, numbers[attribute.codes], max(len(labels), 1)), labels


def judged_groups(
    rows: Outcomes, attribute: Attribute, min_group_size: float = 1, *, absent: bool = False
) -> NDArray:
    """Which groups enter the gaps.

    With `absent`, so does a group that is known to exist and has no row here, unless
    `min_group_size` leaves small groups out. No limit on it can then be met.
    """
    sizes = attribute.totals(rows.weights)
    judged = large_enough(sizes[:, None], min_group_size)
    return attribute.among(judged | ((attribute.totals() == 0) & absent & (min_group_size <= 1)))
