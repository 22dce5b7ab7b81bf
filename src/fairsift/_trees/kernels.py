"""Compiled traversals of an `Ensemble`.

They share one file, because Numba's cache notices changes only in the file of the function that it
caches. Throughout, `values` is [row, feature], and `source_columns` has the number of the source
column on which each node splits.
"""

import numpy as np

from fairsift._forest.compiling import entry, kernel
from fairsift._forest.layout import Array, signed
from fairsift._trees.ensemble import NONE


@kernel
def _child(node: Array, levels_left: Array, value: float) -> int:
    """Return the child of a split that a row with this value goes to."""
    if value != value:
        goes_left = node["missing_left"]
    elif node["n_levels"] == 0:
        goes_left = (value >= node["low"]) & (value <= node["high"])
    elif 0 <= value < node["n_levels"]:
        goes_left = levels_left[node["first_level"] + signed(value)]
    else:
        goes_left = node["others_left"]
    return signed(node["left"] if goes_left else node["right"])


@entry
def mark_left_turns(nodes: Array, levels_left: Array, values: Array, turns: Array) -> None:
    """Set `turns[split, row]` to whether the row would go left there, even if it never arrives."""
    for index in range(len(nodes)):
        node = nodes[index]
        if node["left"] != NONE:
            for row in range(len(values)):
                child = _child(node, levels_left, values[row, node["feature"]])
                turns[index, row] = child == node["left"]


@entry
def add_leaves(
    nodes: Array, roots: Array, levels_left: Array, values: Array, table: Array, sums: Array
) -> None:
    """Add `table[leaf]` to `sums[row]`, for the row's leaf in each tree."""
    for root in roots:
        for row in range(len(values)):
            here = root
            while nodes[here]["left"] != NONE:
                here = _child(nodes[here], levels_left, values[row, nodes[here]["feature"]])
            for column in range(table.shape[1]):
                sums[row, column] += table[here, column]


@entry
def add_path_contributions(
    nodes: Array,
    roots: Array,
    levels_left: Array,
    values: Array,
    source_columns: Array,
    means: Array,
    contributions: Array,
) -> None:
    """Add each row's path contributions (Saabas's method) to `contributions[row, source column]`.

    Each split on the row's path credits mean(child) - mean(parent) to its source column.
    """
    for root in roots:
        for row in range(len(values)):
            here = root
            while nodes[here]["left"] != NONE:
                child = _child(nodes[here], levels_left, values[row, nodes[here]["feature"]])
                contributions[row, source_columns[here]] += means[child] - means[here]
                here = child


@entry
def add_clipped_path_contributions(
    nodes: Array,
    roots: Array,
    levels_left: Array,
    values: Array,
    source_columns: Array,
    means: Array,
    totals: Array,
    contributions: Array,
) -> None:
    """Add path contributions as `add_path_contributions` does, for a forest whose leaves are
    probabilities.

    Within each tree, a column's contribution is clipped so that the leaf without it is still a
    valid probability: between 0 and 1 / n_trees on this scale. The row's leaf values are added to
    `totals`.
    """
    sums, ceiling = np.zeros(contributions.shape[1]), 1 / len(roots)
    for root in roots:
        for row in range(len(values)):
            here = root
            while nodes[here]["left"] != NONE:
                child = _child(nodes[here], levels_left, values[row, nodes[here]["feature"]])
                sums[source_columns[here]] += means[child] - means[here]
                here = child
            totals[row] += means[here]
            for source in range(len(sums)):
                contributions[row, source] += min(
                    max(sums[source], means[here] - ceiling), means[here]
                )
                sums[source] = 0.0


@entry
def add_marginal_contributions(
    nodes: Array,
    roots: Array,
    levels_left: Array,
    values: Array,
    source_columns: Array,
    shares: Array,
    depth: int,
    departures: Array,
) -> None:
    """Add to `departures[row, source column]` the score lost by marginalising that column.

    That is f(x) - E[f(x with the column's values from a background row)]. `shares` comes from
    `monotone.background_shares`, and `depth` is that of the deepest tree.
    """
    firsts = np.empty(depth + 1, np.int64)
    waiting, probabilities = np.empty(depth + 1, np.int64), np.empty(depth + 1)
    last_walk, walk = np.zeros(departures.shape[1], np.int64), 0
    for root in roots:
        for row in range(len(values)):
            leaf, n_firsts, walk = root, 0, walk + 1
            while nodes[leaf]["left"] != NONE:
                firsts[n_firsts] = leaf
                n_firsts += last_walk[source_columns[leaf]] != walk
                last_walk[source_columns[leaf]] = walk
                leaf = _child(nodes[leaf], levels_left, values[row, nodes[leaf]["feature"]])
            for place in range(n_firsts):
                source, mean, height = source_columns[firsts[place]], 0.0, 1
                waiting[0], probabilities[0] = firsts[place], 1.0
                while height:
                    height -= 1
                    here, probability = waiting[height], probabilities[height]
                    while nodes[here]["left"] != NONE:
                        node = nodes[here]
                        if source_columns[here] == source:
                            waiting[height] = node["right"]
                            probabilities[height] = probability * shares[node["right"]]
                            height += 1
                            here = node["left"]
                            probability *= shares[here]
                        else:
                            here = _child(node, levels_left, values[row, node["feature"]])
                    mean += probability * nodes[here]["value"]
                departures[row, source] += nodes[leaf]["value"] - mean


@entry
def add_shapley_values(
    nodes: Array,
    root: int,
    levels_left: Array,
    values: Array,
    parents: Array,
    earlier: Array,
    growth: Array,
    credit: Array,
    shapley: Array,
) -> None:
    """Add one tree's path-dependent TreeSHAP values to `shapley[row, input]`.

    Parents must come before their children in `nodes`. `growth` and `credit` come from
    `tree_shap._tables`, and are indexed from the tree's root. A pass down the tree computes the
    probability of reaching each node at each quadrature point, and a pass up credits the splits.
    """
    n_nodes, _, n_points = growth.shape
    probability, below = np.ones((n_nodes, n_points)), np.empty((n_nodes, n_points))
    follows, case = np.ones(n_nodes, np.bool_), np.zeros(n_nodes, np.uint8)
    for row in range(len(values)):
        for node in range(1, n_nodes):
            split, parent = nodes[parents[root + node]], parents[root + node] - root
            followed = earlier[root + node] == NONE or follows[earlier[root + node] - root]
            turns_here = _child(split, levels_left, values[row, split["feature"]]) == root + node
            follows[node] = followed & turns_here
            kind = case[node] = signed(followed) + signed(follows[node])
            value = nodes[root + node]["value"] if nodes[root + node]["left"] == NONE else 0.0
            for point in range(n_points):
                probability[node, point] = probability[parent, point] * growth[node, kind, point]
                below[node, point] = probability[node, point] * value
        below[0] = 0.0
        for node in range(n_nodes - 1, 0, -1):
            parent, kind, gain = parents[root + node] - root, case[node], 0.0
            for point in range(n_points):
                gain += below[node, point] * credit[node, kind, point]
                below[parent, point] += below[node, point]
            shapley[row, nodes[root + parent]["input"]] += gain


@entry
def find_leaves(
    nodes: Array, roots: Array, levels_left: Array, values: Array, leaves: Array
) -> None:
    """Set `leaves[row, tree]` to the leaf that the row reaches."""
    for tree in range(len(roots)):
        for row in range(len(values)):
            here = roots[tree]
            while nodes[here]["left"] != NONE:
                here = _child(nodes[here], levels_left, values[row, nodes[here]["feature"]])
            leaves[row, tree] = here


@entry
def sum_leaves(leaves: Array, tables: Array, sums: Array) -> None:
    """Set `sums[k, row]` to the sum of `tables[k, leaf]` over the row's leaves."""
    for k in range(len(tables)):
        for row in range(len(leaves)):
            total = 0.0
            for tree in range(leaves.shape[1]):
                total += tables[k, np.uint32(leaves[row, tree])]
            sums[k, row] = total


@entry
def spread_to_leaves(leaves: Array, values: Array, tables: Array) -> None:
    """Add `values[k, row]` to `tables[k, leaf]` for each of the row's leaves."""
    for k in range(len(tables)):
        for row in range(len(leaves)):
            value = values[k, row]
            for tree in range(leaves.shape[1]):
                tables[k, np.uint32(leaves[row, tree])] += value


@entry
def list_ordered_leaves(
    nodes: Array, parents: Array, signs: Array, box: Array, stack: Array, pairs: Array
) -> int:
    """Count the ordered pairs of leaves, and write as many as `pairs` has room for.

    For each leaf, `box[feature]` gets the range that leads to it, and whether a missing value does.
    Then, at each constrained split that has the leaf on its left, a depth-first search of the right
    side visits only the branches that a row from that box could take.
    """
    count = 0
    for leaf in range(len(nodes)):
        if nodes[leaf]["left"] != NONE:
            continue
        for feature in range(len(box)):
            box[feature, 0], box[feature, 1], box[feature, 2] = -np.inf, np.inf, 1.0
        child = leaf
        while parents[child] != NONE:
            node = nodes[parents[child]]
            is_left, feature = node["left"] == child, signed(node["feature"])
            if node["n_levels"] == 0:
                if is_left:
                    box[feature, 1] = min(box[feature, 1], node["high"])
                else:
                    box[feature, 0] = max(box[feature, 0], node["high"])
                if is_left != node["missing_left"]:
                    box[feature, 2] = 0.0
            child = parents[child]
        child = leaf
        while parents[child] != NONE:
            split = parents[child]
            size = 1 if signs[split] != 0 and nodes[split]["left"] == child else 0
            stack[0] = nodes[split]["right"]
            while size:
                size -= 1
                here = stack[size]
                node = nodes[here]
                if node["left"] == NONE:
                    if count < len(pairs):
                        rises = signs[split] > 0
                        pairs[count, 0] = leaf if rises else here
                        pairs[count, 1] = here if rises else leaf
                    count += 1
                    continue
                feature = signed(node["feature"])
                is_free = node["n_levels"] > 0 or node["input"] == nodes[split]["input"]
                may_miss = box[feature, 2] > 0
                if is_free or box[feature, 0] < node["high"] or (may_miss and node["missing_left"]):
                    stack[size] = node["left"]
                    size += 1
                if (
                    is_free
                    or box[feature, 1] > node["high"]
                    or (may_miss and not node["missing_left"])
                ):
                    stack[size] = node["right"]
                    size += 1
            child = split
    return count
