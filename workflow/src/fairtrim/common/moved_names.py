"""Pickles and skops files name each class by its module. This finds those that have since moved."""

import sys
from importlib.machinery import ModuleSpec
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

#: The name under which a release stored a class, and its name today.
MOVED = {
    "fairtrim.api.compressed.CompressedClassifier": "fairtrim.CompressedClassifier",
    "fairtrim.api.compressed.CompressedRegressor": "fairtrim.CompressedRegressor",
    "fairtrim.api.review_document.Review": "fairtrim.reviews.document.Review",
    "fairtrim.evaluation.certificate.Certificate": "fairtrim.metrics.certificate.Certificate",
    "fairtrim.metrics.attributes.Attribute": "fairtrim.rows.attributes.Attribute",
    "fairtrim.metrics.budget.Budget": "fairtrim.rows.budget.Budget",
    "fairtrim.metrics.task.Task": "fairtrim.rows.task.Task",
}


class _Importer:
    """Python asks it last, so only for modules that no longer exist."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if not any(old.startswith(f"{name}.") for old in MOVED):
            return None
        loader: Any = self
        return ModuleSpec(name, loader, is_package=True)

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        for old, new in MOVED.items():
            home, _, name = old.rpartition(".")
            if home == module.__name__:
                setattr(module, name, resolve_name(new))


def install() -> None:
    """Let `pickle.load` and `skops.io.load` import the old names."""
    sys.meta_path.append(_Importer())
