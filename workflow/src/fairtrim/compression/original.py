"""What a fairer model must keep of the original: its levels, and no more reading of the groups."""

from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import expit, logit

from fairtrim.bounds.mean_score import stretch_for
from fairtrim.bounds.selection_rate import cut_for
from fairtrim.compression.compressor import Compressor
from fairtrim.compression.search import Fit
from fairtrim.compression.targets import memorises, source_scores
from fairtrim.ensemble.source import Source
from fairtrim.ensemble.sparse_matrix import SparseMatrix
from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.metrics.names import RATIOS
from fairtrim.rows.group_columns import GroupColumn, find_group_columns, flips
from fairtrim.rows.rows import Rows
from fairtrim.rows.task import Task

#: A share of flips may pass the original's by this much: about its sampling error. For a
#: regression it is a mean change, in standard deviations of the predictions.
FLIPS_LEEWAY = 0.005
#: The selection rate may miss by this much. With the error of new rows, that is about 0.01.
RATE_MISS = 0.005
#: A table that is wider than this before a pipeline's steps is searched only after them.
MOST_COLUMNS = 1000


class Levels:
    """The score that limits move, and the original's selection rate and mean on the rows."""

    def __init__(self, compressor: Compressor, source: Source) -> None:
        self.targets, rows, settings = compressor.targets, compressor.rows, compressor.settings
        self.shares, self.select_top = rows.weights / rows.weights.sum(), settings.select_top
        #: The original's scores. One that has memorised these rows would give others on new rows.
        self.scores = self.scores_of(self.targets.raw)
        if self.targets.noise is None and settings.task.classes:  # the targets are its scores
            self.scores = _as_scores(settings.task, self.targets.observed.targets)
        elif not (rows.seen and memorises(source, len(rows))):
            self.scores = _as_scores(settings.task, source_scores(source, rows))
        self.task = task = self.task_for(settings.task, self.scores)
        self.positive = 1 if task.positive is None else task.positive
        if task.kind == "multiclass" and all(c.metric in RATIOS for c in settings.steered):
            self.positive = self.positive if task.favorable is None else task.favorable
        self.cut = 0 if task.threshold is None else logit(np.clip(task.threshold, 1e-6, 1 - 1e-6))
        #: How the sums move when the score rises by 1.
        self.direction = np.ones(1) / self.targets.scale
        if task.kind == "binary":
            self.direction *= 1 if self.positive else -1
        elif task.kind == "multiclass":
            self.direction = np.eye(len(task.classes))[self.positive]
        elif self.targets.loss.link == "exp":  # at the mean prediction
            self.direction /= np.exp(self.targets.centre)

        self._allowed_miss = lru_cache(1)(self._allowed_by)
        #: What is to be kept. A limit over all rows, such as one on recall, asks for other levels.
        self.selection_rate, self.mean_score = self.select_top, None
        if settings.is_guarded and all(each.is_gap for each in settings.steered):
            if task.classes and not self.select_top:
                self.selection_rate = self.shares @ (task.decide(self.scores) == self.positive)
            if task.kind != "multiclass":
                own = self.scores[:, self.positive] if task.classes else self.scores
                self.mean_score = self.shares @ own

    def task_for(self, task: Task, scores: NDArray) -> Task:
        """The task with the threshold that `select_top` gives for these scores, if it is set."""
        return task.selecting(self.select_top, scores, self.shares) if self.select_top else task

    def score(self, raw: NDArray) -> NDArray:
        """In the user's units, the number that is compared with the cut."""
        if self.targets.loss.link == "exp":
            return self.targets.loss.means(raw)[:, 0] / self.direction[0]
        if raw.shape[1] == 1:
            return self.targets.centre + raw[:, 0] / self.direction[0]
        return raw[:, self.positive] - np.delete(raw, self.positive, axis=1).max(1)

    def scores_of(self, raw: NDArray) -> NDArray:
        """The probabilities of every class, or the predictions, that go with some sums."""
        targets = self.targets
        means = targets.loss.means(targets.centre + targets.scale * raw)
        if targets.loss.link == "logistic":
            return np.hstack([1 - means, means])
        return means if targets.loss.link == "softmax" else means[:, 0]

    def kept(self, fit: Fit) -> Fit:
        """The model with the selection rate and the mean score that are to be kept."""
        return self._at_mean(self._at_rate(fit))

    def keeps_rate(self, fit: Fit, plain: Fit) -> bool:
        """Whether its ties let a model come as near to the kept share as one of its size can."""
        return self.selection_rate is None or self._miss_of(fit) <= self._allowed_miss(plain)

    def _miss_of(self, fit: Fit) -> float:
        assert self.selection_rate is not None
        rate, score = self.selection_rate, self.score(fit.raw).round(6)
        return float(abs(self.shares @ (score >= cut_for(rate, score, self.shares)) - rate))

    def _allowed_by(self, plain: Fit) -> float:
        """No less than the share of the rows that have a typical row's score."""
        ties = np.bincount(
            np.unique(self.score(plain.raw).round(6), return_inverse=True)[1], self.shares
        )
        return max(RATE_MISS, float(ties @ ties), self._miss_of(plain))

    def _at_rate(self, fit: Fit) -> Fit:
        """The model, shifted so that it selects as nearly the kept share as ties allow."""
        if self.selection_rate is None:
            return fit
        own = cut_for(self.selection_rate, self.score(fit.raw), self.shares)
        return _changed(fit, 1, (self.cut - own) * self.direction)

    def _at_mean(self, fit: Fit) -> Fit:
        """The model with the kept mean score. A classifier's decisions and ranking stay."""
        if (mean := self.mean_score) is None:
            return fit
        score = self.score(fit.raw)
        if self.targets.loss.link == "exp":
            return _changed(fit, 1, np.log(mean / (self.shares @ score)))
        if not self.task.classes:
            return _changed(fit, 1, (mean - self.shares @ score) * self.direction)
        stretch, shift = stretch_for(mean, score - self.cut, self.cut, self.shares), 0
        if self.select_top and 0 < mean < 1:  # the threshold is set afterwards, so all can shift
            score = self.cut + stretch * (score - self.cut)
            shift = brentq(lambda by: self.shares @ expit(score + by) - mean, -99, 99, xtol=1e-4)
        return _changed(fit, stretch, ((1 - stretch) * self.cut + shift) * self.direction)


class Guard:
    """The columns that give the groups away, and the original's dependence on them."""

    def __init__(self, compressor: Compressor, source: Source, rows: Rows, levels: Levels) -> None:
        """`rows` are the compressor's, before it added any."""
        inputs, matrix, self._table = compressor.inputs, compressor.matrix, rows.X
        read = sorted(set(range(len(inputs.columns))) - set(compressor.contract.unread))
        self._weights, self._has_steps = rows.weights, bool(inputs.steps)
        #: Those of the user's table, and the positions of the model's own inputs among them.
        self.columns: list[GroupColumn] = []
        if inputs.steps:
            if self._table.ndim == 2 and self._table.shape[1] <= MOST_COLUMNS:
                self.columns = find_group_columns(self._table, rows.attributes)
            cells = matrix.stored.tocsr() if isinstance(matrix, SparseMatrix) else matrix
            own = find_group_columns(cells, rows.attributes, read)
            self.places = frozenset(place for each in own for place in each.places)
        else:
            in_table = inputs.places(self._table)
            self.columns = find_group_columns(
                self._table, rows.attributes, [in_table[k] for k in read]
            )
            self.places = frozenset(in_table.index(p) for each in self.columns for p in each.places)
        spread = (
            np.sqrt(np.cov(levels.scores, aweights=levels.shares)) if not levels.task.classes else 1
        )
        self._leeway = FLIPS_LEEWAY * spread
        self._of_original = cache(lambda column: self._flips(source, levels.task, column))

    def allows(self, model: TreeModel) -> bool:
        """Whether no more of its decisions flip with any such column than the original's do."""
        if not self._has_steps and self.places.isdisjoint(model.ensemble.feature.tolist()):
            return True
        return all(
            (
                self._flips(model, model.task, column) <= self._of_original(column) + self._leeway
            ).all()
            for column in self.columns
        )

    def _flips(self, model: Any, task: Task, column: GroupColumn) -> NDArray:
        found = flips(lambda X: task.decide(model.scores(X)), self._table, column, self._weights)
        return np.array(list(found.values()))


def _as_scores(task: Task, outputs: NDArray) -> NDArray:
    if task.kind == "binary":
        return np.hstack([1 - outputs, outputs])
    return outputs if task.classes else outputs[:, 0]


def _changed(fit: Fit, factor: float, shift: Any) -> Fit:
    coefficients = factor * fit.coefficients
    coefficients[0] += shift
    return Fit(fit.splits, coefficients, factor * fit.raw + shift)
