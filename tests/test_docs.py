"""The manual's examples run, its studies are valid and its links lead somewhere."""

import re
import shutil

import pytest
import yaml

from fairtrim.common.bundle import BUNDLE
from fairtrim.study.config import load_study

PAGES = sorted(
    page for where in ("*.md", "[cr]*/README.md", "docs/**/*.md") for page in BUNDLE.glob(where)
)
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


def test_the_readme_leads_to_every_page():
    """Sphinx checks the same of the site's contents."""
    pages = {name(page) for page in BUNDLE.glob("docs/*/*") if page.suffix in (".md", ".rst")}
    assert pages - set(re.findall(r"\]\(([^)#]+)", (BUNDLE / "README.md").read_text())) == set()


def test_code_and_configurations_name_pages_that_exist():
    files = [*BUNDLE.glob("config/*"), *BUNDLE.glob("workflow/**/*")]
    texts = [f.read_text() for f in files if f.suffix in (".py", ".yaml", ".rst", ".html", ".smk")]
    named = set(re.findall(r"\bdocs/[\w/-]+\.md", "\n".join(texts)))
    assert named and [page for page in named if not (BUNDLE / page).exists()] == []
