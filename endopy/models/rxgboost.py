"""R's xgboost, which keeps the bytes of a saved model."""

from dataclasses import replace

from endopy.models.nodes import ModelError
from endopy.models.plain import PlainForest
from endopy.models.xgboost import from_bytes
from endopy.rformat.value import RValue


def from_r(model: RValue) -> PlainForest:
    """Read an xgb.Booster, or the vector that xgb.save.raw gives."""
    raw = model if model.kind == "raw" else model.part("raw")
    if raw.kind != "raw" or not raw.value.startswith(b"{"):
        raise ModelError(
            "The R object holds no XGBoost trees in a format that can be read. Save the model with "
            "xgb.save(model, 'model.ubj'), or with saveRDS and without version=2."
        )
    forest = from_bytes(raw.value, stop_early=True)
    # A factor such as 4, 6, 8 comes out of a file as numbers, and those are not its codes.
    forest = replace(forest, codings={j: replace(c, takes_codes=False) for j, c in forest.codings.items()})
    if names := model.part("feature_names").texts():
        forest = replace(forest, columns=tuple(names))
    if classes := model.attribute("metadata").part("y_levels").labels():
        forest = replace(forest, classes=classes)
    return forest
