"""The parts of a test, each against a plain twin."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from endopy.evidence.associations.levels import level_test
from endopy.evidence.associations.null import Null, Units
from endopy.evidence.associations.setting import Setting
from endopy.evidence.associations.shapes import mid_ranks
from endopy.evidence.associations.tails import p_values, saddlepoint_chi2
from tests.evidence.associations.tables import inputs, table_of
from tests.evidence.studies import draw, normal


def null_of(X, y, **design):
    setting = Setting.of(*inputs(X, y, **design))
    return Null(setting, setting.basis)


def test_ranks_equal_scipys():
    values = np.random.default_rng(0).integers(5, size=(20, 30)).astype(float)
    values[values == 4] = np.nan
    plain = (stats.rankdata(values, axis=1, nan_policy="omit") - 0.5) / (values < 4).sum(
        axis=1, keepdims=True
    )
    np.testing.assert_allclose(mid_ranks(values)[0], plain)


@pytest.mark.parametrize(("mean", "count"), [(0.2, 4), (1, 7), (10, 25)])
def test_the_saddlepoint_tail_of_a_count_is_near_the_exact_one(mean, count):
    chi2 = saddlepoint_chi2(*np.array([[(count - mean) / mean**0.5], [mean**-0.5], [1 / mean]]))
    assert stats.poisson.sf(count, mean) < p_values(np.sqrt(chi2))[0] / 2 < stats.poisson.sf(count - 1, mean)


def test_a_rare_taxon_in_a_rare_class_is_judged_as_by_fishers_test():
    _, X = normal(1, 400, "a")
    y, present = np.arange(400) < 16, np.isin(np.arange(400), [0, 1, 2, 100, 101, 102])
    exact = stats.fisher_exact(pd.crosstab(y, present)).pvalue
    assert stats.chi2_contingency(pd.crosstab(y, present), correction=False).pvalue < exact / 1000
    assert exact / 3 < table_of(X.assign(taxon=present), y).p_value["taxon"] < exact * 3


@pytest.mark.parametrize("size", [4, 100])
def test_with_strata_the_score_is_mantel_and_haenszels(size):
    rng, X = normal(2, 400)
    strata, h = np.arange(400) // size, (X.a > 0).to_numpy()
    y = np.where(np.arange(400) % size < 2, np.arange(400) % 2 == 0, draw(rng, h + np.sin(strata)))
    null = null_of(X, y, adjust=strata.astype(str))
    found = null.test(1.0 * h[None, null.setting.rows])
    by = pd.DataFrame({"h": h, "y": y, "both": h & y}).groupby(strata).mean()
    assert found.score[0] == pytest.approx(size * (by.both - by.h * by.y).sum(), rel=0.01)
    variance = size**2 / (size - 1) * (by.h * (1 - by.h) * by.y * (1 - by.y)).sum()
    assert found.variance[0] == pytest.approx(variance, rel=0.03)


def test_the_units_transpose():
    rng, X = normal(3, 50)
    setting = null_of(X, X.a, groups=rng.integers(12, size=50)).setting
    for between_only in (False, True):
        units, h = Units.of(setting, setting.basis, between_only), rng.normal(size=50)
        values = rng.normal(size=len(units.weights))
        assert units(h) @ values == pytest.approx(h @ units.to_rows(values))


def test_the_test_of_levels_is_near_pearsons():
    rng, X = normal(4, 3000)
    codes = rng.integers(10, size=3000)
    y = draw(rng, 0.45 * (codes % 2))
    null = null_of(X, y)
    plain = stats.chi2_contingency(pd.crosstab(codes, y)).pvalue
    assert plain < 0.01
    assert plain / 2 < level_test(null, 1.0 * codes[null.setting.rows]).p < plain * 2
