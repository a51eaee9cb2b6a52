"""How impure a subset of a rule's tests may be, for both of pruning's searches.

The impurity of a set of rows is the share of its rarer class, or its variance. The error rises with it, so the
searches compare impurities and take no logarithm.
"""

from typing import NamedTuple

import numpy as np

from endopy._utils.jit import inline
from endopy._utils.rounding import TIE


class Search(NamedTuple):
    """The options of pruning, as kernels take them. `split` is the sample's."""

    split: int
    max_decay: float
    relative: bool
    floor: float
    by_support: bool


@inline
def _entropy(share: float) -> float:
    return -share * np.log(share) - (1 - share) * np.log1p(-share)


@inline
def impurity_limit(impurity: float, regression: bool, search: Search) -> float:
    """The highest impurity that a subset of a rule with this impurity may have. It is negative if none will do."""
    error = impurity if regression or impurity == 0 else -np.expm1(-_entropy(impurity))
    most = error + search.max_decay * (max(error, search.floor) if search.relative else 1.0)
    most *= 1 + TIE
    if regression or most <= 0:
        return most
    if most >= 0.5:
        return 0.5
    # Newton's method climbs the concave entropy from below.
    entropy = -np.log1p(-most)
    share = impurity if 0 < error <= most else entropy / 1024
    for _ in range(64):
        step = (entropy - _entropy(share)) / np.log((1 - share) / share)
        if not 1e-15 * share < step < 0.5:
            break
        share += step
        if step < 1e-9 * share:
            break
    return share
