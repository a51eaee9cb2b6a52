import numpy as np
import pandas as pd
import pytest

from endopy._utils.errors import InputError, InputTypeError
from endopy.data.containers import as_table
from endopy.data.design import read_design
from endopy.data.target import Target

RNG = np.random.default_rng(0)
X = pd.DataFrame({"age": RNG.normal(size=20), "site": list("ab") * 10}, index=list("ABCDEFGHIJKLMNOPQRST"))
TABLE, Y = as_table(X), np.arange(20) // 10
TARGET = Target("y", Y, (0, 1), 1)
BMI = RNG.normal(size=20)


def read(adjust):
    return read_design(TABLE, None, adjust, TARGET)


@pytest.mark.parametrize("adjust", [["site", "age"], {"age", "site"}, X.columns, X, X.iloc[::-1]])
def test_the_tables_own_columns_are_named_not_copied(adjust):
    design = read(adjust)
    assert design.adjusted == ("age", "site")
    assert design.covariates is None


@pytest.mark.parametrize(
    "adjust",
    [
        BMI,
        BMI[:, None],
        BMI.tolist(),
        {"bmi": BMI},
        pd.Series(BMI, X.index)[::-1],
        X.assign(age=BMI)[["age"]][::-1],
    ],
)
def test_covariates_follow_the_rows(adjust):
    design = read(adjust)
    assert design.adjusted == ()
    np.testing.assert_array_equal(design.covariates.values([0])[0], BMI)


def test_a_label_for_each_row_is_a_category():
    assert read(list("uvwx") * 5).covariates.levels == {0: tuple("uvwx")}


def test_no_covariates():
    assert read([]).adjusted == ()
    assert read(X[[]]).covariates is None


def test_subjects_become_codes():
    groups = read_design(TABLE, pd.Series(list("pq") * 10, X.index)[::-1], None).groups
    assert groups.dtype == np.int64
    assert groups.tolist() == [0, 1] * 10


@pytest.mark.parametrize(
    ("adjust", "message"),
    [
        ("sex", "'sex', which data does not have"),
        (BMI[:5], "adjust has 5 values"),
        (pd.Series(BMI), "cannot be aligned"),
        (Y, "determines the target"),
        (np.where(Y, "ill", "well"), "determines the target"),
        (np.arange(20.0), "determines the target"),
        (np.where(np.arange(20) < 3, BMI, np.nan), "missing in 17 rows"),
        (np.where(Y, BMI, np.nan), "all have the same target"),
        (np.array(X.index), "different label in most rows"),
    ],
)
def test_bad_covariates_are_refused_by_their_cause(adjust, message):
    with pytest.raises(InputError, match=message):
        read(adjust)


@pytest.mark.parametrize("adjust", [True, pd.Series(pd.date_range("2020", periods=20), X.index)])
def test_covariates_of_no_usable_type_are_refused(adjust):
    with pytest.raises(InputTypeError, match="adjust"):
        read(adjust)
