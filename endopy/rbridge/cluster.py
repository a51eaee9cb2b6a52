"""R's `model2DE_cluster`: the work that all resamples share is done once on each worker."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from endopy._utils.errors import InputError
from endopy.api.resampling import pre_cluster
from endopy.api.stepwise.rewrite import compatible_names
from endopy.data.containers import as_table
from endopy.method.options import Running, Scoring
from endopy.method.partitions import count_rows
from endopy.method.prepare import pruned_as
from endopy.method.resample import resample_job
from endopy.method.task import read_target
from endopy.rbridge.carried import opened
from endopy.result.content import Resamples
from endopy.result.endor_tables import dummy_data, resample_tables, rule_table


class Worker:
    """Runs resamples of the plan that `preCluster` `saved`.

    The other arguments are the worker's global variables in R. Where they are not the plan's, because the user has
    edited them or endoR made them, they count, and the rules are prepared from them.
    """

    def __init__(
        self,
        data: pd.DataFrame,
        target: Any,
        rules: pd.DataFrame,
        compat: bool,
        n_jobs: int,
        class_pos: Hashable | None = None,
        saved: bytes | None = None,
        **scoring: Any,
    ) -> None:
        plan = _plan(opened(saved)._content if saved else None, data, target, rules, class_pos, compat)
        workers = Running(n_jobs=n_jobs, progress=False).workers()
        scoring.setdefault("min_imp", plan.prepared.choices.cluster_min_imp)
        chosen = Scoring(**scoring)
        prepared = pruned_as(plan.prepared, chosen, workers)
        self.plan = Resamples(prepared, replace(plan.options, scoring=chosen), plan.copies)
        self._job = replace(resample_job(prepared, chosen), workers=workers)

    def run(self, rows: np.ndarray) -> tuple[dict[str, Any], bool]:
        """The tables of the resample of these rows, and whether it should carry the plan back.

        One copy is enough, so of the plan's own resamples only the first does.
        """
        copies = count_rows([rows], self.plan.copies.shape[1])
        run = replace(self.plan, copies=copies, outcomes={0: self._job.run(copies[0])})
        planned = (self.plan.copies == copies).all(axis=1)
        return resample_tables(run)[0], bool(planned[0] or not planned.any())


def _plan(
    plan: Resamples | None,
    data: pd.DataFrame,
    target: Any,
    rules: pd.DataFrame,
    class_pos: Hashable | None,
    compat: bool,
) -> Resamples:
    given = {"data": data, "target": target, "rules": rules, "class_pos": class_pos, "compat": compat}
    if plan is None:
        return pre_cluster(**given, partitions=[range(len(data))])._content
    prepared, known = plan.prepared, plan.prepared.target
    columns = dummy_data(prepared.branches, prepared.ruleset)
    read = read_target(target, as_table(data), class_pos, None, None, prepared.choices)
    same = {
        "data": _same_columns(data, columns),
        "target or classPos": np.array_equal(read.observed, known.observed)
        and np.array_equal(np.asarray(read.times), np.asarray(known.times)),
        "exec": _same_rules(rules, rule_table(prepared.unpruned)),
        "compat": compat == prepared.options.compat,
    }
    if all(same.values()):
        return plan
    design = prepared.design
    only_in_plan = (design.groups, design.covariates, design.adjusted or None, known.weights, known.power)
    if any(own is not None for own in only_in_plan):
        changed = next(name for name, holds in same.items() if not holds)
        raise InputError(
            f"{changed} is not what preCluster() had or gave, so its groups, covariates, weights or counts "
            "would be lost. Make the change first, and run preCluster() again."
        )
    partitions: Any = plan.partitions if len(data) == len(columns) else [range(len(data))]
    given["data"] = columns if same["data"] else data
    return pre_cluster(**given, fdr=prepared.options.fdr, partitions=partitions)._content


def _same_columns(data: pd.DataFrame, columns: pd.DataFrame) -> bool:
    """endoR's example passes the names through `compatibleNames`, which changes nothing here."""
    return (
        compatible_names(data.columns) == compatible_names(columns.columns)
        and all(dtype.kind in "biuf" for dtype in data.dtypes)
        and np.array_equal(data.to_numpy(float), columns.to_numpy(float), equal_nan=True)
    )


def _same_rules(rules: Any, own: pd.DataFrame) -> bool:
    return all(name in rules and list(rules[name]) == list(own[name]) for name in own)
