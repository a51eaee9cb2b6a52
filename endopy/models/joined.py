"""Several models read as one, such as the folds of a calibrated classifier."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from endopy.data.table import Table
from endopy.models.forest import Forest
from endopy.models.nodes import ModelError
from endopy.models.scoring import LeafValues
from endopy.models.trees import Trees


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class JoinedForest(Forest):
    """The trees of `parts`, one after the other.

    Attributes
    ----------
    combine
        Makes the margin, as rows by outputs, from the parts and a table.
    """

    parts: tuple[Forest, ...]
    combine: Callable[[Sequence[Forest], Any], np.ndarray]

    @property
    def n_trees(self) -> int:
        return sum(part.n_trees for part in self.parts)

    def apply(self, X: Any) -> np.ndarray:
        return np.hstack([part.apply(X) for part in self.parts])

    def _margin(self, X: Any) -> np.ndarray:
        return self.combine(self.parts, X)

    def _leaf_values(self) -> LeafValues:
        raise ModelError(
            f"This {self.name} joins the predictions of its models, so their leaves do not add up. "
            "Read one of those models."
        )

    def bind(self, data: Any) -> Trees:
        bound = [part.bind(data) for part in self.parts]
        table = bound[0].table
        if not all(_same(table, trees.table) for trees in bound[1:]):
            raise ModelError(
                f"The models inside this {self.name} each transform the table in their own way, so their "
                "rules share no columns. Explain one of them, or calibrate with ensemble=False."
            )
        first_nodes = np.cumsum([0, *(len(trees.left) for trees in bound[:-1])]).tolist()
        first_sets = np.cumsum([0, *(len(trees.level_sets) for trees in bound[:-1])]).tolist()

        def shifted(key: str, firsts: list[int]) -> np.ndarray:
            arrays = [getattr(trees, key) for trees in bound]
            return np.concatenate(
                [np.where(a < 0, a, a + first) for a, first in zip(arrays, firsts, strict=True)]
            )

        arrays: dict[str, Any] = {
            key: shifted(key, first_nodes) for key in ("roots", "left", "right", "missing")
        }
        for key in ("column", "threshold", "leaf_id"):
            arrays[key] = np.concatenate([getattr(trees, key) for trees in bound])
        return Trees(
            table=table,
            level_set=shifted("level_set", first_sets),
            level_sets=tuple(levels for trees in bound for levels in trees.level_sets),
            notes=tuple(dict.fromkeys((*self.notes, *(note for trees in bound for note in trees.notes)))),
            **arrays,
        )


def join(parts: list[Forest], name: str, combine: Callable[[Sequence[Forest], Any], np.ndarray]) -> Forest:
    """One forest of all `parts`, which a wrapper called `name` holds."""
    note = f"The trees of all {len(parts)} models inside the {name} are used."
    agreed = len({(part.family, part.power) for part in parts}) == 1
    return JoinedForest(
        name=name,
        types=tuple(dict.fromkeys(kind for part in parts for kind in part.types)),
        task=parts[0].task,
        family=parts[0].family if agreed else "gaussian" if parts[0].task == "regression" else None,
        power=parts[0].power if agreed else None,
        cannot_predict=next((part.cannot_predict for part in parts if part.cannot_predict), None),
        combine=combine,
        notes=tuple(dict.fromkeys((note, *(note for part in parts for note in part.notes)))),
        parts=tuple(parts),
    )


def _same(one: Table, other: Table) -> bool:
    def layout(table: Table) -> tuple[Any, ...]:
        return table.names, table.levels, table.sentinel, table.absent_is_missing, table.transform is None

    if layout(one) != layout(other):
        return False
    blocks = one.blocks(np.arange(len(one.names))) if one.transform is not None else ()
    return all(np.array_equal(one.values(block), other.values(block), equal_nan=True) for block in blocks)
