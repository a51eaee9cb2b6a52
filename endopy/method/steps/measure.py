"""Step 5: the rows that a rule holds, their mean target, and the error of predicting it."""

from functools import partial
from typing import NamedTuple

import numpy as np

from endopy._utils.jit import bare_kernel, inline
from endopy._utils.threads import each, spans
from endopy.data.target import Target
from endopy.method.steps.sample import Sample
from endopy.rules.bits import and_count, and_into, lowest_bit, new_bitsets
from endopy.rules.chunks import rule_bitsets
from endopy.rules.merge import merge_with_places
from endopy.rules.rows import RowIndex
from endopy.rules.ruleset import NO_TEST, Rules
from endopy.rules.sums import add_up

_WORDS_AT_ONCE = 1 << 22


class Measures(NamedTuple):
    """For each set of rows: how many they are, their mean target less the sample's centre, and its variance."""

    rows: np.ndarray
    mean: np.ndarray
    variance: np.ndarray

    def take(self, which: np.ndarray | tuple | slice | int | None) -> "Measures":
        return Measures(*(array[which] for array in self))

    def error(self, regression: bool, prediction: np.ndarray | float | None = None) -> np.ndarray:
        """The error of giving these rows `prediction`, by default their own mean."""
        p = self.mean if prediction is None else prediction
        if regression:
            return self.variance + (self.mean - p) ** 2
        mixed = (p > 0) & (p < 1)
        p = np.where(mixed, p, 0.5)
        return (1 - np.exp(self.mean * np.log(p) + (1 - self.mean) * np.log(1 - p))) * mixed


def measure(sample: Sample, rules: Rules) -> Measures:
    """Measure each rule. One with no test holds all rows."""

    def run(bits: np.ndarray, local: np.ndarray, part: Rules) -> np.ndarray:
        out = np.zeros((3, part.size))
        _measure(
            bits,
            local,
            part.offsets,
            sample.split,
            sample.values,
            new_bitsets(1, bits.shape[1]),
            out,
        )
        return out

    return Measures(*np.hstack(sample.map(run, rules, 32 if sample.regression else 8, "Measuring")))


class RowSums(NamedTuple):
    """Measures under any weights of the rows. `powers` holds 1, the target less `centre`, and its square."""

    powers: np.ndarray
    centre: float

    @classmethod
    def of(cls, target: Target) -> "RowSums":
        centre = float(np.median(target.y)) if target.regression else 0.0
        centred = target.y - centre
        return cls(np.array([np.ones(len(centred)), centred, centred * centred]), centre)

    def measure(self, bits: np.ndarray, weights: np.ndarray) -> Measures:
        """Measure the rows of each bitset, in which bit r stands for row r."""
        sums = add_up(bits, self.powers, weights)
        mean, squares = np.divide(sums[1:], sums[0], out=np.zeros_like(sums[1:]), where=sums[0] > 0)
        return Measures(sums[0], mean, np.maximum(squares - mean**2, 0))


def measure_weighted(index: RowIndex, sums: RowSums, weights: np.ndarray, rules: Rules) -> Measures:
    """Measure rules under each row of `weights`, as arrays of those by rules."""
    distinct, place = merge_with_places(rules)
    distinct, rows = Rules.join([distinct, NO_TEST]), weights.shape[1]
    parts = []
    for span in spans(distinct.size, 64 * _WORDS_AT_ONCE // rows):
        bits = rule_bitsets(index, distinct.between(span.start, span.stop), rows)
        parts.append(np.stack(each(partial(sums.measure, bits), weights, rows), axis=1))
    return Measures(*np.concatenate(parts, axis=2)[:, :, place])


@inline
def moments(a: np.ndarray, i: int, b: np.ndarray, j: int, values: np.ndarray) -> tuple[int, float, float]:
    """The count, mean and variance of `values` on the rows in both bitsets. Equal values give exactly 0."""
    rows, origin, total, squares = 0, 0.0, 0.0, 0.0
    for position in range(a.shape[1]):
        word = a[i, position] & b[j, position]
        if word and not rows:
            origin = values[64 * position + lowest_bit(word)]
        while word:
            distance = values[np.uint64(64 * position + lowest_bit(word))] - origin
            total += distance
            squares += distance * distance
            rows += 1
            word &= word - np.uint64(1)
    if not rows:
        return 0, 0.0, 0.0
    mean = total / rows
    return rows, origin + mean, max(squares / rows - mean * mean, 0.0)


@bare_kernel
def _measure(
    bits: np.ndarray,
    local: np.ndarray,
    offsets: np.ndarray,
    split: int,
    values: np.ndarray,
    rows: np.ndarray,
    out: np.ndarray,
) -> None:
    everyone = len(bits) - 1
    for rule in range(len(offsets) - 1):
        and_into(bits, everyone, bits, everyone, 0, rows, 0)
        for entry in range(offsets[rule], offsets[rule + 1]):
            and_into(rows, 0, bits, local[entry], 0, rows, 0)
        if len(values):
            out[0, rule], out[1, rule], out[2, rule] = moments(rows, 0, rows, 0, values)
        else:
            positive, negative = and_count(rows, 0, rows, 0, split)
            out[0, rule], out[1, rule] = positive + negative, positive / max(positive + negative, 1)
