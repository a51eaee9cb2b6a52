"""The DTREE text format, in both directions."""

import json
import math
import re
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from lark import Token

from endopy._utils.phrases import quoted
from endopy.neural.aln.expression import MAX, MIN, Expression, Gate, spelled
from endopy.neural.aln.surface import Layout, Nodes, Pieces, Variables, unused
from endopy.neural.aln.syntax import MAX_CELLS, Builder, Fault, parse, real, whole

# A variable that `dtr_text` had to rename, with its real name as a JSON string.
_RENAMED = re.compile(
    r'^(x\d+_*) : \[[^]\n]*\]; // ("(?:[ !#-\[\]-~]|\\["\\bfnrt]|\\u[0-9a-f]{4})*")\s*$', re.M
)


class _Section(NamedTuple):
    size: Token
    entries: list[Any]

    def checked(self, what: str) -> list[Any]:
        if whole(self.size, f"the number of {what}s", 1) != len(self.entries):
            raise Fault(self.size.line, f"{self.size} {what}s are announced, but {len(self.entries)} follow.")
        return self.entries

    def ordered(self, what: str) -> list[Any]:
        """The entries by their index, which each of them starts with."""
        found: dict[int, Any] = {}
        for entry in self.checked(what):
            index = whole(entry[0], f"the index of a {what}", 0, len(self.entries) - 1)
            if found.setdefault(index, entry) is not entry:
                raise Fault(entry[0].line, f"{what} {index} is repeated.")
        return [found[index] for index in range(len(found))]


class _Dtr(Builder):
    def version(self, parts: list[Token]) -> None:
        if not 1 <= real(parts[0]) <= 1.5:
            raise Fault(parts[0].line, f"version {quoted(parts[0])} cannot be read; 1.0 to 1.5 can.")

    def variables(self, parts: list[Any]) -> _Section:
        return _Section(parts[0], parts[1:])

    def start(self, parts: list[Any]) -> list[Any]:
        return parts

    def minimum(self, parts: list[Any]) -> Gate:
        return Gate(MIN, tuple(parts))

    def maximum(self, parts: list[Any]) -> Gate:
        return Gate(MAX, tuple(parts))

    forms = blocks = nodes = variables
    output = variable = form = term = block = node = start


def parse_dtr(text: str) -> Layout:
    """Read and check a DTREE."""
    _, declared, (output,), forms, blocks, nodes = parse("dtr", _Dtr, text)
    variables, places = _variables(declared, output)
    if len(forms.entries) * len(places) > MAX_CELLS:
        raise Fault(forms.size.line, f"linear forms times variables must not exceed {MAX_CELLS:,}.")
    solved = [_piece(form, variables, places) for form in forms.ordered("linear form")]
    pieces = Pieces(*(np.array(part) for part in zip(*solved, strict=True)))
    trees = [_expression(tree, len(solved)) for _, tree in blocks.ordered("block")]
    links = _nodes(nodes.ordered("node"), variables, places, len(trees))
    return Layout(_with_real_names(variables, text), pieces, trees, links)


def _with_real_names(variables: Variables, text: str) -> Variables:
    real_names = {name: json.loads(given) for name, given in _RENAMED.findall(text)}
    names = tuple(real_names.get(name, name) for name in variables.names)
    variables = replace(variables, names=names if len(set(names)) == len(names) else variables.names)
    return replace(variables, named=not all(map(variables.is_numbered, variables.inputs)))


def _variables(section: _Section, output: Token) -> tuple[Variables, dict[str, int]]:
    whole(section.size, "the number of variables", 2)
    places: dict[str, int] = {}
    for name, low, high in section.checked("variable"):
        if name in places:
            raise Fault(name.line, f"the variable {quoted(name)} is repeated.")
        if real(low) >= real(high):
            raise Fault(name.line, f"the range of {quoted(name)} must have its min below its max.")
        places[str(name)] = len(places)
    low, high = np.array([(float(low), float(high)) for _, low, high in section.entries]).T
    return Variables(tuple(places), low, high, _place(output, places)), places


def _place(name: Token, places: dict[str, int]) -> int:
    if name not in places:
        raise Fault(name.line, f"unknown variable {quoted(name)}.")
    return places[name]


def _piece(
    form: list[Any], variables: Variables, places: dict[str, int]
) -> tuple[np.ndarray, np.ndarray, float]:
    """A linear form, solved for the output."""
    weights, centroid = np.zeros((2, len(places)))
    seen = set()
    for join, (weight, name, sign, centre) in zip(["+", *form[2::2]], form[1::2], strict=True):
        if (place := _place(name, places)) in seen:
            raise Fault(name.line, f"{quoted(name)} appears twice in this linear form.")
        seen.add(place)
        weights[place] = real(weight) if join == "+" else -real(weight)
        centroid[place] = real(centre) if sign == "-" else -real(centre)
    with np.errstate(all="ignore"):
        slopes = weights[variables.inputs] / -weights[variables.output]
    if not np.isfinite(slopes).all():
        raise Fault(form[0].line, "the output's weight in this linear form is 0, or too close to it.")
    return slopes, centroid[variables.inputs], centroid[variables.output]


def _expression(tree: Any, n_forms: int) -> Expression:
    if isinstance(tree, Gate):
        return Gate(tree.sign, tuple(_expression(child, n_forms) for child in tree.children))
    return whole(tree, "a block's linear form", 0, n_forms - 1)


def _nodes(entries: list[Any], variables: Variables, places: dict[str, int], n_blocks: int) -> Nodes:
    nodes = Nodes(np.zeros((len(entries), 3), np.uint32), np.zeros(len(entries)))
    for index, (_, *parts) in enumerate(entries):
        if len(parts) == 1:
            nodes.links[index, 0] = whole(parts[0], "a node's block", 0, n_blocks - 1)
            continue
        name, threshold, *children = parts
        if (place := _place(name, places)) == variables.output:
            raise Fault(name.line, f"a node cannot test the output, {quoted(name)}.")
        if not variables.low[place] <= real(threshold) <= variables.high[place]:
            raise Fault(
                name.line, f"the threshold {quoted(threshold)} is outside the range of {quoted(name)}."
            )
        first, second = (whole(child, "a node's child", 0, len(entries) - 1) for child in children)
        if min(first, second) <= index:
            raise Fault(
                name.line, f"the children of node {index} must have larger indices, to rule out cycles."
            )
        nodes.links[index] = place - (place > variables.output), first, second
        nodes.thresholds[index] = real(threshold)
    return nodes


def _identifiers(names: tuple[str, ...]) -> list[str]:
    """The user's names where the format allows them. `OUTPUT` would end the list of variables."""
    valid = frozenset(
        n for n in names if re.fullmatch(r"[A-Za-z_]\w*", n, re.ASCII) and n.upper() != "OUTPUT"
    )
    return [name if name in valid else unused(f"x{j}", valid) for j, name in enumerate(names)]


def _signed(value: float) -> str:
    return f"{'-' if math.copysign(1, value) < 0 else '+'} {abs(value):.17g}"


def dtr_text(layout: Layout) -> str:
    """Write a DTREE so that it reads back exactly. A name that had to be replaced goes in a comment."""
    variables, pieces, blocks, nodes = layout
    names, output = _identifiers(variables.names), variables.output
    lines = ["VERSION = 1.0;", f"VARIABLES = {len(names)};"]
    for name, given, low, high in zip(names, variables.names, variables.low, variables.high, strict=True):
        lines.append(f"{name} : [{low:.17g}, {high:.17g}];" + (f" // {json.dumps(given)}" * (given != name)))
    lines += [f"OUTPUT = {names[output]};", f"LINEARFORMS = {len(pieces.heights)};"]
    for index, (weights, centroid) in enumerate(zip(*pieces.forms(output), strict=True)):
        terms = (
            f"{_signed(w)} ({x} {_signed(-c)})" for w, x, c in zip(weights, names, centroid, strict=True)
        )
        lines.append(f"{index} : {next(terms).replace(' ', '', 1).lstrip('+')} {' '.join(terms)};")
    lines.append(f"BLOCKS = {len(blocks)};")
    lines += [f"{index} : {spelled(block)};" for index, block in enumerate(blocks)]
    lines.append(f"DTREE = {len(nodes.links)};")
    for index, ((what, first, second), threshold) in enumerate(zip(*nodes, strict=True)):
        if first:
            lines.append(
                f"{index} : ({names[variables.inputs[what]]} <= {threshold:.17g}) ? {first} : {second};"
            )
        else:
            lines.append(f"{index} : block {what};")
    return "\n".join(lines) + "\n"
