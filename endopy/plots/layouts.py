"""Where a graph layout would put each node, before labels are given their room."""

import random
from collections.abc import Iterator

import igraph
import numpy as np

from endopy._utils.errors import InputError

# ggraph's names, and igraph's methods. These lay out each connected part alone.
_BY_PART = {
    "stress": "kamada_kawai",
    "kk": "kamada_kawai",
    "fr": "fruchterman_reingold",
    "dh": "davidson_harel",
    "graphopt": "graphopt",
    "lgl": "lgl",
    "mds": "mds",
    "nicely": "auto",
    "auto": "auto",
    "tree": "reingold_tilford",
    "sugiyama": "sugiyama",
}
_WHOLE = {
    "drl": "drl",
    "circle": "circle",
    "grid": "grid",
    "star": "star",
    "randomly": "random",
    "random": "random",
}
LAYOUTS = (*_BY_PART, *_WHOLE)
_STRESS_STARTS = 8

# Some nodes, and their places in the unit square.
Part = tuple[list[int], np.ndarray]


def check_layout(layout: object) -> None:
    """Refuse an unknown layout."""
    if not isinstance(layout, str) or layout not in LAYOUTS:
        raise InputError(f"layout must be one of {', '.join(LAYOUTS)}; got {layout!r}.")


def lay_out(layout: str, count: int, ends: np.ndarray, seed: int) -> list[Part]:
    """The parts of a graph, largest first."""
    graph = igraph.Graph(count, ends.tolist())
    # igraph draws from Python's global generator, which the user's own code may be relying on.
    state = random.getstate()
    random.seed(int(seed))
    try:
        parts = sorted(graph.connected_components(), key=len, reverse=True)
        if layout in _WHOLE:
            # Neighbours follow each other, which keeps most edges of a circle or a grid short.
            order = [node for part in parts for node in graph.dfs(part[0])[0]]
            whole = igraph.Graph(count, np.argsort(order)[ends].tolist())
            return [(order, _unit(np.array(whole.layout(_WHOLE[layout]).coords)))]
        return [(part, _unit(_lay_out_part(graph.subgraph(part), layout))) for part in parts]
    finally:
        random.setstate(state)


def _lay_out_part(graph: igraph.Graph, layout: str) -> np.ndarray:
    if graph.vcount() <= 2:
        return np.array([[0.0, 1.0], [0.0, 0.0]])[: graph.vcount()]
    if layout != "stress":
        places = np.array(graph.layout(_BY_PART[layout]).coords)[: graph.vcount()]
        return places * (1, -1)
    # Kamada and Kawai's energy is the stress. It has local minima, so the best of a few starts is kept.
    distances = np.array(graph.distances(), float)
    starts = (graph.layout_random().coords for _ in range(_STRESS_STARTS))
    tries = (np.array(graph.layout_kamada_kawai(seed=start).coords) for start in starts)
    places = min(tries, key=lambda places: _stress(places, distances))
    places -= places.mean(axis=0)
    return places @ np.linalg.svd(places, full_matrices=False)[2].T


def _stress(places: np.ndarray, distances: np.ndarray) -> float:
    pairs = distances > 0
    ratios = np.linalg.norm(places[:, None] - places, axis=2)[pairs] / distances[pairs]
    return float(ratios.std() / ratios.mean())


def _unit(places: np.ndarray) -> np.ndarray:
    """Stretched to fill the unit square, unless that would only blow up the wobble of a straight line."""
    low, high = places.min(axis=0), places.max(axis=0)
    spans = np.maximum(high - low, 0.2 * (high - low).max() + 1e-9)
    return 0.5 + (places - (low + high) / 2) / spans


def tiles(
    weights: np.ndarray, corner: np.ndarray, size: np.ndarray, shape: np.ndarray
) -> Iterator[np.ndarray]:
    """Cut a rectangle into one (corner, size) for each weight, from the top left, each near `shape`."""
    if len(weights) == 1:
        yield np.array([corner, size])
        return
    shares = np.cumsum(weights)[:-1] / weights.sum()
    cut = int(np.abs(shares - 0.5).argmin())
    across = size[0] / shape[0] > size[1] / shape[1]
    first = size * ((shares[cut], 1) if across else (1, shares[cut]))
    step = first * ((1, 0) if across else (0, 1))
    rest = size - step
    yield from tiles(weights[: cut + 1], corner if across else corner + np.array([0, rest[1]]), first, shape)
    yield from tiles(weights[cut + 1 :], corner + step if across else corner, rest, shape)
