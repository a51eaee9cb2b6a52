"""The table of associations, with no model."""

import numpy as np

from endopy.data.containers import as_table
from endopy.data.design import read_design
from endopy.data.target import Target
from endopy.evidence.associations import find_associations
from endopy.rules.build import from_literals


def inputs(X, y, groups=None, adjust=None, weights=None, times=None):
    table, y = as_table(X), np.asarray(y)
    weights = None if weights is None else weights / weights.mean()
    classes = ((0, 1), 1) if y.dtype == bool else ((), None)
    target = Target("y", y.astype(int if y.dtype == bool else float), *classes, weights)
    if times is not None:
        target = Target("y", y.astype(float), case_weights=weights, times=times)
    return from_literals(table, []), target, read_design(table, groups, adjust, target)


def associations(X, y, **design):
    return find_associations(*inputs(X, y, **design), 0.1)


def table_of(X, y, **design):
    return associations(X, y, **design).table.set_index("feature")


def supported(table):
    return set(table.index[table.supported])
