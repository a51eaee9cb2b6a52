"""Step 9: what each variable, and each pair of variables, adds to the rules that hold it."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from endopy._utils.arrays import offsets_of, positions_by_value, ranges
from endopy._utils.rounding import TIE
from endopy._utils.threads import each
from endopy.method.compat import Choices
from endopy.method.steps.measure import Measures
from endopy.rules.bits import pack
from endopy.rules.ruleset import LE, Rules, RuleSet
from endopy.rules.sums import add_up
from endopy.rules.variables import Variables, variable_values

Measurer = Callable[[Rules], Measures]

_TERMS_AT_ONCE = 1 << 20

MOST_LEVELS = 6
"""A test that names more levels than this is shown in the network by the most frequent of them."""


class NodeTerms(NamedTuple):
    """One entry for each variable of each rule on each sample, sorted by sample and then by rule.

    `tests` counts the rule's tests on the variable. `rows` and `mean` are the rule's; `rows_without` and
    `mean_without` are those of the rule without these tests. A test that names several `levels` has an entry for
    each, with an equal part of its importance; `later_levels` counts those that follow.
    """

    sample: np.ndarray
    rule: np.ndarray
    variable: np.ndarray
    tests: np.ndarray
    direction: np.ndarray
    importance: np.ndarray
    influence: np.ndarray
    rows: np.ndarray
    mean: np.ndarray
    rows_without: np.ndarray
    mean_without: np.ndarray
    levels: np.ndarray
    later_levels: np.ndarray


class EdgeTerms(NamedTuple):
    """One entry for each pair of a rule's variables."""

    sample: np.ndarray
    rule: np.ndarray
    x: np.ndarray
    y: np.ndarray
    x_direction: np.ndarray
    y_direction: np.ndarray
    importance: np.ndarray
    influence: np.ndarray


class Samples(NamedTuple):
    """One or more samples: the weight that each gives each row, and which rules count on it.

    `measure` gives arrays of samples by rules.
    """

    copies: np.ndarray
    holds: np.ndarray
    regression: bool
    measure: Measurer


def node_terms(samples: Samples, ruleset: RuleSet, variables: Variables, choices: Choices) -> NodeTerms:
    """The terms of the rule set's rules."""
    rules, regression = ruleset.rules, samples.regression
    starts = rules.run_starts(variables.of_test)
    tests = np.diff(starts, append=len(rules.ids))
    rule, first = rules.owner[starts], rules.ids[starts]
    sample, term = np.nonzero(samples.holds[:, rule])
    whole = samples.measure(rules).take((sample, rule[term]))
    counted = tests
    if choices.edges_between_tests:
        counted = np.minimum(tests, 2)
        rules = rules.keep_tests(np.arange(len(rules.ids)) - np.repeat(starts, tests) < 2)
        starts = offsets_of(counted)[:-1]
    without = [samples.measure(part)[:2] for part in without_each(rules, rule, starts, counted)]
    rows, mean = np.concatenate(without, axis=2)[:, sample, term]

    if regression and not choices.summed_squares:
        loss = (whole.mean - mean) ** 2
    else:
        err, worse = (
            whole.error(regression),
            whole.error(regression, mean) * (whole.rows if regression else 1),
        )
        loss = worse.round(10) - err.round(10) if choices.absolute_tolerances else worse - err
    direction = _directions(samples.copies, ruleset, rules.ids, starts, counted)[sample, term]
    direction[variables.negated[first[term]]] = -1
    shown, places = _shown(ruleset, variables, first)
    levels = np.diff(places)[term]
    effects = direction, np.maximum(loss, 0) / levels, direction * (whole.mean - mean)
    entries = ranges(places[term], levels)
    columns = [
        np.repeat(own, levels)
        for own in (sample, rule[term], tests[term], *effects, *whole[:2], rows, mean, levels)
    ]
    later = np.repeat(places[term + 1], levels) - entries - 1
    return NodeTerms._make([*columns[:2], shown[entries], *columns[2:], later])


def _shown(ruleset: RuleSet, variables: Variables, tests: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The variables that stand for `tests` in the network, end to end, and where those of each test start."""
    counts = np.diff(variables.starts)[tests]
    named = variables.named[ranges(variables.starts[tests], counts)]
    if counts.max(initial=0) > MOST_LEVELS:
        rows = np.zeros(len(variables.all))
        for i in np.unique(named[np.repeat(counts > MOST_LEVELS, counts)]).tolist():
            rows[i] = variable_values(ruleset, variables.all[i]).sum()
        named = named[np.lexsort((-rows[named], np.repeat(np.arange(len(tests)), counts)))]
        named = named[ranges(offsets_of(counts)[:-1], np.minimum(counts, MOST_LEVELS))]
    return named, offsets_of(np.minimum(counts, MOST_LEVELS))


def edge_terms(nodes: NodeTerms, choices: Choices) -> Iterator[EdgeTerms]:
    """The edge terms that go with `nodes`, in parts of bounded size."""
    term = np.arange(len(nodes.rule))
    if choices.edges_between_tests:
        term = np.repeat(term, nodes.tests)
    owner = ((nodes.sample << 32) + nodes.rule)[term]
    following = np.arange(len(term)) + 1 + nodes.later_levels[term]
    partners = np.searchsorted(owner, owner, "right") - following
    for start, stop in _bounded_runs(partners):
        own = np.arange(start, stop)
        v, w = term[np.repeat(own, partners[own])], term[ranges(following[own], partners[own])]
        rows, mean, rows_v, rows_w = (
            nodes.rows[v],
            nodes.mean[v],
            nodes.rows_without[v],
            nodes.rows_without[w],
        )
        lift = (mean - nodes.mean_without[v]) * rows_v + (mean - nodes.mean_without[w]) * rows_w
        direction = (nodes.direction[v] + nodes.direction[w]) / 2
        yield EdgeTerms(
            sample=nodes.sample[v],
            rule=nodes.rule[v],
            x=nodes.variable[v],
            y=nodes.variable[w],
            x_direction=nodes.direction[v],
            y_direction=nodes.direction[w],
            importance=np.sqrt(nodes.importance[v] / nodes.levels[v])
            * np.sqrt(nodes.importance[w] / nodes.levels[w]),
            influence=lift / (rows_v + rows_w - rows) * direction,
        )


def _bounded_runs(sizes: np.ndarray) -> list[tuple[int, int]]:
    starts = np.flatnonzero(np.diff(offsets_of(sizes)[:-1] // _TERMS_AT_ONCE)) + 1
    return list(pairwise([0, *starts.tolist(), len(sizes)]))


def without_each(rules: Rules, rule: np.ndarray, starts: np.ndarray, counts: np.ndarray) -> Iterator[Rules]:
    """For each term, its rule less its own tests, in parts of bounded size."""
    before = starts - rules.offsets[rule]
    after = rules.offsets[rule + 1] - starts - counts
    for start, stop in _bounded_runs(before + after):
        own = slice(start, stop)
        firsts = np.column_stack([starts[own] - before[own], starts[own] + counts[own]]).ravel()
        entries = ranges(firsts, np.column_stack([before[own], after[own]]).ravel())
        yield Rules.of_lengths(rules.ids[entries], before[own] + after[own], np.ones(stop - start))


def _directions(
    copies: np.ndarray, ruleset: RuleSet, ids: np.ndarray, starts: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """Samples by terms: +1 where a variable is higher on the rows that pass its tests than on the others, else -1."""
    tests = ruleset.tests
    first, last = ids[starts], ids[starts + counts - 1]
    direction = np.tile(np.where(tests.op[first] == LE, -1.0, 1.0), (len(copies), 1))
    between = np.flatnonzero(tests.op[first] != tests.op[last])
    own, runs = ids[ranges(starts[between], counts[between])], offsets_of(counts[between])[:-1]
    below = tests.op[own] == LE
    high = np.minimum.reduceat(np.where(below, tests.threshold[own], np.inf), runs)
    low = np.maximum.reduceat(np.where(below, -np.inf, tests.threshold[own]), runs)
    for column, same in positions_by_value(tests.column[first[between]]):
        values = ruleset.table.values([column])[0]
        known = np.isfinite(values)
        values[~known] = 0
        bounds, which = np.unique([low[same], high[same]], axis=1, return_inverse=True)
        bits = np.vstack(
            [
                pack((known & (above < values) & (values <= up_to))[None])
                for above, up_to in (*bounds.T, (-np.inf, np.inf))
            ]
        )
        summed = partial(add_up, bits, np.array([known, values, np.abs(values)]))
        weight, total, size = np.stack(each(summed, copies, len(values)), axis=1)
        excess = total[:, :-1] - weight[:, :-1] * total[:, -1:] / np.maximum(weight[:, -1:], 1e-300)
        direction[:, between[same]] = np.where(excess > TIE * size[:, -1:], 1.0, -1.0)[:, which.ravel()]
    return direction
