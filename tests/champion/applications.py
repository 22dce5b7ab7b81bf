"""Made-up applications, and models that a lender might have fitted on them."""

import catboost
import lightgbm
import numpy as np
import pandas as pd
import xgboost
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import fairsift

NUMBERS = ["area score", "income", "debt"]
COLUMNS = ["area score", "home", "income", "debt"]
SIGNS = [1, 1, -1]
ROLES = {"target": "repaid", "favourable": "yes", "sensitive": "sex", "seed": 0, "jobs": 1}
CUTOFF = 0.6


def applications(n_rows, seed):
    """The area's score bears on the outcome, and is lower for women."""
    rng = np.random.default_rng(seed)
    income, debt, area = rng.standard_normal((3, n_rows))
    sex, home = rng.choice(["F", "M"], n_rows), rng.choice(["rent", "own", "family"], n_rows)
    area -= 1.5 * (sex == "F")
    merit = 1.6 * income - 0.8 * debt + 0.5 * area + 0.6 * (home == "own") + 0.8
    return pd.DataFrame(
        {
            "branch": rng.integers(5, size=n_rows),
            "income": income.round(2),
            "debt": debt.round(2),
            "home": pd.Categorical(home, ["rent", "own", "boat", "family"]),
            "area score": area.round(2),
            "sex": sex,
            "repaid": np.where(merit + rng.logistic(size=n_rows) > 0, "yes", "no"),
        }
    )


EARLIER, LATER = applications(3_000, 0), applications(5_000, 1)
DEFAULTED = (EARLIER["repaid"] == "no") * 1


def lightgbm_classifier(columns=COLUMNS, **settings):
    model = lightgbm.LGBMClassifier(n_estimators=30, num_leaves=7, verbose=-1, n_jobs=1, **settings)
    return model.fit(EARLIER[columns], EARLIER["repaid"])


def lightgbm_booster():
    """It predicts default, and has more trees than its best iteration."""
    rows, watched = (
        lightgbm.Dataset(EARLIER[COLUMNS][s], DEFAULTED[s]) for s in np.s_[:2400, 2400:]
    )
    settings = {"objective": "binary", "learning_rate": 0.3, "verbose": -1, "num_threads": 1}
    stop = lightgbm.early_stopping(5, verbose=False)
    return lightgbm.train(
        settings, rows, 200, [watched], callbacks=[stop], keep_training_booster=True
    )


def xgboost_booster(columns=COLUMNS, **settings):
    rows = xgboost.DMatrix(EARLIER[columns], DEFAULTED, enable_categorical=True)
    fixed = {"objective": "binary:logistic", "max_depth": 3, "nthread": 1}
    return xgboost.train(fixed | settings, rows, 25)


def catboost_classifier(columns=COLUMNS, **settings):
    quiet = {"verbose": False, "allow_writing_files": False, "thread_count": 1}
    categories = [name for name in columns if name == "home"]
    model = catboost.CatBoostClassifier(
        40, 0.2, depth=3, cat_features=categories, max_ctr_complexity=1, **quiet | settings
    )
    return model.fit(EARLIER[columns], EARLIER["repaid"])


def logistic_pipeline():
    """It is fitted on the whole table, and drops the columns that it does not name."""
    columns = make_column_transformer((StandardScaler(), NUMBERS), (OneHotEncoder(), ["home"]))
    return make_pipeline(columns, LogisticRegression()).fit(EARLIER, EARLIER["repaid"])


def of_numbers(model):
    return model.fit(EARLIER[NUMBERS], EARLIER["repaid"])


MODELS = {
    "LightGBM": lightgbm_classifier,
    "LightGBM's booster": lightgbm_booster,
    "XGBoost's booster": xgboost_booster,
    "CatBoost": catboost_classifier,
    "pipeline": logistic_pipeline,
    "histogram": lambda: of_numbers(HistGradientBoostingClassifier(max_iter=30, max_depth=3)),
    "boosting": lambda: of_numbers(GradientBoostingClassifier(n_estimators=30)),
    "forest": lambda: of_numbers(RandomForestClassifier(15, min_samples_leaf=30, random_state=0)),
}


def probabilities(model, rows):
    """Of repaying, by the library's own call."""
    if isinstance(model, lightgbm.Booster):
        return 1 - model.predict(rows[COLUMNS])
    if isinstance(model, xgboost.Booster):
        matrix = xgboost.DMatrix(rows[model.feature_names], enable_categorical=True)
        return 1 - model.predict(matrix).astype(float)
    if isinstance(model, lightgbm.LGBMClassifier):
        return model.predict_proba(rows[COLUMNS if model.n_features_in_ == 4 else NUMBERS])[:, 1]
    names = model.feature_names_ if hasattr(model, "feature_names_") else model.feature_names_in_
    return model.predict_proba(rows[list(names)])[:, 1]


def select(model, table=LATER, **given):
    usual = {"model": model, "unseen": True, "cutoff": CUTOFF, "accuracy_tolerance": 0.02}
    return fairsift.select(table, **ROLES | usual | given)


def gap(scores, model):
    return np.ptp(scores.groupby("sex")[f"{model}_decision"].mean())
