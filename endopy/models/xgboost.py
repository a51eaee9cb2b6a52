"""XGBoost: wrappers, boosters, and their JSON and UBJ files."""

import re
from collections.abc import Hashable
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from endopy._utils.arrays import offsets_of, ranges
from endopy._utils.damage import expect
from endopy._utils.errors import InputTypeError
from endopy.models import ubjson
from endopy.models.coding import Coding
from endopy.models.document import (
    ARRAY,
    decode,
    entry,
    labels,
    member,
    number,
    numbers,
    parse_json,
    same_length,
)
from endopy.models.nodes import ModelError, Nodes, fold32, joined, link, not_fitted
from endopy.models.objectives import (
    GAUSSIAN,
    LOGISTIC,
    MULTINOMIAL,
    SEVERAL_TARGETS,
    Objective,
    logistic,
    look_up,
)
from endopy.models.plain import PlainForest, float32_range
from endopy.models.scoring import Scoring

_STATISTICS = re.compile(rb'"(?:base_weights|loss_changes|sum_hessian|parents)":\[[^]]*]?')
_VECTOR_LEAVES = re.compile(rb'"size_leaf_vector":\s*"(?![01]")')
_LOSSES = ("squarederror", "linear", "squaredlogerror", "pseudohubererror", "absoluteerror", "quantileerror")
_OBJECTIVES = {
    **{f"reg:{loss}": GAUSSIAN for loss in (*_LOSSES, "expectileerror")},
    "reg:logistic": Objective(None, logistic),
    "binary:logistic": LOGISTIC,
    "binary:logitraw": LOGISTIC,
    "binary:hinge": Objective("binomial", partial(np.less, 0)),
    "multi:softprob": MULTINOMIAL,
    "multi:softmax": MULTINOMIAL,
    "count:poisson": Objective("poisson", np.exp),
    "reg:gamma": Objective("gamma", np.exp),
    "reg:tweedie": Objective("tweedie", np.exp),
    "survival:cox": Objective("cox", np.exp),
    "survival:aft": Objective("aft", np.exp),
}
_MOST_OUTPUTS = 1 << 16  # More classes than this are taken for damage.
_SETS_AT_ONCE = 1024  # Bounds the memory for columns of many levels.


def from_object(model: Any) -> PlainForest:
    """Read a `Booster`, or a scikit-learn wrapper round one."""
    if not hasattr(model, "get_booster"):
        if not hasattr(model, "save_raw"):
            raise InputTypeError(
                f"An XGBoost {type(model).__name__} is not a model. Pass the fitted Booster."
            )
        return from_document(_saved(model), stop_early=False)
    if not model.__sklearn_is_fitted__():
        raise not_fitted(type(model).__name__)
    task = "classification" if hasattr(model, "classes_") else "regression"
    forest = replace(from_document(_saved(model.get_booster()), True, task), name=type(model).__name__)
    if task == "classification":
        forest = replace(forest, classes=tuple(np.asarray(model.classes_).tolist()))
    if model.missing is None or np.isnan(model.missing):
        return forest
    sentinel = float(model.missing)
    return replace(forest, sentinel=sentinel, sentinel_range=float32_range(sentinel), finite=False)


def _saved(booster: Any) -> dict[str, Any]:
    try:
        raw = booster.save_raw("ubj")
    except ValueError as error:
        raise not_fitted("XGBoost Booster", "Train it first") from error
    return ubjson.loads(bytes(raw))


def from_bytes(raw: bytes, stop_early: bool | None = None) -> PlainForest:
    """Read a saved model, in JSON or UBJ."""
    return (
        from_json(raw, stop_early) if raw.startswith(b'{"') else from_document(ubjson.loads(raw), stop_early)
    )


def from_json(raw: bytes, stop_early: bool | None = None) -> PlainForest:
    """Read a model in JSON, without decoding the statistics that make up most of it."""
    return from_document(
        parse_json(raw if _VECTOR_LEAVES.search(raw) else _STATISTICS.sub(b'"":0', raw)), stop_early
    )


def from_document(document: Any, stop_early: bool | None = None, task: str | None = None) -> PlainForest:
    """Read a decoded model, whose wrapper may know its `task`.

    After early stopping a wrapper predicts with the trees up to the best round, and a `Booster` with all.
    With `stop_early=None`, a file is read as the one that saved it.
    """
    document = member(document, "Model", dict, document)
    learner = member(document, "learner")
    booster, attributes = member(learner, "gradient_booster"), member(learner, "attributes", dict, {})
    if member(booster, "name", str) == "gblinear":
        raise ModelError("The model is a linear booster (gblinear) and has no trees. Fit booster='gbtree'.")
    wrapper, goal = member(attributes, "scikit_learn", str, ""), member(learner, "objective.name", str)
    task = task or (
        "regression" if "regressor" in wrapper else "classification" if "classifier" in wrapper else None
    )
    objective = look_up(_OBJECTIVES, goal, "XGBoost").within(task)
    model = member(member(booster, "gbtree", dict, booster), "model")
    trees, notes = _trees_in_use(model, attributes, bool(wrapper) if stop_early is None else stop_early)
    nodes = _nodes(trees)
    scoring = _scoring(booster, model, trees, _intercept(learner, goal))
    categorical = {j for j, kind in enumerate(labels(learner.get("feature_types", []))) if kind == "c"}
    categorical.update(np.unique(nodes.column[nodes.code_set >= 0]).tolist())
    stored = member(model, "cats.enc", list, [])
    version = tuple(numbers(member(document, "version", ARRAY), np.int64).tolist())
    power = member(learner, "objective.tweedie_regression_param.tweedie_variance_power", str, None)
    several = objective.family == "binomial" and len(scoring.intercept) > 1 and not goal.startswith("multi:")
    return PlainForest(
        name="XGBoost",
        types=("xgb",),
        **objective.fields(),
        power=None if power is None else float(str(np.float32(number(power)))),
        cannot_predict=SEVERAL_TARGETS if several else None,
        notes=notes,
        nodes=nodes,
        scoring=scoring,
        columns=labels(learner.get("feature_names", [])) or None,
        n_columns=number(member(learner, "learner_model_param.num_feature", str), int),
        codings={
            j: Coding(
                _labels(entry(stored, j), version) if stored else None,
                unseen="next",
                takes_codes=True,
                sentinel_meets="given",
            )
            for j in categorical
        },
        finite=True,
        absent_is_missing=True,
    )


def _trees_in_use(model: Any, attributes: Any, stops: bool) -> tuple[list[Any], tuple[str, ...]]:
    trees = member(model, "trees", list)
    if "best_iteration" not in attributes:
        return trees, ()
    rounds = number(attributes["best_iteration"], int) + 1
    if "iteration_indptr" in model:
        ends = numbers(model["iteration_indptr"], np.int64)
        best = int(entry(ends, min(rounds, len(ends) - 1)))
    else:
        parallel = number(member(model, "gbtree_model_param.num_parallel_tree", str, 1), int)
        best = rounds * parallel * (int(numbers(model.get("tree_info"), np.int64).max(initial=0)) + 1)
    if best >= len(trees):
        return trees, ()
    found = f"Early stopping found the first {best} of {len(trees)} trees best."
    if stops:
        return trees[:best], (f"{found} Only those are used.",)
    return trees, (f"{found} All are used, as in Booster.predict; see ntree={best}.",)


def _field(trees: list[Any], key: str, dtype: Any) -> np.ndarray:
    return joined([numbers(member(tree, key, ARRAY), dtype) for tree in trees], dtype)


def _sizes(trees: list[Any]) -> np.ndarray:
    return np.array([len(member(tree, "left_children", ARRAY)) for tree in trees], np.int64)


def _nodes(trees: list[Any]) -> Nodes:
    sizes = _sizes(trees)
    left, right = _field(trees, "left_children", np.int32), _field(trees, "right_children", np.int32)
    missing_left = _field(trees, "default_left", np.uint8) > 0
    same_length(left, right, missing_left)
    code_set, goes_left = np.full(len(left), -1, np.int32), None
    counts = [len(member(tree, "categories_nodes", ARRAY, ())) for tree in trees]
    if any(counts):
        at = _field(trees, "categories_nodes", np.int64) + np.repeat(np.cumsum(sizes) - sizes, counts)
        codes, lengths = _field(trees, "categories", np.int32), _field(trees, "categories_sizes", np.int32)
        sound = len(lengths) == len(at) and lengths.min() >= 0 and lengths.sum() == len(codes)
        expect(sound and at.min() >= 0 and at.max() < len(left), "its category lists do not fit its nodes")
        code_set[at] = np.arange(len(at))
        goes_left = partial(_not_listed, codes, offsets_of(lengths))
    return link(
        sizes,
        left,
        right,
        np.where(missing_left, left, right),
        _field(trees, "split_indices", np.int32),
        fold32(_field(trees, "split_conditions", np.float32), strict=True),
        code_set=code_set,
        goes_left=goes_left,
    )


def _not_listed(listed: np.ndarray, bounds: np.ndarray, sets: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Whether each code is absent from set `s`, which is `listed[bounds[s]:bounds[s + 1]]`."""
    distinct, which = np.unique(codes, return_inverse=True)
    absent = np.ones((len(sets), len(distinct) + 1), bool)
    for first in range(0, len(sets), _SETS_AT_ONCE):
        some = sets[first : first + _SETS_AT_ONCE]
        lengths = bounds[some + 1] - bounds[some]
        places = pd.Index(distinct).get_indexer(listed[ranges(bounds[some], lengths)].astype(np.int64))
        absent[np.repeat(first + np.arange(len(some)), lengths), places] = False
    return absent.take(which, axis=1)


def _intercept(learner: Any, goal: str) -> np.ndarray:
    """The margin of `base_score`, which is stored on the scale of the prediction."""
    sizes = (member(learner, f"learner_model_param.{key}", str, 1) for key in ("num_class", "num_target"))
    outputs = max(1, *(number(size, int) for size in sizes))
    base = numbers(member(learner, "learner_model_param.base_score", str).strip("[]").split(","), np.float32)
    expect(len(base) in (1, outputs) and outputs < _MOST_OUTPUTS, "its base score does not fit its outputs")
    if goal.endswith(":logistic"):
        base = -np.log(1 / base - 1, dtype=np.float64)
    elif _OBJECTIVES[goal].inverse_link is np.exp:
        base = np.log(base, dtype=np.float64)
    return np.resize(base.astype(np.float32), outputs)


def _scoring(booster: Any, model: Any, trees: list[Any], intercept: np.ndarray) -> Scoring:
    served = None
    if number(member(trees[0], "tree_param.size_leaf_vector", str, 1), int) > 1:
        values = np.concatenate([_leaf_vectors(tree, len(intercept)) for tree in trees])
    else:
        values = _field(trees, "split_conditions", np.float32)[:, None]
        served = numbers(model.get("tree_info"), np.int64)[: len(trees)] if len(intercept) > 1 else None
    weights = numbers(booster.get("weight_drop", model.get("weight_drop", [])), np.float32)[: len(trees)]
    if len(weights):  # dart
        same_length(weights, trees)
        values = values * np.repeat(weights, _sizes(trees))[:, None]
    return Scoring(values, intercept, served)


def _leaf_vectors(tree: Any, outputs: int) -> np.ndarray:
    """Up to XGBoost 3.1 each node has a vector; later a leaf's right child is the number of its vector."""
    left, right = (numbers(tree[key], np.int32) for key in ("left_children", "right_children"))
    same_length(left, right)
    by_leaf = "leaf_weights" in tree
    values = numbers(tree.get("leaf_weights" if by_leaf else "base_weights"), np.float32)
    rows = np.where(left < 0, right, 0) if by_leaf else np.arange(len(left))
    sound = len(values) % outputs == 0 and rows.min() >= 0 and rows.max() < len(values) // outputs
    expect(sound, "it lacks leaf values")
    return values.reshape(-1, outputs)[rows]


def _labels(stored: Any, version: tuple[int, ...]) -> tuple[Hashable, ...] | None:
    values = numbers(member(stored, "values", ARRAY), np.int64)
    if "offsets" not in stored:
        return tuple(values.tolist()) or None
    text = values.astype(np.uint8).tobytes()
    if not text.isascii() and version < (3, 4):  # These versions cut such labels short.
        return None
    bounds = pairwise(numbers(stored["offsets"], np.int64).tolist())
    return tuple(decode(text[start:end]) for start, end in bounds) or None
