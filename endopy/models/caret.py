"""caret's train objects: the final model, moved back from what was prepared for it to the user's columns."""

from dataclasses import replace
from functools import partial

import numpy as np

from endopy._utils.phrases import listed
from endopy.models.design import Design, formula_design, restate
from endopy.models.nodes import ModelError
from endopy.models.plain import PlainForest
from endopy.models.r import from_value, with_classes
from endopy.models.recipe import box_cox, centre, impute, recipe_design, scale, yeo_johnson
from endopy.rformat.value import RValue

_INVERTIBLE = ("center", "scale", "range", "BoxCox", "YeoJohnson", "medianImpute", "ignore", "remove")
_TRIMMED = "caret trims this model's predictions to its predictionBounds. Fit without them."


def from_r(model: RValue) -> PlainForest:
    """Read an object of class train."""
    final = model["finalModel"]
    forest = from_value(final)
    forest = replace(
        forest,
        name=f"caret's {forest.name}",
        types=(*forest.types, "caret"),
        columns=tuple(final.part("xNames").texts()) or forest.columns,
    )
    if model["modelType"].text() == "Classification":
        levels = model["levels"].labels()
        forest = with_classes(forest, levels, reverse=len(levels) == 2)  # Boosting predicts the first of two.
    elif _trims(model.part("control", "predictionBounds")):
        forest = replace(forest, cannot_predict=_TRIMMED)
    if recipe := model.part("recipe"):
        return restate(forest, recipe_design(recipe))
    design = Design()
    if "train.formula" in model.strings("class"):
        design = formula_design(
            model["terms"], model.part("xlevels").named(), model.part("contrasts").named()
        )
    if steps := model.part("preProcess"):
        _pre_process(design, steps)
    return restate(forest, design) if design.order or design.columns else forest


def _trims(bounds: RValue) -> bool:
    """A bound is a number, or TRUE for the range met in fitting; NA and FALSE set none."""
    return (
        1 in bounds.labels() if bounds.kind == "logical" else any(bound == bound for bound in bounds.labels())
    )


def _pre_process(design: Design, steps: RValue) -> None:
    """caret applies its steps in this order, whichever they were given in."""
    methods = [name for name, columns in steps["method"].named().items() if columns.labels()]
    if other := [name for name in methods if name not in _INVERTIBLE]:
        raise ModelError(
            f"caret's preProcess step {listed(other)} cannot be undone; only {', '.join(_INVERTIBLE[:-2])} and "
            "removing columns can. Save finalModel instead, and pass the table that "
            "predict(model$preProcess, x) gives."
        )
    for name, fitted in steps.part("bc").named().items():
        power, fudge = (
            fitted.part(key).numbers(1)[0] if fitted.part(key) else np.nan for key in ("lambda", "fudge")
        )
        if power <= 1 - fudge or power >= 1 + fudge:  # caret takes a power near 0 or 1 for that.
            design.transform(name, partial(box_cox, 0 if abs(power) < fudge else power))
    if "YeoJohnson" in methods:
        yeo_johnson(design, steps.part("yj"))
    if "range" in methods:
        bounds = steps["rangeBounds"].numbers(2) if steps.get("rangeBounds") else np.array([0.0, 1.0])
        for name, span in steps["ranges"].matrix_columns(2).items():
            design.transform(name, partial(_rescaled, span, bounds))
    if "center" in methods:
        centre(design, steps["mean"])
    if "scale" in methods:
        scale(design, steps["std"])
    if "medianImpute" in methods:
        impute(design, steps["median"])


def _rescaled(span: np.ndarray, bounds: np.ndarray, x: np.ndarray) -> np.ndarray:
    return (x - span[0]) / ((span[1] - span[0]) / (bounds[1] - bounds[0])) + bounds[0]
