"""Made-up rows of the user's table, for a model whose first steps could not be folded away."""

import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline

from fairtrim.common.messages import listed
from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.export.decisions import positions
from fairtrim.export.onnx_steps import table_like

#: Enough to notice a fault in one row of a few hundred.
_ROWS = 1000
#: What steps raise for rows that they cannot take, or if they have no inverse.
_REFUSALS = (ValueError, TypeError, AttributeError, NotImplementedError)


def rows_for_steps(model: TreeModel) -> Any:
    """Rows that the steps take, with missing values if they take those too."""
    rng, empty = np.random.default_rng(0), table_like(model.inputs.steps)
    with warnings.catch_warnings(action="ignore"):
        for table in _candidates(model, pd.DataFrame(empty), rng):
            for rows in (table.mask(rng.random(table.shape) < 0.05), table):
                given = rows if isinstance(empty, pd.DataFrame) else rows.to_numpy()
                with suppress(*_REFUSALS):
                    model.scores(given)
                    return given
    raise ValueError(
        f"The file must be compared with the model, and {listed(model.inputs.step_names)} took "
        "none of the rows that were made up for that. Give some of your own: save(path, X)."
    )


def _candidates(
    model: TreeModel, empty: pd.DataFrame, rng: np.random.Generator
) -> Iterator[pd.DataFrame]:
    """First rows that lead among the trees' thresholds, and then numbers of every size."""
    trees, outputs = model.ensemble, np.zeros((_ROWS, model.inputs.n_features))
    for place, position in enumerate(positions(model.inputs)):
        cuts = trees.threshold[(trees.feature == place) & np.isfinite(trees.threshold)]
        if len(cuts):
            outputs[:, position] = rng.choice(cuts, _ROWS) + rng.normal(0, cuts.std() or 1, _ROWS)
    with suppress(*_REFUSALS):
        for step in reversed(model.inputs.steps):
            outputs = step.inverse_transform(outputs)
        yield pd.DataFrame(np.array(outputs), columns=empty.columns).astype(empty.dtypes)

    known = dict(_categories(model.inputs.steps, list(empty)))
    sizes = (10 ** rng.uniform(-2, 5, (_ROWS, empty.shape[1]))).astype(np.float32).astype(float)
    for signs in (rng.choice([-1, 1, 1], sizes.shape), 1):
        table = pd.DataFrame(sizes * signs, columns=empty.columns)
        for name, values in known.items():
            table[name] = rng.choice(values, _ROWS)
        yield table


def _categories(steps: Any, names: list[Any]) -> Iterator[tuple[Any, Any]]:
    """The categories of the columns that reach an encoder, perhaps through an imputer."""
    for step in steps:
        if isinstance(step, Pipeline):
            yield from _categories([inner for _, inner in step.steps], names)
        elif isinstance(step, ColumnTransformer):
            for _, inner, _ in step.transformers_:
                yield from _categories([inner], list(getattr(inner, "feature_names_in_", ())))
            return
        elif len(categories := getattr(step, "categories_", ())) == len(names):
            yield from zip(names, categories, strict=True)
