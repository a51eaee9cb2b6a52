"""A reader of R's .rds files. Functions are stepped over, and nothing is evaluated.

It is written by hand because the `rdata` package fails on the formulas, promises and raw vectors of fitted models.
"""

import bz2
import gzip
import lzma
import os
import struct
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from endopy._utils.damage import DamagedError, expect
from endopy._utils.errors import InputError
from endopy.rformat.value import NA_INTEGER, NULL, RValue

MAX_BYTES = 1 << 30
MAX_OBJECTS = 600_000  # By its cost, a string counts as a fifth, and a repeated short vector as a tenth.
MAX_DEPTH = 250

_OPENERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZ": bz2.open, b"\xfd7": lzma.open}
_VECTORS = {10: ("logical", "i4"), 13: ("integer", "i4"), 14: ("double", "f8"), 15: ("complex", "c16")}
_PAIRS = {2: "pairlist", 3: "closure", 5: "promise", 6: "language", 17: "pairlist"}
_SYMBOL, _ENVIRONMENT, _SPECIAL, _BUILTIN, _CHARS, _STRINGS, _LIST, _EXPRESSION = 1, 4, 7, 8, 9, 16, 19, 20
_BYTECODE, _POINTER, _WEAK_REFERENCE, _RAW, _S4 = 21, 22, 23, 24, 25
_INTEGERS, _DOUBLES = 13, 14
_ALTREP, _NULL, _REFERENCE = 238, 254, 255
_MARKERS = {241, 242, 250, 251, 252, 253}  # The fixed environments, and the missing and unbound values.
_NAMED_ENVIRONMENTS = {247, 248, 249}
_CODE_SHARED, _CODE_REPEATED, _CODE_WITH_ATTRIBUTES = 244, 243, (239, 240)
_CODE_CALLS = {2, 6, _CODE_SHARED, _CODE_REPEATED, *_CODE_WITH_ATTRIBUTES}
_HAS_ATTRIBUTES, _HAS_TAG, _LATIN1, _UTF8 = 1 << 9, 1 << 10, 1 << 14, 1 << 15


def read_rds(path: str | os.PathLike[str] | bytearray) -> Any:
    """Read the object that R's `saveRDS` wrote, or use up the bytes that its `serialize` gave.

    Returns
    -------
    RValue or None
        `to_python()` turns it into arrays, dicts and data frames.

    Raises
    ------
    ValueError
        If the file is damaged, or is past `MAX_BYTES` unpacked, `MAX_OBJECTS` or `MAX_DEPTH`.
    """
    try:
        return _Parser(path if isinstance(path, bytearray) else _unpack(Path(path))).item()
    except struct.error as error:
        raise DamagedError("it ends early") from error


def _unpack(path: Path) -> bytearray:
    data = bytearray()
    with path.open("rb") as file:
        opener = _OPENERS.get(file.peek(2)[:2])
        stream = opener(file) if opener else file
        try:
            while chunk := stream.read(1 << 22):
                data += chunk
                if len(data) > MAX_BYTES:
                    raise _too_large(f"{MAX_BYTES >> 20} MiB unpacked")
        except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
            raise DamagedError("it cannot be unpacked") from error
    return data


def _too_large(limit: str) -> InputError:
    return InputError(f"The .rds file is past the limit of {limit}. Drop the parts that are not needed in R.")


class _Parser:
    """R's binary serialization, versions 2 and 3."""

    def __init__(self, data: bytearray) -> None:
        if data[:2] == b"RD":
            raise InputError("The file is a workspace from R's save(). Write the one object with saveRDS.")
        if data[:2] not in (b"X\n", b"B\n"):
            raise InputError(
                "The file is not a binary .rds file, plain or packed with gzip, bzip2 or xz. "
                "Write it with saveRDS(object, file), without ascii=TRUE or compress='zstd'."
            )
        self.data, self.at = data, 2
        self.order = ">" if data[:1] == b"X" else "<"
        self.unpack = struct.Struct(f"{self.order}i").unpack_from
        self.references: list[RValue] = []
        self.short: dict[bytes, RValue] = {}
        self.short_sizes = {struct.pack(f"{self.order}2i", _DOUBLES, n): 8 + 8 * n for n in range(32)}
        self.objects, self.expanded, self.depth = 0.0, 0, 0
        version, _, _ = self.integer(), self.integer(), self.integer()
        if version not in (2, 3):
            raise DamagedError("it names no known version of the format")
        native = self.take(self.integer()).decode("ascii", "replace") if version == 3 else ""
        self.encoding = "cp1252" if native.upper() in ("CP1252", "ISO-8859-1", "LATIN1") else "utf-8"

    def integer(self) -> int:
        self.at += 4
        return self.unpack(self.data, self.at - 4)[0]

    def take(self, size: int) -> bytearray:
        if not 0 <= size <= len(self.data) - self.at:
            raise DamagedError("it ends early")
        self.at += size
        return self.data[self.at - size : self.at]

    def length(self) -> int:
        length = self.integer()
        if length == -1:
            length = (self.integer() << 32) + (self.integer() & 0xFFFFFFFF)
        if not 0 <= length <= len(self.data) - self.at:
            raise DamagedError("it ends early")
        return length

    def count(self, objects: float = 1, depth: int = 0) -> None:
        self.objects += objects
        self.depth += depth
        if self.objects > MAX_OBJECTS:
            raise _too_large(f"{MAX_OBJECTS:,} objects")
        if self.depth > MAX_DEPTH:
            raise _too_large(f"{MAX_DEPTH} levels of nesting")

    def item(self, flags: int | None = None) -> Any:
        flags = self.integer() if flags is None else flags
        code = flags & 0xFF
        self.count(depth=1)
        if code == _NULL:
            found = None
        elif code == _REFERENCE:
            number = flags >> 8 or self.integer()
            expect(0 < number <= len(self.references), "it refers to an object that is not there")
            found = self.references[number - 1]
        elif code in _PAIRS:
            found = self.pairs(flags)
        elif code == _ALTREP:
            found = self.altrep()
        elif code in _MARKERS:
            found = RValue("environment", [])
        elif code in (_SYMBOL, _ENVIRONMENT) or code in _NAMED_ENVIRONMENTS:
            found = self.shared(code)
        else:
            found = self.body(code, flags)
            if flags & _HAS_ATTRIBUTES:
                found.attributes = self.attributes()
        self.depth -= 1
        return found

    def body(self, code: int, flags: int) -> RValue:
        if code in _VECTORS:
            kind, dtype = _VECTORS[code]
            layout, length = np.dtype(self.order + dtype), self.length()
            expect(length * layout.itemsize <= len(self.data) - self.at, "it ends early")
            stored = np.frombuffer(self.data, layout, length, self.at)
            self.at += stored.nbytes
            if not stored.dtype.isnative:
                stored = stored.byteswap(inplace=True).view(dtype)
            return RValue(kind, stored)
        if code == _STRINGS:
            return RValue("character", self.strings())
        if code in (_LIST, _EXPRESSION):
            return RValue("list", self.items())
        if code == _RAW:
            return RValue("raw", bytes(self.take(self.length())))
        if code == _CHARS:
            return RValue("char", self.text(flags))
        if code == _S4:  # Its slots follow as attributes.
            return RValue("S4")
        if code in (_SPECIAL, _BUILTIN):
            self.take(self.integer())
        elif code == _BYTECODE:
            self.integer()
            self.bytecode()
        elif code in (_POINTER, _WEAK_REFERENCE):
            self.references.append(RValue("other"))
            for _ in range(2 if code == _POINTER else 0):
                self.item()
        else:
            raise DamagedError(f"R has no type {code}")
        return RValue("other")

    def items(self) -> list[Any]:
        """The elements of a list. Equal short vectors are one object: ranger has one for every node."""
        found = []
        for _ in range(self.length()):
            size = self.short_sizes.get(bytes(self.data[self.at : self.at + 8]))
            if size is None:
                found.append(self.item())
            elif (key := bytes(self.data[self.at : self.at + size])) in self.short:
                self.at += size
                self.count(0.1)
                found.append(self.short[key])
            else:
                found.append(self.short.setdefault(key, self.item()))
        return found

    def text(self, flags: int) -> str | None:
        size = self.integer()
        if size == -1:
            return None
        encoding = "cp1252" if flags & _LATIN1 else "utf-8" if flags & _UTF8 else self.encoding
        return self.take(size).decode(encoding, "replace")

    def strings(self) -> list[str | None]:
        length = self.length()
        self.count(length * 0.2)
        return [self.text(self.integer()) for _ in range(length)]

    def attributes(self) -> dict[str, Any]:
        pairs = self.item()
        if pairs is None:
            return {}
        expect(pairs.kind == "pairlist", "an object's attributes are not a list")
        return dict(zip(pairs.strings("names"), pairs.value, strict=False))

    def shared(self, code: int) -> RValue:
        """An object that later ones may refer to."""
        found = RValue("symbol", self.text(self.integer())) if code == _SYMBOL else RValue("environment", [])
        self.references.append(found)
        if code == _ENVIRONMENT:
            self.integer()
            _enclosure, frame, buckets = self.item(), self.item() or NULL, self.item() or NULL
            bindings = {
                name: own for part in (frame, *buckets.elements()) for name, own in part.named().items()
            }
            found.value = list(bindings.values())
            found.attributes = self.attributes() | {"names": RValue("character", list(bindings))}
        elif code != _SYMBOL:
            self.integer()
            self.strings()
        return found

    def pairs(self, flags: int) -> RValue:
        """A linked list, read in a loop because it may be long."""
        found = RValue(_PAIRS[flags & 0xFF], [])
        names = []
        while flags & 0xFF in _PAIRS:
            if flags & _HAS_ATTRIBUTES:
                found.attributes = self.attributes() | found.attributes
            tag = self.item() if flags & _HAS_TAG else None
            names.append(tag.value if tag is not None and tag.kind == "symbol" else "")
            found.value.append(self.item())
            flags = self.integer()
        if (last := self.item(flags)) is not None:
            found.value.append(last)
            names.append("")
        if found.kind in ("closure", "promise"):
            found.value = None
        elif any(names):
            found.attributes["names"] = RValue("character", names)
        return found

    def altrep(self) -> RValue:
        """A vector that R keeps in a compact form."""
        name, state = (self.item() or NULL).at(0).text(), self.item() or NULL
        attributes = self.attributes()
        if name in ("compact_intseq", "compact_realseq"):
            run = state.numbers(3)
            expect(abs(run[2]) == 1 and (abs(run) < 2**31).all(), "a sequence has no sound bounds")
            length, start, step = map(int, run)
            self.expanded += 8 * abs(length)
            if self.expanded + len(self.data) > MAX_BYTES:
                raise _too_large(f"{MAX_BYTES >> 20} MiB unpacked")
            kind, dtype = _VECTORS[_INTEGERS if name == "compact_intseq" else _DOUBLES]
            return RValue(kind, np.arange(start, start + step * length, step).astype(dtype), attributes)
        if name == "deferred_string":
            numbers = state.at(0).numbers()
            self.count(len(numbers))
            spelled = [None if x != x or x == NA_INTEGER else f"{x:.15g}" for x in numbers.tolist()]
            return RValue("character", spelled, attributes)
        if name.startswith("wrap_"):
            state = state.at(0)
        return RValue(state.kind, state.value, attributes)

    def bytecode(self) -> None:
        self.count(depth=1)
        self.item()
        for _ in range(self.length()):
            code = self.integer()
            if code == _BYTECODE:
                self.bytecode()
            else:
                self.code_constant(code)
        self.depth -= 1

    def code_constant(self, code: int) -> None:
        self.count(depth=1)
        while code in _CODE_CALLS and code != _CODE_REPEATED:
            if code == _CODE_SHARED:
                self.integer()
                code = self.integer()
            if code in _CODE_WITH_ATTRIBUTES:
                self.item()
            self.item()
            self.code_constant(self.integer())
            code = self.integer()
        if code == _CODE_REPEATED:
            self.integer()
        else:
            self.item()
        self.depth -= 1
