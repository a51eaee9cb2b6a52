"""Every example in the README, the manual and the public docstrings runs, and no public docstring lacks a part.

A block's language says who runs it: `python`, `sh` and `r` the tests here, in a folder with the files that the pages
name; `bash` .ci/run, in the clone; and `{code-cell}` the build of the site.
"""

import doctest
import importlib
import inspect
import os
import re
import shutil
import subprocess
import sys
import warnings
from contextlib import contextmanager
from pathlib import Path

import click
import numpy as np
import pandas as pd
import pytest

from benchmarks.made_up_studies import made_up
from endopy.cli import main
from endopy.neural.aln import DTree

ROOT = Path(__file__).parents[1]
PAGES = {
    str(page.relative_to(ROOT)): page.read_text("utf-8")
    for page in [
        *sorted(ROOT.glob("*.md")),
        *sorted(ROOT.glob("docs/**/*.md")),
        *sorted(ROOT.glob("vignettes/*.md")),
    ]
}
BLOCKS = {
    page: re.findall(r"^```(\S*).*?\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    for page, text in PAGES.items()
}
NO_ENDOR = "Working with R needs|R was not found|endoR is not installed"

# What the vignettes' downloads hold, in small.
DOWNLOADS = """
dir.create("data"); dir.create("tmp")
CRC_abd <- t(iris[-5])
CRC_meta <- data.frame(studyID = "A", study_condition = iris$Species, country = "B", age = 50, gender = "male",
                       BMI = 25, number_reads = 1e6, ajcc = NA)
save(CRC_abd, file = "data/CRC_abd.RData"); save(CRC_meta, file = "data/CRC_meta.RData")
saveRDS(cbind(iris[-5], Sex = "female"), "data/X.RDS"); saveRDS(iris$Species, "data/target.RDS")
qs::qsave(list(rf_model = randomForest::randomForest(iris[-5], iris$Species)), "tmp/ta-gRRF_final.qs")
qs::qsave(list(data = iris[-5], exec = data.frame(n = 1), partitions = list(1:9, 2:10)), "tmp/ta-gRRF_preclu.qs")
"""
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


def pages_in(*languages):
    return [page for page, blocks in BLOCKS.items() if any(language in languages for language, _ in blocks)]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)


def write_readers_files():
    """A study of two cohorts, whole and by cohort; a plain table; and a model of that table."""
    study = made_up(0, subjects=120, taxa=20, true=3, effect=2)
    taxa = study.counts()
    sheet = study.sheet.rename(columns={"status": "disease"}).assign(
        study=np.resize(["first", "second"], 120)
    )
    taxa.T.to_csv("taxa.tsv", sep="\t")
    sheet.to_csv("samples.tsv", sep="\t")
    for name, rows in sheet.groupby("study"):
        taxa.loc[rows.index].T.to_csv(f"{name}.tsv", sep="\t")
        rows.to_csv(f"{name}.csv")

    iris = ROOT / "tests/data/endor/iris-plain"
    pd.read_csv(iris / "data.csv").assign(group=pd.read_csv(iris / "target.csv")).to_csv(
        "table.csv", index=False
    )
    shutil.copy(iris / "model.rds", ".")


def run(*command):
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert done.returncode == 0, f"{command[-1]}\n{done.stdout}"


@contextmanager
def as_far_as_r_is_installed():
    """An example that needs R or endoR may stop at the message that they are missing."""
    try:
        yield
    except (AssertionError, ImportError) as error:
        if not re.search(NO_ENDOR, str(error)):
            raise
        warnings.warn("An example ran only up to its call of R or endoR", stacklevel=1)


def check_the_guide_quotes(summary):
    """The guide's printed lines are those of this study, but for their spacing and the size of a tiny q-value."""

    def lines(text):
        return {" ".join(re.sub(r"\de-\d+", "tiny", line).split()) for line in text.splitlines()}

    pages = ("docs/guide/study.md", "docs/guide/findings.md")
    quoted = lines("".join(code for page in pages for language, code in BLOCKS[page] if language == "text"))
    assert quoted
    assert quoted <= lines(summary)


@pytest.mark.parametrize("page", pages_in("python", "sh"))
def test_python_and_shell_blocks(page, request):
    if page == "vignettes/crc.md":
        shutil.copytree(request.getfixturevalue("shared") / "studies/crc", "studies/crc")
    write_readers_files()
    names = {"__name__": "example"}
    for language, code in BLOCKS[page]:
        with as_far_as_r_is_installed():
            if language == "python":
                exec(compile(code, page, "exec"), names)
            elif language == "sh":
                run("bash", "-ec", code)
    if page == "vignettes/crc.md":
        check_the_guide_quotes(Path("studies/crc/results/summary.txt").read_text("utf-8"))


@pytest.mark.skipif(
    not os.environ.get("ENDOPY_NEEDS_R"), reason="These install packages, so only .ci/r runs them"
)
@pytest.mark.parametrize("page", pages_in("r"))
def test_r_blocks(page, tmp_path, monkeypatch):
    monkeypatch.setenv("R_LIBS", str(tmp_path))
    monkeypatch.setenv("WORKON_HOME", str(tmp_path))
    for name in ("RETICULATE_PYTHON", "PYTHONPATH"):
        monkeypatch.delenv(name, raising=False)
    Path("path/to").mkdir(parents=True)
    Path("path/to/clone").symlink_to(ROOT)
    for code in [DOWNLOADS, *(code for language, code in BLOCKS[page] if language == "r")]:
        Path("example.R").write_text(code)
        run("Rscript", "example.R")


def test_every_block_has_its_runner():
    not_examples = {"text", "{eval-rst}", "{toctree}"}
    languages = {language for blocks in BLOCKS.values() for language, _ in blocks}
    assert languages - not_examples == {"python", "sh", "r", "bash", "{code-cell}"}
    assert pages_in("bash") == re.findall(r"^run_blocks (\S+)", (ROOT / ".ci/run").read_text(), re.MULTILINE)
    assert all(page.startswith("vignettes/") for page in pages_in("{code-cell}"))


@pytest.mark.parametrize("page", PAGES)
def test_options_and_benchmarks_in_the_text_exist(page):
    context = click.Context(main)
    commands = [main.get_command(context, name) for name in main.list_commands(context)]
    known = {
        name
        for c in commands
        for option in c.get_params(context)
        for name in option.opts + option.secondary_opts
    }
    quoted = " ".join(re.findall(r"`((?:endopy |--)[^`]+)`", PAGES[page]))
    assert set(re.findall(r"--[a-z-]+", quoted)) <= known
    scripts = {path.name for path in ROOT.glob("benchmarks/*.py")}
    assert set(re.findall(r"`(?:python )?(?:benchmarks/)?(\w+\.py) ", PAGES[page])) <= scripts


@pytest.mark.parametrize("name", [name for name, found in PUBLIC.items() if not inspect.isclass(found)])
def test_docstring_is_complete(name):
    signature, text = inspect.signature(PUBLIC[name]), inspect.getdoc(PUBLIC[name]) or ""
    needed = {
        "Parameters\n---": signature.parameters.keys() - {"self", "cls"},
        "Returns\n---": signature.return_annotation not in (None, "None"),
        ">>> ": True,
    }
    assert [part for part, applies in needed.items() if applies and part not in text] == []
    assert "+SKIP" not in text


@pytest.mark.parametrize("name", [name for name, found in PUBLIC.items() if ">>> " in (found.__doc__ or "")])
def test_docstring_example(name):
    (example,) = doctest.DocTestFinder(recurse=False).find(PUBLIC[name], name)
    report = []
    with as_far_as_r_is_installed():
        assert doctest.DocTestRunner().run(example, out=report.append).failed == 0, "".join(report)


def test_api_page_lists_every_public_name():
    listed = re.findall(r"(\w+)$", PAGES["docs/api.md"], re.MULTILINE)
    assert [name for name in PUBLIC if "." not in name and name not in listed] == []


def test_dtree_file_of_the_manual_is_read():
    (text,) = (code for _, code in BLOCKS["docs/aln.md"] if code.startswith("VERSION"))
    Path("example.dtr").write_text(text)
    assert DTree.load("example.dtr").predict([[1], [3]]).tolist() == [2, 3]
