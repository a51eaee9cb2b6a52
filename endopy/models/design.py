"""The design matrix that R made for a model, and the model moved back from it to the user's columns.

A formula, caret's `preProcess`, a recipe and an mlr3 graph each describe their steps to one `Design`.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from endopy._utils.damage import expect
from endopy._utils.phrases import listed
from endopy.models.coding import Coding
from endopy.models.contrasts import contrast_columns
from endopy.models.levels import sides, splits_by_column
from endopy.models.nodes import (
    ModelError,
    Nodes,
    SetTest,
    in_table,
    largest_passing,
    padded,
    without_rounding_error,
)
from endopy.models.plain import PlainForest
from endopy.rformat.value import RValue

Increasing = Callable[[np.ndarray], np.ndarray]
UNSEEN = object()
"""Stands for any label that fitting did not meet."""

_ROUNDING = 1e-12


@dataclass(frozen=True)
class _Number:
    """A raw column after increasing `steps`. A missing value becomes `filled`, or `raw_fill` in raw units."""

    raw: str
    steps: tuple[Increasing, ...] = ()
    filled: float = np.nan
    raw_fill: float | None = None

    def __call__(self, x: np.ndarray) -> np.ndarray:
        for step in self.steps:
            x = np.where(
                np.isnan(made := step(x)), -np.inf, made
            )  # Below the domain of a logarithm or a root.
        return x


@dataclass(frozen=True)
class _OfFactor:
    """What each of the `labels` of a raw factor becomes, then an unseen label, then a missing value.

    These `values` are labels among `levels` or None; or, where `levels` is None, numbers or NaN.
    """

    raw: str
    labels: tuple[Hashable, ...]
    values: Sequence[Hashable] | np.ndarray
    levels: tuple[Hashable, ...] | None
    raw_fill: Hashable = None


@dataclass
class Design:
    """The columns of a design matrix by name. A name that no step has touched is a raw column.

    Attributes
    ----------
    order
        The raw columns, in the order that a table without names would have.
    sparse
        Whether the matrix was sparse, so that XGBoost took its zeros for missing values.
    """

    order: Sequence[str] = ()
    sparse: bool = False
    columns: dict[str, _Number | _OfFactor] = field(default_factory=dict)

    def __getitem__(self, name: str) -> _Number | _OfFactor:
        return self.columns.get(name) or _Number(str(name).strip("`"))

    def declare_factor(self, name: str, labels: Sequence[Hashable]) -> None:
        """Say that a raw column is a factor. A label None is the level that `addNA` makes."""
        known = tuple(label for label in labels if label is not None)
        missing = "NA" if None in labels else None
        levels = tuple("NA" if label is None else label for label in labels)
        self.columns.setdefault(name, _OfFactor(name, known, (*known, UNSEEN, missing), levels))

    def levels(self, name: str) -> tuple[Hashable, ...]:
        column = self[name]
        expect(isinstance(column, _OfFactor) and column.levels, f"{name!r} is used as a factor, but is none")
        return getattr(column, "levels", ())

    def transform(self, name: str, step: Increasing) -> None:
        column = self[name]
        if isinstance(column, _Number):
            filled = float(step(np.array(column.filled)))
            self.columns[name] = replace(column, steps=(*column.steps, step), filled=filled)
        else:
            expect(column.levels is None, f"{name!r} is used as a number, but is a factor")
            self.columns[name] = replace(column, values=step(np.asarray(column.values)))

    def impute(self, name: str, value: Hashable) -> None:
        column = self[name]
        is_label = isinstance(column, _OfFactor) and column.levels is not None
        expect(isinstance(value, str if is_label else int | float), f"{name!r} has no value to impute")
        if isinstance(column, _OfFactor) and is_label:
            if column.values[-1] is None:
                self.relabel(name, lambda label: value if label is None else label)
                self.columns[name] = replace(self[name], raw_fill=value)  # type: ignore[arg-type]
        elif isinstance(column, _OfFactor):
            values = np.asarray(column.values).copy()
            values[-1] = value if np.isnan(values[-1]) else values[-1]
            self.columns[name] = replace(column, values=values)
        elif np.isnan(column.filled):
            raw = filled = np.array([value], np.float64)
            if column.steps:
                raw = without_rounding_error(largest_passing(partial(_stays_within, column, filled), (1,)))
            self.columns[name] = replace(column, filled=float(filled[0]), raw_fill=float(raw[0]))

    def relabel(
        self, name: str, new_label: Callable[[Hashable], Hashable], levels: Sequence[Hashable] = ()
    ) -> None:
        """Change the labels of a factor; `new_label` is also asked about `UNSEEN` and None."""
        old, column = self.levels(name), self[name]
        assert isinstance(column, _OfFactor)
        values = tuple(map(new_label, column.values))
        added = (label for label in values if label is not None and label is not UNSEEN)
        self.columns[name] = replace(
            column, values=values, levels=tuple(levels or dict.fromkeys((*old, *added)))
        )

    def encode(self, name: str, contrasts: Mapping[str, np.ndarray]) -> None:
        """Make columns of a factor, each given by its value at every level."""
        levels, column = self.levels(name), self[name]
        assert isinstance(column, _OfFactor)
        place = {label: k for k, label in enumerate(levels)}
        codes = np.array([place.get(label, -1) for label in column.values])
        for made, values in contrasts.items():
            expect(len(values) == len(levels), "a contrast does not fit its factor")
            self.columns[made] = replace(column, values=np.append(values, np.nan)[codes], levels=None)


def formula_design(terms: RValue, levels: Mapping[str, RValue], contrasts: Mapping[str, RValue]) -> Design:
    """The columns that `model.matrix` may have made, with or without an intercept."""
    kinds = terms.attribute("dataClasses").by_name()
    design = Design(list(kinds))
    labels = {name: ["FALSE", "TRUE"] for name, kind in kinds.items() if kind == "logical"}
    for name, own in (labels | {name: stored.texts() for name, stored in levels.items()}).items():
        design.declare_factor(name, own)
        columns = contrast_columns(name, contrasts.get(name), design.levels(name))
        spelled = {f"{stem}{suffix}": columns[suffix] for stem in (name, f"`{name}`") for suffix in columns}
        design.encode(name, {made: values for made, values in spelled.items() if made not in kinds})
        if name not in levels:  # A model that takes a logical column as it is takes 0 and 1.
            del design.columns[name]
    return design


def restate(forest: PlainForest, design: Design) -> PlainForest:
    """`forest`, which was fitted on `design`, in the raw columns."""
    if forest.columns is None:
        raise ModelError(
            "The model does not name the columns that were prepared for it. Save the model alone."
        )
    columns = [design[name] for name in forest.columns]
    used = Counter(column.raw for column in columns)
    place = {
        raw: j for j, raw in enumerate(dict.fromkeys(name for name in (*design.order, *used) if name in used))
    }
    zeros_missing = design.sparse and forest.absent_is_missing
    codings: dict[int, Coding] = {}
    seen: dict[int, np.ndarray] = {}
    for j, column in enumerate(columns):
        coding, raw = forest.codings.get(j), place[column.raw]
        if isinstance(column, _Number):
            codings |= {raw: coding} if coding else {}
        elif coding and coding.labels and used[column.raw] == 1 and _untouched(column):
            codings[raw] = coding
        else:
            seen[j] = _seen(column, coding)
            routed = not np.isnan(seen[j][-2]) and codings.get(raw, Coding(unseen="next")).unseen == "next"
            codings[raw] = Coding(column.labels, unseen="next" if routed else "refuse")
    filled = {j: values[-1] for j, values in seen.items()}
    filled |= {j: column.filled for j, column in enumerate(columns) if isinstance(column, _Number)}
    source = np.array([*(place[column.raw] for column in columns), -1], np.int32)
    nodes, doubtful = _raw_nodes(forest.nodes, columns, seen, zeros_missing)
    note = (
        f"Some splits on {listed(sorted(doubtful))} lie within rounding error of a level's polynomial "
        "contrast, where R's own answer depends on the machine. Fitting on the factor itself avoids that."
    )
    return replace(
        forest,
        notes=(*forest.notes, note) if doubtful else forest.notes,
        nodes=replace(nodes, column=source[nodes.column]),
        columns=tuple(place),
        n_columns=len(place),
        codings=codings,
        codes_silently=forest.codes_silently and not design.order,
        needs_values=tuple(int(source[j]) for j in forest.needs_values if np.isnan(filled.get(j, np.nan))),
        fill={place[column.raw]: column.raw_fill for column in columns if column.raw_fill is not None},
        sentinel=0.0 if zeros_missing else None,
    )


def _untouched(column: _OfFactor) -> bool:
    return column.levels is not None and tuple(column.values) == (*column.labels, UNSEEN, None)


def _seen(column: _OfFactor, coding: Coding | None) -> np.ndarray:
    """The number that the model's splits test, for each of the column's values."""
    if column.levels is None:
        return np.asarray(column.values, np.float64)
    coding = coding or Coding(first=1)
    code: dict[Hashable, float] = {"NA": coding.missing_code}
    code |= {label: k + coding.first for k, label in enumerate(coding.labels or column.levels)}
    return np.array([code.get(label, np.nan) for label in column.values], np.float64)


def _raw_nodes(
    nodes: Nodes, columns: list[_Number | _OfFactor], seen: Mapping[int, np.ndarray], zeros_missing: bool
) -> tuple[Nodes, set[str]]:
    """The splits in raw units and levels, and the factors on which some hang on rounding."""
    threshold, missing, code_set = nodes.threshold.copy(), nodes.missing.copy(), nodes.code_set.copy()
    first_set = int(code_set.max()) + 1
    sets: list[np.ndarray] = []
    doubtful = set()
    for j, at in splits_by_column(nodes.column, list(range(len(columns)))):
        column, cuts = columns[j], nodes.threshold[at]
        values = np.array([column.filled]) if isinstance(column, _Number) else seen.get(j, np.array([np.nan]))
        blank = np.isnan(values) | ((values == 0) & zeros_missing)
        goes_left = np.where(blank, (nodes.missing[at] == nodes.left[at])[:, None], sides(nodes, at, values))
        if not blank[-1]:
            missing[at] = np.where(goes_left[:, -1], nodes.left[at], nodes.right[at])
        if j in seen:
            if column.levels is None and (abs(values - cuts[:, None]) < _ROUNDING).any():  # type: ignore[union-attr]
                doubtful.add(column.raw)
            code_set[at] = first_set + len(sets) + np.arange(len(at))
            sets.extend(goes_left[:, :-1])
        elif isinstance(column, _Number) and column.steps:
            if zeros_missing and column(np.zeros(1))[0] != 0:
                raise ModelError(
                    f"XGBoost was given a sparse matrix, so it takes some rescaled values of {column.raw!r} "
                    "for missing. Fit again with sparse='no' in step_dummy."
                )
            threshold[at] = largest_passing(partial(_stays_within, column, cuts), cuts.shape)
    goes_left_in = partial(_in_old_or_new, nodes.goes_left, first_set, padded(sets))
    return replace(
        nodes, threshold=threshold, missing=missing, code_set=code_set, goes_left=goes_left_in
    ), doubtful


def _stays_within(column: _Number, cuts: np.ndarray, x: np.ndarray) -> np.ndarray:
    return column(x) <= cuts


def _in_old_or_new(
    old: SetTest | None, first_new: int, new: np.ndarray, sets: np.ndarray, codes: np.ndarray
) -> np.ndarray:
    """The sets of one column are all the model's own, or all new."""
    return (
        old(sets, codes)
        if old is not None and sets[0] < first_new
        else in_table(new, sets - first_new, codes)
    )
