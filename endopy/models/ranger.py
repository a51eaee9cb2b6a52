"""R's ranger."""

from functools import partial

import numpy as np

from endopy.models.coding import Coding
from endopy.models.nodes import ModelError, joined, link, numbered
from endopy.models.plain import PlainForest
from endopy.models.randomforest import in_mask
from endopy.rformat.value import RValue

_TASKS = {
    "Classification": "classification",
    "Probability estimation": "classification",
    "Regression": "regression",
}


def from_r(model: RValue) -> PlainForest:
    """Read an object of class ranger."""
    forest = model.get("forest")
    if forest is None:
        raise ModelError("This ranger model kept no trees. Fit it with write.forest=TRUE.")
    if forest.get("dependent.varID") is not None:
        raise ModelError("This model is from a ranger older than 0.11.5. Fit it again with a newer one.")
    children = [[side.numbers() for side in tree.elements()] for tree in forest["child.nodeIDs"].elements()]
    left, right = (joined([tree[side] for tree in children], np.int32) for side in (0, 1))
    default = joined([tree[2] if len(tree) > 2 else tree[0] for tree in children], np.int32)
    column = joined([tree.numbers() for tree in forest["split.varIDs"].elements()], np.int32)
    split = joined([tree.numbers() for tree in forest["split.values"].elements()], np.float64)
    partitioned = forest["is.ordered"].value == 0
    masked = (left > 0) & partitioned[column]
    columns = tuple(forest["independent.variable.names"].value)
    stored, levels = forest.get("covariate.levels"), forest.get("levels")
    codings = dict.fromkeys(np.flatnonzero(partitioned).tolist(), Coding(first=1, sorts_text=True))
    for j, labels in enumerate(stored.value if stored is not None else ()):
        if labels is not None:
            codings[j] = Coding(tuple(labels.value), first=1, unseen="next")
    return PlainForest(
        name="ranger",
        types=("ranger", "rf"),
        task=_TASKS.get(forest["treetype"].value[0]),
        classes=None if levels is None else tuple(levels.value),
        nodes=link(
            [len(tree[0]) for tree in children],
            np.where(left > 0, left, -1),
            right,
            np.where(default == right, right, left),
            column,
            split,
            code_set=numbered(masked),
            goes_left=partial(_not_in_mask, split[masked].astype(np.int64)),
        ),
        columns=columns,
        n_columns=len(columns),
        codings=codings,
        codes_silently=stored is None,
        needs_values=tuple(np.flatnonzero(partitioned).tolist()),
    )


def _not_in_mask(masks: np.ndarray, sets: np.ndarray, codes: np.ndarray) -> np.ndarray:
    return ~in_mask(masks, sets, codes)
