"""The difference in the target between two sets of rows, with its interval and its test."""

from typing import NamedTuple

import numpy as np
from scipy import sparse, stats
from scipy.special import ndtri

from endopy._utils.rounding import TIE
from endopy.data.target import Target
from endopy.result.matches import match_blocks, sum_rows
from endopy.result.rates import rule_ratios

MIN_ROWS = 3
UPPER = 0.975
"""The upper end of a 95% interval."""
_Z = float(ndtri(UPPER))
_MOST_SKEW = 0.1
"""The skewness of a difference of means at which Welch's one-sided 5% is 6%, by its Edgeworth expansion."""


class Side(NamedTuple):
    """The rows on one side of each rule: their count, their weight, and their `Target.mean`. If they are
    independent and weigh alike, `squares` and `cubes` are the sums of those powers of their residuals."""

    n: np.ndarray
    weight: np.ndarray
    mean: np.ndarray
    squares: np.ndarray
    cubes: np.ndarray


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
            contrast = _welch(inside, outside, target) if target.regression else _newcombe(inside, outside)
        else:
            contrast = _clustered(bits, others, target, subjects, inside, outside)
        if target.ratio:
            effect, error, freedom, _ = rule_ratios(target, subjects, bits, others)
            events = sum_rows(bits | others, (target.row_case_weights * target.values > 0)[None])[0]
            enough = contrast.enough & (events >= MIN_ROWS) & ~np.isnan(effect)
            contrast = _student(effect, error**2, freedom, contrast.units, enough)
    if target.power is not None:
        # Counts are skewed too, so their rates must also differ as plain numbers.
        rates = compare(bits, others, Target(target.name, target.y, case_weights=target.weights), subjects)[2]
        contrast = contrast._replace(
            p_above=np.maximum(contrast.p_above, rates.p_above),
            p_below=np.maximum(contrast.p_below, rates.p_below),
        )
    return inside, outside, contrast


def side(bits: np.ndarray, target: Target) -> Side:
    """The rows of each bitset."""
    # The median of 0s and 1s is exact, and so are the counts that follow from it.
    centre, weights = 0 if target.ratio else np.median(target.y), target.row_case_weights
    y = target.observed - centre
    with np.errstate(all="ignore"):
        powers = (weights * y**power for power in (1, 2, 3))
        values = np.array([weights > 0, weights, weights * target.at_risk, *powers])
        n, weight, at_risk, first, second, third = sum_rows(bits, values)
        mean = np.where(at_risk > 0, first / at_risk, np.nan)
        cubes = third - 3 * mean * second + 2 * mean**2 * first
        return Side(n, weight, centre + mean, np.maximum(second - first * mean, 0), cubes)


def difference(inside: Side, outside: Side, target: Target) -> np.ndarray:
    """Of the means. Where only rounding parts them it is 0, or sides without any spread would differ surely."""
    effect = inside.mean - outside.mean
    return np.where(np.abs(effect) <= TIE * np.abs(target.y).max(), 0, effect)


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


def _welch(inside: Side, outside: Side, target: Target) -> Contrast:
    n, m, rows = inside.n, outside.n, inside.n + outside.n
    own, other = inside.squares / (n - 1), outside.squares / (m - 1)
    # A few equal values, such as zeros, must not pass for a mean that is known exactly.
    own, other = np.where(own <= TIE * other, other, own) / n, np.where(other <= TIE * own, own, other) / m
    freedom = np.nan_to_num((own + other) ** 2 / (own**2 / (n - 1) + other**2 / (m - 1)), nan=1)
    # A small side of a skewed target mostly lacks the long tail, so that both its mean and its spread are too low.
    pooled = (inside.squares + outside.squares) / (rows - 2) * (1 / n + 1 / m)
    skew = (inside.cubes + outside.cubes) / rows * (1 / n**2 - 1 / m**2) / pooled / np.sqrt(pooled)
    variance = np.maximum(own + other, np.where(np.abs(skew) > _MOST_SKEW, pooled, 0))
    enough = np.minimum(n, m) >= MIN_ROWS
    return _student(difference(inside, outside, target), variance, freedom, rows, enough)


def _clustered(
    bits: np.ndarray,
    others: np.ndarray,
    target: Target,
    subjects: np.ndarray | None,
    inside: Side,
    outside: Side,
) -> Contrast:
    """A score test in which rows have weights, and in which subjects, if there are any, are independent.

    Its variance is the larger of the sandwich's, and of the one that holds if both sides spread alike. The sandwich
    alone would be sure of a few rows that all lack a rare class.
    """
    y, weights, order = target.y, target.row_case_weights, np.arange(len(target.y))
    member = sparse.csr_array((weights, (order if subjects is None else subjects, order)))
    weight = inside.weight + outside.weight
    common = (
        np.nan_to_num(inside.mean) * inside.weight + np.nan_to_num(outside.mean) * outside.weight
    ) / weight
    variance, spread, fewest, present = np.empty((4, len(bits)))
    for (rules, own), (_, other) in zip(
        match_blocks(bits, len(y)), match_blocks(others, len(y)), strict=True
    ):
        both, parts = own + other, own / inside.weight[rules, None] - other / outside.weight[rules, None]
        # Residuals from the common mean keep the variance from vanishing when both sides are pure.
        residuals = both * (y - common[rules, None])
        n_in, n_out = member @ own.T, member @ other.T
        by_rows, by_subjects = _squares(
            member, weights, np.array([both, parts, residuals, parts * residuals])
        )
        pairs, _, products, _ = by_subjects - by_rows
        of_a_row = residuals**2 @ weights / weight[rules]
        # The covariance of two rows of one subject.
        shared = np.where(pairs > TIE * by_rows[0], products / pairs, 0).clip(0, of_a_row)
        alike = (of_a_row - shared) * by_rows[1] + shared * by_subjects[1]
        variance[rules] = np.maximum(by_subjects[3], alike)
        spread[rules] = ((n_in - (n_in + n_out) * (inside.weight / weight)[rules]) ** 2).sum(axis=0)
        fewest[rules] = np.minimum((n_in > 0).sum(axis=0), (n_out > 0).sum(axis=0))
        present[rules] = (n_in + n_out > 0).sum(axis=0)
    units = np.where(
        spread == 0, present, np.fmin(inside.weight * outside.weight / spread, inside.n + outside.n)
    )
    effect = difference(inside, outside, target)
    return _student(effect, variance, np.maximum(present - 1, 1), units, fewest >= MIN_ROWS)


def _squares(
    member: sparse.csr_array, weights: np.ndarray, terms: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each of `terms`, which are rules by rows: its weighted squares summed by rows, and by subjects."""
    return terms**2 @ weights**2, np.array([((member @ term.T) ** 2).sum(axis=0) for term in terms])


def _student(
    effect: np.ndarray, variance: np.ndarray, freedom: np.ndarray, units: np.ndarray, enough: np.ndarray
) -> Contrast:
    error = np.sqrt(variance)
    margin, t = error * stats.t.ppf(UPPER, freedom), np.nan_to_num(effect / error)
    return Contrast(
        effect,
        effect - margin,
        effect + margin,
        stats.t.sf(t, freedom),
        stats.t.cdf(t, freedom),
        units,
        enough,
    )
