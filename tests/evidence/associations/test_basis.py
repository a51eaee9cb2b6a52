"""The covariates' basis against slow twins."""

import numpy as np
import pytest

from endopy.evidence.associations import basis
from endopy.evidence.sample import MIN_CELL


def left_of(y, columns):
    return y - np.linalg.lstsq(columns.T, y, rcond=1e-9)[0] @ columns


@pytest.mark.parametrize("seed", range(5))
def test_the_basis_spans_its_columns_once(seed):
    rng = np.random.default_rng(seed)
    x, y = rng.random((2, 500))
    columns = np.maximum(x - np.linspace(0, 0.95, 24)[:, None], 0) ** 2
    padded = np.vstack([columns * 10.0 ** rng.integers(-9, 9, (24, 1)), columns[3] - columns[7], 0 * x])
    found = basis.orthonormal(padded)
    np.testing.assert_allclose(found @ found.T, np.eye(24), atol=1e-12)
    np.testing.assert_allclose(y - (found @ y) @ found, left_of(y, columns), atol=1e-7)


def test_zeros_span_nothing():
    assert basis.orthonormal(np.zeros((3, 10))).shape == (0, 10)


@pytest.mark.parametrize("seed", range(5))
def test_the_steps_are_those_of_a_search_of_every_cut(seed):
    rng = np.random.default_rng(seed)
    x = rng.integers(40, size=200).astype(float)
    y = 4.0 * (x > 10) - 3 * (x > 30) + rng.normal(size=200)
    columns = smooth = basis.orthonormal(np.array([np.ones(200), x, rng.random(200)]))
    steps = [x > cut for cut in np.unique(x) if min((x > cut).sum(), (x <= cut).sum()) >= MIN_CELL]
    for _ in range(basis._MOST_STEPS):
        squares, tried = np.sum(left_of(y, columns) ** 2), [np.vstack([columns, step]) for step in steps]
        gains = [squares - np.sum(left_of(y, one) ** 2) for one in tried]
        if max(gains) > basis._STEP_CHI2 * squares / (200 - len(columns)):
            columns = tried[np.argmax(gains)]
    found = np.vstack([smooth, basis._steps(x, y, smooth)])
    assert len(found) == len(columns) >= 5
    np.testing.assert_allclose(y - (found @ y) @ found, left_of(y, columns), atol=1e-9)
