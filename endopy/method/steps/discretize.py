"""Step 3, second half: a rule's tests on a cut column become the levels that fit them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from endopy._utils.arrays import positions_by_value
from endopy.data.table import Table
from endopy.method.compat import Choices
from endopy.method.steps.cuts import Cut
from endopy.rules.merge import tidy
from endopy.rules.ruleset import GT, LE, RuleSet, Tests


def discretize(ruleset: RuleSet, cuts: dict[int, Cut], choices: Choices) -> RuleSet:
    """Rewrite the rules in the levels of `cuts`."""
    table, tests, rules = ruleset.table, ruleset.tests, ruleset.rules
    factors = {**ruleset.factors, **{column: cut.factor for column, cut in cuts.items()}}
    on_cut = np.isin(tests.column, list(cuts))
    if not on_cut.any():
        return replace(ruleset, factors=factors)

    # In normal form a run holds its `<=` tests, then its `>` tests, both by rising threshold. So its first
    # and last test are the tightest of their kind, and with `missing` they say all that it does.
    starts = rules.run_starts(np.where(on_cut, tests.column, -1 - np.arange(tests.size)))
    lengths = np.diff(starts, append=len(rules.ids))
    ids = rules.ids[starts]
    runs = np.flatnonzero(on_cut[ids])
    missing = np.logical_and.reduceat(tests.missing[rules.ids], starts)[runs]
    last = rules.ids[(starts + lengths - 1)[runs]]
    kind, kinds = pd.factorize((ids[runs].astype(np.int64) * tests.size + last) * 2 + missing)
    first, last = np.divmod(kinds // 2, tests.size)
    column, missing = tests.column[first], kinds % 2 == 1
    high = np.where(tests.op[first] == LE, tests.threshold[first], np.inf)
    low = np.where(tests.op[last] == GT, tests.threshold[last], -np.inf)

    allowed = _fitting_levels(table, cuts, column, low, high, missing)
    if not choices.drop_unfit_rules:
        unfit = np.flatnonzero(~allowed.any(axis=1))
        for own, which in positions_by_value(column[unfit]):
            same = unfit[which]
            held = _rows_by_level(table, cuts[own], low[same], high[same], missing[same])
            allowed[same, held.argmax(axis=1)] = held.max(axis=1) > 0

    lost = np.zeros(len(starts), bool)
    lost[runs] = (allowed.sum(axis=1) == 0)[kind] | ((lengths[runs] > 1) & choices.drop_unfit_rules)
    ids[runs] = tests.size + kind
    rules = rules.of_runs(starts, ids)
    rules = rules.take(np.flatnonzero(~np.logical_or.reduceat(lost, rules.offsets[:-1])))
    return tidy(RuleSet(table, factors, Tests.join(tests, Tests.of_levels(column, allowed)), rules))


def _fitting_levels(
    table: Table,
    cuts: dict[int, Cut],
    column: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    missing: np.ndarray,
) -> np.ndarray:
    """For each interval, the levels whose median it holds."""
    columns, local = np.unique(column, return_inverse=True)
    used = [cuts[column] for column in columns.tolist()]
    medians = np.full((len(used), max(len(cut.factor.levels) for cut in used)), np.nan)
    as_missing = np.zeros(medians.shape, bool)
    for i, cut in enumerate(used):
        medians[i, : len(cut.medians)] = cut.medians
        as_missing[i, len(cut.medians) : len(cut.factor.levels)] = True
    if table.stand_in is not None:
        as_missing |= medians == table.stand_in
    allowed = np.empty((len(column), medians.shape[1]), bool)
    for level, median in enumerate(medians.T):
        inside = (low <= median[local]) & (median[local] <= high)
        allowed[:, level] = np.where(as_missing[local, level], missing, inside)
    return allowed


def _rows_by_level(
    table: Table, cut: Cut, low: np.ndarray, high: np.ndarray, missing: np.ndarray
) -> np.ndarray:
    """How many rows of each level pass each interval of one column."""
    levels = cut.factor.levels[: len(cut.medians)]
    values = np.sort(table.routed([levels[0].column])[0])
    bottoms, tops = np.array([(level.low, level.high) for level in levels]).T
    stops = np.searchsorted(values, np.minimum(high[:, None], tops), "right")
    held = np.maximum(stops - np.searchsorted(values, np.maximum(low[:, None], bottoms), "right"), 0)
    if table.stand_in is not None:
        standing_in = np.isnan(values).sum() - np.isnan(table.values([levels[0].column])).sum()
        held[:, np.searchsorted(tops, table.stand_in)] += missing * standing_in
    return held
