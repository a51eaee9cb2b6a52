"""tidymodels: parsnip's fits, and the workflows that put a formula or a recipe before one."""

from dataclasses import replace

from endopy.models.design import formula_design, restate
from endopy.models.nodes import not_fitted
from endopy.models.plain import PlainForest
from endopy.models.r import from_value, with_classes
from endopy.models.recipe import recipe_design
from endopy.rformat.value import RValue

_ADJUSTED = "The workflow adjusts what its trees predict, with a tailor. Save it without one."


def from_r(model: RValue) -> PlainForest:
    """Read a model_fit, a workflow, or the result of last_fit."""
    if "last_fit" in model.strings("class"):
        return _workflow(model[".workflow"].at(0))
    return _workflow(model) if "workflow" in model.strings("class") else _parsnip(model)


def _parsnip(model: RValue) -> PlainForest:
    forest = from_value(model["fit"])
    forest = replace(forest, name=f"tidymodels' {forest.name}", types=(*forest.types, "tidymodels"))
    if levels := model.part("lvl").labels():
        event = model.part("spec", "eng_args", "event_level")  # A quosure: a formula with one side.
        second = event.kind == "language" and event.at(1).labels() == ("second",)
        forest = with_classes(forest, levels, reverse=len(levels) == 2 and not second)
    if terms := model.part("preproc", "terms"):
        return restate(forest, formula_design(terms, model.part("preproc", "xlevels").named(), {}))
    return forest


def _workflow(model: RValue) -> PlainForest:
    if not (fit := model.part("fit", "fit")):
        raise not_fitted("workflow", "Save what fit() returns")
    forest, blueprint = _parsnip(fit), model["pre"]["mold"]["blueprint"]
    if model.part("post", "actions").elements():
        forest = replace(forest, cannot_predict=_ADJUSTED)
    if recipe := blueprint.part("recipe"):
        return restate(forest, recipe_design(recipe))
    if terms := blueprint.part("terms", "predictors"):
        columns = blueprint["ptypes"]["predictors"].named()
        levels = {name: own.attribute("levels") for name, own in columns.items() if own.attribute("levels")}
        return restate(forest, formula_design(terms, blueprint.part("levels").named() | levels, {}))
    return forest
