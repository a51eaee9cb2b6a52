"""Confounded, repeated and pooled studies, from their files to their findings."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.made_up_studies import made_up, paired, uneven_depth, with_batches, with_drug, with_weight
from endopy._utils.errors import InputError
from endopy._utils.workers import Workers
from endopy.plots.style import number
from endopy.study import Study, analyse, run, summarise
from endopy.study.choosing import reads_as_control
from endopy.study.comparison import Comparison
from endopy.study.depth import matched_depth
from endopy.study.design import design_warnings
from endopy.study.inputs import read_inputs
from tests.method.cases import reversed_by_site
from tests.plots.made_up import words
from tests.report.test_page import text

QUICK = {"trees": 30, "times": 5, "n_jobs": 1}


def read(**options):
    return read_inputs(Study(**options))


def screened(**options):
    inputs = read(**options)
    return Comparison.of(Study(**options), inputs, inputs.outcomes[0], Workers()).screened()


def standing(result):
    return set(result.associations.query("standing")["feature"])


def test_labels_that_follow_the_kind_of_sample_leave_no_finding(tmp_path):
    findings = analyse(Study(**with_drug(made_up(0, taxa=60)).write(tmp_path), **QUICK))
    supported = findings.associations.query("supported")
    assert len(supported) > 8
    assert set(supported["explained_by"]) == {"drug"}
    assert findings.de.rules.empty
    assert findings.de.features.empty
    assert findings.gain.low < 0
    assert "No finding stands" in summarise(findings)
    assert "Set apart, as explained by drug" in summarise(findings)


@pytest.mark.parametrize("confound", [with_drug, with_batches, lambda study: with_drug(study, taxa=2)])
def test_true_taxa_stand_beside_a_confounder(tmp_path, confound):
    study = confound(made_up(1, 240, true=8, effect=1.6))
    result = screened(**study.write(tmp_path))
    assert standing(result) >= set(study.true)
    assert len(standing(result)) <= 10
    assert result.associations["explained_by"].notna().any()


@pytest.mark.parametrize("seed", [146, 159, 160, 171])
def test_a_batch_explains_a_taxon_whose_range_it_narrows(tmp_path, seed):
    result = screened(**with_batches(made_up(seed, 240), 16).write(tmp_path))
    assert set(result.associations.query("supported")["explained_by"]) == {"batch"}


def test_no_rule_tells_the_opposite_of_a_finding_within_cohorts(tmp_path):
    X, y, site = reversed_by_site(0)
    X.assign(site=site, y=np.where(y, "case", "control")).to_csv(tmp_path / "table.csv", index=False)
    findings = analyse(Study(table=tmp_path / "table.csv", target="y", cohort="site", **QUICK))
    assert findings.associations.set_index("feature").loc[["t0", "t1"], "direction"].tolist() == ["up", "up"]
    for rules in findings.de.rules, findings.rule_model.rules:
        assert len(rules) and not rules["condition"].str.contains("t0").any()


def test_a_stage_of_the_disease_explains_nothing_away(tmp_path):
    study = made_up(2, true=4, effect=0)
    stage = study.ill * study.rng.integers(1, 4, len(study.ill))
    study.sheet["stage"] = np.array(["zero", "I", "II", "III"])[stage]
    study.sheet["size"] = np.where(study.ill, stage, np.nan)
    result = screened(**study.shift(slice(4), stage).write(tmp_path))
    assert standing(result) >= set(study.true)
    verdicts = result.columns.set_index("column")["verdict"]
    assert verdicts["stage"] == "cannot be told from the target"


def test_covariates_adjust_the_tests_and_get_a_score(tmp_path):
    study = with_drug(made_up(3, taxa=50, true=2, effect=2.5))
    findings = analyse(Study(**study.write(tmp_path), covariates="drug", **QUICK))
    assert set(findings.associations.query("q_value < 0.01")["feature"]) == set(study.true)
    assert findings.associations["explained_by"].isna().all()
    linear, alone, both = findings.score.beside
    assert (alone.name, linear.name) == ("drug alone", "Penalised linear model")
    assert findings.gain.value == pytest.approx(both.value - alone.value)
    assert findings.gain.low > 0


@pytest.mark.parametrize("spread", [0, 0.3])
def test_cases_that_were_sequenced_half_as_deep_give_no_finding(tmp_path, spread):
    study = made_up(4, 300)
    files = study.write(tmp_path, uneven_depth(study, spread))
    assert not standing(screened(**files))
    assert len(standing(screened(**files, exclude="read depth"))) > 3


def test_matched_depths_are_alike_within_each_cohort():
    ill, cohort = np.arange(200) % 2, np.arange(200) // 100
    depth = np.random.default_rng(0).lognormal(8, 0.2, 200) * (1 + 9 * cohort) / (1 + ill)
    lower = pd.Series(matched_depth(depth, ill, cohort)).groupby([cohort, ill]).median().unstack()
    np.testing.assert_allclose(lower, [[1490] * 2, [14900] * 2], rtol=0.1)
    assert matched_depth(depth * (1 + ill), ill, cohort) is None


@pytest.mark.parametrize("header", ["infant_id", "participant_id", "code"])
@pytest.mark.parametrize("numbered", [False, True])
def test_subjects_are_found_under_any_name_and_with_a_gap(tmp_path, header, numbered):
    study = made_up(5, 30, taxa=30, each=4)
    codes = study.sheet.pop("code")
    study.sheet[header] = codes.str[1:].astype(int).astype(str) if numbered else codes
    study.sheet.loc["S00007", header] = ""
    study.sheet["week"] = np.arange(120) % 12
    subjects = read(**study.write(tmp_path)).design.subjects
    assert (subjects.column, subjects.count, subjects.unlabelled) == (header, 31, 1)


def test_an_age_or_a_batch_is_not_taken_for_subjects(tmp_path):
    study = with_batches(made_up(6, 300), 12)
    study.shift(slice(60), study.sheet["age"].to_numpy() / 10)
    assert read(**study.write(tmp_path)).design.subjects is None


def test_subjects_are_heeded_everywhere_once_noticed(tmp_path):
    files = made_up(7, 30, taxa=30, each=8).write(tmp_path) | QUICK
    heeded, ignored = analyse(Study(**files)), analyse(Study(**files, independent=True, exclude="code,age"))
    assert ignored.score.value > 0.85
    assert len(standing(ignored)) > 5
    assert heeded.score.no_better_than_chance
    assert not standing(heeded)
    assert not heeded.de.interactions["supported"].any()
    assert "Column 'code' was taken for the subjects" in summarise(heeded)


def test_pairs_are_compared_within_themselves(tmp_path):
    study = paired(8, 40, true=6)
    files = study.write(tmp_path)
    within, across = (standing(screened(**files, independent=each)) for each in (False, True))
    assert len(within & set(study.true)) >= 5
    assert len(across & set(study.true)) <= 3


@pytest.fixture
def pooled(tmp_path):
    study = with_batches(made_up(9, 240, taxa=30, true=2, effect=2.5), 4, 0.5)
    return study, study.write(tmp_path) | QUICK


def test_each_cohort_has_its_effects_and_its_score(pooled):
    study, files = pooled
    findings = analyse(Study(**files, cohort="batch"))
    assert standing(findings) >= set(study.true)
    effects = findings.cohorts.effects.query("feature == @study.true[0]")
    assert (
        list(effects["cohort"])
        == [score.name for score in findings.cohorts.scores]
        == ["B0", "B1", "B2", "B3"]
    )
    assert (effects["effect"] > 0).all()
    assert min(score.value for score in findings.cohorts.scores) > 0.8


def test_the_report_gives_the_gain_with_the_score_and_the_methods_say_each_step_once(pooled, tmp_path):
    gain = run(Study(**pooled[1], covariates="batch"), tmp_path / "out").gain
    score, methods = (text(tmp_path / "out/report.html", section) for section in ("score", "methods"))
    assert f"The features add {gain.value:.2f} (95% CI {gain.low:.2f} to {gain.high:.2f})" in score
    paragraph, steps = methods.split("Preparing the data")
    assert paragraph.index("The model's AUC") < paragraph.index(f"The features added {gain.value:.2f}")
    assert paragraph.count("adjusted for batch") == 1
    assert "taken for abundances" in steps
    assert "taken for abundances" not in paragraph


def test_the_report_has_the_effects_of_near_misses_that_the_forest_was_not_given(pooled, tmp_path):
    table = run(Study(**pooled[1], select=2), tmp_path / "out").associations
    page = text(tmp_path / "out/report.html", "tables")
    for row in table[~table["supported"]].head(10).itertuples():
        assert f" {number(np.exp(row.effect))} ({number(np.exp(row.effect_low))} to " in page


def test_a_few_large_groups_are_cohorts_with_a_good_score(pooled):
    study, files = pooled
    findings = analyse(Study(**files, groups="batch"))
    assert standing(findings) >= set(study.true)
    assert not findings.score.no_better_than_chance
    assert "each cohort in one fold" in findings.score.method
    assert findings.gain.high - findings.gain.low > 0.05


def test_a_second_cohort_in_percent_or_without_a_taxon_gets_the_same_verdicts(tmp_path):
    files = made_up(10, taxa=30, true=3, effect=2).write(tmp_path) | QUICK
    second = made_up(11, taxa=30, true=3, effect=2)
    counts = second.counts().drop(columns="g__Genus020")
    second.sheet.to_csv(tmp_path / "sheet.csv")
    results = []
    for table in (counts.assign(g__Genus020=0), counts.div(counts.sum(axis=1), axis=0) * 100):
        table.to_csv(tmp_path / "second.csv")
        results.append(
            analyse(
                Study(**files, validate=tmp_path / "second.csv", validate_metadata=tmp_path / "sheet.csv")
            )
        )
    pd.testing.assert_frame_equal(results[0].validation, results[1].validation)
    assert results[0].validation["replicates"].any()
    assert results[0].validation_score.value == results[1].validation_score.value > 0.85


def test_a_weak_study_has_the_same_findings_under_every_seed(tmp_path):
    files = made_up(12, 80, taxa=40, true=1, effect=1.9).write(tmp_path) | QUICK
    first, second = (analyse(Study(**files, seed=seed)) for seed in range(2))
    pd.testing.assert_frame_equal(first.associations, second.associations)
    assert "g__Genus000" in standing(first)
    assert "g__Genus000" in summarise(first)


@pytest.mark.parametrize(
    ("control", "case"),
    [
        ("Healthy", "Cirrhosis"), ("control", "CRC"), ("nonIBD", "CD"), ("no", "UC"), ("HC", "AD"), ("WT", "KO"),
        ("normal", "abnormal"), ("healthy_control", "adenoma"), ("placebo", "drug"), ("non-responder", "R"),
    ],
)  # fmt: skip
def test_the_controls_are_known_by_their_label(control, case):
    assert reads_as_control(control)
    assert not reads_as_control(case)


def test_the_comparison_follows_the_options(tmp_path):
    study = made_up(13, 90, taxa=20)
    study.sheet["status"] = np.resize(["healthy", "CD", "UC", "healthy", "CD"], 90)
    files = study.write(tmp_path)

    def compared(**options):
        inputs = read(**files, **options)
        return [(each.case, each.others, len(each.rows(inputs.column))) for each in inputs.outcomes]

    assert [each[0] for each in compared()] == ["CD", "UC", "healthy"]
    assert compared(reference="Healthy") == [("CD", ("healthy",), 72), ("UC", ("healthy",), 54)]
    assert compared(reference="CD", class_pos="UC") == [("UC", ("CD",), 54)]
    assert compared(where="status!=UC") == [("CD", ("healthy",), 72)]
    women = (study.sheet["sex"].eq("f") & study.sheet["status"].ne("CD")).sum()
    assert compared(where=["status=UC,healthy", "sex=F"]) == [("UC", ("healthy",), women)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"covariates": "copy"}, "'copy' tells status = ill by itself"),
        ({"covariates": "dose"}, "'dose' is known for one outcome only"),
        ({"cohort": "site"}, "cohort 'C' have status = ill.*--where 'site!=C'"),
        ({"cohort": "status"}, "is the target"),
        ({"groups": "status"}, "is the target"),
        ({"where": "sex=x"}, "No sample has sex = 'x'. Give --where one of 'f', 'm'"),
        ({"where": ["site=C", "status=healthy"]}, "leaves no sample"),
        ({"where": "site=C"}, "one value"),
        ({"where": "site"}, "COLUMN=VALUE"),
        ({"reference": "ill", "class_pos": "ill"}, "Name two classes"),
        ({"fdr": 5}, "between 0 and 1"),
    ],
)
def test_a_design_with_nothing_to_compare_is_refused_on_reading(tmp_path, options, message):
    study = made_up(14, 60, taxa=20)
    site = np.where(study.ill & (np.arange(60) < 20), "C", np.resize(["A", "B"], 60))
    study.sheet = study.sheet.assign(
        copy=study.ill * 1, dose=np.where(study.ill, np.arange(60), np.nan), site=site
    )
    with pytest.raises(InputError, match=message):
        read(**study.write(tmp_path), **options)


def test_a_model_names_the_class(shared):
    faults = shared / "faults"
    inputs = read(table=faults / "factor-order.csv", target="dx", model=faults / "factor-order.rds")
    assert inputs.outcomes[0].case == "cancer"


def test_a_cohort_that_lacks_a_covariate_is_not_counted_as_tested(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(90, 4)), columns=["x", "y", "age", "bmi"])
    table["site"] = np.repeat(["Graz", "Lyon", "Oslo"], 30)
    table["bmi"] = table["bmi"].mask((table["site"] == "Lyon") | (table.index == 0))
    table.to_csv(tmp_path / "table.csv", index=False)
    inputs = read(table=tmp_path / "table.csv", target="y", cohort="site", covariates=["age", "bmi"])
    assert any("2 of 3 cohorts: Lyon could not be tested" in choice.sentence for choice in inputs.choices)
    [warning] = design_warnings(inputs.design, inputs.design.adjusters)
    assert "(31 of 90). Missing: bmi in 31. That leaves out all of Lyon." in warning


def test_samples_that_lack_a_confounder_are_counted_once_all_tests_adjust_for_it(tmp_path):
    study = with_weight(made_up(0, 240, taxa=64, true=3, effect=2.5))
    study.sheet["bmi"] = study.sheet["bmi"].mask(np.arange(240) < 25)
    findings = analyse(Study(**study.write(tmp_path), **QUICK))
    assert "every test was then adjusted" in summarise(findings)
    assert "take no part in the tests (25 of 240). Missing: bmi in 25." in summarise(findings)
    assert "adjusted for bmi. The tests leave out 25 of the 240" in words(findings.de.plot_associations())
