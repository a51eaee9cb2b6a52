"""A folder that keeps each finished resample, so that a run that was stopped can go on."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from endopy._utils.atomic import persistently, remove_drafts
from endopy._utils.errors import InputError
from endopy.method.analysis import Outcome
from endopy.result.archive import read_archive, write_archive
from endopy.result.content import Resamples
from endopy.result.fingerprint import differences, digest, fingerprint
from endopy.result.saved import pack_outcome, unpack_outcome


class Checkpoint:
    """One file a resample. Each carries the analysis's fingerprint and its own rows, so runs can never mix.

    `seed` is that of the resamples in the folder, and `format_1` whether they were begun in that format.
    """

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder)
        if self.folder.is_file():
            raise InputError(f"checkpoint must be a folder, but {self.folder} is a file. Give another path.")
        self._files = sorted(self.folder.glob("resample-*.endopy"))
        begun = _read(self._files[0], lambda content: dict(content["fingerprint"])) if self._files else {}
        self.seed, self.format_1 = begun.get("seed"), begun.get("format_1", False)

    def open(self, runs: Resamples) -> dict[int, Outcome | None]:
        """Take the folder for `runs`, and give those of its resamples that are finished, by number."""
        self._runs, self._fingerprint = runs, fingerprint(runs)
        self.folder.mkdir(parents=True, exist_ok=True)
        remove_drafts(self.folder)
        outcomes = {}
        for path in self._files:
            different, number, outcome = _read(path, self._unpack)
            if different:
                raise InputError(
                    f"The checkpoint in {self.folder} is of another analysis. It differs in: {different}. "
                    "Give another folder, or restore what changed."
                )
            if number < len(runs.copies):
                outcomes[number] = outcome
        return outcomes

    def write(self, number: int, outcome: Outcome | None) -> None:
        content = {
            "kind": "checkpoint",
            "fingerprint": self._fingerprint,
            "number": number,
            "rows": digest(self._runs.copies[number].astype("<u4")),
            "outcome": pack_outcome(outcome),
        }
        persistently(lambda: write_archive(self.folder / f"resample-{number:05}.endopy", content))

    def _unpack(self, content: dict[str, Any]) -> tuple[str, int, Outcome | None]:
        number, theirs, copies = int(content["number"]), content["fingerprint"], self._runs.copies
        # The number of resamples may differ, as long as those that both runs have are the same.
        if content["rows"] is None:
            shared = copies[: theirs["times"]]
            same = digest(shared.astype(np.min_scalar_type(shared.max()))) == theirs["partitions"]
        else:
            same = number >= len(copies) or digest(copies[number].astype("<u4")) == content["rows"]
        excused = {name: theirs[name] for name in ("times", "partitions") if same}
        different = differences(theirs, self._fingerprint | excused)
        tests = self._runs.prepared.ruleset.tests.size
        return different, number, None if different else unpack_outcome(content["outcome"], tests)


def _read(path: Path, build: Any) -> Any:
    try:
        return read_archive(path, build)
    except InputError as error:
        raise InputError(f"{error} Delete that file to run its resample again.") from error
