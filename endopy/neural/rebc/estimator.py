"""The scikit-learn face of REBC."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags

from endopy._utils.errors import InputError
from endopy.data.containers import align_columns
from endopy.data.estimators import check_fitted, random_state_of
from endopy.data.fitting import (
    class_codes,
    input_errors,
    new_table,
    record_features,
    refuse_gaps,
    target_classes,
    training_table,
)
from endopy.data.recode import take_columns
from endopy.data.table import Table
from endopy.data.target import read_weights
from endopy.neural import mofn
from endopy.neural.rebc import text
from endopy.neural.rebc.checks import check_settings, warn_if_poor
from endopy.neural.rebc.coding import InputCode
from endopy.neural.rebc.extraction import extract
from endopy.neural.rebc.perceptron import Network
from endopy.neural.rebc.pruning import Pruner, Step, required_accuracy
from endopy.neural.rebc.report import Report
from endopy.neural.rebc.rulelist import Assembler, Rule
from endopy.neural.rebc.training import Penalty, thread_pools

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Rebc(ClassifierMixin, BaseEstimator):
    """A short list of m-of-n rules, read from the weights of a pruned neural network.

    A reconstruction of REBC (rule extraction by clustering) from its published outline. `fit` codes the
    columns as 0/1 inputs, trains and prunes a network with one hidden layer, and turns it into rules.
    `predict` uses the rules alone.

    Parameters
    ----------
    n_hidden : int, optional
        Hidden units before pruning. By default 3, or one a class if there are more classes.
    n_bins : int, default=10
        The most intervals that a numeric column is cut into.
    eps1, eps2, beta : float, default=0.1, 0.01, 10
        A link u costs `eps1 * beta u² / (1 + beta u²)`, and a link or bias `eps2 * u²`.
    eta2 : float, default=0.1
        Links that cannot move an output by more than this are cut together.
    min_accuracy : float, optional
        The training accuracy that the pruned network must keep.
    max_accuracy_loss : float, default=0.02
        Without `min_accuracy`, the training accuracy that pruning may cost. It never costs more than half
        of the network's lead over always giving the commonest class.
    n_init : int, default=3
        Networks trained and pruned from different starts. The smallest is kept.
    direct_limit : int, default=3
        The weights of a unit with more incoming links than this are clustered. At most 16.
    cluster_tolerance : float, default=0.01
        The share of a level's rows that clustered weights may get wrong.
    max_rules : int, default=10000
        The most plain conjunctions that the rules may expand into for `endopy.model2de`.
    random_state : int or RandomState, optional
        Draws the starting weights, the only randomness.

    Attributes
    ----------
    classes_, n_features_in_, feature_names_in_
        As in scikit-learn.
    code_ : InputCode
        The 0/1 inputs: their `names`, and `transform(X)`.
    required_accuracy_ : float
    pruning_path_ : DataFrame
        `links`, `hidden_units`, `inputs` and training `accuracy` after each accepted cut.
    network_ : Network
        The pruned network.
    features_used_ : list of str
        The columns that it still reads.
    centres_ : list of ndarray
        The activation that stands for each level of each hidden unit.
    hidden_rules_ : list of HiddenRule
        Rules from levels to classes.
    descriptions_ : dict of Half to Description
        Each condition of the hidden rules, in terms of the inputs.
    rules_ : DataFrame
        In order: `condition`, `prediction`, `conditions`, `literals`, and `support` and `err`, the share
        of training rows that the rule decides and the share of those that it gets wrong.
    default_class_ : label
        The class where no rule fires.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.indices([2] * 6).reshape(6, -1).T
    >>> print(Rebc(random_state=0).fit(X, X[:, :4].sum(axis=1) >= 3).export_text())
    IF at least 3 of {x0 > 0.5, x1 > 0.5, x2 > 0.5, x3 > 0.5} THEN True
    ELSE False
    """

    def __init__(
        self,
        n_hidden: int | None = None,
        *,
        n_bins: int = 10,
        eps1: float = 0.1,
        eps2: float = 0.01,
        beta: float = 10.0,
        eta2: float = 0.1,
        min_accuracy: float | None = None,
        max_accuracy_loss: float = 0.02,
        n_init: int = 3,
        direct_limit: int = 3,
        cluster_tolerance: float = 0.01,
        max_rules: int = mofn.MAX_RULES,
        random_state: Any = None,
    ) -> None:
        self.n_hidden = n_hidden
        self.n_bins = n_bins
        self.eps1 = eps1
        self.eps2 = eps2
        self.beta = beta
        self.eta2 = eta2
        self.min_accuracy = min_accuracy
        self.max_accuracy_loss = max_accuracy_loss
        self.n_init = n_init
        self.direct_limit = direct_limit
        self.cluster_tolerance = cluster_tolerance
        self.max_rules = max_rules
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "rules_")

    def fit(self, X: Any, y: Any) -> Self:
        """Train and prune a network, and extract its rules.

        Parameters
        ----------
        X : frame, array or sparse matrix
            Text and categorical columns are nominal, the rest numeric. No value may be missing.
        y : array-like
            The class of each row.

        Returns
        -------
        Rebc
            This estimator.

        Examples
        --------
        >>> X, y = [[0], [1], [2], [3]] * 5, ["low", "low", "high", "high"] * 5
        >>> model = Rebc(n_init=1, random_state=0).fit(X, y)
        >>> model.features_used_
        ['x0']
        """
        check_settings(self.get_params())
        rng = random_state_of(self.random_state)
        table = training_table(X)
        classes, labels = np.unique(target_classes(y, table), return_inverse=True)
        refuse_gaps(table, "Rebc")
        code = InputCode.learn(table, self.n_bins)
        coded = code.transform(table)
        # The products are too small to gain from threads, and one thread gives one result.
        with thread_pools().limit(limits=1, user_api="blas"):
            path, required = self._search(coded, labels, len(classes), rng)
        return self._extract(code, coded, classes, labels, path, required)

    @classmethod
    def from_mlp(cls, mlp: Any, X: Any, y: Any = None, **settings: Any) -> Self:
        """Extract rules from a fitted network as it is, without training or pruning.

        Parameters
        ----------
        mlp : MLPClassifier
            With one hidden layer of tanh or logistic units.
        X : array or data frame
            Its training rows, which hold only 0 and 1.
        y : array, optional
            Their classes. By default the network's own answers.
        **settings
            `min_accuracy`, `max_accuracy_loss`, `direct_limit`, `cluster_tolerance` and `max_rules` apply.

        Returns
        -------
        Rebc
            Fitted. Calling `fit` on it would train a new network.

        Examples
        --------
        >>> from sklearn.neural_network import MLPClassifier
        >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]] * 5, [0, 0, 0, 1] * 5
        >>> mlp = MLPClassifier((2,), "tanh", solver="lbfgs", alpha=0.05, random_state=0).fit(X, y)
        >>> Rebc.from_mlp(mlp, X).score(X, y)
        1.0
        """
        from endopy.neural.rebc.mlp import read_mlp, refuse_non_binary

        self = cls(**settings)
        check_settings(self.get_params())
        network = read_mlp(mlp)
        table = take_columns(*align_columns(X, getattr(mlp, "feature_names_in_", None), mlp.n_features_in_))
        refuse_gaps(table, "Rebc")
        refuse_non_binary(table)
        code = InputCode.identity(table)
        coded = code.transform(table)
        answers = network.predict(coded)
        labels = answers if y is None else class_codes(target_classes(y, table), mlp.classes_.tolist())
        accuracy = float(np.mean(answers == labels))
        required = required_accuracy(accuracy, labels, self.min_accuracy, self.max_accuracy_loss)
        return self._extract(code, coded, mlp.classes_, labels, [Step(network, accuracy)], required)

    def _search(
        self, coded: np.ndarray, labels: np.ndarray, n_classes: int, rng: np.random.RandomState
    ) -> tuple[list[Step], float]:
        if n_classes == 1 or not coded.size:
            counts = np.bincount(labels)
            step = Step(Network.constant(int(counts.argmax()), n_classes), counts.max() / len(labels))
            return [step], required_accuracy(step.accuracy, labels, self.min_accuracy, 0)
        n_hidden = self.n_hidden or max(3, n_classes)
        starts = (Network.random(coded.shape[1], n_hidden, n_classes, rng) for _ in range(self.n_init))
        pruner = Pruner(coded, labels, Penalty(self.eps1, self.eps2, self.beta), self.eta2)
        return pruner.search(starts, self.min_accuracy, self.max_accuracy_loss)

    def _extract(
        self,
        code: InputCode,
        coded: np.ndarray,
        classes: np.ndarray,
        labels: np.ndarray,
        path: list[Step],
        required: float,
    ) -> Self:
        network, names = path[-1].network, code.header.names
        stages = extract(network, coded, labels, required, self.direct_limit, self.cluster_tolerance)
        self.centres_, self.hidden_rules_, self.descriptions_, self._rule_list = stages
        self.classes_ = classes
        record_features(self, names, code.header.named)
        self.code_, self.network_, self.required_accuracy_ = code, network, required
        self.pruning_path_ = pd.DataFrame(
            [(each.n_links, each.n_hidden, len(each.inputs), accuracy) for each, accuracy in path],
            columns=["links", "hidden_units", "inputs", "accuracy"],
        )
        self.features_used_ = list(dict.fromkeys(names[code.literals[i].column] for i in network.inputs))
        self.default_class_ = classes[self._rule_list.default]
        self.rules_ = text.rule_table(self._rule_list, code, classes, coded, labels)
        self._n_training_rows = len(labels)
        self._training_report = self._measure(coded, labels)
        warn_if_poor(self._training_report)
        return self

    def _table(self, X: Any) -> Table:
        check_fitted(self)
        return new_table(X, self.code_.header, self)

    def _coded(self, X: Any) -> np.ndarray:
        table = self._table(X)
        return self.code_.transform(table, self.network_.inputs)

    def apply(self, X: Any) -> np.ndarray:
        """Find the rule that decides each row.

        Parameters
        ----------
        X : frame or array
            Rows with the training columns. A frame is matched by name, an array by position.

        Returns
        -------
        ndarray
            Positions in `rules_`, with `len(rules_)` for the default.

        Examples
        --------
        >>> X, y = [[0], [1], [2], [3]] * 5, ["low", "low", "high", "high"] * 5
        >>> model = Rebc(n_init=1, random_state=0).fit(X, y)
        >>> sorted(model.apply([[0], [3]]).tolist())
        [0, 1]
        """
        coded = self._coded(X)
        return self._rule_list.apply(coded)

    def predict(self, X: Any) -> np.ndarray:
        """The class that the first rule to fire gives, or else the default class.

        Parameters
        ----------
        X : frame or array
            Rows with the training columns. A frame is matched by name, an array by position.

        Returns
        -------
        ndarray
            One of `classes_` a row.

        Examples
        --------
        >>> X, y = [[0], [1], [2], [3]] * 5, ["low", "low", "high", "high"] * 5
        >>> model = Rebc(n_init=1, random_state=0).fit(X, y)
        >>> model.predict([[0], [3]]).tolist()
        ['low', 'high']
        """
        deciding = self.apply(X)
        return self.classes_[self._rule_list.labels[deciding]]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy of the rules.

        Parameters
        ----------
        X : frame or array
            Rows with the training columns. A frame is matched by name, an array by position.
        y : array-like
            The class of each row.
        sample_weight : array-like, optional
            A weight for each row.

        Returns
        -------
        float
            The share of the rows that they get right.

        Examples
        --------
        >>> X, y = [[0], [1], [2], [3]] * 5, ["low", "low", "high", "high"] * 5
        >>> model = Rebc(n_init=1, random_state=0).fit(X, y)
        >>> model.score(X, y)
        1.0
        """
        table = self._table(X)
        truth, predicted = target_classes(y, table), self.predict(table)
        with input_errors():
            return float(accuracy_score(truth, predicted, sample_weight=read_weights(sample_weight, table)))

    def predict_network(self, X: Any) -> np.ndarray:
        """The class that the pruned network gives.

        Parameters
        ----------
        X : frame or array
            Rows with the training columns. A frame is matched by name, an array by position.

        Returns
        -------
        ndarray
            One of `classes_` a row.

        Examples
        --------
        >>> X, y = [[0], [1], [2], [3]] * 5, ["low", "low", "high", "high"] * 5
        >>> model = Rebc(n_init=1, random_state=0).fit(X, y)
        >>> model.predict_network([[0], [3]]).tolist()
        ['low', 'high']
        """
        coded = self._coded(X)
        return self.classes_[self.network_.predict(coded)]

    def fidelity(self, X: Any) -> float:
        """How well the rules describe the pruned network.

        Parameters
        ----------
        X : frame or array
            Rows with the training columns. A frame is matched by name, an array by position.

        Returns
        -------
        float
            The share of the rows on which the two agree.

        Examples
        --------
        >>> X, y = [[0], [1], [2], [3]] * 5, ["low", "low", "high", "high"] * 5
        >>> model = Rebc(n_init=1, random_state=0).fit(X, y)
        >>> model.fidelity(X)
        1.0
        """
        return float(np.mean(self.predict(X) == self.predict_network(X)))

    def report(self, X: Any = None, y: Any = None) -> Report:
        """Measure the accuracy, fidelity and size of the rules.

        Parameters
        ----------
        X, y : optional
            Rows and their classes. The default is the training rows.

        Returns
        -------
        Report
            Print it for a table.

        Examples
        --------
        >>> X, y = [[0], [1], [2], [3]] * 5, ["low", "low", "high", "high"] * 5
        >>> model = Rebc(n_init=1, random_state=0).fit(X, y)
        >>> model.report().class_accuracy
        {'high': 1.0, 'low': 1.0}
        """
        check_fitted(self)
        if X is None and y is None:
            return self._training_report
        if X is None or y is None:
            raise InputError("Give both X and y to measure new rows, or neither for the training rows.")
        table = self._table(X)
        return self._measure(
            self._coded(table), class_codes(target_classes(y, table), self.classes_.tolist())
        )

    def _measure(self, coded: np.ndarray, labels: np.ndarray) -> Report:
        given = self._rule_list.labels[self._rule_list.apply(coded)]
        right, classes, n_rules = given == labels, self.classes_.tolist(), len(self.rules_)
        return Report(
            n_training_rows=self._n_training_rows,
            n_rows=len(labels),
            class_accuracy={classes[c]: float(right[labels == c].mean()) for c in np.unique(labels)},
            accuracy=float(right.mean()),
            fidelity=float(np.mean(given == self.network_.predict(coded))),
            n_rules=n_rules,
            conditions_per_rule=float(self.rules_["conditions"].sum() / max(1, n_rules)),
            literals_per_rule=float(self.rules_["literals"].sum() / max(1, n_rules)),
        )

    def export_text(self, stages: bool = False) -> str:
        """The rules as text.

        Parameters
        ----------
        stages : bool
            Whether the steps that led to them come first.

        Returns
        -------
        str
            Lines of `IF ... THEN ...`, and an `ELSE`.

        Examples
        --------
        >>> X, y = [[0], [1], [2], [3]] * 5, ["low", "low", "high", "high"] * 5
        >>> model = Rebc(n_init=1, random_state=0).fit(X, y)
        >>> print(model.export_text())
        IF x0 <= 1.5 THEN low
        ELSE high
        """
        check_fitted(self)
        return text.stages_text(self) if stages else text.rules_text(self)

    def plot_network(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the pruned network.

        Parameters
        ----------
        ax : Axes, optional
            Where to draw. The default is a new figure.

        Returns
        -------
        Axes
            A link's width follows its weight within its layer.

        Examples
        --------
        >>> X, y = [[0], [1], [2], [3]] * 5, ["low", "low", "high", "high"] * 5
        >>> model = Rebc(n_init=1, random_state=0).fit(X, y)
        >>> ax = model.plot_network()
        """
        from endopy.neural.rebc.plot import plot_network

        check_fitted(self)
        return plot_network(self, ax)

    def conjunctions(self, table: Table) -> Iterable[tuple[mofn.Conjunction, float]]:
        """The rules as plain conjunctions that cover a row of `table`, for `endopy.model2de`.

        They need no order: on these rows, each implies one class. With more than two classes, the
        default class gets conjunctions too.

        Parameters
        ----------
        table : Table
            The rows to explain, in the training columns.

        Returns
        -------
        list of (tuple of Literal, float)
            Each rule's comparisons and its weight.

        Examples
        --------
        >>> X, y = [[0], [1], [2], [3]] * 5, ["low", "low", "high", "high"] * 5
        >>> model = Rebc(n_init=1, random_state=0).fit(X, y)
        >>> from endopy.data.containers import as_table
        >>> model.conjunctions(as_table(X))
        [((Literal(column=0, op='<=', value=1.5, missing=False),), 1.0)]
        """
        coded = self._coded(table)
        rules, default = self._rule_list
        if rules and len(self.classes_) > 2:
            rules = [*rules, Rule((), default)]
        unordered = Assembler(coded, self.network_.predict(coded)).unordered(rules)
        terms = [[self.code_.term(count, table) for count in counts] for counts in unordered]
        expansions = mofn.plain_rules(terms, table, self.max_rules, "Fit with a larger max_accuracy_loss")
        return [(literals, 1.0) for plain in expansions for literals in plain]
