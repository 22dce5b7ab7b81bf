import bz2
import gzip
import hashlib
import io
import lzma
import sys

import pytest

from fairsift import InputError
from tests.io.helpers import codes, plain, zipped
from tests.support.internals import read_table

HEADER = "sex,age,city\n"
BODY = "F,31,Zürich\nM,45,Leeds\nF,28,Leeds\nM,52,Zürich\n"
TEXT = HEADER + BODY
TABLE = {
    "sex": ["F", "M", "F", "M"],
    "age": [31, 45, 28, 52],
    "city": ["Zürich", "Leeds", "Leeds", "Zürich"],
}


SAME = {
    **{f"separator {s!r}": TEXT.replace(",", s) for s in (";", "\t", "|", " ", "   ", " , ")},
    **{f"ending {e!r}": TEXT.replace("\n", e) for e in ("\r\n", "\r", "\r\r\n", ",\n", "\n\n")},
    **{e: TEXT.encode(e) for e in ("utf-8-sig", "utf-16", "utf-32")},
    "gzip": gzip.compress(TEXT.encode(), mtime=0),
    "bzip2": bz2.compress(TEXT.encode()),
    "xz": lzma.compress(TEXT.encode()),
    "zip": zipped({"table": TEXT}),
    "sep line": "sep=^\n" + TEXT.replace(",", "^"),
    "no final newline": TEXT.rstrip(),
    "ctrl-z": TEXT + "\x1a",
    "empty rows": "\n,,\n" + HEADER + ",,\n  \n" + BODY + ",,\n\n",
    "empty columns": "".join(f",{line.replace(',', ',,')},,\n" for line in TEXT.splitlines()),
    "separator ends rows only": HEADER + BODY.replace("\n", ",\n"),
    "separator ends header only": HEADER.replace("\n", ",\n") + BODY,
    "quote after space": TEXT.replace(",Leeds", ', "Leeds"'),
    "line break in header": TEXT.replace("sex", '"sex\n"'),
}


@pytest.mark.parametrize("name", SAME)
def test_ways_of_saving_need_no_word(read, name):
    loaded = read(SAME[name])
    assert plain(loaded) == TABLE
    assert not loaded.notices


@pytest.mark.parametrize(
    "text",
    [
        "Applications\n" + TEXT,
        "Applications, 2024\n\n" + TEXT,
        "Applications,,\n,,\n" + TEXT,
        "Exported,2024-05-01,\nBy,Finance,\n,,\n" + TEXT,
        "Exported,2024-05-01\nRows,4\n" + TEXT,
        "# made by a script, version 2\n" + TEXT,
        "Person,,Place\n" + TEXT,
        HEADER + ",years,\n" + BODY,
        TEXT + "Total,156,\n",
        TEXT + "\nSource: the registry\n",
        TEXT + "# end\n",
        HEADER + BODY.replace("F,28", HEADER + "F,28"),
    ],
)
def test_lines_that_are_not_data_are_left_out_and_named(read, text):
    loaded = read(text)
    assert plain(loaded) == TABLE
    assert codes(loaded) == ["skipped_lines"]


def test_cp1252_is_read_and_said(read):
    loaded = read(TEXT.encode("cp1252"))
    assert plain(loaded) == TABLE
    assert codes(loaded) == ["encoding"]


def test_other_encodings_take_the_flag(read):
    data = "città,n\nŤ,1\nŁ,2\n".replace("à", "a").encode("cp1250")
    with pytest.raises(InputError, match=r"Line 2 .*--encoding"):
        read(data)
    assert plain(read(data, encoding="cp1250"))["citta"] == ["Ť", "Ł"]
    for unknown in ("klingon", "hex"):
        with pytest.raises(InputError, match="is unknown"):
            read(data, encoding=unknown)


@pytest.mark.parametrize(
    "text",
    [
        BODY,
        BODY.replace(",", " "),
        "1,2.5,7\n2,3.5,1\n3,1,1\n",
        "yes,no,F\nno,no,M\n" * 9,
        "rare,5.1,a\n" + "x,2.5,b\n" * 9,
    ],
)
def test_no_header_is_noticed(read, text):
    loaded = read(text)
    assert loaded.table.names == ("column_1", "column_2", "column_3")
    assert loaded.table.n_rows == text.count("\n")
    assert codes(loaded) == ["no_header"]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("0,1,2\n5,1,7\n3,2,2\n", ("0", "1", "2")),
        ("name,2022,2023\na,5,1\nb,3,2\n", ("name", "2022", "2023")),
        ("colour,size\nred,big\nblue,big\n", ("colour", "size")),
        (",0,1\n0,0.5,1\n1,0.7,0\n", ("unnamed_1", "0", "1")),
        ("1,2,3,4,5,y\n" + "7,2,1,1,3,0\n" * 3, ("1", "2", "3", "4", "5", "y")),
        ("x,1,2\n4,5,1\n3,3,2\n", ("x", "1", "2")),
        (",a,b\n0,x,1\n1,y,2\n", ("unnamed_1", "a", "b")),
        (",a\n0,x\n1,y\n", ("unnamed_1", "a")),
        ('"a","b"\n"1","x",1\n"2","y",2\n"3","y",2\n', ("unnamed_1", "a", "b")),
        ("a,,c\nx,y,z\nx,w,z\n", ("a", "unnamed_2", "c")),
        ("a,a,a_2,A\n1,2,3,4\n", ("a", "a_3", "a_2", "A")),
        ("#id,b\n1,2\n3,4\n", ("#id", "b")),
        ("city\nNew York\nSan José\n", ("city",)),
        ("home town\nLeeds\nYork\nHull\n", ("home town",)),
        ("a,tags\n1,x;y;z\n2,y;z;w\n", ("a", "tags")),
        ("a;weight, kg\n1;2,5\n2;3,5\n", ("a", "weight, kg")),
    ],
)
def test_headers(read, text, names):
    assert read(text).table.names == names


def test_sparse_first_rows_are_data(read):
    text = "a,b,c,d\n1,,,\n,,x,\n" + "2,3,y,4\n" * 5
    assert plain(read(text))["a"] == [1, None, *[2] * 5]


def test_one_column_of_decimal_commas(read):
    assert plain(read("rate\n1,5\n2,25\n3\n")) == {"rate": [1.5, 2.25, 3]}


def test_flags_overrule_the_inferred_layout(read):
    assert read(TEXT, header=False).table.n_rows == 5
    assert read(BODY, header=True).table.names == ("F", "31", "Zürich")
    assert plain(read("x,y,z\n" + TEXT, skip=1)) == TABLE
    assert plain(read(TEXT.replace(",", "~"), separator="~")) == TABLE


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TEXT + "F,3\n", "Line 6 has 2 fields where 3"),
        (HEADER + "F,3\n" + BODY, "Line 2 has 2 fields where 3"),
        (HEADER + "F\n" + BODY, "Line 2 has 1 field where 3"),
        (HEADER + "F,3,Leeds,UK\n" + BODY, "Line 2 has 4 fields where 3"),
        (HEADER + BODY * 200 + "F,3,Leeds,\n", "Line 802 has 4 fields"),
        (HEADER + 'F,3,"two\nlines"\n\n' + BODY + "F\n", "Line 9 has 1 field "),
        (TEXT + "\nlost\n" + BODY, "Line 7 has 1 field "),
        (HEADER + BODY + 'F,3,"open\n' + BODY, "quote opens in line 6"),
        ("", "empty"),
        (" \n\n", "empty"),
        (HEADER, "no rows"),
        ('[{"a": 1}]', "JSON"),
        ("<html><table>", "web page"),
        (bytes(range(256)) * 4, "not a text file"),
        (gzip.compress(TEXT.encode(), mtime=0)[:-9], "cannot be unpacked"),
        (zipped({"a": TEXT, "b": TEXT}), "holds 2 files"),
    ],
    ids=lambda value: str(value)[-24:].encode("ascii", "ignore").hex()[:8],
)
def test_refusals_name_the_file_and_the_cause(read, text, message):
    with pytest.raises(InputError, match=rf"table\.csv: .*{message}"):
        read(text)


def test_rows_swallowed_between_two_stray_quotes_are_noticed(read):
    assert "stray_quote" in codes(read(TEXT + 'F,3,"a\n' + BODY + 'M,4,b"\n'))


def test_a_wrong_path_is_explained(tmp_path):
    (tmp_path / "loans.csv").write_text(TEXT, encoding="utf-8")
    with pytest.raises(InputError, match=r"no such file. Did you mean 'loans.csv'"):
        read_table(tmp_path / "loan.csv")
    with pytest.raises(InputError, match="folder"):
        read_table(tmp_path)


def test_standard_input(monkeypatch):
    data = gzip.compress(TEXT.encode())
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
    loaded = read_table("-")
    assert plain(loaded) == TABLE
    assert loaded.digest == hashlib.sha256(data).hexdigest()


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("label", ["Peña", "Peñas", "½", "§§ °°", "€ ± ½", "Ærø ÿ", "€€€€€€€€€€€€"])
def test_small_files_are_not_garbled(read, label, encoding):
    loaded = read(f"k;n\n{label};1\n".encode(encoding))
    assert plain(loaded) == {"k": [label], "n": [1]}


def test_utf_16_without_a_byte_order_mark_takes_the_flag(read):
    with pytest.raises(InputError, match="--encoding utf-16-le"):
        read(TEXT.encode("utf-16-le"))
    assert plain(read(TEXT.encode("utf-16-le"), encoding="utf-16-le")) == TABLE
