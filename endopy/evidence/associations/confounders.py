"""The tests by which a column of a sample sheet may explain a finding, asked both ways."""

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from endopy.data.containers import as_table
from endopy.data.design import Design
from endopy.data.target import Target
from endopy.evidence.associations.basis import covariate_basis, orthonormal
from endopy.evidence.associations.null import Null
from endopy.evidence.associations.setting import Setting
from endopy.evidence.associations.shapes import LINE, Ranked, Shapes, ranks_of
from endopy.evidence.associations.single import examine
from endopy.evidence.associations.tails import from_cauchy
from endopy.evidence.covariates import Covariate, covariates_of
from endopy.evidence.fit import one_blas_thread
from endopy.evidence.source import feature_columns, thin_rows
from endopy.rules.ruleset import RuleSet

_TESTS = ["p_column_target", "p_column", "p_target", "kept"]
# The rows by which the target's effect on a feature is smooth enough, whatever their number.
_FEW_ROWS = 30


def screen_confounders(
    branches: RuleSet, target: Target, design: Design, features: list[str], sheet: pd.DataFrame
) -> pd.DataFrame:
    """Test each feature against each column of a sample sheet, on the rows that have that column.

    Parameters
    ----------
    branches, target, design
        As for `find_associations`.
    features
        Names of features.
    sheet
        The table's rows in order. Text and categories are levels.

    Returns
    -------
    pandas.DataFrame
        One row for each `feature` and `column`. `p_column_target` tests whether the column goes with the target;
        `p_column`, whether it explains the feature given the target; and `p_target`, whether the feature still goes
        with the target given the column. `kept` is the share of the slope that is then left, of the target on the
        feature or of the feature on the target, whichever is less. All are NaN if the target does not vary where
        the column is known.
    """
    tests = np.full((len(sheet.columns), len(_TESTS), len(features)), np.nan)
    if tests.size:
        with one_blas_thread():
            setting, columns = Setting.of(branches, target, design), feature_columns(branches)
            setting = setting.among(np.sort(thin_rows(setting.y, setting.family)))
            ranked, shapes = (
                setting.read(np.array([columns[name] for name in features])),
                Shapes.for_rows(setting.size),
            )
            whole = None
            for out, (values, ordered) in zip(tests, covariates_of(as_table(sheet)).values(), strict=True):
                known = np.flatnonzero(~np.isnan(values[setting.rows]))
                if not (part := setting.among(known)).testable:
                    continue
                if part.size < setting.size:
                    before = _Before(part, Ranked.of(ranked.values[:, known], ranked.ordered), shapes)
                else:
                    before = whole = whole or _Before(setting, ranked, shapes)
                out[:] = before.against(Covariate(values[part.rows], ordered))
    frame = pd.DataFrame(tests.swapaxes(1, 2).reshape(-1, len(_TESTS)), columns=_TESTS)
    frame.insert(0, "column", np.repeat(sheet.columns.to_numpy(object), len(features)))
    frame.insert(0, "feature", np.tile(np.array(features, object), len(sheet.columns)))
    return frame


class _Before:
    """The features on some rows, before any column of the sheet is allowed for."""

    def __init__(self, setting: Setting, features: Ranked, shapes: Shapes) -> None:
        self.setting, self.features, self.shapes = setting, features, shapes
        self.null = Null(setting, setting.basis)
        self.scores = examine(self.null, features, shapes).scores
        self.lines = features.shapes(shapes, [LINE])[:, 0]

    def against(self, column: Covariate) -> np.ndarray:
        """The `_TESTS` by feature."""
        setting, scores = self.setting, self.scores
        own = examine(
            self.null, Ranked.of(column.values[None], np.array([column.ordered])), self.shapes
        ).evidence
        given = setting.given(" column", column)
        null = Null(given, given.basis)
        evidence, after = examine(null, self.features, self.shapes)
        best = (
            np.arange(len(evidence)),
            (scores.z**2 + 2 * np.log(self.shapes.weights)).round(6).argmax(axis=1),
        )
        # A column that drives a feature narrows its range, which steepens the target's slope on it. So the feature's
        # slope on the target counts too.
        left = after.score[best] / np.where(scores.score[best] != 0, scores.score[best], np.nan)
        spreads = (
            scores.information[best] / after.information[best],
            _unexplained(self.null) / _unexplained(null),
        )
        kept = left * np.minimum(*spreads)
        with_target = np.full(len(evidence), from_cauchy(own)[0])
        return np.array([with_target, self._explains(column), from_cauchy(evidence), kept])

    def _explains(self, column: Covariate) -> np.ndarray:
        """F tests of the column in linear models of the features' ranks that hold the target and the covariates.

        With subjects, one is among their means and one within them, and the better is charged for both.
        """
        setting, y = self.setting, ranks_of(self.setting.response)
        base = np.vstack([setting.basis, y, y * y, y**3])
        added = covariate_basis({"column": column}, np.zeros(setting.size), min(setting.n_units, _FEW_ROWS))
        parts = [base, added, self.lines]
        if setting.subjects is None:
            return _f_test(parts, setting.size)
        means = [setting.means(part) for part in parts]
        p = _f_test(means, setting.n_units)
        within = [
            (part - mean[:, setting.subjects]).round(9) for part, mean in zip(parts, means, strict=True)
        ]
        if not within[1].any():
            return p
        return np.minimum(2 * np.minimum(p, _f_test(within, setting.size - setting.n_units)), 1)


def _unexplained(null: Null) -> float:
    return float(null.residuals @ (null.residuals / null.units.weights)) or np.nan


def _f_test(parts: list[np.ndarray], df: int) -> np.ndarray:
    """From a model's columns, columns to add, and outcomes with `df` degrees of freedom: each outcome's p-value."""
    base, added, outcomes = parts
    small, large = orthonormal(base), orthonormal(np.vstack([base, added]))
    used, left = len(large) - len(small), df - len(large)
    if used < 1 or left < 1:
        return np.ones(len(outcomes))
    before, after = (((outcomes - (outcomes @ one.T) @ one) ** 2).sum(axis=1) for one in (small, large))
    return fdtrc(used, left, np.maximum(before - after - 1e-9, 0) / used / (after / left + 1e-12))
