"""The supported pairs and triples, in the order in which they are reported."""

import numpy as np
import pandas as pd


def largest(table: pd.DataFrame) -> pd.DataFrame:
    """The supported rows of a table of pairs, the largest first.

    A table that was saved without sizes stays in the order of strength.
    """
    rows = table[table["supported"].astype(bool)]
    rows = rows.assign(size=rows.get("size", np.nan), third=rows.get("third", ""))
    return rows.sort_values("size", ascending=False, kind="stable", ignore_index=True)


def leading(table: pd.DataFrame) -> pd.DataFrame:
    """The `largest` pairs, with one row for each triple."""
    rows = largest(table)
    sets = pd.Series(list(map(frozenset, rows[["x", "y", "third"]].to_numpy().tolist())), dtype=object)
    return rows[~sets.duplicated().to_numpy()].reset_index(drop=True)
