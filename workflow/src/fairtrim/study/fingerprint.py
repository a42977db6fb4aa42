"""A hash of the code that a job runs, so that Snakemake reruns what an edit affects and no more.

Snakemake does not see imported modules. The hash covers the syntax tree of a module and of every
fairtrim module that it imports, at any depth. For a plug-in it also covers the user's own modules.
Comments, docstrings and layout are not part of it.
"""

import ast
import hashlib
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path

from fairtrim.common.bundle import PACKAGE
from fairtrim.selection.plugin import Plugin
from fairtrim.study.imports import fairtrim_files, imported_names, user_files


@cache
def fingerprint(*sources: str | Path) -> str:
    """The hash of fairtrim's modules, given by dotted name, and of plug-ins, given by `Path`."""
    files: set[Path] = set()
    for source in sources:
        if isinstance(source, str):
            files |= _reached(fairtrim_files(source), _fairtrim_imports)
        else:
            files |= plugin_files(source)
    return hashlib.sha256("".join(sorted(map(_digest, files))).encode()).hexdigest()[:16]


def plugin_files(path: Path) -> set[Path]:
    """A user's file, and the files that it imports or declares, at any depth."""
    plugin = Plugin(path)
    declared = plugin.names.get("DEPENDS_ON", ())
    first = [path, *(path.parent / name for name in declared)]
    if missing := [file for file in first if not file.is_file()]:
        raise ValueError(f"{path} names {missing[0]} in DEPENDS_ON, and there is no such file.")

    def imports(file: Path) -> Iterator[Path]:
        yield from _fairtrim_imports(file)
        if not file.is_relative_to(PACKAGE):
            yield from user_files(_tree(file), file)

    with plugin.importing():
        return _reached(first, imports)


def _reached(first: Iterable[Path], imports: Callable[[Path], Iterable[Path]]) -> set[Path]:
    waiting, reached = list(first), set()
    while waiting:
        if (path := waiting.pop()) not in reached:
            reached.add(path)
            waiting += imports(path)
    return reached


@cache
def _fairtrim_imports(path: Path) -> list[Path]:
    return [file for name in imported_names(_tree(path)) for file in fairtrim_files(name)]


@cache
def _tree(path: Path) -> ast.Module:
    """A file's code without its docstrings. It is empty if the file is not valid Python."""
    try:
        tree = ast.parse(path.read_bytes() if path.suffix == ".py" else "")
    except (SyntaxError, ValueError):
        return ast.parse("")
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = node.body[ast.get_docstring(node) is not None :]
    return tree


@cache
def _digest(path: Path) -> str:
    content = ast.unparse(_tree(path)).encode() if path.suffix == ".py" else path.read_bytes()
    return path.name + hashlib.sha256(content).hexdigest()
