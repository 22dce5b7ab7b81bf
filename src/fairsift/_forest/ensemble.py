"""Growing a whole forest: `vote` keeps no tree, and `grow_trees` keeps them all."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from fairsift._arrays import Floats, Ints
from fairsift._forest.compiling import entry, kernel
from fairsift._forest.design import make_design
from fairsift._forest.grower import TreeSpace, grow_tree, make_tree_space
from fairsift._forest.growth import Growth, is_kept, make_growth
from fairsift._forest.layout import STORED_NODE, Array, Design, RankedTable, Rules
from fairsift._forest.multiclass import MulticlassSpace, grow_multiclass_tree, make_multiclass_space
from fairsift._forest.predictor import Trees
from fairsift._forest.sampling import draw_trees

_ROUNDING_MARGIN = 1e-6
# A batch of trees reserves room for as many nodes as it could have.
_MOST_ROWS_TIMES_TREES = 2_000_000


class Bootstraps(NamedTuple):
    labels: Array  # [row]
    drawn: Array  # [tree, row]
    states: Array  # [tree]
    roots: Array  # [tree]; filled with the index of each kept tree's first node


@kernel
def _keep_undecided(patterns: Array, votes: Array, needed: float, trees_left: int) -> int:
    count = 0
    for position in range(len(patterns)):
        pattern = patterns[count] = patterns[position]
        lacking = needed - votes[pattern]
        count += (lacking >= -_ROUNDING_MARGIN) & (lacking <= trees_left + _ROUNDING_MARGIN)
    return count


@kernel
def _grow_two_class_trees(
    design: Design,
    rules: Rules,
    growth: Growth,
    space: TreeSpace,
    bootstraps: Bootstraps,
    waiting: Array,
    cutoff: float,
) -> None:
    labels, drawn, states, roots = bootstraps
    for tree in range(len(drawn)):
        if len(waiting) == 0 and not is_kept(growth):
            break
        roots[tree] = growth.n_nodes[0]
        grow_tree(design, rules, growth, space, labels, drawn[tree], states[tree], waiting)
        if not np.isnan(cutoff):
            needed, trees_left = cutoff * len(drawn), len(drawn) - tree - 1
            waiting = waiting[: _keep_undecided(waiting, growth.votes, needed, trees_left)]


@entry
def grow_two_class_trees(
    design: Design,
    rules: Rules,
    growth: Growth,
    space: TreeSpace,
    bootstraps: Bootstraps,
    waiting: Array,
    cutoff: float,
) -> None:
    """Voting and keeping trees share this entry, so that it is compiled once."""
    _grow_two_class_trees(design, rules, growth, space, bootstraps, waiting, cutoff)


@entry
def _grow_multiclass_trees(
    design: Design, rules: Rules, growth: Growth, space: MulticlassSpace, bootstraps: Bootstraps
) -> None:
    labels, drawn, states, roots = bootstraps
    for tree in range(len(drawn)):
        roots[tree] = growth.n_nodes[0]
        grow_multiclass_tree(design, rules, growth, space, labels, drawn[tree], states[tree])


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
    (waiting,) = np.bincount(pattern_of_test).nonzero()
    bootstraps = Bootstraps(outcome, drawn, root_states, np.empty(len(drawn), np.int64))
    grow_two_class_trees(design, rules, growth, space, bootstraps, waiting, float(cutoff))
    np.divide(growth.votes[pattern_of_test], len(drawn), out=shares)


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
    design = make_design(table, np.arange(len(table.codes)), rules.features_tried)
    classes = labels.astype(np.uint8 if n_classes <= 2 else np.uint32)

    def grow(trees: range) -> Trees:
        roots, no_tests = np.empty(len(trees), np.int64), np.empty(0, np.int64)
        bootstraps = Bootstraps(classes, *draw_trees(seed, trees, len(labels), weights), roots)
        growth = make_growth(design, 2 * design.n_patterns * len(trees), max(n_classes, 2))
        if n_classes <= 2:
            space = make_tree_space(design, len(labels))
            grow_two_class_trees(design, rules, growth, space, bootstraps, no_tests, np.nan)
        else:
            scratch = make_multiclass_space(design, n_classes)
            _grow_multiclass_trees(design, rules, growth, scratch, bootstraps)
        used = growth.n_nodes[0]
        nodes, draws = growth.nodes[:used], growth.node_draws[:used, :n_classes]
        return Trees(_copied([nodes]), draws.copy(), roots)

    size = max(1, min(-(-n_trees // n_threads), _MOST_ROWS_TIMES_TREES // len(labels)))
    batches = [range(start, min(start + size, n_trees)) for start in range(0, n_trees, size)]
    with ThreadPoolExecutor(n_threads) as pool:
        return _join(list(pool.map(grow, batches)))
