"""Makes the samples of saved models, with whichever release is on the path.

python tests/models/saved.py tests/samples/models/RELEASE
"""

import json
import sys
import warnings
from importlib.metadata import version
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import fairsift

PACKAGES = "scikit-learn", "lightgbm", "pandas"
COLUMNS = ["debt", "cards", "purpose", "grade", "owner", "opened"]


def loans(rows=240, seed=0):
    rng = np.random.default_rng(seed)
    debt = rng.normal(30, 8, rows)
    table = pd.DataFrame(
        {
            "debt": np.where(rng.random(rows) < 0.1, np.nan, debt),
            "cards": rng.integers(5, size=rows),
            "purpose": rng.choice(["home", "car", "study"], rows),
            "grade": pd.Categorical(rng.choice(["low", "high"], rows), ["low", "high"], True),
            "owner": rng.random(rows) < 0.5,
            "opened": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(9, size=rows), "D"),
            "sex": rng.choice(["F", "M"], rows),
        }
    )
    merit = (30 - debt) / 8 + table["owner"] - (table["purpose"] == "car") + rng.normal(size=rows)
    return table.assign(repaid=np.where(merit > 0, "yes", "no"))


def answers(model):
    rows = loans(20, seed=1)[COLUMNS]
    if hasattr(model, "transform"):
        return {"kept": list(model.transform(rows).columns)}
    return {"scores": model.predict_proba(rows).tolist(), "labels": model.predict(rows).tolist()}


def models():
    table = loans()
    X, y, sex = table[COLUMNS], table["repaid"], table["sex"]
    small = {"pos_label": "yes", "generations": 1, "cv": 2, "n_jobs": 1, "random_state": 0}
    yield "forest-classifier", fairsift.ForestClassifier(3, max_depth=3, random_state=0).fit(X, y)
    selector = fairsift.FairFeatureSelector(**small, population_size=4, n_estimators=3)
    yield "selector", selector.fit(X, y, sex)
    if not hasattr(fairsift, "AlternativeSearchCV"):
        return
    steps = (SimpleImputer(), ["debt"]), (OneHotEncoder(), ["purpose", "grade", "owner", "cards"])
    pipeline = make_pipeline(make_column_transformer(*steps), LogisticRegression(max_iter=500))
    yield (
        "search",
        fairsift.AlternativeSearchCV(pipeline, **small, population_size=2).fit(X, y, sex),
    )
    booster = LGBMClassifier(n_estimators=3, num_leaves=4)
    for name, settings in {
        "forest": {"learner": "forest", "trees": 3, "leaf_size": 10},
        "logistic": {"learner": "logistic"},
        "lightgbm": {"learner": booster},
        "lightgbm-one-hot": {"learner": booster, "coding": "one-hot"},
        "pipeline": {"learner": pipeline},
    }.items():
        roles = {"target": "repaid", "favourable": "yes", "sensitive": "sex", "require": COLUMNS}
        yield name, fairsift.select(table, **roles, **settings, seed=0, jobs=1).model


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    expected = {}
    for name, model in models():
        joblib.dump(model, folder / f"{name}.joblib")
        expected[name] = answers(model)
    versions = {name: version(name) for name in PACKAGES}
    (folder / "answers.json").write_text(json.dumps({"versions": versions, "models": expected}))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(Path(sys.argv[1]))
