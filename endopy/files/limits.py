"""The sizes past which a file is refused, before the memory for it is taken."""

from endopy._utils.errors import InputError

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
