"""The profile of a pair, and its figure."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import endopy
from endopy.result.profile import pair_profile
from tests.evidence.studies import flip, normal


def explain(X, y, **options):
    kind = RandomForestClassifier if np.asarray(y).dtype == bool else RandomForestRegressor
    forest = kind(8, max_depth=5, max_features=None, random_state=0).fit(X, y)
    return endopy.model2de(forest, "rf", X, y, **options)


@pytest.fixture(scope="module")
def day():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"hour": rng.integers(24, size=2000), r"$\w$": rng.integers(2, size=2000)})
    y = 5 * X[r"$\w$"] * X.hour.isin([8, 17]) + np.sin(X.hour / 8) + rng.standard_normal(2000)
    return X, y, explain(X, y)


def test_the_plot_shows_both_peaks(day):
    X, y, de = day
    ax = de.plot_interaction("hour", r"$\w$")
    ax.figure.canvas.draw()
    drawn = np.array([line.get_ydata() for line in ax.lines], float)
    np.testing.assert_allclose(drawn, y.groupby([X[r"$\w$"], X.hour]).mean().unstack())
    assert sorted(np.argsort(drawn[1])[-2:]) == [8, 17]
    assert (ax.get_xlabel(), "Supported" in ax.get_title("left")) == ("hour", True)
    assert de.plot_interaction(r"$\w$", "hour__High", ax=ax) is ax


def test_small_cells_are_left_out(day):
    de = day[2]
    whole, kept = (
        pair_profile(de._content, de.interactions, "hour", r"$\w$", least).table for least in (1, 40)
    )
    assert whole.n.sum() == 2000
    assert 0 < len(kept) == (whole.n >= 40).sum() < len(whole)


def test_a_loaded_result_draws_the_same(day, tmp_path):
    de = day[2]
    before = de.plot_interaction("hour", r"$\w$")
    de.save(tmp_path / "day.endopy")
    after = endopy.load(tmp_path / "day.endopy").plot_interaction("hour", r"$\w$")
    np.testing.assert_array_equal(before.lines[1].get_ydata(), after.lines[1].get_ydata())


def test_a_result_of_format_1_draws():
    de = endopy.load(Path(__file__).parents[1] / "data" / "format-1" / "result.endopy")
    row = de.interactions.iloc[0]
    assert len(de.plot_interaction(row.x, row.y).lines) >= 2


def test_a_triple_shows_both_sides_of_the_third():
    rng, X = normal(0, 1000, "abc")
    X = (X > 0).astype(float)
    de = explain(X, flip(rng, X.sum(axis=1) % 2 == 1, 0.05))
    ax = de.plot_interaction("a", "b")
    slopes = {(line.get_linestyle(), line.get_color()): np.diff(line.get_ydata())[0] for line in ax.lines}
    assert sorted(np.round(list(slopes.values()))) == [-1, -1, 1, 1]
    assert "triple with c" in ax.get_title("left")


def test_absence_gets_a_bin_of_its_own():
    rng, X = normal(1, 600, "ab")
    X = np.exp(X) * (rng.random(X.shape) < 0.6)
    de = explain(X, 3.0 * (X.a > 0) * (X.b > 0) + rng.standard_normal(600))
    table = pair_profile(de._content, de.interactions, "a", "b").table
    assert table.n[table.bin == "0"].sum() == (X.a == 0).sum()
    assert table.n.sum() == 600


def test_the_plot_explains_what_it_cannot_draw():
    rng, X = normal(0, columns="abcd")
    rules = pd.DataFrame({"condition": ["X[,1]>0 & X[,2]>0", "X[,3]>0"], "n": 1})
    y = X.a + X.c + rng.standard_normal(len(X))
    de = endopy.model2de(None, data=X.assign(b=X.a), target=y, rules=rules, prune=False, filter=False)
    for x, other, message in [
        ("a", "a", "both 'a'"),
        ("a", "cc", "Did you mean 'c'"),
        ("a", "c", "No branch"),
    ]:
        with pytest.raises(ValueError, match=message):
            de.plot_interaction(x, other)
    assert "could not be tested" in de.plot_interaction("a", "b").texts[0].get_text()
