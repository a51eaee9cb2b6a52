"""The steps of a trained R recipe, which caret and tidymodels put before a model."""

from collections.abc import Callable, Hashable
from functools import partial

import numpy as np

from endopy._utils.phrases import listed
from endopy.models.contrasts import contrast_columns
from endopy.models.design import UNSEEN, Design
from endopy.models.document import entry, number
from endopy.models.nodes import ModelError
from endopy.rformat.names import syntactic_name
from endopy.rformat.value import RValue

# These drop rows or columns, or leave labels as they are; and a model names the columns that it reads.
_HARMLESS = ("zv", "nzv", "corr", "lincomb", "rm", "filter_missing", "naomit", "string2factor")
_NEAR_ZERO = 0.001  # recipes takes a power this near to 0 for the logarithm.


def recipe_design(recipe: RValue) -> Design:
    """The columns that `bake` makes of new rows."""
    raw = recipe["orig_lvls"].named()
    design = Design(list(raw))
    for name, about in raw.items():
        if about["values"].kind == "character":
            design.declare_factor(name, about["values"].texts())
    for step in recipe.part("steps").elements():
        kind = step.attribute("class").text()
        name = kind.removeprefix("step_")
        if step.part("skip").is_true() or name in _HARMLESS or kind.startswith("check_"):
            continue
        if name not in _STEPS:
            raise ModelError(
                f"The recipe's {kind} cannot be undone, so rules could not be stated in your columns. Save "
                "the engine's own fit (finalModel, or extract_fit_engine), and pass the table that bake gives."
            )
        design.sparse |= step.part("sparse").labels() == ("yes",)
        _STEPS[name](design, step)
    return design


def centre(design: Design, means: RValue) -> None:
    for name, mean in means.by_name().items():
        design.transform(name, partial(np.add, -number(mean)))


def scale(design: Design, spreads: RValue) -> None:
    for name, spread in spreads.by_name().items():
        design.transform(name, partial(_divided, number(spread)))


def _divided(divisor: float, x: np.ndarray) -> np.ndarray:
    return x / divisor


def impute(design: Design, values: RValue) -> None:
    """`values` is a named vector, or a named list of single values."""
    if values.kind != "list":
        for name, value in values.by_name().items():
            design.impute(name, value)
    for name, own in values.named().items() if values.kind == "list" else ():
        value = entry(own.labels(), 0)
        design.impute(
            name, entry(levels, number(value, int) - 1) if (levels := own.strings("levels")) else value
        )


def yeo_johnson(design: Design, powers: RValue) -> None:
    def transformed(power: float, x: np.ndarray) -> np.ndarray:
        return np.where(x < 0, -box_cox(2 - power, 1 - x), box_cox(power, 1 + x))

    for name, power in powers.by_name().items():
        if not np.isnan(number(power)):
            design.transform(name, partial(transformed, number(power)))


def box_cox(power: float, x: np.ndarray) -> np.ndarray:
    return np.log(x) if abs(power) < _NEAR_ZERO else (np.where(x < 0, np.nan, x) ** power - 1) / power


def _box_cox_step(design: Design, step: RValue) -> None:
    for name, power in step["lambdas"].by_name().items():
        if not np.isnan(number(power)):
            design.transform(name, partial(box_cox, number(power)))


def _select(design: Design, step: RValue) -> None:
    if renamed := [new for new, old in step["terms"].by_name().items() if new != old]:
        raise ModelError(
            f"The recipe's step_select renames columns to {listed(renamed)}. Rename them before the recipe."
        )


def _normalize(design: Design, step: RValue) -> None:
    centre(design, step["means"])
    scale(design, step["sds"])


def _range(design: Design, step: RValue) -> None:
    low, high = step["min"].numbers(1)[0], step["max"].numbers(1)[0]
    clips = step.get("clipping") is None or step["clipping"].is_true()

    def rescaled(least: float, most: float, x: np.ndarray) -> np.ndarray:
        x = (x - least) * (high - low) / (most - least) + low
        return np.clip(x, low, high) if clips else x

    for name, (least, most) in step["ranges"].matrix_columns(2).items():
        design.transform(name, partial(rescaled, least, most))


def _log(design: Design, step: RValue) -> None:
    base, offset = step["base"].numbers(1)[0], step["offset"].numbers(1)[0]
    signed = step.part("signed").is_true()

    def logarithm(x: np.ndarray) -> np.ndarray:
        return (np.sign(x) * np.log(np.maximum(abs(x), 1)) if signed else np.log(x + offset)) / np.log(base)

    if not base > 1:
        raise ModelError(
            "The recipe's step_log has a base below 1, and so reverses its columns. Use a larger one."
        )
    for name in step["columns"].texts():
        design.transform(name, logarithm)


def _sqrt(design: Design, step: RValue) -> None:
    for name in step["columns"].texts():
        design.transform(name, np.sqrt)


def _new_level(instead_of: object, design: Design, step: RValue) -> None:
    new = step["new_level"].text()
    for name, levels in step["objects"].named().items():
        design.relabel(name, lambda label: new if label is instead_of else label, [*levels.texts(), new])


def _other(design: Design, step: RValue) -> None:
    def pooled(kept: set[str], other: str, label: Hashable) -> Hashable:
        return label if label is None or label in kept else other

    for name, about in step["objects"].named().items():
        if about["collapse"].is_true():
            kept, other = about.part("keep").texts(), about["other"].text()
            design.relabel(name, partial(pooled, set(kept), other), [*kept, other])


def _dummy(design: Design, step: RValue) -> None:
    for name, terms in step.part("levels").named().items():
        levels = terms.attribute("values").texts()
        ordered = terms.attribute("dataClasses").texts() == ["ordered"]
        design.declare_factor(name, levels)
        design.relabel(name, lambda label: label, levels)
        contrast = step.part("contrasts", "ordered" if ordered else "unordered")
        columns = list(contrast_columns(name, contrast or None, levels).values())
        polynomial = contrast.texts() == ["contr.poly"] if contrast else ordered
        indicators, polynomials = columns[: len(levels)], columns[len(levels) :]
        columns = indicators if step["one_hot"].is_true() else polynomials if polynomial else indicators[1:]
        if ordered:
            suffixes = [str(k + 1).zfill(len(str(len(columns)))) for k in range(len(columns))]
        else:
            suffixes = [syntactic_name(str(label)) for label in levels[len(levels) - len(columns) :]]
        design.encode(
            name, {f"{name}_{suffix}": values for suffix, values in zip(suffixes, columns, strict=True)}
        )


_STEPS: dict[str, Callable[[Design, RValue], None]] = {
    "center": lambda design, step: centre(design, step["means"]),
    "scale": lambda design, step: scale(design, step["sds"]),
    "normalize": _normalize,
    "range": _range,
    "log": _log,
    "sqrt": _sqrt,
    "YeoJohnson": lambda design, step: yeo_johnson(design, step["lambdas"]),
    "BoxCox": _box_cox_step,
    "impute_mean": lambda design, step: impute(design, step["means"]),
    "impute_median": lambda design, step: impute(design, step["medians"]),
    "impute_mode": lambda design, step: impute(design, step["modes"]),
    "select": _select,
    "novel": partial(_new_level, UNSEEN),
    "unknown": partial(_new_level, None),
    "other": _other,
    "dummy": _dummy,
}
