"""Finding a pruner by name, file or function, and checking its options.

A pruner is `select(votes, k, rng, **options)`. Its module may also define:

- `SOURCE`: where the method was published.
- `OUT_OF_BAG`: True if it honours `votes.out_of_bag`, or {option: the values with which it does}.
- `check(options)`: raises ValueError for options that their annotations do not rule out.
- `libraries(options)`: slow imports that it makes while running, for a study to time apart.
- `RESOURCES`: Snakemake resources for its jobs.
"""

import importlib
import importlib.util
import inspect
import pkgutil
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import numpy as np

from fairtrim.common.messages import listed, unknown
from fairtrim.selection import methods
from fairtrim.selection.result import Selection, checked
from fairtrim.votes.votes import Votes

BUILT_IN = tuple(module.name for module in pkgutil.iter_modules(methods.__path__))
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

    @property
    def options(self) -> dict[str, inspect.Parameter]:
        """The parameters after votes, k and rng."""
        return dict(list(inspect.signature(self.select).parameters.items())[3:])

    def check(self, options: Mapping[str, Any], out_of_bag: bool = False) -> dict[str, Any]:
        """Every option's value, defaults included; or a ValueError that names the wrong one."""
        known = {n: p for n, p in self.options.items() if p.kind is not p.VAR_KEYWORD}
        for name, value in options.items():
            if name in known:
                self._check_value(name, value, known[name].annotation)
            elif len(known) == len(self.options):
                raise ValueError(f"Method {self.name!r}: {unknown('option', name, known)}")
        try:
            inspect.signature(self.select).bind("votes", "k", "rng", **options)
        except TypeError as error:
            raise ValueError(
                f"Method {self.name!r} cannot be called as select(votes, k, rng, ...): {error}."
            ) from None
        full = {name: parameter.default for name, parameter in known.items()} | dict(options)
        if "check" in self.module:
            self.module["check"](full)
        if out_of_bag:
            self._check_out_of_bag(full)
        return full

    def run(self, votes: Votes, k: int, seed: int, options: Mapping[str, Any]) -> Selection:
        """Prune to k trees, and hold the result to the contract."""
        returned = self.select(votes, k, np.random.default_rng(seed), **options)
        return checked(returned, votes, k, self.name)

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
    elif str(method).endswith(".py"):
        module = _load_file(Path(method))
    else:
        raise ValueError(unknown("method", method, BUILT_IN))
    return Method(Path(method).stem, module["select"], module)


def trees_kept(n_trees: int, level: int) -> int:
    """The size of a forest of `n_trees` once `level` percent are removed."""
    return max(1, (n_trees * (100 - level) + 50) // 100)


def _load_file(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise ValueError(f"The method's file {path} does not exist in {Path.cwd()}.")
    module = _execute(path.resolve(), path.read_bytes())
    if not callable(module.get("select")):
        raise ValueError(f"{path} must define select(votes, k, rng).")
    return module


@cache
def _execute(path: Path, source: bytes) -> dict[str, Any]:
    """Run a user's file as a module that can import the files beside it."""
    spec = importlib.util.spec_from_file_location(f"fairtrim_method_{path.stem}", path)
    assert spec is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    sys.path.append(str(path.parent))
    exec(compile(source, path, "exec"), vars(module))
    return vars(module)
