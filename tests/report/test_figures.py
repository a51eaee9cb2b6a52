"""The figures that show a study's data. They share the report's made-up study."""

import numpy as np
import pytest
from matplotlib.figure import Figure

from endopy.plots.associations import plot_associations
from endopy.plots.cohorts import plot_cohorts
from endopy.plots.feature_data import FeatureData, verdicts
from endopy.plots.files import save_figure
from endopy.plots.profiles import profiles
from endopy.plots.score import plot_score
from endopy.report import Score
from tests.plots.made_up import faults, words
from tests.report.conftest import LONG


def test_a_row_of_the_associations_holds_the_datas_own_numbers(stable, study):
    _, X, y = study
    shown = profiles(verdicts(stable, None), FeatureData(stable), 15, 5)
    table = stable.associations.set_index("feature")
    assert {row.feature for row in shown.rows} == set(table.index[table["supported"]])
    [row] = [row for row in shown.rows if row.feature == LONG]
    cases, controls = X[LONG][y == "Cirrhosis"], X[LONG][y != "Cirrhosis"]
    assert row.prevalence == [(cases > 0).mean(), (controls > 0).mean()]
    places, texts = zip(*reversed(shown.abundance_ticks), strict=True)
    scale = np.polyfit(places, np.log10([float(text[:-1]) / 100 for text in texts]), 1)
    assert np.polyval(scale, row.boxes[0][2]) == pytest.approx(np.log10(cases[cases > 0].median()), abs=0.04)
    assert float(row.estimate.text.split()[0]) == pytest.approx(np.exp(table.loc[LONG, "effect"]), rel=0.05)
    assert shown.effects.null < row.estimate.low < row.estimate.place < row.estimate.high


def test_the_associations_are_legible_and_set_apart_what_a_confounder_explains(stable, regression, noise):
    table = stable.associations
    table["explained_by"] = np.where(table["feature"] == LONG, "batch", "")
    figure = plot_associations(stable, associations=table)
    assert faults(figure) == []
    text = words(figure)
    assert text.index("Veillonella parvula") < text.index("Megasphaera micronuciformis")
    assert "explained by batch" in text
    assert "Difference (95% CI)" in words(plot_associations(regression))
    assert "supports no feature" in words(plot_associations(noise))


def test_the_cohorts_have_their_effects_and_heterogeneity(stable, cohorts):
    figure = plot_cohorts(stable, cohorts, max_features=2)
    assert faults(figure) == []
    for expected in ("North (n = 300)", "2.7 (1.6 to 4.5)", "All cohorts (n = 600)", "I² = 62%, p = 0.03"):
        assert expected in words(figure)


def test_the_score_is_a_curve_for_classes_and_dots_for_a_number(score, tmp_path):
    figure = plot_score(score, fig=Figure(), fit=True)
    assert faults(figure) == []
    assert "random forest: AUC 0.91 (95% CI 0.87 to 0.95) penalised linear model: AUC 0.85" in words(figure)
    for name in "ab":
        save_figure(figure, tmp_path / name)
    assert (tmp_path / "a.svg").read_bytes() == (tmp_path / "b.svg").read_bytes()
    number = Score("R²", 0.5, 0, "a test set", False, observed=[1, 5, 3], predicted=[2, 4, 3])
    assert plot_score(number).axes[0].lines[0].get_xydata().tolist() == [[2, 1], [3, 3], [4, 5]]
    with pytest.raises(ValueError, match="observed and predicted"):
        plot_score(Score("R²", 0.5, 0, "a test set", False))
    with pytest.raises(ValueError, match="observed has 2 values, and predicted 1"):
        Score("R²", 0.5, 0, "a test set", False, observed=[1, 5], predicted=[2])
