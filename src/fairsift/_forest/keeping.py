"""Kernels that grow trees and keep them."""

import numpy as np

from fairsift._forest.compiling import allocating, entry
from fairsift._forest.design import make_design
from fairsift._forest.growth import Growth, make_growth
from fairsift._forest.large_nodes import grow_tree, make_tree_space
from fairsift._forest.layout import Array, Design, RankedTable, Rules
from fairsift._forest.multiclass import grow_multiclass_tree, make_multiclass_space


@allocating
def _room_for(design: Design, n_trees: int, n_classes: int) -> Growth:
    return make_growth(design, 2 * design.n_patterns * n_trees, n_classes)


@entry
def keep_two_class_trees(
    table: RankedTable, subset: Array, labels: Array, drawn: Array, states: Array, rules: Rules
) -> tuple[Array, Array, Array]:
    """The nodes of all trees, their draws of each class, and where each tree ends."""
    design = make_design(table, subset, rules.features_tried)
    growth, space = _room_for(design, len(drawn), 2), make_tree_space(design, len(labels))
    ends, no_tests = np.empty(len(drawn), np.int64), np.empty(0, np.uint32)
    for tree in range(len(drawn)):
        grow_tree(design, rules, growth, space, labels, drawn[tree], states[tree], no_tests)
        ends[tree] = growth.n_nodes[0]
    return growth.nodes, growth.node_draws, ends


@entry
def keep_multiclass_trees(
    table: RankedTable,
    subset: Array,
    labels: Array,
    drawn: Array,
    states: Array,
    rules: Rules,
    n_classes: int,
) -> tuple[Array, Array, Array]:
    """As `keep_two_class_trees`."""
    design = make_design(table, subset, rules.features_tried)
    growth = _room_for(design, len(drawn), n_classes)
    space, ends = make_multiclass_space(design, n_classes), np.empty(len(drawn), np.int64)
    for tree in range(len(drawn)):
        grow_multiclass_tree(design, rules, growth, space, labels, drawn[tree], states[tree])
        ends[tree] = growth.n_nodes[0]
    return growth.nodes, growth.node_draws, ends
