"""A stage imports only the stages before it."""

import ast
import re
from collections import Counter
from graphlib import TopologicalSorter

import pytest

from fairtrim.common.bundle import PACKAGE

ORDER = [
    "common", "rows", "metrics", "data", "ensemble", "display", "explanations", "export", "forest",
    "votes", "bounds", "selection", "compression", "representative", "reviews", "api", "study",
    "cli",
]  # fmt: skip


def test_every_subpackage_has_its_place():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == set(ORDER)


@pytest.mark.parametrize("stage", ORDER)
def test_imports_follow_the_order_of_the_stages(stage):
    later = "|".join(ORDER[ORDER.index(stage) + 1 :]) or "nothing"
    for path in (PACKAGE / stage).rglob("*.py"):
        assert not re.findall(rf"(?:from|import) fairtrim\.(?:{later})\b", path.read_text()), path


def test_a_class_name_means_one_thing():
    texts = (path.read_text() for path in PACKAGE.rglob("*.py"))
    names = Counter(name for text in texts for name in re.findall(r"(?m)^class ([A-Z]\w*)", text))
    assert [name for name, count in names.items() if count > 1] == []


def test_no_modules_import_each_other_in_a_circle():
    """Imports inside functions count, and so do those for type checking."""
    paths = [path for path in PACKAGE.rglob("*.py") if path.name != "__init__.py"]
    modules = {".".join(p.relative_to(PACKAGE.parent).with_suffix("").parts): p for p in paths}
    imports = {
        module: {
            name
            for node in ast.walk(ast.parse(path.read_text()))
            if isinstance(node, ast.ImportFrom)
            for name in (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))
            if name in modules
        }
        for module, path in modules.items()
    }
    assert set(TopologicalSorter(imports).static_order()) == set(modules)  # or a CycleError
