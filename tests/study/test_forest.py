import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import RidgeCV
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.tree import DecisionTreeRegressor

from endopy._utils.workers import Workers
from endopy.study.bins import MISSING, Bins
from endopy.study.design import Design
from endopy.study.forest import Recipe
from endopy.study.growing import Shape, grow, predict
from endopy.study.leaks import leak_warnings
from endopy.study.linear import PENALTIES, ridge
from endopy.study.outcome import Classes, Number
from endopy.study.score import LEVEL, Scorer, chance_p_value, folds, scored

CLASSES, NUMBER = Classes("y", "ill", ("well",)), Number("y")


def score(data, y, outcome=CLASSES, select=0, n_jobs=1):
    nothing = pd.DataFrame(index=data.index)
    design = Design(None, None, False, nothing, nothing)
    scorer = Scorer(Recipe(outcome, 30, select, 0), Bins.of(data), y, y, design, Workers(n_jobs))
    return scorer.cross_validate(nothing).score


@pytest.mark.parametrize("seed", range(6))
def test_a_tree_fits_its_rows_as_scikit_learns_does(seed):
    rng = np.random.default_rng(seed)
    values = np.where(rng.random((300, 4)) < 0.1 * (seed % 2), np.nan, rng.integers(0, 40, (300, 4)))
    y = rng.normal(size=300) + np.nan_to_num(values[:, 0], nan=seed * 9) / 20
    bins, rows = Bins.of(pd.DataFrame(values)), np.arange(300)
    ours = predict(bins.cells, rows, grow(bins.cells, y, rows[None], np.arange(4), Shape(4, 3, 5), seed))
    twin = DecisionTreeRegressor(max_depth=3, min_samples_leaf=5).fit(values, y)
    np.testing.assert_allclose(ours, twin.predict(values))


def test_ridge_is_scikit_learns():
    rng = np.random.default_rng(0)
    terms = rng.normal(size=(40, 60))
    terms -= terms.mean(axis=0)
    y = terms[:, :9].sum(axis=1) + rng.normal(size=40)
    np.testing.assert_allclose(ridge(terms, y - y.mean())[0], RidgeCV(PENALTIES).fit(terms, y).coef_)


def test_bins_keep_the_order_and_tell_absence_from_a_trace():
    values = np.r_[np.zeros(50), np.logspace(-12, 0, 500), np.nan]
    cells = Bins.of(pd.DataFrame({"x": values})).cells[0]
    assert (cells[49], cells[50], cells[-2], cells[-1]) == (0, 1, MISSING - 1, MISSING)
    assert set(np.diff(cells)) == {0, 1}


@pytest.mark.parametrize("select", [0, 2])
def test_the_forest_predicts_from_the_users_values_as_from_their_bins(select):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(80, 3)).round(1), columns=["a", "b", "gaps"])
    data = data.assign(tiny=1 + rng.random(80) * 1e-9, site=rng.choice(["north", "south", "west"], 80))
    data.loc[::7, ["gaps", "site"]] = np.nan
    y = ((data["tiny"] > 1 + 5e-10) & (data["site"] != "south")).to_numpy(int)
    recipe, bins, rows = Recipe(CLASSES, 20, select, 0, always=[2]), Bins.of(data), np.arange(80)
    grown = recipe.grow(bins, y, rows, np.arange(5), Workers())
    assert sorted(grown.columns) == ([2, 3, 4] if select else [0, 1, 2, 3, 4])
    shares = recipe.fit(bins, y, np.arange(5), Workers()).predict_proba(data)
    np.testing.assert_allclose(shares[:, 1], predict(bins.cells, rows, grown.splits), atol=1e-12)


@pytest.mark.parametrize("outcome", [CLASSES, NUMBER])
def test_a_signal_beats_guessing_and_noise_does_not(outcome):
    rng = np.random.default_rng(1)
    data = pd.DataFrame(rng.normal(size=(80, 6)))
    y = (data[0] > 0).to_numpy(int) if outcome.classify else 5 + data[0].to_numpy() * 1e-9
    real, shuffled = (score(data, each, outcome) for each in (y, rng.permutation(y)))
    assert 0.6 < real.low <= real.value <= real.high
    assert real.value == pytest.approx((roc_auc_score if outcome.classify else r2_score)(y, real.predicted))
    assert real.beside[0].value > 0.9
    assert not real.no_better_than_chance
    assert shuffled.no_better_than_chance


@pytest.mark.parametrize(("outcome", "truth"), [(CLASSES, 0.7602), (NUMBER, 0.5)])
def test_the_interval_covers_the_score_when_subjects_repeat(outcome, truth):
    rng, subject, covered = np.random.default_rng(5), np.repeat(np.arange(80), 3), []
    for _ in range(200):
        signal = np.arange(80) % 2 if outcome.classify else rng.normal(size=80)
        noisy = signal + rng.normal(size=80)
        y, predicted = (signal, noisy) if outcome.classify else (noisy, signal)
        result = scored(outcome, y[subject], predicted[subject], subject, "", "")
        covered.append(result.low < truth < result.high)
    assert 0.9 < np.mean(covered) < 0.99


def test_selection_happens_inside_the_folds():
    data, y = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 1000))), np.arange(50) % 2
    grown = Recipe(CLASSES, 200, 15, 0).grow(Bins.of(data), y, np.arange(50), np.arange(1000), Workers())
    assert not score(data[grown.columns], y).no_better_than_chance
    assert score(data, y, select=15).no_better_than_chance


def test_threads_do_not_change_the_forest():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 16))).add_prefix("x")
    y = (data["x0"] > data["x1"]).to_numpy(int)
    recipe, bins = Recipe(CLASSES, 120, 0, 0), Bins.of(data)
    one, two = (recipe.fit(bins, y, np.arange(16), Workers(jobs)).nodes for jobs in (1, 2))
    np.testing.assert_array_equal(one.threshold, two.threshold)


def test_folds_keep_subjects_whole_and_spread_the_classes():
    subject = np.repeat(np.arange(25), 3)
    y = (subject < 10).astype(int)
    parts = folds(y, subject, np.zeros(75), np.random.default_rng(0))
    assert sorted(np.concatenate([test for _, test in parts])) == list(range(75))
    for train, test in parts:
        assert not set(subject[train]) & set(subject[test])
        assert y[test].sum() == 6


def test_the_test_against_guessing_holds_its_level_for_cross_validated_predictions():
    """A linear rule left out one sample at a time has the dependence of any cross-validation."""
    rng = np.random.default_rng(3)
    values = rng.normal(size=(60, 300))
    similarity = values @ values.T
    np.fill_diagonal(similarity, 0)
    labels = [rng.permutation(np.arange(60) % 2) for _ in range(1000)]
    p_values = np.array([chance_p_value(y, similarity @ (y - 0.5), None) for y in labels])
    assert LEVEL / 4 < (p_values <= LEVEL).mean() < 1.5 * LEVEL


def test_features_that_give_the_outcome_away_are_named():
    rng = np.random.default_rng(4)
    y = np.arange(60) % 2
    data = pd.DataFrame({"age": rng.normal(size=60) + y, "sex": rng.choice(["f", "m"], 60)})
    data["pathogen"] = y * (rng.random(60) < 0.7)
    assert leak_warnings(data, y, True, ["pathogen"]) == []
    data["copy"], data["ward"] = -y + rng.random(60) / 2, np.where(y, "liver", "home")
    data["score"] = np.where(y, rng.random(60), np.nan)
    data["cause"] = np.where(y * (np.arange(60) < 40), "virus", "no")
    perfect, measured, marked = leak_warnings(data, y, True, ["pathogen"])
    assert "'copy', 'ward' by itself" in perfect
    assert measured.startswith("'score'")
    assert marked.startswith("'cause'")
    assert (
        "'log'"
        in leak_warnings(data.assign(log=np.exp(data["age"]))[["log"]], data["age"].to_numpy(), False, [])[0]
    )
