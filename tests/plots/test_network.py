import random
from itertools import combinations

import igraph
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from matplotlib.transforms import Bbox

from endopy.plots import geometry, placement, subnet
from endopy.plots.graph import whole_graph
from endopy.plots.layouts import LAYOUTS
from endopy.plots.network import plot_network
from endopy.plots.style import text_size
from endopy.result.edge_support import edges_with_support
from tests.plots.made_up import random_result, result, words

NODES = [
    ("a", "High", 4, 0.4),
    ("b", "Low", 3, -0.4),
    ("c", None, 2, 0.1),
    ("d", None, 1, 0.1),
    ("alone", None, 9, 0),
]
EDGES = [("a__High", "b__Low", 3, 0.4, 1), ("b__Low", "c", 1, 0.0, -1), ("c", "d", 2, -0.4, 1)]
DE = result(NODES, EDGES, [("c", "b", True), ("a", "b", False), ("a", "d", True)])


def labels(ax):
    return [text.get_text() for text in ax.texts if text.get_bbox_patch()]


def lines(ax):
    """Each edge's line, by the first letters of its two nodes."""
    dots = ax.collections[0].get_offsets().tolist()
    name = {tuple(dot): label[0] for dot, label in zip(dots, labels(ax), strict=True)}
    return {"".join(sorted(name[tuple(end)] for end in line.get_xydata())): line for line in ax.lines}


def test_edges_show_importance_influence_sign_and_support():
    ax = plot_network(DE)
    edges = lines(ax)
    assert edges["ab"].get_linewidth() > edges["cd"].get_linewidth() > edges["bc"].get_linewidth()
    assert [to_hex(edges[pair].get_color()) for pair in ("cd", "bc", "ab")] == [
        "#e69f00",
        "#dedede",
        "#0072b2",
    ]
    assert [pair for pair, line in edges.items() if line.is_dashed()] == ["bc"]
    assert [pair for pair, line in edges.items() if "supported" in line.get_gid()] == ["bc"]
    assert np.all(np.diff(ax.collections[0].get_sizes()) < 0)
    key = [text.get_text() for text in ax.get_legend().get_texts()]
    assert {"Supported interaction", "Share a rule", "Opposite directions"} < set(key)


@pytest.mark.parametrize(("is_supported", "darkest"), [(False, range(60, 150)), (True, range(20))])
def test_an_edge_without_influence_stands_out_from_the_page(is_supported, darkest):
    ax = plot_network(result(NODES[1:3], EDGES[1:2], [("b", "c", is_supported)]))
    ax.figure.set_dpi(200)
    ax.figure.canvas.draw()
    x, y = ax.transData.transform(ax.lines[0].get_xydata().mean(axis=0)).astype(int)
    pixels = np.asarray(ax.figure.canvas.buffer_rgba())[::-1]
    assert pixels[y - 25 : y + 25, x - 25 : x + 25, :3].min() in darkest


def test_support_can_be_turned_off_or_be_unknown():
    never_computed = result(NODES, EDGES, interactions=None)
    for ax in (plot_network(never_computed, mark_supported=False), plot_network(result(NODES, EDGES))):
        assert len(ax.lines) == 3
        assert "upported" not in words(ax.figure)


def test_a_supported_pair_follows_its_taxa_when_they_are_aggregated():
    joined = pd.DataFrame({"Feature": ["species", "b"], "newFeature": ["c", "b"]})
    de = result(NODES, EDGES, [("species", "b", True)], new_features=joined)
    assert edges_with_support(de)["supported"].tolist() == [False, True, False]


def test_the_leading_node_is_shown_though_it_has_no_edge():
    assert labels(plot_network(DE))[0] == "alone"
    assert "alone" in labels(plot_network(DE, max_nodes=3))


def test_one_signal_is_one_node():
    nodes = [("genus", None, 4, 0.3), ("species", None, 3, 0.2), ("x", None, 5, 0.1), ("foe", None, 1, -0.1)]
    edges = [("genus", "x", 2, 0.2, 1), ("x", "species", 1, 0.1, 1), ("genus", "species", 9, 0.1, 1)]
    de = result(nodes, edges, signals=dict.fromkeys(["genus", "species", "foe"], "species"))
    graph = whole_graph(de)
    assert graph.nodes[["var", "importance"]].to_numpy().tolist() == [["species", 7], ["x", 5], ["foe", 1]]
    assert graph.edges[["x", "y", "importance"]].to_numpy().tolist() == [["species", "x", 3]]
    assert labels(plot_network(de)) == ["species\n+ 1 related", "x", "foe"]
    assert labels(plot_network(de, merge_signals=False)) == ["x", "genus", "species", "foe"]


def test_only_the_largest_interactions_are_outlined_and_they_are_shown_first():
    nodes = [(name, None, 1, 0.1) for name in "abcdefgh"]
    de = result(nodes, [("a", other, 9 - place, 0.1, 1) for place, other in enumerate("bcdefgh")])
    de.interactions = pd.DataFrame({"x": "a", "y": list("bcdefgh"), "supported": True, "size": range(7)})
    ax = plot_network(de)
    outlined = [pair for pair, line in lines(ax).items() if "supported" in line.get_gid()]
    assert sorted(outlined) == ["ad", "ae", "af", "ag", "ah"]
    assert "not outlined: 2" in words(ax.figure)
    assert sorted(lines(plot_network(de, max_edges=5))) == sorted(outlined)


def test_hidden_nodes_are_named():
    ax = plot_network(DE, hide_isolated_nodes=True)
    assert labels(ax) == ["a = High", "b = Low", "c", "d"]
    assert "no edge, not shown: 1 (alone)" in words(ax.figure)


def test_without_edges_the_nodes_are_shown():
    ax = plot_network(result(NODES))
    assert len(labels(ax)) == 5
    assert "there is no edge" in words(ax.figure)


def test_edges_can_have_their_own_colours():
    ax = plot_network(
        DE, hide_isolated_nodes=True, colour_edge_high="red", colour_node_high="lime", text_size=12
    )
    assert to_hex(lines(ax)["ab"].get_color()) == "#ff0000"
    assert to_hex(ax.collections[0].get_facecolors()[0]) == "#00ff00"
    assert ax.texts[0].get_fontsize() == 12
    assert "Edge influence" in words(ax.figure)


def test_a_large_network_shows_its_strongest_edges():
    de = random_result(0, 1000, 5000)
    net = subnet.choose(whole_graph(de, mark=False), 30, 50, hide_isolated=True)
    assert len(net.nodes) in (29, 30)
    assert list(net.edges["importance"]) == list(de.edges["importance"].nlargest(len(net.edges)))
    assert f"{len(net.edges)} of {len(de.edges):,} edges" in net.note
    assert net.nodes["var"].to_numpy()[net.ends].tolist() == net.edges[["x", "y"]].to_numpy().tolist()
    everything = subnet.choose(whole_graph(de, mark=False), 30, 50, hide_isolated=False)
    assert len(everything.nodes) in (29, 30)
    assert list(everything.nodes["importance"][:15]) == list(de.nodes["importance"].nlargest(15))


def test_path_length_removes_the_weakest_edge_of_the_longest_path():
    assert sorted(lines(plot_network(DE, path_length=2))) == ["ab", "cd"]
    assert len(plot_network(DE, path_length=np.inf).lines) == 3


@pytest.mark.parametrize("limit", [1, 2, 4])
def test_no_path_is_longer_than_asked(limit):
    net = subnet.choose(whole_graph(random_result(1, 15, 45)), np.inf, np.inf, True, limit)
    assert 0 < igraph.Graph(net.ends.tolist()).diameter() <= limit


def test_the_seed_fixes_the_layout_and_leaves_pythons_generator_alone():
    net, state = subnet.choose(whole_graph(random_result(2, 5, 14)), 30, 50, True), random.getstate()
    first, again, other = (placement.place(net, 9, (500, 400), "fr", seed).nodes for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    assert random.getstate() == state


@pytest.mark.parametrize("layout", LAYOUTS)
def test_no_layout_puts_a_label_or_a_node_on_another(layout, capfd):
    net = subnet.choose(whole_graph(random_result(len(layout), 8, 14)), 30, 50, hide_isolated=False)
    spots = placement.place(net, 9, (420, 200), layout, 0)
    sizes = [text_size(label) for label in net.nodes["label"]] + [(2 * r, 2 * r) for r in net.nodes["radius"]]
    centres, halves = np.vstack([spots.labels, spots.nodes]), np.array(sizes) / 2
    assert np.all((centres >= halves) & (centres + halves <= spots.size))
    boxes = [Bbox([centre - half, centre + half]) for centre, half in zip(centres, halves, strict=True)]
    touching = [(i, j) for i, j in combinations(range(len(boxes)), 2) if boxes[i].overlaps(boxes[j])]
    assert all(j == i + len(net.nodes) for i, j in touching)
    assert capfd.readouterr() == ("", "")


def test_geometry_agrees_with_walking_along_the_segment():
    starts, stops, centres = np.random.default_rng(0).uniform(0, 10, (3, 200, 2))
    walk = starts + np.linspace(0, 1, 4000)[:, None, None] * (stops - starts)
    nearest = np.linalg.norm(walk - centres, axis=2).min(axis=0)
    np.testing.assert_allclose(geometry.distance_to(centres, starts, stops), nearest, atol=0.01)
    inside = (np.abs(walk - centres) < (2, 1)).all(axis=2).any(axis=0)
    assert np.array_equal(geometry.cuts_box(centres, np.array([2, 1]), starts, stops), inside)
    a, b, c, d = np.array([(0, 0), (2, 2), (0, 2), (2, 0)])
    assert [geometry.crosses(*ends) for ends in [(a, b, c, d), (a, c, b, d), (a, b, a, d)]] == [
        True,
        False,
        False,
    ]


@pytest.mark.parametrize(
    "options",
    [
        {"layout": "spiral"},
        {"path_length": 0},
        {"text_size": -1},
        {"max_nodes": 1},
        {"max_edges": 2.5},
        {"seed": "x"},
        {"label_length": 2},
    ],
)
def test_bad_options_are_named(options):
    with pytest.raises((ValueError, TypeError), match=f"{next(iter(options))} must be"):
        plot_network(DE, **options)
