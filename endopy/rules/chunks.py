"""Bitsets within bounded memory: all at once where they fit, else for one run of rules at a time."""

from itertools import pairwise

import numpy as np

from endopy._utils.jit import bare_kernel
from endopy.rules.rows import Layout, RowIndex
from endopy.rules.ruleset import Rules

_HELD_WORDS = 1 << 22
_FEWEST_TESTS = 1024


class Bitsets:
    """The bitsets of an index's tests on one layout of rows."""

    def __init__(self, index: RowIndex, layout: Layout) -> None:
        self.index, self.everyone = index.on(layout), layout.everyone
        self.words = layout.everyone.shape[1]
        self._most_tests = max(_FEWEST_TESTS, _HELD_WORDS // self.words)
        every = np.arange(len(index.flip))
        self._all = self.index.bitsets(self.everyone, every) if len(every) <= self._most_tests else None

    def chunks(self, rules: Rules, most_rules: int | None = None) -> list[tuple[int, int]]:
        """Starts and stops of runs of rules whose bitsets fit. There is at least one."""
        most_rules = most_rules or max(rules.size, 1)
        if self._all is not None:
            starts = list(range(0, max(rules.size, 1), most_rules))
        else:
            opens = np.zeros(rules.size, bool)
            seen = np.full(len(self.index.flip), -1, np.int64)
            _open_chunks(rules.ids, rules.offsets, most_rules, self._most_tests, seen, opens)
            starts = [0, *np.flatnonzero(opens).tolist()]
        return list(pairwise([*starts, rules.size]))

    def of(self, rules: Rules) -> tuple[np.ndarray, np.ndarray]:
        """Bitsets, the last of which holds all rows, and the one that each entry of `rules.ids` has."""
        if self._all is not None:
            return self._all, rules.ids
        tests, local = np.unique(rules.ids, return_inverse=True)
        return self.index.bitsets(self.everyone, tests), local.astype(np.int32)


def rule_bitsets(index: RowIndex, rules: Rules, rows: int) -> np.ndarray:
    """For each rule, the rows that pass it: bit r for row r."""
    bitsets = Bitsets(index, Layout.plain(rows))
    result = np.repeat(bitsets.everyone, rules.size, axis=0)
    most_rules = max(1, _HELD_WORDS // (bitsets.words * int(rules.lengths.max(initial=1))))
    for start, stop in bitsets.chunks(rules, most_rules):
        part = rules.between(start, stop)
        bits, local = bitsets.of(part)
        tested = np.flatnonzero(part.lengths)
        result[start + tested] = np.bitwise_and.reduceat(bits[local], part.offsets[tested])
    return result


@bare_kernel
def _open_chunks(
    ids: np.ndarray,
    offsets: np.ndarray,
    most_rules: int,
    most_tests: int,
    seen: np.ndarray,
    opens: np.ndarray,
) -> None:
    start, tests = 0, 0
    for rule in range(len(opens)):
        if rule - start == most_rules or tests >= most_tests:
            opens[rule], start, tests = True, rule, 0
        for entry in range(offsets[rule], offsets[rule + 1]):
            tests += seen[ids[entry]] != start
            seen[ids[entry]] = start
