"""The definition language, DTREE text, saved networks and data files."""

import os
import random
import re
from pathlib import Path

import numpy as np
import pytest

from endopy._utils.errors import InputError
from endopy.neural.aln import ALN, DTree
from endopy.neural.aln.adl import parse_adl
from endopy.neural.aln.datafile import read_rows
from endopy.neural.aln.definition import Settings
from endopy.neural.aln.expression import spelled
from endopy.neural.aln.shell import Session
from tests.neural.aln.cases import PROFIT_ADL, PROFIT_SHL, RAMP_DTR, write_profit

SAVED = Path(__file__).parent / "data" / "format1.aln"


def test_sub_alns_inherit_and_narrow():
    definition = parse_adl(PROFIT_ADL)["aProfit"]
    assert (spelled(definition.tree), definition.output) == ("MIN(MIN(0, 1), MIN(2, 3))", 1)
    assert definition.scope == {0: Settings(0, 5, 0.1), 1: Settings(-5000, 5000, 10)}
    low, high = Settings(0, 3.5, 0.1, wmin=0), Settings(2.5, 5, 0.1, wmax=0)
    assert [scope[0] for scope in definition.scopes] == [low, low, high, high]


def test_adl_spellings():
    text = """SUBaln orders { TREE = min(2); Var 2 { EPSILON = 1e-1; } } /* one
    comment */ aln android(3, 1) { var 2 { epsilon = +5.; wmin = -.5; } tree = Max(orders, 1, orders); }
    ALN other(2, 2) { tree = or(1); }"""
    definition = parse_adl(text)["android"]
    assert spelled(definition.tree) == "MAX(MIN(0, 1), 2, MIN(3, 4))"
    assert [scope[1][2:4] for scope in definition.scopes[1:3]] == [(0.1, -0.5), (5, -0.5)]
    with pytest.raises(ValueError, match="defines android, other"):
        ALN.from_adl(text)
    assert parse_adl(ALN.from_adl(text, "android").adl)["android"].scopes == definition.scopes


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("(aLowExp,", "(alowexp,", "line 5: unknown name 'alowexp'"),
        ("subALN aHighExp", "subALN aLowExp", "line 8: the name 'aLowExp' is repeated from line 7"),
        ("wmax = 0; }  tree = AND(2)", "} tree = AND(aHighExp)", "line 8: .*cycle: aHighExp -> aHighExp"),
        ("var 2", "var 3", "line 4: variable 3 is outside 1...2"),
        ("var 2", "var 0", "line 4: a variable number"),
        ("var 2", "var 1", "line 4: variable 1 is repeated"),
        ("(2, 2)", "(2, 3)", "line 1: the output variable"),
        ("AND(2)", "AND(0)", "line 7: a count"),
        ("AND(2)", "AND(1.5)", "line 7: a count"),
        ("AND(2)", "AND(1000000000)", "line 7: .*at most 4096 pieces"),
        ("max = 5;", "max = 0;", "line 3: .*must be below max"),
        ("max = 5;", "max = 1e999;", "line 3: .*too large"),
        ("max = 5;", "min = 1;", "line 3: min is repeated"),
        ("max = 5;", "top = 5;", "line 3: unknown setting 'top'"),
        ("max = 5;", "max = 5", "line 3: expected ';', found 'epsilon'"),
        ("epsilon = 0.1", "epsilon = 0", "line 3: .*above 0"),
        ("wmin = 0;", "wmin = 1; wmax = 0;", "line 7: .*wmin"),
        ("epsilon = 10", "wmin = 10", "line 4: variable 2 is the output"),
        ("min = 2.5", "min = 6", "line 8: .*empty range"),
        ("// profit", "/* profit", "line 1: this comment is never closed"),
        ("AND(2)", "AND(" * 10_000, "line 7: .*nested more than 100"),
    ],
    ids=lambda value: value[:20],
)
def test_adl_mistakes(old, new, message):
    with pytest.raises(ValueError, match=message):
        ALN.from_adl(PROFIT_ADL.replace(old, new))


@pytest.mark.parametrize(
    ("count", "uses", "message"), [(2000, 1, "nested more than 100"), (60, 2, "at most 4096 pieces")]
)
def test_chains_of_sub_alns_are_refused_before_they_are_expanded(count, uses, message):
    chain = [f"subALN s{i} {{ tree = AND({', '.join([f's{i + 1}'] * uses)}); }}" for i in range(count)]
    ends = ["ALN a(2, 2) { tree = OR(s0); }", f"subALN s{count} {{ tree = OR(1); }}"]
    for order in (chain, chain[::-1]):
        with pytest.raises(ValueError, match=rf"line \d+: .*{message}"):
            parse_adl("\n".join(order + ends))


def test_the_deepest_allowed_tree_works(tmp_path):
    X = np.linspace(0, 1, 30)[:, None]
    model = ALN("AND(1, OR(1, " * 50 + "1" + "))" * 50, max_epochs=1, n_init=1).fit(X, X[:, 0] ** 2)
    model.save(tmp_path / "deep.aln")
    tree = DTree.from_text(ALN.load(tmp_path / "deep.aln").to_dtree(2).to_text())
    np.testing.assert_allclose(tree.predict(X), model.predict(X))


def test_the_ramp():
    tree = DTree.from_text(RAMP_DTR)
    assert tree.predict([[-20], [0], [1], [2], [9]]).tolist() == [-10, 0, 2, 3, 3]
    assert tree.to_text() == RAMP_DTR
    assert tree.rules().to_numpy().tolist() == [
        ["x <= 2", "MIN(0 + 2 * x, 3)", (0, 1)],
        ["x > 2", "3", (1,)],
    ]


def test_dtr_spellings():
    tree = DTree.from_text(
        """version = 1.5; variables = 3; y : [-1e2, +100]; Min : [-5, 5]; blocks : [0, 1]; Output = y;
        LinearForms = 2; 1 : 4 (y + 1); /* y = -1 */ 0 : -1 (Min + 3) + 2. (y - -1) - .2E1 (blocks - 0);
        blocks = 1; 0 : max(min(1), 0); // nested
        dtree = 3; 2 : BLOCK 0; 0 : (Min <= -5) ? 2 : 1; 1 : block 0;"""
    )
    assert tree.predict([[1, 0.5], [-5, 0]]).tolist() == [1.5, -1]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("1.0", "2.0", "line 1: version"),
        ("VARIABLES = 2", "VARIABLES = 3", "line 2: 3 variables are announced, but 2 follow"),
        ("[0, 4]", "[4, 4]", "line 3: .*min below"),
        ("y : [", "x : [", "line 4: .*repeated"),
        ("OUTPUT = y", "OUTPUT = Y", "line 5: unknown variable 'Y'"),
        ("- 1 (y - 2)", "", "line 7: the output's weight"),
        ("(y - 3)", "(x - 3)", "line 8: 'x' appears twice"),
        ("1 : 0 (x", "0 : 0 (x", "line 8: linear form 0 is repeated"),
        ("MIN(0, 1)", "MIN(0, 2)", "line 10: a block's linear form"),
        ("MIN(0, 1)", "MIN()", "line 10: expected"),
        ("MIN(0, 1)", "MIN(" * 5000, "line 10: .*nested"),
        ("DTREE = 3", "DTREE = 3000000000", "line 12: .*announced"),
        ("x <= 2", "y <= 2", "line 13: a node cannot test the output"),
        ("x <= 2", "x <= 5", "line 13: the threshold"),
        ("? 1 : 2", "? 0 : 2", "line 13: .*cycles"),
        ("? 1 : 2", "? 1 : 3", "line 13: a node's child"),
        ("block 1", "block 2", "line 15: a node's block"),
        ("block 1;", "block 1", "line 15: expected ';'"),
    ],
    ids=lambda value: value[:20],
)
def test_dtr_mistakes(tmp_path, old, new, message):
    (tmp_path / "ramp.dtr").write_text(RAMP_DTR.replace(old, new))
    with pytest.raises(ValueError, match=rf"ramp\.dtr, {message}"):
        DTree.load(tmp_path / "ramp.dtr")


def test_a_file_of_format_1_still_reads():
    model = ALN.load(SAVED)
    assert model.feature_names_in_.tolist() == ["dose", "body mass"]
    assert model.monotonicity_["dose"].endswith("increasing")
    expected = [0.5102730043143998, 0.9978155370221914]
    np.testing.assert_allclose(model.to_dtree().predict([[1, 60], [3, 80]]), expected, rtol=1e-12)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 2', '"version" is 2'),
        ("endopy.aln", "other", "this is not an .aln file"),
        ("AND(4)", "AND(0)", '"definition" is not valid ADL'),
        ('"tree": "MAX', '"tree": "MIN', '"tree" must be'),
        ('"body mass"', '"dose"', r'in variables\[1\], "name" is repeated'),
        ('"height": ', '"height": NaN, "was": ', r'in pieces\[0\], "height" must be a finite number'),
        ('"slopes": [', '"slopes": [-', r'in pieces\[0\], "slopes" must be within the slope bounds'),
        ('"centres": [', '"centres": [1, ', r'in pieces\[0\], "centres" must have 2 entries'),
        ('"pieces": [', '"pieces": [,', "line 14: this is not valid JSON"),
        ('"pieces": [', '"pieces": ' + "[" * 100_000, "brackets are nested"),
    ],
    ids=lambda value: value[:20],
)
def test_aln_mistakes(tmp_path, old, new, message):
    (tmp_path / "a.aln").write_text(SAVED.read_text().replace(old, new))
    with pytest.raises(ValueError, match=rf"a\.aln[,:] {message}"):
        ALN.load(tmp_path / "a.aln")


@pytest.mark.parametrize(
    "content",
    [
        b"1 2.5\n-3 4e1",
        b'"1","2.5"\n"-3","40"\n',
        b"\xef\xbb\xbf1,2.5\r\n-3,40\r\n,\r\n",
        b"// caf\xe9, 1995\r\r 1\t2.5 // first\r-3, 40\r\x1a",
    ],
)
def test_data_files_as_they_are_saved(tmp_path, content):
    (tmp_path / "a.dat").write_bytes(content)
    assert read_rows(tmp_path / "a.dat", [2]).tolist() == [[1, 2.5], [-3, 40]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"x y\n1 2", "line 1: 'x' is not a number"),
        (b"1 2\n\n3", "line 3: expected 2 numbers in a row, found 1"),
        (b"1 2 3 4", "line 1: expected 2 or 3 numbers"),
        (b"1 2\n3 nan", "line 2: 'nan' is a missing"),
        (b"1,,2", "line 1: a value is missing"),
        (b"1,5\t2", "line 1: .*decimal comma"),
        (b"1;2", "line 1: .*semicolons"),
        (b"1_0 2", "line 1: '1_0' is not a number"),
        (b"// nothing", "line 1: the file has no rows"),
        ("1 2".encode("utf-16"), "line 1: .*UTF-8"),
    ],
)
def test_data_file_mistakes(tmp_path, content, message):
    (tmp_path / "a.dat").write_bytes(content)
    with pytest.raises(ValueError, match=rf"a\.dat, {message}"):
        read_rows(tmp_path / "a.dat", [2, 3])


ODD = [*'(){}[];:,.="-+?\n\0\\é', "//", "/*", "0", "1", "3", "1e999", "1e308", "1e-320", "null", "9" * 30]


def mutated(text, rng):
    parts = re.findall(r"[\w.]+|\s+|.", text)
    for _ in range(rng.choice([1, 1, 2, 4])):
        place = rng.randrange(len(parts))
        numbers = [i for i, part in enumerate(parts) if part[0].isdigit()]
        place = rng.choice(numbers) if numbers and rng.random() < 0.4 else place
        new = rng.choice([[], [rng.choice(ODD)], [rng.choice(parts)], parts[rng.randrange(len(parts)) :][:9]])
        parts[place : place + rng.choice([0, 1, 1, 1, 5])] = new
        parts = parts or [" "]
    return "".join(parts)


def use_dtree(path):
    tree = DTree.load(path)
    assert len(tree.predict(np.ones((3, len(tree.input_names))))) == 3
    assert len(tree.rules())
    assert DTree.from_text(tree.to_text()).n_blocks == tree.n_blocks


def use_script(path):
    Session(lambda line: None, lambda line: None).run(path.with_name("profit.shl"))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", ["profit.adl", "profit.shl", "profit.dat", "a.dtr", "a.aln"])
def test_a_mutated_file_gives_a_result_or_says_where_it_is_wrong(tmp_path, name):
    write_profit(tmp_path)
    rows = "0.5 900\n1, 2000\n2 3100 // top\n\n4 3000\n5 1.8e3\n"
    for data in ("profit.dat", "proftest.dat"):
        (tmp_path / data).write_text(rows)
    # A huge number of epochs is valid, so the mutated script has a target that is met at once.
    script = re.sub("//.*", "", PROFIT_SHL.replace("250", "1e9"))
    script += 'Seed 1\nLoadALN b "profit.aln"\nLoadDTREE u "profit.dtr"\n'
    (tmp_path / "profit.shl").write_text('LoadADL "profit.adl"\naProfit.Train(2, 1e9, 0.1, "profit.dat")')
    text, use = {
        "profit.adl": (PROFIT_ADL, use_script),
        "profit.shl": (script, use_script),
        "profit.dat": (rows, use_script),
        "a.dtr": (RAMP_DTR, use_dtree),
        "a.aln": (SAVED.read_text(), lambda path: ALN.load(path).to_dtree(3).predict([[1, 60]])),
    }[name]
    rng, count, refused = random.Random(0), int(os.environ.get("ENDOPY_FUZZ", 300)), 0
    for _ in range(count):
        changed = mutated(text, rng)
        if name == "profit.shl":
            # With no folder in any file name, a script can only write into the test's own folder.
            changed = re.sub(r"[/\\:]", " ", changed)
        (tmp_path / name).write_text(changed, "utf-8")
        try:
            use(tmp_path / name)
        except InputError as error:
            assert re.search(r"\.((adl|shl|dat|dtr|aln), line [1-9]\d*|aln): \S", str(error)), changed
            refused += 1
    assert 0 < refused < count
