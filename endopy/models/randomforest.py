"""R's randomForest and RRF."""

from functools import partial

import numpy as np

from endopy.models.coding import Coding
from endopy.models.nodes import ModelError, link, numbered
from endopy.models.plain import PlainForest
from endopy.rformat.value import RValue


def from_r(model: RValue) -> PlainForest:
    """Read an object of class randomForest or RRF."""
    name = "RRF" if "RRF" in model.strings("class") else "randomForest"
    forest, task = model.get("forest"), model["type"].value[0]
    if forest is None or task == "unsupervised":
        raise ModelError(f"This {name} kept no trees for a target. Fit it with y and keep.forest=TRUE.")
    sizes = forest["ndbigtree"].value.astype(np.int64)
    n_trees = int(forest["ntree"].value[0])
    status = forest["nodestatus"].value.reshape(n_trees, -1)
    sizes = sizes[:n_trees]
    real = np.arange(status.shape[1]) < sizes[:, None]

    def field(key: str) -> np.ndarray:
        return forest[key].value.reshape(status.shape)[real]

    if forest.get("treemap") is not None:
        children = forest["treemap"].value.reshape(n_trees, 2, -1)
        left, right = children[:, 0][real] - 1, children[:, 1][real] - 1
    else:
        left, right = field("leftDaughter") - 1, field("rightDaughter") - 1
    inner = (status[real] != -1) & (left >= 0)
    column, split = field("bestvar").astype(np.int32) - 1, field("xbestsplit")
    n_levels = forest["ncat"].value
    masked = inner & (n_levels[column] > 1)
    nodes = link(
        sizes,
        np.where(inner, left, -1),
        right,
        right,
        column,
        split,
        leaf_id=np.nonzero(real)[1] + 1,
        code_set=numbered(masked),
        goes_left=partial(in_mask, split[masked].astype(np.int64)),
    )
    columns = tuple(_columns(model))
    return PlainForest(
        name=name,
        types=("rf",),
        task=task,
        classes=tuple(model["classes"].value) if task == "classification" else None,
        nodes=nodes,
        columns=columns or None,
        n_columns=len(n_levels),
        codings=_codings(model, columns),
        codes_silently=model.get("terms") is None,
        needs_values=tuple(range(len(n_levels))),
    )


def in_mask(masks: np.ndarray, sets: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Whether the bit of each code, counted from 1, is set."""
    return (codes >= 1) & (codes <= 63) & (masks[sets] >> np.clip(codes - 1, 0, 62) & 1 == 1)


def _columns(model: RValue) -> list[str]:
    names = model["importance"].attributes.get("dimnames")
    rows = names.value[0].value if names is not None and names.value[0] is not None else []
    # The columns of a matrix without names are numbered.
    return [] if rows == [str(j + 1) for j in range(len(rows))] else rows


def _codings(model: RValue, columns: tuple[str, ...]) -> dict[int, Coding]:
    terms = model.get("terms")
    kinds = terms.attributes.get("dataClasses") if terms is not None else None
    kind_of = dict(zip(kinds.strings("names"), kinds.value, strict=True)) if kinds is not None else {}
    stored = model["forest"].get("xlevels")
    codings = {}
    for j, levels in enumerate(stored.value if stored is not None else ()):
        kind = kind_of.get(columns[j]) if columns else None
        if levels is not None and levels.kind == "character":
            codings[j] = Coding(tuple(levels.value), first=1, unseen="refuse")
        elif kind in ("ordered", "character"):
            codings[j] = Coding(first=1, sorts_text=kind == "character")
    return codings
