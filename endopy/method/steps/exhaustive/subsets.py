"""The search that pruning runs: a rule's smallest subset of tests whose impurity stays within a limit.

Subsets are tried by rising size, depth first, reusing the rows of the tests chosen so far. The rows that also
pass all the tests still on offer, the core, can never be shed, which bounds the purity within reach. A long
rule's tests are ordered by how much it needs them, so that passing over a needed one ends the branch at once.
"""

import numpy as np

from endopy._utils.jit import bare_kernel, inline
from endopy._utils.rounding import TIE
from endopy._utils.threads import aside
from endopy.method.steps.exhaustive.decay import Search, impurity_limit
from endopy.method.steps.measure import moments
from endopy.method.steps.sample import Sample
from endopy.rules.bits import and_count, and_into, and_weigh, new_bitsets
from endopy.rules.merge import sort_range
from endopy.rules.ruleset import Rules

_WORTH_ORDERING = 8
_REMEMBERED = 1 << 15

# The rows of the integer workspace. ORDER holds the rule's entries in search order and BITS their bitsets.
# PATH holds the positions chosen so far, with the rows of each class left at each depth.
ORDER, BITS, PATH, POSITIVE, NEGATIVE, TRIED, BEST = range(7)


def search_subsets(
    bits: np.ndarray,
    local: np.ndarray,
    rules: Rules,
    which: np.ndarray,
    sample: Sample,
    search: Search,
    kept: np.ndarray,
) -> None:
    """In `kept`, a copy of `rules.ids`, write -1 over what the rules `which` lose."""
    depth = int(rules.lengths[which].max()) + 1
    rows, cores = new_bitsets(depth, bits.shape[1]), new_bitsets(depth, bits.shape[1])
    work = (
        rows,
        cores,
        np.zeros((7, depth), np.int64),
        np.zeros((2, depth)),
        np.zeros((_REMEMBERED if sample.regression else 0, 2)),
    )
    aside(
        _search_subsets,
        bits,
        local,
        rules.ids,
        rules.offsets,
        which,
        sample.values,
        sample.bins,
        search,
        *work,
        kept,
    )


@inline
def _variance_range(
    a: np.ndarray, i: int, b: np.ndarray, j: int, bins: np.ndarray
) -> tuple[float, float, float]:
    """The count of the rows in both bitsets, and bounds on their variance from the count in each word."""
    rows, total, squares, slack = and_weigh(a, i, b, j, bins)
    spread, slack = np.sqrt(max(squares * rows - total * total, 0.0)), np.sqrt(slack * rows)
    return rows, (max(spread - slack, 0.0) / rows) ** 2, ((spread + slack) / rows) ** 2


@inline
def _impurity(
    a: np.ndarray, i: int, b: np.ndarray, j: int, split: int, values: np.ndarray
) -> tuple[int, float]:
    """The count and the impurity of the rows in both bitsets."""
    if len(values):
        rows, _, variance = moments(a, i, b, j, values)
        return rows, variance
    positive, negative = and_count(a, i, b, j, split)
    return positive + negative, min(positive, negative) / max(positive + negative, 1)


@inline
def _fill_cores(bits: np.ndarray, cores: np.ndarray, work: np.ndarray, length: int) -> None:
    """`cores[i]` becomes the rows that pass the tests from position i on."""
    and_into(bits, len(bits) - 1, bits, len(bits) - 1, 0, cores, length)
    for i in range(length - 1, -1, -1):
        and_into(cores, i + 1, bits, work[BITS, i], 0, cores, i)


@inline
def _order_by_need(
    bits: np.ndarray,
    rows: np.ndarray,
    cores: np.ndarray,
    work: np.ndarray,
    need: np.ndarray,
    length: int,
    split: int,
    values: np.ndarray,
) -> None:
    """Put first the tests without which the rule gains the most impurity, or else the most rows."""
    for i in range(length):
        count, impurity = _impurity(rows, i, cores, i + 1, split, values)
        entry, bitset = work[ORDER, i], work[BITS, i]
        and_into(rows, i, bits, bitset, 0, rows, i + 1)
        impurity *= count
        while i and (impurity > need[0, i - 1] or (impurity == need[0, i - 1] and count > need[1, i - 1])):
            need[0, i], need[1, i] = need[0, i - 1], need[1, i - 1]
            work[ORDER, i], work[BITS, i] = work[ORDER, i - 1], work[BITS, i - 1]
            i -= 1
        need[0, i], need[1, i], work[ORDER, i], work[BITS, i] = impurity, count, entry, bitset


@inline
def _out_of_reach(
    rows: np.ndarray,
    depth: int,
    cores: np.ndarray,
    i: int,
    work: np.ndarray,
    limit: float,
    split: int,
    values: np.ndarray,
    bins: np.ndarray,
) -> bool:
    """Whether every set between the core and the rows so far is more impure than `limit`."""
    if len(values):
        count, least, most = _variance_range(rows, depth, cores, i, bins)
        bound = limit * work[NEGATIVE, depth] / count * (1 + 1e-9)
        return least > bound or (most > bound and moments(rows, depth, cores, i, values)[2] > bound)
    positive, negative = and_count(rows, depth, cores, i, split)
    limit *= 1 + 1e-9
    return negative > limit * (negative + work[POSITIVE, depth]) and positive > limit * (
        positive + work[NEGATIVE, depth]
    )


@inline
def _variance(
    rows: np.ndarray,
    depth: int,
    bits: np.ndarray,
    bitset: int,
    work: np.ndarray,
    values: np.ndarray,
    known: np.ndarray,
) -> float:
    """The variance under the tests chosen so far and one more. Rules share subsets, so it is often known."""
    key = bitset + 1.0
    for i in range(depth):
        key = key * len(bits) + work[BITS, work[PATH, i]] + 1
    if key >= 2.0**53:
        return moments(rows, depth, bits, bitset, values)[2]
    slot = int(key) * 0x2545F4914F6CDD1D >> 40 & _REMEMBERED - 1
    if known[slot, 0] != key:
        known[slot, 0], known[slot, 1] = key, moments(rows, depth, bits, bitset, values)[2]
    return known[slot, 1]


@inline
def _best_of_size(
    size: int,
    length: int,
    limit: float,
    bits: np.ndarray,
    rows: np.ndarray,
    cores: np.ndarray,
    work: np.ndarray,
    known: np.ndarray,
    values: np.ndarray,
    bins: np.ndarray,
    search: Search,
) -> bool:
    """Leave the best subset of `size` within `limit` in `work[BEST]`. Returns whether there is one."""
    found, lowest, most_rows = False, np.inf, 0
    depth, first, i = 0, 0, 0
    while True:
        if depth + 1 == size:
            for last in range(i, length):
                bitset = work[BITS, last]
                if not len(values):
                    positive, negative = and_count(rows, depth, bits, bitset, search.split)
                    count = positive + negative
                    if min(positive, negative) > limit * count:
                        continue
                    impurity = min(positive, negative) / count
                else:
                    weight, least, _ = _variance_range(rows, depth, bits, bitset, bins)
                    if least > limit:
                        continue
                    count, impurity = int(weight), _variance(rows, depth, bits, bitset, work, values, known)
                    if impurity > limit:
                        continue
                tied = impurity >= lowest * (1 - TIE)
                if tied and search.by_support and count < most_rows:
                    continue
                work[PATH, depth] = last
                tried = work[TRIED]
                for k in range(size):
                    tried[k] = work[ORDER, work[PATH, k]]
                sort_range(tried, 0, size)
                if tied and (count == most_rows or not search.by_support):
                    k = 0
                    while tried[k] == work[BEST, k]:
                        k += 1
                    if tried[k] > work[BEST, k]:
                        continue
                for k in range(size):
                    work[BEST, k] = tried[k]
                found, most_rows, lowest = True, count, min(lowest, impurity)
                limit = min(limit, lowest * (1 + TIE))
        elif i + size - depth <= length and (
            i == first or not _out_of_reach(rows, depth, cores, i, work, limit, search.split, values, bins)
        ):
            positive, negative = and_into(rows, depth, bits, work[BITS, i], search.split, rows, depth + 1)
            # A test that sheds no row is in no smallest subset.
            if positive + negative < work[POSITIVE, depth] + work[NEGATIVE, depth]:
                work[PATH, depth] = i
                depth += 1
                work[POSITIVE, depth], work[NEGATIVE, depth], first = positive, negative, i + 1
            i += 1
            continue
        if depth == 0:
            break
        depth -= 1
        i, first = work[PATH, depth] + 1, -1
    return found


@bare_kernel
def _search_subsets(
    bits: np.ndarray,
    local: np.ndarray,
    ids: np.ndarray,
    offsets: np.ndarray,
    which: np.ndarray,
    values: np.ndarray,
    bins: np.ndarray,
    search: Search,
    rows: np.ndarray,
    cores: np.ndarray,
    work: np.ndarray,
    need: np.ndarray,
    known: np.ndarray,
    kept: np.ndarray,
) -> None:
    """`known` remembers variances."""
    split, everyone = search.split, len(bits) - 1
    work[POSITIVE, 0], work[NEGATIVE, 0] = and_into(bits, everyone, bits, everyone, split, rows, 0)
    for rule in which:
        length = offsets[rule + 1] - offsets[rule]
        for i in range(length):
            entry = offsets[rule] + i
            work[ORDER, i], work[BITS, i], kept[entry] = entry, local[entry], -1
        _fill_cores(bits, cores, work, length)
        count, impurity = _impurity(cores, 0, cores, 0, split, values)
        if not count:
            continue
        limit = impurity_limit(impurity, len(values) > 0, search)
        size, found, ordered = 1, False, length < _WORTH_ORDERING
        while size < length and limit >= 0:
            if size > 1 and not ordered:
                _order_by_need(bits, rows, cores, work, need, length, split, values)
                _fill_cores(bits, cores, work, length)
                ordered = True
            found = _best_of_size(size, length, limit, bits, rows, cores, work, known, values, bins, search)
            if found:
                break
            size += 1
        for i in range(size if found else length):
            entry = work[BEST if found else ORDER, i]
            kept[entry] = ids[entry]
