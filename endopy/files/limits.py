"""Files that are refused: those past a size, before the memory for them is taken, and damaged ones."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from endopy._utils.errors import InputError
from endopy.files.cells import tidy

MAX_BYTES = 500_000_000
MAX_CELLS = 100_000_000
MAX_COLUMNS = 250_000
MAX_OPENING = 30_000_000
"""Characters in the first lines, which are searched for the header."""


def check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"it holds over {MAX_BYTES // 10**6} MB, unpacked. Drop the rare features, or save the table as "
            f"Parquet, which may have up to {MAX_CELLS:,} cells"
        )


def check_size(n_rows: int, n_columns: int) -> None:
    if n_rows * n_columns > MAX_CELLS or n_columns > MAX_COLUMNS:
        raise InputError(
            f"it spans over {MAX_CELLS:,} cells or {MAX_COLUMNS:,} columns. "
            "Drop the rare features or stray cells first"
        )


def read_whole(file: IO[bytes], kind: str) -> bytes:
    with damage_named(kind):
        content = file.read(MAX_BYTES + 1)
    check_bytes(len(content))
    return content


@contextmanager
def damage_named(kind: str) -> Iterator[None]:
    """Put this around a library's call alone: none has one error for a damaged file, so all are caught."""
    try:
        yield
    except (MemoryError, PermissionError):
        raise
    except Exception as error:
        raise InputError(f"it is not a whole {kind} ({tidy(str(error))[:200]}). Save it again") from error
