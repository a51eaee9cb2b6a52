"""What the R package has and endoR lacks: the tests of features and pairs, the report, and the rule model."""

import functools
from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

import endopy
from endopy._utils.errors import InputError
from endopy.method.analysis import Network
from endopy.method.options import Running
from endopy.method.partitions import count_rows
from endopy.method.resample import resample_job
from endopy.rbridge.carried import Answer, opened, to_bytes
from endopy.rbridge.wording import with_r_calls
from endopy.result.content import Content
from endopy.result.edge_support import pair_ranks
from endopy.result.endor_tables import rule_table
from endopy.result.runs import Runs
from endopy.rformat.write import named
from endopy.rules.variables import Variables


def get_associations(saved: bytes) -> pd.DataFrame:
    return _tested(saved).associations


def get_interactions(saved: bytes, n_jobs: int) -> pd.DataFrame:
    content = _tested(saved)
    content.running = Running(n_jobs=n_jobs)
    return content.interactions


def get_findings(saved: bytes) -> dict[str, Any]:
    """What a result that holds no row keeps of its analysis: both tests, and the `columns` that `X[,j]` counts."""
    return {
        "associations": get_associations(saved),
        "interactions": get_interactions(saved, 1),
        "columns": Variables(_tested(saved).prepared.ruleset).names,
    }


def supported_edges(
    pairs: pd.DataFrame, nodes: pd.DataFrame, edges: pd.DataFrame, new_features: pd.DataFrame | None = None
) -> np.ndarray:
    """Whether the features of each of R's `edges` are among the supported `pairs`."""
    return np.isfinite(pair_ranks(pairs, nodes, edges, new_features))


def write_report(
    saved: bytes,
    path: str,
    rule_model: bytes | None = None,
    partitions: list[np.ndarray] | None = None,
    conditions: Any = (),
    selection: dict[str, Any] | None = None,
    **context: Any,
) -> str:
    """The report of one run or, with `partitions`, of the `selection` that gave R its stable `conditions`."""
    de = opened(saved)
    if partitions is not None:
        de = endopy.stability_selection(_run_again(de, partitions), **selection or {})
        found = rule_table(de._content.prepared.holding(de._content.kept))["condition"]
        if set(found) != set(conditions):
            raise InputError(
                "The tables of the resamples were edited, so a report would not show these rules."
            )
    return str(de.report(path, rule_model=rule_model and opened(rule_model), **context))


def distill(
    data: pd.DataFrame, target: Any = None, class_pos: Hashable | None = None, **options: Any
) -> Answer:
    options["random_state"] = int(options.pop("seed", 0))
    if "max_rules" in options and isinstance(most := options["max_rules"], float) and most.is_integer():
        options["max_rules"] = int(most)
    short = endopy.distill(X=data, y=target, **options)
    if class_pos is not None:
        short = short.toward(class_pos)
    value = {
        "rules": short.rules,
        "baseline": short.baseline,
        "unit": short.unit,
        "fidelity": named(short.fidelity.to_dict()),
        "notes": np.array([*map(with_r_calls, short.notes)], object),
    }
    return Answer(value, {"text": with_r_calls(repr(short))}, to_bytes(short))


def predict_rules(saved: bytes, data: pd.DataFrame, type: str) -> Any:
    short = opened(saved)
    if not hasattr(short, "classes_"):
        if type == "prob":
            raise InputError("These rules predict a number, so they have no probabilities.")
        return short.predict(data)
    if type == "prob":
        return pd.DataFrame(short.predict_proba(data), columns=short.classes_)
    return pd.Categorical(short.predict(data), short.classes_)


@functools.lru_cache(2)
def _tested(saved: bytes) -> Content:
    """The tests do not depend on the rules that are kept, so a plan needs no resample for them."""
    result = opened(saved)
    if not isinstance(result, Runs):
        return result._content
    prepared = result._content.prepared
    nothing = Network(pd.DataFrame(), pd.DataFrame(), None, None)
    return Content(
        prepared=prepared,
        options=prepared.options,
        kept=prepared.ruleset.rules,
        measures={},
        network=nothing,
        notes=[],
    )


def _run_again(plan: Runs, partitions: list[np.ndarray]) -> Runs:
    runs = plan._content
    assert runs.options.scoring
    job = resample_job(runs.prepared, runs.options.scoring)
    copies = count_rows(partitions, runs.copies.shape[1])
    return Runs(replace(runs, copies=copies, outcomes=dict(enumerate(map(job.run, copies)))))
