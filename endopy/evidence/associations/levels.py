"""The test of all levels of a category at once."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import chdtrc

from endopy.evidence.associations.null import Null
from endopy.evidence.associations.tails import from_cauchy, p_values, saddlepoint_chi2, to_cauchy

# The share of the test that goes to the sum over levels; the rest goes to single levels. Tuned.
_SUM_SHARE = 0.7


class LevelTest(NamedTuple):
    """The p-value, each level's own normal deviate, and each row's shrunken mean residual of its level."""

    p: float
    z: np.ndarray
    column: np.ndarray


def level_test(null: Null, codes: np.ndarray) -> LevelTest:
    """Join the test of a weighted sum of the levels' squared scores with the tests of single levels.

    `codes` number each row's level, with NaN where it is missing. The sum is read as a shifted and scaled
    chi-square with the same first three cumulants, in which levels with heavy tails have less weight.
    """
    setting = null.setting
    codes = np.nan_to_num(codes, nan=np.nanmax(codes) + 1).astype(np.intp)
    residuals, counts = null.row_residuals, np.maximum(np.bincount(codes), 1)
    scores = np.bincount(codes, residuals)
    if setting.subjects is None:
        model = np.max([np.bincount(codes, one) for one in null.variances], axis=0)
        third, fourth = np.bincount(codes, null.third), np.bincount(codes, null.fourth)
        spread = np.bincount(codes, residuals**2) - scores**2 / counts
        variance = np.maximum(model, spread if null.linear or setting.weights is not None else 0) + 1e-12
        skewness, kurtosis, overlap = third / variance**1.5, fourth / variance**2, None
    else:
        sums = sparse.csr_array((residuals, (setting.subjects, codes)))
        shares = sparse.csr_array((1 / setting.sizes[setting.subjects], (setting.subjects, codes)))
        totals = setting.sums(residuals)
        pooled = shares.power(2).sum(axis=0) * np.mean(totals**2)
        variance = np.maximum(sums.power(2).sum(axis=0), pooled) + 1e-12
        skewness = shares.power(3).sum(axis=0) * np.mean(totals**3) / variance**1.5
        kurtosis, overlap = skewness**2, (sums.T @ sums).tocoo()
    z = scores / np.sqrt(variance)
    share = variance / variance.sum()
    kurtosis = np.maximum(kurtosis, skewness**2 - 2)
    weights = (variance > 1e-9) / (1 + np.maximum(kurtosis, 0) / 2)
    second = weights**2 @ ((2 + np.maximum(kurtosis, 0)) * (1 - share))
    excess = np.maximum(np.maximum(kurtosis, skewness**2), 0)
    third_cumulant = weights**3 @ ((8 + 22 * excess + excess**2) * (1 - share))
    mean = weights @ (1 - share)
    if overlap is not None:
        scale, apart = weights / variance, overlap.row != overlap.col
        growth = 1 + 2 * (overlap.data**2 * scale[overlap.row] * scale[overlap.col]) @ apart / (second or 1)
        mean, second, third_cumulant = weights.sum(), second * growth, third_cumulant * growth**2
    whole = 1.0
    if second > 0:
        df = 8 * second**3 / third_cumulant**2
        whole = chdtrc(df, max(df + (weights @ z**2 - mean) * np.sqrt(2 * df / second), 0))
    z = np.sign(z) * np.sqrt(saddlepoint_chi2(z, skewness, kurtosis))
    evidence = _SUM_SHARE * to_cauchy(whole) + (1 - _SUM_SHARE) * np.maximum(to_cauchy(p_values(z)), 0).mean()
    column = (scores / (counts + np.median(counts)))[codes]
    return LevelTest(float(from_cauchy(evidence)), z, column / (column.std() or 1))
