"""What a result and a set of resamples hold. Users meet them through `DecisionEnsemble` and `Runs`."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from endopy.data.containers import conform
from endopy.data.design import Design
from endopy.data.table import Table
from endopy.data.target import Target
from endopy.method.analysis import Network, Outcome, renaming
from endopy.method.options import Options
from endopy.method.prepare import Prepared
from endopy.method.steps.sums import renamed
from endopy.rules.chunks import rule_bitsets
from endopy.rules.rows import index_rows
from endopy.rules.ruleset import Rules, RuleSet
from endopy.rules.text import conditions

if TYPE_CHECKING:
    from endopy.evidence.interactions.frame import Interactions


@dataclass(eq=False, repr=False, kw_only=True)
class Content:
    """The rules that were `kept`, with their `measures` and `network`, and all that they were made from.

    One run also has the rules as they were `pruned`. Stability selection has those that some resample
    `selected`, how many each resample selects (`q`), and the table of `alphas`.
    """

    prepared: Prepared
    options: Options
    kept: Rules
    measures: Mapping[str, np.ndarray]
    network: Network
    notes: list[str]
    over_budget: int = 0
    pruned: Rules | None = None
    selected: tuple[Rules, Mapping[str, np.ndarray]] | None = None
    q: float | None = None
    alphas: pd.DataFrame | None = None

    @property
    def target(self) -> Target:
        return self.prepared.target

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
    def pairs(self) -> "Interactions":
        from endopy.evidence import find_interactions

        return find_interactions(self.branches, self.target, Design(self.prepared.groups), 0.1)

    @cached_property
    def interactions(self) -> pd.DataFrame:
        return self.pairs.table

    @cached_property
    def rules(self) -> pd.DataFrame:
        return self.leading_rules(self.kept.size)

    def leading_rules(self, most: int) -> pd.DataFrame:
        text = conditions(self.prepared.holding(self.kept.between(0, most)))
        numbers = {name: values[:most] for name, values in self.measures.items()}
        return pd.DataFrame({"condition": pd.Series(text, dtype=object), **numbers})

    @cached_property
    def node_names(self) -> np.ndarray:
        """Each variable's node, which has another name where taxa were aggregated."""
        new = renaming(self.network.new_features)
        return np.array([renamed(variable, new).name for variable in self.prepared.variables.all], object)

    def rule_bits(self, X: Any = None) -> tuple[np.ndarray, Table]:
        """The bitset of each rule on `X`, and `X` as a table. By default, for the training rows."""
        table = self.table if X is None else conform(X, self.table)
        used, local = np.unique(self.kept.ids, return_inverse=True)
        ruleset = self.prepared.ruleset
        index = index_rows(replace(ruleset, table=table, tests=ruleset.tests.take(used)))
        return rule_bitsets(index, self.kept._replace(ids=local.astype(np.int32)), table.n_rows), table

    def settings(self) -> dict[str, Any]:
        """The options under their public names, with the numbers that followed from them."""
        return (
            self.options.settings()
            | ({} if self.q is None else {"q": self.q})
            | {"over_budget": self.over_budget}
        )


@dataclass(eq=False, repr=False)
class Resamples:
    """Resample i holds row r `copies[i, r]` times. One whose target does not vary has None for its outcome."""

    prepared: Prepared
    options: Options
    copies: np.ndarray
    outcomes: dict[int, Outcome | None] = field(default_factory=dict)

    @property
    def partitions(self) -> list[np.ndarray]:
        return [np.repeat(np.arange(len(copies)), copies) for copies in self.copies]


def advice(prepared: Prepared, rules: Rules, network: Network, over_budget: int) -> list[str]:
    """What to tell the user about a result that is empty, or whose pruning was cut short."""
    notes = []
    if not rules.size:
        ways = "Check that the model is not constant and was fitted on this data"
        notes.append(
            f"No rule was found. {ways}{', or try discretize=False' * prepared.options.preparing.discretize}."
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
