"""A made-up table, and the command run in this process."""

import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
from typer.testing import CliRunner

from fairtrim.cli.main import app
from tests.forests import biased

ROLES = "--target repaid --sensitive sex"


def loans(seed=0, rows=2000):
    X, y, sex = biased(rows, seed)
    return pd.DataFrame(
        {
            "income": X[:, 0].round(3),
            "savings": (X[:, 1] + sex).round(3),
            "city": np.array(["Köln", "N/A", "St. Gallen "])[np.digitize(X[:, 1], [-0.5, 0.5])],
            "age": (45 + 9 * X[:, 2]).astype(int),
            "sex": np.array(["Female", "Male"])[sex],
            "repaid": np.array(["no", "yes"])[y],
        }
    )


def fairtrim(line, status=0):
    result = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def written(name="pruned"):
    return json.loads(Path(f"{name}.json").read_text(encoding="utf-8"))


def refusal(line):
    """The one message of a command that must stop, and leave its folder as it was."""

    def files():
        return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}

    before, result = files(), fairtrim(line, status=2)
    assert files() == before and not result.stdout
    assert "`" not in result.stderr  # a key of the configuration, where a flag should stand
    return result.stderr.split("Error: ")[1]
