"""The original's command files."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict, fields, replace
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np

from endopy._utils.atomic import is_among, replacing
from endopy._utils.errors import InputError
from endopy._utils.phrases import quoted
from endopy.data.table import Table
from endopy.neural.trepan import files, text
from endopy.neural.trepan.feedforward import ACTIVATIONS, CLASSIFICATIONS, Network, read_network
from endopy.neural.trepan.grow import Examples, Problem, extract
from endopy.neural.trepan.lines import Line, count, number, read_lines
from endopy.neural.trepan.settings import CHOICES, VARIANTS, Settings
from endopy.neural.trepan.tree import Tree, winners

_TITLES = {"train": "Training", "valid": "Validation", "test": "Test"}
_SETTINGS = {field.name: field.type for field in fields(Settings) if field.name != "variant"}
_NAMES = (*_SETTINGS, "seed", "activation_function", "classification_function")
_NOT_PORTED = ("gaussian", "ort", "stop_depth", "attribute_distributions")

# The arguments as they are shown to the user, and what runs the command.
_Command = tuple[str, Callable[..., object]]


def _keyword(word: str, options: Collection[str], what: str) -> str:
    """The option that `word` names or abbreviates."""
    lower = word.lower()
    matches = [lower] if lower in options else [option for option in options if option.startswith(lower)]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise InputError(f"{quoted(word)} is ambiguous: it could be {' or '.join(matches)}.")
    if "ontolog" in lower or any(name.startswith(lower) for name in _NOT_PORTED):
        raise InputError(
            f"{quoted(word)} belongs to another TREPAN program and is not supported. Remove the line."
        )
    raise InputError(f"unknown {what} {quoted(word)}. Choose from: {', '.join(options)}.")


def _call(name: str, command: _Command, arguments: Sequence[str]) -> None:
    usage, run = command
    words = usage.split()
    most = len(arguments) if "..." in usage else len(words)
    if not sum("[" not in word for word in words) <= len(arguments) <= most:
        raise InputError(f"expected '{' '.join([name, *words])}', but got {len(arguments)} arguments.")
    run(*arguments)


class Interpreter:
    """Runs commands in order and hands what they print to `write`."""

    def __init__(self, write: Callable[[str], object]) -> None:
        self.write = write
        self.settings, self.seed = Settings(), 100
        self.sets: dict[str, files.ExampleSet] = {}
        self.mappings: dict[int, np.ndarray] = {}
        self._attributes: files.Attributes | None = None
        self._network: Network | None = None
        self._tree: Tree | None = None
        self._sources: set[Path] = set()
        self._readers: dict[str, _Command] = {
            "attributes": ("FILE", self.get_attributes),
            **{
                f"{t.lower()}_examples": ("FILE...", partial(self.get_examples, key))
                for key, t in _TITLES.items()
            },
            "network": ("STEM", self.get_network),
            "ensemble": ("STEM N", self.get_network),
            "attribute_mappings": ("FILE", self.get_mappings),
        }
        self._commands: dict[str, _Command] = {
            "get": ("WHAT [FILE...]", self.get),
            "set": ("NAME VALUE [SCOPE]", self.set),
            "show": ("NAME", self.show),
            "classify_using_network": ("", self.classify),
            "predict_using_network": ("", self.predict),
            **{variant: ("[FILE]", partial(self.extract, variant)) for variant in VARIANTS},
            "test_fidelity": ("", self.test_fidelity),
            "test_correctness": ("", self.test_correctness),
            "print_tree": ("", lambda: self.write(text.tree_text(self.tree) + "\n")),
            "draw_tree": ("FILE", self.draw_tree),
        }

    def run(self, path: Path) -> None:
        """Run a command file up to `quit` or its end."""
        for line in read_lines(self._source(path)):
            with line.blamed():
                name = _keyword(line.fields[0], [*self._commands, "echo", "quit"], "command")
                if name == "quit":
                    return
                self._run(name, line)

    def _run(self, name: str, line: Line) -> None:
        if name == "echo":
            self.write("".join(line.text.strip().split(None, 1)[1:]) + "\n")
        else:
            _call(name, self._commands[name], line.fields[1:])

    @property
    def attributes(self) -> files.Attributes:
        if self._attributes is None:
            raise InputError("no attributes are loaded. Put 'get attributes FILE' before this line.")
        return self._attributes

    @property
    def network(self) -> Network:
        if self._network is None:
            raise InputError("no network is loaded. Put 'get network STEM' before this line.")
        return self._network

    @property
    def tree(self) -> Tree:
        if self._tree is None:
            raise InputError("no tree has been extracted. Put 'trepan' before this line.")
        return self._tree

    def _source(self, name: str | Path) -> Path:
        self._sources.add(Path(name).resolve())
        return Path(name)

    def _target(self, name: str) -> AbstractContextManager[BinaryIO]:
        if is_among(Path(name), self._sources):
            raise InputError(f"{name} is an input of this run and would be overwritten. Choose another name.")
        return replacing(name)

    def get(self, what: str, *arguments: str) -> None:
        name = _keyword(what, self._readers, "thing to get")
        _call(f"get {name}", self._readers[name], arguments)

    def get_attributes(self, name: str) -> None:
        self._attributes = files.read_attributes(self._source(name))
        self.sets, self.mappings, self._tree = {}, {}, None

    def get_examples(self, key: str, *names: str) -> None:
        self.sets[key] = files.read_examples([self._source(name) for name in names], self.attributes)

    def get_mappings(self, name: str) -> None:
        self.mappings |= files.read_mappings(self._source(name), self.attributes.columns)

    def get_network(self, stem: str, n: str | None = None) -> None:
        self._network = read_network(stem, None if n is None else count(n, "the number of networks"))
        self._sources.update(path.resolve() for path in self._network.files)

    def set(self, word: str, value: str, scope: str | None = None) -> None:
        name = _keyword(word, _NAMES, "setting")
        if name == "activation_function":
            function = _keyword(value, ACTIVATIONS, name)
            scope = _keyword(scope or "all", ("hidden", "output", "all"), "scope")
            for units in ("hidden", "output") if scope == "all" else (scope,):
                setattr(self.network, units, function)
        elif scope is not None:
            raise InputError(f"{name} takes one value, but {quoted(scope)} follows it.")
        elif name == "classification_function":
            function = _keyword(value, CLASSIFICATIONS, name)
            if (function == "one_of_n") == (self.network.n_outputs == 1):
                raise InputError(f"{function} does not suit {self.network.n_outputs} output units.")
            self.network.classification = function
        elif name == "seed":
            self.seed = count(value.removeprefix("-"), name, 0) * (-1 if value.startswith("-") else 1)
        else:
            parsed: object = _keyword(value, CHOICES[name], name) if name in CHOICES else number(value)
            if isinstance(parsed, float) and parsed.is_integer():
                parsed = int(parsed)
            self.settings = replace(self.settings, **{name: parsed})  # type: ignore[arg-type]

    def show(self, word: str) -> None:
        name = _keyword(word, _NAMES, "setting")
        values = asdict(self.settings) | {"seed": self.seed}
        if name == "activation_function":
            values[name] = f"{self.network.hidden} hidden, {self.network.output} output"
        elif name == "classification_function":
            values[name] = self.network.classification
        self.write(f"{name} = {values[name]}\n")

    def _loaded(self) -> Iterator[tuple[str, files.ExampleSet]]:
        if not self.sets:
            raise InputError("no examples are loaded. Put 'get training_examples FILE' before this line.")
        return ((key, self.sets[key]) for key in _TITLES if key in self.sets)

    def _encoder(self) -> files.Encoder:
        """The coding of the attributes, once it is known to suit the network and the examples."""
        columns = self.attributes.columns
        encoder = files.Encoder(columns, self.mappings)
        if encoder.n_inputs != self.network.n_inputs:
            raise InputError(
                f"the attributes make {encoder.n_inputs} inputs, but the network has {self.network.n_inputs}. "
                "Check the attribute file, or load attribute_mappings."
            )
        real = [j for j in range(len(columns.names)) if j not in columns.levels]
        for _, examples in self._loaded():
            if len(missing := np.argwhere(np.isnan(examples.table.cells[:, real]))):
                name = quoted(columns.names[real[missing[0, 1]]])
                raise examples.lines[missing[0, 0]].error(
                    f"{name} is real, and the network cannot take '?' for it."
                )
        return encoder

    def _oracle(self) -> Callable[[Table], np.ndarray]:
        encoder, network, n_classes = self._encoder(), self.network, len(self.attributes.classes)
        if max(network.n_outputs, 2) != n_classes:
            raise InputError(
                f"there are {n_classes} classes, but the network has {network.n_outputs} output units."
            )
        return lambda table: network.predict(encoder.inputs(table))

    def _report(
        self, key: str, measure: str, names: tuple[str, str], rows: np.ndarray, columns: np.ndarray
    ) -> None:
        matrix = np.zeros((len(self.attributes.classes),) * 2, int)
        np.add.at(matrix, (rows, columns), 1)
        self.write(text.report_text(f"{_TITLES[key]} Set {measure}", names, matrix))

    def classify(self) -> None:
        oracle = self._oracle()
        for key, (table, truth, _) in self._loaded():
            self._report(key, "Correctness", ("Predicted", "Target"), oracle(table), truth)

    def predict(self) -> None:
        encoder = self._encoder()
        for _, examples in self._loaded():
            outputs = self.network.outputs(encoder.inputs(examples.table)).tolist()
            self.write("".join(" ".join(f"{value:f}" for value in row) + "\n" for row in outputs) + "\n")

    def test_fidelity(self) -> None:
        tree, oracle = self.tree, self._oracle()
        for key, (table, _, _) in self._loaded():
            self._report(key, "Fidelity", ("Tree", "Oracle"), winners(tree.proportions(table)), oracle(table))

    def test_correctness(self) -> None:
        tree = self.tree
        for key, (table, truth, _) in self._loaded():
            self._report(key, "Correctness", ("Predicted", "Target"), winners(tree.proportions(table)), truth)

    def extract(self, variant: str, name: str | None = None) -> None:
        if "train" not in self.sets:
            raise InputError(
                "no training examples are loaded. Put 'get training_examples FILE' before this line."
            )
        oracle = self._oracle()
        sets = {key: Examples(table, oracle(table), truth) for key, (table, truth, _) in self._loaded()}
        problem = Problem(oracle, self.attributes.classes, sets, unit_range=True)
        settings = replace(self.settings, variant=variant)
        with nullcontext() if name is None else self._target(name) as history:
            values = asdict(settings) | {"seed": self.seed}
            self.write(
                "Settings:\n" + "".join(f"  {key} = {value}\n" for key, value in values.items()) + "\n"
            )
            result = extract(problem, settings, np.random.default_rng(self.seed % 2**64))
            if history is not None:
                history.write(text.history_text(result.history).encode())
        self._tree = result.tree
        size = "Tree has {} internal nodes, {} leaves, and {} values\n".format
        self.write(f"Stopped: {result.reason}\n\nBefore the final collapse:\n{size(*result.grown)}")
        self.write(f"After the final collapse:\n{size(*result.tree.size())}\n")

    def draw_tree(self, name: str) -> None:
        with self._target(name) as file:
            file.write(text.dot_text(self.tree).encode())
