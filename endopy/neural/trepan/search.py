"""Choosing a node's test: the best simple one, or a beam search over m-of-n tests."""

import math
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from endopy.data.table import Table
from endopy.neural.mofn import Term
from endopy.neural.trepan.pool import AT_MOST, EQUALS, Candidates, Pool
from endopy.neural.trepan.settings import RAISES, Settings
from endopy.neural.trepan.tree import is_boolean
from endopy.rules.literal import Literal

_TINY = 1e-9
_POLISHES = 3
_CACHED_CELLS = 1 << 15


class Split(NamedTuple):
    """The term of each branch, and the test's score."""

    branches: tuple[Term, ...]
    score: float


class _Test(NamedTuple):
    score: float
    m: int
    literals: tuple[int, ...]

    @property
    def key(self) -> tuple[int, frozenset[int]]:
        return self.m, frozenset(self.literals)


def _xlogx(x: np.ndarray) -> np.ndarray:
    return x * np.log(np.maximum(x, 1e-300))


def score(branches: np.ndarray, total: float, settings: Settings) -> np.ndarray:
    """The scores of tests, or -1 where a test is not admissible.

    `branches` holds weights as branches by channels by tests, and `total` is the weight of the pool.
    """
    classes = branches[:, :-1]
    sizes = classes.sum(axis=1)
    known, spread = sizes.sum(axis=0), _xlogx(sizes).sum(axis=0)
    gain = _xlogx(known) - _xlogx(classes.sum(axis=0)).sum(axis=0) - spread + _xlogx(classes).sum(axis=(0, 1))
    if settings.split_method == "gain":
        gain /= total * math.log(2)
    else:
        entropy = total * math.log(total) - spread - _xlogx(total - known)
        gain = np.where(gain > _TINY * total, gain / np.maximum(entropy, _TINY), 0)
    # The examples are part of the pool, so a branch with enough of them has enough of the pool.
    admissible = (branches[:, -1] >= settings.min_objects - _TINY).sum(axis=0) >= 2
    return np.where(admissible, gain.round(11), -1.0)


def _best_first(scores: np.ndarray) -> Iterator[tuple[int, float]]:
    """The positions and values of the scores that are not negative. It uses `scores` up."""
    while len(scores) and (best := float(scores[i := int(scores.argmax())])) >= 0:
        scores[i] = -1
        yield i, best


def _simple_scores(candidates: Candidates, settings: Settings) -> np.ndarray:
    scores = score(np.array(candidates.weigh_literals()), candidates.pool.weights.sum(), settings)
    return np.where(candidates.simple, scores, -1)


def _thresholds(pool: Pool, settings: Settings) -> dict[int, np.ndarray]:
    """The pool's thresholds. A column with too many keeps its best one, and others at even steps."""
    thresholds, limit = pool.thresholds(), settings.max_thresholds
    crowded = [column for column, cuts in thresholds.items() if len(cuts) > limit > 0]
    step = max(1, _CACHED_CELLS // len(pool.labels))
    for columns in (crowded[start : start + step] for start in range(0, len(crowded), step)):
        part = Table(tuple(pool.table.names[column] for column in columns), pool.table.values(columns).T)
        candidates = Candidates(
            replace(pool, table=part), dict(enumerate(map(thresholds.__getitem__, columns)))
        )
        by_column = np.split(_simple_scores(candidates, settings)[::2], candidates.first[1:-1] // 2)
        for column, scores in zip(columns, by_column, strict=True):
            steps = np.linspace(0, len(scores) - 1, limit + 1)[1:-1].round().astype(int)
            thresholds[column] = thresholds[column][np.union1d(steps, [scores.argmax()])]
    return thresholds


class _Search:
    def __init__(self, pool: Pool, locked: Collection[int], settings: Settings) -> None:
        self.settings = settings
        self.longest = settings.max_test_size or math.inf
        self.total = float(pool.weights.sum())
        # By degrees of freedom, the chi-square that a new literal must pass.
        self.critical = np.append(np.inf, chdtri(np.arange(1, pool.n_classes + 1), settings.mofn_level))
        self.candidates = candidates = Candidates(pool, _thresholds(pool, settings))
        self.simple_scores = _simple_scores(candidates, settings)
        free = np.ones(len(pool.table.names), bool)
        free[list(locked)] = False
        self.unlocked = free[candidates.column]

    def single_attribute(self) -> Split | None:
        """The best threshold or Boolean, or the best nominal column with one branch a value."""
        candidates = self.candidates
        scores, splits = self.simple_scores.copy(), []
        for column, levels in candidates.pool.table.levels.items():
            if len(levels) > 1 and not is_boolean(levels):
                scores[candidates.first[column] : candidates.first[column + 1]] = -1
                value = score(candidates.weigh_values(column)[..., None], self.total, self.settings)[0]
                terms = (Term(1, (Literal(column, "in", frozenset([label])),)) for label in levels)
                splits.append(Split(tuple(terms), float(value)))
        if len(scores):
            splits.append(self.split(_Test(float(scores.max()), 1, (int(scores.argmax()),))))
        return max(splits, key=lambda split: split.score, default=None)

    def m_of_n(self) -> Split | None:
        beam: list[_Test] = []
        for i, value in _best_first(self.simple_scores.copy()):
            if value <= self.to_beat(beam):
                break
            self.enter(beam, _Test(value, 1, (i,)))
            if self.unlocked[i] and len(self.candidates.others(i)) <= self.longest:
                self.enter(beam, _Test(value, 1, self.candidates.others(i)))
        expanded = set()
        while waiting := [t for t in beam if t.key not in expanded and self.unlocked[t.literals[0]]]:
            for test in waiting:
                expanded.add(test.key)
                if len(test.literals) < self.longest:
                    self.extend(test, beam, RAISES[self.settings.variant])
        if not beam:
            return None
        best = self.pruned(beam[0])
        return self.split(self.polished(best) if self.settings.shared_sample else best)

    def polished(self, best: _Test) -> _Test:
        """Exchange literals, or add one, while the score rises: the early ones were chosen for a shorter test."""
        for _ in range(_POLISHES):
            start = best
            for i in start.literals if len(start.literals) > 1 else ():
                if i in best.literals:
                    beam = [best] * self.settings.beam_width
                    self.extend(best._replace(literals=tuple(j for j in best.literals if j != i)), beam, (0,))
                    best = beam[0]
            if len(best.literals) < self.longest:
                beam = [best] * self.settings.beam_width
                self.extend(best, beam, RAISES[self.settings.variant])
                best = beam[0]
            if best is start:
                break
        return best

    def to_beat(self, beam: list[_Test]) -> float:
        return beam[-1].score if len(beam) == self.settings.beam_width else -0.5

    def enter(self, beam: list[_Test], test: _Test) -> None:
        if test.score > self.to_beat(beam) and all(test.key != other.key for other in beam):
            beam.insert(sum(other.score >= test.score for other in beam), test)
            del beam[self.settings.beam_width :]

    def extend(self, test: _Test, beam: list[_Test], raises: tuple[int, ...]) -> None:
        """Offer the beam each significant extension of `test` by one literal, with m up by one of `raises`."""
        candidates = self.candidates
        sure, possible = candidates.counts(test.literals)
        before = candidates.weigh(sure >= test.m)[:-1, None]
        addable = self.addable(test)
        for m in (test.m + step for step in raises):
            # The new literal decides only the rows that are one short of m.
            true, false = candidates.weigh_literals(sure == m - 1)
            if candidates.incomplete and not np.array_equal(sure, possible):
                false = candidates.weigh_literals(possible == m - 1)[1]
            branches = np.array([true, false])
            branches[0] += candidates.weigh(sure >= m)[:, None]
            branches[1] += candidates.weigh(possible < m - 1)[:, None]
            scores = score(branches, self.total, self.settings)
            better = (addable & (scores > self.to_beat(beam))).nonzero()[0]
            if not len(better):
                continue
            better = better[self.differs(branches[0, :-1].take(better, 1), before)]
            for i, value in _best_first(scores[better]):
                if value <= self.to_beat(beam):
                    break
                self.enter(beam, self.simplified(_Test(value, m, (*test.literals, int(better[i])))))

    def differs(self, after: np.ndarray, before: np.ndarray) -> np.ndarray:
        both = after + before
        chi_square = ((after - before) ** 2 / np.maximum(both, _TINY)).sum(axis=0)
        return chi_square > self.critical[(both > _TINY).sum(axis=0)]

    def addable(self, test: _Test) -> np.ndarray:
        candidates, allowed = self.candidates, self.unlocked.copy()
        columns = candidates.column[list(test.literals)].tolist()
        for i, column in zip(test.literals, columns, strict=True):
            allowed[i] = False
            if candidates.kind[i] == EQUALS:
                continue
            first, end = candidates.first[column : column + 2]
            if columns.count(column) == 2:
                allowed[first:end] = False
            elif candidates.kind[i] == AT_MOST:
                allowed[first:i:2] = False
            else:
                allowed[i:end:2] = False
        return allowed

    def simplified(self, test: _Test) -> _Test:
        """`test` without its newest literal and that literal's complement, if it holds both."""
        whole = {test.literals[-1], *self.candidates.others(test.literals[-1])}
        if not whole.issubset(test.literals):
            return test
        rest = tuple(i for i in test.literals if i not in whole)
        return self.scored(self.candidates.counts(rest), [test.m - 1], rest)[0]

    def scored(self, counts: np.ndarray, ms: list[int], literals: tuple[int, ...]) -> list[_Test]:
        weigh = self.candidates.weigh
        branches = np.array([[weigh(counts[0] >= m), weigh(counts[1] < m)] for m in ms]).transpose(1, 2, 0)
        scores = score(branches, self.total, self.settings).tolist()
        return [
            _Test(s if 0 < m <= len(literals) else -1, m, literals) for s, m in zip(scores, ms, strict=True)
        ]

    def pruned(self, best: _Test) -> _Test:
        """Drop each literal, oldest first, that the score does not need."""
        counts = self.candidates.counts(best.literals)
        for i in best.literals if len(best.literals) > 1 else ():
            rest = tuple(j for j in best.literals if j != i)
            fewer = counts - self.candidates.counts((i,))
            for variant in self.scored(fewer, [best.m, best.m - 1], rest):
                if variant.score >= best.score:
                    best, counts = variant, fewer
        return best

    def split(self, test: _Test) -> Split:
        candidates, literals = self.candidates, test.literals
        if len(literals) == 1 and not candidates.simple[literals[0]]:
            literals = candidates.others(literals[0])
        term = Term(test.m, tuple(candidates.literal(i) for i in sorted(literals)))
        return Split((term, term._replace(negated=True)), test.score)


def choose_split(pool: Pool, locked: Collection[int], settings: Settings) -> Split | None:
    """The best test for `pool`, if one gains anything. `locked` columns may only give a simple test."""
    if not len(pool.labels) or (pool.labels == pool.labels[0]).all():
        return None
    search = _Search(pool, locked, settings)
    split = search.single_attribute() if settings.variant == "lo_mofn" else search.m_of_n()
    return split if split is not None and split.score > 0 else None
