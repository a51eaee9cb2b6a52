"""Every example in the README, the manual and the public docstrings runs, and no public docstring lacks a part."""

import doctest
import importlib
import inspect
import re
import shlex
from pathlib import Path

import click
import matplotlib.pyplot as plt
import pytest

from endopy.cli import main

ROOT = Path(__file__).parents[1]
PAGES = {
    str(page.relative_to(ROOT)): page.read_text("utf-8")
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")), *sorted(ROOT.glob("vignettes/*.md"))]
}
EXAMPLES = {
    page: blocks
    for page, text in PAGES.items()
    if (blocks := re.findall(r"^```py(?:thon)?\n(.*?)^```", text, re.DOTALL | re.MULTILINE))
}
STUDY_COMMANDS = sorted(
    {
        found
        for text in PAGES.values()
        for found in re.findall(r"(?:^|`)endopy run ([^`\n]+)", text, re.MULTILINE)
    }
)
PACKAGES = ["", ".study", ".report", ".rbridge", ".neural", ".neural.aln", ".neural.rebc", ".neural.trepan"]


def public_objects():
    """The exported functions and classes by name, and the methods that endopy gives those classes."""
    found = {}
    for package in (importlib.import_module(f"endopy{name}") for name in PACKAGES):
        for name in package.__all__:
            if callable(exported := getattr(package, name)):
                found[name] = exported
            if inspect.isclass(exported):
                found |= {
                    f"{name}.{own}": method
                    for own, method in inspect.getmembers(exported, inspect.isroutine)
                    if is_public_method(own, method)
                }
    return found


def is_public_method(name, method):
    """A function that is only an attribute's default has another name than the attribute."""
    ours = (getattr(method, "__module__", None) or "").startswith("endopy.")
    return (
        ours and method.__name__ == name and name[0] != "_" and ":meta private:" not in (method.__doc__ or "")
    )


PUBLIC = public_objects()


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    plt.close("all")


@pytest.mark.parametrize("page", EXAMPLES)
def test_page(page):
    names = {"__name__": "example"}
    for block in EXAMPLES[page]:
        exec(compile(block, page, "exec"), names)


@pytest.mark.parametrize("command", STUDY_COMMANDS)
def test_commands_use_options_that_exist(command):
    run = main.get_command(click.Context(main), "run")
    known = {name for option in run.params for name in (*option.opts, *option.secondary_opts)}
    assert {word for word in shlex.split(command) if word.startswith("--")} <= known


@pytest.mark.parametrize("name", [name for name, found in PUBLIC.items() if not inspect.isclass(found)])
def test_docstring_is_complete(name):
    signature, text = inspect.signature(PUBLIC[name]), inspect.getdoc(PUBLIC[name]) or ""
    needed = {
        "Parameters\n---": signature.parameters.keys() - {"self", "cls"},
        "Returns\n---": signature.return_annotation not in (None, "None"),
        ">>> ": True,
    }
    assert [part for part, applies in needed.items() if applies and part not in text] == []


@pytest.mark.parametrize("name", [name for name, found in PUBLIC.items() if ">>> " in (found.__doc__ or "")])
def test_docstring_example(name):
    (example,) = doctest.DocTestFinder(recurse=False).find(PUBLIC[name], name)
    assert doctest.DocTestRunner().run(example).failed == 0
