"""The views of a feature that take the others into account: after those that were found, and within a pair."""

from dataclasses import dataclass

import numpy as np

from endopy._utils.threads import together
from endopy.evidence.associations.null import Null
from endopy.evidence.associations.products import Context, Factors, Products, among_all, with_contexts
from endopy.evidence.associations.selection import Term, promise_of, select
from endopy.evidence.associations.shapes import MISSING, Ranked, Shapes
from endopy.evidence.associations.single import examine, many_levels
from endopy.evidence.associations.tails import from_cauchy
from endopy.evidence.associations.trust import trust_after

# The rounds of forward selection, the most contexts, and the most that one category gives; tuned.
_ROUNDS, _MOST_CONTEXTS, _MOST_LEVELS = 3, 10, 4
# Below this p-value times the number of features, a feature is sure, and further views of it are spared.
_SURE = 1e-4
# Between the first round and the last, only features below this p-value are tested again; tuned.
_HOPEFUL = 0.05
# A feature whose ranks go this closely with a found one is also tested in its place; tuned.
_TWINS = 0.65
# The share of its evidence that a feature keeps after others, which were chosen with it in the model; tuned.
_KEPT = 0.7


@dataclass(frozen=True, eq=False)
class Conditional:
    """For each feature: its evidence `after` the `terms` of the others, which is NaN where that was not asked, and
    its shapes' deviates `z` there; its best product with one of those (`gated`), and with any features (`paired`);
    the `trust` in the view after others, against the view alone; and whether another was found by `interacting`."""

    after: np.ndarray
    z: np.ndarray
    gated: Products
    paired: Products
    trust: np.ndarray
    interacting: np.ndarray
    terms: list[Term]


def without(base: Null, terms: list[Term], feature: int | None = None) -> Null:
    """The model of the covariates, and of the terms that do not involve this feature."""
    kept = [term.column for term in terms if feature not in term.owners]
    return Null(base.setting, np.vstack([base.columns, *kept])) if kept else base


def search(base: Null, factors: Factors, alone: np.ndarray, z: np.ndarray, n_features: int) -> Conditional:
    """Grow a model of the features that matter, and test each feature against the model without it.

    `alone` and `z` are the evidence and the shapes' deviates against `base`, the model of the covariates. A feature
    without any effect is all but independent of the model that it is tested against, so that choice costs little.
    """
    features, shapes, size = factors.features, factors.shapes, len(alone)
    sure = from_cauchy(alone) * n_features < _SURE
    null, after, z, stale = base, alone.copy(), z.copy(), False
    gated: Products = {}
    terms: list[Term] = []
    contexts: list[Context] = []

    def retest(null: Null, which: np.ndarray) -> Products:
        after[which], (z[which], *_) = examine(null, features.take(which), shapes)
        return with_contexts(null, factors, which, contexts[:_MOST_CONTEXTS])

    for round_ in range(_ROUNDS):
        if not (new := select(null, factors, after, z, gated, terms, n_features)):
            break
        p = from_cauchy(promise_of(after, gated))
        # A feature that entered on a doubtful product must not vouch for its partner in turn.
        for feature, *partner in (term.owners for term in new):
            known = any(context.feature == feature for context in contexts)
            if not known and (not partner or p[feature] * n_features < _SURE):
                contexts += [factors.context(feature, step) for step in _steps(features, shapes, z, feature)]
        terms += new
        null, stale, after[:] = without(base, terms), round_ > 0, 0
        if round_ + 1 < _ROUNDS:
            gated = retest(null, np.flatnonzero((p < _HOPEFUL) | (not stale)))
    inside = np.isin(np.arange(size), [owner for term in terms for owner in term.owners])
    if stale:
        gated = retest(null, np.flatnonzero(~inside & ~sure))
    after[inside | sure | (not terms)] = np.nan
    gated = {feature: product for feature, product in gated.items() if not inside[feature]}
    for feature in np.flatnonzero(inside & ~sure).tolist():
        if (own := without(base, terms, feature)) is not base:
            twins = np.flatnonzero(~inside & ~sure & (factors.closeness(feature) >= _TWINS))
            beside = after[twins]
            gated |= {i: one for i, one in retest(own, np.append(twins, feature)).items() if i == feature}
            after[twins] = (after[twins] + beside) / 2
    mains = [term for term in terms if len(term.owners) == 1]
    additive = null if len(mains) == len(terms) else without(base, mains)
    promise = promise_of(np.fmax(alone, after), gated)
    paired, trust = together(
        lambda: among_all(additive, factors, promise, contexts[:_MOST_CONTEXTS], n_features),
        lambda: trust_after(base, factors, mains, alone, n_features),
        length=base.setting.size,
    )
    joint = [term.owners[0] for term in terms if len(term.owners) > 1]
    interacting = len(joint) > np.bincount(np.array(joint, int), minlength=size)
    return Conditional(_KEPT * after, z, gated, paired, trust, interacting, terms)


def _steps(features: Ranked, shapes: Shapes, z: np.ndarray, feature: int) -> list[int]:
    """A number's best step, or the shapes of a category's levels, the most marked first."""
    steps = np.arange(shapes.size)[shapes.step_shapes if features.ordered[feature] else slice(None)]
    steps = steps[steps != MISSING]
    steps = steps[np.argsort(-np.abs(z[feature, steps]).round(6), kind="stable")]
    if not many_levels(features)[feature]:
        return steps[:1].tolist()
    return steps[
        np.sort(np.unique(features.level_of(feature, steps), return_index=True)[1])[:_MOST_LEVELS]
    ].tolist()
