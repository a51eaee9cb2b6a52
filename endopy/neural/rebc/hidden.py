"""X2R: rules from the levels of hidden units to classes."""

from typing import NamedTuple

import numpy as np

from endopy.neural.rebc.levels import decide_by_levels
from endopy.neural.rebc.perceptron import Network


class HiddenRule(NamedTuple):
    """Class number `label` if each unit m has a level from `low[m]` to `high[m]`.

    `safe` says that the output weights prove the rule for every such combination of levels, whether or not
    a training row has it.
    """

    low: tuple[int, ...]
    high: tuple[int, ...]
    label: int
    safe: bool

    def covers(self, levels: np.ndarray) -> np.ndarray:
        """Which rows of levels meet the rule."""
        return np.logical_and.reduce((levels >= self.low) & (levels <= self.high), axis=1)


def hidden_rules(network: Network, centres: list[np.ndarray], levels: np.ndarray) -> list[HiddenRule]:
    """Rules, grouped by class, that give the discretised network's class for every row of `levels`."""
    tuples, counts = np.unique(levels, axis=0, return_counts=True)
    labels = decide_by_levels(network, tuples, centres)
    top = np.array([len(own) - 1 for own in centres], np.intp)
    rules, covers = [], []
    uncovered = counts.copy()
    while uncovered.any():
        seed = int(uncovered.argmax())
        others = labels != labels[seed]
        fixed = _separating_units(tuples[seed], tuples[others], counts[others])
        low, high = np.where(fixed, tuples[seed], 0), np.where(fixed, tuples[seed], top)
        _widen(low, high, top, tuples[others])
        safe = _is_safe(network, centres, low, high, labels[seed])
        rules.append(HiddenRule(tuple(low.tolist()), tuple(high.tolist()), int(labels[seed]), safe))
        covers.append(rules[-1].covers(tuples))
        uncovered[covers[-1]] = 0
    return sorted(_without_redundant(rules, covers), key=lambda rule: rule.label)


def _separating_units(seed: np.ndarray, others: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """A mask of few units whose levels tell `seed` from all the `others`, chosen greedily."""
    fixed = np.zeros(len(seed), bool)
    same = others == seed
    while len(counts):
        unit = (counts @ same).argmin()
        fixed[unit] = True
        same, counts = same[same[:, unit]], counts[same[:, unit]]
    return fixed


def _widen(low: np.ndarray, high: np.ndarray, top: np.ndarray, others: np.ndarray) -> None:
    """Stretch each unit's range, in place, until it would take in a tuple of another class.

    A range that is safe by the weights holds no such tuple, so this goes at least as far as they allow.
    """
    narrow = np.flatnonzero((low > 0) | (high < top))
    for unit in narrow:
        rest = narrow[narrow != unit]
        in_the_way = others[
            ((others[:, rest] >= low[rest]) & (others[:, rest] <= high[rest])).all(axis=1), unit
        ]
        low[unit] = in_the_way[in_the_way < low[unit]].max(initial=-1) + 1
        high[unit] = in_the_way[in_the_way > high[unit]].min(initial=top[unit] + 1) - 1


def _is_safe(
    network: Network, centres: list[np.ndarray], low: np.ndarray, high: np.ndarray, label: int
) -> bool:
    """Whether the class leads every other even at the worst end of each unit's range."""
    weights, bias = network.class_weights()
    ends = np.array([own[[i, j]] for own, i, j in zip(centres, low, high, strict=True)]).reshape(-1, 2)
    lead = bias[label] - bias + ((weights[label] - weights)[:, :, None] * ends).min(axis=2).sum(axis=1)
    return bool((np.delete(lead, label) > 0).all())


def _without_redundant(rules: list[HiddenRule], covers: list[np.ndarray]) -> list[HiddenRule]:
    """Drop each rule whose tuples the others all cover, trying the narrowest first."""
    depth = np.sum(covers, axis=0)
    kept = dict(enumerate(rules))
    for i in sorted(kept, key=lambda i: (covers[i].sum(), sum(rules[i].high) - sum(rules[i].low))):
        if (depth[covers[i]] > 1).all():
            depth -= covers[i]
            del kept[i]
    return list(kept.values())
