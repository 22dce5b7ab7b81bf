"""`AlternativeSearchCV` among scikit-learn's tools."""

import pickle

import numpy as np
import pytest
import sklearn
from catboost import CatBoostClassifier
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

from fairsift import AlternativeSearchCV
from tests.models.lending import CANDIDATES, loans

pytestmark = pytest.mark.filterwarnings("ignore::fairsift.FairsiftWarning")

SMALL = {"population_size": 2, "generations": 1, "cv": 2, "n_jobs": 1}
TABLE = loans(400)
X, Y, SEX = TABLE[CANDIDATES], TABLE["default"], TABLE["sex"]


def expected_failures(search):
    return {
        "check_sample_weight_equivalence_on_dense_data": (
            "Folds and bootstraps are drawn by row, so a weight of two is not a repeated row."
        ),
    }


@pytest.mark.parametrize("routing", [False, True])
@parametrize_with_checks(
    [AlternativeSearchCV(**SMALL, n_estimators=5)], expected_failed_checks=expected_failures
)
def test_check_estimator(estimator, check, routing):
    with sklearn.config_context(enable_metadata_routing=routing):
        check(estimator)


@pytest.mark.parametrize("routing", [False, True])
def test_groups_arrive_through_a_pipeline_and_cross_validation(routing):
    search = AlternativeSearchCV(GaussianNB(), vary=("columns", "weights"), pos_label=0, **SMALL)
    pipeline = Pipeline([("first", FunctionTransformer()), ("search", search)])
    params = {"sensitive_features" if routing else "search__sensitive_features": SEX}
    with sklearn.config_context(enable_metadata_routing=routing):
        folds = cross_validate(
            pipeline.set_params(search__random_state=0),
            *(X, Y),
            cv=2,
            params=params,
            scoring="roc_auc",
            return_estimator=True,
        )
    assert folds["test_score"].min() > 0.75
    for fitted in folds["estimator"]:
        assert np.isfinite(fitted["search"].cv_results_["discrimination_score"]).all()


def test_clone_and_pickle():
    model = CatBoostClassifier(3, cat_features=["purpose"])
    search = AlternativeSearchCV(model, pos_label=0, random_state=0, **SMALL).fit(X, Y, SEX)
    assert not model.is_fitted()
    assert not hasattr(clone(search), "best_estimator_")
    assert search.cv_results_["params"][search.best_index_] == search.best_params_
    for copy in pickle.loads(pickle.dumps(search)), clone(search).fit(X, Y, SEX):
        assert_array_equal(copy.predict_proba(X), search.predict_proba(X))
