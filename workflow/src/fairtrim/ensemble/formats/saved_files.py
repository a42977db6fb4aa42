"""Which library wrote a file, what its model predicts, and whether the library agrees."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from fairtrim.common.messages import listed
from fairtrim.ensemble.assembly import check_trees
from fairtrim.ensemble.formats import cbm, ubjson
from fairtrim.ensemble.formats.catboost_model import CatBoostModel
from fairtrim.ensemble.formats.errors import UnclearModelError, UnsupportedModelError
from fairtrim.ensemble.formats.lightgbm_model import LightGBMModel
from fairtrim.ensemble.formats.probes import library_scores, probes
from fairtrim.ensemble.formats.xgboost_model import XGBoostModel, positive_weight, weighted
from fairtrim.ensemble.tolerance import TOLERANCE, score_gaps
from fairtrim.ensemble.tree_ensemble import linked
from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.rows.task import Task

_SAVE = "Save the model with save_model"
#: How files begin that the libraries write, but that do not hold a model which can be read.
_OTHER_FILES = {
    rb'\{\s*"name"\s*:\s*"tree"': f"It is from LightGBM's dump_model. {_SAVE}.",
    rb'booster\[0\]|0:(\[|leaf=)|\[?\s*\{\s*"nodeid"': f"It is from XGBoost's dump_model. {_SAVE}.",
    rb'\{\s*"learner"\s*:\s*\{\s*"generic_param"': f"It is from XGBoost's save_config. {_SAVE}.",
    rb"(binf)?.{144}(binary|multi|reg|count):": (
        "It is in XGBoost's old binary format. Load it with XGBoost 3.0 or earlier, and save it "
        "as .json."
    ),
}
_BEGINNINGS = (
    rb'tree\r?\n|CBM1|\{.{,20}learner|\{\s*"(ctr_data|features_info|model_info|oblivious_trees)"'
)
_BOM = b"\xef\xbb\xbf"


def begins_as_booster(start: bytes) -> bool:
    """Whether a file, whole or damaged, begins as those of the three libraries do."""
    text = start.removeprefix(_BOM).lstrip()
    return any(re.match(pattern, text, re.DOTALL) for pattern in (_BEGINNINGS, *_OTHER_FILES))


class SavedModel(NamedTuple):
    """The arguments of a `LoadedBooster`."""

    tree_model: TreeModel
    catboost: CatBoostModel | None = None
    may_lack_mark: bool = False


@dataclass(frozen=True)
class Answers:
    """What the user has said of a model, and how many different labels the table has."""

    kind: str | None
    classes: Sequence[Any] | None
    missing: float | None
    n_labels: int | None

    def n_classes(self, possible: Sequence[int], doubt: str) -> int:
        """The one of the `possible` numbers of classes that the user means. 0 is regression."""
        kinds = {Task(tuple(range(count))).kind: count for count in possible}
        kind = self.kind or (
            Task(tuple(self.classes)).kind if self.classes and len(kinds) > 1 else None
        )
        if kind is None and len(kinds) > 1:
            raise UnclearModelError(
                f"{doubt}, so the file does not say what the model predicts. Say it with `task`: "
                f"{' or '.join(kinds)}."
            )
        if kind not in (None, *kinds):
            raise UnclearModelError(f"Its task is {' or '.join(kinds)}, and not {kind}.")
        return kinds[kind] if kind else possible[0]

    def share(self) -> tuple[int, ...]:
        """What a model of a number from 0 to 1 may be. Of two labels it is the second's chance."""
        return (2,) if self.n_labels == 2 and self.kind is None else (2, 0)

    def labelled(self, task: Task) -> Task:
        """The task with the user's names for its classes."""
        if self.classes is None or tuple(self.classes) == task.classes:
            return task
        if not task.classes or task.classes != tuple(range(len(task.classes))):
            own = f"names its classes {listed(task.classes)}" if task.classes else "is a regressor"
            raise UnclearModelError(f"The model {own}, so `classes` has no use.")
        if not len(set(self.classes)) == len(self.classes) == len(task.classes):
            raise UnclearModelError(f"`classes` must be {len(task.classes)} different labels.")
        positive = None if task.positive is None else self.classes[task.positive]
        return replace(task, classes=tuple(self.classes), pos_label=positive)


def read_file(data: bytes, X: Any, answers: Answers) -> SavedModel:
    """The model in a file of any of the three libraries."""
    text = data.removeprefix(_BOM).lstrip()
    for pattern, advice in _OTHER_FILES.items():
        if re.match(pattern, data.removeprefix(_BOM), re.DOTALL):
            raise UnsupportedModelError(advice)
    if text.startswith((b"tree\n", b"tree\r\n")):
        return _from_lightgbm(text.replace(b"\r\n", b"\n"), X, answers)
    if text.startswith(cbm.MAGIC):
        return _from_catboost(text, cbm.loads(text), X, answers)
    if text.startswith(b"{"):
        document = ubjson.loads(text) if text[1:2] in b"iUIlL" else json.loads(text)
        if "learner" in document:
            return _from_xgboost(text, document, X, answers)
        if "features_info" in document:
            return _from_catboost(text, document, X, answers)
    raise UnsupportedModelError(
        "It is none of the files that save_model writes: XGBoost's JSON or UBJ, LightGBM's text, "
        "or CatBoost's .cbm or JSON."
    )


def _from_lightgbm(data: bytes, X: Any, answers: Answers) -> SavedModel:
    _refuse_a_mark(answers)
    saved = LightGBMModel(data.decode())
    check_trees(saved.trees, len(saved.names))
    possible: tuple[int, ...] = (saved.n_classes,)
    if saved.objective == "cross_entropy":
        possible = answers.share()
    elif saved.objective == "custom" and saved.n_outputs == 1:
        possible = (2, 0)
    n_classes = answers.n_classes(possible, f"Its objective is {saved.objective!r}")
    task = saved.weighted(answers.labelled(Task(tuple(range(n_classes)))))
    trees = saved.tree_model(X, task, sums_are_log_odds=True)

    rows = probes(saved.trees, len(saved.names), "float64")
    if (own := library_scores("lightgbm", data, rows)) is not None:
        raw = _raw(saved.tree_model(rows, task, sums_are_log_odds=True), rows)
        _compare("LightGBM", linked(raw, saved.link or "identity"), own)
    return SavedModel(trees)


def _from_xgboost(data: bytes, document: dict[str, Any], X: Any, answers: Answers) -> SavedModel:
    saved = XGBoostModel(document)
    check_trees(saved.trees, saved.n_features)
    noted, doubt = saved.estimator, f"Its objective is {saved.objective!r}"
    possible: tuple[int, ...] = (saved.n_classes,)
    if saved.objective == "reg:logistic":
        role = noted.get("_estimator_type", noted.get("type", "")).lower()
        possible = (0,) if "regressor" in role else (2,) if role else answers.share()
    elif saved.may_be_custom and (answers.kind or answers.classes or answers.n_labels == 2):
        possible, doubt = (2, 0), f"{doubt}, which XGBoost also saves for a custom one"
    labels = tuple(range(n_classes := answers.n_classes(possible, doubt)))
    labels = tuple(noted.get("classes_", labels)) if n_classes else ()
    if len(labels) != n_classes:
        raise ValueError(f"it names {len(labels)} of its {n_classes} classes")
    task = answers.labelled(weighted(labels, positive_weight(saved.learner)))
    missing = answers.missing
    if "missing" in noted:
        missing = np.nan if noted["missing"] is None else float(noted["missing"])
        if answers.missing is not None and not np.array_equal(
            answers.missing, missing, equal_nan=True
        ):
            raise UnclearModelError(f"It records the mark {missing:g}, so `missing` has no use.")
    trees = saved.tree_model(X, task, "scikit_learn" in saved.attributes, missing)

    rows = probes(saved.trees, saved.n_features, "float32")
    if (own := library_scores("xgboost", data, rows, saved.version)) is not None:
        raw = _raw(saved.tree_model(rows, task, stop_at_best=False), rows)
        own = softmax(own, axis=1) if own.ndim == 2 else own
        _compare("XGBoost", linked(raw, saved.link), own)
    return SavedModel(trees, may_lack_mark=missing is None)


def _from_catboost(data: bytes, document: dict[str, Any], X: Any, answers: Answers) -> SavedModel:
    _refuse_a_mark(answers)
    saved = CatBoostModel(document)
    answers.n_classes([len(saved.task.classes)], "")
    has_columns = (
        X is not None
        and saved.inputs.named
        and {c.name for c in saved.inputs.columns} <= set(getattr(X, "columns", ()))
    )
    trees = replace(saved.tree_model(X if has_columns else None), task=answers.labelled(saved.task))

    rows = saved.probes(trees.inputs)
    if (own := library_scores("catboost", data, rows)) is not None:
        _compare("CatBoost", saved.scores(rows), linked(own.reshape(len(rows), -1), saved.link))
    return SavedModel(trees, catboost=saved)


def _refuse_a_mark(answers: Answers) -> None:
    if answers.missing is not None:
        raise UnclearModelError("`missing` is for XGBoost's files, and this is not one.")


def _raw(trees: TreeModel, rows: NDArray) -> NDArray:
    return trees.ensemble.raw(trees.inputs.matrix(rows, trees.ensemble.precision))


def _compare(library: str, ours: NDArray, own: NDArray) -> None:
    ours = ours[:, -1] if own.ndim < ours.ndim else ours
    if (gap := score_gaps(ours, own).max()) > TOLERANCE:
        raise UnsupportedModelError(
            f"Its trees differ from {library}'s own predictions by {gap:.2g}. It is damaged, or "
            "uses an option or a version that fairtrim cannot represent."
        )
