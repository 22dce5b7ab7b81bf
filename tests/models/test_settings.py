"""A setting acts or the user is told, and a search adds no stand-in for a group unasked."""

import numpy as np
import pytest
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from numpy.testing import assert_allclose
from scipy.stats import loguniform
from sklearn.calibration import CalibratedClassifierCV
from sklearn.feature_selection import RFECV
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import (
    FixedThresholdClassifier,
    RandomizedSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from xgboost import XGBClassifier

from fairsift import FairsiftWarning, InputError
from tests.models.lending import codes, fitted, loans, select

pytestmark = pytest.mark.filterwarnings("ignore::fairsift.FairsiftWarning")

NUMBERS = ["score", "debt", "area"]
TABLE = loans(400).drop(columns=["purpose", "region"])


def line():
    return LogisticRegression(solver="newton-cholesky")


def scores(learner, **settings):
    result = select(TABLE, learner, require=NUMBERS, **settings)
    return result.holdout_scores()["baseline_score"]


@pytest.mark.parametrize(
    ("learner", "alias", "plain"),
    [
        ("lightgbm", {"eta": 0.9, "max_leaves": 2}, {"learning_rate": 0.9, "num_leaves": 2}),
        ("lightgbm", {"bagging_fraction": 0.5}, {"subsample": 0.5, "subsample_freq": 1}),
        ("xgboost", {"num_boost_round": 2}, {"n_estimators": 2}),
        ("catboost", {"n_estimators": 2}, {"iterations": 2}),
    ],
)
def test_an_alias_acts(learner, alias, plain):
    assert_allclose(scores(learner, trees=4, params=alias), scores(learner, trees=4, params=plain))


@pytest.mark.parametrize("learner", ["lightgbm", "xgboost", "catboost", "boosting"])
def test_the_leaf_size_counts_rows(learner):
    model = fitted(TABLE, learner, n_estimators=1, min_samples_leaf=70)
    sizes = np.unique(model.predict_proba(TABLE)[:, 1], return_counts=True)[1]
    if learner == "catboost":  # It splits no leaf that is smaller, but may make one.
        assert 1 < len(sizes) < 20
    else:
        assert len(sizes) > 1
        assert sizes.min() >= 70


@pytest.mark.parametrize(
    ("learner", "settings", "message"),
    [
        (LGBMClassifier(n_estimators=2, eta=0.9), {}, "ignores eta, since learning_rate is 0.1"),
        (LGBMClassifier(n_estimators=2, subsample=0.5), {}, "until subsample_freq is set"),
        (XGBClassifier(n_estimators=2, max_dept=2), {}, 'no use for the setting "max_dept"'),
        (CatBoostClassifier(2, reg_lambda=3), {}, "own choice of a learning rate"),
        (CatBoostClassifier(2, min_data_in_leaf=9), {}, "until grow_policy is set"),
        ("logistic", {"n_estimators": 7}, "does not use --trees"),
        ("lightgbm", {"min_samples_leaf": 300}, "every row the same score"),
    ],
)
def test_the_user_is_told(learner, settings, message):
    with pytest.warns(FairsiftWarning, match=message):
        fitted(TABLE, learner, **settings)


@pytest.mark.parametrize("learner", ["logistic", "boosting", "xgboost", "lightgbm", "catboost"])
def test_the_scale_of_weights_means_nothing_to_a_named_learner(learner):
    weights = 1.0 + TABLE.index % 3
    small, large = (
        fitted(TABLE, learner, weights=weights * k, n_estimators=3) for k in (2**-12, 64)
    )
    assert_allclose(small.predict_proba(TABLE), large.predict_proba(TABLE))


@pytest.mark.parametrize(
    ("learner", "innermost"),
    [
        (FixedThresholdClassifier(line(), threshold=0.7), lambda model: model.estimator_),
        (TunedThresholdClassifierCV(line(), cv=2, thresholds=5), lambda model: model.estimator_),
        (RFECV(line(), cv=2, min_features_to_select=3), lambda model: model.estimator_),
        (
            CalibratedClassifierCV(FixedThresholdClassifier(line()), cv=2, ensemble=False),
            lambda model: model.calibrated_classifiers_[0].estimator.estimator_,
        ),
    ],
)
def test_weights_reach_the_innermost_model(learner, innermost):
    weights = np.where(TABLE["default"], 4.0, 1.0)
    own = line().fit(TABLE[NUMBERS], TABLE["default"], sample_weight=weights)
    model = innermost(fitted(TABLE, learner, weights=weights).estimator_)
    assert_allclose(model.intercept_, own.intercept_)


def unweighted_loss(labels, margins):
    probabilities = 1 / (1 + np.exp(-margins))
    return probabilities - labels, probabilities * (1 - probabilities)


@pytest.mark.parametrize(
    "learner",
    [
        CalibratedClassifierCV(make_pipeline(StandardScaler(), CatBoostClassifier(2)), cv=2),
        LGBMClassifier(n_estimators=2, objective=unweighted_loss),
    ],
)
def test_weights_that_would_be_lost_are_refused(learner):
    with pytest.raises(InputError, match="leave the weights out"):
        fitted(TABLE, learner, weights=np.ones(400))


@pytest.mark.parametrize("in_pipeline", [False, True])
@pytest.mark.parametrize(
    ("kind", "best"),
    [
        (LGBMClassifier, "best_iteration_"),
        (XGBClassifier, "best_iteration"),
        (CatBoostClassifier, "best_iteration_"),
    ],
)
def test_a_booster_stops_early(kind, best, in_pipeline):
    booster = kind(n_estimators=200, learning_rate=0.5, max_depth=3, early_stopping_rounds=2)
    if in_pipeline:
        model = fitted(TABLE, make_pipeline(StandardScaler(), booster), weights=np.ones(400))
    else:
        model = fitted(loans(400), booster)
    assert 0 < getattr(model.estimator_[-1] if in_pipeline else model.estimator_, best) < 50


def test_a_model_with_a_distribution_resumes_until_that_changes(tmp_path):
    def run(high):
        np.random.rand()  # noqa: NPY002
        search = RandomizedSearchCV(line(), {"C": loguniform(0.1, high)}, n_iter=1, cv=2)
        return fitted(TABLE, search, checkpoint=tmp_path).predict_proba(TABLE)

    assert_allclose(run(10), run(10))
    with pytest.raises(InputError, match="learner or its version"):
        run(20)


def _ratio(frame):
    return frame.assign(debt=frame["debt"] / frame["score"])


def test_a_model_that_needs_its_columns_is_told_to_use_a_factory():
    result = select(TABLE, make_pipeline(FunctionTransformer(_ratio), line()))
    assert "Give a factory" in codes(result)["needs_factory"]["message"]


def with_flags(spell):
    rng = np.random.default_rng(0)
    race = rng.choice(["black", "asian", "white", "native"], 900, p=[0.15, 0.15, 0.68, 0.02])
    flags = {name: spell(race == name) for name in ("black", "asian", "white", "native")}
    return loans().drop(columns="sex").assign(**flags, owner=spell(rng.random(900) < 0.3))


@pytest.mark.parametrize(
    ("spell", "sensitive"),
    [
        (lambda on: on * 1, "black=1"),
        (lambda on: on, "black"),
        (lambda on: np.where(on, "Y", "N"), "black!=N"),
    ],
)
def test_siblings_of_a_sensitive_flag_are_held_back_or_named(spell, sensitive):
    table, settings = with_flags(spell), {"sensitive": sensitive, "population": 2}
    result = select(table, "logistic", current=NUMBERS, require="asian", **settings)
    assert result.to_dict()["excluded"] == ["black", "white", "native"]
    assert "'white', one of a set of flags with 'black'" in codes(result)["held_back"]["message"]
    free = codes(select(table, "logistic", **settings))
    assert "held_back" not in free
    assert "'asian', 'white', 'native' and 'black'" in free["sibling_flag"]["message"]


def test_a_strong_proxy_is_not_added_unasked():
    result = select(TABLE, "logistic", current=["score", "debt"])
    assert "area" in result.to_dict()["excluded"]
    assert "'area', a proxy of 'sex'" in codes(result)["held_back"]["message"]
    with pytest.warns(FairsiftWarning, match="held back"):
        fitted(TABLE, line(), ["score"], current=["score", "debt"])


def test_xgboost_keeps_categories_in_other_scripts_apart():
    names = np.array(["é", "ñ", "日", "本", "語", "ß"])
    table = TABLE.assign(town=names[TABLE.index % 6], default=TABLE.index % 2)
    model = fitted(table, "xgboost", ["town"], n_estimators=3)
    assert (model.predict(table) == table["default"]).all()


def test_a_scorecard_that_lists_its_columns_works_as_written():
    pytest.importorskip("feature_engine")
    from feature_engine.discretisation import EqualFrequencyDiscretiser
    from feature_engine.encoding import WoEEncoder

    def scorecard(*listed):
        binning = EqualFrequencyDiscretiser(list(listed), q=3, return_object=True)
        return make_pipeline(binning, WoEEncoder(list(listed)), line())

    X = TABLE[["debt", "area"]]
    by_hand = scorecard("debt").fit(X, TABLE["default"]).predict_proba(X)
    assert_allclose(fitted(TABLE, scorecard("score", "debt"), list(X)).predict_proba(X), by_hand)


@pytest.mark.parametrize(
    "learner",
    ["forest", LogisticRegression(class_weight="balanced"), FixedThresholdClassifier(line())],
)
def test_a_cutoff_may_be_a_probability(learner):
    model = select(TABLE, learner, require=NUMBERS, cutoff="0.8", trees=10).model
    assert model.cutoff_ == 0.8
    assert ((model.predict(TABLE) == 0) == (model.predict_proba(TABLE)[:, 0] > 0.8)).all()


@pytest.mark.parametrize(
    ("learner", "cutoff", "message"),
    [
        (RidgeClassifier(), 0.8, "gives only margins"),
        ("forest", 80, "between 0 and 1"),
        ("forest", 1.0, "between 0 and 1"),
    ],
)
def test_a_cutoff_that_is_no_probability_is_refused(learner, cutoff, message):
    with pytest.raises(InputError, match=message):
        select(TABLE, learner, cutoff=cutoff)


def test_a_value_of_the_space_warns_once_whether_it_is_chosen_or_not():
    result = select(TABLE, "catboost", n_trees=3, space={"l2_leaf_reg": [1, 3]})
    assert [each["code"] for each in result.to_dict()["warnings"]].count("changed_default") == 1
