"""Every kind of learner and lever decides in a service as it does in fairsift."""

import json
import pickletools
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl
import pytest
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC
from xgboost import XGBClassifier

from fairsift import ForestClassifier
from tests.export.services import DEBT, HOME, NUMBERS, applicants, model_of, served, write
from tests.support.internals import CellWeights, scoring

pytestmark = pytest.mark.filterwarnings("ignore")

FEW = {"n_trees": 8}
LESS = (("score", 0.5), (HOME, 0.0))
WEIGHTS = (CellWeights("sex", "F", 0.5, 2.0),)
LATER = applicants(150, 1, is_later=True)


class Committee(ClassifierMixin, BaseEstimator):
    """A user's own class, which gives only decisions."""

    def fit(self, X, y):
        self.inner_ = GaussianNB().fit(X, y)
        self.classes_ = self.inner_.classes_
        return self

    def predict(self, X):
        return self.inner_.predict(X)


class Cautious(LGBMClassifier):
    def predict_proba(self, X, **keywords):
        return super().predict_proba(X, **keywords) * 0.5 + [0.1, 0.4]


def years(frame):
    opened = pd.to_datetime(frame["opened"], format="%Y-%m-%d %H:%M:%S")
    return pd.DataFrame({"year": opened.dt.year.fillna(2015)})


def squared_error(y, margins):
    return margins - (2 * y - 1), np.ones(len(y))


def prepared(last, *more):
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    text = OneHotEncoder(handle_unknown="ignore"), [HOME, "branch", "insured"]
    return make_pipeline(make_column_transformer((numbers, NUMBERS), text, *more), last)


def lightgbm(kind=LGBMClassifier, **settings):
    return kind(n_estimators=8, min_child_samples=5, **settings)


def xgboost(**settings):
    return XGBClassifier(n_estimators=8, enable_categorical=True, **settings)


def catboost_with_threshold():
    rows = applicants(40, 2).dropna()
    model = CatBoostClassifier(8, depth=3, cat_features=[HOME], allow_writing_files=False)
    model.fit(rows[[*NUMBERS, HOME]], rows["outcome"], verbose=False)
    model.set_probability_threshold(0.6)
    return model


class Case(NamedTuple):
    learner: object
    file: str
    has_reasons: bool
    source: str = "pandas"
    options: dict = {}  # noqa: RUF012


UNDATED = {"columns": [*NUMBERS, HOME, "branch", "insured"]}
DATED_PIPELINE = prepared(LogisticRegression(), (FunctionTransformer(years), ["opened"]))
CASES = {
    "forest": Case("forest", "model.onnx", False, "file", {"more": FEW}),
    "forest with levers": Case(
        "forest",
        "model.onnx",
        False,
        options={
            "more": FEW | {"coding": "integer"},
            "influence": LESS,
            "weights": WEIGHTS,
            "settings": (("min_samples_leaf", 4),),
        },
    ),
    "forest of leaves": Case(
        "forest", "model.onnx", False, options={"more": FEW | {"min_samples_leaf": 200}}
    ),
    "own forest": Case(ForestClassifier(8), "model.onnx", False, "polars", {"influence": LESS}),
    "own forest in a pipeline": Case(
        prepared(ForestClassifier(8, min_samples_leaf=3)), "model.onnx", False, options=UNDATED
    ),
    "logistic": Case("logistic", "model.pkl", True, "file", {"influence": LESS}),
    "logistic of the second label": Case(
        "logistic", "model.pkl", True, options={"favourable": "refused", "weights": WEIGHTS}
    ),
    "linear pipeline": Case(DATED_PIPELINE, "model.pkl", True),
    "linear pipeline of a file": Case(DATED_PIPELINE, "model.pkl", True, "file"),
    "linear pipeline of Polars": Case(
        prepared(LogisticRegression()), "model.pkl", True, "polars", UNDATED
    ),
    "margins": Case(LinearSVC(), "model.pkl", True, options={"columns": ["ratio", "score"]}),
    "sklearn-forest": Case("sklearn-forest", "model.pkl", False, "polars", {"more": FEW}),
    "histograms": Case(HistGradientBoostingClassifier(max_iter=8), "model.pkl", False),
    "own class": Case(Committee(), "model.pkl", False),
    "own subclass": Case(lightgbm(Cautious), "model.pkl", False, options=UNDATED),
    "own threshold": Case(
        FixedThresholdClassifier(GaussianNB(), threshold=0.3), "model.pkl", False
    ),
    "lightgbm": Case("lightgbm", "model.txt", True, "file", {"more": FEW, "influence": LESS}),
    "monotone lightgbm": Case(
        lightgbm(monotone_constraints=[-1, 1, 1]),
        "model.txt",
        True,
        options={"columns": NUMBERS, "influence": LESS, "settings": (("num_leaves", 4),)},
    ),
    "lightgbm of Polars": Case(lightgbm(), "model.txt", True, "polars"),
    "lightgbm of margins": Case(lightgbm(objective=squared_error), "model.txt", True),
    "lightgbm in a pipeline": Case(prepared(lightgbm()), "model.txt", True, options=UNDATED),
    "lightgbm with a threshold": Case(
        FixedThresholdClassifier(lightgbm(), threshold=0.7, pos_label="accepted"), "model.txt", True
    ),
    "xgboost": Case("xgboost", "model.ubj", True, "file", {"more": FEW, "influence": LESS}),
    "own xgboost": Case(xgboost(), "model.ubj", True, options={"weights": WEIGHTS}),
    "xgboost of Polars": Case(xgboost(), "model.ubj", True, "polars"),
    "xgboost with a tuned threshold": Case(
        TunedThresholdClassifierCV(xgboost(), cv=2, thresholds=9), "model.ubj", True
    ),
    "catboost": Case("catboost", "model.cbm", True, "file", {"more": FEW, "influence": LESS}),
    "catboost with a threshold": Case(
        catboost_with_threshold(), "model.cbm", True, options={"columns": [*NUMBERS, HOME]}
    ),
}
CALIBRATED = "own xgboost", "margins", "forest with levers", "lightgbm with a threshold"


@pytest.fixture(scope="module")
def services(tmp_path_factory):
    """For each case: the model, its folder, the frames, the check's message and the results."""
    root, table, made = tmp_path_factory.mktemp("services"), applicants(240, 0), {}
    table.to_csv(root / "train.csv", index=False)
    LATER.to_csv(root / "later.csv", index=False)
    sources = {"file": root / "train.csv", "pandas": table, "polars": pl.from_pandas(table)}
    frames = {source: [LATER, LATER.iloc[[3], ::-1]] for source in sources}
    frames["file"] = [pd.read_csv(root / "later.csv", dtype=kind) for kind in (None, str)]
    frames["pandas"].append(frames["file"][0])
    with warnings.catch_warnings(action="ignore"):
        for name, case in CASES.items():
            sigmoid = (1.3, -0.2) if name in CALIBRATED else None
            model = model_of(
                sources[case.source], case.learner, calibration=sigmoid, **case.options
            )
            made[name] = model, write(model, root / name), frames[case.source]
    found = served({folder: frames for _, folder, frames in made.values()})
    return {name: (*each, *found[each[1]]) for name, each in made.items()}


@pytest.mark.parametrize("name", CASES)
def test_a_service_decides_the_same(name, services):
    model, folder, frames, fault, results = services[name]
    assert fault is None, fault
    assert (folder / CASES[name].file).is_file()
    for frame, result in zip(frames, results, strict=True):
        scores, approved = model._decide(frame)
        assert_array_equal(result["decision"] == model.favourable_, approved)
        assert_allclose(result["score"], scores, rtol=1e-12, atol=1e-14)
        assert result.index.equals(frame.index)
        assert ("reason_1" in result) == CASES[name].has_reasons
    assert_array_equal(results[0]["decision"], model.predict(frames[0]))
    if CASES[name].has_reasons:
        reasons = model.reasons(frames[0]).fillna("")
        assert_array_equal(results[0][reasons.columns].fillna(""), reasons)
    assert results[0]["decision"].nunique() == 2 or name == "forest of leaves"


@pytest.mark.parametrize("name", CASES)
def test_a_folder_has_nothing_of_ours_and_no_text_as_code(name, services):
    _, folder, *_ = services[name]
    for file in folder.glob("*.pkl"):
        texts = [str(text) for _, text, _ in pickletools.genops(file.read_bytes())]
        assert not any(text.startswith("fairsift") for text in texts)
    script = (folder / "score.py").read_text()
    assert not any(word in script for word in ("fairsift", "debt", "home", "accepted"))
    assert (folder / "scoring.py").read_bytes() == Path(scoring.__file__).read_bytes()


@pytest.mark.parametrize("name", ["forest", "own forest", "own forest in a pipeline"])
def test_a_forest_scores_to_the_last_digit(name, services):
    model, _, frames, _, results = services[name]
    assert_array_equal(results[0]["score"], model.predict_proba(frames[0])[:, 0])


def test_coefficients_give_the_score_by_hand(services):
    model, folder, *_ = services["logistic of the second label"]
    table = pd.read_csv(folder / "coefficients.csv", index_col="input")
    weights, row = table["coefficient"], applicants(240, 0).dropna().head(1)
    cells = row.iloc[0]
    terms = [weights[name] * float(str(cells[name])) for name in NUMBERS]
    terms += [weights[f"{name}_{cells[name]}"] for name in ("branch", "insured")]
    terms.append(weights[f"'{HOME}_{cells[HOME]}"])  # A spreadsheet would run the bare name.
    terms.append(weights["opened"] * (cells["opened"] - pd.Timestamp(0)) / pd.Timedelta(days=1))
    log_odds = weights["(intercept)"] + sum(terms)
    assert model.predict_proba(row)[0, 1] == pytest.approx(1 / (1 + np.exp(-log_odds)))
    assert table.loc[f"{DEBT}_missing", "column"] == DEBT


def test_made_up_rows_are_nobody_s_and_try_the_unusual(services):
    _, folder, *_ = services["own xgboost"]
    cases = json.loads((folder / "made_up_rows.json").read_text())
    rows = pd.DataFrame([case["row"] for case in cases])
    assert rows.merge(applicants(240, 0), on=["score", DEBT]).dropna(subset=DEBT).empty
    assert (rows.isna() | (rows == "")).any().all()
    assert "a new category" in set(rows[HOME])
    assert rows["score"].between(500, 850).sum() == rows["score"].count()
    assert {case["expected"]["decision"] for case in cases} == {"accepted", "refused"}
