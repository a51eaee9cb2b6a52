"""The evidence for each pair, against a model in which its two features add up.

A pair's log odds are `log prior odds + log Bayes factor` from the scan, with the scan's `chi2 / 2` for the best
term replaced by that of a refitted model.
"""

from dataclasses import replace
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from endopy.evidence.additive import significant_terms
from endopy.evidence.family import Gaussian
from endopy.evidence.fit import Fit
from endopy.evidence.inference import added_term_test
from endopy.evidence.interactions.gates import gate_odds, likeliest
from endopy.evidence.interactions.grid import Grid
from endopy.evidence.interactions.prior import Prior
from endopy.evidence.interactions.scan import EFFECT, VARIANCE
from endopy.evidence.interactions.splits import best_split, can_split
from endopy.evidence.interactions.sweep import Candidate, Sweep, both_sides, sweep
from endopy.evidence.sample import CURVE, KNOWN, LEVEL, Atom, Term, members, pairs_of

Pair = tuple[int, int]

# All the constants here but the last were tuned. The pairs outside the model that are refitted, the rows from
# which only those with a chance are, and the doubtful pairs for which a category is split.
_RUNNERS_UP, _MANY_ROWS, _SPLITS = 8, 5000, 200
# The curves that each feature of a pair is allowed alone: two, and one more for each so many rows.
_ROWS_A_CURVE, _MOST_CURVES = 250, 7
# The least share of the rows that leaving out those without a correlated feature may keep.
_LEAST_COMPLETE = 0.3
# The log odds by which a correlated pair may lead the one in the model.
_RIVAL_LEAD = 1
# Log odds beyond which more evidence changes nothing.
_SURE = 5.0
# A statistic on the log odds may be at most this many times its twin on the probabilities.
_OTHER_SCALE = 3.0
# The upper end of a 95% interval.
_UPPER = 0.975


class Finding(NamedTuple):
    """A pair's log odds, the statistic of its exact test if it had one, and the four cells that show it best.

    `effect` is their double difference, and `margin` half the width of its 95% interval.
    """

    evidence: float
    chi2: float
    context: Atom | None
    first: Atom
    second: Atom
    effect: float
    margin: float


def judge(grid: Grid, fit: Fit, last: Sweep) -> dict[Pair, Finding]:
    """A finding for each pair that has four cells to compare. `last` is the sweep of `fit`'s residuals."""
    inside = pairs_of(fit.terms)
    candidates = [candidate for candidate in last.leaders(len(last.pairs)) if candidate.pair not in inside]
    findings = {candidate.pair: _rough(grid, candidate) for candidate in candidates}
    close = [
        candidate
        for candidate in candidates[:_RUNNERS_UP]
        if candidate.evidence > -_SURE / 2 or fit.sample.size < _MANY_ROWS
    ]
    findings |= {candidate.pair: _exact(grid, fit, candidate) for candidate in close}
    if features := likeliest(grid, fit):
        odds = gate_odds(grid, fit, features)
        for (i, first), (j, second) in combinations(enumerate(features), 2):
            if (first, second) in findings:
                findings[first, second] = _with_gate(findings[first, second], odds[i, j])
    whole = Prior(grid, fit.terms)
    for pair in sorted(inside):
        null, prior = _without(grid, fit, pair)
        if found := _drop_and_retest(grid, fit, null, prior, whole, pair):
            findings[pair], rivals = _share(grid, null, prior, pair, found, inside)
            if found.evidence < _SURE:
                findings[pair] = _with_gate(findings[pair], gate_odds(grid, null, list(pair))[0, 1])
            for rival, finding in rivals.items():
                if rival in findings and finding.evidence > findings[rival].evidence:
                    findings[rival] = finding
    return findings | _over_levels(grid, fit, whole, findings)


def _with_gate(finding: Finding, odds: float) -> Finding:
    """Add the odds of a gate, up to even. They rest on simplicity, so they rank a pair but cannot support it."""
    return finding._replace(evidence=np.logaddexp(finding.evidence, -np.logaddexp(0, -odds)))


def _over_levels(grid: Grid, fit: Fit, whole: Prior, findings: dict[Pair, Finding]) -> dict[Pair, Finding]:
    """Better findings for doubtful pairs with a category, from two sets of its levels."""
    inside, better, trials = pairs_of(fit.terms), {}, []
    doubtful = [pair for pair, finding in findings.items() if finding.evidence < _SURE]
    for pair in [pair for pair in doubtful if any(can_split(grid, index) for index in pair)][:_SPLITS]:
        null, prior = _without(grid, fit, pair) if pair in inside else (fit, whole)
        for index, other in (pair, pair[::-1]):
            if can_split(grid, index) and (split := best_split(grid, null, index, other)):
                odds = np.log(prior.odds(np.array([pair]), None)[0] / 2) + split.allowance
                trials.append((-round(odds + split.chi2 / 2, 6), pair, split, odds))
    for rough, pair, (levels, partner, _, _), odds in sorted(trials)[:_RUNNERS_UP]:
        test = next(iter(grid.contexts(partner)), None)
        if rough > 0 or pair in better or test is None:
            continue
        null = _null(fit, pair)
        null = null.plus(
            [(Atom(levels.feature, LEVEL, at),) for at in range(grid.sample.features[levels.feature].size)]
        )
        term, cells = tuple(sorted([levels, partner])), tuple(sorted([levels, test]))
        blank = Finding(0.0, 0.0, None, cells[0], cells[1], np.nan, np.nan)
        finding = _refit(grid, null, blank, odds, term, cells)
        if finding.evidence > max(findings[pair].evidence, 0):
            # Its correlated stand-ins are then tested beside it.
            better[pair], fit = finding, fit.plus([*fit.sample.margins(term, *pair), term])
    return better


def _joint(fit: Fit, pair: Pair) -> list[Term]:
    return [term for term in fit.terms if {*pair} <= {*members(term)}]


def _null(fit: Fit, pair: Pair) -> Fit:
    """The model in which two features add up."""
    joint = _joint(fit, pair)
    return fit.swap(joint, _margins(fit, pair)) if joint else fit


def _margins(fit: Fit, pair: Pair) -> list[Term]:
    return [margin for term in _joint(fit, pair) for margin in fit.sample.margins(term, *pair)]


def _without(grid: Grid, fit: Fit, pair: Pair) -> tuple[Fit, Prior]:
    """The model in which two features add up, and the prior that follows from it."""
    null = _null(fit, pair)
    return null, Prior(grid, significant_terms(null, _margins(fit, pair)))


def _drop_and_retest(
    grid: Grid, fit: Fit, null: Fit, prior: Prior, whole: Prior, pair: Pair
) -> Finding | None:
    """How much evidence asks for a pair back, once it is taken out of the model."""

    def examine(contexts: list[Atom | None]) -> Finding | None:
        candidate = sweep(grid, null, prior, np.array([pair]), contexts).candidate(0)
        return _exact(grid, null, candidate) if candidate else None

    best = examine(both_sides([test for test, linked in whole.links.items() if linked.keys() & {*pair}]))
    # A scan understates what other terms have partly absorbed, so the model's own contexts get a test too.
    own = {
        test.side(atom.flip)
        for term in _joint(fit, pair)
        for atom in term
        if atom.feature not in pair and atom.kind != KNOWN
        for test in grid.contexts(atom)
    }
    for context in sorted(own - {best and best.context}):
        if (
            best
            and best.evidence < _SURE
            and (other := examine([context]))
            and other.evidence > best.evidence
        ):
            best = other
    return best


def _share(
    grid: Grid, null: Fit, prior: Prior, pair: Pair, found: Finding, inside: set[Pair]
) -> tuple[Finding, dict[Pair, Finding]]:
    """Share a pair's odds with the pairs of correlated features that could take its place."""
    others = {(min(j, k), max(j, k)) for j, k in product(*map(grid.alike, pair)) if j != k} - inside
    if not others:
        return found, {}
    scanned = sweep(grid, null, prior, np.array([pair, *sorted(others)]), [found.context])
    gaps = (scanned.evidence[1:] - scanned.evidence[0]).clip(max=_RIVAL_LEAD)
    odds = np.r_[0.0, found.evidence, found.evidence + gaps]
    shares = [odds[i] - np.logaddexp.reduce(np.delete(odds, i)) for i in range(1, len(odds))]
    rivals = {
        candidate.pair: _rough(grid, candidate)._replace(evidence=share)
        for i, share in enumerate(shares)
        if i and (candidate := scanned.candidate(i))
    }
    return found._replace(evidence=shares[0]), rivals


def _rough(grid: Grid, candidate: Candidate) -> Finding:
    """What the scan alone says of a pair."""
    first, second = candidate.atoms(grid, tests=True)
    margin = ndtri(_UPPER) * candidate.best[VARIANCE] ** 0.5
    return Finding(candidate.evidence, 0.0, candidate.context, first, second, candidate.best[EFFECT], margin)


def _on_complete_rows(grid: Grid, fit: Fit, pair: Pair) -> Fit:
    """The fit without the rows that lack one of the pair, or a correlated feature that matters.

    Where a feature is missing, those like it stand in for it, and their effects need not add up.
    """
    features = fit.sample.features
    gappy = {index for term in fit.terms for index in members(term) if features[index].has_missing}
    alike = [other for index in pair for other in grid.alike(index) if other in gappy] if gappy else []
    known = np.ones(fit.sample.size, bool)
    for index in (*pair, *alike):
        fewer = known & fit.sample.atom(Atom(index, KNOWN)) if features[index].has_missing else known
        if index in pair or fewer.mean() > _LEAST_COMPLETE:
            known = fewer
    return fit if known.all() else fit.among(np.flatnonzero(known))


def _exact(grid: Grid, fit: Fit, candidate: Candidate) -> Finding:
    """Test a pair's best term by refitting."""
    term, cells = candidate.term(grid), candidate.term(grid, tests=True)
    return _refit(grid, fit, _rough(grid, candidate), candidate.given(0), term, cells)


def _refit(grid: Grid, fit: Fit, rough: Finding, odds: float, term: Term, cells: Term) -> Finding:
    """Test `term`, with any smooth effect allowed to each feature alone, and measure the effect of `cells`.

    `odds` are the log odds at a statistic of 0.
    """
    pair = rough.first.feature, rough.second.feature
    fit = _on_complete_rows(grid, fit, pair)
    curves: list[Term] = [
        (Atom(index, CURVE, shape),)
        for index in pair
        for shape in range(
            min(fit.sample.features[index].n_curves, 2 + fit.sample.size // _ROWS_A_CURVE, _MOST_CURVES)
        )
    ]
    null = fit.plus(fit.sample.margins(term, *pair) + curves)
    test = added_term_test(null, null.plus([term]))
    chi2 = test.chi2
    if not fit.sample.family.least_squares and odds + chi2 / 2 > 0:
        # Risks that simply add are not additive on the log odds, so the probabilities must agree.
        linear = null.to(replace(null.sample, family=Gaussian(), offset=0.0))
        chi2 = min(chi2, _OTHER_SCALE * added_term_test(linear, linear.plus([term])).chi2)
    finding = rough._replace(evidence=odds + chi2 / 2, chi2=chi2)
    if cells != term:
        if finding.evidence < 0:
            return finding
        null = null.plus(fit.sample.margins(cells, *pair))
        test = added_term_test(null, null.plus([cells]))
    sign = (-1) ** sum(atom.flip for atom in cells if atom.feature in pair)
    return finding._replace(effect=sign * test.effect, margin=test.error * stdtrit(test.df, _UPPER))
