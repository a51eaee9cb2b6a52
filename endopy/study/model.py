"""The forest that is fitted when the user brings no model, and how well it predicts."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
import pandas as pd
from scipy.special import ndtr
from scipy.stats import rankdata
from sklearn import config_context
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold

from endopy.io.sheet import with_columns
from endopy.models import read_model
from endopy.models.forest import Forest
from endopy.models.plain import Coding, PlainForest
from endopy.report.context import Score

FOLDS = 5
LEVEL = 0.025
_TREES_A_FOLD = 100
_MAX_LEAVES = 32
_MAX_ROWS_A_TREE = 5000


@dataclass(frozen=True)
class Recipe:
    """How to grow a forest."""

    classify: bool
    trees: int
    seed: int
    n_jobs: int | None

    def grow(self, values: np.ndarray, y: np.ndarray, trees: int) -> Any:
        kind = RandomForestClassifier if self.classify else RandomForestRegressor
        n_rows, n_columns = values.shape
        forest = kind(
            trees,
            max_features="sqrt" if self.classify else max(1, min(n_columns // 3, int(3 * n_columns**0.5))),
            min_samples_leaf=1 if self.classify else min(5, max(1, n_rows // 20)),
            max_leaf_nodes=_MAX_LEAVES,
            max_samples=_MAX_ROWS_A_TREE if n_rows > _MAX_ROWS_A_TREE else None,
            random_state=self.seed,
            # On few rows the time goes to Python, where threads only get in each other's way.
            n_jobs=self.n_jobs if n_rows > 1000 else None,
        )
        with config_context(skip_parameter_validation=True):
            return forest.fit(values, y)


def encode(data: pd.DataFrame) -> tuple[np.ndarray, dict[int, Coding]]:
    """The table as numbers, with each label as its place in sort order."""
    codings = {}
    codes = {}
    for name in data.select_dtypes(exclude="number").columns:
        found, labels = pd.factorize(data[name], sort=True)
        codes[name] = pd.Series(found, data.index).mask(found < 0)
        codings[data.columns.get_loc(name)] = Coding(tuple(labels))
    return with_columns(data, codes).to_numpy(float), codings


def fit_forest(recipe: Recipe, data: pd.DataFrame, y: np.ndarray) -> Forest:
    """A random forest on all rows, with its splits in the names, units and labels of `data`."""
    values, codings = encode(data)
    forest = recipe.grow(ranked(values), y, recipe.trees)
    _restore_thresholds(forest, values)
    plain = cast(PlainForest, read_model(forest))
    return replace(plain, columns=tuple(data.columns), codings=codings, classes=None)


def ranked(values: np.ndarray) -> np.ndarray:
    """Each value's place among the distinct values of its column.

    The forest is grown on these. scikit-learn takes numbers within 1e-7 for equal, which many shares are.
    """
    return np.asfortranarray(rankdata(values, "dense", axis=0, nan_policy="omit") - 1, dtype=np.float32)


def _restore_thresholds(forest: Any, values: np.ndarray) -> None:
    """Move the splits of a forest grown on `ranked(values)` to the units of `values`.

    A split lies a quarter of the way between two neighbours. Halfway is where a level's median can lie, and
    the rules would then hang on the last bit of the numbers.
    """
    distinct = [np.unique(column[~np.isnan(column)]) for column in values.T]
    starts = np.cumsum([0, *map(len, distinct)])
    flat = np.concatenate(distinct)
    for estimator in forest.estimators_:
        tree = estimator.tree_
        splits = np.flatnonzero((tree.children_left >= 0) & np.isfinite(tree.threshold))
        below = starts[tree.feature[splits]] + tree.threshold[splits].astype(int)
        tree.threshold[splits] = 0.75 * flat[below] + 0.25 * flat[below + 1]


def folds(
    y: np.ndarray, groups: np.ndarray | None, classify: bool, seed: int
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Training and test rows, with each class spread evenly and each group in one fold."""
    count = min(FOLDS, int(np.bincount(y).min()) if classify else len(y))
    if groups is None:
        splitter = StratifiedKFold if classify else KFold
    else:
        splitter = StratifiedGroupKFold if classify else GroupKFold
        count = min(count, len(np.unique(groups)))
    parts: Iterator[Any] = splitter(count, shuffle=True, random_state=seed).split(y, y, groups)
    return [(train, test) for train, test in parts if len(train) and len(test)]


def cross_validate(recipe: Recipe, data: pd.DataFrame, y: np.ndarray, groups: np.ndarray | None) -> Score:
    """Score forests on the rows that they did not see, and test that against guessing."""
    ranks = ranked(encode(data)[0])
    predicted = np.zeros(len(y))
    parts = folds(y, groups, recipe.classify, recipe.seed)
    for train, test in parts:
        forest = recipe.grow(ranks[train], y[train], min(recipe.trees, _TREES_A_FOLD))
        if recipe.classify:
            predicted[test] = forest.predict_proba(ranks[test]) @ forest.classes_
        else:
            predicted[test] = forest.predict(ranks[test])
    metric, guessing, measure = ("AUC", 0.5, roc_auc_score) if recipe.classify else ("R²", 0.0, r2_score)
    value, p_value = float(measure(y, predicted)), chance_p_value(y, predicted, groups)
    method = f"{len(parts)}-fold cross-validation" + (
        "" if groups is None else " with each group in one fold"
    )
    return Score(metric, value, guessing, method, p_value > LEVEL or value <= guessing, p_value)


def chance_p_value(y: np.ndarray, predicted: np.ndarray, groups: np.ndarray | None) -> float:
    """How often guesses would follow `y` as closely, in rank, as these cross-validated predictions.

    The usual variance is doubled, since each pair of samples counts twice: each helps to predict the other.
    With groups, it is at least that of the groups' sums.
    """
    middle = (len(y) + 1) / 2
    truth, guess = rankdata(y) - middle, rankdata(predicted.round(12)) - middle
    variance = (truth @ truth) * (guess @ guess) / (len(y) - 1)
    if groups is not None:
        variance = max(variance, float((pd.Series(truth * guess).groupby(groups).sum() ** 2).sum()))
    return float(ndtr(-(truth @ guess) / np.sqrt(2 * variance))) if variance else 1.0
