"""Measuring a workbook before it is loaded, since a small one can ask for all memory."""

import re
import zipfile
from collections.abc import Iterator

import numpy as np

from fairsift._arrays import Ints
from fairsift._data.files.source import BLOCK
from fairsift._data.table.limits import MAX_LINE_LENGTH, check_shape, check_size

_FILLED_CELL = re.compile(rb'[<:]c [^<>]{0,80}?\br="([A-Z]{1,4})([0-9]{1,9})"[^<>/]{0,200}>')
_SHARED_CELL = re.compile(rb' t="s"[^<>]{0,200}>\s*<(?:\w+:)?v>([0-9]{1,9})')
_SHARED_TEXT = re.compile(rb"<(?:\w+:)?si>")


def check_workbook(archive: zipfile.ZipFile) -> None:
    """A sheet is loaded as a full rectangle, and a shared text is copied to each of its cells."""
    check_size(sum(part.file_size for part in archive.infolist()))
    lengths = _shared_lengths(archive)
    for part in archive.namelist():
        n_rows = n_columns = n_bytes = 0
        for block in _blocks(archive, part):
            found = _FILLED_CELL.findall(block) if "sheets/" in part else []
            if found:
                letters, rows = zip(*found, strict=True)
                n_rows = max(n_rows, *map(int, set(rows)))
                n_columns = max(n_columns, *map(_column_number, set(letters)))
                check_shape(n_rows, n_columns)
                used = np.array([int(index) for index in _SHARED_CELL.findall(block)], dtype=int)
                n_bytes += int(lengths.take(used, mode="clip").sum())
                check_size(n_bytes)


def _shared_lengths(archive: zipfile.ZipFile) -> Ints:
    """Roughly, in bytes."""
    starts = [0]
    offset = 0
    for part in archive.namelist():
        if part.lower().endswith("sharedstrings.xml"):
            for block in _blocks(archive, part):
                starts += [offset + found.start() for found in _SHARED_TEXT.finditer(block)]
                offset += len(block)
                check_shape(len(starts) // 10, 1)
    return np.diff([*(starts[1:] or starts), offset])


def _blocks(archive: zipfile.ZipFile, part: str) -> Iterator[bytes]:
    """Cut after a cell where there is one. Reading to the end shows a false size as damage."""
    rest = b""
    with archive.open(part) as stream:
        while block := stream.read(BLOCK):
            block = rest + block
            cut = block.rfind(b"c>", max(0, len(block) - MAX_LINE_LENGTH)) + 1 or len(block)
            rest = block[cut:]
            yield block[:cut]
    yield rest


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))
