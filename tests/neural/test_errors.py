"""A user's mistake is an `EndopyError`, whichever library notices it, and a bug is not."""

import numpy as np
import pytest

from endopy._utils.errors import EndopyError
from endopy.neural import ALN, Rebc, Trepan
from endopy.neural.aln import shell
from endopy.neural.trepan.commands import Interpreter

X = np.arange(20.0).reshape(10, 2)
Y = (X[:, 0] > 8).astype(int)


@pytest.mark.parametrize("make", [ALN, Rebc, lambda: Trepan(lambda rows: rows[:, 0] > 8)])
@pytest.mark.parametrize(
    "mistake",
    [
        lambda model: model.predict(X),
        lambda model: model.fit(X[:, 0], Y),
        lambda model: model.fit(X[:0], Y[:0]),
        lambda model: model.fit(X + 1j, Y),
        lambda model: model.fit(X, Y[1:]),
        lambda model: model.fit(X, np.c_[Y, Y]),
        lambda model: model.set_params(random_state="one").fit(X, Y),
        lambda model: model.fit(X, Y).predict(X[:, :1]),
        lambda model: model.fit(X, Y).score(X, Y[1:]),
    ],
)
def test_mistakes(make, mistake):
    with pytest.raises(EndopyError):
        mistake(make())


def test_a_bug_is_not_blamed_on_a_line_of_the_users_file(tmp_path, monkeypatch):
    def bug(*arguments):
        raise ValueError("ours")

    monkeypatch.setattr(shell.Session, "seed", bug)
    monkeypatch.setattr(Interpreter, "show", bug)
    (tmp_path / "a.shl").write_text("Seed 1")
    (tmp_path / "a.cmd").write_text("show seed")
    for run, name in (shell.run_shell, "a.shl"), (Interpreter(print).run, "a.cmd"):
        with pytest.raises(ValueError, match=r"^ours$"):
            run(tmp_path / name)
