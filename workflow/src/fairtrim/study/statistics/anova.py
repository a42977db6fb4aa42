"""The thesis's four analyses of variance for each model, and one with the model as a factor."""

from collections.abc import Iterator, Sequence
from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtrim.common.seeds import derive_seed
from fairtrim.study.statistics.factorial import AnovaTerm, Untestable, anova
from fairtrim.study.statistics.responses import gap_correlations, tradeoff_ratios
from fairtrim.study.statistics.results import Results

_KEYS = ["analysis", "response", "dataset", "model", "sized_by"]
_NUMERIC_SIZE = ("correlation", "tradeoff")
#: Some methods, and the sizes at which they are compared.
Block = tuple[list[str], list[int]]


def anova_tables(
    results: Results, methods: Sequence[str], permutations: int, seed: int
) -> dict[str, pd.DataFrame]:
    """`anova`, on the given methods, and `anova_notes`, which says what was left out and why."""
    rows: list[list[Any]] = []
    notes: list[list[Any]] = []
    if len(results.plan.gaps) < 2:
        notes.append(["correlation", None, None, None, None, "it needs two gaps"])
    for parts in _compared(results):
        plan, block = parts[0].plan, balanced_block(parts, methods)
        across_models = len(parts) > 1
        where = [None if across_models else plan.model, plan.sized_by]
        if left_out := _left_out(parts, methods, block):
            notes.append(["models" if across_models else "all", None, None, *where, left_out])
        factors = ["dataset", *["model"] * across_models, "method", plan.sized_by]
        numbers = np.array(block[1]) if plan.sized_by == "level" else np.log2(block[1])
        for *key, values in _across(parts, block) if across_models else _within(parts[0], block):
            rng = np.random.default_rng(derive_seed(seed, "anova", *map(str, key)))
            try:
                _check(str(key[0]), results, methods, block)
                sizes = numbers if key[0] in _NUMERIC_SIZE else None
                effects = anova(values, sizes, permutations, rng, factors)
            except Untestable as reason:
                notes.append([*key, *where, str(reason)])
                continue
            n = int(np.isfinite(values).sum())
            rows += [[*key, *where, *vars(each).values(), n, values.size - n] for each in effects]
    types = dict.fromkeys(_KEYS, "string")
    columns = types | {f.name: f.type for f in fields(AnovaTerm)} | {"n": int, "n_missing": int}
    return {
        "anova": pd.DataFrame(rows, columns=list(columns)).astype(columns),
        "anova_notes": pd.DataFrame(notes, columns=[*_KEYS, "reason"], dtype="string"),
    }


def _compared(results: Results) -> Iterator[list[Results]]:
    """Each part alone, and then all the models at one kind of size."""
    yield from ([part] for part in results.parts())
    for kind in ("level", "budget"):
        parts = [part for part in results.parts() if part.plan.sized_by == kind]
        if len(parts) > 1:
            yield parts


def balanced_block(parts: Sequence[Results], methods: Sequence[str]) -> Block:
    """The most methods × sizes that have a model in every part, dataset and split.

    A block that compares methods comes before a larger one that has a single method.
    """

    def fitting(part: Results, method: str) -> set[int]:
        if method not in part.plan.methods:
            return set()
        fits = part.complete[:, part.plan.methods.index(method)].all(0)
        return set(np.array(part.plan.levels)[fits].tolist())

    sizes = {m: set.intersection(*(fitting(part, m) for part in parts)) for m in methods}
    shared = (first & second for first in sizes.values() for second in sizes.values())
    blocks = [([m for m in methods if own <= sizes[m]], sorted(own)) for own in shared if own]
    return max(blocks, key=lambda b: (len(b[0]) > 1, len(b[0]) * len(b[1])), default=([], []))


def _left_out(parts: Sequence[Results], methods: Sequence[str], block: Block) -> str | None:
    ran = [label for label in methods if any(label in part.plan.methods for part in parts)]
    sizes = sorted({size for part in parts for size in part.plan.levels})
    names = [label for label in ran if label not in block[0]]
    names += [f"the {parts[0].plan.sized_by} {size}" for size in sizes if size not in block[1]]
    if not names or not block[0]:
        return None
    return f"it leaves out {', '.join(names)}, so that every method has a model in every cell"


def _check(analysis: str, results: Results, methods: Sequence[str], block: Block) -> None:
    if not methods:
        raise Untestable("the study has no method but the random one")
    if not block[0]:
        raise Untestable("no method has a model in every cell at any size")
    if analysis == "correlation" and results["metrics"]["split"].nunique() < 3:
        raise Untestable("a correlation over splits needs three splits")


def _cut(values: NDArray, part: Results, block: Block) -> NDArray:
    """The block of a part's array of shape (dataset, method, size, ...)."""
    methods, sizes = block
    values = values[:, [part.plan.methods.index(label) for label in methods]]
    return values[:, :, [part.plan.levels.index(size) for size in sizes]]


def _metrics(part: Results, block: Block) -> NDArray:
    return np.moveaxis(_cut(part.grid(part.sizes, part.plan.metrics)[0], part, block), 3, 0)


def _within(part: Results, block: Block) -> Iterator[tuple[str, str, str | None, NDArray]]:
    """Analysis, response, dataset and the values as (dataset, method, size, split)."""
    plan, values = part.plan, _metrics(part, block)
    for metric, grid in zip(plan.metrics, values, strict=True):
        yield "metric", metric, None, grid
    for metric, grid in zip(plan.metrics, values, strict=True):
        # Pooled, each dataset's splits are further blocks.
        yield "isolated", metric, None, np.concatenate(grid, -1)[None]
        for dataset, own in zip(plan.datasets, grid, strict=True):
            yield "isolated", metric, dataset, own[None]
    for pair, r in gap_correlations(part).items():
        yield "correlation", "~".join(pair), None, _cut(r, part, block)[..., None]
    ratios = np.moveaxis(_cut(tradeoff_ratios(part), part, block), 3, 0)
    for gap, own in zip(plan.gaps, ratios, strict=True):
        yield "tradeoff", gap, None, own


def _across(parts: list[Results], block: Block) -> Iterator[tuple[str, str, str | None, NDArray]]:
    """As `_within`, with the values as (dataset, model, method, size, split)."""
    values = np.stack([_metrics(part, block) for part in parts], 2)
    for metric, grid in zip(parts[0].plan.metrics, values, strict=True):
        yield "models", metric, None, grid
