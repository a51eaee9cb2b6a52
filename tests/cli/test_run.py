import csv
import dataclasses
import errno
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import xgboost
from click.testing import CliRunner
from sklearn.metrics import roc_auc_score

import endopy
from endopy.cli import main
from endopy.cli.run import run as command
from endopy.study import Study, analyse, output, prepare_taxa, summarise
from tests.files import layouts

QUICK = {"trees": 30, "times": 10, "n_jobs": 1}
PARVULA = "s_Veillonella_parvula"


def run(table, **options):
    arguments = ["run", str(table)]
    for name, value in (QUICK | options).items():
        arguments += [f"--{name.replace('_', '-')}", *([] if value is True else [str(value)])]
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def found(**options):
    return analyse(Study(**QUICK | options))


def edit_sheet(files, **columns):
    sheet = pd.read_csv(files["metadata"], sep="\t", dtype=str)
    sheet.assign(**columns).to_csv(files["metadata"], sep="\t", index=False)


@pytest.fixture
def files(tmp_path):
    return layouts.write(tmp_path / "first")


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    return found(**layouts.write(tmp_path_factory.mktemp("reference")), class_pos="case")


def test_the_command_and_the_class_have_the_same_options_and_defaults():
    given = command.make_context("run", ["t.csv", "--target", "y", "--out", "o"]).params
    expected = dataclasses.asdict(Study(table=given["table"], target="y"))
    assert {name: given[name] for name in given.keys() - {"out", "overwrite", "quiet"}} == expected


@pytest.mark.parametrize("layout", layouts.LAYOUTS[1:])
def test_every_layout_gives_the_same_rules(tmp_path, layout, reference):
    rules = found(**layouts.write(tmp_path, layout), class_pos="case").de.rules
    assert rules["condition"][0].startswith(PARVULA)
    pd.testing.assert_frame_equal(rules, reference.de.rules)


def test_a_study_with_a_second_cohort_goes_from_files_to_a_folder(tmp_path, files):
    second = layouts.write(tmp_path / "second", layouts.metaphlan4, seed=1, n=80)
    files["metadata"].write_text(files["metadata"].read_text().replace("007\t", "7\t"))
    out = tmp_path / "new" / "results"
    result = run(
        **files, class_pos="case", out=out, validate=second["table"], validate_metadata=second["metadata"]
    )
    assert result.exit_code == 0
    written = {path.name for path in out.iterdir()}
    assert written == {
        name for name in output.FILES if "-" not in name and not name.startswith(("cohorts", "survival"))
    }
    assert "The table was taken for abundances" in (out / "summary.txt").read_text("utf-8").splitlines()[0]
    parvula = pd.read_csv(out / "associations.csv", index_col="feature").loc[PARVULA]
    prepared = pd.read_csv(out / "prepared.csv").groupby("group")[PARVULA]
    assert parvula["median_case"] == pytest.approx(prepared.median()["case"])
    predictions, scores = pd.read_csv(out / "predictions.csv"), pd.read_csv(out / "scores.csv")
    area = roc_auc_score(predictions["observed"] == "case", predictions["forest"])
    assert area == pytest.approx(scores["value"][0], abs=1e-3)
    assert result.output.split("The strongest evidence:\n")[1].split()[0] == PARVULA
    assert "in the table but not in the sample sheet: '007'" in result.output
    assert "in the sample sheet but not in the table: '7'" in result.output
    rules, checked = pd.read_csv(out / "rules.csv"), pd.read_csv(out / "validation.csv")
    assert (
        list(checked["condition"])
        == list(rules["condition"])
        == list(endopy.load(out / "result.endopy").rules["condition"])
    )
    assert checked["replicates"][0]
    assert "in under 10% of the samples" in (out / "report.html").read_text("utf-8")

    before = (out / "rules.csv").read_bytes()
    again = run(**files, out=out, seed=1)
    assert again.exit_code == 1
    assert "--overwrite" in again.output
    assert (out / "rules.csv").read_bytes() == before


def test_shuffled_labels_lead_with_no_better_than_chance(tmp_path, files):
    edit_sheet(files, group=lambda sheet: sheet["group"].sample(frac=1, random_state=0).to_numpy())
    result = run(**files, out=tmp_path / "out", quiet=True)
    assert result.exit_code == 0
    assert result.output.startswith("The model is no better than chance")
    assert "strongest evidence" not in result.output
    for name in ("report.html", "network.svg"):
        assert "no better than chance" in (tmp_path / "out" / name).read_text("utf-8")


def test_names_stay_text_in_the_tables_and_the_graph(tmp_path):
    rng = np.random.default_rng(0)
    names = ["=1+1", "<script>&é", "-x;@y $a$"]
    table = pd.DataFrame(rng.normal(size=(150, 3)), columns=names)
    table["flag"] = rng.integers(0, 2, 150)
    table.assign(y=3 * table["flag"] + table.sum(axis=1)).to_csv(tmp_path / "table.csv", index=False)
    assert run(tmp_path / "table.csv", target="y", out=tmp_path / "out", alpha_error=50, k=3).exit_code == 0
    cells = set()
    for path in (tmp_path / "out").glob("*.csv"):
        with path.open(encoding="utf-8-sig", newline="") as file:
            cells |= {cell for row in csv.reader(file) for cell in row}
    assert {"'=1+1", "<script>&é", "'-x;@y $a$"} <= cells
    assert not [cell for cell in cells if cell.startswith(("=", "-x", "@", "+"))]
    assert {*names, "flag", "High"} <= {
        element.text for element in ElementTree.parse(tmp_path / "out/network.graphml").iter()
    }


def test_the_sample_sheet_gives_only_what_is_asked_for(files, reference):
    edit_sheet(files, score=lambda sheet: np.where(sheet["group"] == "case", sheet["age"], "-"))
    plain = found(**files, class_pos="case")
    pd.testing.assert_frame_equal(plain.de.rules, reference.de.rules)
    assert plain.warnings == []
    more = found(**files, covariates="age", exclude=PARVULA)
    assert set(more.data) == set(plain.data) - {PARVULA} | {"age"}


def test_a_bar_plots_own_metadata_gives_the_target_and_no_feature(tmp_path, reference):
    findings = found(
        table=layouts.write(tmp_path, layouts.bar_plot)["table"], target="group", class_pos="case"
    )
    pd.testing.assert_frame_equal(findings.de.rules, reference.de.rules)


def test_repeated_subjects_share_a_fold_even_unasked(files):
    edit_sheet(files, subject=lambda sheet: sheet["sample-id"].astype(int) % 20)
    unasked, asked = found(**files), found(**files, groups="subject")
    assert unasked.score.value == asked.score.value
    assert "each subject in one fold" in asked.score.method
    pd.testing.assert_frame_equal(unasked.de.rules, asked.de.rules)


def test_samples_without_a_target_or_without_reads_are_reported(files):
    edit_sheet(files, group=lambda sheet: sheet["group"].mask(sheet["sample-id"] == "002", "NA"))
    counts = layouts.study()[0]
    counts.loc["005"] = 0
    layouts.classifier(files["table"].parent, counts)
    findings = found(**files)
    assert list(findings.left_out.values()) == [["002"], ["005"]]
    assert len(findings.data) == 58


def test_a_plain_table_with_labels_gaps_and_three_classes(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"name": [f"p{n}" for n in range(150)], "site": rng.choice(["a", "b", "c"], 150)})
    table = table.assign(
        x=np.where(rng.random(150) < 0.1, np.nan, rng.normal(size=150)), note=table["name"] + "!"
    )
    table["visit_id"] = range(150)
    table["grade"] = np.where((table["site"] == "b") & (rng.random(150) < 0.9), 2, rng.integers(0, 2, 150))
    table.to_csv(tmp_path / "table.csv", index=False)
    findings = found(table=tmp_path / "table.csv", target="Grade", class_pos="2.0")
    assert list(findings.data) == ["site", "x"]
    assert "were left out: 'note', 'visit_id'" in summarise(findings)
    assert findings.de.class_pos == "2"
    assert "site = b" in list(findings.de.rules["condition"])


def test_repeated_ids_of_a_plain_table_share_a_fold(tmp_path):
    table = pd.DataFrame({"id": np.arange(40) // 2, "x": np.arange(40) % 7, "site": ["a", "b"] * 20})
    table.assign(y=table["x"] > 3).to_csv(tmp_path / "table.csv", index=False)
    findings = found(table=tmp_path / "table.csv", target="y")
    assert "each subject in one fold" in findings.score.method
    assert (findings.de.class_pos, findings.de.features["feature"][0]) == ("True", "x")


def test_one_table_can_hold_both_cohorts(tmp_path, files):
    sheet = layouts.study()[1].assign(subject=np.arange(60) % 25)
    sheet[:40].to_csv(files["metadata"], sep="\t")
    sheet[40:].to_csv(tmp_path / "rest.csv")
    findings = found(
        **files, groups="subject", validate=files["table"], validate_metadata=tmp_path / "rest.csv"
    )
    assert findings.validation["n_new"].between(1, 19).any()
    assert not findings.left_out
    assert "20 values of subject occur in both cohorts" in findings.warnings[-1]


def test_a_full_disk_leaves_earlier_results(tmp_path, files, monkeypatch):
    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(output, "write_csv", full)
    (tmp_path / "rules.csv").write_text("earlier")
    result = run(**files, out=tmp_path, overwrite=True, quiet=True)
    assert (result.exit_code, len(result.output.splitlines())) == (1, 1)
    assert "No space left" in result.output
    assert (tmp_path / "rules.csv").read_text() == "earlier"


def test_the_papers_model_explains_its_own_table(shared, tmp_path):
    data = pd.read_csv(shared / "cirrhosis/data.csv")
    data.assign(status=pd.read_csv(shared / "cirrhosis/target.csv").iloc[:, 0]).to_csv(tmp_path / "t.csv")
    findings = found(table=tmp_path / "t.csv", target="status", model=shared / "cirrhosis/model.rds")
    assert findings.de.features["feature"][0] == "s_Megasphaera_micronuciformis"


def test_each_of_three_classes_is_explained_in_one_report(tmp_path, files):
    edit_sheet(
        files, group=lambda sheet: sheet["group"].mask(sheet["sample-id"].astype(int) % 4 == 0, "other")
    )
    assert run(**files, reference="control", out=tmp_path / "out").exit_code == 0
    associations = pd.read_csv(tmp_path / "out/associations.csv")
    assert list(associations["class"].unique()) == ["case", "other"]
    assert list(associations.query("standing and feature == @PARVULA")["class"]) == ["case"]
    assert endopy.load(tmp_path / "out/result-2.endopy").class_pos == "other"
    assert [path.name for path in (tmp_path / "out").glob("*.html")] == ["report.html"]


def test_taxa_can_be_aggregated(files):
    findings = found(**files, aggregate_taxa=True)
    assert PARVULA in set(findings.de.new_features["Feature"])


def save_model(path, data):
    y = layouts.study()[1]["group"].sort_index() == "case"
    xgboost.XGBClassifier(n_estimators=20, max_depth=2, n_jobs=1).fit(data, y).save_model(path)
    return path


@pytest.mark.parametrize("fitted_on", ["array", "renamed", "prepared"])
def test_a_supplied_model_finds_its_columns_and_gets_no_score_of_its_own(tmp_path, files, fitted_on):
    table = endopy.read_table(files["table"])
    data = prepare_taxa(table).data if fitted_on == "prepared" else table.iloc[:, :-1]
    data = (
        table.to_numpy()
        if fitted_on == "array"
        else data.rename(columns=lambda n: n.replace("[", "_").replace("]", "_"))
    )
    findings = found(**files, model=save_model(tmp_path / "model.json", data))
    assert findings.de.features["feature"][0].endswith(PARVULA[1:])
    assert any("[Eubacterium]" in name for name in findings.data)
    assert "new random forest" in findings.score.method
    assert "not scored itself" in summarise(findings)


def test_a_model_of_other_units_or_columns_is_refused(tmp_path, files):
    table = endopy.read_table(files["table"]).iloc[:, :5]
    with pytest.raises(ValueError, match="other units"):
        found(**files, model=save_model(tmp_path / "model.json", table / 3000))
    with pytest.raises(ValueError, match="Add --covariates age"):
        found(**files, model=save_model(tmp_path / "model.json", table.assign(age=range(60))))
    with pytest.raises(ValueError, match="5 unnamed columns"):
        found(**files, model=save_model(tmp_path / "model.json", table.to_numpy()))


@pytest.mark.parametrize("continuous", [True, False])
def test_equal_rows_are_one_sample_only_if_rows_seldom_coincide(tmp_path, continuous):
    rng = np.random.default_rng(0)
    x = rng.normal(size=70) if continuous else rng.integers(0, 3, 70)
    table = pd.DataFrame({"x": x, "y": x + rng.normal(0, 0.1, 70)})
    table[:40].to_csv(tmp_path / "first.csv", index=False)
    table[35:].to_csv(tmp_path / "second.csv", index=False)
    findings = found(table=tmp_path / "first.csv", target="y", validate=tmp_path / "second.csv")
    assert sum(map(len, findings.left_out.values())) == (5 if continuous else 0)


def test_the_first_cohort_cannot_validate_itself(files):
    with pytest.raises(ValueError, match="only samples that are also in the first cohort"):
        found(**files, validate=files["table"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "groop"}, "no column 'groop'. Did you mean 'group'?"),
        ({"class_pos": "ill"}, "one of 'case', 'control'"),
        ({"covariates": "group"}, "is the target"),
        ({"covariates": "bmi"}, "no column 'bmi'"),
        ({"groups": "who"}, "no column 'who'"),
        ({"ranks": "genera"}, "no rank 'genera'"),
        ({"metadata": "absent.tsv"}, "There is no file absent.tsv"),
        ({"metadata": None}, "--metadata"),
        ({"id_column": "group"}, "more than once"),
        ({"target": "sample-id"}, "taken for the sample IDs"),
        ({"n_jobs": 0}, "n_jobs must be"),
        ({"times": 0}, "times must be a whole number from 1"),
        ({"min_prevalence": "nan"}, "min_prevalence must be a number from 0 to 1"),
        ({"trees": 0}, "trees must be"),
        ({"encoding": "klingon"}, "klingon"),
        ({"validate_metadata": "b.tsv"}, "need --validate"),
    ],
)
def test_a_mistake_gives_one_line_and_no_folder(tmp_path, files, options, message):
    options = {name: value for name, value in (files | options).items() if value is not None}
    result = run(**options, out=tmp_path / "out")
    assert result.exit_code == 1
    assert message in result.output
    assert len(result.output.splitlines()) == 1
    assert not (tmp_path / "out").exists()


def test_the_demo_explains_real_data(tmp_path):
    result = CliRunner().invoke(main, ["demo", "--out", str(tmp_path)], catch_exceptions=False)
    assert "diagnosis = malignant: AUC 0.9" in result.output
    nodes = pd.read_csv(tmp_path / "nodes.csv").set_index("var")
    assert nodes.loc["worst area", "influence"] > 0
    assert (tmp_path / "network.png").read_bytes().startswith(b"\x89PNG")


def test_the_terminal_gives_a_pairs_size_and_no_q_value_of_zero(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(3000, 3)), columns=["a", "b", "y"])
    table.assign(y=table.a * table.b + table.y / 9).to_csv(tmp_path / "table.csv", index=False)
    findings = analyse(Study(table=tmp_path / "table.csv", target="y", trees=10, times=3))
    assert re.search(r"a with b +q < 1e-200 +explains 9\d% of the variation", summarise(findings))
