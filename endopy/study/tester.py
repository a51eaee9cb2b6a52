"""The tests of `de.associations`, on a study's prepared table and with no model."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from endopy._utils.workers import Workers
from endopy.data.containers import as_table
from endopy.data.design import Design, read_design
from endopy.data.target import Target
from endopy.evidence.associations import Associations, cohort_effects, find_associations, screen_confounders
from endopy.rules.build import from_literals
from endopy.rules.ruleset import RuleSet


@dataclass(frozen=True, eq=False)
class Tester:
    """Each method takes the columns to adjust for. `features` is a rule set with the table and no rule."""

    features: RuleSet
    target: Target
    groups: np.ndarray | None
    fdr: float
    workers: Workers

    @classmethod
    def of(
        cls,
        data: pd.DataFrame,
        target: Target,
        groups: np.ndarray | None,
        fdr: float,
        workers: Workers,
    ) -> "Tester":
        features = from_literals(as_table(data.reset_index(drop=True)), [])
        return cls(features, target, groups, fdr, workers)

    def associations(self, adjusters: pd.DataFrame) -> Associations:
        with self.workers.waiting("Testing features"):
            return find_associations(self.features, self.target, self._design(adjusters), self.fdr)

    def against(self, adjusters: pd.DataFrame, names: list[str], sheet: pd.DataFrame) -> pd.DataFrame:
        """The tests of each of the features `names` against each column of `sheet`."""
        with self.workers.waiting("Screening confounders"):
            return screen_confounders(
                self.features, self.target, self._design(adjusters), names, sheet.reset_index(drop=True)
            )

    def by_cohort(self, adjusters: pd.DataFrame, names: list[str], cohorts: pd.Series) -> pd.DataFrame:
        design = self._design(adjusters.drop(columns=cohorts.name))
        with self.workers.waiting("Comparing cohorts"):
            return cohort_effects(self.features, self.target, design, names, cohorts.to_numpy())

    def _design(self, adjusters: pd.DataFrame) -> Design:
        adjust = adjusters.reset_index(drop=True) if len(adjusters.columns) else None
        return read_design(self.features.table, self.groups, adjust, self.target)
