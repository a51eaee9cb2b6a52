"""What the covariates leave of the target, row by row."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from endopy._utils.arrays import bins_by_rank
from endopy.data.design import Design
from endopy.data.target import Target
from endopy.evidence.associations.null import Null
from endopy.evidence.associations.setting import Setting
from endopy.evidence.associations.shapes import ranks_of
from endopy.evidence.covariates import adjusted_features
from endopy.evidence.fit import one_blas_thread
from endopy.rules.ruleset import RuleSet

# Residuals are rounded, so that their last digits do not follow the order of the rows.
_DECIMALS = 9
# A few strata will do, since the residuals are already free of the covariates' own effects.
_ROWS_A_STRATUM, _FEWEST_STRATA, _MOST_STRATA = 40, 2, 8


def residual_targets(
    branches: RuleSet, target: Target, design: Design, features: set[str]
) -> Iterator[tuple[set[str], list[Target]]]:
    """The `features` in sets, each with the residuals of the null model that it is tested against.

    A feature that is a covariate has a model of the other covariates, if there are any. A row that lacks a covariate
    has no weight.
    """
    if not features or (design.covariates is None and not design.adjusted):
        return
    setting = Setting.of(branches, target, replace(design, groups=None), copies=True)
    own = [name for name in adjusted_features(branches, design) if name in features]
    if others := features.difference(own):
        yield others, _by_stratum(setting, target)
    if len(setting.covariates) > 1:
        yield from (({name}, _by_stratum(setting.without(name), target)) for name in own)


def _by_stratum(setting: Setting, target: Target) -> list[Target]:
    """The residuals, with weight on one stratum at a time. In a stratum, the covariates predict much the same."""
    rows, size = setting.rows, len(target.y)
    if not setting.testable:
        return [Target("residual", np.zeros(size))]
    residuals, weights, predicted = np.zeros((3, size))
    weights[rows] = 1 if setting.weights is None else setting.weights
    with one_blas_thread():
        null, ranks = Null(setting, setting.basis), ranks_of(target.y[rows])
        residuals[rows] = (null.residuals / weights[rows]).round(_DECIMALS)
        predicted[rows] = (ranks - null.residualize(ranks)).round(_DECIMALS)
    most = int(np.clip(len(rows) // _ROWS_A_STRATUM, _FEWEST_STRATA, _MOST_STRATA))
    strata = bins_by_rank(predicted, rows[np.argsort(predicted[rows])], most)
    return [
        Target("residual", residuals, case_weights=weights * (strata == own))
        for own in np.unique(strata[rows])
    ]
