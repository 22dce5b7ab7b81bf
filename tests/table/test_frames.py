import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from fairsift import FairsiftWarning, InputError
from tests.support.internals import MAX_LEVELS, check_levels, column_from, table_from

DAY = dt.datetime(1970, 1, 2, 12)


@pytest.mark.parametrize(
    "values",
    [
        [1, None, 3],
        [1, "", "3.0"],
        [Decimal(1), pd.NA, np.int8(3)],
        np.array([1, np.nan, 3], dtype=">f4"),
        np.array([[1], [np.nan], [3]], dtype=np.float16),
        np.ma.array([1, 2, 3], mask=[0, 1, 0]),
        pd.Series([1, None, 3], dtype="Int64", index=[5, 2, 9]),
        pd.Series([1, None, 3], dtype="Float32"),
        pd.Series([1, None, 3], dtype="int64[pyarrow]"),
        pd.Series([1, np.nan, 3], dtype="Sparse[float]"),
        pd.Series(["1", None, "3"], dtype="string"),
        pd.array([1, None, 3]),
        pd.to_timedelta([1, None, 3], unit="D"),
        pd.DataFrame({"a": pd.array([1, None, 3])}),
        pl.Series([1, None, 3], dtype=pl.UInt8),
        pl.Series([1, None, 3], dtype=pl.Decimal(5, 2)),
    ],
)
def test_numbers_with_a_gap(values):
    column = column_from(values, "x")
    assert (column.kind, column.values.dtype) == ("numeric", np.float64)
    np.testing.assert_array_equal(column.values, [1, np.nan, 3])


@pytest.mark.parametrize(
    ("values", "levels"),
    [
        ([True, None, False], ("False", "True")),
        (pd.Series([True, None, False], dtype="boolean"), ("False", "True")),
        (pl.Series([True, None, False]), ("False", "True")),
        (pd.Categorical([10, None, 2], categories=[10, 7, 2]), ("2", "10")),
        (pd.Series(["b", np.nan, "a"], dtype="category"), ("a", "b")),
        (pd.cut([3, np.nan, 1], [0, 2, 4]), ("(0, 2]", "(2, 4]")),
        (pl.Series(["b", None, "a"], dtype=pl.Enum(["b", "a"])), ("a", "b")),
        (pl.DataFrame({"a": pl.Series(["2", None, "1"], dtype=pl.Categorical)}), ("1", "2")),
        (np.array([b"b", b"", b"a"]), ("a", "b")),
        (pd.Series(["\udc80", pd.NaT, "7a"]), ("7a", "\\udc80")),
    ],
)
def test_categories_with_a_gap(values, levels):
    column = column_from(values, "x")
    assert (column.levels, column.values.tolist()) == (levels, [1, -1, 0])
    assert column.values.dtype == np.int32


@pytest.mark.parametrize(
    "values",
    [
        [DAY, None],
        np.array([DAY, "NaT"], dtype="datetime64[s]"),
        pd.Series([DAY, None]).dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"),
        pl.Series([DAY, None]).dt.replace_time_zone("UTC").dt.convert_time_zone("Asia/Tokyo"),
    ],
)
def test_dates_with_a_gap(values):
    column = column_from(values, "x")
    assert column.kind == "date"
    np.testing.assert_array_equal(column.values, [1.5, np.nan])


def test_mixed_types_are_categories():
    column = column_from(pd.Series([1, "1.0", "a", "b", {"k": 1}, None]), "x")
    assert (column.levels, column.values.tolist()) == (
        ("1", "a", "b", "{'k': 1}"),
        [0, 0, 1, 2, 3, -1],
    )


def test_infinities_are_missing_and_said_and_the_input_is_untouched():
    array = np.array([[1.0], [np.inf], [-np.inf]])
    with pytest.warns(FairsiftWarning, match="infinite in 2"):
        assert table_from(array).columns[0].missing.tolist() == [False, True, True]
    assert np.isinf(array).sum() == 2


def test_ids_too_long_for_floats_stay_apart():
    assert column_from(np.array([2**60, 2**60 + 1]), "x").distinct == 2


def test_names():
    frame = pd.DataFrame([[1, 2, 3, 4, 5]], columns=["a", "a", 0, "0", ("b", 1)])
    assert table_from(frame).names == ("a", "a_2", "0", "0_2", "('b', 1)")
    assert table_from(np.eye(2)).names == table_from([[1, "a"]]).names == ("x0", "x1")
    assert table_from(np.zeros(2, dtype=[("p", int), ("q", "U1")])).names == ("p", "q")
    assert table_from(pl.LazyFrame({"p": [1]})).names == ("p",)


def test_kinds_can_be_stated():
    assert table_from([[2], [1]], {"x0": "categorical"}).columns[0].levels == ("1", "2")
    with pytest.raises(InputError, match="no kind"):
        table_from([[2]], {"x0": "text"})


def test_a_few_new_rows_are_read_like_the_many():
    many = table_from([["1", "31/01/2024", "2,5"], ["x", None, "3"]])
    code, day, amount = table_from([[1.0, "01/02/2024", "1,234"]], like=many).columns
    assert (code.levels, day.values[0], amount.values[0]) == (("1",), 19754, 1.234)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (sparse.csr_array(np.eye(2)), "Sparse input"),
        (np.eye(2) * 1j, "Complex data not supported"),
        ([[1j]], "Complex data not supported"),
        (np.ones(3), "Reshape your data"),
        ([[1, 2], [3]], "equal length"),
        (None, "2D"),
        (np.ones((3, 0)), r"0 feature\(s\) \(shape=\(3, 0\)\) while a minimum of 1 is required."),
        (pd.DataFrame({"a": []}), r"0 sample\(s\)"),
        ([["01/02/2024"]], "Convert the column to dates"),
    ],
)
def test_refusals(data, message):
    with pytest.raises(InputError, match=message):
        table_from(data)


def test_the_limit_on_categories():
    check_levels("town", MAX_LEVELS)
    with pytest.raises(InputError, match="'town' has 10,001 categories"):
        check_levels("town", MAX_LEVELS + 1)


def test_one_column_must_be_one():
    with pytest.raises(InputError, match="y should be one column"):
        column_from(np.eye(2), "y")
