"""Prune a random forest, see what it costs each group, and find the small forest that is fair."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fairtrim.metrics.audit import audit as audit

# Every job of a study imports this package, so a name's module loads only when the name is used.
_HOMES = {
    "PrunedForestClassifier": "api.estimator",
    "Selection": "selection.result",
    "UnmetBoundsWarning": "selection.result",
    "Votes": "votes.votes",
    "audit": "metrics.audit",
    "frontier": "api.frontier",
    "prune": "api.pruning",
    "representative_metrics": "representative.api",
    "sweep": "api.pruning",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
