"""The supported pairs and triples, in the order in which they are reported."""

import numpy as np
import pandas as pd


def leading(table: pd.DataFrame) -> pd.DataFrame:
    """The supported rows of a table of pairs, the largest first, with one row for each triple.

    A table that was saved without sizes stays in the order of strength.
    """
    rows = table[table["supported"].astype(bool)]
    rows = rows.assign(size=rows.get("size", np.nan), third=rows.get("third", ""))
    rows = rows.sort_values("size", ascending=False, kind="stable")
    sets = pd.Series(list(map(frozenset, rows[["x", "y", "third"]].to_numpy().tolist())), dtype=object)
    return rows[~sets.duplicated().to_numpy()].reset_index(drop=True)
