"""A hash of the code that a job runs, so that Snakemake reruns what an edit affects and no more.

Snakemake does not see imported modules. The hash covers the syntax tree of a file and of every
fairtrim module or neighbouring file that it imports, at any depth. Comments, docstrings and
layout are not part of it.
"""

import ast
import hashlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from fairtrim.common.bundle import PACKAGE


@cache
def fingerprint(*sources: str | Path) -> str:
    """The hash of modules, given by dotted name, and of Python files, given by `Path`."""
    waiting = [_module_file(source) if isinstance(source, str) else source for source in sources]
    digests: dict[Path, str] = {}
    while waiting:
        if (path := waiting.pop()) not in digests:
            digests[path], imported = _read(path)
            waiting += imported
    return hashlib.sha256("".join(sorted(digests.values())).encode()).hexdigest()[:16]


def _module_file(name: str) -> Path:
    return PACKAGE.parent.joinpath(*name.split(".")).with_suffix(".py")


@cache
def _read(path: Path) -> tuple[str, list[Path]]:
    """One file's digest, and the tracked files that it imports."""
    tree = ast.parse(path.read_bytes(), path)
    imported: list[Path] = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = node.body[ast.get_docstring(node) is not None :]
        elif isinstance(node, ast.Import | ast.ImportFrom):
            imported += _files(node, path)
    return hashlib.sha256(ast.unparse(tree).encode()).hexdigest(), imported


def _files(node: ast.Import | ast.ImportFrom, importer: Path) -> Iterator[Path]:
    names = [alias.name.split(".") for alias in node.names]
    level = 0
    if isinstance(node, ast.ImportFrom):
        module = node.module.split(".") if node.module else []
        names, level = [module, *(module + name for name in names)], node.level
    for parts in names:
        if level:
            folder = importer.parents[level - 1]
        elif parts[0] == PACKAGE.name:
            folder = PACKAGE.parent
        elif PACKAGE not in importer.parents:
            folder = importer.parent
        else:
            continue
        base = folder.joinpath(*parts)
        if base != PACKAGE:  # the top of the package only forwards names
            yield from filter(Path.is_file, [base.with_suffix(".py"), base / "__init__.py"])
