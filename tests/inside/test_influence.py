import pickle

import lightgbm as lgb
import numpy as np
import pytest
import xgboost as xgb
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble, preprocessing
from sklearn.calibration import CalibratedClassifierCV
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from fairsift import ForestClassifier, InputError
from tests.inside import applicants
from tests.inside.applicants import CLIPPED, EXACT, KINDS, MONOTONE, fit, fitted, own_scores
from tests.support.internals import explainer_for, look_inside, recombined, stacked

FACTORS = {"income": 0.5, "job": 0.125, "home": 0.75}
ASYMMETRIC = "catboost, depthwise", "catboost, lossguide"


def foreseen(inside, X, factors):
    scores, steps = inside.path_contributions(X)
    return scores - steps @ [1 - factors.get(name, 1) for name in inside.source_columns]


@pytest.mark.parametrize("kind", KINDS)
def test_steps_come_with_the_models_own_scores_and_scaling_leaves_it_alone(kind):
    model, train, source_columns, test = fitted(kind)
    before, inside = own_scores(model, test), look_inside(model, train, source_columns)
    assert_allclose(inside.path_contributions(test)[0], before, atol=1e-5)
    assert_array_equal(own_scores(inside.scaled({"job": 1}), test), before)
    scaled = inside.scaled(FACTORS)
    assert type(scaled) is type(model)
    assert_array_equal(own_scores(model, test), before)
    stored = pickle.dumps(scaled)
    assert (b"fairsift" in stored) == (kind == "our forest")
    assert_array_equal(own_scores(pickle.loads(stored), test), own_scores(scaled, test))


@pytest.mark.parametrize("kind", EXACT)
def test_steps_foresee_the_scaled_model_exactly(kind):
    model, train, source_columns, test = fitted(kind)
    inside = look_inside(model, train, source_columns)
    scores = own_scores(inside.scaled(FACTORS), test)
    assert_allclose(scores, foreseen(inside, test, FACTORS), atol=1e-5)
    assert np.std(scores - own_scores(model, test)) > 0.1


def with_column_of(X, others, source_columns, name):
    """The rows, with one column's inputs taken from the other rows."""
    places = np.array([owner == name for owner in source_columns]).astype(int)
    stack, own = stacked(X, others), np.arange(X.shape[0])
    return recombined(stack, places, np.column_stack([own, own + len(own)]))


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind not in ASYMMETRIC])
def test_a_column_at_zero_changes_no_score_and_has_no_contribution(kind):
    model, train, source_columns, test = fitted(kind)
    inside, before = look_inside(model, train, source_columns), own_scores(model, test)
    assert np.ptp(own_scores(inside.scaled(dict.fromkeys(source_columns, 0)), test)) < 1e-5
    for name in "income", "job":
        factors = {name: 0, "home": 0.5}
        scaled = inside.scaled(factors)
        scores = own_scores(scaled, test)
        changed = with_column_of(test, train[: test.shape[0]], source_columns, name)
        assert_allclose(own_scores(scaled, changed), scores, rtol=0, atol=1e-12)
        assert np.std(scores - foreseen(inside, test, factors)) < np.std(scores - before)
        explainer = explainer_for(scaled, train, source_columns)
        parts = explainer.contributions(test[:20]).values
        assert np.abs(parts[:, explainer.source_columns.index(name)]).max() < 1e-6


@pytest.mark.parametrize("kind", ASYMMETRIC)
def test_trees_that_cannot_lose_a_column_refuse_a_factor_of_zero(kind):
    with pytest.raises(InputError, match="cannot do without 'job'"):
        look_inside(*fitted(kind)[:3]).scaled({"job": 0})


@pytest.mark.parametrize("kind", CLIPPED)
def test_scaled_forests_give_probabilities_close_to_the_foreseen(kind):
    model, train, source_columns, test = fitted(kind)
    inside = look_inside(model, train, source_columns)
    probabilities = inside.scaled(FACTORS).predict_proba(test)
    assert probabilities.min() >= 0
    assert_allclose(probabilities.sum(axis=1), 1)
    assert np.abs(probabilities[:, 1] - foreseen(inside, test, FACTORS)).mean() < 0.005


def test_a_forest_of_pure_leaves_is_foreseen_exactly_for_one_column():
    model, train, source_columns, test = fit(
        ensemble.RandomForestClassifier(5, random_state=0), "array"
    )
    inside = look_inside(model, train, source_columns)
    scores = own_scores(inside.scaled({"job": 0.25}), test)
    assert_allclose(scores, foreseen(inside, test, {"job": 0.25}), atol=1e-12)


def test_a_forest_stored_without_edited_votes_predicts_as_it_did():
    model, _, _, test = fitted("our forest")
    stored = pickle.loads(pickle.dumps(model))
    del vars(stored._trees)["edited_votes"]
    assert_array_equal(stored.predict_proba(test), model.predict_proba(test))


def test_steps_of_a_tree_worked_by_hand():
    # The root's mean is 1/2. The first column leads to 1/6 or to 1, and the second on to 0 or 1/2.
    X = np.array([[0, 0]] * 4 + [[0, 1]] * 2 + [[1, 0]] * 2 + [[1, 1]] * 2)
    model = DecisionTreeClassifier().fit(X, [0, 0, 0, 0, 0, 1, 1, 1, 1, 1])
    inside, rows = look_inside(model, X, ["a", "b"]), X[[0, 4, 6]]
    assert_allclose(
        inside.path_contributions(rows)[1], [[-1 / 3, -1 / 6], [-1 / 3, 1 / 3], [1 / 2, 0]]
    )
    assert_allclose(inside.scaled({"a": 0.5}).predict_proba(rows)[:, 1], [1 / 6, 2 / 3, 3 / 4])


def test_steps_are_xgboosts_own_approximate_contributions():
    model, train, source_columns, test = fitted("xgboost")
    matrix = xgb.DMatrix(test, enable_categorical=True)
    theirs = model.get_booster().predict(matrix, pred_contribs=True, approx_contribs=True)
    assert_allclose(
        look_inside(model, train, source_columns).path_contributions(test)[1],
        theirs[:, :-1],
        atol=1e-5,
    )


@pytest.mark.parametrize("kind", [kind for kind in EXACT if "catboost" in kind])
def test_each_split_of_catboost_goes_to_its_own_column(kind):
    model, train, source_columns, test = fitted(kind)
    steps = look_inside(model, train, source_columns).path_contributions(test)[1]
    effects = [test.income.fillna(-2), test.job.isin(["u", "s"]), -test.debt, test.home == "rent"]
    for place, effect in zip([0, 1, 2, 4], effects, strict=True):
        assert np.corrcoef(steps[:, place], effect)[0, 1] > 0.6


@pytest.mark.parametrize("kind", ["coded", "scorecard", "threshold"])
def test_a_linear_model_ignores_a_column_at_zero_and_keeps_its_weighted_mean(kind):
    model, train, source_columns, test = fitted(kind)
    weights = np.linspace(0, 2, len(train))
    inside, mean = (
        look_inside(model, train, source_columns, weights),
        own_scores(model, train) @ weights,
    )
    for name in source_columns:
        scaled, changed = inside.scaled({name: 0}), test.assign(**{name: test[name].array[::-1]})
        assert_allclose(own_scores(scaled, changed), own_scores(scaled, test), atol=1e-12)
        assert own_scores(scaled, train) @ weights == pytest.approx(mean)


def test_bare_trees_scale_as_their_classifier_does():
    model, train, source_columns, test = fit(ForestClassifier(5, random_state=0), "array")
    trees = look_inside(model._trees, train, source_columns).scaled(FACTORS)
    scaled = look_inside(model, train, source_columns).scaled(FACTORS)
    assert_array_equal(trees.probabilities(test), scaled.predict_proba(test))
    assert_array_equal(scaled.feature_importances_, model.feature_importances_)


def swept(X, column):
    """Forty rows, each at sixty rising values of income or debt."""
    rows, values = np.repeat(np.arange(40), 60), np.tile(np.linspace(-3, 3, 60), 40)
    if hasattr(X, "iloc"):
        return X.iloc[rows].assign(**{column: values})
    X = X[rows]
    X[:, applicants.DUMMY_OWNERS.index(column)] = values
    return X


@pytest.mark.parametrize("kind", MONOTONE)
def test_monotone_constraints_hold_for_every_row(kind):
    model, train, source_columns, test = fitted(kind)
    inside, random = look_inside(model, train, source_columns), np.random.default_rng(0)
    rounding = 2e-6 if "xgboost" in kind else 1e-14
    for factors in random.choice([0, 0.25, 0.5, 0.75, 1, 1], (6, 5)):
        scaled = inside.scaled(dict(zip(inside.source_columns, factors, strict=True)))
        for column, sign in ("income", 1), ("debt", -1):
            scores = own_scores(scaled, swept(test, column)).reshape(40, 60)
            assert (sign * np.diff(scores)).min() >= -rounding


@pytest.mark.parametrize("kind", [k for k in MONOTONE if k.split()[1] not in ("forest", "tree")])
def test_a_monotone_booster_is_foreseen_exactly_for_one_column_and_loses_it_at_zero(kind):
    model, train, source_columns, test = fitted(kind)
    inside = look_inside(model, train, source_columns)
    for name in inside.source_columns:
        scores = own_scores(inside.scaled({name: 0.25}), test)
        assert_allclose(scores, foreseen(inside, test, {name: 0.25}), atol=1e-5)
    scores = own_scores(inside.scaled({"income": 0, "job": 0.5}), swept(test, "income"))
    assert np.ptp(scores.reshape(40, 60), axis=1).max() < 1e-5


@pytest.mark.parametrize("kind", MONOTONE)
def test_a_monotone_model_is_foreseen_closely_for_several_columns(kind):
    model, train, source_columns, test = fitted(kind)
    inside = look_inside(model, train, source_columns)
    scores = own_scores(inside.scaled(FACTORS), test)
    change = np.std(scores - own_scores(model, test))
    assert np.std(scores - foreseen(inside, test, FACTORS)) < 0.3 * change


def test_a_monotone_booster_grows_within_bounds():
    model, train, source_columns, _ = fitted("monotone lightgbm")
    factors = dict(zip(source_columns, [0.75, 0.5, 0.25, 0.75, 0], strict=True))
    scaled = look_inside(model, train, source_columns).scaled(factors)
    sizes = [len(each.booster_.trees_to_dataframe()) for each in (model, scaled)]
    assert sizes[1] < 5 * sizes[0]


@pytest.mark.parametrize("prefix", ["", "monotone "])
@pytest.mark.parametrize("library", ["lightgbm", "xgboost", "catboost"])
def test_a_scaled_booster_saves_in_its_own_format(library, prefix, tmp_path):
    model, train, source_columns, test = fitted(prefix + library)
    scaled, path = (
        look_inside(model, train, source_columns).scaled(FACTORS),
        str(tmp_path / "model.ubj"),
    )
    if library == "lightgbm":
        scaled.booster_.save_model(path)
        scores = lgb.Booster(model_file=path).predict(test, raw_score=True)
    else:
        scaled.save_model(path)
        loaded = type(model)()
        loaded.load_model(path)
        scores = own_scores(loaded, test)
    assert_allclose(scores, own_scores(scaled, test), atol=1e-6)


@pytest.mark.filterwarnings("ignore:.*eval_set")
@pytest.mark.parametrize("signs", [None, tuple(applicants.DUMMY_SIGNS)])
@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
def test_trees_after_the_best_round_play_no_part(library, signs):
    make = getattr(applicants, library)
    model = make(learning_rate=1, early_stopping_rounds=2, monotone_constraints=signs)
    held = applicants.FORMS["array"][0][-300:], applicants.OUTCOME[-300:]
    model, train, source_columns, test = fit(model, "array", eval_set=[held])
    inside = look_inside(model, train, source_columns)
    scores = own_scores(inside.scaled({"debt": 0.5}), test)
    assert_allclose(scores, foreseen(inside, test, {"debt": 0.5}), atol=1e-5)


@pytest.mark.parametrize("kind", ["lightgbm", "boosting", "catboost"])
def test_new_and_reordered_categories_go_where_the_library_sends_them(kind):
    model, train, source_columns, test = fitted(kind)
    test = test.assign(job=test.job.astype(object).replace("u", "new").astype("category"))
    assert_allclose(
        look_inside(model, train, source_columns).path_contributions(test)[0],
        own_scores(model, test),
    )


def test_a_model_without_a_split_has_no_steps():
    model, train, source_columns, test = fit(applicants.lightgbm(min_child_samples=600), "frame")
    inside = look_inside(model, train, source_columns)
    assert not inside.path_contributions(test)[1].any()
    assert_allclose(inside.scaled(FACTORS).predict_proba(test), model.predict_proba(test))


class Bent(LogisticRegression):
    def decision_function(self, X):
        return np.tanh(super().decision_function(X))


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (CalibratedClassifierCV(LogisticRegression(), cv=2), "calibrated copies"),
        (ensemble.BaggingClassifier(n_estimators=2), "combines several models"),
        (ensemble.AdaBoostClassifier(n_estimators=2), "combines several models"),
        (GridSearchCV(LogisticRegression(), {"C": [1]}, cv=2), "wraps another model"),
        (SVC(kernel="linear"), "Use LinearSVC"),
        (KNeighborsClassifier(), "neither trees nor coefficients"),
        (make_pipeline(PCA(3), LogisticRegression()), r"\(PCA\) make an input from several"),
        (make_pipeline(preprocessing.PolynomialFeatures(), LogisticRegression()), "several col"),
        (make_pipeline(preprocessing.Normalizer(), LogisticRegression()), "several columns"),
        (applicants.lightgbm(linear_tree=True), "linear_tree=False"),
        (xgb.XGBClassifier(booster="gblinear", n_estimators=2), "booster='gbtree'"),
        (ensemble.GradientBoostingClassifier(n_estimators=2, init=LogisticRegression()), "init"),
        (applicants.lightgbm(objective="multiclass", num_class=2), "binary objective"),
        (Bent(), "not the sum"),
    ],
)
def test_other_models_are_refused_with_the_reason(model, reason):
    model, train, source_columns, _ = fit(model, "array")
    with pytest.raises(InputError, match=reason):
        look_inside(model, train, source_columns)


def test_a_product_that_one_row_shows_is_refused():
    X = np.zeros((3000, 2))
    X[:3], y = [[1, 1], [1, 0], [0, 1]], np.arange(3000) % 2
    model = make_pipeline(preprocessing.PolynomialFeatures(), LogisticRegression()).fit(X, y)
    with pytest.raises(InputError, match="several columns"):
        look_inside(model, X, ["a", "b"])


def test_catboost_is_told_the_setting_that_avoids_combinations():
    model, train, source_columns, _ = fit(applicants.catboost(max_ctr_complexity=2), "text")
    with pytest.raises(InputError, match="max_ctr_complexity=1"):
        look_inside(model, train, source_columns)


@pytest.mark.parametrize(
    ("factors", "fault"),
    [({"incom": 0}, "Did you mean 'income'"), ({"job": 2}, "0 to 1"), ({"job": np.nan}, "0 to 1")],
)
def test_bad_factors_are_named(factors, fault):
    with pytest.raises(InputError, match=fault):
        look_inside(*fitted("logistic")[:3]).scaled(factors)
