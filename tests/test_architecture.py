"""A stage imports only the stages before it."""

import re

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
