"""What the covariates leave of the target, row by row."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from endopy.data.design import Design
from endopy.data.target import Target
from endopy.evidence.associations.null import Null
from endopy.evidence.associations.setting import Setting
from endopy.evidence.covariates import adjusted_features
from endopy.evidence.fit import one_blas_thread
from endopy.evidence.source import feature_columns
from endopy.rules.ruleset import RuleSet

# Residuals are rounded, so that their last digits do not follow the order of the rows.
_DECIMALS = 9


def residual_targets(branches: RuleSet, target: Target, design: Design) -> Iterator[tuple[set[str], Target]]:
    """Sets of features, each with the residuals of the null model that it is tested against.

    A feature that is a covariate has a model of the other covariates, if there are any. A row that lacks a covariate
    has no weight.
    """
    if design.covariates is None and not design.adjusted:
        return
    setting = Setting.of(branches, target, replace(design, groups=None), copies=True)
    own = adjusted_features(branches, design)
    yield set(feature_columns(branches)) - set(own), _residuals(setting)
    if len(setting.covariates) > 1:
        yield from (({name}, _residuals(setting.without(name))) for name in own)


def _residuals(setting: Setting) -> Target:
    residuals, weights = np.zeros((2, setting.branches.table.n_rows))
    weights[setting.rows] = 1 if setting.weights is None else setting.weights
    if setting.testable:
        with one_blas_thread():
            residuals[setting.rows] = Null(setting, setting.basis).residuals / weights[setting.rows]
    return Target("residual", residuals.round(_DECIMALS), case_weights=weights)
