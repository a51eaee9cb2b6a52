"""What a table of 0/1 level columns remembers of the table that it was made from.

The step functions hand such a table from step to step. Its origin lets the later steps test the features on their
own numbers, and know which columns are the levels of one feature, so that they give what `model2de` gives.
"""

from typing import Any

import numpy as np

from endopy.data.table import Table
from endopy.rules.ruleset import Factor, Level, RuleSet
from endopy.rules.variables import Variables, column_values

ATTRIBUTE = "endopy"


class Origin(str):
    """The `branches` before step 3, and the rule set whose variables are the columns.

    It travels in the frame's `attrs`. It is text so that writers that store those, such as Parquet's, still work.
    """

    branches: RuleSet
    levelled: RuleSet

    @classmethod
    def of(cls, branches: RuleSet, levelled: RuleSet) -> "Origin":
        origin = cls("level columns")
        origin.branches, origin.levelled = branches, levelled
        return origin

    def __deepcopy__(self, memo: Any) -> "Origin":
        return self

    def __reduce__(self) -> tuple[type, tuple[str]]:
        # A pickled frame of levels must not carry the raw table along.
        return str, (str(self),)

    def groups(self) -> list[Factor]:
        """The features that have levels, as groups of the columns."""
        place = {(own.column, own.number): j for j, own in enumerate(Variables(self.levelled).all)}
        width = len(self.levelled.table.names)

        def column(factor: int, number: int, level: Level) -> int:
            return place[(level.column, -1) if factor >= width and level.column >= 0 else (factor, number)]

        return [
            Factor(
                name, tuple(Level(own.label, column(j, i, own), 0.5, np.inf) for i, own in enumerate(levels))
            )
            for j, (name, levels) in self.levelled.factors.items()
        ]


def origin_of(data: Any, table: Table) -> Origin | None:
    """The origin of `data`, which `table` holds, if it has one and has not been changed since."""
    origin = getattr(data, "attrs", {}).get(ATTRIBUTE)
    if not isinstance(origin, Origin):
        return None
    variables = Variables(origin.levelled)
    unchanged = tuple(variables.names) == table.names and all(
        np.array_equal(column_values(origin.levelled, own), table.values([j])[0], equal_nan=True)
        for j, own in enumerate(variables.all)
    )
    return origin if unchanged else None
