"""How each of scikit-learn's ensembles turns its leaves into a prediction.

The values are copied out of the trees only when a prediction is asked for.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from endopy.models.objectives import (
    GAUSSIAN,
    LOGISTIC,
    MULTINOMIAL,
    SEVERAL_TARGETS,
    VOTES,
    Objective,
    logistic,
    softmax,
)
from endopy.models.scoring import Scoring

_KNOWN_LIBRARIES = ("sklearn.", "sksurv.", "imblearn.")
_LOG_LINKS = {"poisson": Objective("poisson", np.exp), "gamma": Objective("gamma", np.exp)}
_SURVIVAL_LOSSES = {
    "coxph": Objective("cox"),
    **dict.fromkeys(("squared", "ipcwls"), Objective("aft", np.exp)),
}


def is_a(model: Any, *kinds: str) -> bool:
    """`isinstance` by the names of classes, which needs no import of the libraries that define them."""
    return any(kind.__name__ in kinds for kind in type(model).__mro__)


def predictions(model: Any, members: list[Any]) -> dict[str, Any]:
    """The arguments of a `PlainForest` that say how `model` predicts with its trees, the `members`."""
    if is_classifier(model) and getattr(model, "n_outputs_", 1) > 1:
        return VOTES.fields() | {"cannot_predict": SEVERAL_TARGETS}
    maker = next(kind for kind in type(model).__mro__ if "predict" in vars(kind))
    foreign = f"A {maker.__name__} has its own way of joining its trees. Use its own predict."
    refusal = {} if maker.__module__.startswith(_KNOWN_LIBRARIES) else {"cannot_predict": foreign}
    if is_a(model, "BaseGradientBoosting", "BaseHistGradientBoosting"):
        return _gradient_boosting(model, members) | refusal
    objective, scoring = (
        _adaboost(model, members) if is_a(model, "BaseWeightBoosting") else _mean(model, members)
    )
    return objective.fields() | {"scoring": scoring} | refusal


def _lazily(
    values_of: Callable[[Any], np.ndarray], parts: list[Any], weights: Any
) -> Callable[[], np.ndarray]:
    return partial(_stacked, values_of, parts, np.broadcast_to(weights, len(parts)).copy())


def _stacked(values_of: Callable[[Any], np.ndarray], parts: list[Any], weights: np.ndarray) -> np.ndarray:
    return np.concatenate([weight * values_of(part) for part, weight in zip(parts, weights, strict=True)])


def _numbers(tree: Any) -> np.ndarray:
    return tree.value[:, :, 0]


def _histogram_numbers(predictor: Any) -> np.ndarray:
    return predictor.nodes["value"][:, None]


def _risk(member: Any) -> np.ndarray:
    """scikit-survival's risk score: the cumulative hazard, summed over the times of events."""
    hazard = _numbers(member.tree_)
    return hazard if member.low_memory else hazard[:, member.is_event_time_].sum(axis=1, keepdims=True)


def _shares(n_classes: int, part: tuple[Any, np.ndarray]) -> np.ndarray:
    """A tree's class shares. It may have met only some of the classes."""
    tree, met = part
    shares = np.zeros((tree.node_count, n_classes))
    shares[:, met] = tree.value[:, 0]
    return shares


def _samme(n_classes: int, part: tuple[Any, np.ndarray]) -> np.ndarray:
    """AdaBoost's vote: 1 for the leaf's class, and as much against the others together."""
    tree, met = part
    vote = np.where(
        met[tree.value[:, 0].argmax(axis=1), None] == np.arange(n_classes), 1, -1 / (n_classes - 1)
    )
    return vote[:, 1:] - vote[:, :1] if n_classes == 2 else vote


def _mean(model: Any, members: list[Any]) -> tuple[Objective, Scoring]:
    weight = 1 / len(members)
    if is_a(members[0], "SurvivalTree"):
        return Objective("cox"), Scoring(_lazily(_risk, members, weight))
    if is_classifier(model):
        n_classes, bagging = len(model.classes_), is_a(model, "BaseBagging")
        parts = [
            (member.tree_, member.classes_.astype(np.intp) if bagging else np.arange(n_classes))
            for member in members
        ]
        return VOTES, Scoring(_lazily(partial(_shares, n_classes), parts, weight), np.zeros(n_classes))
    values = _lazily(_numbers, [member.tree_ for member in members], weight)
    return _by_criterion(members[0]), Scoring(values, np.zeros(members[0].n_outputs_))


def _by_criterion(member: Any) -> Objective:
    return Objective("poisson") if member.criterion == "poisson" else GAUSSIAN


def _adaboost(model: Any, members: list[Any]) -> tuple[Objective, Scoring]:
    weights = model.estimator_weights_[: len(members)]
    if not is_classifier(model):
        values = _lazily(_numbers, [member.tree_ for member in members], 1.0)
        return _by_criterion(members[0]), Scoring(values, median_weights=weights.copy())
    n_classes = len(model.classes_)
    if n_classes == 1:
        return VOTES, Scoring(_lazily(_numbers, [member.tree_ for member in members], 1 / len(members)))
    parts = [(member.tree_, np.searchsorted(model.classes_, member.classes_)) for member in members]
    values = _lazily(partial(_samme, n_classes), parts, weights / model.estimator_weights_.sum())
    if n_classes == 2:
        return LOGISTIC, Scoring(values)
    return Objective("binomial", partial(softmax, slope=1 / (n_classes - 1))), Scoring(
        values, np.zeros(n_classes)
    )


def _gradient_boosting(model: Any, members: list[Any]) -> dict[str, Any]:
    outputs = model.n_trees_per_iteration_
    if is_a(model, "SurvivalAnalysisMixin"):
        objective = _SURVIVAL_LOSSES[model.loss]
    elif not is_classifier(model):
        objective = (
            _LOG_LINKS.get(model.loss, GAUSSIAN) if isinstance(model.loss, str) else _given_loss(model.loss)
        )
    elif model.loss == "exponential":
        objective = Objective("binomial", partial(logistic, slope=2.0))
    else:
        objective = LOGISTIC if outputs == 1 else MULTINOMIAL
    if is_a(model, "BaseHistGradientBoosting"):
        values, intercept = _lazily(_histogram_numbers, members, 1.0), model._baseline_prediction.ravel()
    elif model.init_ == "zero" or _is_constant(model.init_):
        rate = (
            model.learning_rate * getattr(model, "_scale", np.ones(len(members)))[: len(members)]
        )  # Dropout.
        values = _lazily(_numbers, [member.tree_ for member in members], rate)
        intercept = model._raw_predict_init(np.zeros((1, model.n_features_in_), np.float32)).ravel()
    else:
        reason = f"The boosting starts from a {type(model.init_).__name__}, which is not among its trees."
        return objective.fields() | {"cannot_predict": f"{reason} Use the model's own predict."}
    served = np.arange(len(members)) % outputs if outputs > 1 else None
    power = (
        getattr(getattr(model.loss, "closs", None), "power", None) if objective.family == "tweedie" else None
    )
    return objective.fields() | {"scoring": Scoring(values, intercept, served), "power": power}


def _is_constant(start: Any) -> bool:
    return is_a(start, "DummyRegressor", "DummyClassifier") and start.strategy != "stratified"


def _given_loss(loss: Any) -> Objective:
    """Histogram boosting also takes an instance of one of scikit-learn's own losses."""
    families = {"HalfPoissonLoss": "poisson", "HalfGammaLoss": "gamma", "HalfTweedieLoss": "tweedie"}
    return Objective(families.get(type(loss).__name__, "gaussian"), loss.link.inverse)
