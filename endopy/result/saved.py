"""Results and resampling runs as the plain content of an archive, and back.

The keys written here are the saved format. Whatever a kernel uses as an index is checked on the way in.
"""

import os
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from endopy.method.analysis import Network, Outcome
from endopy.method.options import Options
from endopy.method.prepare import Prepared
from endopy.method.steps.score import Scored
from endopy.method.steps.terms import NodeTerms
from endopy.result.archive import write_archive
from endopy.result.content import Content, Resamples
from endopy.result.ensemble import DecisionEnsemble
from endopy.result.runs import Runs
from endopy.result.saved_rules import (
    array,
    mapping,
    pack_frame,
    pack_prepared,
    pack_rules,
    require,
    unpack_frame,
    unpack_prepared,
    unpack_rules,
    vector,
)
from endopy.rules.ruleset import Rules


def save(result: Content | Resamples, path: str | os.PathLike[str]) -> None:
    """Write `result` atomically."""
    own = _pack_runs(result) if isinstance(result, Resamples) else _pack_ensemble(result)
    write_archive(path, {"prepared": pack_prepared(result.prepared), **own})


def unpack(content: dict[str, Any], transform: Callable[[Any], Any] | None) -> DecisionEnsemble | Runs:
    """The result or runs that `save` wrote."""
    require(
        content["kind"] in ("runs", "ensemble"), "it is part of a checkpoint; pass its folder as checkpoint="
    )
    own = _unpack_runs if content["kind"] == "runs" else _unpack_ensemble
    return own(content, unpack_prepared(content["prepared"], transform))


def pack_outcome(outcome: Outcome | None) -> dict[str, Any] | None:
    if outcome is None:
        return None
    scored = outcome.scored
    measures = np.array([scored.support, scored.err, scored.pred, scored.gain])
    return {
        "rules": pack_rules(scored.rules),
        "measures": measures,
        "pruned": outcome.pruned,
    }


def unpack_outcome(item: dict[str, Any] | None, tests: int) -> Outcome | None:
    if item is None:
        return None
    rules = unpack_rules(item["rules"], tests)
    measures = (vector(values, float, rules.size) for values in item["measures"])
    return Outcome(Scored(rules, *measures), int(item["pruned"]))


def _pack_runs(runs: Resamples) -> dict[str, Any]:
    outcomes = [[number, pack_outcome(outcome)] for number, outcome in runs.outcomes.items()]
    return {"kind": "runs", "settings": runs.options.settings(), "copies": runs.copies, "outcomes": outcomes}


def _unpack_runs(content: dict[str, Any], prepared: Prepared) -> Runs:
    copies = array(content["copies"])
    outcomes = {
        int(number): unpack_outcome(item, prepared.ruleset.tests.size) for number, item in content["outcomes"]
    }
    fits = (
        copies.dtype.kind == "u"
        and copies.shape[1:] == prepared.target.y.shape
        and copies.sum(axis=1, dtype=float).max() < 2**31
    )
    require(
        fits and all(0 <= number < len(copies) for number in outcomes), "its resamples do not fit its rows"
    )
    return Runs(Resamples(prepared, Options.of_settings(content["settings"]), copies, outcomes))


def _pack_ensemble(de: Content) -> dict[str, Any]:
    terms = de.network.terms
    frames = {
        "nodes": de.network.nodes,
        "edges": de.network.edges,
        "new_features": de.network.new_features,
        "alphas": de.alphas,
    }
    frames["interactions"] = vars(de).get("interactions")
    return {
        "kind": "ensemble",
        "settings": de.settings(),
        "kept": [pack_rules(de.kept), de.measures],
        "selected": de.selected and [pack_rules(de.selected[0]), de.selected[1]],
        "pruned": de.pruned and pack_rules(de.pruned),
        "terms": terms and terms._asdict(),
        "tables": {name: pack_frame(frame) for name, frame in frames.items() if frame is not None},
        "notes": de.notes,
    }


def _unpack_ensemble(content: dict[str, Any], prepared: Prepared) -> DecisionEnsemble:
    tests = prepared.ruleset.tests.size

    def measured(item: Any, columns: Mapping[str, np.ndarray]) -> tuple[Rules, dict[str, np.ndarray]]:
        rules = unpack_rules(item, tests)
        return rules, {name: vector(values, None, rules.size) for name, values in mapping(columns).items()}

    kept, measures = measured(*content["kept"])
    frames = {name: unpack_frame(item) for name, item in mapping(content["tables"]).items()}
    terms = content["terms"] and NodeTerms(**content["terms"])
    settings = mapping(content["settings"])
    options = Options.of_settings(settings)
    de = Content(
        prepared=prepared,
        kept=kept,
        measures=measures,
        network=Network(frames["nodes"], frames["edges"], terms, frames.get("new_features")),
        options=options,
        derived={name: value for name, value in settings.items() if name not in options.settings()},
        notes=list(content["notes"]),
        pruned=content["pruned"] and unpack_rules(content["pruned"], tests),
        selected=content["selected"] and measured(*content["selected"]),
        alphas=frames.get("alphas"),
    )
    if "interactions" in frames:
        de.interactions = frames["interactions"]
    return DecisionEnsemble(de)
