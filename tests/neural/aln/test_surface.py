"""Evaluation, inversion and conversion, against plain twins and the figures of 1995."""

import numpy as np
import pytest

from endopy.neural.aln import ALN, DTree, conversion
from endopy.neural.aln.conversion import convert
from endopy.neural.aln.definition import unbounded
from endopy.neural.aln.expression import MAX, MIN, Gate, leaves, merged
from endopy.neural.aln.proofs import Outline
from endopy.neural.aln.training import Trained
from tests.neural.aln.cases import PROFIT, network_of, plain_value, profit, random_network


def estimator(network):
    rows = np.ones(len(network.pieces.heights), int)
    return ALN._from_trained(Trained(unbounded(network), network, network.pieces.slopes**2, rows, 0.0, 1))


def points(rng, network, count=60):
    X = rng.uniform(-1, 1, (count, len(network.variables.inputs)))
    X[::3] = X[::3].round()
    return X


def profit_network(count=4):
    return network_of(Gate(MIN, tuple(range(count))), *PROFIT[:count].T[:2, :, None], PROFIT[:count, 2], 0, 5)


@pytest.mark.parametrize("seed", range(20))
def test_values_active_pieces_and_the_logical_view(seed):
    rng = np.random.default_rng(seed)
    network = random_network(rng)
    model, X = estimator(network), points(rng, network)
    values, active = np.array([plain_value(network.tree, network.pieces, x) for x in X]).T
    np.testing.assert_array_equal(model.predict(X), values)
    np.testing.assert_array_equal(model.active_piece(X), active)

    def fires(node, x, y):
        if isinstance(node, Gate):
            return (any if node.sign == MAX else all)(fires(child, x, y) for child in node.children)
        return plain_value(node, network.pieces, x)[0] - y >= 0

    y = values + rng.choice([-0.3, 0, 0.3], len(X))
    assert model.is_below(X, y).tolist() == [fires(network.tree, *row) for row in zip(X, y, strict=True)]


def proved(a, b, pieces, box):
    if isinstance(a, Gate) and a.sign == MIN:
        return all(proved(child, b, pieces, box) for child in a.children)
    if isinstance(b, Gate) and b.sign == MAX:
        return all(proved(a, child, pieces, box) for child in b.children)
    if isinstance(a, Gate) or isinstance(b, Gate):
        return any(proved(child, b, pieces, box) for child in getattr(a, "children", ())) or any(
            proved(a, child, pieces, box) for child in getattr(b, "children", ())
        )
    values = pieces.at(np.where(pieces.slopes[a] > pieces.slopes[b], *box))
    return values[a] >= values[b]


def plain_simplified(tree, pieces, box):
    if not isinstance(tree, Gate):
        return tree
    children = []
    for child in (plain_simplified(child, pieces, box) for child in tree.children):
        children += child.children if isinstance(child, Gate) and child.sign == tree.sign else [child]
    for child in children[::-1]:
        if any(proved(*(child, other)[:: -tree.sign], pieces, box) for other in children if other != child):
            children.remove(child)
    return Gate(tree.sign, tuple(children)) if len(children) > 1 else children[0]


@pytest.mark.parametrize("seed", range(40))
def test_simplifying_drops_just_what_the_plain_proof_drops(seed):
    rng = np.random.default_rng(seed)
    network = random_network(rng)
    tree, pieces = merged(network.tree), network.pieces
    boxes = np.sort(rng.integers(-8, 9, (6, 2, pieces.slopes.shape[1])) / 8, axis=1)
    outline = Outline.of(tree)
    for box, parents, count in zip(boxes, *outline.simplified(pieces, boxes), strict=True):
        expected = plain_simplified(tree, pieces, box)
        assert outline.expression(parents) == expected
        assert count == len(list(leaves(expected)))


@pytest.mark.parametrize("seed", range(30))
def test_a_dtree_of_any_depth_equals_its_aln_and_reads_back_exactly(seed):
    rng = np.random.default_rng(seed)
    network = random_network(rng)
    for depth, guide in [(1, None), (3, None), (8, None), (30, 1.2 * points(rng, network, 200))]:
        layout = convert(network, depth, guide)
        tests = layout.nodes.links[:, 1] > 0
        X = points(rng, network, 300 + tests.sum())
        X[np.arange(tests.sum()), layout.nodes.links[tests, 0]] = layout.nodes.thresholds[tests]
        tree = DTree(layout)
        np.testing.assert_allclose(tree.predict(X), network.evaluate(X)[0], rtol=0, atol=1e-9)
        assert tree.n_blocks <= 2 ** (depth - 1)
        assert {k for block in layout.blocks for k in leaves(block)} == set(range(tree.n_pieces))
        again = DTree.from_text(tree.to_text())
        assert again.to_text() == tree.to_text()
        np.testing.assert_array_equal(again.predict(X), tree.predict(X))


def test_conversion_stays_exact_at_its_limit_on_blocks(monkeypatch):
    monkeypatch.setattr(conversion, "MAX_BLOCKS", 20)
    rng = np.random.default_rng(0)
    centres = rng.uniform(-1, 1, (40, 2))
    network = network_of(Gate(MAX, tuple(range(40))), 2 * centres, centres, (centres**2).sum(axis=1))
    tree, X = DTree(convert(network, 30)), points(rng, network, 500)
    assert tree.n_blocks == 20
    np.testing.assert_array_equal(tree.predict(X), network.evaluate(X)[0])


@pytest.mark.parametrize("seed", range(15))
@pytest.mark.parametrize("direction", [1, -1])
def test_the_inverse_gives_the_input_back(seed, direction):
    rng = np.random.default_rng(seed)
    network = random_network(rng, direction)
    model, X = estimator(network), points(rng, network)
    assert model.monotonicity_.iloc[0] == ("increasing" if direction > 0 else "decreasing")
    rows = np.insert(X, network.variables.output, model.predict(X), axis=1)
    others = np.delete(rows, network.variables.inputs[0], axis=1)
    np.testing.assert_allclose(model.inverse(0).predict(others), X[:, 0], atol=1e-9)
    np.testing.assert_allclose(model.to_dtree(4, output=0).predict(others), X[:, 0], atol=1e-9)


@pytest.mark.parametrize(("slope", "shape"), [(2, "weakly increasing"), (-2, "weakly decreasing")])
def test_flat_pieces_are_tilted_for_the_inverse(slope, shape):
    model = estimator(network_of(Gate(MIN, (0, 1)), [[slope], [0]], [[0], [0]], [0, 1]))
    assert model.monotonicity_["x0"] == shape
    with pytest.warns(UserWarning, match="tilted"):
        inverse = model.inverse(0)
    np.testing.assert_allclose(inverse.pieces()["slope x1"], [1 / slope, np.sign(slope) * 2 / 0.01])


def test_a_constant_input_cannot_be_inverted():
    with pytest.raises(ValueError, match=r"constant.*wmin"):
        estimator(network_of(Gate(MIN, (0,)), [[0]], [[0]], [1])).inverse(0)


def test_the_profit_dtree_of_1995():
    forms = "".join(f"{k} : {w} (x0 - {x}) - 1 (x1 - {y});" for k, (w, x, y) in enumerate(PROFIT))
    tree = DTree.from_text(
        f"""VERSION = 1.0; VARIABLES = 2; x0 : [0, 5]; x1 : [-5000, 5000]; OUTPUT = x1;
        LINEARFORMS = 4; {forms} BLOCKS = 3; 0 : MIN(0, 1); 1 : MIN(3, 0); 2 : MIN(2, 3);
        DTREE = 5; 0 : (x0 <= 1.875) ? 1 : 2; 1 : block 0; 2 : (x0 <= 2.265625) ? 3 : 4;
        3 : block 1; 4 : block 2;"""
    )
    X, fine = np.arange(6.0)[:, None], np.linspace(0, 5, 1001)[:, None]
    expected = [151.0648, 2073.2565, 3182.4687, 3207.5882, 3030.3872, 1839.9192]
    np.testing.assert_allclose(tree.predict(X), expected, rtol=0, atol=1e-4)
    assert tree.active_piece(X).tolist() == [1, 1, 0, 3, 3, 2]
    np.testing.assert_allclose(tree.predict(fine), profit(fine))
    assert tree.predict([[2.203528]])[0] == pytest.approx(3348.7238, abs=1e-3)
    assert tree.rules()["condition"].tolist() == ["x0 <= 1.875", "x0 > 1.875 & x0 <= 2.26562", "x0 > 2.26562"]


def test_converting_and_inverting_the_profit_network():
    model = estimator(profit_network())
    assert model.to_dtree(8).rules()["pieces"].tolist() == [(0, 1), (0, 3), (2, 3)]
    with pytest.raises(ValueError, match=r"variable 1.*free.*wmin"):
        model.inverse(0)
    inverse = estimator(profit_network(2)).inverse(0)
    expected = [0.441650, 0.961889, 1.776623]
    np.testing.assert_allclose(inverse.predict([[1000], [2000], [3000]]), expected, rtol=0, atol=1e-6)
