"""The thesis's four analyses of variance."""

from collections.abc import Iterator, Sequence
from dataclasses import fields

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtrim.common.seeds import derive_seed
from fairtrim.statistics.factorial import Effect, Untestable, anova
from fairtrim.statistics.responses import gap_correlations, tradeoff_ratios
from fairtrim.statistics.results import Results

_KEYS = ["analysis", "response", "dataset"]
_NUMERIC_LEVEL = ("correlation", "tradeoff")


def anova_tables(
    results: Results, methods: Sequence[str], permutations: int, seed: int
) -> dict[str, pd.DataFrame]:
    """`anova`, on the given methods, and `anova_notes`, which says what could not be done."""
    plan = results.plan
    chosen = np.array([method in methods for method in plan.methods])
    rows, notes = [], []
    if len(plan.gaps) < 2:
        notes.append(["correlation", None, None, "it needs two gaps"])
    for *key, values in _responses(results):
        values = values[:, chosen]
        levels = np.array(plan.levels) if key[0] in _NUMERIC_LEVEL else None
        rng = np.random.default_rng(derive_seed(seed, "anova", *map(str, key)))
        try:
            if not methods:
                raise Untestable("the study has no method but the random one")
            if key[0] == "correlation" and results["metrics"]["split"].nunique() < 3:
                raise Untestable("a correlation over splits needs three splits")
            effects = anova(values, levels, permutations, rng)
        except Untestable as reason:
            notes.append([*key, str(reason)])
            continue
        n = int(np.isfinite(values).sum())
        rows += [[*key, *vars(effect).values(), n, values.size - n] for effect in effects]
    types = dict.fromkeys(_KEYS, "string")
    columns = types | {f.name: f.type for f in fields(Effect)} | {"n": int, "n_missing": int}
    return {
        "anova": pd.DataFrame(rows, columns=list(columns)).astype(columns),
        "anova_notes": pd.DataFrame(notes, columns=[*_KEYS, "reason"], dtype="string"),
    }


def _responses(results: Results) -> Iterator[tuple[str, str, str | None, NDArray]]:
    """Analysis, response, dataset and the values as (dataset, method, level, split)."""
    plan = results.plan
    values = np.moveaxis(results.grid(results.sizes, plan.metrics)[0], 3, 0)
    for metric, grid in zip(plan.metrics, values, strict=True):
        yield "metric", metric, None, grid
    for metric, grid in zip(plan.metrics, values, strict=True):
        # Pooled, each dataset's splits are further blocks.
        yield "isolated", metric, None, np.concatenate(grid, -1)[None]
        for dataset, own in zip(plan.datasets, grid, strict=True):
            yield "isolated", metric, dataset, own[None]
    for pair, r in gap_correlations(results).items():
        yield "correlation", "~".join(pair), None, r[..., None]
    for gap, ratios in zip(plan.gaps, np.moveaxis(tradeoff_ratios(results), 3, 0), strict=True):
        yield "tradeoff", gap, None, ratios
