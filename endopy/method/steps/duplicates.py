"""Step 6, last part: of the rules that say the same, one stands for the others.

Rules that hold nearly the same rows become one, with their `n` added. Of those that are left, a rule stands if
forward selection finds that it adds to the others, or if it is the best one on a single feature; of two opposites,
one stands, but for the main split, which is kept from both sides.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from endopy._utils.jit import bare_kernel
from endopy._utils.threads import each, spans
from endopy.method.steps.cells import Cells
from endopy.method.steps.prune import CHANCE_CHI2
from endopy.method.steps.score import ranking
from endopy.rules.bits import and_count, and_dot, and_into, new_bitsets, words_for
from endopy.rules.ruleset import Rules, RuleSet

ALIKE, TWINS = 0.78, 0.88
"""The correlation between two rules' rows from which they count as one. The first is a Jaccard index of about 0.7.
Up to the second, a rule on one feature is a finding apart from rules on others, as for taxa that go together."""
KEPT_A_TEST, CHI2_A_TEST = 0.85, CHANCE_CHI2 / 2
"""Of two rules that are alike, the longer must explain clearly more: each further test costs a share of what the
rule explains, and what chance would add. Tuned."""
NEARLY = 0.9
"""The share of another's merit from which a rule is as good. Tuned."""
MAIN_SHARE = 0.6
"""The main split must explain this share of what the best rule does. Tuned."""
MOST_COMPARED, MOST_SELECTED = 2000, 60
"""The leading rules that are compared, and those that forward selection may choose."""
LEAST_SHARE = 0.001
"""What a rule must add, as a share of what those before it explain. Tuned on public tables."""
# The words of the rules that a thread compares at a time, and the tasks of a round. Plain sums take a round at once.
_WORDS_A_TASK, _TASKS_A_ROUND = 1 << 16, 8


class _Pool(NamedTuple):
    """The rules that are compared, the best first, with their `rows`, the `sizes` of those among the `total`, their
    weight and sum of residuals, and a bitset of their `features`. `only` is the column of a rule on one feature, and
    else -1. `plain` lists the best such rule of each feature."""

    rules: Rules
    rows: np.ndarray
    sizes: np.ndarray
    total: float
    sums: np.ndarray
    features: np.ndarray
    only: np.ndarray
    plain: np.ndarray
    merit: np.ndarray

    @classmethod
    def of(cls, ruleset: RuleSet, bits: np.ndarray, cells: Cells, design_effect: float) -> "_Pool":
        """A rule is better for its weight times its squared effect, so of two opposites the smaller group is."""
        rules, only = ruleset.rules, _only_feature(ruleset)
        sums, further = _measured(rules, bits, cells), rules.lengths - 1
        merit = sums[:, 1] ** 2 / sums[:, 0] * KEPT_A_TEST**further - CHI2_A_TEST * design_effect * further
        merit = merit.clip(min=0).round(6)
        plain = _best_of_each(only, merit)
        order = ranking(rules, merit * rules.n)
        order = order[(np.arange(rules.size) < MOST_COMPARED) | plain[order]]
        order = order[np.argsort(-merit[order], kind="stable")]
        rules, rows = rules.take(order), new_bitsets(len(order), bits.shape[1])
        sums, features = _measured(rules, bits, cells, rows), _feature_sets(rules, ruleset.tests.column)
        total, plain = float(np.bitwise_count(bits[-1]).sum()), np.flatnonzero(plain[order])
        return cls(rules, rows, sums[:, 2], total, sums[:, :2], features, only[order], plain, merit[order])

    def first_alike(self, among: np.ndarray, sign: int, most: int | None = None) -> np.ndarray:
        return _first_alike(self.rows, self.features, self.sizes, self.total, among, sign, most)


def _measured(rules: Rules, bits: np.ndarray, cells: Cells, rows: np.ndarray | None = None) -> np.ndarray:
    """Each rule's weight, sum of residuals and number of rows. Its bitset goes to `rows`, if that is given."""
    sums, words = np.empty((rules.size, 3)), np.vstack([cells.sums[:2], np.ones(bits.shape[1])])

    def run(span: slice) -> None:
        own = new_bitsets(1, bits.shape[1]) if rows is None else rows[span]
        _rule_rows(bits, rules.ids, rules.offsets[span.start : span.stop + 1], words, own, sums[span])

    each(run, spans(rules.size, _TASKS_A_ROUND * _WORDS_A_TASK // bits.shape[1]))
    return sums


def merge_duplicates(
    ruleset: RuleSet, bits: np.ndarray, cells: Cells, design_effect: float, rank: np.ndarray
) -> Rules:
    """The rules that stand. `bits` holds each test's rows in `cells`, and then all rows. `rank` orders the columns
    by their evidence."""
    pool = _Pool.of(ruleset, bits, cells, design_effect)
    like = pool.first_alike(np.arange(pool.rules.size), 1)
    distinct = np.unique(like)
    adding = distinct[_forward_selection(pool, distinct, bits[-1], cells, design_effect)]
    heir = _plain_heirs(pool, like, adding, rank[pool.only])
    like, adding = heir[like], heir[adding]

    sides = like[_main_split(pool.sums, cells.weights.sum(), pool.only)]
    standing = np.r_[sides, np.setdiff1d(np.r_[adding, like[pool.plain]], sides)]
    for sign in 1, -1:
        place = np.arange(len(standing))
        standing = standing[(pool.first_alike(standing, sign) == place) | (place < len(sides))]
    return pool.rules._replace(n=_counts(pool, like, standing)).take(np.unique(standing))


def _plain_heirs(pool: _Pool, like: np.ndarray, adding: np.ndarray, rank: np.ndarray) -> np.ndarray:
    """Each rule, or the plain one that takes its place: that of a longer rule that adds nothing, or of a rule on
    a feature with weaker evidence, if it is nearly as good. So the rows choose between twins, not the model."""
    plain, leader = pool.plain, like[pool.plain]
    rival = (rank[plain] < rank[leader]) & (pool.merit[plain] >= NEARLY * pool.merit[leader])
    takes = plain[np.where(pool.only[leader] < 0, ~np.isin(leader, adding), rival)]
    heir = np.arange(len(like))
    for rule in takes[np.argsort(-rank[takes], kind="stable")]:
        heir[like[rule]] = rule
    return heir


def _counts(pool: _Pool, like: np.ndarray, standing: np.ndarray) -> np.ndarray:
    """Each rule's `n` with that of those like it, and of its opposites: a split's use counts on either side."""
    n, others = np.bincount(like, pool.rules.n, len(like)), np.setdiff1d(like, standing)
    opposite = pool.first_alike(np.r_[standing, others], -1, most=len(standing))[len(standing) :]
    mirrored = opposite < len(standing)
    return n + np.bincount(standing[opposite[mirrored]], n[others[mirrored]], len(like))


def _main_split(sums: np.ndarray, weight: float, feature: np.ndarray) -> np.ndarray:
    """The best rule on a single feature, and the best on its other side, if no longer rule is far better."""
    fit = (sums[:, 1] ** 2 / np.maximum(sums[:, 0] * (1 - sums[:, 0] / weight), 1e-9)).round(6)
    single = np.where(feature >= 0, fit, -1)
    if not len(fit) or single.max() < MAIN_SHARE * fit.max():
        return np.empty(0, int)
    first = single.argmax()
    others = np.flatnonzero((feature == feature[first]) & (sums[:, 1] * sums[first, 1] < 0))
    return np.r_[first, others[np.argsort(-fit[others], kind="stable")[:1]]]


def _feature_sets(rules: Rules, column: np.ndarray) -> np.ndarray:
    """For each rule, a bitset of the columns that it tests."""
    columns, local = np.unique(column[rules.ids], return_inverse=True)
    sets = new_bitsets(rules.size, words_for(len(columns)))
    np.bitwise_or.at(sets, (rules.owner, local // 64), np.uint64(1) << (local % 64).astype(np.uint64))
    return sets


def _only_feature(ruleset: RuleSet) -> np.ndarray:
    """Each rule's column if it tests just one, and else -1. In normal form a column's tests are neighbours."""
    column, rules = ruleset.tests.column, ruleset.rules
    first, last = column[rules.ids[rules.offsets[:-1]]], column[rules.ids[rules.offsets[1:] - 1]]
    return np.where(first == last, first, -1)


def _best_of_each(feature: np.ndarray, explained: np.ndarray) -> np.ndarray:
    """Whether each rule is the first to explain most among those on its feature alone."""
    order = np.argsort(-explained, kind="stable")
    best = np.zeros(len(feature), bool)
    best[order[np.unique(feature[order], return_index=True)[1]]] = True
    return best & (feature >= 0)


def _first_alike(
    rows: np.ndarray,
    features: np.ndarray,
    sizes: np.ndarray,
    total: float,
    among: np.ndarray,
    sign: int,
    most: int | None = None,
) -> np.ndarray:
    """For each rule `among` the `rows`: its own place there, or that of the one that it is most like, of the first
    `most` that are their own. With the `sign` -1, rules are alike if they are opposites.

    The rules of a round are compared side by side with those of earlier rounds, and then in turn with each other.
    """
    like, highest, own = (
        np.arange(len(among)),
        np.full(len(among), ALIKE),
        np.empty(most or len(among), np.int64),
    )
    match = partial(_match, rows, features, among, sizes[among], total, sign, like, highest)
    step, count = max(1, _WORDS_A_TASK // rows.shape[1]), 0
    for span in spans(len(among), _TASKS_A_ROUND * step):
        starts = range(span.start, span.stop if count else 0, step)
        each(
            lambda task: match(*task), [(at, min(at + step, span.stop), own[:count], count) for at in starts]
        )
        count += match(span.start, span.stop, own[count:], 0)
    return like


def _forward_selection(
    pool: _Pool, among: np.ndarray, everyone: np.ndarray, cells: Cells, design_effect: float
) -> list[int]:
    """The rules that a weighted least-squares model takes in, one by one, by a Cholesky factor that grows."""
    weight, _, squares = cells.sums @ np.bitwise_count(everyone)
    mass, scores = pool.sums[among].T.copy()
    whole = mass * (1 - mass / weight)
    left, factor, unexplained = whole.copy(), np.empty((0, len(among))), squares
    chosen: list[int] = []
    while len(chosen) < min(MOST_SELECTED, len(among)):
        gains = np.divide(scores**2, left, out=np.zeros(len(among)), where=left > 1e-6 * whole + 1e-9)
        best = int(gains.round(6).argmax())
        chance = CHANCE_CHI2 * design_effect * unexplained / weight
        if gains[best] <= max(chance, LEAST_SHARE * (squares - unexplained), 1e-6):
            break
        column = _overlaps(pool.rows, among, among[best], cells) - mass * mass[best] / weight
        column = (column - factor[:, best] @ factor) / np.sqrt(left[best])
        scores -= column * scores[best] / np.sqrt(left[best])
        left -= column**2
        factor, unexplained = np.vstack([factor, column]), unexplained - gains[best]
        chosen.append(best)
    return chosen


def _overlaps(rows: np.ndarray, among: np.ndarray, other: int, cells: Cells) -> np.ndarray:
    """The weight of the rows that each rule `among` these shares with the `other`."""
    shared, step = np.empty(len(among)), _TASKS_A_ROUND * _WORDS_A_TASK // rows.shape[1]
    each(lambda span: _weigh(rows, among[span], other, cells.sums, shared[span]), spans(len(among), step))
    return shared


@bare_kernel
def _weigh(rows: np.ndarray, among: np.ndarray, other: int, words: np.ndarray, shared: np.ndarray) -> None:
    for i in range(len(among)):
        shared[i] = and_dot(rows, among[i], rows, other, words)[0]


@bare_kernel
def _rule_rows(
    bits: np.ndarray,
    ids: np.ndarray,
    offsets: np.ndarray,
    words: np.ndarray,
    rows: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Each rule's three sums of `words`, and its bitset as far as `rows` has room."""
    everyone = len(bits) - 1
    for rule in range(len(offsets) - 1):
        own = min(rule, len(rows) - 1)
        and_into(bits, everyone, bits, everyone, 0, rows, own)
        for entry in range(offsets[rule], offsets[rule + 1]):
            and_into(rows, own, bits, ids[entry], 0, rows, own)
        sums[rule, 0], sums[rule, 1], sums[rule, 2] = and_dot(rows, own, rows, own, words)


@bare_kernel
def _match(
    rows: np.ndarray,
    features: np.ndarray,
    among: np.ndarray,
    sizes: np.ndarray,
    total: float,
    sign: int,
    like: np.ndarray,
    highest: np.ndarray,
    start: int,
    stop: int,
    own: np.ndarray,
    count: int,
) -> int:
    """Compare the rules from `start` to `stop` with the first `count` of `own`. One that is like none joins those
    while there is room. Returns their number."""
    for rule in range(start, stop):
        size, at = sizes[rule], among[rule]
        single = and_count(features, at, features, at, 0)[1] == 1
        for i in range(count):
            other = own[i]
            expected = size * sizes[other] / total
            scale = sign * (np.sqrt(expected * (total - size) * (total - sizes[other]) / total) + 1e-12)
            # The sizes alone bound the correlation.
            extreme = min(size, sizes[other]) if sign > 0 else max(size + sizes[other] - total, 0.0)
            if (extreme - expected) / scale > highest[rule]:
                correlation = (and_count(rows, at, rows, among[other], 0)[1] - expected) / scale
                apart = single and not and_count(features, at, features, among[other], 0)[1]
                if correlation > highest[rule] + 1e-9 and (correlation > TWINS or not apart):
                    like[rule], highest[rule] = other, correlation
        if like[rule] == rule and count < len(own):
            own[count] = rule
            count += 1
    return count
