"""What the report says, and what it keeps to itself."""

import html
import json
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeRegressor

import endopy
from endopy.report import Choice, Score, write_report
from endopy.report.groups import Groups
from endopy.report.wording import Wording
from tests.report.conftest import SCRIPT


def text(path):
    page = re.sub(r"<(script|style).*?</\1>", "", path.read_text(encoding="utf-8"), flags=re.S)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page)).split())


def network(path):
    return json.loads(re.search(r'id="network-data">(.*?)</script>', path.read_text(encoding="utf-8"))[1])


@pytest.fixture(scope="module")
def doses():
    """A regression on a plain number with missing values, in which one person stands out."""
    X = pd.DataFrame({"dose": np.arange(60.0), "rare": np.arange(60) == 7}, dtype=float)
    y = pd.Series(np.where(X["dose"] < 30, 1e6 + 20, 1e6 + 10), name="weight")
    X.loc[54:, "dose"], y[7] = np.nan, 1e6 + 77.7
    return endopy.model2de(DecisionTreeRegressor(random_state=0).fit(X, y), "auto", X, y, filter=False)


def test_the_findings_give_the_direction_and_the_counts(report, study, stable):
    _, X, y = study
    high, page = X["=1+1"] > X["=1+1"].median(), text(report)
    assert (
        f"Where =1+1 is High, Status & co is more often ill. The share is {(y[high] == 'ill').mean():.0%} in "
        f"these 200 samples, against {(y[~high] == 'ill').mean():.0%} in the other 200."
    ) in page
    assert f"kept {len(stable.rules)} rules, chosen in at least 70% of 10 resamples" in page
    assert f"covering {stable.matches().any(axis=1).sum()} of the 400 samples" in page
    assert f"second cohort: {stable.validate(X, y)['replicates'].sum()} of {len(stable.rules)}" in page
    assert "This report uses alpha = 5" in page
    assert f"{SCRIPT} = High" in page
    [node] = [node for node in network(report)["nodes"] if node["name"] == "=1+1 = High"]
    assert f"High means above {X['=1+1'][~high].max():.4g}." in node["facts"]


def test_the_methods_give_the_context_settings_versions_and_citation(stable, tmp_path):
    context = {
        "title": "<i>Gut</i>",
        "model": "a forest of 20 trees",
        "preparation": [Choice("Counts became shares.", "--no-shares")],
        "score": Score("AUC", 0.912, 0.5, "5-fold cross-validation", False, 0.001),
    }
    path = write_report(stable, str(tmp_path / "a.html"), **context)
    for expected in [
        "<i>Gut</i>",
        f"Counts became shares. We used endopy {endopy.__version__}",
        "a forest of 20 trees predicting Status & co = ill from 4 features in 400 samples",
        "AUC was 0.91 by 5-fold cross-validation, against 0.50 for guessing (p = 0.001)",
        "10 resamples, each drawing 50% of the samples with replacement (seed 0)",
        "--no-shares",
        "max_decay 0.05",
        f"numpy {np.__version__}",
        "10.1371/journal.pcbi.1010714",
    ]:
        assert expected in text(path)
    assert "than chance" not in text(path)
    assert write_report(stable, tmp_path / "b.html", **context).read_bytes() == path.read_bytes()


def test_no_sample_id_or_path_is_in_the_file(report):
    page = report.read_text(encoding="utf-8")
    assert "PATIENT" not in page
    assert report.parent.name not in page


def test_the_outcome_of_a_small_group_is_withheld(doses, tmp_path):
    shared = doses.report(tmp_path / "shared.html")
    assert "1,000,077" not in shared.read_text(encoding="utf-8")
    assert "1000077" not in shared.read_text(encoding="utf-8")
    assert "rare takes part in the rules. It sets apart only 1 sample." in text(shared)
    assert "Where dose is higher, weight is lower." in text(shared)
    assert "Without stability selection" in text(shared)
    assert "1,000,077.7" in text(doses.report(tmp_path / "own.html", min_group=1))


def test_no_direction_is_claimed_for_a_feature_that_matters_only_in_combination(tmp_path):
    X = pd.DataFrame({"a": [0, 0, 1, 1] * 20 + [1], "b": [0, 1, 0, 1] * 20 + [0]})
    y = (X["a"] != X["b"]) * 1.5
    page = text(endopy.model2de(DecisionTreeRegressor().fit(X, y), "auto", X, y).report(tmp_path / "a.html"))
    assert "a matters within its rules, but shows no clear direction on its own" in page
    assert "Where a is" not in page


def test_a_number_is_split_into_ranges_that_hold_every_row(doses):
    groups = Groups(doses, Wording(doses, 5)).of_node("dose")
    assert [(group.label, group.n) for group in groups] == [
        ("dose ≤ 13.2", 14),
        ("13.2 < dose ≤ 26.5", 13),
        ("26.5 < dose ≤ 39.8", 13),
        ("dose > 39.8", 14),
        ("dose is missing", 6),
    ]
    assert groups[1].mean == 1e6 + 20


def test_an_empty_result_gives_its_advice(tmp_path):
    X, y = pd.DataFrame({"a": np.arange(20.0)}), np.arange(20.0)
    runs = endopy.model2de_resampling(
        DecisionTreeRegressor().fit(X, y), "auto", X, y, discretize=False, prune=False, p=0.2, progress=False
    )
    de = endopy.stability_selection(runs, alpha_error=0.01, pi_thr=1)
    assert de.rules.empty
    page = text(de.report(tmp_path / "empty.html"))
    assert "No stable rule was found" in page
    assert de.notes[-1] in page
    assert "Choice of alpha" in page


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"warnings": "one"}, TypeError, "list of sentences"),
        ({"preparation": ["text"]}, TypeError, "Choice"),
        ({"score": 0.9}, TypeError, "Score"),
        ({"alphas": pd.DataFrame({"alpha": [1]})}, ValueError, "evaluate_alpha"),
        ({"validation": []}, TypeError, "de.validate"),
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
