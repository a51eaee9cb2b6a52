"""The estimator that holds a few rules in place of a model."""

import os
from collections.abc import Hashable, Iterable, Iterator, Sequence
from copy import copy
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone, is_classifier, is_regressor
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import ClassifierTags, RegressorTags, Tags
from sklearn.utils.metaestimators import available_if

from endopy._utils.checks import check_range
from endopy._utils.errors import InputError
from endopy._utils.phrases import listed
from endopy.data.containers import conform
from endopy.data.estimators import check_fitted, random_state_of
from endopy.data.fitting import record_features
from endopy.data.mixing import with_dtypes
from endopy.data.survival import read_follow_up
from endopy.data.table import Table
from endopy.data.target import per_row, read_weights
from endopy.distillation import scorecard
from endopy.distillation.card import Card, holding, pack_card, unpack_card
from endopy.distillation.fitting import fit_card
from endopy.evidence.concordance import concordance
from endopy.method.teacher import Teacher
from endopy.models.objectives import SURVIVAL
from endopy.models.predictor import is_unfitted
from endopy.result.archive import write_archive
from endopy.rules.literal import Literal
from endopy.rules.text import Name, Number

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_RULES = 100
"""The time grows with the cube of the rules, and no reader wants more."""


def _may_classify(self: "RuleModel") -> bool:
    return self._task() != "regressor"


def _in_order(values: Any, X: Any, argument: str) -> Any:
    """A Series in the order of the frame `X`. The rules pair rows by label, and scikit-learn by position."""
    if not (isinstance(values, pd.Series) and isinstance(X, pd.DataFrame)):
        return values
    return per_row(values, Table((), np.empty((len(X), 0)), index=X.index), argument)


class RuleModel(BaseEstimator):
    """A baseline plus an amount for each rule that holds, chosen to follow the predictions of a model.

    `endopy.distill` makes and fits one. It prints as a scorecard.

    Parameters
    ----------
    model : predictor
        As in `distill`. A scikit-learn estimator that is not yet fitted is cloned, and `fit` fits the clone to `y`,
        so that cross-validation covers the model and its rules together.
    max_rules : int
        The most rules.
    features : list of str, optional
        The columns that rules may test.
    random_state : int, RandomState or None
        Draws the rows that are held out, and the mixed copies.

    Attributes
    ----------
    classes_ : ndarray
        The labels, if the model predicts classes.
    n_features_in_, feature_names_in_
        The model's columns.
    family_, variance_power_
        The model's `Forest.family` and, where its amounts are the logs of rate ratios, the power of its variance.

    Examples
    --------
    >>> import endopy
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.svm import SVC
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> short = endopy.RuleModel(SVC(), max_rules=4).fit(X, y)
    >>> bool(short.score(X, y) > 0.9)
    True
    """

    def __init__(
        self,
        model: Any = None,
        max_rules: int = 10,
        *,
        features: Iterable[Hashable] | None = None,
        random_state: Any = 0,
    ) -> None:
        self.model = model
        self.max_rules = max_rules
        self.features = features
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, exposure: Any = None) -> Self:
        """Choose the rules and their amounts.

        Parameters
        ----------
        X, y, sample_weight, exposure
            As in `endopy.distill`. An exposure needs a model that is fitted already.

        Returns
        -------
        RuleModel

        Examples
        --------
        >>> import endopy, numpy as np
        >>> len(endopy.RuleModel(lambda X: X[:, 0] > 49).fit(np.arange(100)[:, None]).rules)
        1
        """
        check_range("max_rules", self.max_rules, 1, MOST_RULES)
        seed, model = random_state_of(self.random_state).randint(2**31), self.model
        if y is not None and not isinstance(model, type) and is_unfitted(model) and exposure is None:
            weights = _in_order(sample_weight, X, "sample_weight")
            options = {} if weights is None else {"sample_weight": weights}
            model = clone(model).fit(X, _in_order(y, X, "y"), **options)
        teacher = Teacher(model, X, y, sample_weight, np.random.default_rng(seed), exposure)
        return self._hold(fit_card(teacher, self.max_rules, self.features))

    @property
    def rules(self) -> pd.DataFrame:
        """A row for each rule, in the order of what it adds: `condition`, `len`, `support` and `amount`.

        With more than two classes, `amount` is for the `class` that the rule favours most, and `amount_<label>`
        gives that of each class. For counts or a hazard, `rate_ratio` or `hazard_ratio` is `exp(amount)`.
        """
        return scorecard.rule_table(self._card)

    @property
    def baseline(self) -> float | np.ndarray:
        """The sum where no rule holds. With more than two classes, one for each."""
        baseline = self._card.amounts[0]
        return baseline.copy() if len(baseline) > 1 else float(baseline[0])

    @property
    def unit(self) -> str:
        """What the amounts add up to, such as "log-odds of status = ill"."""
        return scorecard.unit(self._card)

    @property
    def fidelity(self) -> pd.Series:
        """How well the rules follow the model, on the `rows` that the selection did not see.

        `r2` is for its numbers or probabilities, and `agreement` for its classes. With `y`, there are also
        `rules_auc` and `model_auc`, or the same for `r2` or `concordance`. The model may have seen those rows.
        """
        return pd.Series(self._card.fidelity, name="fidelity")

    @property
    def notes(self) -> list[str]:
        """Sentences on what to heed in reading the rules."""
        return list(self._card.notes)

    def conditions(self, *, name: Name = str, number: Number | None = None) -> list[str]:
        """The text of each rule, with names and cuts written in another way.

        Parameters
        ----------
        name : callable
            From a feature's name to its text.
        number : callable, optional
            From a feature's name and a cut on it to the text of the cut.

        Returns
        -------
        list of str

        Examples
        --------
        >>> import endopy, numpy as np
        >>> short = endopy.distill(lambda X: X[:, 0] > 0.5, np.linspace(0, 1, 100)[:, None])
        >>> short.conditions(name=str.upper, number=lambda feature, cut: f"{cut:.0%}")
        ['X0 > 50%']
        """
        return self._card.conditions(name, number)

    def predict(self, X: Any) -> np.ndarray:
        """The number or the likeliest class for each row. For survival, the sum, which is a risk score.

        Parameters
        ----------
        X : frame, array or sparse matrix
            Rows with the model's columns.

        Returns
        -------
        ndarray of shape (rows,)

        Examples
        --------
        >>> import endopy, numpy as np
        >>> short = endopy.distill(lambda X: 5.0 * (X[:, 0] > 49), np.arange(100)[:, None])
        >>> short.predict([[3], [80]]).round(6) + 0
        array([0., 5.])
        """
        predictions = self._card.predictions(self._margin(X))
        return self.classes_[predictions.argmax(axis=1)] if self._card.classes else predictions[:, 0]

    @available_if(_may_classify)
    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each of `classes_`.

        Parameters
        ----------
        X : frame, array or sparse matrix
            Rows with the model's columns.

        Returns
        -------
        ndarray of shape (rows, classes)

        Examples
        --------
        >>> import endopy, numpy as np
        >>> short = endopy.distill(lambda X: X[:, 0] > 49, np.arange(100)[:, None])
        >>> short.predict_proba([[80]]).round(1)
        array([[0., 1.]])
        """
        return self._card.predictions(self._margin(X))

    @available_if(_may_classify)
    def decision_function(self, X: Any) -> np.ndarray:
        """The baseline plus the amounts: the log-odds of `classes_[1]` or, with more classes, the score of each.

        Parameters
        ----------
        X : frame, array or sparse matrix
            Rows with the model's columns.

        Returns
        -------
        ndarray of shape (rows,) or (rows, classes)

        Examples
        --------
        >>> import endopy, numpy as np
        >>> short = endopy.distill(lambda X: X[:, 0] > 49, np.arange(100)[:, None])
        >>> short.decision_function([[3], [80]]) > 0
        array([False,  True])
        """
        margin = self._margin(X)
        return margin if margin.shape[1] > 1 else margin[:, 0]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy for classes, R² for numbers, and the concordance for survival.

        Parameters
        ----------
        X, y, sample_weight
            Rows with the model's columns, their targets and their weights.

        Returns
        -------
        float

        Examples
        --------
        >>> import endopy, numpy as np
        >>> short = endopy.distill(lambda X: X[:, 0] > 49, np.arange(100)[:, None])
        >>> short.score([[3], [80]], [False, True])
        1.0
        """
        if self._card.family in SURVIVAL:
            table = self._table(X)
            _, times, events = read_follow_up(y, table)
            return concordance(times, events, self.predict(X), read_weights(sample_weight, table)).value
        metric = accuracy_score if self._card.classes else r2_score
        weights = _in_order(sample_weight, X, "sample_weight")
        return float(metric(_in_order(y, X, "y"), self.predict(X), sample_weight=weights))

    def matches(self, X: Any) -> pd.DataFrame:
        """Whether each rule holds on each row.

        Parameters
        ----------
        X : frame, array or sparse matrix
            Rows with the model's columns.

        Returns
        -------
        DataFrame
            Booleans, with a column for each row of `rules`.

        Examples
        --------
        >>> import endopy, numpy as np
        >>> short = endopy.distill(lambda X: 5.0 * (X[:, 0] > 49), np.arange(100)[:, None])
        >>> short.matches([[3], [80]])[0].tolist()
        [False, True]
        """
        table = self._table(X)
        return pd.DataFrame(holding(self._card.ruleset, table), index=table.index)

    def explain(self, X: Any) -> pd.DataFrame:
        """The baseline and the rules that hold for each row, with the amounts that sum to its prediction.

        Parameters
        ----------
        X : frame, array, sparse matrix or Series
            Rows with the model's columns, or one row.

        Returns
        -------
        DataFrame
            `row`, `condition`, `amount`, and the running `total`. For classes, a row's amounts sum to
            `decision_function`, and `probability` is what the total stands for. With more than two, these are for
            the predicted `class`, and `amount_<label>` gives the amount of each class.

        Examples
        --------
        >>> import endopy, numpy as np
        >>> short = endopy.distill(lambda X: 2 + 5.0 * (X[:, 0] > 49), np.arange(100)[:, None])
        >>> short.explain([[80]])["amount"].round(6).tolist()
        [2.0, 5.0]
        """
        matches = self.matches(X)
        return scorecard.explanation(self._card, matches.to_numpy(bool), matches.index)

    def toward(self, label: Hashable) -> Self:
        """The same model of two classes, with its amounts as the log-odds of `label`.

        Parameters
        ----------
        label
            The class that becomes `classes_[1]`.

        Returns
        -------
        RuleModel

        Examples
        --------
        >>> import endopy, numpy as np
        >>> endopy.distill(lambda X: X[:, 0] > 49, np.arange(100)[:, None]).toward(False).unit
        'log-odds of class False'
        """
        card = self._card
        if len(card.classes) != 2 or label not in card.classes:
            has = f"the classes {listed(card.classes)}" if card.classes else "no classes"
            raise InputError(f"toward takes one of two classes; got {label!r}, and the model has {has}.")
        if label == card.classes[0]:
            card = card._replace(classes=card.classes[::-1], amounts=-card.amounts)
        return copy(self)._hold(card)

    def plot_rules(self, *, ax: "Axes | None" = None) -> "Figure":
        """Draw each rule's amount, beside the share of rows where it holds.

        Parameters
        ----------
        ax : Axes, optional
            Where to draw. By default, on a new figure.

        Returns
        -------
        Figure

        Examples
        --------
        >>> import endopy, numpy as np
        >>> short = endopy.distill(lambda X: X[:, 0] > 49, np.arange(100)[:, None])
        >>> figure = short.plot_rules()
        """
        from endopy.plots.rule_model import plot_rules

        return plot_rules(self._card, ax)

    def plot_explanation(self, row: Any, *, ax: "Axes | None" = None) -> "Figure":
        """Draw how the rules that hold for one row lead from the baseline to its prediction.

        Parameters
        ----------
        row : Series, or a frame or array of one row
            It has the model's columns.
        ax : Axes, optional
            Where to draw. By default, on a new figure.

        Returns
        -------
        Figure

        Examples
        --------
        >>> import endopy, numpy as np
        >>> short = endopy.distill(lambda X: X[:, 0] > 49, np.arange(100)[:, None])
        >>> figure = short.plot_explanation([[80]])
        """
        from endopy.plots.rule_model import plot_explanation

        lines = self.explain(row[None] if isinstance(row, np.ndarray) and row.ndim == 1 else row)
        if (rows := (lines["condition"] == scorecard.BASELINE).sum()) > 1:
            raise InputError(f"plot_explanation draws one row; got {rows}. Pass X.iloc[[0]], for example.")
        return plot_explanation(self._card, lines, ax)

    def plot_fidelity(self, *, ax: "Axes | None" = None) -> "Figure":
        """Draw the fidelity of the first 0, 1, 2, ... rules, each time with their amounts fitted anew.

        Parameters
        ----------
        ax : Axes, optional
            Where to draw. By default, on a new figure.

        Returns
        -------
        Figure

        Examples
        --------
        >>> import endopy, numpy as np
        >>> short = endopy.distill(lambda X: X[:, 0] > 49, np.arange(100)[:, None])
        >>> figure = short.plot_fidelity()
        """
        from endopy.plots.rule_model import plot_fidelity

        return plot_fidelity(self._card, ax)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file that `endopy.load` opens. It holds no code, no row of the table, and not the source model.

        It does hold the names of the columns, and the labels of those that a rule tests.

        Parameters
        ----------
        path
            The file. It is written whole, or left as it was.

        Examples
        --------
        >>> import endopy, numpy as np
        >>> short = endopy.distill(lambda X: X[:, 0] > 49, np.arange(100)[:, None])
        >>> from tempfile import TemporaryDirectory
        >>> with TemporaryDirectory() as folder:
        ...     short.save(f"{folder}/short.endopy")
        ...     endopy.load(f"{folder}/short.endopy").predict([[80]]).tolist()
        [True]
        """
        write_archive(
            path, {"kind": "rule_model", "max_rules": self.max_rules, "card": pack_card(self._card)}
        )

    def conjunctions(self, table: Table) -> Iterator[tuple[Sequence[Literal], float]]:
        """The rules as `model2de` reads them.

        :meta private:
        """
        return ((rule, 1.0) for rule in self._card.literals())

    @property
    def _card(self) -> Card:
        check_fitted(self)
        return self.card_

    def _hold(self, card: Card) -> Self:
        self.__dict__.pop("classes_", None)
        self.card_, self.family_, self.variance_power_ = card, card.family, card.power
        record_features(self, card.columns.names, card.columns.named)
        if card.classes:
            self.classes_ = pd.Index(card.classes, tupleize_cols=False).to_numpy()
        return self

    def _table(self, X: Any) -> Table:
        columns = self._card.columns
        if isinstance(X, pd.Series):
            labelled = X.index[X.index.isin([columns.names[j] for j in columns.levels])]
            X = X.to_frame().T.infer_objects().astype(dict.fromkeys(labelled, "category"))
        return conform(with_dtypes(X), columns)

    def _margin(self, X: Any) -> np.ndarray:
        return self._card.margin(holding(self._card.ruleset, self._table(X)))

    def _task(self) -> str | None:
        if hasattr(self, "card_"):
            return "classifier" if self.card_.classes else "regressor"
        if not isinstance(self.model, BaseEstimator):
            return None
        return (
            "classifier" if is_classifier(self.model) else "regressor" if is_regressor(self.model) else None
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.estimator_type = self._task()
        tags.classifier_tags = ClassifierTags() if tags.estimator_type == "classifier" else None
        tags.regressor_tags = RegressorTags() if tags.estimator_type == "regressor" else None
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.categorical = True
        return tags

    def __sklearn_clone__(self) -> Self:
        """A fitted model stays fitted."""
        settings = self.get_params(deep=False)
        if not isinstance(self.model, type) and is_unfitted(self.model):
            settings["model"] = clone(self.model)
        return type(self)(**settings)

    def __repr__(self) -> str:
        return scorecard.as_text(self.card_) if hasattr(self, "card_") else super().__repr__()

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        if not hasattr(self, "card_"):
            return super()._repr_mimebundle_(**options)
        return {"text/plain": repr(self), "text/html": scorecard.as_html(self.card_)}

    @property
    def _repr_html_(self) -> Any:
        return (lambda: scorecard.as_html(self.card_)) if hasattr(self, "card_") else super()._repr_html_


def unpack(content: dict[str, Any]) -> RuleModel:
    """The rule model that `save` wrote."""
    return RuleModel(max_rules=int(content["max_rules"]))._hold(unpack_card(content["card"]))
