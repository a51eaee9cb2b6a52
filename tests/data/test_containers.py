import pickle
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from endopy.data.columns import label_codes
from endopy.data.containers import align_columns, as_table, conform, to_frame
from tests.models.cases import table

pl = pytest.importorskip("polars")
pa = pytest.importorskip("pyarrow")

COLUMNS = {"x": [0.5, None, 2.0], "n": [1, 2, None], "flag": [True, None, False], "site": ["c", "a", None]}
CELLS = [[0.5, 1, 1, 1], [np.nan, 2, np.nan, 0], [2, np.nan, 0, np.nan]]


@pytest.mark.parametrize(
    "make",
    [
        pd.DataFrame,
        dict,
        pl.DataFrame,
        pa.table,
        lambda columns: pd.DataFrame(columns, dtype=object),
        lambda columns: pd.DataFrame(columns).convert_dtypes(),
        lambda columns: pd.DataFrame(columns).convert_dtypes(dtype_backend="pyarrow"),
        lambda columns: pd.DataFrame(columns).astype({"site": "category"}),
        lambda columns: pl.DataFrame(columns, schema_overrides={"site": pl.Categorical, "x": pl.Float32}),
        lambda columns: pd.DataFrame(columns).assign(x=[Decimal("0.5"), pd.NA, Decimal(2)]),
    ],
)
def test_every_frame_gives_the_same_table(make):
    found = as_table(make(COLUMNS))
    assert (found.names, found.levels) == (tuple(COLUMNS), {3: ("a", "c")})
    assert found.cells.flags.f_contiguous
    np.testing.assert_array_equal(found.cells, CELLS)


def test_a_declared_order_of_levels_is_kept():
    frame = pd.DataFrame({"site": pd.Categorical(["a", None, "c"], ["c", "a", "b"])})
    arrow = pa.Table.from_pandas(frame)
    enum = pl.DataFrame({"site": ["a", None, "c"]}, schema={"site": pl.Enum(["c", "a", "b"])})
    for data in (frame, arrow, arrow.to_pandas(types_mapper=pd.ArrowDtype), enum):
        found = as_table(data)
        assert found.levels == {0: ("c", "a", "b")} and not found.text_columns
        np.testing.assert_array_equal(found.cells[:, 0], [1, np.nan, 0])


def test_arrays():
    masked = np.ma.masked_equal([[1, 9], [3, 4]], 9)
    for data in (masked, masked.astype(float).filled(np.nan), [[1, None], [3, 4]], pd.DataFrame(masked)):
        found = as_table(data)
        assert found.names == ("x0", "x1") and not found.named
        np.testing.assert_array_equal(found.cells, [[1, np.nan], [3, 4]])
    assert as_table(np.array([[1.5, "b"], [2, "a"]], object)).levels == {1: ("a", "b")}


@pytest.mark.parametrize(
    "index", [pd.Index, pd.CategoricalIndex, lambda ids: pd.MultiIndex.from_arrays([ids, [1, 2]])]
)
def test_a_header_holds_no_label_of_a_row(index):
    whole = as_table(pd.DataFrame({"a": [1.0, 2.0]}, index(["patient-7", "patient-9"])))
    assert b"patient" in pickle.dumps(whole)
    assert b"patient" not in pickle.dumps(whole.header())


def test_the_table_is_a_copy():
    array = np.asfortranarray(np.eye(3))
    for data in (array, pd.DataFrame(array, copy=False)):
        assert not np.shares_memory(as_table(data).cells, array)
    matrix = sparse.csc_array(array)
    assert not np.shares_memory(as_table(matrix).cells.data, matrix.data)


@pytest.mark.parametrize("kind", ["csr", "csc", "coo", "dok", "lil"])
def test_sparse_stays_sparse(kind):
    matrix = sparse.coo_matrix(([1, 2], ([0, 5], [3, 7])), shape=(100_000, 20_000)).asformat(kind)
    assert as_table(matrix).cells.nnz == 2


@pytest.mark.parametrize(
    ("data", "error", "message"),
    [
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), ValueError, "duplicated column names: 'a'"),
        (pd.DataFrame([[1, 2]], columns=[1, "1"]), ValueError, "duplicated column names: '1'"),
        (pd.DataFrame({"a": []}), ValueError, "0 rows"),
        (np.zeros(3), ValueError, "reshape"),
        (pd.DataFrame({"when": pd.to_datetime(["2020-01-01"])}), TypeError, "'when' holds datetime"),
        (pd.DataFrame({"z": [1j]}), TypeError, "'z' holds complex"),
        (pd.DataFrame({"reads": [[1], [2]]}), TypeError, "'reads'"),
        (pl.LazyFrame({"a": [1]}), TypeError, "Collect"),
        ("table.csv", TypeError, "read_table"),
    ],
)
def test_refusals(data, error, message):
    with pytest.raises(error, match=message):
        as_table(data)


def test_alignment_keeps_the_users_order():
    found, positions = align_columns(pd.DataFrame({"b": [1], "id": ["s1"], "a": [2]}), ["a", "b"], 2)
    assert found.names == ("b", "a") and positions.tolist() == [1, 0]
    assert align_columns(np.ones((1, 2)), ["a", "b"], 2)[0].names == ("a", "b")


def test_labels_meet_their_spellings_but_text_stays_text():
    assert label_codes([6, 4.0, "8", 1, 5], ["4", "6", "8", "TRUE"]).tolist() == [1, 0, 2, 3, -1]
    assert label_codes(["01", "1", 1], ["1", "1.0"]).tolist() == [-1, 0, -1]
    assert label_codes(["2", "True", "x"], [1, 2]).tolist() == [1, 0, -1]


def test_new_rows_get_the_training_codes():
    like = as_table(pd.DataFrame({"site": pd.Categorical(["c", "a"], ["c", "a", "b"]), "x": [1.0, 2.0]}))
    new = pd.DataFrame({"x": pd.Categorical([5, 6, 7, 8]), "site": ["a", "z", None, "c"]}, index=list("pqrs"))
    found = conform(new, like)
    assert (found.names, found.levels, list(found.index)) == (like.names, like.levels, list("pqrs"))
    np.testing.assert_array_equal(found.cells, [[1, 5], [-1, 6], [np.nan, 7], [0, 8]])
    with pytest.raises(ValueError, match="missing from the data: 'x'"):
        conform(new[["site"]], like)


def test_new_rows_get_the_training_convention_for_missing_values():
    rows = np.array([[0.0, 1e-40], [2.0, 0.0]])
    absent = replace(as_table(sparse.csr_array(rows)), absent_is_missing=True)
    assert np.isnan(conform(rows, absent).routed([0, 1])).tolist() == [[True, False], [False, True]]
    near = replace(as_table(rows), sentinel=0.0, sentinel_range=(-1e-35, 1e-35))
    assert np.isnan(conform(rows, near).routed([0, 1])).tolist() == [[True, False], [True, True]]


def test_a_frame_comes_back():
    X, _ = table(gaps=True, labels=True)
    X.index += 5
    pd.testing.assert_frame_equal(to_frame(as_table(X)), X)
    matrix = sparse.random(20, 3, density=0.3, random_state=0)
    np.testing.assert_array_equal(to_frame(as_table(matrix)).to_numpy(), matrix.toarray())


def test_an_absent_term_of_a_formula_is_called_one():
    with pytest.raises(ValueError, match=r"'log\(b\)'.*A formula's terms"):
        align_columns(pd.DataFrame({"a": [1], "b": [2]}), ["a", "log(b)"], 2)
