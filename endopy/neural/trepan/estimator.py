"""TREPAN in scikit-learn's style."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.metrics import accuracy_score
from sklearn.utils import get_tags

from endopy._utils.checks import check_range
from endopy._utils.errors import InputError
from endopy.data.containers import conform
from endopy.data.estimators import check_fitted, random_state_of
from endopy.data.fitting import input_errors, new_table, record_features
from endopy.data.table import Table
from endopy.data.target import per_row, read_weights
from endopy.models.predictor import is_unfitted
from endopy.neural.mofn import MAX_RULES
from endopy.neural.trepan import rules, text
from endopy.neural.trepan.grow import check_size
from endopy.neural.trepan.layout import Layout, dense, own_copy
from endopy.neural.trepan.oracle import Oracle, Regrower, Regrown, fitted_oracle, imitate
from endopy.neural.trepan.settings import Settings
from endopy.neural.trepan.tree import Tree, winners
from endopy.rules.literal import Literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Trepan(ClassifierMixin, BaseEstimator):
    """A small tree of m-of-n tests that imitates a classifier (Craven and Shavlik, 1996).

    Parameters
    ----------
    oracle : classifier, Pipeline, PyTorch module or callable
        Gives one class a row. It is called with batches of rows that have the columns and dtypes of `X`.
        A module may return one logit, one probability, or a score for each class. An unfitted scikit-learn
        classifier is copied and fitted to `X` and `y`.
    variant : {"trepan", "disjunctive_trepan", "conjunctive_trepan", "lo_mofn"}
        The tests are m-of-n, 1-of-n, n-of-n, or on one column.
    tree_size_limit : int
        The most internal nodes that are grown.
    min_sample : int
        Each node adds queries to its rows until it has this many to choose its test on.
    shared_sample : int
        The training rows plus the queries that are drawn once and handed down the tree. The grown tree is
        refitted and pruned on them. With 0, as in the original, there are none, and no refitting.
    max_test_size : int
        The most comparisons in one m-of-n test; 0 sets no limit.
    discrete : list of names or positions, or a mask, optional
        Numeric columns that hold codes. Boolean, categorical and string columns are always discrete.
    beam_width : int
        The tests that the search keeps.
    mofn_level : float
        The significance level for adding a literal to a test.
    min_objects : float
        The least weight of training rows on two branches of a test, when it is grown.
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
        They apply without `shared_sample`, and to `lo_mofn`.
    patience_threshold : float
        An expansion that adds less training fidelity than this counts towards `patience_counter`; 0 is off.
    patience_counter : int
        Growth ends after this many such expansions in a row.
    validation_stop : bool
        Cut the tree back to its most faithful size, on `X_valid` or else on `X`.
    n_rule_trees : int
        The trees whose rules `model2de` is given: this one, and small ones that are grown for it. One tree
        alone picks among correlated columns by chance.
    max_rules : int
        The most plain rules that `model2de` is given.
    random_state : int, RandomState, Generator or None
        The seed of the queries.

    Attributes
    ----------
    oracle_
        The oracle, or its fitted copy.
    classes_ : ndarray
        The oracle's classes.
    n_internal_nodes_, n_leaves_, n_literals_ : int
        The size of the pruned tree.
    fidelity_ : float
        The share of the training rows on which tree and oracle agree.
    rules_ : DataFrame
        One rule a leaf: condition, prediction, probability, support, examples, queries.
    history_ : DataFrame
        Fidelity and accuracy with 0, 1, 2, ... tests, in the order of their growth.
    stop_reason_ : {"queue empty", "size limit reached", "patience reached"}
    tree_ : Tree
    n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.indices([2] * 4).reshape(4, -1).T.astype(bool)
    >>> tree = Trepan(lambda rows: rows[:, :3].sum(axis=1) >= 2).fit(X)
    >>> tree.n_internal_nodes_, tree.n_literals_, tree.fidelity_
    (1, 3, 1.0)
    """

    tree_: Tree
    classes_: np.ndarray
    history_: pd.DataFrame
    _columns: Table
    _kept: int
    _regrower: Regrower | Regrown

    def __init__(
        self,
        oracle: Any,
        *,
        variant: str = Settings.variant,
        tree_size_limit: int = Settings.tree_size_limit,
        min_sample: int = Settings.min_sample,
        shared_sample: int = 30_000,
        max_test_size: int = 5,
        discrete: Iterable[Hashable] | None = None,
        beam_width: int = Settings.beam_width,
        mofn_level: float = Settings.mofn_level,
        min_objects: float = Settings.min_objects,
        max_thresholds: int = Settings.max_thresholds,
        split_method: str = Settings.split_method,
        estimation_method: str = Settings.estimation_method,
        kernel_width: str = Settings.kernel_width,
        anchor: float = 0.6,
        distribution_type: str = Settings.distribution_type,
        distribution_alpha: float = Settings.distribution_alpha,
        min_estimation_fraction: float = Settings.min_estimation_fraction,
        stop_z: float = Settings.stop_z,
        stop_epsilon: float = Settings.stop_epsilon,
        patience_threshold: float = Settings.patience_threshold,
        patience_counter: int = Settings.patience_counter,
        validation_stop: bool = False,
        n_rule_trees: int = 25,
        max_rules: int = MAX_RULES,
        random_state: Any = 100,
    ) -> None:
        self.oracle = oracle
        self.variant = variant
        self.tree_size_limit = tree_size_limit
        self.min_sample = min_sample
        self.shared_sample = shared_sample
        self.max_test_size = max_test_size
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
        self.n_rule_trees = n_rule_trees
        self.max_rules = max_rules
        self.random_state = random_state

    def __sklearn_clone__(self) -> Self:
        """Share a fitted oracle, which an ordinary clone would leave unfitted."""
        params = self.get_params(deep=False)
        oracle = params.pop("oracle")
        return type(self)(clone(oracle) if is_unfitted(oracle) else oracle, **deepcopy(params))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = is_unfitted(self.oracle)
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        if isinstance(self.oracle, BaseEstimator):
            own = get_tags(self.oracle).input_tags
            tags.input_tags.allow_nan, tags.input_tags.sparse = own.allow_nan, own.sparse
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "tree_")

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the further trees in place of the rows that they are grown on."""
        state = dict(super().__getstate__())
        if isinstance(regrower := state.get("_regrower"), Regrower):
            state["_regrower"] = Regrown(regrower.oracle, list(regrower.trees(self.n_rule_trees - 1)))
        return state

    def fit(self, X: Any, y: Any = None, *, X_valid: Any = None, y_valid: Any = None) -> Self:
        """Extract the tree.

        Parameters
        ----------
        X : frame, array, tensor or sparse matrix
            Rows as the oracle takes them, usually those that it was trained on.
        y : array-like, optional
            True classes. With a fitted oracle they only add accuracy to `history_`.
        X_valid, y_valid : optional
            Held-out rows for `history_` and `validation_stop`.

        Returns
        -------
        Trepan
            This estimator.

        Examples
        --------
        >>> X = [[0.0], [1.0], [2.0], [3.0]]
        >>> tree = Trepan(lambda rows: rows[:, 0] > 1.5).fit(X)
        >>> tree.n_leaves_
        2
        """
        settings = Settings(**{field.name: getattr(self, field.name) for field in fields(Settings)})
        for name in ("n_rule_trees", "max_rules"):
            check_range(name, getattr(self, name), 1)
        seed = self.random_state
        if not isinstance(seed, np.random.Generator):
            seed = random_state_of(seed).randint(2**31, size=4, dtype=np.int64)
        rng = np.random.default_rng(seed)
        if y_valid is not None and X_valid is None:
            raise InputError("y_valid was given without X_valid.")
        layout = Layout(X, self.discrete)
        table = layout.table
        check_size(table, settings)
        model, y = fitted_oracle(self.oracle, X, y, table)
        oracle = Oracle(model, X)
        given = {"train": oracle.label(X, table, y, "training rows")}
        if X_valid is not None:
            given["valid"] = oracle.label(
                X_valid, dense(new_table(X_valid, table)), y_valid, "validation rows"
            )
        result = imitate(oracle, layout, given, settings, rng)
        self._regrower = Regrower(
            oracle, layout, given["train"].labels, settings, result.read, int(rng.integers(2**63))
        )
        self.oracle_ = model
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
        """The class shares of each row's leaf.

        A row that missing values leave undecided at a test follows every branch.

        Parameters
        ----------
        X : frame or array
            Rows with the training columns. A frame is matched by name, an array by position.

        Returns
        -------
        ndarray
            Rows by `classes_`.

        Examples
        --------
        >>> X = [[0.0], [1.0], [2.0], [3.0]]
        >>> tree = Trepan(lambda rows: rows[:, 0] > 1.5).fit(X)
        >>> tree.predict_proba([[3.0]])
        array([[0., 1.]])
        """
        table = self._table(X)
        return self.tree_.proportions(dense(table))

    def _table(self, X: Any) -> Table:
        check_fitted(self)
        return new_table(X, self._columns, self)

    def predict(self, X: Any) -> np.ndarray:
        """The tree's class for each row.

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
        >>> X = [[0.0], [1.0], [2.0], [3.0]]
        >>> tree = Trepan(lambda rows: rows[:, 0] > 1.5).fit(X)
        >>> tree.predict([[0.2], [2.7]])
        array([False,  True])
        """
        proportions = self.predict_proba(X)
        return self.classes_[winners(proportions)]

    def fidelity(self, X: Any) -> float:
        """How well the tree imitates its oracle.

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
        >>> X = [[0.0], [1.0], [2.0], [3.0]]
        >>> tree = Trepan(lambda rows: rows[:, 0] > 1.5).fit(X)
        >>> tree.fidelity([[0.2], [2.7]])
        1.0
        """
        return self.score(X)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The accuracy on `y` or, without it, the fidelity.

        Parameters
        ----------
        X : frame or array
            Rows with the training columns. A frame is matched by name, an array by position.
        y : array-like, optional
            The true classes.
        sample_weight : array-like, optional
            A weight for each row.

        Returns
        -------
        float
            The share of the rows on which the tree agrees with `y`, or with the oracle.

        Examples
        --------
        >>> X = [[0.0], [1.0], [2.0], [3.0]]
        >>> tree = Trepan(lambda rows: rows[:, 0] > 1.5).fit(X)
        >>> tree.score(X, [False, True, True, True])
        0.75
        """
        table, predicted = self._table(X), self.predict(X)
        if y is None:
            truth = self._regrower.oracle.answer(own_copy(X, self._columns), table.n_rows, "rows")
        else:
            truth = per_row(y, table, "y").to_numpy()
        with input_errors():
            return float(accuracy_score(truth, predicted, sample_weight=read_weights(sample_weight, table)))

    def export_text(self) -> str:
        """The tree as text, in the form of the original program.

        Returns
        -------
        str
            One line a branch. A leaf's brackets hold its training rows and its queries by the oracle's
            class.

        Examples
        --------
        >>> X = [[0.0], [1.0], [2.0], [3.0]]
        >>> tree = Trepan(lambda rows: rows[:, 0] > 1.5).fit(X)
        >>> tree.export_text().splitlines()[3].split(":")[0]
        'x0 <= 1.500000'
        """
        check_fitted(self)
        return text.tree_text(self.tree_)

    def export_dot(self) -> str:
        """The tree in Graphviz's dot language.

        Returns
        -------
        str
            A graph with tests in boxes and classes at the leaves.

        Examples
        --------
        >>> X = [[0.0], [1.0], [2.0], [3.0]]
        >>> tree = Trepan(lambda rows: rows[:, 0] > 1.5).fit(X)
        >>> tree.export_dot().splitlines()[0]
        'digraph tree {'
        """
        check_fitted(self)
        return text.dot_text(self.tree_)

    def plot_tree(self, *, max_depth: int | None = None, ax: "Axes | None" = None) -> "Axes":
        """Draw the tree.

        Parameters
        ----------
        max_depth : int, optional
            The most tests to draw on a path.
        ax : Axes, optional
            Where to draw. The default is a new figure.

        Returns
        -------
        Axes
            A leaf shows its class, that class's share of its rows and queries, and its training rows.

        Examples
        --------
        >>> X = [[0.0], [1.0], [2.0], [3.0]]
        >>> tree = Trepan(lambda rows: rows[:, 0] > 1.5).fit(X)
        >>> ax = tree.plot_tree()
        """
        from endopy.neural.trepan.drawing import plot_tree

        check_fitted(self)
        return plot_tree(self.tree_, max_depth, ax)

    def plot_fidelity(self, *, ax: "Axes | None" = None) -> "Axes":
        """Plot fidelity, and accuracy where true classes were given, against the size of the tree.

        Parameters
        ----------
        ax : Axes, optional
            Where to draw. The default is a new figure.

        Returns
        -------
        Axes
            A line for each measure of `history_`.

        Examples
        --------
        >>> X = [[0.0], [1.0], [2.0], [3.0]]
        >>> tree = Trepan(lambda rows: rows[:, 0] > 1.5).fit(X)
        >>> ax = tree.plot_fidelity()
        """
        from endopy.neural.trepan.drawing import plot_fidelity

        check_fitted(self)
        return plot_fidelity(self.history_, self._kept, ax)

    def conjunctions(self, table: Table) -> Iterator[tuple[Sequence[Literal], float]]:
        """The leaves of `n_rule_trees` trees as plain rules. `model2de` calls this, and it asks the oracle.

        Parameters
        ----------
        table : Table
            The rows to explain, in the training columns.

        Returns
        -------
        iterator of (sequence of Literal, float)
            Each rule's comparisons and its weight. Each row counts once in all.

        Examples
        --------
        >>> X = [[0.0], [1.0], [2.0], [3.0]]
        >>> tree = Trepan(lambda rows: rows[:, 0] > 1.5).fit(X)
        >>> from endopy.data.containers import as_table
        >>> next(tree.set_params(n_rule_trees=1).conjunctions(as_table(X)))
        ((Literal(column=0, op='<=', value=1.5, missing=False),), 1.0)
        """
        check_fitted(self)
        own = dense(conform(replace(table, named=False), replace(self._columns, named=False)))
        trees = [self.tree_, *self._regrower.trees(self.n_rule_trees - 1)]
        return rules.conjunctions(trees, own, set(table.levels), self.max_rules)
