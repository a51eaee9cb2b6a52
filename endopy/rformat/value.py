"""An R value in Python."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from endopy._utils.damage import DamagedError, expect
from endopy._utils.errors import InputError

NA_INTEGER = -(2**31)
_MOST_AXES = 32  # NumPy's own limit is 64.
_LISTS = ("list", "pairlist", "language", "environment")


@dataclass(eq=False, slots=True)
class RValue:
    """An R object with its attributes. R's NULL is None instead.

    The methods that name a kind of content raise a `DamagedError` if the object holds another.

    Attributes
    ----------
    kind
        R's `typeof`: "logical", "integer", "double", "complex", "character", "raw", "list", "symbol",
        "language", "pairlist", "environment", "S4", and others whose content is not kept, such as "closure".
    value
        A flat array for numbers (int32 with `NA_INTEGER` for logical and integer), a list of str and None
        for text, bytes for raw, a list of values for lists, calls and environments, a str for a symbol.
    attributes
        R's attributes by name. They hold the slots of an S4 object.
    """

    kind: str
    value: Any = None
    attributes: dict[str, Any] = field(default_factory=dict)

    def strings(self, attribute: str) -> list[str]:
        """A text attribute such as "names", "class" or "levels"; empty if there is none."""
        found = self.attributes.get(attribute)
        return found.value if found is not None and found.kind == "character" else []

    def get(self, name: str) -> Any:
        """The element of a list called `name`, or None."""
        names = self.strings("names")
        return self.at(names.index(name)) or None if name in names and self.kind in _LISTS else None

    def __getitem__(self, name: str) -> Any:
        found = self.get(name)
        if found is None:
            raise DamagedError(f"it lacks the part {name!r}")
        return found

    def __bool__(self) -> bool:
        return self.kind != "NULL"

    def attribute(self, name: str) -> "RValue":
        """An attribute, or a slot of an S4 object; `NULL` if there is none."""
        found = self.attributes.get(name) or NULL
        return NULL if found.kind == "symbol" and found.value == "\1NULL\1" else found  # An empty slot.

    def part(self, *names: str) -> "RValue":
        """What `object$a$b` is in R: `NULL` if one of the `names` is not there."""
        found = self
        for name in names:
            found = found.get(name) or NULL
        return found

    def at(self, place: int) -> "RValue":
        """An element of a list, counted from 0."""
        expect(self.kind in _LISTS and place < len(self.value), "a list is too short")
        return self.value[place] or NULL

    def elements(self) -> list["RValue"]:
        """The elements of a list; `NULL` has none."""
        expect(not self or self.kind in _LISTS, f"it has a {self.kind} in place of a list")
        return [element or NULL for element in self.value or ()]

    def named(self) -> dict[str, "RValue"]:
        """The elements of a list by their names."""
        return dict(zip(self.strings("names"), self.elements(), strict=False))

    def numbers(self, length: int | None = None) -> np.ndarray:
        """A logical, integer or double vector, which must have `length` if that is given."""
        expect(self.kind in ("logical", "integer", "double"), f"it has a {self.kind} in place of numbers")
        expect(length in (None, len(self.value)), "a vector has the wrong length")
        return self.value

    def count(self) -> int:
        """A single whole number."""
        value = self.numbers(1)[0]
        expect(0 <= value < 2**31, "a count is not one")
        return int(value)

    def is_true(self) -> bool:
        """R's `isTRUE`."""
        return self.kind == "logical" and self.value.tolist() == [1]

    def matrix_columns(self, n_rows: int) -> dict[str, np.ndarray]:
        """The columns of a numeric matrix, by their names or else their numbers from 1."""
        cells, names = self.numbers(), self.attribute("dimnames")
        expect(n_rows and len(cells) % n_rows == 0, "a matrix has the wrong shape")
        own = (names.at(1).texts() if names else []) or map(str, range(1, len(cells) + 1))
        return dict(zip(own, cells.reshape(-1, n_rows), strict=False))

    def labels(self) -> tuple[Any, ...]:
        """The texts or numbers of a vector."""
        return tuple(self.texts() if self.kind in ("NULL", "character") else self.numbers().tolist())

    def by_name(self) -> dict[str, Any]:
        """The texts or numbers of a named vector."""
        return dict(zip(self.strings("names"), self.labels(), strict=False))

    def texts(self) -> list[Any]:
        """A character vector, with None for NA; `NULL` is an empty one."""
        expect(not self or self.kind == "character", f"it has a {self.kind} in place of text")
        return self.value or []

    def text(self) -> str:
        """A symbol's name, or the first string of a character vector."""
        found = [self.value] if self.kind == "symbol" else self.texts()
        expect(found and found[0] is not None, "a name is missing")
        return found[0]

    def to_python(self) -> Any:
        """The nearest plain value.

        A data frame is a `DataFrame`, a factor a `Categorical`, a named list a dict, another list a list,
        and a vector or matrix an array. Logical and integer vectors that hold NA are float, with NaN.
        """
        classes = self.strings("class")
        if "factor" in classes:
            return self._factor("ordered" in classes)
        if self.kind in ("list", "pairlist"):
            items = [None if item is None else item.to_python() for item in self.value]
            names = self.strings("names")
            expect(len(names) in (0, len(items)), "a list and its names differ in length")
            if "data.frame" in classes:
                return _frame(items, names, self.strings("row.names"))
            return dict(zip(names, items, strict=True)) if names else items
        if self.kind in ("logical", "integer", "double", "complex", "character"):
            return self._array()
        return None if self.kind == "environment" else self.value  # An environment may hold itself.

    def _factor(self, ordered: bool) -> pd.Categorical:
        levels, codes = self.strings("levels"), self.numbers()
        codes = np.where(codes == NA_INTEGER, 0, codes)
        is_sound = self.kind == "integer" and ((codes >= 0) & (codes <= len(levels))).all()
        expect(is_sound and len(set(levels)) == len(levels), "a factor differs from its levels")
        known = [level for level in levels if level is not None]
        codes = np.append(-1, pd.Index(known).get_indexer(levels))[codes]
        return pd.Categorical.from_codes(codes, known, ordered=ordered)

    def _array(self) -> np.ndarray:
        array = np.array(self.value, object if self.kind == "character" else None)
        if self.kind in ("logical", "integer") and (array == NA_INTEGER).any():
            array = np.where(array == NA_INTEGER, np.nan, array)
        elif self.kind == "logical":
            array = array.astype(bool)
        if not (dim := self.attribute("dim")):
            return array
        shape = dim.numbers().tolist()
        is_sound = dim.kind == "integer" and 0 < len(shape) <= _MOST_AXES and min(shape) >= 0
        expect(is_sound and math.prod(shape) == len(array), "a matrix has the wrong shape")
        return array.reshape(shape, order="F")


def _frame(columns: list[Any], names: list[str], rows: list[str]) -> pd.DataFrame:
    expect(len(names) == len(columns), "a data frame lacks its names")
    for at, (name, column) in enumerate(zip(names, columns, strict=True)):
        if isinstance(column, np.ndarray) and column.shape[1:] == (1,):  # What R's scale() gives.
            columns[at] = column[:, 0]
        elif not isinstance(column, list) and getattr(column, "ndim", 0) != 1:
            raise InputError(f"The column {name!r} of a data frame is no vector. Drop it, or split it in R.")
    expect(
        len({*map(len, columns), *([len(rows)] if rows else [])}) < 2,
        "a data frame's columns differ in length",
    )
    return pd.DataFrame(dict(enumerate(columns)), index=rows or None).set_axis(names, axis=1)


NULL = RValue("NULL")
"""Stands for R's NULL where an `RValue` is wanted. It is false."""
