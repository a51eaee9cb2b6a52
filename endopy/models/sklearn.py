"""scikit-learn's trees and its ensembles of them, with those of scikit-survival and imbalanced-learn."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from endopy.data.containers import NONE_LABEL
from endopy.models.coding import Coding
from endopy.models.nodes import (
    ModelError,
    Nodes,
    NoTreesError,
    bit_is_set,
    fold32,
    joined,
    link,
    not_fitted,
    numbered,
)
from endopy.models.plain import PlainForest
from endopy.models.sklearn_leaves import is_a, predictions

_TREES = ("BaseDecisionTree", "SurvivalTree")
_TYPES = {
    _TREES: ("tree", "rf"),
    ("ForestClassifier", "ForestRegressor", "_BaseSurvivalForest", "BaggingClassifier", "BaggingRegressor"): (
        "rf",
    ),
    ("BaseWeightBoosting",): ("adaboost", "gbm"),
    ("BaseGradientBoosting", "BaseHistGradientBoosting"): ("gbm",),
}
_HASH = 2
# Trees with fewer leaves than this many for each part are quicker to read whole.
_LEAVES_A_PART = 8


def from_estimator(model: Any, parts: Callable[[int], int] | None = None) -> PlainForest:
    """Read a tree, a forest, or bagging or boosting of trees. `parts` is that of `read_crowns`."""
    name = type(model).__name__
    types = next((types for kinds, types in _TYPES.items() if is_a(model, *kinds)), None)
    if hasattr(model, "conjunctions"):
        raise NoTreesError(
            f"{name} makes rules, not trees, and cannot be read inside a pipeline or another wrapper. "
            "Pass it to model2de alone, with the table that it was fitted on."
        )
    if types is None:
        raise NoTreesError(
            f"{name} has no trees that can be read. Pass a decision tree, a random forest, or bagging or "
            "boosting of trees; model2de and distill explain any other model through its predictions."
        )
    if not any(hasattr(model, part) for part in ("tree_", "estimators_", "_predictors")):
        raise not_fitted(name)
    histogram = is_a(model, "BaseHistGradientBoosting")
    members = [tree for stage in model._predictors for tree in stage] if histogram else _members(model)
    fields = predictions(model, members)
    if histogram:
        nodes = _histogram_nodes(model, members)
    elif parts and _has_crowns(members, parts(len(members))):
        nodes = _crown_nodes(model, members, parts(len(members)))
        fields |= {"scoring": None, "cannot_predict": f"Only the crowns of this {name} were read."}
    else:
        nodes = _tree_nodes(model, members)
    return PlainForest(
        name=name,
        types=(*types, "sklearn"),
        classes=class_labels(model),
        **fields,
        nodes=nodes,
        columns=fitted_names(model),
        n_columns=model.n_features_in_,
        codings=_codings(model, histogram),
        finite=not histogram,
    )


def fitted_names(model: Any) -> tuple[str, ...] | None:
    """The names of the columns that an estimator was fitted on, which other libraries keep in a list."""
    names = tuple(np.asarray(getattr(model, "feature_names_in_", ()), object).reshape(-1).tolist())
    return names if names and all(isinstance(name, str) for name in names) else None


def class_labels(model: Any) -> tuple[Hashable, ...] | None:
    """The classes of a classifier with one output."""
    classes = getattr(model, "classes_", None) if is_classifier(model) else None
    return tuple(classes.tolist()) if isinstance(classes, np.ndarray) else None


def acts_in_prediction(step: Any) -> bool:
    """Samplers, as in imbalanced-learn's pipelines, act only in fitting."""
    return step not in (None, "passthrough") and not hasattr(step, "fit_resample")


def without_samplers(member: Any) -> Any:
    """The model in a pipeline that does nothing else but resample; any other object as it is."""
    if is_a(member, "Pipeline") and not any(acts_in_prediction(step) for _, step in member.steps[:-1]):
        return member.steps[-1][1]
    return member


def is_tree(model: Any) -> bool:
    return is_a(model, *_TREES)


def _members(model: Any) -> list[Any]:
    held = [model] if is_tree(model) else model.estimators_
    members = [
        without_samplers(member) for member in (held.ravel() if isinstance(held, np.ndarray) else held)
    ]
    for member in members:
        if not is_tree(member):
            raise NoTreesError(
                f"This {type(model).__name__} is made of {type(member).__name__}, not of single trees. "
                "Fit it with a decision tree as its estimator."
            )
    return members


def _codings(model: Any, histogram: bool) -> dict[int, Coding]:
    """The model's encoder takes NaN for a missing value, but None for a label."""
    flags = getattr(model, "is_categorical_", None)
    if flags is None or not flags.any():
        return {}
    encoder = model._preprocessor.named_transformers_["encoder"] if histogram else model._categorical_encoder
    return {
        j: Coding(
            tuple(NONE_LABEL if label is None else label for label in labels.tolist() if label == label)
        )
        for j, labels in zip(np.flatnonzero(flags).tolist(), encoder.categories_, strict=True)
    }


def _tree_nodes(model: Any, members: list[Any]) -> Nodes:
    """Filled a tree at a time and without `link`'s checks, since a default forest can have 40 million nodes."""
    trees = [member.tree_ for member in members]
    starts = np.cumsum([0, *(tree.node_count for tree in trees)])
    left, right, missing, column, code_set = (np.full(starts[-1], -1, np.int32) for _ in range(5))
    threshold, leaf_id = np.zeros(starts[-1]), np.empty(starts[-1], np.int32)
    drawn = getattr(model, "estimators_features_", None)
    for k, (tree, start) in enumerate(zip(trees, starts.tolist(), strict=False)):
        inner = np.flatnonzero(tree.children_left >= 0)
        at, lower, upper = (
            start + inner,
            start + tree.children_left[inner],
            start + tree.children_right[inner],
        )
        left[at], right[at], missing[at] = (
            lower,
            upper,
            np.where(tree.missing_go_to_left[inner], lower, upper),
        )
        column[at] = tree.feature[inner] if drawn is None else drawn[k][tree.feature[inner]]
        threshold[at] = fold32(tree.threshold[inner])
        leaf_id[start : start + tree.node_count] = np.arange(tree.node_count, dtype=np.int32)
    goes_left = None
    if _splits_categories(trees):
        if is_a(model, "BaseBagging", "BaseWeightBoosting"):
            raise ModelError(
                f"The trees of this {type(model).__name__} each code their categories in their own way. "
                "Encode the columns in a Pipeline instead of using categorical_features."
            )
        kinds = joined([tree.split_kind for tree in trees], np.int8)
        words = joined([tree._left_cat_bitset[tree.split_kind > 0] for tree in trees], np.uint32)
        code_set, threshold[kinds > 0] = numbered(kinds > 0).astype(np.int32), 0.0
        goes_left = partial(_in_bitset_or_hash, kinds[kinds > 0], words)
    roots = starts[:-1].astype(np.int32)
    return Nodes(roots, left, right, missing, column, threshold, leaf_id, code_set, goes_left)


def _has_crowns(members: list[Any], parts: int) -> bool:
    """Whether the trees are large, split numbers only, and were grown depth first."""
    trees = [member.tree_ for member in members]
    large = sum(tree.node_count for tree in trees) > 2 * _LEAVES_A_PART * parts * len(trees)
    return large and not any(member.max_leaf_nodes for member in members) and not _splits_categories(trees)


def _splits_categories(trees: list[Any]) -> bool:
    return any(hasattr(tree, "split_kind") and (tree.split_kind > 0).any() for tree in trees)


def _crown_nodes(model: Any, members: list[Any], parts: int) -> Nodes:
    drawn, fields = getattr(model, "estimators_features_", None), []
    for k, tree in enumerate(member.tree_ for member in members):
        kept, leaves = _crown(tree.children_right, parts)
        inner = leaves > max(leaves[0] // parts, 1)
        left = np.where(inner, np.arange(1, len(kept) + 1), -1)
        right, column = np.searchsorted(kept, tree.children_right[kept]), tree.feature[kept] * inner
        missing = np.where(tree.missing_go_to_left[kept], left, right)
        column = column if drawn is None else drawn[k][column]
        fields.append((left, right, missing, column, tree.threshold[kept], kept, leaves))
    left, right, missing, column, threshold, kept, leaves = map(np.concatenate, zip(*fields, strict=True))
    nodes = link(
        [len(own[0]) for own in fields], left, right, missing, column, fold32(threshold), leaf_id=kept
    )
    return replace(nodes, leaves=leaves.astype(np.int32))


def _crown(right: np.ndarray, parts: int) -> np.ndarray:
    """The nodes down to those with at most one part of the leaves, and the leaves below each.

    Depth first, a node's left subtree follows it at once, and its right subtree follows that.
    """
    most, spans = max((len(right) + 1) // 2 // parts, 1), [(0, len(right))]
    found: list[int] = []
    while spans:
        node, end = spans.pop()
        leaves = (end - node + 1) // 2
        found += node, leaves
        if leaves > most:
            middle = right.item(node)
            spans += (middle, end), (node + 1, middle)
    return np.array(found).reshape(-1, 2).T


def _in_bitset_or_hash(
    kinds: np.ndarray, words: np.ndarray, sets: np.ndarray, codes: np.ndarray
) -> np.ndarray:
    mixed = words[sets, :1] ^ codes.astype(np.uint32)
    for shift, factor in ((16, 0x7FEB352D), (15, 0x846CA68B), (16, 1)):
        mixed = (mixed ^ (mixed >> shift)) * np.uint32(factor)
    return np.where(kinds[sets, None] == _HASH, mixed & 1 == 1, _in_bitset(words, sets, codes))


def _in_bitset(words: np.ndarray, sets: np.ndarray, codes: np.ndarray) -> np.ndarray:
    return bit_is_set(words.ravel(), np.arange(len(words) + 1) * words.shape[1], sets, codes)


def _histogram_nodes(model: Any, predictors: list[Any]) -> Nodes:
    def field(key: str, dtype: Any) -> np.ndarray:
        return joined([predictor.nodes[key] for predictor in predictors], dtype)

    sizes = [len(predictor.nodes) for predictor in predictors]
    left, right = np.where(field("is_leaf", bool), -1, field("left", np.int32)), field("right", np.int32)
    column = field("feature_idx", np.int32)
    if model.is_categorical_ is not None:  # The model moves its categorical columns to the front.
        column = np.argsort(~model.is_categorical_, kind="stable")[column]
    bitsets = [predictor.raw_left_cat_bitsets for predictor in predictors]
    counts = [len(part) for part in bitsets]
    code_set = field("bitset_idx", np.int64) + np.repeat(np.cumsum(counts) - counts, sizes)
    return link(
        sizes,
        left,
        right,
        np.where(field("missing_go_to_left", bool), left, right),
        column,
        field("num_threshold", np.float64),
        code_set=np.where(field("is_categorical", bool), code_set, -1),
        goes_left=partial(_in_bitset, joined(bitsets, np.uint32)),
    )
