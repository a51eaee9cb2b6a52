"""Step 6: a rule keeps the tests that add to its effect.

A rule's effect d is its mean target less the overall mean. Without one of its tests it would hold more rows, and
its mean would move by some s towards the overall mean. The test stays if

- s has the sign of d, and s^2 > max_decay d^2. These are the rises in the squared error on the rule's own rows when
  they are given the shorter rule's mean, and the overall mean. With `type_decay=1` the limit is max_decay itself;
- the rows that it excludes differ from the rule's beyond chance, by a score test.

The weakest test goes, until all pass. A bound that only cuts a group of like rows in two is then widened.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from endopy._utils.arrays import offsets_of, positions_by_value
from endopy._utils.jit import bare_kernel, inline
from endopy._utils.threads import each, spans
from endopy.method.options import Scoring
from endopy.method.steps.cells import Cells
from endopy.rules.bits import and_dot, and_into, new_bitsets
from endopy.rules.merge import merge
from endopy.rules.ruleset import IN, Rules, RuleSet

CHANCE_CHI2 = float(chdtri(1, 0.005))
"""One-sided p = 0.0025. It is strict because the model chose these tests on the same rows."""
CHI2_A_LEVEL = 2 / np.pi
"""What the best split of many levels of pure noise explains, for each level: the split of a normal at its mean."""
MOST_ALTERNATIVES = 24
"""The tests on one column, the most used first, to which a rule's own may be widened."""

_WORDS_A_TASK = 1 << 17


class Limits(NamedTuple):
    """The options of pruning, as its kernel takes them, for a target in units of its spread.

    `design_effect` divides each chi-square. With `keep_last`, a rule's last test stays whatever it adds.
    """

    max_decay: float
    relative: bool
    design_effect: float
    keep_last: bool

    @classmethod
    def of(cls, scoring: Scoring, spread: float, design_effect: float, keep_last: bool) -> "Limits":
        relative = scoring.type_decay == 2
        return cls(scoring.max_decay / (1.0 if relative else spread**2), relative, design_effect, keep_last)


@inline
def adds_enough(effect: float, shift: float, max_decay: float, relative: bool) -> bool:
    """Whether a test that moves a rule's mean by `shift` adds to its `effect`. It takes arrays too."""
    return (shift * effect > 0) & (shift * shift > max_decay * (effect * effect if relative else 1.0))


def prune(ruleset: RuleSet, bits: np.ndarray, cells: Cells, limits: Limits) -> Rules:
    """The pruned rules, with equal ones merged. `bits` holds each test's rows in `cells`, and then all rows."""
    rules = ruleset.rules
    wider, starts = _wider_tests(ruleset, bits)
    bars = _chance_bars(ruleset)

    def run(span: slice) -> Rules:
        part = rules.between(span.start, span.stop)
        depth, kept = int(part.lengths.max(initial=0)) + 1, part.ids.copy()
        work = new_bitsets(depth + 2, bits.shape[1]), np.empty(depth, np.int32)
        _prune(bits, cells.sums, part.offsets, bars, wider, starts, limits, *work, kept)
        return part._replace(ids=kept)

    return merge(Rules.join(each(run, _tasks(rules, bits))))


def added_scores(rules: Rules, bits: np.ndarray, cells: Cells) -> np.ndarray:
    """For each test of each rule, the score of the rule's rows against those that only it excludes, and below that
    its variance. They are in the target's units."""
    scores, depth = np.zeros((2, len(rules.ids))), int(rules.lengths.max(initial=0)) + 1

    def run(span: slice) -> None:
        offsets, rows = rules.offsets[span.start : span.stop + 1], new_bitsets(depth + 1, bits.shape[1])
        _added_scores(bits, cells.sums, offsets, rules.ids, rows, scores)

    each(run, _tasks(rules, bits))
    return scores * [[cells.spread], [cells.spread**2]]


def _tasks(rules: Rules, bits: np.ndarray) -> list[slice]:
    return spans(rules.size, max(16, _WORDS_A_TASK // bits.shape[1]))


def _chance_bars(ruleset: RuleSet) -> np.ndarray:
    """The chi-square that each test must pass: as a rule's only test, and beside others.

    Beside others it was chosen among all tests, so it pays Foster and George's (1994) 2 log(tests). A set of
    levels also pays for having been chosen among all sets.
    """
    tests = ruleset.tests
    bars = np.tile([CHANCE_CHI2, max(CHANCE_CHI2, 2 * np.log(max(tests.size, 1)))], (tests.size, 1))
    sets = np.flatnonzero(tests.op == IN)
    levels, passing = ruleset.level_counts(sets)
    bars[sets] += (CHI2_A_LEVEL * np.maximum(levels - 2, 0) * (np.minimum(passing, levels - passing) > 1))[
        :, None
    ]
    return bars


def _wider_tests(ruleset: RuleSet, bits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For test t, `wider[starts[t]:starts[t + 1]]` are tests of its kind and column that hold its rows and more."""
    tests, rules = ruleset.tests, ruleset.rules
    use = np.bincount(rules.ids, np.repeat(rules.n, rules.lengths), tests.size).round(6)
    rows = np.bitwise_count(bits[:-1]).sum(axis=1)
    pairs = [np.empty((2, 0), int)]
    for _, own in positions_by_value(tests.column * 3 + tests.op):
        leading = np.sort(own[np.argsort(-use[own], kind="stable")[:MOST_ALTERNATIVES]])
        if tests.op[own[0]] == IN:
            within = np.column_stack(
                [~(tests.levels[own] & ~tests.levels[other]).any(axis=1) for other in leading]
            )
        else:
            within = tests.missing[own, None] <= tests.missing[leading]
        test, other = np.nonzero(within & (rows[own, None] < rows[leading]))
        pairs.append(np.array([own[test], leading[other]]))
    test, wider = np.hstack(pairs)
    return wider[np.argsort(test, kind="stable")].astype(np.int32), offsets_of(
        np.bincount(test, minlength=tests.size)
    )


@inline
def _score(own: tuple[float, float, float], both: tuple[float, float, float]) -> tuple[float, float]:
    """The score of a rule's `own` rows against the rest of `both`, and its variance.

    That is the larger of the pooled one and the sandwich, so that a few extreme rows prove nothing.
    """
    share, mean = own[0] / both[0], both[1] / both[0]
    if share > 1 - 1e-12:
        return 0.0, 0.0
    squares = both[2] - mean * both[1]
    inside = own[2] - 2 * mean * own[1] + mean * mean * own[0]
    sandwich = (1 - share) ** 2 * inside + share * share * (squares - inside)
    return own[1] - mean * own[0], max(share * (1 - share) * squares, sandwich)


@inline
def _deviate(own: tuple[float, float, float], both: tuple[float, float, float]) -> float:
    """That score's chi-square, with its sign."""
    score, variance = _score(own, both)
    return score * abs(score) / max(variance, 1e-9)


@inline
def _fill_suffixes(bits: np.ndarray, tests: np.ndarray, length: int, rows: np.ndarray) -> None:
    """`rows[i]` becomes the rows that pass the tests from position i on, and `rows[-1]` all rows."""
    everyone = len(bits) - 1
    and_into(bits, everyone, bits, everyone, 0, rows, len(rows) - 1)
    and_into(bits, everyone, bits, everyone, 0, rows, length)
    for i in range(length - 1, -1, -1):
        and_into(rows, i + 1, bits, tests[i], 0, rows, i)


@bare_kernel
def _added_scores(
    bits: np.ndarray,
    sums: np.ndarray,
    offsets: np.ndarray,
    ids: np.ndarray,
    rows: np.ndarray,
    scores: np.ndarray,
) -> None:
    before = len(rows) - 1
    for rule in range(len(offsets) - 1):
        tests = ids[offsets[rule] : offsets[rule + 1]]
        _fill_suffixes(bits, tests, len(tests), rows)
        own = and_dot(rows, 0, rows, 0, sums)
        for i in range(len(tests) if own[0] else 0):
            at = offsets[rule] + i
            scores[0, at], scores[1, at] = _score(own, and_dot(rows, before, rows, i + 1, sums))
            and_into(rows, before, bits, tests[i], 0, rows, before)


@bare_kernel
def _prune(
    bits: np.ndarray,
    sums: np.ndarray,
    offsets: np.ndarray,
    bars: np.ndarray,
    wider: np.ndarray,
    starts: np.ndarray,
    limits: Limits,
    rows: np.ndarray,
    tests: np.ndarray,
    kept: np.ndarray,
) -> None:
    """Rewrite each rule's entries of `kept`, with -1 for the tests that it loses."""
    before, others = len(rows) - 1, len(rows) - 2
    for rule in range(len(offsets) - 1):
        length = offsets[rule + 1] - offsets[rule]
        for i in range(length):
            tests[i], kept[offsets[rule] + i] = kept[offsets[rule] + i], -1
        while length:
            _fill_suffixes(bits, tests, length, rows)
            own = and_dot(rows, 0, rows, 0, sums)
            if own[0] == 0:
                length = 0
                break
            effect = own[1] / own[0]
            sign = np.sign(effect) / limits.design_effect

            weakest, lowest = -1, np.inf
            for i in range(length):
                without = and_dot(rows, before, rows, i + 1, sums)
                strength = sign * _deviate(own, without) / bars[tests[i], min(length - 1, 1)]
                shift = effect - without[1] / without[0]
                stays = strength > 1 and adds_enough(effect, shift, limits.max_decay, limits.relative)
                if not stays and strength < lowest - 1e-9:
                    weakest, lowest = i, strength
                and_into(rows, before, bits, tests[i], 0, rows, before)
            if weakest >= 0 and not (length == 1 and limits.keep_last):
                length -= 1
                for i in range(weakest, length):
                    tests[i] = tests[i + 1]
                continue

            and_into(bits, len(bits) - 1, bits, len(bits) - 1, 0, rows, before)
            place, widest, explained = -1, -1, own[1] * effect
            for i in range(length):
                and_into(rows, before, rows, i + 1, 0, rows, others)
                for entry in range(starts[tests[i]], starts[tests[i] + 1]):
                    more = and_dot(rows, others, bits, wider[entry], sums)
                    better = more[1] * effect > 0 and more[1] * more[1] > explained * more[0] * (1 + 1e-9)
                    if better and sign * _deviate(own, more) <= CHANCE_CHI2:
                        place, widest, explained = i, wider[entry], more[1] * more[1] / more[0]
                and_into(rows, before, bits, tests[i], 0, rows, before)
            if place < 0:
                break
            tests[place] = widest
        for i in range(length):
            kept[offsets[rule] + i] = tests[i]
