"""The difference in the target between two sets of rows, with its interval and its test."""

from typing import NamedTuple

import numpy as np
from scipy import sparse, stats

from endopy.data.target import Target
from endopy.result.matches import match_blocks, sum_rows
from endopy.result.rates import rule_ratios

MIN_ROWS = 3
_Z = 1.959963984540054


class Side(NamedTuple):
    """The rows on one side of each rule: their count, their weight, and their `Target.mean` with its variance, if
    they are independent and weigh alike."""

    n: np.ndarray
    weight: np.ndarray
    mean: np.ndarray
    variance: np.ndarray


class Contrast(NamedTuple):
    """Each effect, its interval, one-sided p-values for each sign, and the independent rows of the support."""

    effect: np.ndarray
    low: np.ndarray
    high: np.ndarray
    p_above: np.ndarray
    p_below: np.ndarray
    units: np.ndarray
    enough: np.ndarray


def compare(
    bits: np.ndarray, others: np.ndarray, target: Target, subjects: np.ndarray | None
) -> tuple[Side, Side, Contrast]:
    """The rows of each of `bits` against those of `others`, which share none with them.

    The effect is a difference of means, or the log of the target's ratio.
    """
    if subjects is not None and subjects.max() + 1 == len(subjects):
        subjects = None
    with np.errstate(divide="ignore", invalid="ignore"):
        inside, outside = side(bits, target), side(others, target)
        if subjects is None and target.case_weights is None:
            contrast = (_welch if target.regression else _newcombe)(inside, outside)
        else:
            contrast = _clustered(bits, others, target, subjects, inside, outside)
        if target.ratio:
            effect, error, freedom, _ = rule_ratios(target, subjects, bits, others)
            events = sum_rows(bits | others, (target.row_case_weights * target.values > 0)[None])[0]
            enough = contrast.enough & (events >= MIN_ROWS) & ~np.isnan(effect)
            contrast = _student(effect, error**2, freedom, contrast.units, enough)
    return inside, outside, contrast


def side(bits: np.ndarray, target: Target) -> Side:
    """The rows of each bitset."""
    # The median of 0s and 1s is exact, and so are the counts that follow from it.
    centre, weights = 0 if target.ratio else np.median(target.y), target.row_case_weights
    y = target.observed - centre
    values = np.array([weights > 0, weights, weights * target.at_risk, weights * y, weights * y**2])
    n, weight, at_risk, first, second = sum_rows(bits, values)
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = np.where(at_risk > 0, first / at_risk, np.nan)
        return Side(n, weight, centre + mean, np.maximum(second - first * mean, 0) / (n - 1) / n)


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
        effect,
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
    bits: np.ndarray,
    others: np.ndarray,
    target: Target,
    subjects: np.ndarray | None,
    inside: Side,
    outside: Side,
) -> Contrast:
    """A score test in which rows have weights, and in which subjects, if there are any, are independent."""
    y, order = target.y, np.arange(len(target.y))
    member = sparse.csr_array((target.row_case_weights, (order if subjects is None else subjects, order)))
    weight = inside.weight + outside.weight
    common = (
        np.nan_to_num(inside.mean) * inside.weight + np.nan_to_num(outside.mean) * outside.weight
    ) / weight
    variance, spread, fewest, present = np.empty((4, len(bits)))
    for (rules, own), (_, other) in zip(
        match_blocks(bits, len(y)), match_blocks(others, len(y)), strict=True
    ):
        # Residuals from the common mean keep the variance from vanishing when both sides are pure.
        centred = y - common[rules, None]
        n_in, n_out, sum_in, sum_out = (
            member @ part.T for part in (own, other, own * centred, other * centred)
        )
        variance[rules] = ((sum_in / inside.weight[rules] - sum_out / outside.weight[rules]) ** 2).sum(axis=0)
        spread[rules] = ((n_in - (n_in + n_out) * (inside.weight / weight)[rules]) ** 2).sum(axis=0)
        fewest[rules] = np.minimum((n_in > 0).sum(axis=0), (n_out > 0).sum(axis=0))
        present[rules] = (n_in + n_out > 0).sum(axis=0)
    units = np.where(
        spread == 0, present, np.fmin(inside.weight * outside.weight / spread, inside.n + outside.n)
    )
    return _student(
        inside.mean - outside.mean, variance, np.maximum(present - 1, 1), units, fewest >= MIN_ROWS
    )


def _student(
    effect: np.ndarray, variance: np.ndarray, freedom: np.ndarray, units: np.ndarray, enough: np.ndarray
) -> Contrast:
    error = np.sqrt(variance)
    margin, t = error * stats.t.ppf(0.975, freedom), np.nan_to_num(effect / error)
    return Contrast(
        effect,
        effect - margin,
        effect + margin,
        stats.t.sf(t, freedom),
        stats.t.cdf(t, freedom),
        units,
        enough,
    )
