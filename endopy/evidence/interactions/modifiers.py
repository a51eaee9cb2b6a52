"""The pairs and terms by which covariates change the effects of features.

Without them, a feature that differs between cohorts would seem to interact with one whose effect does.
"""

import numpy as np

from endopy.evidence.sample import CURVE, LINEAR, Sample, Term, members

# The rows that each such term needs, and the most lines and levels of covariates that get them; tuned.
_ROWS_A_TERM, _MOST_MODIFIERS = 10, 16


def pairs_with_covariates(sample: Sample, features: list[int]) -> np.ndarray:
    """Each of these features with each covariate, in rising order within a row."""
    covariates = {atom.feature for (atom,) in sample.fixed}
    pairs = [sorted([one, other]) for one in covariates for other in features if one != other]
    return np.array(pairs, int).reshape(-1, 2)


def modified_by_covariates(sample: Sample, term: Term, pair: tuple[int, int]) -> list[Term]:
    """Each half of `term` times each covariate's line or level, the largest first."""
    atoms = [
        atom
        for (atom,) in sample.fixed
        if atom.feature not in members(term) and (atom.kind != CURVE or atom.at == LINEAR)
    ]
    atoms.sort(key=lambda atom: -round(float(sample.atom(atom).var()), 6))
    most = min(_MOST_MODIFIERS, sample.size // (len(pair) * _ROWS_A_TERM))
    return [tuple(sorted([atom, *sample.without(term, other)])) for atom in atoms[:most] for other in pair]
