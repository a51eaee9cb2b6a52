"""scikit-learn's objects that hold fitted models: pipelines, searches, calibrators and the like."""

from dataclasses import replace
from typing import Any

from sklearn.base import is_classifier

from endopy.models.forest import Forest
from endopy.models.nodes import ModelError
from endopy.models.read import read_model
from endopy.models.sklearn import class_labels, from_estimator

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


def from_object(model: Any) -> Forest:
    """Read a scikit-learn estimator, or the models inside it."""
    kinds, name = [kind.__name__ for kind in type(model).__mro__], type(model).__name__
    if "Pipeline" in kinds:
        *steps, final = (step for _, step in model.steps)
        return _behind(steps, read_model(final))
    attribute = next((_HELD_IN[kind] for kind in kinds if kind in _HELD_IN), None)
    if attribute is None and hasattr(model, "best_estimator_"):  # The searches of other libraries.
        attribute = "best_estimator_"
    if attribute is None:
        return from_estimator(model)
    if not hasattr(model, attribute):
        way_out = "Fit it with refit=True" if attribute == "best_estimator_" else "Call fit first"
        raise ModelError(f"This {name} is not fitted: it holds no model. {way_out}.")
    held = getattr(model, attribute)
    if isinstance(held, list):
        forest = _together(
            [part.estimator for part in held] if "CalibratedClassifierCV" in kinds else held, name
        )
    else:
        forest = _behind([model] if "RFE" in kinds else [], read_model(held))
    classes = class_labels(model) if is_classifier(model) else None
    return replace(forest, task="classification", classes=classes) if classes else forest


def _behind(steps: list[Any], inner: Forest) -> Forest:
    # Samplers, as in imbalanced-learn's pipelines, act only in fitting.
    steps = [
        step for step in steps if step not in (None, "passthrough") and not hasattr(step, "fit_resample")
    ]
    if not steps:
        return inner
    from endopy.models.pipeline import behind_steps

    return behind_steps(steps, inner)


def _together(models: list[Any], name: str) -> Forest:
    from endopy.models.joined import join

    return join([read_model(model) for model in models], name)
