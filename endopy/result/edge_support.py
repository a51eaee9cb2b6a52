"""What the tests of features and of pairs say about the nodes and the edges of a network."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from endopy.evidence.interactions.findings import largest
from endopy.method.analysis import renaming

if TYPE_CHECKING:
    from endopy.result.ensemble import DecisionEnsemble


def signals(de: DecisionEnsemble) -> dict[str, str]:
    """For each supported feature, the leading feature of those that carry the same signal."""
    table = de.associations
    called = table[table["supported"].astype(bool) & table["signal"].notna()]
    return dict(zip(called["feature"], called["signal"], strict=True))


def largest_pairs(de: DecisionEnsemble) -> pd.DataFrame:
    """The supported rows of `de.interactions`, the largest first, if it has their sizes."""
    return largest(de.interactions)


def pair_ranks(
    pairs: pd.DataFrame, nodes: pd.DataFrame, edges: pd.DataFrame, new_features: pd.DataFrame | None
) -> np.ndarray:
    """For each edge, the place in `pairs` of its two features, or infinity. Aggregated taxa are followed."""
    new = renaming(new_features)
    places: dict[frozenset[str], int] = {}
    for place, pair in enumerate(zip(pairs["x"], pairs["y"], strict=True)):
        places.setdefault(frozenset(new.get(name, name) for name in pair), place)
    feature = dict(zip(nodes["var"], nodes["feature"], strict=True))
    ends = zip(edges["x"], edges["y"], strict=True)
    return np.array([places.get(frozenset((feature[x], feature[y])), np.inf) for x, y in ends], float)


def edges_with_support(de: DecisionEnsemble) -> pd.DataFrame:
    """`de.edges` with the column `supported`: whether the data supports an interaction of its features."""
    edges = de.edges
    if edges.empty or de.interactions.empty:
        return edges.assign(supported=False)
    return edges.assign(
        supported=np.isfinite(pair_ranks(largest_pairs(de), de.nodes, edges, de.new_features))
    )
