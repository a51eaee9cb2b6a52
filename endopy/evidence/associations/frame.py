"""From a table and its target to the table of associations."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from endopy._utils.phrases import counted, in_words
from endopy.data.design import Design
from endopy.data.target import Target
from endopy.evidence.associations.discoveries import q_values, threshold_of_first
from endopy.evidence.associations.effects import Effects
from endopy.evidence.associations.findings import describe_findings
from endopy.evidence.associations.setting import Setting
from endopy.evidence.associations.shapes import LINE
from endopy.evidence.associations.signals import novelties
from endopy.evidence.associations.views import Views, weigh_features
from endopy.evidence.covariates import adjusted_features
from endopy.evidence.fit import one_blas_thread
from endopy.evidence.source import feature_columns
from endopy.rules.ruleset import RuleSet

_DIRECTIONS = np.array(["other", "up", "down"], object)
# The chance of a finding that the sentence on power speaks of, and about the share of a test that a step has.
_POWER, _STEP_SHARE = 0.8, 0.3
# The leading features, whose median design effect is taken.
_TYPICAL = 20
# Features are checked for near copies up to this p-value, the greatest that is supported at a rate of 1 in 3.
_COMPARED = 0.1


class Associations(NamedTuple):
    """`table` has one row a feature. `design_effect` says by how much repeated samples, copied rows and unequal
    weights inflate a naive chi-square. `power` says what was tested, and how large an effect could have shown."""

    table: pd.DataFrame
    design_effect: float
    power: str


def find_associations(branches: RuleSet, target: Target, design: Design, fdr: float) -> Associations:
    """Test whether each feature goes with the target: alone, after other features, or within a pair.

    Parameters
    ----------
    branches
        Gives the table and its features. The rules are not used: a model's choice of features is no evidence.
    target
        The target, with the rows' weights.
    design
        The subjects and covariates.
    fdr
        The false discovery rate up to which features are supported.

    Returns
    -------
    Associations
        The strongest feature comes first. `docs/associations.md` describes the columns.
    """
    features = feature_columns(branches)
    names = np.array(list(features), object)
    with one_blas_thread():
        setting = Setting.of(branches, target, design)
        views = weigh_features(setting, features, set(adjusted_features(branches, design)))
        testable, order = views.alone["testable"], _order(views)
        q = q_values(views.p, views.weights, _novelty(views, order))
        supported = (q <= fdr) & testable
        inflation = views.alone["inflation"][order[:_TYPICAL]]
        inflation = inflation[np.isfinite(inflation)]
        design_effect = max(1.0, float(np.median(inflation))) if len(inflation) else 1.0
        found = describe_findings(setting, views, order[supported[order]], design_effect)
    low, high = Effects(*(found[name] for name in Effects._fields)).interval
    table = {"feature": names, "p_value": views.p, "q_value": q, "supported": supported}
    table |= {"direction": _DIRECTIONS[found["sign"].astype(int)]}
    table |= {
        "effect": found["effect"],
        "effect_low": low,
        "effect_high": high,
        "contrast": found["contrast"],
    }
    table |= {"scale": np.full(len(names), setting.family.scale, object), "signal": names[found["leader"]]}
    table |= {"cut": found["cut"], "level": found["level"], "view": found["view"]}
    table |= {"partner": np.append(names, "")[found["partner"]]}
    frame = pd.DataFrame({name: column[order] for name, column in table.items()})
    design_effect = round(design_effect * _copies_effect(setting, target) * _exposure_effect(target), 6)
    return Associations(frame, design_effect, _power(setting, target, views, fdr))


def _order(views: Views) -> np.ndarray:
    """By p-value. Those stop near the least float, and deviates then decide."""
    deviates = np.abs(views.alone["z"]).max(axis=1).round(6)
    return np.lexsort((-deviates, np.log(np.maximum(views.p, 1e-290)).round(9)))


def _novelty(views: Views, order: np.ndarray) -> np.ndarray:
    """Of each feature, against those before it in `order`. One that is not compared counts in full."""
    novelty = np.ones(len(order))
    if shortlist := views.shortlist:
        leading = order[np.isin(order, shortlist.places) & (views.p[order] <= _COMPARED)]
        features = shortlist.features.take(np.searchsorted(shortlist.places, leading))
        novelty[leading] = novelties(shortlist.base.setting, features.shapes(views.shapes, [LINE])[:, 0])
    return novelty


def _copies_effect(setting: Setting, target: Target) -> float:
    """The variance of a difference between the classes in the rows that were tested, over that in all rows."""
    cases = setting.family.strata(np.asarray(target.y))
    every, tested = np.bincount(cases, minlength=2), np.bincount(cases[setting.rows], minlength=2)
    held = tested > 0
    return max(1.0, float(np.sum(1 / tested[held]) / np.sum(1 / every[held]))) if held.any() else 1.0


def _exposure_effect(target: Target) -> float:
    """Kish's design effect of exposure as a weight. It is 1 for Poisson counts, and more if they are overdispersed."""
    if target.exposure is None:
        return 1.0
    squares = target.row_weights * (target.y - target.mean()) ** 2
    return max(1.0, float(squares @ target.exposure / (squares.sum() or 1) / target.exposure.mean()))


def _power(setting: Setting, target: Target, views: Views, fdr: float) -> str:
    found = views.alone
    tested, left_out = int(found["testable"].sum()), len(target.y) - setting.size
    rows = counted(setting.size, "row")
    if setting.subjects is not None:
        rows += f" of {counted(setting.n_units, 'subject')}"
    if left_out:
        rows += f" (leaving out {left_out:,} that are copies, lack a covariate or have no weight)"
    if setting.covariates:
        rows += f", allowing for {in_words(list(setting.covariates))}"
    errors = found["error"][found["testable"] & np.isfinite(found["error"])]
    if not len(errors):
        return f"No feature could be tested in {rows}: the features or the target vary too little."
    weight = float(np.median(views.weights[found["testable"]]))
    needed = ndtri(_POWER) - ndtri(threshold_of_first(views.weights, fdr) * weight * _STEP_SHARE / 2)
    size = needed * float(np.median(errors))
    if setting.family.scale == "target":
        effect = f"a difference of about {_short(size)} in {target.name}"
    else:
        ratio = setting.family.scale.removeprefix("log ").removesuffix(" ratio")
        effect = f"{'an' if ratio[0] in 'aeiou' else 'a'} {ratio} ratio of "
        effect += f"about {_short(np.exp(size))}" if size < np.log(100) else "over 100"
    return (
        f"{counted(tested, 'feature')} {'was' if tested == 1 else 'were'} tested in {rows}: alone, after other "
        f"features and in pairs, at a false discovery rate of {100 * fdr:g}%. For an {_POWER:.0%} chance of being "
        f"found, a typical feature needed {effect} between its high and its low values; smaller effects may "
        "have been missed."
    )


def _short(number: float) -> str:
    return np.format_float_positional(number, 3 if 1 < number < 1.2 else 2, fractional=False, trim="-")
