"""N2P2F: cut the links that matter least, retrain, and stop when accuracy falls too far."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from endopy._utils.errors import InputError
from endopy.neural.rebc.perceptron import Network
from endopy.neural.rebc.training import Penalty, train

# One cut takes at most one link in this many, so a network of fewer than twice as many loses them singly.
_LINKS_PER_CUT = 8
# A random start has plateaus to cross, while retraining starts near a minimum.
_FIRST_TOLERANCE, _RETRAINING_TOLERANCE = 1e-8, 1e-4


class Step(NamedTuple):
    """A network that was accepted on the way, and its training accuracy."""

    network: Network
    accuracy: float


@dataclass(frozen=True)
class Pruner:
    """Trains and prunes networks on one set of coded rows and class numbers."""

    coded: np.ndarray
    labels: np.ndarray
    penalty: Penalty
    eta2: float

    def search(
        self, starts: Iterable[Network], min_accuracy: float | None, max_loss: float
    ) -> tuple[list[Step], float]:
        """Train each start and prune those that are accurate enough.

        Returns the path that ends with the fewest links, and the accuracy that was required.
        """
        trained = [self.train(network) for network in starts]
        best = max(step.accuracy for step in trained)
        required = required_accuracy(best, self.labels, min_accuracy, max_loss)
        paths = [self.prune(step, required) for step in trained if step.accuracy >= required]
        return min(paths, key=lambda path: (path[-1].network.n_links, -path[-1].accuracy)), required

    def train(self, network: Network, tolerance: float = _FIRST_TOLERANCE) -> Step:
        trained = train(network, self.coded, self.labels, self.penalty, tolerance).upright()
        return Step(trained, float(np.mean(trained.predict(self.coded) == self.labels)))

    def prune(self, start: Step, required: float) -> list[Step]:
        """Every accepted network from `start` to the one that cannot lose its least salient link."""
        path = [start]
        most = start.network.n_input_links
        while True:
            network = path[-1].network
            step = self._attempt(self._without_negligible(network), required)
            while step is None and most:
                count = max(1, min(most, network.n_input_links // _LINKS_PER_CUT))
                step = self._attempt(_without_least_salient(network, count), required)
                if step is None:
                    most = count // 2
            if step is None:
                return path
            path.append(step)

    def _attempt(self, network: Network | None, required: float) -> Step | None:
        if network is None or not network.n_input_links:
            return None
        step = self.train(network, _RETRAINING_TOLERANCE)
        return step if step.accuracy >= required else None

    def _without_negligible(self, network: Network) -> Network | None:
        """Cut every link that cannot move an output by more than `eta2`, if there is one."""
        bound = 4 * self.eta2
        smaller = network.without(saliency(network) <= bound, np.abs(network.output_weights) <= bound)
        return smaller if smaller.n_links < network.n_links else None


def required_accuracy(best: float, labels: np.ndarray, min_accuracy: float | None, max_loss: float) -> float:
    """The training accuracy to keep, when the best whole network has `best`."""
    if min_accuracy is None:
        # Without the second bound, pruning could give up a class that is rarer than `max_loss` entirely.
        lead = max(0.0, best - np.bincount(labels).max() / len(labels))
        return float(best - min(max_loss, lead / 2))
    if best < min_accuracy:
        raise InputError(
            f"No network reached min_accuracy={min_accuracy}: the best training accuracy was {best:.4f}. "
            "Lower min_accuracy or leave it as None. When training, a larger n_hidden, n_bins or n_init "
            "may also help."
        )
    return min_accuracy


def saliency(network: Network) -> np.ndarray:
    """For each input link, four times the most that cutting it can move an output."""
    return np.abs(network.input_weights) * np.abs(network.output_weights).max(axis=0)[:, None]


def _without_least_salient(network: Network, count: int) -> Network:
    ranked = np.where(network.input_weights != 0, saliency(network), np.inf)
    cut = np.zeros(ranked.shape, bool)
    cut.flat[np.argsort(ranked, axis=None, kind="stable")[:count]] = True
    return network.without(cut)
