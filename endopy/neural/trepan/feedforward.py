"""Networks and ensembles from the original's topology and weight files."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from scipy.special import expit

from endopy._utils.errors import InputError
from endopy.neural.trepan.lines import Line, number, read_lines
from endopy.neural.trepan.topology import Topology, read_topology

ACTIVATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "logistic": expit,
    "tanh": np.tanh,
    "linear": lambda sums: sums,
    "relu": lambda sums: np.maximum(sums, 0),
}
CLASSIFICATIONS = {"threshold_half": 0.5, "threshold_zero": 0.0, "one_of_n": None}


@dataclass(frozen=True)
class Member:
    """One network: for each stage, its weights as receivers by senders, and its biases."""

    topology: Topology
    weights: list[np.ndarray]
    biases: list[np.ndarray]

    def outputs(self, inputs: np.ndarray, hidden: str, output: str) -> np.ndarray:
        topology = self.topology
        first_output = topology.n_units - topology.n_outputs
        units = np.empty((topology.n_units, len(inputs)))
        units[: topology.n_inputs] = inputs.T
        for (receivers, senders), weights, biases in zip(
            topology.stages, self.weights, self.biases, strict=True
        ):
            activate = ACTIVATIONS[output if receivers.start >= first_output else hidden]
            sums = weights @ units[senders.start : senders.stop] + biases[:, None]
            units[receivers.start : receivers.stop] = activate(sums)
        return units[first_output:].T


@dataclass
class Network:
    """The weighted mean of one or more networks.

    Attributes
    ----------
    hidden, output : {"logistic", "tanh", "linear", "relu"}
        The activation functions, which the files do not record.
    classification : {"threshold_half", "threshold_zero", "one_of_n"}
        How outputs become a class.
    files
        What was read.
    """

    members: list[Member]
    shares: np.ndarray
    files: list[Path]
    hidden: str = "logistic"
    output: str = "logistic"
    classification: str = field(init=False)

    def __post_init__(self) -> None:
        self.n_inputs, self.n_outputs = self.members[0].topology[:2]
        self.classification = "threshold_half" if self.n_outputs == 1 else "one_of_n"

    def outputs(self, inputs: np.ndarray) -> np.ndarray:
        """Rows by output units, from rows by input units."""
        inputs = np.asarray(inputs, float)
        if inputs.shape[1:] != (self.n_inputs,):
            raise InputError(
                f"The network has {self.n_inputs} inputs, but the data's shape is {inputs.shape}."
            )
        outputs = np.zeros((len(inputs), self.n_outputs))
        with np.errstate(over="ignore", invalid="ignore"):
            for member, share in zip(self.members, self.shares, strict=True):
                outputs += share * member.outputs(inputs, self.hidden, self.output)
        if np.isnan(outputs).any():
            raise InputError("The network's output is not a number: an input is missing, or a sum overflows.")
        return outputs

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        """The position of each row's class."""
        outputs, threshold = self.outputs(inputs), CLASSIFICATIONS[self.classification]
        return outputs.argmax(axis=1) if threshold is None else (outputs[:, 0] >= threshold).astype(np.intp)


def _numbers(path: Path) -> tuple[np.ndarray, Line]:
    """All numbers of a file, and its last line."""
    numbers: list[float] = []
    for line in (lines := read_lines(path)):
        with line.blamed():
            numbers.extend(map(number, line.fields))
    return np.array(numbers), lines[-1]


def _read_member(stem: str, files: list[Path]) -> Member:
    topology = read_topology(net := Path(f"{stem}.net"))
    if not (found := [path for path in (Path(f"{stem}.wgt"), Path(f"{stem}.wts")) if path.exists()]):
        raise InputError(f"there is no weight file: neither {stem}.wgt nor {stem}.wts exists.")
    files += [net, found[0]]
    numbers, last = _numbers(found[0])
    n_weights, n_biases = topology.n_weights, topology.n_units - topology.n_inputs
    if len(numbers) - n_weights not in (n_biases, topology.n_units):
        raise last.error(
            f"the file holds {len(numbers)} numbers, but {net} needs {n_weights + n_biases} "
            f"({n_weights} weights and {n_biases} biases), "
            f"or {n_weights + topology.n_units} with biases for the input units."
        )
    weights, biases, rest = [], [], numbers
    for receivers, senders in topology.stages:
        linked = np.ones((len(receivers), len(senders)), bool)
        if topology.links is not None:
            linked = topology.links[receivers.start : receivers.stop, senders.start : senders.stop]
        weights.append(np.zeros(linked.shape))
        weights[-1][linked], rest = np.split(rest, [np.count_nonzero(linked)])
        biases.append(numbers[len(numbers) - topology.n_units + receivers.start :][: len(receivers)])
    return Member(topology, weights, biases)


def read_network(stem: str | os.PathLike[str], n_members: int | None = None) -> Network:
    """Read a network or an ensemble from TREPAN's files.

    Parameters
    ----------
    stem
        The path of `STEM.net` and `STEM.wgt` (or `STEM.wts`) without the suffix.
    n_members
        For an ensemble, the number of networks `STEM.0`, `STEM.1`, ... They are weighted by the numbers in
        `STEM.coeffs`, or equally if there is no such file.

    Returns
    -------
    Network
        With logistic units. Its `outputs` and `predict` take an array of rows by input units.

    Examples
    --------
    >>> from endopy.neural.trepan import write_mlp
    >>> from sklearn.neural_network import MLPClassifier
    >>> X, y = [[0.0], [1.0], [2.0], [3.0]], [0, 0, 1, 1]
    >>> mlp = MLPClassifier((2,), "logistic", solver="lbfgs", random_state=0).fit(X, y)
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = write_mlp(mlp, X, y, f"{folder}/dose")
    ...     network = read_network(f"{folder}/dose")
    >>> network.predict(X).tolist()
    [0, 0, 1, 1]
    """
    stem = os.fspath(stem)
    files: list[Path] = []
    if n_members is None:
        return Network([_read_member(stem, files)], np.ones(1), files)
    if n_members < 1:
        raise InputError(f"An ensemble needs one network or more, not {n_members}.")
    members = [_read_member(f"{stem}.{i}", files) for i in range(n_members)]
    for i, member in enumerate(members):
        if (own := member.topology[:2]) != (first := members[0].topology[:2]):
            raise InputError(f"{stem}.{i}.net has (inputs, outputs) = {own}, but {stem}.0.net has {first}.")
    shares = np.ones(n_members)
    if (path := Path(f"{stem}.coeffs")).exists():
        files.append(path)
        shares, last = _numbers(path)
        if len(shares) != n_members or not 0 < sum(shares.tolist()) < np.inf:
            raise last.error(f"expected {n_members} numbers, one for each network, with a sum above 0.")
    return Network(members, shares / shares.sum(), files)
