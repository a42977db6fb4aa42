"""Make a tree ensemble small, see what that costs each group, and certify that it is fair."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fairtrim.common import moved_names

if TYPE_CHECKING:
    from fairtrim.api.certify import certify
    from fairtrim.api.compress import compress, load
    from fairtrim.api.compressed import CompressedClassifier, CompressedRegressor
    from fairtrim.api.estimator import PrunedForestClassifier
    from fairtrim.api.example_data import load_adult
    from fairtrim.api.frontier import frontier
    from fairtrim.api.pruning import prune, sweep
    from fairtrim.api.review import review
    from fairtrim.ensemble.model_files import load_booster
    from fairtrim.ensemble.tree_ensemble import TreeEnsemble
    from fairtrim.metrics.audit import audit
    from fairtrim.metrics.certificate import Certificate
    from fairtrim.metrics.constraint import Constraint
    from fairtrim.representative.api import representative_metrics
    from fairtrim.reviews.document import Review
    from fairtrim.rows.budget import Budget
    from fairtrim.rows.task import Task
    from fairtrim.selection.result import Selection, UnmetBoundsWarning
    from fairtrim.votes.votes import Votes

    __version__: str

__all__ = [
    "Budget",
    "Certificate",
    "CompressedClassifier",
    "CompressedRegressor",
    "Constraint",
    "PrunedForestClassifier",
    "Review",
    "Selection",
    "Task",
    "TreeEnsemble",
    "UnmetBoundsWarning",
    "Votes",
    "audit",
    "certify",
    "compress",
    "frontier",
    "load",
    "load_adult",
    "load_booster",
    "prune",
    "representative_metrics",
    "review",
    "sweep",
]

# Every job of a study imports this package, so a name's module loads only when the name is used.
_HOMES = {
    "Budget": "rows.budget",
    "Certificate": "metrics.certificate",
    "CompressedClassifier": "api.compressed",
    "CompressedRegressor": "api.compressed",
    "Constraint": "metrics.constraint",
    "PrunedForestClassifier": "api.estimator",
    "Review": "reviews.document",
    "Selection": "selection.result",
    "Task": "rows.task",
    "TreeEnsemble": "ensemble.tree_ensemble",
    "UnmetBoundsWarning": "selection.result",
    "Votes": "votes.votes",
    "audit": "metrics.audit",
    "certify": "api.certify",
    "compress": "api.compress",
    "frontier": "api.frontier",
    "load": "api.compress",
    "load_adult": "api.example_data",
    "load_booster": "ensemble.model_files",
    "prune": "api.pruning",
    "representative_metrics": "representative.api",
    "review": "api.review",
    "sweep": "api.pruning",
}


def _find(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


moved_names.install()

if not TYPE_CHECKING:  # a type checker would take any misspelt name for valid
    __getattr__ = _find


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
