"""The shell's data files: rows of numbers, with white space or commas between them."""

import math
import re
from collections.abc import Collection
from pathlib import Path

import numpy as np

from endopy._utils.atomic import replacing
from endopy._utils.phrases import quoted
from endopy.neural.aln.syntax import Fault, read_text, reading

_ROWS_AT_ONCE = 10_000


def read_rows(path: Path, widths: Collection[int]) -> np.ndarray:
    """The rows of a file. All have the same width, which is one of `widths`."""
    text = re.sub("//.*", "", read_text(path).removesuffix("\x1a"))
    text = re.sub(r'"(?<![^\s,]")([-+.\w]+)"(?![^\s,])', r"\1", text)
    with reading(path):
        return _rows(text.split("\n"), widths)


def _rows(lines: list[str], widths: Collection[int]) -> np.ndarray:
    rows = []
    for number, line in enumerate(lines, 1):
        if line.replace(",", "").strip():
            rows.append(_row(line, number))
            if len(rows[-1]) not in widths:
                wanted = " or ".join(map(str, sorted(widths)))
                raise Fault(number, f"expected {wanted} numbers in a row, found {len(rows[-1])}.")
            widths = [len(rows[-1])]
    if not rows:
        raise Fault(1, "the file has no rows.")
    return np.array(rows)


def _row(line: str, number: int) -> list[float]:
    if ";" in line:
        raise Fault(number, "numbers must be separated by white space or commas, not semicolons.")
    cells = [cell.split() for cell in line.split(",")]
    row = [_value(word, number) for cell in cells for word in cell]
    if not all(cells):
        raise Fault(number, "a value is missing next to a comma. Fill it in, or remove the comma.")
    if len(row) > len(cells) and (pair := re.search("[0-9],[0-9]", line)):
        raise Fault(
            number, f"{quoted(pair[0])} may hold a decimal comma. Use points, and one kind of separator."
        )
    return row


def _value(word: str, number: int) -> float:
    try:
        value = float(word.replace("_", " "))
    except ValueError:
        raise Fault(number, f"{quoted(word)} is not a number. A heading needs // in front of it.") from None
    if not math.isfinite(value):
        raise Fault(number, f"{quoted(word)} is a missing or infinite value.")
    return value


def write_rows(path: Path, rows: np.ndarray) -> None:
    """Write each number with the fewest digits that read back exactly."""
    with replacing(path) as file:
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            lines = (" ".join(map(repr, row)) + "\n" for row in rows[start : start + _ROWS_AT_ONCE].tolist())
            file.write("".join(lines).encode())
