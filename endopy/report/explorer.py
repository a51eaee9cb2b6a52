"""What the page needs for its interactive network: places, colours, and what a click shows."""

from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.cm import ScalarMappable
from matplotlib.colors import to_hex

from endopy._utils.phrases import counted
from endopy.plots import placement, subnet
from endopy.plots.style import TEXT_SIZE, influence_scale, number
from endopy.report.groups import Group, Groups
from endopy.report.wording import Wording, interval, precise
from endopy.result.edge_support import supported_edges, supported_pairs

if TYPE_CHECKING:
    from endopy.result.ensemble import DecisionEnsemble

_MOST_NODES, _MOST_EDGES, _MOST_RULES = 40, 60, 10
_NARROW = 330.0


def network_data(de: DecisionEnsemble, rules: pd.DataFrame, words: Wording, groups: Groups) -> dict[str, Any]:
    """The network of a result that has nodes, ready for JSON. It holds no single sample's values."""
    net = subnet.choose(de, _MOST_NODES, _MOST_EDGES, hide_isolated=False)
    scale = influence_scale([*net.nodes["influence"], *net.edges["influence"]])
    marks = supported_edges(de, net.edges)
    details = _Details(de, rules, words, groups, net)
    nodes = [
        {
            "id": f"n{place}",
            "label": node.label,
            "size": 2 * node.radius,
            "colour": _colour(scale, node.influence),
            **details.of_node(node),
        }
        for place, node in enumerate(net.nodes.itertuples())
    ]
    edges = [
        {
            "id": f"e{place}",
            "source": f"n{net.ends[place, 0]}",
            "target": f"n{net.ends[place, 1]}",
            "width": edge.width,
            "colour": _colour(scale, edge.influence),
            "opposite": bool(edge.association_sign < 0),
            "supported": marks is not None and bool(marks[place]),
            **details.of_edge(edge),
        }
        for place, edge in enumerate(net.edges.itertuples())
    ]
    area = placement.area(net, TEXT_SIZE)
    limit = scale.get_clim()[1]
    return {
        "nodes": nodes,
        "edges": edges,
        "layouts": {
            "wide": _layout(net, area, np.sqrt(1.15 * area)),
            "narrow": _layout(net, 0.85 * area, _NARROW),
        },
        "measure": words.heading,
        "marked": marks is not None,
        "limits": [number(-limit, True), number(limit, True)],
        "note": net.note,
    }


def _colour(scale: ScalarMappable, influence: float) -> str:
    return to_hex(scale.to_rgba(np.array([influence]))[0])


def _layout(net: subnet.Subnet, area: float, width: float) -> dict[str, Any]:
    spots = placement.place(net, TEXT_SIZE, (width, area / width), "stress", 0)
    # On a page, y runs downwards.
    return {
        "shape": spots.size[1] / spots.size[0],
        "places": (spots.nodes * (1, -1)).round(1).tolist(),
        "sides": (spots.sides * (1, -1)).tolist(),
    }


class _Details:
    """What a click on a node or an edge shows."""

    def __init__(
        self, de: DecisionEnsemble, rules: pd.DataFrame, words: Wording, groups: Groups, net: subnet.Subnet
    ) -> None:
        self._rules, self._words, self._groups = rules, words, groups
        self._feature = dict(zip(net.nodes["var"], net.nodes["feature"], strict=True))
        self._rules_of: defaultdict[str, set[int]] = defaultdict(set)
        for rule, variables in enumerate(de.rule_variables):
            for var in self._feature.keys() & variables:
                self._rules_of[var].add(rule)
        self._pairs: dict[frozenset[str], Any] = {}
        for pair in supported_pairs(de).itertuples() if len(net.edges) else ():
            self._pairs.setdefault(frozenset((pair.x, pair.y)), pair)
        self._centre = float(np.mean(de._content.y))

    def of_node(self, node: Any) -> dict[str, Any]:
        return {
            "name": self._words.names[node.var],
            "facts": [_measures(node), *self._groups.explain(node.var)],
            "charts": [self._chart("In the data", self._groups.of_node(node.var))],
            **self._list_rules(self._rules_of[node.var]),
        }

    def of_edge(self, edge: Any) -> dict[str, Any]:
        facts = [_measures(edge)]
        if edge.association_sign < 0:
            facts.append("The two go in opposite directions, so even a strong edge has an influence near 0.")
        charts = [self._chart("In the data", self._groups.of_edge(edge.x, edge.y))]
        pair = self._pairs.get(frozenset((self._feature[edge.x], self._feature[edge.y])))
        if pair is not None:
            effect = interval(pair.effect, pair.effect_low, pair.effect_high)
            facts.append(
                f"Supported interaction of the two features: effect {effect} on the {pair.scale} scale."
            )
            charts.append(self._chart(f"The evidence, within {pair.context or 'all samples'}", _cells(pair)))
        else:
            facts.append("Co-occurrence only: the two share a rule, but no interaction has been shown.")
        return {
            "name": f"{self._words.names[edge.x]} with {self._words.names[edge.y]}",
            "facts": facts,
            "charts": charts,
            **self._list_rules(self._rules_of[edge.x] & self._rules_of[edge.y]),
        }

    def _chart(self, heading: str, groups: list[Group]) -> dict[str, Any]:
        """Rows with a bar each: from 0 for a share, and from the mean of all samples for a number."""
        words = self._words
        means = [group.mean if words.shows(group.mean, group.n) else np.nan for group in groups]
        start, ends = 0.0, np.array(means)
        if not words.classes:
            shifts = ends - self._centre
            start, ends = 0.5, 0.5 + shifts / (2 * np.abs(np.nan_to_num(shifts)).max() or 1)
        rows = [
            {
                "label": group.label,
                "n": f"{group.n:,}",
                "mean": words.mean(group.mean, group.n),
                "bar": None if np.isnan(end) else sorted((start, round(end, 2))),
            }
            for group, end in zip(groups, ends, strict=True)
        ]
        return {"heading": heading, "rows": rows}

    def _list_rules(self, places: set[int]) -> dict[str, Any]:
        top = self._rules.iloc[sorted(places)[:_MOST_RULES]]
        rows = [
            {
                "label": rule.condition,
                "n": f"{rule.samples:,}",
                "mean": self._words.mean(rule.mean, rule.samples),
            }
            for rule in top.itertuples()
        ]
        first = f"The first {len(rows)} of " if len(rows) < len(places) else ""
        return {"rules": {"heading": first + counted(len(places), "rule"), "rows": rows}}


def _measures(row: Any) -> str:
    return f"Importance {precise(row.importance)}, influence {precise(row.influence, True)}."


def _cells(pair: Any) -> list[Group]:
    sides = [(f"not ({test})", test) for test in (pair.x_test, pair.y_test)]
    return [
        Group(f"{sides[0][i]}\n{sides[1][j]}", int(getattr(pair, f"n_{i}{j}")), getattr(pair, f"mean_{i}{j}"))
        for i in (0, 1)
        for j in (0, 1)
    ]
