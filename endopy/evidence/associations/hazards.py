"""A product's test when the partner's effect on the hazard changes with time.

A feature that only sets how long rows are followed would then seem to act within that pair. It cannot once each of
the partner's strata has a baseline hazard of its own.
"""

from dataclasses import replace

import numpy as np

from endopy.evidence.associations.conditional import without
from endopy.evidence.associations.null import Null
from endopy.evidence.associations.products import Factors, Product, Products, evidence_of
from endopy.evidence.associations.selection import Term
from endopy.evidence.associations.tails import p_values, to_cauchy
from endopy.evidence.family import Cox, Stratified

# Less evidence than this, a p-value of 0.1, cannot support a feature, and is not tested again.
_NOTABLE = 3.0
# The most strata of a partner: a number's quantiles, or a category's most frequent levels; tuned.
_STRATA = 6


def evidence_in_strata(base: Null, factors: Factors, terms: list[Term], products: Products) -> np.ndarray:
    """Each feature's evidence from its product; for survival, less what it loses in a partner's strata."""
    evidence = evidence_of(products, len(factors.features))
    if isinstance(base.setting.family, Cox):
        for feature in np.flatnonzero(evidence >= _NOTABLE).tolist():
            evidence[feature] *= _kept(
                without(base, [term for term in terms if len(term.owners) == 1], feature),
                factors,
                products[feature],
            )
    return evidence


def _kept(null: Null, factors: Factors, product: Product) -> float:
    _, partners, column = product
    setting, nulls = null.setting, [null]
    for partner, _ in partners:
        ranks = factors.features.ranks[partner]
        codes = ranks * _STRATA if factors.features.ordered[partner] else np.minimum(ranks, _STRATA - 1)
        family = Stratified(setting.family, np.nan_to_num(codes, nan=_STRATA).astype(int), setting.weights)
        nulls.append(Null(replace(setting, family=family), null.columns))
    plain, *others = (
        to_cauchy(p_values(one.test(np.array([column], float), strict=True).z))[0] for one in nulls
    )
    return float(np.clip(min(others) / max(plain, 1), 0, 1))
