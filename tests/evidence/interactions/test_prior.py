"""The prior odds, against values worked out by hand."""

import numpy as np
import pytest

from endopy.evidence.family import Gaussian
from endopy.evidence.interactions import prior
from endopy.evidence.interactions.grid import Grid
from endopy.evidence.sample import ABOVE, Atom, Feature, Sample

A, B, C, D, E = (Atom(index, ABOVE) for index in range(5))


def odds(size, terms, pair, context=None):
    features = [Feature.of(column, True) for column in np.random.default_rng(0).integers(2, size=(size, 80))]
    grid = Grid(Sample(features, np.zeros(80), Gaussian(), None, size))
    return prior.Prior(grid, terms).odds(np.array([pair]), context)[0]


def cases():
    """Pairs of the odds that the prior gives and those that it should."""
    # With nothing known, 0.4 interactions are spread over 45 pairs, and a quarter as many over the contexts.
    yield odds(10, [], (0, 1)), 0.4 / 45
    yield odds(10, [], (0, 1), C), 0.4 / 45 * 0.25 * 0.4 * 0.1 / 6
    # One effect: its feature has the share 0.2 + 0.08, and the others 0.08.
    one = 0.4 * (0.2 / 45 + 1.6 * 0.28 * 0.08 / (1 - 0.28**2 - 9 * 0.08**2))
    yield odds(10, [(A,)], (0, 1)), one
    # One pair: its features have 0.2 + 0.0625 + 0.0475.
    unequal = 1 - 2 * 0.31**2 - 8 * 0.0475**2
    yield odds(10, [(A, B)], (2, 3)), 0.7 * (0.2 / 45 + 1.6 * 0.0475**2 / unequal)
    plain = 0.7 * (0.2 / 45 + 1.6 * 0.31 * 0.0475 / unequal)
    yield odds(10, [(A, B)], (1, 2), A), plain * 0.25 * (0.4 * 0.31 / 6 + 0.6 / 2) + 0.15 * 0.0475
    # A modifies both B and C: the shares are 0.035 + 0.4 / 3 + 0.125 for A, and 0.0625 less for those.
    hub, spoke = 0.16 + 0.4 / 3, 0.0975 + 0.4 / 3
    plain = 1.0 * (0.2 / 45 + 1.6 * spoke**2 / (1 - hub**2 - 2 * spoke**2 - 7 * 0.035**2))
    yield odds(10, [(A, B), (A, C)], (1, 2), A), plain * 0.25 * (0.4 * hub / 6 + 0.2) + 0.3 * spoke + 0.6
    # Among few features the odds are bounded.
    yield odds(2, [], (0, 1)), 0.25


def test_the_odds_are_as_worked_out():
    for found, expected in cases():
        assert found == pytest.approx(expected)


@pytest.mark.parametrize("name", [name for name in vars(prior) if name.startswith("_") and name.isupper()])
def test_no_constant_can_be_doubled_unnoticed(name, monkeypatch):
    monkeypatch.setattr(prior, name, 2 * getattr(prior, name))
    assert any(found != pytest.approx(expected) for found, expected in cases())
