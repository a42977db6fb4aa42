"""Finding a pruner by name, file or function, and checking its options.

A pruner is `select(votes, k, rng, **options)`. Its module may also define:

- `SOURCE`: where the method was published.
- `OUT_OF_BAG`: True if it honours `votes.out_of_bag`, or {option: the values with which it does}.
- `MEETS_BOUNDS`: True if it keeps the gaps within its option `constraints`. A user's limits on
  gaps are then handed to it.
- `USES_GROUPS`: True if it reads the groups. One that does not say so is watched while it runs.
- `check(options)`: raises ValueError for options that their annotations do not rule out.
- `libraries(options)`: slow imports that it makes while running, for a study to time apart.
- `RESOURCES`: Snakemake resources for its jobs.
- `DEPENDS_ON`: files that it reads, relative to its own. A study reruns it when they change.

Every pruner also takes `refit_leaves`, and with it `constraints`, `objective` and `group_use`.
Those that its `select` does not name are for a refit of the leaves that follows it.
"""

import importlib
import inspect
import pkgutil
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import numpy as np

from fairtrim.common.messages import listed, unknown
from fairtrim.selection import methods
from fairtrim.selection.group_use import watching_groups
from fairtrim.selection.plugin import Plugin
from fairtrim.selection.result import Selection, checked
from fairtrim.votes.votes import Votes

BUILT_IN = tuple(module.name for module in pkgutil.iter_modules(methods.__path__))
#: The method that a limit on a gap calls for, unless the user names one.
BOUNDING_METHOD = "fair"
REFIT_STEP = "fairtrim.selection.refit_step"
_OF_A_REFIT = ("constraints", "objective", "group_use")
_KINDS = {
    bool: (bool | np.bool_, "true or false"),
    int: (Integral, "a whole number"),
    float: (Real, "a number"),
}


@dataclass(frozen=True)
class Method:
    """A pruner, with the names that its module defines."""

    name: str
    select: Callable[..., Any]
    module: Mapping[str, Any]
    #: The block inside which its code must run to import its own modules.
    importing: Callable[[], AbstractContextManager[None]] = nullcontext

    @property
    def options(self) -> dict[str, inspect.Parameter]:
        """The parameters after votes, k and rng."""
        return dict(list(inspect.signature(self.select).parameters.items())[3:])

    @property
    def meets_bounds(self) -> bool:
        """Whether it keeps the gaps within its option `constraints`."""
        return bool(self.module.get("MEETS_BOUNDS"))

    @property
    def can_refit(self) -> bool:
        """Whether `refit_leaves` is an option of its own, and not a step that follows it."""
        return "refit_leaves" in self.options

    def check(self, options: Mapping[str, Any], out_of_bag: bool = False) -> dict[str, Any]:
        """Every option's value, defaults included; or a ValueError that names the wrong one."""
        given, (options, refitting) = options, self._split(options)
        if not self.can_refit:
            self._check_value("refit_leaves", given.get("refit_leaves", False), bool)
        if refitting is not None:
            _refit_step().check_refit(refitting, out_of_bag)
        known = {n: p for n, p in self.options.items() if p.kind is not p.VAR_KEYWORD}
        for name, value in options.items():
            if name in known:
                self._check_value(name, value, known[name].annotation)
            elif len(known) == len(self.options):
                fault = unknown("option", name, dict.fromkeys([*known, "refit_leaves"]))
                if name in _OF_A_REFIT:
                    fault = f"{name} needs refit_leaves=True, or the method {BOUNDING_METHOD!r}."
                raise ValueError(f"Method {self.name!r}: {fault}")
        try:
            inspect.signature(self.select).bind("votes", "k", "rng", **options)
        except TypeError as error:
            raise ValueError(
                f"Method {self.name!r} cannot be called as select(votes, k, rng, ...): {error}."
            ) from None
        full = {name: parameter.default for name, parameter in known.items()} | dict(options)
        if "check" in self.module:
            with self.importing():
                self.module["check"](full)
        if out_of_bag:
            self._check_out_of_bag(full)
        return full | dict(given)

    def import_libraries(self, options: Mapping[str, Any]) -> None:
        """Make the slow imports that running with these options would make."""
        options, refitting = self._split(options)
        with self.importing():
            libraries = self.module.get("libraries", lambda options: ())(options)
            for library in [*libraries, *(() if refitting is None else _refit_step().LIBRARIES)]:
                importlib.import_module(library)

    def run(self, votes: Votes, k: int, seed: int, options: Mapping[str, Any]) -> Selection:
        """Prune to k trees, hold the result to the contract, and refit its leaves if asked."""
        options, refitting = self._split(options)
        # One record for all sizes: a method may read the groups once, in `votes.shared`.
        reads: set[str] = votes.shared(("reads", self.name, self.module.get("__file__")), set)
        declared = self.module.get("USES_GROUPS")
        given = votes if declared else watching_groups(votes, reads)
        with self.importing():
            returned = self.select(given, k, np.random.default_rng(seed), **options)
        selection = checked(returned, votes, k, self.name)
        uses_groups = bool(declared or reads) and votes.groups is not None
        if refitting is not None:
            selection, bounds_gaps = _refit_step().refit_kept(votes, selection, refitting)
            uses_groups |= bounds_gaps
        return replace(selection, uses_groups=uses_groups)

    def _split(self, options: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any] | None]:
        """The options of `select`, and those of the refit that follows it, if one does."""
        own = dict(options)
        if self.can_refit or not own.pop("refit_leaves", False):
            return own, None
        refitting = {n: own.pop(n) for n in _OF_A_REFIT if n in own and n not in self.options}
        if self.meets_bounds and "constraints" in self.options:  # new leaves must keep them too
            default = self.options["constraints"].default
            refitting["constraints"] = own.get("constraints", default)
        return own, refitting

    def _check_value(self, name: str, value: Any, annotation: Any) -> None:
        if get_origin(annotation) is Literal and value not in get_args(annotation):
            raise ValueError(f"Method {self.name!r}: {unknown(name, value, get_args(annotation))}")
        for plain, (kind, words) in _KINDS.items():
            if annotation is plain and not isinstance(value, kind):
                raise ValueError(f"Method {self.name!r}: {name} must be {words}, not {value!r}.")

    def _check_out_of_bag(self, options: Mapping[str, Any]) -> None:
        refusal = f"Method {self.name!r} cannot prune on out-of-bag rows"
        if not (support := self.module.get("OUT_OF_BAG")):
            raise ValueError(f"{refusal}. Prune on held-out rows instead.")
        for name, allowed in support.items() if isinstance(support, Mapping) else ():
            if options[name] not in allowed:
                raise ValueError(
                    f"{refusal} with {name} {options[name]!r}, only with {listed(allowed)}."
                )


def _refit_step() -> Any:
    """Loaded by name: a study's job that does not refit neither waits for it nor depends on it."""
    return importlib.import_module(REFIT_STEP)


def find_method(method: str | Path | Callable[..., Any]) -> Method:
    """A built-in method by name, a Python file that defines `select`, or such a function."""
    if callable(method):
        module = getattr(method, "__globals__", {})
        # A script's or a notebook's other names are no hooks.
        hooks = (
            module
            if module.get("select") is method and module.get("__name__") != "__main__"
            else {}
        )
        return Method(getattr(method, "__name__", type(method).__name__), method, hooks)
    if method in BUILT_IN:
        module = vars(importlib.import_module(f"{methods.__name__}.{method}"))
        return Method(str(method), module["select"], module)
    if not str(method).endswith(".py"):
        raise ValueError(unknown("method", method, BUILT_IN))
    if not (path := Path(method)).is_file():
        raise ValueError(f"The method's file {path} does not exist in {Path.cwd()}.")
    plugin = Plugin(path.resolve())
    if not callable(plugin.names.get("select")):
        raise ValueError(f"{path} must define select(votes, k, rng) or, for a study, fit.")
    return Method(path.stem, plugin.names["select"], plugin.names, plugin.importing)


def trees_kept(n_trees: int, level: int) -> int:
    """The size of a forest of `n_trees` once `level` percent are removed."""
    return max(1, (n_trees * (100 - level) + 50) // 100)
