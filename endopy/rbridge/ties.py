"""Whether a stage differs only where R's rounding or order, and not the method, chose among equals."""

from dataclasses import replace

import numpy as np
import pandas as pd

from endopy.method.inputs import Inputs
from endopy.method.prepare import Prepared, prepare
from endopy.method.steps.cuts import Cut, cut_columns, density
from endopy.method.steps.discretize import discretize
from endopy.method.steps.spread import spread
from endopy.rbridge.stages import Stage
from endopy.rules.ruleset import Factor, Level

_NEAR = 1e-9


def with_tied_cuts(prepared: Prepared, their_data: pd.DataFrame) -> Prepared | None:
    """The rules prepared with R's cuts, if `mode="model"` took other peaks there that are just as high."""
    preparing, branches, table = prepared.options.preparing, prepared.branches, prepared.branches.table
    if not (preparing.discretize and preparing.mode == "model" and preparing.k == 2):
        return None
    counted = spread(branches, only_groups=True)
    tests, moved = counted.tests.take(counted.rules.ids), {}
    cuts = cut_columns(counted, 2, "model", prepared.choices)
    for column, cut in cuts.items():
        values, name = table.values([column])[0], table.names[column]
        low = their_data.get(f"{name}__Low", pd.Series(np.zeros(len(values)))).to_numpy() > 0
        if np.array_equal(low, values <= cut.edges[0]):
            continue
        grid, height = density(
            np.sort(tests.threshold[tests.column == column].clip(values.min(), values.max()))
        )
        peaks = [
            edge for edge in grid[height >= height.max() * (1 - _NEAR)] if np.array_equal(low, values <= edge)
        ]
        if not peaks or low.all() or not low.any():
            return None
        levels = Level("Low", column, -np.inf, peaks[0]), Level("High", column, peaks[0], np.inf)
        moved[column] = Cut(
            Factor(name, levels), [np.median(values[low]), np.median(values[~low])], peaks[:1]
        )
    if not moved:
        return None
    ruleset = spread(discretize(branches, cuts | moved, prepared.choices))
    groups = list(branches.groups.values())
    return prepare(
        Inputs(
            table,
            prepared.target,
            prepared.design,
            groups,
            (),
            replace(prepared.options, preparing=replace(preparing, discretize=False)),
            lambda: ruleset,
        )
    )


def pruning_tie(stage: Stage) -> bool:
    """Rules moved only among subsets of one length and error. An error of 0 is exact, and leaves no such choice."""
    assert stage.theirs is not None
    moved = stage.theirs["n"].sub(stage.ours["n"], fill_value=0)[stage.differing]
    rules = pd.concat([stage.theirs, stage.ours]).groupby(level=0).first().loc[stage.differing]
    balance = moved.groupby([rules["len"], rules["err"].map("{:.9g}".format)]).sum()
    return bool((rules["err"] > 0).all() and (moved.abs() > _NEAR).all() and (balance.abs() < 1e-6).all())


def filter_tie(stage: Stage, min_imp: float) -> bool:
    """One side has more rules, and the least important that it keeps, or that the other keeps, lies on a cut."""
    assert stage.theirs is not None
    fewer, more = sorted([stage.theirs, stage.ours], key=len)
    if not (min_imp and len(fewer) and set(stage.differing) == set(more.index) - set(fewer.index)):
        return False
    extra = more.loc[stage.differing, "imp"]
    steps = np.array([extra.max(), extra.min(), fewer["imp"].min()]) / (min_imp * more["imp"].max()) * 500
    on_cut = (abs(steps - steps.round()) < _NEAR) & (steps > 0.5) & (steps < 500.5)
    return bool(extra.max() < fewer["imp"].min() + _NEAR and on_cut.any())


def selection_tie(stage: Stage, resamples: list[pd.DataFrame], q: float) -> bool:
    """Each rule that differs weighs, in some resample, as much as both the last selected rule and the next."""
    tied = set()
    for rules in resamples:
        weight = (rules["imp"] * rules["n"]).sort_values(ascending=False)
        if len(weight) > int(q):
            level = weight.index[np.isclose(weight, weight.iloc[int(q) - 1], _NEAR, 0)]
            tied |= set(level) if weight.index[int(q)] in level else set()
    return set(stage.differing) <= tied
