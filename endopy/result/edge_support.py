"""What the tests of features and of pairs say about the nodes and the edges of a network."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from endopy.method.analysis import Network, renaming

if TYPE_CHECKING:
    from endopy.result.ensemble import DecisionEnsemble


def signals(de: DecisionEnsemble) -> dict[str, str]:
    """For each supported feature, the leading feature of those that carry the same signal."""
    table = de.associations
    called = table[table["supported"].astype(bool) & table["signal"].notna()]
    return dict(zip(called["feature"], called["signal"], strict=True))


def largest_pairs(de: DecisionEnsemble) -> pd.DataFrame:
    """The supported rows of `de.interactions`, the largest first, if it has their sizes."""
    pairs = de.interactions
    called = pairs[pairs["supported"].astype(bool)]
    called = called.assign(size=called.get("size", np.nan), third=called.get("third", ""))
    return called.sort_values("size", ascending=False, kind="stable", ignore_index=True)


def pair_ranks(de: DecisionEnsemble, edges: pd.DataFrame, pairs: pd.DataFrame) -> np.ndarray:
    """For each edge, the place in `pairs` of its two features, or infinity. Aggregated taxa are followed."""
    return edge_ranks(de._content.network._replace(edges=edges), pairs)


def edge_ranks(network: Network, pairs: pd.DataFrame) -> np.ndarray:
    """`pair_ranks` for all edges of a network."""
    nodes, edges, new = network.nodes, network.edges, renaming(network.new_features)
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
    return edges.assign(supported=np.isfinite(pair_ranks(de, edges, largest_pairs(de))))
