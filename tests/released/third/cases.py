"""What was run at commit 7342a38, and is run again by the tests. Samples are named from `FOLDER`.

A change here needs new records, which only that commit can make: see record.py.
"""

import gzip
import json
import re
from importlib.metadata import version

import numpy as np
import pandas as pd
import polars as pl
import pytest
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC
from xgboost import XGBClassifier

import fairsift
from tests.released import cases as first
from tests.released.second import cases as second

FOLDER = first.FOLDER / "third"
PACKAGES = "scikit-learn", "lightgbm", "catboost", "pandas", "polars"

_SELECT = second.DEFAULT_STRATEGY["forest"].replace("--trees 10", "")
RUNS = {
    "forest": f"{_SELECT} --trees 5 --leaf-size 20 --vary columns,influence",
    "lightgbm": f"{_SELECT} --learner lightgbm --trees 5 --vary influence --cutoff 0.4 --calibrate",
}
PREDICT = "predict old scored-later.csv --out decided.csv --carry customer --reasons 2"
CHECK = "check old scored-later.csv"
# The jobs whose figures were pinned at the release before are pinned again, with their new keys.
LASTING = [name for name in second.LASTING if not name.startswith("study")]
CALLABLES = f"{second.CALLABLES} Result.export Result.check"

COLUMNS = ["income", "cards", "ratio", "home", "grade", "owner", "opened"]


def applicants(rows, seed):
    """Every seed but 0 gives a new category too."""
    rng = np.random.default_rng(seed)
    income, ratio, noise = rng.normal(size=(3, rows))
    home = rng.choice(["own", "rent", *["boat"] * bool(seed)], rows)
    table = pd.DataFrame(
        {
            "income": pd.Series((4000 + 900 * income).round(2)).mask(rng.random(rows) < 0.1),
            "cards": rng.integers(5, size=rows),
            "ratio": ratio.round(2).astype(np.float32),
            "home": pd.Series(home).mask(rng.random(rows) < 0.1),
            "grade": pd.Categorical(rng.choice(["low", "high"], rows), ["low", "high"], True),
            "owner": rng.random(rows) < 0.5,
            "opened": pd.Timestamp("2020-01-13") + pd.to_timedelta(rng.integers(9, size=rows), "D"),
            "sex": rng.choice(["F", "M"], rows),
        }
    )
    merit = income - ratio + (home == "own") - table["owner"] + (table["grade"] == "low") + noise
    return table.assign(repaid=np.where(merit > 0.5, "yes", "no"))


def written(table):
    """As text, in the spellings of a lender's file."""
    income = table["income"].map("USD {:,.2f}".format, na_action="ignore")
    return table.assign(income=income, opened=table["opened"].dt.strftime("%d/%m/%Y"))


def _encoding(last, numbers=("income", "cards", "ratio")):
    scaled = make_pipeline(SimpleImputer(), StandardScaler()), [*numbers]
    text = OneHotEncoder(handle_unknown="ignore", sparse_output=False), ["home", "grade", "owner"]
    return make_pipeline(make_column_transformer(scaled, text), last)


def learners():
    """By name: the form of the training rows, the learner, and further settings."""
    boosted = {"n_estimators": 4, "max_depth": 2}
    catboost = CatBoostClassifier(**boosted, cat_features=["cards", "home"], max_ctr_complexity=1)
    return {
        "forest of a file": ("file", "forest", {"trees": 3, "leaf_size": 20}),
        "logistic of a file": ("file", "logistic", {"coding": "integer", "calibrate": True}),
        "pipeline of a file": ("file", _encoding(LogisticRegression(), ["cards", "ratio"]), {}),
        "catboost of a file": ("file", catboost, {}),
        "lightgbm": ("pandas", LGBMClassifier(**boosted), {}),
        "lightgbm of Polars": ("polars", LGBMClassifier(**boosted), {}),
        "xgboost": ("pandas", XGBClassifier(**boosted, enable_categorical=True), {}),
        "pipeline of Polars": ("polars", _encoding(LogisticRegression()), {}),
        "margins": ("pandas", _encoding(LinearSVC()), {}),
        "estimated reasons": ("pandas", _encoding(GaussianNB()), {}),
        "scikit-learn's forest": ("pandas", RandomForestClassifier(**boosted), {}),
        "our classifier": ("pandas", fairsift.ForestClassifier(**boosted), {}),
    }


def model(name):
    """That of a search which can change nothing. A file is written to the working folder."""
    form, learner, settings = learners()[name]
    table = applicants(300, 0)
    written(table).to_csv("applicants.csv", index=False)
    data = {"file": "applicants.csv", "pandas": table, "polars": pl.from_pandas(table)}[form]
    roles = {"target": "repaid", "favourable": "yes", "sensitive": "sex", "require": COLUMNS}
    return fairsift.select(data, **roles, learner=learner, **settings, seed=0, jobs=1).model


def model_answers(name, fitted):
    rows = applicants(40, 1)
    rows = written(rows) if learners()[name][0] == "file" else rows
    has_probabilities = hasattr(fitted, "predict_proba")
    scores = fitted.predict_proba(rows) if has_probabilities else fitted.decision_function(rows)
    return {
        "scores": scores.tolist(),
        "labels": fitted.predict(rows).tolist(),
        "reasons": fitted.reasons(rows, 2).fillna("").to_numpy().tolist(),
        "cutoff": fitted.cutoff_,
    }


def file_name(name):
    return f"{re.sub(r'[^a-z]+', '-', name.lower())}.pickle"


def stored(name):
    return json.loads(gzip.decompress((FOLDER / f"{name}.json.gz").read_bytes()))


def skip_if_a_library_has_changed():
    if any(version(name) != then for name, then in stored("versions").items()):
        pytest.skip("A pickle needs the versions of the packages that wrote it.")
