"""What every reader returns."""

import re
from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from endopy._utils.errors import InputError, InputTypeError
from endopy.models.nodes import ModelError
from endopy.models.objectives import Link, identity, most_probable
from endopy.models.scoring import LeafValues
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
    "tidymodels": ("tidymodels", "parsnip"),
    "mlr3": ("mlr3",),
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
        "classification", "regression", "survival", or None if the model does not say.
    family
        What the objective takes the target for: "binomial" (any classes), "gaussian" (any regression on the
        target's own scale), "poisson", "gamma", "tweedie", "cox" (a hazard), "aft" (a time), or None.
    power
        The variance power of a Tweedie model, else None.
    classes
        The class labels, or None if the model does not store them.
    notes
        Sentences for the user on how the model was read.
    cannot_predict
        None, or why the model's predictions do not follow from its trees. Its rules can be read all the same.
    inverse_link, decide
        From margins to predictions or probabilities, and from probabilities to the numbers of classes.
    """

    name: str
    types: tuple[str, ...]
    task: str | None
    classes: tuple[Hashable, ...] | None = None
    notes: tuple[str, ...] = ()
    family: str | None = None
    power: float | None = None
    cannot_predict: str | None = None
    inverse_link: Link = identity
    decide: Link = most_probable

    @property
    @abstractmethod
    def n_trees(self) -> int:
        """The number of trees that the model predicts with."""

    @abstractmethod
    def bind(self, data: Any) -> Trees:
        """Rewrite the trees into the columns, units and level labels of `data`.

        :meta private:
        """

    @abstractmethod
    def _margin(self, X: Any) -> np.ndarray:
        """Rows by outputs, in the precision of the library."""

    @abstractmethod
    def _leaf_values(self) -> LeafValues: ...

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

        Examples
        --------
        >>> from sklearn.tree import DecisionTreeRegressor
        >>> from endopy import read_model
        >>> read_model(DecisionTreeRegressor().fit([[0], [1]], [2, 5])).apply([[0], [1]]).tolist()
        [[1], [2]]
        """
        from endopy.models.routing import leaves

        return leaves(self.bind(X))

    def predict(self, X: Any) -> np.ndarray:
        """What the model's own library predicts.

        Parameters
        ----------
        X
            As for `apply`.

        Returns
        -------
        ndarray of shape (rows,), or (rows, targets)
            Numbers on the scale of the target, or a survival model's risk scores or times. For a classifier,
            its labels; 0, 1, ... if it stores none.

        Examples
        --------
        >>> from sklearn.tree import DecisionTreeRegressor
        >>> from endopy import read_model
        >>> read_model(DecisionTreeRegressor().fit([[0], [1]], [2, 5])).predict([[0.9]])
        array([5.])
        """
        if self.task != "classification":
            return _flat(self._response(X))
        chosen = self.decide(self.predict_proba(X))
        return chosen if self.classes is None else np.array(self.classes)[chosen]

    def predict_proba(self, X: Any) -> np.ndarray:
        """A classifier's probabilities, or its shares of votes.

        Parameters
        ----------
        X
            As for `apply`.

        Returns
        -------
        ndarray of shape (rows, classes)
            In the order of `classes`.

        Examples
        --------
        >>> from sklearn.tree import DecisionTreeClassifier
        >>> from endopy import read_model
        >>> read_model(DecisionTreeClassifier().fit([[0], [1]], ["ill", "well"])).predict_proba([[0.9]])
        array([[0., 1.]])
        """
        if self.task != "classification":
            raise ModelError(f"This {self.name} is not known to be a classifier. Use predict.")
        response = self._response(X)
        if response.shape[1] == 1 and len(self.classes or ()) != 1:
            response = np.hstack([1 - response, response])
        if self.classes is not None and response.shape[1] != len(self.classes):
            raise ModelError(f"This {self.name} has {len(self.classes)} classes, but no output for each.")
        return response

    def predict_margin(self, X: Any) -> np.ndarray:
        """The raw output: the intercept plus the values of the leaves that each row reaches.

        Parameters
        ----------
        X
            As for `apply`.

        Returns
        -------
        ndarray of shape (rows,), or (rows, outputs)
            For boosting, on the scale of the link: the log-odds of the second of two classes, a score for each
            of more, or the logarithm of a rate. For models that are averaged, as in a forest, the mean itself.

        Examples
        --------
        >>> from sklearn.ensemble import GradientBoostingClassifier
        >>> from endopy import read_model
        >>> model = GradientBoostingClassifier(n_estimators=1).fit([[0], [1]], [0, 1])
        >>> read_model(model).predict_margin([[0], [1]])
        array([-0.2,  0.2])
        """
        self._check_predicts()
        return _flat(self._margin(X).astype(np.float64))

    def leaf_values(self) -> LeafValues:
        """What each leaf adds to the margin.

        Returns
        -------
        LeafValues
            The margin is `intercept` plus, for each tree `t`, `trees[t][apply(X)[:, t]]`.

        Examples
        --------
        >>> from sklearn.tree import DecisionTreeRegressor
        >>> from endopy import read_model
        >>> read_model(DecisionTreeRegressor().fit([[0], [1]], [2, 5])).leaf_values().trees[0].ravel()
        array([nan,  2.,  5.])
        """
        self._check_predicts()
        return self._leaf_values()

    def _check_predicts(self) -> None:
        if self.cannot_predict is not None:
            raise ModelError(self.cannot_predict)

    def _response(self, X: Any) -> np.ndarray:
        self._check_predicts()
        margin = self._margin(X)
        with np.errstate(over="ignore"):  # The result is rounded to the library's own precision.
            return self.inverse_link(margin.astype(np.float64)).astype(margin.dtype).astype(np.float64)

    def check_type(self, model_type: str | None) -> None:
        """Raise unless `model_type` is None, "auto", or a name for this kind of model.

        :meta private:
        """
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


def _flat(outputs: np.ndarray) -> np.ndarray:
    return outputs[:, 0] if outputs.shape[1] == 1 else outputs
