"""Choosing the reader for a fitted object or a file."""

import json
import os
from importlib import import_module
from pathlib import Path
from typing import Any

from endopy._utils.errors import InputError, InputTypeError
from endopy.models.forest import Forest
from endopy.models.nodes import ModelError

_OBJECT_READERS = {
    "xgboost": "xgboost",
    "lightgbm": "lightgbm",
    "catboost": "catboost",
    "sklearn": "wrappers",
}
_RDS_STARTS = (b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"X\n", b"A\n", b"B\n", b"RD")
# What a parser meets when a file lacks a part, or has one of the wrong kind or size.
_DAMAGE = (LookupError, TypeError, ValueError, ArithmeticError, RecursionError)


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
    >>> leaves = read_model("model.rds").apply(X)  # doctest: +SKIP
    """
    if isinstance(model, Forest):
        return model
    if isinstance(model, str | os.PathLike):
        return _read_file(Path(model).expanduser())
    libraries = {kind.__module__.partition(".")[0] for kind in type(model).__mro__}
    for library, reader in _OBJECT_READERS.items():
        if library in libraries:
            return _reader(reader).from_object(model)
    raise InputTypeError(
        f"Cannot read trees from a {type(model).__name__}. Pass a fitted tree model of scikit-learn, "
        "XGBoost, LightGBM or CatBoost, or the path of a .json, .ubj, .txt, .cbm or .rds file."
    )


def _reader(name: str) -> Any:
    return import_module(f"endopy.models.{name}")


def _read_file(path: Path) -> Forest:
    if not path.is_file():
        raise NoModelFileError(f"There is no model file at {path}.")
    try:
        return _by_content(path)
    except InputError as error:
        raise ModelError(f"Cannot read {path}: {error}") from None
    except _DAMAGE as error:
        raise ModelError(
            f"Cannot read {path}: the file is truncated or damaged ({type(error).__name__}: {error}). "
            "Save the model again."
        ) from error


def _by_content(path: Path) -> Forest:
    with path.open("rb") as file:
        head = file.read(64)
    if head.startswith(_RDS_STARTS):
        return _reader("r").from_file(path)
    if head.startswith(b"CBM1"):
        return _reader("catboost").from_cbm(path)
    if head.startswith((b"{L", b"{i", b"{U")):
        return _reader("xgboost").from_bytes(path.read_bytes())
    text = head.decode("utf-8-sig", "replace").lstrip()
    if text.split()[:1] == ["tree"]:
        return _reader("lightgbm").from_text(path.read_text("utf-8-sig"))
    if text.startswith("{"):
        raw = path.read_bytes()
        if b'"learner"' in raw and b'"features_info"' not in raw:
            return _reader("xgboost").from_json(raw)
        if "features_info" in (document := json.loads(raw)):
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
