"""`select --model`: the baseline is the user's very model, and a drop-in replacement comes back."""

import pickle

import catboost
import joblib
import lightgbm
import numpy as np
import pytest
import xgboost
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.neighbors import KNeighborsClassifier

import fairsift
from tests.champion.applications import (
    CUTOFF,
    DEFAULTED,
    EARLIER,
    LATER,
    MODELS,
    NUMBERS,
    ROLES,
    gap,
    lightgbm_classifier,
    of_numbers,
    probabilities,
    select,
)
from tests.support.command import run_command

pytestmark = pytest.mark.filterwarnings("ignore::fairsift.FairsiftWarning")
FLAGS = ["--target", "repaid", "--favourable", "yes", "--sensitive", "sex", "--seed", 0]


@pytest.mark.parametrize("vary", ["influence", "retune"])
@pytest.mark.parametrize("name", MODELS)
def test_the_baseline_is_the_model_and_its_replacement_decides_at_the_same_cutoff(name, vary):
    model = MODELS[name]()
    before = probabilities(model, LATER)
    result = select(model, vary=vary)
    scores, replacement = result.holdout_scores(), result.model.estimator_
    rows = LATER.loc[scores["row"]]
    np.testing.assert_allclose(scores["baseline_score"], before[scores["row"]], atol=1e-6)
    assert np.array_equal(probabilities(model, LATER), before)
    assert type(replacement) is type(model)
    assert result.model.cutoff_ == CUTOFF
    assert np.array_equal(probabilities(replacement, rows) > CUTOFF, scores["selected_decision"])
    assert np.array_equal(result.model.predict(rows) == "yes", scores["selected_decision"])
    assert gap(scores, "selected") < 0.8 * gap(scores, "baseline")
    volumes = scores[["selected_decision", "baseline_decision"]].mean()
    assert np.ptp(volumes) < 0.02
    assert "branch" in result.to_dict()["excluded"]


@pytest.mark.parametrize(
    ("name", "file", "save", "load"),
    [
        ("LightGBM's booster", "m.txt", "save_model", lambda p: lightgbm.Booster(model_file=p)),
        ("XGBoost's booster", "m.json", "save_model", lambda p: xgboost.Booster(model_file=p)),
        ("XGBoost's booster", "m.ubj", "save_model", lambda p: xgboost.Booster(model_file=p)),
        ("CatBoost", "m.cbm", "save_model", lambda p: catboost.CatBoostClassifier().load_model(p)),
        ("pipeline", "m.joblib", joblib.dump, joblib.load),
        (
            "LightGBM",
            "m.pkl",
            lambda m, p: p.write_bytes(pickle.dumps(m)),
            lambda p: pickle.loads(p.read_bytes()),
        ),
    ],
)
def test_a_file_comes_back_in_its_own_format(tmp_path, name, file, save, load):
    model, path, saved = MODELS[name](), tmp_path / file, tmp_path / f"new-{file}"
    getattr(model, save)(str(path)) if isinstance(save, str) else save(model, path)
    LATER.to_csv(data := tmp_path / "rows.csv", index=False)
    flags = (
        "--model",
        path,
        "--unseen",
        "--cutoff",
        CUTOFF,
        "--vary",
        "retune",
        "--save-model",
        saved,
    )
    assert run_command("select", data, *FLAGS, *flags, "--out", tmp_path / "run").printed
    result = fairsift.load_result(tmp_path / "run")
    scores = result.holdout_scores()
    rows = LATER.iloc[np.asarray(scores["row"])]
    np.testing.assert_allclose(scores["baseline_score"], probabilities(model, rows), atol=1e-6)
    assert np.array_equal(probabilities(load(saved), rows) > CUTOFF, scores["selected_decision"])
    assert result.to_dict()["model"]["retuned"]["values"] > 0
    assert np.array_equal(result.model.predict(rows) == "yes", scores["selected_decision"])
    assert f"({file}), exactly as it was given" in result.to_html()


def test_without_a_cutoff_the_models_own_predict_gives_the_decisions():
    plain = of_numbers(LogisticRegression())
    for model in plain, of_numbers(FixedThresholdClassifier(LogisticRegression(), threshold=0.7)):
        result = select(model, cutoff=None)
        scores = result.holdout_scores()
        rows = LATER.loc[scores["row"], NUMBERS]
        assert result.to_dict()["model"]["influence"]
        for name, each in ("baseline", model), ("selected", result.model.estimator_):
            assert np.array_equal(each.predict(rows) == "yes", scores[f"{name}_decision"])
        assert np.ptp(scores[["selected_decision", "baseline_decision"]].mean()) < 0.02


def test_at_an_approval_rate_both_models_share_one_cutoff():
    model = lightgbm_classifier()
    result = select(model, cutoff=None, approval_rate=0.4, vary="retune")
    scores = result.holdout_scores()
    for name in "baseline", "selected":
        assert scores[f"{name}_decision"].mean() == pytest.approx(0.4, abs=0.03)
        assert np.array_equal(
            scores[f"{name}_score"] > result.model.cutoff_, scores[f"{name}_decision"]
        )


def test_a_model_of_unnamed_columns_takes_their_order_from_current():
    model = LogisticRegression().fit(EARLIER[NUMBERS].to_numpy(), DEFAULTED)
    with pytest.raises(fairsift.InputError, match="3 columns without names"):
        select(model)
    scores = select(model, current=NUMBERS).holdout_scores()
    own = model.predict_proba(LATER.loc[scores["row"], NUMBERS].to_numpy())[:, 0]
    np.testing.assert_allclose(scores["baseline_score"], own)


def test_a_model_that_says_nothing_about_the_outcome_is_asked_about():
    noise = LogisticRegression().fit(EARLIER[["branch"]], DEFAULTED)
    with pytest.raises(fairsift.InputError, match="does not say which outcome"):
        select(noise)
    assert select(noise, lower_is_better=True, cutoff=None).outcome == "no_reliable_change"


@pytest.mark.parametrize(
    ("model", "given", "message"),
    [
        (lightgbm_classifier, {"unseen": False}, "--test .* --unseen"),
        (lightgbm_classifier, {"vary": "columns"}, "needs a refit.*--learner"),
        (lightgbm_classifier, {"vary": "retune,weights"}, "needs a refit"),
        (lightgbm_classifier, {"learner": "logistic"}, "takes no --learner"),
        (lightgbm_classifier, {"exclude": "income"}, "cannot be excluded"),
        (lightgbm_classifier, {"table": LATER.drop(columns="debt")}, "needs 'debt'"),
        (lightgbm_classifier, {"sensitive": "home"}, "--keep-sensitive"),
        (LogisticRegression, {}, "not been fitted"),
        (lambda: of_numbers(KNeighborsClassifier()), {}, "neither trees nor coefficients"),
        (lambda: __file__ + "x", {}, "Cannot read"),
        (
            lambda: lightgbm.LGBMRegressor(verbose=-1).fit(EARLIER[NUMBERS], DEFAULTED),
            {},
            "classifier",
        ),
    ],
)
def test_what_cannot_work_is_refused_before_a_folder_is_made(tmp_path, model, given, message):
    with pytest.raises(fairsift.InputError, match=message):
        select(model(), **given, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_folder_resumes_with_the_same_model_and_refuses_another(tmp_path):
    path, given = tmp_path / "model.joblib", {"vary": "influence,retune", "out": tmp_path / "run"}
    joblib.dump(lightgbm_classifier(), path)
    first = select(path, **given).to_dict()
    assert select(path, **given | {"jobs": 2, "time_limit": 0}).to_dict() == first
    joblib.dump(lightgbm_classifier(learning_rate=0.2), path)
    with pytest.raises(fairsift.InputError, match="different problem"):
        select(path, **given)


def test_the_first_sheet_records_which_rows_the_model_never_saw():
    page = select(lightgbm_classifier(), EARLIER, test=LATER, unseen=False).to_html()
    assert "states that it was not trained on the held-out rows" in page


@pytest.mark.parametrize("library", ["lightgbm", "xgboost", "catboost"])
def test_a_fitted_learner_is_refitted_at_the_size_at_which_it_stopped(library):
    X, watched = EARLIER[NUMBERS], [(EARLIER[NUMBERS][2400:], DEFAULTED[2400:])]
    learner = {
        "lightgbm": lightgbm.LGBMClassifier(n_estimators=500, early_stopping_round=5, verbose=-1),
        "xgboost": xgboost.XGBClassifier(n_estimators=500, early_stopping_rounds=5),
        "catboost": catboost.CatBoostClassifier(
            500, 0.3, early_stopping_rounds=5, allow_writing_files=False
        ),
    }[library]
    quiet = {} if library == "lightgbm" else {"verbose": False}
    learner.fit(X[:2400], DEFAULTED[:2400], eval_set=watched, **quiet)
    table = LATER[[*NUMBERS, "sex"]].assign(repaid=(LATER["repaid"] == "no") * 1)
    result = fairsift.select(
        table, **ROLES | {"favourable": 0}, learner=learner, cutoff=0.5, require=NUMBERS
    )
    found, scores = result.to_dict(), result.holdout_scores()
    refitted, settings = found["evidence"]["fitted_learner"], found["model"]["settings"]
    assert refitted["trees"] == settings.get("n_estimators", settings.get("iterations")) < 100
    own = learner.predict_proba(table.loc[scores["row"], NUMBERS])[:, 0] > 0.5
    assert refitted["changed_decisions"] == (own != scores["baseline_decision"]).sum() > 0
    assert "A refit of the model that was given" in result.to_html()
    assert any("--model" in each["message"] for each in found["warnings"])
