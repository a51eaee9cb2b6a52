"""Which column each of LightGBM's stored lists of labels belongs to.

The lists are those of the pandas category columns, in order and without names. A table read from a CSV file
has lost those dtypes, and an ordered category is split like a number, so the model does not mark it either.
"""

from collections.abc import Collection, Hashable, Mapping, Sequence

import numpy as np

from endopy._utils.errors import InputError
from endopy._utils.phrases import listed
from endopy.data.columns import label_codes
from endopy.data.table import Table

Labels = tuple[Hashable, ...]
# The columns that must be recoded, each with its labels. Assignments that agree on these route alike.
_Reading = tuple[tuple[int, Labels], ...]


def assign_label_lists(
    lists: Sequence[Labels],
    table: Table,
    source: np.ndarray,
    categorical: Collection[int],
    spans: Mapping[int, tuple[float, float]],
) -> dict[int, Labels]:
    """The labels of those of the model's columns that hold labels in `table`.

    Of all ways to hand out the lists in order, the one with the most evidence is taken. A tie is refused.

    Parameters
    ----------
    source
        The column of `table` for each of the model's.
    categorical, spans
        The model's columns with categorical splits, and the range in fitting of those with numeric ones.
    """
    labelled = np.flatnonzero(np.isin(source, list(table.levels))).tolist()
    if not lists or len(labelled) == len(lists):
        return dict(zip(labelled, lists, strict=False))
    best: dict[int, tuple[int, set[_Reading]]] = {0: (0, {()})}  # By the number of lists handed out.
    for j, column in enumerate(source.tolist()):
        if j in spans and j not in labelled and not _could_be_codes(spans[j], max(map(len, lists))):
            continue
        values = None if j in labelled else np.unique(table.values([column]))
        is_category = j in labelled and column not in table.text_columns
        after = {} if is_category else dict(best)
        for count, (score, readings) in best.items():
            if count == len(lists):
                continue
            fit: tuple[int, bool] | None
            if values is None:
                fit = 1 + 2 * bool((label_codes(table.levels[column], lists[count]) >= 0).any()), True
            else:
                fit = _fit(values[~np.isnan(values)], lists[count], j in categorical, spans.get(j))
            if fit is not None:
                grown = {(*reading, (j, lists[count])) for reading in readings} if fit[1] else readings
                after[count + 1] = _better((score + fit[0], grown), after.get(count + 1))
        best = after
    readings = best.get(len(lists), (0, set()))[1]
    if len(readings) != 1:
        found = f": {listed(table.names[source[j]] for j in labelled)}" if labelled else ""
        raise InputError(
            f"The model was fitted on {len(lists)} columns of dtype category, but the data has "
            f"{len(labelled)}{found}, and its values do not say which they were. Use the dtypes of fitting."
        )
    return dict(*readings)


def _could_be_codes(span: tuple[float, float], n_labels: int) -> bool:
    return span[0] >= 0 and span[1] < n_labels and all(end.is_integer() for end in span)


def _fit(
    values: np.ndarray, labels: Labels, categorical: bool, span: tuple[float, float] | None
) -> tuple[int, bool] | None:
    """The evidence that a numeric column had `labels`, and whether it needs them; None if it cannot have."""
    codes = label_codes(values.tolist(), labels) if len(values) <= 2 * len(labels) else np.array([-1])
    known = bool((codes >= 0).all())
    are_codes = bool(np.isin(values, np.arange(-1, len(labels))).all())
    if categorical:
        return 1 + (known or are_codes), True
    if span is None:  # The model makes no use of the column.
        return 0, False
    if not _could_be_codes(span, len(labels)) or not (known or are_codes):
        return None
    if not known or np.array_equal(codes, values):
        return 0, False
    return int(values[0] < span[0] or values[-1] > span[1]), True


def _better(
    one: tuple[int, set[_Reading]], other: tuple[int, set[_Reading]] | None
) -> tuple[int, set[_Reading]]:
    if other is None or one[0] != other[0]:
        return one if other is None or one[0] > other[0] else other
    return one[0], set([*one[1] | other[1]][:2])  # Two readings are enough to show a tie.
