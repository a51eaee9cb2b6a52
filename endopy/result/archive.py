"""The container of everything that endopy saves: a zip of one JSON manifest and the bytes of its arrays.

Nothing in it is code, and nothing is compressed, so a file never unpacks to more than its size.
"""

import json
import os
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from endopy import __version__
from endopy._utils.atomic import replacing
from endopy._utils.errors import InputError
from endopy.result.migrations import from_format_1

FORMAT = 2

T = TypeVar("T")

_MANIFEST = "endopy.json"
# What a zip raises that is cut short or altered, and a manifest that lacks a part or holds a wrong one.
_DAMAGE = (
    zipfile.BadZipFile,
    EOFError,
    OSError,
    RuntimeError,
    LookupError,
    TypeError,
    ValueError,
    OverflowError,
)


def write_archive(path: str | os.PathLike[str], content: Any) -> None:
    """Write dicts, lists, plain values and numeric arrays. Any other value is written as its text."""
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:

        def encode(value: Any) -> Any:
            if not isinstance(value, np.ndarray):
                return value.item() if isinstance(value, np.number | np.bool_) else str(value)
            name = f"arrays/{len(archive.filelist)}"
            array = value.astype(value.dtype.newbyteorder("<"), order="C", copy=False)
            archive.writestr(zipfile.ZipInfo(name), array.ravel().view(np.uint8).data)
            return {"$array": name, "dtype": array.dtype.str, "shape": array.shape}

        manifest = json.dumps({"format": FORMAT, "endopy": __version__, "content": content}, default=encode)
        archive.writestr(zipfile.ZipInfo(_MANIFEST), manifest)


def read_archive(path: str | os.PathLike[str], build: Callable[[Any], T]) -> T:
    """`build(content)`. What a file can make go wrong in reading or building is reported as damage."""
    with Path(path).open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                _refuse_compressed(archive, os.fstat(file.fileno()).st_size)
                manifest = archive.read(_MANIFEST)
                header = json.loads(manifest)
                if header["format"] in range(1, FORMAT + 1):
                    decode = partial(_decode, archive=archive, unread=set(archive.namelist()))
                    content = json.loads(manifest, object_hook=decode)["content"]
                    return build(from_format_1(content) if header["format"] == 1 else content)
                newer = f"{path} has format {header['format']}, from endopy {header.get('endopy')}"
        except _DAMAGE as error:
            raise InputError(f"{path} is damaged, or was not saved by endopy: {error}") from error
    raise InputError(f"{newer}. This version reads formats up to {FORMAT}, so upgrade to a newer endopy.")


def _refuse_compressed(archive: zipfile.ZipFile, size: int) -> None:
    entries = archive.infolist()
    if any(entry.compress_type for entry in entries) or sum(entry.file_size for entry in entries) > size:
        raise InputError("it is compressed")


def _decode(item: dict[str, Any], archive: zipfile.ZipFile, unread: set[str]) -> Any:
    if "$array" not in item:
        return item
    unread.remove(item["$array"])
    if item["dtype"] not in ("|b1", "|i1", "|u1", "<i2", "<u2", "<i4", "<u4", "<i8", "<u8", "<f8"):
        raise InputError(f"an array has the type {item['dtype']!r}")
    array = np.frombuffer(archive.read(item["$array"]), item["dtype"]).reshape(item["shape"])
    return array.astype(array.dtype.newbyteorder("="))
