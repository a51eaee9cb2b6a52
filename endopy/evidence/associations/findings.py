"""What is said of the supported features: the plainest view that shows each, its direction, and its signal."""

from itertools import product

import numpy as np

from endopy._utils.decimals import decimal_text
from endopy._utils.threads import each
from endopy.evidence.associations.conditional import without
from endopy.evidence.associations.contrasts import clearly_bent, cut_between
from endopy.evidence.associations.describe import Columns, assign, describe_columns, measure
from endopy.evidence.associations.effects import Estimator
from endopy.evidence.associations.null import Null
from endopy.evidence.associations.setting import Setting
from endopy.evidence.associations.shapes import LINE
from endopy.evidence.associations.signals import find_leaders, joint_signs
from endopy.evidence.associations.single import examine
from endopy.evidence.associations.tails import from_cauchy, strongest_first
from endopy.evidence.associations.views import AFTER, ALONE, BETWEEN, GATED, Shortlist, Views

# A view shows a feature well enough to describe it from this p-value on, if the logarithm of that is this share
# of the best view's; tuned.
_SHOWS, _SHOWS_SHARE = 0.01, 0.15
# The most features that are sorted into signals.
_MOST_SIGNALS = 2000
_CONTRAST = ("effect", "error", "df", "cut", "level", "contrast")


def describe_findings(setting: Setting, views: Views, supported: np.ndarray, design_effect: float) -> Columns:
    """The columns of `views.alone`, revised for the `supported` features, which come strongest first; and each
    feature's `view`, `partner` and `leader`."""
    size, shortlist = len(views.columns), views.shortlist
    found = {name: column.copy() for name, column in views.alone.items()}
    found |= {"view": np.full(size, "alone", object), "partner": np.full(size, -1), "leader": np.arange(size)}
    if shortlist is None:
        return found
    _compare(views, shortlist, found, supported[:_MOST_SIGNALS], design_effect)
    bent = clearly_bent(shortlist.found.z, views.shapes) & ~np.isnan(shortlist.found.after)
    found["sign"][shortlist.places[bent]] = 0
    supported = supported[np.isin(supported, shortlist.places)]
    surprise = -np.log(from_cauchy(views.evidence[supported]))
    most = np.nanmax(surprise, axis=1, keepdims=True)
    shows = surprise >= np.minimum(np.maximum(-np.log(_SHOWS), _SHOWS_SHARE * most), most)

    def revise(shown: tuple[int, int]) -> None:
        i, view = shown
        place, column = int(np.searchsorted(shortlist.places, i)), views.columns[[i]]
        if view == BETWEEN:
            part = describe_columns(Null(setting, setting.basis, between_only=True), column, views.shapes)
            assign(found, [i], {name: part[name] for name in (*_CONTRAST, "sign")})
        elif view == AFTER:
            part = describe_columns(
                without(shortlist.base, shortlist.found.terms, place), column, views.shapes
            )
            part["contrast"] += ", given other features"
            assign(found, [i], {name: part[name] for name in (*_CONTRAST, "sign")})
            found["view"][i] = "after"
        elif view != ALONE and place in (
            products := shortlist.found.gated if view == GATED else shortlist.found.paired
        ):
            partners = products[place].partners
            assign(found, [i], _within(views, shortlist, column, partners))
            found["sign"][i], found["view"][i], found["partner"][i] = (
                0,
                "pair",
                shortlist.places[partners[0][0]],
            )

    each(revise, zip(supported.tolist(), shows.argmax(axis=1).tolist(), strict=True), setting.size)
    return found


def _within(
    views: Views, shortlist: Shortlist, column: np.ndarray, partners: tuple[tuple[int, int], ...]
) -> Columns:
    """A feature's contrast and effect on that side of its partners where it shows most."""
    setting, trials = shortlist.base.setting, []
    for sides in product(*(_sides(views, shortlist, *partner) for partner in partners)):
        holds, words = zip(*sides, strict=True)
        if (within := setting.among(np.flatnonzero(np.all(holds, axis=0)))).testable:
            null, feature = Null(within, within.basis), within.read(column)
            trials.append((null, feature, examine(null, feature, views.shapes), words))
    for i in strongest_first(np.array([tested.evidence[0] for _, _, tested, _ in trials])).tolist():
        null, feature, tested, words = trials[i]
        part = measure(null, Estimator(null.setting, null.columns), feature, column, views.shapes, tested)
        if np.isfinite(part["effect"][0]):
            part["contrast"] += f", where {' & '.join(words)}"
            return {name: part[name] for name in _CONTRAST}
    return {}


def _sides(views: Views, shortlist: Shortlist, partner: int, step: int) -> list[tuple[np.ndarray, str]]:
    """The rows on either side of a partner's step, each with its words."""
    branches, column = shortlist.base.setting.branches, int(views.columns[shortlist.places[partner]])
    one, name = shortlist.features.take([partner]), branches.feature_name(column)
    values, holds = one.values[0], one.shapes(views.shapes, [step])[0, 0]
    above, below = ~np.isnan(values) & (holds == 1), ~np.isnan(values) & (holds == 0)
    if not above.any() or not below.any():
        return []
    if not one.ordered[0]:
        label = branches.factors[column].levels[int(values[above][0])].label
        return [(above, f"{name} = {label}"), (below, f"{name} != {label}")]
    cut = decimal_text(cut_between(values[below].max(), values[above].min()))
    return [(above, f"{name} > {cut}"), (below, f"{name} <= {cut}")]


def _compare(
    views: Views, shortlist: Shortlist, found: Columns, supported: np.ndarray, design_effect: float
) -> None:
    """Sort the supported features into signals, and take back a direction that the other features reverse."""
    setting, places = shortlist.base.setting, shortlist.places
    if len(supported) < 2:
        return
    lines = np.empty((len(supported), setting.size))
    for part in setting.blocks(len(supported)):
        if np.isin(some := supported[part], places).all():
            block = shortlist.features.take(np.searchsorted(places, some))
        else:
            block = setting.read(views.columns[some])
        lines[part] = block.shapes(views.shapes, [LINE])[:, 0]
    leaders = find_leaders(setting, lines, design_effect)
    found["leader"][supported] = supported[leaders]
    modelled = np.isin(supported, places[[term.owners[0] for term in shortlist.found.terms]])
    if modelled.sum() > 1:
        joint = joint_signs(setting, lines[modelled], design_effect)
        found["sign"][supported[modelled]] *= joint != -found["sign"][supported[modelled]]
