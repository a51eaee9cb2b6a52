"""From scores to p-values, and from many p-values to one."""

import numpy as np
from scipy.special import ndtr

# The least jump of the Poisson law below; at this size it is normal.
_LEAST_JUMP = 0.01
# P-values are kept from 0, and from 1, where Cauchy's quantile would swamp all other evidence.
_LEAST_P, _GREATEST_P = 1e-300, 0.95


def saddlepoint_chi2(z: np.ndarray, skewness: np.ndarray, kurtosis: np.ndarray) -> np.ndarray:
    """The square of the normal deviate that is as rare as `z`, in a law with this skewness and excess kurtosis.

    The law is `a (N1 - N2)` for two Poisson counts, standardized, and the result is its saddlepoint deviance
    `2 (t z - K(t))` at `K'(t) = z`. A tail that is shorter than the normal one counts as normal.
    """
    skewness, z = skewness * np.sign(z), np.abs(z)
    kurtosis = np.where(skewness < 0, kurtosis - skewness**2, kurtosis)
    skewness = np.maximum(skewness, 0)
    jump = np.maximum(np.maximum(np.sqrt(np.maximum(kurtosis, 0)), skewness), _LEAST_JUMP)
    up, down = (1 + skewness / jump) / (2 * jump**2), (1 - skewness / jump) / (2 * jump**2)
    count = z / jump + up - down
    ratio = (count + np.sqrt(count**2 + 4 * up * down)) / (2 * up)
    return np.maximum(2 * (count * np.log(ratio) - up * (ratio - 1) - down * (1 / ratio - 1)), 0)


def student_chi2(t2: np.ndarray, df: np.ndarray | float) -> np.ndarray:
    """The square of the normal deviate that is as rare as this square of Student's t, by Wallace's approximation."""
    return (df - 0.5) * np.log1p(t2 / df)


def p_values(z: np.ndarray) -> np.ndarray:
    """Two-sided."""
    return 2 * ndtr(-np.abs(z))


def to_cauchy(p: np.ndarray | float) -> np.ndarray:
    """The standard Cauchy quantile above which lies `p`. A weighted mean of these is Cauchy again in its far tail,
    however the tests depend on each other (Liu and Xie's combination test)."""
    return 1 / np.tan(np.pi * np.clip(p, _LEAST_P, _GREATEST_P))


def from_cauchy(evidence: np.ndarray | float) -> np.ndarray:
    return np.arctan2(1, evidence) / np.pi


def strongest_first(evidence: np.ndarray) -> np.ndarray:
    """The order of falling evidence, in which the last digits have no say."""
    return np.argsort(-np.arcsinh(evidence).round(6), kind="stable")
