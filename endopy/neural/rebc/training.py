"""Training: cross-entropy plus a penalty that makes useless links collapse, minimised by L-BFGS."""

from functools import cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.optimize import OptimizeResult, minimize
from threadpoolctl import ThreadpoolController

from endopy._utils.arrays import distinct_rows
from endopy.neural.rebc.perceptron import Network

if TYPE_CHECKING:
    from endopy.neural.rebc.packed import Packed

MAX_ITERATIONS = 300
# A large network that fits every row has a loss near 0, and creeps on by steps that are large only
# beside that loss. So a step must also gain an absolute amount, which grows with the links up to a limit.
_GAIN_PER_LINK, _ENOUGH_GAIN = 1e-4, 0.02
_FITTED_LOSS = 0.25  # a row; above it, slow steps may be a plateau
# Below this many cells a plain matrix product is quick enough, and needs no compiling.
_PACK_FROM = 300_000


class Penalty(NamedTuple):
    """Each link u costs `eps1 * beta u² / (1 + beta u²)`; each link or bias costs `eps2 * u²`."""

    eps1: float
    eps2: float
    beta: float


class _Dense:
    """Products with a 0/1 matrix of rows by inputs."""

    def __init__(self, bits: np.ndarray) -> None:
        self.matrix = np.ascontiguousarray(bits.T, np.float64)

    def forward(self, weights: np.ndarray) -> np.ndarray:
        return weights.dot(self.matrix)

    def backward(self, errors: np.ndarray) -> np.ndarray:
        return errors.dot(self.matrix.T)


class Objective:
    """The training loss and its gradient, as a function of the links that `network` has and its biases.

    Rows that agree on every input in use are merged, so a step gets cheaper as the network is pruned.
    """

    def __init__(self, network: Network, coded: np.ndarray, labels: np.ndarray, penalty: Penalty) -> None:
        self.inputs, self.penalty = network.inputs, penalty
        bits = coded[:, network.inputs]
        first, pattern = distinct_rows(bits)
        n_outputs = len(network.output_bias)
        classes = range(n_outputs) if n_outputs > 1 else [1]
        self.ones = np.ones(len(first))
        self.count = np.tile(np.bincount(pattern) * self.ones, (n_outputs, 1))
        self.positive = np.array([np.bincount(pattern, labels == c) for c in classes])
        self.rows = _products(bits[first])

        parts = network.input_weights, network.output_weights, network.hidden_bias, network.output_bias
        self.weights, (self.w, self.v, self.b, self.c) = _joined(parts)
        self.gradient, (self.dw, self.dv, self.db, self.dc) = _joined(parts)
        links = np.flatnonzero(self.weights[: self.w.size + self.v.size])
        self.free = np.concatenate([links, np.arange(self.w.size + self.v.size, len(self.weights))])
        self.link_cost = penalty.eps1 * penalty.beta * (np.arange(len(self.free)) < len(links))
        self.start = self.weights[self.free]

    def __call__(self, free: np.ndarray) -> tuple[float, np.ndarray]:
        # The arrays are small, so the time goes into NumPy's calls: `dot` is the cheapest way to a sum.
        self.weights[self.free] = free
        hidden = np.tanh(self.rows.forward(self.w) + self.b[:, None])
        output = self.v.dot(hidden) + self.c[:, None]
        softplus = np.maximum(output, 0.0) + np.log1p(np.exp(-np.abs(output)))
        loss = np.vdot(self.count, softplus) - np.vdot(self.positive, output)

        output_error = self.count * np.exp(output - softplus) - self.positive
        hidden_error = self.v.T.dot(output_error) * (1.0 - hidden * hidden)
        self.dw[:] = self.rows.backward(hidden_error)
        output_error.dot(hidden.T, self.dv)
        hidden_error.dot(self.ones, self.db)
        output_error.dot(self.ones, self.dc)

        _, eps2, beta = self.penalty
        squares = free * free
        damping = 1.0 / (1.0 + beta * squares)
        slope = self.link_cost * damping
        gradient = self.gradient[self.free] + 2.0 * free * (eps2 + slope * damping)
        return loss + squares.dot(eps2 + slope), gradient

    def network(self, free: np.ndarray) -> Network:
        """The network that has these weights."""
        self.weights[self.free] = free
        return Network(self.inputs, self.w.copy(), self.b.copy(), self.v.copy(), self.c.copy())


def _products(bits: np.ndarray) -> "_Dense | Packed":
    if bits.size < _PACK_FROM:
        return _Dense(bits)
    from endopy.neural.rebc.packed import Packed

    return Packed(bits)


def _joined(parts: tuple[np.ndarray, ...]) -> tuple[np.ndarray, list[np.ndarray]]:
    """A flat copy of `parts`, and views of it in their shapes."""
    flat = np.concatenate([part.ravel() for part in parts])
    pieces = np.split(flat, np.cumsum([part.size for part in parts[:-1]]))
    return flat, [piece.reshape(part.shape) for piece, part in zip(pieces, parts, strict=True)]


def train(
    network: Network, coded: np.ndarray, labels: np.ndarray, penalty: Penalty, tolerance: float
) -> Network:
    """Optimise until a step gains less than `tolerance` of the loss. Absent links stay absent."""
    objective = Objective(network, coded, labels, penalty)
    least_gain = min(_GAIN_PER_LINK * network.n_links, _ENOUGH_GAIN)
    previous = np.inf

    def stop_when_slow(intermediate_result: OptimizeResult) -> None:
        nonlocal previous
        if previous - least_gain < intermediate_result.fun < _FITTED_LOSS * len(labels):
            raise StopIteration
        previous = intermediate_result.fun

    options = {"maxiter": MAX_ITERATIONS, "ftol": tolerance}
    found = minimize(
        objective, objective.start, jac=True, method="L-BFGS-B", callback=stop_when_slow, options=options
    )
    return objective.network(found.x)


@cache
def thread_pools() -> ThreadpoolController:
    """The loaded thread pools, which take longer to find than a small network takes to train."""
    return ThreadpoolController()
