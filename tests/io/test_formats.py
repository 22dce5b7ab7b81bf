import datetime as dt
import gzip
import io
import pickle
import sqlite3
import sys
import tarfile
from contextlib import closing

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest

from fairsift import InputError
from tests.io.helpers import plain, unzipped, workbook, zipped
from tests.support.internals import read_table, write_subset

FRAME = pd.DataFrame(
    {
        "SEX": [1.0, 2.0, 2.0, 9.0],
        "AGE": [31.0, 45.0, 97.0, 52.0],
        "CITY": ["Leeds", "", "York", "Leeds"],
        "DAY": [dt.date(1970, 1, day) for day in (1, 2, 3, 4)],
    }
)
TABLE = {
    "SEX": [1, 2, 2, 9],
    "AGE": [31, 45, 97, 52],
    "CITY": ["Leeds", None, "York", "Leeds"],
    "DAY": [0, 1, 2, 3],
}
LABELS = {"SEX": {1: "Male", 2: "Female", 9: "Refused"}, "AGE": {97: "97 or older"}}
ERRORS = ["#SPILL!", "#CALC!", "#FIELD!", "#BLOCKED!", "#CONNECT!", "#BUSY!", "#UNKNOWN!", "#N/A"]


@pytest.fixture
def saved(tmp_path):
    def save(writer, **options):
        getattr(pyreadstat, f"write_{writer}")(FRAME, tmp_path / "saved", **options)
        return (tmp_path / "saved").read_bytes()

    return save


@pytest.mark.parametrize(
    ("writer", "options"),
    [
        ("dta", {}), ("dta", {"version": 8}), ("sav", {}), ("sav", {"compress": True}), ("por", {}),
        ("xport", {}), ("xport", {"file_format_version": 5}),
    ],
)  # fmt: skip
def test_statistical_formats(read, saved, writer, options):
    data = saved(writer, **options)
    assert plain(read(data)) == plain(read(gzip.compress(data))) == TABLE


@pytest.mark.parametrize("writer", ["dta", "sav"])
def test_value_labels_name_categories_but_leave_amounts_alone(read, saved, writer):
    loaded = read(saved(writer, variable_value_labels=LABELS))
    assert plain(loaded) == TABLE | {"SEX": ["Male", "Female", "Female", "Refused"]}


def test_declared_missing_values(read, saved):
    missing = {"SEX": [9], "AGE": [{"lo": 90, "hi": 99}]}
    table = plain(read(saved("sav", variable_value_labels=LABELS, missing_ranges=missing)))
    assert (table["SEX"], table["AGE"]) == (["Male", "Female", "Female", None], [31, 45, None, 52])


def test_stata_as_pandas_writes_it(read):
    buffer = io.BytesIO()
    frame = pd.DataFrame({"g": pd.Categorical(["b", None, "a"]), "x": [1.5, np.nan, 2]})
    frame.to_stata(buffer, write_index=False)
    assert plain(read(buffer.getvalue())) == {"g": ["b", None, "a"], "x": [1.5, None, 2]}


def test_a_statistical_file_is_copied_with_its_labels(saved, tmp_path):
    saved("sav", variable_value_labels=LABELS)
    write_subset(tmp_path / "saved", ["SEX", "AGE", "DAY"], tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().splitlines()[1] == "Male,31,1970-01-01"


def test_without_pyreadstat_the_extra_is_named(read, saved, monkeypatch):
    data = saved("dta")
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(InputError, match=r"Stata .* 'fairsift\[stats\]'"):
        read(data)


@pytest.mark.parametrize("writer", ["dta", "sav"])
def test_a_statistical_file_cut_short(read, saved, writer):
    with pytest.raises(InputError, match="cut short"):
        read(saved(writer)[:300])


def test_a_sas_file_goes_to_its_reader(read):
    with pytest.raises(InputError, match="SAS file cannot be read"):
        read(bytes(12) + bytes.fromhex("c2ea8160b31411cfbd92080009c7318c181f1011"))


@pytest.mark.parametrize("compression", ["uncompressed", "lz4", "zstd"])
def test_feather(read, tmp_path, compression):
    FRAME.astype({"CITY": "category"}).to_feather(tmp_path / "saved", compression=compression)
    assert plain(read_table(tmp_path / "saved")) == TABLE
    with pytest.raises(InputError, match="Feather file is damaged"):
        read((tmp_path / "saved").read_bytes()[:-30])


@pytest.mark.parametrize("error", ERRORS)
@pytest.mark.parametrize("formula", ["", '<f t="array" ref="B3">FILTER(A:A,B:B>1)</f>', "<f/>"])
def test_spreadsheet_errors_are_missing(read, error, formula):
    parts = unzipped(workbook(a=[["k", "x"], ["a", 1.5], ["b", 777], ["c", 2]]))
    sheet = "xl/worksheets/sheet1.xml"
    parts[sheet] = parts[sheet].replace(b"><v>777<", f' t="e">{formula}<v>{error}<'.encode())
    assert plain(read(zipped(parts)))["x"] == [1.5, None, 2]
    assert plain(read(f"k,x\na,u\nb,{error}\n"))["x"] == ["u", None]


def test_times_in_a_workbook_are_read_as_in_text(read):
    times = [dt.time(hour, 30) for hour in range(12)]
    loaded = read(workbook(a=[["k", "t"], *(["a", time] for time in times)]))
    assert plain(loaded)["t"] == [hour + 0.5 for hour in range(12)]


@pytest.mark.parametrize(
    "table", ["a,b\n1,2\n", workbook(a=[["a", "b"], [1, 2]])], ids=["csv", "xl"]
)
def test_a_zipped_folder_with_its_litter(read, table):
    litter = ["f/", "f/.DS_Store", "__MACOSX/f/._t", "f/._t", "f/Icon\r", "f/Thumbs.db", "f/~$t"]
    archive = zipped({"f/t": table} | dict.fromkeys(litter, ""))
    assert plain(read(archive)) == {"a": [1], "b": [2]}


def tarred():
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a.csv"))
    return buffer.getvalue()


def database():
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.executescript("CREATE TABLE t (a, b); INSERT INTO t VALUES (1, 'x')")
        return connection.serialize()


OTHERS = {
    "ARFF": "% A remark\n" * 900 + "\n@RELATION loans\n@attribute a real\n@data\n1\n",
    "R data": gzip.compress(b"X\n\0\0\0\3\0\4"),
    "SQLite": database(),
    "HDF5": b"\x89HDF\r\n\x1a\n" + bytes(88),
    "pickle": pickle.dumps({"a": [1, 2]}),
    "tar archive": tarred(),
    "Arrow stream": pl.DataFrame({"a": [1]}).write_ipc_stream(None).getvalue(),
    "Word": zipped({"[Content_Types].xml": "", "word/document.xml": ""}),
}


@pytest.mark.parametrize("name", OTHERS)
def test_other_formats_are_refused(read, name):
    with pytest.raises(InputError, match="Save the table"):
        read(OTHERS[name])


@pytest.mark.parametrize("name", ["ORC", "PAR1", "CDF", "RDX2", "FEA1", "ARROW1", "X"])
def test_a_name_is_no_signature(read, name):
    assert plain(read(f"{name},b\n1,2\n")) == {name: [1], "b": [2]}
