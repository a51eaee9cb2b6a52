import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex

from endopy.plots.alpha import plot_alpha
from endopy.plots.classes import plot_classes
from endopy.plots.features import plot_features
from tests.plots.made_up import faults, random_result, result, words

DE = result(
    [
        ("Age", "High", 2.0, 0.4),
        ("Age", "Low", 1.0, -0.4),
        ("Age", "Medium", 0.5, 0.0),
        ("Sex", "male", 0.25, 0.1),
        ("Weight", None, 5.0, -0.2),
    ]
)


def ticks(labels):
    return [label.get_text() for label in labels]


def tiles(ax):
    """(row, left, right) to colour."""
    [cells] = ax.collections
    cells.update_scalarmappable()
    boxes = [path.get_extents() for path in cells.get_paths()]
    places = [(box.y0 + 0.5, round(box.x0, 2), round(box.x1, 2)) for box in boxes]
    return dict(zip(places, map(to_hex, cells.get_facecolors()), strict=True))


def test_features_go_by_falling_importance_and_levels_from_low_to_high():
    parts = plot_features(DE, return_all=True)
    stems, heat = parts["importance_p"], parts["influence_p"]
    assert ticks(stems.get_yticklabels()) == ["Weight", "Age", "Sex"]
    assert stems.collections[-1].get_offsets().tolist() == [[5 / 8.75, 0], [0.4, 1], [0.25 / 8.75, 2]]
    assert ticks(stems.get_xticklabels()) == ["0%", "20%", "40%"]
    assert ticks(heat.get_xticklabels()) == ["Low", "Medium", "High"]
    colours = tiles(heat)
    assert [colours[1, 0, 0.33], colours[1, 0.33, 0.67], colours[1, 0.67, 1]] == [
        "#e69f00",
        "#dedede",
        "#0072b2",
    ]
    assert {(0, 0, 1), (2, 0, 1)} < set(colours)
    assert "male +0.10" in words(parts["figure"]).replace("  ", " ")
    pd.testing.assert_frame_equal(parts["importance"], DE.features)
    assert list(parts["influences"]["influence"]) == list(DE.nodes["influence"])


def test_the_order_of_levels_and_the_colours_can_be_chosen():
    options = {"colour_low": "red", "colour_mid": "grey20", "colour_high": "lime"}
    heat = plot_features(DE, levels_order=["High", "absent", "Low"], return_all=True, **options)[
        "influence_p"
    ]
    assert ticks(heat.get_xticklabels()) == ["High", "Low", "Medium"]
    assert [colour for place, colour in sorted(tiles(heat).items()) if place[0] == 1] == [
        "#00ff00",
        "#ff0000",
        "#333333",
    ]


def test_many_levels_are_in_the_order_of_their_numbers():
    levels = [f"L{n}" for n in range(1, 13)]
    parts = plot_features(result([("x", level, 1, 0.1) for level in sorted(levels)]), return_all=True)
    assert ticks(parts["influence_p"].get_xticklabels()) == levels
    assert faults(parts["figure"]) == []


@pytest.mark.parametrize("size", [0, 2.9e-12, 2.9e12])
def test_importance_of_any_size_has_clear_ticks(size):
    de = result([("x", "Low", size, size), ("z", "High", size / 2, -size)], task="regression")
    assert faults(plot_classes({"a": de, "b": de})) == []


def test_categories_keep_the_order_of_the_data():
    known = pd.DataFrame({"feature": "Size", "level": ["small", "mid", "big"]})
    de = result([("Size", level, 1, 0.1) for level in ("big", "small", "mid")], levels=known)
    texts = sorted(
        plot_features(de, return_all=True)["influence_p"].texts, key=lambda text: text.get_position()
    )
    assert [text.get_text().split()[0] for text in texts] == ["small", "mid", "big"]


def test_a_supported_feature_in_no_rule_has_its_row():
    features = pd.DataFrame({"feature": ["Age", "Lonely"], "importance": [1.0, 0.0]})
    for nodes in ([("Age", None, 1, 0.1)], []):
        figure = plot_features(result(nodes, features=features))
        assert ticks(figure.axes[0].get_yticklabels()) == ["Age", "Lonely"]
        assert words(figure).count("in no rule") == 2 - len(nodes)


def test_what_is_left_out_is_said():
    de = random_result(0, 10_000, 0, longest=9)
    figure = plot_features(de, max_features=5)
    assert ticks(figure.axes[0].get_yticklabels()) == list(de.features.nlargest(5, "importance")["feature"])
    assert "the 5 most important of 10,000 features" in words(figure)
    text = words(plot_features(result([("Country", f"c{n}", n, 0.1) for n in range(50)])))
    assert "c49" in text
    assert "levels left out: 44" in text


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"levels_order": "Low"}, TypeError, "must be a list"),
        ({"max_features": 0}, ValueError, "max_features must be"),
        ({"colour_low": "nope"}, ValueError, "'nope' is not a colour"),
        ({"color_low": "red"}, TypeError, "colour_low"),
    ],
)
def test_bad_options_are_named(options, error, message):
    with pytest.raises(error, match=message):
        plot_features(DE, **options)


def test_classes_share_rows_and_scales_and_each_has_its_leader():
    weak = result([("Height", None, 0.01, 0.1)])
    figure = plot_classes({"a": DE, "b": weak, 3: result([]), "d": DE}, max_features=2)
    first, _, second, *_ = figure.axes
    assert ticks(first.get_yticklabels()) == ["Weight", "Height"]
    assert first.get_xlim() == second.get_xlim()
    assert np.ma.compressed(second.collections[-1].get_offsets()[:, 0]).tolist() == [1]
    assert "3 No rule" in words(figure)
    assert faults(figure) == []


def test_classes_need_a_mapping():
    with pytest.raises(TypeError, match="map each class"):
        plot_classes(DE)
    with pytest.raises(ValueError, match="no class"):
        plot_classes({})


def test_alpha_shows_both_curves_and_the_total():
    table = pd.DataFrame({"alpha": [10, 1, 5], "n_dec": [39, 16, 25], "n_samp": [130, 120, 128]})
    table.attrs["n_rows"] = 130
    ax = plot_alpha(table, chosen=5)
    assert ax.lines[0].get_xydata().tolist() == [[1, 16], [5, 25], [10, 39]]
    assert list(ax.figure.axes[1].lines[0].get_ydata()) == [120, 128, 130]
    assert "All 130 samples Chosen: 5" in words(ax.figure)
    assert faults(ax.figure) == []


def test_alpha_without_rules_or_rows():
    table = pd.DataFrame({"alpha": [1], "n_dec": [0], "n_samp": [0]})
    assert faults(plot_alpha(table).figure) == []
    assert "no alpha" in words(plot_alpha(table[:0]).figure)
    with pytest.raises(ValueError, match="lacks the columns n_samp"):
        plot_alpha(table[["alpha", "n_dec"]])
