import os
import random
import re
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.special import expit
from sklearn.datasets import load_wine
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, Normalizer, RobustScaler, StandardScaler

from endopy.cli import main
from endopy.neural.trepan import read_network, write_mlp
from endopy.neural.trepan.commands import Interpreter
from tests.neural.trepan.cases import FILES, LOAD, PDP

ALL = LOAD + "get attribute_mappings a.map\nclassify\npredict\ntrepan\ntest_fid\ntest_corr\nprint_tree\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(FILES)


def write(files):
    for name, text in files.items():
        Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())


def run(commands, status=0):
    write({"a.cmd": commands})
    result = CliRunner().invoke(main, ["trepan", "a.cmd"], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def outputs(commands):
    return [float(word) for word in run(commands + "predict_using_network").split()]


def test_the_heart_network(shared):
    for path in (shared / "neural").glob("heart.*"):
        write({path.name: path.read_bytes()})
    load = "get attributes heart.attr\nget test_examples heart.test.pat\nget network heart\n"
    assert outputs(load)[:3] == pytest.approx([0.028781, 0.567811, 0.085993], abs=2e-6)
    printed = run(load + "get training_examples heart.train.pat\nclassify_using_network")
    assert "Training Set Correctness: 237/272 = 0.871" in printed
    assert "Test Set Correctness: 27/31 = 0.871" in printed
    rows = re.findall(r"^ +[12] +(\d+) +(\d+) +\d+$", printed, re.MULTILINE)
    assert np.array(rows, int).tolist() == [[134, 22], [13, 103], [14, 1], [3, 13]]


def test_an_extraction_and_its_outputs():
    printed = run(
        LOAD + "get validation a.pat a.pat\nGET Test a.pat\nSet Tree 1\nshow tree\necho two  Words\n"
        "trepan history.tsv\ntest_fidelity\nprint_tree\ndraw_tree a.dot\nquit\nnonsense"
    )
    assert printed.startswith("tree_size_limit = 1\ntwo  Words\n") and "Stopped: queue empty" in printed
    assert printed.count("Tree has 1 internal nodes, 2 leaves, and 3 values") == 2
    reports = re.findall(r"(\w+) Set Fidelity: (.*) = 1.000", printed)
    assert reports == [("Training", "24/24"), ("Validation", "48/48"), ("Test", "24/24")]
    test = "2 of {age > 0.500000, smoker=true, pain=sharp}"
    assert f"Induced decision tree:\n{'-' * 22}\n\n{test}: ill   [0.0, 10.0]  [" in printed
    assert f"\nNOT {test}: well   [14.0, 0.0]  [" in printed
    header, empty, first = (line.split("\t") for line in Path("history.tsv").read_text().splitlines())
    measures = [f"{name} {what}" for name in ("train", "valid", "test") for what in ("fidelity", "accuracy")]
    assert header == ["internal_nodes", *measures, "last gain", "changed"]
    assert empty == ["0", *["0.583333"] * 6] and first[:7] == ["1", *["1.000000"] * 6] and first[8] == "*"
    dot = Path("a.dot").read_text()
    assert dot.startswith(f'digraph tree {{\n  0 [shape=box, label="{test}"];\n  0 -> 1 [label="true"];')


@pytest.mark.parametrize("end", ["\r\n", "\r", " \n\n\t\n"])
def test_line_ends_blank_lines_and_byte_order_marks_change_nothing(end):
    clean = run(ALL)
    write({name: "\ufeff" + text.replace("\n", end) for name, text in FILES.items()})
    assert run(ALL.replace("\n", end)) == clean


def test_missing_values_and_mappings():
    write({"a.pat": "p 0.5 ? SHARP Ill\nq 0.5 TRUE ? well\nr 0 0 none well"})
    assert outputs(LOAD + "set activation linear\n") == pytest.approx([5, 10 / 3, -15], abs=1e-6)
    write(
        {"a.map": "PAIN 2  0 0  1 0  1 1", "a.net": FILES["a.net"].replace("5", "4"), "a.wgt": "0 0 1 10 0"}
    )
    assert outputs(LOAD + "get attribute_map a.map\nset activation linear output\n") == [1, 5.5, 11]


def test_a_pdp_network_with_skipping_links():
    write({"p.net": PDP, "p.wts": "1 2  3 4 5  6 7 8\n9 9 9 9 9  -1 -2 -3"})
    x = np.random.default_rng(0).normal(size=(20, 5))
    u5, u6 = expit(x[:, :2] @ [1, 2] - 1), expit(x[:, [0, 1, 3]] @ [3, 4, 5] - 2)
    assert read_network("p").outputs(x)[:, 0] == pytest.approx(expit(6 * x[:, 0] + 7 * u5 + 8 * u6 - 3))


def test_an_ensemble_is_the_weighted_mean():
    write(
        {f"e.{i}.net": FILES["a.net"] for i in range(2)}
        | {"e.0.wgt": "0 0 0 0 0 1", "e.1.wgt": "0 0 0 0 0 -3"}
    )
    load = LOAD + "get ensemble e 2\nset activation_function tanh all\nset classification threshold_zero\n"
    assert outputs(load)[0] == pytest.approx(np.tanh([1, -3]).mean(), abs=1e-6)
    assert "14/24" in run(load + "classify")
    write({"e.coeffs": "3\n1\n"})
    assert outputs(load)[0] == pytest.approx(np.tanh([1, -3]) @ [0.75, 0.25], abs=1e-6)
    assert "10/24" in run(load + "classify")


@pytest.mark.parametrize(
    ("commands", "message"),
    [
        ("grow", "unknown command 'grow'"),
        ("t", "ambiguous"),
        ("set min 3", "ambiguous"),
        ("set min_sample -1", "min_sample must be a whole number of 0 or more"),
        ("set seed x", "seed must be a whole number"),
        ("set stop_epsilon 0.7", "below 0.5"),
        ("set estimation_method gaussian", "not supported"),
        ("set split_method ORT", "not supported"),
        ("set stop_depth 3", "not supported"),
        ("get attribute_distributions x", "not supported"),
        ("set use_ontology 1", "not supported"),
        ("set classification_function one_of_n", "does not suit"),
        ("get ensemble a", "expected 'get ensemble STEM N'"),
        ("get test_examples b.pat", "b.pat: No such file"),
        ("print_tree", "no tree"),
        ("trepan a.wgt", "would be overwritten"),
        ("trepan nowhere/history", "No such file"),
    ],
)
def test_a_bad_command_names_its_line(commands, message):
    printed = run(f"{LOAD}\n{commands}\n", status=1)
    assert printed.startswith("Error: a.cmd, line 5: ") and message in printed


def test_an_input_is_known_under_another_name():
    Path("other").hardlink_to("a.wgt")
    assert "would be overwritten" in run(f"{LOAD}trepan other\n", status=1)


@pytest.mark.parametrize(
    ("name", "text", "line", "message"),
    [
        ("a.attr", "age R\n\nAGE B\nc B", 3, "used twice"),
        ("a.attr", "age X\nc B", 1, "B, N or R"),
        ("a.attr", "pain N dull\nc B", 1, "two values"),
        ("a.attr", "age R\nc R", 2, "is the class"),
        ("a.attr", b"age R\n\xe2ge R\nc B", 2, "not UTF-8"),
        ("a.pat", "\n", 1, "empty"),
        ("a.pat", "p 1 t dull ill\np 1 t ill", 2, "expected 5 fields"),
        ("a.pat", "p 1 t mild ill", 1, "'mild' is not a value of 'pain'"),
        ("a.pat", "p 0,5 t dull ill", 1, "decimal point"),
        ("a.pat", "p nan t dull ill", 1, "not a finite number"),
        ("a.pat", "p 1 t dull ?", 1, "class cannot be missing"),
        ("a.pat", "p 1 t dull ill\np ? t dull ill", 2, "'age' is real"),
        ("a.net", "definitions:\nninputs five", 2, "ninputs must be a whole number"),
        ("a.net", "definitions:\nninputs 5\nnoutputs 1", 3, "the file ends"),
        ("a.net", PDP.replace("%r 6 1 3 1", "%r 6 1 6 1"), 14, "every sender"),
        ("a.net", PDP.replace("nunits 8", "nunits 800000"), 5, "10,000"),
        ("a.wgt", "1 2 3\n4 5", 2, "holds 5 numbers, but a.net needs 6"),
        ("a.wgt", "1\nx", 2, "'x' is not a finite number"),
        ("a.map", "age 1 0 1", 1, "not a nominal attribute"),
        ("a.map", "pain 2 0 1", 1, "needs 6 numbers"),
    ],
)
def test_a_bad_file_names_its_line(name, text, line, message):
    write({name: text})
    printed = run(ALL, status=1)
    assert f"{name}, line {line}: " in printed and message in printed


def test_a_network_that_does_not_suit_the_attributes():
    write({"a.map": "pain 1 1 2 3"})
    assert "line 5: the attributes make 3 inputs, but the network has 5" in run(ALL, status=1)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("activation", "hidden", "n_classes", "scalers"),
    [
        ("logistic", (4,), 2, [MinMaxScaler()]),
        ("relu", (5, 4), 3, [MaxAbsScaler(), StandardScaler()]),
        ("tanh", (3,), 3, [RobustScaler()]),
        ("identity", (), 2, []),
    ],
)
def test_a_written_mlp_predicts_the_same(activation, hidden, n_classes, scalers):
    X, y = load_wine(return_X_y=True, as_frame=True)
    X, y = X.assign(**{"Class": X.ash > 2.3, "two words": 0.5}), (y % n_classes).map("kind {}".format)
    mlp = MLPClassifier(hidden, activation=activation, solver="lbfgs", max_iter=15, random_state=0)
    model = make_pipeline(*scalers, mlp).fit(X, y)
    commands = write_mlp(model, X, model.predict(X), "wine").read_text()
    assert "Training Set Correctness: 178/178" in run(commands.replace("\ntrepan", "\nset tree 1\ntrepan"))
    printed = np.reshape(outputs(commands.split("classify")[0]), (178, -1))
    shares = printed if n_classes == 2 else np.exp(printed) / np.exp(printed).sum(axis=1, keepdims=True)
    assert shares == pytest.approx(model.predict_proba(X)[:, -shares.shape[1] :], abs=1e-5)
    with pytest.raises(TypeError, match="cannot hold the step Normalizer"):
        write_mlp(make_pipeline(Normalizer(), mlp), X, y, "wine")


def mutated(text, rng):
    words = re.split(r"(\s)", text)
    odd = [
        "",
        "\n",
        "?",
        "-1",
        "0",
        "2",
        "1e308",
        "-1e308",
        "9" * 17,
        "nan",
        "²",
        "\0",
        "%",
        "end",
        "N",
        "B",
        "é",
    ]
    for _ in range(rng.randint(1, 3)):
        i = rng.randrange(len(words))
        words[i] = rng.choice([rng.choice(odd), rng.choice(words), words[i][:-1], words[i] * 2])
    return "".join(words)


@pytest.mark.filterwarnings("error")
def test_mutated_files_give_a_result_or_an_error_with_a_line():
    commands = (
        "get ensemble p 1\npredict\n" + "set min_sample 20\nset stop_z 1\nset tree 1\nset seed 1\nshow seed\n"
    )
    files = FILES | {"p.0.net": PDP, "p.0.wgt": "1 " * 11, "p.coeffs": "1"}
    files["a.cmd"] = ALL.replace("classify\npredict\n", commands + "get network a\nclassify\n")
    write(files)
    rng, refused, rounds = random.Random(0), 0, int(os.environ.get("ENDOPY_FUZZ", 300))
    for _ in range(rounds):
        name = rng.choice(list(files))
        write({name: mutated(files[name], rng)})
        try:
            Interpreter(len).run(Path("a.cmd"))
        except ValueError as error:
            assert re.match(r"a\.cmd, line \d+: ", str(error))
            assert not re.search("broadcast|reshape|literal|convert|unpack|array|axis", str(error))
            refused += 1
        write({name: files[name]})
    assert 0 < refused < rounds
