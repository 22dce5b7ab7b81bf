"""The kernels and formulas against naive versions, SciPy and scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression

from tests.support.internals import (
    ENOUGH_ROWS,
    LEAF,
    ForestShuffler,
    ImportanceSettings,
    LearnerSettings,
    Subject,
    as_outputs,
    associations,
    draw_trees,
    forest_seed,
    held_out_folds,
    oob_credits,
    step_down_p_values,
    table_from,
)
from tests.support.levels import peer_impurity

ALONE = ((0,), (1,), (2,), (3,))


def subject_of(frame, n_classes, units=ALONE):
    X, y = frame
    labels = y if n_classes == 2 else y + (X["kind"] == "b").to_numpy()
    return Subject(table_from(X), labels, n_classes, units)


@pytest.mark.parametrize(
    ("n_classes", "units", "coding", "n_shuffles"),
    [
        (2, ALONE, "one-hot", 5),
        (2, ALONE, "integer", 1),
        (2, ((0, 3), (1,), (2,)), "one-hot", 33),
        (3, ALONE, "one-hot", 4),
    ],
)
def test_shuffled_walks_equal_whole_predictions(frame, n_classes, units, coding, n_shuffles):
    subject = subject_of(frame, n_classes, units)
    settings = ImportanceSettings(forest=LearnerSettings(n_trees=7, coding=coding))
    # So few training rows leave some towns unseen.
    train, test = np.arange(120), np.arange(120, 221)
    rng = np.random.default_rng(1)
    lenders = np.column_stack([test, *(rng.permutation(test) for _ in range(n_shuffles))])
    plain, shuffled = ForestShuffler(subject, settings).fitted(train, 0)(lenders)

    table = subject.ranked(settings, train)
    trees = subject.grow(table, subject.labels[train], settings, forest_seed(0, 0))
    assert np.allclose(plain, as_outputs(trees.probabilities(subject.values[test])))
    for position, unit in enumerate(units):
        for shuffle in range(n_shuffles):
            values = subject.values[test]
            values[:, unit] = subject.values[lenders[:, 1 + shuffle]][:, unit]
            assert np.allclose(
                shuffled[:, position, shuffle], as_outputs(trees.probabilities(values))
            )
    assert not np.allclose(shuffled, plain[:, None, None])


@pytest.mark.parametrize("n_classes", [2, 3])
def test_oob_credits_add_up_to_the_published_formula(frame, n_classes):
    subject, settings = (
        subject_of(frame, n_classes),
        ImportanceSettings(forest=LearnerSettings(n_trees=3)),
    )
    labels, table, seed = subject.labels, subject.ranked(settings), forest_seed(0, 0)
    trees, expected = subject.grow(table, labels, settings, seed), np.zeros(4)

    def impurity(at, rows):
        in_bag = trees.node_draws[at]
        return in_bag.sum() - in_bag @ np.bincount(labels[rows], minlength=n_classes) / len(rows)

    def visit(at, rows):
        low, high, column, child = trees.nodes[at].tolist()
        if column == LEAF:
            return
        is_left = (low <= subject.values[rows, column]) & (subject.values[rows, column] <= high)
        sides = (child, rows[is_left]), (child + 1, rows[~is_left])
        if is_left.any() and not is_left.all():
            expected[column] += impurity(at, rows) - sum(impurity(*side) for side in sides)
        for side in sides:
            visit(*side)

    for root, drawn in zip(
        trees.roots, draw_trees(seed, range(3), len(labels), None)[0], strict=True
    ):
        visit(root, np.flatnonzero(drawn == 0))
    credits = oob_credits(subject, table, labels, settings, 0)
    assert np.allclose(credits.sum(axis=0), expected / 3)


@pytest.mark.parametrize("coding", ["one-hot", "integer"])
def test_classic_impurity_is_scikit_learns(measured, coding):
    rng = np.random.default_rng(0)
    codes, y = rng.integers([2, 5, 9, 20], size=(500, 4)), rng.integers(2, size=500)
    X = pd.DataFrame(codes).map("level {:02}".format)
    found = measured(X, y, method="impurity", coding=coding, n_estimators=1_000)
    ours = [found["of"][name]["value"] for name in "0123"]
    theirs = np.mean([peer_impurity(codes, y, coding, seed) for seed in range(3)], axis=0)
    assert ours == pytest.approx(theirs.tolist(), rel=0.1)
    assert sum(ours) == pytest.approx(1)
    assert ("level_bias", "3") in found["codes"]


def test_a_fitted_estimator_gets_scikit_learns_importances(measured):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(800, 3))
    y = X @ [2, 1, 0] + rng.normal(size=800) > 0
    model = LogisticRegression().fit(X[:400], y[:400])
    theirs = permutation_importance(
        model, X[400:], y[400:], scoring="neg_brier_score", n_repeats=40, random_state=0
    )
    found = measured(X[400:], y[400:], estimator=model, n_repeats=40)["of"]
    assert [found[f"x{i}"]["value"] for i in range(3)] == pytest.approx(
        theirs.importances_mean, abs=0.01
    )


def test_step_down_p_values_hold_their_level_whatever_the_scales():
    rng = np.random.default_rng(0)
    draws = rng.normal(size=(2_000, 20, 8)) * np.logspace(0, 3, 8) + np.arange(8)
    p_values = np.array([step_down_p_values(rows[0], rows[1:]) for rows in draws])
    assert 0.035 < (p_values <= 0.05).any(axis=1).mean() < 0.065
    assert (p_values <= 0.05).sum(axis=0).max() < 25


def test_step_down_p_values_by_hand():
    null = np.array([[0.0, 1, 0], [1, 0, 0], [0, 2, 0]])
    # Without the first column, two of the four rows reach the second's observed value.
    assert step_down_p_values(np.array([9.0, 1.5, 0]), null).tolist() == [0.25, 0.5, 1]


def test_associations_are_the_textbook_ones():
    rng, n = np.random.default_rng(0), 2_000
    x = rng.normal(size=n)
    y = np.exp(x + rng.normal(size=n))
    a, b = np.digitize(x, [-1, 0, 1]), np.digitize(y, [0.5, 2])
    X = pd.DataFrame({"x": x, "y": y, "a": np.array([*"pqrs"])[a], "b": np.array([*"pqr"])[b]})
    found, ranks = associations(table_from(X)), stats.rankdata(x)
    assert found[0, 1] == pytest.approx(stats.spearmanr(x, y).statistic, abs=0.005)
    cramer = stats.contingency.association(pd.crosstab(a, b).to_numpy())
    assert found[2, 3] == pytest.approx(cramer, abs=0.005)
    ratio = pd.Series(ranks).groupby(b).transform("mean").std() / ranks.std(ddof=1)
    assert found[0, 3] == pytest.approx(ratio, abs=0.005)


def test_folds_hold_out_each_row_once_until_there_are_enough():
    labels = np.arange(1_000) % 10 == 0
    folds = held_out_folds(labels, 0)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(1_000))
    assert [labels[test].sum() for _, test in folds] == [20] * 5
    assert not any(np.isin(test, train).any() for train, test in folds)
    assert len(held_out_folds(np.zeros(3 * ENOUGH_ROWS, int), 0)) == 2
