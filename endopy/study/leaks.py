"""Features that give the outcome away."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from endopy._utils.phrases import listed
from endopy.files.sheet import is_text
from endopy.study.outcome import rank_agreement

_NEARLY_ALL = 0.98
_FEWEST, _FEWEST_IN_CLASS = 10, 3


def leak_warnings(data: pd.DataFrame, y: np.ndarray, classify: bool, taxa: Collection[str]) -> list[str]:
    """A sentence for each way in which some columns tell `y` by themselves.

    Parameters
    ----------
    taxa
        The columns that are abundances. A taxon may well be found in one class only.
    """
    numeric = data.select_dtypes("number")
    telling = list(numeric.columns[_agreement(numeric.to_numpy(float), y, classify) >= _NEARLY_ALL])
    others = data.columns.difference(list(taxa), sort=False)
    labelled = [name for name in others.difference(numeric.columns, sort=False) if is_text(data[name])]
    telling += [name for name in labelled if _explained(data[name], y) >= _NEARLY_ALL**4]
    patterns = {"by itself tells the target almost perfectly": telling}
    if classify:
        rest = others.difference(telling, sort=False)
        present = data[rest].notna()
        one_sided = [name for name in rest[~present.all()] if _of_one_class(present[name].to_numpy(), y)]
        patterns["has values, or lacks them, in one class only"] = one_sided
        patterns["has a value that most of one class has, and no other sample"] = [
            name for name in labelled if name not in telling + one_sided and _marks_a_class(data[name], y)
        ]
    return [
        f"{'Each of ' if names[1:] else ''}{listed(names)} {pattern}, and may give the outcome away. "
        "If it follows from the outcome or the study's design, leave it out with --exclude."
        for pattern, names in patterns.items()
        if names
    ]


def _agreement(values: np.ndarray, y: np.ndarray, classify: bool) -> np.ndarray:
    """Each column's `rank_agreement` on the rows that have it, or 0 if those are too few."""
    agreement = np.zeros(values.shape[1])
    gaps = np.isnan(values)
    complete = ~gaps.any(axis=0)
    agreement[complete] = _of_known(values[:, complete], y, classify)
    for column in np.flatnonzero(~complete):
        rows = ~gaps[:, column]
        if 2 * rows.sum() >= len(y):
            agreement[column] = _of_known(values[rows, column, None], y[rows], classify)[0]
    return agreement


def _of_known(values: np.ndarray, y: np.ndarray, classify: bool) -> np.ndarray:
    if classify and np.bincount(y).min() < _FEWEST_IN_CLASS:
        return np.zeros(values.shape[1])
    return rank_agreement(values, y)


def _explained(labels: pd.Series, y: np.ndarray) -> float:
    """The share of the variance of `y` that lies between the labels."""
    means = pd.Series(y, dtype=float).groupby(pd.factorize(labels)[0]).transform("mean")
    return float(means.var() / y.var(ddof=1))


def _pure(rows: np.ndarray, y: np.ndarray) -> bool:
    """Whether `rows` are most of one class, with hardly any of the other."""
    counts = np.bincount(y[rows], minlength=2)
    main = counts.argmax()
    return bool(counts[main] >= max(_FEWEST, _NEARLY_ALL * rows.sum(), (y == main).sum() / 2))


def _of_one_class(present: np.ndarray, y: np.ndarray) -> bool:
    return _pure(present, y) or _pure(~present, y)


def _marks_a_class(labels: pd.Series, y: np.ndarray) -> bool:
    return any(_pure((labels == label).to_numpy(), y) for label in labels.value_counts().index[:4])
