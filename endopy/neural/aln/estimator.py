"""The scikit-learn face of adaptive logic networks."""

import os
from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import r2_score

from endopy._utils.errors import InputError
from endopy.data.estimators import check_fitted, random_state_of
from endopy.data.fitting import new_table, record_features, target_numbers, training_table
from endopy.data.table import Table
from endopy.data.target import read_weights
from endopy.neural.aln import options, saved
from endopy.neural.aln.conversion import convert
from endopy.neural.aln.definition import Definition, unbounded
from endopy.neural.aln.descent import Controls
from endopy.neural.aln.dtree import DTree
from endopy.neural.aln.expression import merged, spelled
from endopy.neural.aln.inputs import header, input_names, matched_rows, numeric_rows
from endopy.neural.aln.surface import Network, unused
from endopy.neural.aln.training import Names, Trained, train
from endopy.rules.literal import Literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_RULE_DEPTH = 6


class ALN(RegressorMixin, BaseEstimator):
    """A regression by a tree of minima and maxima over linear pieces, with a guaranteed shape.

    Columns are given by name or by position from 0. The target goes by its own name, by `"y"` if it has
    none, or by the position after the last column. A text or categorical column gives one 0/1 input for each
    label, named like `"site = gut"`.

    Parameters
    ----------
    tree
        Gates over counts of pieces and names of sub-ALNs. `AND` is a minimum and `OR` a maximum, so
        `"AND(4)"` is concave and `"OR(4)"` convex.
    ranges
        `{column: (min, max)}`, with None for an end that the data decide.
    epsilons
        `{column: change too small to matter}`. The default is 1% of the training range.
    slope_bounds
        `{column: (wmin, wmax)}`, with None for an open end. `(0, None)` means never decreasing.
    subalns
        `{name: options}`, each with a `"tree"` and any of `"ranges"`, `"epsilons"` and `"slope_bounds"`.
    adl
        A definition of one ALN in the definition language, in place of the five options above.
    max_epochs, target_rms, learning_rate
        Training stops after that many passes, or at that RMS error: by default half the target's epsilon.
    n_init
        The most starts to make. The first that meets the target ends the search.
    simplify
        Whether to end by dropping the pieces and slopes that only fit noise. `"auto"` does so for the
        default tree, and keeps a tree of the user's whole.
    warm_start
        Whether another `fit` goes on from the current weights, without restarts.
    random_state
        One seed gives one result.

    Attributes
    ----------
    rms_, n_iter_
        The training error, and the epochs of the start that was kept. An inverse keeps its source's.
    converged_
        Whether training met its target or, if you set no `target_rms`, had stopped gaining: its last 20
        epochs took less than 2% off the error.
    tree_, n_pieces_
        The fitted tree as text, such as `"MIN(0, 1)"`, and its number of pieces.
    monotonicity_
        A Series by input: "increasing", "decreasing", either of them "weakly", "constant" or "free".
    n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> import numpy as np
    >>> dose = np.linspace(0, 4, 200)[:, None]
    >>> model = ALN(slope_bounds={0: (0, None)}, random_state=0).fit(dose, np.minimum(2 * dose[:, 0], 3))
    >>> model.predict([[1.0], [3.0]]).round(1)
    array([2., 3.])
    """

    def __init__(
        self,
        tree: str = options.DEFAULT_TREE,
        *,
        ranges: Mapping[Hashable, tuple[float | None, float | None]] | None = None,
        epsilons: Mapping[Hashable, float] | None = None,
        slope_bounds: Mapping[Hashable, tuple[float | None, float | None]] | None = None,
        subalns: Mapping[str, Mapping[str, Any]] | None = None,
        adl: str | None = None,
        max_epochs: int = 100,
        target_rms: float | None = None,
        learning_rate: float = 0.1,
        n_init: int = 3,
        simplify: bool | str = "auto",
        warm_start: bool = False,
        random_state: Any = None,
    ) -> None:
        self.tree = tree
        self.ranges = ranges
        self.epsilons = epsilons
        self.slope_bounds = slope_bounds
        self.subalns = subalns
        self.adl = adl
        self.max_epochs = max_epochs
        self.target_rms = target_rms
        self.learning_rate = learning_rate
        self.n_init = n_init
        self.simplify = simplify
        self.warm_start = warm_start
        self.random_state = random_state

    @classmethod
    def from_adl(cls, text: str, name: str | None = None, **controls: Any) -> "ALN":
        """Make an estimator from a text in the definition language.

        Parameters
        ----------
        text : str
            The definitions.
        name : str, optional
            The ALN to take, if there are several.
        **controls
            Options of training, such as `max_epochs`.

        Returns
        -------
        ALN
            Unfitted.

        Examples
        --------
        >>> model = ALN.from_adl("ALN dome(2, 2) { tree = AND(2); }", random_state=0)
        >>> model.fit([[0], [1], [2], [3]], [0, 1, 1, 0]).tree_
        'MIN(0, 1)'
        """
        return cls(adl=options.from_adl(text, name).as_adl(), **controls)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "ALN":
        """Read an `.aln` file.

        Parameters
        ----------
        path : str or path
            A file that `save` wrote.

        Returns
        -------
        ALN
            Fitted. Its `adl` is the saved definition, so a refit keeps the shape.

        Examples
        --------
        >>> X, y = [[0], [1], [2], [3]] * 5, [1, 3, 5, 7] * 5
        >>> model = ALN("AND(1)", random_state=0).fit(X, y)
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     model.save(f"{folder}/a.aln")
        ...     again = ALN.load(f"{folder}/a.aln")
        >>> again.predict([[2]]).round(1)
        array([5.])
        """
        return cls._from_trained(saved.load(path))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write an `.aln` file.

        Parameters
        ----------
        path : str or path
            The file, which is replaced if it exists.

        Examples
        --------
        >>> X, y = [[0], [1], [2], [3]] * 5, [1, 3, 5, 7] * 5
        >>> model = ALN("AND(1)", random_state=0).fit(X, y)
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     model.save(f"{folder}/a.aln")
        ...     again = ALN.load(f"{folder}/a.aln")
        >>> again.predict([[2]]).round(1)
        array([5.])
        """
        check_fitted(self)
        saved.save(self._trained, path)

    def fit(self, X: Any, y: Any) -> "ALN":
        """Train the network.

        Parameters
        ----------
        X : frame or array
            Numeric, text and categorical columns, without missing values.
        y : array-like
            A number for each row.

        Returns
        -------
        ALN
            This estimator.

        Examples
        --------
        >>> X, y = [[0], [1], [2], [3]] * 5, [1, 3, 5, 7] * 5
        >>> model = ALN("AND(1)", random_state=0).fit(X, y)
        >>> model.converged_
        True
        """
        if self.simplify not in ("auto", True, False):
            raise InputError(f"simplify must be 'auto', True or False, not {self.simplify!r}.")
        default = self.adl is None and self.tree == options.DEFAULT_TREE
        simplify = default if self.simplify == "auto" else bool(self.simplify)
        controls = Controls(self.max_epochs, self.target_rms, self.learning_rate, self.n_init, simplify)
        previous = getattr(self, "_trained", None) if self.warm_start else None
        table = self._table(X) if previous else training_table(X)
        definition, names = self._definition(table, getattr(y, "name", None), previous)
        inputs = [name for j, name in enumerate(names.of_variables) if j != definition.output]
        rows, values = numeric_rows(table, inputs, names.indicators), target_numbers(y, table)
        seed = self.random_state
        if not isinstance(seed, np.random.Generator):
            seed = random_state_of(seed).randint(2**31 - 1)
        trained, target, settled = train(
            definition, names, rows, values, controls, np.random.default_rng(seed), previous
        )
        self._adopt(trained)
        self.converged_ = trained.rms <= target or (settled and self.target_rms is None)
        if not previous:
            self._columns = replace(header(trained.network.variables), index=table.header().index)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Evaluate the function.

        Parameters
        ----------
        X : frame or array
            Rows with the training columns. A frame is matched by name, an array by position.

        Returns
        -------
        ndarray
            Its value at each row, not clipped.

        Examples
        --------
        >>> X, y = [[0], [1], [2], [3]] * 5, [1, 3, 5, 7] * 5
        >>> model = ALN("AND(1)", random_state=0).fit(X, y)
        >>> model.predict([[2], [10]]).round()
        array([ 5., 21.])
        """
        return self._network.evaluate(self._rows(X))[0]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The R² of the predictions.

        Parameters
        ----------
        X : frame or array
            Rows with the training columns. A frame is matched by name, an array by position.
        y : array-like
            A number for each row.
        sample_weight : array-like, optional
            A weight for each row.

        Returns
        -------
        float
            The share of the variance of `y` that they explain.

        Examples
        --------
        >>> X, y = [[0], [1], [2], [3]] * 5, [1, 3, 5, 7] * 5
        >>> model = ALN("AND(1)", random_state=0).fit(X, y)
        >>> round(model.score(X, y), 3)
        1.0
        """
        table = self._table(X)
        truth, predicted = target_numbers(y, table), self.predict(table)
        return float(r2_score(truth, predicted, sample_weight=read_weights(sample_weight, table)))

    def is_below(self, X: Any, y: Any) -> np.ndarray:
        """The network's logical value.

        Parameters
        ----------
        X : frame or array
            Rows with the training columns. A frame is matched by name, an array by position.
        y : array-like
            A number for each row.

        Returns
        -------
        ndarray of bool
            Whether each point `(x, y)` is on or below the function's graph.

        Examples
        --------
        >>> X, y = [[0], [1], [2], [3]] * 5, [1, 3, 5, 7] * 5
        >>> model = ALN("AND(1)", random_state=0).fit(X, y)
        >>> model.is_below([[2], [2]], [4, 6])
        array([ True, False])
        """
        return self.predict(X) >= target_numbers(y, self._table(X))

    def active_piece(self, X: Any) -> np.ndarray:
        """Find the piece that gives each row its value.

        Parameters
        ----------
        X : frame or array
            Rows with the training columns. A frame is matched by name, an array by position.

        Returns
        -------
        ndarray
            Row numbers of `pieces()`, the first on ties.

        Examples
        --------
        >>> X, y = [[0], [1], [2], [3]] * 5, [1, 3, 5, 7] * 5
        >>> model = ALN("AND(1)", random_state=0).fit(X, y)
        >>> model.active_piece([[2]]).tolist()
        [0]
        """
        return self._network.evaluate(self._rows(X))[1]

    def pieces(self) -> pd.DataFrame:
        """The linear pieces as a table.

        Returns
        -------
        DataFrame
            One row a piece: its `subaln`, the training `rows` that it is active on, its `formula`, its
            `intercept`, and `slope NAME` for each input.

        Examples
        --------
        >>> X, y = [[0], [1], [2], [3]] * 5, [1, 3, 5, 7] * 5
        >>> model = ALN("AND(1)", random_state=0).fit(X, y)
        >>> model.pieces()["slope x0"].round(1).tolist()
        [2.0]
        """
        pieces, names = self._network.pieces, self._network.variables.input_names
        columns = {
            "subaln": self._trained.definition.owners,
            "rows": self._trained.rows,
            "formula": [pieces.formula(piece, names) for piece in range(self.n_pieces_)],
            "intercept": pieces.at(np.zeros(len(names))),
        }
        columns |= {f"slope {name}": slopes for name, slopes in zip(names, pieces.slopes.T, strict=True)}
        return pd.DataFrame(columns).rename_axis("piece")

    def inverse(self, column: Hashable) -> "ALN":
        """Solve the function for one of its inputs, without training.

        Parameters
        ----------
        column : name or position
            An input in which the function is monotonic.

        Returns
        -------
        ALN
            Fitted. It gives `column` from the other inputs and the target, in the variables' order.

        Examples
        --------
        >>> X, y = [[0], [1], [2], [3]] * 5, [1, 3, 5, 7] * 5
        >>> model = ALN("AND(1)", random_state=0).fit(X, y)
        >>> model.inverse(0).predict([[5]]).round(1)
        array([2.])
        """
        network = self._network.solved_for(self._input(column))
        spreads = np.tile(network.epsilons[network.variables.inputs] ** 2, (self.n_pieces_, 1))
        trained = self._trained._replace(definition=unbounded(network), network=network, spreads=spreads)
        return self._from_trained(trained)

    def to_dtree(self, depth: int = 10, *, output: Hashable | None = None, X: Any = None) -> DTree:
        """A decision tree of small formulas that equals this network within the ranges of its inputs.

        Parameters
        ----------
        depth
            From 1 to 30. There are at most `2 ** (depth - 1)` leaves.
        output
            The column to compute by inversion, if not the target.
        X
            Rows of the tree's inputs. With them, cuts go where the predictions differ most, which suits
            rules. Without, they go where the fewest pieces remain, which suits speed.

        Returns
        -------
        DTree
            Its predictions are clipped to the range of its output.

        Examples
        --------
        >>> X, y = [[0], [1], [2], [3]] * 5, [1, 3, 5, 7] * 5
        >>> model = ALN("AND(1)", random_state=0).fit(X, y)
        >>> model.to_dtree(2, X=X).rules()["condition"].tolist()
        ['x0 <= 1.5', 'x0 > 1.5']
        """
        network = self._network if output is None else self._network.solved_for(self._variable(output))
        return DTree(convert(network, depth, None if X is None else matched_rows(X, network.variables)))

    def conjunctions(self, table: Table) -> list[tuple[list[Literal], float]]:
        """The leaves of the DTREE that the rows of `table` guide, for `endopy.model2de`.

        Parameters
        ----------
        table : Table
            The rows to explain, in the training columns.

        Returns
        -------
        list of (list of Literal, float)
            Each rule's comparisons and its weight.

        Examples
        --------
        >>> X, y = [[0], [1], [2], [3]] * 5, [1, 3, 5, 7] * 5
        >>> model = ALN("AND(1)", random_state=0).fit(X, y)
        >>> from endopy.data.containers import as_table
        >>> len(model.conjunctions(as_table(X)))
        4
        """
        return self.to_dtree(_RULE_DEPTH, X=table).conjunctions(table)

    def plot(
        self,
        column: Hashable = 0,
        X: Any = None,
        y: Any = None,
        *,
        at: Mapping[Hashable, float] | None = None,
        ax: "Axes | None" = None,
    ) -> "Axes":
        """Draw the function along one input, with the pieces that form it.

        Parameters
        ----------
        column
            The input on the horizontal axis.
        X, y
            Rows to draw as points. Each is moved by what the other inputs add to its prediction.
        at
            Values for the other inputs. The default is their median in `X`, or else the pieces' centre.
        ax
            Where to draw. The default is a new figure.

        Returns
        -------
        Axes
            Pieces are solid where they are active, and dashed elsewhere.

        Examples
        --------
        >>> X, y = [[0], [1], [2], [3]] * 5, [1, 3, 5, 7] * 5
        >>> model = ALN("AND(1)", random_state=0).fit(X, y)
        >>> ax = model.plot(0, X, y)
        """
        from endopy.neural.aln.plot import plot_fit

        if X is None and y is not None:
            raise InputError("Give X along with y to draw the rows.")
        inputs = self._network.variables.inputs.tolist()
        held = {inputs.index(self._input(key)): value for key, value in (at or {}).items()}
        rows = None if X is None else self._rows(X)
        values = None if y is None else target_numbers(y, self._table(X))
        return plot_fit(self._trained, inputs.index(self._input(column)), rows, values, held, ax)

    @property
    def _network(self) -> Network:
        check_fitted(self)
        return self._trained.network

    def _table(self, X: Any) -> Table:
        check_fitted(self)
        return new_table(X, self._columns, self)

    def _rows(self, X: Any) -> np.ndarray:
        variables = self._network.variables
        return numeric_rows(self._table(X), variables.input_names, variables.indicators)

    def _variable(self, column: Hashable) -> int:
        """Positions count the inputs and then the target, wherever the definition put the output."""
        variables = self._network.variables
        order = [*variables.inputs.tolist(), variables.output]
        return order[
            options.position(column, tuple(variables.names[j] for j in order), variables.columns, "column")
        ]

    def _input(self, column: Hashable) -> int:
        if (variable := self._variable(column)) == self._network.variables.output:
            raise InputError(f"{column!r} is the output of this network. Name one of its inputs.")
        return variable

    def _definition(self, table: Table, target: object, previous: Trained | None) -> tuple[Definition, Names]:
        """What the options ask for, and the names of all N variables."""
        top = {name: getattr(self, name) for name in ("tree", *options.BY_COLUMN)}
        if previous:
            names, indicators = list(previous.network.variables.input_names), dict(previous.names.indicators)
        else:
            names, indicators = input_names(table)
        output = unused(
            target if isinstance(target, str) and target else "y", frozenset([*names, *table.names])
        )
        if self.adl is None:
            definition = options.from_options(
                top, self.subalns, previous.names[0] if previous else (*names, output), table.names
            )
        elif top.pop("tree") != options.DEFAULT_TREE or any(top.values()) or self.subalns:
            raise InputError("adl holds the tree and all settings, so leave out the options that give them.")
        else:
            definition = options.from_adl(self.adl, None)
        if definition.n_variables != len(names) + 1:
            raise InputError(
                f"X has {len(names)} columns{', counting one for each label' * bool(indicators)}, "
                f"but the ALN has {definition.n_variables - 1} inputs."
            )
        if previous and definition.as_adl() != previous.definition.as_adl():
            raise InputError(
                "warm_start cannot change the tree or its settings. Set it to False to start anew."
            )
        names.insert(definition.output, output)
        if previous:
            return previous.definition, previous.names
        return definition, Names(tuple(names), table.named, indicators)

    @classmethod
    def _from_trained(cls, trained: Trained) -> "ALN":
        self = cls(adl=trained.definition.as_adl())._adopt(trained)
        self._columns = header(trained.network.variables)
        return self

    def _adopt(self, trained: Trained) -> "ALN":
        network, names = trained.network, trained.network.variables.input_names
        self._trained = trained
        self.rms_, self.n_iter_ = trained.rms, trained.epochs
        self.tree_, self.n_pieces_ = spelled(merged(network.tree)), len(trained.rows)
        self.monotonicity_ = pd.Series([network.monotonicity(j) for j in range(len(names))], list(names))
        record_features(self, network.variables.columns, network.variables.named)
        return self
