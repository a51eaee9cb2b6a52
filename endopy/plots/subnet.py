"""The part of a network that is shown, for the figure and the report alike."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING

import igraph
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from endopy.plots.style import shorten
from endopy.result.edge_support import supported_edges as supported  # noqa: F401

if TYPE_CHECKING:
    from endopy.result.ensemble import DecisionEnsemble


@dataclass(frozen=True)
class Subnet:
    """Nodes and edges by falling importance, and what was left out.

    Attributes
    ----------
    nodes
        Rows of `de.nodes`, with a `label` and a `radius` in points.
    edges
        Rows of `de.edges`, with a `width` in points.
    ends
        Edges by 2: positions in `nodes`.
    note
        Sentences on what is not shown.
    """

    nodes: pd.DataFrame
    edges: pd.DataFrame
    ends: np.ndarray
    note: str


def radius(share: ArrayLike) -> np.ndarray:
    """The radius of a node with this share of the largest importance."""
    return 3.5 + 8.5 * np.sqrt(share)


def line_width(share: ArrayLike) -> np.ndarray:
    """The width of an edge with this share of the largest importance."""
    return 1.4 + 4.1 * np.asarray(share)


def choose(
    de: DecisionEnsemble, max_nodes: float, max_edges: float, hide_isolated: bool, path_length: float = np.inf
) -> Subnet:
    """Take the most important edges and nodes that the limits allow."""
    nodes, edges = _by_importance(de.nodes), _by_importance(de.edges)
    hide_isolated = hide_isolated and len(edges) > 0
    position = pd.Index(nodes["var"])
    ends = np.column_stack([position.get_indexer(edges[side]) for side in ("x", "y")])
    # With isolated nodes on show, the strongest nodes come first whether or not they have an edge.
    first = 0 if hide_isolated else int(min(len(nodes), max_nodes / 2))
    taken = _take_edges(ends, set(range(first)), max_nodes, max_edges)
    kept = taken[limit_paths(ends[taken], path_length)]
    shown = np.union1d(ends[kept], np.arange(first))
    if not hide_isolated:
        others = np.setdiff1d(np.arange(len(nodes)), shown)
        shown = np.union1d(shown, others[: int(min(len(others), max_nodes - len(shown)))])

    sentences = []
    isolated = np.setdiff1d(np.arange(len(nodes)), ends) if hide_isolated else np.arange(0)
    if len(taken) < len(edges) or (not hide_isolated and len(shown) < len(nodes)):
        sentences.append(
            f"Showing the most important: {len(shown):,} of {len(nodes):,} nodes "
            f"and {len(kept):,} of {len(edges):,} edges."
        )
    if len(kept) < len(taken):
        sentences.append(f"Edges removed to keep paths within {path_length:g}: {len(taken) - len(kept):,}.")
    if len(isolated):
        strongest = labels(nodes.iloc[isolated[:1]])[0].replace("\n", " ")
        which = f", the most important being {strongest}" if len(isolated) > 1 else f" ({strongest})"
        sentences.append(f"Nodes with no edge, not shown: {len(isolated):,}{which}.")

    nodes, edges = nodes.iloc[shown].reset_index(drop=True), edges.iloc[kept].reset_index(drop=True)
    return Subnet(
        nodes.assign(label=labels(nodes), radius=radius(_shares(nodes))),
        edges.assign(width=line_width(_shares(edges))),
        np.searchsorted(shown, ends[kept]),
        " ".join(sentences),
    )


def _by_importance(table: pd.DataFrame) -> pd.DataFrame:
    return table.sort_values("importance", ascending=False, kind="stable")


def _shares(table: pd.DataFrame) -> np.ndarray:
    importance = table["importance"].to_numpy(float).clip(0)
    return importance / (importance.max(initial=0) or 1)


def _take_edges(ends: np.ndarray, nodes: set[int], max_nodes: float, max_edges: float) -> np.ndarray:
    """The first edges, up to the one that would pass a limit. A self-loop cannot be drawn, and is skipped."""
    taken: list[int] = []
    for edge, (x, y) in enumerate(ends):
        if x == y:
            continue
        nodes |= {x, y}
        if len(nodes) > max_nodes or len(taken) >= max_edges:
            break
        taken.append(edge)
    return np.array(taken, np.intp)


def limit_paths(ends: np.ndarray, path_length: float) -> np.ndarray:
    """The edges that stay when each longest shortest path loses its weakest edge, until none is too long.

    `ends` is ordered by falling importance.
    """
    kept = np.arange(len(ends))
    while len(kept) > path_length:
        graph = igraph.Graph(np.unique(ends[kept], return_inverse=True)[1].reshape(-1, 2).tolist())
        longest = graph.diameter()
        if longest <= path_length:
            break
        far = np.array(graph.distances()) == longest
        weakest = {
            max(path)
            for start in np.flatnonzero(far.any(axis=1)).tolist()
            for path in graph.get_shortest_paths(start, np.flatnonzero(far[start]).tolist(), output="epath")
        }
        kept = np.delete(kept, list(weakest))
    return kept


def labels(nodes: pd.DataFrame) -> list[str]:
    """A label for each node, as a rule would name it: "Age = High". A long one takes two lines."""
    features, levels = shorten(nodes["feature"]), shorten(nodes["level"], 28)
    texts = [
        feature if bare else f"{feature}{' ' if len(feature + level) < 14 else chr(10)}= {level}"
        for feature, level, bare in zip(features, levels, nodes["level"].isna(), strict=True)
    ]
    copies: Counter[str] = Counter()
    for place, text in enumerate(texts):
        copies[text] += 1
        if copies[text] > 1:
            texts[place] = f"{text} ({copies[text]})"
    return texts
