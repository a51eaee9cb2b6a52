"""A network with 0/1 inputs and one hidden layer of tanh units."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Network:
    """A network over coded inputs. A weight of exactly 0 is a link that is absent.

    Attributes
    ----------
    inputs : ndarray of shape (n_used,)
        Which of the coded inputs the network reads.
    input_weights : ndarray of shape (n_hidden, n_used)
    hidden_bias : ndarray of shape (n_hidden,)
    output_weights : ndarray of shape (n_outputs, n_hidden)
        Two classes share one output, which is positive for the second. More classes have one each.
    output_bias : ndarray of shape (n_outputs,)
    """

    inputs: np.ndarray
    input_weights: np.ndarray
    hidden_bias: np.ndarray
    output_weights: np.ndarray
    output_bias: np.ndarray

    @classmethod
    def random(cls, n_inputs: int, n_hidden: int, n_classes: int, rng: np.random.RandomState) -> "Network":
        """A fully connected network with weights drawn uniformly from [-1, 1]."""
        n_outputs = _n_outputs(n_classes)
        shapes = (n_hidden, n_inputs), (n_hidden,), (n_outputs, n_hidden), (n_outputs,)
        return cls(np.arange(n_inputs), *(rng.uniform(-1, 1, shape) for shape in shapes))

    @classmethod
    def constant(cls, label: int, n_classes: int) -> "Network":
        """A network without links that always gives class number `label`."""
        n_outputs = _n_outputs(n_classes)
        bias = np.where(np.arange(n_classes) == label, 1.0, -1.0)[-n_outputs:] if n_classes > 1 else [-1.0]
        return cls(np.arange(0), np.zeros((0, 0)), np.zeros(0), np.zeros((n_outputs, 0)), np.asarray(bias))

    @property
    def n_hidden(self) -> int:
        return len(self.hidden_bias)

    @property
    def n_input_links(self) -> int:
        return int(np.count_nonzero(self.input_weights))

    @property
    def n_links(self) -> int:
        return self.n_input_links + int(np.count_nonzero(self.output_weights))

    def activations(self, coded: np.ndarray) -> np.ndarray:
        """Rows by hidden units, from rows by all coded inputs."""
        return np.tanh(coded[:, self.inputs] @ self.input_weights.T + self.hidden_bias)

    def class_weights(self) -> tuple[np.ndarray, np.ndarray]:
        """Output weights and biases with one row a class: of two classes, the first has zeros."""
        if len(self.output_bias) > 1:
            return self.output_weights, self.output_bias
        return np.pad(self.output_weights, ((1, 0), (0, 0))), np.pad(self.output_bias, (1, 0))

    def decide(self, activations: np.ndarray) -> np.ndarray:
        """The class number of each row of hidden activations."""
        weights, bias = self.class_weights()
        return (activations @ weights.T + bias).argmax(axis=1)

    def predict(self, coded: np.ndarray) -> np.ndarray:
        """The class number of each row of coded inputs."""
        return self.decide(self.activations(coded))

    def upright(self) -> "Network":
        """The same function, with each unit's sign chosen so that its strongest output link is positive."""
        w, v = self.input_weights, self.output_weights
        sign = np.where(v.max(axis=0) < -v.min(axis=0), -1.0, 1.0)
        return Network(self.inputs, w * sign[:, None], self.hidden_bias * sign, v * sign, self.output_bias)

    def without(self, input_links: np.ndarray, output_links: np.ndarray | bool = False) -> "Network":
        """Cut the links that the masks mark, then drop the units and inputs that no longer matter."""
        w = np.where(input_links, 0.0, self.input_weights)
        v = np.where(output_links, 0.0, self.output_weights)
        constant = ~w.any(axis=1)
        bias = self.output_bias + v[:, constant] @ np.tanh(self.hidden_bias[constant])
        units = ~constant & v.any(axis=0)
        used = w[units].any(axis=0)
        return Network(self.inputs[used], w[units][:, used], self.hidden_bias[units], v[:, units], bias)


def _n_outputs(n_classes: int) -> int:
    return n_classes if n_classes > 2 else 1
