"""Lists of patterns (`Rows`): filling one, reading a column, and partitioning in place."""

import numpy as np

from fairsift._forest.compiling import kernel, stage
from fairsift._forest.lanes import (
    FIRST_LANE,
    LANES,
    UNPACKED,
    first_lane,
    first_lanes,
    lanes_above,
    lanes_below,
    unpack_codes,
)
from fairsift._forest.layout import Array, NodeSplit, Rows, SubsetDesign
from fairsift._forest.memory import zeros


@kernel
def make_rows(memory: Array, design: SubsetDesign, room: int) -> Rows:
    """Allocate a list for `room` patterns, padded so that vector loads stay in bounds."""
    n_words, stride = len(design.words), room + LANES
    words = zeros(memory, (n_words + 1) * stride, np.int64)
    return Rows(words, stride, n_words, design.fields, words[n_words * stride :])


@kernel
def put_row(design: SubsetDesign, pattern: int, tag: int, rows: Rows, position: int) -> None:
    """Write a pattern's words and its tag at a position of the list."""
    rows.tags[position] = tag
    word = 0
    while word < rows.n_words:
        rows.words[word * rows.stride + position] = design.words[word, pattern]
        word += 1


@kernel
def rows_from(rows: Rows, start: int) -> Rows:
    """Return the part of the list from `start` on, without copying."""
    return Rows(rows.words[start:], rows.stride, rows.n_words, rows.fields, rows.tags[start:])


@kernel
def field_of(rows: Rows, column: int) -> tuple[Array, int, int]:
    """Return the words that hold a column, and the shift and mask that extract its codes."""
    field = rows.fields[column]
    return rows.words[field["word"] * rows.stride :], field["shift"], field["mask"]


@kernel
def code_at(rows: Rows, position: int, column: int) -> int:
    words, shift, mask = field_of(rows, column)
    return words[position] >> shift & mask


@kernel
def read_column(rows: Rows, count: int, column: int, codes: Array) -> None:
    """Unpack a column's first `count` codes. It writes up to the next multiple of `UNPACKED`."""
    (words, shift, mask), position = field_of(rows, column), 0
    while position < count:
        unpack_codes(words, position, shift, mask, codes)
        position += UNPACKED


@kernel
def _swap_rows(rows: Rows, front: int, back: int) -> None:
    words, start = rows.words, 0
    while start <= rows.n_words * rows.stride:
        words[start + front], words[start + back] = words[start + back], words[start + front]
        start += rows.stride


@stage
def partition(rows: Rows, count: int, split: NodeSplit, right: bool, codes: Array) -> int:
    """Move the split's left side, or with `right` its right side, to the front of the list.

    Returns the size of that side. `codes` is scratch space.
    """
    read_column(rows, count, split.column, codes)
    n_moved = start = 0
    while start < count:
        outside = lanes_below(codes, start, split.low) | lanes_above(codes, start, split.high)
        moving = (outside if right else ~outside) & first_lanes(count - start)
        while moving:
            _swap_rows(rows, n_moved, start + first_lane(moving))
            moving &= moving - FIRST_LANE
            n_moved += 1
        start += LANES
    return n_moved
