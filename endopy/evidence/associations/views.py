"""Joins a feature's views into one p-value, and describes it in the plainest view that shows it."""

from dataclasses import replace

import numpy as np

from endopy.evidence.associations.conditional import Conditional, columns_without, search
from endopy.evidence.associations.describe import Columns, assign, blank, describe
from endopy.evidence.associations.discoveries import q_values
from endopy.evidence.associations.effects import Estimator
from endopy.evidence.associations.null import Null
from endopy.evidence.associations.setting import Setting
from endopy.evidence.associations.shapes import LINE, Ranked, Shapes
from endopy.evidence.associations.signals import find_leaders, joint_signs
from endopy.evidence.associations.single import examine
from endopy.evidence.associations.tails import from_cauchy
from endopy.evidence.sample import MIN_CELL
from endopy.evidence.source import thin_rows

ALONE, BETWEEN, AFTER, GATED, PAIRED = range(5)
# Each view's share of a feature's test. That of a view which does not apply goes to `ALONE`; tuned.
_SHARES = np.array([0.2, 0.2, 0.45, 0.1, 0.05])
# The views beyond the first take the most promising features, as many as make this many cells, within bounds.
_SHORTLIST_CELLS, _SHORTEST_LIST, _LONGEST_LIST = 2_000_000, 60, 1000
# A view shows a feature well enough to describe it from this p-value on; tuned.
_SHOWS = 0.01
# The features whose design effects are pooled, and the most that are sorted into signals.
_TYPICAL, _MOST_SIGNALS = 20, 2000


def weigh_features(setting: Setting, features: dict[str, int], adjusted: set[str], fdr: float) -> Columns:
    """All that the table says of each of `features`, which gives their columns by name. The `adjusted` ones are
    covariates too."""
    columns, shapes, size = (
        np.array(list(features.values()), int),
        Shapes.for_rows(setting.size),
        len(features),
    )
    found = blank(size, shapes)
    found |= {"view": np.full(size, "alone", object), "partner": np.full(size, -1), "p": np.ones(size)}
    found |= {"leader": np.arange(size), "order": np.arange(size), "design_effect": np.array(1.0)}
    if setting.size < 2 * MIN_CELL or np.ptp(setting.y) == 0:
        return found
    views, base = np.full((size, len(_SHARES)), np.nan), Null(setting, setting.basis)
    most = int(np.clip(_SHORTLIST_CELLS // setting.size, _SHORTEST_LIST, _LONGEST_LIST))
    block = _alone(base, columns, shapes, found, views, quick=size > most)
    own = [i for i, name in enumerate(features) if name in adjusted]
    for i in own:
        rest = setting.without(list(features)[i])
        assign(found, [i], _described(Null(rest, rest.basis), columns[[i]], shapes))
        views[i, BETWEEN] = np.nan
    views[:, ALONE] = found["evidence"]
    promise = np.where(found["testable"], np.nanmax(views, axis=1), -np.inf)
    listed = np.sort(_strongest_first(promise)[: min(most, found["testable"].sum())])
    if not len(listed):
        return found
    thinned = setting.among(np.sort(thin_rows(setting.y, setting.family)))
    if thinned.size < setting.size:
        base, block = Null(thinned, thinned.basis), None
    ranked = base.setting.read(columns[listed]) if block is None else block.take(listed)
    alone = np.where(np.isin(listed, own), 0, views[listed, ALONE])
    beyond = search(base, ranked, shapes, alone, found["z"][listed], int(found["testable"].sum()))
    views[:, PAIRED] = 0
    views[listed, AFTER:] = np.column_stack([beyond.after, beyond.gated.evidence, beyond.paired.evidence])
    views[own, AFTER] = np.nan
    evidence = np.where(np.isnan(views), views[:, [ALONE]], views) @ _SHARES
    found["p"] = np.where(found["testable"], from_cauchy(evidence), 1.0)
    # P-values stop at 1e-300, and deviates do not.
    order = np.argsort(-np.abs(found["z"]).max(axis=1).round(6), kind="stable")
    found["order"] = order = order[
        np.argsort(np.log(np.maximum(found["p"][order], 1e-290)).round(9), kind="stable")
    ]
    supported = order[((q_values(found["p"], found["testable"]) <= fdr) & found["testable"])[order]]
    inflation = found["inflation"][order[:_TYPICAL]]
    found["design_effect"] = np.array(max(1.0, np.median(np.append(inflation[np.isfinite(inflation)], 1))))
    _compare(base.setting, columns, shapes, found, supported[:_MOST_SIGNALS], listed, ranked, beyond, own)
    for i in supported.tolist():
        plain = np.flatnonzero(from_cauchy(views[i]) <= _SHOWS)
        view = plain[0] if len(plain) else np.nanargmax(views[i])
        if view == BETWEEN:
            part = _described(Null(setting, setting.basis, between_only=True), columns[[i]], shapes)
            assign(found, [i], {"sign": part["sign"] * (part["sign"] == np.sign(found["effect"][i]))})
        elif view != ALONE and i in listed:
            assign(found, [i], _redescribed(base, ranked, columns[listed], shapes, beyond, listed, i, view))
    return found


def _strongest_first(evidence: np.ndarray) -> np.ndarray:
    return np.argsort(-np.arcsinh(evidence).round(9), kind="stable")


def _alone(
    base: Null, columns: np.ndarray, shapes: Shapes, found: Columns, views: np.ndarray, quick: bool
) -> Ranked | None:
    """Describe each feature by itself. Returns the features, if they were read in one block.

    Where the target varies within subjects, their means get a test of their own, unless those are all alike.
    """
    setting, between = base.setting, None
    if setting.varies_within and np.var(setting.means(setting.y)) * setting.sizes.mean() > 1.5 * np.var(
        setting.y
    ):
        between = Null(setting, setting.basis, between_only=True)
    estimator = Estimator(setting, setting.basis)
    for part in setting.blocks(len(columns)):
        block = setting.read(columns[part])
        assign(found, part, describe(base, estimator, block, columns[part], shapes, quick))
        if between is not None:
            views[part, BETWEEN] = examine(between, block, shapes).evidence
    return block if len(block) == len(columns) else None


def _described(null: Null, column: np.ndarray, shapes: Shapes) -> Columns:
    return describe(null, Estimator(null.setting, null.columns), null.setting.read(column), column, shapes)


def _redescribed(
    base: Null,
    ranked: Ranked,
    columns: np.ndarray,
    shapes: Shapes,
    beyond: Conditional,
    listed: np.ndarray,
    feature: int,
    view: int,
) -> Columns:
    """A feature's contrast and effect after the others, or on the side of its partner where it shows most."""
    place, setting, kept = (
        int(np.searchsorted(listed, feature)),
        base.setting,
        ("effect", "error", "df", "cut", "level"),
    )
    if view == AFTER:
        part = _described(Null(setting, columns_without(base, beyond.terms, place)), columns[[place]], shapes)
        told = {"contrast": part["contrast"] + ", given other features", "view": np.array(["after"], object)}
        return {name: part[name] for name in (*kept, "sign")} | told
    products = beyond.gated if view == GATED else beyond.paired
    partner = int(products.partner[place])
    told = {"sign": np.zeros(1), "view": np.array(["pair"], object), "partner": listed[[partner]]}
    sides = []
    for rows, words in _sides(
        setting, ranked, partner, int(columns[partner]), shapes, int(products.step[place])
    ):
        if len(rows) >= 2 * MIN_CELL and np.ptp(setting.y[rows]) > 0:
            within = replace(setting.among(rows))
            part = _described(Null(within, within.basis), columns[[place]], shapes)
            if np.isfinite(part["effect"][0]):
                sides.append(part | {"contrast": part["contrast"] + f", where {words}"})
    best = max(sides, key=lambda part: round(float(np.arcsinh(part["evidence"][0])), 6), default=None)
    return told if best is None else {name: best[name] for name in (*kept, "contrast")} | told


def _sides(
    setting: Setting, ranked: Ranked, partner: int, column: int, shapes: Shapes, step: int
) -> list[tuple[np.ndarray, str]]:
    """The rows on either side of a partner's step, each with its words."""
    from endopy._utils.decimals import decimal_text, shortest_between

    one, name = ranked.take([partner]), setting.branches.feature_name(column)
    values, holds = one.values[0], one.shapes(shapes, [step])[0, 0]
    known = ~np.isnan(values)
    above, below = np.flatnonzero(known & (holds == 1)), np.flatnonzero(known & (holds == 0))
    if not len(above) or not len(below):
        return []
    if not one.ordered[0]:
        label = setting.branches.factors[column].levels[int(values[above[0]])].label
        return [(above, f"{name} = {label}"), (below, f"{name} != {label}")]
    cut = decimal_text(shortest_between(values[below].max(), values[above].min()))
    return [(above, f"{name} > {cut}"), (below, f"{name} <= {cut}")]


def _compare(
    setting: Setting,
    columns: np.ndarray,
    shapes: Shapes,
    found: Columns,
    supported: np.ndarray,
    listed: np.ndarray,
    ranked: Ranked,
    beyond: Conditional,
    adjusted: list[int],
) -> None:
    """Sort the supported features into signals, and take back a direction that the other features reverse."""
    supported = supported[~np.isin(supported, adjusted)]
    if len(supported) < 2:
        return
    lines = np.empty((len(supported), setting.size))
    for part in setting.blocks(len(supported)):
        some = supported[part]
        block = (
            ranked.take(np.searchsorted(listed, some))
            if np.isin(some, listed).all()
            else setting.read(columns[some])
        )
        lines[part] = block.shapes(shapes, [LINE])[:, 0]
    found["leader"][supported] = supported[
        find_leaders(setting, lines, np.abs(found["z"][supported]).max(axis=1))
    ]
    modelled = np.isin(supported, listed[[term.owners[0] for term in beyond.terms]])
    if modelled.sum() > 1:
        joint = joint_signs(setting, lines[modelled], float(found["design_effect"]))
        found["sign"][supported[modelled]] *= joint != -found["sign"][supported[modelled]]
