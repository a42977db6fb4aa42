"""The manual's examples run, its studies are valid and its links lead somewhere."""

import re
import shutil

import pytest
import yaml

from fairtrim.common.bundle import BUNDLE
from fairtrim.study.config import load_study

PAGES = [
    BUNDLE / "README.md",
    *BUNDLE.glob("[cr]*/README.md"),
    *sorted(BUNDLE.glob("docs/**/*.md")),
]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.M | re.S)


def name(page):
    return str(page.relative_to(BUNDLE))


@pytest.mark.parametrize(
    "page", [p for p in PAGES if re.search("```(python|yaml)", p.read_text())], ids=name
)
def test_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(BUNDLE / "config", "config")
    text, names = page.read_text(), {}
    for block in BLOCK.finditer(text):
        language, code = block.groups()
        if saved := re.search(r"Save it as `(.+)`:\s+$", text[: block.start()]):
            (tmp_path / saved[1]).write_text(code)
        if language == "python":
            exec(compile(code, page, "exec"), names)
        elif language == "yaml":
            keys = yaml.safe_load(code)
            assert load_study({"datasets": {"adult": {"source": "adult"}}} | keys)["datasets"]


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links(page):
    for path, anchor in re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text())
    ):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
