"""Values cross between the languages in R's serialization format: exact, and never as code."""

import functools
import struct
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from endopy._utils.errors import InputError
from endopy.rformat.read import read_rds
from endopy.rformat.value import NA_INTEGER, RValue

_HEADER = b"X\n" + struct.pack(">3i", 2, 0x040000, 0x020300)
_NUMBERS = {"logical": (10, ">i4"), "integer": (13, ">i4"), "double": (14, ">f8")}
_CODES = {"character": 16, "list": 19, **{kind: code for kind, (code, _) in _NUMBERS.items()}}
_NULL, _NA_TEXT = struct.pack(">i", 254), struct.pack(">2i", 9, -1)
_TAGGED_SYMBOL = struct.pack(">2i", 2 | 1 << 10, 1)
_IS_OBJECT, _HAS_ATTRIBUTES, _UTF8_TEXT = 1 << 8, 1 << 9, 9 | 1 << 15


def dumps(value: Any) -> bytes:
    """What R's `unserialize` turns into `value`. Of an `RValue`, only the vectors and lists are written."""
    return b"".join([_HEADER, *_chunks(as_r(value))])


def loads(serialized: Any) -> Any:
    """The `RValue` in the bytes that R's `serialize` gave."""
    return read_rds(bytearray(serialized))


def as_r(value: Any) -> RValue | None:
    """A dict becomes a named list, a list a list, a frame a data frame, and an array or a scalar a vector."""
    if value is None or isinstance(value, RValue):
        return value
    if isinstance(value, pd.DataFrame):
        rows = RValue("integer", np.array([NA_INTEGER, -len(value)]))
        columns = [as_r(column) for _, column in value.items()]
        return with_attributes(columns, {"names": _text(value), "class": "data.frame", "row.names": rows})
    if isinstance(value, Mapping):
        return with_attributes(list(value.values()), {"names": _text(value)})
    if isinstance(value, list):
        return RValue("list", [as_r(item) for item in value])
    if isinstance(getattr(value, "dtype", None), pd.CategoricalDtype):
        factor = pd.Categorical(value)
        codes = np.where(factor.codes < 0, NA_INTEGER, factor.codes.astype(np.int64) + 1)
        return with_attributes(codes, {"levels": _text(factor.categories), "class": "factor"})
    array = np.asarray(value)
    kind = {"b": "logical", "i": "integer", "u": "integer", "f": "double"}.get(array.dtype.kind, "character")
    shape = {"dim": RValue("integer", np.array(array.shape))} if array.ndim > 1 else {}
    return RValue(kind, array.ravel("F"), shape)


def with_attributes(value: Any, attributes: Mapping[str, Any]) -> RValue:
    """`value` with R attributes, such as `names` or `class`."""
    bare = as_r(value)
    assert bare is not None
    return RValue(
        bare.kind, bare.value, bare.attributes | {name: as_r(own) for name, own in attributes.items()}
    )


def named(values: Mapping[str, float]) -> RValue:
    """A numeric vector with names."""
    return with_attributes(np.array(list(values.values()), float), {"names": _text(values)})


def _text(labels: Any) -> np.ndarray:
    return np.array([str(label) for label in labels], object)


def _chunks(value: RValue | None) -> Iterator[bytes]:
    if value is None or value.kind not in _CODES:
        yield _NULL
        return
    attributes = {name: own for name, own in value.attributes.items() if own and own.kind in _CODES}
    flags = _CODES[value.kind] | _HAS_ATTRIBUTES * bool(attributes) | _IS_OBJECT * ("class" in attributes)
    yield struct.pack(">2i", flags, len(value.value))
    if value.kind == "list":
        for item in value.value:
            yield from _chunks(item)
    elif value.kind == "character":
        codes, distinct = pd.factorize(np.asarray(value.value, object))
        encoded = np.array([*map(_chars, map(str, distinct.tolist())), _NA_TEXT], object)
        yield b"".join(encoded[codes].tolist())
    else:
        yield np.asarray(value.value).astype(_NUMBERS[value.kind][1]).tobytes()
    for name, own in attributes.items():
        yield _TAGGED_SYMBOL + _chars(name)
        yield from _chunks(own)
    if attributes:
        yield _NULL


# Resamples share most of their conditions.
@functools.lru_cache(1 << 17)
def _chars(text: str) -> bytes:
    if "\0" in text:
        raise InputError(f"R's text cannot hold the null character in {text!r}. Rename it.")
    encoded = text.encode()
    return struct.pack(">2i", _UTF8_TEXT, len(encoded)) + encoded
