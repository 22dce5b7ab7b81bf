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
def count_inputs_on_paths(
    nodes: Array, roots: Array, n_inputs: int, depth: int, most: Array
) -> None:
    """Set `most[tree]` to the largest number of different inputs on one path of that tree."""
    path, sides = np.empty(depth, np.int64), np.empty(depth, np.int64)
    times = np.zeros(n_inputs, np.int64)
    for tree in range(len(roots)):
        level, path[0], sides[0], count = 0, roots[tree], 0, 0
        while level >= 0:
            node, side = nodes[path[level]], sides[level]
            if node["left"] == NONE:
                most[tree] = max(most[tree], count)
                level -= 1
            elif side == 2:
                times[node["input"]] -= 1
                count -= times[node["input"]] == 0
                level -= 1
            else:
                if side == 0:
                    count += times[node["input"]] == 0
                    times[node["input"]] += 1
                sides[level] += 1
                level += 1
                path[level], sides[level] = node["right"] if side else node["left"], 0


@kernel
def _mark_cases(
    node: Array, levels_left: Array, is_left: bool, values: Array, before: Array, cases: Array
) -> None:
    """Set each row's case at one branch of a split, from its case at the last split on that input.

    In case 0 the row left this path at an earlier split on the input, in case 1 it leaves the path
    here, and in case 2 it follows the path. Cases are floats, so that they select among floats.
    """
    low, high, missing_left = node["low"], node["high"], node["missing_left"]
    if node["n_levels"] == 0:
        for row in range(len(cases)):
            value = values[row]
            goes_left = ((value >= low) & (value <= high)) | ((value != value) & missing_left)
            here = 2.0 if goes_left == is_left else 1.0
            cases[row] = here if before[row] == 2.0 else 0.0
    else:
        for row in range(len(cases)):
            goes_left = _child(node, levels_left, values[row]) == node["left"]
            here = 2.0 if goes_left == is_left else 1.0
            cases[row] = here if before[row] == 2.0 else 0.0


@kernel
def _set_factors(before: float, after: float, rule: Array, n_points: int, factors: Array) -> None:
    """Set a branch's `factors[point]`: its growth in cases 0 to 2, and its credit in cases 1 and 2.

    `before` and `after` are the products of the branch shares over the path's splits on this input,
    without this branch and with it. Growth multiplies the probability of reaching the branch.
    Credit turns the expected value below it into a term of the input's Shapley value.
    """
    for point in range(n_points):
        known, weight = rule[0, point], rule[1, point]
        followed, follows = 1 / (before + (1 - before) * known), after + (1 - after) * known
        factors[point, 0] = after / before
        factors[point, 1] = after * (1 - known) * followed
        factors[point, 2] = follows * followed
        factors[point, 3] = weight * (-1 / (1 - known) - (1 - before) * followed)
        factors[point, 4] = weight * ((1 - after) / follows - (1 - before) * followed)


@kernel
def _descend(factors: Array, cases: Array, above: Array, reached: Array, below: Array) -> None:
    """At one point, set the probability of reaching a split, and clear the value below it."""
    left_earlier, leaves, follows = factors[0], factors[1], factors[2]
    for row in range(len(cases)):
        case = cases[row]
        reached[row] = above[row] * (
            follows if case == 2 else leaves if case == 1 else left_earlier
        )
        below[row] = 0.0


@kernel
def _ascend(factors: Array, cases: Array, below: Array, total: Array, shapley: Array) -> None:
    """At one point, credit a branch's input for the value below it, and pass that value up."""
    if_leaves, if_follows = factors[3], factors[4]
    for row in range(len(cases)):
        case, value = cases[row], below[row]
        shapley[row] += value * (if_follows if case == 2 else if_leaves if case == 1 else 0.0)
        total[row] += value


@kernel
def _reach_leaf(
    factors: Array, leaf: float, cases: Array, above: Array, total: Array, shapley: Array
) -> None:
    """Do for a leaf, in one loop, what `_descend` and `_ascend` do for a split."""
    left_earlier, leaves, follows = leaf * factors[0], leaf * factors[1], leaf * factors[2]
    if_leaves, if_follows = factors[3], factors[4]
    for row in range(len(cases)):
        case = cases[row]
        value = above[row] * (follows if case == 2 else leaves if case == 1 else left_earlier)
        shapley[row] += value * (if_follows if case == 2 else if_leaves if case == 1 else 0.0)
        total[row] += value


@entry
def add_shapley_values(
    nodes: Array,
    roots: Array,
    levels_left: Array,
    weights: Array,
    depth: int,
    n_points: Array,
    rules: Array,
    values: Array,
    shapley: Array,
) -> None:
    """Add the path-dependent TreeSHAP values of `values[feature, row]` to `shapley[input, row]`.

    Each tree is walked depth first, with arrays for each level of the current path. `last[input]`
    is the level that the path's latest split on that input led to, or 0 if there was none.
    """
    n_rows, most_points = values.shape[1], rules.shape[2]
    path, sides = np.empty(depth, np.int64), np.empty(depth, np.int64)
    last, earlier = np.zeros(len(shapley), np.int64), np.empty(depth, np.int64)
    shares, cases = np.ones(depth), np.full((depth, n_rows), 2.0)
    factors = np.empty((depth, most_points, 5))
    reached, below = np.ones((depth, most_points, n_rows)), np.zeros((depth, most_points, n_rows))
    for tree in range(len(roots)):
        count, level, path[0], sides[0] = n_points[tree], 0, roots[tree], 0
        while nodes[roots[tree]]["left"] != NONE:
            node, side, down = nodes[path[level]], sides[level], level + 1
            if side == 2:
                if level == 0:
                    break
                source = nodes[path[level - 1]]["input"]
                for point in range(count):
                    _ascend(
                        factors[level, point],
                        cases[level],
                        below[level, point],
                        below[level - 1, point],
                        shapley[source],
                    )
                last[source] = earlier[level]
                level -= 1
                continue
            sides[level] += 1
            source, child = node["input"], node["right"] if side else node["left"]
            before = shares[last[source]]
            shares[down] = before * weights[child] / weights[path[level]]
            _mark_cases(
                node,
                levels_left,
                side == 0,
                values[node["feature"]],
                cases[last[source]],
                cases[down],
            )
            _set_factors(before, shares[down], rules[count], count, factors[down])
            if nodes[child]["left"] == NONE:
                for point in range(count):
                    _reach_leaf(
                        factors[down, point],
                        nodes[child]["value"],
                        cases[down],
                        reached[level, point],
                        below[level, point],
                        shapley[source],
                    )
                continue
            for point in range(count):
                _descend(
                    factors[down, point],
                    cases[down],
                    reached[level, point],
                    reached[down, point],
                    below[down, point],
                )
            earlier[down], last[source] = last[source], down
            level, path[down], sides[down] = down, child, 0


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
