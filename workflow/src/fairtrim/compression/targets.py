"""What the small model is fitted to: the source's scores, or smoothed labels."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from fairtrim.compression.losses import Loss, SharpenedLoss
from fairtrim.compression.new_splits import Bins
from fairtrim.compression.probe import first_trees
from fairtrim.compression.settings import Settings
from fairtrim.compression.teacher import teach
from fairtrim.ensemble.adapters.sklearn import AVERAGING
from fairtrim.ensemble.source import Source
from fairtrim.ensemble.tree_ensemble import Link
from fairtrim.ensemble.wrappers import peel
from fairtrim.rows.rows import Rows
from fairtrim.rows.task import Task

#: The part of a row's target that is its own label. It keeps what the teacher has missed, with a
#: 44th of the labels' variance.
LABEL_SHARE = 0.15
#: The source is compared with the teacher on so many rows, a third of which the teacher held out.
#: A forest scores them in a moment, and a lead that they cannot show is not worth having.
COMPARED_ROWS = 2000
#: Standard errors that count as evidence. Noise gets so far about 1 time in 700.
EVIDENCE = 3
#: The source is scored so many rows at a time, so that its own copies of them stay small.
SCORED_ROWS = 100_000
#: Over so many rows, smoothing evens out a sample of a forest's trees, and asking all is slow.
MANY_ROWS = 10_000
#: Trees with a leaf for fewer rows than this have memorised them, as a default forest's have. Those
#: of a booster are not meant, which by the libraries' defaults have at most `BOOSTED_LEAVES`.
MEMORISED_ROWS, BOOSTED_LEAVES = 20, 64
#: The log-odds are stretched until the model's error near the threshold is this large, but by no
#: more than `MOST_STRETCH`. The stretched loss pulls on a row `SHARP_PULL` times as hard as the
#: plain one can. In the benchmark a pull of 2.5 changed a few decisions less than one of 1, and
#: cost rank correlation. A fixed stretch of 4 changed nearly twice as many on monotone HMDA.
STRETCHED_ERROR, MOST_STRETCH, SHARP_PULL = 1.5, 16, 1.5


@dataclass(frozen=True, eq=False)
class SoftTargets:
    """The loss that splits are chosen on, and what it was made from."""

    loss: Loss
    #: The same rows before they were smoothed or focused.
    observed: Loss
    #: The expected targets, as sums before the link.
    raw: NDArray
    #: The variance of an observed target in units of the loss's Hessian. None if they are exact.
    noise: float | None
    #: In the user's units, the sum before the link is `centre + scale * sum`.
    centre: float = 0
    scale: float = 1
    #: The log-odds of the second class at which decisions change, if those are to be kept.
    cut: float | None = None

    def loss_from(self, raw: NDArray) -> Loss:
        """The loss on which to improve a model with these sums. It sharpens as they get closer."""
        if (cut := self.cut) is None:
            return self.loss
        loss, wanted, errors = self.loss, self.raw - cut, raw - self.raw
        if loss.link == "softmax":  # the margin is that between the two likeliest classes
            top = np.argsort(wanted, axis=1)[:, -2:]
            margins, errors = (np.diff(np.take_along_axis(v, top, 1)) for v in (wanted, errors))
        else:
            margins = wanted
        nearness = loss.weights / np.cosh(margins[:, 0].clip(-20, 20)) ** 2
        error = np.sqrt(np.average(errors[:, 0] ** 2, weights=nearness))
        stretch = float(np.clip(STRETCHED_ERROR / max(error, 1e-9), 1, MOST_STRETCH))
        sharp = Loss(loss.link, loss.means(stretch * wanted), SHARP_PULL / stretch * loss.weights)
        return SharpenedLoss(loss.link, loss.targets, loss.weights, sharp, cut, stretch)


def source_scores(source: Source, rows: Rows) -> NDArray:
    """The source's own scores, of shape (rows, outputs). Of two classes, those of the second."""
    parts = np.array_split(np.arange(len(rows)), len(rows) // SCORED_ROWS + 1)
    scores = np.concatenate([source.scores(rows.take(part).X) for part in parts], dtype=float)
    return _by_output(scores, source.task)


def _by_output(scores: NDArray, task: Task) -> NDArray:
    return scores.reshape(len(scores), -1)[:, int(task.kind == "binary") :]


def model_targets(
    source: Source, rows: Rows, settings: Settings, link: Link, bins: Bins, rng: np.random.Generator
) -> SoftTargets:
    """The source's scores. Those of a forest that memorises its rows are smoothed first."""
    task, is_noisy = settings.task, memorises(source, _relative(rows.weights).sum())
    member = peel(source.model).members[0]
    is_forest = isinstance(member.estimator, AVERAGING) and member.calibration is None
    # The solver's matrix has ranks in the place of ordered categories, which the trees cannot read.
    if is_noisy and is_forest and len(rows) > MANY_ROWS and not bins.contract.ranks:
        scores = _by_output(first_trees(source.tree_model.ensemble).scores(bins.matrix), task)
    else:
        scores = source_scores(source, rows)
    observed, centre, scale = _standardised(Loss(link, scores, _relative(rows.weights)))
    if is_noisy:
        teacher = teach(bins, observed, rng)
        soft = LABEL_SHARE * observed.targets + (1 - LABEL_SHARE) * observed.means(teacher.raw)
        loss = replace(observed, targets=soft)
        return SoftTargets(loss, observed, teacher.raw, teacher.noise, centre, scale)
    if settings.select_top:
        task = task.selecting(settings.select_top, np.hstack([1 - scores, scores]), rows.weights)
    cut = None
    if task.classes:
        cut = 0 if task.threshold is None else logit(np.clip(task.threshold, 1e-5, 1 - 1e-5))
        cut = -cut if task.positive == 0 else cut
    return SoftTargets(
        observed, observed, observed.sums(observed.targets), None, centre, scale, cut
    )


def memorises(source: Source, n_rows: float) -> bool:
    """By the rows that the trees were fitted on, if they record them, and else by those at hand."""
    trees = source.tree_model.ensemble
    n_leaves = (trees.feature < 0).sum() / max(trees.n_trees, 1)
    is_voting = trees.link == "identity" and bool(source.task.classes)
    if trees.n_trees < 2 or not (is_voting or n_leaves > BOOSTED_LEAVES):
        return False
    if trees.sizes is not None and not trees.sizes_are_hessians:
        n_rows = trees.sizes[trees.roots].mean()
    return bool(n_rows < MEMORISED_ROWS * n_leaves)


def label_targets(
    source: Source, rows: Rows, link: Link, bins: Bins, rng: np.random.Generator
) -> SoftTargets:
    """Smooth the labels, and mix in the source's scores as far as they predict better.

    A row without a label has the teacher's score for its whole target.
    """
    everyone, centre, scale = _standardised(_label_loss(source, rows, link), rows.labelled)
    labels = replace(everyone, weights=everyone.weights * rows.labelled)

    def original(chosen: NDArray) -> NDArray:
        scores = source_scores(source, rows.take(chosen))
        return scores / np.exp(centre) if link == "exp" else (scores - centre) / scale

    every = np.arange(len(rows))
    compared = np.sort(rng.permutation(every[labels.weights > 0])[:COMPARED_ROWS])
    scores, teacher = original(compared), teach(bins, labels, rng)
    _, here, there = np.intersect1d(compared, teacher.held_rows, return_indices=True)
    taught, held = labels.means(teacher.held_raw[there]), labels.take(compared[here])
    apart = scores[here] - taught
    # A model is too modest about rows that it was fitted on: the labels lie beyond its scores.
    spread = scores - np.average(scores, 0, labels.weights[compared])
    is_better = _agreement(held, (scores[here] + taught) / 2, apart) > EVIDENCE
    remembers = is_better and _agreement(labels.take(compared), scores, spread) > EVIDENCE
    raw = teacher.raw
    if not remembers and _agreement(held, taught, apart) > EVIDENCE:
        trust = _products(held, taught, apart).sum() / (held.weights @ apart**2).sum()
        means = labels.means(raw)
        raw = labels.sums(means + min(trust, 1) * (original(every) - means))
    share = LABEL_SHARE * rows.labelled[:, None]
    soft = share * labels.targets + (1 - share) * labels.means(raw)
    return SoftTargets(replace(everyone, targets=soft), labels, raw, teacher.noise, centre, scale)


def _relative(weights: NDArray) -> NDArray:
    """Weights in which a typical row has 1, so that the ridge means the same in any unit."""
    return weights / np.quantile(weights[weights > 0], 0.25, method="lower")


def _label_loss(source: Source, rows: Rows, link: Link) -> Loss:
    task, weights, known = source.task, _relative(rows.weights), rows.labelled
    labels = np.where(known, rows.labels, 0)
    if link == "exp" and labels.min() < 0:
        raise ValueError("This model predicts positive numbers, and y has negative ones.")
    if task.kind == "regression":
        return Loss(link, labels[:, None].astype(float), weights)
    costs = task.costs(labels, weights * known)[labels]
    weights = np.where(known, weights * costs / np.average(costs, weights=weights * known), weights)
    targets = np.eye(len(task.classes))[labels]
    return Loss(link, targets[:, 1:] if task.kind == "binary" else targets, weights)


def _standardised(loss: Loss, known: NDArray | bool = True) -> tuple[Loss, float, float]:
    """A regression's loss in units that are free of the user's, and its centre and scale."""
    if loss.link not in ("identity", "exp"):
        return loss, 0, 1
    weights, largest = loss.weights * known, abs(loss.targets).max() or 1
    targets = loss.targets[:, 0] / largest
    mean = np.average(targets, weights=weights)
    if loss.link == "exp":
        mean = mean or 1
        return replace(loss, targets=targets[:, None] / mean), np.log(mean * largest), 1
    scale = np.sqrt(np.average((targets - mean) ** 2, weights=weights)) or 1
    return replace(loss, targets=(targets[:, None] - mean) / scale), mean * largest, scale * largest


def _products(labels: Loss, means: NDArray, direction: NDArray) -> NDArray:
    return labels.weights * ((labels.targets - means) * direction).sum(1)


def _agreement(labels: Loss, means: NDArray, direction: NDArray) -> float:
    """By how many standard errors the labels lie off `means` in this direction."""
    products = _products(labels, means, direction)
    return float(products.sum() / (np.linalg.norm(products) or 1))
