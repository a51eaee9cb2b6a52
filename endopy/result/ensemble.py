"""The result: rules, their network, and what can be done with them."""

from __future__ import annotations

import html
import os
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from endopy._utils.errors import InputError
from endopy.data.containers import conform
from endopy.data.table import Table
from endopy.data.target import Target
from endopy.method.analysis import Network, renaming
from endopy.method.prepare import Prepared
from endopy.method.steps.sums import renamed, sum_features
from endopy.rules.bits import unpack
from endopy.rules.chunks import rule_bitsets
from endopy.rules.rows import index_rows
from endopy.rules.ruleset import Rules, RuleSet
from endopy.rules.text import conditions
from endopy.rules.variables import variable_values

if TYPE_CHECKING:
    import igraph
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_SHOWN = 5


@dataclass(eq=False, repr=False, kw_only=True)
class DecisionEnsemble:
    """Short rules and the network of their features, as `model2de` and `stability_selection` give them.

    Attributes
    ----------
    settings : dict
        The options that made it. `over_budget` counts the long rules whose pruning met the work budget.
    notes : list of str
        What the user should know about this result, and what to try if it is empty.
    alphas : DataFrame or None
        After stability selection, what other values of `alpha_error` would give.
    """

    prepared: Prepared
    kept: Rules
    measures: Mapping[str, np.ndarray]
    network: Network
    settings: dict[str, Any]
    notes: list[str]
    pruned: Rules | None = None
    selected: tuple[Rules, Mapping[str, np.ndarray]] | None = None
    alphas: pd.DataFrame | None = None

    @property
    def rules(self) -> pd.DataFrame:
        """`condition`, `len`, `support`, `err`, `pred`, `gain`, `imp` and `n`, by falling `imp * n`.

        After stability selection the numbers are means over the `inN` resamples that selected the rule, and
        the columns that end in `_sd` give their spread.
        """
        # A copy, since other tables follow the order of these rows, and users sort in place.
        return self._rules.copy()

    @property
    def nodes(self) -> pd.DataFrame:
        """`var`, `feature`, `level`, `importance` and `influence`, by falling importance."""
        return self.network.nodes

    @property
    def edges(self) -> pd.DataFrame:
        """`x`, `y`, `importance`, `influence` and `association_sign`, for the nodes that share a rule."""
        return self.network.edges

    @cached_property
    def features(self) -> pd.DataFrame:
        """`feature` and `importance`, summed over its levels."""
        return sum_features(self.nodes)

    @property
    def new_features(self) -> pd.DataFrame | None:
        """Which taxa joined which, if they were aggregated."""
        return self.network.new_features

    @cached_property
    def interactions(self) -> pd.DataFrame:
        """For each pair of features in the model's branches, the evidence that they interact."""
        from endopy.evidence import find_interactions

        return find_interactions(self.branches, self.y, task=self.task, groups=self.prepared.groups)

    @cached_property
    def graph(self) -> igraph.Graph:
        """The network, with the columns of `nodes` and `edges` as attributes."""
        import igraph

        number = pd.Index(self.nodes["var"])
        ends = np.column_stack([number.get_indexer(self.edges[end]) for end in "xy"])
        vertices = self.nodes.rename(columns={"var": "name"}).to_dict("list")
        edges = self.edges.drop(columns=["x", "y"]).to_dict("list")
        return igraph.Graph(len(number), ends.tolist(), vertex_attrs=vertices, edge_attrs=edges)

    @property
    def task(self) -> str:
        """Either "classification" or "regression"."""
        return "regression" if self.target.regression else "classification"

    @property
    def class_pos(self) -> Hashable | None:
        """The class that the rules explain."""
        return self.target.class_pos

    @property
    def target(self) -> Target:
        return self.prepared.target

    @property
    def target_name(self) -> str:
        return self.target.name

    @property
    def y(self) -> np.ndarray:
        return self.target.y

    @property
    def table(self) -> Table:
        return self.prepared.ruleset.table

    @property
    def branches(self) -> RuleSet:
        return self.prepared.branches

    @cached_property
    def levels(self) -> pd.DataFrame:
        """`feature` and `level` in their order. A discretized level holds the values with `low < x <= high`."""
        ruleset = self.prepared.ruleset
        rows = [
            (
                factor.name,
                level.label,
                *(
                    level[2:]
                    if column == level.column and column not in self.table.levels
                    else (np.nan, np.nan)
                ),
            )
            for column, factor in sorted(ruleset.factors.items())
            for level in factor.levels
        ]
        return pd.DataFrame(rows, columns=["feature", "level", "low", "high"])

    @cached_property
    def rule_variables(self) -> list[list[str]]:
        """For each row of `rules`, its nodes."""
        names = self.node_names[self.prepared.variables.of_test[self.kept.ids]].tolist()
        return [
            list(dict.fromkeys(names[start:stop])) for start, stop in pairwise(self.kept.offsets.tolist())
        ]

    def variable_values(self, var: str) -> np.ndarray:
        """A node's values on the rows of the data: 0 or 1 for a level."""
        variables = self.prepared.variables
        found = [*np.flatnonzero(variables.names == var), *np.flatnonzero(self.node_names == var)]
        if not found:
            raise InputError(
                f"{var!r} is no variable of this result. Take one from the column `var` of `nodes`."
            )
        return variable_values(self.prepared.ruleset, variables.all[found[0]])

    def matches(self, X: Any = None) -> pd.DataFrame:
        """Which rows pass which rules: a Boolean frame of rows by conditions. By default, for the training rows."""
        bits, table = self.rule_bits(X)
        return pd.DataFrame(unpack(bits, table.n_rows).T, table.index, self.rules["condition"])

    def rule_bits(self, X: Any = None) -> tuple[np.ndarray, Table]:
        """The bitset of each rule on `X`, and `X` as a table."""
        table = self.table if X is None else conform(X, self.table)
        used, local = np.unique(self.kept.ids, return_inverse=True)
        index = index_rows(
            replace(self.prepared.ruleset, table=table, tests=self.prepared.ruleset.tests.take(used))
        )
        return rule_bitsets(index, self.kept._replace(ids=local.astype(np.int32)), table.n_rows), table

    def predict(self, X: Any) -> np.ndarray:
        """Combine the rules into a label or a number for each row of `X`."""
        from endopy.result.prediction import predict

        return predict(self, X)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Combine the rules into the probability of `class_pos` for each row of `X`."""
        from endopy.result.prediction import predict_proba

        return predict_proba(self, X)

    def validate(self, X: Any, y: Any, *, groups: Any = None) -> pd.DataFrame:
        """Each rule's support and effect on a second cohort, with intervals, and whether it replicates."""
        from endopy.result.validation import validate

        return validate(self, X, y, groups=groups)

    def plot_features(self, **options: Any) -> Figure:
        """Draw importance and influence by feature. See `endopy.plot_features`."""
        from endopy.plots.features import plot_features

        return plot_features(self, **options)

    def plot_network(self, **options: Any) -> Axes:
        """Draw the network. See `endopy.plot_network`."""
        from endopy.plots.network import plot_network

        return plot_network(self, **options)

    def plot_interaction(self, x: str, y: str, **options: Any) -> Axes:
        """Draw the data behind a pair of features."""
        from endopy.plots.interaction import plot_interaction

        return plot_interaction(self, x, y, **options)

    def report(self, path: str | os.PathLike[str], **context: Any) -> Any:
        """Write one HTML file that works offline."""
        from endopy.report import write_report

        return write_report(self, path, **context)

    def to_endor(self) -> dict[str, pd.DataFrame]:
        """The tables of each step that ran, under endoR's names and in its notation."""
        from endopy.result.endor_tables import endor_tables

        return endor_tables(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the result, with its data, to a file that `endopy.load` reads."""
        from endopy.result.saved import save

        save(self, path)

    def __repr__(self) -> str:
        best = self._rule_table(_SHOWN)[["condition", "support", "pred", "imp", "n"]]
        table = [best.to_string(index=False, float_format="{:.3g}".format)] if len(best) else []
        return "\n".join([self._headline(), *table, *self.notes])

    def _repr_html_(self) -> str:
        tables = {"rules": self._rule_table(_SHOWN), "features": self.features, "edges": self.edges}
        parts = [f"<p><b>{html.escape(self._headline())}</b></p>"]
        parts += [f"<p>{html.escape(note)}</p>" for note in self.notes]
        for name, table in tables.items():
            if len(table):
                with pd.option_context("display.max_colwidth", None):
                    parts += [
                        f"<p>Leading {name}</p>",
                        table.head(_SHOWN).to_html(index=False, float_format="{:.3g}".format),
                    ]
        return "\n".join(parts)

    def _headline(self) -> str:
        what = self.target_name if self.target.regression else f"{self.target_name} = {self.class_pos}"
        stable = f" stable in {self.settings['times']} resamples" if "times" in self.settings else ""
        sizes = f"{self.kept.size:,} rules{stable}, {len(self.nodes):,} nodes, {len(self.edges):,} edges"
        return f"DecisionEnsemble for {what}, on {self.table.n_rows:,} rows: {sizes}"

    @cached_property
    def _rules(self) -> pd.DataFrame:
        return self._rule_table(self.kept.size)

    def _rule_table(self, most: int) -> pd.DataFrame:
        text = conditions(self.prepared.holding(self.kept.between(0, most)))
        numbers = {name: values[:most] for name, values in self.measures.items()}
        return pd.DataFrame({"condition": pd.Series(text, dtype=object), **numbers})

    @cached_property
    def node_names(self) -> np.ndarray:
        new = renaming(self.new_features)
        return np.array([renamed(variable, new).name for variable in self.prepared.variables.all], object)


class ClassEnsembles(dict[Hashable, DecisionEnsemble]):
    """A `DecisionEnsemble` for each class, by label."""

    def plot_features(self, **options: Any) -> Figure:
        """Draw the classes side by side."""
        from endopy.plots.classes import plot_classes

        return plot_classes(self, **options)

    def __repr__(self) -> str:
        return "\n\n".join(map(repr, self.values()))


def advice(prepared: Prepared, rules: Rules, network: Network, over_budget: int) -> list[str]:
    """What to tell the user about a result that is empty, or whose pruning was cut short."""
    notes = []
    if not rules.size:
        ways = "Check that the model is not constant and was fitted on this data"
        notes.append(
            f"No rule was found. {ways}{', or try discretize=False' * prepared.settings['discretize']}."
        )
    elif network.edges.empty:
        notes.append(
            "No rule joins two variables, so there is no edge. Try a lower max_decay, or filter=False."
        )
    if over_budget:
        notes.append(
            f"Pruning met its work budget on {over_budget:,} long rules. Each is within max_decay, though a "
            "shorter subset may exist."
        )
    return notes
