"""Step 3 without levels: the model's thresholds move to a few well-placed cuts a feature, so that rules can agree.

The cuts are chosen among the model's own thresholds: first those where the target takes a clear step, by binary
segmentation, and then those around which the model splits most often.
"""

from dataclasses import replace

import numpy as np

from endopy._utils.arrays import positions_by_value
from endopy._utils.decimals import is_whole, shortest_between
from endopy._utils.threads import each
from endopy.rules.merge import merge, tidy
from endopy.rules.ruleset import IN, LE, Rules, RuleSet

# All tuned on simulated designs and public tables.
MOST_STEPS, MOST_CUTS = 12, 16
STEP_CHI2 = 10.0
"""What a step must explain. It is about the 2% point of a maximally selected chi-square."""
PRESENCE_BONUS = 3.0
"""A cut between zero and the rest reads best, so another must explain this much more."""
LEAST_SPACING, SPACING_ERRORS = 0.07, 3.0
"""How far apart the cuts that follow the model's use lie, on the arcsine scale of the share of rows below them: at
least 3.5% of the rows at the median, less in the tails, and 3 standard errors in a small study."""


def snap_thresholds(ruleset: RuleSet, residuals: np.ndarray, weights: np.ndarray, rows: float) -> RuleSet:
    """Move each threshold to its column's nearest cut, and keep a rule's tightest bounds.

    `residuals` are the target in units of its spread, and `rows` is the effective number of independent rows.
    """
    tests, rules = ruleset.tests, ruleset.rules
    use = np.bincount(rules.ids, np.repeat(rules.n, rules.lengths), tests.size)
    threshold = tests.threshold.copy()
    numeric = np.flatnonzero((tests.op != IN) & np.isfinite(threshold))
    sums = np.array([weights, weights * residuals, weights * residuals**2]) * (rows / weights.sum())

    def snap(tested: tuple[int, np.ndarray]) -> None:
        column, own = ruleset.table.routed([tested[0]])[0], numeric[tested[1]]
        threshold[own] = _snapped(column, sums, threshold[own], use[own], rows)

    each(snap, positions_by_value(tests.column[numeric]), len(weights))
    snapped = tidy(replace(ruleset, tests=tests._replace(threshold=threshold)))
    return replace(snapped, rules=_tightest(snapped))


def _snapped(
    column: np.ndarray, sums: np.ndarray, threshold: np.ndarray, use: np.ndarray, rows: float
) -> np.ndarray:
    order, values = np.argsort(column), np.sort(column)
    values = values[: np.searchsorted(values, np.nan)]
    stop = np.searchsorted(values, threshold, "right")
    inside = (stop > 0) & (stop < len(values))
    if not inside.any():
        return threshold
    # A place is a gap between two neighbouring values in which the model splits. So many rows lie below it.
    places, place = np.unique(stop[inside], return_inverse=True)
    starts, known = np.r_[0, places], order[: len(values)]
    below = np.array([np.add.reduceat(own.take(known), starts) for own in sums]).cumsum(axis=1)
    position = 2 * np.arcsin(np.sqrt(np.clip(below[0, :-1] / max(below[0, -1], 1e-300), 0, 1)))
    bonus = PRESENCE_BONUS * ((values[places - 1] == 0) & (values[0] == 0))
    steps = _steps(np.column_stack([[0, 0, 0], below]), bonus)
    spacing = max(LEAST_SPACING, SPACING_ERRORS / np.sqrt(rows))
    cuts = np.sort(_busiest(position, np.bincount(place, use[inside]), steps, spacing))
    middles = (position[cuts[:-1]] + position[cuts[1:]]) / 2
    numbers = np.array([_cut(values, at) for at in places[cuts].tolist()])
    snapped = threshold.copy()
    snapped[inside] = numbers[np.searchsorted(middles.round(9), position.round(9))][place]
    return snapped


def _steps(below: np.ndarray, bonus: np.ndarray) -> list[int]:
    """Binary segmentation. `below` holds the weight, residuals and squares up to the start, each place, and the end."""
    last = below.shape[1] - 1
    ends, inner = [0, last], np.arange(1, last)
    for _ in range(MOST_STEPS):
        after = np.searchsorted(ends, inner)
        start, stop = np.take(ends, after - 1), np.take(ends, after)
        left, total, _ = below[:, inner] - below[:, start]
        whole, grand, squares = below[:, stop] - below[:, start]
        # Each segment has its own variance, as a rare class does where its risk is high.
        spread = left * (whole - left) * (squares - grand**2 / np.maximum(whole, 1e-9))
        chi2 = np.divide(
            (total * whole - grand * left) ** 2, spread, out=np.zeros(last - 1), where=spread > 1e-9
        )
        best = int((chi2 + bonus * (chi2 > 0)).round(6).argmax())
        if chi2[best] + bonus[best] < STEP_CHI2:
            break
        ends = sorted([*ends, best + 1])
    return [end - 1 for end in ends[1:-1]]


def _busiest(position: np.ndarray, use: np.ndarray, chosen: list[int], spacing: float) -> list[int]:
    """`chosen`, and the places with the most use in their neighbourhood that keep their distance."""
    total = np.r_[0, use.cumsum()]
    near = np.searchsorted(position, position + np.array([[-spacing], [spacing]]) / 4)
    busy = total[near[1]] - total[near[0]] + use + 1
    for at in chosen:
        busy[np.abs(position - position[at]) < spacing] = 0
    while len(chosen) < MOST_CUTS and busy.any():
        chosen = [*chosen, int(busy.round(6).argmax())]
        busy[np.abs(position - position[chosen[-1]]) < spacing] = 0
    return chosen


def _cut(values: np.ndarray, at: int) -> float:
    """The threshold just below `values[at]`, as a person would put it. `values` are sorted."""
    low, high = float(values[at - 1]), float(values[at])
    if (low, high) == (0, 1) == (values[0], values[-1]):
        return 0.5
    if low != 0 and high - low == 1 and is_whole(values):
        return float(np.nextafter(high, -np.inf))
    return shortest_between(low, high)


def _tightest(ruleset: RuleSet) -> Rules:
    """The rules without the bounds that another of their bounds implies."""
    tests, rules = ruleset.tests, ruleset.rules
    ids, keep = rules.ids, np.ones(len(rules.ids), bool)
    side = np.where(tests.op == IN, -1 - np.arange(tests.size), tests.column * 2 + tests.op)
    # In normal form the thresholds of one side of a column rise.
    same = (side[ids[1:]] == side[ids[:-1]]) & (np.diff(rules.owner) == 0)
    upper, missing = tests.op[ids[1:]] == LE, tests.missing[ids]
    keep[1:] &= ~(same & upper & (missing[1:] >= missing[:-1]))
    keep[:-1] &= ~(same & ~upper & (missing[:-1] >= missing[1:]))
    return merge(rules.keep_tests(keep))
