"""Models that R saved with `saveRDS`."""

from collections.abc import Hashable
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np

from endopy.models.nodes import ModelError
from endopy.models.plain import PlainForest
from endopy.rformat.names import syntactic_name
from endopy.rformat.read import read_rds
from endopy.rformat.value import NULL, RValue

_READERS = {
    "train": "caret",
    "model_fit": "tidymodels",
    "workflow": "tidymodels",
    "last_fit": "tidymodels",
    "Learner": "mlr3",
    "randomForest": "randomforest",
    "RRF": "randomforest",
    "ranger": "ranger",
    "gbm": "gbm",
    "xgb.Booster": "rxgboost",
}


def from_file(path: Path) -> PlainForest:
    """Read the model in an .rds file."""
    return replace(from_value(read_rds(path) or NULL), alias=syntactic_name)


def from_value(model: RValue) -> PlainForest:
    """Read an R object by its class."""
    model = model.part("trained_model") or model  # mikropml's run_ml gives caret's model in a plain list.
    classes = ["xgb.Booster"] if model.kind == "raw" else model.strings("class")
    for name in classes:
        if name in _READERS:
            with np.errstate(all="ignore"):  # Steps are tried outside their domains, to invert them.
                return import_module(f"endopy.models.{_READERS[name]}").from_r(model)
    raise ModelError(
        f"The R object is a {'/'.join(map(str, classes)) or model.kind}, not a model of randomForest, RRF, "
        "ranger, gbm or xgboost, bare or from caret, mikropml, tidymodels or mlr3. Save the fitted model "
        "itself with saveRDS."
    )


def with_classes(forest: PlainForest, levels: tuple[Hashable, ...], reverse: bool) -> PlainForest:
    """Name the classes of an engine that a wrapper gave numbers in place of labels, in `reverse` or not."""
    if forest.classes is not None and set(forest.classes) <= set(levels):
        return forest
    scoring = forest.scoring.with_classes_reversed() if reverse and forest.scoring else forest.scoring
    return replace(forest, task="classification", family="binomial", classes=levels, scoring=scoring)
