"""How well the forest predicts samples that it has not seen, and whether that beats guessing."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr
from scipy.stats import rankdata
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold

from endopy.report.context import Score
from endopy.study.forest import Ranks, Recipe

FOLDS = 5
LEVEL = 0.025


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
    parts: Iterator[Any] = splitter(count, shuffle=True, random_state=seed % 2**32).split(y, y, groups)
    return [(train, test) for train, test in parts if len(train) and len(test)]


def cross_validate(
    recipe: Recipe, ranks: Ranks, y: np.ndarray, groups: np.ndarray | None, n_trees: int
) -> Score:
    """Follow the whole recipe, selection included, on each fold's training rows, and score the rest."""
    scaled, predicted = recipe.scaled(y), np.zeros(len(y))
    parts = folds(y, groups, recipe.classify, recipe.seed)
    n_trees = min(n_trees, 200 if len(y) < 500 else 100)  # On many rows, fewer trees give as steady a score.
    for train, test in parts:
        grown = recipe.grow(ranks.cells[train], scaled[train], n_trees)
        predicted[test] = grown.predict(ranks.cells[test])
    metric, guessing, measure = ("AUC", 0.5, roc_auc_score) if recipe.classify else ("R²", 0.0, r2_score)
    value, p_value = float(measure(scaled, predicted)), chance_p_value(y, predicted, groups)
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
