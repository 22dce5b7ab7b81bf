"""Settings that are tied to columns follow them, and columns arrive as the user had them."""

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from numpy.testing import assert_allclose
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    VotingClassifier,
)
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from xgboost import XGBClassifier

from fairsift import FairsiftWarning, InputError
from tests.models.lending import codes, fitted, loans, select

pytestmark = pytest.mark.filterwarnings("ignore::fairsift.FairsiftWarning")

CURRENT, KEPT = ["debt", "purpose", "score"], ["score", "debt", "area", "region"]
TABLE = loans(600)


def lightgbm(**settings):
    return LGBMClassifier(n_estimators=8, **settings)


def xgboost(**settings):
    return XGBClassifier(n_estimators=8, **settings)


def catboost(**settings):
    return CatBoostClassifier(12, depth=3, **settings)


def histogram(**settings):
    return HistGradientBoostingClassifier(max_iter=5, **settings)


def forest(**settings):
    return RandomForestClassifier(4, **settings)


def effect(model, column, low, high, table=TABLE):
    """The change in each row's chance of default."""
    before, after = (model.predict_proba(table.assign(**{column: v}))[:, 1] for v in (low, high))
    return after - before


# Debt raises the risk, so only a constraint that stays with it can make it lower the risk.
AGAINST, BY_NAME = [-1, 0, 0], {"debt": -1}


@pytest.mark.parametrize(
    "learner",
    [
        lightgbm(monotone_constraints=AGAINST),
        lightgbm(mc="-1,0,0"),
        lightgbm(monotone_constraints=BY_NAME),
        xgboost(monotone_constraints="(-1,0,0)"),
        xgboost(monotone_constraints=BY_NAME),
        catboost(monotone_constraints=AGAINST),
        catboost(monotone_constraints="debt:-1"),
        histogram(monotonic_cst=BY_NAME),
        forest(monotonic_cst=np.array(AGAINST)),
        make_pipeline(StandardScaler(), lightgbm(monotone_constraints=AGAINST)),
        make_pipeline(FunctionTransformer(), xgboost(monotone_constraints=tuple(AGAINST))),
        CalibratedClassifierCV(catboost(monotone_constraints=AGAINST), cv=2),
        CalibratedClassifierCV(lightgbm(monotone_constraints=AGAINST), cv=2),
        VotingClassifier(
            [("a", lightgbm(mc=AGAINST)), ("b", xgboost(monotone_constraints=BY_NAME))],
            voting="soft",
        ),
        lambda columns: lightgbm(mc=[BY_NAME.get(name, 0) for name in columns]),
    ],
)
def test_a_sign_stays_with_its_column_and_added_columns_are_used(learner):
    model = fitted(TABLE, learner, KEPT, current=CURRENT)
    assert effect(model, "debt", 15, 45).max() <= 1e-7
    assert effect(model, "score", 600, 760).mean() < -0.02
    assert effect(model, "region", "east", "west").mean() > 0


@pytest.mark.parametrize(
    "learner",
    [
        lightgbm(interaction_constraints=[[0, 1], [2]]),
        lightgbm(interaction_constraints="[0,1],[2]"),
        xgboost(interaction_constraints=[["debt", "purpose"], ["score"]]),
        xgboost(interaction_constraints="[[0, 1], [2]]"),
        histogram(interaction_cst=[{0, 1}]),
    ],
)
def test_columns_that_may_not_interact_do_not(learner):
    model = fitted(TABLE, learner, ["score", "debt"], current=CURRENT)
    corners = pd.DataFrame({"score": [620, 620, 720, 720], "debt": [25, 42, 25, 42]})
    a, b, c, d = np.diff(np.log(model.predict_proba(corners))).ravel()
    assert b - a == pytest.approx(d - c, abs=1e-4)
    assert b > a > c
    assert effect(fitted(TABLE, learner, KEPT, current=CURRENT), "region", "east", "west").any()


@pytest.mark.parametrize(
    ("learner", "message"),
    [
        (lightgbm(monotone_constraints=[1, -1]), "2 entries, but positions refer to these 5"),
        (catboost(cat_features=[7]), "names the position 7"),
        (forest(monotonic_cst=[1, 0, 0, 0, 0]), "gives a sign to 'purpose'"),
    ],
)
def test_positions_that_cannot_be_meant_are_refused(learner, message):
    with pytest.raises(InputError, match=message):
        fitted(TABLE, learner)


@pytest.mark.parametrize("named", [["branch", "purpose"], [0, 5]])
def test_catboost_takes_numeric_codes_with_gaps_for_categories(named):
    table = TABLE.assign(branch=TABLE["region"].map({"east": 1, "west": 2}))
    model = fitted(table, catboost(cat_features=named), ["score", "branch"])
    assert model.estimator_.get_cat_feature_indices() == [1]
    assert effect(model, "branch", np.nan, 2, table).mean() > 0
    assert_allclose(model.predict_proba(table[:1]), model.predict_proba(table)[:1])


def test_catboost_with_no_category_left_or_with_dummies():
    learner = catboost(cat_features=["purpose"])
    assert fitted(TABLE, learner, ["debt"]).estimator_.get_cat_feature_indices() == []
    assert "purpose_car" in fitted(TABLE, learner, coding="one-hot").estimator_.feature_names_


def typed():
    rng = np.random.default_rng(0)
    return TABLE.assign(
        grade=pd.Categorical(rng.choice(["low", "mid", "high"], 600), ["low", "mid", "high"], True),
        term=pd.Categorical(rng.choice([12, 6, 36], 600)),
        owner=rng.random(600) < 0.5,
        insured=pd.array(rng.choice([True, False, None], 600), "boolean"),
        cards=pd.array(rng.choice([1, 2, 5, None], 600), "Int64"),
        opened=pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(60, size=600), "D"),
    )


def by_name(numbers=("score", "debt"), texts=("purpose",), **settings):
    steps = (StandardScaler(), numbers), (OneHotEncoder(), texts)
    steps = [(step, list(on) if isinstance(on, tuple) else on) for step, on in steps]
    return make_pipeline(make_column_transformer(*steps, **settings), LogisticRegression())


@pytest.mark.parametrize("learner", [lightgbm(), xgboost(), catboost(), histogram(), by_name()])
def test_every_type_of_column_can_be_added(learner, recwarn):
    table = typed()
    model = fitted(table, learner, current=CURRENT)
    assert list(model.feature_names_in_) == CURRENT + list(
        table.drop(columns=[*CURRENT, "sex", "default"])
    )
    assert not [w for w in recwarn if "failed" in str(w.message)]
    together = model.predict_proba(table)
    for row in range(4):
        assert_allclose(model.predict_proba(table[row : row + 1]), together[[row]], atol=1e-6)


def test_ordered_categories_and_booleans_with_gaps_take_signs():
    signs = {"grade": 1, "insured": 1}
    model = fitted(typed(), lightgbm(monotone_constraints=signs), ["grade", "insured", "debt"])
    assert model.estimator_.booster_.pandas_categorical == [["low", "mid", "high"]]


@pytest.mark.parametrize(
    "learner",
    [
        by_name([2, 0], [1]),
        by_name([True, False, True], slice(1, 2)),
        by_name(
            make_column_selector(dtype_include="number"),
            lambda X: list(X.select_dtypes(exclude="number")),
        ),
        by_name(["debt"], remainder=StandardScaler()),
    ],
)
def test_a_column_transformer_names_its_columns_in_any_way(learner):
    table = TABLE.assign(area=TABLE["area"].mask(TABLE.index % 9 == 0))
    given, named = (fitted(table, each, KEPT, current=CURRENT) for each in (learner, by_name()))
    assert_allclose(given.predict_proba(table), named.predict_proba(table), atol=1e-6)
    assert effect(given, "area", -2, 2).mean() < -0.02
    assert effect(given, "region", "east", "west").mean() > 0.02


def test_a_column_that_the_transformer_dropped_can_be_added_or_is_named():
    steps = ("drop", ["area"]), (OneHotEncoder(), ["purpose", "region"])
    learner = make_pipeline(make_column_transformer(*steps, remainder="passthrough"), lightgbm())
    assert effect(fitted(TABLE, learner, KEPT, current=CURRENT), "area", -2, 2).any()
    with pytest.warns(FairsiftWarning, match="drops 'area'"):
        fitted(TABLE, learner)
    with pytest.warns(FairsiftWarning, match="drops 'area', 'region'. Let your function"):
        fitted(TABLE, lambda columns: by_name(), KEPT, current=CURRENT)


def test_the_report_says_how_added_columns_were_taken():
    added = {"current": CURRENT, "require": ["area", "region"]}
    message = codes(select(TABLE, by_name(), **added))["added_encoding"]["message"]
    assert "'area' with the median filled in" in message
    assert "'region' one-hot" in message
    learner = lightgbm(monotone_constraints={"debt": 1, "area": -1})
    assert (
        "added 'region', on"
        in codes(select(TABLE, learner, **added))["unconstrained_column"]["message"]
    )


def test_a_pipeline_fills_in_its_own_gaps():
    table = TABLE.assign(debt=TABLE["debt"].mask(TABLE["default"] * TABLE.index % 3 == 1))
    table = table.drop(columns=["purpose", "region"])
    learner = make_pipeline(SimpleImputer(), StandardScaler(), LogisticRegression())
    X = table[["score", "debt", "area"]]
    by_hand = clone(learner).fit(X, table["default"]).predict_proba(X)
    assert_allclose(fitted(table, learner).predict_proba(X), by_hand)


class Prepare(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        return self

    def transform(self, X):
        month, district = X["opened"].dt.month, X["zip"].str[0].astype(int)
        return np.column_stack([X["debt"], X["region"] == "west", month, district])


def test_a_transformer_of_the_users_own_gets_the_raw_columns():
    table = typed().assign(zip=np.where(TABLE["area"] > 0, "10001", "94110"))
    columns = ["debt", "region", "opened", "zip"]
    learner = make_pipeline(Prepare(), LogisticRegression())
    by_hand = clone(learner).fit(table, table["default"]).predict_proba(table)
    assert_allclose(fitted(table, learner, columns, current=columns).predict_proba(table), by_hand)


def test_text_can_be_added_to_a_pipeline_that_was_written_for_numbers():
    learner = make_pipeline(FunctionTransformer(np.arcsinh), LogisticRegression())
    model = fitted(TABLE, learner, KEPT, current=["debt", "score"])
    assert effect(model, "region", "east", "west").mean() > 0.02
