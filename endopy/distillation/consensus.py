"""Among the many sets of rules that fit about equally well, the one that has most in common with the rest.

The best-fitting set is largely chance, and another sample gives another. So sets are drawn by Gibbs sampling, with
the noise as the temperature, and each rule gets a bonus for the share of draws that hold it or a twin of it.
"""

from collections.abc import Sequence

import numpy as np

from endopy.distillation.grid import Rule
from endopy.distillation.step import Problem, Step

TWIN = 0.9
"""The correlation from which two rules count as the same."""

_ALIKE = 0.75
"""Of two rules that correlate so much, only one gets its bonus: both may be twins of one rule."""

# Tuned on benchmarks/distill.py. The temperature and the bonus are in units of `Step.noise`.
SWEEPS = 100
TEMPERATURE = 3.0
BONUS = 50.0
_STARTS = 8
_COLLINEAR = 1e-3
_BLOCK_ROWS = 2048


def consensus(
    problem: Problem, rules: list[Rule], tried: Sequence[Rule], rng: np.random.Generator
) -> list[Rule]:
    """As many rules as `rules`, from among them and those that were `tried`."""
    pool, step = list(dict.fromkeys([*rules, *tried])), Step(problem, rules)
    correlations, pulls = _correlations(problem, pool)
    prices = np.array([step.price(rule) for rule in pool])
    twins, alike = np.abs(correlations) >= TWIN, np.abs(correlations) >= _ALIKE

    def worth(others: list[int]) -> np.ndarray:
        whiten = np.linalg.inv(np.linalg.cholesky(correlations[np.ix_(others, others)]))
        parts = whiten @ correlations[others]
        residual, unexplained = pulls - parts.T @ (whiten @ pulls[others]), 1 - (parts**2).sum(axis=0)
        gains = (residual**2).sum(axis=1) / unexplained.clip(_COLLINEAR)
        return np.where(unexplained > _COLLINEAR, gains - prices, -np.inf)

    def exchanged(held: list[int], scores: np.ndarray) -> list[int]:
        """`held`, with its first replaced by the best, unless none can be told from the others."""
        return [*held[1:], int(scores.argmax()) if scores.max() > -np.inf else held[0]]

    held, draws = list(range(len(rules))), []
    for _ in range(SWEEPS):
        draws.append(held)
        for _ in rules:
            luck = TEMPERATURE * step.noise * rng.gumbel(size=len(pool))
            held = exchanged(held, worth(held[1:]) + luck)
    bonus = BONUS * step.noise * np.mean([twins[held].any(axis=0) for held in draws], axis=0)

    def total(held: list[int]) -> float:
        repeats = np.tril(alike[np.ix_(held, held)], -1).any(axis=1)
        amounts = np.linalg.solve(correlations[np.ix_(held, held)], pulls[held])
        return float((amounts * pulls[held]).sum() + bonus[held] @ ~repeats - prices[held].sum())

    ends = []
    for held in [draws[0], *sorted(draws, key=total)[-_STARTS:]]:
        for _ in range(3 * len(rules)):
            held = exchanged(held, worth(held[1:]) + bonus * ~alike[held[1:]].any(axis=0))
        ends.append(held)
    return [pool[i] for i in max(ends, key=total)]


def _correlations(problem: Problem, pool: list[Rule]) -> tuple[np.ndarray, np.ndarray]:
    """Of the rules with each other, and with the margin."""
    holds, root = np.array([problem.grid.holds(rule) for rule in pool]), np.sqrt(problem.weights)
    both, pulls = np.zeros((len(pool), len(pool))), np.zeros((len(pool), problem.margin.shape[1]))
    for start in range(0, len(root), _BLOCK_ROWS):
        rows = slice(start, start + _BLOCK_ROWS)
        block = holds[:, rows] * root[rows]
        both += block @ block.T
        pulls += block @ (problem.margin[rows] * root[rows, None])
    covariances = both - np.outer(both.diagonal(), both.diagonal())
    lengths = np.sqrt(covariances.diagonal().clip(1e-12))
    return covariances / np.outer(lengths, lengths), pulls / lengths[:, None]
