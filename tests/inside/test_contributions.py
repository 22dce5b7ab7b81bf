import pickle
from itertools import permutations

import numpy as np
import pytest
from catboost import Pool
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import PCA
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from tests.inside import applicants
from tests.inside.applicants import CLIPPED, KINDS, fit, fitted, own_scores
from tests.support.internals import explainer_for, look_inside, sampled_explainer


@pytest.mark.parametrize("kind", [kind for kind in KINDS if not kind.startswith("catboost, ")])
def test_exact_contributions_add_up_before_and_after_scaling(kind):
    model, train, source_columns, test = fitted(kind)
    scaled = look_inside(model, train, source_columns).scaled({"income": 0.5, "job": 0.25})
    for each in model, scaled:
        stored = pickle.dumps(explainer_for(each, train, source_columns))
        explainer = pickle.loads(stored)
        base, values, _, is_exact = explainer.contributions(test[:50])
        assert_allclose(explainer.contributions(test[3:4]).values[0], values[3], atol=1e-12)
        assert is_exact
        assert values.shape == (50, 5)
        assert_allclose(base + values.sum(axis=1), own_scores(each, test[:50]), atol=1e-5)
        assert len(stored) < 1.05 * len(pickle.dumps(each)) + 2000


@pytest.mark.parametrize(
    ("kinds", "scale"),
    [
        (
            ["lightgbm", "lightgbm, forest", "xgboost", "catboost", "boosting", "scorecard", "lda"],
            "log-odds",
        ),
        (CLIPPED, "probability"),
        (["svc", "ridge"], "margin"),
    ],
)
def test_the_scale_is_named(kinds, scale):
    for model, train, source_columns, test in map(fitted, kinds):
        assert explainer_for(model, train, source_columns).contributions(test[:1]).scale == scale


def expected(tree, row, known, node=0):
    left, right = tree.children_left[node], tree.children_right[node]
    if left < 0:
        return tree.value[node, 0, 1]
    if tree.feature[node] in known:
        goes_left = row[tree.feature[node]] <= tree.threshold[node]
        return expected(tree, row, known, left if goes_left else right)
    sizes = tree.weighted_n_node_samples
    return sum(sizes[c] * expected(tree, row, known, c) for c in (left, right)) / sizes[node]


def test_a_trees_values_are_the_mean_gain_over_every_order():
    X = applicants.FORMS["array"][0][:, :4]
    model = DecisionTreeClassifier(max_depth=9, random_state=0).fit(X, applicants.OUTCOME)
    base, values, *_ = explainer_for(model, X, list("abcd")).contributions(X[:4])
    for row, ours in zip(X[:4], values, strict=True):
        gains = np.zeros(4)
        for order in permutations(range(4)):
            gains[list(order)] += np.diff([expected(model.tree_, row, order[:n]) for n in range(5)])
        assert_allclose(ours, gains / 24, atol=1e-12)
    assert base == pytest.approx(applicants.OUTCOME.mean())


def test_a_boosters_values_are_its_own_summed_over_dummies():
    model, train, source_columns, test = fit(applicants.lightgbm(), "gaps")
    theirs = model.booster_.predict(test, pred_contrib=True)
    explainer = explainer_for(model, train, source_columns)
    base, values, *_ = explainer.contributions(test)
    assert explainer.source_columns == ("income", "debt", "years", "job", "home")
    assert_allclose(values, np.add.reduceat(theirs[:, :-1], [0, 1, 2, 3, 9], axis=1), atol=1e-12)
    assert base == pytest.approx(theirs[0, -1])


def test_catboosts_values_are_its_own():
    model, train, source_columns, test = fitted("catboost")
    theirs = model.get_feature_importance(Pool(test, cat_features=[1, 4]), type="ShapValues")
    values = explainer_for(model, train, source_columns).contributions(test).values
    assert_allclose(values, theirs[:, :-1], atol=1e-5)


def test_a_linear_models_values_are_about_the_training_mean():
    model, train, source_columns, test = fitted("lda")
    values = explainer_for(model, train, source_columns).contributions(test).values
    terms = (test - train.mean(axis=0)) * model.coef_
    assert_allclose(values, np.add.reduceat(terms, [0, 1, 2, 3, 9], axis=1), atol=1e-12)


def test_catboost_with_combinations_still_has_exact_values():
    model, train, source_columns, test = fit(applicants.catboost(max_ctr_complexity=3), "text")
    base, values, _, is_exact = explainer_for(model, train, source_columns).contributions(test)
    assert is_exact
    assert_allclose(base + values.sum(axis=1), own_scores(model, test), atol=1e-9)


def mixing():
    return make_pipeline(applicants.coding(), PCA(4), applicants.logistic())


@pytest.mark.parametrize(
    ("form", "make", "scale"),
    [
        ("array", KNeighborsClassifier, "probability"),
        ("array", lambda: applicants.lightgbm(linear_tree=True), "probability"),
        ("text", lambda: applicants.catboost(grow_policy="Depthwise"), "probability"),
        ("sparse", SVC, "margin"),
        ("frame", mixing, "probability"),
        ("text", mixing, "probability"),
        ("polars", mixing, "probability"),
    ],
)
def test_an_estimate_adds_up_and_is_the_same_alone(form, make, scale):
    model, train, source_columns, test = fit(make(), form)
    explainer, rows = (
        pickle.loads(pickle.dumps(explainer_for(model, train, source_columns))),
        test[:9],
    )
    found = explainer.contributions(rows)
    assert (found.scale, found.is_exact) == (scale, False)
    scores = model.decision_function(rows) if scale == "margin" else model.predict_proba(rows)[:, 1]
    assert_allclose(found.base + found.values.sum(axis=1), scores, atol=1e-12)
    assert_allclose(explainer.contributions(test[4:5]).values[0], found.values[4], atol=1e-12)


def test_an_estimate_is_exact_for_a_sum_and_its_background_is_nobodys_row():
    X, slopes = np.random.default_rng(0).normal(size=(500, 4)), np.array([1, -2, 0, 3])
    explainer = sampled_explainer(lambda rows: rows @ slopes, "margin", X, list("abcd"), seed=3)
    background = explainer.background
    assert_allclose(explainer.contributions(X).values, (X - background.mean(axis=0)) * slopes)
    assert not (background[:, None] == X).all(axis=2).any()
    again = sampled_explainer(np.sum, "margin", X, list("abcd"), seed=3)
    assert_array_equal(again.background, background)
