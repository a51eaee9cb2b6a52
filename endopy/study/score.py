"""How well the forest predicts samples that it has not seen, and whether that beats guessing."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit
from scipy.stats import rankdata

from endopy._utils.phrases import in_words
from endopy._utils.workers import Workers
from endopy.report.context import Score
from endopy.study.bins import Bins
from endopy.study.design import Design
from endopy.study.forest import Recipe
from endopy.study.growing import predict
from endopy.study.linear import Linear
from endopy.study.outcome import Measured, Outcome

FOLDS = 5
LEVEL = 0.025
CONFIDENCE = 0.95
# Each pair of samples counts twice in a cross-validated score, since each helps to predict the other.
_DEPENDENCE = 2
# Tuned. A sample's predictions are averaged over the repeats, and on much data one repeat is nearly as steady.
_REPEATS = {(1000, 1_000_000): 5, (10_000, 10_000_000): 2}  # By the most rows and cells.
_TREES_A_FOLD = 80
_COVARIATE_LEAVES = 12
_COLUMNS = ["forest", "linear", "covariates", "covariates_and_features"]

Fold = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False)
class CrossValidated:
    """The forest's `score`, the `predictions` behind it, and the `gain` over the covariates, if there are any."""

    score: Score
    predictions: pd.DataFrame
    gain: Score | None


def folds(
    y: np.ndarray, groups: np.ndarray | None, strata: np.ndarray, rng: np.random.Generator
) -> list[Fold]:
    """Training and test rows, with each group in one fold, and the outcomes of each stratum spread evenly."""
    units = np.arange(len(y)) if groups is None else groups
    sizes = np.bincount(units)
    means = [np.bincount(units, each) / sizes for each in (y, strata)]
    order, count = np.lexsort([rng.random(len(sizes)), *means]), min(FOLDS, len(sizes))
    dealt = rng.permuted(np.tile(np.arange(count), (-(-len(sizes) // count), 1)), axis=1).ravel()
    fold = dealt[np.argsort(order)][units]
    return [(np.flatnonzero(fold != each), np.flatnonzero(fold == each)) for each in range(count)]


@dataclass(frozen=True, eq=False)
class Scorer:
    """Follows the whole recipe, selection included, on some rows, and scores it on the others.

    It is fitted to `y`, the outcome's `numbers`, and scored against its `truth`.
    """

    recipe: Recipe
    bins: Bins
    y: np.ndarray
    truth: np.ndarray
    design: Design
    workers: Workers
    abundances: Collection[str] = ()

    def cross_validate(self, adjusters: pd.DataFrame) -> CrossValidated:
        """Score the forest and a linear model; with `adjusters`, also those alone and with the features."""
        design, y = self.design, self.y
        groups = design.strata if design.whole_cohorts else design.groups
        fitting = (
            n for (rows, cells), n in _REPEATS.items() if len(y) <= rows and self.bins.cells.size <= cells
        )
        repeats = next(fitting, 1)
        rng = np.random.default_rng(self.recipe.seed)
        parts = [fold for _ in range(repeats) for fold in folds(y, groups, design.strata, rng)]
        base = Bins.of(adjusters) if len(adjusters.columns) else None
        tasks = [(number, *fold, base) for number, fold in enumerate(parts)]
        by_fold = list(
            zip(
                [test for _, test in parts],
                self.workers.map(self._fold, tasks, "Cross-validating"),
                strict=True,
            )
        )
        sums = np.zeros((len(y), by_fold[0][1].shape[1]))
        for test, predicted in by_fold:
            sums[test] += predicted
        predictions = pd.DataFrame(sums / repeats, self.bins.data.index, _COLUMNS[: sums.shape[1]])

        method = f"{len(parts) // repeats}-fold cross-validation"
        if repeats > 1:
            method += f" repeated {repeats} times"
        if groups is not None:
            method += f" with each {'cohort' if design.whole_cohorts else 'subject'} in one fold"
        outcome, covariates = self.recipe.outcome, in_words(list(adjusters))

        def score(at: int, name: str, measured: Measured | None = None) -> Score:
            return scored(
                outcome, self.truth, sums[:, at] / repeats, groups, name, method, _DEPENDENCE, measured
            )

        beside, gain = [score(1, "Penalised linear model")], None
        if base is not None:
            alone, both = (
                outcome.measure_folds(
                    self.truth, sums[:, at] / repeats, [(test, each[:, at]) for test, each in by_fold]
                )
                for at in (2, 3)
            )
            beside += [
                score(2, f"{covariates} alone", alone),
                score(3, f"{covariates} with the features", both),
            ]
            value, margin = (
                both[0] - max(alone[0], outcome.guessing),
                _margin(both[1] - alone[1], groups, _DEPENDENCE),
            )
            gain = Score(
                outcome.metric,
                value,
                0.0,
                method,
                value <= margin,
                low=value - margin,
                high=value + margin,
                name=covariates,
            )
        return CrossValidated(replace(score(0, "Random forest"), beside=tuple(beside)), predictions, gain)

    def without_each_cohort(self) -> tuple[Score, ...]:
        """The score on each cohort, of a forest that was fitted on the others."""
        cohorts, subjects = self.design.cohorts, self.design.groups
        assert cohorts is not None

        def left_out(number: int, label: str) -> Score:
            inside = (cohorts == label).to_numpy()
            train = np.flatnonzero(~inside if subjects is None else ~np.isin(subjects, subjects[inside]))
            test = np.flatnonzero(inside)
            recipe = self._recipe(number, 2 * _TREES_A_FOLD)
            predicted, _ = self._forest(
                recipe, self.y, train if len(train) else np.flatnonzero(~inside), test
            )
            groups = None if subjects is None else subjects[test]
            return scored(
                recipe.outcome, self.truth[test], predicted, groups, label, "a forest fitted on the others"
            )

        varied = [
            label
            for label, own in pd.Series(self.truth).groupby(cohorts.to_numpy())
            if self.recipe.outcome.comparable(own.to_numpy())
        ]
        tasks = list(enumerate(varied)) if cohorts.nunique() > 1 else []
        return tuple(self.workers.map(left_out, tasks, "Leaving out each cohort"))

    def _recipe(self, number: int, trees: int) -> Recipe:
        seed = int(np.random.default_rng([self.recipe.seed, number]).integers(2**63))
        return replace(self.recipe, trees=min(self.recipe.trees, trees), seed=seed)

    def _forest(
        self, recipe: Recipe, y: np.ndarray, train: np.ndarray, test: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        grown = recipe.grow(self.bins, y, train, np.arange(len(self.bins.cells)), Workers())
        return predict(self.bins.cells, test, grown.splits), grown.columns

    def _fold(self, number: int, train: np.ndarray, test: np.ndarray, base: Bins | None) -> np.ndarray:
        recipe, y = self._recipe(number, _TREES_A_FOLD), self.y
        forest, columns = self._forest(recipe, y, train, test)
        linear = Linear(self.bins, self.abundances, recipe.outcome.classify).predict(y, train, test, columns)
        if base is None:
            return np.column_stack([forest, linear])
        # The covariates get the mean of a smooth and a stepped fit, and the features whatever that leaves.
        rows, columns = np.arange(len(y)), np.arange(len(base.cells))
        coarse = replace(recipe, select=0, leaf=max(1, min(len(train), recipe.bag) // _COVARIATE_LEAVES))
        steps = predict(base.cells, rows, coarse.grow(base, y, train, columns, Workers()).splits)
        alone = (steps + Linear(base, (), recipe.outcome.classify).predict(y, train, rows, columns)) / 2
        added = self._forest(recipe, y - alone, train, test)[0]
        return np.column_stack([forest, linear, alone[test], alone[test] + added])


def scored(
    outcome: Outcome,
    y: np.ndarray,
    predicted: np.ndarray,
    groups: np.ndarray | None,
    name: str,
    method: str,
    dependence: int = 1,
    measured: Measured | None = None,
) -> Score:
    """The score of some predictions, whose variance is `dependence` times that of independent ones."""
    value, terms = measured or outcome.measure(y, predicted)
    low, high = outcome.interval(value, _margin(terms, groups, dependence))
    p_value = chance_p_value(outcome.in_order(y), predicted, groups, dependence)
    chance = p_value > LEVEL or value <= outcome.guessing
    return Score(
        outcome.metric, value, outcome.guessing, method, chance, p_value,
        low=low, high=high, observed=y, predicted=predicted, name=name,
    )  # fmt: skip


def _variance(terms: np.ndarray, groups: np.ndarray | None) -> tuple[float, int]:
    """Of the sum of `terms`, with each group as one draw; and its degrees of freedom."""
    sums = terms - terms.mean()
    if groups is not None and len(np.unique(groups)) > 1:
        sums = np.bincount(pd.factorize(groups)[0], sums)
    return float(sums @ sums) * len(sums) / (len(sums) - 1), len(sums) - 1


def _margin(terms: np.ndarray, groups: np.ndarray | None, dependence: int) -> float:
    variance, freedom = _variance(terms, groups)
    variance = max(variance, _variance(terms, None)[0])
    return float(stdtrit(freedom, (1 + CONFIDENCE) / 2) * np.sqrt(dependence * variance))


def chance_p_value(
    y: np.ndarray, predicted: np.ndarray, groups: np.ndarray | None, dependence: int = _DEPENDENCE
) -> float:
    """How often guesses would follow `y` as closely, in rank, as these predictions.

    The variance is that of a permutation test, or that between the groups if it is larger.
    """
    middle = (len(y) + 1) / 2
    truth, guess = rankdata(y) - middle, rankdata(predicted.round(12)) - middle
    variance, freedom = (truth @ truth) * (guess @ guess) / (len(y) - 1), len(y) - 1
    if groups is not None:
        between, freedom = _variance(truth * guess, groups)
        variance = max(variance, between)
    return float(stdtr(freedom, -(truth @ guess) / np.sqrt(dependence * variance))) if variance else 1.0
