"""What every format needs in order to read a row and decide exactly as Python does."""

from bisect import bisect_left

import numpy as np

from fairtrim.common.messages import listed
from fairtrim.ensemble.inputs import Inputs
from fairtrim.ensemble.packing import Packed, rounded
from fairtrim.ensemble.tree_ensemble import linked
from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.export.c_names import macro_names
from fairtrim.rows.task import Task

#: e to this power, and to its negative, is still an ordinary double.
LARGEST_EXPONENT = 700.0


def check_takes_the_table(model: TreeModel, format_name: str) -> None:
    """Refuse to leave a step out. Given the table, such a file would answer wrongly."""
    if steps := model.inputs.step_names:
        keeps = ".skops or .onnx, which keep the steps" if model.inputs.steps else ".skops"
        raise ValueError(
            f"{format_name} cannot hold the steps before the trees ({listed(steps)}), and without "
            f"them it would answer wrongly for the original table. Save the model as {keeps}. Or "
            "run the steps yourself, and compress the pipeline's last step on their output."
        )


def check_exact(model: TreeModel) -> None:
    """Refuse a model that would have to be changed, and so would not be the one that was scored."""
    ensemble, exported = model.ensemble, rounded(model.ensemble, model.ensemble.precision)
    if not all(
        np.array_equal(getattr(ensemble, name), getattr(exported, name))
        for name in ("values", "intercept")
    ):
        raise ValueError(
            "This format holds a rounded model, and this one is not rounded. Compress it, or pass "
            "its ensemble through fairtrim.ensemble.packing.rounded and score it again."
        )
    if model.task.classes:
        exportable = ensemble.link in ("logistic", "softmax")
    else:
        exportable = ensemble.link in ("identity", "exp") and len(ensemble.intercept) == 1
    if not exportable:
        raise ValueError(
            f"This format has no form for a {model.task.kind} model with the link "
            f"{ensemble.link!r} and {len(ensemble.intercept)} output(s). Compress it first."
        )


def positions(inputs: Inputs) -> list[int]:
    """Where each of the model's columns is in a row that also has the ignored ones."""
    return sorted(set(range(inputs.n_features)) - set(inputs.ignored))


def used_columns(model: TreeModel) -> list[int]:
    """The columns that some split tests, in order."""
    return np.unique(model.ensemble.feature[model.ensemble.feature >= 0]).tolist()


def probability_columns(task: Task) -> dict[str, int]:
    """In a table of results, the names of the probabilities, and the class that each is about."""
    if task.kind == "binary":
        return {"probability": 1 if task.positive is None else task.positive}
    names = macro_names(task.classes)
    return {f"probability_{own.lower()}": number for number, own in enumerate(names)}


def largest_sum(packed: Packed) -> int:
    """A bound on the size of any row's sum, in the packed unit."""
    parts = [packed.tables[name] for name in ("base", "steps") if name in packed.tables]
    return int(abs(np.vstack(parts).astype(np.int64)).sum(axis=0).max())


def second_class_from(model: TreeModel, packed: Packed) -> int:
    """The least log-odds, in the packed unit, at which a binary model predicts its second class.

    It is found by asking the task itself, so a probability exactly at the threshold keeps its side.
    """
    link = model.ensemble.link

    def decision(total: int) -> int:
        raw = [0.0] * (link == "softmax") + [total * packed.unit]
        return int(model.task.decide(linked(np.array([raw]), link))[0])

    totals = range(-largest_sum(packed), largest_sum(packed) + 1)
    return totals.start + bisect_left(totals, 1, key=decision)
