import csv
import datetime as dt
import os
import zipfile
from decimal import Decimal

import polars as pl
import pytest

from fairsift import InputError
from tests.io.helpers import parquet, plain, workbook
from tests.support.internals import (
    SUFFIXES,
    read_cells,
    read_table,
    refuse_overwriting_input,
    write_atomically,
    write_csv,
    write_subset,
)

TEXT = "zip;pay;day;n;note\n007;1,50;01/02/2024;1;=1+1\n010;1.234;02/03/2024;;NA \n"


@pytest.fixture
def source(tmp_path):
    path = tmp_path / "new.csv"
    path.write_text(TEXT)
    return path


def test_text_is_copied_as_it_is_though_it_is_ambiguous(source, tmp_path):
    written = write_subset(source, ["note", "Zip", "pay", "day"], tmp_path / "out.csv")
    assert (written.n_rows, written.names) == (2, ("note", "Zip", "pay", "day"))
    assert (tmp_path / "out.csv").read_text() == (
        "note;Zip;pay;day\n'=1+1;007;1,50;01/02/2024\nNA ;010;1.234;02/03/2024\n"
    )


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_every_format_reads_back_alike(source, tmp_path, suffix):
    out = tmp_path / f"out{suffix.upper()}"
    write_subset(source, ["zip", "n", "note"], out)
    expected = {"zip": ["007", "010"], "n": [1, None], "note": ["=1+1", "NA"]}
    assert plain(read_table(out)) == expected


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_a_missing_value_in_a_single_column_keeps_its_row(source, tmp_path, suffix):
    write_subset(source, ["n"], tmp_path / f"out{suffix}")
    assert plain(read_table(tmp_path / f"out{suffix}")) == {"n": [1, None]}


def test_numbers_become_numbers_only_where_nothing_is_lost(tmp_path):
    (tmp_path / "in.csv").write_text("a,b,c,d\n1,2.5,1.50,12345678901234567890123\n-2,3,2,1\n")
    write_subset(tmp_path / "in.csv", list("abcd"), tmp_path / "out.parquet")
    dtypes = pl.read_parquet(tmp_path / "out.parquet").dtypes
    assert dtypes == [pl.Int64, pl.Float64, pl.String, pl.String]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_parquet_types_survive_or_are_spelt_out(tmp_path, suffix):
    frame = pl.DataFrame(
        {
            "i": pl.Series([1, None], dtype=pl.Int8),
            "id": [2**60 + 1, 2**60 + 2],
            "f": pl.Series([0.1, 2], dtype=pl.Float32),
            "c": pl.Series(["b", "a"], dtype=pl.Categorical),
            "d": [Decimal("1.10"), None],
            "t": [dt.datetime(2024, 1, 1, 6, tzinfo=dt.UTC), None],
            "old": [dt.date(1850, 1, 1), dt.date(2024, 1, 1)],
            "l": [[1, 2], []],
            "b": [True, False],
        }
    )
    (tmp_path / "in.parquet").write_bytes(parquet(frame))
    out = tmp_path / f"out{suffix}"
    write_subset(tmp_path / "in.parquet", frame.columns, out)
    if suffix == ".parquet":
        assert pl.read_parquet(out).equals(frame)
        assert pl.read_parquet(out).schema == frame.schema
    before, after = plain(read_table(tmp_path / "in.parquet")), plain(read_table(out))
    assert [label.lower() for label in after.pop("b")] == ["true", "false"]
    assert after == {name: before[name] for name in after}


def test_a_workbook_gives_whole_numbers_and_days(tmp_path):
    (tmp_path / "in.xlsx").write_bytes(workbook(a=[["n", "d"], [3, dt.date(2024, 2, 1)]]))
    write_subset(tmp_path / "in.xlsx", ["n", "d"], tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "n,d\n3,2024-02-01\n"


def test_text_in_a_workbook_stays_text(tmp_path):
    texts = ["=1+1", "{=A1}", "mailto:x", "<r><t>x</t></r>", "a < b"]
    (tmp_path / "in.parquet").write_bytes(parquet(pl.DataFrame({"=a": texts})))
    write_subset(tmp_path / "in.parquet", ["=a"], tmp_path / "out.xlsx")
    sheet = zipfile.ZipFile(tmp_path / "out.xlsx").read("xl/worksheets/sheet1.xml")
    assert b"</f>" not in sheet
    assert b"hyperlink" not in sheet
    assert read_cells(tmp_path / "out.xlsx").frame["=a"].to_list() == texts


def test_refusals_write_nothing(source, tmp_path):
    with pytest.raises(InputError, match=r"lacks the columns 'pays', 'x'. Did you mean 'pay'"):
        write_subset(source, ["zip", "pays", "x"], tmp_path / "out.csv")
    with pytest.raises(InputError, match="should end in"):
        write_subset(source, ["zip"], tmp_path / "out.doc")
    with pytest.raises(InputError, match="also an input"):
        write_subset(source, ["zip"], source)
    assert list(tmp_path.iterdir()) == [source]
    assert source.read_text() == TEXT


def test_an_input_is_recognised_under_any_name(source, tmp_path):
    (tmp_path / "soft.csv").symlink_to(source)
    (tmp_path / "hard.csv").hardlink_to(source)
    for name in ("soft.csv", "hard.csv", "absent/../new.csv"):
        with pytest.raises(InputError, match="also an input"):
            refuse_overwriting_input(tmp_path / name, [None, tmp_path / "absent.csv", source])


def test_a_failed_write_leaves_the_old_file_and_no_litter(source, tmp_path, monkeypatch):
    def disk_full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(InputError, match="No space left"):
        write_atomically(source, "new")
    assert list(tmp_path.iterdir()) == [source]
    assert source.read_text() == TEXT


def test_a_replaced_file_stays_private(source):
    source.chmod(0o600)
    write_atomically(source, "new")
    assert (source.read_text(), source.stat().st_mode & 0o777) == ("new", 0o600)


def test_our_own_tables_hold_no_formula(tmp_path):
    path = tmp_path / "new folder" / "out.csv"
    write_csv(path, ["=a", "b"], [["@x", -1.5], [" +1+1", float("nan")], ["-2", None]])
    with path.open(newline="") as file:
        assert list(csv.reader(file)) == [["'=a", "b"], ["'@x", "-1.5"], ["' +1+1", ""], ["-2", ""]]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_names_that_polars_takes_for_patterns_stay_names(tmp_path, suffix):
    (tmp_path / "in.csv").write_text("*,^a$,a\nx,1,\n,,\ny,2,5\n")
    first, second = tmp_path / f"first{suffix}", tmp_path / f"second{suffix}"
    write_subset(tmp_path / "in.csv", ["*", "^a$", "a"], first)
    write_subset(first, ["^a$", "*"], second)
    assert plain(read_table(second)) == {"^a$": [1, 2], "*": ["x", "y"]}


def test_a_file_that_is_held_open_is_named_and_kept(source, tmp_path, monkeypatch):
    def as_on_windows(draft, target):
        raise PermissionError(13, "Access is denied")

    monkeypatch.setattr(os, "replace", as_on_windows)
    with pytest.raises(InputError, match="has it open"):
        write_atomically(source, "new")
    assert [path.read_text() for path in tmp_path.iterdir()] == [TEXT]


def test_a_workbook_gives_times_and_long_numbers_as_it_shows_them(tmp_path):
    rows = [
        ["time", "either", "spent", "id", "longer", "amount"],
        [dt.time(9, 5), dt.time(9, 5), dt.timedelta(hours=30), 123456789012345e4, 1e22, 1e17],
        [dt.time(0, 0), "never", dt.timedelta(minutes=5), 123456789012, None, 0.5],
    ]
    expected = [
        "09:05:00,09:05:00,30:00:00,1234567890123450000,1" + "0" * 22 + ",1" + "0" * 17,
        "00:00:00,never,0:05:00,123456789012,,0.5",
    ]
    (tmp_path / "in.xlsx").write_bytes(workbook(a=rows))
    write_subset(tmp_path / "in.xlsx", rows[0], tmp_path / "again.xlsx")
    for source in "in.xlsx", "again.xlsx":
        write_subset(tmp_path / source, rows[0], tmp_path / "out.csv")
        assert (tmp_path / "out.csv").read_text().splitlines()[1:] == expected


@pytest.mark.parametrize(
    ("cell", "suffix", "is_escaped"),
    [
        *(
            (cell, ".csv", True)
            for cell in ("=1+1", "@SUM(A1)", "+A1", "-2+3", " =A1", "'=1", "'-5")
        ),
        *(
            (cell, ".csv", False)
            for cell in ("-5", "-1,5", "+3.5%", "-$4", "-", "-1e-3", "a=b", "'a")
        ),
        ("=1+1", ".tsv", True),
        ("=1+1", ".xlsx", False),
        ("=1+1", ".parquet", False),
    ],
)
def test_a_formula_is_escaped_and_read_back_as_it_was(tmp_path, cell, suffix, is_escaped):
    pl.DataFrame({"k": [1, 2], "=note": ["x", cell]}).write_parquet(tmp_path / "in.parquet")
    write_subset(tmp_path / "in.parquet", ["k", "=note"], out := tmp_path / f"out{suffix}")
    if suffix.endswith("sv"):
        raw = pl.read_csv(out, separator="\t" if suffix == ".tsv" else ",", infer_schema=False)
        assert raw["'=note"][1] == "'" * is_escaped + cell
    assert read_cells(out).frame["=note"][1] == cell


def test_a_new_file_is_as_readable_as_any_other(source, tmp_path):
    write_atomically(tmp_path / "out.csv", "new")
    assert (tmp_path / "out.csv").stat().st_mode == source.stat().st_mode


def test_a_workbook_loses_nothing_that_excel_cannot_hold(tmp_path):
    frame = pl.DataFrame(
        {
            "score": [0.5, float("nan"), 2.0],
            "Score": [0.5, float("inf"), None],
            "spent": [dt.timedelta(days=100), dt.timedelta(hours=1), None],
            "owed": [dt.timedelta(hours=-1), dt.timedelta(hours=1), None],
        }
    )
    frame.write_parquet(tmp_path / "in.parquet")
    write_subset(tmp_path / "in.parquet", frame.columns, tmp_path / "out.xlsx")
    assert read_cells(tmp_path / "out.xlsx").frame.to_dict(as_series=False) == {
        "score": [0.5, None, 2.0],
        "Score": ["0.5", "inf", None],
        "spent": frame["spent"].to_list(),
        "owed": ["-1 day, 23:00:00", "1:00:00", None],
    }
