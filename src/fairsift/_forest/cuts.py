"""The best cut of an ordered column in a large node, exactly and without sorting.

The node's patterns are counted into a few buckets of neighbouring codes, and the cuts between
buckets are scored. Gain is convex, so no cut inside a bucket can beat sending all of one class of
that bucket left and all of the other right. Only the few buckets where that bound beats the best
cut so far are opened.
"""

from typing import NamedTuple

import numpy as np

from fairsift._forest.compiling import allocating, kernel, stage
from fairsift._forest.gini import (
    CONSTANT,
    NO_KEY,
    as_float,
    gain_value,
    key_gain,
    key_place,
    make_key,
    split_gain,
)
from fairsift._forest.lanes import (
    LANES,
    bit_length,
    count_lanes,
    first_lane,
    lanes_below,
    lanes_equal,
)
from fairsift._forest.layout import Array, Design, negatives, positives, signed

_MOST_BUCKET_BITS = 10
_ROUNDING_MARGIN = 1 - 1e-5


class Cut(NamedTuple):
    gain: int
    code: int  # Codes up to this one go left.
    left: int


class CutSpace(NamedTuple):
    """Scratch arrays."""

    codes: Array  # The node's codes in the column at hand.
    sums: Array  # Tallies per bucket, and then up to each bucket.
    is_open: Array
    open_codes: Array
    open_tallies: Array
    open_ranks: Array
    open_sums: Array


@allocating
def make_cut_space(design: Design) -> CutSpace:
    n_patterns, dtype = design.codes.shape[1] + LANES, design.codes.dtype
    n_buckets = 2 << _MOST_BUCKET_BITS
    for column in range(len(design.n_codes)):
        n_buckets = max(n_buckets, design.n_codes[column])
    return CutSpace(
        np.empty(n_patterns, dtype),
        np.empty(n_buckets, np.int64),
        np.empty(n_buckets, np.uint32),
        np.empty(n_patterns, dtype),
        np.empty(n_patterns, np.int64),
        np.empty(n_patterns, np.uint32),
        np.empty(n_patterns, np.int64),
    )


@kernel
def accumulate(tallies: Array, sums: Array) -> None:
    running = 0
    for position in range(len(tallies)):
        running += tallies[position]
        sums[position] = running


@kernel
def best_boundary(sums: Array, node: int, min_leaf_rows: int) -> Cut:
    """The best cut after one of the bins whose running tallies are `sums`."""
    best = NO_KEY
    for position in range(len(sums)):
        best = max(best, make_key(split_gain(sums[position], node, min_leaf_rows), position))
    return Cut(key_gain(best), key_place(best), sums[key_place(best)])


@kernel
def gather_codes(column: Array, patterns: Array, codes: Array) -> tuple[int, int]:
    """Copy the patterns' codes side by side, and give the lowest and the highest."""
    lowest = highest = column[patterns[0]]
    for position in range(len(patterns)):
        code = codes[position] = column[patterns[position]]
        lowest, highest = min(lowest, code), max(highest, code)
    return signed(lowest), signed(highest)


@kernel
def _bucket(code: int, origin: int, shift: int) -> np.uint64:
    return np.uint64(signed(code) - origin) >> np.uint64(shift)


@kernel
def _fill_buckets(codes: Array, tallies: Array, origin: int, shift: int, sums: Array) -> None:
    for bucket in range(len(sums)):
        sums[bucket] = 0
    for position in range(len(codes)):
        sums[_bucket(codes[position], origin, shift)] += tallies[position]
    accumulate(sums, sums)


@kernel
def _mark_open(sums: Array, node: int, gain_to_beat: int, is_open: Array) -> int:
    """Mark the buckets that may hold a cut as good as `gain_to_beat`, and count them."""
    to_beat = gain_value(gain_to_beat) * _ROUNDING_MARGIN if gain_to_beat > 0 else -1.0
    all_negatives, all_positives = as_float(negatives(node)), as_float(positives(node))
    size = all_negatives + all_positives
    n_open = is_open[0] = 0
    ends, marks = sums[1:], is_open[1:]
    for bucket in range(len(ends)):
        before, after = sums[bucket], ends[bucket]
        few_negatives, few_positives = as_float(negatives(before)), as_float(positives(before))
        many_negatives, many_positives = as_float(negatives(after)), as_float(positives(after))
        upper = many_positives * all_negatives - few_negatives * all_positives
        lower = few_positives * all_negatives - many_negatives * all_positives
        upper_size, lower_size = many_positives + few_negatives, few_positives + many_negatives
        promising = (upper * upper > to_beat * upper_size * (size - upper_size)) | (
            lower * lower > to_beat * lower_size * (size - lower_size)
        )
        marks[bucket] = promising & (after != before)
        n_open += promising & (after != before)
    return n_open


@kernel
def _collect_open(codes: Array, tallies: Array, origin: int, shift: int, space: CutSpace) -> int:
    n_open = np.uint64(0)
    for position in range(len(codes)):
        code = space.open_codes[n_open] = codes[position]
        space.open_tallies[n_open] = tallies[position]
        n_open += space.is_open[_bucket(code, origin, shift)]
    return signed(n_open)


@kernel
def _sum_closed(sums: Array, is_open: Array) -> None:
    """Turn running tallies of all buckets into running tallies of the closed ones."""
    previous = closed = 0
    for bucket in range(len(sums)):
        closed += (sums[bucket] - previous) & (signed(is_open[bucket]) - 1)
        previous = sums[bucket]
        sums[bucket] = closed


@kernel
def _sum_open(n_open: int, highest: int, space: CutSpace) -> None:
    """Rank the open patterns by counting the codes below each, and sum their tallies by rank."""
    padding = space.open_codes[n_open:]
    for lane in range(LANES):
        padding[lane] = highest
    for rank in range(n_open):
        space.open_sums[rank] = 0
    for position in range(n_open):
        code = space.open_codes[position]
        rank = count_lanes(lanes_below(space.open_codes, 0, code))
        for start in range(LANES, n_open, LANES):
            rank += count_lanes(lanes_below(space.open_codes, start, code))
        space.open_ranks[position] = rank
        space.open_sums[rank] += space.open_tallies[position]
    accumulate(space.open_sums[:n_open], space.open_sums)


@kernel
def _best_open_cut(
    n_open: int, origin: int, shift: int, node: int, min_leaf_rows: int, space: CutSpace
) -> Cut:
    lefts = space.open_tallies
    for position in range(n_open):
        closed = space.sums[_bucket(space.open_codes[position], origin, shift)]
        lefts[position] = closed + space.open_sums[space.open_ranks[position]]
    best = NO_KEY
    for position in range(n_open):
        gain = split_gain(lefts[position], node, min_leaf_rows)
        best = max(best, make_key(gain, signed(space.open_codes[position])))
    code = key_place(best)
    start = 0
    while not lanes_equal(space.open_codes, start, code):
        start += LANES
    winner = start + first_lane(lanes_equal(space.open_codes, start, code))
    return Cut(key_gain(best), code, lefts[winner])


@stage
def best_cut(
    column: Array,
    patterns: Array,
    tallies: Array,
    node: int,
    min_leaf_rows: int,
    gain_to_beat: int,
    space: CutSpace,
) -> Cut:
    """The column's best cut if its gain is at least `gain_to_beat`, and otherwise a worse one."""
    codes = space.codes[: len(patterns)]
    lowest, highest = gather_codes(column, patterns, codes)
    if lowest == highest:
        return Cut(CONSTANT, 0, 0)
    span = highest - lowest
    bucket_bits = min(max(bit_length(len(patterns)) - 3, 4), _MOST_BUCKET_BITS)
    shift = 0 if span <= len(patterns) + LANES else bit_length(span) - bucket_bits
    while True:
        # The lowest code has a bucket to itself: many columns are zero in a good share of rows.
        origin = lowest - (1 << shift) + 1
        sums = space.sums[: ((highest - origin) >> shift) + 1]
        _fill_buckets(codes, tallies, origin, shift, sums)
        boundary = best_boundary(sums, node, min_leaf_rows)
        best = Cut(boundary.gain, lowest + (boundary.code << shift), boundary.left)
        if shift == 0 or not _mark_open(sums, node, max(best.gain, gain_to_beat), space.is_open):
            return best
        n_open = _collect_open(codes, tallies, origin, shift, space)
        if n_open * n_open <= LANES * span:
            _sum_closed(sums, space.is_open)
            _sum_open(n_open, highest, space)
            inside = _best_open_cut(n_open, origin, shift, node, min_leaf_rows, space)
            better = make_key(inside.gain, inside.code) > make_key(best.gain, best.code)
            return inside if better else best
        shift = 0  # Ranking so many would cost more than a bucket for every code.


@kernel
def codes_around(codes: Array, cut: int) -> tuple[int, int]:
    """The highest code that goes left, and the lowest that goes right."""
    # Unsigned differences wrap round on the other side of the cut, so no branch is needed.
    down = up = np.uint32(0xFFFFFFFF)
    for position in range(len(codes)):
        down = min(down, np.uint32((cut - signed(codes[position])) & 0xFFFFFFFF))
        up = min(up, np.uint32((signed(codes[position]) - cut - 1) & 0xFFFFFFFF))
    return cut - signed(down), cut + 1 + signed(up)
