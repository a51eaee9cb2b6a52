"""Choosing rules that add up to a margin: forward selection, exchange, consensus and backward elimination."""

import numpy as np

from endopy._utils.workers import Workers
from endopy.distillation.consensus import consensus
from endopy.distillation.grid import Rule, Test
from endopy.distillation.step import Problem, Step

# Tuned on benchmarks/distill.py.
LEAST_GAIN = 0.002
"""A rule must explain this share of the margin's variance."""
LEAST_SIGNAL = 0.5
"""And this many times `Step.noise`."""
CHANCE_CHI_SQUARE = 30.0
"""And more than the best rule does on random predictions: about 2 log(rules tried), for millions."""
_KEPT_A_STEP = 20
_MOST_TRIED = 1000


def select(problem: Problem, max_rules: int, rng: np.random.Generator) -> list[Rule]:
    """At most `max_rules` rules, each of which helps, in the order of what they add to those before."""
    rules: list[Rule] = []
    tried: list[Rule] = []
    full = False

    def renew(place: int) -> None:
        """Exchange the rule at `place`, or past the last, add one."""
        nonlocal full
        old = rules.pop(place) if place < len(rules) else None
        if full and not old:
            return
        step = Step(problem, rules, old)
        if rule := step.best():
            step.sharpen(rule)
        tried.extend(step.leaders(_KEPT_A_STEP) + step.leaders(2, 1))
        if rule and _helps(step, rule):
            rules.insert(place, rule)
        full = not (old or rule in rules)

    places = [(place,) for place in range(max_rules)] * 2
    for _ in Workers(progress="auto").map(renew, places, "Choosing rules"):
        pass
    rules = _eliminate(problem, rules)
    if rules:
        rules = _eliminate(problem, consensus(problem, rules, tried[-_MOST_TRIED:], rng))
    return _in_order(problem, _usual_forms(problem, rules))


def _helps(step: Step, rule: Rule) -> bool:
    chance = CHANCE_CHI_SQUARE * step.error / len(step.channels)
    return step.gain(rule) > max(LEAST_GAIN, LEAST_SIGNAL * step.noise, chance)


def _eliminate(problem: Problem, rules: list[Rule]) -> list[Rule]:
    """Drop the weakest rule until all help."""
    while rules:
        steps = [Step(problem, rules[:i] + rules[i + 1 :], rule) for i, rule in enumerate(rules)]
        step, rule = min(zip(steps, rules, strict=True), key=lambda pair: pair[0].gain(pair[1]))
        if _helps(step, rule):
            break
        rules = list(step.others)
    return rules


def _usual_forms(problem: Problem, rules: list[Rule]) -> list[Rule]:
    """Where a test and its opposite give the same model, take the same one of them on any sample."""
    rules, grid = list(rules), problem.grid
    for i in sorted(range(len(rules)), key=lambda i: len(rules[i])):
        step = Step(problem, rules[:i] + rules[i + 1 :])
        for test in sorted(rules[i]):
            rest = rules[i] - {test}
            if test in rules[i] and not _is_usual(problem, test) and step.spans(rest):
                rules[i] = grid.extended(rest, grid.opposite(test))
    return rules


def _is_usual(problem: Problem, test: Test) -> bool:
    """The side with clearly fewer rows; or else the values above the cut, or the levels without the first."""
    grid = problem.grid
    share = problem.weights @ grid.holds([test])
    categorical = grid.categorical[test.column]
    if abs(share - 0.5) > (0.1 if categorical else 0.3):
        return share < 0.5
    return not test.bins >> (int(grid.levels[test.column][0]) if categorical else 0) & 1


def _in_order(problem: Problem, rules: list[Rule]) -> list[Rule]:
    ordered: list[Rule] = []
    while left := [rule for rule in rules if rule not in ordered]:
        ordered.append(max(left, key=Step(problem, ordered).gain))
    return ordered
