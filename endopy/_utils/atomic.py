"""Writing a file without loss: whole or as it was before, and never over an input."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

_ATTEMPTS = 10


def is_among(path: Path, others: Iterable[Path]) -> bool:
    """Whether `path` is one of these files, under any name: a link, or another letter case where that is free."""
    return path.exists() and any(other.exists() and path.samefile(other) for other in others)


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` once the block ends without an error."""
    path = Path(path)
    draft = path.with_name(f".{uuid4().hex}.part")
    try:
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error
    finally:
        with suppress(OSError):
            draft.unlink()


def remove_drafts(folder: Path) -> None:
    """Delete what `replacing` left in a folder when its process was killed.

    A process that is still writing there loses its draft, and must use `persistently`.
    """
    for draft in folder.glob(f".{'[0-9a-f]' * 32}.part"):
        # Windows refuses to delete a file that is open.
        with suppress(FileNotFoundError, PermissionError):
            draft.unlink()


def persistently(write: Callable[[], object]) -> None:
    """Call `write` again if its draft vanishes, since other processes call `remove_drafts` as they start."""
    for _ in range(_ATTEMPTS - 1):
        with suppress(FileNotFoundError):
            write()
            return
    write()
