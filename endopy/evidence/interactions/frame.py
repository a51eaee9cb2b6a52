"""From a model's branches to the table of pairs."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtri, expit
from threadpoolctl import ThreadpoolController

from endopy.evidence.family import Binomial, Family, Gaussian
from endopy.evidence.interactions.cells import Cells, Cut, describe, tabulate
from endopy.evidence.interactions.grid import Grid
from endopy.evidence.interactions.judge import Finding, judge
from endopy.evidence.interactions.search import grow
from endopy.evidence.sample import MIN_CELL, Atom, Feature, Sample
from endopy.evidence.source import FEW_FEATURES, Held, distinct_rows, held_pairs, read_feature, thin_rows
from endopy.rules.ruleset import RuleSet

# Limits on the work.
MAX_FEATURES, MAX_PAIRS = 1000, 20_000
FALSE_DISCOVERY_RATE = 0.1
# Many sure pairs must not carry a doubtful one: each needs these odds, and p < 0.02, of its own; tuned.
_LEAST_ODDS, _LEAST_CHI2 = 3.0, chdtri(1, 0.02)
_CELLS = ("00", "01", "10", "11")
_THREADS = ThreadpoolController()


class Role(NamedTuple):
    """The feature of the sample that a column's ranks equal, or mirror, and the column's own values."""

    feature: int
    mirrored: bool
    values: np.ndarray


class Interactions(NamedTuple):
    """The table of pairs, and the tests behind its text for each `(x, y)` that could be tested."""

    table: pd.DataFrame
    cells: dict[tuple[str, str], Cells]


def find_interactions(
    branches: RuleSet, y: np.ndarray, *, task: str, groups: np.ndarray | None = None
) -> Interactions:
    """Weigh the evidence that each pair of features in a model's branches interacts.

    Two features interact when their effects do not add up: on the log odds for classes, and in the
    target's own units for numbers.

    Parameters
    ----------
    branches
        The model's branches, before discretizing.
    y
        The target of each row; 0 or 1 for classes.
    task
        `"classification"` or `"regression"`.
    groups
        For repeated samples, an integer code of each row's subject.

    Returns
    -------
    Interactions
        Its `table` has one row a pair, the strongest first. `docs/interactions.md` describes the columns.
    """
    y, family = np.array(y, float), Binomial() if task == "classification" else Gaussian()
    held = held_pairs(branches)
    frame, cells = _blank(branches, held, family), {}
    if len(frame) and len(y) >= 4 * MIN_CELL and y.min() < y.max():
        used = np.sort(np.argsort(-held.use, kind="stable")[:MAX_FEATURES])
        rows = distinct_rows(branches, held.columns[used], y)
        rows = rows[thin_rows(y[rows], family)]
        features, roles = _features(branches, held, used, rows)
        target, unit = family.standardize(y[rows])
        total = len(held.columns) - len(used) + len(features)
        sample = Sample(features, target, family, _subjects(groups, rows), total)
        if len(features) > 1 and unit > 0:
            # The matrices are small: more threads would wait on each other, and change the last digits.
            with _THREADS.limit(limits=1, user_api="blas"):
                found = _search(sample, held, roles)
            cells = _fill(frame, branches, y, held, roles, found, unit)
    return Interactions(
        frame.sort_values("strength", ascending=False, kind="stable", ignore_index=True), cells
    )


def _blank(branches: RuleSet, held: Held, family: Family) -> pd.DataFrame:
    """The table with no evidence for any pair."""
    names = np.array([branches.feature_name(column) for column in held.columns.tolist()], object)
    columns = {"x": names[held.pairs[:, 0]], "y": names[held.pairs[:, 1]]}
    columns |= {"strength": 0.0, "supported": False, "q_value": 1.0}
    columns |= dict.fromkeys(["context", "context_feature", "x_test", "y_test"], "")
    columns |= {f"n_{cell}": 0 for cell in _CELLS} | {f"mean_{cell}": np.nan for cell in _CELLS}
    columns |= dict.fromkeys(["effect", "effect_low", "effect_high"], np.nan)
    return pd.DataFrame(columns | {"scale": family.scale})


def _features(
    branches: RuleSet, held: Held, used: np.ndarray, rows: np.ndarray
) -> tuple[list[Feature], dict[int, Role]]:
    """The features that vary. Those that order the rows alike cannot be told apart, so they count once."""
    features: list[Feature] = []
    roles, seen = {}, dict[tuple[bool, bytes], tuple[int, bool]]()
    for position in used.tolist():
        column = int(held.columns[position])
        feature = Feature.of(read_feature(branches, column)[rows], column not in branches.factors)
        if feature.counts.sum() - feature.counts.max(initial=0) < 2 * MIN_CELL:
            continue
        codes, ordered = feature.codes, feature.ordered
        key = (ordered, codes.tobytes())
        if key not in seen:
            if ordered:
                mirror = np.where(codes < feature.size, feature.size - 1 - codes, codes)
                seen[True, mirror.tobytes()] = len(features), True
            seen[key] = len(features), False
            features.append(feature)
        roles[position] = Role(*seen[key], feature.values)
    return features, roles


def _subjects(groups: np.ndarray | None, rows: np.ndarray) -> np.ndarray | None:
    """Codes in order of appearance, or None if no subject has two rows."""
    codes = None if groups is None else pd.factorize(np.asarray(groups)[rows])[0]
    return None if codes is None or codes.max() + 1 == len(rows) else codes


def _search(sample: Sample, held: Held, roles: dict[int, Role]) -> dict[int, tuple[Finding, float]]:
    """The finding and q-value for the rows of `held.pairs` that could be tested."""
    size = len(sample.features)
    feature, use = np.full(len(held.columns), -1), np.zeros(size)
    feature[list(roles)] = [role.feature for role in roles.values()]
    np.add.at(use, feature[list(roles)], held.use[list(roles)])
    low, high = np.sort(feature[held.pairs], axis=1).T
    wanted = np.flatnonzero((low >= 0) & (low < high))
    keys = low[wanted] * size + high[wanted]
    if size <= FEW_FEATURES:
        # A pair that no branch holds is not reported, but it must get the chance to explain the others.
        searched = np.ravel_multi_index(np.triu_indices(size, 1), (size, size))
    else:
        searched = np.unique(keys[np.argsort(-held.pair_use[wanted], kind="stable")[:MAX_PAIRS]])
    if not len(searched):
        return {}
    order = np.argsort(-use, kind="stable").tolist()
    grid = Grid(sample)
    findings = judge(grid, *grow(grid, np.column_stack(np.divmod(searched, size)), order))
    q_values = dict(zip(findings, _q_values(np.array([f.evidence for f in findings.values()])), strict=True))
    wanted = wanted[np.isin(keys, searched)]
    pairs = zip(wanted.tolist(), zip(low[wanted].tolist(), high[wanted].tolist(), strict=True), strict=True)
    return {row: (findings[pair], q_values[pair]) for row, pair in pairs if pair in findings}


def _q_values(evidence: np.ndarray) -> np.ndarray:
    """The expected share of false pairs among those with at least a pair's log odds."""
    order = np.argsort(-evidence, kind="stable")
    q = np.empty(len(order))
    q[order] = np.cumsum(expit(-evidence[order])) / np.arange(1, len(order) + 1)
    return q


def _fill(
    frame: pd.DataFrame,
    branches: RuleSet,
    y: np.ndarray,
    held: Held,
    roles: dict[int, Role],
    found: dict[int, tuple[Finding, float]],
    unit: float,
) -> dict[tuple[str, str], Cells]:
    """Write the findings into their rows, with the cells counted on the whole table."""
    if not found:
        return {}
    leader = {role.feature: position for position, role in reversed(roles.items())}
    number: dict[tuple[int, Atom], int] = {}

    def numbered(position: int, atom: Atom) -> int:
        role = roles[position]
        at = len(role.values) - 2 - atom.at if role.mirrored else atom.at
        return number.setdefault((position, atom._replace(at=at)), len(number))

    triples, signs = [], []
    for (x, other), (finding, _) in zip(held.pairs[list(found)].tolist(), found.values(), strict=True):
        atoms = {atom.feature: atom for atom in (finding.first, finding.second)}
        both = [numbered(position, atoms[roles[position].feature]) for position in (x, other)]
        context = finding.context
        triples.append([*both, numbered(leader[context.feature], context) if context else -1])
        signs.append(1 if roles[x].mirrored == roles[other].mirrored else -1)
    columns = [int(held.columns[position]) for position, _ in number]
    cuts = [
        Cut.of(branches, column, roles[position].values, atom)
        for column, (position, atom) in zip(columns, number, strict=True)
    ]
    tests, texts = np.array(triples), describe(branches, cuts)
    counts, means = tabulate(branches, y, cuts, tests)
    evidence, chi2, effect, margin, q = np.array(
        [(f.evidence, f.chi2, f.effect, f.margin, q) for f, q in found.values()]
    ).T
    effect, margin = effect * signs * unit, margin * unit
    values = {
        "strength": np.logaddexp(0, evidence) / np.log(10),
        "supported": (q <= FALSE_DISCOVERY_RATE) & (evidence >= np.log(_LEAST_ODDS)) & (chi2 >= _LEAST_CHI2),
        "q_value": q,
    }
    values |= dict(zip(["x_test", "y_test", "context"], np.array([*texts, ""], object)[tests.T], strict=True))
    values["context_feature"] = np.array([*map(branches.feature_name, columns), ""], object)[tests[:, 2]]
    for i, cell in enumerate(_CELLS):
        values |= {f"n_{cell}": counts[:, i], f"mean_{cell}": means[:, i]}
    values |= {"effect": effect, "effect_low": effect - margin, "effect_high": effect + margin}
    rows = np.array(list(found))
    for name, part in values.items():
        column = frame[name].to_numpy(copy=True)
        column[rows] = part
        frame[name] = column
    names = frame[["x", "y"]].to_numpy()[rows].tolist()
    return {
        (x, other): Cells(cuts[i], cuts[j], cuts[k] if k >= 0 else None)
        for (x, other), (i, j, k) in zip(names, triples, strict=True)
    }
