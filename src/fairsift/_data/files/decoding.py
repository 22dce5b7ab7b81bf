"""From bytes to lines of text."""

import codecs
import io
import re
from collections.abc import Iterator

from fairsift._data.files.source import BLOCK
from fairsift._data.table.limits import MAX_FIELD_LENGTH, MAX_LINE_LENGTH
from fairsift._errors import InputError

# UTF-32's little-endian mark begins with UTF-16's, so it is tried first.
_MARKS = (
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1e]")
_SAMPLE = 4096
_FORMATS = "Save the table as CSV, TSV, Parquet or Excel."


def choose_encoding(data: bytes, stated: str | None) -> str:
    """The first likely encoding under which all of the file decodes."""
    for encoding in _candidates(data, stated):
        line = _first_bad_line(data, encoding)
        sample = data[:_SAMPLE].decode(encoding, errors="ignore")
        if len(_CONTROL.findall(sample)) > 2 + len(sample) / 50:
            raise InputError(f"This is not a text file in {encoding}. {_FORMATS}")
        if line is None:
            _refuse_other_formats(sample)
            return encoding
    raise InputError(
        f"Line {line} is not valid {encoding}. Name the file's encoding with --encoding, "
        "or save it as UTF-8."
    )


def lines_of(data: bytes, encoding: str) -> Iterator[str]:
    """With their endings, of whatever kind."""
    stream = io.TextIOWrapper(io.BytesIO(data), encoding, newline="")
    number = 0
    while line := stream.readline(MAX_LINE_LENGTH + 1):
        number += 1
        if len(line) > MAX_LINE_LENGTH:
            raise InputError(
                f"Line {number} is longer than the limit of {MAX_LINE_LENGTH:,} characters "
                f"({MAX_FIELD_LENGTH:,} for one field). Shorten or remove long columns."
            )
        # Joined files repeat the byte-order mark, and old ones end in Ctrl-Z.
        yield line.strip("\ufeff\x1a")


def _candidates(data: bytes, stated: str | None) -> list[str]:
    if stated is not None:
        try:
            "a".encode(stated).decode(stated, errors="ignore")
        except (LookupError, ValueError):
            raise InputError(
                f"--encoding {stated!r} is unknown. Try utf-8, utf-16, cp1252 or latin-1."
            ) from None
        return [stated]
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return [encoding]
    sample = data[:_SAMPLE]
    even, odd = sample[::2].count(0), sample[1::2].count(0)
    if max(even, odd) > len(sample) / 8 + 4 * min(even, odd):
        return ["utf-16-le" if odd > even else "utf-16-be"]
    return ["utf-8", "cp1252"]


def _first_bad_line(data: bytes, encoding: str) -> int | None:
    decoder = codecs.getincrementaldecoder(encoding)()
    for start in range(0, len(data), BLOCK):
        try:
            decoder.decode(data[start : start + BLOCK], final=start + BLOCK >= len(data))
        except UnicodeError as error:
            return data.count(b"\n", 0, start + getattr(error, "start", 0)) + 1
    return None


def _refuse_other_formats(sample: str) -> None:
    if re.match(r'\s*(\[\s*)?\{\s*"[^"]*"\s*:', sample):
        raise InputError(f"This looks like JSON. {_FORMATS}")
    if re.match(r"\s*(<\?xml|<!doctype|<html|<table|%PDF)", sample, re.IGNORECASE):
        raise InputError(f"This looks like a web page or a document. {_FORMATS}")
