import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from fairsift import ForestClassifier, InputError


def expected_failures(_):
    return {
        "check_sample_weight_equivalence_on_dense_data": (
            "a bootstrap of weighted rows equals one of repeated rows only in distribution, "
            "as in scikit-learn's own forest"
        )
    }


@parametrize_with_checks([ForestClassifier(10)], expected_failed_checks=expected_failures)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"max_depth": 3},
        {"min_samples_leaf": 0.02},
        {"max_features": None},
        {"max_features": 0.5},
    ],
    ids=str,
)
def test_matches_scikit_learn(n_classes, options):
    X, y = make_classification(600, 8, n_informative=4, n_classes=n_classes, random_state=0)
    ours, theirs, again = (
        forest(random_state=seed, **options).fit(X[:300], y[:300])
        for forest, seed in [
            (ForestClassifier, 0),
            (RandomForestClassifier, 0),
            (RandomForestClassifier, 1),
        ]
    )
    reference = theirs.predict_proba(X[300:])
    between_seeds = abs(again.predict_proba(X[300:]) - reference).mean()
    assert abs(ours.predict_proba(X[300:]) - reference).mean() < 1.4 * between_seeds
    steady = ForestClassifier(2000, random_state=0, **options).fit(X[:300], y[:300])
    expected = (theirs.feature_importances_ + again.feature_importances_) / 2
    assert_allclose(steady.feature_importances_, expected, atol=0.05)


def test_threads_and_pickling_change_nothing():
    X, y = make_classification(1500, 6, random_state=0)
    one = ForestClassifier(9, random_state=0).fit(X, y)
    three = pickle.loads(pickle.dumps(ForestClassifier(9, n_jobs=3, random_state=0).fit(X, y)))
    assert_array_equal(one.predict_proba(X), three.predict_proba(X))


def test_rows_of_no_weight_teach_nothing():
    X = np.tile([[0.0], [1.0]], (40, 1))
    y = np.r_[np.tile([0, 1], 10), np.tile([1, 0], 30)]
    forest = ForestClassifier(random_state=0).fit(X, y, sample_weight=np.arange(80) < 20)
    assert_array_equal(forest.predict_proba([[0.0], [1.0]]), [[1, 0], [0, 1]])


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_text_missing_values_and_unseen_levels(frame):
    train = frame({"job": ["cook", "nurse", None, "pilot"] * 20, "debt": [1.0, None] * 40})
    forest = ForestClassifier(max_features=None, random_state=0)
    forest.fit(train, ["no", "no", "yes", "yes"] * 20)
    new = frame({"job": ["pilot", "Nurse ", None, "actor"], "debt": [None, None, 1.0, 1.0]})
    assert list(forest.predict(new)[:3]) == ["yes", "no", "yes"]
    assert_allclose(forest.predict_proba(new).sum(axis=1), 1)
    assert_array_equal(forest.predict_proba(new[:1]), forest.predict_proba(new)[:1])
    assert list(forest.feature_names_in_) == ["job", "debt"]


def test_more_values_than_sixteen_bits_hold():
    x = np.random.default_rng(0).permutation(70_000).astype(float)[:, None]
    y = (x[:, 0] // 10_000) % 2
    forest = ForestClassifier(3, random_state=0).fit(x, y)
    middles = np.arange(5_000, 70_000, 10_000.0)[:, None]
    assert_array_equal(forest.predict(middles), [0, 1, 0, 1, 0, 1, 0])


@pytest.mark.parametrize(
    "options",
    [
        {"n_estimators": 0},
        {"n_estimators": True},
        {"max_depth": 0},
        {"min_samples_leaf": 1.5},
        {"max_features": "auto"},
    ],
    ids=str,
)
def test_a_bad_setting_is_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        ForestClassifier(**options).fit([[0], [1]], [0, 1])
