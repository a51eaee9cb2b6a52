"""The kernels and the fits, against plain twins."""

from itertools import product

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import logsumexp

from endopy.evidence.additive import _best_step
from endopy.evidence.associations.sums import POWERS, power_sums
from endopy.evidence.family import JUMP_VARIANCE, Binomial, Gaussian
from endopy.evidence.fit import fit_terms, ridge
from endopy.evidence.interactions.grid import TESTS, Grid
from endopy.evidence.interactions.scan import CHI2, EVIDENCE, MOST_LIFT, scan
from endopy.evidence.sample import ABOVE, CURVE, MIN_CELL, Atom, Feature, Sample


def fitted(seed, classes, label_noise=(0.0, 0.0)):
    rng = np.random.default_rng(seed)
    values = np.vstack([rng.standard_normal((2, 300)), rng.integers(4, size=300), rng.integers(2, size=300)])
    y = values[0] * values[1] + values[0] + rng.standard_normal(300)
    values[1, :30] = np.nan
    features = [Feature.of(row, i != 2) for i, row in enumerate(values)]
    sample = Sample(
        features, 1.0 * (y > 0) if classes else y, Binomial(label_noise) if classes else Gaussian(), None, 4
    )
    return fit_terms(sample, [(), (Atom(0, CURVE),)]).plus([(Atom(1, ABOVE, 100), Atom(3, ABOVE))])


def plain_scan(grid, fit, j, k, rows):
    """Each product's log Bayes factor and statistic, by least squares on the rows."""
    rows = [row for row in rows if all(grid.bins[i, row] < grid.sizes[i, 0] for i in (j, k))]
    w, r, classes = fit.weights[rows], fit.residuals[rows], not fit.sample.family.least_squares
    steady, spread = (1 / JUMP_VARIANCE, JUMP_VARIANCE) if classes else (0, 3)

    def given(column, *others):
        basis = np.column_stack([np.ones(len(rows)), *others])
        rest = column - basis @ np.linalg.solve(
            basis.T * w @ basis + 1e-9 * np.eye(len(others) + 1), basis.T * w @ column
        )
        return rest @ r, w @ rest**2

    def lanes(i):
        for lane in np.flatnonzero(grid.flat[i]):
            column = grid.basis[i, grid.bins[i, rows], lane]
            score, information = given(column)
            information += steady + 1e-9
            factor = np.exp(score**2 / information / fit.noise / 2) / np.sqrt(1 + spread * information)
            share = grid.flat[i, lane] * (1 + 1 / (1 / factor + 1 / MOST_LIFT))
            sides = np.array([1 - column, column]) if lane <= TESTS else np.full((2, len(rows)), 0.5)
            yield column, share, sides, 1 if lane <= TESTS else 4

    for (f, share_f, sides_f, unit_f), (g, share_g, sides_g, unit_g) in product(lanes(j), lanes(k)):
        counts, unit = sides_f @ sides_g.T, unit_f * unit_g
        if counts.min() >= MIN_CELL:
            score, information = given(f * g, f, g)
            information += steady * unit
            skew = max(0, 1 - 4 * information / unit * (1 / counts).sum()) / 3 if classes else 0
            chi2 = score**2 / fit.noise / (information + skew * abs(score))
            yield chi2 / 2 + np.log(share_f * share_g / np.sqrt(1 + spread * information / unit)), chi2


@pytest.mark.parametrize("classes", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_scan(seed, classes):
    fit = fitted(seed, classes)
    grid, pairs = Grid(fit.sample), np.column_stack(np.triu_indices(4, 1))
    rows = np.arange(0, 300, seed + 1, dtype=np.uint32)
    for (j, k), found in zip(pairs, scan(grid, fit, pairs, rows, grid.flat), strict=True):
        factors, chi2 = np.array(list(plain_scan(grid, fit, j, k, rows))).T
        assert found[[EVIDENCE, CHI2]] == pytest.approx(
            [logsumexp(factors), chi2[factors.argmax()]], abs=1e-5
        )


@pytest.mark.parametrize("index", range(4))
def test_best_step(index):
    fit, out = fitted(index, True), np.empty(2)
    feature, total = fit.sample.features[index], fit.weights.sum()
    _best_step(
        feature.codes, feature.size, feature.ordered, fit.weights, fit.residuals, np.empty((301, 3)), out
    )
    gains = []
    for code in range(feature.size):
        rows = feature.codes <= code if feature.ordered else feature.codes == code
        w = fit.weights[rows].sum()
        gains.append(
            fit.residuals[rows].sum() ** 2
            / (w * (1 - w / total) + 0.1)
            * (MIN_CELL <= rows.sum() <= 300 - MIN_CELL)
        )
    assert out == pytest.approx([max(gains), np.argmax(gains)])


@pytest.mark.parametrize(("classes", "label_noise"), [(False, (0, 0)), (True, (0, 0)), (True, (0.1, 0.03))])
def test_fits_reach_the_minimum(classes, label_noise):
    whole = fitted(0, classes, label_noise)
    for fit in whole, whole.only([0, 2]), whole.among(np.arange(100)):
        x, penalty = fit.sample.matrix(fit.terms), ridge(fit.sample, fit.terms)

        def deviance(beta, x=x, penalty=penalty, sample=fit.sample):
            return sample.weights @ sample.family.deviances(sample.y, beta @ x) + penalty @ beta**2

        assert fit.deviance == pytest.approx(minimize(deviance, np.zeros(len(x))).fun, abs=0.05)


@pytest.mark.parametrize(("rows", "terms"), [(1, 1), (37, 3), (5000, 1), (4096, 5)])
def test_power_sums(rows, terms):
    rng = np.random.default_rng(rows)
    h, x, weights = (rng.standard_normal((count, rows)) for count in (3, terms, len(POWERS)))
    slopes = rng.standard_normal((3, terms))
    left = h - slopes @ x
    expected = [left**power @ own for power, own in zip(POWERS, weights, strict=True)]
    np.testing.assert_allclose(power_sums(h, slopes, x, weights), expected)
    np.testing.assert_allclose(h, left)
