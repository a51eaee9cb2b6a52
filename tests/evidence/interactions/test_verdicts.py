"""What is called an interaction, and what is not."""

import numpy as np
import pandas as pd
import pytest

from endopy.evidence import source
from tests.evidence.studies import draw, flip, normal, pairs, supported


def test_a_product_beside_strong_correlated_curves():
    rng, X = normal(0, r=0.7)
    y = 3 * X.a**2 + 3 * np.sin(2 * X.b) + np.exp(X.c) + X.d * X.f + rng.standard_normal(len(X))
    assert supported(X, y) == {"df"}


@pytest.mark.parametrize("noise", [0, 0.1])
def test_gates(noise):
    rng, X = normal(1)
    assert supported(X, flip(rng, (X.a > 0) & (X.b > 0), noise)) == {"ab"}
    assert supported(X, flip(rng, (X.a > 0) ^ (X.b > 0), noise)) == {"ab"}
    assert supported(X, flip(rng, (X.a > 0) ^ (X.b > 0) ^ (X.c > 0), noise)) == {"ab", "ac", "bc"}


def test_a_pair_within_one_level_names_it():
    rng, X = normal(2, 900)
    X["site"] = rng.choice(["gut", "skin", "= mouth > 1"], len(X))
    frame = pairs(X, 2 * X.a * X.b * (X.site == "= mouth > 1") + rng.standard_normal(len(X)))
    called = frame[frame.supported].set_index(["x", "y"])
    assert set(called.index) == {("a", "b"), ("a", "site"), ("b", "site")}
    assert called.loc[("a", "b"), ["context", "context_feature"]].tolist() == ["site = = mouth > 1", "site"]


def test_an_effect_that_differs_between_two_sets_of_levels():
    rng, X = normal(14, 800, r=0.7)
    codes = rng.integers(16, size=len(X))
    X["site"] = [f'"{code:02}", left' for code in codes]
    noise = rng.standard_normal(16)[codes] + rng.standard_normal(len(X))
    frame = pairs(X, 0.4 * X.b * np.where(codes % 2, 1, -1) + noise)
    assert frame.loc[frame.supported, ["x", "y"]].to_numpy().tolist() == [["b", "site"]]
    assert frame.n_01[0] + frame.n_11[0] == (codes % 2 == 0).sum()
    assert frame.effect_high[0] < 0
    assert not supported(X, X.b + noise)


def test_a_weak_gate_outranks_effects_that_add_up():
    rng, X = normal(15, 200)
    X = (X > 0).astype(float)
    frame = pairs(X, X.a * X.b + X.c + X.d + rng.standard_normal(200))
    assert frame.x[0] + frame.y[0] == "ab"
    assert frame.strength[0] > 3 * frame.strength[1]


def test_one_gate_or_another():
    for seed in range(5):
        rng, X = normal(seed, 300)
        frame = pairs(X, flip(rng, (X.a > 0) & (X.b > 0) | (X.c > 0) & (X.d < 0), 0.05))
        assert set(frame.x[:2] + frame.y[:2]) == {"ab", "cd"}


ADDITIVE = {
    "saturating": lambda rng, X: draw(rng, 3 * (X.a > 0) + 3 * (X.c > 0) + 2 * X.e - 5),
    "rare class": lambda rng, X: draw(rng, X.a + X.b - 4),
    "wrong labels": lambda rng, X: flip(rng, X.a + X.c - X.e > 0.5, 0.07),
    "added risks": lambda rng, X: rng.random(len(X)) < 0.01 + 0.5 * (X.a > 0) + 0.3 * (X.f > 0),
    "uneven noise": lambda rng, X: X.a + X.b + np.exp(X.a + X.d) * (rng.exponential(size=len(X)) - 1),
    "wild noise": lambda rng, X: X.a + X.b + rng.standard_cauchy(len(X)),
    "no noise": lambda rng, X: X.a**2 + np.exp(X.b) + (X.c > 0.3) + np.sin(2 * X.d),
}


@pytest.mark.parametrize("name", ADDITIVE)
def test_effects_that_add_up(name):
    calls = 0
    for seed in range(5):
        rng, X = normal(seed, 2000, r=0.6)
        calls += bool(supported(X, ADDITIVE[name](rng, X)))
    assert calls <= 1


def test_wrong_labels_do_not_hide_an_interaction():
    rng, X = normal(3, 1000)
    assert supported(X, flip(rng, X.a + X.b + 1.5 * X.d * X.e > 0, 0.1)) == {"de"}


def test_one_wild_target_hides_nothing():
    rng, X = normal(4)
    y = (X.a * X.b + rng.standard_normal(len(X))).to_numpy(copy=True)
    y[0] = 1e12
    assert supported(X, y) == {"ab"}


def test_copied_rows_are_no_evidence():
    rng, X = normal(5, 200)
    y, rows = draw(rng, np.zeros(200)), np.r_[np.arange(200), rng.integers(200, size=800)]
    np.testing.assert_allclose(pairs(X.iloc[rows], y[rows]).strength, pairs(X, y).strength)


def test_equal_rows_of_few_columns_are_evidence():
    rng, X = normal(6, columns="abc")
    X = (X > 0).astype(float)
    assert supported(X, flip(rng, X.a != X.b, 0.2)) == supported(X, X.a != X.b) == {"ab"}


@pytest.mark.parametrize("classes", [False, True])
def test_subjects_count_once(classes):
    rng, traits = normal(7, 50)
    who = np.repeat(np.arange(50), 12)
    X = traits.iloc[who] + 0.1 * rng.standard_normal((600, 6))
    y = rng.standard_normal(50)[who] + 0.1 * rng.standard_normal(600)
    y = y > 0 if classes else y
    assert supported(X, y)
    assert not supported(X, y, groups=who)


def test_an_interaction_among_subjects_is_found():
    rng, X = normal(8)
    who = np.arange(600) // 10
    assert supported(X, X.a * X.b + rng.standard_normal(60)[who], groups=who) == {"ab"}


def test_missing_values():
    rng, X = normal(9, 1500, r=0.8)
    y = 3 * X.a + 3 * X.b + X.d * X.f + rng.standard_normal(len(X))
    assert supported(X.mask(rng.random(X.shape) < 0.15), y) == {"df"}


def test_a_near_twin_makes_the_pair_doubtful():
    rng, X = normal(10, 300)
    y = 0.5 * X.a * X.b + rng.standard_normal(300)
    assert supported(X, y) == {"ab"}
    frame = pairs(X.assign(c=X.a + 0.02 * X.c), y)
    assert set(frame.x[:2] + frame.y[:2]) == {"ab", "bc"}
    assert not frame.supported.any()


def test_equal_and_mirrored_columns_share_a_verdict():
    rng, X = normal(11)
    X = X.assign(a=1.0 * (X.a > 0), c=1.0 * (X.a <= 0))
    y = 2 * X.a * X.b + rng.standard_normal(len(X))
    effects = pairs(X, y).set_index(["x", "y"]).effect
    assert supported(X, y) == {"ab", "bc"}
    assert effects["a", "b"] == -effects["b", "c"] > 0
    assert supported(X, y, held=["bc", "ad"]) == {"bc"}


def test_a_long_table_is_thinned_but_keeps_a_rare_class(monkeypatch):
    monkeypatch.setattr(source, "MAX_ROWS", 600)
    rng, X = normal(12, 20_000)
    frame = pairs(X, draw(rng, 3 * ((X.a > 0) == (X.b > 0)) - 7))
    assert frame.supported.tolist() == [True] + [False] * 14
    assert frame.filter(regex="^n_").iloc[0].sum() == 20_000


def test_a_wide_table():
    rng = np.random.default_rng(13)
    X = pd.DataFrame(rng.random((200, 1200)) * (rng.random((200, 1200)) < 0.1)).add_prefix("t")
    X[["a", "b"]] = rng.standard_normal((200, 2))
    held = [*(["a", "b", f"t{i}"] for i in range(5)), *(X.columns[i : i + 3] for i in range(1199))]
    assert supported(X, X.a * X.b + 0.5 * rng.standard_normal(200), held=held) == {"ab"}
