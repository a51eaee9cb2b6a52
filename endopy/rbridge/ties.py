"""Whether a stage differs only where R's rounding or order, and not the method, chose among equals."""

import numpy as np
import pandas as pd

from endopy.rbridge.stages import Stage

_NEAR = 1e-9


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
    on_cut = (abs(steps - steps.round()) < _NEAR) & (steps < 500.5)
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
