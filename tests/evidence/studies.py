"""Small tables, and a stand-in model whose one branch holds every feature."""

import numpy as np
import pandas as pd
from scipy.special import expit

from endopy.data.containers import as_table
from endopy.data.design import Design
from endopy.data.target import Target
from endopy.evidence import find_interactions
from endopy.method.compat import choices
from endopy.rules.build import from_literals
from endopy.rules.literal import Literal


def normal(seed, rows=600, columns="abcdef", r=0.0):
    rng = np.random.default_rng(seed)
    lag = np.abs(np.subtract.outer(*[np.arange(len(columns))] * 2))
    values = rng.standard_normal((rows, len(columns))) @ np.linalg.cholesky(r**lag).T
    return rng, pd.DataFrame(values, columns=list(columns))


def draw(rng, log_odds):
    return rng.random(len(log_odds)) < expit(np.asarray(log_odds))


def flip(rng, label, rate):
    return np.asarray(label) ^ (rng.random(len(label)) < rate)


def branches(X, held=None):
    table = as_table(X)
    tests = {
        name: Literal(i, "in", frozenset(table.levels[i][:1])) if i in table.levels else Literal(i, ">", 0.0)
        for i, name in enumerate(table.names)
    }
    rules = [([tests[name] for name in rule], 1.0) for rule in held or [table.names]]
    return from_literals(table, rules, choices(False))


def pairs(X, y, held=None, groups=None, adjust=None, weights=None, fdr=0.1, workers=None, times=None):
    y = np.asarray(y)
    classes = ((False, True), True) if y.dtype == bool else ((), None)
    target = Target("y", y.astype(float), *classes, None if weights is None else weights / np.mean(weights))
    target = target if times is None else Target("y", y.astype(float), times=times)
    design = Design(groups, None if adjust is None else as_table(adjust))
    return find_interactions(branches(X, held), target, design, fdr, workers).table


def supported(X, y, **options):
    frame = pairs(X, y, **options)
    return {x + y for x, y in frame.loc[frame["supported"], ["x", "y"]].to_numpy()}
