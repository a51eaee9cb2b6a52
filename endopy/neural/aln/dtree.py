"""The decision tree that evaluates a network fast."""

import math
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from endopy._utils.atomic import replacing
from endopy._utils.errors import InputError
from endopy.data.fitting import record_features
from endopy.data.table import Table
from endopy.neural.aln import kernels
from endopy.neural.aln.dtr import dtr_text, parse_dtr
from endopy.neural.aln.expression import leaves, spelled
from endopy.neural.aln.inputs import header, matched_rows, on_columns
from endopy.neural.aln.surface import Layout, evaluated
from endopy.neural.aln.syntax import read_text, reading
from endopy.neural.mofn import rounded
from endopy.rules.literal import Literal
from endopy.rules.text import literal_text

_MAX_LEAVES = 1 << 18


class DTree:
    """A decision tree whose leaves hold small formulas. `ALN.to_dtree` and `DTree.load` give one.

    Inside the ranges of its inputs it equals its ALN, clipped to the range of the output.

    Attributes
    ----------
    input_names, output_name
        The variables. Columns of a frame are matched to `input_names`, columns of an array by position.
    n_blocks, n_pieces
        The number of formulas, and of the linear pieces that they share.
    n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> from endopy.neural import ALN
    >>> X, y = [[0], [1], [2], [3]] * 5, [1, 3, 5, 7] * 5
    >>> tree = ALN("AND(1)", random_state=0).fit(X, y).to_dtree(2, X=X)
    >>> tree
    <DTree of y: 2 blocks, 1 pieces>
    """

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._program = kernels.flattened(layout.blocks)
        self.input_names = layout.variables.input_names
        self.output_name = layout.variables.names[layout.variables.output]
        self._columns = header(layout.variables)
        record_features(self, self._columns.names, layout.variables.named)
        self.n_blocks, self.n_pieces = len(layout.blocks), len(layout.pieces.heights)

    def __repr__(self) -> str:
        return f"<DTree of {self.output_name}: {self.n_blocks} blocks, {self.n_pieces} pieces>"

    @classmethod
    def from_text(cls, text: str) -> "DTree":
        """Read the `.dtr` format from a string.

        Parameters
        ----------
        text : str
            What `to_text` gives.

        Returns
        -------
        DTree

        Examples
        --------
        >>> from endopy.neural import ALN
        >>> X, y = [[0], [1], [2], [3]] * 5, [1, 3, 5, 7] * 5
        >>> tree = ALN("AND(1)", random_state=0).fit(X, y).to_dtree(2, X=X)
        >>> DTree.from_text(tree.to_text()).n_blocks
        2
        """
        with reading("DTREE text"):
            return cls(parse_dtr(text))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "DTree":
        """Read a `.dtr` file.

        Parameters
        ----------
        path : str or path
            A file in version 1.0 to 1.5 of the text format.

        Returns
        -------
        DTree

        Examples
        --------
        >>> from endopy.neural import ALN
        >>> X, y = [[0], [1], [2], [3]] * 5, [1, 3, 5, 7] * 5
        >>> tree = ALN("AND(1)", random_state=0).fit(X, y).to_dtree(2, X=X)
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     tree.save(f"{folder}/a.dtr")
        ...     DTree.load(f"{folder}/a.dtr").n_blocks
        2
        """
        with reading(path):
            return cls(parse_dtr(read_text(Path(path))))

    def to_text(self) -> str:
        """The tree in the `.dtr` format.

        Returns
        -------
        str
            Its numbers read back exactly.

        Examples
        --------
        >>> from endopy.neural import ALN
        >>> X, y = [[0], [1], [2], [3]] * 5, [1, 3, 5, 7] * 5
        >>> tree = ALN("AND(1)", random_state=0).fit(X, y).to_dtree(2, X=X)
        >>> "OUTPUT = y;" in tree.to_text()
        True
        """
        return dtr_text(self._layout)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a `.dtr` file.

        Parameters
        ----------
        path : str or path
            The file, which is replaced if it exists.

        Examples
        --------
        >>> from endopy.neural import ALN
        >>> X, y = [[0], [1], [2], [3]] * 5, [1, 3, 5, 7] * 5
        >>> tree = ALN("AND(1)", random_state=0).fit(X, y).to_dtree(2, X=X)
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     tree.save(f"{folder}/a.dtr")
        ...     DTree.load(f"{folder}/a.dtr").n_blocks
        2
        """
        with replacing(path) as file:
            file.write(self.to_text().encode())

    def predict(self, X: Any) -> np.ndarray:
        """Evaluate the function.

        Parameters
        ----------
        X : frame or array
            Rows with the training columns. A frame is matched by name, an array by position.

        Returns
        -------
        ndarray
            Its value at each row, clipped to the range of the output.

        Examples
        --------
        >>> from endopy.neural import ALN
        >>> X, y = [[0], [1], [2], [3]] * 5, [1, 3, 5, 7] * 5
        >>> tree = ALN("AND(1)", random_state=0).fit(X, y).to_dtree(2, X=X)
        >>> tree.predict([[2], [10]]).round()
        array([5., 7.])
        """
        return self._evaluate(self._rows(X))[0]

    def active_piece(self, X: Any) -> np.ndarray:
        """Find the piece that gives each row its value.

        Parameters
        ----------
        X : frame or array
            Rows with the training columns. A frame is matched by name, an array by position.

        Returns
        -------
        ndarray
            Numbers in this tree's own table of pieces.

        Examples
        --------
        >>> from endopy.neural import ALN
        >>> X, y = [[0], [1], [2], [3]] * 5, [1, 3, 5, 7] * 5
        >>> tree = ALN("AND(1)", random_state=0).fit(X, y).to_dtree(2, X=X)
        >>> tree.active_piece([[2]]).tolist()
        [0]
        """
        return self._evaluate(self._rows(X))[1]

    def _rows(self, X: Any) -> np.ndarray:
        return matched_rows(X, self._layout.variables)

    def _evaluate(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        variables, pieces, _, nodes = self._layout
        values, active = evaluated(rows, self._program, pieces, nodes)
        return values.clip(variables.low[variables.output], variables.high[variables.output], values), active

    def rules(self) -> pd.DataFrame:
        """The leaves as a table.

        Returns
        -------
        DataFrame
            One row a leaf: its box as a `condition`, its block as a `formula`, and the block's `pieces`.

        Examples
        --------
        >>> from endopy.neural import ALN
        >>> X, y = [[0], [1], [2], [3]] * 5, [1, 3, 5, 7] * 5
        >>> tree = ALN("AND(1)", random_state=0).fit(X, y).to_dtree(2, X=X)
        >>> tree.rules()["condition"].tolist()
        ['x0 <= 1.5', 'x0 > 1.5']
        """
        names, pieces = self.input_names, self._layout.pieces
        formulas = [pieces.formula(piece, names) for piece in range(self.n_pieces)]
        rows = [
            (
                " & ".join(literal_text(rounded(test, 6), self._columns) for test in tests),
                spelled(self._layout.blocks[block], formulas.__getitem__),
                tuple(leaves(self._layout.blocks[block])),
            )
            for tests, block in self._leaves()
        ]
        return pd.DataFrame(rows, columns=["condition", "formula", "pieces"])

    def conjunctions(self, table: Table) -> list[tuple[list[Literal], float]]:
        """Each leaf's box, once, for `endopy.model2de`.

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
        >>> from endopy.neural import ALN
        >>> X, y = [[0], [1], [2], [3]] * 5, [1, 3, 5, 7] * 5
        >>> tree = ALN("AND(1)", random_state=0).fit(X, y).to_dtree(2, X=X)
        >>> from endopy.data.containers import as_table
        >>> len(tree.conjunctions(as_table(X)))
        2
        """
        return [(tests, 1.0) for tests, _ in self._leaves() if tests]

    def _leaves(self) -> Iterator[tuple[list[Literal], int]]:
        """From left to right, the tightest tests on the way to each leaf, and its block."""
        links, thresholds = (part.tolist() for part in self._layout.nodes)
        stack: list[tuple[int, dict[int, tuple[float, float]]]] = [(0, {})]
        for _ in range(2 * _MAX_LEAVES):
            if not stack:
                return
            node, box = stack.pop()
            what, first, second = links[node]
            if not first:
                ends = (
                    (j, op, end) for j in sorted(box) for op, end in zip((">", "<="), box[j], strict=True)
                )
                tests = [Literal(*test) for test in ends if math.isfinite(test[2])]
                yield on_columns(tests, self._layout.variables, self._columns), what
                continue
            (low, high), cut = box.get(what, (-math.inf, math.inf)), thresholds[node]
            halves = (second, max(low, cut), high), (first, low, min(high, cut))
            stack += [(child, box | {what: (a, b)}) for child, a, b in halves if a < b]
        raise InputError(f"This DTREE has more than {_MAX_LEAVES:,} paths, too many to list as rules.")
