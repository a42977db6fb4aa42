"""One conclusion over the datasets: a mixed model of each method's lead, and the main table."""

import warnings

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from fairtrim.common.terms import BASE
from fairtrim.study.statistics.analysis_settings import ALPHA, FEWEST_TABLES
from fairtrim.study.statistics.inference import SplitMean, difference, holm
from fairtrim.study.statistics.results import Results, with_sizes

_KEYS = {"level": "Int64", "method": "str", "versus": "str", "metric": "str", "n_sizes": int}
_FITTED = ["n_tables", "mean_difference", "low", "high", "sd_datasets", "sd_splits", "p_value"]


def pooled(part: Results) -> pd.DataFrame:
    """Each method against `retrain`, or else the reference, or else the whole model.

    A null size is the mean over the sizes at which both have a model on every dataset. Each budget
    and the main level also have rows of their own.
    """
    plan, rows = part.plan, []
    tables = np.array([plan.same_table.get(name, name) for name in plan.datasets])
    versus = plan.baseline or plan.reference or BASE
    values, base = part.grid(with_sizes(part["metrics"], plan.reported), plan.reported)
    fits = {method: part.complete[:, at].all(0) for at, method in enumerate(plan.methods)}
    rival = base if versus == BASE else values[:, [plan.methods.index(versus)]]
    leads = np.moveaxis(difference(values, rival), 1, 0)
    sizes = plan.levels if plan.sized_by == "budget" else [main_size(part)]
    for size in (
        [None] * (len(plan.levels) > 1) + sizes if len(set(tables)) >= FEWEST_TABLES else ()
    ):
        for method, lead in zip(plan.methods, leads, strict=True):
            shared = (
                fits[method] & fits.get(versus, True) & np.isin(plan.levels, size or plan.levels)
            )
            if method == versus or not shared.any():
                continue
            # As (metric, table, split). Datasets that are one table are averaged first.
            own = np.moveaxis(lead[:, shared].mean(1), 0, -1)
            own = np.stack(
                [SplitMean.of(own[..., tables == t]).value for t in np.unique(tables)], 1
            )
            for metric, each in zip(plan.reported, own, strict=True):
                rows.append([size, method, versus, metric, shared.sum(), *mixed_model(each)])
    types = _KEYS | dict.fromkeys(_FITTED, float) | {"n_tables": int}
    table = pd.DataFrame(rows, columns=list(types)).astype(types)
    families = table.groupby(["level", "metric"], dropna=False)["p_value"]
    p = families.transform(lambda own: holm(own.to_numpy())).astype(float)
    lead = (table["mean_difference"] * table["metric"].map(plan.better).astype(float)).where(
        p < ALPHA, 0
    )
    outcome = np.select(
        [p.isna(), lead > 0, lead < 0], ["undefined", "better", "worse"], "unproven"
    )
    return table.assign(p_holm=p, outcome=outcome)


def mixed_model(leads: NDArray) -> list[float]:
    """The values of `_FITTED`, for lead = mean + the table's own effect + the split's, by REML.

    `leads` is (table, split). statsmodels' own intervals take the variances as known, and with a
    handful of tables are far too narrow. These use Student's t with one degree of freedom less than
    there are tables.
    """
    from statsmodels.regression.mixed_linear_model import MixedLM

    defined = np.isfinite(leads)
    counts, values = defined.sum(1)[defined.any(1)], leads[defined]
    if len(counts) < FEWEST_TABLES or np.ptp(values) < 1e-12:
        return [len(counts), values.mean() if len(values) else np.nan, *[np.nan] * 5]
    scale = values.std()
    model = MixedLM(values / scale, np.ones((len(values), 1)), np.nonzero(defined)[0])
    with warnings.catch_warnings(action="ignore"):  # a variance of 0 is at the boundary
        fitted = model.fit(method="powell")
    mean, between, within = fitted.fe_params[0] * scale, fitted.cov_re[0, 0], fitted.scale
    error, freedom = scale / np.sqrt((1 / (between + within / counts)).sum()), len(counts) - 1
    margin, p = (
        special.stdtrit(freedom, 0.975) * error,
        2 * special.stdtr(freedom, -abs(mean) / error),
    )
    return [len(counts), mean, mean - margin, mean + margin, *scale * np.sqrt([between, within]), p]


def main_size(part: Results) -> int:
    """The smallest of the sizes at which the most methods have a model on every dataset."""
    counts = dict(zip(part.plan.levels, part.complete.all(0).sum(0), strict=True))
    smaller = 1 if part.plan.sized_by == "level" else -1
    return max(counts, key=lambda size: (counts[size], smaller * size))


def main(results: Results) -> pd.DataFrame:
    """Methods × datasets at one size of the first model, at a budget if it has any.

    The rows without a dataset are those of `pooled`: their `mean` is a difference from `versus`.
    """
    parts = results.parts() or results.whole_parts()
    part = [each for each in parts if each.plan.model == parts[0].plan.model][-1]
    plan, size = part.plan, main_size(part)
    overall = results["pooled"].rename(columns={"mean_difference": "mean"})
    table = pd.concat([results["summary"], overall], ignore_index=True)
    table = table[(table["model"] == plan.model) & table["metric"].isin(plan.reported)]
    shown = table[plan.sized_by].isin([size]) | table["method"].isin([BASE, *plan.keep_whole])
    columns = ["dataset", "model", "sized_by", "method", "level", "budget", "metric", "n_nodes"]
    return table.loc[shown, [*columns, "mean", "low", "high", "versus", "outcome"]]
