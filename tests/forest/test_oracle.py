"""The compiled forest grows exactly the naive one's trees."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fairsift._data.table.columns import Column, Table
from fairsift._forest.binning import Bundles, rank_columns
from fairsift._forest.ensemble import grow_trees
from fairsift._forest.layout import make_rules
from fairsift._forest.predictor import value_matrix
from fairsift._models.forest import ForestLearner
from tests.forest import naive
from tests.forest.tables import KINDS, random_fold, random_table


def assert_votes_match(train, test, seed, n_trees=2, leaf=1):
    fold = ForestLearner(n_trees, leaf).prepare(train, test, seed)
    expected = naive.forest(
        train.features,
        train.outcome.astype(int),
        test,
        seed=seed,
        n_trees=n_trees,
        weights=train.weights,
        leaf=leaf,
    )
    assert_allclose(fold.probabilities(tuple(range(len(test.columns)))), expected[:, 1], atol=1e-12)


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


def test_sample_weights():
    train, test = random_fold(5, 400, 200, KINDS)
    weights = np.random.default_rng(5).exponential(size=400) ** 3
    assert_votes_match(replace(train, weights=weights), test, seed=5)


def test_a_subset_is_a_table_of_its_own():
    train, test = random_fold(6, 300, 100, KINDS)
    subset, names = (0, 3, 9), ["c0", "c3", "c9"]
    narrow = replace(train, features=train.features.select(names))
    assert_array_equal(
        ForestLearner(10).prepare(train, test, 0).probabilities(subset),
        ForestLearner(10).prepare(narrow, test.select(names), 0).probabilities((0, 1, 2)),
    )


@pytest.mark.parametrize("cutoff", ["half", "prior"])
@pytest.mark.parametrize("leaf", [1, 5])
def test_stopping_a_vote_early_changes_no_decision(cutoff, leaf):
    train, test = random_fold(7, 500, 500, KINDS)
    fold = ForestLearner(40, leaf, cutoff).prepare(train, test, 7)
    for subset in [(0,), (1, 7), (0, 2, 9), tuple(range(len(KINDS)))]:
        assert_array_equal(fold.decisions(subset), fold.probabilities(subset) > fold.cutoff)


def test_a_prediction_does_not_depend_on_the_other_test_rows():
    train, test = random_fold(8, 500, 300, KINDS)
    everything, few = tuple(range(len(KINDS))), np.arange(0, 300, 37)
    together = ForestLearner(20).prepare(train, test, 8).probabilities(everything)
    apart = ForestLearner(20).prepare(train, test.take(few), 8).probabilities(everything)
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
