"""What the report says, and what it keeps to itself."""

import html
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier
from sklearn.tree import DecisionTreeRegressor

import endopy
from endopy.plots.curves import calibration, roc_curve
from endopy.plots.feature_data import verdicts
from endopy.plots.italics import unmarked
from endopy.plots.style import typeset
from endopy.rbridge import from_r
from endopy.report import Choice, Explained, Score, write_report
from endopy.report.findings import findings
from endopy.report.groups import measured, split_feature
from endopy.report.wording import Wording, precise
from tests.report.conftest import GENUS, IMAGE, LONG, PARVULA, TAXA


def text(path, section=None):
    page = re.sub(r"<(script|style|title).*?</\1>", "", path.read_text(encoding="utf-8"), flags=re.S)
    if section:
        page = re.search(rf'<section id="{section}".*?</section>', page, flags=re.S)[0]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", re.sub("</?[ib]>", "", page))).split())


def network(path):
    return json.loads(re.search(r'id="network-data">(.*?)</script>', path.read_text(encoding="utf-8"))[1])


def explained(X, y, **options):
    return endopy.model2de(
        DecisionTreeRegressor(max_depth=4, random_state=0).fit(X, y), "auto", X, y, **options
    )


@pytest.fixture(scope="module")
def doses():
    """A regression on a plain number with missing values, in which one person stands out."""
    X = pd.DataFrame({"dose": np.arange(60.0), "rare": np.arange(60) == 7}, dtype=float)
    y = pd.Series(np.where(X["dose"] < 30, 1e6 + 120, 1e6 + 10), name="weight")
    X.loc[54:, "dose"], y[7] = np.nan, 1e6 + 777.7
    return explained(X, y, filter=False, fdr=None)


def test_a_finding_is_a_sentence_with_the_real_values(report, study, stable):
    _, X, y = study
    page, ill, cut = (
        text(report, "findings"),
        y == "Cirrhosis",
        stable.associations.set_index("feature")["cut"],
    )
    leader = stable.associations.set_index("feature").loc[PARVULA, "signal"]
    name, above = leader[2:].replace("_", " "), X[leader] > cut[leader]
    assert (
        f"More {name} goes with Cirrhosis. {ill[above].mean():.0%} of the {above.sum()} samples with over "
        f"{100 * cut[leader]:g}% {name} were in the Cirrhosis group, against {ill[~above].mean():.0%} of the "
        f"other {(~above).sum()}."
    ) in page
    assert "thermosaccharolyticum subsp. longissimum DSM 571 goes with a lower chance of Cirrhosis." in page
    assert "<i>Megasphaera micronuciformis</i>" in report.read_text(encoding="utf-8")
    assert "s_Veillonella" not in text(report)


def test_the_findings_are_the_supported_signals_and_no_more(stable):
    table, found = stable.associations, findings(verdicts(stable, None), Wording(stable, 5))
    assert {each.feature for each in found} == set(table["signal"][table["supported"]])
    assert [{each.feature, *each.companions} for each in found if each.companions] == [{PARVULA, GENUS}]
    assert all(unmarked(each.sentence).isprintable() for each in found)


def test_the_sections_come_in_order_and_say_their_numbers(report, stable, study):
    sections = re.findall(r'<section id="(\w+)"', report.read_text(encoding="utf-8"))
    assert sections[:6] == ["warnings", "findings", "score", "confounders", "cohorts", "network"]
    page, rules = text(report), len(stable.rules)
    for expected in [
        f"kept {rules} rules, chosen in at least 70% of 10 resamples",
        f"covering {stable.matches().any(axis=1).sum()} of the 600 samples",
        f"second cohort: {stable.validate(*study[1:])['replicates'].sum()} of {rules}",
        "AUC is 0.91 (95% CI 0.87 to 0.95)",
        "Columns screened: age. None explains a finding.",
        "I² = 62%, p = 0.03",
        f"North (300) 2.7 (1.6 to 4.5) {IMAGE} (297) 7.4 (4.5 to 12) Tiny (3) not estimable",
        "This report uses alpha = 10",
    ]:
        assert expected in page
    assert not re.search(r"\de[-+]\d\d|o-occurrence|\bnan\b", page)
    assert report.stat().st_size < 2e6


def test_what_a_confounder_explains_is_set_apart(stable, tmp_path):
    table = stable.associations
    table["explained_by"] = np.where(table["feature"] == LONG, "batch", None)
    table["entangled_with"] = np.where(table["feature"] == TAXA[3], "stage", None)
    path = stable.report(tmp_path / "a.html", associations=table)
    assert "More Megasphaera" not in text(path)
    assert "batch explains 1 feature, left out of the findings: Megasphaera micronuciformis." in text(path)
    assert "cannot tell it from an effect of stage" in text(path, "findings")
    nothing = stable.report(path, associations=table.assign(explained_by="batch"))
    assert "No finding stands." in text(nothing)


def test_a_failed_replication_stands_at_the_top(stable, study, tmp_path):
    _, X, y = study
    validation = stable.validate(X, np.roll(y, 1))
    page = text(stable.report(tmp_path / "a.html", validation=validation))
    assert page.startswith(
        "The rules did not replicate in the second cohort Rules that replicate on the second cohort: "
        f"0 of {len(stable.rules)}"
    )
    assert "Main findings (not confirmed by the second cohort)" in page


def test_findings_stand_on_their_own_tests_but_untested_rules_do_not(stable, doses, tmp_path):
    score = Score("AUC", 0.52, 0.5, "5-fold cross-validation", no_better_than_chance=True)
    page = text(stable.report(tmp_path / "a.html", score=score))
    assert page.startswith("The model is no better than chance")
    assert "More Megasphaera" in page
    assert "diagnosis only" not in page
    assert "Network (not a finding)" in text(doses.report(tmp_path / "b.html", score=score))


def test_several_classes_share_a_page(stable, noise, score, tmp_path):
    page = text(write_report({"a": Explained(stable, score), "b": noise}, tmp_path / "a.html"))
    assert re.search(r"Cirrhosis : \d findings, led by .* AUC 0.91 .* target = \d : no finding", page)
    with pytest.raises(ValueError, match="score belongs in each class"):
        write_report({"a": stable}, tmp_path / "a.html", score=score)


def test_the_methods_give_the_context_settings_versions_and_citation(stable, score, cohorts, tmp_path):
    context = {
        "title": "<u>Gut</u>",
        "model": "a forest of 20 trees",
        "preparation": [Choice("Counts became shares.", "--no-shares")],
        "score": score,
        "cohorts": cohorts,
    }
    path = write_report(stable, str(tmp_path / "a.html"), **context)
    assert text(path).startswith("<u>Gut</u>")
    for expected in [
        f"Counts became shares. We used endopy {endopy.__version__}",
        "a forest of 20 trees predicting Status & co = Cirrhosis in 600 samples",
        "We tested 12 features",
        "Odds ratios are from logistic regression",
        "by 5-fold cross-validation, against 0.50 for guessing (p = 0.001)",
        "penalised linear model, 0.85",
        "margin aimed at a false discovery rate of 10%",
        "10 resamples, each drawing 75% of the samples with replacement (seed 0)",
        "Cochran's Q",
        "--no-shares",
        "max_decay 0.05",
        f"numpy {np.__version__}",
        "10.1371/journal.pcbi.1010714",
    ]:
        assert expected in text(path, "methods")
    assert write_report(stable, tmp_path / "b.html", **context).read_bytes() == path.read_bytes()


def test_no_sample_id_or_path_is_in_the_file(report):
    page = report.read_text(encoding="utf-8")
    assert "PATIENT" not in page
    assert report.parent.name not in page


def test_the_outcome_of_a_small_group_is_withheld(doses, tmp_path):
    shared = doses.report(tmp_path / "shared.html")
    assert not re.search("1,?000,?77[78]", shared.read_text(encoding="utf-8"))
    [rare] = [node for node in network(shared)["nodes"] if node["name"] == "rare"]
    assert [(row["n"], row["mean"], row["bar"]) for row in rare["chart"]["rows"]] == [
        ("59", "withheld", None),
        ("1", "withheld", None),
    ]
    assert "Higher dose goes with lower weight." in text(shared)
    assert "expect some to be noise" in text(shared)
    assert re.search("1,000,77[78]", text(doses.report(tmp_path / "own.html", min_group=1)))


def test_the_samples_of_a_few_subjects_are_withheld_too():
    X = pd.DataFrame({"treated": np.arange(120) < 20, "x": np.arange(120) % 3}, dtype=float)
    words = Wording(explained(X, X["treated"] + X["x"], groups=np.arange(120) // 10, fdr=None), 5)
    groups = measured(split_feature("treated", words), words)
    assert [(group.n, words.mean(group.mean, group.n)) for group in groups] == [
        (100, "1.010"),
        (20, "withheld"),
    ]


def test_the_curves_take_no_step_of_a_single_sample():
    rng = np.random.default_rng(0)
    observed = (np.arange(103) < 40) * 1.0
    predicted = (observed + rng.normal(size=103)).round(1)
    assert np.diff(roc_curve(observed, predicted, 5) @ (63, 40)).round().min() >= 5
    wins = np.sign(predicted[:40, None] - predicted[40:]).mean() / 2 + 0.5
    across, up = roc_curve(observed, predicted).T
    assert np.diff(across) @ (up[1:] + up[:-1]) / 2 == pytest.approx(wins)
    assert [len(calibration(observed[:n], predicted[:n], 10)) for n in (9, 29, 103)] == [0, 2, 10]


def test_no_direction_is_claimed_where_there_is_none():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"a": rng.normal(size=300), "site": pd.Categorical(rng.choice(["gut", "skin", "mouth"], 300))}
    )
    y = (X["a"] ** 2 + 3 * (X["site"] == "gut") + rng.normal(size=300) / 3).rename("load")
    de = endopy.model2de(HistGradientBoostingRegressor(max_iter=3).fit(X, y), "auto", X, y)
    assert {each.claim for each in findings(verdicts(de, None), Wording(de, 5))} == {
        "a goes with load, though not clearly in one direction.",
        "site = gut goes with higher load.",
    }


def test_a_number_is_split_into_ranges_that_hold_every_row(doses):
    words = Wording(doses, 5)
    groups = measured(split_feature("dose", words, cut=29.5), words)
    assert [(group.label, group.n) for group in groups] == [
        ("up to 14", 15),
        ("over 14, up to 29.5", 15),
        ("over 29.5, up to 40", 11),
        ("over 40", 13),
        ("missing", 6),
    ]
    assert groups[1].mean == 1e6 + 120


def test_only_shares_of_one_are_taken_for_percentages(study):
    X = study[1][TAXA] / 3
    y = (X[PARVULA] > 0) + 0.1 * X[LONG]
    assert Wording(explained(X, y), 5).data.shares == set(TAXA)
    assert not Wording(explained(100 * X, y), 5).data.shares


def test_levels_are_explained_and_endors_numbers_are_reported_too(study, tmp_path):
    model, X, y = study
    de = endopy.model2de(model, "rf", X, y, class_pos="Cirrhosis", ntree=2, discretize=True, compat=True)
    path = de.report(tmp_path / "a.html")
    assert "More Megasphaera micronuciformis goes with Cirrhosis" in text(path)
    assert "compatibility mode" in text(path, "methods")
    high = [node for node in network(path)["nodes"] if node["name"].endswith("= High")]
    assert high
    assert all(any(fact.startswith("High means above") for fact in node["facts"]) for node in high)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_short_model_adds_up_towards_the_class_explained(classes, tmp_path):
    X = pd.DataFrame({"dose": np.arange(150.0), "other": np.arange(150) % 7})
    y = pd.Series(np.array(["cancer", "healthy", "polyp"])[np.arange(150) * classes // 150], name="status")
    model = RandomForestClassifier(3, random_state=0).fit(X, y)
    short = endopy.distill(model, X, y, max_rules=2)
    de = endopy.model2de(model, "rf", X, y, class_pos="cancer")
    page = text(de.report(tmp_path / "a.html", rule_model=short), "scorecard")
    amount = -short.rules["amount"][0] if classes == 2 else short.rules["amount_cancer"][0]
    assert typeset(f"{short.rules['condition'][0]} {precise(amount, signed=True)}") in page


def test_a_result_of_format_1_is_reported(tmp_path):
    de = endopy.load(Path(__file__).parents[1] / "data/format-1/result.endopy")
    page = text(de.report(tmp_path / "a.html"))
    assert "Higher petal length (cm) goes with virginica." in page
    assert "The same signal is in petal width (cm)" in page
    assert de.rules["condition"][0] in page


def test_results_from_r_are_reported_once_they_have_their_rows(tmp_path):
    recorded, iris = Path(__file__).parents[1] / "rbridge/data", load_iris(as_frame=True)
    once = from_r(recorded / "once.rds", target=iris.target_names[iris.target], class_pos="versicolor")
    assert "goes with versicolor" in text(once.report(tmp_path / "a.html"), "findings")
    X = iris.data.iloc[:, [0, 2]].set_axis(["Sepal.Length", "Petal.Length"], axis=1)
    stable = from_r(recorded / "stable.rds", X, iris.data.iloc[:, 1])
    assert f"(alpha = 30) kept the {len(stable.rules)} rules." in text(stable.report(tmp_path / "b.html"))
    with pytest.raises(ValueError, match="Give target="):
        from_r(recorded / "once.rds").report(tmp_path / "c.html")


def test_an_empty_result_gives_its_advice(noise, tmp_path):
    page = text(noise.report(tmp_path / "empty.html"))
    assert "No finding." in page
    assert noise.notes[-1] in page


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"warnings": "one"}, TypeError, "list of sentences"),
        ({"preparation": ["text"]}, TypeError, "Choice"),
        ({"score": 0.9}, TypeError, "Score"),
        ({"alphas": pd.DataFrame({"alpha": [1]})}, ValueError, "evaluate_alpha"),
        ({"validation": []}, TypeError, "de.validate"),
        ({"associations": pd.DataFrame({"feature": ["a"]})}, ValueError, "de.associations"),
        ({"cohorts": {}}, TypeError, "Cohorts"),
        ({"rule_model": "short"}, TypeError, "distill"),
        ({"abundances": "all"}, TypeError, "abundances"),
        ({"screened": "age"}, TypeError, "screened"),
        ({"min_group": 0}, ValueError, "min_group"),
    ],
)
def test_bad_context_leaves_an_earlier_report_alone(stable, tmp_path, options, error, message):
    path = tmp_path / "report.html"
    path.write_text("earlier")
    with pytest.raises(error, match=message):
        stable.report(path, **options)
    assert path.read_text() == "earlier"


def test_a_path_that_cannot_be_written_is_named(stable, tmp_path):
    with pytest.raises(ValueError, match="is a folder"):
        stable.report(tmp_path)
    with pytest.raises(ValueError, match="does not exist"):
        stable.report(tmp_path / "absent" / "report.html")


def test_a_table_of_patients_is_worded_as_one(tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"year": rng.integers(1980, 1994, 300), "smoker": rng.integers(2, size=300)})
    X["grade"] = rng.integers(1, 4, 300)
    y = (X["year"] + 9 * X["smoker"] + 3 * X["grade"] + rng.normal(size=300)).rename("onset")
    age = pd.Series(rng.normal(50, 9, 300), name="age").mask(X.index < 40)
    de = explained(X, y, adjust=age)
    page = text(de.report(tmp_path / "report.html"))
    assert re.search(r"> (19\d\d) vs ≤ \1", page)
    assert re.search(r"grade goes with higher onset.* Mean onset 1 \d+ [\d.]+ 2 \d+ [\d.]+ 3 \d+ ", page)
    assert not re.search(r"1,9\d\d|(?i:\btax(on|a)\b|abundance)", page)
    assert (
        page.count("adjusted for age. The tests leave out 40 of the 300 rows") == page.count("leave out") == 2
    )
