"""What is said of a rule where effects are ratios: its rate, and the ratio of that to the rate of other rows."""

from collections.abc import Mapping

import numpy as np

from endopy.data.target import Target
from endopy.evidence.associations import compare_rates
from endopy.evidence.associations.effects import Effects
from endopy.result.matches import match_blocks, sum_rows

_SPREADS = ("support_sd", "pred_sd")


def rule_ratios(target: Target, subjects: np.ndarray | None, bits: np.ndarray, others: np.ndarray) -> Effects:
    """The log ratio of the rows of each of `bits` against those of `others`, which share none with them."""
    rows = len(target.values)
    parts = [
        compare_rates(target, subjects, np.where(own + other, own, np.nan))
        for (_, own), (_, other) in zip(match_blocks(bits, rows), match_blocks(others, rows), strict=True)
    ]
    return Effects(*np.hstack([np.empty((len(Effects._fields), 0)), *parts]))


def ratio_columns(name: str, effects: Effects) -> dict[str, np.ndarray]:
    """The ratios and the ends of their 95% intervals."""
    with np.errstate(over="ignore"):
        ratio, low, high = np.exp([effects.effect, *effects.interval])
    return {name: ratio, f"{name}_low": low, f"{name}_high": high}


def with_rates(
    measures: Mapping[str, np.ndarray], target: Target, subjects: np.ndarray | None, bits: np.ndarray
) -> dict[str, np.ndarray]:
    """The rules' `measures` of the working response, with `support` and `pred` as a reader expects them, and the
    ratios. These come from all rows, also after stability selection."""
    assert target.ratio
    weights = target.row_case_weights
    values = [weights, weights * target.observed, weights * target.at_risk, target.values * (weights > 0)]
    held, observed, at_risk, events = sum_rows(bits, np.array(values))
    own = {"support": held / weights.sum(), "pred": observed / np.where(at_risk > 0, at_risk, np.nan)}
    kept = {name: own.get(name, column) for name, column in measures.items() if name not in _SPREADS}
    if target.times is not None:
        kept["events"] = events.astype(int)
    return kept | ratio_columns(target.ratio, rule_ratios(target, subjects, bits, ~bits))
