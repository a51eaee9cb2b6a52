"""Shell files, through the function and the command."""

import re

import numpy as np
import pytest
from click.testing import CliRunner

from endopy.cli import main
from endopy.neural.aln import ALN, DTree, run_shell
from tests.neural.aln.cases import PROFIT_SHL, rms, write_profit

TRAINED = 'LoadADL "profit.adl"\naProfit.Train(5, 250, 0.1, "profit.dat")\n'


def run(folder, script):
    write_profit(folder).write_text(script)
    printed = []
    return run_shell(folder / "profit.shl", echo=printed.append), printed


def test_the_profit_example_writes_its_four_files(tmp_path):
    result = CliRunner().invoke(main, ["aln", str(write_profit(tmp_path))])
    assert result.exit_code == 0, result.output
    model, tree = ALN.load(tmp_path / "profit.aln"), DTree.load(tmp_path / "profit.dtr")
    first, second = (np.loadtxt(tmp_path / f"profout{i}.dat") for i in (1, 2))
    np.testing.assert_array_equal(first[:, :2], np.loadtxt(tmp_path / "profit.dat"))
    levels = np.linspace(-5000, 5000, 1024)
    nearest = levels[np.abs(model.predict(first[:, :1])[:, None] - levels).argmin(axis=1)]
    np.testing.assert_allclose(first[:, 2], nearest)
    np.testing.assert_array_equal(second[:, 2], tree.predict(second[:, :1]))
    np.testing.assert_array_equal(second[:, 2], model.predict(second[:, :1]))
    printed = [float(value) for value in re.findall(r"RMS error ([\d.]+)", result.output)]
    assert printed == pytest.approx([model.rms_, rms(*first.T[1:]), rms(*second.T[1:])], rel=1e-5)
    assert model.rms_ <= 250


def test_a_mistake_gives_a_non_zero_status(tmp_path):
    write_profit(tmp_path).write_text(PROFIT_SHL + "__import__('os')\n")
    result = CliRunner().invoke(main, ["aln", str(tmp_path / "profit.shl")])
    assert result.exit_code == 1
    assert "profit.shl, line 9: expected" in result.output
    assert not (tmp_path / "profit.aln").exists()


def test_training_goes_on_from_a_saved_network_as_from_a_live_one(tmp_path):
    more = 'Seed 4\n{}.Train(30, 0, 0.1, "profit.dat")\n'
    script = (
        TRAINED + 'aProfit.Write("a.aln")\nLoadALN b "a.aln"\n' + more.format("aProfit") + more.format("b")
    )
    things, printed = run(tmp_path, script)
    assert things["b"].pieces().equals(things["aProfit"].pieces())
    assert things["b"].rms_ < ALN.load(tmp_path / "a.aln").rms_
    assert re.fullmatch(r"b: 30 epochs, RMS error [\d.]+, above the target of 0", printed[-1])


def test_the_seed_is_0_unless_it_is_set(tmp_path):
    errors = [run(tmp_path, seed + TRAINED)[0]["aProfit"].rms_ for seed in ("", "Seed 0\n", "SEED 1\n")]
    assert errors[0] == errors[1] != errors[2]


def test_an_input_is_computed_by_inversion_in_another_folder(tmp_path):
    (inner := tmp_path / "inner").mkdir()
    (inner / "a.adl").write_text("ALN a(3, 1) { var 2 { min = 0; max = 1; wmin = 0.1; } tree = OR(1); }")
    X = np.random.default_rng(0).random((200, 2))
    np.savetxt(inner / "all.dat", np.column_stack([X @ [2, 1], X]), delimiter=",")
    (inner / "some.dat").write_text("1.1 0.5\n9 0\n")
    (inner / "a.shl").write_text(
        'LoadADL "a.adl"\na.Train(50, 0, 0.1, "all.dat")\na.Eval(2, 5, "some.dat", "five.dat")\n'
        'DTREE t(a, 2, 3)\nt.Write("t.dtr")'
    )
    _, printed = run(
        tmp_path, 'run "inner/a.shl"\nLoadDTREE u "inner/t.dtr"\nu.Eval("inner/some.dat", "o.dat")'
    )
    assert np.loadtxt(inner / "five.dat").tolist() == [[1.1, 0.5, 0.25], [9, 0, 1]]
    np.testing.assert_allclose(np.loadtxt(tmp_path / "o.dat")[:, 2], [0.3, 1], atol=1e-3)
    assert printed[-1] == "u: 2 rows written to o.dat"


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ('a.Write("a.aln")', "line 1: unknown name 'a'"),
        ('LoadADL "none.adl"', r"line 1: .*none\.adl: No such file"),
        ('LoadADL "profit.dat"', r"line 1: .*profit\.dat, line 1: expected"),
        ('LoadADL "."', "line 1: .*not a regular file"),
        ('LoadADL "profit.adl', "line 1: .*closing quote"),
        ('\nLoadADL "profit.adl";', "line 2: unexpected character ';'"),
        ('LoadADL "profit.adl"\naProfit.Write("a.aln")', "line 2: aProfit is untrained"),
        ('\n\nrun "./profit.shl"', "line 3: .*already running"),
        (TRAINED + 'aProfit.Train(5, 1, 0, "profit.dat")', "line 3: The learning rate"),
        (TRAINED + 'aProfit.Eval(2, 1, "profit.dat", "o")', "line 3: the number of levels"),
        (TRAINED + 'aProfit.Eval(3, 9, "profit.dat", "o")', "line 3: the variable .* from 1 to 2"),
        (TRAINED + 'aProfit.Eval(1, 9, "profit.dat", "o")', "line 3: Cannot invert on variable 1"),
        (TRAINED + 'aProfit.Eval("profit.dat", "o")', "line 3: aProfit is an ALN"),
        (TRAINED + 'aProfit.Eval(2, 9, "proftest.dat", "proftest.dat")', "line 3: .*would be lost"),
        (TRAINED + 'aProfit.Write("profit.adl")', "line 3: .*would be lost"),
        (TRAINED + 'aProfit.Write("none/a.aln")', "line 3: .*No such file"),
        (TRAINED + "DTREE t(aProfit, 2, 31)", "line 3: the depth .* from 1 to 30"),
        (TRAINED + "DTREE t(aProfit, 2, 3)\nDTREE u(t, 2, 3)", "line 4: t is a DTREE"),
    ],
)
def test_mistakes(tmp_path, script, message):
    with pytest.raises(ValueError, match=rf"profit\.shl, {message}"):
        run(tmp_path, script)


@pytest.mark.parametrize(("files", "runs", "message"), [(40, 1, "more than 32 deep"), (25, 2, "100,000")])
def test_runs_are_limited(tmp_path, files, runs, message):
    for i in range(files):
        (tmp_path / f"{i}.shl").write_text(f'run "{i + 1}.shl"\n' * runs * (i + 1 < files))
    with pytest.raises(ValueError, match=rf"\d\.shl, line \d: .*{message}"):
        run_shell(tmp_path / "0.shl")


def test_warnings_say_where(tmp_path):
    write_profit(tmp_path)
    (tmp_path / "wide.dat").write_text("1 2000\n3 3000\n6 100\n")
    with pytest.warns(UserWarning, match=r"profit\.shl, line 2: 1 of 3 rows lie outside .* variable 1"):
        run(tmp_path, TRAINED.replace("profit.dat", "wide.dat"))


def test_without_a_file_commands_are_typed_and_a_mistake_ends_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(write_profit(tmp_path).parent)
    typed = "help\noops\n" + TRAINED + 'aProfit.Write("a.aln")\nquit\naProfit.Write("b.aln")\n'
    result = CliRunner().invoke(main, ["aln"], input=typed)
    assert "LoadDTREE" in result.output and "<input>, line 2: expected" in result.output
    assert (result.exit_code, [path.name for path in tmp_path.glob("*.aln")]) == (1, ["a.aln"])
    assert CliRunner().invoke(main, ["aln"], input=TRAINED).exit_code == 0


def test_a_closed_pipe_is_no_fault_of_the_file(tmp_path):
    def closed(line):
        raise BrokenPipeError(32, "Broken pipe")

    with pytest.raises(BrokenPipeError):
        run_shell(write_profit(tmp_path), echo=closed)
