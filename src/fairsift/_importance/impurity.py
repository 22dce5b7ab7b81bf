"""Impurity-based importances: mean decrease in Gini impurity, in bag and out of bag."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from fairsift._arrays import Floats, Ints
from fairsift._data.seeds import generator
from fairsift._forest.compiling import entry, kernel
from fairsift._forest.layout import LEAF, Array, RankedTable
from fairsift._forest.predictor import Trees, next_node
from fairsift._forest.sampling import draw_trees
from fairsift._importance.subject import (
    Draw,
    Importances,
    ImportanceSettings,
    Subject,
    forest_seed,
    half_width_of,
    mean_of,
)

# The variance across rows is doubled, because a chance similarity between two rows counts twice:
# each is in the bag of some trees while the other is out of it.
_OOB_VARIANCE_FACTOR = 2.0
# With weights or people, the trees share at most this many subsamples. The limit is a judgement.
_MOST_BAGS = 50
_U = np.uint64


def classic_impurity(subject: Subject, settings: ImportanceSettings) -> Importances:
    """Return the mean decrease in impurity (MDI), as in scikit-learn's `feature_importances_`.

    Each tree's decreases in Gini impurity are normalised to add up to 1, and then averaged. The
    intervals cover only the randomness of the trees.
    """
    seed = forest_seed(settings.seed, 0)
    trees = subject.grow(subject.ranked(settings), subject.labels, settings, seed, subject.weights)
    by_column = trees.impurity_decreases(len(subject.unit_of))
    falls = np.column_stack([by_column[:, list(unit)].sum(axis=1) for unit in subject.units])
    totals = falls.sum(axis=1, keepdims=True)
    found = mean_of(falls / np.where(totals > 0, totals, 1))
    # A tree without a split adds zeros, so the means are normalised again.
    splitting = float(found.values.sum()) or 1.0
    return Importances(found.values / splitting, found.reach / splitting)


def oob_impurity(subject: Subject, settings: ImportanceSettings) -> Importances:
    """Return the out-of-bag decrease in Gini impurity (Zhou and Hooker, arXiv:1903.05179).

    A node's impurity is 1 - sum over the classes of p_in_bag * p_out_of_bag, so that a split on
    noise gains nothing on average.
    """
    credits = oob_credits(subject, subject.ranked(settings), subject.labels, settings, 0)
    return subject.mean(credits, _OOB_VARIANCE_FACTOR)


def null_calibrated(
    subject: Subject, settings: ImportanceSettings, on_refit: Callable[[int], None] | None = None
) -> Importances:
    """Return out-of-bag impurity importance minus its mean over refits on permuted outcomes.

    This is the permutation test of Altmann and others (2010), with Westfall and Young's p-values.
    The interval is the wider of the observed value's and the null values' prediction interval.

    Classic impurity would not do here. Its total is fixed, so what a strong column gains the others
    lose, and an informative column with many levels can score below its own null values.
    """
    table = subject.ranked(settings)
    observed = subject.mean(
        oob_credits(subject, table, subject.labels, settings, 0), _OOB_VARIANCE_FACTOR
    )
    serial = replace(settings, n_threads=1)

    def refit(number: int) -> Floats:
        labels = _shuffled_labels(subject, generator(settings.seed, Draw.OUTCOME_SHUFFLES, number))
        return np.average(oob_credits(subject, table, labels, serial, number), 0, subject.weights)

    refits = []
    with ThreadPoolExecutor(settings.n_threads) as pool:
        for values in pool.map(refit, range(1, settings.outcome_shuffles + 1)):
            refits.append(values)
            if on_refit:
                on_refit(len(refits))
    null = np.array(refits)
    null_half_width = half_width_of(
        null.std(axis=0, ddof=1) * np.sqrt(1 + 1 / len(null)), len(null)
    )
    return Importances(
        observed.values - null.mean(axis=0),
        np.maximum(null_half_width, observed.reach),
        step_down_p_values(observed.values, null),
    )


def _shuffled_labels(subject: Subject, rng: np.random.Generator) -> Ints:
    """Permute the outcomes. With people, whole people who have equally many rows are permuted."""
    people = subject.people
    if people is None:
        return rng.permutation(subject.labels)
    sizes = np.bincount(people)
    places = rng.permutation(len(sizes))
    own, permuted = (np.lexsort((order, sizes[people])) for order in (people, places[people]))
    labels = np.empty_like(subject.labels)
    labels[own] = subject.labels[permuted]
    return labels


def step_down_p_values(observed: Floats, null: Floats) -> Floats:
    """Return Westfall and Young's step-down max-T p-values, which control family-wise error.

    `null` is [permutation, unit]. Each unit is standardised first, or those with many levels would
    dominate the maximum. The observed values count towards that mean and standard deviation, which
    keeps them exchangeable with the null values.
    """
    rows = np.vstack([observed, null])
    spread = rows.std(axis=0)
    scores = (rows - rows.mean(axis=0)) / np.where(spread > 0, spread, 1)
    weakest_first = np.argsort(scores[0], kind="stable")
    highest_so_far = np.maximum.accumulate(scores[:, weakest_first], axis=1)
    beaten = (highest_so_far >= scores[0, weakest_first]).mean(axis=0)
    p_values = np.empty(len(observed))
    p_values[weakest_first] = np.maximum.accumulate(beaten[::-1])[::-1]
    return p_values


def oob_credits(
    subject: Subject, table: RankedTable, labels: Ints, settings: ImportanceSettings, number: int
) -> Floats:
    """Grow a forest, and return [row, unit]: each row's part in the out-of-bag importance.

    The mean over the rows is the importance. `number` selects the forest's seed.
    """
    seed = forest_seed(settings.seed, number)
    credits = np.zeros((len(labels), len(subject.units)))
    weights = np.ones(len(labels)) if subject.weights is None else np.array(subject.weights)
    rows = subject.values, labels.astype(np.uint32), weights
    for trees, tree, left_out in _trees_and_left_out(subject, table, labels, settings, seed):
        root, end = np.append(trees.roots, len(trees.nodes))[tree : tree + 2]
        nodes = trees.nodes, trees.node_draws, root, end
        add_oob_credits(*nodes, *rows, left_out, subject.unit_of, credits)
    return credits / settings.forest.n_trees


def _trees_and_left_out(
    subject: Subject, table: RankedTable, labels: Ints, settings: ImportanceSettings, seed: int
) -> Iterator[tuple[Trees, int, Ints]]:
    """Yield each tree as (its forest, its index there, its out-of-bag rows)."""
    n_rows, n_trees = len(labels), settings.forest.n_trees
    if subject.weights is None and subject.people is None:
        trees = subject.grow(table, labels, settings, seed)
        for tree in range(n_trees):
            drawn, _ = draw_trees(seed, range(tree, tree + 1), n_rows, None)
            yield trees, tree, np.flatnonzero(drawn[0] == 0)
        return
    # A tree's own bootstrap would seldom leave out a heavy row, or all of a person's rows. So
    # groups of trees are grown on a subsample of 1 - 1/e of the people, the share that a bootstrap
    # draws.
    people = np.arange(n_rows) if subject.people is None else subject.people
    n_people, rng = people.max() + 1, generator(seed, Draw.BAGS)
    for bag in np.array_split(np.arange(n_trees), min(n_trees, _MOST_BAGS)):
        inside = (rng.permutation(n_people) < (1 - np.exp(-1)) * n_people)[people]
        weights = inside * (1.0 if subject.weights is None else subject.weights)
        some = replace(settings, forest=replace(settings.forest, n_trees=len(bag)))
        trees = subject.grow(table, labels, some, int(rng.integers(2**31)), weights)
        yield from ((trees, tree, np.flatnonzero(~inside)) for tree in range(len(bag)))


@kernel
def _step_down(nodes: Array, values: Array, rows: Array, places: Array, count: _U) -> _U:
    """Move the rows to their next nodes, and drop those that have reached a leaf."""
    n_moving = _U(0)
    for position in range(count):
        row, node = rows[position], nodes[places[position]]
        rows[n_moving] = row
        places[n_moving] = next_node(node, values[row, np.uint32(max(node["column"], 0))])
        n_moving += _U(node["column"] != LEAF)
    return n_moving


@entry
def add_oob_credits(
    nodes: Array,
    node_draws: Array,
    root: int,
    end: int,
    values: Array,
    labels: Array,
    weights: Array,
    out_of_bag: Array,
    unit_of: Array,
    credits: Array,
) -> None:
    """Add to `credits[row, unit]` each row's part in one tree's out-of-bag impurity decrease.

    A node's purity is the sum, over the classes, of its in-bag count times its out-of-bag share. So
    each out-of-bag row adds its class's in-bag count, divided by the node's out-of-bag weight. The
    credits are centred on their mean under the parent's in-bag class shares. That leaves each
    split's total unchanged, and lets a variance be estimated from the rows' credits.

    A first pass finds the out-of-bag weight of each node, and a second credits the rows. A split is
    skipped if one of its children has no out-of-bag row.
    """
    reached = np.zeros(end - root)
    rows, places = np.empty(len(out_of_bag), np.uint32), np.empty(len(out_of_bag), np.uint32)
    row_credits = np.zeros((end - root, node_draws.shape[1]))
    split_unit = np.zeros(end - root, np.uint32)
    for crediting in (False, True):
        count = _U(len(rows))
        for position in range(len(rows)):
            rows[position], places[position] = out_of_bag[position], root
        while count:
            for position in range(count):
                row, at = rows[position], places[position] - root
                if crediting:
                    credits[row, split_unit[at]] += row_credits[at, labels[row]]
                else:
                    reached[at] += weights[row]
            count = _step_down(nodes, values, rows, places, count)
        for at in range(0 if crediting else end - root):
            left = nodes[root + at]["child"] - root
            if nodes[root + at]["column"] == LEAF or not (reached[left] and reached[left + 1]):
                continue
            for child in range(left, left + 2):
                split_unit[child] = unit_of[nodes[root + at]["column"]]
                size, usual = 0.0, 0.0
                for label in range(node_draws.shape[1]):
                    before, after = node_draws[root + at, label], node_draws[root + child, label]
                    row_credits[child, label] = after / reached[child] - before / reached[at]
                    usual += before * row_credits[child, label]
                    size += before
                for label in range(node_draws.shape[1]):
                    row_credits[child, label] -= usual / size
