"""Whether rules hold in a second cohort."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse, stats

from endopy._utils.errors import InputError
from endopy.data.target import per_row
from endopy.result.content import Content
from endopy.result.prediction import match_blocks

FALSE_DISCOVERY_RATE = 0.05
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


def validate(de: Content, X: Any, y: Any, *, groups: Any = None) -> pd.DataFrame:
    """Measure each rule on a second cohort, with the cuts and levels of the training data.

    A rule's effect is the mean of the target on the rows that pass it, less the mean on the others.

    Parameters
    ----------
    de
        The result whose rules are checked.
    X, y
        Rows that neither the model nor `de` has seen, and their target.
    groups
        For repeated samples, each row's subject.

    Returns
    -------
    pandas.DataFrame
        One row for each of `de.rules`. `docs/new-data.md` describes the columns.
    """
    bits, table = de.rule_bits(X)
    target = de.target.encode(y, table)
    subjects = None if groups is None else pd.factorize(per_row(groups, table, "groups"))[0]
    if len(np.unique(target)) < 2:
        raise InputError(
            "y does not vary in these rows, so no effect can be measured. Give rows that differ in it."
        )
    with np.errstate(divide="ignore", invalid="ignore"):
        trained, untrained = _sides(de.rule_bits()[0], de.y)
        inside, outside = _sides(bits, target)
        contrast = (_welch if de.target.regression else _newcombe)(inside, outside)
        if subjects is not None and subjects.max() + 1 < len(subjects):
            contrast = _clustered(bits, target, subjects, inside, outside)
    effect, support = trained.mean - untrained.mean, inside.n / table.n_rows
    enough = contrast.enough & (np.nan_to_num(effect) != 0)
    same = np.where(enough, np.where(effect > 0, contrast.p_above, contrast.p_below), np.nan)
    opposite = np.where(enough, np.where(effect > 0, contrast.p_below, contrast.p_above), np.nan)
    q_value = _adjust(same)
    low, high = (np.where(contrast.enough, end, np.nan) for end in (contrast.low, contrast.high))
    verdicts = {
        "too few rows": ~contrast.enough,
        "replicates": q_value <= FALSE_DISCOVERY_RATE,
        "reversed": _adjust(opposite) <= FALSE_DISCOVERY_RATE,
        "weaker": np.where(effect > 0, high < effect, low > effect),
    }
    support_low, support_high = wilson(support, contrast.units)
    columns = {"condition": de.rules["condition"], "support": trained.n / len(de.y), "effect": effect}
    columns |= {"n_new": inside.n.astype(int), "support_new": support}
    columns |= {"support_low": support_low, "support_high": support_high, "pred_new": inside.mean}
    columns |= {"effect_new": inside.mean - outside.mean, "effect_low": low, "effect_high": high}
    columns |= {"p_value": same, "q_value": q_value, "replicates": verdicts["replicates"]}
    return pd.DataFrame(
        columns | {"verdict": np.select(list(verdicts.values()), list(verdicts), "inconclusive")}
    )


def _sides(bits: np.ndarray, y: np.ndarray) -> tuple[Side, Side]:
    """The rows that pass each rule, and the others."""
    # The median of 0s and 1s is exact, and so are the counts that follow from it.
    centre = np.median(y)
    powers = (y - centre)[:, None] ** np.arange(3)
    sums = np.empty((len(bits), 3))
    for rules, matches in match_blocks(bits, len(y)):
        sums[rules] = matches @ powers

    def side(n: np.ndarray, first: np.ndarray, second: np.ndarray) -> Side:
        mean = np.where(n > 0, first / n, np.nan)
        return Side(n, centre + mean, np.maximum(second - first * mean, 0) / (n - 1) / n)

    return side(*sums.T), side(*(powers.sum(axis=0) - sums).T)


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
    bits: np.ndarray, y: np.ndarray, subjects: np.ndarray, inside: Side, outside: Side
) -> Contrast:
    """A score test in which subjects, not rows, are independent."""
    rows, size = np.arange(len(y)), np.bincount(subjects)
    member = sparse.csr_array((np.ones(len(y)), (subjects, rows)))
    centred, effect = y - y.mean(), inside.mean - outside.mean
    variance, spread, fewest = np.empty((3, len(bits)))
    for rules, matches in match_blocks(bits, len(y)):
        n_in, sum_in = (member @ matches.T), (member @ (matches * centred).T)
        n_out, sum_out = size[:, None] - n_in, (member @ centred)[:, None] - sum_in
        # Residuals from the common mean keep the variance from vanishing when both sides are pure.
        variance[rules] = ((sum_in / inside.n[rules] - sum_out / outside.n[rules]) ** 2).sum(axis=0)
        spread[rules] = ((n_in - np.outer(size, inside.n[rules] / len(y))) ** 2).sum(axis=0)
        fewest[rules] = np.minimum((n_in > 0).sum(axis=0), (n_out > 0).sum(axis=0))
    units = np.fmin(inside.n * outside.n / spread, len(y))
    units[spread == 0] = len(size)
    return _student(effect, variance, np.full(len(bits), len(size) - 1), units, fewest >= MIN_ROWS)


def _student(
    effect: np.ndarray, variance: np.ndarray, freedom: np.ndarray, units: np.ndarray, enough: np.ndarray
) -> Contrast:
    error = np.sqrt(variance)
    margin, t = error * stats.t.ppf(0.975, freedom), np.nan_to_num(effect / error)
    return Contrast(
        effect - margin, effect + margin, stats.t.sf(t, freedom), stats.t.cdf(t, freedom), units, enough
    )


def _adjust(p: np.ndarray) -> np.ndarray:
    """Benjamini and Hochberg's q-values of the p-values that exist."""
    q, tested = p.copy(), ~np.isnan(p)
    if tested.any():
        q[tested] = stats.false_discovery_control(p[tested].clip(0, 1))
    return q
