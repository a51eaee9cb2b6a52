"""A model's trees laid over one table: all that the steps know of a model."""

from dataclasses import dataclass, field

import numpy as np

from endopy.data.table import Table


@dataclass(frozen=True, eq=False)
class Trees:
    """Flat node arrays of all trees, with splits in the columns, units and levels of `table`.

    Node numbers count through all trees. Nodes that no root reaches are ignored.

    Attributes
    ----------
    roots : int32
        The root of each tree.
    left, right : int32
        The children; `left` is -1 at a leaf.
    missing : int32
        The child that takes missing values: `left`, `right`, or a third one.
    column : int32
        The column of `table` that a node splits.
    threshold : float64
        On a numeric column, a row goes left when `x <= threshold` in float64.
    level_set : int32
        On a categorical column, the node's entry in `level_sets`; else -1.
    level_sets
        Boolean arrays over `table.levels[column]`: the levels that go left.
    leaf_id : int32
        The number that the model's own library gives each leaf.
    leaves : int32
        Where only the crowns were read, the leaves of the whole tree below each node.
    notes
        Sentences for the user on how the model and the table were read; they include `Forest.notes`.
    """

    table: Table
    roots: np.ndarray
    left: np.ndarray
    right: np.ndarray
    missing: np.ndarray
    column: np.ndarray
    threshold: np.ndarray
    level_set: np.ndarray
    level_sets: tuple[np.ndarray, ...] = ()
    leaf_id: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))
    leaves: np.ndarray | None = None
    notes: tuple[str, ...] = ()
