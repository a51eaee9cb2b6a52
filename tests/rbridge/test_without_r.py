"""What the comparison does before R starts, and after it has answered."""

import copy
import sys
import types

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from xgboost import DMatrix, XGBRegressor

import endopy
from endopy.cli import main
from endopy.rbridge import compare, handover, session
from endopy.rbridge.comparison import Comparison, changes_between, first_differing
from endopy.rbridge.matching import Matcher
from endopy.rbridge.stages import Stage
from endopy.rbridge.ties import filter_tie, pruning_tie, selection_tie
from endopy.rformat.write import dumps, loads
from tests.rbridge.configurations import fit, table


@pytest.fixture(scope="module")
def study():
    X, y = table(np.random.default_rng(0), factor=True, dummies=False)
    return fit("xgb", X, y, False, 0, None), "xgb", X, y


def test_the_handed_over_trees_route_rows_as_the_model_does(study):
    model, _, X, _ = study
    trees = endopy.read_model(model).bind(X)
    labels = handover.used_labels(trees.table)
    forest = loads(dumps(handover.as_random_forest(trees, labels))).to_python()["forest"]
    data = handover.SafeNames.of(trees.table, (), labels).data()
    assert (forest["bestvar"] == len(X.columns)).any()
    for tree, leaves in enumerate(
        model.get_booster().predict(DMatrix(X, enable_categorical=True), pred_leaf=True).T
    ):
        own, ends = {name: cells[..., tree] for name, cells in forest.items()}, []
        for row in range(len(X)):
            node = 0
            while own["nodestatus"][node] != -1:
                column, split = data.iloc[:, int(own["bestvar"][node]) - 1], own["xbestsplit"][node]
                left = (
                    int(split) >> column.cat.codes[row] & 1
                    if column.dtype == "category"
                    else column[row] <= split
                )
                node = int(own["leftDaughter" if left else "rightDaughter"][node]) - 1
            ends.append(node)
        assert np.array_equal(pd.factorize(np.array(ends))[0], pd.factorize(leaves)[0])


def test_no_text_of_the_user_reaches_r(study, monkeypatch):
    def keep(job):
        raise StopIteration(dumps(job))

    monkeypatch.setattr(compare, "require_endor", lambda: None)
    monkeypatch.setattr(compare, "run_endor", keep)
    taxa = pd.DataFrame({"Feature": ["g__Blautia"], "f": "Lachno", "g": "Blautia", "s": None})
    with pytest.raises(StopIteration) as sent:
        endopy.compare_with_r(*study, aggregate_taxa=True, taxa=taxa, dummy_var="smoker")
    assert b"v0000001" in sent.value.value
    assert not [
        text
        for text in ("Blautia", "Lachno", "smoker", "north", "a & b")
        if text.encode() in sent.value.value
    ]


def test_what_the_hand_over_does_not_cover_is_refused_by_name(study):
    model, _, X, y = study
    with pytest.raises(ValueError, match=r"missing in 'a & b'"):
        endopy.compare_with_r(model, "xgb", X.assign(**{"a & b": X["a & b"].shift()}), y)
    X = X.assign(ward=pd.Categorical(np.arange(len(X)) % 32))
    with pytest.raises(ValueError, match=r"31 levels.*'ward'"):
        endopy.compare_with_r(XGBRegressor(n_estimators=1, enable_categorical=True).fit(X, y), "xgb", X, y)
    with pytest.raises(TypeError, match="Use k"):
        endopy.compare_with_r(*study, K=3)


def test_what_is_missing_is_named(study, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "rpy2.situation", None)
    with pytest.raises(ImportError, match=r'pip install "rpy2'):
        endopy.compare_with_r(*study)
    monkeypatch.setitem(sys.modules, "rpy2.situation", types.SimpleNamespace(get_r_home=lambda: None))
    with pytest.raises(ImportError, match="R was not found"):
        endopy.compare_with_r(*study)
    monkeypatch.setitem(sys.modules, "rpy2.situation", types.SimpleNamespace(get_r_home=lambda: tmp_path))
    monkeypatch.setattr(session, "run_endor", lambda job: {"missing": ["no such package"]})
    with pytest.raises(ImportError, match="install_github"):
        endopy.compare_with_r(*study)


def test_the_command_names_an_unknown_target(study, tmp_path):
    study[2].to_csv(tmp_path / "table.csv", index=False)
    path = str(tmp_path / "table.csv")
    result = CliRunner().invoke(main, ["compare", path, "--model", path, "--target", "yield"])
    assert result.exit_code == 1
    assert "no column 'yield'" in result.output


def first_stage(de, ours, theirs):
    stage = first_differing(Matcher(theirs, ours, de._content.y, None, de.settings, None).stages())
    return stage and stage.name


@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("data", "smoker"),
        ("exec", "n"),
        ("rules_ori", "err"),
        ("rules_pruned", "n"),
        ("rules_imp", "gain"),
        ("rules_filtered", "imp"),
        ("nodes", "influence"),
        ("edges", "importance"),
    ],
)
def test_a_changed_number_or_a_lost_table_names_its_stage(study, name, column):
    de = endopy.model2de(*study, compat=True)
    ours, theirs = de.to_endor(), de.to_endor()
    assert first_stage(de, ours, theirs) is None
    theirs[name].loc[0, column] += 1e-3
    assert first_stage(de, ours, theirs) == name
    del theirs[name]
    assert first_stage(de, ours, theirs) == name


def test_a_changed_resample_is_no_tie(study):
    runs = endopy.model2de_resampling(*study, times=3, compat=True)
    de = endopy.stability_selection(runs, 5)
    ours = de.to_endor() | runs.to_endor()
    theirs = copy.deepcopy(ours)
    assert first_stage(de, ours, theirs) is None
    theirs["resamp"][1]["pdecisions"] += 1
    assert first_stage(de, ours, theirs) == "resamples"


def rules(**rows):
    return pd.DataFrame(rows, index=["len", "err", "imp", "n"], dtype=float).T


def test_ties():
    assert pruning_tie(Stage("", rules(a=[1, 0.2, 1, 3]), rules(a=[1, 0.2, 1, 1], b=[1, 0.2, 1, 2])))
    assert not pruning_tie(Stage("", rules(a=[1, 0.2, 1, 3]), rules(b=[1, 0.21, 1, 3])))
    assert not pruning_tie(Stage("", rules(a=[1, 0, 1, 3]), rules(b=[1, 0, 1, 3])))
    best = [1, 0, 1, 1]
    assert filter_tie(Stage("", rules(a=best), rules(a=best, b=[1, 0, 0.7, 1])), 0.7)
    assert not filter_tie(Stage("", rules(a=best), rules(a=best, b=[1, 0, 0.69, 1])), 0.7)
    assert not filter_tie(Stage("", rules(a=best), rules(a=best, b=[1, 0, 0, 1])), 0.7)
    swapped = Stage("", rules(a=best), rules(b=best))
    assert selection_tie(swapped, [rules(a=best, b=best)], 1.5)
    assert not selection_tie(swapped, [rules(a=best, b=best)], 2)
    assert not selection_tie(swapped, [rules(a=best, b=[1, 0, 0.9, 1])], 1.5)


def test_the_command_joins_the_sample_sheet_as_run_does(tmp_path, monkeypatch):
    (tmp_path / "table.csv").write_text("sample,a,b\nS1,1,2\nS2,3,4\nS3,5,7\nS4,6,9\n")
    (tmp_path / "sheet.csv").write_text("sample,disease\nS3,yes\nS9,no\nS1,no\nS2,mal à l'aise\n", "cp1252")
    given = []
    monkeypatch.setattr(
        compare,
        "compare_with_r",
        lambda *arguments: given.extend(arguments) or types.SimpleNamespace(ok=True),
    )
    path, sheet = str(tmp_path / "table.csv"), str(tmp_path / "sheet.csv")
    result = CliRunner().invoke(
        main, ["compare", path, "--model", path, "--target", "disease", "--metadata", sheet]
    )
    assert result.exit_code == 0, result.output
    assert "not in the sample sheet: 'S4'" in result.output
    assert given[2].columns.tolist() == ["a", "b"]
    assert given[3].to_dict() == {"S1": "no", "S2": "mal à l'aise", "S3": "yes"}


def test_the_comparison_says_why_the_default_differs(study):
    compat, default = (
        endopy.stability_selection(endopy.model2de_resampling(*study, times=3, compat=mode), 200)
        for mode in (True, False)
    )
    changes, none = changes_between(compat, default), pd.DataFrame(columns=["stage", "verdict"])
    text = repr(Comparison(none, none, [], 1, 1, "endoR", compat, default, changes))
    dropped = set(compat.features["feature"]) - set(default.features["feature"])
    assert dropped and any(repr(name) in text.partition("not supported")[2] for name in dropped)
    assert "discretize=False (endoR: True), p=0.75 (endoR: 0.5)" in text
    counts = changes.set_index("table").loc["features"]
    assert counts["both"] == counts["compat"] - len(dropped)
    same = changes_between(default, default)
    assert same["both"].equals(same["default"])
