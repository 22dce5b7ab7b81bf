"""What is done once for a subset of columns, before its first tree."""

import math

import numpy as np

from fairsift._forest.compiling import entry, kernel
from fairsift._forest.lanes import bit_length
from fairsift._forest.layout import CHUNK, ORDERED, Array, Design, RankedTable, signed

_HASH = np.uint64(0x9E3779B97F4A7C15)
# Ordered columns are tabled if they have few codes, and a node tries a fair share of them.
_MOST_TABLED_CODES = 128
_MOST_TABLED_PER_TRIED = 4


@kernel
def _hash_rows(columns: Array, subset: Array, hashes: Array) -> None:
    for position in range(len(subset)):
        column = columns[subset[position]]
        for row in range(len(hashes)):
            mixed = (hashes[row] + np.uint64(column[row])) * _HASH
            hashes[row] = mixed ^ (mixed >> np.uint64(29))


@kernel
def _merge_rows(columns: Array, subset: Array, hashes: Array, slots: Array, design: Design) -> int:
    """Number the patterns in order of appearance, write down their codes, and count them."""
    _hash_rows(columns, subset, hashes)
    n_patterns, n_features, shift = 0, len(design.feature_level), 65 - bit_length(len(slots))
    for row in range(len(hashes)):
        codes = design.codes[n_patterns * design.width :]
        for column in range(len(subset)):
            code = signed(columns[subset[column], row])
            has_none = design.has_dummies[column] & (code == design.n_codes[column] - 1)
            codes[column] = n_features - design.bin_start[column] if has_none else code
        slot = signed(hashes[row] >> np.uint64(shift))
        while slots[slot] >= 0 and not (
            hashes[slots[slot]] == hashes[row] and _has_codes(design, slots[slot], codes)
        ):
            slot = (slot + 1) & (len(slots) - 1)
        if slots[slot] < 0:
            slots[slot], design.pattern_of_row[row] = row, n_patterns
            n_patterns += 1
        else:
            design.pattern_of_row[row] = design.pattern_of_row[slots[slot]]
    return n_patterns


@kernel
def _has_codes(design: Design, row: int, codes: Array) -> bool:
    own, differs = design.codes[design.pattern_of_row[row] * design.width :], False
    for column in range(len(design.n_codes)):
        differs |= own[column] != codes[column]
    return not differs


@entry
def _find_patterns(
    columns: Array, subset: Array, hashes: Array, slots: Array, design: Design
) -> int:
    return _merge_rows(columns, subset, hashes, slots, design)


def make_design(table: RankedTable, subset: Array, features_tried: int) -> Design:
    has_dummies, value_start = table.one_hot[subset], table.value_start[subset]
    n_codes = table.value_start[subset + 1] - value_start
    features_of = np.where(has_dummies, n_codes - 1, 1)
    feature_column = np.arange(len(subset)).repeat(features_of)
    n_features, first_feature = len(feature_column), features_of.cumsum() - features_of
    levels = np.arange(n_features) - first_feature[feature_column]
    tried = min(features_tried, n_features) if features_tried else math.isqrt(n_features)

    narrow = (n_codes <= _MOST_TABLED_CODES) & ~has_dummies
    narrow &= np.count_nonzero(narrow) <= _MOST_TABLED_PER_TRIED * tried
    bins_of = n_codes * narrow
    bin_ends = n_features + 1 + bins_of.cumsum()
    bin_start = np.where(has_dummies, first_feature, np.where(narrow, bin_ends - bins_of, -1))
    (tabled,) = (bin_start >= 0).nonzero()

    n_rows, width = table.codes.shape[1], (len(subset) + CHUNK - 1) & -CHUNK
    design = Design(
        np.empty(n_rows, np.uint32),
        n_rows,
        np.empty(n_rows * width, table.codes.dtype),
        width,
        table.values,
        value_start,
        n_codes,
        feature_column,
        np.where(has_dummies[feature_column], levels, ORDERED),
        tried,
        has_dummies,
        bin_start,
        tabled,
        bin_start[tabled],
        int(bin_ends[-1]),
    )
    hashes, slots = np.zeros(n_rows, np.uint64), np.full(2 << n_rows.bit_length(), -1, np.int32)
    return design._replace(n_patterns=_find_patterns(table.codes, subset, hashes, slots, design))
