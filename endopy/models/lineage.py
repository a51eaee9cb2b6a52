"""Which raw column each column of a pipeline's output comes from, and through which increasing steps."""

import copy
from typing import Any, NamedTuple

import numpy as np
import sklearn
from sklearn import compose, feature_selection, impute, pipeline, preprocessing

from endopy.models.nodes import largest_passing

_INCREASING = (
    preprocessing.StandardScaler,
    preprocessing.MinMaxScaler,
    preprocessing.MaxAbsScaler,
    preprocessing.RobustScaler,
    preprocessing.PowerTransformer,
    preprocessing.QuantileTransformer,
    preprocessing.Binarizer,
)
_PER_COLUMN = ("mean_", "scale_", "center_", "min_", "lambdas_", "quantiles_", "bin_edges_", "n_bins_")
_IMPUTERS = ("SimpleImputer", "KNNImputer", "IterativeImputer")


class NotUndoneError(Exception):
    """A step whose output cannot be stated in the raw columns; its argument names the step."""


class Strand(NamedTuple):
    """One output column: its raw column, each increasing step with its place there, and any encoder."""

    raw: int
    steps: tuple[tuple[Any, int], ...] = ()
    encoded: bool = False


_ALWAYS_ZERO = preprocessing.FunctionTransformer(np.zeros_like)


def trace(step: Any, strands: list[Strand]) -> list[Strand]:
    """The strands that come out of a fitted `step`.

    This is a claim to be checked on the data: a function may not be increasing, and an imputer may fill a
    column with many values.
    """
    if step is None or isinstance(step, str):
        return [] if step == "drop" else strands
    if getattr(step, "n_features_in_", len(strands)) != len(strands):
        raise NotUndoneError("a step that changes the number of columns")
    if isinstance(step, pipeline.Pipeline):
        for _, part in step.steps:
            strands = trace(part, strands)
        return strands
    if isinstance(step, compose.ColumnTransformer):
        taken = step._transformer_to_input_indices
        parts = [
            (part, [strands[j] for j in taken[name]]) for name, part, _ in step.transformers_ if taken[name]
        ]
        return [strand for part, inputs in parts for strand in trace(part, inputs)]
    if isinstance(step, pipeline.FeatureUnion):
        return [strand for _, part in step.transformer_list for strand in trace(part, strands)]
    if type(step).__name__ == "FrozenEstimator":
        return trace(step.estimator, strands)
    return _through(step, strands)


def _through(step: Any, strands: list[Strand]) -> list[Strand]:
    if isinstance(step, feature_selection.SelectorMixin):
        return [strands[j] for j in step.get_support(indices=True).tolist()]
    if isinstance(step, impute.MissingIndicator):
        return _followed_by(_ALWAYS_ZERO, [strands[j] for j in step.features_.tolist()])
    if type(step).__name__ in _IMPUTERS:
        names = getattr(step, "feature_names_in_", [f"x{j}" for j in range(len(strands))])
        kept = set(step.get_feature_names_out(names))
        filled = [strand for strand, name in zip(strands, names, strict=True) if name in kept]
        return filled + (_through(step.indicator_, strands) if step.add_indicator else [])
    if isinstance(step, preprocessing.FunctionTransformer):
        return strands if step.func is None else _followed_by(step, strands)
    if isinstance(step, _INCREASING) or (
        isinstance(step, preprocessing.KBinsDiscretizer) and step.encode == "ordinal"
    ):
        return _followed_by(step, strands)
    if isinstance(step, preprocessing.OneHotEncoder):
        widths = step._n_features_outs
    elif isinstance(step, preprocessing.OrdinalEncoder | preprocessing.TargetEncoder):
        widths = [len(step.get_feature_names_out()) // len(strands)] * len(strands)
    else:
        raise NotUndoneError(type(step).__name__)
    return [
        strand._replace(encoded=not strand.steps or strand.encoded)
        for strand, width in zip(strands, widths, strict=True)
        for _ in range(width)
    ]


def _followed_by(step: Any, strands: list[Strand]) -> list[Strand]:
    return [Strand(raw, (*steps, (step, j)), encoded) for j, (raw, steps, encoded) in enumerate(strands)]


def undo(step: Any, places: np.ndarray, thresholds: np.ndarray, dtype: type) -> np.ndarray:
    """For each threshold on column `places[i]` of the step's output, the largest input that stays within it.

    The fitted step itself is asked, in `dtype`, so that its rounding is part of the answer.
    """
    pairs, which = np.unique(np.array([places, thresholds]).T.copy().view(complex)[:, 0], return_inverse=True)
    columns, firsts, counts = np.unique(pairs.real.astype(np.intp), return_index=True, return_counts=True)
    # Steps work on whole columns: lay the pairs out in a grid, with several lanes for a column that has many.
    height = -(-len(pairs) // len(columns))
    lanes = -(-counts // height)
    cell = np.arange(len(pairs)) + np.repeat((np.cumsum(lanes) - lanes) * height - firsts, counts)
    grid = np.zeros(lanes.sum() * height)
    grid[cell] = pairs.imag
    grid = grid.reshape(-1, height).T
    narrow = _narrowed(step, np.repeat(columns, lanes))
    most = float(np.finfo(dtype).max)
    least = float(np.finfo(dtype).tiny) if getattr(step, "method", None) == "box-cox" else -most

    def passes(x: np.ndarray) -> np.ndarray:
        result = np.asarray(narrow(np.clip(x, least, most).astype(dtype)))
        return np.where(np.isnan(result), x <= 0, result <= grid)  # NaN is outside a function's domain.

    with sklearn.config_context(assume_finite=True, transform_output="default"):
        return largest_passing(passes, grid.shape).T.ravel()[cell][which]


def _narrowed(step: Any, columns: np.ndarray) -> Any:
    """The step's function on a bare array of `columns`."""
    if isinstance(step, preprocessing.FunctionTransformer):
        return lambda x: _called(step, x)
    return _narrow_copy(step, columns).transform


def _called(step: Any, x: np.ndarray) -> np.ndarray:
    try:
        return np.asarray(step.func(x, **(step.kw_args or {})), np.float64).reshape(x.shape)
    except Exception as error:  # The user's function may need a frame, or its own columns.
        raise NotUndoneError(type(step).__name__) from error


def _narrow_copy(step: Any, columns: np.ndarray) -> Any:
    narrow = copy.copy(step)
    state = vars(narrow)
    state.update({key: state[key][..., columns] for key in _PER_COLUMN if state.get(key) is not None})
    state.update(n_features_in_=len(columns), _sklearn_output_config={})
    state.pop("feature_names_in_", None)
    if "_scaler" in state:
        state["_scaler"] = _narrow_copy(step._scaler, columns)
    return narrow
