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
from endopy.neural.aln.surface import Layout, evaluated
from endopy.neural.aln.syntax import read_text, reading
from endopy.rules.literal import Literal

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
    """

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._program = kernels.flattened(layout.blocks)
        self.input_names = layout.variables.input_names
        self.output_name = layout.variables.names[layout.variables.output]
        record_features(self, self.input_names, layout.variables.named)
        self.n_blocks, self.n_pieces = len(layout.blocks), len(layout.pieces.heights)

    def __repr__(self) -> str:
        return f"<DTree of {self.output_name}: {self.n_blocks} blocks, {self.n_pieces} pieces>"

    @classmethod
    def from_text(cls, text: str) -> "DTree":
        """Read the `.dtr` format from a string."""
        with reading("DTREE text"):
            return cls(parse_dtr(text))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "DTree":
        """Read a `.dtr` file."""
        with reading(path):
            return cls(parse_dtr(read_text(Path(path))))

    def to_text(self) -> str:
        """The tree in the `.dtr` format."""
        return dtr_text(self._layout)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a `.dtr` file."""
        with replacing(path) as file:
            file.write(self.to_text().encode())

    def predict(self, X: Any) -> np.ndarray:
        """The value at each row, clipped to the range of the output."""
        return self._evaluate(self._rows(X))[0]

    def active_piece(self, X: Any) -> np.ndarray:
        """The number, in this tree's own table, of the piece that gives each row its value."""
        return self._evaluate(self._rows(X))[1]

    def _rows(self, X: Any) -> np.ndarray:
        from endopy.neural.aln.inputs import matched_rows

        return matched_rows(X, self._layout.variables)

    def _evaluate(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        variables, pieces, _, nodes = self._layout
        values, active = evaluated(rows, self._program, pieces, nodes)
        return values.clip(variables.low[variables.output], variables.high[variables.output], values), active

    def rules(self) -> pd.DataFrame:
        """One row a leaf: its box as a `condition`, its block as a `formula`, and the block's `pieces`."""
        names, pieces = self.input_names, self._layout.pieces
        formulas = [pieces.formula(piece, names) for piece in range(self.n_pieces)]
        rows = [
            (
                " & ".join(f"{names[test.column]} {test.op} {test.value:.6g}" for test in tests),
                spelled(self._layout.blocks[block], formulas.__getitem__),
                tuple(leaves(self._layout.blocks[block])),
            )
            for tests, block in self._leaves()
        ]
        return pd.DataFrame(rows, columns=["condition", "formula", "pieces"])

    def conjunctions(self, table: Table) -> list[tuple[list[Literal], float]]:
        """Each leaf's box, once, for `endopy.model2de`."""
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
                yield [Literal(*test) for test in ends if math.isfinite(test[2])], what
                continue
            (low, high), cut = box.get(what, (-math.inf, math.inf)), thresholds[node]
            halves = (second, max(low, cut), high), (first, low, min(high, cut))
            stack += [(child, box | {what: (a, b)}) for child, a, b in halves if a < b]
        raise InputError(f"This DTREE has more than {_MAX_LEAVES:,} paths, too many to list as rules.")
