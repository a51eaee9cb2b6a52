"""R's models, bare or inside caret, mikropml, tidymodels and mlr3, predict from the raw table what R does."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from endopy.data.containers import conform
from endopy.models import read_model

FOLDER = Path(os.environ.get("ENDOPY_WRAPPED", Path(__file__).parent / "data/wrapped"))


def case(name):
    rows = pd.read_csv(FOLDER / f"{name}.csv")
    predicted = rows.filter(regex="^R:")
    rows = rows.drop(columns=predicted.columns)
    if "grade" in rows:
        rows["grade"] = pd.Categorical(rows.grade, ["low", "high"])
    return read_model(FOLDER / f"{name}.rds"), rows, predicted


@pytest.mark.parametrize("name", sorted(path.stem for path in FOLDER.glob("*.csv")))
def test_predictions_are_rs_own(name):
    forest, rows, predicted = case(name)
    if predicted.shape[1] == 1:
        np.testing.assert_allclose(forest.predict(rows), predicted["R:"], rtol=1e-6)
    else:
        columns = [f"R:{label}" for label in forest.classes or (0, 1)]
        np.testing.assert_allclose(forest.predict_proba(rows), predicted[columns], atol=1e-6)
    assert forest.bind(rows).table.names == tuple(rows)


@pytest.mark.parametrize(
    ("name", "task", "family"),
    [
        ("ranger-poisson", "regression", "poisson"),
        ("ranger-survival", "survival", "cox"),
        ("gbm-poisson", "regression", "poisson"),
        ("gbm-coxph", "survival", "cox"),
        ("gbm-adaboost", "classification", "binomial"),
        ("mlr3-regression", "regression", "gaussian"),
    ],
)
def test_families(name, task, family):
    forest = case(name)[0]
    assert (forest.task, forest.family) == (task, family)


@pytest.mark.parametrize("name", ["caret-gbm", "parsnip-xgboost", "parsnip-second", "mlr3-xgboost"])
def test_the_margin_is_that_of_the_second_class(name):
    forest, rows, predicted = case(name)
    np.testing.assert_array_equal(forest.predict_margin(rows) > 0, predicted[f"R:{forest.classes[1]}"] > 0.5)


@pytest.mark.parametrize("name", ["caret-imputed", "workflow-factors"])
def test_new_rows_are_imputed_though_the_explained_ones_were_complete(name):
    forest, rows, predicted = case(name)
    new = conform(rows, forest.bind(rows.dropna()).table)
    assert not np.isnan(new.cells).any()
    np.testing.assert_allclose(forest.predict(new), predicted["R:"], rtol=1e-6)


@pytest.mark.parametrize(
    ("name", "message"),
    [("pca", "recipe's step_pca"), ("graph", "operator 'pca'"), ("renamed", "renames columns to 'z'")],
)
def test_a_step_that_cannot_be_undone_is_named(name, message):
    with pytest.raises(ValueError, match=message):
        read_model(FOLDER / f"refused-{name}.rds")
