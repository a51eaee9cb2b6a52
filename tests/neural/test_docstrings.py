"""Everything public has an example. `tests/test_docs.py` runs those of the three estimators, and this the rest."""

import doctest
import inspect

import pytest

from endopy.neural import ALN, Rebc, Trepan, aln, rebc, trepan

OTHERS = [aln.DTree, aln.run_shell, rebc.Report, trepan.read_network, trepan.write_mlp]


@pytest.mark.parametrize("owner", [ALN, Rebc, Trepan, *OTHERS])
def test_each_has_an_example(owner):
    methods = [getattr(owner, name) for name in vars(owner) if not name.startswith(("_", "set_"))]
    assert all(">>>" in each.__doc__ for each in (owner, *filter(inspect.isroutine, methods)))


@pytest.mark.parametrize("owner", OTHERS)
def test_the_examples_run(owner):
    runner = doctest.DocTestRunner()
    for example in doctest.DocTestFinder().find(owner):
        runner.run(example)
    failed, tried = runner.summarize()
    assert tried > failed == 0
