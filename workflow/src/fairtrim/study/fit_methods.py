"""The methods that return a new model: a baseline, or a user's file that defines `fit`.

`fit(model, X, y, groups, weights, budget, rng, **options)` is called with keywords, and may leave
out those that it has no use for. If it names `study` too, it gets the `SplitFacts`.
"""

import inspect
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from fairtrim.common.messages import unknown
from fairtrim.selection.plugin import Plugin

#: Each is a module of `fairtrim.study.baselines`.
BASELINES = ("retrain", "distil", "thresholds", "reductions", "reseed")
ARGUMENTS = ("model", "X", "y", "groups", "weights", "budget", "rng")


@dataclass(frozen=True)
class SplitFacts:
    """What else a study knows when it calls `fit`."""

    #: The number behind `rng`, for a library that takes a `random_state`.
    seed: int
    feature_names: list[str]
    group_names: list[str]
    #: For each row of `X`: whether the base model was fitted on it, and its person or case.
    fitted_on: NDArray
    units: NDArray | None
    decision_threshold: float | None
    min_group_size: int
    #: The base model's entry in the configuration.
    model_settings: Mapping[str, Any]
    #: At a level, where `budget` is None, the number of trees. Only baselines run at levels.
    n_trees: int | None


@dataclass(frozen=True)
class FitMethod:
    """The names that a method's module defines, and the block inside which its code must run."""

    name: str
    module: Mapping[str, Any]
    importing: Callable[[], AbstractContextManager[None]] = nullcontext

    @property
    def needs_groups(self) -> bool:
        return bool(self.module.get("NEEDS_GROUPS_TO_PREDICT"))

    @property
    def takes(self) -> list[str]:
        """The study's own arguments that `fit` is called with."""
        parameters = inspect.signature(self.module["fit"]).parameters
        takes_all = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
        names = [name for name in ARGUMENTS if takes_all or name in parameters]
        return names + ["study"] * ("study" in parameters)

    def check(self, options: Mapping[str, Any]) -> None:
        """Refuse options that `fit` cannot be called with, or that the file's `check` refuses."""
        signature, takes = inspect.signature(self.module["fit"]), self.takes
        own = {n: p for n, p in signature.parameters.items() if n not in takes}
        known = {n: p.default for n, p in own.items() if p.kind is not p.VAR_KEYWORD}
        for name in options:
            if name in (*ARGUMENTS, "study"):
                raise ValueError(f"The study gives `{name}` to fit, so it cannot be an option.")
            if name not in known and len(known) == len(own):
                raise ValueError(unknown("option", name, known))
        try:
            signature.bind(**dict.fromkeys(takes), **options)
        except TypeError as error:
            call = f"fit({', '.join(ARGUMENTS)})"
            raise ValueError(f"{self.name} cannot be called as {call}: {error}.") from None
        if "check" in self.module:
            with self.importing():
                self.module["check"](known | dict(options))

    def import_libraries(self, options: Mapping[str, Any]) -> None:
        """Make the slow imports that the file names, so that they do not count as its work."""
        with self.importing():
            for library in self.module.get("libraries", lambda options: ())(options):
                import_module(library)


def module_of(name: str) -> str | Path:
    """A baseline's module, or a user's file."""
    return f"fairtrim.study.baselines.{name}" if name in BASELINES else Path(name).resolve()


def fit_method(name: str) -> FitMethod:
    """A baseline by its name, or a user's file."""
    if isinstance(module := module_of(name), str):
        return FitMethod(name, vars(import_module(module)))
    plugin = _plugin(module, module.read_bytes())
    return FitMethod(name, plugin.names, plugin.importing)


def defines_fit(name: str) -> bool:
    """Whether a method is a file that defines `fit`. One that defines `select` is a pruner."""
    if not name.endswith(".py") or not Path(name).is_file():
        return False
    names = fit_method(name).module
    return callable(names.get("fit")) and not callable(names.get("select"))


@cache
def _plugin(path: Path, code: bytes) -> Plugin:
    """Run once for each version of its `code`, however many jobs ask what kind of method it is."""
    return Plugin(path)
