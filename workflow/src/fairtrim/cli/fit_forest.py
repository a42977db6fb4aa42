"""The original model when there is no --model: a forest that is fitted on part of the table."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pandas as pd
from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor

from fairtrim.cli import tables
from fairtrim.cli.flags import ShrinkFlags
from fairtrim.cli.messages import say
from fairtrim.cli.original import Original, divided
from fairtrim.cli.roles import Plan
from fairtrim.cli.settings import forest_settings
from fairtrim.cli.tables import Usable
from fairtrim.cli.targets import Target
from fairtrim.common.messages import listed
from fairtrim.data.checks import feature_warnings
from fairtrim.data.encoding import encode, encoder, learn_encoding
from fairtrim.data.keys import Spec
from fairtrim.data.prepare import STORED_COLUMNS, feature_columns
from fairtrim.data.table_reader import naming, typed_table
from fairtrim.forest.saving import behind
from fairtrim.forest.table import new_forest

_REGRESSORS = {"random_forest": RandomForestRegressor, "extra_trees": ExtraTreesRegressor}


def fitted(
    flags: ShrinkFlags, spec: Spec, plan: Plan, read_target: Callable[[Sequence[Usable]], Target]
) -> Original:
    """Read the tables, and fit a forest on the rows of the plan's first role."""
    settings = forest_settings(flags)
    say(f"Reading {flags.table}")
    table = typed_table(tables.cells_of(flags.table, spec), spec)
    parts = [tables.usable_rows(table, spec)]
    with naming(table.files):
        inputs = feature_columns(table, spec, list(parts[0].groups))
        categorical = table.columns(spec.get("categorical"))
        encoding = learn_encoding(table.frame[inputs], categorical, reserved=STORED_COLUMNS)
    if flags.test:
        say(f"Reading {flags.test}")
        same = {**spec, "features": inputs, "drop": []}
        test = typed_table(tables.cells_of(flags.test, same, encoding), same, encoding)
        parts.append(tables.usable_rows(test, same))
    target = read_target(parts)
    X = pd.concat([part.table.frame[inputs] for part in parts], ignore_index=True)
    start = divided(flags, spec, parts, X, target, plan)
    start.facts["encoding"] = encoding
    if len(target.classes) == 2:
        start.warnings.extend(
            feature_warnings(table.frame[inputs], target.numbers[: len(table.frame)])
        )

    rows = start.rows[plan.first]
    y = rows.y(start.task)
    if lacking := set(target.classes) - set(y.tolist()):
        raise ValueError(
            f"No row that fits the forest has the label {listed(sorted(lacking))}: there are too "
            "few. Add rows, or leave that label out with `where`."
        )
    say(f"Fitting {settings['n_estimators']:,} trees on {len(rows):,} rows")
    forest = _forest(settings, target.classes).set_params(n_jobs=-1)
    forest.fit(encode(rows.X, encoding), y, rows.weights if flags.weight else None)
    if target.pos_label == 1:
        forest.fairtrim_positive_ = target.meaning
    model = behind(encoder(encoding), forest.set_params(n_jobs=None))
    return start.with_model(model, flags.decision_threshold)


def _forest(settings: Mapping[str, Any], classes: Sequence[Any]) -> Any:
    if not classes:
        options = dict(settings)
        if options.pop("class_weight", None):
            raise ValueError("--forest class_weight needs classes, and the target holds amounts.")
        return _REGRESSORS[options.pop("estimator")](**options)
    forest = new_forest(settings)
    if isinstance(forest.class_weight, Mapping):  # its keys are 0, and 1 for the positive label
        forest.class_weight = {classes[key]: cost for key, cost in forest.class_weight.items()}
    return forest
