"""Checked access to the decoded content of a model file.

Whatever a damaged file may hold ends here in a `DamagedError`, so any other exception in a reader is a bug.
"""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from endopy._utils.damage import DamagedError, expect

ARRAY = (list, np.ndarray)
_REQUIRED = object()


def parse_json(text: str | bytes) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise DamagedError(f"it is not whole JSON ({error})") from error


def decode(raw: bytes) -> str:
    try:
        return raw.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise DamagedError("its text is not UTF-8") from error


def member(document: Any, path: str, kind: Any = dict, default: Any = _REQUIRED) -> Any:
    """The value at a `path` of keys joined by dots, which must be of `kind`. A null counts as absent."""
    for key in path.split("."):
        if not isinstance(document, dict):
            raise DamagedError(f"it lacks the part {path!r}")
        if (document := document.get(key)) is None:
            if default is _REQUIRED:
                raise DamagedError(f"it lacks the part {path!r}")
            return default
    if not isinstance(document, kind):
        raise DamagedError(f"its part {path!r} is of the wrong kind")
    return document


def number(value: Any, kind: type = float) -> Any:
    """A number, or the text of one, as an `int` or a `float`."""
    try:
        return kind(value)
    except (ValueError, TypeError, OverflowError) as error:
        raise DamagedError(f"it has {str(value)[:20]!r} in place of a number") from error


def numbers(values: Any, dtype: Any) -> np.ndarray:
    """A list of numbers, or of their texts, as a flat array."""
    try:
        array = np.asarray(values, dtype)
    except (ValueError, TypeError, OverflowError) as error:
        raise DamagedError("a list of numbers holds something else") from error
    expect(array.ndim == 1, "a list of numbers holds something else")
    return array


def labels(values: Any) -> tuple[Any, ...]:
    """A list of names, categories or classes."""
    sound = isinstance(values, list) and all(isinstance(label, str | int | float) for label in values)
    expect(sound, "a list of labels holds something else")
    return tuple(values)


def entry(items: Sequence[Any] | np.ndarray, place: int) -> Any:
    """`items[place]`, for a `place` that the file gives."""
    expect(0 <= place < len(items), "it refers to an entry that is not there")
    return items[place]


def same_length(*arrays: Any) -> None:
    expect(len({len(array) for array in arrays}) == 1, "the arrays of its trees differ in length")
