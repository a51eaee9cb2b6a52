"""Results as the lists that endoR's functions give and take."""

import gzip
import os
from typing import Any

import numpy as np
import pandas as pd

from endopy._utils.atomic import replacing
from endopy._utils.errors import InputTypeError
from endopy.rbridge.session import push
from endopy.result.ensemble import DecisionEnsemble
from endopy.result.runs import Runs
from endopy.rformat.write import dumps, named


def to_r(result: DecisionEnsemble | Runs) -> Any:
    """Turn a result into a live R list, which endoR's `plotNetwork` and `plotFeatures` draw. It needs rpy2.

    Parameters
    ----------
    result : DecisionEnsemble or Runs

    Returns
    -------
    rpy2.robjects.ListVector
        The tables of `result.to_endor()`.

    Examples
    --------
    >>> import endopy
    >>> de = endopy.get_network(["X[,1]>19"], pd.DataFrame({"age": range(40)}), [0.0] * 20 + [1.0] * 20)
    >>> list(to_r(de).rx2("nodes").rx2("var"))
    ['age']
    """
    return push(endor_list(result))


def write_rds(result: DecisionEnsemble | Runs, path: str | os.PathLike[str]) -> None:
    """Write the list of `to_r` to a file for R's `readRDS`. It needs neither rpy2 nor R.

    Parameters
    ----------
    result : DecisionEnsemble or Runs
    path
        The file. It holds the data too.

    Examples
    --------
    >>> import endopy
    >>> from tempfile import TemporaryDirectory
    >>> de = endopy.get_network(["X[,1]>19"], pd.DataFrame({"age": range(40)}), [0.0] * 20 + [1.0] * 20)
    >>> with TemporaryDirectory() as folder:
    ...     write_rds(de, f"{folder}/de.rds")
    """
    packed = gzip.compress(dumps(endor_list(result)), compresslevel=1, mtime=0)
    with replacing(path) as file:
        file.write(packed)


def endor_list(result: DecisionEnsemble | Runs) -> dict[str, Any]:
    """`to_endor`, in the types that endoR uses."""
    if not isinstance(result, DecisionEnsemble | Runs):
        raise InputTypeError(f"Expected a DecisionEnsemble or Runs, not a {type(result).__name__}.")
    return in_r_types(result.to_endor())


def in_r_types(tables: dict[str, Any]) -> dict[str, Any]:
    """Rows count from 1, `parameters` is a vector, and `d_assoc` is text."""
    tables = dict(tables)
    if "partitions" in tables:
        tables["partitions"] = [rows + 1 for rows in tables["partitions"]]
    if "parameters" in tables:
        tables["parameters"] = named(tables["parameters"].iloc[0].to_dict())
    if "edges" in tables:
        signs = np.sign(tables["edges"]["association_sign"].fillna(0)).astype(int)
        tables["edges"] = tables["edges"].assign(d_assoc=signs.astype(str))
    if "newFeatures" in tables:
        tables["newFeatures"] = tables["newFeatures"].astype({"changed": pd.CategoricalDtype()})
    return tables
