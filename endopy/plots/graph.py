"""The whole network as it is drawn: one node for each signal, and an outline on the largest interactions."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from endopy.plots.names import Names
from endopy.plots.style import shares
from endopy.result.edge_support import largest_pairs, pair_ranks, signals

if TYPE_CHECKING:
    from endopy.result.ensemble import DecisionEnsemble

# Where most pairs are supported, as in a large table, an outline on each would single out none.
MOST_OUTLINED = 5


class Graph(NamedTuple):
    """Nodes and edges by falling importance.

    Attributes
    ----------
    nodes
        As `de.nodes`, with the `share` of all importance and the `members`: the nodes that each stands for.
    edges
        As `de.edges`, with their `share`; `pair`, the place in `largest_pairs` of the largest supported
        pair that the edge joins, or infinity; and whether it is `outlined`.
    tested
        Whether pairs were tested for interaction.
    names
        How its features are written.
    """

    nodes: pd.DataFrame
    edges: pd.DataFrame
    tested: bool
    names: Names


def whole_graph(de: DecisionEnsemble, merge: bool = True, mark: bool = True) -> Graph:
    """The network of `de`. With `merge` it reads `de.associations`, and with `mark`, `de.interactions`."""
    nodes, edges = _by_importance(de.nodes), de.edges
    tested = mark and not edges.empty and not de.interactions.empty
    edges = edges.assign(
        pair=pair_ranks(largest_pairs(de), nodes, edges, de.new_features) if tested else np.inf
    )
    nodes, edges = _merged(nodes, _by_importance(edges), signals(de) if merge else {})
    largest = np.unique(edges["pair"][np.isfinite(edges["pair"])])[:MOST_OUTLINED]
    return Graph(
        nodes.assign(share=shares(nodes["importance"])),
        edges.assign(share=shares(edges["importance"]), outlined=edges["pair"].isin(largest)),
        tested,
        Names(de._content.table.names),
    )


def _by_importance(table: pd.DataFrame) -> pd.DataFrame:
    return table.sort_values("importance", ascending=False, kind="stable", ignore_index=True)


def _merged(
    nodes: pd.DataFrame, edges: pd.DataFrame, leader: dict[str, str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Join the nodes of one signal that have the same level and push the outcome the same way.

    They take the name and the influence of the signal's leading feature, or else of the strongest of them.
    """
    groups: dict[tuple[object, ...], list[int]] = {}
    for place, node in enumerate(nodes.itertuples()):
        signal = leader.get(node.feature, node.feature)
        members = groups.setdefault((signal, str(node.level), node.influence > 0), [])
        members.insert(0 if signal == node.feature else len(members), place)
    names, importance = nodes["var"].to_numpy(object), nodes["importance"].to_numpy(float)
    merged = nodes.iloc[[members[0] for members in groups.values()]].assign(
        importance=[importance[members].sum() for members in groups.values()],
        members=[tuple(names[members]) for members in groups.values()],
    )
    if len(merged) == len(nodes):
        return _by_importance(merged), edges
    drawn = {member: members[0] for members in merged["members"] for member in members}
    edges = edges.assign(x=edges["x"].map(drawn), y=edges["y"].map(drawn))
    edges = edges[edges["x"] != edges["y"]]
    ends = np.sort(edges[["x", "y"]].to_numpy(object), axis=1)
    strongest = dict.fromkeys(("x", "y", "influence", "association_sign"), "first")
    joined = edges.groupby(list(ends.T), sort=False).agg(strongest | {"importance": "sum", "pair": "min"})
    return _by_importance(merged), _by_importance(joined)
