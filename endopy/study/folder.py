"""Putting a run's files in the output folder without harm to what is there."""

import os
import shutil
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from uuid import uuid4

from filelock import FileLock

from endopy._utils.atomic import is_among, replacing
from endopy._utils.phrases import listed


@dataclass(frozen=True)
class Folder:
    """An output folder.

    A new one appears whole, by one rename. In one that exists, other files stay, and the results change over
    by renames under a lock: the earlier ones all move aside before a new one moves in. An error or Ctrl-C
    puts them back at once; after a kill, the next run does.

    Attributes
    ----------
    names
        Every file that a run may write. Those that a new run does not write go with the earlier results.
    """

    path: Path
    names: Collection[str]
    overwrite: bool

    def check(self, inputs: Iterable[Path] = ()) -> None:
        """Fail before the long work if the results could not be written."""
        nearest = next(folder for folder in (self.path, *self.path.parents) if os.path.lexists(folder))
        if not nearest.is_dir():
            raise NotADirectoryError(f"{nearest} is not a folder. Choose another --out.")
        try:
            TemporaryFile(dir=nearest).close()
        except OSError as error:
            raise self._unwritable(error) from error
        if self._work.exists():
            with self._lock():
                self._recover()
        for source in inputs:
            if is_among(source, self._present()):
                raise FileExistsError(f"The results would replace the input {source}. Choose another --out.")
        self._refuse_to_replace()

    def publish(self, source: Path) -> None:
        """Make the files of `source` this folder's results."""
        try:
            if self.path.exists() or not self._create(source):
                with self._lock():
                    self._change_over(source)
        except OSError as error:
            if error.errno is None:
                raise
            raise self._unwritable(error) from error

    @property
    def _work(self) -> Path:
        return self.path / ".endopy-work"

    def _lock(self) -> FileLock:
        return FileLock(self.path / ".endopy-lock", timeout=60)

    def _present(self) -> list[Path]:
        return [self.path / name for name in self.names if os.path.lexists(self.path / name)]

    def _unwritable(self, error: OSError) -> OSError:
        return OSError(f"Cannot write to {self.path}: {error.strerror}. Nothing in it was changed.")

    def _refuse_to_replace(self) -> None:
        present = self._present()
        if present and not self.overwrite:
            raise FileExistsError(
                f"{self.path} already holds {listed((path.name for path in present), 2)}. "
                "Choose another --out, or pass --overwrite to replace them."
            )
        for path in present:
            if path.is_dir():
                raise IsADirectoryError(f"{path} is a folder, where a result would go. Choose another --out.")

    def _create(self, source: Path) -> bool:
        """Make the folder, unless another run makes it first."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        draft = self.path.with_name(f".endopy-{uuid4().hex}")
        try:
            _copy(source, draft)
            draft.rename(self.path)
        except OSError:
            if not self.path.exists():
                raise
            return False
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        return True

    def _change_over(self, source: Path) -> None:
        self._recover()
        self._refuse_to_replace()
        try:
            self._work.mkdir()
            _copy(source, self._work / "new")
            (self._work / "leaving").mkdir()
            for path in self._present():
                path.rename(self._work / "leaving" / path.name)
            (self._work / "leaving").rename(self._work / "earlier")
            for path in source.iterdir():
                (self._work / "new" / path.name).rename(self.path / path.name)
            (self._work / "earlier").rename(self._work / "replaced")
        finally:
            self._recover()

    def _recover(self) -> None:
        """Undo a change-over that stopped early. The earlier files' folder is named for how far it got."""
        if (self._work / "earlier").exists():
            for path in self._present():
                path.unlink()
            (self._work / "earlier").rename(self._work / "leaving")
        for path in list(self._work.glob("leaving/*")):
            path.rename(self.path / path.name)
        shutil.rmtree(self._work, ignore_errors=True)


def _copy(source: Path, target: Path) -> None:
    target.mkdir()
    for path in source.iterdir():
        with path.open("rb") as original, replacing(target / path.name) as copy:
            shutil.copyfileobj(original, copy)
