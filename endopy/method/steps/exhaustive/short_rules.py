"""Pruning of short rules on a small sample of two classes, where branching costs more than the work it saves.

Every subset is tried, for a batch of rules of one length at a time. The innermost loops run over the rules of
the batch, so that each becomes vector instructions.
"""

import numpy as np

from endopy._utils.jit import bare_kernel, inline
from endopy._utils.threads import aside
from endopy.method.steps.exhaustive.decay import Search, impurity_limit
from endopy.rules.bits import lowest_bit, new_bitsets, popcount
from endopy.rules.ruleset import Rules

LONGEST = 9
MOST_WORDS = 16

_BATCH = 128
_REMEMBERED = 4096

# A subset's key is lowest for the best one. From the top: its size, impurity, rows lacking, and tests lacking.
_ROW_BITS, _IMPURITY_BITS = 11, 23
_IMPURITY_SHIFT = LONGEST + _ROW_BITS
_SIZE_SHIFT = _IMPURITY_SHIFT + _IMPURITY_BITS


def try_every_subset(
    bits: np.ndarray, local: np.ndarray, rules: Rules, search: Search, kept: np.ndarray
) -> None:
    """In `kept`, a copy of `rules.ids`, write -1 over what the rules of up to `LONGEST` tests lose."""
    words = int(np.flatnonzero(bits[-1])[-1]) + 1
    lengths = np.minimum(rules.lengths, LONGEST + 1).astype(np.uint8)
    order = np.argsort(lengths, kind="stable")
    tests, rows = new_bitsets(2 * (LONGEST + 1) * words, _BATCH).reshape(2, LONGEST + 1, words, _BATCH)
    rows[0] = bits[-1, :words, None]
    scratch, known = new_bitsets(4, _BATCH), np.full((2, _REMEMBERED), -1.0)
    counts, limits = scratch[:3].view(np.int64), scratch[3].view(float)
    aside(
        _try_every_subset,
        bits,
        local,
        rules.offsets,
        order,
        lengths[order],
        search,
        tests,
        rows,
        counts,
        limits,
        known,
        kept,
    )


@inline
def _limit_of(positive: int, negative: int, search: Search, known: np.ndarray) -> float:
    rarer, rows = min(positive, negative), max(positive + negative, 1)
    slot = (rows * 67 + rarer) * (rarer > 0) & _REMEMBERED - 1
    if known[0, slot] != rarer / rows:
        known[0, slot], known[1, slot] = rarer / rows, impurity_limit(rarer / rows, False, search)
    return known[1, slot]


@bare_kernel
def _try_every_subset(
    bits: np.ndarray,
    local: np.ndarray,
    offsets: np.ndarray,
    order: np.ndarray,
    lengths: np.ndarray,
    search: Search,
    tests: np.ndarray,
    rows: np.ndarray,
    counts: np.ndarray,
    limits: np.ndarray,
    known: np.ndarray,
    kept: np.ndarray,
) -> None:
    """A subset is a mask whose highest bit is the rule's first test. `rows[size]` holds the latest one of a size."""
    held, best, start = counts[0], counts[1], counts[2]
    position, by_support = 0, 1 if search.by_support else 0
    while position < len(order) and lengths[position] <= LONGEST:
        length, batch = np.int64(lengths[position]), 0
        while batch < _BATCH and position < len(order) and lengths[position] == length:
            start[batch] = offsets[order[position]]
            batch, position = batch + 1, position + 1
        for bit in range(length):
            for word in range(rows.shape[1]):
                for i in range(batch):
                    tests[bit, word, i] = bits[np.uint32(local[np.uint64(start[i] + length - 1 - bit)]), word]

        # The first `length` steps build up the whole rule, which sets the limit. The subsets follow.
        whole = (1 << length) - 1
        for step in range(-length, whole):
            subset = step if step >= 0 else whole >> -step - 1 << -step - 1
            if step == 0:
                for i in range(batch):
                    limits[i] = _limit_of(held[i] >> 32, held[i] & 0xFFFF, search, known)
                    best[i] = length << _SIZE_SHIFT if held[i] else -1
                continue
            size, newest = popcount(subset), lowest_bit(subset)
            for word in range(rows.shape[1]):
                before, test, after = rows[size - 1, word], tests[newest, word], rows[size, word]
                # The positive rows are counted in the upper half of `held`, and the others in the lower.
                shift, carried = 32 * (word < search.split), -1 if word else 0
                for i in range(_BATCH):
                    after[i] = both = before[i] & test[i]
                    held[i] = (held[i] & carried) + (popcount(both) << shift)
            fixed = (size << _SIZE_SHIFT) + ((1 << _ROW_BITS) - 1 << LONGEST) + whole - subset
            for i in range(_BATCH if step > 0 else 0):
                positive, negative = held[i] >> 32, held[i] & 0xFFFF
                impurity = np.int32(min(positive, negative)) / np.int32(max(positive + negative, 1))
                key = fixed + (np.int64(np.int32(impurity * (1 << _IMPURITY_BITS))) << _IMPURITY_SHIFT)
                key -= (positive + negative & -by_support) << LONGEST
                best[i] = min(best[i], key if impurity <= limits[i] else 1 << 62)

        for bit in range(length):
            for i in range(batch):
                kept[np.uint64(start[i] + length - 1 - bit)] |= -(best[i] >> bit & 1)
