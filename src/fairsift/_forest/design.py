"""What is done once for a subset of columns, before its first tree."""

import math
from collections.abc import Iterable

import numpy as np

from fairsift._forest.compiling import entry, kernel
from fairsift._forest.lanes import bit_length
from fairsift._forest.layout import FIELD, ORDERED, Array, Design, RankedTable, signed

_HASH = np.uint64(0x9E3779B97F4A7C15)
_WORD_BITS = 63
# Ordered columns of few codes are tabled if a node tries a fair share of them, or of their bits.
_MOST_TABLED_CODES = 128
_MOST_TABLED_PER_TRIED = 4
_MOST_TABLED_BITS_PER_TRIED = 16


@kernel
def _pack_rows(columns: Array, subset: Array, design: Design) -> None:
    for column in range(len(subset)):
        field, codes = design.fields[column], columns[subset[column]]
        words, shift, last = design.words[field["word"]], field["shift"], design.n_codes[column] - 1
        spare = len(design.feature_level) - design.bin_start[column]
        in_place_of_last = spare if design.has_dummies[column] else last
        for row in range(len(codes)):
            words[row] |= (in_place_of_last if codes[row] == last else codes[row]) << shift


@kernel
def _merge_rows(words: Array, slots: Array, pattern_of_row: Array) -> int:
    """Number the patterns in order of appearance, move their words to the front, and count them."""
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


@entry
def _find_patterns(columns: Array, subset: Array, slots: Array, design: Design) -> int:
    _pack_rows(columns, subset, design)
    return _merge_rows(design.words, slots, design.pattern_of_row)


def _place_fields(highest_codes: Iterable[int]) -> tuple[Array, int]:
    """Each column's field, and the number of words."""
    fields, word, shift = [], 0, 0
    for bits in map(int.bit_length, highest_codes):
        if shift + bits > _WORD_BITS:
            word, shift = word + 1, 0
        fields.append((word, shift, (1 << bits) - 1))
        shift += bits
    return np.array(fields, FIELD), word + 1


def make_design(table: RankedTable, subset: Array, features_tried: int) -> Design:
    has_dummies, value_start = table.one_hot[subset], table.value_start[subset]
    n_codes = table.value_start[subset + 1] - value_start
    features_of = np.where(has_dummies, n_codes - 1, 1)
    feature_column = np.arange(len(subset)).repeat(features_of)
    n_features, first_feature = len(feature_column), features_of.cumsum() - features_of
    levels = np.arange(n_features) - first_feature[feature_column]
    tried = min(features_tried, n_features) if features_tried else math.isqrt(n_features)

    narrow = (n_codes <= _MOST_TABLED_CODES) & ~has_dummies
    if np.count_nonzero(narrow) > _MOST_TABLED_PER_TRIED * tried:
        narrow &= np.ceil(np.log2(n_codes[narrow])).sum() <= _MOST_TABLED_BITS_PER_TRIED * tried
    bins_of = n_codes * narrow
    bin_ends = n_features + 1 + bins_of.cumsum()
    bin_start = np.where(has_dummies, first_feature, np.where(narrow, bin_ends - bins_of, -1))
    (tabled,) = (bin_start >= 0).nonzero()

    n_rows = table.codes.shape[1]
    highest_codes = np.where(has_dummies, n_features - bin_start, n_codes - 1)
    fields, n_words = _place_fields(highest_codes.tolist())
    design = Design(
        np.empty(n_rows, np.uint32),
        n_rows,
        np.zeros((n_words, n_rows), np.int64),
        fields,
        table.values,
        value_start,
        n_codes,
        feature_column,
        np.where(has_dummies[feature_column], levels, ORDERED),
        tried,
        has_dummies,
        bin_start,
        tabled,
        first_feature,
        int(bin_ends[-1]),
    )
    slots = np.zeros(2 << n_rows.bit_length(), np.int32)
    return design._replace(n_patterns=_find_patterns(table.codes, subset, slots, design))
