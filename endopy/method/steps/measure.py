"""Step 5: the rows that a rule holds, their mean target, and the error of predicting it."""

from typing import NamedTuple

import numpy as np

from endopy._utils.jit import bare_kernel, inline
from endopy.method.steps.sample import Sample
from endopy.rules.bits import and_count, and_into, lowest_bit, new_bitsets, unpack
from endopy.rules.chunks import rule_bitsets
from endopy.rules.rows import RowIndex
from endopy.rules.ruleset import Rules

_CELLS_AT_ONCE = 1 << 22


class Measures(NamedTuple):
    """For each set of rows: how many they are, their mean target less the sample's centre, and its variance."""

    rows: np.ndarray
    mean: np.ndarray
    variance: np.ndarray

    def take(self, which: np.ndarray | tuple | None) -> "Measures":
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
        _measure(bits, local, part.offsets, sample.split, sample.values, new_bitsets(1, bits.shape[1]), out)
        return out

    return Measures(*np.hstack(sample.map(run, rules, 32 if sample.regression else 8, "Measuring")))


def measure_resamples(index: RowIndex, y: np.ndarray, copies: np.ndarray, rules: Rules) -> Measures:
    """Measure a few rules on many resamples at once, as arrays of resamples by rules."""
    bits = rule_bitsets(index, rules, len(y))
    sums = np.zeros((3, len(copies), rules.size))
    words = max(1, _CELLS_AT_ONCE // (64 * (rules.size + len(copies))))
    for word in range(0, -(-len(y) // 64), words):
        own = slice(64 * word, 64 * (word + words))
        passes = unpack(bits[:, word : word + words].copy(), len(y[own])).T.astype(float)
        for power in range(3):
            sums[power] += (copies[:, own] * y[own] ** power) @ passes
    mean, squares = sums[1:] / np.maximum(sums[0], 1)
    return Measures(sums[0], mean, np.maximum(squares - mean**2, 0))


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
