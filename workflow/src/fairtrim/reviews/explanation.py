"""How a compressed model decides, and what its trees are proved to keep, for a review."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from fairtrim.ensemble.contract import breaches
from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.explanations.description import describe
from fairtrim.explanations.rules import column_names
from fairtrim.explanations.shares import measured
from fairtrim.explanations.wording import score_name
from fairtrim.export.json_format import to_json
from fairtrim.export.json_reader import read_model

#: Nobody reads the rules of a larger model, and they would take megabytes.
_MOST_NODES = 4096


def explanation(model: TreeModel, X: Any) -> dict[str, Any] | None:
    """The model in words, its inputs by weight, and the model itself, from which effects are drawn.

    A model that has no counts of its own rows is measured on `X`.
    """
    if model.ensemble.n_nodes > _MOST_NODES:
        return None
    if model.ensemble.sizes is None or model.importances is None:
        matrix = model.inputs.lean_matrix(X, model.ensemble.precision)
        model = measured(model, matrix, np.ones(len(matrix)))
    overview, _, *rules = describe(model).sections
    names, sizes, stored = column_names(model), np.array(model.importances), None
    with suppress(ValueError):  # JSON cannot hold every label and step
        stored = json.loads(to_json(replace(model, profile=None)))
        del stored["format"]  # which would make the review pass for a model's file
    return {
        "statement": " ".join(overview.paragraphs),
        "score": score_name(model),
        "inputs": [
            {"name": names[place], "share": sizes[place] / sizes.sum()}
            for place in np.argsort(-sizes, kind="stable")
            if sizes[place]
        ],
        "rules": list(map(asdict, rules)),
        "model": stored,
    }


def explained_model(entry: dict[str, Any]) -> TreeModel | None:
    """The model that an `explanation` holds, if any input has an effect."""
    return read_model(entry["model"]) if entry.get("model") and entry["inputs"] else None


def contract_facts(model: TreeModel) -> dict[str, Any]:
    """The model's promises in words, and any that its trees break. The proof is run anew."""
    return {
        "promises": list(_promises(model)),
        "breaches": breaches(model.contract, model.ensemble, model.inputs.columns),
        "inferred": model.contract.is_inferred,
    }


def _promises(model: TreeModel) -> Iterator[str]:
    contract, names, task = model.contract, column_names(model), model.task

    def named(places: Any) -> str:
        shown = [names[place] for place in places]
        return ", ".join(shown[:20]) + f" and {len(shown) - 20:,} more" * (len(shown) > 20)

    score = "Each class's score" if task.classes else "The prediction"
    score = f"The probability of {task.classes[1]}" if task.kind == "binary" else score
    for sign, way in ((1, "falls"), (-1, "rises")):
        if places := [place for place, own in contract.directions.items() if own == sign]:
            yield f"{score} never {way} with a rise in: {named(places)}."
    if contract.most_interacting == 1 or contract.interactions == ():
        yield "No two inputs interact."
    elif contract.most_interacting:
        yield f"No rule combines more than {contract.most_interacting} inputs."
    if contract.interactions and contract.most_interacting != 1:
        sets = "; ".join(map(named, contract.interactions))
        yield f"Inputs interact only within these sets: {sets}."
    if contract.unread:
        yield f"Like the original, it never reads: {named(contract.unread)}."
    if contract.missing_as:
        yield f"A missing value goes where the original sends it: {named(contract.missing_as)}."
    if contract.unseen_as:
        yield f"An unseen category goes where the original sends it: {named(contract.unseen_as)}."
    if contract.link == "exp":
        yield "The link is the original's logarithm, so no prediction is negative."
    elif contract.link:
        yield f"The link is the original's: {contract.link}."
    if contract.precision == "float64":
        yield "Inputs are compared in double precision, so close values stay apart."
