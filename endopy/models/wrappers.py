"""scikit-learn's objects that hold fitted models: pipelines, searches, calibrators and the like."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from endopy.models.forest import Forest
from endopy.models.joined import join
from endopy.models.nodes import NoTreesError, not_fitted
from endopy.models.objectives import SEVERAL_TARGETS, chained, past_threshold
from endopy.models.plain import PlainForest
from endopy.models.read import read_crowns, read_model
from endopy.models.sklearn import (
    acts_in_prediction,
    class_labels,
    fitted_names,
    from_estimator,
    is_tree,
    without_samplers,
)
from endopy.models.sklearn_leaves import is_a

# The attribute that holds the fitted model, or a list of them, by the name of the wrapper's class.
_HELD_IN = {
    "BaseSearchCV": "best_estimator_",
    "CalibratedClassifierCV": "calibrated_classifiers_",
    "FrozenEstimator": "estimator",
    "BaseThresholdClassifier": "estimator_",
    "SelfTrainingClassifier": "estimator_",
    "TransformedTargetRegressor": "regressor_",
    "RFE": "estimator_",
    "OneVsRestClassifier": "estimators_",
    "_BaseVoting": "estimators_",
}


def from_object(model: Any, parts: Callable[[int], int] | None = None) -> Forest:
    """Read a scikit-learn estimator, or the models inside it. `parts` is that of `read_crowns`."""
    read = read_model if parts is None else partial(read_crowns, parts=parts)
    name = type(model).__name__
    if is_a(model, "Pipeline"):
        *steps, final = (step for _, step in model.steps)
        return _behind(steps, read(final))
    attribute = next((attribute for kind, attribute in _HELD_IN.items() if is_a(model, kind)), None)
    if attribute is None and hasattr(model, "best_estimator_"):  # The searches of other libraries.
        attribute = "best_estimator_"
    if attribute is None and not _bags_ensembles(model):
        return from_estimator(model, parts)
    if attribute is not None and not hasattr(model, attribute):
        raise (
            not_fitted(name, "Fit it with refit=True") if attribute == "best_estimator_" else not_fitted(name)
        )
    held = getattr(model, attribute or "estimators_")
    forest = _several(model, held) if isinstance(held, list) else _one(model, read(held))
    classes = class_labels(model)
    return replace(forest, task="classification", family="binomial", classes=classes) if classes else forest


def _behind(steps: list[Any], inner: Forest) -> Forest:
    steps = list(filter(acts_in_prediction, steps))
    if not steps:
        return inner
    from endopy.models.pipeline import behind_steps

    return behind_steps(steps, inner)


def _one(wrapper: Any, forest: Forest) -> Forest:
    """`forest`, with what `wrapper` does to its table or to its prediction."""
    if is_a(wrapper, "RFE"):
        return _behind([wrapper], forest)
    if is_a(wrapper, "TransformedTargetRegressor"):
        inverse_link = partial(chained, forest.inverse_link, partial(_untransformed, wrapper.transformer_))
        return replace(forest, family="gaussian", power=None, inverse_link=inverse_link)
    if is_a(wrapper, "BaseThresholdClassifier"):
        if wrapper.response_method == "decision_function":
            return replace(forest, cannot_predict=_own_predict(wrapper, "puts a threshold on raw scores"))
        threshold = getattr(wrapper, "best_threshold_", None) or getattr(wrapper, "threshold", 0.0)
        scorer = getattr(wrapper, "_curve_scorer", None)
        label = scorer._get_pos_label() if scorer is not None else wrapper.pos_label
        positive = 1 if label is None else wrapper.classes_.tolist().index(label)
        return replace(
            forest, decide=partial(past_threshold, positive, 0.5 if threshold == "auto" else threshold)
        )
    return forest


def _untransformed(transformer: Any, predictions: np.ndarray) -> np.ndarray:
    return np.asarray(transformer.inverse_transform(predictions))


def _several(wrapper: Any, held: list[Any]) -> Forest:
    name = type(wrapper).__name__
    if is_a(wrapper, "CalibratedClassifierCV"):
        parts = [read_model(fold.estimator) for fold in held]
        forest = parts[0] if len(parts) == 1 else join(parts, name, _mean_of)
        return replace(forest, cannot_predict=_own_predict(wrapper, "calibrates what its trees predict"))
    if is_a(wrapper, "BaseBagging"):
        parts = [_on_all_columns(wrapper, k) for k in range(len(held))]
        return join(parts, name, partial(_mean_of, n_classes=len(class_labels(wrapper) or ())))
    parts = [read_model(model) for model in held]
    if is_a(wrapper, "OneVsRestClassifier"):
        forest = parts[0] if len(parts) == 1 else join(parts, name, _each_against_the_rest)
        return replace(forest, cannot_predict=SEVERAL_TARGETS) if wrapper.multilabel_ else forest
    hard, n_classes = getattr(wrapper, "voting", None) == "hard", len(class_labels(wrapper) or ())
    return join(
        parts, name, partial(_mean_of, n_classes=n_classes, weights=wrapper._weights_not_none, hard=hard)
    )


def _own_predict(wrapper: Any, what: str) -> str:
    return (
        f"A {type(wrapper).__name__} {what}, so its predictions do not follow from them. Use its own predict."
    )


def _mean_of(
    parts: Sequence[Forest], X: Any, n_classes: int = 0, weights: Any = None, hard: bool = False
) -> np.ndarray:
    """The mean of the parts' numbers, probabilities or `hard` votes. Their classes are numbered from 0."""

    def output(part: Forest) -> np.ndarray:
        if not n_classes:
            return part.predict(X)[:, None]
        if hard:
            return part.predict(X)[:, None] == np.arange(n_classes)
        return part.predict_proba(X) @ (np.array(part.classes)[:, None] == np.arange(n_classes))

    return np.average([output(part) for part in parts], axis=0, weights=weights)


def _each_against_the_rest(parts: Sequence[Forest], X: Any) -> np.ndarray:
    own = np.column_stack([part.predict_proba(X)[:, 1] for part in parts])
    total = own.sum(axis=1, keepdims=True)
    return own / np.where(total > 0, total, 1)


def _bags_ensembles(model: Any) -> bool:
    """Whether it is bagging of more than single trees, as imbalanced-learn's EasyEnsemble is."""
    bagging = is_a(model, "BaggingClassifier", "BaggingRegressor") and hasattr(model, "estimators_")
    return bagging and not is_tree(without_samplers(model.estimators_[0]))


def _on_all_columns(bagging: Any, k: int) -> Forest:
    """Member `k`, moved from the columns that it drew to those of the whole table."""
    member = without_samplers(bagging.estimators_[k])
    refusal = NoTreesError(
        f"This {type(bagging).__name__} is made of {type(member).__name__}, not of single trees or ensembles "
        "of trees on numbers. Fit it with a decision tree as its estimator."
    )
    try:
        forest = read_model(member)
    except NoTreesError:
        raise refusal from None
    if not isinstance(forest, PlainForest) or forest.codings:
        raise refusal
    column = np.append(bagging.estimators_features_[k], -1).astype(np.int32)[forest.nodes.column]
    nodes = replace(forest.nodes, column=column)
    return replace(forest, nodes=nodes, columns=fitted_names(bagging), n_columns=bagging.n_features_in_)
