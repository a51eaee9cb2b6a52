"""The difference in the target between two sets of rows, with its interval and its test."""

from typing import NamedTuple

import numpy as np
from scipy import sparse, stats

from endopy.result.prediction import match_blocks

MIN_ROWS = 3
_Z = 1.959963984540054


class Side(NamedTuple):
    """The rows on one side of each rule: their count, their mean, and its variance if they are independent."""

    n: np.ndarray
    mean: np.ndarray
    variance: np.ndarray


class Contrast(NamedTuple):
    """The interval of each effect, one-sided p-values for each sign, and the independent rows of the support."""

    low: np.ndarray
    high: np.ndarray
    p_above: np.ndarray
    p_below: np.ndarray
    units: np.ndarray
    enough: np.ndarray


def compare(
    bits: np.ndarray, others: np.ndarray, y: np.ndarray, regression: bool, subjects: np.ndarray | None
) -> tuple[Side, Side, Contrast]:
    """The rows of each of `bits` against those of `others`, which share none with them."""
    with np.errstate(divide="ignore", invalid="ignore"):
        inside, outside = side(bits, y), side(others, y)
        if subjects is not None and subjects.max() + 1 < len(subjects):
            return inside, outside, _clustered(bits, others, y, subjects, inside, outside)
        return inside, outside, (_welch if regression else _newcombe)(inside, outside)


def side(bits: np.ndarray, y: np.ndarray) -> Side:
    """The rows of each bitset."""
    # The median of 0s and 1s is exact, and so are the counts that follow from it.
    centre = np.median(y)
    powers = (y - centre)[:, None] ** np.arange(3)
    sums = np.empty((len(bits), 3))
    for rules, matches in match_blocks(bits, len(y)):
        sums[rules] = matches @ powers
    n, first, second = sums.T
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = np.where(n > 0, first / n, np.nan)
        return Side(n, centre + mean, np.maximum(second - first * mean, 0) / (n - 1) / n)


def wilson(share: np.ndarray, n: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Wilson's 95% interval for a share of `n` independent rows."""
    centre, margin = share * n + _Z**2 / 2, _Z * np.sqrt(np.maximum(share * (1 - share), 0) * n + _Z**2 / 4)
    return np.clip((centre - margin) / (n + _Z**2), 0, share), np.clip(
        (centre + margin) / (n + _Z**2), share, 1
    )


def _newcombe(inside: Side, outside: Side) -> Contrast:
    """Newcombe's interval for a difference of shares, and Fisher's exact test."""
    (low_in, high_in), (low_out, high_out) = wilson(inside.mean, inside.n), wilson(outside.mean, outside.n)
    effect, rows = inside.mean - outside.mean, inside.n + outside.n
    hits = np.round(inside.mean * inside.n)
    table = (rows, hits + np.round(outside.mean * outside.n), inside.n)
    return Contrast(
        effect - np.hypot(inside.mean - low_in, high_out - outside.mean),
        effect + np.hypot(high_in - inside.mean, outside.mean - low_out),
        stats.hypergeom.sf(hits - 1, *table),
        stats.hypergeom.cdf(hits, *table),
        rows,
        np.minimum(inside.n, outside.n) >= MIN_ROWS,
    )


def _welch(inside: Side, outside: Side) -> Contrast:
    sides = [side.variance for side in (inside, outside)]
    # A few equal values, such as zeros, must not pass for a mean that is known exactly.
    for own, other, i in ((inside, outside, 0), (outside, inside, 1)):
        sides[i] = np.where(
            own.variance <= 1e-12 * other.variance, other.variance * other.n / own.n, own.variance
        )
    variance = sides[0] + sides[1]
    freedom = variance**2 / (sides[0] ** 2 / (inside.n - 1) + sides[1] ** 2 / (outside.n - 1))
    enough = np.minimum(inside.n, outside.n) >= MIN_ROWS
    return _student(
        inside.mean - outside.mean, variance, np.nan_to_num(freedom, nan=1), inside.n + outside.n, enough
    )


def _clustered(
    bits: np.ndarray, others: np.ndarray, y: np.ndarray, subjects: np.ndarray, inside: Side, outside: Side
) -> Contrast:
    """A score test in which subjects, not rows, are independent."""
    member = sparse.csr_array((np.ones(len(y)), (subjects, np.arange(len(y)))))
    rows = inside.n + outside.n
    common = (np.nan_to_num(inside.mean) * inside.n + np.nan_to_num(outside.mean) * outside.n) / rows
    variance, spread, fewest, present = np.empty((4, len(bits)))
    for (rules, own), (_, other) in zip(
        match_blocks(bits, len(y)), match_blocks(others, len(y)), strict=True
    ):
        # Residuals from the common mean keep the variance from vanishing when both sides are pure.
        centred = y - common[rules, None]
        n_in, n_out, sum_in, sum_out = (
            member @ part.T for part in (own, other, own * centred, other * centred)
        )
        variance[rules] = ((sum_in / inside.n[rules] - sum_out / outside.n[rules]) ** 2).sum(axis=0)
        spread[rules] = ((n_in - (n_in + n_out) * (inside.n / rows)[rules]) ** 2).sum(axis=0)
        fewest[rules] = np.minimum((n_in > 0).sum(axis=0), (n_out > 0).sum(axis=0))
        present[rules] = (n_in + n_out > 0).sum(axis=0)
    units = np.where(spread == 0, present, np.fmin(inside.n * outside.n / spread, rows))
    return _student(
        inside.mean - outside.mean, variance, np.maximum(present - 1, 1), units, fewest >= MIN_ROWS
    )


def _student(
    effect: np.ndarray, variance: np.ndarray, freedom: np.ndarray, units: np.ndarray, enough: np.ndarray
) -> Contrast:
    error = np.sqrt(variance)
    margin, t = error * stats.t.ppf(0.975, freedom), np.nan_to_num(effect / error)
    return Contrast(
        effect - margin, effect + margin, stats.t.sf(t, freedom), stats.t.cdf(t, freedom), units, enough
    )
