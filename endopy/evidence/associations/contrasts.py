"""The two groups of rows that show a feature's effect best, and the way that the effect goes."""

from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from endopy._utils import threads
from endopy._utils.decimals import decimal_text, shortest_between
from endopy.evidence.associations.levels import level_test
from endopy.evidence.associations.null import Null, Scores
from endopy.evidence.associations.shapes import BOWL, LINE, MISSING, VALUE, Ranked, Shapes
from endopy.evidence.sample import MIN_CELL

# Another step replaces the median, or presence, if its chi-square is larger by this much and this factor; tuned.
_BETTER_BY, _BETTER_TIMES = 4.0, 1.2
# Beyond this chi-square, chance has little say in where a cut fits best, and any value may be the cut. Presence
# is easier to quote, so it gives way only to a cut that explains this many times as much. Tuned.
_STRONG_CHI2, _BETTER_THAN_PRESENCE = 30.0, 1.5
# Zeros read as absence if they are this share of the values; tuned.
_ABSENT_SHARE = 0.2
# A stretch that goes the other way counts from this deviate on, if it has this share of the main one's size; tuned.
_REVERSAL_Z, _REVERSAL_SIZE = 3.2, 0.15
# The least share of the rows in such a stretch; tuned.
_LEAST_STRETCH = 0.045
# Where a bent shape fits clearly best, a smaller deviate will do, and the line needs this share of that shape's; tuned.
_BENT_REVERSAL_Z, _LINE_TO_BENT = 2.0, 0.5
# The deviate from which a shape is beyond doubt; tuned.
_CLEAR_Z = 3.5


class Contrasts(NamedTuple):
    """`sides` is 1 or 0 for the rows that are compared, by feature and row, and NaN for the others.

    `sign` is 1 where the target rises with the feature, -1 where it falls, and 0 where it does neither.
    """

    sides: np.ndarray
    sign: np.ndarray
    cut: np.ndarray
    level: list[str]
    text: list[str]


def choose_contrasts(
    null: Null, features: Ranked, columns: np.ndarray, shapes: Shapes, scores: Scores
) -> Contrasts:
    """One contrast for each feature, from the scores of its shapes. `columns` are the features' in the table."""
    ranks, steps, each = features.ranks, shapes.step_shapes, np.arange(len(features))
    known, thresholds = ~np.isnan(ranks), features.thresholds(shapes)
    counts = np.count_nonzero(known, axis=1)
    above = np.column_stack([np.count_nonzero(ranks > one[:, None], axis=1) for one in thresholds.T])
    least = np.fmin.reduce(features.values, axis=1)
    sparse = (least == 0) & (2 * features.ends[:, 0] >= _ABSENT_SHARE)
    chi2 = np.where(
        np.minimum(above, counts[:, None] - above) >= MIN_CELL, scores.z[:, steps] ** 2, -1
    ).round(6)
    usual = np.where(sparse, 0, shapes.step(0.5) - steps.start)
    better = chi2.max(axis=1) > np.maximum(chi2[each, usual] + _BETTER_BY, chi2[each, usual] * _BETTER_TIMES)
    step = np.where(better, chi2.argmax(axis=1), usual)
    chosen = thresholds[each, step]

    def sharpen(i: int) -> None:
        times = _BETTER_THAN_PRESENCE if sparse[i] and step[i] == 0 else _BETTER_TIMES
        chosen[i] = _sharper(ranks[i, known[i]], null.row_residuals[known[i]], chosen[i], times)

    threads.each(
        sharpen, np.flatnonzero(features.ordered & (chi2.max(axis=1) > _STRONG_CHI2)).tolist(), ranks.shape[1]
    )
    sides = np.where(known, ranks > chosen[:, None], np.nan)
    sign = _signs(scores, shapes, above / np.maximum(counts, 1)[:, None], step) * features.ordered
    rest = np.abs(np.delete(scores.z, MISSING, axis=1)).max(axis=1)
    by_gaps = (counts < ranks.shape[1]) & (np.abs(scores.z[:, MISSING]) > rest) & (rest < _CLEAR_Z)
    by_gaps |= (counts < ranks.shape[1]) & (features.ends[:, 0] == features.ends[:, 1])
    cuts, levels, texts = np.full(len(each), np.nan), [""] * len(each), [""] * len(each)
    low = np.where(sides == 0, features.values, -np.inf).max(axis=1).tolist()
    high = np.where(sides == 1, features.values, np.inf).min(axis=1).tolist()
    greatest = np.fmax.reduce(features.values, axis=1)
    for i in np.flatnonzero(features.testable).tolist():
        if by_gaps[i]:
            sides[i], sign[i], texts[i] = ~known[i], 0, "missing vs known"
        elif not features.ordered[i]:
            sides[i], levels[i], texts[i] = _of_category(null, features.values[i], int(columns[i]))
        else:
            cuts[i] = cut_between(low[i], high[i])
            cut = decimal_text(cuts[i])
            texts[i] = f"> {cut} vs <= {cut}"
            if low[i] == least[i] == 0 and high[i] == greatest[i] == 1:
                texts[i] = "yes vs no"
            elif low[i] == least[i] == 0:
                texts[i] = "present vs absent"
    sides[~features.testable] = np.nan
    return Contrasts(sides, sign * features.testable, cuts, levels, texts)


def _sharper(ranks: np.ndarray, residuals: np.ndarray, threshold: float, times: float) -> float:
    """The rank above which the residuals differ most from the rest, if that explains `times` as much of them."""
    order, size = np.argsort(ranks), len(ranks)
    rising, below = ranks[order], np.arange(1, size)
    gains = np.cumsum(residuals[order[:-1]] - residuals.mean()) ** 2 / (below * (size - below))
    gains *= (np.diff(rising) > 0) & (np.minimum(below, size - below) >= MIN_CELL)
    best = int((gains / (gains.max() or 1)).round(9).argmax())
    now = gains[np.clip(np.count_nonzero(ranks <= threshold) - 1, 0, size - 2)]
    return rising[best] if gains[best] > times * now else threshold


def cut_between(low: float, high: float) -> float:
    """A short number with `low <= cut < high`."""
    return shortest_between(low, high) if -np.inf < low < high < np.inf else low


def _of_category(null: Null, codes: np.ndarray, column: int) -> tuple[np.ndarray, str, str]:
    """The level that stands out most, against the others. Of two, it is the one with the higher target."""
    labels = [level.label for level in null.setting.branches.factors[column].levels]
    seen = np.unique(codes[~np.isnan(codes)]).astype(int)
    z = level_test(null, codes).z[seen]
    best = seen[(z if len(seen) == 2 else np.abs(z)).round(6).argmax()]
    other = labels[seen.sum() - best] if len(seen) == 2 else "the rest"
    return np.where(np.isnan(codes), np.nan, codes == best), labels[best], f"{labels[best]} vs {other}"


def clearly_bent(z: np.ndarray, shapes: Shapes) -> np.ndarray:
    """Whether a U or a wave is beyond doubt, and much stronger than the line, from each feature's deviates."""
    return _bent(z, shapes) > np.maximum(_CLEAR_Z, np.abs(z[:, LINE]) / _LINE_TO_BENT)


def _bent(z: np.ndarray, shapes: Shapes) -> np.ndarray:
    return np.abs(z[:, np.r_[BOWL, shapes.step_shapes.stop : shapes.size]]).max(axis=1)


def _signs(scores: Scores, shapes: Shapes, above: np.ndarray, step: np.ndarray) -> np.ndarray:
    """The sign of the line, unless a bent shape is much stronger, or the step or some stretch goes the other way.

    `above` is the share of the rows above each step.
    """
    z, steps, each = scores.z, shapes.step_shapes, np.arange(len(above))
    monotone = np.abs(z[:, np.r_[LINE, VALUE, steps]]).max(axis=1)
    bent = _bent(z, shapes)
    sign = np.sign(z[:, LINE])
    plain = (np.abs(z[:, LINE]) >= _LINE_TO_BENT * bent) & (sign == np.sign(z[:, steps][each, step]))
    # The mean residual of each stretch between two steps, against that of the next stretch.
    unit = (scores.variance[:, steps] / np.maximum(above * (1 - above), 1e-9))[each, step, None]
    sums, shares = np.zeros((2, len(above), above.shape[1] + 2))
    sums[:, 1:-1], shares[:, 1:-1], shares[:, 0] = scores.score[:, steps], above, 1
    a, b, c = _triples(sums.shape[1])
    lower, upper = (np.maximum(shares[:, i] - shares[:, j], 1e-12) for i, j in ((a, b), (b, c)))
    rise = sign[:, None] * ((sums[:, b] - sums[:, c]) / upper - (sums[:, a] - sums[:, b]) / lower)
    rise = np.where(np.minimum(lower, upper) > _LEAST_STRETCH, rise, 0)
    deviates = rise / np.sqrt(unit * (1 / lower + 1 / upper))
    main = rise[each, deviates.argmax(axis=1), None]
    bar = np.where(bent**2 > monotone**2 + _BETTER_BY, _BENT_REVERSAL_Z, _REVERSAL_Z)[:, None]
    return sign * (plain & ~((deviates < -bar) & (rise < -_REVERSAL_SIZE * main)).any(axis=1))


@cache
def _triples(count: int) -> np.ndarray:
    return np.array(list(combinations(range(count), 3))).T
