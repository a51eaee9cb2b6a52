"""Choosing the reader for a fitted object or a file."""

import os
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from endopy._utils.errors import InputError, InputTypeError
from endopy.models.document import decode, parse_json
from endopy.models.forest import Forest
from endopy.models.nodes import ModelError

_OBJECT_READERS = {
    "xgboost": "xgboost",
    "lightgbm": "lightgbm",
    "catboost": "catboost",
    "sklearn": "wrappers",
}
_RDS_STARTS = (b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"X\n", b"A\n", b"B\n", b"RD")


class NoModelFileError(FileNotFoundError, InputError):
    """The path of a model names no file."""


def read_model(model: Any) -> Forest:
    """Read the trees of a fitted model.

    Parameters
    ----------
    model
        A fitted model of scikit-learn, XGBoost, LightGBM or CatBoost, bare or inside a pipeline, a search
        or a calibrator; or the path of a `.json`, `.ubj`, `.txt`, `.cbm` or `.rds` file; or a `Forest`.
        No code from a file is ever run.

    Returns
    -------
    Forest

    Examples
    --------
    >>> from sklearn.ensemble import RandomForestRegressor
    >>> read_model(RandomForestRegressor(5).fit([[0], [1]], [2, 5]))
    <Forest of 5 trees from RandomForestRegressor>
    """
    if isinstance(model, Forest):
        return model
    if isinstance(model, str | os.PathLike):
        return _read_file(Path(model).expanduser())
    if reader := _object_reader(model):
        return _reader(reader).from_object(model)
    raise InputTypeError(
        f"Cannot read trees from a {type(model).__name__}. Pass a fitted tree model of scikit-learn, "
        "XGBoost, LightGBM or CatBoost, or the path of a .json, .ubj, .txt, .cbm or .rds file."
    )


def read_crowns(model: Any, parts: Callable[[int], int]) -> Forest:
    """As `read_model`, but a subtree with at most one part of its tree's leaves may be read as a single leaf.

    `parts` gives a tree's parts from the number of trees. It spares the time and memory of scikit-learn's deep
    forests. Such a forest cannot predict, and `Trees.leaves` says what its leaves stand for.
    """
    if _object_reader(model) == "wrappers":
        return _reader("wrappers").from_object(model, parts)
    return read_model(model)


def _object_reader(model: Any) -> str | None:
    libraries = {kind.__module__.partition(".")[0] for kind in type(model).__mro__}
    return next((reader for library, reader in _OBJECT_READERS.items() if library in libraries), None)


def _reader(name: str) -> Any:
    return import_module(f"endopy.models.{name}")


def _read_file(path: Path) -> Forest:
    if not path.is_file():
        raise NoModelFileError(f"There is no model file at {path}.")
    try:
        with np.errstate(all="ignore"):  # The readers check for themselves what damaged numbers turn into.
            return _by_content(path)
    except InputError as error:
        raise ModelError(f"Cannot read {path}: {error}") from None


def _by_content(path: Path) -> Forest:
    with path.open("rb") as file:
        head = file.read(64)
    if head.startswith(_RDS_STARTS):
        return _reader("r").from_file(path)
    if head.startswith(b"CBM1"):
        return _reader("catboost").from_cbm(path.read_bytes())
    if head.startswith((b"{L", b"{i", b"{U")):
        return _reader("xgboost").from_bytes(path.read_bytes())
    text = head.decode("utf-8-sig", "replace").lstrip()
    if text.split()[:1] == ["tree"]:
        return _reader("lightgbm").from_text(decode(path.read_bytes()).replace("\r\n", "\n"))
    if text.startswith("{"):
        raw = path.read_bytes()
        if b'"learner"' in raw and b'"features_info"' not in raw:
            return _reader("xgboost").from_json(raw)
        if "features_info" in (document := parse_json(raw)):
            return _reader("catboost").from_document(document)
    if head.startswith((b"\x80", b"\x78")):
        raise ModelError(
            "it is a pickle, and loading one can run code. If you trust it, load it and pass the model."
        )
    raise ModelError(
        "it is not a model file of XGBoost (.json, .ubj), LightGBM (.txt), CatBoost (.json, .cbm) or "
        "R (.rds). Write it with the library's save_model, or R's saveRDS; dumps and XGBoost's old binary "
        "format cannot be read."
    )
