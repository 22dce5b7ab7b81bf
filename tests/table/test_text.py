import datetime as dt
import pickle

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairsift import FairsiftWarning, InputError
from tests.support.internals import (
    AmbiguousError,
    Hints,
    as_categorical,
    categorical,
    column_from,
    infer_text,
    is_free_text,
    label_key,
    parse_value,
    read_dates,
    read_numbers,
    stack,
    table_from,
)

seeded = settings(max_examples=100, derandomize=True, database=None, deadline=None)


def days(*parts):
    return (dt.datetime(*parts) - dt.datetime(1970, 1, 1)) / dt.timedelta(days=1)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *((text, 1234.5) for text in ("1,234.5", "1.234,5", "1 234,5", "1'234.5", "1.2345e3")),
        *((text, -5.5) for text in ("-$5.50", "$-5.50", "($5.50)", "$ (5.5)", "5,5-", "\u22125.5")),
        *((text, 12) for text in ("12 €", "EUR 12", "R$ 12,00", "+12", "\uff11\uff12", "12.")),
        ("12.3%", 0.123),
        ("12,3 %", 0.123),
        ("1,23,456", 123456),
        ("1.234.567", 1234567),
        ("0,125", 0.125),
        (".5", 0.5),
    ],
)
def test_numbers(text, value):
    column = column_from([text, " ", "?", "NA", "N/A", "-"], "x")
    assert column.kind == "numeric"
    np.testing.assert_array_equal(column.values, [value, *[np.nan] * 5])


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        *(
            (text, (2024, 3, 25))
            for text in (
                "2024-03-25", "2024/3/25", "25/03/2024", "3/25/24", "25.03.24", "25 March 2024",
                "25-Mar-24", "25MAR2024", "Mon, March 25th, 2024", "2024年3月25日",
            )
        ),
        *((text, (2024, 3, 1)) for text in ("2024-03", "Mar-2024", "03/2024", "01.03.2024")),
        ("25/03/55", (1955, 3, 25)),
        ("3/25/2024 12:30 AM", (2024, 3, 25, 0, 30)),
        ("2024-03-25T01:00:00.5+05:30", (2024, 3, 24, 19, 30, 0, 500_000)),
    ],
)  # fmt: skip
def test_dates(text, parts):
    column = column_from([text, "?"], "x")
    assert column.kind == "date"
    np.testing.assert_allclose(column.values, [days(*parts), np.nan], rtol=0, atol=1e-9)


@pytest.mark.parametrize(
    "texts",
    [
        ["007", "12"],
        ["0", "1", "2", "3+"],
        ["18-25", "26-35"],
        ["1.2.10", "1.3.11"],
        ["2023-02-30", "2023-02-31"],
        ["2019-20", "2020-21"],
        ["36 months", "60 months"],
        ["$", "$$"],
        ["NA", "None", "?"],
        ["12345678901234567890", "12345678901234567891"],
        [f"{number}A" for number in range(20)],
    ],
)
def test_what_only_resembles_numbers_or_dates_is_categorical(texts):
    assert sorted(column_from(texts, "x").levels) == sorted(texts)


def test_many_values_with_one_unit_are_numbers():
    column = column_from([f"{number} kg" for number in range(20)], "x")
    assert column.values.tolist() == list(range(20))


def test_many_times_of_day_are_hours():
    column = column_from([dt.time(hour, 30) for hour in range(20)], "x")
    assert column.values.tolist() == [hour + 0.5 for hour in range(20)]


def test_codes_that_were_guarded_from_a_spreadsheet():
    assert column_from(['="007"', '="010"'], "x").levels == ("007", "010")


def test_eight_digits_are_a_date_on_request():
    assert table_from([[20240325]], {"x0": "date"}).columns[0].values == days(2024, 3, 25)


def test_a_slip_among_numbers_is_missing_and_said():
    with pytest.warns(FairsiftWarning, match=r"'4O' \(row 31\)"):
        column = column_from([*map(str, range(30)), "4O"], "x")
    assert column.missing.tolist() == [False] * 30 + [True]


def test_much_text_among_numbers_makes_categories_and_is_said():
    with pytest.warns(FairsiftWarning, match="mostly numbers"):
        assert column_from([*map(str, range(30)), *"abcdefgh"], "x").is_categorical


@pytest.mark.parametrize("texts", [["$1", "€2"], ["50%", "20"]])
def test_mixed_units_are_said(texts):
    with pytest.warns(FairsiftWarning, match="mixes units"):
        column_from(texts, "x")


def test_an_ambiguity_crosses_processes():
    with pytest.raises(AmbiguousError) as caught:
        infer_text("x", pl.Series(["1.234"]), Hints())
    assert vars(pickle.loads(pickle.dumps(caught.value))) == {"about": "decimal", "plain": True}


@pytest.mark.parametrize(
    "same",
    [
        ["Female", "female ", "FEMALE", "Female."],
        [1, 1.0, "1", "1.0", " 1.00", "+1", np.int8(1), np.float32(1)],
        [0, -0.0, "0.0", ".0"],
        [0.1, np.float32(0.1), "0.10"],
        [True, np.True_, "TRUE"],
        ["é", "e\u0301"],
        [None, np.nan, " "],
        [dt.date(2024, 1, 2), dt.datetime(2024, 1, 2), np.datetime64("2024-01-02"), "2024-01-02"],
    ],
)
def test_spellings_of_one_label(same):
    assert len(set(map(label_key, same))) == 1


def test_different_labels_stay_apart():
    labels = ["7", "007", "7.5", "-7", "<=50K", ">50K", "A+", "A-", 2**60, 2**60 + 1, ".", ""]
    assert len(set(map(label_key, labels))) == len(labels)


@seeded
@given(st.lists(st.text("aAb 01.-é\t", max_size=3), min_size=1, max_size=8), st.randoms())
def test_levels_follow_the_keys_and_not_the_order_of_rows(texts, random):
    column = categorical("x", texts, np.arange(len(texts)))
    keys = [label_key(column.levels[code]) if code >= 0 else "" for code in column.values]
    assert keys == [label_key(text) for text in texts]
    assert len(column.levels) == len(set(keys) - {""})
    random.shuffle(texts)
    assert categorical("x", texts, np.arange(len(texts))).levels == column.levels


def test_a_level_is_named_by_its_commonest_spelling():
    assert column_from(["MALE", "male", "male ", "Female"], "x").levels == ("Female", "male")


def test_numbers_and_dates_as_labels():
    column = as_categorical(column_from([10, 2.5, None, 10], "x"))
    assert (column.levels, column.values.tolist()) == (("2.5", "10"), [1, 0, -1, 1])
    assert as_categorical(column_from(["2 Jan 2024"], "x")).levels == ("2024-01-02",)


def test_a_rule_is_read_as_its_column_was():
    assert parse_value("1.234", column_from(["2,5"], "x")) == 1234
    assert parse_value("2.5", column_from(["2,5"], "x")) == 2.5
    assert parse_value("12.3%", column_from([0.5], "x")) == 0.123
    assert parse_value("old", column_from([1], "x")) is None
    assert parse_value("01/02/2024", column_from(["31/01/2024"], "x")) == days(2024, 2, 1)
    assert parse_value("01/02/2024", column_from(["2024-01-31"], "x")) is None


def test_stacking_matches_names_and_unites_levels():
    first = table_from(pl.DataFrame({"g": ["b", None], "code": ["1", "x"], "n": [1, 2]}))
    second = table_from(pl.DataFrame({"N": ["?", "?"], "code": [1, 2], "g": ["B", "a"]}))
    g, code, n = stack(first, second).columns
    assert (g.levels, g.values.tolist()) == (("a", "b"), [1, -1, 1, 0])
    assert (code.levels, code.values.tolist()) == (("1", "2", "x"), [0, 2, 0, 1])
    np.testing.assert_array_equal(n.values, [1, 2, np.nan, np.nan])
    with pytest.raises(InputError, match="lacks the column 'n'"):
        stack(first, second.select(["g", "code"]))


def test_free_text_is_prose_that_rows_do_not_share():
    notes = [f"Called about invoice {number} again" for number in range(50)]
    assert is_free_text(column_from(notes, "x"))
    assert is_free_text(column_from(notes + ["no comment"] * 500, "x"))
    assert not is_free_text(column_from(notes * 5, "x"))
    assert not is_free_text(column_from([f"ID-{number}" for number in range(50)], "x"))


@seeded
@given(st.floats(allow_nan=False, allow_infinity=False), st.datetimes())
def test_what_python_writes_is_read_exactly(number, moment):
    numbers = read_numbers(pl.Series([repr(number), repr(number).replace(".", ",")])).values
    assert numbers["."][0] == numbers[","][1] == number
    as_text = read_dates(pl.Series([moment.isoformat()])).values[True]
    assert as_text == column_from(pl.Series([moment]), "x").values


@settings(seeded, max_examples=60)
@given(
    st.lists(
        st.sampled_from(["1", "1.234", "2.5", "007", "1e3", "-.5", "", "nan", "3."]), max_size=3
    )
)
def test_the_short_cut_for_plain_numbers_changes_nothing(texts):
    series = pl.Series(["7", *texts])
    quick = infer_text("x", series, Hints(decimal=".")).column
    careful = infer_text("x", series + " ", Hints(decimal=".")).column
    np.testing.assert_equal(vars(quick), vars(careful))


@settings(seeded, max_examples=150)
@given(
    st.lists(
        st.text("0123456789.,-/:+e%$() TaJn٣²\0", max_size=12) | st.text(max_size=4), max_size=4
    ),
    st.sampled_from([None, "numeric", "date", "categorical"]),
)
def test_any_text_gives_a_column_or_an_input_error(texts, kind):
    try:
        column = infer_text("x", pl.Series(texts, dtype=pl.String), Hints(kind)).column
    except InputError:
        return
    assert len(column.values) == len(texts)
    assert kind in (None, column.kind)
