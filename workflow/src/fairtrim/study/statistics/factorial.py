"""Type II sums of squares of a factorial design, for many permuted responses at once.

A model's explained sum of squares depends on the response only through its sums per cell. Each
model is therefore factorised once, on the cells, and a permutation costs one sum per cell and a
small matrix product.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

FACTORS = ("dataset", "method", "level")
Term = tuple[str, ...]
Terms = frozenset[Term]

#: Values permuted at a time: enough to keep NumPy busy, few enough to stay in the cache.
_BATCH = 2**19
#: As a share of the total sum of squares, what counts as rounding error.
_NOISE = 1e-12


class Untestable(ValueError):
    """The data leave no analysis of variance to do. The message says why."""


class FactorialDesign:
    """The nested models behind each term, for given counts per cell.

    `factors` names the axes of `counts`, and the first is the dataset. With `levels`, the last
    factor enters as those numbers and not as a category.
    """

    def __init__(self, counts: NDArray, levels: NDArray | None, factors: Sequence[str]) -> None:
        self.levels, self.factors = levels, factors
        sizes = dict(zip(factors, counts.shape, strict=True))
        varied = [name for name in factors if sizes[name] > 1]
        terms = [term for order in range(len(varied)) for term in combinations(varied, order + 1)]
        self.full = frozenset([(), *terms])
        self._roots = np.sqrt(counts.reshape(len(counts), -1))
        self._spans = {name: np.eye(sizes[name]) for name in factors[1:]}
        if levels is not None:
            self._spans[factors[-1]] = np.vander((levels - levels.mean()) / 100, 2)
        without = {t: frozenset(u for u in self.full if not {*t} <= {*u}) for t in terms}
        self._nested = {term: (model, model | {term}) for term, model in without.items()}
        models = {self.full, *(model for pair in self._nested.values() for model in pair)}
        self._bases = {model: self._factorise(model) for model in models}
        ranks = {m: sum(round((b**2).sum()) for b in bases) for m, bases in self._bases.items()}
        df = {term: ranks[large] - ranks[small] for term, (small, large) in self._nested.items()}
        self.df = {term: count for term, count in df.items() if count}
        self.df_residual = int(counts.sum()) - ranks[self.full]

    def _factorise(self, model: Terms) -> tuple[NDArray, NDArray]:
        """Orthonormal bases: each dataset's own for the terms with dataset, and one for the rest.

        Kept apart, they grow with the number of datasets and not with its square.
        """
        own = _orthonormal(self._columns([term for term in model if "dataset" in term]))
        shared = self._columns([term for term in model if "dataset" not in term])
        shared = shared - own @ (own.mT @ shared)
        return own, _orthonormal(shared.reshape(self._roots.size, -1))

    def _columns(self, terms: list[Term]) -> NDArray:
        blocks = [np.empty((self._roots.shape[1], 0))]
        for term in sorted(terms):
            block: NDArray = np.ones((1, 1))
            for factor, span in self._spans.items():
                block = np.kron(block, span if factor in term else np.ones((len(span), 1)))
            blocks.append(block)
        return self._roots[..., None] * np.hstack(blocks)

    def squares(self, sums: NDArray, terms: list[Term]) -> NDArray:
        """Sums of squares, (batch, term), from cell sums of shape (batch, dataset, cell)."""
        scaled = self._scaled(sums)
        models = {model for term in terms for model in self._nested[term]}
        explained = {model: self._explained(scaled, model) for model in models}
        pairs = (self._nested[term] for term in terms)
        return np.stack([explained[large] - explained[small] for small, large in pairs], 1)

    def explained(self, sums: NDArray) -> NDArray:
        """The full model's sum of squares."""
        return self._explained(self._scaled(sums), self.full)

    def _scaled(self, sums: NDArray) -> NDArray:
        return sums.reshape(-1, *self._roots.shape) / np.maximum(self._roots, 1)

    def _explained(self, scaled: NDArray, model: Terms) -> NDArray:
        own, shared = self._bases[model]
        within, across = scaled.swapaxes(0, 1) @ own, scaled.reshape(len(scaled), -1) @ shared
        return np.vecdot(within, within).sum(0) + np.vecdot(across, across)


def _orthonormal(columns: NDArray) -> NDArray:
    """A basis of each matrix's column space, padded with zero columns to a common width."""
    vectors, values, _ = np.linalg.svd(columns, full_matrices=False)
    kept = values > 1e-8
    return (vectors * kept[..., None, :])[..., : kept.sum(-1).max()]


@dataclass(frozen=True)
class AnovaTerm:
    """One line of an ANOVA table."""

    term: str
    df: int
    sum_sq: float
    f: float
    p_permutation: float
    p_blocked: float
    eta_squared: float
    df_residual: int
    sum_sq_residual: float


def anova(
    values: NDArray,
    levels: NDArray | None,
    permutations: int,
    rng: np.random.Generator,
    factors: Sequence[str] = FACTORS,
) -> list[AnovaTerm]:
    """The permutation ANOVA of `values`, shaped (*factors, split), with NaN left out."""
    defined = np.isfinite(values)
    if not defined.any():
        raise Untestable("it is undefined everywhere")
    if np.ptp(values[defined]) < _NOISE:
        raise Untestable("it is constant")
    values = values - values[defined].mean()
    design, total = FactorialDesign(defined.sum(-1), levels, factors), np.nansum(values**2)
    terms = list(design.df)
    if not terms:
        raise Untestable(f"{', '.join(factors[:-1])} and {factors[-1]} each have one value")
    sums = np.nansum(values, -1)
    residual = total - design.explained(sums)[0]
    if not design.df_residual or residual < _NOISE * total:
        raise Untestable("the model leaves no residual variation to test against")

    squares = design.squares(sums, terms)[0]
    squares[squares < _NOISE * total] = 0
    reached = np.zeros(len(terms))
    for permuted in _free_sums(values, permutations, rng):
        # F* ≥ F without dividing, since a permuted residual can be zero.
        bar = squares / residual * (total - design.explained(permuted))[:, None]
        reached += (design.squares(permuted, terms) >= bar - _NOISE * total).sum(0)
    with_method = [term for term in terms if "method" in term]
    with_model = [term for term in terms if "model" in term and "method" not in term]
    blocked = _p_blocked(values, design, "method", with_method, permutations, rng)
    blocked |= _p_blocked(values, design, "model", with_model, permutations, rng)
    return [
        AnovaTerm(
            term=":".join(term),
            df=design.df[term],
            sum_sq=sum_sq,
            f=sum_sq / design.df[term] / (residual / design.df_residual),
            p_permutation=(count + 1) / (permutations + 1),
            p_blocked=blocked.get(term, np.nan),
            eta_squared=sum_sq / total,
            df_residual=design.df_residual,
            sum_sq_residual=residual,
        )
        for term, sum_sq, count in zip(terms, squares, reached, strict=True)
    ]


def _free_sums(values: NDArray, permutations: int, rng: np.random.Generator) -> Iterator[NDArray]:
    """Cell sums of the response permuted over all rows."""
    defined = np.isfinite(values)
    rows, counts = values[defined], defined.sum(-1).ravel()
    starts = (counts.cumsum() - counts)[counts > 0]
    for batch in _batches(permutations, values.size):
        shuffled = np.tile(rows, (batch, 1))
        rng.permuted(shuffled, axis=1, out=shuffled)
        sums = np.zeros((batch, len(counts)))
        sums[:, counts > 0] = np.add.reduceat(shuffled, starts, axis=1)
        yield sums


def _p_blocked(
    values: NDArray,
    design: FactorialDesign,
    factor: str,
    terms: list[Term],
    permutations: int,
    rng: np.random.Generator,
) -> dict[Term, float]:
    """P-values of `terms`, from swapping the methods' or models' trajectories within each split.

    The statistic is the term's sum of squares, not F: a real main effect of method swells the
    permuted residuals, and F would then find interactions that are not there.
    """
    datasets, splits = len(values), values.shape[-1]
    if not terms or datasets * splits == 1:
        return {}
    # A null takes the mean of the other methods at its place. That favours no method, so
    # trajectories stay exchangeable, and every permutation has the same design.
    axis, defined = design.factors.index(factor), np.isfinite(values)
    counts = defined.sum(axis, keepdims=True)
    filled = np.where(
        defined, values, np.nansum(values, axis, keepdims=True) / np.maximum(counts, 1)
    )
    present = np.broadcast_to(counts > 0, values.shape)
    if (present != defined).any():
        design = FactorialDesign(present.sum(-1), design.levels, design.factors)

    bar = design.squares(filled.sum(-1), terms)[0] - _NOISE * (filled**2).sum()
    by_split = np.moveaxis(filled, (-1, axis), (0, 2))
    trajectories = by_split.reshape(-1, *by_split.shape[3:])
    places = np.arange(len(trajectories)).reshape(by_split.shape[:3])
    reached = np.zeros(len(terms))
    for batch in _batches(permutations, values.size):
        swapped = rng.permuted(np.tile(places, (batch, 1, 1, 1)), axis=-1)
        sums = np.moveaxis(trajectories.take(swapped, 0).sum(1), 2, axis + 1)
        reached += (design.squares(sums, terms) >= bar).sum(0)
    return dict(zip(terms, (reached + 1) / (permutations + 1), strict=True))


def _batches(permutations: int, size: int) -> list[int]:
    step = max(1, _BATCH // size)
    return [min(step, permutations - done) for done in range(0, permutations, step)]
