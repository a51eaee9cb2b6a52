"""The rows that are tested, with all that is known of them but the features."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import ndtri

from endopy._utils.lazy import lazy
from endopy._utils.threads import each, pieces
from endopy.data.design import Design
from endopy.data.target import Target
from endopy.evidence.associations.basis import covariate_basis
from endopy.evidence.associations.shapes import Ranked, ranks_of
from endopy.evidence.covariates import Covariate, read_covariates
from endopy.evidence.family import Family, family_of
from endopy.evidence.sample import MIN_CELL
from endopy.evidence.source import distinct_rows, feature_columns, read_features
from endopy.rules.ruleset import RuleSet

# The cells of a table that are read and ranked at a time.
_BLOCK_CELLS = 1 << 19


@dataclass(frozen=True, eq=False)
class Setting:
    """`rows` are positions in the user's table, with each subject's together. The other arrays follow them.

    `y` is standardized, and `unit` is its size in the family's scale. `subjects` is None if no subject has two rows.
    """

    branches: RuleSet
    rows: np.ndarray
    y: np.ndarray
    unit: float
    family: Family
    weights: np.ndarray | None
    subjects: np.ndarray | None
    covariates: dict[str, Covariate]

    @classmethod
    def of(cls, branches: RuleSet, target: Target, design: Design, copies: bool = False) -> "Setting":
        """Without the rows that have no weight or lack a covariate, and by default without `copies` of a row."""
        family, weights = family_of(target), target.case_weights
        y, covariates = np.asarray(target.observed, float), read_covariates(branches, design)
        ties = [one.values for one in covariates.values()]
        ties += [own for own in (weights, target.exposure, target.times) if own is not None]
        columns = np.array(list(feature_columns(branches).values()), int)
        rows = np.arange(len(y)) if copies else distinct_rows(branches, columns, target.y, *ties)
        if design.groups is not None:
            rows = rows[np.argsort(pd.factorize(design.groups[rows])[0], kind="stable")]
        usable = np.ones(len(y), bool) if weights is None else weights > 0
        for covariate in covariates.values():
            usable &= ~np.isnan(covariate.values)
        rows = rows[usable[rows]]
        setting = cls(branches, np.arange(len(y)), y, 1.0, family, weights, design.groups, covariates).among(
            rows
        )
        standard, unit = family.standardize(setting.y) if len(rows) > 1 else (setting.y, 1.0)
        return replace(setting, y=standard, unit=unit)

    def among(self, which: np.ndarray) -> "Setting":
        """These of the rows, which must keep each subject's together."""
        weights = (
            None
            if self.weights is None or not len(which)
            else self.weights[which] / self.weights[which].mean()
        )
        subjects = None if self.subjects is None else pd.factorize(self.subjects[which])[0]
        return replace(
            self,
            rows=self.rows[which],
            y=self.y[which],
            family=self.family.among(which, weights),
            weights=weights,
            subjects=None if subjects is None or subjects.max(initial=-1) + 1 == len(which) else subjects,
            covariates={
                name: one._replace(values=one.values[which]) for name, one in self.covariates.items()
            },
        )

    def given(self, name: str, covariate: Covariate) -> "Setting":
        """With one more covariate, whose values follow `rows`, and without the rows that lack it."""
        more = replace(self, covariates=self.covariates | {name: covariate})
        return more.among(np.flatnonzero(~np.isnan(covariate.values)))

    def without(self, name: str) -> "Setting":
        """With one covariate less."""
        return replace(
            self, covariates={other: one for other, one in self.covariates.items() if other != name}
        )

    @property
    def size(self) -> int:
        return len(self.rows)

    @lazy
    def response(self) -> np.ndarray:
        """How high each row's outcome is, with its exposure or time allowed for."""
        return self.family.response(self.y)

    @lazy
    def ranked_target(self) -> tuple[np.ndarray, np.ndarray]:
        """The mid-ranks of `y`, and their normal scores."""
        ranks = ranks_of(self.y)
        return ranks, ndtri(ranks)

    @property
    def testable(self) -> bool:
        return self.size >= 2 * MIN_CELL and bool(self.response.min() < self.response.max())

    @property
    def n_units(self) -> int:
        """The number of subjects, or else of rows."""
        return self.size if self.subjects is None else len(self.starts)

    @lazy
    def starts(self) -> np.ndarray:
        """Each subject's first row."""
        return (
            np.arange(self.size)
            if self.subjects is None
            else np.flatnonzero(np.diff(self.subjects, prepend=-1))
        )

    @lazy
    def sizes(self) -> np.ndarray:
        return np.diff(self.starts, append=self.size)

    def sums(self, values: np.ndarray) -> np.ndarray:
        """Each subject's sum, along the last axis."""
        return values if self.subjects is None else np.add.reduceat(values, self.starts, axis=-1)

    def means(self, values: np.ndarray) -> np.ndarray:
        return self.sums(values) / self.sizes

    @lazy
    def varies_within(self) -> bool:
        """Whether the target differs between the rows of some subject."""
        if self.subjects is None:
            return False
        return bool((self.response != self.response[self.starts][self.subjects]).any())

    @lazy
    def basis(self) -> np.ndarray:
        """The intercept and the covariates, as orthogonal columns by rows."""
        if not self.covariates:
            return np.ones((1, self.size))
        return covariate_basis(
            self.covariates, self.response, self.size if self.varies_within else self.n_units
        )

    def centre(self, columns: np.ndarray) -> np.ndarray:
        """What the covariates leave of these columns."""
        slopes = columns.dot(self.basis.T) / self.size
        return columns - (slopes.dot(self.basis) if self.covariates else slopes)

    def read(self, columns: np.ndarray) -> Ranked:
        """The features in these columns."""

        def ranked(part: slice) -> Ranked:
            ordered = np.array(
                [column not in self.branches.factors for column in columns[part].tolist()], bool
            )
            return Ranked.of(read_features(self.branches, columns[part]).take(self.rows, axis=1), ordered)

        return Ranked.join(each(ranked, pieces(len(columns), self.branches.table.n_rows)))

    def blocks(self, count: int, depth: int = 1) -> Iterator[slice]:
        """Runs of `count` features that are small enough to hold at once, with `depth` numbers for each cell."""
        step = max(1, _BLOCK_CELLS // (self.size * depth))
        return (slice(start, start + step) for start in range(0, count, step))
