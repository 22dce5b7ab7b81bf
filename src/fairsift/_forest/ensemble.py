"""Growing a whole forest: `vote` keeps no tree, and `grow_trees` keeps them all."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from fairsift._arrays import Floats, Ints
from fairsift._forest.compiling import allocating, entry, kernel
from fairsift._forest.design import make_design
from fairsift._forest.grower import grow_tree, make_tree_space
from fairsift._forest.growth import Growth, make_growth
from fairsift._forest.layout import STORED_NODE, Array, Design, RankedTable, Rules
from fairsift._forest.multiclass import grow_multiclass_tree, make_multiclass_space
from fairsift._forest.predictor import Trees
from fairsift._forest.sampling import draw_trees

_ROUNDING_MARGIN = 1e-6
# A batch of trees shares one design, and reserves room for as many nodes as it could have.
_MOST_ROWS_TIMES_TREES = 2_000_000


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


def _copied(parts: Sequence[Array]) -> Array:
    """Nodes end to end. As bytes, since NumPy copies records a field at a time."""
    return np.concatenate([part.view(np.uint8) for part in parts]).view(STORED_NODE)


def _join(batches: Sequence[Trees]) -> Trees:
    if len(batches) == 1:
        return batches[0]
    offsets = np.cumsum([0, *(len(batch.nodes) for batch in batches[:-1])])
    for batch, offset in zip(batches, offsets, strict=True):
        batch.nodes["child"] += offset
        batch.roots[:] += offset
    return Trees(
        _copied([batch.nodes for batch in batches]),
        np.concatenate([batch.node_draws for batch in batches]),
        np.concatenate([batch.roots for batch in batches]),
    )


def grow_trees(
    table: RankedTable,
    labels: Ints,
    n_classes: int,
    rules: Rules,
    *,
    n_trees: int,
    seed: int,
    weights: Floats | None = None,
    n_threads: int = 1,
) -> Trees:
    """Grow a forest on a table of training rows. `draw_trees` gives its bootstraps again."""
    columns = np.arange(len(table.codes), dtype=np.int64)
    classes = labels.astype(np.uint8 if n_classes <= 2 else np.uint32)

    def grow(trees: range) -> Trees:
        arguments = (table, columns, classes, *draw_trees(seed, trees, len(labels), weights), rules)
        if n_classes <= 2:
            nodes, draws, ends = keep_two_class_trees(*arguments)
        else:
            nodes, draws, ends = keep_multiclass_trees(*arguments, n_classes)
        used, roots = ends[-1], np.append(0, ends[:-1])
        return Trees(_copied([nodes[:used]]), draws[:used, :n_classes].copy(), roots)

    size = max(1, min(-(-n_trees // n_threads), _MOST_ROWS_TIMES_TREES // len(labels)))
    batches = [range(start, min(start + size, n_trees)) for start in range(0, n_trees, size)]
    with ThreadPoolExecutor(n_threads) as pool:
        return _join(list(pool.map(grow, batches)))
