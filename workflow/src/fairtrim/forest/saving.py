"""Models as skops files, and forests as ONNX. A forest loads where fairtrim is not installed."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED

import joblib
import skops.io
from numpy.typing import NDArray
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import Pipeline
from skops.io.exceptions import UnsupportedTypeException

from fairtrim.common import artifacts
from fairtrim.common.messages import listed
from fairtrim.common.moved_names import MOVED
from fairtrim.ensemble.adapters.sklearn import forest_trees
from fairtrim.ensemble.contract import Contract
from fairtrim.ensemble.inputs import Column, Inputs, plain_inputs
from fairtrim.ensemble.profile import Histogram, Profile
from fairtrim.ensemble.tree_ensemble import TreeEnsemble
from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.ensemble.wrappers import task_of
from fairtrim.export import save
from fairtrim.export.agreement import check_agreement
from fairtrim.export.probes import answers_of, check_on_probes
from fairtrim.forest.sklearn_forest import Forest
from fairtrim.forest.wrappers import unwrap
from fairtrim.rows.task import Task

#: skops trusts neither by itself, and a forest or its encoders cannot do without them.
TRUSTED = ("sklearn.tree._tree.Tree", "numpy.dtype")
#: The nodes of histogram boosting, which are to it what a Tree is to a forest.
_PREDICTOR = "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor"


def behind(encoder: Any, forest: Forest) -> Pipeline:
    """A fitted forest that takes the table which its fitted `encoder` takes."""
    return Pipeline([("encode", encoder), ("forest", forest)])


def with_threshold(model: Any, threshold: float | None, pos_label: Any) -> Any:
    """A model whose own `predict` gives `pos_label` from the probability `threshold` on."""
    if threshold is None or task_of(model).threshold is not None:
        return model
    wrapper = FixedThresholdClassifier(
        model, threshold=threshold, pos_label=pos_label, response_method="predict_proba"
    )
    wrapper.estimator_ = model
    for name in ("n_features_in_", "feature_names_in_"):
        if hasattr(model, name):
            setattr(wrapper, name, getattr(model, name))
    return wrapper


def check_format(path: Path) -> None:
    """Refuse, before any work is done, a file that `save_model` could not write."""
    save.check_format(path, (".skops", ".onnx"))


def save_model(model: Any, path: Path, X: Any) -> None:
    """Write a forest as its suffix says, if the file predicts the rows `X` as `model` does."""
    check_format(path)
    found, own = unwrap(model), partial(_outputs, model)
    with artifacts.atomic_write(path) as scratch:
        if path.suffix == ".onnx":
            from fairtrim.export.onnx_file import write_onnx  # ONNX is an extra

            names = getattr(found.forest, "feature_names_in_", None)
            inputs = replace(plain_inputs(found.forest.n_features_in_, names), steps=found.steps)
            trees = forest_trees(found.forest, found.task, divided=False)
            write_onnx(TreeModel(inputs, trees, found.task), scratch, X, forest=own)
        else:
            saved = partial(_outputs, _through_skops(model, scratch))
            check_agreement(saved, own, X, path.suffix, found.steps)


def write_skops(model: Any, path: Path) -> None:
    """Write a compressed model as a skops file, if that loads and its trees answer as before."""
    with artifacts.atomic_write(path) as scratch:
        loaded = _through_skops(model, scratch)
        own, read = (
            replace(each, inputs=replace(each.inputs, steps=()))  # probes are the steps' output
            for each in (model.tree_model_, loaded.tree_model_)
        )
        check_on_probes(own, partial(answers_of, read), None, "skops")


def own_types() -> list[str]:
    """The types in fairtrim's own skops files that skops does not trust by itself.

    They hold data, and run no code when they are loaded.

    Examples
    --------
    >>> "fairtrim.ensemble.tree_model.TreeModel" in own_types()
    True
    """
    parts = (TreeModel, TreeEnsemble, Inputs, Column, Task, Contract, Profile, Histogram)
    names = [f"{part.__module__}.{part.__name__}" for part in parts]
    return [*TRUSTED, *names, *(old for old, new in MOVED.items() if new in names)]


def load_skops(path: Path, trusted: Collection[str] = ()) -> Any:
    """A model whose parts are all known to skops, among `own_types`, or `trusted`."""
    data = Path(path).read_bytes()
    try:
        found = skops.io.get_untrusted_types(data=data)
    except Exception:  # zipfile, zlib, json and skops each raise their own
        raise ValueError(f"{path} is damaged, or is no skops file.") from None
    if strange := [name for name in found if name not in (*own_types(), _PREDICTOR, *trusted)]:
        raise ValueError(
            f"{path} holds {listed(strange, 50)}, which could run code when loaded. If you know "
            "them to be safe, name each with `trust`."
        )
    return _loading(path, skops.io.load, trusted=found)


def load_pickle(path: Path) -> Any:
    """A pickle or joblib file. This runs whatever code the file names."""
    return _loading(path, joblib.load)


def _loading(path: Path, load: Any, **options: Any) -> Any:
    try:
        return load(path, **options)
    except Exception as error:  # the file decides what runs, and so what is raised
        raise ValueError(
            f"{path} does not load ({type(error).__name__}: {error}). It may be damaged, or need "
            "other packages or versions than those installed."
        ) from None


def _outputs(model: Any, X: Any) -> tuple[NDArray, NDArray]:
    with joblib.parallel_config("sequential"):  # threads add the trees in any order, and move ties
        return model.predict(X), model.predict_proba(X)


def _through_skops(model: Any, path: Path) -> Any:
    try:
        skops.io.dump(model, path, compression=ZIP_DEFLATED)
        return skops.io.load(path, trusted=skops.io.get_untrusted_types(file=path))
    except (UnsupportedTypeException, AttributeError, ImportError, TypeError) as error:
        raise ValueError(
            f"skops cannot store a step before the trees ({error}). A function in a pipeline "
            "must be one that can be imported by its name."
        ) from None
