"""The table of pairs: what it holds, and what it must not depend on."""

import os

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from sklearn.ensemble import RandomForestClassifier

import endopy
from endopy.evidence import source
from tests.evidence.studies import draw, normal, pairs


@pytest.fixture(scope="module")
def study():
    rng, X = normal(0)
    y = X.a * X.b + 2 * (X.c > 0) * (X.d > 0.3) * (X.e < 0) + rng.standard_normal(len(X))
    return X.mask(rng.random(X.shape) < [0.1, 0, 0, 0, 0.1, 0.1]), y


def test_cells_are_those_of_the_printed_tests(study):
    X, y = study
    frame = pairs(X, y)
    assert frame.context.ne("").any()
    for row in frame.itertuples():
        inside = X[[row.x, row.y]].notna().all(axis=1) & (X.eval(row.context) if row.context else True)
        for first, second in np.ndindex(2, 2):
            cell = inside & (X.eval(row.x_test) == first) & (X.eval(row.y_test) == second)
            assert getattr(row, f"n_{first}{second}") == cell.sum()
            assert getattr(row, f"mean_{first}{second}") == pytest.approx(y[cell].mean())


@pytest.mark.parametrize("classes", [False, True])
@pytest.mark.parametrize("sign", [-1, 1])
def test_the_effect_is_the_double_difference(classes, sign):
    rng, X = normal(1, 3000, "ab")
    X = (X > 0).astype(float)
    signal = 2 * sign * X.a * (1 - X.b)
    row = pairs(X, draw(rng, signal) if classes else 100 * (signal + rng.standard_normal(3000))).iloc[0]
    means = row[["mean_00", "mean_01", "mean_10", "mean_11"]].to_numpy(float)
    assert row.effect == pytest.approx((logit(means) if classes else means) @ [1, -1, -1, 1], rel=0.02)
    counts = row[["n_00", "n_01", "n_10", "n_11"]].to_numpy(float)
    error = np.sqrt((1 / (counts * means * (1 - means)) if classes else 100**2 / counts).sum())
    assert row.effect_high - row.effect_low == pytest.approx(2 * 1.96 * error, rel=0.1)
    assert row.scale == ("log odds" if classes else "target")


@pytest.mark.parametrize("classes", [False, True])
@pytest.mark.parametrize("most", [400, 10_000])
def test_order_does_not_matter(study, classes, most, monkeypatch):
    monkeypatch.setattr(source, "MAX_ROWS", most)
    X, y = study[0], (study[1] > 0 if classes else study[1]).to_numpy()
    rows = np.random.default_rng(0).permutation(len(y))
    pd.testing.assert_frame_equal(pairs(X, y), pairs(X.iloc[rows, ::-1], y[rows]), rtol=1e-9)


@pytest.mark.parametrize("unit", [1e-30, -3.7, 1e30])
def test_units_do_not_matter(study, unit):
    X, y = study
    one, other = pairs(X, y), pairs(X, unit * (y + 50))
    same = ["x", "y", "strength", "supported", "x_test", "y_test", "context"]
    pd.testing.assert_frame_equal(one[same], other[same], rtol=1e-4)
    np.testing.assert_allclose(one.effect * unit, other.effect, rtol=1e-4)


def test_rows_are_the_pairs_of_the_branches(study):
    frame = pairs(*study, held=["abc", "cf", "e"])
    assert set(frame.x + frame.y) == {"ab", "ac", "bc", "cf"}
    assert frame.strength.is_monotonic_decreasing
    assert pairs(*study, held=["a", "b"]).columns.equals(frame.columns)


@pytest.mark.parametrize(("dummy_var", "partner"), [("site", "site"), (None, "siteb")])
def test_one_hot_columns(dummy_var, partner):
    rng, X = normal(2, columns="abc")
    X = X.join(pd.get_dummies(rng.choice(list("abc"), len(X)), prefix="site", prefix_sep="", dtype=float))
    y = draw(rng, 5 * X.siteb * np.sign(X.a))
    model = RandomForestClassifier(10, max_depth=4, random_state=0).fit(X, y)
    frame = endopy.model2de(model, "rf", X, y, dummy_var=dummy_var).interactions
    assert frame.loc[frame.supported, ["x", "y"]].to_numpy().tolist() == [["a", partner]]


@pytest.mark.parametrize("seed", range(int(os.environ.get("ENDOPY_FUZZ", 60))))
@pytest.mark.filterwarnings("error")
def test_awkward_tables(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.choice([3, 17, 30, 80, 300]))
    kinds = [
        lambda: rng.standard_normal(n) * 10.0 ** rng.choice([-300, 0, 300]),
        lambda: rng.standard_cauchy(n) ** 3,
        lambda: rng.integers(rng.integers(1, 12), size=n) * 1.0,
        lambda: rng.random(n) * (rng.random(n) < 0.2),
        lambda: np.where(rng.random(n) < rng.random(), rng.choice([np.nan, np.inf]), rng.random(n)),
        lambda: pd.Categorical.from_codes(rng.integers(-1, rng.choice([2, 4, 40]), size=n), range(40)),
    ]
    X = pd.DataFrame({name: kinds[rng.integers(len(kinds))]() for name in "abcde"[: rng.integers(2, 6)]})
    high = X.apply(
        lambda column: column.astype(float) > column.astype(float).dropna().sort_values()[: n // 2].max()
    )
    signal = (high.a ^ high.b).to_numpy() + rng.choice([0, 0.3, 3]) * rng.standard_normal(n)
    y = [signal > 0.5, signal > 2, signal, signal * (rng.random(n) < 0.1)][rng.integers(4)]
    frame = pairs(X, y, groups=[None, rng.integers(rng.integers(1, 40), size=n)][rng.integers(2)])
    assert (np.isfinite(frame.strength) & (frame.strength >= 0) & frame.q_value.between(0, 1)).all()
    tested = frame[frame.x_test != ""]
    assert (tested.filter(regex="^n_") > 0).all(axis=None)
    assert (tested.effect_low <= tested.effect).all()
    assert frame.supported.sum() == tested.supported.sum()
