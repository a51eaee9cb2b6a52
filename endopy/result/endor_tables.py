"""A result as endoR would give it: its names for the tables, and its notation for the rules."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from endopy.method.analysis import alone, score_all_rows
from endopy.method.compat import Choices
from endopy.method.origin import ATTRIBUTE, Origin
from endopy.method.prepare import Prepared
from endopy.method.steps.measure import RowSums, measure_weighted
from endopy.method.steps.score import Scored, ranking
from endopy.method.steps.terms import EdgeTerms, NodeTerms, edge_terms, node_terms
from endopy.result.content import Content, Resamples
from endopy.rules.notation import write_over_variables, written_lengths
from endopy.rules.ruleset import Rules, RuleSet
from endopy.rules.variables import Variables, column_values

FEATURES = "features"
"""The key in the `attrs` of `nodes_agg` for each variable's feature, since a taxon's own name may hold `__`."""

NODE_COLUMNS = ["var", "importance", "influence"]
EDGE_COLUMNS = ["x", "y", "importance", "influence", "association_sign"]
_MEASURED = ["condition", "len", "support", "err", "pred", "n"]
_OF_TERMS = [
    "var",
    "x",
    "y",
    "condition",
    "imp",
    "n",
    "resample",
    "d",
    "d.x",
    "d.y",
    "importance",
    "influence",
]


def endor_tables(de: Content) -> dict[str, pd.DataFrame]:
    """See `DecisionEnsemble.to_endor`."""
    prepared, options = de.prepared, de.options
    tables = {"data": dummy_data(prepared.branches, prepared.ruleset)}
    final = rule_table(prepared.holding(de.kept), de.measures)
    if not options.light:
        tables["exec"] = rule_table(prepared.unpruned)
    if de.selected is not None:
        assert options.selecting and options.drawing
        tables["rules_summary"] = rule_table(prepared.holding(de.selected[0]), de.selected[1])
        parameters = {
            "pi_thr": options.selecting.pi_thr * options.drawing.times,
            "alpha_error": options.selecting.alpha_error,
            "q": de.derived["q"],
        }
        tables["parameters"] = pd.DataFrame([parameters])
    else:
        assert options.scoring
        if de.pruned is not None:
            tables |= _stages(prepared, de.pruned, options.scoring.prune)
        tables["rules_filtered" if options.scoring.filter else "rules_imp"] = final
    tables["nodes"] = de.network.nodes[NODE_COLUMNS].copy()
    edges = de.network.edges[EDGE_COLUMNS]
    tables["edges"] = edges.assign(d_assoc=np.sign(edges["association_sign"]).astype(int))
    if de.network.terms is not None:
        tables |= _terms(de, de.network.terms, final)
        _name_features(tables["nodes_agg"], prepared, de.network.nodes[["var", "feature"]].to_numpy())
    if de.network.new_features is not None:
        tables["newFeatures"] = de.network.new_features.copy()
    return tables


def runs_tables(runs: Resamples) -> dict[str, Any]:
    """See `Runs.to_endor`."""
    prepared = runs.prepared
    return {
        "partitions": runs.partitions,
        "exec": rule_table(prepared.unpruned),
        "data": dummy_data(prepared.branches, prepared.ruleset),
        "resamp": resample_tables(runs),
    }


def resample_tables(runs: Resamples) -> list[dict[str, Any]]:
    """The tables of each resample that has run. One whose target does not vary has NaN for `pdecisions`."""
    prepared, target, variables = runs.prepared, runs.prepared.target, runs.prepared.variables
    resamples, sums = [], RowSums.of(target)
    for number, outcome in sorted(runs.outcomes.items()):
        scored = outcome.scored if outcome else Scored.join([])
        weights = runs.copies[number] * prepared.weights_once_drawn
        measurer = partial(measure_weighted, prepared.index, sums, weights[None])
        samples = alone(weights, scored.rules, target.regression, measurer)
        terms = node_terms(samples, prepared.holding(scored.rules), variables, prepared.choices)
        rules = rule_table(prepared.holding(scored.rules), scored.columns(), variables)
        tables = _term_tables(terms, rules, variables.names, prepared.choices)
        used = [variables.all[i] for i in np.unique(terms.variable).tolist()]
        _name_features(tables["nodes_agg"], prepared, [(own.name, own.feature) for own in used])
        resamples.append({"pdecisions": outcome.pruned if outcome else np.nan, "rules": rules, **tables})
    return resamples


def _name_features(nodes_agg: pd.DataFrame, prepared: Prepared, features: Iterable[tuple[str, str]]) -> None:
    """In endoR's method, rules that were given are on columns of levels, whose names alone tell their features."""
    if prepared.options.model is not None or not prepared.choices.endor_method:
        nodes_agg.attrs[FEATURES] = dict(features)


def rule_table(
    ruleset: RuleSet, columns: Mapping[str, np.ndarray] | None = None, variables: Variables | None = None
) -> pd.DataFrame:
    """`condition` in endoR's notation, and `columns`, or else `n`."""
    condition = pd.Series(write_over_variables(ruleset, variables or Variables(ruleset)), dtype=object)
    table = pd.DataFrame({"condition": condition, **(columns or {"n": ruleset.rules.n})})
    return table.assign(len=written_lengths(ruleset, ruleset.factors)) if columns else table


def stable_rules(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """The rows of a selection's `rules_summary` that enough resamples selected."""
    summary = tables["rules_summary"]
    return summary[summary["inN"] >= tables["parameters"]["pi_thr"][0] - 1e-9]


def dummy_data(branches: RuleSet, ruleset: RuleSet) -> pd.DataFrame:
    """The columns that `X[,j]` counts in `ruleset`, which came from `branches`. A missing cell is NaN."""
    table, columns = ruleset.table, {}
    for variable in Variables(ruleset).all:
        values = column_values(ruleset, variable)
        columns[variable.name] = values if isinstance(table.cells, np.ndarray) else _sparse(values)
    frame = pd.DataFrame(columns, index=table.index)
    frame.attrs[ATTRIBUTE] = Origin.of(branches, ruleset)
    return frame


def _sparse(values: np.ndarray) -> pd.arrays.SparseArray:
    return pd.arrays.SparseArray(values, fill_value=np.nan if np.isnan(values).mean() > 0.5 else 0.0)


def _stages(prepared: Prepared, pruned: Rules, prune: bool) -> dict[str, pd.DataFrame]:
    original, scored = (
        score_all_rows(prepared, own)[0] for own in (prepared.unpruned, prepared.holding(pruned))
    )
    tables = {
        "rules_ori": rule_table(replace(prepared.unpruned, rules=original.rules), original.columns())[
            _MEASURED
        ]
    }
    table = rule_table(prepared.holding(scored.rules), scored.columns())
    if prune:
        tables["rules_pruned"] = table[_MEASURED]
    order = ranking(scored.rules, scored.imp * scored.rules.n)
    return tables | {"rules_imp": table.iloc[order].reset_index(drop=True)}


def _terms(de: Content, terms: NodeTerms, rules: pd.DataFrame) -> dict[str, pd.DataFrame]:
    if de.selected is None:
        return _term_tables(terms, rules, de.node_names, de.prepared.choices)
    # A rule's own measures are means over resamples here, so the columns that follow from them are left out.
    tables = _term_tables(terms, rules, de.node_names, de.prepared.choices, resample=True)
    return {name: table.loc[:, table.columns.isin(_OF_TERMS)] for name, table in tables.items()}


def _term_tables(
    terms: NodeTerms, rules: pd.DataFrame, names: np.ndarray, choices: Choices, resample: bool = False
) -> dict[str, pd.DataFrame]:
    """`nodes_agg` and `edges_agg`. A name with "rm" is that of a measure of the rule without the variable."""
    labels = np.array([f"decision{number + 1}" for number in range(len(rules))], object)
    of_rule = {name: rules[name].to_numpy() for name in ("condition", "support", "err", "pred", "imp", "n")}
    support, pred = of_rule["support"][terms.rule], of_rule["pred"][terms.rule]
    pred_rm, s_rm = pred + terms.mean_without - terms.mean, support * terms.rows_without / terms.rows

    def shared(term: np.ndarray | slice) -> dict[str, np.ndarray]:
        rule = terms.rule[term]
        columns = {"ruleID": labels[rule], **{name: values[rule] for name, values in of_rule.items()}}
        return columns | ({"resample": terms.sample[term]} if resample else {})

    nodes = {"var": names[terms.variable], **shared(slice(None)), "pred.rm": pred_rm, "s.rm": s_rm}
    nodes |= {"err.rm": nodes["err"] + terms.importance, "d": terms.direction}
    nodes |= {"importance": terms.importance, "influence": terms.influence}

    edges = EdgeTerms(*map(np.concatenate, zip(*edge_terms(terms, choices), strict=True)))
    known = pd.Index((terms.sample * len(rules) + terms.rule) * len(names) + terms.variable)
    owner = (edges.sample * len(rules) + edges.rule) * len(names)
    x, y = (known.get_indexer(owner + end) for end in (edges.x, edges.y))
    pairs = {"x": names[edges.x], "y": names[edges.y], **shared(x)}
    for end, term in ("x", x), ("y", y):
        own = {"importance": terms.importance, "predRm": pred_rm, "sRm": s_rm, "d": terms.direction}
        pairs |= {f"{name}.{end}": values[term] for name, values in own.items()}
    total = pred_rm[x] * s_rm[x] + pred_rm[y] * s_rm[y] - pred[x] * support[x]
    pairs |= {"predRm.xy": total / (s_rm[x] + s_rm[y] - support[x])}
    pairs |= {"importance": edges.importance, "influence": edges.influence}
    return {"nodes_agg": _frame(nodes), "edges_agg": _frame(pairs)}


def _frame(columns: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """Text stays as Python objects, which spares pandas a copy of every string."""
    return pd.DataFrame(
        {name: pd.Series(own, dtype=object) if own.dtype == object else own for name, own in columns.items()},
        copy=False,
    )
