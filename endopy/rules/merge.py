"""The normal form of a rule set: each test once, in the order of names, and each rule once."""

from dataclasses import replace

import numpy as np

from endopy._utils.jit import bare_kernel, inline
from endopy._utils.threads import aside
from endopy.rules.ruleset import Rules, RuleSet, Tests

_RULES_AT_ONCE = 1 << 15


def tidy(ruleset: RuleSet) -> RuleSet:
    """Bring a rule set into normal form. It does not depend on the order of the table's columns."""
    tests, rules = ruleset.tests, ruleset.rules
    used = np.zeros(tests.size, bool)
    used[rules.ids] = True
    distinct, position = distinct_tests(ruleset, tests.take(used))
    number = np.zeros(tests.size, np.int32)
    number[used] = position
    return replace(ruleset, tests=distinct, rules=renumber(rules, number))


def distinct_tests(ruleset: RuleSet, tests: Tests) -> tuple[Tests, np.ndarray]:
    """The distinct tests in the order of feature names, and each test's place among them."""
    columns = np.flatnonzero(np.bincount(tests.column)).tolist()
    rank = np.zeros(max(columns, default=0) + 1, np.int64)
    rank[sorted(columns, key=ruleset.feature_name)] = np.arange(len(columns))
    values, threshold = np.unique(tests.threshold, return_inverse=True)
    key = ((rank[tests.column] * 3 + tests.op) * len(values) + threshold) * 2 + tests.missing
    order = np.lexsort([*tests.levels.T, key]) if tests.levels.size else np.argsort(key)
    key, levels = key[order], tests.levels[order]
    first = np.ones(tests.size, bool)
    first[1:] = (key[1:] != key[:-1]) | (levels[1:] != levels[:-1]).any(axis=1)
    position = np.empty(tests.size, np.int32)
    position[order] = np.cumsum(first) - 1
    return tests.take(order[first]), position


def renumber(rules: Rules, number: np.ndarray) -> Rules:
    """Give test i the number `number[i]`, and merge."""
    return merge(rules._replace(ids=number[rules.ids]))


def merge(rules: Rules) -> Rules:
    """Sort each rule's tests, and add up equal rules where the first one stood. A test numbered -1 is dropped,
    and so is a rule with no test."""
    return merge_with_places(rules)[0]


def merge_with_places(rules: Rules) -> tuple[Rules, np.ndarray]:
    """As `merge`, with the place that each rule went to."""
    ids = np.empty(len(rules.ids) + 1, np.int32)
    offsets = np.empty_like(rules.offsets)
    n = np.empty_like(rules.n)
    slots = np.full(1 << (rules.size * 3 // 2).bit_length(), -1, np.int32)
    places, digests = np.empty(rules.size, np.int32), np.empty(rules.size, np.int64)
    width = (int(rules.ids.max(initial=0)) + 1).bit_length()
    size = aside(_merge, *rules, width, slots, digests, ids, offsets, n, places)
    return Rules(ids[: offsets[size]].copy(), offsets[: size + 1].copy(), n[:size].copy()), places


def find_rules(wanted: Rules, among: list[Rules]) -> np.ndarray:
    """Which of the distinct rules `wanted` each of `among` holds: a Boolean array of sets by rules."""
    found = np.zeros((len(among), wanted.size), bool)
    step = max(1, _RULES_AT_ONCE // max((rules.size + 1 for rules in among), default=1))
    for start in range(0, len(among), step):
        sets = among[start : start + step]
        places = merge_with_places(Rules.join([wanted, *sets]))[1][wanted.size :]
        owner = start + np.repeat(np.arange(len(sets)), [rules.size for rules in sets])
        found[owner[places < wanted.size], places[places < wanted.size]] = True
    return found


@inline
def sort_range(values: np.ndarray, start: int, stop: int) -> None:
    """Shell sort, which is an insertion sort on a short rule."""
    gap = 1
    while gap * 16 < stop - start:
        gap = gap * 3 + 1
    while gap:
        for i in range(start + gap, stop):
            value = values[i]
            while i - gap >= start and values[i - gap] > value:
                values[i] = values[i - gap]
                i -= gap
            values[i] = value
        gap //= 3


@bare_kernel
def _merge(
    ids: np.ndarray,
    offsets: np.ndarray,
    n: np.ndarray,
    width: int,
    slots: np.ndarray,
    digests: np.ndarray,
    new_ids: np.ndarray,
    new_offsets: np.ndarray,
    new_n: np.ndarray,
    places: np.ndarray,
) -> int:
    """A rule's digest is its tests as the digits of one number, so a short rule is known by its digest alone."""
    size, base, exact = 0, (1 << width) + 1, 62 // (width + 1)
    new_offsets[0] = 0
    for rule in range(len(n)):
        start = stop = new_offsets[size]
        digest, last, rising = 0, -1, True
        for entry in range(offsets[rule], offsets[rule + 1]):
            test = new_ids[np.uint64(stop)] = ids[np.uint64(entry)]
            stays = test >= 0
            rising &= (test > last) | (test < 0)
            last = max(last, test)
            digest += (digest * (base - 1) + test + 1) * stays
            stop += stays
        if not rising:
            sort_range(new_ids, start, stop)
            digest, end, stop = 0, stop, start
            for entry in range(start, end):
                if entry == start or new_ids[entry] != new_ids[stop - 1]:
                    new_ids[stop] = new_ids[entry]
                    digest = digest * base + new_ids[entry] + 1
                    stop += 1
        places[rule] = -1
        slot = (digest ^ digest >> 32) * 0x2545F4914F6CDD1D >> 32
        while stop > start:
            slot = (slot + 1) & (len(slots) - 1)
            other = slots[slot]
            if other < 0:
                slots[slot], digests[size], new_n[size], places[rule] = size, digest, n[rule], size
                size += 1
                new_offsets[size] = stop
                break
            if digests[other] == digest and new_offsets[other + 1] - new_offsets[other] == stop - start:
                entry = start if stop - start > exact else stop
                while entry < stop and new_ids[entry] == new_ids[entry - start + new_offsets[other]]:
                    entry += 1
                if entry == stop:
                    new_n[other] += n[rule]
                    places[rule] = other
                    break
    return size
