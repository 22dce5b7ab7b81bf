"""What is done once for a subset of columns, before its first tree."""

import math

import numpy as np

from fairsift._forest.compiling import allocating, kernel
from fairsift._forest.lanes import bit_length
from fairsift._forest.layout import CHUNK, ORDERED, Array, Design, RankedTable, signed

_HASH = np.uint64(0x9E3779B97F4A7C15)
# Ordered columns are tabled if they have few codes, and a node tries a fair share of them.
_MOST_TABLED_CODES = 128
_MOST_TABLED_PER_TRIED = 4


@kernel
def _rows_equal(codes: Array, subset: Array, row: int, other: int) -> bool:
    differs = False
    for position in range(len(subset)):
        differs |= codes[subset[position], row] != codes[subset[position], other]
    return not differs


@allocating
def _merge_rows(codes: Array, subset: Array) -> tuple[Array, Array]:
    """Each row's pattern, numbered in order of appearance, and each pattern's first row."""
    n_rows = codes.shape[1]
    hashes = np.empty(n_rows, np.uint64)
    hashes[:] = 0
    for position in range(len(subset)):
        column = codes[subset[position]]
        for row in range(n_rows):
            mixed = (hashes[row] + np.uint64(column[row])) * _HASH
            hashes[row] = mixed ^ (mixed >> np.uint64(29))
    slot_bits = bit_length(n_rows) + 1
    slots = np.empty(1 << slot_bits, np.int64)
    slots[:] = -1
    pattern_of_row = np.empty(n_rows, np.uint32)
    first_row = np.empty(n_rows, np.uint32)
    n_patterns = 0
    for row in range(n_rows):
        slot = signed(hashes[row] >> np.uint64(64 - slot_bits))
        while slots[slot] >= 0 and not (
            hashes[slots[slot]] == hashes[row] and _rows_equal(codes, subset, row, slots[slot])
        ):
            slot = (slot + 1) & (len(slots) - 1)
        if slots[slot] < 0:
            slots[slot] = first_row[n_patterns] = row
            pattern_of_row[row] = n_patterns
            n_patterns += 1
        else:
            pattern_of_row[row] = pattern_of_row[slots[slot]]
    return pattern_of_row, first_row[:n_patterns]


@allocating
def _list_features(has_dummies: Array, n_codes: Array) -> tuple[Array, Array]:
    n_features = 0
    for column in range(len(n_codes)):
        n_features += n_codes[column] - 1 if has_dummies[column] else 1
    feature_column, feature_level = np.empty(n_features, np.uint32), np.empty(n_features, np.int64)
    feature = 0
    for column in range(len(n_codes)):
        for level in range(n_codes[column] - 1 if has_dummies[column] else 1):
            feature_column[feature] = column
            feature_level[feature] = level if has_dummies[column] else ORDERED
            feature += 1
    return feature_column, feature_level


@allocating
def _place_bins(
    has_dummies: Array, n_codes: Array, n_features: int, features_tried: int
) -> tuple[Array, int]:
    """Each column's first bin, and the number of bins."""
    n_narrow = 0
    for column in range(len(n_codes)):
        n_narrow += n_codes[column] <= _MOST_TABLED_CODES and not has_dummies[column]
    table_narrow = n_narrow <= _MOST_TABLED_PER_TRIED * features_tried
    bin_start = np.empty(len(n_codes), np.int64)
    feature, n_bins = 0, n_features + 1
    for column in range(len(n_codes)):
        bin_start[column] = feature if has_dummies[column] else -1
        feature += n_codes[column] - 1 if has_dummies[column] else 1
        if table_narrow and n_codes[column] <= _MOST_TABLED_CODES and not has_dummies[column]:
            bin_start[column] = n_bins
            n_bins += n_codes[column]
    return bin_start, n_bins


@allocating
def _list_tabled(bin_start: Array) -> tuple[Array, Array]:
    columns, starts = np.empty(len(bin_start), np.uint32), np.empty(len(bin_start), np.uint32)
    count = 0
    for column in range(len(bin_start)):
        columns[count], starts[count] = column, max(bin_start[column], 0)
        count += bin_start[column] >= 0
    return columns[:count], starts[:count]


@allocating
def make_design(table: RankedTable, subset: Array, features_tried: int) -> Design:
    pattern_of_row, first_row = _merge_rows(table.codes, subset)
    n_columns, n_patterns = len(subset), len(first_row)
    value_start, n_codes = np.empty(n_columns, np.int64), np.empty(n_columns, np.int64)
    has_dummies = np.empty(n_columns, np.uint32)
    for column in range(n_columns):
        has_dummies[column] = table.one_hot[subset[column]]
        value_start[column] = table.value_start[subset[column]]
        n_codes[column] = table.value_start[subset[column] + 1] - value_start[column]
    feature_column, feature_level = _list_features(has_dummies, n_codes)
    n_features = len(feature_column)
    tried = min(features_tried, n_features) if features_tried else int(math.sqrt(n_features))
    bin_start, n_bins = _place_bins(has_dummies, n_codes, n_features, tried)
    tabled_columns, tabled_starts = _list_tabled(bin_start)
    width = (n_columns + CHUNK - 1) & -CHUNK
    codes = np.empty(n_patterns * width, table.codes.dtype)
    for pattern in range(n_patterns):
        for column in range(n_columns):
            code = signed(table.codes[subset[column], first_row[pattern]])
            has_none = has_dummies[column] and code == n_codes[column] - 1
            codes[pattern * width + column] = n_features - bin_start[column] if has_none else code
    return Design(
        pattern_of_row,
        n_patterns,
        codes,
        width,
        table.values,
        value_start,
        n_codes,
        feature_column,
        feature_level,
        tried,
        has_dummies,
        bin_start,
        tabled_columns,
        tabled_starts,
        n_bins,
    )
