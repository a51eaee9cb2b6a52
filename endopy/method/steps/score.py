"""Steps 7 and 8: how much each rule explains, their order, and the cut below which they are dropped."""

from typing import NamedTuple

import numpy as np

from endopy._utils.jit import bare_kernel
from endopy._utils.rounding import significant
from endopy.method.compat import Choices
from endopy.method.steps.measure import Measures, measure
from endopy.method.steps.sample import Sample
from endopy.rules.ruleset import Rules

_CUTS = 501

SHORT_LIST, NEGLIGIBLE = 500, 0.001
"""endoR's cut thins long lists. From a short one, as pruning leaves by default, it would take small groups of high
risk, so there a rule goes only below this share of the highest `imp * n`. Tuned."""


class Scored(NamedTuple):
    """Rules with their measures on one sample."""

    rules: Rules
    support: np.ndarray
    err: np.ndarray
    pred: np.ndarray
    gain: np.ndarray

    @property
    def imp(self) -> np.ndarray:
        return self.gain * self.support

    def columns(self) -> dict[str, np.ndarray]:
        """The numbers of a table of these rules."""
        measures = dict(zip(self._fields[1:], self[1:], strict=True))
        return {"len": self.rules.lengths, **measures, "imp": self.imp, "n": self.rules.n}

    @classmethod
    def join(cls, parts: "list[Scored]") -> "Scored":
        none = np.empty(0)
        rules, *measures = zip(
            cls(Rules.of_lengths(none, none.astype(int), none), none, none, none, none), *parts, strict=True
        )
        return cls(Rules.join(list(rules)), *map(np.concatenate, measures))

    def head(self, count: int) -> "Scored":
        return Scored(self.rules.between(0, count), *(array[:count] for array in self[1:]))

    def take(self, which: np.ndarray) -> "Scored":
        return Scored(self.rules.take(which), *(array[which] for array in self[1:]))


def score(sample: Sample, rules: Rules) -> Scored:
    """Measure and score the rules, and drop those that hold no row."""
    measures = measure(sample, rules)
    everyone = Measures(*np.array([sample.rows, sample.mean, sample.variance]))
    scored = scored_by(rules, measures, everyone, sample.centre, sample.regression)
    return scored if measures.rows.all() else scored.take(np.flatnonzero(measures.rows))


def scored_by(
    rules: Rules, measures: Measures, everyone: Measures, centre: float, regression: bool
) -> Scored:
    """The rules' scores from their measures and those of all rows, in which the target is less `centre`."""
    err, guessing = measures.error(regression), measures.error(regression, everyone.mean)
    gain = 1 - np.divide(err, guessing, out=np.ones(rules.size), where=guessing > err)
    return Scored(rules, measures.rows / everyone.rows, err, measures.mean + centre, gain)


def important(imp: np.ndarray, n: np.ndarray, min_imp: float, choices: Choices) -> np.ndarray:
    """The positions of the rules that the filter keeps."""
    cuts = np.linspace(0, min_imp * imp.max(initial=0), _CUTS)
    nearest = np.minimum(imp / (cuts[1] or 1) + 0.5, _CUTS - 1).astype(int)
    highest = nearest - (imp < cuts[nearest]) if cuts[1] else np.full(len(imp), _CUTS - 1)
    weight = np.bincount(highest, imp * n, _CUTS)[::-1].cumsum()[::-1]
    counts = np.bincount(highest, minlength=_CUTS)
    merit = significant(weight * (counts.cumsum() - counts))
    kept = highest >= _CUTS - 1 - merit[::-1].argmax()
    if not choices.endor_method and len(imp) <= SHORT_LIST:
        kept |= imp * n >= NEGLIGIBLE * (imp * n).max(initial=0)
    return np.flatnonzero(kept)


def ranking(rules: Rules, weight: np.ndarray, among: np.ndarray | None = None) -> np.ndarray:
    """The positions `among` the rules by falling weight. Equal weights go in the order of the rules' tests."""
    among = np.arange(rules.size) if among is None else among
    weight = significant(weight)
    order = among[np.argsort(-weight[among])]
    _order_ties(rules.ids, rules.offsets, weight, order)
    return order


@bare_kernel
def _order_ties(ids: np.ndarray, offsets: np.ndarray, weight: np.ndarray, order: np.ndarray) -> None:
    """Shell sort each run of equal weights."""
    start = 0
    for stop in range(1, len(order) + 1):
        if stop < len(order) and weight[order[stop]] == weight[order[start]]:
            continue
        gap = stop - start
        while gap > 1:
            gap = max(gap * 5 // 11, 1)
            for i in range(start + gap, stop):
                rule = order[i]
                while i - gap >= start:
                    other = order[i - gap]
                    a, b = offsets[rule], offsets[other]
                    while a < offsets[rule + 1] and b < offsets[other + 1] and ids[a] == ids[b]:
                        a, b = a + 1, b + 1
                    if b == offsets[other + 1] or (a < offsets[rule + 1] and ids[a] > ids[b]):
                        break
                    order[i] = other
                    i -= gap
                order[i] = rule
        start = stop
