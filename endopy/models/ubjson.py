"""A decoder for the Universal Binary JSON that XGBoost writes."""

import struct
from typing import Any

import numpy as np

_FORMATS = {"i": ">b", "U": ">B", "I": ">h", "l": ">i", "L": ">q", "d": ">f", "D": ">d"}
_NUMBERS = {ord(marker): struct.Struct(code) for marker, code in _FORMATS.items()}
_DTYPES = {ord(marker): np.dtype(code) for marker, code in _FORMATS.items()}
_CONSTANTS = {ord("Z"): None, ord("T"): True, ord("F"): False}
_OBJECT, _OBJECT_END, _ARRAY, _ARRAY_END, _TYPED, _COUNTED, _STRING = b"{}[]$#S"


def loads(data: bytes) -> Any:
    """Decode `data`; typed arrays are read-only NumPy views of it."""
    try:
        return _value(data, 0)[0]
    except (struct.error, IndexError) as error:
        raise ValueError("it ends early") from error


def _length(data: bytes, at: int) -> tuple[int, int]:
    number = _NUMBERS[data[at]]
    (length,) = number.unpack_from(data, at + 1)
    if not 0 <= length <= len(data) - at:
        raise ValueError("it ends early")
    return length, at + 1 + number.size


def _value(data: bytes, at: int) -> tuple[Any, int]:
    marker = data[at]
    at += 1
    if marker == _ARRAY:
        return _array(data, at)
    if marker == _OBJECT:
        members = {}
        while data[at] != _OBJECT_END:
            length, at = _length(data, at)
            key = data[at : at + length].decode()
            members[key], at = _value(data, at + length)
        return members, at + 1
    if marker == _STRING:
        length, at = _length(data, at)
        return data[at : at + length].decode(), at + length
    if marker in _CONSTANTS:
        return _CONSTANTS[marker], at
    number = _NUMBERS[marker]
    return number.unpack_from(data, at)[0], at + number.size


def _array(data: bytes, at: int) -> tuple[Any, int]:
    if data[at] == _TYPED:
        dtype = _DTYPES[data[at + 1]]
        length, at = _length(data, at + 3)
        return np.frombuffer(data, dtype, length, at), at + length * dtype.itemsize
    length = None
    if data[at] == _COUNTED:
        length, at = _length(data, at + 1)
    items: list[Any] = []
    while data[at] != _ARRAY_END if length is None else len(items) < length:
        item, at = _value(data, at)
        items.append(item)
    return items, at + (length is None)
