"""Training: cross-entropy plus a penalty that makes useless links collapse, minimised by L-BFGS."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.optimize import minimize

from endopy.neural.rebc.network import Network

if TYPE_CHECKING:
    from endopy.neural.rebc.packed import Packed

MAX_ITERATIONS = 300
# Below this many cells a plain matrix product is quick enough, and needs no compiling.
_PACK_FROM = 300_000


class Penalty(NamedTuple):
    """Each link u costs `eps1 * beta u² / (1 + beta u²)`; each link or bias costs `eps2 * u²`."""

    eps1: float
    eps2: float
    beta: float


def distinct_rows(bits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first position of each distinct row of a Boolean matrix, and which of them each row equals."""
    packed = np.ascontiguousarray(np.packbits(bits, axis=1))
    keys = packed.view(f"V{packed.shape[1]}").ravel()
    return np.unique(keys, return_index=True, return_inverse=True)[1:]


class _Dense:
    """Products with a 0/1 matrix of rows by inputs."""

    def __init__(self, bits: np.ndarray) -> None:
        self.matrix = np.ascontiguousarray(bits.T, np.float64)

    def forward(self, weights: np.ndarray) -> np.ndarray:
        return weights @ self.matrix

    def backward(self, errors: np.ndarray) -> np.ndarray:
        return errors @ self.matrix.T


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
        self.count = np.bincount(pattern).astype(np.float64)
        self.positive = np.array([np.bincount(pattern, labels == c) for c in classes])
        self.rows = _products(bits[first])

        parts = network.input_weights, network.output_weights, network.hidden_bias, network.output_bias
        self.weights, (self.w, self.v, self.b, self.c) = _joined(parts)
        self.gradient, (self.dw, self.dv, self.db, self.dc) = _joined(parts)
        links = np.flatnonzero(self.weights[: self.w.size + self.v.size])
        self.n_links = len(links)
        self.free = np.concatenate([links, np.arange(self.w.size + self.v.size, len(self.weights))])
        self.start = self.weights[self.free]

    def __call__(self, free: np.ndarray) -> tuple[float, np.ndarray]:
        self.weights[self.free] = free
        hidden = np.tanh(self.rows.forward(self.w) + self.b[:, None])
        output = self.v @ hidden + self.c[:, None]
        softplus = np.maximum(output, 0) + np.log1p(np.exp(-np.abs(output)))
        loss = (softplus @ self.count).sum() - np.vdot(self.positive, output)

        output_error = self.count * np.exp(output - softplus) - self.positive
        hidden_error = self.v.T.dot(output_error) * (1 - hidden * hidden)
        self.dw[:] = self.rows.backward(hidden_error)
        self.dv[:] = output_error @ hidden.T
        self.db[:] = hidden_error.sum(axis=1)
        self.dc[:] = output_error.sum(axis=1)

        eps1, eps2, beta = self.penalty
        links = free[: self.n_links]
        damping = 1 / (1 + beta * links * links)
        gradient = self.gradient[self.free] + 2 * eps2 * free
        gradient[: self.n_links] += 2 * eps1 * beta * links * damping * damping
        return loss + eps1 * (self.n_links - damping.sum()) + eps2 * (free @ free), gradient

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
    options = {"maxiter": MAX_ITERATIONS, "ftol": tolerance}
    return objective.network(
        minimize(objective, objective.start, jac=True, method="L-BFGS-B", options=options).x
    )
