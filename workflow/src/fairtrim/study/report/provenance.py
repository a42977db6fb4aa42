"""What it takes to repeat a study: the command, the code, the configuration and the data."""

import platform
import shutil
import subprocess
from collections.abc import Mapping
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import yaml

from fairtrim.common.bundle import BUNDLE
from fairtrim.study.report.cases import Context
from fairtrim.study.statistics.results import Results

_PACKAGES = (
    *("fairtrim", "scikit-learn", "numpy", "scipy", "pandas", "pyarrow", "snakemake"),
    *("xgboost", "lightgbm", "fairlearn"),
)


def context(results: Results, configuration: Mapping[str, Any], command: str | None) -> Context:
    folders = {"fairtrim's commit": BUNDLE}
    if Path.cwd() != BUNDLE:
        folders["The study folder's commit"] = Path.cwd()
    return {
        "title": "Provenance",
        "command": command,
        "commits": {name: commit(folder) for name, folder in folders.items()},
        "configuration": yaml.safe_dump(
            dict(configuration), sort_keys=False, allow_unicode=True, default_flow_style=None
        ),
        "versions": {"Python": platform.python_version()}
        | {name: found.version for name in _PACKAGES for found in distributions(name=name)},
        "hashes": {name: results.describe(name)["sha256"] for name in results.plan.datasets},
    }


def commit(folder: Path) -> str | None:
    """The commit that a folder's tracked files come from, or None if git tracks none there.

    An installed copy can lie inside someone else's checkout, whose commit says nothing of it.
    """

    def git(*arguments: str) -> str:
        done = subprocess.run(["git", "-C", folder, *arguments], capture_output=True, text=True)
        return done.stdout.strip() if done.returncode == 0 else ""

    if not shutil.which("git") or not git("ls-tree", "HEAD"):
        return None
    changed = git("--no-optional-locks", "status", "--porcelain", "--untracked-files=no", ".")
    return git("rev-parse", "HEAD") + ", with uncommitted changes" * bool(changed)
