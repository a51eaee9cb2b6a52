"""Hidden activations clustered into a few levels."""

import warnings

import numpy as np

from endopy.neural.rebc.perceptron import Network

_RADII = 0.8 ** np.arange(14)  # from 1 down to the last one above 0.05


def cluster(activations: np.ndarray, radius: float) -> np.ndarray:
    """The sorted centres of one unit's activations.

    In row order, a value joins the nearest cluster opened before it, if the value that opened that cluster
    is within `radius`, and otherwise opens a new one.
    """
    distance = np.full(len(activations), np.inf)
    opener = np.zeros(len(activations), np.intp)
    while distance.max() > radius:
        first = int((distance > radius).argmax())
        gap = np.abs(activations[first:] - activations[first])
        opener[first:][gap < distance[first:]] = first
        np.minimum(distance[first:], gap, out=distance[first:])
    return np.sort([activations[opener == first].mean() for first in np.unique(opener)])


def to_levels(activations: np.ndarray, centres: list[np.ndarray]) -> np.ndarray:
    """Rows by units: the number of the nearest centre."""
    levels = np.empty(activations.shape, np.intp)
    for unit, own in enumerate(centres):
        levels[:, unit] = np.searchsorted((own[:-1] + own[1:]) / 2, activations[:, unit])
    return levels


def decide_by_levels(network: Network, levels: np.ndarray, centres: list[np.ndarray]) -> np.ndarray:
    """The class numbers that the discretised network gives."""
    activations = np.empty(levels.shape)
    for unit, own in enumerate(centres):
        activations[:, unit] = own[levels[:, unit]]
    return network.decide(activations)


def find_centres(
    network: Network, activations: np.ndarray, labels: np.ndarray, required: float
) -> list[np.ndarray]:
    """Each unit's centres at the widest radius that keeps the required accuracy, or else the most of it."""
    best: list[np.ndarray] = []
    best_accuracy = -1.0
    for radius in _RADII:
        centres = [cluster(unit, radius) for unit in activations.T]
        accuracy = np.mean(decide_by_levels(network, to_levels(activations, centres), centres) == labels)
        if accuracy >= required:
            return centres
        if accuracy > best_accuracy:
            best, best_accuracy = centres, accuracy
    warnings.warn(
        f"With its activations clustered into levels, the network's training accuracy is at best "
        f"{best_accuracy:.4f}, short of the required {required:.4f}. The rules come from those levels; "
        "check report().fidelity, or try another random_state.",
        stacklevel=4,
    )
    return best
