"""R's ranger."""

from functools import partial
from typing import Any

import numpy as np

from endopy._utils.damage import expect
from endopy.models.coding import Coding
from endopy.models.document import entry, number, same_length
from endopy.models.nodes import ModelError, joined, link, numbered
from endopy.models.objectives import GAUSSIAN, VOTES, Objective, look_up
from endopy.models.plain import PlainForest
from endopy.models.randomforest import in_mask
from endopy.models.scoring import Scoring, votes
from endopy.rformat.value import RValue

_OBJECTIVES = {
    "Classification": VOTES,
    "Probability estimation": VOTES,
    "Regression": GAUSSIAN,
    "Survival": Objective("cox"),
}


def from_r(model: RValue) -> PlainForest:
    """Read an object of class ranger."""
    forest = model.get("forest")
    if forest is None:
        raise ModelError("This ranger model kept no trees. Fit it with write.forest=TRUE.")
    if forest.get("dependent.varID") is not None:
        raise ModelError("This model is from a ranger older than 0.11.5. Fit it again with a newer one.")
    trees = forest["child.nodeIDs"].elements()
    left, right = (joined([tree.at(side).numbers() for tree in trees], np.int32) for side in (0, 1))
    default = joined([tree.at(2 if len(tree.elements()) > 2 else 0).numbers() for tree in trees], np.int32)
    column = joined([tree.numbers() for tree in forest["split.varIDs"].elements()], np.int32)
    split = joined([tree.numbers() for tree in forest["split.values"].elements()], np.float64)
    same_length(left, right, default, column, split)
    partitioned = forest["is.ordered"].numbers() == 0
    known = column.min(initial=0) >= 0 and column.max(initial=0) < len(partitioned)
    expect(known, "a split names a column that the model does not have")
    masked = (left > 0) & partitioned[column]
    columns = tuple(forest["independent.variable.names"].texts())
    stored = forest.part("covariate.levels")
    codings = dict.fromkeys(np.flatnonzero(partitioned).tolist(), Coding(first=1, sorts_text=True))
    for j, labels in enumerate(stored.elements()):
        if labels:
            codings[j] = Coding(tuple(labels.texts()), first=1, unseen="next")
    nodes = link(
        [len(tree.at(0).numbers()) for tree in trees],
        np.where(left > 0, left, -1),
        right,
        np.where(default == right, right, left),
        column,
        split,
        code_set=numbered(masked),
        goes_left=partial(_not_in_mask, split[masked].astype(np.int64)),
    )
    return PlainForest(
        name="ranger",
        types=("ranger", "rf"),
        **_predictions(model, split, len(trees)),
        nodes=nodes,
        columns=columns,
        n_columns=len(columns),
        codings=codings,
        codes_silently=not stored,
        needs_values=tuple(np.flatnonzero(partitioned).tolist()),
    )


def _predictions(model: RValue, split: np.ndarray, n_trees: int) -> dict[str, Any]:
    """At a leaf, `split` holds the number or the class. Shares and hazards have lists of their own."""
    forest = model["forest"]
    kind = forest["treetype"].text()
    objective = look_up(_OBJECTIVES, kind, "ranger")
    if kind == "Regression":
        counts = model.part("splitrule").texts() == ["poisson"]
        objective = Objective("poisson") if counts else objective
        return objective.fields() | {"scoring": Scoring(split[:, None] / n_trees)}
    if kind == "Survival":  # ranger's own concordance ranks rows by the sum of their cumulative hazard.
        risk = np.array([hazard.sum() for hazard in _by_node(forest["chf"])], np.float64)
        return objective.fields() | {"scoring": Scoring(risk[:, None] / n_trees)}
    met, levels = forest["class.values"].numbers(), forest.part("levels").texts()
    order = np.argsort(met)
    classes = tuple(
        entry(levels, number(code, int) - 1) if levels else _whole(code) for code in met[order].tolist()
    )
    if kind == "Classification":
        scoring = votes(np.searchsorted(met[order], split), len(classes), n_trees)
    else:
        stored = _by_node(forest["terminal.class.counts"])
        lengths = np.array([len(shares) for shares in stored])
        expect(len(met) and np.isin(lengths, (0, len(met))).all(), "it lacks leaf values")
        values = np.zeros((len(stored), len(met)))
        values[lengths > 0] = joined(stored, np.float64).reshape(-1, len(met))[:, order] / n_trees
        scoring = Scoring(values, np.zeros(len(met)))
    return objective.fields() | {"classes": classes, "scoring": scoring}


def _by_node(trees: RValue) -> list[np.ndarray]:
    return [node.numbers() for tree in trees.elements() for node in tree.elements()]


def _whole(value: float) -> float:
    return int(value) if value % 1 == 0 else value


def _not_in_mask(masks: np.ndarray, sets: np.ndarray, codes: np.ndarray) -> np.ndarray:
    return ~in_mask(masks, sets, codes)
