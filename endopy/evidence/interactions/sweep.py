"""The scan of many pairs in many contexts, weighed by their prior odds."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple, cast

import numpy as np

from endopy._utils.threads import each, spans, together
from endopy.evidence.fit import Fit
from endopy.evidence.interactions.grid import Grid
from endopy.evidence.interactions.prior import Prior
from endopy.evidence.interactions.scan import CHI2, EVIDENCE, FIRST, FIRST_TEST, WIDTH, scan
from endopy.evidence.sample import Atom, Term

# The work of scanning one pair, besides its rows, counted in rows.
_OVERHEAD = 2500
# The work that one sweep spends on contexts: a fixed part, and one for each row of up to so many features; tuned.
_WORK, _WORK_A_CELL, _PAID_FEATURES = 4e6, 10, 50
# A pair with these log odds in all rows is shown there, unless a context has so many times as much; tuned. A pair
# that acts on one side of an even test has twice as much there.
PLAIN, _CONTEXT_LEAD = 20.0, 1.4
# The work that a thread is handed at a time.
_WORK_A_TASK = 500_000
# The features that are screened, and the pairs that the screen adds to each context; tuned.
_SCREENED, _SCREEN_KEEPS = 32, 3


class Candidate(NamedTuple):
    """What a sweep says of one pair: its log odds over all contexts, the best context, and the scan there."""

    pair: tuple[int, int]
    evidence: float
    context: Atom | None
    best: list[float]

    def given(self, chi2: float) -> float:
        """The log odds, if the best term's statistic is really this."""
        return self.evidence + (chi2 - self.best[CHI2]) / 2

    def atoms(self, grid: Grid, tests: bool = False) -> list[Atom]:
        """The pair's best two atoms, or its best two tests."""
        (first, second), start = self.pair, FIRST_TEST if tests else FIRST
        return [grid.atom(first, int(self.best[start])), grid.atom(second, int(self.best[start + 1]))]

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
        return next(iter(self._candidates(np.array([i]))), None)

    def leaders(self, count: int) -> list[Candidate]:
        return self._candidates(_ranked(self.evidence)[:count])

    def _candidates(self, which: np.ndarray) -> list[Candidate]:
        which = which[self.best[which, FIRST_TEST] > 0]
        fields = (array[which].tolist() for array in (self.pairs, self.evidence, self.where, self.best))
        return [
            Candidate((first, second), evidence, self.contexts[where], best)
            for (first, second), evidence, where, best in zip(*fields, strict=True)
        ]


def sweep(
    grid: Grid,
    fit: Fit,
    prior: Prior,
    pairs: np.ndarray,
    contexts: list[Atom | None],
    order: Sequence[int] = (),
) -> Sweep:
    """Scan all pairs in the first context, and in each other as many as a fixed amount of work allows.

    Those are the most promising in all rows, and the best of a quick screen of the first features of `order`.
    """
    features, size = set(np.unique(pairs).tolist()), fit.sample.size
    lanes = grid.favour(grid.flat, prior.atoms, features)
    evidence, top = np.full((2, len(pairs)), -np.inf)
    where, best = np.zeros(len(pairs), int), np.zeros((len(pairs), WIDTH))

    def gather(tasks: list[tuple[int, np.ndarray]], needed: np.ndarray) -> None:
        """Scan some pairs in each of some contexts. The threads get nothing but the kernel."""
        calls, priors = [], []
        for number, which in tasks:
            context, local, side = contexts[number], lanes, 1.0
            rows = grid.rows(context)
            if context is not None:
                # The smaller side of a test is the likelier one to be special.
                side = 1 - len(rows) / size
                which = which[(pairs[which] != context.feature).all(axis=1) & (side > 0)]
                local = grid.favour(lanes, prior.links.get(context.side(False), {}), features)
            calls.append(partial(scan, grid, fit, pairs[which], rows, local))
            priors.append((number, which, np.log(prior.odds(pairs[which], context) * side)))
        for (number, which, odds), found in zip(
            priors, together(*calls, length=len(pairs) * size // 8), strict=True
        ):
            value = found[:, EVIDENCE] + odds
            value[value < needed[which]] = -np.inf
            evidence[which] = np.logaddexp(evidence[which], value)
            better = value > top[which] + 1e-6
            moved = which[better]
            best[moved], top[moved], where[moved] = found[better], value[better], number

    everything = np.arange(len(pairs))
    gather(
        [(0, everything[span]) for span in spans(len(pairs), _WORK_A_TASK // (size + _OVERHEAD))], top.copy()
    )
    budget = _WORK + _WORK_A_CELL * size * min(len(lanes), _PAID_FEATURES)
    affordable = int(budget / (size / 2 + _OVERHEAD) / len(contexts))
    others = dict.fromkeys(range(1, len(contexts)), everything)
    if others and affordable < len(pairs):
        promising = _ranked(np.logaddexp(evidence, np.log(prior.odds(pairs, None)) + 1))[:affordable]
        tests = [cast(Atom, contexts[number]).side(False) for number in others]
        screened = _screen(grid, fit, pairs, list(dict.fromkeys(tests)), order)
        both = {test: np.union1d(promising, found) for test, found in screened.items()}
        others = {number: both[test] for number, test in zip(others, tests, strict=True)}
    gather(list(others.items()), np.where(evidence > PLAIN, _CONTEXT_LEAD * evidence, -np.inf))
    return Sweep(pairs, evidence, contexts, where, best)


def _screen(
    grid: Grid, fit: Fit, pairs: np.ndarray, tests: list[Atom], order: Sequence[int]
) -> dict[Atom, np.ndarray]:
    """For each test, the pairs whose halves times that test go best with the residuals.

    Three features that act only together leave no trace in any pair, so only this finds them among many.
    """
    features = np.array([index for index in order[:_SCREENED] if grid.middle[index]], int)
    halves = fit.sample.matrix([(grid.middle[index][0],) for index in features], np.float32)
    halves -= halves.mean(axis=1, keepdims=True)
    halves /= halves.std(axis=1, keepdims=True)
    place = np.full(len(grid.bins), -1)
    place[features] = np.arange(len(features))
    covered = np.flatnonzero((place[pairs] >= 0).all(axis=1))
    first, second = place[pairs[covered]].T

    def best(test: Atom) -> np.ndarray:
        inside = fit.sample.atom(test)
        scores = (halves * np.float32(fit.residuals * (inside - np.count_nonzero(inside) / len(inside)))).dot(
            halves.T
        )
        sizes = np.abs(scores[first, second]) * (pairs[covered] != test.feature).all(axis=1)
        return covered[_ranked(sizes.round(1))[:_SCREEN_KEEPS]]

    return dict(zip(tests, each(best, tests, fit.sample.size), strict=True))


def both_sides(tests: list[Atom]) -> list[Atom | None]:
    """All rows, and each side of each test."""
    return [None, *(atom.side(flip) for atom in dict.fromkeys(tests) for flip in (False, True))]


def _ranked(evidence: np.ndarray) -> np.ndarray:
    return np.argsort(-evidence.round(6), kind="stable")
