"""R's xgboost, which keeps the bytes of a saved model."""

from dataclasses import replace

from endopy.models.nodes import ModelError
from endopy.models.plain import PlainForest
from endopy.models.xgboost import from_bytes
from endopy.rformat.value import RValue


def from_r(model: RValue) -> PlainForest:
    """Read an xgb.Booster, or the vector that xgb.save.raw gives."""
    raw = model if model.kind == "raw" else model.get("raw")
    if raw is None or not raw.value.startswith(b"{"):
        raise ModelError(
            "The R object holds no XGBoost trees in a format that can be read. Save the model with "
            "xgb.save(model, 'model.ubj'), or with saveRDS and without version=2."
        )
    forest = from_bytes(raw.value, stop_early=True)
    # A factor such as 4, 6, 8 comes out of a file as numbers, and those are not its codes.
    forest = replace(forest, codings={j: replace(c, takes_codes=False) for j, c in forest.codings.items()})
    if raw is not model and (names := model.get("feature_names")) is not None:
        forest = replace(forest, columns=tuple(names.value))
    metadata = model.attributes.get("metadata")
    if metadata is not None and (levels := metadata.get("y_levels")) is not None:
        forest = replace(forest, classes=tuple(levels.value))
    return forest
