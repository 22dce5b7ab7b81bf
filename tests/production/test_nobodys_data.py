"""Markers are planted in every role, and the bytes of all that leaves a run are searched."""

import pickle
import warnings
import zipfile
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from numpy.testing import assert_allclose
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    BaggingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from xgboost import XGBClassifier

import fairsift
from tests.export.services import write
from tests.production.loans import loans

ROWS, TRAINING_ROWS = 600, 420
ROLES = {"target": "repaid", "favourable": "yes", "sensitive": "group", "seed": 0, "jobs": 1}
COLUMNS = ["income", "debt", "purpose", "referrer"]


def marked():
    """The training rows and the held-out rows. Every marker begins with `zq`."""
    table, rows = loans(ROWS).drop(columns=["old", "area"]), np.arange(ROWS)
    table["id"] = [f"zq-person-{row}" for row in rows]
    table["name"] = [f"zq-excluded-{row % 7}" for row in rows]
    table["referrer"] = np.where(rows % 7 == 0, [f"zq-street {row}" for row in rows], "none")
    table["weight"] = 1 + rows / 1024
    table.loc[rows >= ROWS - 20, "purpose"] = "zq-held-out"
    table.loc[3, "purpose"] = "boat"
    return table


def parts(table, form):
    if form in ("categories", "polars"):
        table = table.astype(dict.fromkeys(["name", "purpose", "referrer"], "category"))
    halves = table[:TRAINING_ROWS], table[TRAINING_ROWS:]
    if form == "file":
        for half, name in zip(halves, ("train.csv", "test.csv"), strict=True):
            half.to_csv(name, index=False)
        return "train.csv", "test.csv"
    return tuple(map(pl.from_pandas, halves)) if form == "polars" else halves


def searched(learner, form="text", table=None, columns=COLUMNS, **settings):
    train, test = parts(marked() if table is None else table, form)
    others = [name for name in [*COLUMNS, "name"] if name not in columns]
    roles = ROLES | {"person": "id", "weight": "weight", "exclude": others, "require": columns}
    return fairsift.select(train, test=test, learner=learner, **roles | settings)


def written():
    """The bytes of every file under the working folder but the inputs, and of those in archives."""
    found = {}
    for path in Path().rglob("*"):
        if path.suffix == ".zip":
            with zipfile.ZipFile(path) as archive:
                found |= {f"{path}/{name}": archive.read(name) for name in archive.namelist()}
        elif path.is_file() and path.name not in ("train.csv", "test.csv"):
            found[str(path)] = path.read_bytes()
    return found


def with_markers(files):
    markers = [text.encode(code) for text in ("zq-", "zq_") for code in ("utf-8", "utf-32-le")]
    return sorted(name for name, content in files.items() if any(m in content for m in markers))


def with_numbers(files, values):
    """Those that hold more of these numbers than a few medians and extremes."""
    packed = [np.float64(value).tobytes() for value in values]
    return sorted(name for name, content in files.items() if sum(p in content for p in packed) > 3)


def has_referrer(frame):
    return (frame["referrer"].to_numpy() != "none")[:, None]


def encoding(last, referrer=None):
    text = OneHotEncoder(handle_unknown="ignore", sparse_output=False), ["purpose"]
    own = referrer or FunctionTransformer(has_referrer), ["referrer"]
    return make_pipeline(make_column_transformer((SimpleImputer(), COLUMNS[:2]), text, own), last)


class Hoarder(GaussianNB):
    def fit(self, X, y, sample_weight=None):
        self.kept_ = {"weights": sample_weight, "labels": list(y)}
        return super().fit(X, y, sample_weight)


TREES = {"n_estimators": 4, "max_depth": 3}
FOREST = RandomForestClassifier(**TREES | {"n_estimators": 20}, oob_score=True)
CASES = {
    "forest": ("forest", "file", {"trees": 4}),
    "our classifier": (fairsift.ForestClassifier(3), "text", {}),
    "logistic": ("logistic", "text", {}),
    "integer coding": ("logistic", "categories", {"coding": "integer"}),
    "named xgboost": ("xgboost", "file", {"trees": 4}),
    "lightgbm": (LGBMClassifier(**TREES), "categories", {}),
    "xgboost": (XGBClassifier(**TREES, enable_categorical=True), "polars", {}),
    "catboost": (CatBoostClassifier(**TREES, cat_features=COLUMNS[2:]), "text", {}),
    "histograms": (HistGradientBoostingClassifier(max_iter=4), "polars", {}),
    "estimated reasons": (encoding(Hoarder()), "text", {}),
    "estimated reasons of categories": (encoding(GaussianNB()), "categories", {}),
    "scikit-learn's forest": (FOREST, "text", {}),
    "bagging": (BaggingClassifier(n_estimators=2), "text", {}),
    "calibrated forest": (
        CalibratedClassifierCV(RandomForestClassifier(**TREES), cv=2),
        "text",
        {},
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_nothing_of_one_person_leaves_a_run(name):
    learner, form, settings = CASES[name]
    result = searched(learner, form, **settings, out="run", save_model="model.joblib")
    write(fairsift.load_result("run").model, Path("service"))
    files, table = written(), marked()
    assert {"run/models.zip/answer.pickle", "model.joblib", "service/model.json"} <= files.keys()
    assert with_markers(files) == []
    # The edges of a histogram's bins are quantiles, which a few hundred rows make their own values.
    assert with_numbers(files, table["income"]) == [] or name == "histograms"
    # A tree's nodes hold sums of weights, of which a leaf of one row has that row's.
    weights = table["weight"][:TRAINING_ROWS:2].to_numpy()
    runs = [weights[:2].tobytes(), table["weight"][1:4].to_numpy().tobytes()]
    assert not any(run in content for run in runs for content in files.values())
    assert getattr(joblib.load("model.joblib").estimator_, "oob_decision_function_", None) is None
    held_out = result.model.predict_proba(table[TRAINING_ROWS:])[:, 1]
    assert_allclose(held_out, result.holdout_scores()["selected_score"], atol=1e-12)


def test_the_search_for_markers_finds_them():
    table = marked()
    files = {"text": pickle.dumps(table["id"].tolist()), "wide": np.array(["zq-a"]).tobytes()}
    assert with_markers(files) == ["text", "wide"]
    assert with_numbers({"rows": pickle.dumps(table["income"].to_numpy())}, table["income"])


def test_an_estimator_that_needs_peoples_values_stays_in_the_run():
    learner = encoding(LogisticRegression(), OneHotEncoder(handle_unknown="ignore"))
    with warnings.catch_warnings(record=True, action="always") as said:
        result = searched(learner, out="run", save_model="model.joblib")
    messages = " ".join(str(each.message) for each in said)
    assert "The model in model.joblib keeps values of 'referrer'" in messages
    assert "--store-models" in messages
    assert with_markers(written()) == ["model.joblib"]
    assert joblib.load("model.joblib").predict(marked()).shape == (ROWS,)
    with pytest.raises(fairsift.InputError, match="keeps values of 'referrer'"):
        result.export("service")


def test_an_ordinary_rare_category_stays():
    purposes = searched("logistic").to_dict()["model"]["inputs"][2]["levels"]
    assert purposes == ["boat", "car", "home", "study"]


@pytest.mark.parametrize("rows_of_each", [2, 12])
def test_an_address_is_personal_however_many_rows_its_person_has(rows_of_each):
    table, people = marked(), np.arange(ROWS) // rows_of_each
    table["id"] = [f"person {each}" for each in people]
    table["referrer"] = np.where(people % 3 > 0, [f"zq-street {each}" for each in people], "none")
    searched("logistic", table=table, out="run")
    assert with_markers(written()) == []


def test_a_few_email_addresses_are_personal():
    table = marked().assign(
        referrer=["zq-a@example.org", "zq-b@example.org", *["web", "post"] * 299]
    )
    searched("logistic", table=table, out="run")
    assert with_markers(written()) == []


def test_charges_are_ordinary_categories(data_dir):
    """COMPAS has 389 of them, of which many occur once."""
    charges = pd.read_csv(data_dir / "compas.csv")[["c_charge_desc", "sex", "two_year_recid"]]
    learner = make_pipeline(OneHotEncoder(handle_unknown="ignore"), LogisticRegression())
    roles = ROLES | {"target": "two_year_recid", "favourable": 0, "sensitive": "sex"}
    write(fairsift.select(charges, learner=learner, **roles).model, Path("service"))
    assert len(pd.read_csv("service/coefficients.csv")) > 300


class Validating(GaussianNB):
    def fit(self, X, y, sample_weight=None):
        self.watched_ = X[:50]
        return super().fit(X, y, sample_weight)


OWN_VALUES = {
    "Cyrillic names": lambda row: f"Иван Петров{row}",
    "short names": lambda row: f"{chr(0x4E00 + row)}明",
    "digits as text": lambda row: f"{123_000_000 + 7 * row}",
    "whole numbers": lambda row: 5_550_000 + 7 * row,
    "dates as text": lambda row: str(np.datetime64("1960-01-01") + 7 * row),
}


@pytest.mark.parametrize("kind", [*OWN_VALUES, "a validation split"])
def test_whatever_an_estimator_keeps_of_people_stops_its_export(kind):
    table, learner = marked(), encoding(Validating())
    if kind in OWN_VALUES:
        table["referrer"] = [*map(OWN_VALUES[kind], range(ROWS))]
        learner = encoding(LogisticRegression(), OneHotEncoder(handle_unknown="ignore"))
    with pytest.raises(fairsift.InputError, match="holds nothing of one person"):
        searched(learner, table=table).export("service")


def test_a_scaled_column_of_amounts_is_no_list_of_people():
    learner = make_pipeline(encoding(None)[0], HistGradientBoostingClassifier(max_iter=2))
    write(searched(learner).model, Path("service"))


@pytest.mark.parametrize("role", ["many rows each", "unused steps", "held-out text"])
def test_more_roles_in_which_a_value_stays_in_the_run(role):
    table = marked().assign(referrer=np.resize(["web", "post"], ROWS))
    addresses = [f"zq-{each}@example.org" for each in range(50)]
    if role == "many rows each":
        table["referrer"] = np.resize(addresses, ROWS)
    elif role == "unused steps":
        table["referrer"] = pd.Categorical(table["referrer"], ["web", "post", *addresses], True)
    else:
        table["debt"] = table["debt"].astype(object).mask(table.index >= ROWS - 3, "ask zq-jane")
    result = searched(LGBMClassifier(**TREES), table=table)
    assert with_markers({"model": pickle.dumps(result.model)}) == []
