"""Stability selection from endoR's tables of resamples, which come without their data."""

from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from endopy._utils.rounding import significant
from endopy.api.selection import Votes
from endopy.method.analysis import Outcome, sum_network
from endopy.method.compat import Choices, choices
from endopy.method.options import Options, Selecting
from endopy.method.steps.score import Scored
from endopy.method.steps.taxa import read_lineages
from endopy.method.steps.terms import NodeTerms
from endopy.result.endor_tables import EDGE_COLUMNS, NODE_COLUMNS
from endopy.rules.ruleset import Rules
from endopy.rules.variables import Variable

_SUMMARY = ["condition", "inN", "len", "support", "err", "pred", "imp", "imp_sd", "n", "n_sd"]


class Spelling(NamedTuple):
    """How to read endoR's names `Feature__Level`, in which the level usually follows the last `__`.

    The `plain` names only look like that, as g__Blautia does. `labels` are the levels that hold `__` themselves.
    """

    plain: Set[str]
    labels: Iterable[str] = ()

    def variable(self, name: str) -> Variable:
        odd = (label for label in self.labels if name.endswith(f"__{label}"))
        level = max(odd, key=len, default=name.rpartition("__")[2])
        feature = name.removesuffix(level)[:-2]
        if name in self.plain or not (feature and level):
            return Variable(name, name, None, -1, -1)
        return Variable(name, feature, level, -1, -1)


class Pool:
    """The tables of all resamples, one below the other, with the `resample` of each row counted from 0.

    `pdecisions` is NaN for a resample whose target did not vary. `plain` and `labels` are those of a `Spelling`.
    """

    def __init__(
        self,
        pdecisions: Sequence[float] | np.ndarray,
        rules: pd.DataFrame,
        nodes_agg: pd.DataFrame,
        edges_agg: pd.DataFrame,
        plain: Sequence[str] = (),
        labels: Sequence[str] = (),
    ) -> None:
        rules = rules.iloc[
            np.lexsort([-significant((rules["imp"] * rules["n"]).to_numpy(float)), rules["resample"]])
        ]
        self.rules, self.nodes_agg, self.edges_agg = rules, nodes_agg, edges_agg
        self.spelling = Spelling(set(plain), labels)
        # Votes only asks which rules are the same, so each condition stands as a rule of one test.
        ids, distinct = pd.factorize(rules["condition"])
        self.conditions = np.asarray(distinct, object)
        n, *measures = (rules[name].to_numpy(float) for name in ("n", *Scored._fields[1:]))
        scored = Scored(Rules.of_lengths(ids, np.ones(len(ids), int), n), *measures)
        starts = np.searchsorted(rules["resample"], np.arange(len(pdecisions) + 1))
        self.outcomes = [
            None if np.isnan(pruned) else Outcome(scored.take(np.arange(*starts[i : i + 2])), int(pruned))
            for i, pruned in enumerate(pdecisions)
        ]

    @classmethod
    def of(cls, resamp: Sequence[Mapping[str, Any]]) -> "Pool":
        """From endoR's list of resamples."""
        tables = (stacked(resamp, name) for name in ("rules", "nodes_agg", "edges_agg"))
        return cls(np.hstack([own["pdecisions"] for own in resamp]), *tables)

    def select(
        self,
        alpha_error: float | None = None,
        pi_thr: float = Selecting.pi_thr,
        aggregate_taxa: bool | str = False,
        taxa: pd.DataFrame | None = None,
        compat: bool = False,
    ) -> dict[str, pd.DataFrame]:
        """The tables of endoR's `stabilitySelection`."""
        selecting = Selecting.given(choices(compat), alpha_error=alpha_error, pi_thr=pi_thr)
        alpha_error = selecting.alpha_error
        options = Options(compat=compat, aggregate_taxa=aggregate_taxa, selecting=selecting)
        votes = Votes.of(self.outcomes, pi_thr, alpha_error)
        selected, measures = votes.summary(alpha_error)
        conditions = self.conditions[selected.ids]
        lengths = [condition.count(" & ") + 1 for condition in conditions]
        summary = pd.DataFrame(measures | {"condition": conditions, "len": lengths})[_SUMMARY]
        summary = summary.sort_values(["inN", "imp"], ascending=False, ignore_index=True)
        stable = summary[summary["inN"] >= votes.needed]

        terms, names = self._terms(pd.Index(stable["condition"]), choices(compat))
        taxon_names = list(read_lineages(taxa, None)) if aggregate_taxa else []
        spelling = self.spelling._replace(plain={*self.spelling.plain, *taxon_names})
        variables = [spelling.variable(name) for name in (*names, *taxon_names)]
        network = sum_network(terms, (stable["imp"] * stable["n"]).to_numpy(), variables, options, taxa)
        parameters = {
            "pi_thr": pi_thr * len(self.outcomes),
            "alpha_error": alpha_error,
            "q": votes.q(alpha_error),
        }
        cast = self.rules[self.rules.groupby("resample").cumcount() <= votes.rank.max(initial=-1)]
        tables = {
            "parameters": pd.DataFrame([parameters]),
            "rules_agg": cast[["len", "support", "err", "condition", "pred", "imp", "n"]].astype(
                {"condition": object}
            ),
            "rules_summary": summary,
            "nodes": network.nodes[NODE_COLUMNS],
            "edges": network.edges[EDGE_COLUMNS],
        }
        return tables if network.new_features is None else tables | {"newFeatures": network.new_features}

    def _terms(self, stable: pd.Index, chosen: Choices) -> tuple[NodeTerms, list[str]]:
        """The node terms of the stable rules, with shares in place of counts of rows, and their variables."""
        nodes = self.nodes_agg[self.nodes_agg["condition"].isin(stable)]
        nodes = nodes.assign(rule=stable.get_indexer(nodes["condition"])).sort_values(["resample", "rule"])
        variable, names = pd.factorize(nodes["var"].astype(object))
        tests = np.ones(len(nodes), int)
        if chosen.edges_between_tests:
            # t tests on one variable give t (t - 1) / 2 edges from it to itself.
            edges = self.edges_agg[self.edges_agg["condition"].isin(stable)].astype(object)
            loops = edges[edges["x"] == edges["y"]].value_counts(["resample", "condition", "x"]).to_dict()
            counts = [
                loops.get(key, 0)
                for key in zip(nodes["resample"], nodes["condition"], nodes["var"], strict=True)
            ]
            tests = np.ceil(np.sqrt(2 * np.array(counts, float))).astype(int).clip(1)
        own = nodes.assign(importance=nodes["importance"].clip(0))
        keys = [own[name].to_numpy(np.int64) for name in ("resample", "rule")]
        numbers = ("d", "importance", "influence", "support", "pred", "s.rm", "pred.rm")
        # The variables of one set of levels stand side by side.
        feature = np.array([self.spelling.variable(name).feature for name in names], object)[variable]
        sets = nodes.groupby([*keys, feature if not chosen.endor_method else variable], sort=False)["rule"]
        levels = sets.transform("size").to_numpy(), sets.cumcount(ascending=False).to_numpy()
        terms = NodeTerms._make(
            [*keys, variable, tests, *(own[name].to_numpy(float) for name in numbers), *levels]
        )
        return terms, list(names)


def stacked(resamp: Sequence[Mapping[str, Any]], name: str) -> pd.DataFrame:
    """One table of every resample, one below the other."""
    return pd.concat([own[name].assign(resample=i) for i, own in enumerate(resamp)], ignore_index=True)
