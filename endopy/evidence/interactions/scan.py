"""A quick score test of many pairs of features, from two-way histograms of a fit's residuals.

For a basis function `f` of one feature and `g` of the other, let `h` be their product less its weighted projection
on 1, `f` and `g`. With residuals `r`, weights `w` and dispersion `d`, the score is `U = sum(h r)`, the information
`I = sum(w h^2)`, and the statistic `chi2 = U^2 / (d I)`. Under a normal prior of variance `v` on the coefficient,
the Bayes factor is about `exp(chi2 / 2) / sqrt(1 + v I / d)`. A pair's is the mean of these over all `f` and `g`,
weighted by their prior shares.
"""

import numpy as np

from endopy._utils.jit import bare_kernel, inline
from endopy._utils.vectors import add_counted, add_multiple
from endopy.evidence.fit import Fit
from endopy.evidence.interactions.grid import FIRST_CURVE, LANES, TESTS, Grid
from endopy.evidence.sample import MIN_CELL

EVIDENCE, CHI2, FIRST, SECOND, FIRST_TEST, SECOND_TEST, EFFECT, VARIANCE, WIDTH = range(9)
"""The columns of a scan: the log Bayes factor; the statistic of its largest term, and that term's two lanes;
the lanes of the best two tests, and their double difference with its variance."""

# The most by which a feature's own effect can raise its odds of interacting; tuned.
MOST_LIFT = 20.0
# The variance of a test that halves the rows, as against 1 for a standardized curve.
TEST_VARIANCE = 0.25
# A product is collinear with its factors when less than this share of its square is left.
_COLLINEAR = 1e-7
# A log Bayes factor that is safe to exponentiate.
_SAFE_LOG = 200


def scan(grid: Grid, fit: Fit, pairs: np.ndarray, rows: np.ndarray, lanes: np.ndarray) -> np.ndarray:
    """Test each pair of lanes of each pair of features, among these rows. `lanes` holds their prior shares."""
    out, work = np.zeros((len(pairs), WIDTH)), np.empty(_SIZE)
    ridge = 0.0 if fit.sample.family.least_squares else 1 / fit.effect_variance
    priors = fit.dispersion, ridge, fit.effect_variance / fit.dispersion
    _scan(grid.bins, grid.basis.ravel(), grid.sizes, lanes, pairs, rows, fit.interleaved, *priors, work, out)
    return out


# `work` holds weights, residuals and counts: by bin and bin, with a fourth number that is spare; by bin and lane;
# and by lane and lane. Its positions are unsigned, which spares the loops all checks for negative ones.
_SQUARE = LANES * LANES
_HALF, _SUMS, _SIZE = 4 * _SQUARE, 7 * _SQUARE, 10 * _SQUARE
_add = add_multiple(LANES)


@inline
def _sum(work: np.ndarray, kind: int, f: int, g: int) -> float:
    """The sum over rows of lane `f` times lane `g`, times the weight (0), the residual (1) or 1 (2)."""
    return work[np.uint64(_SUMS + kind * _SQUARE + f * LANES + g)]


@bare_kernel
def _scan(
    bins: np.ndarray,
    basis: np.ndarray,
    sizes: np.ndarray,
    lanes: np.ndarray,
    pairs: np.ndarray,
    rows: np.ndarray,
    data: np.ndarray,
    scale: float,
    ridge: float,
    spread: float,
    work: np.ndarray,
    out: np.ndarray,
) -> None:
    for pair in range(len(pairs)):
        j, k = pairs[pair, 0], pairs[pair, 1]
        for i in range(_SIZE):
            work[i] = 0.0
        for i in range(len(rows)):
            row = rows[i]
            add_counted(work, 4 * (bins[j, row] * LANES + bins[k, row]), data, 2 * np.int64(row))
        for kind in range(3):
            for a in range(sizes[j, 0]):
                half = _HALF + kind * _SQUARE + a * LANES
                for b in range(sizes[k, 0]):
                    _add(work, half, work[4 * (a * LANES + b) + kind], basis, k * _SQUARE + b * LANES)
                for f in range(LANES):
                    value = basis[j * _SQUARE + a * LANES + f]
                    if value != 0:
                        _add(work, _SUMS + kind * _SQUARE + f * LANES, value, work, half)
        if _sum(work, 2, 0, 0) >= 4 * MIN_CELL:
            _shares(work, lanes, j, k, scale, ridge, spread)
            _products(work, sizes, j, k, scale, ridge, spread, out, pair)
        else:
            out[pair, EVIDENCE] = -np.inf


@inline
def _shares(
    work: np.ndarray, lanes: np.ndarray, j: int, k: int, scale: float, ridge: float, spread: float
) -> None:
    """Put each lane's prior share at the start of `work`, lifted by any effect that the lane has alone."""
    for side in range(2):
        own, other = k if side else j, 1 - side
        for f in range(1, FIRST_CURVE + 2):
            if lanes[own, f]:
                ff = f if f <= TESTS else f + 2
                total = _sum(work, 0, f * other, f * side)
                mean = total / _sum(work, 0, 0, 0)
                information = abs(_sum(work, 0, ff * other, ff * side) - mean * total) + ridge + 1e-9
                score = _sum(work, 1, f * other, f * side) - mean * _sum(work, 1, 0, 0)
                against = np.exp(-score * score / (2 * scale * information)) * np.sqrt(
                    1 + spread * information
                )
                work[side * LANES + f] = lanes[own, f] * (1 + 1 / (against + 1 / MOST_LIFT))


@inline
def _products(
    work: np.ndarray,
    sizes: np.ndarray,
    j: int,
    k: int,
    scale: float,
    ridge: float,
    spread: float,
    out: np.ndarray,
    pair: int,
) -> None:
    """Test the product of each two lanes, given both alone, and add up the Bayes factors."""
    n, inverse, r = _sum(work, 2, 0, 0), 1 / _sum(work, 0, 0, 0), _sum(work, 1, 0, 0)
    # The factors are kept as multiples of exp(offset), lest they overflow.
    best, best_test, total, offset = 0.0, 0.0, 0.0, 0.0
    for a in range(sizes[j, 1] + sizes[j, 2]):
        f = a + 1 if a < sizes[j, 1] else FIRST_CURVE + a - sizes[j, 1]
        ff = f if f <= TESTS else f + 2
        mean_f = _sum(work, 0, f, 0) * inverse
        inverse_f = 1 / (_sum(work, 0, ff, 0) - mean_f * _sum(work, 0, f, 0) + 1e-9)
        r_f = _sum(work, 1, f, 0) - mean_f * r
        # A curve counts as a test that halves every cell, with four times the variance.
        n_f = _sum(work, 2, f, 0) if f <= TESTS else n / 2
        for b in range(sizes[k, 1] + sizes[k, 2]):
            g = b + 1 if b < sizes[k, 1] else FIRST_CURVE + b - sizes[k, 1]
            gg = g if g <= TESTS else g + 2
            n_g = _sum(work, 2, 0, g) if g <= TESTS else n / 2
            both = n_f / 2 if g > TESTS else n_g / 2 if f > TESTS else _sum(work, 2, f, g)
            only_f, only_g, neither = n_f - both, n_g - both, n - n_f - n_g + both
            if both < MIN_CELL or only_f < MIN_CELL or only_g < MIN_CELL or neither < MIN_CELL:
                continue
            # Take 1, f and g out of their product h, in turn.
            w_g, w_h, square = _sum(work, 0, 0, g), _sum(work, 0, f, g), _sum(work, 0, ff, gg)
            fg, fh = w_h - mean_f * w_g, _sum(work, 0, ff, g) - mean_f * w_h
            gh = _sum(work, 0, f, gg) - (w_g * inverse * w_h + fg * fh * inverse_f)
            h_on_g = gh / (_sum(work, 0, 0, gg) - w_g * w_g * inverse - fg * fg * inverse_f + 1e-9)
            information = square - w_h * w_h * inverse - fh * fh * inverse_f - h_on_g * gh
            if not information > _COLLINEAR * square:
                continue
            r_g = _sum(work, 1, 0, g) - w_g * inverse * r - fg * inverse_f * r_f
            score = _sum(work, 1, f, g) - w_h * inverse * r - fh * inverse_f * r_f - h_on_g * r_g
            per_unit = (1.0 if f <= TESTS else TEST_VARIANCE) * (1.0 if g <= TESTS else TEST_VARIANCE)
            skew = 0.0
            if ridge:
                # Bernstein's correction keeps a stray row in a nearly pure cell from counting for much.
                information += ridge / per_unit
                sparseness = n_f / (both * only_f) + (n - n_f) / (only_g * neither)
                skew = 1 - 4 * information * per_unit * sparseness
            chi2 = score * score / (scale * (information + (skew / 3 * abs(score) if skew > 0 else 0.0)))
            if chi2 / 2 > offset + _SAFE_LOG:
                shrink, offset = np.exp(offset - chi2 / 2), chi2 / 2
                best, best_test, total = best * shrink, best_test * shrink, total * shrink
            factor = np.exp(chi2 / 2 - offset) * work[f] * work[LANES + g]
            factor /= np.sqrt(1 + spread * information * per_unit)
            total += factor
            if factor > best * (1 + 1e-6):
                best, out[pair, CHI2], out[pair, FIRST], out[pair, SECOND] = factor, chi2, f, g
            # Tests stay in order even where their factors vanish beside that of two curves.
            factor += 1e-300 * (1 + chi2)
            if f <= TESTS and g <= TESTS and factor > best_test * (1 + 1e-6):
                best_test, out[pair, FIRST_TEST], out[pair, SECOND_TEST] = factor, f, g
                out[pair, EFFECT], out[pair, VARIANCE] = score / information, scale / information
    out[pair, EVIDENCE] = offset + np.log(total)
