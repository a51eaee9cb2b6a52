"""Results of any size and with any names, and a check of what a figure really draws."""

from itertools import combinations
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pandas as pd
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text

LEVELS = (
    ["Low", "Medium", "High"],
    ["Low", "High", "Missing"],
    [None],
    ["female", "male"],
    list("abcdefghi"),
)


def result(nodes, edges=(), pairs=(), target_name="Status", signals=None, **others):
    """A stand-in for a result, from the rows of its tables."""
    nodes = pd.DataFrame(nodes, columns=["feature", "level", "importance", "influence"])
    names = [
        f if pd.isna(level) else f"{f}__{level}" for f, level in zip(nodes.feature, nodes.level, strict=True)
    ]
    parts = {
        "nodes": nodes.assign(var=names),
        "edges": pd.DataFrame(edges, columns=["x", "y", "importance", "influence", "association_sign"]),
        "features": nodes.groupby("feature", as_index=False)["importance"].sum(),
        "interactions": pd.DataFrame(pairs, columns=["x", "y", "supported"]).assign(size=0.1, third=""),
        "associations": pd.DataFrame((signals or {}).items(), columns=["feature", "signal"]).assign(
            supported=True
        ),
        "task": "classification",
        "class_pos": "ill",
        "_content": SimpleNamespace(
            target=SimpleNamespace(name=target_name), table=SimpleNamespace(names=set(nodes["feature"]))
        ),
        "notes": [],
        "new_features": None,
        "levels": pd.DataFrame(columns=["feature", "level"]),
    }
    return SimpleNamespace(**parts | others)


def random_result(seed, n_features, n_edges, longest=60):
    rng = np.random.default_rng(seed)
    rows = [
        (f"{name}{place}", level, rng.pareto(1.5), rng.normal(0, 0.2))
        for place in range(n_features)
        for name in ["".join(rng.choice(list("WMabcdeilo_"), rng.integers(1, longest)))]
        for level in LEVELS[rng.choice(5, p=[0.5, 0.1, 0.25, 0.1, 0.05])]
    ]
    nodes = result(rows).nodes
    ends = {tuple(sorted(pair)) for pair in rng.integers(len(rows), size=(n_edges, 2)) if pair[0] != pair[1]}
    names, features = list(nodes["var"]), list(nodes["feature"])
    edges = [
        (names[x], names[y], rng.random(), rng.normal(0, 0.2), rng.choice([-1, 1])) for x, y in sorted(ends)
    ]
    return result(rows, edges, [(features[x], features[y], rng.random() < 0.2) for x, y in sorted(ends)])


def drawn(figure):
    """Each text that drawing `figure` paints, with its extent."""
    canvas, painted, draw = FigureCanvasAgg(figure), {}, Text.draw

    def record(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text().strip():
            painted[id(text)] = text.get_text(), text.get_window_extent(renderer)

    with mock.patch.object(Text, "draw", record):
        canvas.draw()
    return list(painted.values())


def words(figure):
    """All the text of `figure` on one line."""
    return " ".join(text for text, _ in drawn(figure)).replace("\n", " ")


def faults(figure):
    """The texts that overlap another, or that stick out of the figure."""
    texts, page = drawn(figure), figure.bbox.padded(1)
    outside = [text for text, box in texts if not (page.contains(*box.min) and page.contains(*box.max))]
    return outside + [(a, b) for (a, first), (b, second) in combinations(texts, 2) if first.overlaps(second)]
