"""What every reader returns."""

import re
from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from endopy._utils.errors import InputError, InputTypeError
from endopy.models.trees import Trees

_TYPES = {
    "rf": ("rf", "randomforest", "rrf", "extratrees", "bagging"),
    "ranger": ("ranger",),
    "gbm": ("gbm", "gradientboosting", "histgradientboosting"),
    "xgb": ("xgb", "xgboost"),
    "lightgbm": ("lightgbm", "lgb", "lgbm"),
    "catboost": ("catboost",),
    "adaboost": ("adaboost",),
    "tree": ("tree", "decisiontree"),
    "sklearn": ("sklearn", "scikitlearn"),
    "caret": ("caret",),
}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Forest(ABC):
    """The trees of a fitted model, whichever library made it.

    Attributes
    ----------
    name
        The library's name for the model, such as "RandomForestClassifier".
    types
        The values of `model_type` that describe it, the closest first.
    task
        "classification", "regression", or None if the model does not say.
    classes
        The class labels, or None if the model does not store them.
    notes
        Sentences for the user on how the model was read.
    """

    name: str
    types: tuple[str, ...]
    task: str | None
    classes: tuple[Hashable, ...] | None = None
    notes: tuple[str, ...] = ()

    @property
    @abstractmethod
    def n_trees(self) -> int:
        """The number of trees that the model predicts with."""

    @abstractmethod
    def bind(self, data: Any) -> Trees:
        """Rewrite the trees into the columns, units and level labels of `data`."""

    def apply(self, X: Any) -> np.ndarray:
        """The leaf that each row reaches in each tree.

        Parameters
        ----------
        X
            A frame, an array or a sparse matrix. A pipeline takes its raw table.

        Returns
        -------
        ndarray of shape (rows, trees)
            Leaves under the numbers that the model's own library gives them.
        """
        from endopy.models.routing import leaves

        return leaves(self.bind(X))

    def check_type(self, model_type: str | None) -> None:
        """Raise unless `model_type` is None, "auto", or a name for this kind of model."""
        if model_type is None:
            return
        if not isinstance(model_type, str):
            raise InputTypeError(
                f"model_type must be a name such as 'rf' or 'auto', not a {type(model_type).__name__}. "
                "To leave it out, pass data= and target= by name."
            )
        spelled = re.sub(r"[\s_.-]", "", model_type.lower())
        if spelled in ("auto", self.name.lower()):
            return
        meant = next((name for name, spellings in _TYPES.items() if spelled in spellings), None)
        if meant is None:
            raise InputError(f"Unknown model_type {model_type!r}. Use 'auto' or one of: {', '.join(_TYPES)}.")
        if meant not in self.types:
            raise InputError(
                f"model_type={model_type!r} contradicts the model, which is {self.name}. "
                f"Use {self.types[0]!r} or 'auto'."
            )

    def __repr__(self) -> str:
        return f"<Forest of {self.n_trees} trees from {self.name}>"
