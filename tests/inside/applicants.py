"""A generated table, and a small model of every kind that can be looked into."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import polars as pl
from catboost import CatBoostClassifier
from imblearn.pipeline import make_pipeline as make_sampling_pipeline
from imblearn.under_sampling import RandomUnderSampler
from lightgbm import LGBMClassifier
from scipy import sparse
from sklearn import ensemble, linear_model, preprocessing, tree
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.impute import SimpleImputer
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from xgboost import XGBClassifier

from fairsift import ForestClassifier

COLUMNS = ["income", "job", "debt", "years", "home"]
SIGNS = [1, 0, -1, 0, 0]
DUMMY_OWNERS = ["income", "debt", "years", *["job"] * 6, *["home"] * 2]
DUMMY_SIGNS = [1, -1, *[0] * 9]
N_TRAIN = 700


def _table(n_rows=1000):
    random = np.random.default_rng(0)
    income, debt = random.normal(size=(2, n_rows))
    job, home = random.integers(6, size=n_rows), random.integers(2, size=n_rows)
    years = random.poisson(2, n_rows).astype(float)
    merit = income * (1 + home / 2) - debt + 1.5 * (job % 3 == 0) + 0.4 * years + home - 1.8
    outcome = (merit + random.logistic(size=n_rows) > 0).astype(int)
    income[random.random(n_rows) < 0.08] = np.nan
    years[N_TRAIN::20] = np.nan  # Training never saw it missing.
    jobs = pd.Categorical.from_codes(job, list("uqrstp"))
    homes = pd.Categorical.from_codes(home, ["own", "rent"])
    return pd.DataFrame(
        dict(zip(COLUMNS, [income, jobs, debt, years, homes], strict=True))
    ), outcome


FRAME, OUTCOME = _table()
_DUMMIES = pd.get_dummies(FRAME).to_numpy(float)
_LEVELS = {name: pl.Enum(FRAME[name].cat.categories) for name in ("job", "home")}
FORMS = {
    "frame": (FRAME, COLUMNS),
    "text": (FRAME.astype({"job": object, "home": object}), COLUMNS),
    "polars": (pl.from_pandas(FRAME).cast(_LEVELS), COLUMNS),
    "gaps": (_DUMMIES, DUMMY_OWNERS),
    "array": (np.nan_to_num(_DUMMIES), DUMMY_OWNERS),
    "sparse": (sparse.csr_matrix(np.nan_to_num(_DUMMIES)), DUMMY_OWNERS),
}


class Evidence(TransformerMixin, BaseEstimator):
    """A scorecard's own step: each value's weight of evidence, in the reverse order of columns."""

    def fit(self, X, y):
        bins = self._bins(X)
        self.rates_ = {name: pd.Series(y).groupby(bins[name].to_numpy()).mean() for name in bins}
        return self

    def transform(self, X):
        bins = self._bins(X)
        rates = pd.DataFrame({n: bins[n].map(self.rates_[n]) for n in reversed(COLUMNS)})
        rates = rates.fillna(0.5).clip(0.05, 0.95)
        return np.log(rates / (1 - rates))

    def _bins(self, X):
        return X.round().map(str).astype(object)


def lightgbm(**settings):
    usual = {"n_estimators": 12, "num_leaves": 9, "min_data_per_group": 10, "verbose": -1}
    return LGBMClassifier(n_jobs=1, **usual | settings)


def xgboost(**settings):
    usual = {"n_estimators": 10, "max_depth": 4, "enable_categorical": True}
    return XGBClassifier(n_jobs=1, **usual | settings)


def catboost(**settings):
    usual = {"cat_features": ["job", "home"], "max_ctr_complexity": 1, "iterations": 12, "depth": 4}
    quiet = {"verbose": False, "allow_writing_files": False, "thread_count": 1}
    return CatBoostClassifier(**quiet, **usual | settings)


def forest(kind=ensemble.RandomForestClassifier, **settings):
    return kind(20, min_samples_leaf=10, random_state=0, **settings)


def boosting(**settings):
    return ensemble.HistGradientBoostingClassifier(max_iter=10, max_leaf_nodes=9, **settings)


def coding():
    filled = SimpleImputer(add_indicator=True)
    bins = preprocessing.KBinsDiscretizer(4, strategy="uniform")
    return make_column_transformer(
        (preprocessing.OneHotEncoder(), ["job"]),
        (make_pipeline(filled, preprocessing.StandardScaler()), ["years", "income"]),
        (preprocessing.SplineTransformer(), ["debt"]),
        (preprocessing.TargetEncoder(), ["home", "job"]),
        (bins, ["debt"]),
    )


def reordering():
    kept = make_column_transformer(("passthrough", ["home", "debt"]), remainder="passthrough")
    return kept.set_output(transform="pandas")


def logistic():
    return linear_model.LogisticRegression()


EXACT = {
    "lightgbm": ("frame", lightgbm),
    "lightgbm, sparse": ("sparse", lightgbm),
    "lightgbm, zero missing": ("frame", lambda: lightgbm(zero_as_missing=True)),
    "lightgbm, forest": ("gaps", lambda: lightgbm(boosting_type="rf", colsample_bytree=0.6)),
    "lightgbm, piped": ("frame", lambda: make_pipeline(reordering(), lightgbm())),
    "xgboost": ("frame", xgboost),
    "xgboost, polars": ("polars", xgboost),
    "xgboost, sparse": ("sparse", xgboost),
    "xgboost, dart": ("gaps", lambda: xgboost(booster="dart", rate_drop=0.3)),
    "xgboost, pruned": (
        "gaps",
        lambda: xgboost(tree_method="exact", gamma=4, enable_categorical=False),
    ),
    "catboost": ("text", catboost),
    "catboost, depthwise": ("text", lambda: catboost(grow_policy="Depthwise")),
    "catboost, lossguide": ("frame", lambda: catboost(grow_policy="Lossguide")),
    "boosting": ("frame", boosting),
    "boosting, polars": ("polars", boosting),
    "gradient boosting": ("sparse", lambda: ensemble.GradientBoostingClassifier(n_estimators=10)),
    "logistic": ("sparse", logistic),
    "ridge": ("array", linear_model.RidgeClassifier),
    "sgd": ("array", lambda: linear_model.SGDClassifier(random_state=0)),
    "svc": ("array", LinearSVC),
    "lda": ("array", LinearDiscriminantAnalysis),
    "scaled, sparse": ("sparse", lambda: make_pipeline(preprocessing.MaxAbsScaler(), logistic())),
    "coded": ("text", lambda: make_pipeline(coding(), logistic())),
    "coded, polars": ("polars", lambda: make_pipeline(coding(), logistic())),
    "scorecard": ("text", lambda: make_pipeline(Evidence(), "passthrough", logistic())),
    "sampled": (
        "text",
        lambda: make_sampling_pipeline(coding(), RandomUnderSampler(random_state=0), logistic()),
    ),
    "threshold": (
        "text",
        lambda: FixedThresholdClassifier(make_pipeline(coding(), logistic()), threshold=0.7),
    ),
}
CLIPPED = {
    "our forest": ("polars", lambda: forest(ForestClassifier)),
    "forest": ("gaps", forest),
    "extra trees": ("sparse", lambda: forest(ensemble.ExtraTreesClassifier)),
    "tree": ("gaps", lambda: tree.DecisionTreeClassifier(min_samples_leaf=25, random_state=0)),
    "extra tree": ("array", lambda: tree.ExtraTreeClassifier(min_samples_leaf=25, random_state=0)),
}
MONOTONE = {
    "monotone lightgbm": ("frame", lambda: lightgbm(monotone_constraints=SIGNS)),
    "advanced lightgbm": (
        "array",  # With missing values, this method itself breaks the constraints.
        lambda: lightgbm(mc=DUMMY_SIGNS, monotone_constraints_method="advanced"),
    ),
    "monotone xgboost": ("frame", lambda: xgboost(monotone_constraints={"income": 1, "debt": -1})),
    "monotone catboost": ("text", lambda: catboost(monotone_constraints=SIGNS)),
    "monotone boosting": ("frame", lambda: boosting(monotonic_cst={"income": 1, "debt": -1})),
    "monotone forest": ("array", lambda: forest(monotonic_cst=DUMMY_SIGNS)),
    "monotone tree": (
        "array",
        lambda: tree.DecisionTreeClassifier(max_depth=6, monotonic_cst=DUMMY_SIGNS, random_state=0),
    ),
}
KINDS = EXACT | CLIPPED | MONOTONE


class Case(NamedTuple):
    model: Any
    train: Any
    source_columns: list[str]
    test: Any


def fit(model, form, **arguments):
    X, source_columns = FORMS[form]
    model.fit(X[:N_TRAIN], OUTCOME[:N_TRAIN], **arguments)
    return Case(model, X[:N_TRAIN], source_columns, X[N_TRAIN:])


@cache
def fitted(kind):
    form, make = KINDS[kind]
    return fit(make(), form)


def own_scores(model, X):
    """On the model's additive scale, by its own library."""
    if isinstance(model, FixedThresholdClassifier):
        model = model.estimator_
    last = model.steps[-1][1] if hasattr(model, "steps") else model
    if isinstance(last, LGBMClassifier):
        n_averaged = last.booster_.num_trees() if last.boosting_type == "rf" else 1
        return model.predict(X, raw_score=True) / n_averaged
    if isinstance(last, XGBClassifier):
        return model.predict(X, output_margin=True)
    if isinstance(last, CatBoostClassifier):
        return model.predict(X, prediction_type="RawFormulaVal", thread_count=1)
    if hasattr(model, "decision_function"):
        return model.decision_function(X)
    return model.predict_proba(X)[:, 1]
