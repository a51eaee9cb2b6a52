"""Which edges of a network join two features whose interaction the data supports."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from endopy.method.analysis import renaming

if TYPE_CHECKING:
    from endopy.result.ensemble import DecisionEnsemble


def supported_pairs(de: DecisionEnsemble) -> pd.DataFrame:
    """The supported rows of `de.interactions`, with taxa under the names that their nodes have."""
    pairs = de.interactions
    called = pairs[pairs["supported"].astype(bool)]
    new = renaming(de.new_features)
    return called.assign(**{side: [new.get(name, name) for name in called[side]] for side in "xy"})


def supported_edges(de: DecisionEnsemble, edges: pd.DataFrame) -> np.ndarray | None:
    """Whether the data supports an interaction of each edge's features; None if no pair was tested."""
    if edges.empty or de.interactions.empty:
        return None
    called = supported_pairs(de)
    pairs = {frozenset(pair) for pair in zip(called["x"], called["y"], strict=True)}
    feature = dict(zip(de.nodes["var"], de.nodes["feature"], strict=True))
    return np.array([{feature[x], feature[y]} in pairs for x, y in zip(edges["x"], edges["y"], strict=True)])


def edges_with_support(de: DecisionEnsemble) -> pd.DataFrame:
    """`de.edges` with the column `supported`, as the exported network has it."""
    marks = supported_edges(de, de.edges)
    return de.edges.assign(supported=False if marks is None else marks)
