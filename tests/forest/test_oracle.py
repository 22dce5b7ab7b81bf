"""The compiled forest grows exactly the naive one's trees."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.forest import naive
from tests.forest.tables import KINDS, random_fold, random_table, votes_of
from tests.support.internals import (
    Bundles,
    Candidate,
    Column,
    ForestLearner,
    Table,
    code_column,
    comparable_values,
    grow_trees,
    grow_two_class_trees,
    make_rules,
    rank_columns,
    value_matrix,
)


def assert_votes_match(train, test, seed, n_trees=2, leaf=1):
    votes = votes_of(ForestLearner(n_trees, leaf), train, test, seed)
    expected = naive.forest(
        train.features,
        train.outcome.astype(int),
        test,
        seed=seed,
        n_trees=n_trees,
        weights=train.weights,
        leaf=leaf,
    )
    assert_allclose(votes, expected[:, 1], atol=1e-12)


@pytest.mark.parametrize("leaf", [1, 5])
@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_column_alone(kind, leaf):
    assert_votes_match(*random_fold(1, 400, 200, [kind]), seed=2, leaf=leaf)


@pytest.mark.parametrize("seed", range(24))
def test_mixed_tables(seed):
    rng = np.random.default_rng(seed)
    kinds = rng.choice(KINDS, rng.integers(2, 20))
    n_train, n_test = rng.choice([12, 64, 100, 700]), rng.choice([1, 64, 300])
    assert_votes_match(*random_fold(seed, n_train, n_test, kinds), seed, leaf=rng.choice([1, 1, 4]))


@pytest.mark.parametrize("leaf", [1, 5])
def test_large_nodes_whose_cuts_lie_inside_buckets(leaf):
    kinds = ["continuous", "mostly zero", "tied in the middle", "with missing"]
    assert_votes_match(*random_fold(3, 3000, 1500, kinds), seed=3, n_trees=1, leaf=leaf)


def test_many_narrow_columns_that_are_not_tabled():
    assert_votes_match(*random_fold(4, 600, 300, ["a hundred values"] * 30), seed=4)


@pytest.mark.parametrize("leaf", [1, 5])
def test_neighbouring_columns_that_are_counted_together(leaf):
    kinds = ["few values", "two levels", "constant", "few values", "few values"] * 6
    assert_votes_match(*random_fold(11, 3000, 500, kinds), seed=11, n_trees=1, leaf=leaf)


def test_a_column_of_very_many_values_needs_no_other_grower():
    assert_votes_match(*random_fold(12, 100, 50, KINDS), seed=12)
    assert_votes_match(*random_fold(12, 300, 70_000, ["continuous", "few values"]), seed=12)
    if hasattr(grow_two_class_trees, "signatures"):
        assert len({kinds[1][0] for kinds in grow_two_class_trees.signatures}) == 1


@pytest.mark.parametrize(
    "values",
    [
        [3, -2, 3, 0, -0.0],
        [5],
        [1, 2.5, 1],
        [0, 10**6],
        [2.0**60] * 2,
        [1, np.nan, np.inf, -np.inf],
    ],
)
def test_ranks_are_those_of_a_sort(values):
    column = Column("", "numeric", np.array(values, float))
    different, ranks = np.unique(comparable_values(column), return_inverse=True)
    assert_array_equal(code_column(column).values, different)
    assert_array_equal(code_column(column).codes, ranks)


@pytest.mark.parametrize("coding", ["one-hot", "integer"])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("leaf", [1, 5])
def test_a_fitted_model_gives_exactly_the_votes(leaf, weighted, coding):
    train, test = random_fold(13, 2000, 1000, KINDS)
    if weighted:
        train = replace(train, weights=np.random.default_rng(13).exponential(size=2000))
    learner, candidate = ForestLearner(20, leaf, coding=coding), Candidate(test.names[1:])
    assert_array_equal(
        learner.fit(candidate, train, 13).predict(test).scores,
        learner.prepare(train, test, 13).predict(candidate).scores,
    )


def test_sample_weights():
    train, test = random_fold(5, 400, 200, KINDS)
    weights = np.random.default_rng(5).exponential(size=400) ** 3
    assert_votes_match(replace(train, weights=weights), test, seed=5)


def test_a_subset_is_a_table_of_its_own():
    train, test = random_fold(6, 300, 100, KINDS)
    names = ("c0", "c3", "c9")
    narrow = replace(train, features=train.features.select(names))
    assert_array_equal(
        ForestLearner(10).prepare(train, test, 0).predict(Candidate(names)).scores,
        votes_of(ForestLearner(10), narrow, test.select(names), 0),
    )


@pytest.mark.parametrize("cutoff", ["half", "prior"])
@pytest.mark.parametrize("leaf", [1, 5])
def test_stopping_a_vote_early_changes_no_decision(cutoff, leaf):
    train, test = random_fold(7, 500, 500, KINDS)
    fold = ForestLearner(40, leaf, cutoff).prepare(train, test, 7)
    for subset in [(0,), (1, 7), (0, 2, 9), tuple(range(len(KINDS)))]:
        candidate = Candidate(tuple(test.names[column] for column in subset))
        assert_array_equal(fold.decisions(candidate), fold.predict(candidate).decisions)


def test_a_prediction_does_not_depend_on_the_other_test_rows():
    train, test = random_fold(8, 500, 300, KINDS)
    few = np.arange(0, 300, 37)
    together = votes_of(ForestLearner(20), train, test, 8)
    apart = votes_of(ForestLearner(20), train, test.take(few), 8)
    assert_array_equal(apart, together[few])


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("options", [{}, {"leaf": 6}, {"depth": 4}, {"tried": 1}, {"tried": 9}])
def test_kept_trees(n_classes, options):
    table, labels = random_table(np.random.default_rng(9), 700, KINDS, n_classes)
    train, test = table.take(np.arange(500)), table.take(np.arange(500, 700))
    rules = make_rules(options.get("tried", 0), options.get("leaf", 1), options.get("depth"))
    trees = grow_trees(
        rank_columns(train.columns), labels[:500], n_classes, rules, n_trees=2, seed=9, n_threads=2
    )
    expected = naive.forest(train, labels[:500], test, seed=9, n_trees=2, **options)
    assert_allclose(trees.probabilities(value_matrix(test.columns)), expected, atol=1e-12)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_bundled_dummies_stay_features_of_their_own(n_classes):
    rng = np.random.default_rng(10)
    table, labels = random_table(rng, 600, ["rare levels", "continuous", "few values"], n_classes)
    rare, number, few = (column.values for column in table.columns)
    # A whole set of dummies, some never 1; a set that lacks its first; and a lone flag.
    dummies = [*(rare == level for level in range(150)), *(few == v for v in range(1, 6))]
    dummies = np.array([*dummies, rng.random(600) < 0.5], float)
    dummies[:, 400:] = np.maximum(dummies[:, 400:], rng.random((156, 200)) < 0.02)

    def parts(flags):
        whole = Table(tuple(Column("", "numeric", v) for v in [*flags[:150], number, *flags[150:]]))
        return whole.take(np.arange(400)), whole.take(np.arange(400, 600))

    train, test = parts(dummies)
    bundles = Bundles(train.columns)
    assert len(bundles.table.codes) == 4
    trees = grow_trees(bundles.table, labels[:400], n_classes, make_rules(), n_trees=2, seed=1)
    bundles.unpack(trees.nodes)
    # Rows that have a dummy go left, which is where the naive forest sends lower values.
    flipped_train, flipped_test = parts(1 - dummies)
    expected = naive.forest(flipped_train, labels[:400], flipped_test, seed=1, n_trees=2)
    assert_allclose(trees.probabilities(value_matrix(test.columns)), expected, atol=1e-12)


def test_bundles_in_which_every_row_lacks_a_dummy_once():
    rng = np.random.default_rng(14)
    flag, number = rng.integers(2, size=600), rng.normal(size=600)
    labels = (flag + number + rng.normal(size=600) > 0.5).astype(int)

    def table(first):
        return Table(tuple(Column("", "numeric", 1.0 * v) for v in [first, number, 1 - first]))

    bundles = Bundles(table(flag).columns)
    trees = grow_trees(bundles.table, labels, 2, make_rules(), n_trees=4, seed=1)
    bundles.unpack(trees.nodes)
    expected = naive.forest(table(1 - flag), labels, table(1 - flag), seed=1, n_trees=4)
    assert_allclose(trees.probabilities(value_matrix(table(flag).columns)), expected, atol=1e-12)
