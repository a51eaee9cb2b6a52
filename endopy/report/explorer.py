"""What the page needs for its interactive network: places, colours, and what a click shows."""

from __future__ import annotations

import math
from collections import defaultdict
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.cm import ScalarMappable
from matplotlib.colors import to_hex

from endopy._utils.phrases import counted, in_words
from endopy.plots import placement, subnet
from endopy.plots.graph import Graph
from endopy.plots.style import TEXT_SIZE, influence_scale, number
from endopy.report.charts import Bars
from endopy.report.groups import Group, Part, crossed, measured, split_feature
from endopy.report.pairs import size_sentence
from endopy.report.wording import Wording, share
from endopy.result.edge_support import largest_pairs

if TYPE_CHECKING:
    from endopy.result.ensemble import DecisionEnsemble

_MOST_NODES, _MOST_EDGES, _MOST_RULES = 30, 50, 10
_NARROW = 330.0


class _Panel(NamedTuple):
    """What a click shows: a name, sentences, the samples in groups under a heading, and places among the rules."""

    name: str
    facts: list[str]
    heading: str
    groups: list[Group]
    rules: set[int]


def network_data(
    de: DecisionEnsemble, graph: Graph, rules: pd.DataFrame, words: Wording, room: float
) -> dict[str, Any]:
    """The network of a result that has nodes, ready for JSON. It holds no single sample's values.

    With `room` below 1, as on a page of many classes, it shows that share of the edges and of their rules.
    """
    net = subnet.choose(graph, _MOST_NODES * np.sqrt(room), _MOST_EDGES * room, hide_isolated=False)
    scale = influence_scale([*net.nodes["influence"], *net.edges["influence"]])
    panels = _Panels(de, words, net)
    of_nodes = [panels.of_node(node) for node in net.nodes.itertuples()]
    of_edges = [panels.of_edge(edge) for edge in net.edges.itertuples()]
    bars = Bars((group for panel in of_nodes + of_edges for group in panel.groups), words)
    rule_rows = list(rules.itertuples())

    def shown(panel: _Panel) -> dict[str, Any]:
        chart = {"heading": panel.heading, "rows": bars.rows(panel.groups)}
        return {
            "name": panel.name,
            "facts": panel.facts,
            "chart": chart,
            "rules": _listed(rule_rows, panel.rules, math.ceil(_MOST_RULES * room), words),
        }

    nodes = [
        {
            "id": f"n{place}",
            "label": node.label,
            "size": 2 * node.radius,
            "colour": colour(scale, node.influence),
        }
        | shown(of_nodes[place])
        for place, node in enumerate(net.nodes.itertuples())
    ]
    edges = [
        {
            "id": f"e{place}",
            "source": f"n{net.ends[place, 0]}",
            "target": f"n{net.ends[place, 1]}",
            "width": edge.width,
            "colour": colour(scale, edge.influence),
            "opposite": bool(edge.association_sign < 0),
            "outlined": bool(edge.outlined),
            **shown(of_edges[place]),
        }
        for place, edge in enumerate(net.edges.itertuples())
    ]
    area, limit = placement.area(net, TEXT_SIZE), scale.get_clim()[1]
    return {
        "nodes": nodes,
        "edges": edges,
        "ends": net.ends.tolist(),
        "layouts": {
            "wide": _layout(net, area, max(_NARROW, np.sqrt(1.3 * area))),
            "narrow": _layout(net, 0.85 * area, _NARROW),
        },
        "measure": words.outcome.measure,
        "limits": [number(-limit, True), number(limit, True)],
        "note": net.note,
    }


def colour(scale: ScalarMappable, influence: float) -> str:
    return to_hex(scale.to_rgba(np.array([influence]))[0])


def _layout(net: subnet.Subnet, area: float, width: float) -> dict[str, Any]:
    spots = placement.place(net, TEXT_SIZE, (width, area / width), "stress", 0)
    # On a page, y runs downwards.
    return {
        "size": spots.size.round(1).tolist(),
        "places": (spots.nodes * (1, -1)).round(1).tolist(),
        "labels": (spots.labels * (1, -1)).round(1).tolist(),
        "sides": (spots.sides * (1, -1)).tolist(),
    }


def _listed(rules: list[Any], places: set[int], most: int, words: Wording) -> dict[str, Any]:
    """The leading rules among `places`, as far as `rules` holds them."""
    top = [rules[place] for place in sorted(places)[:most] if place < len(rules)]
    rows = [
        {"label": rule.condition, "n": f"{rule.samples:,}", "mean": words.mean(rule.mean, rule.samples)}
        for rule in top
    ]
    first = f"The first {len(rows)} of " if 0 < len(rows) < len(places) else ""
    return {"heading": first + counted(len(places), "rule"), "rows": rows}


class _Panels:
    def __init__(self, de: DecisionEnsemble, words: Wording, net: subnet.Subnet) -> None:
        self._de, self._words = de, words
        self._nodes, self._levels = de.nodes.set_index("var"), de.levels
        drawn = {member: members[0] for members in net.nodes["members"] for member in members}
        self._rules_of: defaultdict[str, set[int]] = defaultdict(set)
        for rule, variables in enumerate(de.rule_variables):
            for var in drawn.keys() & variables:
                self._rules_of[drawn[var]].add(rule)
        self._pairs = list(largest_pairs(de).itertuples()) if np.isfinite(net.edges["pair"]).any() else []
        self._halves = {var: self._split(var, 2)[:2] for var in {*net.edges["x"], *net.edges["y"]}}

    def _name(self, var: str) -> str:
        return self._words.variable(self._nodes.at[var, "feature"], self._nodes.at[var, "level"])

    def _split(self, var: str, parts: int) -> list[Part]:
        feature = self._nodes.at[var, "feature"]
        if pd.isna(self._nodes.at[var, "level"]) and feature in self._words.data:
            return split_feature(feature, self._words, parts)
        has = np.asarray(self._de.variable_values(var), float) > 0.5
        return [("no", ~has), ("yes", has)]

    def of_node(self, node: Any) -> _Panel:
        words, name = self._words, self._name(node.var)
        facts = [
            f"It has {share(node.share)} of the importance. {self._influence(node)}",
            *self._meaning(node),
        ]
        if len(node.members) > 1:
            others = in_words([self._name(var) for var in node.members[1:]])
            facts.append(f"Its importance and rules include those of {others}, with the same signal.")
        return _Panel(name, facts, name, measured(self._split(node.var, 4), words), self._rules_of[node.var])

    def _influence(self, node: Any) -> str:
        outcome = self._words.outcome
        where = "at higher values" if pd.isna(node.level) else "at this level"
        moved = f"By its rules, {outcome.moved(bool(node.influence > 0))} {where}"
        return f"{moved} (influence {number(node.influence, True)})." if node.influence else ""

    def _meaning(self, node: Any) -> list[str]:
        """Sentences on the range of a node's level, and on the taxa that joined it."""
        data, levels, sentences = self._words.data, self._levels, []
        same = levels[(levels["feature"] == node.feature) & (levels["level"] == node.level)]
        for low, high in same[["low", "high"]].itertuples(index=False):
            bounds = [
                f"{word} {data.amount(node.feature, float(f'{cut:.4g}'))}"
                for word, cut in (("above", low), ("up to", high))
                if np.isfinite(cut)
            ]
            sentences += [f"{node.level} means {', '.join(bounds)}."] * bool(bounds)
        if (joined := self._de.new_features) is not None:
            members = joined["Feature"][
                (joined["newFeature"] == node.feature) & (joined["Feature"] != node.feature)
            ]
            if len(members):
                names = in_words([data.name(member) for member in members])
                sentences.append(f"Its rules include those of {names}; the data shown is its own.")
        return sentences

    def of_edge(self, edge: Any) -> _Panel:
        names = self._name(edge.x), self._name(edge.y)
        facts = [f"It has {share(edge.share)} of the importance of all edges."]
        if edge.association_sign < 0:
            facts.append(
                "The two go in opposite directions: their rules need more of one and less of the other."
            )
        if np.isfinite(edge.pair):
            pair = self._pairs[int(edge.pair)]
            features = " and ".join(map(self._words.data.name, (pair.x, pair.y)))
            facts.append(f"Supported interaction of {features}. {size_sentence(pair, self._words)}")
        else:
            facts.append("The two share a rule, but no interaction has been shown.")
        groups = measured(crossed(names, self._halves[edge.x], self._halves[edge.y]), self._words)
        return _Panel(
            " with ".join(names), facts, "Group", groups, self._rules_of[edge.x] & self._rules_of[edge.y]
        )
