"""New rows made from the cells of a table, in the container and dtypes that its model is used to."""

from typing import Any

import numpy as np
import pandas as pd


def with_dtypes(data: Any) -> Any:
    """`data` in a container that has dtypes and a shape. A tensor becomes an array."""
    if hasattr(data, "tocsr"):
        return data.tocsr()
    if isinstance(data, dict):
        return pd.DataFrame(data)
    if isinstance(data, list | tuple):
        array = np.array(data)
        return array if array.dtype.kind in "biuf" else np.array(data, object)
    return np.asarray(data.detach().cpu()) if hasattr(type(data), "detach") else data


def mix(data: Any, sources: np.ndarray) -> Any:
    """A table like `data`, whose cell (i, j) is that of row `sources[i, j]` in column j.

    `data` is as `with_dtypes` gives it.
    """
    if hasattr(data, "tocsr"):
        rows, local = np.unique(sources, return_inverse=True)
        return type(data)(mix(data[rows].toarray(), local.reshape(sources.shape)))
    if isinstance(data, np.ndarray):
        return np.take_along_axis(data, sources, axis=0)
    if isinstance(data, pd.DataFrame):
        dtypes = set(data.dtypes.tolist())
        if len(dtypes) == 1 and isinstance(dtype := dtypes.pop(), np.dtype):
            return pd.DataFrame(mix(data.to_numpy(), sources), columns=data.columns, dtype=dtype, copy=False)
        columns = {
            j: pd.Series(column.array.take(sources[:, j]), dtype=column.dtype)
            for j, (_, column) in enumerate(data.items())
        }
        return pd.DataFrame(columns).set_axis(data.columns, axis=1)
    import narwhals as nw

    frame = nw.from_native(data, eager_only=True)
    series = {name: frame[name][sources[:, j]] for j, name in enumerate(frame.columns)}
    return nw.from_dict(series, backend=frame.implementation).to_native()
