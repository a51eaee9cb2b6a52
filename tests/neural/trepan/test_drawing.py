from itertools import combinations

import pytest

from endopy.neural import Trepan
from tests.neural.trepan.cases import BITS, diagnose, patients


@pytest.mark.parametrize("variant", ["trepan", "lo_mofn"])
def test_no_text_overlaps_or_leaves_the_figure(variant):
    tree = Trepan(diagnose, variant=variant, tree_size_limit=12).fit(patients())
    ax = tree.plot_tree()
    assert len(ax.patches) == tree.n_internal_nodes_ + tree.n_leaves_
    boxes = [text.get_window_extent() for text in ax.texts]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    assert all(ax.figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
    assert len(tree.plot_tree(max_depth=0).patches) == 1


def test_names_stay_text():
    name = 'a "$\\frac$" &amp;'
    tree = Trepan(lambda X: X[name]).fit(BITS.rename(columns={"x1": name}))
    ax = tree.plot_tree()
    ax.figure.canvas.draw()
    assert ax.texts[0].get_text() == 'a "\\$\\frac\\$" &amp; = True'
    assert r'label="a \"$\\frac$\" &amp;amp; = true"' in tree.export_dot()


def test_the_fidelity_plot_shows_the_history():
    X, valid = patients(), patients(seed=1)
    tree = Trepan(diagnose, tree_size_limit=4).fit(X, diagnose(X), X_valid=valid)
    lines = {line.get_label(): list(line.get_ydata()) for line in tree.plot_fidelity().lines}
    assert list(lines) == ["Fidelity, training rows", "Accuracy, training rows", "Fidelity, validation rows"]
    assert lines["Fidelity, validation rows"] == list(tree.history_["valid fidelity"])
