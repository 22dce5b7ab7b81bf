"""Building the `SubsetDesign` of a subset of columns, which a batch of trees shares."""

import math

import numpy as np

from fairsift._forest.compiling import kernel, set_up, stage
from fairsift._forest.lanes import bit_length
from fairsift._forest.layout import FIELD, ORDERED, Array, RankedTable, SubsetDesign, signed
from fairsift._forest.memory import zeros

# 2^64 divided by the golden ratio, the usual multiplier of Fibonacci hashing.
_HASH = np.uint64(0x9E3779B97F4A7C15)
_WORD_BITS = 63
# Ordered columns with at most 128 codes join the per-node histogram if, for each feature that a
# node tries, there are at most 4 of them or they take at most 16 bits. Otherwise most of the
# counting would be wasted. These limits are judgements, and affect only speed.
_MOST_HISTOGRAM_CODES = 128
_MOST_HISTOGRAM_COLUMNS_PER_TRIED = 4
_MOST_HISTOGRAM_BITS_PER_TRIED = 16


@kernel
def _list_features(memory: Array, has_dummies: Array, n_codes: Array) -> tuple[Array, Array, Array]:
    """Return each column's first feature, and each feature's column and level."""
    first_feature, n_features = zeros(memory, len(n_codes), np.int64), 0
    for column in range(len(n_codes)):
        first_feature[column] = n_features
        n_features += n_codes[column] - 1 if has_dummies[column] else 1
    columns, levels = zeros(memory, n_features, np.int64), zeros(memory, n_features, np.int64)
    for column in range(len(n_codes)):
        for level in range(n_codes[column] - 1 if has_dummies[column] else 1):
            columns[first_feature[column] + level] = column
            levels[first_feature[column] + level] = level if has_dummies[column] else ORDERED
    return first_feature, columns, levels


@kernel
def _ordered_join_histogram(has_dummies: Array, n_codes: Array, tried: int) -> bool:
    """Return whether the ordered columns with few codes should be in the histogram."""
    n_narrow = n_bits = 0
    for column in range(len(n_codes)):
        is_narrow = (n_codes[column] <= _MOST_HISTOGRAM_CODES) & ~has_dummies[column]
        n_narrow += is_narrow
        n_bits += is_narrow * bit_length(n_codes[column] - 1)
    few_bits = n_bits <= _MOST_HISTOGRAM_BITS_PER_TRIED * tried
    return few_bits | (n_narrow <= _MOST_HISTOGRAM_COLUMNS_PER_TRIED * tried)


@kernel
def _place_bins(
    memory: Array,
    has_dummies: Array,
    n_codes: Array,
    first_feature: Array,
    n_features: int,
    tried: int,
) -> tuple[Array, Array, int]:
    """Lay out the histogram. Return each column's first bin, the columns in it, and its size."""
    most_codes = _MOST_HISTOGRAM_CODES * _ordered_join_histogram(has_dummies, n_codes, tried)
    bin_start, included = (
        zeros(memory, len(n_codes), np.int64),
        zeros(memory, len(n_codes), np.int64),
    )
    n_included, n_bins = 0, n_features + 1
    for column in range(len(n_codes)):
        bin_start[column] = first_feature[column] if has_dummies[column] else -1
        if (n_codes[column] <= most_codes) & ~has_dummies[column]:
            bin_start[column] = n_bins
            n_bins += n_codes[column]
        included[n_included] = column
        n_included += bin_start[column] >= 0
    return bin_start, included[:n_included], n_bins


@stage
def _pack_rows(
    memory: Array, table: RankedTable, subset: Array, last_codes: Array
) -> tuple[Array, Array]:
    """Bit-pack every row's codes, and return the words [word, row] and each column's `FIELD`.

    Each column's last code is replaced by its entry in `last_codes`.
    """
    fields, word, shift = zeros(memory, len(subset), FIELD), 0, 0
    for column in range(len(subset)):
        bits, field = bit_length(last_codes[column]), fields[column]
        if shift + bits > _WORD_BITS:
            word, shift = word + 1, 0
        field["word"], field["shift"], field["mask"] = word, shift, (1 << bits) - 1
        shift += bits
    words = zeros(memory, (word + 1, table.codes.shape[1]), np.int64)
    for column in range(len(subset)):
        at, packed, shift = subset[column], words[fields[column]["word"]], fields[column]["shift"]
        last, new_last = table.value_start[at + 1] - table.value_start[at] - 1, last_codes[column]
        for row in range(len(packed)):
            code = signed(table.codes[at, row])
            packed[row] |= (new_last if code == last else code) << shift
    return words, fields


@stage
def _merge_rows(memory: Array, words: Array, pattern_of_row: Array) -> int:
    """Merge identical rows into patterns with a hash table, and return the number of patterns.

    Patterns are numbered in order of first appearance, and their words are moved to the front of
    `words`. `pattern_of_row` is filled in.
    """
    slots = zeros(memory, 2 << bit_length(len(pattern_of_row)), np.int32)
    n_patterns, shift = 0, np.uint64(65 - bit_length(len(slots)))
    for row in range(len(pattern_of_row)):
        hashed = np.uint64(0)
        for word in range(len(words)):
            packed = words[word, n_patterns] = words[word, row]
            hashed = (hashed + np.uint64(packed)) * _HASH
            hashed = (hashed ^ hashed >> np.uint64(29)) * _HASH
        slot, word = signed(hashed >> shift), 0
        while slots[slot] and word < len(words):
            if words[word, slots[slot] - 1] == words[word, row]:
                word += 1
            else:
                slot, word = (slot + 1) & (len(slots) - 1), 0
        if not slots[slot]:
            slots[slot] = n_patterns = n_patterns + 1
        pattern_of_row[row] = slots[slot] - 1
    return n_patterns


@set_up
def make_design(
    memory: Array, table: RankedTable, subset: Array, features_tried: int
) -> SubsetDesign:
    """List a subset's features, lay out its histogram, pack its rows and merge identical ones."""
    width, most_codes = len(subset), 0
    value_start, n_codes = zeros(memory, width, np.int64), zeros(memory, width, np.int64)
    has_dummies, last_codes = zeros(memory, width, np.bool_), zeros(memory, width, np.int64)
    for column in range(width):
        has_dummies[column] = table.one_hot[subset[column]]
        value_start[column] = table.value_start[subset[column]]
        n_codes[column] = table.value_start[subset[column] + 1] - value_start[column]
        most_codes = max(most_codes, n_codes[column])
    first_feature, feature_column, feature_level = _list_features(memory, has_dummies, n_codes)
    n_features = len(feature_column)
    tried = min(features_tried, n_features) if features_tried else int(math.sqrt(n_features))
    bin_start, included, n_bins = _place_bins(
        memory, has_dummies, n_codes, first_feature, n_features, tried
    )
    for column in range(width):
        to_spare_bin = n_features - bin_start[column]
        last_codes[column] = to_spare_bin if has_dummies[column] else n_codes[column] - 1
    words, fields = _pack_rows(memory, table, subset, last_codes)
    pattern_of_row = zeros(memory, words.shape[1], np.uint32)
    return SubsetDesign(
        pattern_of_row,
        _merge_rows(memory, words, pattern_of_row),
        words,
        fields,
        table.values,
        value_start,
        n_codes,
        most_codes,
        feature_column,
        feature_level,
        tried,
        has_dummies,
        bin_start,
        included,
        first_feature,
        n_bins,
    )
