"""Running the shell language, from a file or as it is typed."""

import math
import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from lark import Token

from endopy._utils.atomic import is_among
from endopy._utils.errors import InputError
from endopy._utils.phrases import counted, quoted
from endopy.neural.aln import saved
from endopy.neural.aln.adl import parse_adl
from endopy.neural.aln.conversion import MAX_DEPTH, convert
from endopy.neural.aln.datafile import read_rows, write_rows
from endopy.neural.aln.definition import Definition
from endopy.neural.aln.descent import Controls
from endopy.neural.aln.dtree import DTree
from endopy.neural.aln.surface import Network, Variables, numbered_names
from endopy.neural.aln.syntax import Builder, Fault, parse, read_text, reading, real, whole
from endopy.neural.aln.training import Names, Trained, train

if TYPE_CHECKING:
    from endopy.neural.aln.estimator import ALN

MAX_RUN_DEPTH = 32
MAX_COMMANDS = 100_000
# Stands for the file of typed commands, so their paths start at the working directory.
_TYPED = Path("<input>")


class _Command(NamedTuple):
    """A method of `Session` and its arguments, with file names as paths."""

    action: str
    arguments: list[Any]
    file: Path
    line: int


def run_shell(
    path: str | os.PathLike[str], *, echo: Callable[[str], object] = print
) -> dict[str, "ALN | DTree"]:
    r"""Run a shell file, as `endopy aln FILE` does.

    Parameters
    ----------
    path
        The `.shl` file. The file names in it are relative to its folder.
    echo
        Receives the lines that `Train` and `Eval` print.

    Returns
    -------
    dict
        The trained ALNs and the DTREEs, under their names in the file.

    Raises
    ------
    InputError
        For any mistake, with the file, the line and the cause.

    Examples
    --------
    >>> from pathlib import Path
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = Path(folder, "a.adl").write_text("ALN line(2, 2) { tree = AND(1); }")
    ...     _ = Path(folder, "a.dat").write_text("0 1\n1 3\n2 5")
    ...     _ = Path(folder, "a.shl").write_text('LoadADL "a.adl"\nline.Train(9, 0.1, 0.1, "a.dat")')
    ...     things = run_shell(Path(folder, "a.shl"), echo=[].append)
    >>> things["line"].predict([[1]]).round(1)
    array([3.])
    """
    from endopy.neural.aln.estimator import ALN

    return {
        name: ALN._from_trained(thing) if isinstance(thing, Trained) else thing
        for name, thing in Session(echo).run(Path(path)).items()
        if not isinstance(thing, Definition)
    }


@contextmanager
def _at(command: _Command) -> Iterator[None]:
    """Give the command's place to a user's mistake, or to a file that cannot be opened."""
    try:
        yield
    except InputError as error:
        cause = error.cause if isinstance(error, Fault) else error
        raise InputError(f"{command.file}, line {command.line}: {cause}") from error
    except OSError as error:
        if error.filename is None:
            raise
        raise InputError(
            f"{command.file}, line {command.line}: {error.filename}: {error.strerror}."
        ) from error


def _parsed(file: Path) -> list[_Command]:
    return _commands(read_text(file), file)


def _commands(text: str, file: Path, first_line: int = 1) -> list[_Command]:
    with reading(file):
        statements = parse("shl", Builder, "\n" * (first_line - 1) + text + "\n").children
    return [
        _Command(
            str(statement.data),
            [file.parent / token[1:-1] if token.type == "PATH" else token for token in statement.children],
            file,
            statement.children[0].line,
        )
        for statement in statements
    ]


def _script(given: list[_Command], first: Path) -> list[_Command]:
    """All commands in the order of running, so that no mistake of syntax comes to light after training."""
    commands: list[_Command] = []
    parsed, resolved = cache(_parsed), cache(os.path.realpath)

    def add(own: list[_Command], running: tuple[str, ...]) -> None:
        for command in own:
            commands.append(command)
            with _at(command):
                if len(commands) > MAX_COMMANDS:
                    raise InputError(f"a run may have at most {MAX_COMMANDS:,} commands.")
                if command.action != "run":
                    continue
                (other,) = command.arguments
                if resolved(other) in running:
                    raise InputError(f"{other} is already running, so this would be a cycle.")
                if len(running) >= MAX_RUN_DEPTH:
                    raise InputError(f"run commands are nested more than {MAX_RUN_DEPTH} deep.")
                inner = parsed(other)
            add(inner, (*running, resolved(other)))

    add(given, (resolved(first),))
    return [command for command in commands if command.action != "run"]


class Session:
    """The named things of one run, and a method for each command."""

    def __init__(self, echo: Callable[[str], object], warn: Callable[[str], object] = warnings.warn) -> None:
        self._echo, self._warn = echo, warn
        self._things: dict[str, Definition | Trained | DTree] = {}
        self._rng = np.random.default_rng(0)
        self._sources: set[Path] = set()
        self._written: set[Path] = set()

    def run(self, path: Path) -> dict[str, Definition | Trained | DTree]:
        self._sources.add(path.resolve())
        self._carry_out(_script(_parsed(path), path))
        return self._things

    def interact(self, lines: Iterable[str], complain: Callable[[str], object]) -> int:
        """Run each line as it comes, up to `quit`, and count the mistakes, none of which ends the session."""
        mistakes = 0
        for number, line in enumerate(lines, 1):
            if line.strip().lower() in ("quit", "exit"):
                break
            try:
                self._carry_out(_script(_commands(line, _TYPED, number), _TYPED))
            except InputError as error:
                complain(str(error))
                mistakes += 1
        return mistakes

    def _carry_out(self, commands: list[_Command]) -> None:
        self._sources |= {file.resolve() for file in {command.file for command in commands}}
        for command in commands:
            with _at(command), warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always", UserWarning)
                getattr(self, command.action)(*command.arguments)
            for warning in caught:
                self._warn(f"{command.file}, line {command.line}: {warning.message}")

    def load_adl(self, path: Path) -> None:
        with reading(path):
            self._things |= parse_adl(read_text(path))
        self._sources.add(path.resolve())

    def load_aln(self, name: Token, path: Path) -> None:
        self._things[str(name)] = saved.load(path)

    def load_dtree(self, name: Token, path: Path) -> None:
        self._things[str(name)] = DTree.load(path)

    def seed(self, number: Token) -> None:
        self._rng = np.random.default_rng(whole(number, "the seed"))

    def train(self, name: Token, epochs: Token, rms: Token, rate: Token, path: Path) -> None:
        thing = self._named(name)
        if isinstance(thing, DTree):
            raise InputError(f"{name} is a DTREE, which cannot be trained.")
        previous, definition = (thing, thing.definition) if isinstance(thing, Trained) else (None, thing)
        controls = Controls(whole(epochs, "the number of epochs", 1), real(rms), real(rate))
        rows = self._rows(path, definition.n_variables)
        names = previous.names if previous else Names(numbered_names(definition.n_variables), False)
        X, y = np.delete(rows, definition.output, axis=1), rows[:, definition.output]
        trained, target, _ = train(definition, names, X, y, controls, self._rng, previous)
        self._things[str(name)] = trained
        missed = f", above the target of {target:g}" * (trained.rms > target)
        self._echo(f"{name}: {counted(trained.epochs, 'epoch')}, RMS error {trained.rms:g}{missed}")

    def write(self, name: Token, path: Path) -> None:
        thing = self._named(name)
        if isinstance(thing, DTree):
            thing.save(self._writable(path))
        else:
            saved.save(self._trained(name), self._writable(path))

    def convert(self, name: Token, source: Token, variable: Token, depth: Token) -> None:
        levels = whole(depth, "the depth", 1, MAX_DEPTH)
        self._things[str(name)] = DTree(convert(self._solved(source, variable), levels))

    def evaluate_aln(self, name: Token, variable: Token, levels: Token, source: Path, result: Path) -> None:
        steps = whole(levels, "the number of levels", 2) - 1
        network = self._solved(name, variable)
        variables = network.variables
        low, high = variables.low[variables.output], variables.high[variables.output]

        def quantised(X: np.ndarray) -> np.ndarray:
            level = np.rint((network.evaluate(X)[0].clip(low, high) - low) / (high - low) * steps)
            return np.where(level == steps, high, low + level * ((high - low) / steps))

        self._evaluate(name, variables, quantised, source, result)

    def evaluate_dtree(self, name: Token, source: Path, result: Path) -> None:
        tree = self._named(name)
        if not isinstance(tree, DTree):
            raise InputError(f'{name} is an ALN, so the command is {name}.Eval(var, levels, "IN", "OUT").')
        self._evaluate(name, tree._layout.variables, lambda X: tree._evaluate(X)[0], source, result)

    def _evaluate(
        self, name: str, variables: Variables, compute: Callable[..., np.ndarray], source: Path, result: Path
    ) -> None:
        size = len(variables.names)
        rows = self._rows(source, size, size - 1)
        values = compute(rows[:, variables.inputs] if rows.shape[1] == size else rows)
        write_rows(self._writable(result), np.column_stack([rows, values]))
        report = f"{name}: {counted(len(rows), 'row')} written to {result.name}"
        if rows.shape[1] == size:
            report += f", RMS error {math.sqrt(np.mean((values - rows[:, variables.output]) ** 2)):g}"
        self._echo(report)

    def _rows(self, path: Path, *widths: int) -> np.ndarray:
        rows = read_rows(path, widths)
        if path.resolve() not in self._written:
            self._sources.add(path.resolve())
        return rows

    def _writable(self, path: Path) -> Path:
        if is_among(path, self._sources):
            raise InputError(f"{path} is an input of this run and would be lost. Write to another file.")
        self._written.add(path.resolve())
        return path

    def _named(self, name: str) -> Definition | Trained | DTree:
        if name not in self._things:
            known = ", ".join(list(self._things)[:10]) or "none; start with LoadADL"
            raise InputError(f"unknown name {quoted(name)}. Names defined so far: {known}.")
        return self._things[name]

    def _trained(self, name: str) -> Trained:
        thing = self._named(name)
        if isinstance(thing, DTree):
            raise InputError(f"{name} is a DTREE, and this command needs an ALN.")
        if isinstance(thing, Definition):
            raise InputError(f"{name} is untrained. Call {name}.Train first.")
        return thing

    def _solved(self, name: str, variable: Token) -> Network:
        network = self._trained(name).network
        return network.solved_for(whole(variable, "the variable", 1, len(network.variables.names)) - 1)
