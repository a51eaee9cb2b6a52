"""Which raw column each column of a pipeline's output comes from, and through which increasing steps."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import sklearn
from sklearn import compose, feature_selection, impute, pipeline, preprocessing

from endopy.models.nodes import largest_passing
from endopy.models.sklearn_leaves import is_a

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
_INCREASING_IN_FEATURE_ENGINE = (
    *(
        "LogTransformer",
        "BoxCoxTransformer",
        "YeoJohnsonTransformer",
        "PowerTransformer",
        "ArcSinhTransformer",
    ),
    *("Winsorizer", "ArbitraryOutlierCapper", "BaseDiscretiser", "MeanNormalizationScaler"),
)


class NotInvertibleError(Exception):
    """A step whose output cannot be stated in the raw columns; its argument names the step."""


class Imputation(NamedTuple):
    """An imputer replaces `marker` by `value`, in the units that the first `after` increasing steps give."""

    value: Any
    after: int
    marker: Any = np.nan


class Derivation(NamedTuple):
    """One output column: its raw column, each increasing step with its place there, any encoder and imputer.

    `labels` are what the codes of an encoder stand for, if it leaves a missing value to a later imputer.
    """

    raw: int
    steps: tuple[tuple[Any, int], ...] = ()
    encoded: bool = False
    imputation: Imputation | None = None
    labels: tuple[Any, ...] = ()

    def encode(self) -> "Derivation":
        return self._replace(encoded=self.encoded or not self.steps)

    def impute(self, value: Any, marker: Any = np.nan) -> "Derivation":
        if self.imputation is not None or value is None or value != value:
            return self
        if self.encoded:
            if self.steps or not pd.isna(marker) or value not in range(len(self.labels)):
                return self
            value = self.labels[int(value)]
        return self._replace(imputation=Imputation(value, len(self.steps), marker))


_ALWAYS_ZERO = preprocessing.FunctionTransformer(np.zeros_like)


def trace(step: Any, derivations: list[Derivation]) -> list[Derivation]:
    """The derivations that come out of a fitted `step`.

    This is a claim to be checked on the data: a function may not be increasing, and an encoder may read
    other columns than the one that it is named after.
    """
    if step is None or isinstance(step, str):
        return [] if step == "drop" else derivations
    if getattr(step, "n_features_in_", len(derivations)) != len(derivations):
        raise NotInvertibleError("a step that changes the number of columns")
    if isinstance(step, pipeline.Pipeline):
        for _, part in step.steps:
            derivations = trace(part, derivations)
        return derivations
    if isinstance(step, compose.ColumnTransformer):
        taken = step._transformer_to_input_indices
        parts = [
            (part, [derivations[j] for j in taken[name]])
            for name, part, _ in step.transformers_
            if taken[name]
        ]
        return [derivation for part, inputs in parts for derivation in trace(part, inputs)]
    if isinstance(step, pipeline.FeatureUnion):
        return [derivation for _, part in step.transformer_list for derivation in trace(part, derivations)]
    if type(step).__name__ == "FrozenEstimator":
        return trace(step.estimator, derivations)
    if {kind.__module__.partition(".")[0] for kind in type(step).__mro__} & {
        "category_encoders",
        "feature_engine",
    }:
        return _through_frame(step, derivations)
    return _through(step, derivations)


def _through(step: Any, derivations: list[Derivation]) -> list[Derivation]:
    if isinstance(step, feature_selection.SelectorMixin):
        return [derivations[j] for j in step.get_support(indices=True).tolist()]
    if isinstance(step, impute.MissingIndicator):
        return _followed_by(_ALWAYS_ZERO, [derivations[j] for j in step.features_.tolist()])
    if isinstance(step, impute.SimpleImputer):
        names = getattr(step, "feature_names_in_", [f"x{j}" for j in range(len(derivations))])
        kept = set(step.get_feature_names_out(names))
        filled = [
            derivation.impute(value, step.missing_values)
            for derivation, name, value in zip(derivations, names, step.statistics_.tolist(), strict=True)
            if name in kept
        ]
        return filled + (_through(step.indicator_, derivations) if step.add_indicator else [])
    if isinstance(step, preprocessing.FunctionTransformer):
        if step.func is None:
            return derivations
        value = _of_missing(step)
        return [derivation.impute(value) for derivation in _followed_by(step, derivations)]
    if isinstance(step, _INCREASING) or (
        isinstance(step, preprocessing.KBinsDiscretizer) and step.encode == "ordinal"
    ):
        return _followed_by(step, derivations)
    if isinstance(step, preprocessing.OrdinalEncoder):
        labels = (_left_to_impute(step, own.tolist()) for own in step.categories_)
        return [each.encode()._replace(labels=own) for each, own in zip(derivations, labels, strict=True)]
    if isinstance(step, preprocessing.OneHotEncoder):
        widths = step._n_features_outs
    elif isinstance(step, preprocessing.TargetEncoder):
        widths = [len(step.get_feature_names_out()) // len(derivations)] * len(derivations)
    else:
        raise NotInvertibleError(type(step).__name__)
    return [
        derivation.encode()
        for derivation, width in zip(derivations, widths, strict=True)
        for _ in range(width)
    ]


def _left_to_impute(encoder: Any, labels: list[Any]) -> tuple[Any, ...]:
    """An ordinal encoder's labels in code order, if a missing value stays one and no rare labels share a code."""
    code = encoder.encoded_missing_value if labels[-1] != labels[-1] else encoder.unknown_value
    return tuple(labels) if code != code and not encoder._infrequent_enabled else ()


def _through_frame(step: Any, derivations: list[Derivation]) -> list[Derivation]:
    """A step of category_encoders or feature-engine changes some columns of a frame, and names its output."""
    made = dict(zip(map(str, step.feature_names_in_), derivations, strict=True))
    changed = list(map(str, getattr(step, "variables_", None) or getattr(step, "cols", None) or ()))
    names = list(map(str, step.get_feature_names_out()))
    if is_a(step, "BaseEncoder", "CategoricalMethodsMixin", "DecisionTreeEncoder"):
        for name in changed:
            made[name] = made[name].encode()
        for name in set(names).difference(made):  # An encoder names its columns after the one they encode.
            stems = [stem for stem in changed if name.startswith(f"{stem}_")]
            if stems or (name == "intercept" and changed):
                made[name] = made[max(stems or changed, key=len)]
    elif is_a(step, "AddMissingIndicator"):
        made |= {f"{name}_na": _followed_by(_ALWAYS_ZERO, [made[name]])[0] for name in changed}
    elif hasattr(step, "imputer_dict_"):
        made |= {str(name): made[str(name)].impute(value) for name, value in step.imputer_dict_.items()}
    elif is_a(step, "SklearnTransformerWrapper"):
        outputs = map(str, step.transformer_.get_feature_names_out(changed))
        made |= zip(outputs, trace(step.transformer_, [made[name] for name in changed]), strict=True)
    elif is_a(step, *_INCREASING_IN_FEATURE_ENGINE):
        moved = dict(zip(made, _followed_by(step, derivations), strict=True))
        made |= {name: moved[name] for name in changed}
    elif not is_a(step, "BaseSelector"):
        raise NotInvertibleError(type(step).__name__)
    if not made.keys() >= set(names):
        raise NotInvertibleError(type(step).__name__)
    return [made[name] for name in names]


def _followed_by(step: Any, derivations: list[Derivation]) -> list[Derivation]:
    return [
        derivation._replace(steps=(*derivation.steps, (step, j))) for j, derivation in enumerate(derivations)
    ]


def _of_missing(step: Any) -> float:
    """What a function, such as `nan_to_num`, makes of a missing value."""
    try:
        return float(_called(partial(step.func, **step.kw_args or {}), np.full((1, 1), np.nan))[0, 0])
    except NotInvertibleError:
        return np.nan


def invert(step: Any, places: np.ndarray, thresholds: np.ndarray, dtype: type) -> np.ndarray:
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
    positive = getattr(step, "method", None) == "box-cox" or is_a(step, "LogTransformer", "BoxCoxTransformer")
    least = float(np.finfo(dtype).tiny) if positive else -most

    def passes(x: np.ndarray) -> np.ndarray:
        result = np.asarray(narrow(np.clip(x, least, most).astype(dtype)))
        return np.where(np.isnan(result), x <= 0, result <= grid)  # NaN is outside a function's domain.

    with sklearn.config_context(assume_finite=True, transform_output="default"):
        return largest_passing(passes, grid.shape).T.ravel()[cell][which]


def _narrowed(step: Any, columns: np.ndarray) -> Any:
    """The step's function on a bare array of `columns`."""
    if isinstance(step, preprocessing.FunctionTransformer):
        return partial(_called, partial(step.func, **step.kw_args or {}))
    if isinstance(step, (*_INCREASING, preprocessing.KBinsDiscretizer)):
        return _narrow_copy(step, columns).transform
    return partial(_called, partial(_on_frame, step, columns))


def _called(function: Callable[[np.ndarray], Any], x: np.ndarray) -> np.ndarray:
    try:
        with np.errstate(all="ignore"):
            return np.asarray(function(x), np.float64).reshape(x.shape)
    except Exception as error:  # The user's function may need a frame, or its own columns.
        raise NotInvertibleError("a function that cannot be asked about single numbers") from error


def _on_frame(step: Any, columns: np.ndarray, x: np.ndarray) -> np.ndarray:
    """A step that needs its whole frame. The lanes of one column go below each other."""
    lane = np.arange(len(columns)) - np.searchsorted(columns, columns)
    cells = np.ones((lane.max() + 1, step.n_features_in_, len(x)), x.dtype)
    cells[lane, columns] = x.T
    frame = pd.DataFrame(cells.transpose(0, 2, 1).reshape(-1, cells.shape[1]), columns=step.feature_names_in_)
    made = step.transform(frame)[step.feature_names_in_].to_numpy(np.float64)
    return made.reshape(len(cells), len(x), -1)[lane, :, columns].T


def _narrow_copy(step: Any, columns: np.ndarray) -> Any:
    narrow = copy.copy(step)
    state = vars(narrow)
    state.update({key: state[key][..., columns] for key in _PER_COLUMN if state.get(key) is not None})
    state.update(n_features_in_=len(columns), _sklearn_output_config={})
    state.pop("feature_names_in_", None)
    if "_scaler" in state:
        state["_scaler"] = _narrow_copy(step._scaler, columns)
    return narrow
