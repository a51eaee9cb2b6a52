"""Rules as flat arrays of test numbers. Text is made only when a user asks for a table."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from endopy.table import Table

LE, GT, IN = 0, 1, 2


class Tests(NamedTuple):
    """Comparisons on one column each, numbered by position.

    `op` is `LE` or `GT` with `threshold`, or `IN` with `levels`: rows of uint64 words, whose bit i stands for
    level i of the column's `Factor`. `missing` says whether a missing value passes an `LE` or `GT` test.
    """

    column: np.ndarray
    op: np.ndarray
    threshold: np.ndarray
    missing: np.ndarray
    levels: np.ndarray


class Rules(NamedTuple):
    """Rule i holds the tests `ids[offsets[i]:offsets[i + 1]]`, in rising order, `n[i]` times."""

    ids: np.ndarray
    offsets: np.ndarray
    n: np.ndarray
