import numpy as np
import pandas as pd
import pytest

from endopy.study.forest import Ranks, Recipe, fit_forest
from endopy.study.leaks import leak_warnings
from endopy.study.score import LEVEL, chance_p_value, cross_validate, folds

RECIPE = Recipe(classify=True, select=0, seed=0, n_jobs=1)


def score(data, y, groups=None, recipe=RECIPE):
    return cross_validate(recipe, Ranks.of(data), y, groups, 30)


@pytest.mark.parametrize("select", [0, 2])
def test_the_forest_routes_the_users_values_as_it_did_their_ranks(select):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(80, 3)).round(1), columns=["a", "b", "gaps"])
    data = data.assign(tiny=1 + rng.random(80) * 1e-9, site=rng.choice(["north", "south", "west"], 80))
    data.loc[::7, ["gaps", "site"]] = np.nan
    y = ((data["tiny"] > 1 + 5e-10) & (data["site"] != "south")).to_numpy(int)
    recipe, ranks = Recipe(True, select, 0, 1, always=[2]), Ranks.of(data)
    grown = recipe.grow(ranks.cells, recipe.scaled(y), 20)
    assert list(grown.columns) == ([2, 3, 4] if select else [0, 1, 2, 3, 4])
    leaves = np.column_stack([tree.apply(ranks.cells[:, grown.columns]) for tree in grown.trees])
    np.testing.assert_array_equal(fit_forest(recipe, ranks, y, 20).apply(data), leaves)


@pytest.mark.parametrize("classify", [True, False])
def test_a_signal_beats_guessing_and_noise_does_not(classify):
    rng = np.random.default_rng(1)
    data = pd.DataFrame(rng.normal(size=(80, 6)))
    y = (data[0] > 0).to_numpy(int) if classify else 5 + data[0].to_numpy() * 1e-9
    real, shuffled = (score(data, each, recipe=Recipe(classify, 0, 0, 1)) for each in (y, rng.permutation(y)))
    assert real.value > 0.7
    assert not real.no_better_than_chance
    assert shuffled.no_better_than_chance


def test_selection_happens_inside_the_folds():
    data, y = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 1000))), np.arange(50) % 2
    recipe = Recipe(True, 15, 0, 1)
    selected_first = data[recipe.grow(Ranks.of(data).cells, recipe.scaled(y), 200).columns]
    assert not score(selected_first, y).no_better_than_chance
    assert score(data, y, recipe=recipe).no_better_than_chance


def test_threads_do_not_change_the_forest():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(1500, 16))).add_prefix("x")
    y = (data["x0"] > data["x1"]).to_numpy(int)
    one, two = (fit_forest(Recipe(True, 0, 0, jobs), Ranks.of(data), y, 6).nodes for jobs in (1, 2))
    np.testing.assert_array_equal(one.threshold, two.threshold)


def test_groups_keep_a_forest_from_scoring_by_knowing_the_subject():
    rng = np.random.default_rng(2)
    subject = np.repeat(np.arange(24), 5)
    data = pd.DataFrame(rng.normal(size=(24, 20))[subject] + rng.normal(0, 0.1, (120, 20)))
    y = subject % 2
    assert score(data, y).value > 0.95
    assert score(data, y, subject).no_better_than_chance
    for train, test in folds(y, subject, True, 0):
        assert not set(subject[train]) & set(subject[test])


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
