"""A block's data in lanes: its codes, its dummies, and the bit planes of its tallies."""

from typing import NamedTuple

import numpy as np

from fairsift._forest.compiling import allocating, kernel
from fairsift._forest.lanes import (
    LANES,
    NO_LANES,
    count_lanes,
    first_lane,
    lanes_equal,
    lanes_with_bit,
)
from fairsift._forest.layout import (
    FIELD_BITS,
    Array,
    Design,
    Rows,
    signed,
)
from fairsift._forest.rows import read_column

Mask = np.uint64

_NODE = np.dtype(
    [
        ("lanes", "u8"),
        ("tests", "u8"),
        ("state", "u8"),
        ("tally", "i8"),
        ("depth", "i8"),
        ("index", "i8"),
    ]
)
# A bootstrap seldom draws a row eight times, so three planes of each class are held in registers.
_USUAL_BITS = 7 | 7 << FIELD_BITS


class BlockSpace(NamedTuple):
    """Scratch arrays. A column's codes are fetched when a node first needs them."""

    codes: Array  # [column * LANES + lane]
    test_codes: Array
    fetched: Array  # [column]; the state of the block that the codes are from
    test_fetched: Array
    rare_planes: Array  # [bit]
    dummy_lanes: Array  # [feature]; the lanes that have it, and none for an ordered column
    # The splits that a node weighs: each one's left side, feature's place, tally and gain.
    lefts: Array
    places: Array
    tallies: Array
    gains: Array
    stack: Array
    leaves: Array


class Block(NamedTuple):
    train: Rows  # The block's patterns come first.
    n_train: int
    test: Rows
    n_test: int
    state: np.uint64


class Planes(NamedTuple):
    """For each bit of a tally, the lanes that have it."""

    negatives: tuple[Mask, Mask, Mask]
    positives: tuple[Mask, Mask, Mask]
    rare_bits: int
    any_negative: Mask
    any_positive: Mask


@allocating
def make_block_space(design: Design) -> BlockSpace:
    n_columns, dtype = len(design.n_codes), design.codes.dtype
    most_splits = 2 * LANES * (design.features_tried + 1)
    space = BlockSpace(
        np.empty(n_columns * LANES, dtype),
        np.empty(n_columns * LANES, dtype),
        np.empty(n_columns, np.uint64),
        np.empty(n_columns, np.uint64),
        np.empty(64, np.uint64),
        np.empty(len(design.feature_column) + 1, np.uint64),
        np.empty(most_splits, np.uint64),
        np.empty(most_splits, np.int64),
        np.empty(most_splits, np.int64),
        np.empty(most_splits, np.int32),
        np.empty(LANES + 1, _NODE),
        np.empty(LANES + 1, _NODE),
    )
    space.dummy_lanes[:] = 0
    space.fetched[:] = 0
    space.test_fetched[:] = 0
    return space


@kernel
def _fetch(
    rows: Rows, count: int, column: int, state: np.uint64, codes: Array, fetched: Array
) -> int:
    """Make sure that a column's codes are in their lanes, and say where those start."""
    start = signed(column) * LANES
    if fetched[column] != state:
        fetched[column] = state
        read_column(rows, count, column, codes[start:])
    return start


@kernel
def fetch_train(block: Block, column: int, space: BlockSpace) -> int:
    return _fetch(block.train, block.n_train, column, block.state, space.codes, space.fetched)


@kernel
def fetch_test(block: Block, column: int, space: BlockSpace) -> int:
    codes, fetched = space.test_codes, space.test_fetched
    return _fetch(block.test, block.n_test, column, block.state, codes, fetched)


@kernel
def find_dummies(design: Design, block: Block, space: BlockSpace) -> None:
    for column in range(len(design.n_codes)):
        if not design.has_dummies[column]:
            continue
        start = fetch_train(block, column, space)
        n_levels = design.n_codes[column] - 1
        lanes_of = space.dummy_lanes[design.bin_start[column] :]
        if n_levels <= block.n_train:
            for level in range(n_levels):
                lanes_of[level] = lanes_equal(space.codes, start, level)
        else:
            for level in range(n_levels):
                lanes_of[level] = NO_LANES
            codes = space.codes[start:]
            for lane in range(block.n_train):
                lanes_of[codes[lane]] = lanes_equal(space.codes, start, codes[lane])


@kernel
def _three_planes(tallies: Array, bit: int) -> tuple[Mask, Mask, Mask]:
    return (
        lanes_with_bit(tallies, 0, bit),
        lanes_with_bit(tallies, 0, bit + 1),
        lanes_with_bit(tallies, 0, bit + 2),
    )


@kernel
def make_planes(block: Block, space: BlockSpace) -> Planes:
    tallies, bits_used = block.train.tags, 0
    for lane in range(block.n_train):
        bits_used |= tallies[lane]
    negative, positive = _three_planes(tallies, 0), _three_planes(tallies, FIELD_BITS)
    any_negative = negative[0] | negative[1] | negative[2]
    any_positive = positive[0] | positive[1] | positive[2]
    rare = bits_used & ~_USUAL_BITS
    while rare:
        bit = first_lane(np.uint64(rare))
        plane = space.rare_planes[bit] = lanes_with_bit(tallies, 0, bit)
        any_negative |= plane if bit < FIELD_BITS else NO_LANES
        any_positive |= plane if FIELD_BITS <= bit < 2 * FIELD_BITS else NO_LANES
        rare &= rare - 1
    return Planes(negative, positive, bits_used & ~_USUAL_BITS, any_negative, any_positive)


@kernel
def _count_draws(lanes: Mask, planes: tuple[Mask, Mask, Mask]) -> int:
    ones, twos, fours = planes
    return (
        count_lanes(lanes & ones) + 2 * count_lanes(lanes & twos) + 4 * count_lanes(lanes & fours)
    )


@kernel
def tally_lefts(count: int, planes: Planes, space: BlockSpace) -> None:
    lefts, tallies = space.lefts, space.tallies
    for split in range(count):
        with_positives = _count_draws(lefts[split], planes.positives) << FIELD_BITS
        tallies[split] = _count_draws(lefts[split], planes.negatives) + with_positives
    rare = planes.rare_bits
    while rare:
        bit = first_lane(np.uint64(rare))
        plane = space.rare_planes[np.uint64(bit)]
        for split in range(count):
            tallies[split] += count_lanes(lefts[split] & plane) << bit
        rare &= rare - 1
