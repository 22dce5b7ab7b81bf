import datetime as dt

import pandas as pd
import polars as pl
import pytest

from fairsift import InputError
from tests.io.helpers import codes, parquet, plain, workbook
from tests.support.internals import stack

FEB_1, JAN_2 = 19754, 19724


@pytest.mark.parametrize("text", ["a;b\nx;7\ny;1.234\n", "a;b\nx;7\ny;1,234\n"])
def test_a_lone_mark_before_three_digits_stops_with_line_value_and_flag(read, text):
    with pytest.raises(InputError, match=r"'b' holds '1[.,]234' \(line 3\).*--decimal"):
        read(text)
    readings = {plain(read(text, decimal=mark))["b"][1] for mark in ".,"}
    assert readings == {1.234, 1234}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("a;b\n2,5;1.234\n", 1234),
        ("a;b\n2.5;1.234\n", 1.234),
        ("a;b\n2.5;1,234\n", 1234),
        ("a,b\nx,1.234\n", 1.234),
        ("a\tb\nx\t1.234\n", 1.234),
        ('a,b\nx,"1,234"\n', 1234),
        ('a,b\n"2,5","1,234"\n', 1.234),
    ],
)
def test_the_rest_of_the_file_settles_the_mark(read, text, value):
    assert plain(read(text))["b"] == [value]


def test_an_assumed_mark_is_said(read):
    assert codes(read('a,b\nx,"1,234"\n')) == ["assumed_decimal"]


def test_a_flag_that_the_cells_contradict_is_refused(read):
    with pytest.raises(InputError, match=r"'2.5' \(line 2\).*--decimal"):
        read("a,b\nx,2.5\n", decimal=",")


def test_day_or_month_first(read):
    text = "a,b\nx,01/02/2024\n"
    with pytest.raises(InputError, match=r"'01/02/2024' \(line 2\).*--day-first"):
        read(text)
    assert plain(read(text, day_first=True))["b"] == [FEB_1]
    assert plain(read(text, day_first=False))["b"] == [JAN_2]
    assert plain(read(text.replace("x", "31/01/2024")))["b"] == [FEB_1]


def test_placeholders_in_text_stay_categories_until_told(read):
    text = "job,n\n?,1\nNA,-9\nNone,3\n"
    assert plain(read(text))["job"] == ["?", "NA", "None"]
    assert codes(read(text)) == ["placeholder"] * 2
    told = read(text, missing=("?", "NA", "-9"))
    assert plain(told) == {"job": [None, None, "None"], "n": [1, None, 3]}


def test_kinds_can_be_overruled(read):
    text = "Code,zip\n10,01\n2.0,02\n"
    loaded = read(text, kinds={"code": "categorical", "zip": "numeric"})
    assert loaded.table.column("code").levels == ("2.0", "10")
    assert plain(loaded)["zip"] == [1, 2]
    with pytest.raises(InputError, match="Did you mean 'zip'"):
        read(text, kinds={"zap": "date"})
    with pytest.raises(InputError, match=r"should hold dates, but holds '01' \(line 2\)"):
        read(text, kinds={"zip": "date"})


def test_what_was_inferred_is_reported_and_the_cells_are_kept(read):
    loaded = read("Title\nzip;pay\n007;1,5 €\n010;?\n")
    assert loaded.inferred == {
        "format": "text",
        "encoding": "utf-8",
        "separator": ";",
        "header_line": 2,
        "columns": {
            "zip": ["codes with leading zeros"],
            "pay": ["decimal comma", "in €", "'?' as missing"],
        },
    }
    assert loaded.cells.frame.rows() == [("007", "1,5 €"), ("010", "?")]


def test_a_second_file_is_read_like_the_first(read):
    first = read("zip;pay;day;y\n007;1,5;31/01/2024;Yes\nA1;2;30/01/2024;No\n")
    second = read("Y;extra;DAY;pay;zip\nyes.;e;01/02/2024;1.234;7\nMaybe;e;;?;8\n", like=first)
    assert plain(second) == {
        "y": ["Yes", "Maybe"],
        "extra": ["e", "e"],
        "day": [FEB_1, None],
        "pay": [1234, None],
        "zip": ["007", "8"],
    }
    assert stack(first.table, second.table).column("y").levels == ("Maybe", "No", "Yes")


def test_a_second_file_may_have_its_own_conventions_but_not_its_own_kinds(read):
    first = read("k;pay\na;1,5\n")
    assert plain(read("k,pay\na,2.25\n", like=first))["pay"] == [2.25]
    with pytest.raises(InputError, match="should hold numbers"):
        read("k,pay\na,high\n", like=first)


def test_a_workbook_keeps_its_types_and_digits(read):
    rows = [
        [],
        [None, "Loans"],
        [],
        [None, "zip", "rate", "day", "owner", "region", "mixed", "when"],
        [None, "007", 1e-12, dt.date(2024, 2, 1), True, "NA", 1 / 3, dt.date(2024, 1, 2)],
        [],
        [None, "010", 1.234, None, False, "None", "n/a", "?"],
    ]
    loaded = read(workbook(Data=rows))
    assert plain(loaded) == {
        "zip": ["007", "010"],
        "rate": [1e-12, 1.234],
        "day": [FEB_1, None],
        "owner": ["True", "False"],
        "region": ["NA", "None"],
        "mixed": [1 / 3, None],
        "when": [JAN_2, None],
    }
    assert loaded.inferred["header_line"] == 4


def test_numbers_in_a_workbook_are_never_ambiguous(read):
    data = workbook(Data=[["k", "x"], ["a", 1.234], ["b", 7], ["c", "?"]])
    assert plain(read(data))["x"] == [1.234, 7, None]
    assert plain(read(data, decimal=","))["x"] == [1.234, 7, None]


def test_choosing_a_sheet(read):
    data = workbook(Notes=[["about"], ["text"]], Empty=[], Loans=[["a", "b"], [1, 2], [3, 4]])
    assert read(data).inferred["sheet"] == "Loans"
    assert codes(read(data)) == ["several_sheets"]
    assert read(data, sheet="notes").table.names == read(data, sheet="1").table.names == ("about",)
    with pytest.raises(InputError, match="Did you mean 'Loans'"):
        read(data, sheet="Loan")
    with pytest.raises(InputError, match="empty"):
        read(data, sheet="Empty")


def test_parquet_from_pandas(read):
    frame = pd.DataFrame({"c": pd.Categorical(["1", "2"]), "n": ["1.5", "?"]}, index=[7, 3])
    frame["f"] = pd.array([0.1, None], dtype="Float32")
    frame.index = frame.index.astype("int32")
    expected = {"unnamed_1": [7, 3], "c": ["1", "2"], "n": [1.5, None], "f": [0.1, None]}
    assert plain(read(frame.to_parquet(index=True))) == expected


@pytest.mark.parametrize(
    "data", [parquet(pl.DataFrame({"a": [1]})), workbook(a=[["a"], [1]])], ids=["parquet", "excel"]
)
def test_a_file_cut_short_is_refused(read, data):
    with pytest.raises(InputError, match="cut short"):
        read(data[:-30])
