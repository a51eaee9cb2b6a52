"""R's randomForest and RRF."""

from functools import partial
from typing import Any

import numpy as np

from endopy._utils.damage import expect
from endopy.models.coding import Coding
from endopy.models.nodes import ModelError, link, numbered
from endopy.models.objectives import GAUSSIAN, VOTES
from endopy.models.plain import PlainForest
from endopy.models.scoring import Scoring, votes
from endopy.rformat.value import RValue


def from_r(model: RValue) -> PlainForest:
    """Read an object of class randomForest or RRF."""
    name = "RRF" if "RRF" in model.strings("class") else "randomForest"
    forest, task = model.get("forest"), model["type"].text()
    if forest is None or task == "unsupervised":
        raise ModelError(f"This {name} kept no trees for a target. Fit it with y and keep.forest=TRUE.")
    n_trees, status = forest["ntree"].count(), forest["nodestatus"].numbers()
    sizes = forest["ndbigtree"].numbers()[:n_trees].astype(np.int64)
    expect(0 < n_trees == len(sizes) and len(status) % n_trees == 0, "its trees differ from their sizes")
    real = np.arange(len(status) // n_trees) < sizes[:, None]

    def field(key: str) -> np.ndarray:
        return forest[key].numbers(real.size).reshape(real.shape)[real]

    if forest.get("treemap") is not None:
        children = forest["treemap"].numbers(2 * real.size).reshape(n_trees, 2, real.shape[1])
        left, right = children[:, 0][real] - 1, children[:, 1][real] - 1
    else:
        left, right = field("leftDaughter") - 1, field("rightDaughter") - 1
    inner = (field("nodestatus") != -1) & (left >= 0)
    column, split = np.where(inner, field("bestvar").astype(np.int32) - 1, 0), field("xbestsplit")
    n_levels = forest["ncat"].numbers()
    known = column.min(initial=0) >= 0 and column.max(initial=0) < len(n_levels)
    expect(known, "a split names a column that the model does not have")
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
    expect(len(columns) in (0, len(n_levels)), "its column names do not fit its columns")
    return PlainForest(
        name=name,
        types=("rf",),
        **_predictions(model, field("nodepred"), n_trees),
        nodes=nodes,
        columns=columns or None,
        n_columns=len(n_levels),
        codings=_codings(model, columns),
        codes_silently=model.get("terms") is None,
        needs_values=tuple(range(len(n_levels))),
    )


def _predictions(model: RValue, predicted: np.ndarray, n_trees: int) -> dict[str, Any]:
    if model["type"].text() != "classification":
        shift, slope = model["coefs"].numbers(2) if model.get("coefs") else (0, 1)  # From corr.bias=TRUE.
        scoring = Scoring(predicted[:, None] * (slope / n_trees), np.array([shift], np.float64))
        return GAUSSIAN.fields() | {"scoring": scoring}
    classes = model["classes"].labels()
    return VOTES.fields() | {
        "classes": classes,
        "scoring": votes(predicted - 1, len(classes), n_trees),
        "decide": partial(_furthest_past, model["forest"]["cutoff"].numbers(len(classes)).copy()),
    }


def _furthest_past(cutoff: np.ndarray, shares: np.ndarray) -> np.ndarray:
    return (shares / cutoff).argmax(axis=1)


def in_mask(masks: np.ndarray, sets: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Whether the bit of each code, counted from 1, is set."""
    return (codes >= 1) & (codes <= 63) & (masks[sets, None] >> np.clip(codes - 1, 0, 62) & 1 == 1)


def _columns(model: RValue) -> list[str]:
    names = model["importance"].attribute("dimnames")
    rows = names.at(0).texts() if names else []
    # The columns of a matrix without names are numbered.
    return [] if rows == [str(j + 1) for j in range(len(rows))] else rows


def _codings(model: RValue, columns: tuple[str, ...]) -> dict[int, Coding]:
    kind_of = model.part("terms").attribute("dataClasses").by_name()
    codings = {}
    for j, levels in enumerate(model.part("forest", "xlevels").elements()):
        kind = kind_of.get(columns[j]) if j < len(columns) else None
        if levels.kind == "character":
            codings[j] = Coding(tuple(levels.texts()), first=1, unseen="refuse")
        elif kind in ("ordered", "character"):
            codings[j] = Coding(first=1, sorts_text=kind == "character")
    return codings
