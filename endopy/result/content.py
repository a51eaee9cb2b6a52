"""What a result and a set of resamples hold. Users meet them through `DecisionEnsemble` and `Runs`."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from endopy._utils.phrases import listed
from endopy.data.containers import conform
from endopy.data.table import Table
from endopy.data.target import Target
from endopy.evidence.covariates import read_covariates
from endopy.method.analysis import Network, Outcome, renaming
from endopy.method.options import Options, Running
from endopy.method.prepare import Prepared
from endopy.method.steps.sums import renamed, sum_features
from endopy.result.rates import with_rates
from endopy.rules.chunks import rule_bitsets
from endopy.rules.rows import index_rows
from endopy.rules.ruleset import Rules, RuleSet
from endopy.rules.text import conditions

if TYPE_CHECKING:
    from endopy.evidence.interactions.frame import Interactions


@dataclass(eq=False, repr=False, kw_only=True)
class Content:
    """The rules that were `kept`, with their `measures` and `network`, and all that they were made from.

    One run also has the rules as they were `pruned`. Stability selection has those that some resample `selected`,
    and the table of `alphas`. `derived` holds numbers that followed from the options, such as `q`. `running` says
    how to work on what is computed later.
    """

    prepared: Prepared
    options: Options
    kept: Rules
    measures: Mapping[str, np.ndarray]
    network: Network
    notes: list[str]
    pruned: Rules | None = None
    selected: tuple[Rules, Mapping[str, np.ndarray]] | None = None
    derived: Mapping[str, Any] = field(default_factory=dict)
    alphas: pd.DataFrame | None = None
    running: Running = field(default_factory=Running)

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

    @property
    def associations(self) -> pd.DataFrame:
        return self.prepared.associations.table

    @cached_property
    def pairs(self) -> "Interactions":
        from endopy.evidence import find_interactions

        prepared = self.prepared
        screened = len(prepared.tested.table) if prepared.tested else 0
        return find_interactions(
            self.branches, self.target, prepared.design, self.options.level, self.running.workers(), screened
        )

    @cached_property
    def interactions(self) -> pd.DataFrame:
        return self.pairs.table

    @cached_property
    def rules(self) -> pd.DataFrame:
        return self.leading_rules(self.kept.size)

    def leading_rules(self, most: int) -> pd.DataFrame:
        rules = self.kept.between(0, most)
        text = conditions(self.prepared.holding(rules), plain=self.options.choices.endor_method)
        numbers = {name: values[:most] for name, values in self.measures.items()}
        if self.target.ratio:
            numbers = with_rates(
                numbers, self.target, self.prepared.design.groups, self.rule_bits(None, rules)[0]
            )
        return pd.DataFrame({"condition": pd.Series(text, dtype=object), **numbers})

    @cached_property
    def features(self) -> pd.DataFrame:
        """The features of the nodes and, with no importance, the supported ones that are in no rule."""
        features = sum_features(self.network.nodes)
        if not self.options.tested:
            return features
        new = renaming(self.network.new_features)
        shown = {*features["feature"]}
        others = [
            name
            for name in dict.fromkeys(new.get(own, own) for own in self.prepared.supported)
            if name not in shown
        ]
        names = pd.Series([*features["feature"], *others], dtype=object)
        return pd.DataFrame(
            {"feature": names, "importance": np.pad(features["importance"].to_numpy(), (0, len(others)))}
        )

    @cached_property
    def node_names(self) -> np.ndarray:
        """Each variable's node, which has another name where taxa were aggregated."""
        new = renaming(self.network.new_features)
        return np.array([renamed(variable, new).name for variable in self.prepared.variables.all], object)

    def rule_bits(self, X: Any = None, rules: Rules | None = None) -> tuple[np.ndarray, Table]:
        """The bitset of each rule on `X`, and `X` as a table. By default, of the kept rules on the training rows."""
        table, rules = self.table if X is None else conform(X, self.table), rules or self.kept
        used, local = np.unique(rules.ids, return_inverse=True)
        ruleset = self.prepared.ruleset
        index = index_rows(replace(ruleset, table=table, tests=ruleset.tests.take(used)))
        return rule_bitsets(index, rules._replace(ids=local.astype(np.int32)), table.n_rows), table

    def settings(self) -> dict[str, Any]:
        """The options under their public names, with the numbers that followed from them."""
        return self.options.settings() | dict(self.derived)


@dataclass(eq=False, repr=False)
class Resamples:
    """Resample i holds row r `copies[i, r]` times. One whose target does not vary has None for its outcome."""

    prepared: Prepared
    options: Options
    copies: np.ndarray
    outcomes: dict[int, Outcome | None] = field(default_factory=dict)
    running: Running = field(default_factory=Running)

    @property
    def partitions(self) -> list[np.ndarray]:
        return [np.repeat(np.arange(len(copies)), copies) for copies in self.copies]


def left_out(prepared: Prepared) -> list[str]:
    """A note on the rows that lack a covariate, if there are any."""
    values = [each.values for each in read_covariates(prepared.branches, prepared.design).values()]
    lacking, rows = int(np.isnan(values).any(axis=0).sum()), len(prepared.target.y)
    return [f"The tests leave out {lacking:,} of the {rows:,} rows, for lack of a covariate."] * bool(lacking)


def advice(prepared: Prepared, rules: Rules, network: Network, unstable_at: float | None = None) -> list[str]:
    """What to tell the user about a result that is empty, or that does not show all that was found.

    `unstable_at` is the `alpha_error` of a selection in which resamples chose rules, but none often enough.
    """
    options, notes = prepared.options, left_out(prepared)
    found = prepared.supported if options.tested else []
    if options.tested and not found:
        return [
            f"No feature is supported at a false discovery rate of {options.level:.0%}. {prepared.associations.power}"
        ]
    if unstable_at is not None:
        notes.append(
            f"No rule is stable at alpha_error={unstable_at:g}. See what a higher one gives with evaluate_alpha."
        )
    elif not rules.size and found and prepared.branches.rules.size:
        notes.append("No rule of the model on the supported features holds beyond chance.")
    elif not rules.size:
        other = ", or try discretize=False" * bool(options.preparing.discretize)
        notes.append(
            f"No rule was found. Check that the model is not constant and was fitted on this data{other}."
        )
    elif network.edges.empty:
        notes.append("No rule joins two variables, so there is no edge.")
    in_rules = {
        prepared.variables.all[i].feature for i in np.unique(prepared.variables.of_test[rules.ids]).tolist()
    }
    if unseen := [name for name in found if name not in in_rules]:
        notes.append(f"In no rule, though supported (see associations): {listed(unseen)}.")
    if options.format_1:
        notes.append(
            "This analysis was begun with endopy 0.1, whose method does not test features, so its rules may hold "
            "noise. Run it anew for tested findings."
        )
    return notes
