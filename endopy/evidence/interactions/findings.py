"""The supported pairs and triples, in the order in which they are reported."""

import pandas as pd


def largest(table: pd.DataFrame) -> pd.DataFrame:
    """The supported rows of a table of pairs, the largest first."""
    rows = table[table["supported"].astype(bool)]
    return rows.sort_values("size", ascending=False, kind="stable", ignore_index=True)


def leading(table: pd.DataFrame) -> pd.DataFrame:
    """The `largest` pairs, with one row for each triple."""
    rows = largest(table)
    sets = pd.Series(list(map(frozenset, rows[["x", "y", "third"]].to_numpy().tolist())), dtype=object)
    return rows[~sets.duplicated().to_numpy()].reset_index(drop=True)
