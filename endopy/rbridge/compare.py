"""Running the real endoR and endopy on the same rules and rows."""

import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from endopy.containers import as_table
from endopy.endor_tables import dummy_data, rule_table
from endopy.ensemble import DecisionEnsemble
from endopy.models import Forest, read_model
from endopy.options import arguments_of
from endopy.pipeline import model2de
from endopy.prepare import read_inputs
from endopy.rbridge import handover
from endopy.rbridge.comparison import Comparison, changes_between, first_differing
from endopy.rbridge.faults import faults_met
from endopy.rbridge.handover import SafeNames
from endopy.rbridge.matching import Matcher
from endopy.rbridge.session import require_endor, run_endor
from endopy.resampling import Runs, model2de_resampling
from endopy.rules.literal import RuleSource
from endopy.selection import stability_selection

_RESAMPLING = {"times", "p", "partitions", "sample_weight", "groups", "seed", "alpha_error", "pi_thr"}
_SELECTION = {"alpha_error", "pi_thr", "aggregate_taxa", "taxa"}
_R_OPTIONS = {
    **{name: name for name in ("discretize", "mode", "prune", "filter", "min_imp", "alpha_error", "pi_thr")},
    **{"k": "K", "max_decay": "maxDecay", "type_decay": "typeDecay", "maxdepth": "maxdepth"},
}
_TIES = {
    "rules_pruned": "subsets of a rule have the same error, and R's last digit chose among them",
    "rules_filtered": "a rule's importance lies exactly on a cut of the filter",
    "resamples": "R's last digit chose among equals in pruning or filtering",
    "rules_summary": "rules weigh the same at the cut of a resample, and R takes the one it met first",
}


def compare_with_r(
    model: Any = None, model_type: str | None = None, data: Any = None, target: Any = None, **options: Any
) -> Comparison:
    """Check endopy against the real endoR on your own model and data. It needs R, endoR and rpy2.

    R gets the trees and the table under generated names, and does its own extraction. It is slow, so start
    with a few trees (`ntree`). The rows must be complete, and factors may have up to 31 levels.

    Parameters
    ----------
    model, model_type, data, target
        As in `model2de`.
    **options
        Those of `model2de`. With `times`, `partitions` or another option of `model2de_resampling` or
        `stability_selection`, both sides run those two, on the same resamples.

    Returns
    -------
    Comparison
        `ok` is the verdict. Print it for the stages, the times, and what the corrected default changes.
    """
    if refused := sorted(options.keys() & {"compat", "light", "checkpoint"}):
        raise TypeError(
            f"compare_with_r runs both modes afresh and keeps every table. Leave out {refused[0]}."
        )
    if options.get("aggregate_taxa") in ("fine", "both"):
        raise ValueError("endoR's pipeline only aggregates taxa the coarse way. Use aggregate_taxa=True.")
    resampling = bool(options.keys() & _RESAMPLING)
    selection = {name: options.pop(name) for name in _SELECTION & options.keys()} if resampling else {}
    given = arguments_of(model2de_resampling if resampling else model2de, **options)
    taxa = selection.get("taxa", given.get("taxa"))

    has_trees = model is not None and not isinstance(model, RuleSource)
    source = read_model(model) if has_trees else model
    settings = {"compat": False, "ntree": "all", "maxdepth": None}
    inputs = read_inputs(
        source,
        model_type,
        data,
        target,
        settings,
        class_pos=given["class_pos"],
        dummy_var=None,
        rules=given["rules"],
    )
    handover.refuse_uncovered(inputs.table)
    require_endor()

    notes, read = [], inputs.target
    if not read.regression and given["class_pos"] is None:
        # Naming the class keeps numeric labels a classification in both modes.
        options["class_pos"] = read.class_pos
        notes.append(
            f"Both sides explain the class {read.class_pos!r}. Left to itself, endoR takes the most frequent (C10)."
        )

    def analyse(compat: bool) -> tuple[DecisionEnsemble, Runs | None]:
        if not resampling:
            return model2de(source, model_type, data, target, **options, compat=compat), None
        runs = model2de_resampling(source, model_type, data, target, **options, compat=compat)
        return stability_selection(runs, **selection), runs

    # The first run also loads the compiled kernels, so a second one is timed.
    runs = analyse(True)[1]
    if runs is not None:
        options["partitions"] = runs.partitions
        if None in runs.outcomes.values():
            raise ValueError("In some resample the target does not vary, which endoR cannot take. Raise p.")
    start = time.process_time()
    de, runs = analyse(True)
    seconds = time.process_time() - start
    default = _unless_refused(lambda: analyse(False)[0], notes)

    job, names = _job(de, runs, taxa, model, source if has_trees else None, data, notes)
    answer = run_endor(job)
    theirs = _restored(answer["tables"] or {}, names.restore)
    if "exec" in job:
        theirs |= {"exec": job["exec"], "data": dummy_data(de.prepared)}
    ours = de.to_endor() | ({} if runs is None else runs.to_endor())
    stages = Matcher(theirs, ours, de.y, None if read.regression else 1, de.settings, taxa).stages()

    notes += [f"Tie at {s.name}: {_TIES[s.name]}. endopy went on from R's choice." for s in stages if s.tie]
    if first := first_differing(stages):
        notes += faults_met(first, theirs, list(answer["errors"]), de.branches, de.settings)
        if not answer["collates"][0]:
            notes.append("C2: this R lacks ICU, so it sorts tests, and breaks ties, in another order.")
    return Comparison(
        stages=pd.DataFrame([stage.summary() for stage in stages]),
        differences=first.side_by_side() if first else pd.DataFrame(),
        notes=notes,
        r_seconds=float(answer["seconds"][0]),
        endopy_seconds=seconds,
        r_version=answer["version"][0],
        compat=de,
        default=default,
        changes=changes_between(de, default),
    )


def _unless_refused(run: Callable[[], DecisionEnsemble], notes: list[str]) -> DecisionEnsemble | None:
    try:
        return run()
    except ValueError as error:
        notes.append(f"The default refuses this call: {error}")
        return None


def _job(
    de: DecisionEnsemble,
    runs: Runs | None,
    taxa: pd.DataFrame | None,
    model: Any,
    forest: Forest | None,
    data: Any,
    notes: list[str],
) -> tuple[dict[str, Any], SafeNames]:
    """All that R gets, and the names that it gets it under."""
    settings, prepared = de.settings, de.prepared
    options = {
        r_name: settings[name] for name, r_name in _R_OPTIONS.items() if settings.get(name) is not None
    }
    job: dict[str, Any] = {"options": options, "target": de.y}
    if not de.target.regression:
        job["target"], options["classPos"] = (
            pd.Categorical.from_codes(de.y.astype(int), ["rest", "pos"]),
            "pos",
        )
    if runs is not None:
        job["partitions"] = [rows + 1 for rows in runs.partitions]
    if forest is None:
        names = SafeNames.of(as_table(dummy_data(prepared)), (), {})
        job["exec"] = rule_table(prepared, prepared.ruleset.rules)
        notes.append("There are no trees, so both sides start from endopy's prepared rules.")
    else:
        trees, groups = forest.bind(data), list(de.branches.groups.values())
        trees = replace(trees, roots=trees.roots[: None if settings["ntree"] == "all" else settings["ntree"]])
        if own := handover.as_it_is(model, forest, trees):
            job["model"], options["model_type"], labels = own
            options["ntree"] = len(trees.roots)
        else:
            labels = handover.used_labels(trees.table)
            job["model"], options["model_type"] = handover.as_random_forest(trees, labels), "rf"
        notes.append(
            f"endoR got {'the model as it is' if own else 'the trees in the shape of a randomForest'}."
        )
        names = SafeNames.of(trees.table, groups, labels)
        if groups:
            options["dummy_var"] = np.array([handover.prefix(i) for i in range(len(groups))])
    if settings["aggregate_taxa"]:
        options |= {"aggregate_taxa": True, "taxa": names.taxa(taxa)}
    return job | {"data": names.data()}, names


def _restored(tables: Mapping[str, Any], restore: Callable[[str], str]) -> dict[str, Any]:
    """R's tables under the user's names."""
    restored = dict(tables)
    for name, table in tables.items():
        if name == "resamp":
            restored[name] = [_restored(own, restore) for own in table]
        elif name == "data" and table is not None:
            restored[name] = table.rename(columns=restore)
        elif isinstance(table, pd.DataFrame):
            named = {
                end: table[end].map(restore, na_action="ignore").astype(object)
                for end in ("var", "x", "y")
                if end in table
            }
            restored[name] = table.assign(**named)
    return restored
