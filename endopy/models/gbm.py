"""R's gbm, whose splits have a third child for missing values."""

from functools import partial

import numpy as np

from endopy._utils.damage import DamagedError
from endopy.models.coding import Coding
from endopy.models.nodes import in_table, joined, link, padded
from endopy.models.plain import PlainForest
from endopy.rformat.value import RValue

_TASKS = dict.fromkeys(("bernoulli", "adaboost", "huberized", "multinomial"), "classification")
_TASKS |= dict.fromkeys(("gaussian", "laplace", "tdist", "poisson", "quantile"), "regression")


def from_r(model: RValue) -> PlainForest:
    """Read an object of class gbm."""
    trees = model["trees"].elements()

    def field(place: int, dtype: type) -> np.ndarray:
        return joined([tree.at(place).numbers() for tree in trees], dtype)

    column, split = field(0, np.int32), field(1, np.float64)
    by_level = (column >= 0) & (model["var.type"].value[column] > 0)
    sides = [levels.value == -1 for levels in model["c.splits"].elements()] if by_level.any() else []
    code_set = np.where(by_level, split, -1).astype(np.int32)
    if code_set.max(initial=-1) >= len(sides):
        raise DamagedError("a split names a set of levels that is not there")
    classes = model.get("classes")
    return PlainForest(
        name="gbm",
        types=("gbm",),
        task=_TASKS.get(model["distribution"]["name"].value[0]),
        classes=None if classes is None else tuple(classes.to_python().tolist()),
        nodes=link(
            [len(tree.at(0).numbers()) for tree in trees],
            np.where(column >= 0, field(2, np.int32), -1),
            field(3, np.int32),
            field(4, np.int32),
            column,
            np.nextafter(split, -np.inf),
            code_set=code_set,
            goes_left=partial(in_table, padded(sides)),
        ),
        columns=tuple(model["var.names"].value) if model.get("var.names") else None,
        n_columns=len(model["var.type"].value),
        codings={
            j: Coding(tuple(levels.value))
            for j, levels in enumerate(model["var.levels"].elements())
            if levels.kind == "character"
        },
    )
