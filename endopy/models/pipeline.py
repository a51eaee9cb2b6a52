"""A model behind fitted scikit-learn steps, bound to the raw table."""

from contextlib import suppress
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import pandas as pd

from endopy._utils.errors import InputError
from endopy.data.columns import find_columns
from endopy.data.containers import align_columns, as_pandas, column_names, is_other_frame, native_copy
from endopy.data.table import Table
from endopy.models.derivation import Derivation, NotInvertibleError, trace
from endopy.models.forest import Forest
from endopy.models.pullback import pull_back
from endopy.models.scoring import LeafValues
from endopy.models.sklearn import fitted_names
from endopy.models.trees import Trees


@dataclass(frozen=True, eq=False)
class Steps:
    """The fitted steps before a model, as a function of the user's raw table."""

    steps: tuple[Any, ...]

    @property
    def columns(self) -> tuple[str, ...] | None:
        return fitted_names(self.steps[0])

    @property
    def n_columns(self) -> int | None:
        return getattr(self.steps[0], "n_features_in_", None)

    def __call__(self, data: Any) -> Any:
        names = self.columns if self.n_columns is not None else column_names(data)
        made = native_copy(data, names, self.n_columns)
        if is_other_frame(made):
            with suppress(InputError, AttributeError):  # Steps that were fitted on pandas may need it.
                return self._transform(made)
            made = as_pandas(made)
        return self._transform(made)

    def _transform(self, made: Any) -> Any:
        rows = made.shape[0]
        for step in self.steps:
            name = type(step).__name__
            try:
                made = step.transform(made)
            except (ValueError, TypeError, KeyError) as error:
                raise InputError(f"The pipeline's {name} cannot transform the data: {error}") from error
            if np.shape(made)[0] != rows:
                raise InputError(
                    f"The pipeline's {name} drops some of the rows. Pass only those that it keeps."
                )
        return made

    def derivations(self) -> list[Derivation]:
        """Where each output column comes from."""
        if self.n_columns is None:
            raise NotInvertibleError(type(self.steps[0]).__name__)
        derivations = [Derivation(j) for j in range(self.n_columns)]
        for step in self.steps:
            derivations = trace(step, derivations)
        return derivations

    def names_out(self, names: tuple[str, ...] | None) -> tuple[str, ...] | None:
        """The names of the output, given the user's names for the input, if all steps can say."""
        made: Any = self.columns or names
        try:
            for step in self.steps:
                made = step.get_feature_names_out(made)
        except (AttributeError, ValueError):
            return None
        return tuple(map(str, made))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PipelineForest(Forest):
    """The model `inner`, which reads what `steps` make of the user's table."""

    steps: Steps
    inner: Forest

    @property
    def n_trees(self) -> int:
        return self.inner.n_trees

    def apply(self, X: Any) -> np.ndarray:
        return self.inner.apply(self.steps(X))

    def _margin(self, X: Any) -> np.ndarray:
        return self.inner._margin(self.steps(X))

    def _leaf_values(self) -> LeafValues:
        return self.inner._leaf_values()

    def bind(self, data: Any) -> Trees:
        made = self.steps(data)
        trees = self.inner.bind(made)
        try:
            derivations = self.steps.derivations()
            if trees.table.transform is not None or len(derivations) != len(trees.table.names):
                raise NotInvertibleError("a step that changes the number of columns")
            raw, source = self._raw_table(data, derivations)
            return pull_back(trees, [each._replace(raw=source[each.raw]) for each in derivations], raw)
        except NotInvertibleError as obstacle:
            return replace(
                trees, table=self._made_table(trees.table, data), notes=(*trees.notes, _note(obstacle))
            )

    def _raw_table(self, data: Any, derivations: list[Derivation]) -> tuple[Table, dict[int, int]]:
        """The user's table, and the place in it of each of the pipeline's columns."""
        names, wanted = self.steps.columns, list(range(self.steps.n_columns or 0))
        own = column_names(data)
        if names is not None and own is not None:
            # A column that the pipeline drops, such as a date, need not be one that a Table can hold.
            used = {derivation.raw for derivation in derivations}
            dtypes = (
                data.dtypes.iloc[find_columns(own, names)].tolist()
                if isinstance(data, pd.DataFrame)
                else None
            )
            wanted = [j for j in wanted if j in used or (dtypes is not None and dtypes[j].kind in "biuf")]
            names = tuple(names[j] for j in wanted)
        table, positions = align_columns(data, names, len(wanted))
        return table, dict(zip(wanted, positions.tolist(), strict=True))

    def _made_table(self, table: Table, data: Any) -> Table:
        if isinstance(table.transform, Steps):
            return replace(table, transform=Steps(self.steps.steps + table.transform.steps))
        names = None if table.named else self.steps.names_out(column_names(data))
        if names is not None and len(set(names)) == len(names) == len(table.names):
            table = replace(table, names=names)
        index = data.index if isinstance(data, pd.DataFrame | Table) else None
        return replace(table, index=index, transform=self.steps)


def behind_steps(steps: list[Any], inner: Forest) -> Forest:
    """The forest of a pipeline whose last step is `inner`."""
    shared: dict[str, Any] = {field.name: getattr(inner, field.name) for field in fields(Forest)}
    if isinstance(inner, PipelineForest):
        steps, inner = [*steps, *inner.steps.steps], inner.inner
    before, notes = Steps(tuple(steps)), inner.notes
    try:
        before.derivations()
    except NotInvertibleError as obstacle:
        notes = (*notes, _note(obstacle))
    return replace(PipelineForest(**shared, steps=before, inner=inner), notes=notes)


def _note(obstacle: NotInvertibleError) -> str:
    return (
        f"The pipeline cannot be undone exactly ({obstacle}), so the rules are in the transformed columns "
        "and units that the model saw, not in those of the raw table."
    )
