"""Values that are not what they look like: codes for missing, masked digits, and short years."""

import datetime as dt
import warnings

import numpy as np
import polars as pl
import pytest

from fairsift import FairsiftWarning
from tests.io.helpers import codes, parquet, plain, text
from tests.support.internals import column_from

RNG = np.random.default_rng(1)
AGES, NORMAL = RNG.integers(18, 91, 900).tolist(), RNG.normal(size=900).round(2).tolist()


def column(name, values):
    return text([["k", name], *(["a", value] for value in values)], ";")


@pytest.mark.parametrize("cell", ["-999", "-999.0", "-999.00", "-999,0", "-9.99e2", "(999)"])
@pytest.mark.parametrize("code", ["-999", "-999.0"])
def test_a_missing_code_in_any_spelling(read, cell, code):
    assert plain(read(column("x", [cell, 5]), missing=(code,)))["x"] == [None, 5]


def test_a_missing_code_among_categories_spares_other_codes(read):
    loaded = read(column("x", ["99.0", "099", "a", "99.5"]), missing=("99",))
    assert plain(loaded)["x"] == [None, "099", "a", "99.5"]


def test_a_missing_code_among_typed_values(read):
    frame = pl.DataFrame({"x": [-999.0, 1], "d": [dt.date(9999, 12, 31), dt.date(1970, 1, 2)]})
    loaded = read(parquet(frame), missing=("-999", "9999-12-31"))
    assert plain(loaded) == {"x": [None, 1], "d": [None, 1]}


@pytest.mark.parametrize(
    ("values", "found"),
    [
        (AGES, [-999]), (AGES, [-1]), (AGES, [-9, -8, -7]), (AGES, [99]), (AGES, [998, 999]),
        (AGES, [999.9]), (AGES, [-99, 9999]), (AGES, [-32768]), (NORMAL, [-999]), (NORMAL, [99]),
        (NORMAL, [-9]), ([1, 2] * 450, [9]), ([1, 2, 3, 4, 5] * 180, [8, 9]), ([0, 1] * 450, [-9]),
        (list(range(300, 851)), [999]), (list(range(0, 90_000, 101)), [9999]),
        (list(range(0, 90_000, 101)), [99_999]), (list(range(-5000, 5000, 11)), [-999]),
        ([f"2020-01-{day:02}" for day in range(1, 29)] * 30, ["9999-12-31"]),
    ],
)  # fmt: skip
def test_a_code_in_a_tenth_of_the_rows_is_warned_of(read, values, found):
    content = column("x", [*values, *found * (100 // len(found))])
    (notice,) = read(content).notices
    assert (notice.code, notice.column) == ("sentinel", "x")
    assert " ".join(f"--missing {code}" for code in found) + "," in notice.message
    assert not read(content, missing=tuple(map(str, found))).notices


@pytest.mark.parametrize(
    "values",
    [
        [-1, 1], [-1, 0, 1], [0, 9], [4, 6, 8], [3, 6, 9], range(10), range(100), range(1000),
        range(-9, 10), range(-2, 9), range(-1, 2), [9.99, 19.99, 49.99, 99.99], [199, 499, 999],
        [*AGES, 99], [*AGES, *[0] * 500], [*NORMAL, -1], [99], [7, 8, 9], [1, 2, 3, 5, 7, 9],
    ],
)  # fmt: skip
def test_real_values_are_not(values):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert column_from(list(values) * 20, "x").kind == "numeric"


def test_python_users_are_warned_too():
    with pytest.warns(FairsiftWarning, match="-999 in 100 of its rows"):
        column_from([*AGES, *[-999] * 100], "x")


def test_a_second_file_is_warned_of_new_codes_only(read):
    coded = column("x", [*AGES, *[-999] * 100])
    assert codes(read(coded, like=read(coded))) == []
    assert codes(read(coded, like=read(column("x", AGES)))) == ["sentinel"]


@pytest.mark.parametrize("form", ["{:03}xx", "9{:02}xx", "9{:02} xx", "{}XX", "9{}xxx", "{:04}ab"])
def test_masked_codes_are_categories(read, form):
    loaded = read(column("x", map(form.format, range(40))))
    assert (loaded.table.column("x").kind, codes(loaded)) == ("categorical", [])


@pytest.mark.parametrize("unit", ["kg", "mm", "yrs", " months", " Jahre", " GB", " km/h", " m2"])
def test_units_are_still_units(read, unit):
    assert plain(read(column("x", (f"{n}{unit}" for n in range(40)))))["x"] == list(range(40))


def test_an_unknown_unit_takes_the_flag(read):
    content = column("x", (f"{n}qz" for n in range(40)))
    assert codes(read(content)) == ["unknown_unit"]
    assert plain(read(content, kinds={"x": "numeric"}))["x"] == list(range(40))


@pytest.mark.parametrize("name", ["DOB", "birth_date", "Geburtsdatum"])
@pytest.mark.parametrize("years", [range(1925, 2000), range(1928, 1939), range(1935, 2021)])
def test_nobody_is_born_in_the_future(read, name, years):
    days = [dt.date(year, 7, 15) for year in years] + [dt.date(1939, 7, 15)]
    loaded = read(column(name, (day.strftime("%d-%b-%y") for day in days)))
    assert plain(loaded)[name] == [(day - dt.date(1970, 1, 1)).days for day in days]
    assert codes(loaded) == ["two_digit_years"]


@pytest.mark.parametrize(
    ("years", "warnings"),
    [
        (range(1930, 2000), ["two_digit_years"]),
        (range(2020, 2050), ["two_digit_years"]),
        (range(2015, 2039), []),
        (range(1950, 2020), []),
    ],
)
def test_other_short_years_are_warned_of_where_a_century_is_in_doubt(read, years, warnings):
    assert codes(read(column("x", (f"07/15/{year % 100:02}" for year in years)))) == warnings
