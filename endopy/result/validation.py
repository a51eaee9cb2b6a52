"""Whether rules hold in a second cohort, and whether each of their tests still adds to them."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from endopy._utils.errors import InputError
from endopy.data.target import per_row
from endopy.method.steps.terms import without_each
from endopy.method.task import read_like, weighted
from endopy.result.content import Content
from endopy.result.contrasts import Contrast, Side, compare, difference, side, wilson
from endopy.result.rates import rule_ratios
from endopy.rules.ruleset import NO_TEST, Rules
from endopy.rules.text import describe_tests

FALSE_DISCOVERY_RATE = 0.05


def validate(
    de: Content, X: Any, y: Any, groups: Any, by: str, sample_weight: Any, exposure: Any
) -> pd.DataFrame:
    """See `DecisionEnsemble.validate`."""
    if by not in ("rule", "test"):
        raise InputError(f'by must be "rule" or "test"; got {by!r}.')
    rules, entries = de.kept, np.arange(len(de.kept.ids))
    every = Rules.join([rules, *without_each(rules, rules.owner, entries, np.ones_like(entries)), NO_TEST])
    (old, _), (new, table) = de.rule_bits(None, every), de.rule_bits(X, every)
    target = weighted(read_like(de.target, y, table, exposure), sample_weight, table)
    subjects = None if groups is None else pd.factorize(per_row(groups, table, "groups"))[0]
    if np.ptp(target.y[target.row_weights > 0]) == 0:
        raise InputError(
            "y does not vary in these rows, so no effect can be measured. Give rows that differ in it."
        )

    def judged(own: np.ndarray, wider: np.ndarray) -> pd.DataFrame:
        """The rules `own`, each against the other rows of the rule `wider`."""
        trained, rest = side(old[own], de.target), old[wider] & ~old[own]
        if target.ratio:
            effect = rule_ratios(de.target, None, old[own], rest).effect
        else:
            effect = difference(trained, side(rest, de.target), de.target)
        sides = compare(new[own], new[wider] & ~new[own], target, subjects)
        return _verdicts(trained.weight / de.target.row_case_weights.sum(), effect, *sides)

    conditions = de.rules["condition"]
    tests = judged(rules.owner, rules.size + entries)
    texts = describe_tests(de.prepared.ruleset, np.unique(rules.ids))[rules.ids]
    if by == "test":
        named = pd.DataFrame({"condition": conditions.to_numpy()[rules.owner], "test": texts}, dtype=object)
        return _with_ratios(
            named.join(tests[_OF_A_TEST].rename(columns={"replicates": "adds"})), target.ratio
        )
    whole = judged(np.arange(rules.size), np.full(rules.size, every.size - 1))
    idle = ~tests["replicates"].to_numpy() & (rules.lengths > 1)[rules.owner]
    unshown = pd.Series(texts[idle], rules.owner[idle], object).groupby(level=0).agg(" & ".join)
    whole["unconfirmed"] = unshown.reindex(whole.index, fill_value="").astype(object)
    whole.loc[whole["replicates"] & (whole["unconfirmed"] != ""), ["replicates", "verdict"]] = (
        False,
        "in part",
    )
    return _with_ratios(conditions.to_frame().join(whole), target.ratio)


def _with_ratios(table: pd.DataFrame, ratio: str | None) -> pd.DataFrame:
    """Where effects are the logs of ratios, the ratios themselves too."""
    if ratio is None:
        return table
    with np.errstate(over="ignore"):
        return table.assign(
            **{ratio + end: np.exp(table[f"effect{end}"]) for end in ("", "_new", "_low", "_high")}
        )


_OF_A_TEST = [
    "effect",
    "effect_new",
    "effect_low",
    "effect_high",
    "p_value",
    "q_value",
    "replicates",
    "verdict",
]


def _verdicts(
    support: np.ndarray, effect: np.ndarray, inside: Side, outside: Side, contrast: Contrast
) -> pd.DataFrame:
    """From the `support` and `effect` in the training rows, and the same comparison in the new ones."""
    enough = contrast.enough & (np.nan_to_num(effect) != 0)
    same = np.where(enough, np.where(effect > 0, contrast.p_above, contrast.p_below), np.nan)
    opposite = np.where(enough, np.where(effect > 0, contrast.p_below, contrast.p_above), np.nan)
    q_value = _adjust(same)
    low, high = (np.where(contrast.enough, end, np.nan) for end in (contrast.low, contrast.high))
    verdicts = {
        "too few rows": ~contrast.enough,
        "replicates": q_value <= FALSE_DISCOVERY_RATE,
        "reversed": _adjust(opposite) <= FALSE_DISCOVERY_RATE,
        "weaker": np.where(effect > 0, high < effect, low > effect),
    }
    with np.errstate(divide="ignore", invalid="ignore"):
        support_new = inside.weight / (inside.weight + outside.weight)
        support_low, support_high = wilson(support_new, contrast.units)
    columns = {"support": support, "effect": effect}
    columns |= {"n_new": inside.n.astype(int), "support_new": support_new}
    columns |= {"support_low": support_low, "support_high": support_high, "pred_new": inside.mean}
    columns |= {"effect_new": contrast.effect, "effect_low": low, "effect_high": high}
    columns |= {"p_value": same, "q_value": q_value, "replicates": verdicts["replicates"]}
    return pd.DataFrame(
        columns | {"verdict": np.select(list(verdicts.values()), list(verdicts), "inconclusive")}
    )


def _adjust(p: np.ndarray) -> np.ndarray:
    """Benjamini and Hochberg's q-values of the p-values that exist."""
    q, tested = p.copy(), ~np.isnan(p)
    if tested.any():
        q[tested] = stats.false_discovery_control(p[tested].clip(0, 1))
    return q
