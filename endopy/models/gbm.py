"""R's gbm, whose splits have a third child for missing values."""

from functools import partial

import numpy as np

from endopy._utils.damage import expect
from endopy.models.coding import Coding
from endopy.models.document import same_length
from endopy.models.nodes import in_table, joined, link, padded
from endopy.models.objectives import GAUSSIAN, LOGISTIC, MULTINOMIAL, Objective, logistic, look_up
from endopy.models.plain import PlainForest
from endopy.models.scoring import Scoring
from endopy.rformat.value import RValue

_OBJECTIVES = {
    **dict.fromkeys(("gaussian", "laplace", "tdist", "quantile"), GAUSSIAN),
    "bernoulli": LOGISTIC,
    "adaboost": Objective("binomial", partial(logistic, slope=2.0)),
    "huberized": Objective("binomial"),
    "multinomial": MULTINOMIAL,
    "poisson": Objective("poisson", np.exp),
    "coxph": Objective("cox"),
}
_NO_PROBABILITIES = "gbm's huberized loss gives no probabilities. Fit with distribution='bernoulli'."


def from_r(model: RValue) -> PlainForest:
    """Read an object of class gbm."""
    distribution = model["distribution"]["name"].text()
    objective = look_up(_OBJECTIVES, distribution, "gbm")
    stored, outputs = (
        model["trees"].elements(),
        model["num.classes"].count() if model.get("num.classes") else 1,
    )
    expect(0 < outputs <= max(len(stored), 1), "it has more classes than trees")
    rounds, chooser = _best_iteration(model)
    trees = stored if rounds is None else stored[: rounds * outputs]
    note = f"{chooser} found the first {len(trees)} of {len(stored)} trees best. Only those are used."

    def field(place: int, dtype: type) -> np.ndarray:
        return joined([tree.at(place).numbers() for tree in trees], dtype)

    column, split, left = field(0, np.int32), field(1, np.float64), field(2, np.int32)
    kinds = model["var.type"].numbers()
    same_length(column, split, left)
    expect(len(kinds) > max(0, column.max(initial=0)), "a split names a column that the model does not have")
    by_level = (column >= 0) & (kinds[np.maximum(column, 0)] > 0)
    sides = [levels.numbers() == -1 for levels in model["c.splits"].elements()] if by_level.any() else []
    code_set = np.where(by_level, split, -1).astype(np.int32)
    expect(code_set.max(initial=-1) < len(sides), "a split names a set of levels that is not there")
    return PlainForest(
        name="gbm",
        types=("gbm",),
        **objective.fields(),
        classes=model.part("classes").labels() or None,
        notes=(note,) if len(trees) < len(stored) else (),
        cannot_predict=_NO_PROBABILITIES if distribution == "huberized" else None,
        nodes=link(
            [len(tree.at(0).numbers()) for tree in trees],
            np.where(column >= 0, left, -1),
            field(3, np.int32),
            field(4, np.int32),
            column,
            np.nextafter(split, -np.inf),
            code_set=code_set,
            goes_left=partial(in_table, padded(sides)),
        ),
        scoring=Scoring(
            split[:, None],
            np.full(outputs, model["initF"].numbers(1)[0], np.float64),
            np.arange(len(trees)) % outputs if outputs > 1 else None,
        ),
        columns=tuple(model.part("var.names").texts()) or None,
        n_columns=len(kinds),
        codings={  # In predicting, gbm drops a level that `addNA` made.
            j: Coding(tuple(label for label in levels.texts() if label is not None))
            for j, levels in enumerate(model["var.levels"].elements())
            if levels.kind == "character"
        },
    )


def _best_iteration(model: RValue) -> tuple[int | None, str]:
    """The number of rounds that R's `predict` uses, if not all, and what chose it."""
    if tuned := model.part("tuneValue", "n.trees"):
        return tuned.count(), "caret"
    if (share := model.get("train.fraction")) and share.numbers(1)[0] < 1:
        errors, chooser = model.part("valid.error"), "The test set"
    else:
        errors, chooser = model.part("cv.error"), "Cross-validation"
    if not errors or not np.isfinite(errors.numbers()).any():
        return None, ""
    return int(np.nanargmin(errors.numbers())) + 1, chooser
