"""Reading the ALN Definition Language."""

from typing import Any

from lark import Token

from endopy._utils.phrases import quoted
from endopy.neural.aln.definition import (
    MAX_VARIABLES,
    Body,
    Branch,
    Declared,
    Definition,
    Library,
    Settings,
    Use,
)
from endopy.neural.aln.expression import MAX, MIN
from endopy.neural.aln.syntax import Builder, Fault, parse, real, whole


def _branch(sign: int, items: list[Any]) -> Branch:
    return Branch(sign, tuple(Use(str(i), i.line) if isinstance(i, Token) else i for i in items))


class _Adl(Builder):
    def start(self, bodies: list[Any]) -> list[Any]:
        return bodies

    def aln(self, parts: list[Any]) -> tuple[Body, tuple[int, int]]:
        name, count, output, body = parts
        n_variables = whole(count, "the number of variables", 2, MAX_VARIABLES)
        shape = n_variables, whole(output, "the output variable", 1, n_variables) - 1
        return self.subaln([name, body])[0], shape

    def subaln(self, parts: list[Any]) -> tuple[Body, None]:
        name, (tree, declared) = parts
        return Body(str(name), tree, declared, name.line), None

    def body(self, parts: list[Any]) -> tuple[Branch, dict[int, Declared]]:
        declared: dict[int, Declared] = {}
        for variable, block in (part for part in parts if not isinstance(part, Branch)):
            if declared.setdefault(variable, block) is not block:
                raise Fault(block.line, f"{block.label} is repeated; put its settings in one var block.")
        return next(part for part in parts if isinstance(part, Branch)), declared

    def var(self, parts: list[Any]) -> tuple[int, Declared]:
        number = whole(parts[0], "a variable number", 1, MAX_VARIABLES)
        given: dict[str, float] = {}
        for key, value in parts[1:]:
            if key.lower() not in Settings._fields:
                raise Fault(key.line, f"unknown setting {quoted(key)}; use {', '.join(Settings._fields)}.")
            if key.lower() in given:
                raise Fault(key.line, f"{key} is repeated for variable {number}.")
            given[key.lower()] = real(value)
            if cause := Settings(**given).contradiction():
                raise Fault(key.line, f"for variable {number}, {cause}.")
        return number - 1, Declared(Settings(**given), f"variable {number}", parts[0].line)

    def setting(self, parts: list[Token]) -> list[Token]:
        return parts

    def minimum(self, items: list[Any]) -> Branch:
        return _branch(MIN, items)

    def maximum(self, items: list[Any]) -> Branch:
        return _branch(MAX, items)

    def count(self, parts: list[Token]) -> Use:
        return Use(whole(parts[0], "a count of pieces", 1), parts[0].line)


def parse_tree(text: str) -> Branch:
    """Read a tree alone, such as `OR(AND(4), 3)`."""
    return parse("adl", _Adl, text, "gate")


def parse_adl(text: str) -> dict[str, Definition]:
    """Read every ALN of a text, by name."""
    bodies = parse("adl", _Adl, text)
    seen: dict[str, Body] = {}
    for body, _ in bodies:
        if (first := seen.setdefault(body.name, body)) is not body:
            raise Fault(body.line, f"the name {quoted(body.name)} is repeated from line {first.line}.")
    library = Library({body.name: body for body, shape in bodies if not shape})
    definitions = {body.name: library.define(body, *shape) for body, shape in bodies if shape}
    if not definitions:
        raise Fault(1, "no ALN is defined. A definition starts like: ALN name(2, 2) {")
    return definitions
