"""Fetch a file's bytes, unpack them, and identify their format by content and not by suffix."""

import bz2
import codecs
import gzip
import io
import lzma
import math
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

import charset_normalizer

from fairsift._config.options import STANDARD_INPUT
from fairsift._errors import InputError, suggestion
from fairsift._io.table.limits import (
    MAX_FIELD_LENGTH,
    MAX_LINE_LENGTH,
    MAX_UNPACKED_BYTES,
    check_size,
)

BLOCK = 1 << 22
DAMAGED_ARCHIVE = (
    OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError, ValueError,
    OverflowError,
)  # fmt: skip

_ZIP = b"PK\x03\x04"
_WORKBOOK_PARTS = {"[Content_Types].xml", "content.xml"}
# The library chooses only among these, the last two of which need a byte-order mark. If it may
# also choose a code page, it garbles some valid UTF-8, such as "½" in a small file.
_UNICODE = ["utf_8", "utf_16", "utf_32"]
# ARFF is text, so without this signature it would be misread as a CSV file with many titles.
_ARFF = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s|%[^\n]*\n)*+(?i:@relation)\s")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1e]")
# These are the files that macOS, Windows or an open workbook leaves in a folder.
_LITTER = re.compile(r"(?:^|[/\\])(?:__MACOSX|\.[^./\\]|~\$|Icon\r|Thumbs\.db|[dD]esktop\.ini)")
SAVE_AS = "Save the table as CSV, TSV, Parquet or Excel."

_SIGNATURES = {
    "parquet": rb"PAR1[^\x00]{0,4096}\x00",
    "feather": rb"ARROW1\x00\x00",
    "stata": rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01",
    "spss": rb"\$FL[23]@\(#\)",
    "spss portable": rb".{40}ASCII SPSS PORT FILE",
    "sas": rb"\x00{12}\xc2\xea\x81\x60",
    "sas transport": rb"HEADER RECORD\*{7}LIB",
    "excel": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
}


def fetch(source: str | Path) -> bytes:
    """Return the bytes of a file, or of standard input for "-"."""
    if str(source) == STANDARD_INPUT:
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError("Nothing is piped in. Pipe a table in, or give a file's path.")
        return _read_within_limit(sys.stdin.buffer)
    path = Path(source)
    try:
        if path.is_dir():
            raise InputError("This is a folder. Give the path of one file.")
        with path.open("rb") as file:
            check_size(path.stat().st_size)
            return _read_within_limit(file)
    except FileNotFoundError:
        raise InputError(f"There is no such file. {_nearby(path)}".strip()) from None
    except OSError as error:
        raise InputError(f"The file cannot be read: {error.strerror or error}.") from None


def unpack(data: bytes) -> bytes:
    """Return the content of a gzip, bzip2, xz or zip file, and any other file unchanged."""
    try:
        opener = _opener(data)
        if opener is None:
            return data
        # The first pass only counts bytes, so that refusing a huge file takes no memory.
        with opener() as stream:
            size = 0
            while block := stream.read(BLOCK):
                size += len(block)
                check_size(size)
        with opener() as stream:
            return bytes(stream.read())
    except InputError:
        raise
    except DAMAGED_ARCHIVE as error:
        raise InputError(
            f"The file cannot be unpacked ({error}). It may be damaged, cut short or protected "
            "by a password: save or copy it again."
        ) from None


def detect_encoding(data: bytes) -> str:
    """Return the Unicode encoding that charset-normalizer finds, or else Windows' cp1252."""
    # The threshold is lifted because it is meant for prose, and a table looks like noise to it.
    match = charset_normalizer.from_bytes(data, cp_isolation=_UNICODE, threshold=math.inf).best()
    if match is None:
        return "cp1252"
    return (
        "utf-8-sig" if match.encoding == "utf_8" and match.bom else match.encoding.replace("_", "-")
    )


def check_text(data: bytes, encoding: str) -> None:
    """Refuse bytes that are invalid in this encoding, or that are plainly not a table."""
    try:
        "a".encode(encoding)
        sample = data[:4096].decode(encoding, errors="ignore")
        # Text has almost no control characters. The 2% that is allowed is a heuristic.
        if len(_CONTROL.findall(sample)) > 2 + len(sample) / 50:
            raise InputError(
                f"This is not a text file in {encoding}, nor in another format that can be read. "
                f"{SAVE_AS} If it is an archive, unpack it. If it is UTF-16 without a byte-order "
                "mark, pass --encoding utf-16-le."
            )
        codecs.getincrementaldecoder(encoding)().decode(data, final=True)
    except LookupError:
        raise InputError(
            f"--encoding {encoding!r} is unknown. Try utf-8, utf-16, cp1252 or latin-1."
        ) from None
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(
            f"Line {line} is not valid {encoding}. Name the file's encoding with --encoding, "
            "or save it as UTF-8."
        ) from None
    if _ARFF.match(data, 0, BLOCK):
        raise InputError(f"This is an ARFF file. {SAVE_AS}")
    if re.match(r'\s*(\[\s*)?\{\s*"[^"]*"\s*:', sample):
        raise InputError(f"This looks like JSON. {SAVE_AS}")
    if re.match(r"\s*(<\?xml|<!doctype|<html|<table|%PDF)", sample, re.IGNORECASE):
        raise InputError(f"This looks like a web page or a document. {SAVE_AS}")


def lines_of(data: bytes, encoding: str) -> Iterator[str]:
    """Yield the decoded lines with their own line endings, and refuse one that is too long."""
    stream = io.TextIOWrapper(io.BytesIO(data), encoding, errors="replace", newline="")
    number = 0
    while line := stream.readline(MAX_LINE_LENGTH + 1):
        number += 1
        if len(line) > MAX_LINE_LENGTH:
            raise InputError(
                f"Line {number} is longer than the limit of {MAX_LINE_LENGTH:,} characters "
                f"({MAX_FIELD_LENGTH:,} for one field). Shorten or remove long columns."
            )
        # Concatenated files repeat the byte-order mark, and DOS files end in Ctrl-Z.
        yield line.strip("\ufeff\x1a")


def _opener(data: bytes) -> Callable[[], Any] | None:
    """Return a function that opens the compressed content, or None if there is none to unpack."""
    if data.startswith(b"\x1f\x8b"):
        return lambda: gzip.open(io.BytesIO(data))
    if data.startswith(b"BZh") and data[4:10] == b"1AY&SY":
        return lambda: bz2.open(io.BytesIO(data))
    if data.startswith(b"\xfd7zXZ\0"):
        return lambda: lzma.open(io.BytesIO(data))
    if not data.startswith(_ZIP):
        return None
    archive = zipfile.ZipFile(io.BytesIO(data))
    if _WORKBOOK_PARTS.intersection(archive.namelist()):
        return None
    files = [n for n in archive.namelist() if not n.endswith("/") and not _LITTER.search(n)]
    if len(files) != 1:
        some = f", such as {files[0]!r} and {files[1]!r}" if files else ""
        raise InputError(
            f"The archive holds {len(files)} files{some}. Unpack it, and give one of them."
        )
    return lambda: archive.open(files[0])


def _read_within_limit(stream: IO[bytes]) -> bytes:
    buffer = io.BytesIO()
    while buffer.tell() <= MAX_UNPACKED_BYTES and (block := stream.read(BLOCK)):
        buffer.write(block)
    check_size(buffer.tell())
    return buffer.getvalue()


def _nearby(path: Path) -> str:
    try:
        hint = suggestion(path.name, (entry.name for entry in path.parent.iterdir()))
    except OSError:
        return f"Nor is there a folder {str(path.parent)!r}."
    return hint if hint.startswith("Did") else "Check the path."


def format_of(data: bytes) -> str:
    """Return the format whose signature starts the file, or "text" if there is none."""
    return next(
        (name for name, start in _SIGNATURES.items() if re.match(start, data, re.S)), "text"
    )
