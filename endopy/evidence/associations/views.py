"""Tests each feature in every view, and joins the views into one p-value."""

from dataclasses import dataclass

import numpy as np

from endopy._utils.threads import each
from endopy.evidence.associations.conditional import Conditional, search
from endopy.evidence.associations.describe import Columns, assign, blank, describe, describe_columns
from endopy.evidence.associations.discoveries import feature_weights
from endopy.evidence.associations.effects import Estimator
from endopy.evidence.associations.hazards import evidence_in_strata
from endopy.evidence.associations.null import Null
from endopy.evidence.associations.products import Factors
from endopy.evidence.associations.setting import Setting
from endopy.evidence.associations.shapes import Ranked, Shapes
from endopy.evidence.associations.single import examine
from endopy.evidence.associations.tails import from_cauchy, strongest_first
from endopy.evidence.source import thin_rows

ALONE, BETWEEN, AFTER, GATED, PAIRED = VIEWS = range(5)
# The shares of a feature's test that go to its products with found features and with all, and the share of the
# view alone that goes to the subjects' means, where those are tested; tuned.
_GATED_SHARE, _PAIRED_SHARE, _BETWEEN_SHARE = 0.08, 0.04, 0.35
# The first two are this many times as large once another feature has been found through a product; tuned.
_INTERACTING = 3.5
# Subjects' means are tested if they vary this many times as much as those of unrelated rows would; tuned.
_BETWEEN_VARIANCE = 1.5
# The views beyond the first take the most promising features, as many as make this many cells, within bounds.
_SHORTLIST_CELLS, _SHORTEST_LIST, _LONGEST_LIST = 2_000_000, 60, 1000


@dataclass(frozen=True, eq=False)
class Shortlist:
    """The features that were tested beyond themselves: their `places` among all, their ranks, and the model of the
    covariates, on the rows of that search."""

    places: np.ndarray
    features: Ranked
    base: Null
    found: Conditional


@dataclass(frozen=True, eq=False)
class Views:
    """For each of the features in `columns`: its description `alone`, its `evidence` in each view, which is NaN
    where one does not apply, the p-value of them all, and the feature's weight, for which that is charged."""

    columns: np.ndarray
    shapes: Shapes
    alone: Columns
    evidence: np.ndarray
    p: np.ndarray
    weights: np.ndarray
    shortlist: Shortlist | None = None


def weigh_features(setting: Setting, features: dict[str, int], adjusted: set[str]) -> Views:
    """Test the `features`, which gives their columns by name. The `adjusted` ones are covariates too."""
    columns, shapes = np.array(list(features.values()), int), Shapes.for_rows(setting.size)
    alone, evidence = blank(len(columns), shapes), np.full((len(columns), len(VIEWS)), np.nan)
    if not setting.testable:
        return Views(columns, shapes, alone, evidence, np.ones(len(columns)), np.zeros(len(columns)))
    base = Null(setting, setting.basis)
    most = int(np.clip(_SHORTLIST_CELLS // setting.size, _SHORTEST_LIST, _LONGEST_LIST))
    block = _each_alone(base, columns, shapes, alone, evidence, quick=len(columns) > most)
    own = np.array([name in adjusted for name in features])
    for i, name in zip(np.flatnonzero(own).tolist(), sorted(adjusted), strict=True):
        rest = setting.without(name)
        assign(alone, [i], describe_columns(Null(rest, rest.basis), columns[[i]], shapes))
    evidence[:, ALONE], evidence[own, BETWEEN], evidence[:, PAIRED] = alone["evidence"], np.nan, 0
    testable = alone["testable"]
    promise = np.where(testable, np.fmax(evidence[:, ALONE], evidence[:, BETWEEN]), -np.inf)
    places = np.sort(strongest_first(promise)[: min(most, testable.sum())])
    if not len(places):
        return Views(columns, shapes, alone, evidence, np.ones(len(columns)), np.zeros(len(columns)))
    weights = np.zeros(len(columns))
    weights[testable] = feature_weights(alone["varied"][testable], _effective_rows(base))
    if len(few := thin_rows(setting.y, setting.family)) < setting.size:
        thinned = setting.among(np.sort(few))
        base, block = Null(thinned, thinned.basis), None
    ranked = base.setting.read(columns[places]) if block is None else block.take(places)
    first = np.where(own, 0, evidence[:, ALONE])[places]
    factors = Factors(base.setting, ranked, shapes, own[places])
    found = search(base, factors, first, alone["z"][places], int(testable.sum()))
    evidence[places, AFTER] = np.where(own[places], np.nan, found.after)
    evidence[places, PAIRED] = evidence_in_strata(base, factors, found.terms, found.paired)
    if found.terms:
        evidence[places, GATED] = evidence_in_strata(base, factors, found.terms, found.gated)
    trust, lift = np.zeros(len(columns)), np.ones(len(columns))
    lift[places[found.interacting]] = _INTERACTING
    trust[places] = found.trust * base.setting.size / setting.size
    p = np.where(testable, from_cauchy(weights * _joined(evidence, trust, lift)), 1.0)
    return Views(columns, shapes, alone, evidence, p, weights, Shortlist(places, ranked, base, found))


def _effective_rows(base: Null) -> float:
    """The independent rows, or four times those that carry the residuals, such as the rows of a rare class."""
    squares = base.residuals**2
    return round(min(base.setting.n_units, 4 * squares.sum() ** 2 / (squares @ squares or 1)) or 1, 6)


def _joined(evidence: np.ndarray, trust: np.ndarray, lift: np.ndarray) -> np.ndarray:
    """The weighted mean of the views. One that does not apply leaves its share to the view alone."""
    alone, between = evidence[:, ALONE], evidence[:, BETWEEN]
    rest = np.where(np.isnan(evidence), evidence[:, [ALONE]], evidence)
    single = alone + trust * (rest[:, AFTER] - alone)
    single = np.where(np.isnan(between), single, single + _BETWEEN_SHARE * (between - single))
    products = _GATED_SHARE * rest[:, GATED] + _PAIRED_SHARE * rest[:, PAIRED]
    return (1 - lift * (_GATED_SHARE + _PAIRED_SHARE)) * single + lift * products


def _each_alone(
    base: Null, columns: np.ndarray, shapes: Shapes, alone: Columns, evidence: np.ndarray, quick: bool
) -> Ranked | None:
    """Describe each feature by itself. Returns the features, if they were read in one block.

    Where the target varies within subjects, their means get a test of their own, unless those are all alike.
    """
    setting, between = base.setting, None
    spread = np.var(setting.means(setting.response)) / np.mean(1 / setting.sizes)
    if setting.varies_within and spread > _BETWEEN_VARIANCE * np.var(setting.response):
        between = Null(setting, setting.basis, between_only=True)
    estimator = Estimator(setting, setting.basis)
    parts = list(setting.blocks(len(columns)))

    def describe_block(part: slice) -> Ranked | None:
        block = setting.read(columns[part])
        assign(alone, part, describe(base, estimator, block, columns[part], shapes, quick))
        if between is not None:
            evidence[part, BETWEEN] = examine(between, block, shapes).evidence
        return block if len(parts) == 1 else None

    return each(describe_block, parts)[0] if parts else None
