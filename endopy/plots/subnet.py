"""The part of a network that is shown, for the figure and the report alike."""

from collections import Counter
from dataclasses import dataclass

import igraph
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from endopy.plots.graph import Graph
from endopy.plots.names import Names
from endopy.plots.style import LABEL_LENGTH, shorten

_LONGEST_LEVEL, _SHORT_LABEL = 28, 14
# Past the strongest nodes, one with no edge on show and less of the importance than this is only clutter.
_LEAST_LONE_SHARE = 0.01


@dataclass(frozen=True)
class Subnet:
    """Nodes and edges by falling importance, and what was left out.

    Attributes
    ----------
    nodes
        Rows of the graph's nodes, with a `label` and a `radius` in points.
    edges
        Rows of its edges, with a `width` in points.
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
    graph: Graph,
    max_nodes: float,
    max_edges: float,
    hide_isolated: bool,
    path_length: float = np.inf,
    label_length: int | None = LABEL_LENGTH,
) -> Subnet:
    """Take the most important edges and nodes that the limits allow. Outlined edges come before the others."""
    nodes, edges = graph.nodes, graph.edges
    hide_isolated = hide_isolated and len(edges) > 0
    position = pd.Index(nodes["var"])
    ends = np.column_stack([position.get_indexer(edges[side]) for side in ("x", "y")])
    # With isolated nodes on show, the strongest nodes come first whether or not they have an edge.
    first = 0 if hide_isolated else int(min(len(nodes), max_nodes / 2))
    order = np.argsort(~(edges["outlined"] & ~edges["pair"].duplicated()).to_numpy(bool), kind="stable")
    taken = np.sort(order[_take_edges(ends[order], set(range(first)), max_nodes, max_edges)])
    kept = taken[limit_paths(ends[taken], path_length)]
    shown = np.union1d(ends[kept], np.arange(first))
    if not hide_isolated:
        worth_showing = (nodes["share"] >= _LEAST_LONE_SHARE) | np.isinf(max_nodes)
        others = np.setdiff1d(np.flatnonzero(worth_showing), shown)
        shown = np.union1d(shown, others[: int(min(len(others), max_nodes - len(shown)))])

    sentences = []
    isolated = np.setdiff1d(np.arange(len(nodes)), ends) if hide_isolated else np.arange(0)
    if len(taken) < len(edges) or (not hide_isolated and len(shown) < len(nodes)):
        counts = (len(shown), len(nodes), "nodes"), (len(kept), len(edges), "edges")
        cut = [f"{some:,} of {every:,} {what}" for some, every, what in counts if some < every]
        sentences.append(f"Showing the most important: {' and '.join(cut)}.")
    if len(kept) < len(taken):
        sentences.append(f"Edges removed to keep paths within {path_length:g}: {len(taken) - len(kept):,}.")
    if len(isolated):
        strongest = labels(nodes.iloc[isolated[:1]], graph.names, label_length)[0].replace("\n", " ")
        which = f", the most important being {strongest}" if len(isolated) > 1 else f" ({strongest})"
        sentences.append(f"Nodes with no edge, not shown: {len(isolated):,}{which}.")

    nodes, edges = nodes.iloc[shown].reset_index(drop=True), edges.iloc[kept].reset_index(drop=True)
    if (nodes["members"].map(len) > 1).any():
        sentences.append("Related features, which carry one signal, are drawn as one node.")
    if (unmarked := np.isfinite(edges["pair"]) & ~edges["outlined"]).any():
        sentences.append(f"Edges of smaller supported interactions, not outlined: {unmarked.sum():,}.")
    return Subnet(
        nodes.assign(label=labels(nodes, graph.names, label_length), radius=radius(_of_largest(nodes))),
        edges.assign(width=line_width(_of_largest(edges))),
        np.searchsorted(shown, ends[kept]),
        " ".join(sentences),
    )


def _of_largest(table: pd.DataFrame) -> np.ndarray:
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


def labels(nodes: pd.DataFrame, names: Names, length: int | None) -> list[str]:
    """A label for each node, as a rule would name it: "Age = High". A long one takes two lines."""
    features = names.labels(nodes["feature"], length)
    levels = shorten(nodes["level"], length and min(length, _LONGEST_LEVEL))
    copies: Counter[str] = Counter()
    texts = []
    for text, level, node in zip(features, levels, nodes.itertuples(), strict=True):
        if not pd.isna(node.level):
            text += f"{' ' if len(text + level) < _SHORT_LABEL else chr(10)}= {level}"
        if len(node.members) > 1:
            text += f"\n+ {len(node.members) - 1} related"
        copies[text] += 1
        texts.append(text if copies[text] == 1 else f"{text} ({copies[text]})")
    return texts
