"""Building a large node's histogram, which holds a tally for each code of each histogram column.

Counting costs one addition per pattern and column, which two things reduce. Columns that are
constant in the parent are skipped. Columns that are adjacent in a word are counted jointly, as one
*strip* of bits, and each one's histogram is then a marginal of the strip's.
"""

from typing import NamedTuple

import numpy as np

from fairsift._forest.compiling import kernel, stage
from fairsift._forest.lanes import UNPACKED, bit_length, unpack_codes
from fairsift._forest.layout import CODE, Array, Rows, SubsetDesign
from fairsift._forest.memory import zeros
from fairsift._forest.partitioning import code_at

# A strip's joint histogram has at most 2^8 bins. This and `_CHUNK` are judgements, and affect only
# speed.
_MOST_STRIP_BITS = 8
# The number of strips that are counted in one loop. `_count_strips` is written for four.
_INTERLEAVED = 4
_CHUNK = 256  # The number of patterns that are unpacked at a time.
_STRIP = np.dtype([(name, "i8") for name in ("word", "shift", "mask", "start", "first", "stop")])


class Counted(NamedTuple):
    """A histogram's bins, and the total tally of the node that is counted into them."""

    bins: Array
    tally: int


class HistogramSpace(NamedTuple):
    """Scratch arrays for building a histogram."""

    varying: Array  # The columns to count. A strip covers `varying[first:stop]`.
    strips: Array
    codes: Array  # [strip * _CHUNK + pattern]


@kernel
def histogram_size(design: SubsetDesign) -> int:
    """Return the number of bins to allocate: the columns' own, and then room for the strips'."""
    return design.n_bins + (_INTERLEAVED << _MOST_STRIP_BITS)


@kernel
def make_histogram_space(memory: Array, design: SubsetDesign) -> HistogramSpace:
    n_columns = len(design.histogram_columns)
    return HistogramSpace(
        zeros(memory, n_columns, np.int64),
        zeros(memory, n_columns + _INTERLEAVED, _STRIP),
        zeros(memory, _INTERLEAVED * _CHUNK, CODE),
    )


@kernel
def clear(sums: Array, count: int) -> None:
    for position in range(count):
        sums[position] = 0


@kernel
def _list_strips(
    design: SubsetDesign, n_varying: int, most_bits: int, space: HistogramSpace
) -> int:
    """Group the varying columns into strips of up to `most_bits`, and return their number.

    A strip of one column may be wider, and is counted straight into that column's bins. Empty
    strips follow the last, so that strips can be counted in fours.
    """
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
            strip["start"] = design.n_bins + (n_strips % _INTERLEAVED << _MOST_STRIP_BITS)
            position += 1
        strip["stop"] = position
        n_strips += 1
    for spare in range(n_strips, n_strips + _INTERLEAVED - 1):
        strip = space.strips[spare]
        strip["word"] = strip["shift"] = strip["mask"] = strip["first"] = strip["stop"] = 0
        strip["start"] = design.n_bins + (spare % _INTERLEAVED << _MOST_STRIP_BITS)
    return n_strips


@kernel
def _count_strips(
    rows: Rows, count: int, sign: int, strips: Array, codes: Array, histogram: Array
) -> None:
    """Add `sign` times each pattern's tally to the bins of four strips.

    The four are interleaved, because successive additions to one bin must wait for each other.
    """
    of_a, of_b = histogram[strips[0]["start"] :], histogram[strips[1]["start"] :]
    of_c, of_d = histogram[strips[2]["start"] :], histogram[strips[3]["start"] :]
    for start in range(0, count, _CHUNK):
        tallies = rows.tags[start : min(start + _CHUNK, count)]
        for at in range(_INTERLEAVED):
            strip, target, position = strips[at], codes[at * _CHUNK :], 0
            words = rows.words[strip["word"] * rows.stride + start :]
            shift, mask = strip["shift"], strip["mask"]
            while position < len(tallies):
                unpack_codes(words, position, shift, mask, target)
                position += UNPACKED
        for at in range(len(tallies)):
            tally, a, b = sign * tallies[at], codes[at], codes[at + _CHUNK]
            c, d = codes[at + 2 * _CHUNK], codes[at + 3 * _CHUNK]
            of_a[a] += tally
            of_b[b] += tally
            of_c[c] += tally
            of_d[d] += tally


@kernel
def _marginalise_strip(
    design: SubsetDesign, strip: Array, varying: Array, histogram: Array
) -> None:
    """Add the marginals of a strip's joint histogram to its columns' bins, and clear it."""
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
    """Add a node's patterns to a histogram, or subtract them if `sign` is -1.

    `parent` shows which columns are constant. For the root, pass the node itself.
    """
    histogram, n_varying = node.bins, 0
    for listed in range(len(design.histogram_columns)):
        column = space.varying[n_varying] = design.histogram_columns[listed]
        first_bin = design.bin_start[column] + code_at(rows, 0, column)
        # All one-hot columns share the spare bin, so it cannot show that one is constant.
        is_own = first_bin != len(design.feature_level)
        is_constant = is_own & (parent.bins[first_bin] == parent.tally)
        histogram[first_bin] += sign * node.tally * is_constant
        n_varying += not is_constant
    most_bits = min(bit_length(count) - 3, _MOST_STRIP_BITS)
    for first in range(0, _list_strips(design, n_varying, most_bits, space), _INTERLEAVED):
        _count_strips(rows, count, sign, space.strips[first:], space.codes, histogram)
        for at in range(first, first + _INTERLEAVED):
            if space.strips[at]["start"] >= design.n_bins:
                _marginalise_strip(design, space.strips[at], space.varying, histogram)
