"""The covariates of a design, as values."""

from typing import NamedTuple

import numpy as np

from endopy.data.design import Design
from endopy.data.table import Table
from endopy.evidence.source import feature_columns, read_feature
from endopy.rules.ruleset import RuleSet


class Covariate(NamedTuple):
    """Each row's number, or the code of its level, with NaN where it is missing."""

    values: np.ndarray
    ordered: bool


def adjusted_features(branches: RuleSet, design: Design) -> dict[str, int]:
    """The columns of the features that are covariates, by name. A dummy column stands for its whole group."""
    if not design.adjusted:
        return {}
    named = {branches.table.names.index(name) for name in design.adjusted}
    named |= {
        column
        for column, group in branches.groups.items()
        if named & {level.column for level in group.levels}
    }
    return {name: column for name, column in feature_columns(branches).items() if column in named}


def read_covariates(branches: RuleSet, design: Design) -> dict[str, Covariate]:
    """All covariates, in order of name."""
    found = {
        name: Covariate(read_feature(branches, column), column not in branches.factors)
        for name, column in adjusted_features(branches, design).items()
    }
    if design.covariates is not None:
        for name, covariate in covariates_of(design.covariates).items():
            found[f"{name} (covariate)" if name in branches.table.names else name] = covariate
    return dict(sorted(found.items()))


def covariates_of(table: Table) -> dict[str, Covariate]:
    """Each column of a table as a covariate."""
    return {
        name: Covariate(table.values([j])[0], j not in table.levels) for j, name in enumerate(table.names)
    }
