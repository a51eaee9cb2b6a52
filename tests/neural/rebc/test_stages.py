"""Each stage against a slow, plain statement of what it does."""

import itertools
import math

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import expit

from endopy.neural.rebc import levels, weights
from endopy.neural.rebc.coding import cuts
from endopy.neural.rebc.hidden import hidden_rules
from endopy.neural.rebc.packed import Packed
from endopy.neural.rebc.perceptron import Network
from endopy.neural.rebc.rulelist import Assembler, Rule, RuleList
from endopy.neural.rebc.training import Objective, Penalty, train
from endopy.neural.rowsets import greedy_cover

PENALTY = Penalty(0.1, 0.01, 10)


def problem(seed, n_classes, n_inputs=6):
    rng = np.random.RandomState(seed)
    network = Network.random(n_inputs, 3, n_classes, rng)
    network = network.without(rng.rand(3, n_inputs) < 0.2)
    return network, rng.rand(120, n_inputs) < 0.5, rng.randint(n_classes, size=120)


def outputs(network, coded):
    return network.activations(coded) @ network.output_weights.T + network.output_bias


@pytest.mark.parametrize("n_classes", [2, 4])
def test_loss_and_gradient(n_classes):
    network, coded, labels = problem(0, n_classes)
    objective = Objective(network, coded, labels, PENALTY)
    loss, gradient = objective(objective.start)

    s = expit(outputs(network, coded))
    t = np.eye(n_classes)[labels][:, -s.shape[1] :]
    links = np.append(network.input_weights, network.output_weights)
    everything = np.concatenate([links, network.hidden_bias, network.output_bias])
    plain = -np.sum(t * np.log(s) + (1 - t) * np.log(1 - s))
    plain += 0.1 * np.sum(10 * links**2 / (1 + 10 * links**2)) + 0.01 * np.sum(everything**2)
    assert loss == pytest.approx(plain)
    assert gradient == pytest.approx(approx_fprime(objective.start, lambda x: objective(x)[0]), abs=1e-4)


def test_huge_outputs_do_not_overflow():
    objective = Objective(*problem(0, 3), PENALTY)
    with np.errstate(over="raise", invalid="raise"):
        loss, gradient = objective(objective.start * 1e5)
    assert np.isfinite([loss, *gradient]).all()


def test_cut_links_stay_cut():
    network, coded, labels = problem(1, 2)
    trained = train(network, coded, labels, PENALTY, 1e-5)
    assert (network.input_weights == 0).any()
    assert np.array_equal(trained.input_weights == 0, network.input_weights == 0)


@pytest.mark.parametrize("n_inputs", [1, 8, 21, 130])
def test_packed_products(n_inputs):
    rng = np.random.default_rng(n_inputs)
    bits, w, errors = (
        rng.random((50, n_inputs)) < 0.5,
        rng.normal(size=(3, n_inputs)),
        rng.normal(size=(3, 50)),
    )
    assert np.allclose(Packed(bits).forward(w), w @ bits.T)
    assert np.allclose(Packed(bits).backward(errors), errors @ bits)


def test_folding_a_constant_unit_changes_no_output():
    network, coded, _ = problem(2, 3)
    network.input_weights[1] = 0
    folded = network.without(np.zeros(network.input_weights.shape, bool))
    assert folded.n_hidden == 2
    assert np.allclose(outputs(folded, coded), outputs(network, coded))


@pytest.mark.parametrize("radius", [1, 0.4, 0.06])
def test_activation_clusters(radius):
    values = np.tanh(np.random.default_rng(0).normal(size=300) * 2)
    clusters = []
    for value in values:
        nearest = min(clusters, key=lambda members: abs(members[0] - value), default=None)
        if nearest and abs(nearest[0] - value) <= radius:
            nearest.append(value)
        else:
            clusters.append([value])
    centres = levels.cluster(values, radius)
    assert centres == pytest.approx(sorted(np.mean(members) for members in clusters))
    assert np.array_equal(
        levels.to_levels(values[:, None], [centres])[:, 0], abs(values[:, None] - centres).argmin(1)
    )


def test_levels_that_fall_short_warn():
    network, coded, labels = problem(0, 2)
    with pytest.warns(UserWarning, match="short of the required 1.0000"):
        levels.find_centres(network, network.activations(coded), labels, 1.0)


def test_hidden_rules_are_exact_and_safe_ones_hold_everywhere():
    flags = set()
    for seed in range(30):
        network, coded, _ = problem(seed, 2 + seed % 3)
        activations = network.activations(coded)
        centres = [levels.cluster(unit, 0.3) for unit in activations.T]
        seen = levels.to_levels(activations, centres)
        possible = np.array(list(itertools.product(*(range(len(own)) for own in centres))))
        rules = hidden_rules(network, centres, seen)
        depth = np.sum([rule.covers(seen) for rule in rules], axis=0)
        assert depth.all()
        for rule in rules:
            assert (levels.decide_by_levels(network, seen[rule.covers(seen)], centres) == rule.label).all()
            assert (depth[rule.covers(seen)] == 1).any()
            everywhere = levels.decide_by_levels(network, possible[rule.covers(possible)], centres)
            assert rule.safe == (everywhere == rule.label).all()
            flags.add(rule.safe)
    assert flags == {True, False}


def test_weight_groups_have_the_least_squares():
    values = np.sort(np.random.default_rng(0).gamma(1, size=9))

    def squares(inner):
        return sum(run.var() * len(run) for run in np.split(values, inner))

    splits = list(weights.least_squares_splits(values))
    assert [len(bounds) - 1 for bounds in splits] == list(range(1, 10))
    for bounds in splits:
        best = min(squares(inner) for inner in itertools.combinations(range(1, 9), len(bounds) - 2))
        assert squares(bounds[1:-1]) == pytest.approx(best)


@pytest.mark.parametrize("seed", range(5))
def test_threshold_and_minimal_vectors(seed):
    rng = np.random.default_rng(seed)
    scores = rng.integers(8, size=40).astype(float)
    subset = scores + rng.normal(size=40) * 3 > 4
    wrong, threshold = weights.best_threshold(scores, subset)
    assert wrong == np.sum((scores > threshold) != subset)
    assert wrong == min(np.sum((scores > t) != subset) for t in range(-1, 8))

    strengths = rng.random(3) + 0.2
    expected = [
        list(counts)
        for counts in itertools.product(range(4), range(3), range(2))
        if strengths @ counts > 1.5
        and all(strengths @ counts - strengths[g] <= 1.5 for g in np.flatnonzero(counts))
    ]
    assert weights.minimal_vectors([3, 2, 1], strengths, 1.5).tolist() == expected


def test_three_weak_inputs_and_a_strong_one():
    coded = np.indices([2] * 4).reshape(4, -1).T.astype(bool)
    w = np.array([2.1, 2.0, 1.9, 6.0])
    found = weights.describe(np.arange(4), w, coded, coded @ w > 7, 3, 0.01)
    assert found.conjunctions == [(weights.Count(1, (0, 2, 4)), weights.Count(1, (6,)))]
    assert (found.searched, found.disagreements) == (8, 0)


def test_the_search_over_counts_stops_at_its_cap():
    rng = np.random.default_rng(0)
    coded, w = rng.random((2000, 60)) < 0.5, rng.normal(size=60)
    found = weights.describe(np.arange(60), w, coded, coded @ w > w.sum() / 2, 3, 0.0)
    assert found.disagreements > 0
    assert 10_000 < math.prod(len(group) + 1 for group in found.groups) == found.searched <= 100_000


def test_greedy_cover():
    rng = np.random.default_rng(0)
    sets, costs = (
        (rng.integers(2**40, size=30) & rng.integers(2**40, size=30)).tolist(),
        rng.integers(3, size=30),
    )
    left, expected = 2**40 - 1, []
    while any(each & left for each in sets):
        expected.append(min(range(30), key=lambda i: (-(sets[i] & left).bit_count(), costs[i])))
        left &= ~sets[expected[-1]]
    assert greedy_cover(sets, costs.tolist(), 2**40 - 1) == expected


@pytest.mark.parametrize("seed", range(10))
def test_no_rule_term_or_literal_of_the_final_list_can_go(seed):
    rng = np.random.default_rng(seed)
    coded = rng.random((200, 6)) < 0.5
    answers = (coded @ rng.normal(size=(6, 3))).argmax(axis=1)
    assembler, candidates = Assembler(coded, answers), []
    for _ in range(40):
        literals = (2 * rng.permutation(6) + rng.integers(2, size=6)).tolist()
        terms = weights.Count(int(rng.integers(1, 4)), tuple(literals[:3])), weights.Count(1, (literals[3],))
        covered = terms[0].holds(coded) & terms[1].holds(coded)
        candidates.append(Rule(terms, int(np.bincount(answers[covered]).argmax())))
    rules, default = assembler.assemble(candidates)

    def agreement(some):
        return np.sum(RuleList(some, default).labels[RuleList(some, default).apply(coded)] == answers)

    assert rules
    for i, (terms, label) in enumerate(rules):
        assert agreement(rules[:i] + rules[i + 1 :]) < agreement(rules)
        for fewer in itertools.combinations(terms, len(terms) - 1) if len(terms) > 1 else ():
            assert agreement([*rules[:i], Rule(fewer, label), *rules[i + 1 :]]) < agreement(rules)
        for j, (m, literals) in enumerate(terms):
            for fewer, need in itertools.product(
                itertools.combinations(literals, len(literals) - 1), (m, m - 1)
            ):
                thinner = Rule((*terms[:j], weights.Count(need, fewer), *terms[j + 1 :]), label)
                assert agreement([*rules[:i], thinner, *rules[i + 1 :]]) < agreement(rules)


@pytest.mark.parametrize(
    ("cells", "n_bins", "expected"),
    [
        ([1, 2, 4, 4], 3, [1.5, 3]),
        ([7, 7], 3, []),
        ([0.1, 0.2], 3, [0.15]),
        (range(1, 13), 3, [4.5, 8.5]),
        ([1, 2, 3, 4] + [5] * 96, 3, [4.5]),
        ([0] * 96 + [1, 2, 3, 4], 3, [0.5]),
        ([1, np.nextafter(1, 2)], 3, [1]),
        ([-1.7e308, 1.7e308], 3, [0]),
    ],
)
def test_cuts(cells, n_bins, expected):
    assert cuts(np.array(cells, float), n_bins) == expected
