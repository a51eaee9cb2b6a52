"""The two dialects of a `.net` file."""

from collections import deque
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import numpy as np

from endopy._utils.phrases import quoted
from endopy.neural.trepan.lines import Line, count, read_lines

MAX_PDP_UNITS = 10_000
_DEFINITIONS = ("ninputs", "noutputs", "nhiddenlayers", "nunits")


class Topology(NamedTuple):
    """Units are numbered from 0, inputs first and outputs last.

    Attributes
    ----------
    stages
        Runs of units that can be computed together, each with the run of units that may send to it.
    links
        Receivers by senders. None if every stage is fully connected to its senders.
    """

    n_inputs: int
    n_outputs: int
    stages: list[tuple[range, range]]
    links: np.ndarray | None = None

    @property
    def n_units(self) -> int:
        return self.stages[-1][0].stop

    @property
    def n_weights(self) -> int:
        if self.links is None:
            return sum(len(receivers) * len(senders) for receivers, senders in self.stages)
        return int(np.count_nonzero(self.links))


class _Words:
    """The fields of a file in lower case, whatever lines they are on."""

    def __init__(self, path: Path) -> None:
        self.left = deque((line, field.lower()) for line in read_lines(path) for field in line.fields)
        self.line: Line = self.left[0][0]

    def take(self, wanted: str) -> str:
        if not self.left:
            raise self.line.error(f"the file ends where {wanted} should follow.")
        self.line, field = self.left.popleft()
        return field

    def count(self, what: str, least: int = 1) -> int:
        field = self.take(what)
        with self.line.blamed():
            return count(field, what, least)


def _definitions(words: _Words) -> tuple[dict[str, int], list[int]]:
    """The numbers by name, and the widths of the hidden layers."""
    if (first := words.take("'definitions:'")) != "definitions:":
        raise words.line.error(f"a network file starts with 'definitions:', not {quoted(first)}.")
    numbers, hidden = {}, []
    while (name := words.take("'end'")) != "end":
        if name not in _DEFINITIONS:
            raise words.line.error(f"expected {', '.join(_DEFINITIONS)} or end, not {quoted(name)}.")
        if name in numbers:
            raise words.line.error(f"{name} is defined twice.")
        numbers[name] = words.count(name, least=0 if name == "nhiddenlayers" else 1)
        if name == "nhiddenlayers":
            hidden = [words.count(f"the width of hidden layer {i + 1}") for i in range(numbers[name])]
    for name in ("ninputs", "noutputs"):
        if name not in numbers:
            raise words.line.error(f"the definitions lack {name}.")
    if "nhiddenlayers" not in numbers and "nunits" not in numbers:
        raise words.line.error("the definitions need nhiddenlayers (layered) or nunits (PDP).")
    return numbers, hidden


def _block(words: _Words, mark: str, links: np.ndarray, n_inputs: int) -> None:
    """Enter one `%c r nr s ns` block in `links`."""
    if not mark.startswith("%") or len(mark) > 2:
        raise words.line.error(f"expected a block such as '%r 2 2 0 2', or end, not {quoted(mark)}.")
    receiver, n_receivers = words.count("the first receiver", 0), words.count("the number of receivers")
    sender, n_senders = words.count("the first sender", 0), words.count("the number of senders")
    if receiver < n_inputs or receiver + n_receivers > len(links):
        raise words.line.error(f"the receivers must lie among the units {n_inputs} to {len(links) - 1}.")
    if sender + n_senders > receiver:
        raise words.line.error("every sender must come before every receiver of its block.")
    block = links[receiver : receiver + n_receivers, sender : sender + n_senders]
    if block.any():
        raise words.line.error("this block repeats a link of an earlier one.")
    block[:] = True
    letters = block.size if mark == "%" else 0
    while letters > 0:
        row = words.take("a row of letters")
        letters -= len(row)
        if letters < 0 or not row.replace(".", "r").isalpha():
            raise words.line.error(f"a bare % block needs {n_receivers} rows of {n_senders} letters.")


def _pdp_links(words: _Words, n_units: int, n_inputs: int) -> np.ndarray:
    links = np.zeros((n_units, n_units), bool)
    while words.left:
        section = words.take("a section")
        if section not in ("network:", "constraints:", "biases:"):
            raise words.line.error(f"expected network:, constraints: or biases:, not {quoted(section)}.")
        while (word := words.take("'end'")) != "end":
            if section == "network:":
                _block(words, word, links, n_inputs)
    if not links.any():
        raise words.line.error("nunits is defined, but no 'network:' section gives the links.")
    return links


def _stages(links: np.ndarray, n_inputs: int, n_outputs: int) -> list[tuple[range, range]]:
    starts = [n_inputs]
    for unit in range(n_inputs + 1, len(links)):
        if unit == len(links) - n_outputs or links[unit, starts[-1] :].any():
            starts.append(unit)
    return [(range(a, b), range(a)) for a, b in zip(starts, [*starts[1:], len(links)], strict=True)]


def read_topology(path: Path) -> Topology:
    """Read the layered dialect, which has `nhiddenlayers`, or the PDP dialect, which has `nunits`."""
    words = _Words(path)
    numbers, hidden = _definitions(words)
    n_inputs, n_outputs = numbers["ninputs"], numbers["noutputs"]
    if "nhiddenlayers" in numbers:
        ends = list(accumulate([0, n_inputs, *hidden, n_outputs]))
        if numbers.get("nunits", ends[-1]) != ends[-1]:
            raise words.line.error(f"nunits is {numbers['nunits']}, but the layers hold {ends[-1]} units.")
        if words.left:
            extra = words.take("nothing")
            raise words.line.error(f"a layered network file stops at 'end', but {quoted(extra)} follows.")
        stages = [(range(b, c), range(a, b)) for a, b, c in zip(ends, ends[1:], ends[2:], strict=False)]
        return Topology(n_inputs, n_outputs, stages)
    if not n_inputs + n_outputs <= numbers["nunits"] <= MAX_PDP_UNITS:
        raise words.line.error(f"nunits must be from ninputs + noutputs to {MAX_PDP_UNITS:,}.")
    links = _pdp_links(words, numbers["nunits"], n_inputs)
    return Topology(n_inputs, n_outputs, _stages(links, n_inputs, n_outputs), links)
