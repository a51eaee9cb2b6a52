"""The original's attribute, example and mapping files."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from endopy._utils.errors import InputError
from endopy._utils.phrases import quoted
from endopy.data.table import Table
from endopy.neural.trepan.lines import Line, count, number, read_lines
from endopy.neural.trepan.tree import is_boolean

_BOOLEANS = {"f": 0, "false": 0, "0": 0, "t": 1, "true": 1, "1": 1}


class Attributes(NamedTuple):
    """A table without rows that has the attributes as columns, and the class attribute."""

    columns: Table
    class_name: str
    classes: tuple[Hashable, ...]


class ExampleSet(NamedTuple):
    """Rows, the position of each one's true class, and the line that each came from."""

    table: Table
    truth: np.ndarray
    lines: list[Line]


def _levels(fields: Sequence[str]) -> tuple[Hashable, ...]:
    """The values that a line of an attribute file declares; none for a real attribute."""
    kind, values = "".join(fields[1:2]).upper(), tuple(fields[2:])
    if kind == "V":
        raise InputError("vector-valued classes are not supported. Use a nominal class (N).")
    if kind not in ("B", "N", "R"):
        got = f", not {quoted(fields[1])}" if kind else ""
        raise InputError(f"the name {quoted(fields[0])} must be followed by the type B, N or R{got}.")
    if kind != "N":
        if values:
            raise InputError(f"only a nominal attribute (N) lists values, but {quoted(fields[0])} is {kind}.")
        return (False, True) if kind == "B" else ()
    if len(values) < 2:
        raise InputError(f"the nominal attribute {quoted(fields[0])} needs two values or more.")
    if len({value.casefold() for value in values}) < len(values):
        raise InputError(f"{quoted(fields[0])} lists a value twice (letter case does not count).")
    if "?" in values:
        raise InputError("'?' marks a missing value and cannot be listed as a value.")
    return values


def read_attributes(path: Path) -> Attributes:
    """One attribute a line, and the class last."""
    lines = read_lines(path)
    names: dict[str, str] = {}
    levels = []
    for line in lines:
        with line.blamed():
            levels.append(_levels(line.fields))
            if (name := line.fields[0]).casefold() in names:
                raise InputError(f"the name {quoted(name)} is used twice (letter case does not count).")
            names[name.casefold()] = name
    *inputs, class_name = names.values()
    if not levels[-1]:
        raise lines[-1].error("the last line is the class, which must be nominal (N) or Boolean (B).")
    if not inputs:
        raise lines[-1].error("there is a class but no attribute before it.")
    discrete = {column: labels for column, labels in enumerate(levels[:-1]) if labels}
    return Attributes(Table(tuple(inputs), np.empty((0, len(inputs))), discrete), class_name, levels[-1])


def _reader(name: str, levels: Sequence[Hashable], may_be_missing: bool = True) -> Callable[[str], float]:
    """What turns a field of one attribute into a number or a code."""
    codes = _BOOLEANS if is_boolean(levels) else {str(label).casefold(): i for i, label in enumerate(levels)}

    def read(field: str) -> float:
        if (code := codes.get(field.casefold())) is not None:
            return code
        if field == "?":
            if may_be_missing:
                return np.nan
            raise InputError("the class cannot be missing ('?').")
        if levels:
            allowed = " ".join(list(codes)[:12]) + " ..." * (len(codes) > 12)
            raise InputError(f"{quoted(field)} is not a value of {quoted(name)}, which takes: {allowed}")
        try:
            return number(field)
        except InputError as error:
            raise InputError(f"{quoted(name)} is real, but {error}") from error

    return read


def read_examples(paths: Sequence[Path], attributes: Attributes) -> ExampleSet:
    """One example a line: its name, its values and its class."""
    columns = attributes.columns
    readers = [_reader(name, columns.levels.get(j, ())) for j, name in enumerate(columns.names)]
    readers.append(_reader(attributes.class_name, attributes.classes, may_be_missing=False))
    lines = [line for path in paths for line in read_lines(path)]
    rows = []
    for line in lines:
        if len(fields := line.fields) != len(readers) + 1:
            raise line.error(
                f"expected {len(readers) + 1} fields separated by white space (a name, "
                f"{len(columns.names)} values and the class) but found {len(fields)}."
            )
        with line.blamed():
            rows.append([read(field) for read, field in zip(readers, fields[1:], strict=True)])
    cells = np.array(rows, float, order="F")
    return ExampleSet(
        Table(columns.names, cells[:, :-1], columns.levels), cells[:, -1].astype(np.intp), lines
    )


def read_mappings(path: Path, columns: Table) -> dict[int, np.ndarray]:
    """By nominal column, the network inputs of each of its values."""
    positions = {name.casefold(): j for j, name in enumerate(columns.names)}
    mappings = {}
    for line in read_lines(path):
        with line.blamed():
            name, *fields = line.fields
            column = positions.get(name.casefold(), -1)
            if not (levels := columns.levels.get(column, ())) or is_boolean(levels):
                raise InputError(f"{quoted(name)} is not a nominal attribute.")
            if column in mappings:
                raise InputError(f"{quoted(name)} is mapped twice.")
            width = count("".join(fields[:1]), "the width")
            if len(fields) - 1 != width * len(levels):
                raise InputError(
                    f"{quoted(name)} has {len(levels)} values, so a width of {width} needs "
                    f"{width * len(levels)} numbers, not {len(fields) - 1}."
                )
            mappings[column] = np.array([number(field) for field in fields[1:]]).reshape(-1, width)
    return mappings


class Encoder:
    """Turns rows into a network's inputs."""

    def __init__(self, columns: Table, mappings: Mapping[int, np.ndarray]) -> None:
        self._mappings = mappings
        self._one_hot = {j for j, levels in columns.levels.items() if not is_boolean(levels)} - set(mappings)
        widths = {j: len(columns.levels[j]) for j in self._one_hot} | {
            j: m.shape[1] for j, m in mappings.items()
        }
        self._widths = [widths.get(j, 1) for j in range(len(columns.names))]
        self.n_inputs = sum(self._widths)

    def inputs(self, table: Table) -> np.ndarray:
        """Rows by inputs. No real cell may be missing."""
        units = np.empty((self.n_inputs, table.n_rows))
        start = 0
        for j, (cells, width) in enumerate(zip(table.cells.T, self._widths, strict=True)):
            own, start = units[start : start + width], start + width
            if j in self._mappings:
                own[:] = self._mappings[j].T[:, np.nan_to_num(cells).astype(np.intp)]
            else:
                own[:] = cells == np.arange(width)[:, None] if j in self._one_hot else cells
            if (missing := np.isnan(cells)).any():
                own[:, missing] = 1 / width if j in self._one_hot or j in self._mappings else 0.5
        return units.T
