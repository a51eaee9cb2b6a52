"""A pair's test when a feature's effect on the hazard changes with time.

Such a feature seems to interact with any other that sets how long rows are followed, as the year of entry does: the
rows that are followed briefly show only its early effect. With a baseline hazard for each of its strata, it cannot.
"""

from dataclasses import dataclass, replace

import numpy as np

from endopy._utils.arrays import positions_by_value
from endopy.evidence.family import Family, LogLinear, Working
from endopy.evidence.fit import Fit
from endopy.evidence.inference import added_term_test
from endopy.evidence.interactions.grid import Grid
from endopy.evidence.sample import Atom, Term


@dataclass(frozen=True, eq=False)
class Stratified(LogLinear):
    """Cox's partial likelihood with risk sets of their own in each stratum. `parts` holds its rows and its family."""

    parts: list[tuple[np.ndarray, Family]]
    scale = "log hazard"
    overstates_information = True

    def working(self, y: np.ndarray, eta: np.ndarray) -> Working:
        whole = np.empty((len(Working._fields), len(y)))
        for rows, family in self.parts:
            whole[:, rows] = family.working(y[rows], eta[rows])
        return Working(*whole)


def stratified_chi2(grid: Grid, null: Fit, term: Term, test: Atom) -> float:
    """The statistic of `term`, with strata on either side of `test` and, for a number, of its feature's quartiles."""
    sample, cuts = null.sample, grid.tests[test.feature]
    quartiles = [cuts[len(cuts) * i // 4] for i in (1, 2, 3)] if sample.features[test.feature].ordered else []
    stratum = sample.matrix([(atom,) for atom in {test.side(False), *quartiles}]).sum(axis=0).astype(int)
    cases = sample.case_weights
    parts = [
        (rows, sample.family.among(rows, None if cases is None else cases[rows]))
        for _, rows in positions_by_value(stratum)
    ]
    within = null.to(replace(sample, family=Stratified(parts)))
    return added_term_test(within, within.plus([term])).chi2
