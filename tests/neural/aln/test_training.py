"""What training reaches, and what it guarantees."""

import numpy as np
import pytest
from scipy.optimize import lsq_linear

from endopy.neural.aln import ALN, kernels
from endopy.neural.aln.regression import Limits, fit_piece
from tests.neural.aln.cases import PROFIT_ADL, plain_value, profit, profit_rows, random_network, rms

each_seed = pytest.mark.parametrize("seed", range(10))


def fitted(seed, truth, box, n, noise, **options):
    """A model, fresh rows and their noise-free values."""
    rng = np.random.default_rng(seed)
    X, fresh = (rng.uniform(*np.transpose(box), (count, len(box))) for count in (n, 2000))
    model = ALN(**options, random_state=seed).fit(X, truth(*X.T) + rng.normal(0, noise, n))
    return model, fresh, truth(*fresh.T)


@pytest.mark.parametrize("seed", range(8))
def test_an_epoch_matches_the_plain_update(seed):
    rng = np.random.default_rng(seed)
    network = random_network(rng)
    shape = network.pieces.slopes.shape
    X, y, gain = rng.uniform(-1, 1, (80, shape[1])), rng.normal(size=80), 0.05
    floors, wmin, wmax = rng.uniform(0.01, 0.3, shape), -rng.random(shape), rng.random(shape)
    fast, fast_spreads = network.pieces.copy(), np.full(shape, 0.2)
    scratch = kernels.scratch(network.program)
    kernels.learn(X, y, gain, network.program, *fast, fast_spreads, floors, wmin, wmax, *scratch)

    w, c, cy = slow = network.pieces.copy()
    D = np.full(shape, 0.2)
    for x, target in zip(X, y, strict=True):
        value, k = plain_value(network.tree, slow, x)
        D[k] = np.maximum(D[k] + gain * ((x - c[k]) ** 2 - D[k]), floors[k])
        c[k] += gain * (x - c[k])
        cy[k] += gain * (target - cy[k])
        w[k] = np.clip(w[k] + gain * (target - value) * (x - c[k]) / D[k], wmin[k], wmax[k])
    for ours, plain in zip((*fast, fast_spreads), (*slow, D), strict=True):
        np.testing.assert_allclose(ours, plain, atol=1e-12)


@pytest.mark.parametrize("seed", range(30))
def test_a_piece_is_the_bounded_ridge_solution(seed):
    rng = np.random.default_rng(seed)
    n, d = rng.integers(3, 30), rng.integers(1, 9)
    X = rng.normal(size=(n, d)) + rng.normal(size=(n, 1))
    y, epsilons = X @ rng.normal(size=d) + rng.normal(size=n), rng.uniform(0.01, 1, d)
    wmin, wmax = rng.choice([-np.inf, -0.5, 0, 0.2], d), rng.choice([0.3, 1, np.inf], d)
    matrix = np.vstack([X - X.mean(axis=0), np.diag(epsilons)])
    wanted = np.append(y - y.mean(), epsilons * np.clip(0, wmin, wmax))
    expected = lsq_linear(matrix, wanted, (wmin, wmax), "bvls", tol=1e-14).x
    np.testing.assert_allclose(fit_piece(X, y, Limits(epsilons, wmin, wmax)).slopes, expected, atol=1e-6)


@each_seed
def test_profit(seed):
    X, y = profit_rows(seed)
    grid = np.linspace(0, 5, 501)[:, None]
    model = ALN.from_adl(PROFIT_ADL, max_epochs=1000, target_rms=250, random_state=seed).fit(X, y)
    assert model.converged_
    assert model.rms_ == pytest.approx(rms(model.predict(X), y))
    assert model.rms_ <= 250
    assert np.diff(model.predict(grid), 2).max() < 1e-9
    slopes = model.pieces().set_index("subaln")["slope x0"]
    assert slopes["aLowExp"].min() >= 0 >= slopes["aHighExp"].max()

    model.set_params(max_epochs=50, target_rms=0).fit(X, y)
    assert (model.n_iter_, model.converged_) == (50, False)
    assert rms(model.predict(grid), profit(grid)) <= 120


@each_seed
def test_absolute_value(seed):
    model, X, y = fitted(seed, np.abs, [(-1, 1)], 200, 0, tree="OR(2)", target_rms=0.001)
    assert rms(model.predict(X), y) <= 0.01


@each_seed
def test_sine(seed):
    options = {"tree": "OR(AND(4), 3)", "epsilons": {0: 0.05}, "target_rms": 0.03, "n_init": 5}
    model, X, y = fitted(seed, np.sin, [(0, 2 * np.pi)], 300, 0, **options)
    assert rms(model.predict(X), y) <= 0.06


@each_seed
def test_two_planes(seed):
    def truth(a, b):
        return np.minimum(2 * a + b, a / 2 + b / 4 + 0.9)

    rising = {0: (0.01, None), 1: (0.01, None)}
    model, X, y = fitted(seed, truth, [(0, 1), (0, 1)], 400, 0.05, tree="AND(4)", slope_bounds=rising)
    assert rms(model.predict(X), y) <= 0.025
    for j in (0, 1):
        others = np.column_stack([X[:, 1 - j], model.predict(X)])
        np.testing.assert_allclose(model.inverse(j).predict(others), X[:, j], atol=1e-9)


@each_seed
def test_defaults(seed):
    for truth, box, n in [(np.sin, [(0, 2 * np.pi)], 300), (np.multiply, [(-1, 1), (-1, 1)], 400)]:
        model, X, y = fitted(seed, truth, box, n, 0.05)
        assert model.score(X, y) >= 0.97


@pytest.mark.parametrize("simplify", [True, False])
def test_slope_bounds_hold_on_data_that_contradict_them(simplify):
    limits = {0: (0.1, None), 1: (-0.5, 0.25), 2: (0.7, 0.7)}
    options = {"slope_bounds": limits, "simplify": simplify, "max_epochs": 20}
    pieces = fitted(0, lambda a, b, c: 3 * b * b - a - c, [(-1, 1)] * 3, 200, 0.1, **options)[0].pieces()
    assert pieces["slope x0"].min() >= 0.1
    assert pieces["slope x1"].between(-0.5, 0.25).all()
    assert (pieces["slope x2"] == 0.7).all()


def test_the_default_finds_two_pieces_among_idle_inputs():
    model, X, y = fitted(0, lambda a, b, *_: np.minimum(3 * a, 1 + b), [(0, 1)] * 8, 600, 0.1)
    assert model.tree_ == "MIN(0, 1)"
    assert (model.monotonicity_.iloc[2:] == "constant").sum() >= 5
    assert rms(model.predict(X), y) < 0.03


def test_more_inputs_than_rows():
    model, X, y = fitted(0, lambda a, b, *_: 2 * a - b, [(0, 1)] * 120, 60, 0.1, max_epochs=20)
    assert model.score(X, y) > 0.9


def test_units_do_not_matter():
    X, y = profit_rows(0)
    plain = ALN(random_state=0).fit(X, y).predict(X)
    scaled = ALN(random_state=0).fit(X * 2.0**-30, y * 2.0**40).predict(X * 2.0**-30)
    np.testing.assert_allclose(scaled / 2.0**40, plain, rtol=1e-6)


def test_one_seed_gives_one_result():
    X, y = profit_rows(0)
    first, again, other = (ALN("AND(4)", random_state=seed).fit(X, y).predict(X) for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)


def test_a_warm_start_goes_on_from_the_weights():
    X, y = profit_rows(0)
    model = ALN("AND(4)", max_epochs=1, n_init=1, learning_rate=0.02, warm_start=True, random_state=0)
    errors = [model.fit(X, y).rms_ for _ in range(6)]
    assert errors == sorted(errors, reverse=True)
    assert errors[-1] < errors[0]
    with pytest.raises(ValueError, match="warm_start cannot change"):
        model.set_params(slope_bounds={0: (0, None)}).fit(X, y)


def test_ranges_warn_and_never_switch_a_piece_off():
    X, y = profit_rows(0)
    with pytest.warns(UserWarning, match=rf"{(X > 4).sum()} of 200 rows lie outside"):
        ALN("AND(2)", ranges={0: (None, 4)}).fit(X, y)
    far = {"far": {"tree": "AND(3)", "ranges": {0: (10, 11)}}}
    with pytest.warns(UserWarning, match="No row lies inside the ranges of far"):
        assert ALN("AND(far)", subalns=far, random_state=0).fit(X, y).rms_ < 260


def test_constant_columns_and_targets():
    X = np.column_stack([np.linspace(0, 1, 50), np.full(50, 0.1)])
    model = ALN("AND(2)", random_state=0).fit(X, 2 * X[:, 0])
    assert model.monotonicity_.tolist() == ["increasing", "constant"]
    flat = ALN(random_state=0).fit(X, np.full(50, 0.3))
    tree = flat.to_dtree()
    np.testing.assert_array_equal(type(tree).from_text(tree.to_text()).predict(X), 0.3)
