"""The vectorised search against plain loops."""

import math
from itertools import pairwise, product

import numpy as np
import pytest
from scipy.stats import chi2

from endopy.data.table import Table
from endopy.neural.mofn import Term, holds, negate, passes
from endopy.neural.trepan.pool import Candidates, Pool
from endopy.neural.trepan.search import choose_split
from endopy.neural.trepan.settings import VARIANTS, Settings
from tests.neural.trepan.cases import mixed_table


def random_pool(seed, missing):
    table, rng = mixed_table(seed, 300, missing), np.random.default_rng(seed)
    a, b, pain, smoker = np.nan_to_num(table.cells).T
    labels = (((a > 0.4) * 1 + (b < 0.6) + (pain == 1) + smoker + rng.random(300) * 1.1) // 2).astype(int)
    weights = np.append(rng.choice([1, 0.3], 40) if missing else np.ones(40), np.ones(260))
    return Pool(table, labels, weights, 40, 4)


def entropy(weights):
    return -sum(w / sum(weights) * math.log2(w / sum(weights)) for w in weights if w > 0)


def plain_score(pool, branches, method):
    taken = [holds([term], pool.table) for term in branches]
    if sum(pool.weights[:40][rows[:40]].sum() >= 2 - 1e-9 for rows in taken) < 2:
        return -1
    counts = [np.bincount(pool.labels[rows], pool.weights[rows], 4) for rows in taken]
    sizes, total = [each.sum() for each in counts], pool.weights.sum()
    gain = (sum(sizes) * entropy(sum(counts)) - sum(each.sum() * entropy(each) for each in counts)) / total
    return gain if method == "gain" else gain / entropy([*sizes, total - sum(sizes)])


@pytest.mark.parametrize("seed", range(6))
def test_thresholds_lie_between_examples_that_are_not_of_one_class(seed):
    pool = random_pool(seed, 0.3)
    for column, cuts in pool.thresholds().items():
        cells, labels = pool.table.cells[:40, column], pool.labels[:40]
        pairs = pairwise(sorted(set(cells[~np.isnan(cells)])))
        assert cuts == pytest.approx([sum(p) / 2 for p in pairs if len(set(labels[np.isin(cells, p)])) > 1])


def test_one_histogram_weighs_every_literal():
    pool = random_pool(0, 0.1)
    candidates, rows = Candidates(pool, pool.thresholds()), np.arange(300) % 3 > 0
    true, false = candidates.weigh_literals(rows)
    for i in range(len(candidates.column)):
        literal = candidates.literal(i)
        hit, known = passes(literal, pool.table), ~np.isnan(pool.table.cells[:, literal.column])
        for weighed, mask in ((true, hit), (false, known & ~hit)):
            weights = pool.weights * (mask & rows)
            assert weighed[:, i] == pytest.approx([*np.bincount(pool.labels, weights, 4), weights[:40].sum()])


@pytest.mark.parametrize("method", ["gain", "gain_ratio"])
@pytest.mark.parametrize("missing", [0, 0.1])
@pytest.mark.parametrize("variant", VARIANTS)
def test_the_chosen_test_has_its_plain_score_and_beats_every_simple_test(variant, missing, method):
    for seed in range(4):
        pool = random_pool(seed, missing)
        split = choose_split(pool, (), Settings(variant=variant, split_method=method))
        assert split.score == pytest.approx(plain_score(pool, split.branches, method))
        candidates = Candidates(pool, pool.thresholds())
        for literal in map(candidates.literal, range(len(candidates.column))):
            if variant != "lo_mofn" or literal.column != 2:
                branches = Term(1, (literal,)), Term(1, (literal,), True)
                assert plain_score(pool, branches, method) <= split.score + 1e-9
        m, literals, _ = split.branches[0]
        assert m == 1 or variant in ("trepan", "conjunctive_trepan")
        assert len(literals) == 1 or variant != "lo_mofn"
        assert all(sum(each.column == column for each in literals) <= 2 for column in range(4))


def plain_beam(pool, width):
    """The best score of a beam search that weighs each test on its own, before literals are pruned."""
    candidates = Candidates(pool, pool.thresholds())
    literals = [candidates.literal(i) for i in range(len(candidates.column))]

    def others(literal):
        if literal.op != "in":
            return {negate(literal, pool.table)}
        return {each for each in literals if each.column == literal.column} - {literal}

    def true_weights(m, parts):
        return np.bincount(pool.labels, pool.weights * holds([Term(m, tuple(parts))], pool.table), 4)

    def entered(beam, m, parts):
        value = round(plain_score(pool, (Term(m, tuple(parts)), Term(m, tuple(parts), True)), "gain"), 11)
        if value >= 0 and (m, parts) not in [test[1:] for test in beam]:
            beam = sorted([*beam, (value, m, parts)], key=lambda test: -test[0])
        return beam[:width]

    def may_add(new, parts):
        old = [each for each in parts if each.column == new.column and new.op != "in"]
        implies = any(each.op == new.op and (new.value < each.value) == (new.op == "<=") for each in old)
        return new not in parts and len(old) < 2 and not implies

    beam, done = [], []
    for literal in (each for each, simple in zip(literals, candidates.simple, strict=True) if simple):
        beam = entered(entered(beam, 1, {literal}), 1, others(literal))
    while waiting := [test for test in beam if test not in done]:
        done += waiting
        for (_, m, parts), step, new in product(waiting, (0, 1), literals):
            a, b = true_weights(m, parts), true_weights(m + step, [*parts, new])
            seen = a + b > 0
            if may_add(new, parts) and chi2.sf(((a - b)[seen] ** 2 / (a + b)[seen]).sum(), seen.sum()) < 0.05:
                whole = others(new) <= parts
                test = (m + step - 1, parts - others(new)) if whole else (m + step, parts | {new})
                beam = entered(beam, *test) if all(test) else beam
    return beam[0][0]


@pytest.mark.parametrize(("seed", "missing", "width"), [(0, 0, 2), (1, 0.05, 2), (2, 0, 1), (3, 0.05, 4)])
def test_the_beam_matches_a_plain_search(seed, missing, width, monkeypatch):
    pool, settings = random_pool(seed, missing), Settings(beam_width=width)
    pruned = choose_split(pool, (), settings)
    monkeypatch.setattr("endopy.neural.trepan.search._Search.pruned", lambda _, best: best)
    whole = choose_split(pool, (), settings)
    assert whole.score == pytest.approx(plain_beam(pool, width)) and len(whole.branches[0].literals) > 1
    assert pruned.score >= whole.score and {*pruned.branches[0].literals} <= {*whole.branches[0].literals}


def test_locked_columns_give_only_simple_tests():
    pool = random_pool(1, 0)
    assert len(choose_split(pool, (), Settings()).branches[0].literals) > 2
    literals = choose_split(pool, {0, 3}, Settings()).branches[0].literals
    assert len(literals) == 1 or {each.column for each in literals} <= {1, 2}
    assert len(choose_split(pool, range(4), Settings()).branches[0].literals) == 1


def test_a_literal_must_make_a_significant_difference():
    assert len(choose_split(random_pool(1, 0), (), Settings(mofn_level=0)).branches[0].literals) == 1


def test_thinning_keeps_the_best_threshold():
    x = np.arange(2000.0)
    labels = ((x > 1234) ^ (np.random.default_rng(0).random(2000) < 0.2)).astype(int)
    pool = Pool(Table(("x",), x[:, None]), labels, np.ones(2000), 2000, 2)
    every, few = (choose_split(pool, {0}, Settings(max_thresholds=limit)) for limit in (0, 4))
    assert every == few
