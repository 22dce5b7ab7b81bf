"""Finding the best cut of an ordered column in a large node, exactly, by branch and bound.

The node's patterns are counted into buckets of adjacent codes, and the cuts between buckets are
scored. The Gini gain is convex in the left side's class counts, so no cut inside a bucket can beat
sending all of one class in that bucket left and all of the other right. Only the buckets where that
upper bound beats the best cut so far are *opened*, that is, searched code by code. Nothing is
sorted.
"""

from typing import NamedTuple

import numpy as np

from fairsift._forest.compiling import kernel, stage
from fairsift._forest.criterion import CONSTANT, VECTOR, as_float, best_gain, gain_value, padded
from fairsift._forest.histogram import clear
from fairsift._forest.lanes import (
    FIRST_LANE,
    LANES,
    bit_length,
    count_lanes,
    first_lane,
    first_lanes,
    lanes_above,
    lanes_below,
    lanes_equal,
)
from fairsift._forest.layout import CODE, Array, Rows, SubsetDesign, negatives, positives, signed
from fairsift._forest.memory import zeros
from fairsift._forest.partitioning import field_of, read_column

# The next two values are judgements, and affect only speed. A wide column is divided into at most
# about 2^10 buckets.
_MOST_BUCKET_BITS = 10
_WIDEST_GAP = 4  # Open buckets at most this far apart are searched as one range.
# The gain to beat is lowered by 0.1%, so that float32 rounding does not prune the best cut.
_ROUNDING_MARGIN = np.float32(0.999)


class Cut(NamedTuple):
    """A cut of an ordered column, with its gain and the tally of its left side."""

    gain: int
    code: int  # Codes up to this one go left.
    left: int


class CutSpace(NamedTuple):
    """Scratch arrays for finding the best cut of one column."""

    codes: Array  # The node's codes in the column at hand.
    sums: Array  # The tally of each bucket, and later their cumulative sums.
    gains: Array
    open_buckets: Array
    range_codes: Array
    range_tallies: Array
    range_sums: Array
    code_of_rank: Array


@kernel
def make_cut_space(memory: Array, design: SubsetDesign) -> CutSpace:
    n_patterns = design.n_patterns + 2 * LANES
    n_sums = max(max(n_patterns, 2 << _MOST_BUCKET_BITS), design.most_codes + LANES)
    return CutSpace(
        zeros(memory, n_patterns, CODE),
        zeros(memory, n_sums, np.int64),
        zeros(memory, n_sums + LANES, np.int32),
        zeros(memory, n_sums, np.int64),
        zeros(memory, n_patterns, CODE),
        zeros(memory, n_patterns, np.int64),
        zeros(memory, n_sums, np.int64),
        zeros(memory, n_patterns, CODE),
    )


@kernel
def _accumulate(tallies: Array, count: int, start: int, sums: Array) -> None:
    """Write cumulative sums that begin at `start`, and pad them with copies of the last."""
    for position in range(count):
        start += tallies[position]
        sums[position] = start
    padding = sums[count:]
    for position in range(VECTOR):
        padding[position] = start


@stage
def _best_boundary(sums: Array, count: int, node: int, min_leaf_rows: int, gains: Array) -> Cut:
    """Return the best cut after one of the first `count` bins, given their cumulative tallies."""
    best = best_gain(sums, count, node, min_leaf_rows, gains)
    start = 0
    while not lanes_equal(gains, start, best):
        start += LANES
    winner = start + first_lane(lanes_equal(gains, start, best))
    return Cut(best, winner, sums[winner])


@kernel
def best_of_bins(bins: Array, node: int, min_leaf_rows: int, space: CutSpace) -> tuple[Cut, int]:
    """Return the best cut of a histogram with a bin per code, and the lowest code to its right."""
    _accumulate(bins, len(bins), 0, space.sums)
    cut = _best_boundary(space.sums, len(bins), node, min_leaf_rows, space.gains)
    above = cut.code + 1
    while cut.gain >= 0 and bins[above] == 0:
        above += 1
    return cut, above


@kernel
def count_column(rows: Rows, count: int, column: int, bins: Array) -> None:
    """Fill `bins` with the tally of each code of a column."""
    clear(bins, len(bins))
    words, shift, mask = field_of(rows, column)
    for position in range(count):
        bins[words[position] >> shift & mask] += rows.tags[position]


@kernel
def _code_range(codes: Array) -> tuple[int, int]:
    lowest = highest = codes[0]
    for position in range(len(codes)):
        lowest, highest = min(lowest, codes[position]), max(highest, codes[position])
    return signed(lowest), signed(highest)


@kernel
def _sum_buckets(
    codes: Array, tallies: Array, origin: int, shift: int, count: int, start: int, sums: Array
) -> None:
    """Fill `sums` with the cumulative tallies of `count` buckets of 2^shift codes from `origin`."""
    clear(sums, count)
    for position in range(len(codes)):
        sums[np.uint64(signed(codes[position]) - origin) >> np.uint64(shift)] += tallies[position]
    _accumulate(sums, count, start, sums)


@kernel
def _list_open(count: int, node: int, gain_to_beat: int, space: CutSpace) -> int:
    """List the buckets whose upper bound reaches `gain_to_beat`, and return their number.

    The first bucket holds only the lowest code, and is never listed.
    """
    to_beat = gain_value(gain_to_beat) * _ROUNDING_MARGIN if gain_to_beat > 0 else np.float32(-1)
    all_negatives, all_positives = as_float(negatives(node)), as_float(positives(node))
    size = all_negatives + all_positives
    ends, is_open = space.sums[1:], space.gains
    for bucket in range(padded(count - 1)):
        before, after = space.sums[bucket], ends[bucket]
        few_negatives, few_positives = as_float(negatives(before)), as_float(positives(before))
        many_negatives, many_positives = as_float(negatives(after)), as_float(positives(after))
        upper = many_positives * all_negatives - few_negatives * all_positives
        lower = few_positives * all_negatives - many_negatives * all_positives
        upper_size, lower_size = many_positives + few_negatives, few_positives + many_negatives
        promising = (upper * upper > to_beat * upper_size * (size - upper_size)) | (
            lower * lower > to_beat * lower_size * (size - lower_size)
        )
        draws = many_negatives + many_positives - few_negatives - few_positives
        is_open[bucket] = promising & (draws > np.float32(1))
    n_open = 0
    for start in range(0, count - 1, LANES):
        lanes = lanes_equal(is_open, start, 1) & first_lanes(count - 1 - start)
        while lanes:
            space.open_buckets[n_open] = start + first_lane(lanes) + 1
            n_open += 1
            lanes &= lanes - FIRST_LANE
    return n_open


@kernel
def _collect_range(count: int, tallies: Array, low: int, high: int, space: CutSpace) -> int:
    """Copy out the codes and tallies of the patterns within [low, high], and count them."""
    found = np.uint64(0)
    for start in range(0, count, LANES):
        inside = lanes_above(space.codes, start, low - 1) & ~lanes_above(space.codes, start, high)
        inside &= first_lanes(count - start)
        while inside:
            position = np.uint64(start + first_lane(inside))
            space.range_codes[found] = space.codes[position]
            space.range_tallies[found] = tallies[position]
            found += np.uint64(1)
            inside &= inside - FIRST_LANE
    return signed(found)


@kernel
def _sum_by_rank(count: int, high: int, before: int, space: CutSpace) -> None:
    """Compute the cumulative tallies of the collected patterns, in order of their codes.

    A pattern's rank is found by counting the codes below its own. That is quadratic, but
    vectorised.
    """
    padding = space.range_codes[count:]
    for lane in range(LANES):
        padding[lane] = high
    clear(space.range_sums, count)
    for position in range(count):
        code = space.range_codes[position]
        rank, start = 0, 0
        while start < count:
            rank += count_lanes(lanes_below(space.range_codes, start, code))
            start += LANES
        space.code_of_rank[rank] = code
        space.range_sums[rank] += space.range_tallies[position]
    _accumulate(space.range_sums, count, before, space.range_sums)


@kernel
def _best_in_range(
    count: int, low: int, high: int, before: int, node: int, min_leaf_rows: int, space: CutSpace
) -> Cut:
    """Return the best cut among the collected patterns. `before` is the tally of lower codes."""
    n_codes, sums = high - low + 1, space.range_sums
    by_rank = count * (count // LANES + 4) < n_codes
    if by_rank:
        _sum_by_rank(count, high, before, space)
    else:
        _sum_buckets(space.range_codes[:count], space.range_tallies, low, 0, n_codes, before, sums)
    cut = _best_boundary(sums, count if by_rank else n_codes, node, min_leaf_rows, space.gains)
    code = signed(space.code_of_rank[cut.code]) if by_rank else low + cut.code
    return Cut(cut.gain, code, cut.left)


@stage
def best_cut(
    rows: Rows,
    size: int,
    column: int,
    node: int,
    min_leaf_rows: int,
    gain_to_beat: int,
    space: CutSpace,
) -> Cut:
    """Return the column's best cut, if its gain is at least `gain_to_beat`.

    Otherwise the result is some cut whose gain is below `gain_to_beat`.
    """
    read_column(rows, size, column, space.codes)
    lowest, highest = _code_range(space.codes[:size])
    if lowest == highest:
        return Cut(CONSTANT, 0, 0)
    span, bucket_bits = highest - lowest, min(max(bit_length(size) - 2, 5), _MOST_BUCKET_BITS)
    shift = 0 if span <= size + LANES else bit_length(span) - bucket_bits
    # The lowest code has a bucket to itself: many columns are zero in a good share of rows.
    origin = lowest - (1 << shift) + 1
    n_buckets = ((highest - origin) >> shift) + 1
    _sum_buckets(space.codes[:size], rows.tags, origin, shift, n_buckets, 0, space.sums)
    boundary = _best_boundary(space.sums, n_buckets, node, min_leaf_rows, space.gains)
    best = Cut(boundary.gain, lowest + (boundary.code << shift), boundary.left)
    n_open = _list_open(n_buckets, node, max(best.gain, gain_to_beat), space) if shift else 0
    listed = 0
    while listed < n_open:
        first = last = space.open_buckets[listed]
        while listed < n_open and space.open_buckets[listed] <= last + _WIDEST_GAP:
            last = space.open_buckets[listed]
            listed += 1
        low, high = origin + (first << shift), min(lowest + (last << shift), highest)
        count = _collect_range(size, rows.tags, low, high, space)
        cut = _best_in_range(count, low, high, space.sums[first - 1], node, min_leaf_rows, space)
        if cut.gain > best.gain or (cut.gain == best.gain and cut.code < best.code):
            best = cut
    return best


@kernel
def codes_around(codes: Array, cut: int) -> tuple[int, int]:
    """Return the highest code that goes left of the cut, and the lowest that goes right."""
    # Unsigned differences wrap round on the other side of the cut, so no branch is needed.
    down = up = np.uint32(0xFFFFFFFF)
    for position in range(len(codes)):
        down = min(down, np.uint32((cut - signed(codes[position])) & 0xFFFFFFFF))
        up = min(up, np.uint32((signed(codes[position]) - cut - 1) & 0xFFFFFFFF))
    return cut - signed(down), cut + 1 + signed(up)
