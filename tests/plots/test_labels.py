"""Labels stay apart, inside the figure, and as the user wrote them."""

import io
import pickle
from xml.etree import ElementTree

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib.figure import Figure

from endopy.plots import style
from endopy.plots.classes import plot_classes
from endopy.plots.features import plot_features
from endopy.plots.network import plot_network
from tests.plots.made_up import drawn, faults, random_result, result, words


def plot_two_classes(de, **options):
    return plot_classes({"ill": de, "well": de}, max_features=6, **options)


PLOTS = pytest.mark.parametrize("plot", [plot_features, plot_network, plot_two_classes])


def test_the_check_sees_overlaps_and_clipping():
    figure = Figure()
    for x, text in [(0.5, "one"), (0.51, "two"), (0.99, "outside")]:
        figure.text(x, 0.5, text)
    assert faults(figure) == ["outside", ("one", "two")]


@PLOTS
@pytest.mark.parametrize(("seed", "n_features", "n_edges"), [(0, 1, 0), (2, 300, 2000)])
def test_labels_are_apart_on_a_figure_of_its_own(plot, seed, n_features, n_edges):
    assert faults(plot(random_result(seed, n_features, n_edges)).figure) == []


@PLOTS
@pytest.mark.parametrize(("size", "layout"), [((6.4, 4.8), None), ((7, 3), "constrained")])
def test_labels_are_apart_in_the_users_axes(plot, size, layout):
    figure = Figure(size, layout=layout)
    ax = figure.add_subplot()
    assert plot(random_result(3, 40, 90, longest=30), ax=ax).figure is figure
    assert ax.has_data()
    assert tuple(figure.get_size_inches()) == size
    assert faults(figure) == []


@PLOTS
def test_labels_are_apart_after_the_figure_shrinks(plot):
    figure = plot(random_result(4, 8, 12)).figure
    figure.set_size_inches(figure.get_size_inches() * (0.55, 0.7))
    assert faults(figure) == []


def test_two_plots_share_a_figure():
    figure, de = Figure((13, 5)), random_result(5, 8, 12, longest=20)
    left, right = figure.subfigures(1, 2)
    assert plot_features(de, fig=left) is figure
    plot_network(de, fig=right)
    assert faults(pickle.loads(pickle.dumps(figure))) == []


@PLOTS
def test_names_stay_text(plot):
    names = ["cost in $ or $\\frac{", "_a & <b>", "tab\there\x00"]
    nodes = [(name, "$x^$", 3 - place, 0.1) for place, name in enumerate(names)]
    edges = [(f"{names[0]}__$x^$", f"{name}__$x^$", 1, 0, 1) for name in names[1:]]
    figure, svg = plot(result(nodes, edges, target_name="$y_$")).figure, io.BytesIO()
    with mpl.rc_context({"svg.fonttype": "none"}):
        figure.savefig(svg, format="svg")
    text = "".join(ElementTree.fromstring(svg.getvalue()).itertext())
    for name in [*names[:2], "tab here", "$x^$", "$y_$"]:
        assert name in text


def test_long_names_that_differ_in_the_middle_stay_distinct():
    names = [f"{'k__Bacteria|' * 5}{middle}{'|s__unclassified' * 4}" for middle in "abc"]
    de = result([(name, None, 1, 0.1) for name in names])
    for plot in (plot_features, plot_network):
        labels = [text for text, _ in drawn(plot(de).figure) if "unclassified" in text]
        assert len(set(labels)) == 3
        assert max(map(len, labels)) < 50


@PLOTS
def test_an_empty_result_gives_its_advice(plot):
    advice = "No rule is stable. " + "Try a larger alpha_error, as evaluate_alpha shows. " * 4
    figure = plot(result([], notes=[advice])).figure
    assert advice.strip() in words(figure)
    assert faults(figure) == []


@pytest.mark.parametrize("plot", [plot_features, plot_network])
@pytest.mark.parametrize(
    ("about", "expected"),
    [
        ({}, "Status = ill"),
        ({"class_pos": 0}, "Status = 0"),
        ({"task": "regression", "target_name": "mpg", "class_pos": None}, "mpg"),
    ],
)
def test_the_title_names_what_is_explained(plot, about, expected):
    title = plot(result([("a", None, 1, 0.1)], **about)).figure.axes[0].get_title()
    assert title.endswith(expected)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"ax": np.array([1, 2])}, TypeError, "one matplotlib Axes"),
        ({"fig": "a.png"}, TypeError, "Figure"),
        ({"ax": Figure().add_subplot(), "fig": Figure()}, ValueError, "not in fig"),
        ({"fig": Figure().add_subplot().plot([1])[0].figure}, ValueError, "already holds"),
        ({"ax": Figure().add_subplot(), "fit": True}, ValueError, "whole figure"),
    ],
)
@PLOTS
def test_a_wrong_place_to_draw_is_refused(plot, options, error, message):
    with pytest.raises(error, match=message):
        plot(result([("a", None, 1, 0.1)]), **options)


@PLOTS
def test_only_a_result_is_drawn(plot):
    with pytest.raises(TypeError, match="stability_selection; got list"):
        plot([])


@pytest.mark.parametrize(
    ("value", "like", "text"),
    [
        (0.3, None, "+0.30"),
        (-0.001, 0.4, "0.00"),
        (12345.6, None, "+12,346"),
        (3e-9, None, "+3e-09"),
        (0, None, "0"),
    ],
)
def test_numbers_are_short(value, like, text):
    assert style.number(value, True, like) == text.replace("-", "\N{MINUS SIGN}")
