"""caret's train objects: the final model, moved back from its model matrix to the user's columns."""

from dataclasses import replace
from functools import partial

import numpy as np

from endopy._utils.phrases import listed
from endopy.models.coding import Coding
from endopy.models.contrasts import contrast_columns
from endopy.models.levels import splits_by_column
from endopy.models.nodes import ModelError, Nodes, in_table, largest_passing, padded
from endopy.models.plain import PlainForest
from endopy.models.r import from_value
from endopy.rformat.value import RValue

_ROUNDING = 1e-12


def from_r(model: RValue) -> PlainForest:
    """Read an object of class train."""
    final = model["finalModel"]
    forest = from_value(final)
    task = model["modelType"].value[0].lower()
    names = final.get("xNames")
    forest = replace(
        forest,
        name=f"caret's {forest.name}",
        types=(*forest.types, "caret"),
        task=task,
        classes=tuple(model["levels"].value) if task == "classification" else None,
        columns=forest.columns if names is None else tuple(names.value),
    )
    if (steps := model.get("preProcess")) is not None:
        forest = replace(forest, nodes=_unscaled(forest.nodes, forest.columns or (), steps))
    return _from_model_matrix(forest, model) if "train.formula" in model.strings("class") else forest


def _unscaled(nodes: Nodes, columns: tuple[str, ...], steps: RValue) -> Nodes:
    methods = steps["method"].to_python()
    other = [
        name
        for name, on in methods.items()
        if len(on) and name not in ("center", "scale", "ignore", "remove")
    ]
    if other:
        raise ModelError(
            f"caret's preProcess step {listed(other)} cannot be undone; only centring, scaling and "
            "removing columns can. Save finalModel instead, and pass the table that "
            "predict(model$preProcess, x) gives."
        )

    def per_node(method: str, key: str, neutral: float) -> np.ndarray:
        stored = steps[key] if method in methods else RValue("double", [])
        values = dict(zip(stored.strings("names"), stored.value, strict=True))
        return np.array([values.get(name, neutral) for name in columns])[nodes.column]

    mean, spread = per_node("center", "mean", 0.0), per_node("scale", "std", 1.0)
    raw = largest_passing(lambda x: (x - mean) / spread <= nodes.threshold, nodes.threshold.shape)
    return replace(nodes, threshold=raw)


def _from_model_matrix(forest: PlainForest, model: RValue) -> PlainForest:
    """Turn splits on the contrasts of a factor into sets of its levels."""
    contrasts, labels = _contrasts(model)
    design = forest.columns or ()
    origins = [contrasts[name][0] if name in contrasts else name.strip("`") for name in design]
    kinds = model["terms"].attribute("dataClasses")
    used = dict.fromkeys(origins)
    place = {
        name: j
        for j, name in enumerate(dict.fromkeys(n for n in (*kinds.strings("names"), *used) if n in used))
    }
    source = np.array([*(place[name] for name in origins), -1], np.int32)
    nodes = forest.nodes
    code_set = np.full(len(nodes.left), -1, np.int32)
    sets: list[np.ndarray] = []
    doubtful = set()
    for j, at in splits_by_column(nodes.column, [j for j, name in enumerate(design) if name in contrasts]):
        values, thresholds = contrasts[design[j]][1], nodes.threshold[at, None]
        if (abs(values - thresholds) < _ROUNDING).any():
            doubtful.add(origins[j])
        code_set[at] = len(sets) + np.arange(len(at))
        sets.extend(values <= thresholds)
    note = (
        f"Some splits on {listed(sorted(doubtful))} lie within rounding error of a level's polynomial "
        "contrast, where R's own answer depends on the machine. train(x, y) avoids that."
    )
    return replace(
        forest,
        notes=(*forest.notes, note) if doubtful else forest.notes,
        nodes=replace(
            nodes, column=source[nodes.column], code_set=code_set, goes_left=partial(in_table, padded(sets))
        ),
        columns=tuple(place),
        n_columns=len(place),
        codings={
            place[name]: Coding(known, unseen="refuse") for name, known in labels.items() if name in place
        },
        codes_silently=False,
        needs_values=tuple(source[list(forest.needs_values)].tolist()),
    )


def _contrasts(model: RValue) -> tuple[dict[str, tuple[str, np.ndarray]], dict[str, tuple[str, ...]]]:
    """Each column that a factor gives, with the factor's name and the column's value at each level."""
    stored, kinds = model.get("xlevels") or RValue("list", []), model.get("contrasts") or RValue("list", [])
    columns, labels = {}, {}
    for name, kind in zip(kinds.strings("names"), kinds.value, strict=True):
        labels[name] = tuple(stored[name].value) if stored.get(name) else ("FALSE", "TRUE")
        for suffix, values in contrast_columns(name, kind, labels[name]).items():
            columns[f"{name}{suffix}"] = columns[f"`{name}`{suffix}"] = name, values
    return columns, labels
