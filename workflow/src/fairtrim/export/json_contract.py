"""A model's contract in its JSON file. People edit files, so it is proved again on loading."""

import math
import sys
from typing import Any

from fairtrim.ensemble.contract import Contract, as_groups, breaches
from fairtrim.ensemble.tree_model import TreeModel


def contract_entry(contract: Contract) -> dict[str, Any]:
    """The promises that are made. A column is its position in the file's `columns`."""
    groups = contract.interactions
    entry = {
        "monotone": [[int(column), int(sign)] for column, sign in contract.directions.items()],
        "ranks": [[int(column), list(ranks)] for column, ranks in contract.ranks.items()],
        "unread": list(map(int, contract.unread)),
        "missing_as": [[int(k), _written(value)] for k, value in contract.missing_as.items()],
        "unseen_as": [[int(k), _written(value)] for k, value in contract.unseen_as.items()],
        "most_interacting": contract.most_interacting,
        "link": contract.link,
        "precision": contract.precision,
        "inferred": contract.is_inferred,
    }
    stated = {key: value for key, value in entry.items() if value}
    return stated if groups is None else stated | {"interactions": list(map(list, groups))}


def read_contract(entry: Any, model: TreeModel) -> Contract:
    """The contract, or a ValueError if it is malformed or the model's trees break it."""
    from jsonschema import Draft202012Validator, exceptions  # slow to import

    columns = model.inputs.columns
    if error := exceptions.best_match(
        Draft202012Validator(_schema(len(columns))).iter_errors(entry)
    ):
        raise ValueError(f"contract{error.json_path[1:]} is wrong: {error.message}.")
    contract = Contract(
        directions={int(column): int(sign) for column, sign in entry.get("monotone", ())},
        ranks={int(column): tuple(ranks) for column, ranks in entry.get("ranks", ())},
        interactions=as_groups(entry["interactions"]) if "interactions" in entry else None,
        most_interacting=entry.get("most_interacting"),
        is_inferred=entry.get("inferred", False),
        unread=tuple(map(int, entry.get("unread", ()))),
        link=entry.get("link"),
        precision=entry.get("precision", "float32"),
        missing_as={int(k): float(value) for k, value in entry.get("missing_as", ())},
        unseen_as={int(k): float(value) for k, value in entry.get("unseen_as", ())},
    )
    for column, ranks in contract.ranks.items():
        if columns[column].kind != "category" or len(ranks) != len(columns[column].categories) + 2:
            raise ValueError(
                f"contract.ranks do not fit the categories of {columns[column].name!r}."
            )
    if broken := breaches(contract, model.ensemble, columns):
        raise ValueError(
            f"its trees break its contract: {'; '.join(broken)}. If you changed them on purpose, "
            'delete the key "contract".'
        )
    return contract


def _written(value: float) -> float | str:
    return float(value) if math.isfinite(value) else str(float(value))


def _schema(n_columns: int) -> dict[str, Any]:
    column = {"type": "integer", "minimum": 0, "maximum": n_columns - 1}
    number = {"type": "number", "minimum": -sys.float_info.max, "maximum": sys.float_info.max}

    def many(each: Any) -> dict[str, Any]:
        return {"type": "array", "items": each}

    def by_column(value: Any) -> dict[str, Any]:
        return many(
            {"type": "array", "prefixItems": [column, value], "items": False, "minItems": 2}
        )

    stand_ins = by_column({"anyOf": [number, {"enum": ["nan", "inf", "-inf"]}]})
    properties = {
        "monotone": by_column({"enum": [1, -1]}),
        "ranks": by_column(many({"type": ["number", "null"]})),
        "interactions": many(many(column)),
        "most_interacting": {"type": "integer", "minimum": 1},
        "inferred": {"type": "boolean"},
        "unread": many(column),
        "link": {"type": "string"},
        "precision": {"enum": ["float32", "float64"]},
        "missing_as": stand_ins,
        "unseen_as": stand_ins,
    }
    return {"type": "object", "properties": properties, "additionalProperties": False}
