"""Each file is small, and would take gigabytes or hours to read in full."""

import gzip
import io
import os
import subprocess
import sys
import zipfile

import polars as pl
import pyreadstat
import pytest
import xlsxwriter

from fairsift import InputError
from tests.io.helpers import parquet, unzipped, workbook, zipped
from tests.support.internals import limits, read_cells

CAPS = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (90, 90))
"""
READ = """
from fairsift._errors import InputError
from fairsift._io.files.read import read_table
for path in sys.argv[1:]:
    try:
        print(read_table(path).table.n_rows)
    except InputError as error:
        print(error)
"""


def run_script(script, *arguments):
    return subprocess.run(
        [sys.executable, "-c", script, *arguments],
        capture_output=True,
        text=True,
        env=os.environ | {"POLARS_MAX_THREADS": "2", "OPENBLAS_NUM_THREADS": "1"},
        timeout=600,
    )


def far_cell():
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, "a")
        sheet.write(1_000_000, 9_000, 1)
    return buffer.getvalue()


def huge_part():
    buffer = io.BytesIO(workbook(Data=[["a"], [1]]))
    with zipfile.ZipFile(buffer, "a") as archive:
        archive.writestr("xl/worksheets/sheet2.xml", "")
        archive.infolist()[-1].file_size = limits.MAX_UNPACKED_BYTES
    return buffer.getvalue()


def one_text_everywhere():
    import pyarrow as pa
    import pyarrow.parquet as pq

    column = pa.DictionaryArray.from_arrays([0] * 100_000, ["x" * 90_000])
    buffer = io.BytesIO()
    pq.write_table(pa.table({"a": column}), buffer, store_schema=False, write_statistics=False)
    return buffer.getvalue()


def rows_without_places():
    parts = unzipped(workbook(Data=[["a"], [1]]))
    sheet = "xl/worksheets/sheet1.xml"
    rows = b"<row><c><v>1</v></c></row>" * (limits.MAX_ROWS + 1)
    parts[sheet] = parts[sheet].replace(b"</sheetData>", rows + b"</sheetData>")
    return zipped(parts)


def too_many_cells(cell):
    """Within the limits on rows and on columns."""
    lines = gzip.compress((b",".join([cell] * 100) + b"\n") * 10_001)
    return gzip.compress(b",".join(b"c%d" % i for i in range(100)) + b"\n") + lines * 100


def feather(frame):
    return frame.write_ipc(None, compression="zstd").getvalue()


def packed_feather():
    import pyarrow as pa

    batch, buffer = pa.record_batch({"a": ["x" * 90_000] * 100}), io.BytesIO()
    options = pa.ipc.IpcWriteOptions(compression="zstd")
    with pa.ipc.new_file(buffer, batch.schema, options=options) as writer:
        for _ in range(130):
            writer.write(batch)
    return buffer.getvalue()


def stata_that_claims(n_rows, path):
    pyreadstat.write_dta(pl.DataFrame({"a": [1.0]}), path)
    return path.read_bytes().replace(b"<N>\1\0\0\0", b"<N>" + n_rows.to_bytes(4, "little"))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap on memory")
def test_refusals_fit_under_a_cap_on_memory_and_time(tmp_path):
    too_many = limits.MAX_ROWS + 1
    cases = [
        (b"a,b\n1,2\n3,4\n", "2"),
        (b"a,b\n" + b"1,2\n" * too_many, "more rows than the limit of 2,000,000"),
        (gzip.compress(b"\n" * 2**20) * 50, "more rows than the limit"),
        ((b"1," * limits.MAX_COLUMNS + b"1\n") * 3, "10,001 columns"),
        (b"a,b\n1," + b"x" * 100_001 + b"\n", "line 2 is longer than the limit of 100,000"),
        (b'a,b\n1,"' + b"x\n" * 200_000, "line 2 is longer than the limit of 100,000"),
        (gzip.compress(b"," * 2**20) * 100, "Line 1 is longer than the limit"),
        (gzip.compress(b"1,2\n" * 2**20) * 2000, "larger than the limit of 1,024 MiB"),
        (parquet(pl.select(a=pl.repeat(True, too_many))), "more rows than the limit"),
        (parquet(pl.DataFrame({"a": ["x" * 100_001]})), "row 1 that is longer than the limit"),
        (one_text_everywhere(), "larger than the limit"),
        (too_many_cells(b"1"), "more cells than the limit"),
        (too_many_cells(b'"1"'), "more cells than the limit"),
        (b"a,b\r" + b"1,2\r" * too_many, "more rows than the limit"),
        (feather(pl.select(a=pl.repeat(True, too_many))), "more rows than the limit"),
        (packed_feather(), "larger than the limit"),
        (stata_that_claims(too_many, tmp_path / "a.dta"), "more rows than the limit"),
        (rows_without_places(), "more rows than the limit"),
        (far_cell(), "more cells than the limit"),
        (huge_part(), "larger than the limit"),
        (workbook(Data=[["x" * 32_000] * 100] * 400), "larger than the limit"),
    ]
    paths = [tmp_path / str(number) for number in range(len(cases))]
    for path, (content, _) in zip(paths, cases, strict=True):
        path.write_bytes(content)
    done = run_script(CAPS + READ, *paths)
    assert done.returncode == 0, done.stderr
    for answer, (_, expected) in zip(done.stdout.splitlines(), cases, strict=True):
        assert expected in answer


def test_parquet_is_refused_before_all_of_it_is_unpacked(read, monkeypatch):
    data = parquet(pl.DataFrame({"a": [f"{i:0100}" for i in range(10_000)]}))
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 200_000)
    monkeypatch.delattr(pl, "concat")
    assert len(data) < 200_000
    with pytest.raises(InputError, match="larger than the limit"):
        read(data)


def test_parquet_that_is_read_in_slices_is_whole(tmp_path):
    rows = pl.int_range(2_345)
    frame = pl.select(n=rows, level=(rows // 700).cast(pl.String).cast(pl.Categorical))
    frame.write_parquet(tmp_path / "t.parquet", row_group_size=300)
    assert read_cells(tmp_path / "t.parquet").frame.equals(frame)


def test_a_field_at_the_limit_is_read(read):
    assert read("a,b\n1," + "é" * limits.MAX_FIELD_LENGTH + "\n").table.n_rows == 1


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap on memory")
@pytest.mark.parametrize(("sensitive", "limit"), [("many", "200"), ("sex", "10,000")])
def test_too_many_groups_or_categories_are_refused_under_the_caps(tmp_path, sensitive, limit):
    rows = (f"k{i % 20_000},{'FM'[i % 2]},{i % 7 % 2}\n" for i in range(200_000))
    (tmp_path / "t.csv").write_text("many,sex,y\n" + "".join(rows))
    script = CAPS + "from fairsift.__main__ import main; main()"
    roles = ["--target", "y", "--favourable", "1", "--sensitive", sensitive]
    done = run_script(script, "select", tmp_path / "t.csv", *roles, "--out", tmp_path / "run")
    assert done.returncode == 2
    assert limit in done.stderr
