"""Whether rules hold in a second cohort, and whether each of their tests still adds to them."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from endopy._utils.errors import InputError
from endopy.data.target import per_row
from endopy.method.steps.terms import without_each
from endopy.result.content import Content
from endopy.result.contrasts import Contrast, Side, compare, side, wilson
from endopy.rules.ruleset import NO_TEST, Rules
from endopy.rules.text import describe_tests

FALSE_DISCOVERY_RATE = 0.05


def validate(de: Content, X: Any, y: Any, groups: Any, by: str) -> pd.DataFrame:
    """See `DecisionEnsemble.validate`."""
    if by not in ("rule", "test"):
        raise InputError(f'by must be "rule" or "test"; got {by!r}.')
    rules, entries = de.kept, np.arange(len(de.kept.ids))
    every = Rules.join([rules, *without_each(rules, rules.owner, entries, np.ones_like(entries)), NO_TEST])
    (old, _), (new, table) = de.rule_bits(None, every), de.rule_bits(X, every)
    target = de.target.encode(y, table)
    subjects = None if groups is None else pd.factorize(per_row(groups, table, "groups"))[0]
    if len(np.unique(target)) < 2:
        raise InputError(
            "y does not vary in these rows, so no effect can be measured. Give rows that differ in it."
        )

    def judged(own: np.ndarray, wider: np.ndarray) -> pd.DataFrame:
        """The rules `own`, each against the other rows of the rule `wider`."""
        trained, rest = side(old[own], de.y), side(old[wider] & ~old[own], de.y)
        sides = compare(new[own], new[wider] & ~new[own], target, de.target.regression, subjects)
        return _verdicts(trained.n / len(de.y), trained.mean - rest.mean, *sides)

    conditions = de.rules["condition"]
    tests = judged(rules.owner, rules.size + entries)
    texts = describe_tests(de.prepared.ruleset, np.unique(rules.ids))[rules.ids]
    if by == "test":
        named = pd.DataFrame({"condition": conditions.to_numpy()[rules.owner], "test": texts}, dtype=object)
        return named.join(tests[_OF_A_TEST].rename(columns={"replicates": "adds"}))
    whole = judged(np.arange(rules.size), np.full(rules.size, every.size - 1))
    idle = ~tests["replicates"].to_numpy() & (rules.lengths > 1)[rules.owner]
    unshown = pd.Series(texts[idle], rules.owner[idle], object).groupby(level=0).agg(" & ".join)
    whole["unconfirmed"] = unshown.reindex(whole.index, fill_value="").astype(object)
    whole.loc[whole["replicates"] & (whole["unconfirmed"] != ""), ["replicates", "verdict"]] = (
        False,
        "in part",
    )
    return conditions.to_frame().join(whole)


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
        support_new = inside.n / (inside.n + outside.n)
        support_low, support_high = wilson(support_new, contrast.units)
    columns = {"support": support, "effect": effect}
    columns |= {"n_new": inside.n.astype(int), "support_new": support_new}
    columns |= {"support_low": support_low, "support_high": support_high, "pred_new": inside.mean}
    columns |= {"effect_new": inside.mean - outside.mean, "effect_low": low, "effect_high": high}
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
