"""How a model that is not made of trees proposes rules."""

from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple, Protocol, runtime_checkable

from endopy.data.table import Table


class Literal(NamedTuple):
    """One comparison on column number `column`.

    `op` is `"<="` or `">"` with a number, or `"in"` with a set of labels. On a numeric column the labels
    are the values that pass. `missing` says whether a missing value passes.
    """

    column: int
    op: str
    value: float | frozenset[Hashable]
    missing: bool = False


@runtime_checkable
class RuleSource(Protocol):
    """A fitted scikit-learn estimator that gives its own rules. A classifier also has `classes_`."""

    def conjunctions(self, table: Table) -> Iterable[tuple[Sequence[Literal], float]]:
        """Each rule's literals and its `n`. `table` has the training columns, in their order."""
