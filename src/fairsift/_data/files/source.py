"""A file's bytes: fetched, unpacked within the limit, and recognised by what they hold."""

import bz2
import gzip
import io
import lzma
import sys
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any, Literal

from fairsift._data.files.options import STANDARD_INPUT
from fairsift._data.table.limits import MAX_UNPACKED_BYTES, check_size
from fairsift._errors import InputError, suggestion

BLOCK = 1 << 22
DAMAGED_ARCHIVE = (
    OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError, ValueError,
    OverflowError,
)  # fmt: skip

_ZIP = b"PK\x03\x04"
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_WORKBOOK_PARTS = {"[Content_Types].xml", "content.xml"}


def fetch(source: str | Path) -> bytes:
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
    """What a compressed file holds; any other file as it is."""
    try:
        opener = _opener(data)
        if opener is None:
            return data
        # Measured first, so that refusing takes no memory.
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


def format_of(data: bytes) -> Literal["parquet", "excel", "text"]:
    """By content, since a suffix may be wrong and standard input has none."""
    if data.startswith(b"PAR1") and (data.endswith(b"PAR1") or b"\0" in data[:4096]):
        return "parquet"
    return "excel" if data.startswith((_ZIP, _OLD_EXCEL)) else "text"


def _opener(data: bytes) -> Callable[[], Any] | None:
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
    files = [name for name in archive.namelist() if not name.endswith("/")]
    files = [name for name in files if not name.startswith("__MACOSX/")]
    if len(files) != 1:
        raise InputError(f"The archive holds {len(files)} files. Unpack it, and give one of them.")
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
