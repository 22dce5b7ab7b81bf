"""The boosting libraries' own ways, where they meet our levers and our export."""

import runpy

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest
from lightgbm import LGBMClassifier
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from xgboost import XGBClassifier

import fairsift
from tests.export.services import write
from tests.production.loans import COLUMNS, loans, selected, whole_model

pytestmark = pytest.mark.filterwarnings("ignore")
LATER = loans(30, 1)


def lightgbm(**settings):
    return LGBMClassifier(**{"n_estimators": 12, "num_leaves": 5} | settings)


def with_influence(learner, table=None, **settings):
    table = loans(1500) if table is None else table
    result = selected(table, learner=learner, vary="influence", accuracy_tolerance=0.1, **settings)
    assert result.model.influence_
    return result


def served(model, folder, rows=LATER):
    return runpy.run_path(str(write(model, folder / "service") / "score.py"))["score"](rows)


def messages(result):
    return " ".join(each["message"] for each in result.to_dict()["warnings"])


@pytest.mark.parametrize("spelling", ["boosting_type", "boosting"])
def test_dart_is_fitted_on_all_its_rows(spelling):
    result = whole_model(learner=lightgbm(**{spelling: "dart"}, early_stopping_rounds=2))
    root = result.model.estimator_.booster_.dump_model()["tree_info"][0]["tree_structure"]
    assert root["internal_count"] == result.to_dict()["rows"]["search"]
    assert "never stops early with dart" in messages(result)


@pytest.mark.parametrize("setting", ["data_sample_strategy", "boosting_type"])
def test_goss_is_not_given_bagging(setting):
    result = whole_model(learner=lightgbm(**{setting: "goss"}), params={"subsample": 0.8})
    assert "ignores subsample with goss" in messages(result)


def test_the_best_iteration_covers_all_of_an_edited_booster():
    learner = lightgbm(monotone_constraints=[1, -1, 1], learning_rate=0.5, early_stopping_round=2)
    booster = with_influence(learner, current=COLUMNS[:3]).model.estimator_
    assert (
        booster.best_iteration_ == booster.booster_.best_iteration == booster.booster_.num_trees()
    )


def test_lightgbms_forest_is_explained_in_log_odds(tmp_path):
    learner = lightgbm(boosting_type="rf", subsample=0.7, subsample_freq=1)
    model = with_influence(learner, calibrate=False).model
    parts = model.contributions(LATER)
    assert_allclose(
        expit(parts.sum(axis=1) + parts.attrs["base"]), model.predict_proba(LATER)[:, 1]
    )
    reasons = model.reasons(LATER).fillna("")
    assert served(model, tmp_path)[reasons.columns].fillna("").equals(reasons)


@pytest.mark.parametrize(
    "learner",
    [
        lightgbm(objective="multiclass", num_class=2),
        XGBClassifier(n_estimators=3, objective="multi:softmax", num_class=2),
    ],
)
def test_a_softmax_of_two_classes_is_exported(learner, tmp_path):
    model = whole_model(learner=learner).model
    assert_allclose(served(model, tmp_path)["score"], model.predict_proba(LATER)[:, 1])


def with_categories(frame):
    return frame.astype({"purpose": "category"})


@pytest.mark.parametrize("booster", ["gbtree", "dart"])
def test_a_stopped_xgboost_keeps_its_categories(booster, tmp_path):
    settings = {"learning_rate": 0.8, "enable_categorical": True, "early_stopping_rounds": 2}
    learner = XGBClassifier(n_estimators=20, max_depth=3, booster=booster, **settings)
    model = with_influence(make_pipeline(FunctionTransformer(with_categories), learner)).model
    wanted, studying = model.predict_proba(LATER)[:, 1], LATER["purpose"] == "study"
    assert_allclose(model.predict_proba(LATER[studying])[:, 1], wanted[studying])
    assert_allclose(served(model, tmp_path, LATER[studying])["score"], wanted[studying])
    unknown = LATER.assign(purpose=LATER["purpose"].mask(LATER.index == 0, "boat"))
    assert_allclose(model.predict_proba(unknown[:1]), model.predict_proba(unknown)[:1])


def test_influence_takes_a_nullable_column_and_a_polars_category():
    years = pd.array([None if n % 11 == 0 else n % 7 for n in range(1500)], "Int64")
    forest = RandomForestClassifier(5, min_samples_leaf=20)
    with_influence(forest, loans(1500).assign(purpose=years))
    table = pl.from_pandas(loans(1500)).with_columns(pl.col("purpose").cast(pl.Categorical))
    with_influence(XGBClassifier(n_estimators=8, enable_categorical=True), table.sort("income"))


def test_a_catboost_that_cannot_lose_a_column_is_never_said_to():
    result = with_influence("catboost", trees=10, leaf_size=5)
    records = [each["model"] for each in result.to_dict()["evidence"]["frontier"]]
    assert min(min(each["influence"].values(), default=1) for each in records) in (0.25, 0.5)
    assert result.to_dict()["evidence"]["failures"] == []


@pytest.mark.parametrize(
    ("given", "size"), [({}, 20), ({"leaf_size": 5}, 5), ({"leaf_size": 1}, 1)]
)
def test_a_size_that_was_given_acts_and_is_replayed(given, size):
    result = whole_model(learner="boosting", trees=3, **given)
    assert result.model.estimator_.min_samples_leaf == size
    assert (f"min_samples_leaf={size}" in result.to_dict()["origin"]["command"]) == bool(given)


def test_statas_single_precision_and_labelled_codes_are_read_as_meant(tmp_path):
    table = loans(300)[["group", "repaid"]].assign(ltv=np.tile(np.float32([0.7, 0.8, 0.9]), 100))
    table.to_stata(tmp_path / "single.dta", write_index=False)
    roles = {"prediction": "repaid", "approved": "yes", "sensitive": "group"}
    assert (
        fairsift.audit(tmp_path / "single.dta", **roles, where="ltv<=0.8").to_dict()["rows"] == 200
    )
    labels = {"grade": {1: "Low", 2: "Middle", 3: "High"}}
    coded = table.assign(grade=np.arange(300) % 3 + 1.0)
    pyreadstat.write_dta(coded, str(tmp_path / "coded.dta"), variable_value_labels=labels)
    found = fairsift.audit(
        tmp_path / "coded.dta", **roles, kind={"grade": "numeric"}, where="grade<3"
    )
    assert found.to_dict()["rows"] == 200
