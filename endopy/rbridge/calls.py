"""The Python side of the R package: each of endoR's functions, on R's arguments and in its layout."""

from collections.abc import Callable
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

import endopy
from endopy.api.stepwise.levels import Splits
from endopy.api.stepwise.reading import as_written
from endopy.method.analysis import Network
from endopy.method.compat import choices
from endopy.method.options import Drawing
from endopy.rbridge import findings
from endopy.rbridge.arguments import python_arguments
from endopy.rbridge.carried import Answer, about, saved_plan, to_bytes
from endopy.rbridge.cluster import Worker
from endopy.rbridge.layout import in_r_types
from endopy.rbridge.pooled import Pool, Spelling
from endopy.rbridge.wording import in_r_words
from endopy.result.content import advice, left_out
from endopy.result.endor_tables import (
    FEATURES,
    dummy_data,
    endor_tables,
    resample_tables,
    rule_table,
    stable_rules,
)
from endopy.result.ensemble import DecisionEnsemble
from endopy.result.matches import covered
from endopy.result.runs import Runs
from endopy.rformat.write import dumps, loads, named
from endopy.rules.chunks import rule_bitsets
from endopy.rules.rows import index_rows

_CALLS: dict[str, Callable[..., Any]] = {}
_LEVEL_TABLES = ("data", "data_ctg", "data_dummy")
_ORDER = (
    *("data", "exec", "rules_ori", "rules_pruned", "rules_imp", "rules_filtered", "n_decisions", "rules"),
    *("newFeatures", "nodes", "edges", "nodes_agg", "edges_agg"),
)
_worker: list[Worker] = []


def call(name: str, serialized: Any, origin: Any = None, predict: Any = None) -> list[Any]:
    """Run the function of this name on R's serialized arguments.

    It gives the serialized answer, which holds a `value` or an `error`; the saved analysis; and what a table of
    levels in the value remembers (see `method.origin`). R hands that back as the `origin` of a later call's `data`.
    """
    try:
        arguments = python_arguments(loads(serialized), predict)
        if origin is not None:
            arguments["data"].attrs = origin.attrs
        answer = _CALLS[name](**arguments)
        value, known, saved, notes = answer if isinstance(answer, Answer) else Answer(answer)
        packed = dumps({"value": value, "about": known, "notes": np.array([*map(in_r_words, notes)], object)})
    except (endopy.EndopyError, OSError) as error:
        return [bytearray(dumps({"error": in_r_words(str(error))})), None, None]
    tables = [value[own] for own in _LEVEL_TABLES if own in value] if isinstance(value, dict) else []
    remembered = next((SimpleNamespace(attrs=table.attrs) for table in tables if table.attrs), None)
    return [bytearray(packed), bytearray(saved) or None, remembered]


def _called(function: Callable[..., Any]) -> Callable[..., Any]:
    _CALLS[function.__name__] = function
    return function


@_called
def model2de(light: bool = False, **options: Any) -> Any:
    de = endopy.model2de(**options)
    if light:
        assert de._content.pruned is not None
        tables = _last_tables(de)
        tables |= {
            "n_decisions": de._content.pruned.size,
            "rules": tables.pop("rules_filtered" if de.settings["filter"] else "rules_imp"),
        }
    else:
        tables = de.to_endor()
    return _described(in_r_types({name: tables[name] for name in _ORDER if name in tables}), de, options)


@_called
def endor_drawing(**given: Any) -> Any:
    """`times` and `p` with endoR's defaults, for R to draw endoR's resamples."""
    drawing = Drawing.given(choices(True), **{"times": None, "p": None} | given)
    return {"times": drawing.times, "p": drawing.p}


@_called
def model2de_resampling(**options: Any) -> Any:
    runs = endopy.model2de_resampling(**options)
    return _described(_plan(runs) | {"resamp": resample_tables(runs._content)}, runs, options)


@_called
def pre_cluster(**options: Any) -> Any:
    runs = endopy.pre_cluster(**options)
    return _described(_plan(runs), runs, options)


@_called
def start_worker(**options: Any) -> Any:
    _worker[:] = [worker := Worker(**options)]
    return Answer([], about(worker.plan), saved_plan(worker.plan))


@_called
def run_resample(partitions: list[np.ndarray]) -> Any:
    tables, carries = _worker[0].run(*partitions)
    return {"tables": tables, "carries": carries}


@_called
def stability_selection(pool: dict[str, Any], alphas: Any = (None,), data: Any = None, **options: Any) -> Any:
    """A selection for each alpha and, given `data`, how many rules each keeps and how many rows they cover."""
    resamples, alphas = Pool(**pool), np.ravel(alphas)
    selections = [resamples.select(alpha, **options) for alpha in alphas.tolist()]
    counts = []
    for alpha, tables in zip(alphas.tolist(), selections, strict=True) if data is not None else ():
        stable = as_written(stable_rules(tables), data, choices(options["compat"]))
        bits = rule_bitsets(index_rows(stable), stable.rules, stable.table.n_rows)
        counts.append((alpha, stable.rules.size, covered(bits, stable.table.n_rows).sum()))
    summary = pd.DataFrame(counts, columns=["alpha", "n_dec", "n_samp"], dtype=float)
    return {"selections": list(map(in_r_types, selections)), "summary_table": summary}


@_called
def get_network(**options: Any) -> Any:
    de = endopy.get_network(**options)
    tables = _last_tables(de)
    names = pd.DataFrame(
        {"varN": tables["data"].columns, "var": (np.arange(tables["data"].shape[1]) + 1).astype(str)}
    )
    kept: dict[str, Any] = {
        name: tables[name]
        for name in ("newFeatures", "nodes_agg", "nodes", "edges", "edges_agg")
        if name in tables
    }
    return _described(in_r_types({"featNames": names, **kept}), de, options)


@_called
def get_decisions_metrics(rules: pd.DataFrame, **options: Any) -> Any:
    return endopy.get_decisions_metrics(rules[["condition"]], **options)


@_called
def discretize_decisions(split_v: dict[str, Any] | None = None, **options: Any) -> Any:
    medians = None
    if split_v is not None:
        names = {str(j): name for j, name in enumerate(options["data"].columns, 1)}
        medians = {
            names.get(j, j): {level: float(m[0]) for level, m in own.items()} for j, own in split_v.items()
        }
    return endopy.discretize_decisions(**options, split_v=medians)._asdict()


@_called
def decisions2full_dummy(**options: Any) -> Any:
    return endopy.decisions2full_dummy(**options)._asdict()


@_called
def discretize_data(data: pd.DataFrame, features: np.ndarray | None = None, **options: Any) -> Any:
    wanted = features if features is None or features.dtype == object else features.astype(int) - 1
    splits = endopy.discretize_data(data, features=wanted, return_split=True, **options)
    assert isinstance(splits, Splits)
    bounds = {
        name: named(
            {
                "min": data[name].min(),
                **data[name].groupby(splits.data_ctg[name], observed=True).max().dropna(),
            }
        )
        for name in splits.split_v
    }
    return _split_list(splits, bounds)


@_called
def discretize_data_model(**options: Any) -> Any:
    splits = endopy.discretize_data_model(**options, return_split=True)
    assert isinstance(splits, Splits)
    return _split_list(splits, {name: np.array(cuts) for name, cuts in splits.split_v.items()})


@_called
def get_thresholds(data: pd.DataFrame, **options: Any) -> Any:
    cuts = endopy.get_thresholds(data=data, **options)
    return _by_number({name: {"var_v": data[name], "thr": np.array(own)} for name, own in cuts.items()}, data)


@_called
def feature_importance(nodes_agg: Any, plain: Any = (), labels: Any = ()) -> Any:
    if isinstance(nodes_agg, pd.DataFrame) and "var" in nodes_agg:
        spelling, names = Spelling(set(plain), labels), map(str, nodes_agg["var"].unique())
        nodes_agg.attrs[FEATURES] = {name: spelling.variable(name).feature for name in names}
    return endopy.feature_importance(nodes_agg).rename(columns={"feature": "Feature"})


@_called
def aggregate_taxa(taxa: pd.DataFrame, **options: Any) -> Any:
    changes = endopy.aggregate_taxa(taxa, **options).astype({"changed": pd.CategoricalDtype()})
    table = (
        taxa.drop(columns=["newFeature", "changed"], errors="ignore").astype({"Feature": str}).merge(changes)
    )
    return table.assign(n=table.groupby("newFeature")["newFeature"].transform("size"))


@_called
def compatible_names(x: np.ndarray) -> Any:
    return np.array([name and endopy.compatible_names(name) for name in x], object)


@_called
def limit_paths(edges: pd.DataFrame, path_length: float) -> Any:
    """The rows of `edges`, from 1, that `plotNetwork` keeps."""
    from endopy.plots import subnet

    order = np.argsort(-edges["importance"].to_numpy(), kind="stable")
    ends = pd.factorize(edges[["x", "y"]].to_numpy(object)[order].ravel())[0].reshape(-1, 2)
    return order[subnet.limit_paths(ends, path_length)] + 1


for _name in (
    "change_decisions_dummies",
    "decision_importance",
    "filter_decisions_importances",
    "prune_decisions",
):
    _CALLS[_name] = getattr(endopy, _name)
for _name in (
    "get_associations",
    "get_interactions",
    "get_findings",
    "supported_edges",
    "write_report",
    "distill",
    "predict_rules",
):
    _CALLS[_name] = getattr(findings, _name)


def _last_tables(de: DecisionEnsemble) -> dict[str, Any]:
    """`de.to_endor()` without the tables of the steps on the way."""
    options = de._content.options
    assert options.scoring
    light = replace(options, scoring=replace(options.scoring, light=True))
    return endor_tables(replace(de._content, pruned=None, options=light))


def _plan(runs: Runs) -> dict[str, Any]:
    prepared = runs._content.prepared
    tables = {"exec": rule_table(prepared.unpruned), "data": dummy_data(prepared.branches, prepared.ruleset)}
    return in_r_types({"partitions": runs.partitions, **tables})


def _described(tables: dict[str, Any], result: DecisionEnsemble | Runs, options: dict[str, Any]) -> Answer:
    """`tables`, with what travels with them and what the user should be told."""
    prepared = result._content.prepared
    if isinstance(result, DecisionEnsemble):
        notes, saved = result.notes, to_bytes(result)
    else:
        notes, saved = [*prepared.notes], saved_plan(result._content)
        if not (rules := prepared.ruleset.rules).size:
            notes += advice(prepared, rules, Network(pd.DataFrame(), pd.DataFrame(), None, None))
        else:
            notes += left_out(prepared)
    if "class_pos" not in options and not prepared.target.regression:
        notes.insert(0, f"Positive class: {prepared.target.class_pos}")
    return Answer(tables, about(result._content), saved, tuple(notes))


def _split_list(splits: Splits, cuts: dict[str, Any]) -> dict[str, Any]:
    data = splits.data_ctg
    return {
        "data_ctg": data,
        "splitV": _by_number(cuts, data),
        "splitV_med": _by_number(splits.split_v_med, data),
    }


def _by_number(values: dict[str, Any], data: pd.DataFrame) -> dict[str, Any]:
    return {str(data.columns.get_loc(name) + 1): own for name, own in values.items()}
