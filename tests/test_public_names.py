"""Every top-level name has a docstring whose example runs, and a type that a checker can see."""

import ast
import doctest
import inspect
from importlib import import_module
from pathlib import Path

import pytest
from numpydoc.docscrape import NumpyDocString

import fairtrim


@pytest.mark.parametrize("name", fairtrim.__all__)
def test_the_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = doctest.DocTestFinder().find(getattr(fairtrim, name), name, globs={})
    assert any(test.name == name and test.examples for test in found)
    assert not sum(doctest.DocTestRunner().run(test).failed for test in found)


@pytest.mark.parametrize(
    "name", [name for name in fairtrim.__all__ if inspect.isfunction(getattr(fairtrim, name))]
)
def test_a_function_documents_every_parameter_and_its_result(name):
    function = getattr(fairtrim, name)
    sections = NumpyDocString(inspect.getdoc(function))
    named = {n.strip(" *\\") for entry in sections["Parameters"] for n in entry.name.split(",")}
    assert named == set(inspect.signature(function).parameters) and sections["Returns"]


def test_a_type_checker_is_shown_the_names_that_a_program_gets():
    module = ast.parse(Path(fairtrim.__file__).read_text())
    (checked,) = (n for n in module.body if ast.unparse(n).startswith("if TYPE_CHECKING"))
    imports = (node for node in checked.body if isinstance(node, ast.ImportFrom))
    shown = {alias.name: node.module for node in imports for alias in node.names}
    assert set(shown) == set(fairtrim.__all__)
    for name, module in shown.items():
        assert getattr(import_module(module), name) is getattr(fairtrim, name)
