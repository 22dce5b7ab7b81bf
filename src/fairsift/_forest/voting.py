"""A forest that votes on test rows while it grows, and keeps no tree."""

import numpy as np

from fairsift._forest.compiling import allocating, entry, kernel
from fairsift._forest.design import make_design
from fairsift._forest.growth import make_growth
from fairsift._forest.large_nodes import grow_tree, make_tree_space
from fairsift._forest.layout import Array, RankedTable, Rules

_ROUNDING_MARGIN = 1e-6


@allocating
def _distinct_patterns(pattern_of_row: Array, n_patterns: int) -> Array:
    occurs = np.empty(n_patterns, np.int64)
    occurs[:] = 0
    for row in range(len(pattern_of_row)):
        occurs[pattern_of_row[row]] = 1
    patterns = np.empty(n_patterns + 1, np.uint32)
    count = 0
    for pattern in range(n_patterns):
        patterns[count] = pattern
        count += occurs[pattern]
    return patterns[:count]


@kernel
def _keep_undecided(patterns: Array, votes: Array, needed: float, trees_left: int) -> int:
    count = 0
    for position in range(len(patterns)):
        pattern = patterns[count] = patterns[position]
        lacking = needed - votes[pattern]
        count += (lacking >= -_ROUNDING_MARGIN) & (lacking <= trees_left + _ROUNDING_MARGIN)
    return count


@entry
def vote(
    table: RankedTable,
    subset: Array,
    outcome: Array,
    drawn: Array,
    root_states: Array,
    rules: Rules,
    cutoff: float,
    shares: Array,
) -> None:
    """Fill `shares` with each test row's mean vote.

    Unless `cutoff` is NaN, a row gets no more votes once it is certain on which side of the
    cut-off it will end. Its share is then on the right side, and means nothing more.
    """
    design = make_design(table, subset, rules.features_tried)
    growth, space = make_growth(design, 0, 2), make_tree_space(design, len(outcome))
    pattern_of_test = design.pattern_of_row[len(outcome) :]
    waiting = _distinct_patterns(pattern_of_test, len(growth.votes))
    n_trees = len(drawn)
    for tree in range(n_trees):
        if len(waiting) == 0:
            break
        grow_tree(design, rules, growth, space, outcome, drawn[tree], root_states[tree], waiting)
        if not np.isnan(cutoff):
            trees_left = n_trees - tree - 1
            waiting = waiting[
                : _keep_undecided(waiting, growth.votes, cutoff * n_trees, trees_left)
            ]
    for row in range(len(shares)):
        shares[row] = growth.votes[pattern_of_test[row]] / n_trees
