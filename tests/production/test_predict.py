"""Scores, contributions and reasons, against each library's own and a calculation by hand."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logit
from sklearn.base import clone
from sklearn.naive_bayes import GaussianNB

import fairsift
from tests.production.loans import COLUMNS, loans, whole_model
from tests.support.command import run_command
from tests.support.internals import delivery, predict

REASONS = ["reason_1", "reason_2", "reason_3", "reason_4"]


def written(run, *more, data="later.csv"):
    assert run_command("predict", run, data, "--out", "out.csv", *more).printed
    return pd.read_csv("out.csv", dtype=str, keep_default_na=False)


@pytest.mark.parametrize("favourable", ["yes", "no"])
@pytest.mark.parametrize(
    ("settings", "scale", "is_exact"),
    [
        ({"learner": "logistic"}, "log-odds", True),
        ({"learner": "lightgbm", "trees": 8, "coding": "one-hot"}, "log-odds", True),
        ({"learner": "forest", "trees": 5, "leaf_size": 10}, "probability", True),
        ({"learner": GaussianNB()}, "probability", False),
    ],
    ids=["logistic", "lightgbm", "forest", "other"],
)
def test_contributions_add_up_to_the_score(settings, scale, is_exact, favourable):
    model = whole_model(loans(200), **settings, favourable=favourable).model
    model, rows = pickle.loads(pickle.dumps(model)), loans(30, seed=1).set_index("id")
    found = model.contributions(rows)
    assert (list(found.columns), list(found.index)) == (COLUMNS, list(rows.index))
    assert (found.attrs["scale"], found.attrs["is_exact"]) == (scale, is_exact)
    scores = model.predict_proba(rows)[:, list(model.classes_).index(favourable)]
    wanted = logit(scores) if scale == "log-odds" else scores
    assert_allclose(found.attrs["base"] + found.sum(axis=1), wanted, atol=1e-6)
    if not is_exact:
        with pytest.warns(fairsift.FairsiftWarning, match="estimates"):
            model.reasons(rows)


def test_a_very_large_forest_gets_estimates_that_add_up(monkeypatch):
    monkeypatch.setattr(delivery, "_MOST_NODES", 10)
    model, rows = whole_model(loans(200), learner="forest", trees=5).model, loans(30, seed=1)
    found = pickle.loads(pickle.dumps(model)).contributions(rows)
    assert not found.attrs["is_exact"]
    assert_allclose(found.attrs["base"] + found.sum(axis=1), model.predict_proba(rows)[:, 1])


def test_reasons_are_the_shortfalls_below_the_rows_that_just_pass():
    train, rows = loans(400), loans(200, seed=1)
    model = whole_model(train, test=rows, learner="lightgbm", trees=10).model

    def own(frame):
        frame = frame[COLUMNS].astype({"purpose": pd.CategoricalDtype(["car", "home", "study"])})
        return model.estimator_.predict(frame, pred_contrib=True)[:, :-1]

    assert_allclose(model.contributions(rows), own(rows), atol=1e-9)
    passing = train.assign(score=model.predict_proba(train)[:, 1])[model.predict(train) == "yes"]
    reference = own(passing.nsmallest(len(passing) // 10, "score")).mean(axis=0)
    found = model.reasons(rows, n=3).to_numpy()
    for reasons, label, parts in zip(found, model.predict(rows), own(rows), strict=True):
        worst = [COLUMNS[c] for c in np.argsort(parts - reference) if parts[c] < reference[c]]
        assert [each for each in reasons if pd.notna(each)] == (worst[:3] if label == "no" else [])


def test_predict_writes_what_the_model_gives_in_any_batch(run, later, monkeypatch):
    model = fairsift.load_result(run).model
    found = written(run, "--carry", "id")
    assert list(found.columns) == ["id", "score", "decision", *REASONS]
    assert_array_equal(found["id"], later["id"])
    assert_allclose(found["score"].astype(float), model.predict_proba(later)[:, 1])
    assert_array_equal(found["decision"], model.predict(later))
    assert_array_equal(found[REASONS], model.reasons(later).fillna(""))
    assert_array_equal(found["reason_1"] == "", found["decision"] == "yes")
    assert isinstance(
        model.reasons(pl.from_pandas(later[COLUMNS[:3]]).with_columns(purpose=None)), pl.DataFrame
    )

    monkeypatch.setattr(predict, "_ROWS_AT_ONCE", 64)
    assert_array_equal(written(run, "--jobs", 2)[REASONS], found[REASONS])
    refused = found.index[found["decision"] == "no"][0]
    later.loc[[refused], COLUMNS[::-1]].to_csv("one.csv", index=False)
    assert_array_equal(written(run, data="one.csv")[REASONS], found.loc[[refused], REASONS])


def test_predict_takes_an_entry_of_the_frontier(run, later):
    more = "--alternative", 1, "--reasons", 0, "--json"
    told = run_command("predict", run, "later.csv", "--out", "out.parquet", *more).document
    found, model = pl.read_parquet("out.parquet"), fairsift.load_result(run).frontier_model(1)
    assert found.columns == told["columns"] == ["score", "decision"]
    assert_allclose(found["score"], model.predict_proba(later)[:, 1])
    assert (told["rows"], told["approved"]) == (700, (found["decision"] == "yes").sum())


def test_columns_that_share_a_wording_are_added_up_and_text_stays_text(later):
    model = whole_model(out="run").model
    Path("words.csv").write_text("column,reason\nincome,=Means\nDEBT,=Means\nunused,Other\n")
    later.assign(id="@cmd", odd="01/02/2020").to_csv("later.csv", index=False)
    found = written("run", "--reason-names", "words.csv", "--carry", "id", "--reasons", 1)
    assert set(found["id"]) == {"'@cmd"}
    shortfalls = pd.Series(model._explanation["reference"]) - model.contributions(later)
    shortfalls["'=Means"] = shortfalls.pop("income") + shortfalls.pop("debt")
    is_refused = found["decision"] == "no"
    assert_array_equal(found["reason_1"][is_refused], shortfalls.idxmax(axis=1)[is_refused])


def test_a_file_is_read_as_the_runs_own_was(later):
    loans().fillna({"debt": -99}).to_csv("loans.csv", index=False)
    model = whole_model("loans.csv", out="run", missing="-99").model
    later.fillna({"debt": -99}).to_csv("later.csv", index=False)
    assert_allclose(written("run")["score"].astype(float), model.predict_proba(later)[:, 1])


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (("few.csv", "--out", "out.csv"), "lack the column 'income'"),
        (("later.csv", "--out", "later.csv"), "also an input"),
        (("later.csv", "--out", "out.txt"), "should end in"),
        (("later.csv", "--out", "out.csv", "--carry", "di"), "no column 'di'"),
        (("later.csv", "--out", "out.csv", "--carry", "score"), "its own column"),
        (("later.csv", "--out", "out.csv", "--reason-names", "few.csv"), "'column' and 'reason'"),
        (("later.csv", "--out", "out.csv", "--alternative", -1), "no alternative -1"),
    ],
)
def test_bad_input_is_refused(run, later, more, message):
    later.drop(columns="income").to_csv("few.csv", index=False)
    ran = run_command("predict", run, *more)
    assert (ran.status, message in ran.err, Path("out.csv").exists()) == (2, True, False)


def test_a_refit_gets_its_factors_back():
    train = loans(1000)[[*COLUMNS[:3], "id", "old", "group", "repaid"]].dropna()
    rows = loans(300, seed=1).dropna()
    result = fairsift.select(
        train,
        test=rows,
        target="repaid",
        favourable="yes",
        sensitive="group",
        exclude=["id", "old"],
        learner="lightgbm",
        trees=10,
        vary="influence",
        accuracy_tolerance=0.1,
        seed=0,
        jobs=1,
    )
    model, X = result.model, train[list(result.model.feature_names_in_)]
    assert model.influence_ == result.to_dict()["model"]["influence"] != {}
    refitted = clone(model.estimator_).fit(X, train["repaid"])
    wanted = model.estimator_.predict_proba(rows[X.columns])
    assert not np.allclose(refitted.predict_proba(rows[X.columns]), wanted)
    assert_allclose(model.with_influence(refitted, X).predict_proba(rows[X.columns]), wanted)
