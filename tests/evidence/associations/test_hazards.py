"""Survival, where an effect changes with time."""

import numpy as np
import pytest
from scipy.special import ndtr

from tests.evidence.associations.tables import table_of
from tests.evidence.studies import normal


@pytest.mark.parametrize("form", ["plain", "weights", "subjects", "category", "gaps"])
def test_what_only_sets_the_follow_up_is_no_finding_but_a_true_pair_is(form):
    """`a` protects early and harms late, and those who entered late, by `b`, are seen only early."""
    rng, X = normal(0, 4000, "abcd")
    a = X.a.round().clip(-1, 1) if form == "category" else X.a
    early, late = (0.15 * np.exp(sign * 0.6 * a + 0.3 * X.c * X.d).to_numpy() for sign in (-1, 1))
    accrued, end = rng.exponential(size=len(X)), 1 + 9 * ndtr(-X.b.to_numpy())
    times = np.where(accrued < 3 * early, accrued / early, 3 + (accrued - 3 * early) / late)
    X["a"] = {"category": a.astype(str), "gaps": a.mask(rng.random(len(X)) < 0.1)}.get(form, a)
    design = {"weights": {"weights": rng.uniform(1, 2, len(X))}, "subjects": {"groups": X.index // 2}}
    p = table_of(X, times <= end, times=np.minimum(times, end), **design.get(form, {})).p_value
    assert p["b"] > 0.03
    assert p[["c", "d"]].max() < 1e-6
