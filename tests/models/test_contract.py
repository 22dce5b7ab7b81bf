"""What holds for every kind of model, against the same model fitted by hand."""

import json
import pickle
from types import SimpleNamespace

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from catboost import CatBoostClassifier
from fairlearn import metrics
from lightgbm import LGBMClassifier
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import recall_score, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from xgboost import XGBClassifier

import fairsift
from tests.models.lending import loans, parts, refitted_scores, select

pytestmark = pytest.mark.filterwarnings("ignore::fairsift.FairsiftWarning")

# Not the file's order, and without region, which the search may add.
CURRENT, SIGNS = ["debt", "area", "purpose", "score"], [1, 0, 0, -1]
TREES = {"n_estimators": 12, "max_depth": 3, "learning_rate": 0.3, "random_state": 5}
MODELS = {
    "lightgbm": lambda: LGBMClassifier(**TREES, monotone_constraints=SIGNS, n_jobs=1, verbose=-1),
    "xgboost": lambda: XGBClassifier(
        **TREES, monotone_constraints=tuple(SIGNS), enable_categorical=True, n_jobs=1
    ),
    "catboost": lambda: CatBoostClassifier(
        **TREES, cat_features=["purpose"], thread_count=1, verbose=0, allow_writing_files=False
    ),
    "histogram": lambda: HistGradientBoostingClassifier(
        max_iter=6, max_depth=3, learning_rate=0.4, monotonic_cst=SIGNS
    ),
    "pipeline": lambda: make_pipeline(
        make_column_transformer(
            (StandardScaler(), ["score", "debt", "area"]), (OneHotEncoder(), ["purpose"])
        ),
        LogisticRegression(),
    ),
    "one-hot": lambda: RandomForestClassifier(5, max_depth=4, random_state=5),
    "forest": lambda: "forest",
}


RUNS = [(name, True) for name in MODELS] + [(n, False) for n in ("lightgbm", "pipeline", "forest")]


@pytest.fixture(scope="module", params=RUNS, ids=str)
def run(request, tmp_path_factory):
    name, is_weighted = request.param
    table, folder = loans(), tmp_path_factory.mktemp("run")
    table.loc[::17, "purpose"] = None
    if name != "pipeline":
        table.loc[::13, "debt"] = np.nan
    settings = {"current": CURRENT, "out": folder, "save_model": folder / "model.joblib"}
    if is_weighted:
        table["w"] = 1 + np.arange(len(table)) % 3
        settings |= {"vary": ("columns", "weights"), "weight": "w", "accuracy_tolerance": 0.1}
    result = select(table, MODELS[name](), **settings, **{"trees": 10} if name == "forest" else {})
    train, test = parts(table, result)
    return SimpleNamespace(
        name=name,
        result=result,
        folder=folder,
        train=train,
        test=test,
        document=json.loads((folder / "result.json").read_text()),
        rows=pd.read_csv(folder / "holdout.csv", float_precision="round_trip"),
    )


def test_the_baseline_is_the_model_fitted_by_hand(run):
    if run.name in ("forest", "one-hot"):
        pytest.skip("By hand, it takes no text.")
    X = pd.concat([run.train, run.test])[CURRENT]
    if run.name == "catboost":
        X["purpose"] = X["purpose"].fillna("nan")
    elif run.name != "pipeline":
        X["purpose"] = X["purpose"].astype("category")
    keyword = "logisticregression__sample_weight" if run.name == "pipeline" else "sample_weight"
    model = MODELS[run.name]()
    model.fit(X.loc[run.train.index], run.train["default"], **{keyword: run.train.get("w")})
    scores = model.predict_proba(X.loc[run.test.index])[:, 0]
    auc = roc_auc_score(run.test["default"] == 0, scores, sample_weight=run.test.get("w"))
    reported = run.document["evidence"]["holdout"]["auc"]["baseline"]["value"]
    assert reported == pytest.approx(auc, abs=0.002)
    assert_allclose(run.rows["baseline_score"], scores, atol=1e-5)


@pytest.mark.parametrize("model", ["baseline", "selected"])
def test_fairlearn_gives_the_reports_figures(run, model):
    """Only the user's own weights are in holdout.csv, so training weights reach no measure."""
    rows, reported = run.rows, run.document["holdout"][model]
    assert_array_equal(rows.get("weight"), run.test.get("w"))
    pair = rows["outcome"], rows[f"{model}_decision"]
    weighted = {"sample_weight": rows.get("weight")}
    for name, measure in {
        "discrimination_score": metrics.demographic_parity_difference,
        "fpr_balance": metrics.false_positive_rate_difference,
        "fnr_balance": metrics.false_negative_rate_difference,
    }.items():
        gap = measure(*pair, sensitive_features=rows["sex"], **weighted)
        assert 1 - reported[name] == pytest.approx(gap)
    recalls = recall_score(*pair, average=None, **weighted)
    assert reported["gmean"] == pytest.approx(np.sqrt(recalls.prod()))
    auc = roc_auc_score(rows["outcome"], rows[f"{model}_score"], **weighted)
    assert run.document["evidence"]["holdout"]["auc"][model]["value"] == pytest.approx(auc)


def test_the_model_gives_the_held_out_scores(run):
    for model in run.result.model, joblib.load(run.folder / "model.joblib"):
        assert_allclose(model.predict_proba(run.test)[:, 0], run.rows["selected_score"])
        assert_array_equal(model.predict(run.test), 1 - run.rows["selected_decision"])
    stored = fairsift.load_result(run.folder).holdout_scores()
    pd.testing.assert_frame_equal(stored, run.result.holdout_scores())


def test_the_record_is_enough_to_fit_it_again(run):
    if run.name == "forest":
        pytest.skip("It takes fairsift to fit.")
    record = run.document["model"]
    scores = refitted_scores(record, run.train, run.test)
    assert_allclose(scores, run.rows["selected_score"], atol=1e-6)
    assert_array_equal(scores > record["cutoff"], run.rows["selected_decision"])
    for place, entry in enumerate(run.document["evidence"]["frontier"]):
        given = run.result.frontier_model(place).predict_proba(run.test)[:, 0]
        assert_allclose(refitted_scores(entry["model"], run.train, run.test), given, atol=1e-6)


def test_training_weights_are_tried_only_on_request(run):
    tried = pd.read_csv(run.folder / "subsets.csv")
    assert tried["weights"].notna().any() == ("w" in run.train)


def test_a_row_always_gets_the_same_decision(run):
    model, rows = run.result.model, run.test.copy()
    rows.iloc[0, rows.columns.get_indexer(["purpose", "region"])] = "never seen"
    expected = pd.Series(model.predict(rows), rows.index)
    shuffled = rows.sample(frac=1, random_state=0).iloc[:, ::-1]
    assert_array_equal(model.predict(shuffled), expected[shuffled.index])
    for label in rows.index[0], *rows.index[rows.isna().any(axis=1)][:4]:
        assert model.predict(rows.loc[[label]]) == [expected[label]]
    swapped = rows.assign(sex=rows["sex"].map({"F": "M", "M": "F"}))
    for same in swapped, rows[run.result.selected], pl.from_pandas(rows):
        assert_array_equal(model.predict(same), expected)


def test_the_pickle_holds_no_training_row(run):
    saved = pickle.dumps(run.result.model)
    for name in "score", "debt", "area":
        assert run.train[name].to_numpy(np.float64)[1:5].tobytes() not in saved
