"""One table saved in many ways, and parsers that answer any bytes with a table or an InputError."""

import csv
import datetime as dt
import gzip
import io
from contextlib import suppress

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairsift import InputError
from tests.io.helpers import parquet, seeded, workbook
from tests.support.internals import split_regular, table_from

NAMES = ["sex", "pay (net)", "zip", "opened", "città", "count"]
CITIES = ["Zürich", "St John's", 'The "Hub"', "A;B", "Leeds, UK", "None", "x|y"]
ROW = st.tuples(
    st.sampled_from(["Female", "Male"]),
    st.none() | st.integers(-(10**9), 10**9).map(lambda cents: cents / 100),
    st.integers(0, 9999).map("{:05}".format),
    st.none() | st.dates(dt.date(1950, 1, 1), dt.date(2035, 1, 1)),
    st.none() | st.sampled_from(CITIES),
    st.integers(0, 500),
)
# Its date and its amount can be read in only one way.
ANCHOR = ("Female", 1234.5, "00420", dt.date(2024, 1, 31), "Zürich", 7)
TABLES = st.lists(ROW, min_size=3, max_size=12).flatmap(lambda r: st.permutations([*r, ANCHOR]))
AMOUNTS = [
    str,
    "{:,.2f}".format,
    "${:,.2f}".format,
    lambda x: f"{x:.2f}".replace(".", ","),
    lambda x: f"{x:,.2f} €".translate(str.maketrans(",.", ".,")),
    lambda x: f"{x:,.2f}".translate(str.maketrans(",.", "\xa0,")),
    lambda x: f"({-x:.2f})" if x < 0 else f"{x:.2f}",
]
DATES = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d-%b-%Y", "%B %d, %Y", "%Y/%m/%d 00:00"]


def assert_same(table, rows):
    assert table.names == tuple(NAMES)
    kinds = ["categorical", "numeric", "categorical", "date", "categorical", "numeric"]
    for column, kind, values in zip(table.columns, kinds, zip(*rows, strict=True), strict=True):
        assert column.kind == kind
        if kind == "categorical":
            levels = sorted({value.lower() for value in values if value})
            expected = [levels.index(value.lower()) if value else -1 for value in values]
        elif kind == "date":
            expected = [(day - dt.date(1970, 1, 1)).days if day else np.nan for day in values]
        else:
            expected = np.array(values, dtype=float)
        np.testing.assert_array_equal(column.values, expected)


@seeded(60)
@given(rows=TABLES, data=st.data())
def test_every_text_form_gives_the_same_table(read, rows, data):
    def pick(*choices):
        return data.draw(st.sampled_from(choices))

    amount, date, gap = pick(*AMOUNTS), pick(*DATES), pick("", " ", "NA", "N/A", "?")
    pad, separator, ending = pick("", " "), pick(*",;\t|"), pick("\n", "\r\n", "\r")
    margin = pick([], [""])
    buffer = io.StringIO()
    quoting = pick(csv.QUOTE_MINIMAL, csv.QUOTE_ALL)
    writer = csv.writer(buffer, delimiter=separator, lineterminator=ending, quoting=quoting)
    buffer.write(pick("", f"sep={separator}{ending}"))
    writer.writerows(pick([], [["Loans, all branches"], []], [["Loans", *[""] * 5, *margin * 2]]))
    writer.writerow([*margin, *NAMES, *margin])
    for sex, pay, code, day, city, count in rows:
        cells = [
            pick(sex, sex.lower(), sex.upper()),
            gap if pay is None else amount(pay),
            code,
            gap if day is None else day.strftime(date),
            city or "",
            pick(str(count), f"{count}.0"),
        ]
        writer.writerow([*margin, *(pad + cell + pad for cell in cells), *margin])
        writer.writerows(pick([], [], [], [[]]))
    content = buffer.getvalue().encode(pick("utf-8", "utf-8-sig", "utf-16", "cp1252"))
    assert_same(read(pick(bytes, gzip.compress)(content)).table, rows)


@seeded(15)
@given(rows=TABLES)
def test_every_typed_form_gives_the_same_table(read, rows):
    frame = pl.DataFrame(rows, schema=NAMES, orient="row")
    assert_same(read(parquet(frame)).table, rows)
    assert_same(read(parquet(frame.cast(pl.String))).table, rows)
    assert_same(read(workbook(Data=[["Loans"], [], NAMES, *rows])).table, rows)
    assert_same(table_from(frame), rows)
    assert_same(table_from(pd.DataFrame(rows, columns=NAMES)), rows)


PIECES = st.sampled_from(
    [
        *',,,;\t| ""\n\n\n\r#0119.-/%$(a\0\ufeff\x1aé٣',
        "sep=",
        "NA",
        "Total",
        "1,234",
        "1/2/24",
        "inf",
    ]
)


@seeded(400)
@given(
    content=st.lists(PIECES, max_size=40).map("".join) | st.binary(max_size=40),
    options=st.fixed_dictionaries(
        {},
        optional={
            "header": st.booleans(),
            "skip": st.integers(0, 2),
            "separator": st.sampled_from([",", " ", "é", '"', "\\", "\0", "ab"]),
            "decimal": st.sampled_from(".,"),
            "encoding": st.sampled_from(["utf-8", "utf-16", "latin-1", "utf-7"]),
        },
    ),
)
def test_any_text_gives_a_table_or_an_input_error(read, content, options):
    try:
        table = read(content, **options).table
    except InputError as error:
        message = str(error)
    else:
        assert {len(column.values) for column in table.columns} == {table.n_rows} != {0}
        assert len(set(table.names)) == len(table.names)
        return
    assert "table.csv: " in message


SOUND = {
    "parquet": parquet(pl.DataFrame({"a": [1, 2], "b": ["x", None]})),
    "excel": workbook(Data=[["a", "b"], [1, "x"]]),
    "gzip": gzip.compress(b"a,b\n1,x\n", mtime=0),
}


@pytest.mark.parametrize("name", SOUND)
@seeded(60)
@given(
    damage=st.lists(st.tuples(st.integers(0, 10**4), st.integers(0, 255)), min_size=1, max_size=3)
)
def test_a_damaged_file_gives_a_table_or_an_input_error(read, name, damage):
    data = bytearray(SOUND[name])
    for position, byte in damage:
        data[position % len(data)] = byte
    with suppress(InputError):
        assert read(bytes(data)).table.n_rows > 0


@seeded(300)
@given(
    st.lists(
        st.lists(st.text('a ",\r\n', max_size=3), min_size=2, max_size=2), min_size=1, max_size=3
    )
)
def test_the_fast_splitter_agrees_with_the_csv_module_or_declines(rows):
    text = "".join(",".join(row) + "\n" for row in rows)
    columns = split_regular(text.encode(), "utf-8", 0, ",", 2)
    if not any(set(cell) & set('",\r\n') for row in rows for cell in row):
        assert columns is not None
    if columns is not None:
        expected = list(csv.reader(io.StringIO(text, newline="")))
        assert [list(row) for row in zip(*columns, strict=True)] == expected


@pytest.mark.parametrize("text", ["a,b\na\na,b,", "a,b\n\n,,\n", "a,b,c\na\n", "a\na,b,\n"])
def test_a_long_row_cannot_hide_a_short_one_from_the_fast_splitter(text):
    assert split_regular(text.encode(), "utf-8", 0, ",", 2) is None
