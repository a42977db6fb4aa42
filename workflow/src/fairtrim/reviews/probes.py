"""What a review learns by asking the models about rows that it has altered.

It takes two people, and gives the first the second's values one column at a time, in a random
order. The steps in the prediction add up to the difference between the two, and a column's mean
step is its Shapley value (Štrumbelj and Kononenko, 2014). That works for a model of any kind.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtrim.metrics.confusion import rate_rows
from fairtrim.metrics.constraint import Constraint, pair
from fairtrim.metrics.estimates import Sampling
from fairtrim.metrics.intervals import SHOWN_ALPHA, Ends, Interval, z_score
from fairtrim.metrics.measurement import judged_groups
from fairtrim.metrics.outcomes import Outcomes, Predictions
from fairtrim.metrics.table import METRICS
from fairtrim.reviews.groups import sides_of
from fairtrim.rows.attributes import Attribute, columns_of
from fairtrim.rows.group_columns import find_group_columns, flips

#: A question alters as many rows as are reviewed, but within these, so that it costs as much.
_ALTERED_ROWS = 10_000, 100_000
_FEWEST_PAIRS, _MOST_PAIRS = 100, 5000
#: The widest gap is sought among groups of this many rows, since that of smaller ones is noise.
_FEWEST_ROWS = 30


@dataclass(frozen=True, eq=False)
class ModelProbe:
    """The reviewed table, and by its key in a review, what each model says of any such table."""

    table: Any
    models: Mapping[str, Callable[[Any], Predictions]]

    @property
    def names(self) -> list[str]:
        columns = getattr(self.table, "columns", None)
        width = self.table.shape[1]
        return [f"x{place}" for place in range(width)] if columns is None else [*map(str, columns)]

    @property
    def n_pairs(self) -> int:
        """How many pairs of rows a question can afford: 0 if the table is too wide or sparse."""
        n_rows, width = self.table.shape
        count = min(int(np.clip(n_rows, *_ALTERED_ROWS)) // (width + 1), _MOST_PAIRS)
        return 0 if count < _FEWEST_PAIRS or hasattr(self.table, "tocsr") else count

    def steps(
        self, value: Callable[[Any], NDArray], first: NDArray, second: NDArray, rng: Any
    ) -> NDArray:
        """What each column adds to `value` from one row to another: shape (pairs, columns, ...)."""
        width = self.table.shape[1]
        turns = rng.random((len(first), width)).argsort(1)
        stages = np.arange(width + 1)[:, None]
        places = [np.where(own < stages, second, first).ravel() for own in turns.T]
        if isinstance(self.table, pd.DataFrame):
            taken = (self.table.iloc[own, n].reset_index(drop=True) for n, own in enumerate(places))
            mixed = pd.concat(taken, axis=1).set_axis(self.table.columns, axis=1)
        else:
            mixed = self.table[np.transpose(places), np.arange(width)]
        values = np.asarray(value(mixed), float)
        moves = np.diff(values.reshape(width + 1, len(first), *values.shape[1:]), axis=0)
        return moves[turns, np.arange(len(first))[:, None]]


def input_weights(probe: ModelProbe, rows: Outcomes, seed: int) -> list[dict[str, Any]]:
    """Each input's share in how far the score moves from one person to another, largest first."""
    if not probe.n_pairs:
        return []

    def score(table: Any) -> NDArray:
        said = probe.models["model"](table)
        if said.scores is None and rows.task.classes:
            return np.eye(len(rows.task.classes))[said.decisions]
        return (said.decisions if said.scores is None else said.scores).reshape(len(table), -1)

    rng = np.random.default_rng(seed)
    pairs = (_draw(rows.weights, probe.n_pairs, rng) for _ in range(2))
    sizes = abs(probe.steps(score, next(pairs), next(pairs), rng)).mean((0, 2))
    order = np.argsort(-sizes, kind="stable")
    return [{"name": probe.names[n], "share": sizes[n] / sizes.sum()} for n in order if sizes[n]]


def group_columns(
    probe: ModelProbe, rows: Outcomes, attributes: Sequence[Attribute]
) -> list[dict[str, Any]]:
    """Each sensitive column and stand-in, with the decisions that flip with it."""
    entries = []
    for column in find_group_columns(probe.table, attributes):
        found = {
            side: flips(_deciding(predict), probe.table, column, rows.weights)
            for side, predict in probe.models.items()
        }
        entries.append(
            {
                "columns": [probe.names[place] for place in column.places],
                "attribute": column.attribute,
                "is_sensitive": column.is_sensitive,
                "groups": [
                    {"label": group, "rows": len(own), **{s: f[group] for s, f in found.items()}}
                    for group, own, _ in column.swaps
                ],
            }
        )
    return entries


def gap_columns(
    probe: ModelProbe,
    rows: Outcomes,
    attributes: Sequence[Attribute],
    constraints: Sequence[Constraint],
    min_group_size: float,
    seed: int,
) -> list[dict[str, Any]]:
    """What each column adds to a gap between two groups, or with an original, to its change."""
    entries, rng = [], np.random.default_rng(seed)
    for attribute, rate in _gaps(rows, attributes, constraints) if probe.n_pairs else ():
        own = rows if rate in ("selection_rate", "prediction") else rows.labelled
        weights = own.weights
        if rate in ("tpr", "fpr"):
            weights = weights * rate_rows(rate, own.actual, own.actual)[1]
        sizes = attribute.totals(weights > 0)
        judged = judged_groups(rows, attribute, min_group_size) & (sizes >= _FEWEST_ROWS)
        if judged.sum() < 2:
            continue
        sampling = Sampling(weights, own.units, attribute.codes, len(judged))
        means = {
            side: sampling.mean(_value(rows, rate, said)).ends(SHOWN_ALPHA)
            for side, said in sides_of(rows).items()
        }
        low, high = _widest(list(means.values()), judged, attribute.reference)

        def change(table: Any, rate: str = rate) -> NDArray:
            *old, new = (_value(rows, rate, predict(table)) for predict in probe.models.values())
            return new - sum(old)

        drawn = (_draw(weights * (attribute.codes == n), probe.n_pairs, rng) for n in (low, high))
        steps = probe.steps(change, next(drawn), next(drawn), rng)
        worth = 1 / (1 / len(steps) + (1 / sampling.effective_rows()[[low, high]]).mean())
        parts, reach = steps.mean(0), z_score(SHOWN_ALPHA) * steps.std(0) / np.sqrt(worth)
        entries.append(
            {
                "attribute": attribute.name,
                "rate": rate,
                "groups": [attribute.labels[high], attribute.labels[low]],
                "gap": {side: each[high] - each[low] for side, (each, *_) in means.items()},
                "columns": [
                    {"name": probe.names[n], "part": Interval(*parts[n] + [0, -1, 1] * reach[[n]])}
                    for n in np.argsort(-abs(parts), kind="stable")
                    if steps[:, n].any()
                ],
            }
        )
    return entries


def _gaps(
    rows: Outcomes, attributes: Sequence[Attribute], constraints: Sequence[Constraint]
) -> Iterator[tuple[Attribute, str]]:
    """Each column's gap in decisions, and each limited gap that is a mean of the decisions."""
    main = "selection_rate" if rows.task.classes else "prediction"
    limited = [
        (attribute, rate)
        for constraint, attribute in pair(constraints, attributes)
        for rate in METRICS[constraint.metric].rates
        if attribute and rate in (main, "tpr", "fpr")
    ]
    covered = {attribute.name for attribute, rate in limited if rate == main}
    others = [(column, main) for column in columns_of(attributes) if column.name not in covered]
    yield from {(each.key, rate): (each, rate) for each, rate in (*limited, *others)}.values()


def _value(rows: Outcomes, rate: str, said: Predictions) -> NDArray:
    if rate == "prediction":
        return said.decisions
    return (rows.favored if rate == "selection_rate" else rows.selected)(said).astype(float)


def _widest(means: list[Ends], judged: NDArray, reference: int | None) -> tuple[int, int]:
    """The lower and the higher of two groups that are surely furthest apart, by either model."""
    gaps = np.max([least - most[:, None] for _, least, most in means], axis=0)
    counted = np.outer(judged, judged) & ~np.eye(len(judged), dtype=bool)
    if reference is not None and judged[reference]:
        is_reference = np.arange(len(judged)) == reference
        counted &= is_reference | is_reference[:, None]
    return divmod(int(np.where(counted, gaps, -np.inf).argmax()), len(judged))


def _deciding(predict: Callable[[Any], Predictions]) -> Callable[[Any], NDArray]:
    return lambda table: predict(table).decisions


def _draw(weights: NDArray, count: int, rng: Any) -> NDArray:
    """Rows in proportion to their weights, at even steps, so that none is left out by chance."""
    marks = (np.arange(count) + rng.random()) / count * weights.sum()
    order = rng.permutation(np.flatnonzero(weights))
    found = weights[order].cumsum().searchsorted(marks).clip(max=len(order) - 1)
    return rng.permutation(order[found])
