"""XGBoost: wrappers, boosters, and their JSON and UBJ files."""

import json
import re
from collections.abc import Hashable
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from endopy._utils.damage import DamagedError
from endopy._utils.errors import InputTypeError
from endopy.models import ubjson
from endopy.models.coding import Coding
from endopy.models.nodes import ModelError, Nodes, fold32, joined, link
from endopy.models.plain import PlainForest, float32_range

_CODE_BITS = 32
_STATISTICS = re.compile(rb'"(?:base_weights|loss_changes|sum_hessian|parents)":\[[^]]*]?')


def from_object(model: Any) -> PlainForest:
    """Read a `Booster`, or a scikit-learn wrapper round one."""
    if not hasattr(model, "get_booster"):
        if not hasattr(model, "save_raw"):
            raise InputTypeError(
                f"An XGBoost {type(model).__name__} is not a model. Pass the fitted Booster."
            )
        return from_document(_saved(model), stop_early=False)
    if not model.__sklearn_is_fitted__():
        raise ModelError(f"This {type(model).__name__} is not fitted. Call fit first.")
    forest = replace(from_document(_saved(model.get_booster()), stop_early=True), name=type(model).__name__)
    if hasattr(model, "classes_"):
        forest = replace(forest, task="classification", classes=tuple(np.asarray(model.classes_).tolist()))
    else:
        forest = replace(forest, task="regression")
    if model.missing is None or np.isnan(model.missing):
        return forest
    sentinel = float(model.missing)
    return replace(forest, sentinel=sentinel, sentinel_range=float32_range(sentinel), finite=False)


def _saved(booster: Any) -> dict[str, Any]:
    try:
        raw = booster.save_raw("ubj")
    except ValueError as error:
        raise ModelError("This XGBoost Booster is not fitted. Train it first.") from error
    return ubjson.loads(bytes(raw))


def from_bytes(raw: bytes, stop_early: bool | None = None) -> PlainForest:
    """Read a saved model, in JSON or UBJ."""
    return (
        from_json(raw, stop_early) if raw.startswith(b'{"') else from_document(ubjson.loads(raw), stop_early)
    )


def from_json(raw: bytes, stop_early: bool | None = None) -> PlainForest:
    """Read a model in JSON, without decoding the statistics that make up most of it."""
    return from_document(json.loads(_STATISTICS.sub(b'"":0', raw)), stop_early)


def from_document(document: dict[str, Any], stop_early: bool | None = None) -> PlainForest:
    """Read a decoded model.

    After early stopping a wrapper predicts with the trees up to the best round, and a `Booster` with all.
    With `stop_early=None`, a file is read as the one that saved it.
    """
    document = document.get("Model", document)
    learner = document["learner"]
    booster, attributes = learner["gradient_booster"], learner.get("attributes", {})
    if booster["name"] == "gblinear":
        raise ModelError("The model is a linear booster (gblinear) and has no trees. Fit booster='gbtree'.")
    model = booster.get("gbtree", booster)["model"]
    trees, notes = model["trees"], []
    if "best_iteration" in attributes:
        best = _trees_until(model, int(attributes["best_iteration"]) + 1)
        if best < len(trees):
            stops = "scikit_learn" in attributes if stop_early is None else stop_early
            notes.append(
                f"Early stopping found the first {best} of {len(trees)} trees best. "
                + (
                    "Only those are used."
                    if stops
                    else f"All are used, as in Booster.predict; see ntree={best}."
                )
            )
            trees = trees[:best] if stops else trees
    nodes = _nodes(trees)
    kinds = learner.get("feature_types", [])
    categorical = {j for j, kind in enumerate(kinds) if kind == "c"}
    categorical.update(np.unique(nodes.column[nodes.code_set >= 0]).tolist())
    stored = model.get("cats", {}).get("enc", [])
    return PlainForest(
        name="XGBoost",
        types=("xgb",),
        task=_task(learner["objective"]["name"], attributes.get("scikit_learn", "")),
        notes=tuple(notes),
        nodes=nodes,
        columns=tuple(learner.get("feature_names", ())) or None,
        n_columns=int(learner["learner_model_param"]["num_feature"]),
        codings={
            j: Coding(
                _labels(stored[j], document["version"]) if stored else None, unseen="next", takes_codes=True
            )
            for j in categorical
        },
        finite=True,
        absent_is_missing=True,
    )


def _trees_until(model: dict[str, Any], rounds: int) -> int:
    if "iteration_indptr" in model:
        return int(model["iteration_indptr"][min(rounds, len(model["iteration_indptr"]) - 1)])
    parallel = int(model["gbtree_model_param"].get("num_parallel_tree", 1))
    return rounds * parallel * (int(max(model["tree_info"])) + 1)


def _task(objective: str, wrapper: str) -> str | None:
    if "regressor" in wrapper:
        return "regression"
    if "classifier" in wrapper or objective.startswith(("binary:", "multi:")):
        return "classification"
    return None if objective == "reg:logistic" or objective.startswith("rank:") else "regression"


def _nodes(trees: list[dict[str, Any]]) -> Nodes:
    def field(key: str, dtype: Any) -> np.ndarray:
        return joined([tree[key] for tree in trees], dtype)

    sizes = [len(tree["left_children"]) for tree in trees]
    left, right = field("left_children", np.int32), field("right_children", np.int32)
    code_set = np.full(len(left), -1, np.int32)
    members = np.empty(0, np.int64)
    counts = [len(tree.get("categories_nodes", ())) for tree in trees]
    if any(counts):
        at = field("categories_nodes", np.int64) + np.repeat(np.cumsum(sizes) - sizes, counts)
        code_set[at] = np.arange(len(at))
        codes, lengths = field("categories", np.int64), field("categories_sizes", np.int64)
        if lengths.sum() != len(codes):
            raise DamagedError("its category lists differ in length")
        members = np.repeat(np.arange(len(at)) << _CODE_BITS, lengths) + codes
    with np.errstate(over="ignore"):
        threshold = fold32(field("split_conditions", np.float32), strict=True)
    return link(
        sizes,
        left,
        right,
        np.where(field("default_left", bool), left, right),
        field("split_indices", np.int32),
        threshold,
        code_set=code_set,
        goes_left=partial(_not_listed, np.append(np.sort(members), np.iinfo(np.int64).max)),
    )


def _not_listed(members: np.ndarray, sets: np.ndarray, codes: np.ndarray) -> np.ndarray:
    keys = (sets << _CODE_BITS) + codes
    return members[np.searchsorted(members, keys)] != keys


def _labels(stored: dict[str, Any], version: Any) -> tuple[Hashable, ...] | None:
    values = np.asarray(stored["values"], np.int64)
    if "offsets" not in stored:
        return tuple(values.tolist()) or None
    text = values.astype(np.uint8).tobytes()
    if not text.isascii() and tuple(version) < (3, 4):  # These versions cut such labels short.
        return None
    return tuple(text[start:end].decode() for start, end in pairwise(map(int, stored["offsets"]))) or None
