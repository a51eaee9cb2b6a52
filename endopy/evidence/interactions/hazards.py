"""A pair's test when a feature's effect on the hazard changes with time.

Such a feature seems to interact with any other that sets how long rows are followed, as the year of entry does: the
rows that are followed briefly show only its early effect. With a baseline hazard for each of its strata, it cannot.
"""

from dataclasses import replace

from endopy.evidence.family import Stratified
from endopy.evidence.fit import Fit
from endopy.evidence.inference import added_term_test
from endopy.evidence.interactions.grid import Grid
from endopy.evidence.sample import Atom, Term


def stratified_chi2(grid: Grid, null: Fit, term: Term, test: Atom) -> float:
    """The statistic of `term`, with strata on either side of `test` and, for a number, of its feature's quartiles."""
    sample, cuts = null.sample, grid.tests[test.feature]
    quartiles = [cuts[len(cuts) * i // 4] for i in (1, 2, 3)] if sample.features[test.feature].ordered else []
    stratum = sample.matrix([(atom,) for atom in {test.side(False), *quartiles}]).sum(axis=0).astype(int)
    within = null.to(replace(sample, family=Stratified(sample.family, stratum, sample.case_weights)))
    return added_term_test(within, within.plus([term])).chi2
