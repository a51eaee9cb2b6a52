"""A folder that keeps each finished resample, so that a run that was stopped can go on."""

import os
from pathlib import Path
from typing import Any

from endopy._utils.errors import InputError
from endopy.method.analysis import Outcome
from endopy.result.archive import read_archive, write_archive
from endopy.result.content import Resamples
from endopy.result.fingerprint import differences, fingerprint
from endopy.result.saved import pack_outcome, unpack_outcome


class Checkpoint:
    """One file a resample. Each carries the whole fingerprint, so two runs can never mix their resamples."""

    def __init__(self, folder: str | os.PathLike[str], runs: Resamples) -> None:
        self.folder, self.tests, self.fingerprint = (
            Path(folder),
            runs.prepared.ruleset.tests.size,
            fingerprint(runs),
        )
        if self.folder.is_file():
            raise InputError(f"checkpoint must be a folder, but {self.folder} is a file. Give another path.")
        self.folder.mkdir(parents=True, exist_ok=True)

    def finished(self) -> dict[int, Outcome | None]:
        """The resamples in the folder, by number."""
        outcomes = {}
        for path in sorted(self.folder.glob("resample-*.endopy")):
            try:
                different, number, outcome = read_archive(path, self._unpack)
            except ValueError as error:
                raise InputError(f"{error} Delete that file to run its resample again.") from error
            if different:
                raise InputError(
                    f"The checkpoint in {self.folder} is of another analysis. It differs in: {different}. "
                    "Give another folder, or restore what changed."
                )
            outcomes[number] = outcome
        return outcomes

    def write(self, number: int, outcome: Outcome | None) -> None:
        content = {
            "kind": "checkpoint",
            "fingerprint": self.fingerprint,
            "number": number,
            "outcome": pack_outcome(outcome),
        }
        write_archive(self.folder / f"resample-{number:05}.endopy", content)

    def _unpack(self, content: dict[str, Any]) -> tuple[str, int, Outcome | None]:
        different = differences(content["fingerprint"], self.fingerprint)
        return (
            different,
            int(content["number"]),
            None if different else unpack_outcome(content["outcome"], self.tests),
        )
