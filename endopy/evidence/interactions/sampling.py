"""The rows, features and covariates that the search works on."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from endopy.data.design import Design
from endopy.data.target import Target
from endopy.evidence.covariates import read_covariates
from endopy.evidence.family import family_of
from endopy.evidence.sample import ABOVE, CURVE, LEVEL, MIN_CELL, MOST_LEVELS, Atom, Feature, Sample, Term
from endopy.evidence.source import Held, distinct_rows, map_features, thin_rows
from endopy.rules.ruleset import RuleSet

# A limit on the work.
MAX_FEATURES = 1000
# The curves of a covariate that are always in the model. Its other curves and steps enter if they pay.
_COVARIATE_CURVES = 3


class Role(NamedTuple):
    """The feature of the sample that a column's ranks equal, or mirror, and the column's own values."""

    feature: int
    mirrored: bool
    values: np.ndarray


class Drawn(NamedTuple):
    """The sample, and the role in it of each position of `Held.columns` that has one.

    `unit` is the size of one unit of the sample's target. `restoring` holds case weights that undo the thinning
    of one class.
    """

    sample: Sample
    roles: dict[int, Role]
    unit: float
    restoring: np.ndarray | None


class _Features:
    """Those that order the rows alike cannot be told apart, so they count once."""

    def __init__(self) -> None:
        self.all: list[Feature] = []
        self._seen: dict[tuple[bool, bytes], tuple[int, bool]] = {}

    def add(self, feature: Feature) -> Role:
        codes, ordered = feature.codes, feature.ordered
        key = (ordered, codes.tobytes())
        if key not in self._seen:
            if ordered:
                mirror = np.where(codes < feature.size, feature.size - 1 - codes, codes)
                self._seen[True, mirror.tobytes()] = len(self.all), True
            self._seen[key] = len(self.all), False
            self.all.append(feature)
        return Role(*self._seen[key], feature.values)


def draw_sample(
    branches: RuleSet, held: Held, target: Target, design: Design, n_features: int
) -> Drawn | None:
    """None if the rows cannot show an interaction. Rows that weigh nothing or lack a covariate are left out."""
    y, family, covariates = target.y, family_of(target), read_covariates(branches, design).values()
    used = np.sort(np.argsort(-held.use, kind="stable")[:MAX_FEATURES])
    others = [
        *(covariate.values for covariate in covariates),
        *(own for own in (target.case_weights, target.exposure, target.times) if own is not None),
    ]
    usable = np.isfinite(sum((0 * np.sign(values) for values in others), np.zeros(len(y))))
    usable &= target.row_case_weights > 0
    distinct = distinct_rows(branches, held.columns[used], y, *others)
    distinct = distinct[usable[distinct]]
    rows = distinct[thin_rows(y[distinct], family)]
    if len(rows) < 4 * MIN_CELL or np.ptp(y[rows]) == 0 or not target.observed[rows].any():
        return None
    features, roles = _Features(), {}
    ranked = map_features(
        lambda column, values: Feature.of(values.take(rows), column not in branches.factors),
        branches,
        held.columns[used],
    )
    for position, feature in zip(used.tolist(), ranked, strict=True):
        if feature.counts.sum() - feature.counts.max(initial=0) >= 2 * MIN_CELL:
            roles[position] = features.add(feature)
    if len(features.all) < 2:
        return None
    adjusted = {features.add(Feature.of(values[rows], ordered)).feature for values, ordered in covariates}
    fixed = tuple(term for index in sorted(adjusted) for term in _covariate_terms(index, features.all[index]))
    standardized, unit = family.standardize(target.observed[rows])
    cases = target.case_weights
    weights = None if cases is None else cases[rows] / cases[rows].mean()
    total = max(len(held.columns), n_features) - len(used) + len(features.all)
    sample = Sample(
        features.all,
        standardized,
        family.among(rows, weights),
        _subjects(design.groups, rows),
        total,
        weights,
        fixed,
    )
    return Drawn(sample, roles, unit, _restoring(sample, family.strata(y[distinct]))) if unit > 0 else None


def _covariate_terms(index: int, feature: Feature) -> list[Term]:
    """A category of very many levels has none, since it gets random intercepts."""
    commonest = int(feature.counts.argmax())
    if not feature.ordered:
        levels = range(feature.size) if feature.size <= MOST_LEVELS else ()
        return [(Atom(index, LEVEL, level),) for level in levels if level != commonest]
    if feature.n_curves:
        return [(Atom(index, CURVE, shape),) for shape in range(min(feature.n_curves, _COVARIATE_CURVES))]
    return [(Atom(index, ABOVE, at),) for at in (commonest - 1, commonest) if 0 <= at < feature.size - 1]


def _subjects(groups: np.ndarray | None, rows: np.ndarray) -> np.ndarray | None:
    """Codes in order of appearance, or None if no subject has two rows."""
    codes = None if groups is None else pd.factorize(np.asarray(groups)[rows])[0]
    return None if codes is None or codes.max() + 1 == len(rows) else codes


def _restoring(sample: Sample, all_cases: np.ndarray) -> np.ndarray | None:
    """The sample's case weights, times those that give each class its share of all rows."""
    cases = sample.family.strata(sample.y)
    if len(all_cases) == sample.size or not cases.any():
        return sample.case_weights
    share, kept = all_cases.mean(), cases.mean()
    return sample.weights * np.where(cases, share / kept, (1 - share) / (1 - kept))
