"""What a list in R carries besides endoR's tables: the whole analysis, as the bytes of a saved file.

So the tests of features and pairs, the report and the workers need nothing else, in whichever session they run.
Those bytes hold the rows, so a selection or a network keeps them only for its session (see `R/R/python.R`).
"""

import functools
import json
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

from endopy._utils.errors import InputError
from endopy.api.saved import load
from endopy.result.content import Content, Resamples
from endopy.result.fingerprint import digest, fingerprint
from endopy.result.runs import Runs

_DRAWING = ("partitions", "times", "p", "seed")


class Answer(NamedTuple):
    """A `value` for R, what R keeps `about` it, the `saved` analysis among that, and `notes` for the user."""

    value: Any
    about: dict[str, Any] | None = None
    saved: bytes = b""
    notes: tuple[str, ...] = ()


def to_bytes(result: Any) -> bytes:
    """What `result.save` writes."""
    with TemporaryDirectory() as folder:
        result.save(path := Path(folder, "saved"))
        return path.read_bytes()


@functools.lru_cache(2)
def opened(saved: bytes) -> Any:
    """The inverse of `to_bytes`. The last ones stay open, with the tests that have been computed on them."""
    with TemporaryDirectory() as folder:
        (path := Path(folder, "saved")).write_bytes(saved)
        try:
            return load(path)
        except InputError as error:
            raise InputError(str(error).replace(str(path), "The analysis in this result")) from error


def saved_plan(runs: Resamples) -> bytes:
    """The runs without their outcomes, which R has as tables."""
    return to_bytes(Runs(replace(runs, outcomes={})))


def about(content: Content | Resamples) -> dict[str, Any]:
    """The mode, the class, and the `plain` variables and odd `labels` of a `pooled.Spelling`.

    Resamples with one `key` are of one analysis, though they may be of several draws.
    """
    prepared = content.prepared
    plain = [own.name for own in prepared.variables.all if own.level is None and "__" in own.name]
    labels = {own.level for own in prepared.variables.all if own.level and "__" in own.level}
    known = {
        "compat": prepared.options.compat,
        "classPos": prepared.target.class_pos,
        "plain": np.array(plain, object),
        "labels": np.array(sorted(labels), object),
    }
    if isinstance(content, Resamples):
        same = {name: value for name, value in fingerprint(content).items() if name not in _DRAWING}
        known["key"] = digest(np.frombuffer(json.dumps(same, sort_keys=True).encode(), np.uint8))
    return known
