"""The one rule that adds most to some others, in a weighted least-squares fit to a model's margin.

Gains and prices are shares of the margin's variance.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from endopy._utils.decimals import shortest_between
from endopy.distillation.grid import Grid, Rule, Test
from endopy.distillation.scan import Scan

# All were tuned on benchmarks/distill.py. Prices are in units of `Step.noise`.
BEAM = 2
TEST_PRICE = 8.0
"""Of each test after the first. Without it, rules pack unrelated effects together, in another way on every sample."""
CUT_PRICE = 1.5
"""Of each degree of a cut's `fineness`."""
LEVEL_PRICE = 0.3
"""Of each level after the first in a set."""
LEAST_NOISE = 4e-5
MISFIT_AS_NOISE = 3.0
"""How noisy a regression's data is, is not known. This times what the rules leave unexplained stands in for it."""
MOST_NOISE = 100.0
"""Times what the rules leave unexplained: a model that a few rules follow exactly has no noise to guard against."""


class Problem:
    """A margin to fit, with variance 1 under `weights`, which sum to 1.

    `rows` is the effective number of real rows, `dispersion` the noise of one of them, and `leads` are tests to
    build on even if they gain nothing alone.
    """

    def __init__(
        self,
        grid: Grid,
        margin: np.ndarray,
        weights: np.ndarray,
        rows: float,
        dispersion: float,
        leads: Sequence[Test] = (),
    ) -> None:
        self.grid, self.weights, self.rows = grid, weights / weights.sum(), rows
        self.dispersion, self.leads = dispersion, leads
        centred = margin - self.weights @ margin
        centred /= np.abs(centred).max() or 1.0
        self.margin = centred / (np.sqrt(self.weights @ (centred**2).sum(axis=1)) or 1.0)
        self.fewest = min(1 / rows, 0.01)


class Step:
    """The search for a rule to join `others`, perhaps in the place of an `old` one.

    Attributes
    ----------
    error
        The share of the variance that `others` leave.
    noise
        The gain that chance gives a rule: the model would differ by about so much if fitted to another sample.
    found
        The rules that were tried, with their gains less their prices.
    """

    def __init__(self, problem: Problem, others: Sequence[Rule], old: Rule | None = None) -> None:
        self.problem, self.grid, self.others, self.old = problem, problem.grid, others, old
        weights = problem.weights
        design = np.array([self.grid.holds(rule) for rule in [(), *others]], float)
        sizes, directions = np.linalg.eigh((design * weights) @ design.T)
        kept = sizes > 1e-10
        basis = design.T @ (directions[:, kept] / np.sqrt(sizes[kept]))
        residual = problem.margin - basis @ (basis.T @ (problem.margin * weights[:, None]))
        self.outputs = residual.shape[1]
        self.channels = np.ascontiguousarray(
            np.column_stack([np.ones(len(weights)), residual, basis]) * weights[:, None]
        )
        self.error = float(weights @ (residual**2).sum(axis=1))
        left = self.error - (self.gain(old) if old else 0)
        known = np.isfinite(problem.dispersion)
        dispersion = min(problem.dispersion, MOST_NOISE * left) if known else MISFIT_AS_NOISE * left
        self.noise = LEAST_NOISE + dispersion / problem.rows
        self.found: dict[Rule, float] = {}
        self._extended: set[Rule] = set()
        prices = CUT_PRICE * self.noise * self.grid.fineness, LEVEL_PRICE * self.noise
        self._scan = Scan(self.grid, self.channels, self.outputs, *prices, problem.fewest)

    def gain(self, rule: Rule) -> float:
        return float(self._gains(self.grid.holds(rule) @ self.channels))

    def spans(self, rule: Rule) -> bool:
        """Whether the rule's rows are a combination of those of the others and the baseline."""
        return bool(self._unexplained(self.grid.holds(rule) @ self.channels) < 1e-9)

    def price(self, rule: Rule) -> float:
        total = TEST_PRICE * (len(rule) - 1)
        for test in rule:
            if self.grid.categorical[test.column]:
                levels = min(test.known.bit_count(), self.grid.opposite(test).known.bit_count())
                total += LEVEL_PRICE * max(levels - 1, 0)
            else:
                total += CUT_PRICE * self.grid.fineness[test.column, test.cut]
        return total * self.noise

    def leaders(self, most: int, length: int | None = None) -> list[Rule]:
        rules = [rule for rule in self.found if length in (None, len(rule))]
        return sorted(rules, key=lambda rule: -self.found[rule])[:most]

    def best(self) -> Rule | None:
        """A beam search over one, two and three tests, and then each test of the best exchanged in turn."""
        if self.old:
            self.found[self.old] = self.gain(self.old) - self.price(self.old)
        self._extend(frozenset())
        firsts = {
            test for rule in [*self.leaders(BEAM, 1), *self.others, self.problem.leads] for test in rule
        }
        for test in sorted(firsts | set(map(self.grid.opposite, firsts))):
            self._extend(frozenset([test]))
        pairs = [frozenset(pair) for rule in self.others for pair in combinations(sorted(rule), 2)]
        for parent in self.leaders(BEAM, 2) + pairs:
            self._extend(parent)
        starts = self.leaders(1, 2) + self.leaders(1, 3) + ([self.old] if self.old else [])
        while True:
            for rule in starts:
                for test in sorted(rule):
                    self._extend(rule - {test})
            if starts == (starts := self.leaders(1)):
                return next(iter(starts), None)

    def sharpen(self, rule: Rule) -> None:
        """Move the rule's own cuts within their bins, where the model has a step that the grid misses."""
        shared = {(test.column, test.cut) for other in self.others for test in other}
        for test in sorted(rule):
            column, cut = test.column, test.cut
            if (column, cut) in shared or cut >= len(self.grid.cuts.get(column, ())):
                continue
            codes, values = self.grid.codes[:, column], self.grid.values[column]
            near = np.flatnonzero(self.grid.holds(rule - {test}) & ((codes == cut) | (codes == cut + 1)))
            near = near[np.isfinite(values[near])]
            near = near[np.argsort(values[near], kind="stable")]
            ends = np.flatnonzero(np.diff(values[near]))
            if not len(ends):
                continue
            crossing = self.channels[near].cumsum(axis=0)[ends] - (codes[near] == cut) @ self.channels[near]
            sums = self.grid.holds(rule) @ self.channels
            gains = self._gains(sums + (crossing if test.bins & 1 else -crossing))
            if gains.max() > self._gains(sums) + CUT_PRICE * self.noise:
                low, high = values[near[ends[gains.argmax()] :][:2]].tolist()
                self.grid.move_cut(column, cut, shortest_between(low, high))

    def _unexplained(self, sums: np.ndarray) -> np.ndarray:
        return sums[..., 0] - (sums[..., self.outputs + 1 :] ** 2).sum(axis=-1)

    def _gains(self, sums: np.ndarray) -> np.ndarray:
        pull, unexplained = (sums[..., 1 : self.outputs + 1] ** 2).sum(axis=-1), self._unexplained(sums)
        return pull / np.where(unexplained > self.problem.fewest, unexplained, np.inf)

    def _extend(self, parent: Rule) -> None:
        if parent in self._extended:
            return
        self._extended.add(parent)
        for test, gain in self._scan.best(np.flatnonzero(self.grid.holds(parent)), BEAM):
            rule = self.grid.extended(parent, test)
            self.found.setdefault(rule, gain - self.price(rule))
