"""A large node's histogram of the tabled columns.

Counting costs one addition for each pattern and column, so it is done for few columns. Those that
are constant in the parent are left out. Neighbours in a word are counted together as one *strip*
of bits, and parted afterwards.
"""

from typing import NamedTuple

import numpy as np

from fairsift._forest.compiling import kernel, stage
from fairsift._forest.lanes import UNPACKED, bit_length, unpack_codes
from fairsift._forest.layout import CODE, Array, Rows, SubsetDesign
from fairsift._forest.memory import zeros
from fairsift._forest.partitioning import code_at

_MOST_STRIP_BITS = 8
_ABREAST = 4
_PIECE = 256  # Patterns are unpacked so many at a time.
_STRIP = np.dtype([(name, "i8") for name in ("word", "shift", "mask", "start", "first", "stop")])


class Counted(NamedTuple):
    """A node's tally, and the bins that it is counted into."""

    bins: Array
    tally: int


class HistogramSpace(NamedTuple):
    """Scratch arrays."""

    varying: Array  # The columns to count. A strip holds those from its `first` to its `stop`.
    strips: Array
    codes: Array  # [strip * _PIECE + pattern]


@kernel
def histogram_size(design: SubsetDesign) -> int:
    """After the columns' bins come those of the strips that are being counted."""
    return design.n_bins + (_ABREAST << _MOST_STRIP_BITS)


@kernel
def make_histogram_space(memory: Array, design: SubsetDesign) -> HistogramSpace:
    n_tabled = len(design.tabled_columns)
    return HistogramSpace(
        zeros(memory, n_tabled, np.int64),
        zeros(memory, n_tabled + _ABREAST, _STRIP),
        zeros(memory, _ABREAST * _PIECE, CODE),
    )


@kernel
def clear(sums: Array, count: int) -> None:
    for position in range(count):
        sums[position] = 0


@kernel
def _list_strips(
    design: SubsetDesign, n_varying: int, most_bits: int, space: HistogramSpace
) -> int:
    n_strips = position = 0
    while position < n_varying:
        strip, field = space.strips[n_strips], design.fields[space.varying[position]]
        strip["word"], strip["shift"], strip["mask"] = field["word"], field["shift"], field["mask"]
        strip["first"], strip["start"] = position, design.bin_start[space.varying[position]]
        position += 1
        while position < n_varying:
            field = design.fields[space.varying[position]]
            bits = field["shift"] + bit_length(field["mask"]) - strip["shift"]
            if field["word"] != strip["word"] or bits > most_bits:
                break
            strip["mask"] = (1 << bits) - 1
            strip["start"] = design.n_bins + (n_strips % _ABREAST << _MOST_STRIP_BITS)
            position += 1
        strip["stop"] = position
        n_strips += 1
    for spare in range(n_strips, n_strips + _ABREAST - 1):
        strip = space.strips[spare]
        strip["word"] = strip["shift"] = strip["mask"] = strip["first"] = strip["stop"] = 0
        strip["start"] = design.n_bins + (spare % _ABREAST << _MOST_STRIP_BITS)
    return n_strips


@kernel
def _count_strips(
    rows: Rows, count: int, sign: int, strips: Array, codes: Array, histogram: Array
) -> None:
    """Four go abreast, since in one alone each sum would wait for the one before."""
    of_a, of_b = histogram[strips[0]["start"] :], histogram[strips[1]["start"] :]
    of_c, of_d = histogram[strips[2]["start"] :], histogram[strips[3]["start"] :]
    for start in range(0, count, _PIECE):
        tallies = rows.tags[start : min(start + _PIECE, count)]
        for at in range(_ABREAST):
            strip, target, position = strips[at], codes[at * _PIECE :], 0
            words = rows.words[strip["word"] * rows.stride + start :]
            shift, mask = strip["shift"], strip["mask"]
            while position < len(tallies):
                unpack_codes(words, position, shift, mask, target)
                position += UNPACKED
        for at in range(len(tallies)):
            tally, a, b = sign * tallies[at], codes[at], codes[at + _PIECE]
            c, d = codes[at + 2 * _PIECE], codes[at + 3 * _PIECE]
            of_a[a] += tally
            of_b[b] += tally
            of_c[c] += tally
            of_d[d] += tally


@kernel
def _part_strip(design: SubsetDesign, strip: Array, varying: Array, histogram: Array) -> None:
    joint = histogram[strip["start"] :]
    for position in range(strip["first"], strip["stop"]):
        field, bins = (
            design.fields[varying[position]],
            histogram[design.bin_start[varying[position]] :],
        )
        shift, mask = field["shift"] - strip["shift"], field["mask"]
        for codes in range(strip["mask"] + 1):
            bins[codes >> shift & mask] += joint[codes]
    clear(joint, strip["mask"] + 1)


@stage
def count_into(
    design: SubsetDesign,
    rows: Rows,
    count: int,
    sign: int,
    node: Counted,
    parent: Counted,
    space: HistogramSpace,
) -> None:
    """Add a node's patterns to its bins, or take them off. A root is its own parent."""
    histogram, n_varying = node.bins, 0
    for tabled in range(len(design.tabled_columns)):
        column = space.varying[n_varying] = design.tabled_columns[tabled]
        first_bin = design.bin_start[column] + code_at(rows, 0, column)
        # The spare bin is shared between columns, so it says nothing about any one.
        is_own = first_bin != len(design.feature_level)
        is_constant = is_own & (parent.bins[first_bin] == parent.tally)
        histogram[first_bin] += sign * node.tally * is_constant
        n_varying += not is_constant
    most_bits = min(bit_length(count) - 3, _MOST_STRIP_BITS)
    for first in range(0, _list_strips(design, n_varying, most_bits, space), _ABREAST):
        _count_strips(rows, count, sign, space.strips[first:], space.codes, histogram)
        for at in range(first, first + _ABREAST):
            if space.strips[at]["start"] >= design.n_bins:
                _part_strip(design, space.strips[at], space.varying, histogram)
