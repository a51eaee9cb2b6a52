"""Models that R saved with `saveRDS`."""

from dataclasses import replace
from importlib import import_module
from pathlib import Path

from endopy.models.nodes import ModelError
from endopy.models.plain import PlainForest
from endopy.rformat.names import syntactic_name
from endopy.rformat.read import read_rds
from endopy.rformat.value import RValue

_READERS = {
    "train": "caret",
    "randomForest": "randomforest",
    "RRF": "randomforest",
    "ranger": "ranger",
    "gbm": "gbm",
    "xgb.Booster": "rxgboost",
}


def from_file(path: Path) -> PlainForest:
    """Read the model in an .rds file."""
    return replace(from_value(read_rds(path) or RValue("NULL")), alias=syntactic_name)


def from_value(model: RValue) -> PlainForest:
    """Read an R object by its class."""
    classes = ["xgb.Booster"] if model.kind == "raw" else model.strings("class")
    for name in classes:
        if name in _READERS:
            return import_module(f"endopy.models.{_READERS[name]}").from_r(model)
    raise ModelError(
        f"The R object is a {'/'.join(classes) or model.kind}, not a model of randomForest, RRF, ranger, "
        "gbm, xgboost or caret. Save the fitted model itself with saveRDS."
    )
