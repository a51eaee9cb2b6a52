"""The scan of many pairs in many contexts, weighed by their prior odds."""

from typing import NamedTuple

import numpy as np

from endopy.evidence.fit import Fit
from endopy.evidence.interactions.grid import Grid
from endopy.evidence.interactions.prior import Prior
from endopy.evidence.interactions.scan import CHI2, EVIDENCE, FIRST, FIRST_TEST, WIDTH, scan
from endopy.evidence.sample import Atom, Term

# The work of scanning one pair, besides its rows, counted in rows.
_OVERHEAD = 2500
# The work that one sweep spends on contexts: a fixed part, and one for each row of up to so many features; tuned.
_WORK, _WORK_A_CELL, _PAID_FEATURES = 8e6, 60, 50


class Candidate(NamedTuple):
    """What a sweep says of one pair: its log odds over all contexts, the best context, and the scan there."""

    pair: tuple[int, int]
    evidence: float
    context: Atom | None
    best: np.ndarray

    def given(self, chi2: float) -> float:
        """The log odds, if the best term's statistic is really this."""
        return self.evidence + (chi2 - self.best[CHI2]) / 2

    def atoms(self, grid: Grid, tests: bool = False) -> list[Atom]:
        """The pair's best two atoms, or its best two tests."""
        start = FIRST_TEST if tests else FIRST
        return [grid.atom(feature, int(self.best[start + i])) for i, feature in enumerate(self.pair)]

    def term(self, grid: Grid, tests: bool = False) -> Term:
        """The product of `atoms` and the context. Of four cells, it picks out the one least like the rest."""
        one, other = self.atoms(grid, tests)
        if one.is_test and other.is_test:
            sample, rows = grid.sample, grid.rows(self.context)
            cell = (2 * sample.atom(one) + sample.atom(other))[rows]
            means = np.bincount(cell, sample.y[rows], 4) / np.maximum(np.bincount(cell, minlength=4), 1)
            odd = int(np.abs(means - means.sum() / 4).round(6).argmax())
            one, other = one.side(odd < 2), other.side(odd % 2 == 0)
        return tuple(sorted(atom for atom in (one, other, self.context) if atom))


class Sweep(NamedTuple):
    """The fields of `Candidate` for many pairs. `where` points into `contexts`."""

    pairs: np.ndarray
    evidence: np.ndarray
    contexts: list[Atom | None]
    where: np.ndarray
    best: np.ndarray

    def candidate(self, i: int) -> Candidate | None:
        """None if the pair has no four cells to compare."""
        if not self.best[i, FIRST_TEST]:
            return None
        first, second = self.pairs[i].tolist()
        return Candidate((first, second), float(self.evidence[i]), self.contexts[self.where[i]], self.best[i])

    def leaders(self, count: int) -> list[Candidate]:
        return [
            candidate for i in _ranked(self.evidence)[:count].tolist() if (candidate := self.candidate(i))
        ]


def sweep(grid: Grid, fit: Fit, prior: Prior, pairs: np.ndarray, contexts: list[Atom | None]) -> Sweep:
    """Scan all pairs in the first context, and in each other as many as a fixed amount of work allows."""
    lanes, size = grid.favour(grid.flat, prior.atoms), fit.sample.size
    budget = _WORK + _WORK_A_CELL * size * min(len(lanes), _PAID_FEATURES)
    evidence, top = np.full((2, len(pairs)), -np.inf)
    where, best = np.zeros(len(pairs), int), np.zeros((len(pairs), WIDTH))
    promising = np.arange(len(pairs))
    for number, context in enumerate(contexts):
        rows, which, local, side = grid.rows(context), promising, lanes, 1.0
        if context is not None:
            which = which[(pairs[which] != context.feature).all(axis=1)]
            local = grid.favour(lanes, prior.links.get(context.side(False), {}))
            # The smaller side of a test is the likelier one to be special.
            side = 1 - len(rows) / size
        if not len(which) or not side:
            continue
        found = scan(grid, fit, pairs[which], rows, local)
        odds = np.log(prior.odds(pairs[which], context) * side)
        value = found[:, EVIDENCE] + odds
        evidence[which] = np.logaddexp(evidence[which], value)
        better = value > top[which] + 1e-6
        moved = which[better]
        best[moved], top[moved], where[moved] = found[better], value[better], number
        if context is None:
            affordable = int(budget / (size / 2 + _OVERHEAD) / len(contexts))
            promising = _ranked(np.logaddexp(value, odds + 1))[:affordable]
    return Sweep(pairs, evidence, contexts, where, best)


def both_sides(tests: list[Atom]) -> list[Atom | None]:
    """All rows, and each side of each test."""
    return [None, *(atom.side(flip) for atom in dict.fromkeys(tests) for flip in (False, True))]


def _ranked(evidence: np.ndarray) -> np.ndarray:
    return np.argsort(-evidence.round(6), kind="stable")
