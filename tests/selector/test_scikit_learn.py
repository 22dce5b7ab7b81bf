import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from fairsift import FairFeatureSelector

TINY = FairFeatureSelector(
    pos_label=1, population_size=3, generations=1, cv=2, n_estimators=2, n_jobs=1
)


def expected_failures(selector):
    return {
        "check_sample_weight_equivalence_on_dense_data": (
            "Folds and bootstraps are drawn by row, so a weight of two is not a repeated row."
        ),
    }


@pytest.mark.filterwarnings("ignore::fairsift.FairsiftWarning")
@parametrize_with_checks([TINY], expected_failed_checks=expected_failures)
def test_check_estimator(estimator, check):
    check(estimator)


@pytest.fixture
def pipeline(make):
    selector = make(exclude=["purpose", "channel"])
    return Pipeline([("select", selector), ("model", GaussianNB())])


@pytest.mark.filterwarnings("error:No groups:fairsift.FairsiftWarning")
@pytest.mark.parametrize("routing", [True, False])
def test_groups_arrive_through_pipelines_and_cross_validation(pipeline, X, y, sex, routing):
    params = {"sensitive_features" if routing else "select__sensitive_features": sex}
    with sklearn.config_context(enable_metadata_routing=routing):
        grid = GridSearchCV(pipeline, {"select__max_features": [1, 3]}, cv=2, error_score="raise")
        grid.fit(X, y, **params)
        folds = cross_validate(pipeline, X, y, cv=2, params=params, return_estimator=True)
    for fitted in grid.best_estimator_, *folds["estimator"]:
        assert np.isfinite(fitted["select"].cv_results_["discrimination_score"]).all()
    assert folds["test_score"].min() > 0.5


def test_weights_and_person_ids_are_routed_on_request(make, X, y, sex):
    extras = {
        "sample_weight": X["income"],
        "groups": np.arange(240) // 4,
        "sensitive_features": sex,
    }
    direct = make(cv=GroupKFold(3), exclude=[7, 8]).fit(X, y, **extras)
    with sklearn.config_context(enable_metadata_routing=True):
        selector = clone(direct).set_fit_request(sample_weight=True, groups=True)
        model = GaussianNB().set_fit_request(sample_weight=False)
        Pipeline([("select", selector), ("model", model)]).fit(X, y, **extras)
    assert selector.cv_results_["gmean"].tolist() == direct.cv_results_["gmean"].tolist()


@pytest.mark.parametrize(("output", "kind"), [("pandas", pd.DataFrame), ("polars", pl.DataFrame)])
@pytest.mark.parametrize("as_array", [True, False])
def test_set_output(make, X, y, sex, output, kind, as_array):
    X = X.iloc[:, :5].to_numpy() if as_array else X
    selector = make().set_output(transform=output)
    kept = selector.fit_transform(X, y, sensitive_features=sex)
    assert isinstance(kept, kind)
    assert list(kept.columns) == list(selector.get_feature_names_out())


def test_clone_and_pickle(make, X, y, sex):
    selector = make(estimator=GaussianNB(), exclude=["income"]).fit(X, y, sex)
    assert not hasattr(selector.estimator, "theta_")
    assert not hasattr(clone(selector), "support_")
    for copy in pickle.loads(pickle.dumps(selector)), clone(selector).fit(X, y, sex):
        assert copy.transform(X).equals(selector.transform(X))
