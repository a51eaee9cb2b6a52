"""Step 9, second half: the terms of all rules are summed into nodes, edges and features."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from endopy._utils.rounding import significant
from endopy.method.compat import Choices
from endopy.method.steps.terms import EdgeTerms, NodeTerms, edge_terms
from endopy.rules.variables import Variable


def sum_terms(
    terms: NodeTerms,
    weight: np.ndarray,
    variables: list[Variable],
    new_features: Mapping[str, str],
    choices: Choices,
    resampled: bool,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The nodes and edges. `weight` has one entry a rule; a rule's terms are averaged over its samples."""
    nodes, node_of = _nodes(variables, np.unique(terms.variable), new_features)
    first = np.diff((terms.sample << 32) + terms.rule, prepend=-1) > 0
    samples = np.bincount(terms.rule[first], minlength=len(weight))
    twice = resampled and choices.direction_twice
    averaged = resampled and choices.twin_terms_averaged

    def shares(rule: np.ndarray, key: np.ndarray) -> np.ndarray:
        """Each term's part of its rule's weight."""
        if not averaged:
            return weight[rule] / samples[rule]
        twins = pd.factorize(key * len(weight) + rule)[0]
        return weight[rule] / np.bincount(twins)[twins]

    def edge_parts() -> Iterable[tuple[np.ndarray, ...]]:
        parts: Iterable[EdgeTerms] = edge_terms(terms, choices)
        for edges in [EdgeTerms(*map(np.concatenate, zip(*parts, strict=True)))] if averaged else parts:
            x, y = node_of[edges.x], node_of[edges.y]
            pair = np.minimum(x, y) * len(nodes) + np.maximum(x, y)
            influence = edges.influence * ((edges.x_direction + edges.y_direction) / 2 if twice else 1)
            sign = edges.x_direction * edges.y_direction
            part = (pair, edges.sample, shares(edges.rule, pair), edges.importance, influence, sign)
            yield part if choices.edges_between_tests or not new_features else tuple(a[x != y] for a in part)

    node, influence = node_of[terms.variable], terms.influence * (terms.direction if twice else 1)
    part = (node, terms.sample, shares(terms.rule, node), terms.importance, influence)
    node, columns = _weighted([part], ["importance", "influence"], resampled)
    labels = {name: [getattr(nodes[i], field) for i in node] for name, field in _LABELS.items()}
    node_table = _table(labels, columns)

    pair, columns = _weighted(edge_parts(), ["importance", "influence", "association_sign"], resampled)
    names = np.array([node.name for node in nodes], object)
    x, y = np.divmod(pair, max(len(nodes), 1))
    return node_table, _table({"x": names[x], "y": names[y]}, columns)


def sum_features(nodes: pd.DataFrame) -> pd.DataFrame:
    """Each feature's importance: the sum over its levels."""
    importance = nodes.groupby("feature")["importance"].sum()
    return _table({"feature": importance.index}, {"importance": importance.to_numpy(float)})


def renamed(variable: Variable, new_features: Mapping[str, str]) -> Variable:
    """The variable that a taxon's level joins when taxa are aggregated."""
    feature = new_features.get(variable.feature, variable.feature)
    if feature == variable.feature:
        return variable
    return variable._replace(
        name=feature if variable.level is None else f"{feature}__{variable.level}", feature=feature
    )


_LABELS = {"var": "name", "feature": "feature", "level": "level"}


def _nodes(
    variables: list[Variable], used: np.ndarray, new_features: Mapping[str, str]
) -> tuple[list[Variable], np.ndarray]:
    """The nodes in the order of their names, and each used variable's node."""
    own = [renamed(variables[i], new_features) for i in used.tolist()]
    by_name = {variable.name: variable for variable in own}
    number = {name: i for i, name in enumerate(sorted(by_name))}
    node_of = np.zeros(len(variables), np.int64)
    node_of[used] = [number[variable.name] for variable in own]
    return [by_name[name] for name in number], node_of


def _weighted(
    parts: Iterable[tuple[np.ndarray, ...]], names: list[str], resampled: bool
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """By key: the weighted sum of the first value, and the weighted means of the others.

    A part holds keys, samples, weights and values. The spread is that of each sample's own weighted means.
    """
    partial = [
        _add_up((key << 24) + sample, [weight, *(weight * v for v in values)])
        for key, sample, weight, *values in parts
    ]
    cell, by_sample = _add_up(np.concatenate([p[0] for p in partial]), np.hstack([p[1] for p in partial]))
    keys, totals = _add_up(cell >> 24, by_sample)
    means = np.divide(totals[1:], totals[0], out=np.zeros_like(totals[1:]), where=totals[0] > 0)
    columns = dict(zip(names, [totals[1], *means[1:]], strict=True))
    if resampled:
        weighed = by_sample[0] > 0
        key = np.searchsorted(keys, cell[weighed] >> 24)
        spread = [
            mean_and_sd(key, own[weighed] / by_sample[0, weighed], len(keys))[1] for own in by_sample[1:]
        ]
        spread[0] *= totals[0]
        columns |= {f"{name}_sd": sd for name, sd in zip(names, spread, strict=True)}
    return keys, columns


def mean_and_sd(group: np.ndarray, values: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the sample standard deviation of `values` in each group. A lone value has no spread."""
    count = np.bincount(group, minlength=size)
    mean = np.bincount(group, values, size) / np.maximum(count, 1)
    return mean, np.sqrt(np.bincount(group, (values - mean[group]) ** 2, size) / np.maximum(count - 1, 1))


def _add_up(key: np.ndarray, values: Iterable[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    group, keys = pd.factorize(key, sort=True)
    return keys, np.array([np.bincount(group, own, len(keys)) for own in values], float)


def _table(labels: Mapping[str, Iterable[str | None]], columns: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """By falling importance. The rows come in the order of their names, which settles ties."""
    order = np.argsort(-significant(columns["importance"]), kind="stable")
    text = {name: pd.Series(np.array(values, object)[order], dtype=object) for name, values in labels.items()}
    return pd.DataFrame(text | {name: values[order] for name, values in columns.items()})
