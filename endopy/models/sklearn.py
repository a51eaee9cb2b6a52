"""scikit-learn's trees, and its ensembles of them."""

from collections.abc import Hashable
from functools import partial
from typing import Any

import numpy as np
from sklearn import ensemble, tree
from sklearn.base import is_classifier

from endopy.models.coding import Coding
from endopy.models.nodes import ModelError, Nodes, bit_is_set, fold32, joined, link, numbered
from endopy.models.plain import PlainForest

_TREES = (tree.DecisionTreeClassifier, tree.DecisionTreeRegressor)
_FORESTS = (
    ensemble.RandomForestClassifier,
    ensemble.RandomForestRegressor,
    ensemble.ExtraTreesClassifier,
    ensemble.ExtraTreesRegressor,
)
_BAGGING = (ensemble.BaggingClassifier, ensemble.BaggingRegressor)
_ADABOOST = (ensemble.AdaBoostClassifier, ensemble.AdaBoostRegressor)
_BOOSTING = (ensemble.GradientBoostingClassifier, ensemble.GradientBoostingRegressor)
_HISTOGRAM = (ensemble.HistGradientBoostingClassifier, ensemble.HistGradientBoostingRegressor)
_TYPES = (
    (_TREES, ("tree", "rf")),
    (_FORESTS + _BAGGING, ("rf",)),
    (_ADABOOST, ("adaboost", "gbm")),
    (_BOOSTING + _HISTOGRAM, ("gbm",)),
)
_HASH = 2


def from_estimator(model: Any) -> PlainForest:
    """Read a tree, a forest, or bagging or boosting of trees."""
    name = type(model).__name__
    types = next((types for kinds, types in _TYPES if isinstance(model, kinds)), None)
    if hasattr(model, "conjunctions"):
        raise NoTreesError(
            f"{name} makes rules, not trees, and cannot be read inside a pipeline or another wrapper. "
            "Pass it to model2de alone, with the table that it was fitted on."
        )
    if types is None:
        raise NoTreesError(
            f"{name} has no trees that can be read. Pass a decision tree, a random forest, or bagging or "
            "boosting of trees; endopy.neural.Trepan explains any other classifier."
        )
    if not any(hasattr(model, part) for part in ("tree_", "estimators_", "_predictors")):
        raise ModelError(f"This {name} is not fitted. Call fit first.")
    histogram = isinstance(model, _HISTOGRAM)
    names = getattr(model, "feature_names_in_", None)
    return PlainForest(
        name=name,
        types=(*types, "sklearn"),
        task="classification" if is_classifier(model) else "regression",
        classes=class_labels(model),
        nodes=_histogram_nodes(model) if histogram else _tree_nodes(model),
        columns=None if names is None else tuple(names.tolist()),
        n_columns=model.n_features_in_,
        codings=_codings(model),
        finite=not histogram,
    )


class NoTreesError(ModelError, TypeError):
    """An estimator of a kind that is not made of trees."""


def class_labels(model: Any) -> tuple[Hashable, ...] | None:
    """The classes of a classifier with one output."""
    classes = getattr(model, "classes_", None)
    return tuple(classes.tolist()) if isinstance(classes, np.ndarray) else None


def _codings(model: Any) -> dict[int, Coding]:
    flags = getattr(model, "is_categorical_", None)
    if flags is None or not flags.any():
        return {}
    histogram = isinstance(model, _HISTOGRAM)
    encoder = model._preprocessor.named_transformers_["encoder"] if histogram else model._categorical_encoder
    return {
        j: Coding(tuple(label for label in labels.tolist() if label == label))
        for j, labels in zip(np.flatnonzero(flags).tolist(), encoder.categories_, strict=True)
    }


def _tree_nodes(model: Any) -> Nodes:
    members = [model] if isinstance(model, _TREES) else model.estimators_
    members = members.ravel() if isinstance(members, np.ndarray) else members
    for member in members:
        if not isinstance(member, _TREES):
            raise NoTreesError(
                f"This {type(model).__name__} is made of {type(member).__name__}, not of single trees. "
                "Fit it with a decision tree as its estimator."
            )
    trees = [member.tree_ for member in members]
    columns = [part.feature for part in trees]
    if isinstance(model, _BAGGING):
        columns = [
            drawn[np.maximum(at, 0)] for drawn, at in zip(model.estimators_features_, columns, strict=True)
        ]
    left = joined([part.children_left for part in trees], np.int32)
    right = joined([part.children_right for part in trees], np.int32)
    code_set = goes_left = None
    if any(hasattr(part, "split_kind") and (part.split_kind > 0).any() for part in trees):
        if isinstance(model, _BAGGING + _ADABOOST):
            raise ModelError(
                f"The trees of this {type(model).__name__} each code their categories in their own way. "
                "Encode the columns in a Pipeline instead of using categorical_features."
            )
        kinds = joined([part.split_kind for part in trees], np.int8)
        words = joined([part._left_cat_bitset[part.split_kind > 0] for part in trees], np.uint32)
        code_set, goes_left = numbered(kinds > 0), partial(_in_bitset_or_hash, kinds[kinds > 0], words)
    return link(
        [part.node_count for part in trees],
        left,
        right,
        np.where(joined([part.missing_go_to_left for part in trees], bool), left, right),
        joined(columns, np.int32),
        fold32(joined([part.threshold for part in trees], np.float64)),
        code_set=code_set,
        goes_left=goes_left,
    )


def _in_bitset_or_hash(
    kinds: np.ndarray, words: np.ndarray, sets: np.ndarray, codes: np.ndarray
) -> np.ndarray:
    mixed = words[sets, 0] ^ codes.astype(np.uint32)
    for shift, factor in ((16, 0x7FEB352D), (15, 0x846CA68B), (16, 1)):
        mixed = (mixed ^ (mixed >> shift)) * np.uint32(factor)
    return np.where(kinds[sets] == _HASH, mixed & 1 == 1, _in_bitset(words, sets, codes))


def _in_bitset(words: np.ndarray, sets: np.ndarray, codes: np.ndarray) -> np.ndarray:
    return bit_is_set(words.ravel(), np.arange(len(words) + 1) * words.shape[1], sets, codes)


def _histogram_nodes(model: Any) -> Nodes:
    predictors = [predictor for stage in model._predictors for predictor in stage]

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
