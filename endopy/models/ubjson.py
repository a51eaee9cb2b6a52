"""A decoder for the Universal Binary JSON that XGBoost writes.

It is written by hand to give typed arrays as NumPy views of the bytes, which is four times as fast as the JSON route.
"""

import struct
from typing import Any

import numpy as np

from endopy._utils.damage import DamagedError
from endopy._utils.errors import InputError
from endopy.models.nodes import ModelError

MAX_VALUES = 4_000_000  # A typed array counts as one value, and a tree as about 20.

_FORMATS = {"i": ">b", "U": ">B", "I": ">h", "l": ">i", "L": ">q", "d": ">f", "D": ">d"}
_NUMBERS = {ord(marker): struct.Struct(code) for marker, code in _FORMATS.items()}
_DTYPES = {ord(marker): np.dtype(code) for marker, code in _FORMATS.items()}
_CONSTANTS = {ord("Z"): None, ord("T"): True, ord("F"): False}
_OBJECT, _OBJECT_END, _ARRAY, _ARRAY_END, _TYPED, _COUNTED, _STRING = b"{}[]$#S"


def loads(data: bytes) -> Any:
    """Decode `data`; typed arrays are read-only NumPy views of it."""
    try:
        return _Decoder(data).value(0)[0]
    except (struct.error, LookupError, ValueError, RecursionError) as error:
        if isinstance(error, InputError):
            raise
        raise DamagedError("it is not whole UBJSON") from error


class _Decoder:
    """Each method takes a place in `data`, and gives what is there and the place after it."""

    def __init__(self, data: bytes) -> None:
        self.data, self.values = data, 0

    def length(self, at: int) -> tuple[int, int]:
        number = _NUMBERS[self.data[at]]
        (length,) = number.unpack_from(self.data, at + 1)
        if not isinstance(length, int) or not 0 <= length <= len(self.data) - at:
            raise DamagedError("it ends early")
        return length, at + 1 + number.size

    def text(self, at: int) -> tuple[str, int]:
        length, at = self.length(at)
        return self.data[at : at + length].decode(), at + length

    def value(self, at: int) -> tuple[Any, int]:
        self.values += 1
        if self.values > MAX_VALUES:
            raise ModelError(f"The model is past the limit of {MAX_VALUES:,} values. Save fewer trees.")
        marker = self.data[at]
        at += 1
        if marker == _ARRAY:
            return self.array(at)
        if marker == _OBJECT:
            members = {}
            while self.data[at] != _OBJECT_END:
                key, at = self.text(at)
                members[key], at = self.value(at)
            return members, at + 1
        if marker == _STRING:
            return self.text(at)
        if marker in _CONSTANTS:
            return _CONSTANTS[marker], at
        number = _NUMBERS[marker]
        return number.unpack_from(self.data, at)[0], at + number.size

    def array(self, at: int) -> tuple[Any, int]:
        data = self.data
        if data[at] == _TYPED:
            dtype = _DTYPES[data[at + 1]]
            count, at = self.length(at + 3)
            return np.frombuffer(data, dtype, count, at), at + count * dtype.itemsize
        length = None
        if data[at] == _COUNTED:
            length, at = self.length(at + 1)
        items: list[Any] = []
        while data[at] != _ARRAY_END if length is None else len(items) < length:
            item, at = self.value(at)
            items.append(item)
        return items, at + (length is None)
