"""The search for one rule, against least squares on every test."""

from itertools import combinations

import numpy as np
import pytest

from endopy.distillation import grid as grids
from endopy.distillation.grid import MISSING, Grid
from endopy.distillation.step import Problem, Step


def problem_of(seed, outputs):
    rng = np.random.default_rng(seed)
    values = rng.integers(0, 5, (3, 150)).astype(float)
    values[1:][rng.random((2, 150)) < 0.15] = np.nan
    margin = rng.normal(size=(150, outputs)) + 2 * np.isnan(values[1])[:, None] * (seed % 2)
    return Problem(Grid(values, {2: 5}, 150), margin, rng.uniform(0.5, 2, 150), 1e9, np.inf)


def plain_error(problem, rules):
    root = np.sqrt(problem.weights)[:, None]
    design = np.array([problem.grid.holds(rule) for rule in [(), *rules]]).T * root
    return np.sum((problem.margin * root - design @ np.linalg.lstsq(design, problem.margin * root)[0]) ** 2)


def every_test(grid, column):
    sets = [(1 << n) - 1 for n in range(1, 6)]
    if grid.categorical[column]:
        sets = [sum(1 << i for i in levels) for n in range(1, 6) for levels in combinations(range(5), n)]
    gaps = [0, 1 << MISSING] if grid.gaps[column] else [0]
    tests = [grids.Test(column, bins | gap) for bins in sets for gap in gaps]
    return tests + [grid.opposite(test) for test in tests]


@pytest.mark.parametrize("outputs", [1, 3])
@pytest.mark.parametrize("seed", range(4))
def test_the_scan_agrees_with_least_squares(seed, outputs):
    problem = problem_of(seed, outputs)
    others = [frozenset([grids.Test(0, 0b11)]), frozenset([grids.Test(0, 0b11000), grids.Test(2, 0b101)])]
    step = Step(problem, others)
    best = step.best()
    for rule, worth in step.found.items():
        gain = plain_error(problem, others) - plain_error(problem, [*others, rule])
        assert worth + step.price(rule) == pytest.approx(gain, abs=1e-9)
    singles = [[test] for column in (0, 1) for test in every_test(problem.grid, column)]
    least = min(plain_error(problem, [*others, rule]) for rule in singles)
    assert plain_error(problem, [*others, *step.leaders(1, 1)]) <= least + 2 * step.noise
    assert plain_error(problem, [*others, best]) <= least + 2 * step.noise


@pytest.mark.parametrize("column", range(3))
def test_a_rule_holds_the_same_rows_in_its_short_form(column):
    grid, rng = problem_of(0, 1).grid, np.random.default_rng(0)
    tests = every_test(grid, column)
    for picks in rng.integers(len(tests), size=(200, 3)):
        rule = frozenset()
        for i in picks:
            rule = grid.extended(rule, tests[i])
        assert (grid.holds(rule) == grid.holds(tests[i] for i in picks)).all()
        assert len(rule) <= (1 if grid.categorical[column] else 2)
