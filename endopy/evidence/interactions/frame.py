"""From a model's branches to the table of pairs."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtri, expit

from endopy._utils.workers import Workers
from endopy.data.design import Design
from endopy.data.target import Target
from endopy.evidence.family import family_of
from endopy.evidence.fit import one_blas_thread
from endopy.evidence.interactions.cells import Cells, Cut, describe, tabulate
from endopy.evidence.interactions.grid import Grid
from endopy.evidence.interactions.judge import Finding, Pair, judge
from endopy.evidence.interactions.modifiers import pairs_with_covariates
from endopy.evidence.interactions.sampling import Drawn, draw_sample
from endopy.evidence.interactions.search import grow
from endopy.evidence.interactions.size import sizes, total_deviance, triples
from endopy.evidence.sample import Atom
from endopy.evidence.source import FEW_FEATURES, Held, held_pairs
from endopy.rules.ruleset import RuleSet

# A limit on the work.
MAX_PAIRS = 20_000
# Many sure pairs must not carry a doubtful one. Each needs odds of `_ODDS_BY_RATE / fdr`, and at least even, and a
# p-value below `_P_BY_RATE * fdr`, of its own: 3 to 1 and 0.02 at a rate of 0.1. Tuned.
_ODDS_BY_RATE, _P_BY_RATE = 0.3, 0.2
_CELLS = ("00", "01", "10", "11")


class Interactions(NamedTuple):
    """The table of pairs, and the tests behind its text for each `(x, y)` that could be tested."""

    table: pd.DataFrame
    cells: dict[tuple[str, str], Cells]


class _Result(NamedTuple):
    """What the table says of a pair of the sample's features. `third` completes a triple, or is -1."""

    finding: Finding
    q_value: float
    supported: bool
    size: float
    third: int


def find_interactions(
    branches: RuleSet,
    target: Target,
    design: Design,
    fdr: float,
    workers: Workers | None = None,
    n_features: int = 0,
) -> Interactions:
    """Weigh the evidence that each pair of features in a model's branches interacts.

    Two features interact when their effects do not add up: on the log odds for classes, on the log of the rate or
    hazard for counts and survival, and in the target's own units for other numbers.

    Parameters
    ----------
    branches
        The model's branches, before discretizing.
    target
        The target, with the rows' weights.
    design
        Each row's subject, and the covariates that every test is adjusted for.
    fdr
        The false discovery rate among the supported pairs.
    workers
        The threads to use, and whether to show progress.
    n_features
        How many features the table had, if its columns were picked by the target. The search is charged for all.

    Returns
    -------
    Interactions
        Its `table` has one row a pair, the strongest first. `docs/interactions.md` describes the columns.
    """
    held, workers = held_pairs(branches), workers or Workers()
    columns, cells = _blank(branches, held, target), {}
    with one_blas_thread(), workers.waiting("Testing pairs of features"):
        drawn = draw_sample(branches, held, target, design, n_features) if len(held.pairs) else None
        if drawn and (results := _search(drawn, held, fdr)):
            cells = _fill(columns, branches, target, held, drawn, results)
    order = np.argsort(-columns["strength"], kind="stable")
    return Interactions(pd.DataFrame({name: values[order] for name, values in columns.items()}), cells)


def _blank(branches: RuleSet, held: Held, target: Target) -> dict[str, np.ndarray]:
    """The columns of the table, with no evidence for any pair."""
    names = np.array([branches.feature_name(column) for column in held.columns.tolist()], object)
    values: dict[str, object] = {"strength": 0.0, "supported": False, "q_value": 1.0}
    values |= dict.fromkeys(["context", "context_feature", "x_test", "y_test"], "")
    values |= {f"n_{cell}": 0 for cell in _CELLS} | {f"mean_{cell}": np.nan for cell in _CELLS}
    values |= dict.fromkeys(["effect", "effect_low", "effect_high"], np.nan)
    values |= {"scale": family_of(target).scale, "size": 0.0, "third": ""}
    return {"x": names[held.pairs[:, 0]], "y": names[held.pairs[:, 1]]} | {
        name: np.full(len(held.pairs), value, object if isinstance(value, str) else None)
        for name, value in values.items()
    }


def _search(drawn: Drawn, held: Held, fdr: float) -> dict[int, _Result]:
    """The result for the rows of `held.pairs` that could be tested."""
    roles, size = drawn.roles, len(drawn.sample.features)
    feature, use = np.full(len(held.columns), -1), np.zeros(size)
    feature[list(roles)] = [role.feature for role in roles.values()]
    np.add.at(use, feature[list(roles)], held.use[list(roles)])
    low, high = np.sort(feature[held.pairs], axis=1).T
    wanted = np.flatnonzero((low >= 0) & (low < high))
    keys = low[wanted] * size + high[wanted]
    order = np.argsort(-use, kind="stable").tolist()
    # A pair that no branch holds is not reported, but it must get the chance to explain the others.
    if size <= FEW_FEATURES:
        searched = np.ravel_multi_index(np.triu_indices(size, 1), (size, size))
    else:
        searched = np.unique(keys[np.argsort(-held.pair_use[wanted], kind="stable")[:MAX_PAIRS]])
        searched = np.union1d(searched, pairs_with_covariates(drawn.sample, order[:FEW_FEATURES]) @ [size, 1])
    if not len(wanted):
        return {}
    grid = Grid(drawn.sample, {role.feature for role in roles.values()})
    fit, last = grow(grid, np.column_stack(np.divmod(searched, size)), order)
    findings, gains = judge(grid, fit, last)
    wanted = wanted[np.isin(keys, searched)]
    pairs = dict(
        zip(wanted.tolist(), zip(low[wanted].tolist(), high[wanted].tolist(), strict=True), strict=True)
    )
    findings = {pair: findings[pair] for pair in pairs.values() if pair in findings}
    q_values, supported = _verdicts(findings, fdr)
    total, own = total_deviance(fit), sizes(fit, gains, drawn.restoring)
    third: dict[Pair, int] = {}
    for triple in triples(fit, gains, supported):
        for pair, other in zip(combinations(triple, 2), reversed(triple), strict=True):
            third.setdefault(pair, other)
    results = {
        pair: _Result(finding, q, pair in supported, own.get(pair, finding.gain / total), third.get(pair, -1))
        for (pair, finding), q in zip(findings.items(), q_values.tolist(), strict=True)
    }
    return {row: results[pair] for row, pair in pairs.items() if pair in results}


def _verdicts(findings: dict[Pair, Finding], fdr: float) -> tuple[np.ndarray, set[Pair]]:
    """Each pair's q-value, the mean of `1 / (1 + odds)` over those with at least its odds, and the supported."""
    evidence, chi2 = (
        np.array([(finding.evidence, finding.chi2) for finding in findings.values()]).reshape(-1, 2).T
    )
    order = np.argsort(-evidence, kind="stable")
    q = np.empty(len(order))
    q[order] = np.cumsum(expit(-evidence[order])) / np.arange(1, len(order) + 1)
    passes = (
        (q <= fdr) & (evidence >= np.log(max(1, _ODDS_BY_RATE / fdr))) & (chi2 >= chdtri(1, _P_BY_RATE * fdr))
    )
    return q, {pair for pair, passed in zip(findings, passes.tolist(), strict=True) if passed}


def _fill(
    columns: dict[str, np.ndarray],
    branches: RuleSet,
    target: Target,
    held: Held,
    drawn: Drawn,
    results: dict[int, _Result],
) -> dict[tuple[str, str], Cells]:
    """Write the results into their rows, with the cells counted on the whole table, and return their tests."""
    roles, rows = drawn.roles, np.array(list(results))
    leader = {role.feature: position for position, role in reversed(roles.items())}
    number: dict[tuple[int, Atom], int] = {}

    def numbered(position: int, atom: Atom) -> int:
        role = roles[position]
        mirrored = atom._replace(at=len(role.values) - 2 - atom.at) if role.mirrored else atom
        return number.setdefault((position, mirrored), len(number))

    places, signs = [], []
    for (x, y), (finding, *_) in zip(held.pairs[rows].tolist(), results.values(), strict=True):
        atoms = {atom.feature: atom for atom in (finding.first, finding.second)}
        both = [numbered(position, atoms[roles[position].feature]) for position in (x, y)]
        context = finding.context
        places.append([*both, numbered(leader[context.feature], context) if context else -1])
        signs.append(1 if roles[x].mirrored == roles[y].mirrored else -1)
    cuts = [Cut.of(branches, int(held.columns[at]), roles[at].values, atom) for at, atom in number]
    tests, texts = np.array(places), np.array([*describe(branches, cuts), ""], object)
    counts, means = tabulate(branches, target, cuts, tests)
    findings, q_values, supported, size, third = zip(*results.values(), strict=True)
    evidence, effect, margin = np.array([(f.evidence, f.effect, f.margin) for f in findings]).T
    effect, margin = effect * signs * drawn.unit, margin * drawn.unit
    values = {"strength": np.logaddexp(0, evidence) / np.log(10), "supported": supported, "q_value": q_values}
    values |= dict(zip(["x_test", "y_test", "context"], texts[tests.T], strict=True))
    names = [branches.feature_name(cut.column) for cut in cuts]
    values["context_feature"] = np.array([*names, ""], object)[tests[:, 2]]
    for i, cell in enumerate(_CELLS):
        values |= {f"n_{cell}": counts[:, i], f"mean_{cell}": means[:, i]}
    values |= {"effect": effect, "effect_low": effect - margin, "effect_high": effect + margin}
    values["size"] = np.clip(size, 0, 1)
    values["third"] = [branches.feature_name(int(held.columns[leader[i]])) if i >= 0 else "" for i in third]
    for name, part in values.items():
        columns[name][rows] = part
    return {(names[i], names[j]): Cells(cuts[i], cuts[j], cuts[k] if k >= 0 else None) for i, j, k in places}
