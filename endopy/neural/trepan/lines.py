"""Text files of fields that are separated by white space, and errors that name a file and a line."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from endopy._utils.errors import InputError
from endopy._utils.phrases import quoted


class Line(NamedTuple):
    """A line that is not blank."""

    path: Path
    number: int
    text: str

    @property
    def fields(self) -> list[str]:
        return self.text.split()

    def error(self, cause: object) -> InputError:
        return InputError(f"{self.path}, line {self.number}: {cause}")

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Name this line in any mistake of the block."""
        try:
            yield
        except OSError as error:
            if error.filename is None:
                raise
            raise self.error(f"{error.filename}: {error.strerror}") from error
        except InputError as error:
            raise self.error(error) from error


def read_lines(path: Path) -> list[Line]:
    """The lines of a file that must hold some."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = Line(path, error.object.count(b"\n", 0, error.start) + 1, "")
        raise line.error("this is not UTF-8 text. Save the file as UTF-8.") from error
    lines = [Line(path, number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    if not lines:
        raise Line(path, 1, "").error("the file is empty.")
    return lines


def number(field: str) -> float:
    try:
        value = float(field)
    except ValueError:
        value = math.nan
    if not math.isfinite(value) or "_" in field:
        hint = " Use a decimal point, and only white space between fields." if "," in field else ""
        raise InputError(f"{quoted(field)} is not a finite number.{hint}")
    return value


def count(field: str, what: str, least: int = 1) -> int:
    if not (field.isdecimal() and len(field) < 19 and int(field) >= least):
        raise InputError(f"{what} must be a whole number of {least} or more, not {quoted(field)}.")
    return int(field)
