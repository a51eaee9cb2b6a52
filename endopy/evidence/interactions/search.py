"""Grow a sparse model of the target: effects of single features first, then the interactions that remain."""

from dataclasses import replace

import numpy as np

from endopy.evidence.additive import add_main_effects, move_cuts, backward_eliminate, rebuild, terms_left, sharpen
from endopy.evidence.fit import Fit, estimate_label_noise, fit_terms, added_term_test
from endopy.evidence.interactions.grid import Grid
from endopy.evidence.noise import robust_refit
from endopy.evidence.interactions.prior import Prior
from endopy.evidence.sample import CURVE, LINEAR, Atom, Sample, Term, members, pairs_of
from endopy.evidence.interactions.sweep import Candidate, Sweep, both_sides, sweep

_ROUNDS, _TRIALS_A_ROUND, _CONTEXTS = 12, 12, 20
# A term enters the model long before its pair is supported, since each one found lowers the noise.
_ENTRY_ODDS, _ENTRY_CHI2 = 0.3, 6.0
# With more rows than this, the grid is fine enough to tell a step from a line.
_COARSE_ROWS = 5000
_CORRELATED = 0.25
# With more rows than this, the first terms to enter are seldom the wrong ones.
_SMALL_STUDY = 600


def grow(grid: Grid, pairs: np.ndarray, order: list[int]) -> tuple[Fit, Sweep]:
    """The model, and a sweep of what it leaves. `order` lists the features, the most used first."""
    sample = grid.sample
    fit, last = _rounds(grid, sample, pairs, order)
    if sample.classes and pairs_of(fit.terms):
        active = sorted({index for term in fit.terms for index in members(term)})
        lines: list[Term] = [
            (Atom(index, CURVE, LINEAR),) for index in active if sample.features[index].n_curves
        ]
        if lines and (floors := estimate_label_noise(fit.plus(lines))):
            return _rounds(grid, replace(sample, floors=floors), pairs, order)
    return fit, last


def _rounds(grid: Grid, sample: Sample, pairs: np.ndarray, order: list[int]) -> tuple[Fit, Sweep]:
    fit, tried = robust_refit(fit_terms(sample, [()]), sample), set[Term]()
    for left in reversed(range(_ROUNDS)):
        fit = robust_refit(backward_eliminate(move_cuts(add_main_effects(move_cuts(fit)))), sample)
        if sample.classes and len(fit.eta) <= _SMALL_STUDY and len(pairs_of(fit.terms)) > 1:
            fit = rebuild(fit)
        prior = Prior(grid, fit.terms)
        grid.follow(prior.atoms)
        found = sweep(grid, fit, prior, pairs, _contexts(grid, prior, order))
        grown = _extend(grid, fit, found, tried) if left else fit
        if grown is fit:
            break
        fit = _sharpen(grid, grown, fit.terms)
    return fit, found


def _contexts(grid: Grid, prior: Prior, order: list[int]) -> list[Atom | None]:
    """The model's tests, those that modify other features first; then the halves of the other features."""
    tests = sorted(prior.tests, key=lambda atom: -len(prior.links.get(atom, ())))
    known = {atom.feature for atom in tests if grid.sample.features[atom.feature].ordered}
    tests += [test for index in order[:_CONTEXTS] if index not in known for test in grid.middle[index]]
    return both_sides(tests)[: 1 + 2 * _CONTEXTS]


def _extend(grid: Grid, fit: Fit, found: Sweep, tried: set[Term]) -> Fit:
    """Add the best terms of a sweep that hold up, given those before them."""
    bar = np.log(_ENTRY_ODDS)
    for candidate in found.leaders(_TRIALS_A_ROUND):
        if candidate.evidence < bar - 2 or terms_left(fit) <= 0:
            break
        terms = [term for term in _shapes(grid, candidate) if term not in tried and term not in fit.terms]
        if not terms:
            continue
        chi2, term, full = max(
            (_try(fit, term, candidate) for term in terms), key=lambda trial: round(trial[0], 6)
        )
        if candidate.given(chi2) > bar and chi2 > _ENTRY_CHI2:
            # Much weaker terms wait a round: they may be no more than this one's misfit.
            fit, bar = full, max(bar, candidate.given(chi2) / 8 - 2)
            tried.add(term)
    return fit


def _shapes(grid: Grid, candidate: Candidate) -> list[Term]:
    """The scan's best term. Correlated features also get their plain product, which a scan understates once
    the model holds their squares."""
    first, second = candidate.pair
    terms = [candidate.term(grid)]
    if grid.closeness(first)[second] > _CORRELATED and all(
        grid.sample.features[index].n_curves for index in candidate.pair
    ):
        terms.append((Atom(first, CURVE, LINEAR), Atom(second, CURVE, LINEAR)))
    return list(dict.fromkeys(terms))


def _try(fit: Fit, term: Term, candidate: Candidate) -> tuple[float, Term, Fit]:
    null = fit.plus(fit.sample.margins(term, *candidate.pair))
    full = null.plus([term])
    return added_term_test(null, full).chi2, term, full


def _sharpen(grid: Grid, fit: Fit, old: list[Term]) -> Fit:
    """Give steps a second chance against the new lines, which may have won only by the grid's coarseness."""
    if len(fit.eta) > _COARSE_ROWS:
        return fit
    new = {atom for term in fit.terms if term not in old for atom in term}
    for line in sorted(atom for atom in new if (atom.kind, atom.at) == (CURVE, LINEAR)):
        for step in grid.middle[line.feature]:
            fit = sharpen(fit, line, step)
    return fit
