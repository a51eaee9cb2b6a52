"""Grow a sparse model of the target: effects of single features first, then the interactions that remain."""

from dataclasses import replace
from functools import partial

import numpy as np

from endopy.evidence.additive import (
    add_main_effects,
    backward_eliminate,
    best_steps,
    forward_select,
    move_cuts,
    promising_atoms,
    terms_left,
)
from endopy.evidence.family import Binomial
from endopy.evidence.fit import Fit, null_fit
from endopy.evidence.inference import added_term_test
from endopy.evidence.interactions.gates import rebuild
from endopy.evidence.interactions.grid import Grid
from endopy.evidence.interactions.prior import Prior
from endopy.evidence.interactions.sweep import Candidate, Sweep, both_sides, sweep
from endopy.evidence.noise import estimate_label_noise, robust_refit
from endopy.evidence.random_effects import absorb_levels
from endopy.evidence.sample import CURVE, LINEAR, Atom, Sample, Term, members, pairs_of

# All the constants here were tuned.
# The rounds and the pairs tried in each, and the same on many rows, where a round costs more and errs less.
_ROUNDS, _TRIALS, _LONG_ROUNDS, _LONG_TRIALS = 12, 12, 7, 16
_CONTEXTS = 20
# A term enters the model long before its pair is supported, since each one found lowers the noise.
_ENTRY_ODDS, _ENTRY_CHI2 = 0.3, 6.0
# With more rows than this, the grid is fine enough to tell a step from a line.
_COARSE_ROWS = 5000
# The rank correlation from which a pair's plain product is tried too.
_CORRELATED = 0.25
# The log odds by which a scan may understate a term, and the share of a term's that later ones of its round need.
_SLACK, _FOLLOWER_SHARE = 2, 1 / 8
# With more rows than this, the first terms to enter are seldom the wrong ones.
_SMALL_STUDY = 600
# The statistic of a sure product, how many of their features are refined a round, and the gain that a shape needs.
_PROFILE_CHI2, _PROFILES, _PROFILE_GAIN = 100.0, 12, 20.0


def grow(grid: Grid, pairs: np.ndarray, order: list[int]) -> tuple[Fit, Sweep]:
    """The model, and a sweep of what it leaves. `order` lists the features, the most used first."""
    sample = grid.sample
    fit, last = _rounds(grid, sample, pairs, order)
    if isinstance(sample.family, Binomial) and pairs_of(fit.terms):
        active = sorted({index for term in fit.terms for index in members(term)})
        lines: list[Term] = [
            (Atom(index, CURVE, LINEAR),) for index in active if sample.features[index].n_curves
        ]
        if lines and (noisy := estimate_label_noise(fit.plus(lines))):
            return _rounds(grid, replace(sample, family=noisy), pairs, order)
    return fit, last


def _rounds(grid: Grid, sample: Sample, pairs: np.ndarray, order: list[int]) -> tuple[Fit, Sweep]:
    fit, tried = robust_refit(null_fit(sample), sample), set[Term]()
    small = isinstance(sample.family, Binomial) and sample.size <= _SMALL_STUDY
    # Stale intercepts of a category's many levels would be made up for by a term for each.
    refresh = partial(absorb_levels, sample=sample)
    for left in reversed(range(_LONG_ROUNDS if sample.size > _COARSE_ROWS else _ROUNDS)):
        fit = add_main_effects(refresh(move_cuts(fit)), refresh=refresh)
        fit = robust_refit(backward_eliminate(move_cuts(fit)), sample)
        if small and len(pairs_of(fit.terms)) > 1:
            fit = rebuild(fit)
        prior = Prior(grid, fit.terms)
        grid.follow(prior.atoms)
        found = sweep(grid, fit, prior, pairs, _contexts(grid, prior, order), order)
        grown = _extend(grid, fit, found, tried) if left else fit
        if grown is fit:
            break
        fit = _add_profiles(_sharpen(grid, grown, fit.terms))
    return fit, found


def _contexts(grid: Grid, prior: Prior, order: list[int]) -> list[Atom | None]:
    """The model's tests, those that modify other features first; then the halves of the other features."""
    tests = sorted(prior.tests, key=lambda atom: -len(prior.links.get(atom, ())))
    known = {atom.feature for atom in tests if grid.sample.features[atom.feature].ordered}
    tests += [test for index in order[:_CONTEXTS] if index not in known for test in grid.middle[index]]
    return both_sides([test for test in tests if test.feature in grid.named])[: 1 + 2 * _CONTEXTS]


def _extend(grid: Grid, fit: Fit, found: Sweep, tried: set[Term]) -> Fit:
    """Add the best terms of a sweep that hold up, given those before them."""
    bar = np.log(_ENTRY_ODDS)
    for candidate in found.leaders(_LONG_TRIALS if fit.sample.size > _COARSE_ROWS else _TRIALS):
        if candidate.evidence < bar - _SLACK or terms_left(fit) <= 0:
            break
        terms = [term for term in _shapes(grid, candidate) if term not in tried and term not in fit.terms]
        if not terms:
            continue
        chi2, term, full = max(
            (_try(fit, term, candidate) for term in terms), key=lambda trial: round(trial[0], 6)
        )
        if candidate.given(chi2) > bar and chi2 > _ENTRY_CHI2:
            # Much weaker terms wait a round: they may be no more than this one's misfit.
            fit, bar = full, max(bar, candidate.given(chi2) * _FOLLOWER_SHARE - _SLACK)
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
    null, full = fit.nested(fit.sample.margins(term, *candidate.pair), term)
    return added_term_test(null, full).chi2, term, full


def _add_profiles(fit: Fit) -> Fit:
    """Let the sure pairs take any shape: more curves and steps of one feature, times the other's atom.

    A sweep adds one term a pair, so it would take many rounds to follow two peaks of a day.
    """
    sample, pool = fit.sample, []
    wald = (fit.beta**2 / fit.inverse.diagonal() / fit.dispersion).round(6)
    sure = [fit.terms[i] for i in np.argsort(-wald, kind="stable") if wald[i] > _PROFILE_CHI2]
    sides = [
        (one.feature, other)
        for term in sure
        if len(term) == 2 == len(members(term))
        for one, other in (term, term[::-1])
    ]
    for index, other in list(dict.fromkeys((index, other.side(False)) for index, other in sides))[:_PROFILES]:
        values = sample.atom(other).astype(float)
        values -= values @ fit.weights / fit.weights.sum()
        weights, residuals = fit.weights * values**2, fit.residuals * values / np.sqrt(fit.dispersion)
        (gain,), (cut,) = best_steps([sample.features[index]], weights, residuals)
        if gain > _PROFILE_GAIN:
            atoms = promising_atoms(sample, index, cut, weights, residuals, _PROFILE_GAIN)
            pool += [tuple(sorted([atom, other])) for atom in atoms]
    chosen = forward_select(
        fit, [term for term in dict.fromkeys(pool) if term not in fit.terms], terms_left(fit) // 2
    )
    return fit.plus([margin for term in chosen for margin in sample.margins(term, *members(term))] + chosen)


def _sharpen(grid: Grid, fit: Fit, old: list[Term]) -> Fit:
    """Give steps a second chance against the new lines, which may have won only by the grid's coarseness."""
    if fit.sample.size > _COARSE_ROWS:
        return fit
    new = {atom for term in fit.terms if term not in old for atom in term}
    for line in sorted(atom for atom in new if (atom.kind, atom.at) == (CURVE, LINEAR)):
        for step in grid.middle[line.feature]:
            fit = _step_for_line(fit, line, step)
    return fit


def _step_for_line(fit: Fit, line: Atom, step: Atom) -> Fit:
    """Put a step in place of a line in the interactions that hold it, if Akaike's criterion falls by 1."""
    old = [term for term in fit.terms if line in term and len(members(term)) > 1]
    if not old:
        return fit
    new = [tuple(step if atom == line else atom for atom in term) for term in old]
    new += [fit.sample.without(term, line.feature) for term in old]
    other = move_cuts(fit.swap(old, new), line.feature)
    cost = 1 + 2 * (len(other.terms) - len(fit.terms))
    return other if other.deviance + cost * fit.dispersion < fit.deviance else fit
