"""The evidence for each pair, against a model in which its two features add up.

A pair's log odds are `log prior odds + log Bayes factor` from the scan, with the scan's `chi2 / 2` for the best
term replaced by that of a refitted model.
"""

from dataclasses import replace
from functools import partial
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from endopy._utils.threads import each
from endopy.evidence.additive import significant_terms
from endopy.evidence.family import Binomial, Cox, Gaussian
from endopy.evidence.fit import Fit
from endopy.evidence.inference import added_term_test
from endopy.evidence.interactions.gates import gate_odds, likeliest
from endopy.evidence.interactions.grid import Grid
from endopy.evidence.interactions.hazards import stratified_chi2
from endopy.evidence.interactions.modifiers import modified_by_covariates
from endopy.evidence.interactions.prior import Prior
from endopy.evidence.interactions.scan import CHI2, EFFECT, VARIANCE
from endopy.evidence.interactions.splits import best_split, can_split
from endopy.evidence.interactions.sweep import PLAIN, Candidate, Sweep, both_sides, sweep
from endopy.evidence.sample import CURVE, KNOWN, LEVEL, Atom, Term, members, pairs_of

Pair = tuple[int, int]

# The constants were tuned. The most pairs outside the model that are refitted, and those that need no chance.
_RUNNERS_UP, _REFITTED_ANYWAY = 8, 4
# The rows from which the scan is exact enough to refit only pairs with a chance, and gates add nothing.
_MANY_ROWS = 5000
# The most doubtful pairs for which a category is split.
_SPLITS = 200
# The curves that each feature of a pair is allowed alone: two, and one more for each so many rows.
_ROWS_A_CURVE, _MOST_CURVES = 250, 7
# The least share of the rows that leaving out those without a correlated feature may keep.
_LEAST_COMPLETE = 0.3
# The tests, of those that modify a feature of the pair, within which it is tested anew.
_RETESTED_CONTEXTS = 8
# The log odds by which a correlated pair may lead the one in the model.
_RIVAL_LEAD = 1
# Log odds beyond which more evidence changes nothing.
_SURE = 5.0
# A statistic on the log odds may be at most this many times its twin on the probabilities.
_OTHER_SCALE = 3.0
# The same for one on the hazard, and its twin within strata, which cost a true pair up to a quarter of it.
_STRATIFIED = 1.3
# The same for its twin beside products with the covariates.
_GIVEN_COVARIATES = 1.1
# The upper end of a 95% interval.
_UPPER = 0.975
_NORMAL_UPPER = float(ndtri(_UPPER))


class Finding(NamedTuple):
    """A pair's log odds, the statistic of its exact test if it had one, and the four cells that show it best.

    `effect` is their double difference, and `margin` half the width of its 95% interval. `gain` is the deviance
    that its best term explains beyond chance.
    """

    evidence: float
    chi2: float
    context: Atom | None
    first: Atom
    second: Atom
    effect: float
    margin: float
    gain: float


class Dropped(NamedTuple):
    """The model in which two features add up, and the deviance that their terms explained beyond chance."""

    fit: Fit
    gain: float


def judge(grid: Grid, fit: Fit, last: Sweep) -> tuple[dict[Pair, Finding], dict[Pair, float]]:
    """A finding for each pair that has four cells to compare, and the gain of each pair in the model.

    `last` is the sweep of `fit`'s residuals.
    """
    inside, few_rows = sorted(pairs_of(fit.terms)), fit.sample.size < _MANY_ROWS
    candidates = [candidate for candidate in last.leaders(len(last.pairs)) if candidate.pair not in inside]
    findings = {candidate.pair: _rough(grid, fit, candidate) for candidate in candidates}
    anyway = _REFITTED_ANYWAY if few_rows else 0
    close = [one for i, one in enumerate(candidates[:_RUNNERS_UP]) if one.evidence > -_SURE / 2 or i < anyway]
    exact = each(partial(_exact, grid, fit), close, fit.sample.size)
    findings |= {candidate.pair: finding for candidate, finding in zip(close, exact, strict=True)}
    if few_rows and (features := likeliest(grid, fit)):
        odds = gate_odds(grid, fit, features)
        for (i, first), (j, second) in combinations(enumerate(features), 2):
            if (first, second) in findings:
                findings[first, second] = _with_gate(findings[first, second], odds[i, j])
    whole, nulls, gains = Prior(grid, fit.terms), {}, {}

    def examined(pair: Pair) -> tuple[Dropped, Prior, dict[Pair, Finding]]:
        null, _ = dropped = drop_pair(fit, pair)
        prior = Prior(grid, significant_terms(null, _margins(fit, pair)))
        if not (found := _drop_and_retest(grid, fit, null, prior, whole, pair)):
            return dropped, prior, {}
        shared, rivals = _share(grid, null, prior, pair, found, set(inside))
        if found.evidence < _SURE and few_rows:
            shared = _with_gate(shared, gate_odds(grid, null, list(pair))[0, 1])
        return dropped, prior, rivals | {pair: shared}

    for pair, (dropped, prior, found) in zip(inside, each(examined, inside, fit.sample.size), strict=True):
        nulls[pair], gains[pair] = (dropped.fit, prior), dropped.gain
        for other, finding in found.items():
            if other == pair or (other in findings and finding.evidence > findings[other].evidence):
                findings[other] = finding
    findings |= _over_levels(grid, fit, whole, findings, nulls)
    return findings, gains


def _with_gate(finding: Finding, odds: float) -> Finding:
    """Add the odds of a gate, up to even. They rest on simplicity, so they rank a pair but cannot support it."""
    return finding._replace(evidence=float(np.logaddexp(finding.evidence, -np.logaddexp(0, -odds))))


def _over_levels(
    grid: Grid, fit: Fit, whole: Prior, findings: dict[Pair, Finding], nulls: dict[Pair, tuple[Fit, Prior]]
) -> dict[Pair, Finding]:
    """Better findings for doubtful pairs with a category, from two sets of its levels."""
    better, trials = {}, []
    categories = {index for index in grid.named if can_split(grid, index)}
    doubtful = [
        pair for pair in findings if not categories.isdisjoint(pair) and findings[pair].evidence < _SURE
    ]
    for pair in doubtful[:_SPLITS]:
        null, prior = nulls.get(pair, (fit, whole))
        for index, other in (pair, pair[::-1]):
            if index in categories and (split := best_split(grid, null, index, other)):
                odds = np.log(prior.odds(np.array([pair]), None)[0] / 2) + split.allowance
                trials.append((-round(odds + split.chi2 / 2, 6), pair, split, odds))
    for rough, pair, (levels, partner, _, _), odds in sorted(trials)[:_RUNNERS_UP]:
        test = next(iter(grid.contexts(partner)), None)
        if rough > 0 or pair in better or test is None:
            continue
        null = drop_pair(fit, pair).fit
        null = null.plus(
            [(Atom(levels.feature, LEVEL, at),) for at in range(grid.sample.features[levels.feature].size)]
        )
        term, cells = tuple(sorted([levels, partner])), tuple(sorted([levels, test]))
        blank = Finding(0.0, 0.0, None, cells[0], cells[1], np.nan, np.nan, 0.0)
        finding = _refit(grid, null, blank, odds, term, cells)
        if finding.evidence > max(findings[pair].evidence, 0):
            # Its correlated stand-ins are then tested beside it.
            better[pair], fit = finding, fit.plus([*fit.sample.margins(term, *pair), term])
    return better


def joint_terms(fit: Fit, pair: Pair) -> list[Term]:
    first, second = pair
    return [term for term in fit.terms if len(term) > 1 and first in (own := members(term)) and second in own]


def drop_pair(fit: Fit, pair: Pair) -> Dropped:
    joint = joint_terms(fit, pair)
    if not joint:
        return Dropped(fit, 0.0)
    full = fit.plus(_margins(fit, pair))
    null = full.swap(joint, [])
    return Dropped(null, null.deviance - full.deviance - len(joint) * full.noise * full.weighting_effect)


def _margins(fit: Fit, pair: Pair) -> list[Term]:
    return [margin for term in joint_terms(fit, pair) for margin in fit.sample.margins(term, *pair)]


def _drop_and_retest(
    grid: Grid, fit: Fit, null: Fit, prior: Prior, whole: Prior, pair: Pair
) -> Finding | None:
    """How much evidence asks for a pair back, once it is taken out of the model."""

    def examine(contexts: list[Atom | None]) -> Finding | None:
        candidate = sweep(grid, null, prior, np.array([pair]), contexts).candidate(0)
        return _exact(grid, null, candidate) if candidate else None

    if any(len(members(term)) == 2 for term in joint_terms(fit, pair)):
        rough = sweep(grid, null, prior, np.array([pair]), [None]).candidate(0)
        if rough and rough.evidence > PLAIN and (plain := _exact(grid, null, rough)).evidence > PLAIN:
            return plain
    links = {
        test: len(linked.keys() & {*pair}) for test, linked in whole.links.items() if test.feature not in pair
    }
    tests = sorted(
        (test for test in links if links[test] and test.feature in grid.named), key=lambda test: -links[test]
    )
    best = examine(both_sides(tests[:_RETESTED_CONTEXTS]))
    # A scan understates what other terms have partly absorbed, so the model's own contexts get a test too.
    own = {
        test.side(atom.flip)
        for term in joint_terms(fit, pair)
        for atom in term
        if atom.feature not in pair and atom.feature in grid.named and atom.kind != KNOWN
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
        candidate.pair: _rough(grid, null, candidate)._replace(evidence=share)
        for i, share in enumerate(shares)
        if i and (candidate := scanned.candidate(i))
    }
    return found._replace(evidence=shares[0]), rivals


def _rough(grid: Grid, fit: Fit, candidate: Candidate) -> Finding:
    """What the scan alone says of a pair."""
    first, second = candidate.atoms(grid, tests=True)
    margin = _NORMAL_UPPER * candidate.best[VARIANCE] ** 0.5
    return Finding(
        candidate.evidence,
        0.0,
        candidate.context,
        first,
        second,
        candidate.best[EFFECT],
        margin,
        (candidate.best[CHI2] - 1) * fit.dispersion,
    )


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
    return _refit(grid, fit, _rough(grid, fit, candidate), candidate.given(0), term, cells)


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
    null, full = fit.nested(fit.sample.margins(term, *pair) + curves, term)
    test = added_term_test(null, full)
    chi2 = test.chi2
    if isinstance(fit.sample.family, Binomial) and odds + chi2 / 2 > 0:
        # Risks that simply add are not additive on the log odds, so the probabilities must agree.
        linear = null.to(replace(null.sample, family=Gaussian(), offset=0.0))
        chi2 = min(chi2, _OTHER_SCALE * added_term_test(linear, linear.plus([term])).chi2)
    for atom in cells if isinstance(fit.sample.family, Cox) else ():
        if atom.feature in pair and odds + chi2 / 2 > 0:
            chi2 = min(chi2, _STRATIFIED * stratified_chi2(grid, null, term, atom))
    if odds + chi2 / 2 > 0 and (modified := modified_by_covariates(fit.sample, term, pair)):
        chi2 = min(chi2, _GIVEN_COVARIATES * added_term_test(*null.nested(modified, term)).chi2)
    finding = rough._replace(
        evidence=odds + chi2 / 2, chi2=chi2, gain=null.deviance - full.deviance - full.dispersion
    )
    if cells != term:
        if finding.evidence < 0:
            return finding
        test = added_term_test(*null.nested(fit.sample.margins(cells, *pair), cells))
    sign = (-1) ** sum(atom.flip for atom in cells if atom.feature in pair)
    return finding._replace(effect=sign * test.effect, margin=test.error * stdtrit(test.df, _UPPER))
