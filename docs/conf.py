"""Sphinx settings for the manual, which `make docs` builds from these pages and the docstrings."""

from pygments.lexers import PythonLexer
from sphinx.application import Sphinx

import fairtrim

project = "fairtrim"
release = fairtrim.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "numpydoc"]
default_role = "literal"
html_theme = "furo"
html_title = "fairtrim"
html_show_copyright = False

# Links to headings then work as they do where the repository shows the Markdown.
myst_heading_anchors = 4

autodoc_typehints = "none"
autodoc_member_order = "bysource"
numpydoc_show_class_members = False
# An unknown or misplaced section, and a parameter that does not exist or is badly written.
numpydoc_validation_checks = {"GL06", "GL07", "PR02", "PR10"}


def setup(app: Sphinx) -> None:
    app.add_lexer("snakemake", PythonLexer)
