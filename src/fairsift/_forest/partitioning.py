"""Lists of patterns: filling, reading a column, and parting in place."""

import numpy as np

from fairsift._forest.compiling import kernel, stage
from fairsift._forest.lanes import LANES, copy_chunk, swap_chunks
from fairsift._forest.layout import CHUNK, Array, Design, Rows, Split, signed

_WORD = 0xFFFFFFFF


def make_rows(design: Design, room: int) -> Rows:
    codes = np.empty((room + 1) * design.width, design.codes.dtype)
    return Rows(codes, design.width, np.empty(room + LANES, np.int64))


@kernel
def put_row(design: Design, pattern: int, tag: int, rows: Rows, position: int) -> None:
    rows.tags[position] = tag
    column = 0
    while column < rows.width:
        source, target = signed(pattern) * rows.width, position * rows.width
        copy_chunk(design.codes, source + column, rows.codes, target + column)
        column += CHUNK


@kernel
def rows_from(rows: Rows, start: int) -> Rows:
    return Rows(rows.codes[start * rows.width :], rows.width, rows.tags[start:])


@kernel
def code_at(rows: Rows, position: int, column: int) -> int:
    return rows.codes[position * rows.width + signed(column)]


@kernel
def read_column(rows: Rows, count: int, column: int, codes: Array) -> None:
    for position in range(count):
        codes[position] = code_at(rows, position, column)


@stage
def partition(rows: Rows, count: int, split: Split, right: bool, found: Array) -> int:
    """Move the left side, or the right, to the front, and count it."""
    # In wrapping arithmetic the codes outside a range are a range too.
    low = split.high + 1 if right else split.low
    span = np.uint32(_WORD - 1 - (split.high - split.low) if right else split.high - split.low)
    n_found = np.uint64(0)
    for position in range(count):
        found[n_found] = position
        offset = np.uint32((signed(code_at(rows, position, split.column)) - low) & _WORD)
        n_found += np.uint64(offset <= span)
    for front in range(signed(n_found)):
        back = found[front]
        rows.tags[front], rows.tags[back] = rows.tags[back], rows.tags[front]
        column = 0
        while column < rows.width:
            here, there = front * rows.width + column, signed(back) * rows.width + column
            swap_chunks(rows.codes, here, rows.codes, there)
            column += CHUNK
    return signed(n_found)
