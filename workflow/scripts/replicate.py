"""Run the thesis's protocol and three departures from it, and judge the thesis's claims on each.

    python workflow/scripts/replicate.py [--income FILE --travel-time FILE]

Run it in a study folder. Without files it downloads the thesis's own states. A file is a table of
that task with the columns `label` and `SEX`.
"""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import typer
import yaml

GAPS = [
    "demographic_parity_difference",
    "equalized_odds_difference",
    "predictive_parity_difference",
]
SIGNED = ["selection_diff", "average_odds_diff", "precision_diff"]
METHODS = ["cluster", "greedy", "miqp", "rank"]
STATISTICS = ("anova", "wins", "paired", "direction", "safety")
TABLES = ["metrics", *(f"stats/{name}" for name in STATISTICS)]


def studies(thesis: dict[str, Any], repeats: int) -> dict[str, dict[str, Any]]:
    """The protocol; one change to it at a time; and deep trees, which need both changes."""
    fewer = thesis["splits"] | {"repeats": repeats, "folds": 1}
    own_seeds = thesis["forest"] | {"random_state": None}
    held_out = fewer | {"prune_on": "holdout"}
    changes = {
        "protocol": {},
        "own-seeds": {"splits": fewer, "forest": own_seeds},
        "held-out": {"splits": held_out},
        "deep": {"splits": held_out, "forest": own_seeds | {"max_depth": None}},
    }
    return {
        name: thesis | change | {"name": f"replication-{name}"} for name, change in changes.items()
    }


def findings(folder: Path) -> Iterator[tuple[str, str]]:
    """Each claim's subject, and this study's figures for it."""
    metrics, anova, wins, paired, direction, safety = (
        pd.read_parquet(folder / f"{name}.parquet") for name in TABLES
    )
    base = metrics[metrics["method"] == "base"]
    for metric in ("accuracy", "selection_rate"):
        yield f"base {metric}", _joined(base.groupby("dataset")[metric].mean(), "{:.3f}")

    shares = anova.query("analysis == 'metric' and term == 'dataset'").set_index("response")
    yield "variance explained by the dataset", _joined(shares["eta_squared"], "{:.1%}")

    wins = (
        wins.query("versus == 'random' and band == 'all'")
        .set_index(["dataset", "metric", "method"])
        .sort_index()
    )
    for subject in [("income", "accuracy"), ("income", GAPS[2]), ("travel_time", GAPS[0])]:
        for test, suffix in (("Wilcoxon", ""), ("corrected", "_corrected")):
            won, lost = (
                wins.loc[subject].loc[METHODS, side + suffix].astype(str)
                for side in ("wins", "losses")
            )
            yield (
                f"levels won–lost against random: {' '.join(subject)}, {test}",
                _joined(won + "–" + lost),
            )
        equal = wins.loc[subject].loc[METHODS, "equivalent"]
        yield f"levels shown equivalent to random: {' '.join(subject)}", _joined(equal)
        tests = paired[
            (paired[["dataset", "metric", "versus"]] == [*subject, "random"]).all(axis=1)
        ]
        widest = tests.groupby("method")["equivalence_bound"].max()
        yield f"widest equivalence bound: {' '.join(subject)}", _joined(widest, "{:.4f}")

    signs = direction[direction["metric"].isin(SIGNED) & direction["method"].isin(METHODS)]
    yield (
        "signed gaps that keep their sign",
        _joined(signs.groupby("dataset")["same_sign"].mean(), "{:.0%}"),
    )
    factors = signs.groupby("dataset")["factor"].agg(lambda f: f"{f.min():.2f} to {f.max():.2f}")
    yield "median factor on their size", _joined(factors)

    pruned = metrics[metrics["method"].isin(METHODS)].set_index(["dataset", "split", "method"])[
        GAPS
    ]
    moved = pruned.sub(base.set_index(["dataset", "split"])[GAPS]).abs().mean(axis=1)
    for dataset, means in moved.groupby(["dataset", "method"]).mean().groupby("dataset"):
        yield f"mean move of a gap: {dataset}", _joined(means[dataset].sort_values(), "{:.4f}")

    zone = safety[safety["level"].between(30, 60) & safety["method"].isin(METHODS)]
    cells = zone.groupby(["dataset", "method", "level"])["status"]
    for word, holds in (
        ("safe", cells.agg(lambda s: (s == "safe").all())),
        ("harmful", cells.agg(lambda s: (s == "harmful").any())),
    ):
        counts = (
            holds.astype(bool).groupby("dataset").agg(lambda cell: f"{cell.sum()} of {len(cell)}")
        )
        yield f"method × level cells from 30 to 60 that are {word}", _joined(counts)


def _joined(values: pd.Series, form: str = "{}") -> str:
    return ", ".join(f"{name} {form.format(value)}" for name, value in values.items())


def main(
    income: Path | None = None,
    travel_time: Path | None = None,
    repeats: int = 10,
    cores: str = "all",
    only: list[str] | None = None,
) -> None:
    """Print the figures of docs/reference/replication.md.

    REPEATS is the splits of each departure. ONLY names some of the runs: protocol, own-seeds,
    held-out and deep.
    """
    thesis = yaml.safe_load(Path("config/thesis.yaml").read_text())
    sex = {"column": "SEX", "groups": {"male": 1, "female": 2}}
    keys = {"source": "file", "target": "label", "sensitive": sex, "privileged": "male"}
    for name, path in (("income", income), ("travel_time", travel_time)):
        if path:
            thesis["datasets"][name] = keys | {"path": str(path), "sensitive_as_feature": True}

    runs = studies(thesis, repeats)
    for name in only or runs:
        study = runs[name]
        folder = Path("results", study["name"])
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "study.yaml").write_text(yaml.safe_dump(study, sort_keys=False))
        targets = [folder / f"{table}.parquet" for table in TABLES]
        options = ["--cores", cores, "--configfile", folder / "study.yaml", "--quiet", "rules"]
        subprocess.run(
            [sys.executable, "-m", "snakemake", *targets, *options], check=True, stdout=sys.stderr
        )
        print(f"\n{name}")
        for subject, figures in findings(folder):
            print(f"  {subject}: {figures}", flush=True)


if __name__ == "__main__":
    typer.run(main)
