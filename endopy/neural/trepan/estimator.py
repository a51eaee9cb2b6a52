"""TREPAN in scikit-learn's style."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score

from endopy._utils.checks import check_range
from endopy._utils.errors import InputError
from endopy.data.containers import conform
from endopy.data.estimators import check_fitted
from endopy.data.fitting import input_errors, new_table, record_features
from endopy.data.table import Table
from endopy.neural.mofn import MAX_RULES
from endopy.neural.trepan import rules, text
from endopy.neural.trepan.grow import check_size
from endopy.neural.trepan.layout import Layout, dense, own_copy
from endopy.neural.trepan.oracle import Oracle, imitate
from endopy.neural.trepan.settings import Settings
from endopy.neural.trepan.tree import Tree, winners
from endopy.rules.literal import Literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Trepan(ClassifierMixin, BaseEstimator):
    """A small tree of m-of-n tests that imitates a classifier (Craven and Shavlik, 1996).

    Parameters
    ----------
    oracle : fitted classifier, Pipeline or callable
        Gives one class a row. It is called with batches of rows that have the columns and dtypes of `X`.
    variant : {"trepan", "disjunctive_trepan", "conjunctive_trepan", "lo_mofn"}
        The tests are m-of-n, 1-of-n, n-of-n, or on one column.
    tree_size_limit : int
        The most internal nodes that are grown.
    min_sample : int
        Each node adds queries to its training rows until it has this many.
    discrete : list of names or positions, or a mask, optional
        Numeric columns that hold codes. Boolean, categorical and string columns are always discrete.
    beam_width : int
        The tests that the search keeps.
    mofn_level : float
        The significance level for adding a literal to a test.
    min_objects : float
        The least weight of training rows on two branches of a test.
    max_thresholds : int
        The most thresholds a column that the m-of-n search tries, its best one among them; 0 tries all.
    split_method : {"gain", "gain_ratio"}
        The score of a test.
    estimation_method : {"kernel", "uniform"}
        Whether queries follow the training rows or are flat over each column's range.
    kernel_width : {"sqrt", "log"}
        The noise of a query is the column's range over sqrt(n), or over ln(n).
    anchor : float
        The share of its cells that a query copies from one of the node's training rows, which keeps
        correlated columns together. With 0, as in the original, all cells are drawn independently.
    distribution_type : {"local", "global"}
        Whether a node whose rows differ from its ancestor's gets its own model for queries.
    distribution_alpha : float
        The level of the test for that difference.
    min_estimation_fraction : float
        The share of the training rows that a node needs for its own model.
    stop_z, stop_epsilon : float
        A leaf is pure once `stop_z**2 * (1 - stop_epsilon) / stop_epsilon` rows agree.
    patience_threshold : float
        An expansion that adds less training fidelity than this counts towards `patience_counter`; 0 is off.
    patience_counter : int
        Growth ends after this many such expansions in a row.
    validation_stop : bool
        Cut the tree back to its most faithful size, on `X_valid` or else on `X`.
    max_rules : int
        The most plain rules that `model2de` is given.
    random_state : int, RandomState, Generator or None
        The seed of the queries.

    Attributes
    ----------
    classes_ : ndarray
        The oracle's classes.
    n_internal_nodes_, n_leaves_, n_literals_ : int
        The size of the pruned tree.
    fidelity_ : float
        The share of the training rows on which tree and oracle agree.
    rules_ : DataFrame
        One rule a leaf: condition, prediction, probability, support, examples, queries.
    history_ : DataFrame
        Fidelity and accuracy after 0, 1, 2, ... expansions.
    stop_reason_ : {"queue empty", "size limit reached", "patience reached"}
    tree_ : Tree
    n_features_in_, feature_names_in_
        As in scikit-learn.
    """

    tree_: Tree
    classes_: np.ndarray
    history_: pd.DataFrame
    _columns: Table
    _kept: int

    def __init__(
        self,
        oracle: Any,
        *,
        variant: str = Settings.variant,
        tree_size_limit: int = Settings.tree_size_limit,
        min_sample: int = Settings.min_sample,
        discrete: Iterable[Hashable] | None = None,
        beam_width: int = Settings.beam_width,
        mofn_level: float = Settings.mofn_level,
        min_objects: float = Settings.min_objects,
        max_thresholds: int = Settings.max_thresholds,
        split_method: str = Settings.split_method,
        estimation_method: str = Settings.estimation_method,
        kernel_width: str = Settings.kernel_width,
        anchor: float = 0.75,
        distribution_type: str = Settings.distribution_type,
        distribution_alpha: float = Settings.distribution_alpha,
        min_estimation_fraction: float = Settings.min_estimation_fraction,
        stop_z: float = Settings.stop_z,
        stop_epsilon: float = Settings.stop_epsilon,
        patience_threshold: float = Settings.patience_threshold,
        patience_counter: int = Settings.patience_counter,
        validation_stop: bool = False,
        max_rules: int = MAX_RULES,
        random_state: Any = 100,
    ) -> None:
        self.oracle = oracle
        self.variant = variant
        self.tree_size_limit = tree_size_limit
        self.min_sample = min_sample
        self.discrete = discrete
        self.beam_width = beam_width
        self.mofn_level = mofn_level
        self.min_objects = min_objects
        self.max_thresholds = max_thresholds
        self.split_method = split_method
        self.estimation_method = estimation_method
        self.kernel_width = kernel_width
        self.anchor = anchor
        self.distribution_type = distribution_type
        self.distribution_alpha = distribution_alpha
        self.min_estimation_fraction = min_estimation_fraction
        self.stop_z = stop_z
        self.stop_epsilon = stop_epsilon
        self.patience_threshold = patience_threshold
        self.patience_counter = patience_counter
        self.validation_stop = validation_stop
        self.max_rules = max_rules
        self.random_state = random_state

    def __sklearn_clone__(self) -> Self:
        """Share the oracle, which an ordinary clone would leave unfitted."""
        params = self.get_params(deep=False)
        return type(self)(params.pop("oracle"), **deepcopy(params))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = False
        tags.input_tags.allow_nan = tags.input_tags.categorical = tags.input_tags.sparse = True
        return tags

    def fit(self, X: Any, y: Any = None, *, X_valid: Any = None, y_valid: Any = None) -> Self:
        """Extract the tree.

        Parameters
        ----------
        X : frame, array or sparse matrix
            Rows as the oracle takes them, usually those that it was trained on.
        y : array-like, optional
            True classes. They only add accuracy to `history_`: the tree learns from the oracle.
        X_valid, y_valid : optional
            Held-out rows for `history_` and `validation_stop`.
        """
        settings = Settings(**{field.name: getattr(self, field.name) for field in fields(Settings)})
        check_range("max_rules", self.max_rules, 1)
        if y_valid is not None and X_valid is None:
            raise InputError("y_valid was given without X_valid.")
        oracle, layout = Oracle(self.oracle), Layout(X, self.discrete)
        table = layout.table
        check_size(table, settings)
        given = {"train": oracle.label(X, table, y, "training rows")}
        if X_valid is not None:
            given["valid"] = oracle.label(X_valid, dense(conform(X_valid, table)), y_valid, "validation rows")
        result = imitate(oracle, layout, given, settings, self.random_state)
        self.tree_, self.stop_reason_ = result.tree, result.reason
        self._columns = replace(table.header(), cells=result.tree.columns.cells)
        self.classes_ = np.asarray(oracle.classes)
        record_features(self, table.names, table.named)
        self.n_internal_nodes_, self.n_leaves_, self.n_literals_ = result.tree.size()
        self.history_ = pd.DataFrame(result.history, columns=[*result.history[0], "last gain", "changed"])
        predicted = self.classes_[winners(result.tree.proportions(table))]
        self.fidelity_ = float(np.mean(predicted == given["train"].labels))
        self.rules_ = rules.leaf_rules(result.tree)
        self._kept = result.grown[0]
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Rows by `classes_`. A row that missing values leave undecided at a test follows every branch."""
        check_fitted(self)
        return self.tree_.proportions(dense(new_table(X, self._columns, self)))

    def predict(self, X: Any) -> np.ndarray:
        """The tree's class for each row."""
        proportions = self.predict_proba(X)
        return self.classes_[winners(proportions)]

    def fidelity(self, X: Any) -> float:
        """The share of the rows of `X` on which the tree and the oracle agree."""
        return self.score(X)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The accuracy on `y` or, without it, the fidelity."""
        predicted = self.predict(X)
        if y is None:
            y = Oracle(self.oracle).answer(own_copy(X, self._columns), len(predicted), "rows")
        with input_errors():
            return float(accuracy_score(y, predicted, sample_weight=sample_weight))

    def export_text(self) -> str:
        """The tree, one line a branch, with each leaf's training rows and queries by the oracle's class."""
        check_fitted(self)
        return text.tree_text(self.tree_)

    def export_dot(self) -> str:
        """The tree in Graphviz's dot language."""
        check_fitted(self)
        return text.dot_text(self.tree_)

    def plot_tree(self, *, max_depth: int | None = None, ax: "Axes | None" = None) -> "Axes":
        """Draw the tree, down to `max_depth` tests, on `ax` or on a new figure of the size that it needs."""
        from endopy.neural.trepan.drawing import plot_tree

        check_fitted(self)
        return plot_tree(self.tree_, max_depth, ax)

    def plot_fidelity(self, *, ax: "Axes | None" = None) -> "Axes":
        """Plot fidelity, and accuracy where true classes were given, against the size of the tree."""
        from endopy.neural.trepan.drawing import plot_fidelity

        check_fitted(self)
        return plot_fidelity(self.history_, self._kept, ax)

    def conjunctions(self, table: Table) -> Iterator[tuple[Sequence[Literal], float]]:
        """The leaves' rules as plain conjunctions with their weights, for `model2de`."""
        check_fitted(self)
        own = dense(conform(replace(table, named=False), replace(self._columns, named=False)))
        return rules.conjunctions(self.tree_, own, set(table.levels), self.max_rules)
