"""Read depth that differs with the outcome."""

import numpy as np
import pandas as pd
from scipy.special import ndtr
from scipy.stats import rankdata

READ_DEPTH = "read depth"

# Tuned. A looser tie leaves enough samples of like depth for the screen of confounders to adjust for it.
_CLOSE_TIE = 0.3
_LEVEL = 0.01
_MOST_READS = 10**9 - 1  # NumPy's limit for a hypergeometric draw.


def matched_depth(depth: np.ndarray, bands: np.ndarray, strata: np.ndarray) -> np.ndarray | None:
    """Lower depths that are spread alike in all `bands` of the outcome, within each of `strata`.

    Each sample gets the least depth that any band has at the sample's own quantile. None if the depth hardly
    goes with the outcome as it is.
    """
    members = [np.flatnonzero(strata == stratum) for stratum in np.unique(strata)]
    order, outcome = np.zeros((2, len(depth)))
    for rows in members:
        order[rows], outcome[rows] = (
            rankdata(depth[rows]) / (len(rows) + 1) - 0.5,
            bands[rows] - bands[rows].mean(),
        )
    tie = abs(order @ outcome) / (np.sqrt((order @ order) * (outcome @ outcome)) or 1)
    if tie < _CLOSE_TIE or 2 * ndtr(-tie * np.sqrt(len(depth) - len(members))) > _LEVEL:
        return None
    matched = depth.astype(float)
    for rows in members:
        parts = [rows[bands[rows] == band] for band in np.unique(bands[rows])]
        for part in parts:
            quantiles = (rankdata(depth[part]) - 0.5) / len(part)
            matched[part] = np.min(
                [np.quantile(depth[each], quantiles, method="hazen") for each in parts], axis=0
            )
    return np.minimum(matched, depth).round().clip(1, _MOST_READS)


def rarefy(abundances: pd.DataFrame, depth: np.ndarray, lower: np.ndarray, shares: bool) -> pd.DataFrame:
    """Each taxon's abundance among `lower` reads, drawn without replacement from the sample's `depth`.

    The draws are the same in every run, so that no finding hangs on `--seed`.
    """
    total, drawn = depth.round().clip(1, _MOST_READS).astype(np.int64), lower.astype(np.int64)
    values, rng = abundances.to_numpy(float, copy=True), np.random.default_rng(0)
    # Every row is written anew: equal counts must tie, whether or not their sample lost any read.
    for row in range(len(values)):
        found = np.flatnonzero(values[row])
        reads = (
            (values[row, found] * (total[row] if shares else 1)).round().clip(1, total[row]).astype(np.int64)
        )
        values[row, found] = rng.hypergeometric(reads, total[row] - reads, drawn[row]) / (
            drawn[row] if shares else 1
        )
    return pd.DataFrame(values, abundances.index, abundances.columns, copy=False)
