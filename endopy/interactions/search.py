"""Grow a sparse model of the target, and weigh the evidence for each pair against it."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from endopy.interactions.additive import add_effects, move_cuts, price, prune, room, tame
from endopy.interactions.fit import Fit, Verdict, fit_terms, surprise_of, weigh_last
from endopy.interactions.prior import Prior
from endopy.interactions.sample import CURVE, Atom, Sample, Term, members
from endopy.interactions.scan import (
    BEST,
    EFFECT,
    EVIDENCE,
    FIRST,
    FIRST_TEST,
    SECOND,
    SECOND_TEST,
    VARIANCE,
    Grid,
    scan,
)

_ROUNDS, _TRIALS_A_ROUND, _RUNNERS_UP = 12, 12, 12
# A term enters the model long before its pair is supported, since each one found lowers the noise.
_ENTRY, _ENTRY_SURPRISE = np.log(2), surprise_of(7)
# The work of scanning one pair, besides its rows, in rows.
_OVERHEAD = 2500


class Sweep(NamedTuple):
    """For each pair: the log evidence of all contexts, the best one, its log weight, and the scan there."""

    evidence: np.ndarray
    context: list[Atom | None]
    weight: np.ndarray
    best: np.ndarray
    lanes: np.ndarray


class Finding(NamedTuple):
    """The evidence for a pair, and the four cells that show it best. `evidence` is a log of 1 / p."""

    evidence: float
    surprise: float
    context: Atom | None
    first: Atom
    second: Atom
    effect: float
    margin: float


class Search:
    """The search among `pairs` of the sample's features. `order` lists the features, the most used first."""

    def __init__(self, sample: Sample, pairs: np.ndarray, order: list[int]) -> None:
        self.sample, self.pairs, self.order = sample, pairs, order
        self.grid = Grid(sample)
        self.budget = 8e6 + 60 * len(sample.y) * min(len(sample.features), 50)
        self.rows: dict[Atom | None, np.ndarray] = {None: np.arange(len(sample.y), dtype=np.int32)}

    def run(self) -> list[Finding | None]:
        """A finding for each pair that has four cells to compare."""
        fit, sweep = self._grow()
        modelled = {pair for term in fit.terms for pair in combinations(members(term), 2)}
        findings = [self._rough(sweep, i) for i in range(len(self.pairs))]
        inside = [i for i, pair in enumerate(self.pairs.tolist()) if tuple(pair) in modelled]
        outside = [i for i in _ranked(sweep.evidence).tolist() if i not in inside and findings[i]]
        for i in outside[:_RUNNERS_UP]:
            findings[i] = self._judge(fit, self.pairs[i], sweep, i)
        contexts = self._contexts(Prior(self.sample, fit.terms), wide=False)
        for i in inside:
            null, prior = self._without(fit, *self.pairs[i].tolist())
            own = self._sweep(null, prior, self.pairs[i : i + 1], contexts)
            findings[i] = self._judge(null, self.pairs[i], own, 0)
        return findings

    def _grow(self) -> tuple[Fit, Sweep]:
        """Add terms in rounds. Contexts of features with no known effect wait until nothing else is found."""
        fit, wide, tried = tame(fit_terms(self.sample, [()]), self.sample.y), False, set[Term]()
        for left in reversed(range(_ROUNDS)):
            fit = tame(prune(move_cuts(add_effects(move_cuts(fit)))), self.sample.y)
            prior = Prior(self.sample, fit.terms)
            self.grid.follow(prior)
            for wide in (False, True):
                sweep = self._sweep(fit, prior, self.pairs, self._contexts(prior, wide))
                grown = self._extend(fit, sweep, tried) if left else fit
                if grown is not fit:
                    break
            else:
                break
            fit = grown
        return fit, sweep

    def _contexts(self, prior: Prior, wide: bool) -> list[Atom]:
        """Both sides of the model's tests, those that modify other features first."""
        atoms = [atom for atoms in prior.atoms.values() for atom in atoms]
        atoms.sort(key=lambda atom: -len(prior.links.get(atom, ())))
        tests = [test for a in atoms for test in ([a] if a.is_test else self.grid.middle[a.feature])]
        if wide:
            known = {atom.feature for atom in tests if self.sample.features[atom.feature].ordered}
            tests += [test for index in self.order if index not in known for test in self.grid.middle[index]]
        tests = list(dict.fromkeys(tests))[:24]
        return [atom.side(flip) for atom in tests for flip in (False, True)]

    def _sweep(self, fit: Fit, prior: Prior, pairs: np.ndarray, contexts: list[Atom]) -> Sweep:
        """Scan all pairs in all rows, and as many as the budget allows in each context."""
        lanes, size = self.grid.lane_weights(prior), len(fit.eta)
        best = scan(self.grid, fit, pairs, self.rows[None], lanes)
        weight = np.log(prior.weights(pairs, None))
        evidence = best[:, EVIDENCE] + weight
        where: list[Atom | None] = [None] * len(pairs)
        affordable = int(self.budget / (size / 2 + _OVERHEAD) / max(len(contexts), 1))
        promising = _ranked(np.logaddexp(evidence, weight + 3))[:affordable]
        for context in contexts:
            if context not in self.rows:
                self.rows[context] = np.flatnonzero(self.sample.atom(context)).astype(np.int32)
            rows = self.rows[context]
            which = promising[(pairs[promising] != context.feature).all(axis=1)]
            if not len(which) or len(rows) == size:
                continue
            found = scan(self.grid, fit, pairs[which], rows, lanes)
            # The smaller side of a test is the likelier one to be special.
            share = np.log(prior.weights(pairs[which], context) * (1 - len(rows) / size))
            evidence[which] = np.logaddexp(evidence[which], found[:, EVIDENCE] + share)
            better = found[:, EVIDENCE] + share > best[which, EVIDENCE] + weight[which] + 1e-6
            best[which[better]], weight[which[better]] = found[better], share[better]
            for i in which[better].tolist():
                where[i] = context
        return Sweep(evidence, where, weight, best, lanes)

    def _extend(self, fit: Fit, sweep: Sweep, tried: set[Term]) -> Fit:
        """Add the best terms of a sweep that hold up, given those before them."""
        bar = _ENTRY
        for i in _ranked(sweep.evidence)[:_TRIALS_A_ROUND].tolist():
            if sweep.evidence[i] < bar - 3 or room(fit) <= 0:
                break
            term = self._term(self.pairs[i], sweep, i, FIRST, SECOND)
            if term in tried or term in fit.terms:
                continue
            null = fit.plus(self.sample.margins(term, *self.pairs[i].tolist()))
            full = null.plus([term])
            surprise = weigh_last(null, full).surprise
            evidence = surprise + _allowance(self.pairs[i], sweep, i)
            if evidence > bar and surprise > _ENTRY_SURPRISE:
                # Much weaker terms wait a round: they may be no more than this one's misfit.
                fit, bar = full, max(bar, evidence / 8)
                tried.add(term)
        return fit

    def _term(self, pair: np.ndarray, sweep: Sweep, i: int, first: int, second: int) -> Term:
        """The product that a scan points to. Of four cells, it picks out the one least like the rest."""
        atoms = [
            self.grid.atom(int(pair[0]), sweep.best[i, first]),
            self.grid.atom(int(pair[1]), sweep.best[i, second]),
        ]
        context = sweep.context[i]
        if all(atom.is_test for atom in atoms):
            rows = self.rows[context]
            cell = 2 * self.sample.atom(atoms[0])[rows] + self.sample.atom(atoms[1])[rows]
            means = np.bincount(cell, self.sample.y[rows], 4) / np.maximum(np.bincount(cell, minlength=4), 1)
            odd = int(np.abs(means - means.mean()).round(6).argmax())
            atoms = [atoms[0].side(odd < 2), atoms[1].side(odd % 2 == 0)]
        return tuple(sorted(atoms + ([context] if context else [])))

    def _without(self, fit: Fit, first: int, second: int) -> tuple[Fit, Prior]:
        """The model in which two features add up, and the weights that follow from it."""
        joint = [{first, second} <= set(members(term)) for term in fit.terms]
        terms = [term for term, both in zip(fit.terms, joint, strict=True) if both]
        margins = [margin for term in terms for margin in self.sample.margins(term, first, second)]
        wider = fit.plus(margins)
        null = wider.only([i for i, term in enumerate(wider.terms) if term not in terms])
        chi2 = null.beta**2 / null.inverse.diagonal() / null.dispersion
        earned = [
            term
            for term, value in zip(null.terms, chi2, strict=True)
            if term and (value > price(self.sample, term) or (term in fit.terms and term not in margins))
        ]
        return null, Prior(self.sample, earned)

    def _rough(self, sweep: Sweep, i: int) -> Finding | None:
        """What the scan alone says of a pair."""
        best, (first, second) = sweep.best[i], self.pairs[i].tolist()
        if not best[FIRST_TEST]:
            return None
        atoms = self.grid.atom(first, best[FIRST_TEST]), self.grid.atom(second, best[SECOND_TEST])
        return Finding(
            sweep.evidence[i], 0.0, sweep.context[i], *atoms, best[EFFECT], 1.96 * best[VARIANCE] ** 0.5
        )

    def _judge(self, fit: Fit, pair: np.ndarray, sweep: Sweep, i: int) -> Finding | None:
        """Test a pair's best term exactly, allowing both features any smooth effect of their own."""
        if not sweep.best[i, FIRST_TEST]:
            return None
        first, second = pair.tolist()
        curves: list[Term] = [
            (Atom(index, CURVE, shape),)
            for index in (first, second)
            for shape in range(min(self.sample.features[index].n_curves, 2 + len(fit.eta) // 250, 7))
        ]

        def weigh(term: Term) -> Verdict:
            null = fit.plus(self.sample.margins(term, first, second) + curves)
            return weigh_last(null, null.plus([term]))

        term, cells = (
            self._term(pair, sweep, i, FIRST, SECOND),
            self._term(pair, sweep, i, FIRST_TEST, SECOND_TEST),
        )
        verdict = weigh(term)
        shown = verdict if cells == term else weigh(cells)
        one, other = (atom for atom in cells if atom.feature in (first, second))
        return Finding(
            verdict.surprise + _allowance(pair, sweep, i),
            verdict.surprise,
            sweep.context[i],
            one.side(False),
            other.side(False),
            shown.effect * (1 if one.flip == other.flip else -1),
            shown.error * stdtrit(shown.freedom, 0.975),
        )


def _allowance(pair: np.ndarray, sweep: Sweep, i: int) -> float:
    """The log weight of a pair's best term, with what the terms like it add."""
    best = sweep.best[i]
    lanes = sweep.lanes[pair[0], int(best[FIRST])] * sweep.lanes[pair[1], int(best[SECOND])]
    return float(sweep.evidence[i] - best[BEST] + np.log(lanes))


def _ranked(evidence: np.ndarray) -> np.ndarray:
    return np.argsort(-evidence.round(6), kind="stable")
