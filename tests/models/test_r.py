from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from endopy.models import read_model
from endopy.models.contrasts import contrast_columns
from endopy.rformat.read import read_rds
from endopy.rformat.value import RValue
from tests.models.cases import DATA, assert_routes, plain_leaves, r_case, reordered, with_unseen

OWN = Path(__file__).parent / "data"
WITHOUT_LABELS = {"randomforest-reg", "xgboost-factor", "xgboost-train"}


@pytest.mark.parametrize("name", sorted(path.stem for path in (DATA / "r-models").glob("*.rds")))
def test_rows_reach_the_leaves_that_r_gives(name):
    path, rows, expected = r_case(name)
    assert_routes(path, rows, expected)
    trees = read_model(path).bind(rows)
    assert trees.table.names == tuple(rows)
    np.testing.assert_array_equal(plain_leaves(trees), expected)
    if name not in WITHOUT_LABELS:
        assert_routes(path, reordered(rows), expected)
        assert_routes(path, rows.astype({"colour": object, "size": object}), expected)


def own_case(name):
    rows = pd.read_csv(OWN / f"{name}.csv")
    leaves = rows.filter(regex="^tree")
    return OWN / f"{name}.rds", rows.drop(columns=leaves.columns), leaves.to_numpy()


@pytest.mark.parametrize("name", sorted(path.stem for path in OWN.glob("*.csv")))
def test_tables_as_they_come_from_a_csv_file(name):
    assert_routes(*own_case(name))


def test_gbm_sends_an_unseen_level_to_its_third_child():
    path, rows, expected = own_case("gbm-unseen")
    forest = read_model(path)
    assert len(forest.bind(rows).left) > len(forest.bind(rows[25:]).left)
    assert_routes(path, rows.assign(fruit=rows.fruit.replace("kiwi", None)), expected)


@pytest.mark.parametrize(
    ("name", "kind", "task", "classes"),
    [
        ("randomforest-class", "random forest", "classification", ("low", "mid", "high")),
        ("ranger-order", "ranger", "classification", ("low", "mid", "high")),
        ("ranger-partition", "ranger", "regression", None),
        ("gbm-factor-na", "GBM", "regression", None),
        ("xgboost-factor", "xgboost", "classification", ("low", "mid", "high")),
        ("caret-rf-xy", "rf", "classification", ("low", "mid", "high")),
    ],
)
def test_what_a_model_says_of_itself(name, kind, task, classes):
    forest = read_model(r_case(name)[0])
    forest.check_type(kind)
    assert (forest.task, forest.classes) == (task, classes)


def test_rows_that_r_would_not_route_are_refused():
    path, rows, _ = r_case("randomforest-class")
    with pytest.raises(ValueError, match="no route for the missing values in 'x1'"):
        read_model(path).bind(rows.assign(x1=rows.x1.mask(rows.index == 3)))
    with pytest.raises(ValueError, match="'colour' has levels that the model never met: 'mauve'"):
        read_model(path).bind(with_unseen(rows))


@pytest.mark.parametrize("name", ["randomforest-reg", "xgboost-factor"])
def test_an_order_of_levels_is_never_guessed(name):
    path, rows, _ = r_case(name)
    assert "order they had in fitting" in read_model(path).bind(rows).notes[0]
    for plain in (rows["size"].astype(object), rows["size"].cat.codes * 2 + 4):
        with pytest.raises(ValueError, match=r"'size'.*pandas\.Categorical"):
            read_model(path).bind(rows.assign(size=plain))


def test_text_in_a_numeric_column_is_not_taken_for_a_factor():
    path, rows, _ = own_case("randomforest-combined")
    with pytest.raises(ValueError, match="'x' holds labels such as '<LOD'"):
        read_model(path).bind(rows.assign(x=rows.x.astype(str).mask(rows.x < 0, "<LOD")))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("refused-caret-pca", "preProcess step 'pca'"),
        ("refused-no-forest", "keep.forest=TRUE"),
        ("refused-xgboost-version2", "version=2"),
        ("values", "is a list, not a model"),
    ],
)
def test_refusals(name, message):
    with pytest.raises(ValueError, match=message):
        read_model(OWN / f"{name}.rds")


def test_polynomial_contrasts_round_as_rs_do():
    linear = contrast_columns("size", RValue("character", ["contr.poly"]), "abc")[".L"]
    assert [x.hex() for x in linear] == [
        "-0x1.6a09e667f3bcdp-1",
        "-0x1.6a09e667f3bcdp-54",
        "0x1.6a09e667f3bccp-1",
    ]


def test_r_values_in_python():
    values = read_rds(OWN / "values.rds").to_python()
    frame = pd.DataFrame(
        {"n": [1, np.nan], "s": ["é", None], "f": pd.Categorical(["b", None], ["b", "a"])}, ["p", "q"]
    )
    pd.testing.assert_frame_equal(values["frame"], frame)
    arrays = {
        "latin": ["ü"],
        "run": [3, 4, 5, 6, 7],
        "digits": ["1", "2"],
        "sorted": [1, 2.5],
        "matrix": [[1, 3, 5], [2, 4, 6]],
        "truth": [True, False],
        "z": [1j],
    }
    assert {key: values[key].tolist() for key in arrays} == arrays
    assert (values["raw"], values["nothing"], values["code"], len(values["items"])) == (
        b"\1\2",
        None,
        None,
        2,
    )
