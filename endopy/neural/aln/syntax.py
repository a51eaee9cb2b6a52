"""What the file formats share: reading, parsing, limits, and errors that say where."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedCharacters, UnexpectedToken
from lark.lark import PostLex

from endopy._utils.errors import InputError
from endopy._utils.phrases import quoted

MAX_NESTING = 100
MAX_CELLS = 10_000_000
_TERMINALS = {
    "NAME": "a name",
    "NUMBER": "a number",
    "SIGN": "a sign",
    "PATH": "a file name in double quotes",
    "_NL": "the end of the line",
    "$END": "the end of the text",
}


class Fault(InputError):
    """A mistake on a line of some text. An option given in Python, or a field of JSON, has no line."""

    def __init__(self, line: int | None, cause: str) -> None:
        super().__init__(line, cause)
        self.line, self.cause = line, cause

    def __str__(self) -> str:
        return f"line {self.line}: {self.cause}" if self.line else self.cause


@contextmanager
def reading(source: object) -> Iterator[None]:
    """Name `source` in any fault that the block raises."""
    try:
        yield
    except Fault as fault:
        raise InputError(f"{source}{', ' if fault.line else ': '}{fault}") from None


def read_text(path: Path) -> str:
    """A file's text. Bytes that are not UTF-8 do no harm in a comment, and are a syntax error elsewhere."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a regular file.")
    text = path.read_text("utf-8-sig", errors="replace")
    if "\0" in text:
        with reading(path):
            raise Fault(line_at(text, text.index("\0")), "this is not UTF-8 text. Save the file as UTF-8.")
    return text


def line_at(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1


def real(token: Token) -> float:
    value = float(token)
    if not math.isfinite(value):
        raise Fault(token.line, f"the number {quoted(token)} is too large.")
    return value


def whole(token: Token, what: str, least: int = 0, most: int = 2**53) -> int:
    value = float(token)
    if not (least <= value <= most and value.is_integer()):
        span = f"of at least {least}" if most == 2**53 and value < most else f"from {least} to {most}"
        raise Fault(token.line, f"{what} must be a whole number {span}, not {quoted(token)}.")
    return int(value)


class Builder(Transformer):
    """Builds values while a text is parsed, with one method for each rule of the grammar."""

    def number(self, parts: list[Token]) -> Token:
        return parts[-1].update(value="".join(parts))


class _NestingLimit(PostLex):
    """Stops at the first bracket that is too deep, however long the rest of the text is."""

    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        depth = 0
        for token in stream:
            depth += (token.type == "LPAR") - (token.type == "RPAR")
            if depth > MAX_NESTING:
                raise Fault(token.line, f"gates are nested more than {MAX_NESTING} deep.")
            yield token


@cache
def _parser(language: str, builder: type[Builder], start: str) -> Lark:
    grammars = files("endopy.neural.aln") / "grammars"
    grammar = "".join((grammars / f"{name}.lark").read_text("utf-8") for name in (language, "tokens"))
    return Lark(
        grammar,
        parser="lalr",
        start=start,
        transformer=builder(),
        postlex=_NestingLimit(),
        g_regex_flags=re.ASCII,
    )


def parse(language: str, builder: type[Builder], text: str, start: str = "start") -> Any:
    """Parse `text` with the grammar of `language`."""
    parser = _parser(language, builder, start)
    try:
        return parser.parse(text)
    except UnexpectedCharacters as error:
        unclosed = {"/*": "this comment is never closed.", '"': "this file name lacks its closing quote."}
        causes = [cause for mark, cause in unclosed.items() if text.startswith(mark, error.pos_in_stream)]
        raise Fault(error.line, causes[0] if causes else f"unexpected character {error.char!r}.") from None
    except UnexpectedToken as error:
        expected = sorted(_described(parser, name) for name in error.accepts or error.expected)
        found = _TERMINALS[error.token.type] if error.token.type in ("$END", "_NL") else quoted(error.token)
        raise Fault(error.line, f"expected {' or '.join(expected)}, found {found}.") from None


def _described(parser: Lark, terminal: str) -> str:
    return _TERMINALS.get(terminal) or repr(parser.get_terminal(terminal).pattern.value)
