"""Rate ratios, hazard ratios and the concordance, against statsmodels and against plain loops."""

import numpy as np
import pandas as pd
import pytest

from endopy.data.containers import as_table
from endopy.data.design import read_design
from endopy.data.risk_sets import RiskSets
from endopy.data.target import Target
from endopy.evidence.associations import compare_rates, find_associations
from endopy.evidence.concordance import concordance
from endopy.evidence.family import Cox
from endopy.plots.curves import kaplan_meier
from endopy.rules.build import from_literals

sm = pytest.importorskip("statsmodels.api")
ROWS = 1200


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    site = rng.random(ROWS) < 0.4
    treated = rng.random(ROWS) < 0.25 + 0.3 * site
    rate = np.exp(0.7 * treated + 0.9 * site)
    times, ends, exposure = rng.exponential(1 / rate), rng.uniform(0, 1.5, ROWS), rng.lognormal(0, 0.6, ROWS)
    return pd.DataFrame(
        {
            "site": site,
            "treated": treated,
            "time": np.minimum(times, ends),
            "tied": np.ceil(8 * np.minimum(times, ends)),
            "event": times < ends,
            "exposure": exposure,
            "count": rng.poisson(exposure * rate * rng.gamma(2, 0.5, ROWS)),
            "amount": rng.gamma(2, exposure * rate),
            "subject": np.arange(ROWS) // 3,
        }
    ).astype(float)


def associations(rows, target, adjust=None):
    table = as_table(rows[["treated"]])
    design = read_design(table, None, adjust and rows[adjust])
    found = find_associations(from_literals(table, []), target, design, 0.1).table.iloc[0]
    return [found.effect, found.effect_low, found.effect_high]


@pytest.mark.parametrize("time", ["time", "tied"])
@pytest.mark.parametrize("adjust", [None, ["site"]])
def test_hazard_ratios_are_those_of_statsmodels(rows, time, adjust):
    fit = sm.PHReg(rows[time], rows[["treated", *(adjust or [])]], rows.event, ties="efron").fit()
    target = Target("event", rows.event.to_numpy(), times=rows[time].to_numpy())
    assert associations(rows, target, adjust) == pytest.approx([fit.params[0], *fit.conf_int()[0]], abs=1e-4)


@pytest.mark.parametrize(("column", "power"), [("count", 1), ("count", 1.5), ("amount", 2)])
@pytest.mark.parametrize("adjust", [None, ["site"]])
def test_rate_ratios_are_those_of_statsmodels(rows, column, power, adjust):
    """The interval is a little wider than the plain sandwich's, for the sake of small groups."""
    family = sm.families.Poisson() if power == 1 else sm.families.Tweedie(sm.families.links.Log(), power)
    x = sm.add_constant(rows[["treated", *(adjust or [])]])
    fit = sm.GLM(rows[column], x, family, exposure=rows.exposure).fit(cov_type="HC0")
    target = Target("y", rows[column].to_numpy(), power=power, exposure=rows.exposure.to_numpy())
    effect, *ends = associations(rows, target, adjust)
    assert effect == pytest.approx(fit.params["treated"], abs=1e-4)
    assert ends == pytest.approx(fit.conf_int().loc["treated"].tolist(), abs=2e-3)


def test_subjects_get_the_sandwich_variance_of_lin_and_wei(rows):
    """Each row's score is its influence on the estimate, which leaving it out approximates."""
    few = rows[:240]
    target = Target("event", few.event.to_numpy(), times=few.tied.to_numpy())
    side, subject = few.treated.to_numpy(), few.subject.to_numpy(int)
    found = compare_rates(target, subject, side[None])
    without = compare_rates(target, None, np.where(subject == np.arange(80)[:, None], np.nan, side)).effect
    assert found.error[0] == pytest.approx(np.sqrt(np.sum((without - found.effect) ** 2)), rel=0.03)


def test_a_weight_of_two_is_a_row_given_twice(rows):
    """Twins tie, so that holds for Breslow's method."""
    weights = 1 + (np.arange(ROWS) % 3 == 0)
    twice = rows.loc[rows.index.repeat(weights)]
    fit = sm.PHReg(twice.time, twice[["treated"]], twice.event, ties="breslow").fit()
    target = Target(
        "event", rows.event.to_numpy(), (), None, weights / weights.mean(), times=rows.time.to_numpy()
    )
    assert compare_rates(target, None, rows.treated.to_numpy()[None]).effect == pytest.approx(
        fit.params, abs=1e-4
    )


def test_a_side_without_events_has_a_finite_ratio(rows):
    side = ((rows.event == 0) & (rows.site == 1)).to_numpy(float)[None]
    for kind in {"times": rows.time.to_numpy()}, {"power": 1.0}:
        found = compare_rates(Target("y", rows.event.to_numpy(), **kind), None, side)
        low, high = found.interval
        assert -12 < low[0] < found.effect[0] < high[0] < -2


def test_the_deviance_is_the_partial_likelihood(rows):
    fit = sm.PHReg(rows.tied, rows[["treated"]], rows.event, ties="efron")
    family, events = Cox(rows.tied.to_numpy(), rows.event.to_numpy()), rows.event.to_numpy()
    null, full = (family.deviances(events, beta * rows.treated.to_numpy()).sum() for beta in (0, 0.5))
    assert null - full == pytest.approx(2 * (fit.loglike(np.array([0.5])) - fit.loglike(np.zeros(1))))


def test_the_curves_are_those_of_statsmodels(rows):
    theirs = sm.SurvfuncRight(rows.tied, rows.event)
    ours = kaplan_meier(rows.tied.to_numpy(), rows.event.to_numpy(), np.ones(ROWS))
    shown = slice(1, len(theirs.surv_prob) + 1)
    assert ours.survival[shown] == pytest.approx(theirs.surv_prob)
    power = np.exp(1.959964 * theirs.surv_prob_se / theirs.surv_prob / -np.log(theirs.surv_prob))
    assert ours.low[shown] == pytest.approx(theirs.surv_prob**power, nan_ok=True)


@pytest.mark.parametrize("seed", range(5))
def test_sums_and_concordance_equal_plain_loops(seed):
    rng = np.random.default_rng(seed)
    times, events, risk, weights = (rng.integers(0, most, 40).astype(float) for most in (9, 2, 12, 4))
    sets, expected = RiskSets(times, events, weights), np.zeros(40)
    for time in np.unique(times[events * weights > 0]):
        tied = (times == time) & (events * weights > 0)
        for gone in np.arange(tied.sum()) / tied.sum():
            share = (times >= time) - gone * tied
            expected += share * weights[tied].mean() / (share @ weights)
    assert sets.cumulative_hazard() == pytest.approx(expected)

    later = (times[:, None] < times) | ((times[:, None] == times) & (events == 0))
    pairs = later * np.outer(events * weights, weights)
    right = pairs * (np.sign(risk[:, None] - risk) + 1) / 2
    value = right.sum() / pairs.sum()
    excess = (right - value * pairs) / pairs.sum()
    found = concordance(times, events, risk, weights)
    assert found.value == pytest.approx(value)
    assert found.influence == pytest.approx(excess.sum(axis=0) + excess.sum(axis=1))
