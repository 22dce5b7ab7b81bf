"""Growing a whole forest. `vote` scores test rows and stores no tree; `grow_trees` stores them."""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from fairsift._arrays import Floats, Ints
from fairsift._forest.compiling import entry, kernel, set_up
from fairsift._forest.design import make_design
from fairsift._forest.grower import grow_tree, make_tree_space
from fairsift._forest.growth import is_kept, make_growth
from fairsift._forest.layout import STORED_NODE, Array, RankedTable, Rules
from fairsift._forest.memory import new_memory, release, zeros
from fairsift._forest.multiclass import grow_multiclass_tree, make_multiclass_space
from fairsift._forest.predictor import Trees
from fairsift._forest.sampling import draw_trees

# A sum of votes must clear the cut-off by this much to count as decided, to allow for rounding.
_ROUNDING_MARGIN = 1e-6
# A batch of trees reserves memory for as many nodes as it could have, which is two per row and
# tree. This limit is a judgement that keeps that near 130 MB for two classes.
_MOST_ROWS_TIMES_TREES = 2_000_000


class _Job(NamedTuple):
    """The inputs for growing one batch of trees."""

    table: RankedTable
    subset: Array
    labels: Array  # [training row]
    drawn: Array  # [tree, training row]
    root_states: Array
    rules: Rules


class _Kept(NamedTuple):
    """Preallocated arrays for the trees that are stored. They are empty if none is."""

    nodes: Array
    node_draws: Array
    ends: Array  # [tree]


def _room_for(n_trees: int, n_rows: int, n_classes: int) -> _Kept:
    size = 2 * n_rows * n_trees
    nodes, draws = np.empty(size, STORED_NODE), np.empty((size, n_classes), np.int32)
    return _Kept(nodes, draws, np.empty(n_trees, np.int64))


_NOTHING_KEPT = _room_for(0, 0, 2)


@set_up
def _distinct_patterns(memory: Array, pattern_of_row: Array, n_patterns: int) -> Array:
    """Return the patterns that these rows have, each once and in ascending order."""
    patterns, count = zeros(memory, n_patterns, np.uint32), 0
    for row in range(len(pattern_of_row)):
        patterns[pattern_of_row[row]] = 1
    for pattern in range(n_patterns):
        occurs, patterns[count] = patterns[pattern], pattern
        count += occurs
    return patterns[:count]


@kernel
def _keep_undecided(patterns: Array, votes: Array, needed: float, trees_left: int) -> int:
    """Move to the front the patterns whose decision can still change, and return their number."""
    count = 0
    for position in range(len(patterns)):
        pattern = patterns[count] = patterns[position]
        lacking = needed - votes[pattern]
        count += (lacking >= -_ROUNDING_MARGIN) & (lacking <= trees_left + _ROUNDING_MARGIN)
    return count


@kernel
def _grow_two_class_trees(
    memory: Array, job: _Job, kept: _Kept, cutoff: float, shares: Array
) -> None:
    """Grow a batch of two-class trees, and store them or write the test rows' mean votes."""
    table, subset, labels, drawn, states, rules = job
    design = make_design(memory, table, subset, rules.features_tried)
    growth = make_growth(memory, design, kept.nodes, kept.node_draws)
    space = make_tree_space(memory, design, len(labels))
    pattern_of_test = design.pattern_of_row[len(labels) :]
    waiting = _distinct_patterns(memory, pattern_of_test, design.n_patterns)
    for tree in range(len(drawn)):
        if len(waiting) == 0 and not is_kept(growth):
            break
        grow_tree(design, rules, growth, space, labels, drawn[tree], states[tree], waiting)
        if is_kept(growth):
            kept.ends[tree] = growth.n_nodes[0]
        elif not np.isnan(cutoff):
            needed, trees_left = cutoff * len(drawn), len(drawn) - tree - 1
            waiting = waiting[: _keep_undecided(waiting, growth.votes, needed, trees_left)]
    for row in range(len(shares)):
        shares[row] = growth.votes[pattern_of_test[row]] / len(drawn)
    release(memory)


@entry
def grow_two_class_trees(
    memory: Array, job: _Job, kept: _Kept, cutoff: float, shares: Array
) -> None:
    """Grow two-class trees. `vote` and `grow_trees` share this entry, so it is compiled once."""
    _grow_two_class_trees(memory, job, kept, cutoff, shares)


@kernel
def _grow_multiclass_trees(memory: Array, job: _Job, kept: _Kept) -> None:
    table, subset, labels, drawn, states, rules = job
    design = make_design(memory, table, subset, rules.features_tried)
    growth = make_growth(memory, design, kept.nodes, kept.node_draws)
    space = make_multiclass_space(memory, design, kept.node_draws.shape[1])
    for tree in range(len(drawn)):
        grow_multiclass_tree(design, rules, growth, space, labels, drawn[tree], states[tree])
        kept.ends[tree] = growth.n_nodes[0]
    release(memory)


@entry
def grow_multiclass_trees(memory: Array, job: _Job, kept: _Kept) -> None:
    """Grow and store a batch of trees on more than two classes."""
    _grow_multiclass_trees(memory, job, kept)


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
    """Grow a two-class forest, and fill `shares` with each test row's mean vote.

    A tree's vote is the share of the positive class in the row's leaf. Unless `cutoff` is NaN,
    voting stops early for a row once its side of the cut-off is certain. Its share then lies on the
    correct side, but is not a probability.
    """
    job = _Job(table, subset, outcome, drawn, root_states, rules)
    grow_two_class_trees(new_memory(), job, _NOTHING_KEPT, float(cutoff), shares)


def _join(batches: list[Trees]) -> Trees:
    """Join batches of trees into one forest. Each leaves the list once copied, to save memory."""
    if len(batches) == 1:
        return batches[0]
    total, n_classes = sum(len(each.nodes) for each in batches), batches[0].node_draws.shape[1]
    nodes, draws = np.empty(total, STORED_NODE), np.empty((total, n_classes), np.int32)
    start, roots = 0, []
    while batches:
        batch = batches.pop(0)
        stop = start + len(batch.nodes)
        batch.nodes["child"] += start
        nodes[start:stop].view(np.uint8)[:] = batch.nodes.view(np.uint8)
        draws[start:stop] = batch.node_draws
        roots.append(batch.roots + start)
        start = stop
    return Trees(nodes, draws, np.concatenate(roots))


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
    """Grow and store a random forest on a table of training rows.

    The bootstrap samples are not stored. `draw_trees` reproduces them from the same seed.
    """
    columns = np.arange(len(table.codes), dtype=np.int64)
    classes = labels.astype(np.uint8 if n_classes <= 2 else np.uint32)

    def grow(trees: range) -> Trees:
        job = _Job(table, columns, classes, *draw_trees(seed, trees, len(labels), weights), rules)
        kept = _room_for(len(trees), len(labels), max(n_classes, 2))
        if n_classes <= 2:
            grow_two_class_trees(new_memory(), job, kept, np.nan, np.empty(0))
        else:
            grow_multiclass_trees(new_memory(), job, kept)
        used, roots = kept.ends[-1], np.append(0, kept.ends[:-1])
        # The nodes are copied as bytes, since NumPy copies records slowly.
        nodes = kept.nodes[:used].view(np.uint8).copy().view(STORED_NODE)
        return Trees(nodes, kept.node_draws[:used, :n_classes].copy(), roots)

    size = max(1, min(-(-n_trees // n_threads), _MOST_ROWS_TIMES_TREES // len(labels)))
    batches = [range(start, min(start + size, n_trees)) for start in range(0, n_trees, size)]
    with ThreadPoolExecutor(n_threads) as pool:
        return _join(list(pool.map(grow, batches)))
