"""Every example in the README, the manual and the public docstrings runs."""

import doctest
import re
from pathlib import Path

import pytest

import endopy

ROOT = Path(__file__).parents[1]
EXAMPLES = {
    page.name: blocks
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if (blocks := re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE))
}


@pytest.mark.parametrize("page", EXAMPLES)
def test_page(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    for block in EXAMPLES[page]:
        exec(compile(block, page, "exec"), names)


def test_docstrings():
    runner = doctest.DocTestRunner()
    for owner in endopy, endopy.neural:
        for name in owner.__all__:
            for example in doctest.DocTestFinder().find(getattr(owner, name), name):
                runner.run(example)
    failed, tried = runner.summarize()
    assert tried > failed == 0
