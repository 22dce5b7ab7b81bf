"""A forest written for clarity alone: dense dummies, sorting, recursion and exact fractions.

It shares only the bootstraps with the compiled one, and draws features by the same recipe.
"""

from fractions import Fraction
from itertools import pairwise

import numpy as np

from tests.support.internals import draw_trees

WORD = 2**64
STEP = 0x9E3779B97F4A7C15


def child_state(state, is_right):
    state = (state + STEP + is_right) % WORD
    state = (state ^ state >> 30) * 0xBF58476D1CE4E5B9 % WORD
    state = (state ^ state >> 27) * 0x94D049BB133111EB % WORD
    return state ^ state >> 31


def drawn_features(state, n_features, n_tried):
    """`n_tried` different features and then any, each with the number that settles its ties."""
    seen = set()
    while True:
        state = (state * 0xD1342543DE82EF95 + STEP) % WORD
        choices = min(n_features, n_features - n_tried + len(seen) + 1)
        feature = (state >> 32) * choices >> 32
        if len(seen) < n_tried:
            feature = choices - 1 if feature in seen else feature
            seen.add(feature)
        yield feature, (state >> 22 & 1023, feature)


def dense(train, test):
    """Matrices in which a dummy is 0 for rows of its level, so that those go left."""
    features = []
    for column, other in zip(train.columns, test.columns, strict=True):
        values = np.concatenate([column.values, other.values]).astype(float)
        if column.is_categorical:
            features += [values != level for level in np.unique(column.values)]
        else:
            features.append(np.where(np.isnan(values), -np.inf, values))
    matrix = np.column_stack(features).astype(float)
    return matrix[: train.n_rows], matrix[train.n_rows :]


def purity(draws):
    return Fraction(int(draws @ draws), int(draws.sum()))


def cuts(values, draws, min_leaf):
    """Each allowed cut's purity and threshold."""
    order = np.argsort(values)
    sums = np.cumsum(draws[order], axis=0)
    for n_left, (below, above) in enumerate(pairwise(values[order]), start=1):
        if below < above and min(n_left, len(values) - n_left) >= min_leaf:
            left = sums[n_left - 1]
            yield purity(left) + purity(sums[-1] - left), below / 2 + above / 2


def predict(x, draws, tests, state, n_tried, min_leaf, depth_left):
    shares = np.tile(draws.sum(axis=0) / draws.sum(), (len(tests), 1))
    if not len(tests) or shares.max() == 1 or not depth_left or (x == x[0]).all():
        return shares
    candidates, found_varying = [], False
    for count, (feature, tie) in enumerate(drawn_features(state, x.shape[1], n_tried), start=1):
        found_varying |= len(set(x[:, feature])) > 1
        candidates += [(-p, tie, cut, feature) for p, cut in cuts(x[:, feature], draws, min_leaf)]
        if count >= n_tried and found_varying:
            break
    if candidates:
        *_, threshold, feature = min(candidates)
        for is_right in (False, True):
            rows = (x[:, feature] > threshold) == is_right
            arriving = (tests[:, feature] > threshold) == is_right
            rules = n_tried, min_leaf, depth_left - 1
            shares[arriving] = predict(
                x[rows], draws[rows], tests[arriving], child_state(state, is_right), *rules
            )
    return shares


def forest(train, labels, test, *, seed, n_trees, weights=None, tried=None, leaf=1, depth=10**6):
    """[test row, class] probabilities."""
    x, tests = dense(train, test)
    tried = tried or int(x.shape[1] ** 0.5)
    votes = []
    for counts, state in zip(*draw_trees(seed, range(n_trees), len(x), weights), strict=True):
        draws = np.eye(labels.max() + 1, dtype=np.int64)[labels] * counts[:, None]
        in_bag = counts > 0
        votes.append(predict(x[in_bag], draws[in_bag], tests, int(state), tried, leaf, depth))
    return np.mean(votes, axis=0)
