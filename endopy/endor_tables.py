"""A result as endoR would give it: its names for the tables, and its notation for the rules."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from endopy.analysis import renaming
from endopy.ensemble import DecisionEnsemble
from endopy.prepare import Prepared
from endopy.rules.notation import write_tests
from endopy.rules.ruleset import Rules
from endopy.rules.text import join_tests
from endopy.rules.variables import variable_values
from endopy.steps.network import NodeTerms, edge_terms
from endopy.steps.sample import Sample
from endopy.steps.score import ranking, score
from endopy.steps.sums import renamed

_MEASURED = ["condition", "len", "support", "err", "pred", "n"]


def endor_tables(de: DecisionEnsemble) -> dict[str, pd.DataFrame]:
    """See `DecisionEnsemble.to_endor`."""
    prepared, settings = de.prepared, de.settings
    tables = {"data": dummy_data(prepared)}
    final = rule_table(prepared, de.kept, de.measures)
    if not settings["light"]:
        tables["exec"] = rule_table(prepared, prepared.ruleset.rules)
    if de.selected is not None:
        tables["rules_summary"] = rule_table(prepared, *de.selected)
        parameters = {
            "pi_thr": settings["pi_thr"] * settings["times"],
            "alpha_error": settings["alpha_error"],
            "q": settings["q"],
        }
        tables["parameters"] = pd.DataFrame([parameters])
    else:
        if de.pruned is not None:
            tables |= _stages(prepared, de.pruned)
        tables["rules_filtered" if settings["filter"] else "rules_imp"] = final
    tables["nodes"] = de.nodes[["var", "importance", "influence"]].copy()
    edges = de.edges[["x", "y", "importance", "influence", "association_sign"]]
    tables["edges"] = edges.assign(d_assoc=np.sign(edges["association_sign"]).astype(int))
    if de.network.terms is not None:
        tables |= _terms(de, de.network.terms, final)
    if de.new_features is not None:
        tables["newFeatures"] = de.new_features.copy()
    return tables


def rule_table(
    prepared: Prepared, rules: Rules, columns: Mapping[str, np.ndarray] | None = None
) -> pd.DataFrame:
    """`condition` in endoR's notation, and `columns`, or else `n`."""
    used, local = np.unique(rules.ids, return_inverse=True)
    text = write_tests(prepared.ruleset.tests.take(used), prepared.variables.of_test[used])
    condition = pd.Series(join_tests(rules._replace(ids=local), text), dtype=object)
    return pd.DataFrame({"condition": condition, **(columns or {"n": rules.n})})


def dummy_data(prepared: Prepared) -> pd.DataFrame:
    """The columns that `X[,j]` counts. A cell that the model sees as missing is NaN."""
    ruleset = prepared.ruleset
    table, columns = ruleset.table, {}
    for variable in prepared.variables.all:
        values = (
            variable_values(ruleset, variable) if variable.number >= 0 else table.routed([variable.column])[0]
        )
        columns[variable.name] = values if isinstance(table.cells, np.ndarray) else _sparse(values)
    return pd.DataFrame(columns, index=table.index)


def _sparse(values: np.ndarray) -> pd.arrays.SparseArray:
    return pd.arrays.SparseArray(values, fill_value=np.nan if np.isnan(values).mean() > 0.5 else 0.0)


def _stages(prepared: Prepared, pruned: Rules) -> dict[str, pd.DataFrame]:
    sample = Sample(prepared.index, prepared.target.y, prepared.target.regression)
    original, scored = score(sample, prepared.ruleset.rules), score(sample, pruned)
    tables = {"rules_ori": rule_table(prepared, original.rules, original.columns())[_MEASURED]}
    table = rule_table(prepared, scored.rules, scored.columns())
    if prepared.settings["prune"]:
        tables["rules_pruned"] = table[_MEASURED]
    order = ranking(scored.rules, scored.imp * scored.rules.n)
    return tables | {"rules_imp": table.iloc[order].reset_index(drop=True)}


def _terms(de: DecisionEnsemble, nodes: NodeTerms, rules: pd.DataFrame) -> dict[str, pd.DataFrame]:
    new = renaming(de.new_features)
    names = np.array([renamed(variable, new).name for variable in de.prepared.variables.all], object)

    def table(sample: np.ndarray, rule: np.ndarray, **columns: np.ndarray) -> pd.DataFrame:
        frame = rules[["condition", "imp", "n"]].iloc[rule].reset_index(drop=True).assign(**columns)
        return frame.assign(resample=sample) if de.selected is not None else frame

    edges = [
        table(
            part.sample,
            part.rule,
            x=names[part.x],
            y=names[part.y],
            importance=part.importance,
            influence=part.influence,
            **{"d.x": part.x_direction, "d.y": part.y_direction},
        )
        for part in edge_terms(nodes, de.prepared.choices)
    ]
    own = {"var": names[nodes.variable], "importance": nodes.importance, "influence": nodes.influence}
    return {
        "nodes_agg": table(nodes.sample, nodes.rule, **own, d=nodes.direction),
        "edges_agg": pd.concat(edges, ignore_index=True),
    }
