"""The test of all levels of a category at once."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import chdtrc, ndtr

from endopy.evidence.associations.null import Null
from endopy.evidence.associations.tails import from_cauchy, p_values, saddlepoint_chi2, to_cauchy
from endopy.evidence.family import Cox
from endopy.evidence.sample import MIN_CELL

# The share of the test that goes to the sum over levels; the rest goes to single levels. Tuned.
_SUM_SHARE = 0.85
# A level's own variance counts only beyond this multiple of the model's; tuned.
_SLACK = 1.25
# A level of this share of the mean size has half the weight of a large one, as a random effect would; tuned.
_HALF_WEIGHT_SIZE = 0.5


class LevelTest(NamedTuple):
    """The p-value, each level's own normal deviate, and each row's shrunken mean residual of its level."""

    p: float
    z: np.ndarray
    column: np.ndarray


def level_test(null: Null, codes: np.ndarray) -> LevelTest:
    """Join the test of a weighted sum of the levels' squared scores with the tests of single levels.

    `codes` number each row's level, with NaN where it is missing. The sum leaves out each row's, or subject's,
    product with itself, so uneven noise does not shift it. It is read as a shifted and scaled chi-square with the
    same first three cumulants. Small levels, and those with heavy tails, have less weight. The smallest count
    only in the sum.
    """
    setting = null.setting
    codes = np.nan_to_num(codes, nan=np.nanmax(codes) + 1).astype(np.intp)
    residuals, counts = null.row_residuals, np.maximum(np.bincount(codes), 1)
    scores = np.bincount(codes, residuals)
    if setting.subjects is None:
        own, model = (
            np.bincount(codes, residuals**2),
            np.max([np.bincount(codes, v) for v in null.variances], axis=0),
        )
        if isinstance(setting.family, Cox):
            # Early events shorten the very times that their variance is taken from.
            model = np.maximum(model, np.bincount(codes) * null.variances[0].mean() / _SLACK)
        uneven = null.linear or setting.weights is not None
        variance = np.maximum(model, (own - scores**2 / counts) * uneven / _SLACK) + 1e-12
        skewness = np.bincount(codes, null.third) / variance**1.5
        kurtosis = np.bincount(codes, null.fourth) / variance**2
        free, units, overlap = 1 - variance / variance.sum(), counts, None
    else:
        sums = sparse.csr_array((residuals, (setting.subjects, codes)))
        shares = sparse.csr_array((1 / setting.sizes[setting.subjects], (setting.subjects, codes)))
        totals, own = setting.sums(residuals), sums.power(2).sum(axis=0)
        variance = np.maximum(own, shares.power(2).sum(axis=0) * np.mean(totals**2)) + 1e-12
        skewness = shares.power(3).sum(axis=0) * np.mean(totals**3) / variance**1.5
        kurtosis, overlap = skewness**2, (sums.T @ sums).tocoo()
        free, units = np.ones(len(own)), np.maximum((shares > 0).sum(axis=0), 1)
    z, weights = scores / np.sqrt(variance), (variance > 1e-9) / (1 + skewness**2 / 2)
    weights *= units / (units + _HALF_WEIGHT_SIZE * units.mean())
    pairs, whole = free * (1 - 1 / units), 1.0
    second, third = 2 * weights**2 @ pairs, weights**3 @ ((8 + 4 * skewness**2) * pairs)
    if second > 0:
        if overlap is not None:
            scale, apart = weights / variance, overlap.row != overlap.col
            growth = 1 + 2 * (overlap.data**2 * scale[overlap.row] * scale[overlap.col]) @ apart / second
            second, third = second * growth, third * growth**2
        df, excess = 8 * second**3 / third**2, weights @ (z**2 - free * own / variance)
        # With next to no degrees of freedom, even the mean would be rare.
        whole = max(
            chdtrc(df, max(df + excess * np.sqrt(2 * df / second), 0)), ndtr(-excess / np.sqrt(second))
        )
    z = np.sign(z) * np.sqrt(saddlepoint_chi2(z, skewness, kurtosis)) * (counts >= MIN_CELL)
    evidence = _SUM_SHARE * to_cauchy(whole) + (1 - _SUM_SHARE) * np.maximum(to_cauchy(p_values(z)), 0).mean()
    column = (scores / (counts + np.median(counts)))[codes]
    return LevelTest(float(from_cauchy(evidence)), z, column / (column.std() or 1))
