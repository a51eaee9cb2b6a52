"""Running the real endoR and endopy on the same rules and rows."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from endopy._utils.errors import InputError, InputTypeError
from endopy.api.pipeline import model2de
from endopy.api.resampling import model2de_resampling
from endopy.api.selection import stability_selection
from endopy.data.containers import as_table
from endopy.method.inputs import Given, read_inputs
from endopy.method.keywords import R_NAMES, arguments_of
from endopy.method.options import Options
from endopy.models import Forest, read_model
from endopy.rbridge import handover
from endopy.rbridge.comparison import Comparison, changes_between, first_differing
from endopy.rbridge.faults import findings, join_pairs
from endopy.rbridge.handover import SafeNames
from endopy.rbridge.matching import Matcher
from endopy.rbridge.session import require_endor, run_endor
from endopy.rbridge.stages import Stage
from endopy.rbridge.ties import with_tied_cuts
from endopy.result.endor_tables import dummy_data, rule_table
from endopy.result.ensemble import DecisionEnsemble
from endopy.result.runs import Runs
from endopy.rules.literal import RuleSource

_RESAMPLING = {"times", "p", "partitions", "sample_weight", "seed", "alpha_error", "pi_thr"}
_SELECTION = {"alpha_error", "pi_thr", "aggregate_taxa", "taxa"}
_HANDED_OVER = (
    *("maxdepth", "discretize", "mode", "k", "prune", "max_decay", "type_decay", "filter", "min_imp"),
    *("alpha_error", "pi_thr"),
)
_IN_R = {ours: theirs for theirs, ours in R_NAMES.items()}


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
        `ok` is the verdict. Print it for the stages, the times, and what the default changes. An option that is
        not given has endoR's default in the check, and endopy's in `default`.

    Examples
    --------
    >>> import endopy
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.ensemble import RandomForestClassifier
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> forest = RandomForestClassifier(5, max_depth=3, random_state=0).fit(X, y)
    >>> endopy.compare_with_r(forest, "rf", X, y).ok
    True
    """
    if refused := sorted(options.keys() & {"compat", "light", "checkpoint"}):
        raise InputTypeError(
            f"compare_with_r runs both modes afresh and keeps every table. Leave out {refused[0]}."
        )
    if options.get("aggregate_taxa") in ("fine", "both"):
        raise InputError("endoR's pipeline only aggregates taxa the coarse way. Use aggregate_taxa=True.")
    forest = None if model is None or isinstance(model, RuleSource) else read_model(model)
    notes: list[str] = []
    call = _Call.checked(forest or model, model_type, data, target, options, notes)
    require_endor()

    # The first run loads the compiled kernels and fixes the resamples. A second one is timed.
    if (runs := call.run(compat=True)[1]) is not None:
        call = call.but(seed=runs.settings["seed"])
        if None in runs._content.outcomes.values():
            raise InputError("In some resample the target does not vary, which endoR cannot take. Raise p.")
    start = time.process_time()
    de, runs = call.run(compat=True)
    seconds = time.process_time() - start
    default = None
    try:
        default = call.run(compat=False)[0]
    except InputError as error:
        notes.append(f"The default refuses this call: {error}")

    job, names = _job(de, runs, options.get("taxa"), model, forest, data, notes)
    answer = run_endor(job)
    theirs = join_pairs(_restored(answer["tables"] or {}, names.restore))
    stages = _stages(call, de, runs, theirs)
    first = first_differing(stages)
    return Comparison(
        stages=pd.DataFrame([stage.summary() for stage in stages]),
        differences=first.side_by_side() if first else pd.DataFrame(),
        notes=[*notes, *findings(stages, theirs, answer, de)],
        r_seconds=float(answer["seconds"][0]),
        endopy_seconds=seconds,
        r_version=answer["version"][0],
        compat=de,
        default=default,
        changes=changes_between(de, default),
    )


@dataclass(frozen=True)
class _Call:
    """endopy's side: the arguments of the analysis, and those of the selection if there is one."""

    arguments: dict[str, Any]
    selection: dict[str, Any] | None

    @classmethod
    def checked(
        cls,
        model: Any,
        model_type: str | None,
        data: Any,
        target: Any,
        options: dict[str, Any],
        notes: list[str],
    ) -> "_Call":
        """Refuse what R cannot be given, and name the class, so that numeric labels stay classes in both modes."""
        selection = None
        if options.keys() & _RESAMPLING:
            selection = {name: options[name] for name in _SELECTION & options.keys()}
        own = {name: value for name, value in options.items() if name not in (selection or ())}
        step = model2de if selection is None else model2de_resampling
        given = arguments_of(step, model, model_type, data, target, **own)
        del given["compat"]
        inputs = read_inputs(Given.among(given)._replace(dummy_var=None, sample_weight=None), Options())
        handover.refuse_uncovered(inputs.table)
        label = inputs.target.class_pos
        if given["class_pos"] is None and label is not None:
            notes.append(
                f"Both sides explain the class {label!r}. On its own, endoR takes the most frequent (C10)."
            )
        return cls(given | {"class_pos": label}, selection)

    def but(self, **changes: Any) -> "_Call":
        return replace(self, arguments=self.arguments | changes)

    def run(self, compat: bool) -> tuple[DecisionEnsemble, Runs | None]:
        if self.selection is None:
            return model2de(**self.arguments, compat=compat), None
        runs = model2de_resampling(**self.arguments, compat=compat)
        return stability_selection(runs, **self.selection), runs


def _stages(call: _Call, de: DecisionEnsemble, runs: Runs | None, theirs: dict[str, Any]) -> list[Stage]:
    """Compare the tables. If R cut a column at another peak of equal height, endopy goes on from that cut."""
    class_pos = None if de._content.target.regression else 1
    taxa = (call.selection or call.arguments).get("taxa")
    tied = None if theirs.get("data") is None else with_tied_cuts(de._content.prepared, theirs["data"])
    if tied:
        prepared = {
            "data": dummy_data(tied.branches, tied.ruleset),
            "rules": rule_table(tied.unpruned),
            "dummy_var": None,
        }
        de, runs = call.but(model=None, target=de._content.y, class_pos=class_pos, **prepared).run(
            compat=True
        )
    ours = de.to_endor() | ({} if runs is None else runs.to_endor())
    data, *later = Matcher(theirs, ours, de._content.y, class_pos, de.settings, taxa).stages()
    return [data.as_tie() if tied and data.verdict == "equal" else data, *later]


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
    settings, prepared = de.settings, de._content.prepared
    options = {
        _IN_R.get(name, name): settings[name] for name in _HANDED_OVER if settings.get(name) is not None
    }
    job: dict[str, Any] = {"options": options, "target": de._content.y}
    if not de._content.target.regression:
        job["target"] = pd.Categorical.from_codes(de._content.y.astype(int), ["rest", "pos"])
        options["classPos"] = "pos"
    if runs is not None:
        job["partitions"] = [rows + 1 for rows in runs.partitions]
    if forest is None:
        names = SafeNames.of(as_table(dummy_data(prepared.branches, prepared.ruleset)), (), {})
        job["exec"] = rule_table(prepared.unpruned)
        notes.append("There are no trees, so both sides start from endopy's prepared rules.")
    else:
        trees, groups = forest.bind(data), list(de._content.branches.groups.values())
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
