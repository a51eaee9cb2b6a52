"""A model and its table as endoR can take them, under generated names."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from endopy._utils.errors import InputError
from endopy._utils.phrases import listed
from endopy.data.table import Table
from endopy.method.compat import choices
from endopy.method.steps.extract import fifteen_digits
from endopy.models import Forest, Trees
from endopy.models.plain import PlainForest
from endopy.rformat.names import alphabetical
from endopy.rformat.read import read_rds
from endopy.rformat.value import RValue
from endopy.rformat.write import with_attributes
from endopy.rules.build import categorical_factors
from endopy.rules.ruleset import Factor

MOST_LEVELS = 31

_READ_BY_ENDOR = {"randomForest": "rf", "RRF": "rf", "ranger": "ranger", "gbm": "gbm"}


@dataclass(frozen=True)
class SafeNames:
    """Generated names for columns and levels. Those of levels sort as the user's do.

    `levels` holds, by column, the generated name of each label in the order of R's codes.
    """

    table: Table
    columns: list[str]
    levels: dict[int, dict[str, str]]

    @classmethod
    def of(cls, table: Table, dummies: Sequence[Factor], labels: dict[int, list[str]]) -> "SafeNames":
        """A dummy group's columns all start with its `prefix`."""
        start = {level.column: prefix(i) for i, group in enumerate(dummies) for level in group.levels}
        columns = [f"{start.get(j, '')}v{j + 1:07d}" for j in range(len(table.names))]
        levels = {}
        for column, own in labels.items():
            order = sorted(own, key=alphabetical)
            levels[column] = {label: f"l{order.index(label) + 1:02d}" for label in own}
        return cls(table, columns, levels)

    def data(self) -> pd.DataFrame:
        """The table under the generated names."""
        cells = dict(zip(self.columns, self.table.values(np.arange(len(self.columns))), strict=True))
        for column, safe in self.levels.items():
            labels = np.array([safe.get(str(label)) for label in self.table.levels[column]], object)
            name = self.columns[column]
            cells[name] = pd.Categorical(labels[cells[name].astype(int)], list(safe.values()))
        return pd.DataFrame(cells)

    def taxa(self, taxa: pd.DataFrame) -> pd.DataFrame:
        """The rows of `taxa` that are columns of the table, with numbers for the names of their ranks."""
        features = taxa["Feature"].astype(str).map(dict(zip(self.table.names, self.columns, strict=True)))
        ranks = {rank: pd.factorize(taxa[rank].astype(object).replace("", None))[0] for rank in "fgs"}
        safe = {rank: np.where(codes < 0, None, codes.astype(str)) for rank, codes in ranks.items()}  # type: ignore[call-overload]
        return (
            pd.DataFrame({"Feature": features.to_numpy(), **safe}).dropna(subset="Feature").drop_duplicates()
        )

    def restore(self, name: str) -> str:
        """The user's name for one of R's variables."""
        safe, _, level = name.partition("__")
        column = int(safe.rpartition("v")[2]) - 1
        label = {new: old for old, new in self.levels.get(column, {}).items()}.get(level, level)
        return f"{self.table.names[column]}__{label}" if level else self.table.names[column]


def prefix(group: int) -> str:
    return f"g{group + 1:07d}"


def refuse_uncovered(table: Table) -> None:
    """Name the columns that endoR cannot be given."""
    gaps = [
        j
        for block in table.blocks(np.arange(len(table.names)))
        for j in block[np.isnan(table.values(block)).any(axis=1)]
    ]
    if gaps:
        raise InputError(
            f"The comparison covers complete rows only, but values are missing in "
            f"{listed(table.names[j] for j in gaps)}. Compare on the complete rows."
        )
    if wide := [table.names[j] for j, labels in used_labels(table).items() if len(labels) > MOST_LEVELS]:
        raise InputError(
            f"endoR reads factors of up to {MOST_LEVELS} levels, but there are more in {listed(wide)}. "
            "Merge the rare levels, or encode them one-hot, and fit again."
        )


def used_labels(table: Table) -> dict[int, list[str]]:
    """The labels that hold a row, for each categorical column."""
    factors = categorical_factors(table, choices(True).missing_fails)
    return {column: [level.label for level in factor.levels] for column, factor in factors.items()}


def as_it_is(model: Any, forest: Forest, trees: Trees) -> tuple[RValue, str, dict[int, list[str]]] | None:
    """An .rds model that endoR reads correctly on this table: its numbers, type, and labels in code order."""
    table = trees.table
    if not (
        isinstance(model, str | os.PathLike)
        and isinstance(forest, PlainForest)
        and forest.name in _READ_BY_ENDOR
    ):
        return None
    kind, alias = _READ_BY_ENDOR[forest.name], forest.alias or str
    labels = {j: [str(label) for label in coding.labels or ()] for j, coding in forest.codings.items()}
    used = used_labels(table)
    in_order = all(
        own in (name, alias(name))
        for own, name in zip(forest.columns or table.names, table.names, strict=True)
    )
    same_levels = labels.keys() == used.keys() and all(
        kind == "rf" and set(used[j]) <= set(labels[j]) and len(labels[j]) <= MOST_LEVELS for j in used
    )
    if not (in_order and same_levels and np.allclose(trees.threshold[_halves(trees)], 0.5, 0, 1e-15)):
        return None
    saved = read_rds(Path(model).expanduser())
    if kind == "gbm" and saved["n.trees"].value[0] != forest.n_trees:
        return None
    return saved, kind, labels


def as_random_forest(trees: Trees, labels: dict[int, list[str]]) -> RValue:
    """The trees in the shape of a randomForest, whose factors have `labels` in this order."""
    nodes, tree = _reachable(trees)
    sizes = np.bincount(tree)
    row = np.arange(len(nodes)) - (sizes.cumsum() - sizes)[tree]
    number = np.zeros(len(trees.left), int)
    number[nodes] = row + 1
    inner = trees.left[nodes] >= 0

    split = np.where(
        _halves(trees),
        0.5,
        fifteen_digits(np.nan_to_num(trees.threshold, nan=0, posinf=np.inf, neginf=-np.inf)),
    )
    bits = {
        column: np.array(
            [1 << own.index(str(label)) if str(label) in own else 0 for label in trees.table.levels[column]]
        )
        for column, own in labels.items()
    }
    for node in nodes[inner & (trees.level_set[nodes] >= 0)].tolist():
        split[node] = bits[trees.column[node]][
            np.asarray(trees.level_sets[trees.level_set[node]], bool)
        ].sum()

    def matrix(at_splits: Any, at_leaves: int = 0) -> np.ndarray:
        cells = np.zeros((max(sizes.max(), 2), len(sizes)))
        cells[row, tree] = np.where(inner, at_splits, at_leaves)
        return cells

    forest = {
        "leftDaughter": matrix(number[trees.left[nodes]]),
        "rightDaughter": matrix(number[trees.right[nodes]]),
        "bestvar": matrix(trees.column[nodes] + 1),
        "xbestsplit": matrix(split[nodes]),
        "nodestatus": matrix(-3, -1),
        "nodepred": matrix(0),
        "ndbigtree": sizes,
    }
    return with_attributes(
        {"type": "regression", "ntree": len(sizes), "forest": forest}, {"class": "randomForest"}
    )


def _reachable(trees: Trees) -> tuple[np.ndarray, np.ndarray]:
    """The nodes and their trees, tree by tree from the root. Trees with no split, which R cannot read, are left out."""
    front = trees.roots[trees.left[trees.roots] >= 0]
    if not len(front):
        raise InputError("The model's trees have no split, so there is nothing to compare.")
    nodes, tree = [front], [np.arange(len(front))]
    while (inner := trees.left[nodes[-1]] >= 0).any():
        tree.append(np.tile(tree[-1][inner], 2))
        nodes.append(np.r_[trees.left[nodes[-1][inner]], trees.right[nodes[-1][inner]]])
    order = np.argsort(np.concatenate(tree), kind="stable")
    return np.concatenate(nodes)[order], np.concatenate(tree)[order]


def _halves(trees: Trees) -> np.ndarray:
    """The nodes that split a column of zeros and ones between the two."""
    binary = np.array([np.isin(trees.table.values([j]), (0, 1)).all() for j in range(len(trees.table.names))])
    numeric = (trees.left >= 0) & (trees.level_set < 0)
    return (
        numeric & binary[np.where(numeric, trees.column, 0)] & (trees.threshold >= 0) & (trees.threshold < 1)
    )
