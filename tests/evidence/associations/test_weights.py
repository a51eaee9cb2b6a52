"""What each feature and each view is charged."""

import numpy as np
import pandas as pd
import pytest

from endopy.evidence.associations.discoveries import feature_weights, q_values
from endopy.evidence.associations.setting import Setting
from endopy.evidence.associations.views import weigh_features
from endopy.evidence.source import feature_columns
from tests.evidence.associations.tables import inputs, table_of
from tests.evidence.studies import draw


def test_many_rare_features_are_held_to_a_stricter_p_value_but_one_is_not():
    many = feature_weights(np.r_[np.ones(100), np.full(300, 0.04)], 130)
    assert (many[:100] == 1).all()
    assert many[100:] == pytest.approx(0.15, abs=0.03)
    assert feature_weights(np.r_[np.ones(9), 0.04], 130) == pytest.approx(1)


@pytest.mark.parametrize("seed", range(5))
def test_q_values_follow_the_thresholds_on_the_method_page(seed):
    rng = np.random.default_rng(seed)
    p, weights = np.sort(rng.random(60) ** 4), rng.uniform(0.1, 1, 60)
    novelty = rng.random(60)
    for fdr in (0.01, 0.1, 0.2):
        passing = [
            k
            for k, n in enumerate(novelty.cumsum(), 1)
            if p[k - 1] <= fdr * min(k / weights.sum(), 0.3)
            and p[k - 1] <= fdr * max(0.3, min(0.72 * (n - 1), 0.45 * n + 1.5)) / weights[k - 1 :].sum()
        ]
        assert np.sum(q_values(p, weights, novelty) <= fdr) == max(passing, default=0)


def test_near_copies_do_not_carry_each_other():
    rng = np.random.default_rng(0)
    y, x = rng.normal(size=200), rng.normal(size=(200, 100))
    x[:, 0] = np.linalg.qr(np.column_stack([np.ones(200), y, x[:, 0]]))[0][:, 2] * 200**0.5 + 0.26 * y
    x[:, 1:20] = x[:, :1] + 0.02 * x[:, 1:20]
    table = table_of(x, y)
    assert table.p_value.iloc[:20].between(0.0005, 0.008).all()
    assert not table.supported.any()


def trust_of(x, y):
    branches, target, design = inputs(pd.DataFrame(x).add_prefix("x"), y)
    views = weigh_features(Setting.of(branches, target, design), feature_columns(branches), set())
    return np.median(views.shortlist.found.trust)


@pytest.mark.parametrize("seed", range(3))
def test_causes_are_tested_after_each_other_and_effects_alone(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(300, 30))
    y = draw(rng, x[:, :6].sum(axis=1))
    assert trust_of(x, y) > 0.8
    x = rng.normal(size=(300, 30))
    x[:, :6] += 0.8 * y[:, None]
    assert trust_of(x, y) < 0.2
