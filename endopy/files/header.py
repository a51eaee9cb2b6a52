"""Finding the header among the first rows of delimited text."""

import re
from itertools import pairwise, takewhile, zip_longest

from endopy._utils.errors import InputError
from endopy.files.cells import heads_ids
from endopy.files.numbers import NUMBER, is_numeral

Row = list[str]
Column = tuple[str, tuple[str, ...]]
"""A column's name, and its first cells."""


def find_header(rows: list[Row]) -> tuple[int, list[Column]]:
    """The header's position, and the columns under it."""
    position = _position(rows)
    names = rows[position]
    below = [row for row in rows[position + 1 :] if any(row) and not row[0].startswith("#") and row != names]
    names = _aligned(names, below)
    if _is_data(names, below):
        raise InputError("it has no header. Put the column names in a row above the data")
    cells = zip_longest(*below, fillvalue="")
    return position, [(name, next(cells, ())) for name in names]


def _position(rows: list[Row]) -> int:
    """The first row that is about as wide as the table. One that starts with # is a comment or the header."""
    wide = _wide(rows)
    marked = list(takewhile(lambda at: rows[at][0].startswith("#"), wide))
    if len(marked) in (0, len(wide)):
        return wide[0]
    if of_ids := [at for at in marked if heads_ids(rows[at][0]) or rows[at][0] == "#NAME"]:
        return of_ids[-1]
    first, *later = wide[len(marked) :]
    return first if _is_comment(rows[marked[-1]], rows[first], [rows[at] for at in later]) else marked[-1]


def _wide(rows: list[Row]) -> list[int]:
    """The rows that fill over half of the table's width. The header of two columns may name only the second."""
    filled = [len(row) - row.count("") for row in rows]
    if not (counts := sorted(count for count in filled if count > 1)):
        raise InputError(
            "it holds no table of two or more columns. Separate the columns with commas, tabs or semicolons"
        )
    width = counts[3 * len(counts) // 4]
    return [
        at for at, row in enumerate(rows) if 2 * filled[at] > width or (width == len(row) == 2 and row[1])
    ]


def _is_comment(marked: Row, row: Row, below: list[Row]) -> bool:
    """Whether the `row` after one that starts with # is the header."""
    if not row[0] or heads_ids(row[0]) or len(marked) < len(row) - row.count("") - 1:
        return True
    is_data = any(map(is_numeral, row)) or any(map(_recurs, row, zip_longest(*below, fillvalue="")))
    return marked[0].startswith(("# ", "##")) and not is_data


def _aligned(names: Row, below: list[Row]) -> Row:
    """R's write.table gives the row names no header cell, and NumPy's savetxt gives its # one of its own."""
    widths = set(map(len, below))
    if names[0] and widths == {len(names) + 1} and any(row[-1] for row in below):
        return ["", *names]
    return names[1:] if names[0] == "#" and widths == {len(names) - 1} != {1} else names


def _is_data(names: Row, below: list[Row]) -> bool:
    """Whether the supposed header is just another row. A taxonomy may lack its header, and numbers may count up."""
    if max(map(len, below), default=0) != len(names) or _shape(names[1]) == ";":
        return False
    if all(map(NUMBER.fullmatch, names)) and all(float(a) < float(b) for a, b in pairwise(names)):
        return False
    return all(map(_recurs, names, zip_longest(*below, fillvalue="")))


def _recurs(cell: str, below: tuple[str, ...]) -> bool:
    return bool(cell) and _shape(cell) in map(_shape, below)


def _shape(cell: str) -> str:
    """What cells of one column have in common: 0 for a number, ; for a lineage, S0 for S12."""
    if NUMBER.fullmatch(cell.replace(",", ".")):
        return "0"
    return ";" if "__" in cell or cell.count(";") > 1 else re.sub(r"\d+", "0", cell)
