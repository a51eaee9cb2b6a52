"""Calling any fitted predictor: an estimator, a PyTorch module, a function, or a model that is read from a file."""

import os
import sys
from collections.abc import Callable, Hashable
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from endopy._utils.errors import EndopyError, InputError, InputTypeError
from endopy.models.forest import Forest
from endopy.models.nodes import not_fitted
from endopy.models.objectives import ObjectiveError, variance_power
from endopy.models.read import read_model


class Meaning(NamedTuple):
    """The `Forest.family` of a predictor of numbers, with its variance power. A survival model's predictions are
    `logged` if they are the log of a hazard or a time."""

    family: str | None = None
    power: float | None = None
    logged: bool = False


class Predictor:
    """Asks a user's model about rows, and checks that each row gets an answer.

    Attributes
    ----------
    model
        What is asked. A file or a bare booster has become a `Forest`.
    name
        What messages call it: the name of its class, or of the function.
    task, classes
        "classification" or "regression", and the labels, where the model says.
    is_module
        Whether it is a PyTorch module, whose several outputs are scores of classes.
    """

    def __init__(self, model: Any) -> None:
        if isinstance(model, str | os.PathLike) or _is_booster(model):
            model = read_model(model)
        if isinstance(model, type) or not callable(getattr(model, "predict", model)):
            raise InputTypeError(
                "The model must be a fitted estimator, a PyTorch module, a function from rows to predictions "
                f"or the path of a model file, not {model if isinstance(model, type) else type(model).__name__}."
            )
        self.model = model
        self.is_module = "torch" in sys.modules and isinstance(model, sys.modules["torch"].nn.Module)
        self.task: str | None
        self.classes: tuple[Hashable, ...] | None
        if isinstance(model, Forest):
            self.name, self.task, self.classes = model.name, model.task, model.classes
            return
        self.name = getattr(model, "__name__", type(model).__name__).replace("<lambda>", "The function")
        if is_unfitted(model):
            raise not_fitted(self.name)
        known = getattr(model, "classes_", None)
        if known is not None and not len(known):  # CatBoost's regressors have an empty list.
            known = None
        self.classes = None if known is None or np.ndim(known[0]) else tuple(np.asarray(known).tolist())
        self.task = "classification" if known is not None else "regression" if _regresses(model) else None

    @cached_property
    def meaning(self) -> Meaning:
        """What the model's objective says of its predictions, as far as that can be read."""
        if self.task == "classification":
            return Meaning()
        try:
            forest = read_model(self.model)
        except ObjectiveError:
            raise
        except EndopyError:
            return _meaning_without_trees(self.model)
        logged = forest.inverse_link is not np.exp and "rf" not in forest.types
        return Meaning(forest.family, variance_power(forest.family, forest.power), logged)

    def answer(self, data: Any, n_rows: int, what: str = "rows", method: str = "predict") -> np.ndarray:
        """What `method`, or else the model itself, returns for the `n_rows` of `data`, which `what` describes.

        It has one dimension if the model has one output, and else two.
        """
        ask: Callable[[Any], Any] = (
            partial(_forward, self.model) if self.is_module else getattr(self.model, method, self.model)
        )
        try:
            given = ask(data)
            values = np.asarray(given.detach().cpu() if hasattr(given, "detach") else given)
        except EndopyError:
            raise
        except Exception as error:  # The model is the user's code, and may raise anything.
            raise InputError(
                f"{self.name} failed on {n_rows:,} {what} with {type(error).__name__}: {error}"
            ) from error
        if values.ndim not in (1, 2) or len(values) != n_rows or not values.size:
            raise InputError(
                f"{self.name} gave a wrong number of outputs: the shape {values.shape} for {n_rows:,} {what}. "
                "It must return one prediction a row."
            )
        if values.dtype == object and not all(map(pd.api.types.is_hashable, values.flat)):
            raise InputError(
                f"{self.name} returned {values.flat[0]!r:.60} for a row, not a number or a label."
            )
        if gaps := int(pd.isna(values).reshape(n_rows, -1).any(axis=1).sum()):
            raise InputError(
                f"{self.name} returned a missing value (NaN or None) for {gaps:,} of {n_rows:,} {what}. "
                "It must predict every row; if the data has missing values, fill them in within the model."
            )
        return values.ravel() if values.size == n_rows else values


def is_unfitted(model: Any) -> bool:
    """Whether `model` is a scikit-learn estimator that still needs its `fit`."""
    if not (hasattr(model, "__sklearn_tags__") and hasattr(model, "fit")):
        return False
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    try:
        check_is_fitted(model)
    except NotFittedError:
        return True
    return False


def _meaning_without_trees(model: Any) -> Meaning:
    """Of scikit-learn's generalized linear models and networks, and of scikit-survival's estimators."""
    while hasattr(model, "best_estimator_") or hasattr(model, "steps"):
        model = model.steps[-1][1] if hasattr(model, "steps") else model.best_estimator_
    kinds = {kind.__name__ for kind in type(model).__mro__}
    if "SurvivalAnalysisMixin" in kinds:
        risk = getattr(model, "_predict_risk_score", True)
        return Meaning("cox" if risk else "aft", logged=risk)
    if "PoissonRegressor" in kinds or ("MLPRegressor" in kinds and model.loss == "poisson"):
        return Meaning("poisson", variance_power("poisson"))
    if "GammaRegressor" in kinds:
        return Meaning("gamma", variance_power("gamma"))
    if "TweedieRegressor" in kinds and model.power >= 1:
        return Meaning("tweedie", variance_power("tweedie", model.power))
    return Meaning()


def _regresses(model: Any) -> bool:
    return hasattr(model, "__sklearn_tags__") and model.__sklearn_tags__().estimator_type == "regressor"


def _is_booster(model: Any) -> bool:
    """Whether this is a library's own model object, whose `predict` neither takes a table nor names classes."""
    kind = type(model)
    libraries = ("xgboost", "lightgbm", "catboost")
    return kind.__name__ in ("Booster", "CatBoost") and kind.__module__.startswith(libraries)


def _forward(module: Any, data: Any) -> Any:
    """The module's output without dropout or gradients. Its parts are left in the modes that they were in."""
    torch = sys.modules["torch"]
    like = next((each for each in module.parameters() if each.is_floating_point()), torch.zeros(0))
    cells = np.array(data.toarray() if hasattr(data, "toarray") else data, float)
    modes = {part: part.training for part in module.modules()}
    module.eval()
    try:
        with torch.no_grad():
            return module(torch.as_tensor(cells, dtype=like.dtype, device=like.device))
    finally:
        for part, training in modes.items():
            part.training = training
