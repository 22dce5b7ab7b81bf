"""`select --amount`, and what is done with its model afterwards."""

import json
import re
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble, linear_model
from sklearn.base import is_regressor
from sklearn.metrics import d2_tweedie_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

import fairsift
from tests.support.command import run_command

INPUTS = ["risk", "area", "noise"]
ROLES = {"target": "cost", "amount": True, "sensitive": "sex", "exposure": "years"}
ROLES |= {"lower_is_better": True, "seed": 0, "jobs": 1}


def book(n, seed):
    """Policies in which `area` gives the sex away, and says a little about the cost."""
    rng = np.random.default_rng(seed)
    is_male, risk, years = rng.random(n) < 0.5, rng.normal(size=n), rng.uniform(0.5, 1.5, n)
    area = 2 * is_male + rng.normal(size=n) / 2
    cost = rng.gamma(20, 5 * years * np.exp(0.4 * risk + 0.09 * area))
    columns = {"risk": risk, "area": area, "noise": rng.normal(size=n), "years": years}
    return pd.DataFrame(columns | {"sex": np.where(is_male, "M", "F"), "cost": cost})


def regressor(name):
    if name in ("lightgbm", "xgboost", "catboost"):
        library = pytest.importorskip(name)
    if name == "lightgbm":
        settings = {"objective": "tweedie", "tweedie_variance_power": 1.3, "num_leaves": 8}
        return library.LGBMRegressor(n_estimators=60, verbose=-1, n_jobs=1, **settings)
    if name == "xgboost":
        return library.XGBRegressor(objective="reg:gamma", n_estimators=30, max_depth=3, n_jobs=1)
    if name == "catboost":
        quiet = {"verbose": False, "allow_writing_files": False, "thread_count": 1}
        return library.CatBoostRegressor(
            60, 0.1, 3, loss_function="Tweedie:variance_power=1.5", **quiet
        )
    return {
        "histogram": ensemble.HistGradientBoostingRegressor(
            loss="poisson", max_iter=40, max_depth=3
        ),
        "boosting": ensemble.GradientBoostingRegressor(n_estimators=40),
        "forest": ensemble.RandomForestRegressor(10, min_samples_leaf=20, random_state=0),
        "tree": DecisionTreeRegressor(max_depth=6, random_state=0),
        "ridge": linear_model.Ridge(),
        "glm": make_pipeline(StandardScaler(), linear_model.GammaRegressor(alpha=0)),
    }[name]


POWERS = {"lightgbm": 1.3, "xgboost": 2, "catboost": 1.5, "histogram": 1, "glm": 2}
MODELS = [*POWERS, "boosting", "forest", "tree", "ridge"]


def fitted(name):
    rows = book(3_000, 1)
    return regressor(name).fit(rows[INPUTS], rows.cost / rows.years)


def gap_of(amounts, rows):
    centred = amounts - np.average(amounts, weights=rows.years)
    means = [np.average(centred, weights=rows.years * (rows.sex == sex)) for sex in "MF"]
    return abs(means[0] - means[1]) / np.sqrt(np.average(centred**2, weights=rows.years))


@pytest.fixture(scope="module")
def rows():
    return book(4_000, 2)


@pytest.fixture(scope="module")
def later():
    return book(3_000, 3)


@pytest.fixture(scope="module")
def run(rows, tmp_path_factory):
    folder = tmp_path_factory.mktemp("amounts")
    rows.to_csv(folder / "book.csv", index=False)
    roles = [
        "--target",
        "cost",
        "--amount",
        "--lower-is-better",
        "--exposure",
        "years",
        "--sensitive",
        "sex",
    ]
    search = ["--loss", "gamma", "--vary", "columns,influence", "--trees", "30", "--seed", "0"]
    ran = run_command("select", folder / "book.csv", *roles, *search, "--out", folder / "run")
    assert ran.status == 0, ran.err
    return folder / "run", ran


@pytest.mark.parametrize(
    ("name", "lever"), [*((n, "retune") for n in MODELS), *((n, "influence") for n in MODELS)]
)
def test_a_fitted_regressor_comes_back_with_a_smaller_gap_and_the_same_total(
    name, lever, rows, later, tmp_path
):
    model = fitted(name)
    before = model.predict(later[INPUTS])
    result = fairsift.select(rows, **ROLES, model=model, test=later, vary=lever)
    after = result.model.predict(later)
    summary = result.to_dict()["evidence"]["holdout"]["summary"]

    assert result.outcome == "improved", result.text
    assert gap_of(after, later) < 0.75 * gap_of(before, later)
    assert after @ later.years == pytest.approx(before @ later.years, rel=0.01)
    assert np.array_equal(model.predict(later[INPUTS]), before)
    assert type(result.model.estimator_) is type(model)
    assert result.model.estimator_.predict(later[INPUTS]) == pytest.approx(after)
    for side, amounts in ("baseline", before), ("selected", after):
        explained = d2_tweedie_score(
            later.cost / later.years, amounts, sample_weight=later.years, power=POWERS.get(name, 0)
        )
        assert summary["explained"][side]["value"] == pytest.approx(explained, abs=1e-5)
        assert summary["standardised_gap"][side]["value"] == pytest.approx(
            gap_of(amounts, later), abs=1e-5
        )
    if lever == "retune":
        result.export(tmp_path / "service")
        served = runpy.run_path(str(tmp_path / "service" / "score.py"))["score"](later)
        assert "decision" not in served
        assert served["score"].to_numpy() == pytest.approx(after, rel=1e-5)
        if "reason_1" in served:
            assert served["reason_1"].equals(result.model.reasons(later)["reason_1"])


@pytest.mark.parametrize(
    ("name", "file"), [("lightgbm", "m.txt"), ("xgboost", "m.json"), ("catboost", "m.cbm")]
)
def test_a_boosters_own_file_gives_the_same_answer_and_comes_back(
    name, file, rows, later, tmp_path
):
    model, saved = fitted(name), tmp_path / f"new-{file}"
    getattr(model, "booster_", model).save_model(str(tmp_path / file))
    given = ROLES | {"test": later}
    result = fairsift.select(rows, **given, model=tmp_path / file, save_model=saved)
    amounts = result.model.predict(later)
    assert amounts == pytest.approx(
        fairsift.select(rows, **given, model=model).model.predict(later)
    )
    assert result.to_dict()["power"] == POWERS[name]
    again = fairsift.select(rows, **given, model=saved).holdout_scores()
    assert again["baseline_score"].to_numpy() == pytest.approx(amounts)


@pytest.mark.parametrize("learner", [None, "lightgbm", "xgboost", "catboost", "sklearn-forest"])
def test_a_refit_drops_the_proxy_and_keeps_the_total(learner, rows, later):
    given = ROLES | {"learner": learner, "loss": "poisson", "test": later}
    given["trees"] = 200 if learner == "catboost" else 40
    result = fairsift.select(rows, **given, accuracy_tolerance=0.1)
    assert result.dropped == ["area"]
    assert result.to_dict()["evidence"]["holdout"]["total_ratio"] == pytest.approx(1, abs=0.01)


def test_a_limit_on_the_columns_holds(rows):
    result = fairsift.select(rows, **ROLES, learner=regressor("glm"), max_features=1)
    assert result.selected == ["risk"]


def test_estimated_groups_weights_and_unknown_outcomes_work_together(rows):
    rng = np.random.default_rng(0)
    male = np.where(rows.sex == "M", 0.9, 0.1)
    data = rows.drop(columns="sex").assign(m=male, f=1 - male, w=rng.uniform(1, 2, len(rows)))
    data.loc[::10, "cost"] = np.nan
    roles = ROLES | {"sensitive": (), "sensitive_probabilities": {"sex": {"M": "m", "F": "f"}}}
    result = fairsift.select(
        data,
        **roles,
        weight="w",
        model=fitted("glm"),
        unseen=True,
        vary="retune",
        focus={"sex": "M"},
    )
    assert result.outcome == "improved"
    assert "were used in tuning" in result.text


@pytest.mark.parametrize("lower_is_better", [True, False])
def test_reasons_are_the_columns_that_worsen_an_amount_against_the_average(lower_is_better, rows):
    roles = ROLES | {"lower_is_better": lower_is_better}
    model = fairsift.select(rows, **roles, model=fitted("glm"), unseen=True).model
    people = pd.DataFrame({"risk": [2.0, -2.0], "area": 1.0, "noise": 0.0})
    blamed = (model.reasons(people)["reason_1"] == "risk").tolist()
    assert blamed == [lower_is_better, not lower_is_better]
    assert is_regressor(model)
    assert not hasattr(model, "predict_proba")


def test_the_pages_and_the_terminal_speak_of_amounts(run, later, words_of_decisions):
    folder, ran = run
    later.to_csv(folder.parent / "later.csv", index=False)
    checked = run_command(
        "check", folder, folder.parent / "later.csv", "--out", folder.parent / "q"
    )
    assert checked.status == 0, checked.err
    for place, said in (folder, ran), (folder.parent / "q", checked):
        page = re.sub(r"(?s)<style.*?</style>", "", (place / "report.html").read_text())
        assert "more than 5%" in page
        assert "Improved" in said.out
        assert not words_of_decisions(page.replace("cutoff = prior", "") + said.out + said.err)
        assert fairsift.load_result(place).to_dict() == json.loads(
            (place / "result.json").read_text()
        )


def test_predict_gives_the_amounts_of_the_stored_model(run, later, tmp_path):
    later.to_csv(tmp_path / "new.csv", index=False)
    words = "predict", run[0], tmp_path / "new.csv", "--out", tmp_path / "out.csv"
    assert run_command(*words, "--reasons", 2).status == 0
    written, result = pd.read_csv(tmp_path / "out.csv"), fairsift.load_result(run[0])
    assert list(written) == ["score", "reason_1", "reason_2"]
    assert written["score"].to_numpy() == pytest.approx(result.model.predict(later))
    assert list(result.holdout_scores())[-2:] == ["baseline_score", "selected_score"]
    assert "has no cut-off" in run_command(*words, "--approval-rate", 0.5).err


def test_a_check_sees_a_fall_in_accuracy_and_needs_no_outcomes(run, later):
    result = fairsift.load_result(run[0])
    shuffled = later.assign(cost=later.cost.sample(frac=1, random_state=0).to_numpy())
    assert result.check(shuffled).text.startswith("Accuracy fell")
    assert result.check(later.drop(columns="cost")).text.startswith(
        "Gap narrowed, accuracy unknown"
    )


def test_a_run_resumes_and_another_outcome_does_not_reuse_its_scores(rows, tmp_path):
    given = ROLES | {"learner": regressor("glm"), "vary": "retune", "out": tmp_path}
    first = fairsift.select(rows, **given)
    assert fairsift.select(rows, **given).to_dict() == first.to_dict()
    with pytest.raises(fairsift.InputError):
        fairsift.select(rows, **given, loss="poisson")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"vary": "weights"}, "has no two outcomes"),
        ({"learner": "forest"}, "is a classifier"),
        ({"strategy": "lgaffs"}, "measures of decisions"),
        ({"cutoff": 0.5}, "--cutoff is for decisions"),
        ({"approval_rate": 0.5}, "--approval-rate is for decisions"),
        ({"learner": linear_model.LogisticRegression()}, "predicts no amount"),
        ({"learner": KNeighborsRegressor(), "exposure": None}, "must keep the total"),
        ({"amount": False, "exposure": None, "lower_is_better": False}, "--amount"),
        (
            {
                "amount": False,
                "exposure": None,
                "lower_is_better": False,
                "favourable": "<=100",
                "learner": linear_model.Ridge(),
            },
            "give select --amount",
        ),
    ],
)
def test_what_amounts_cannot_take_is_refused_with_the_reason(settings, message, rows):
    with pytest.raises(fairsift.InputError, match=message):
        fairsift.select(rows[:500], **ROLES | settings)


def test_a_stored_run_opens_and_its_model_gives_the_amounts_that_it_gave():
    result = fairsift.load_result(Path(__file__).parents[1] / "samples" / "amounts-v2")
    held_out = result.holdout_scores()
    amounts = result.model.predict(book(700, 2).round(3).iloc[held_out["row"]])
    assert amounts == pytest.approx(held_out["selected_score"].to_numpy())
    assert "Outcome ratio" in result.to_html()


def test_the_default_learner_makes_no_wild_rates_from_rare_claims():
    rng, rows = np.random.default_rng(0), book(8_000, 4)
    rows["years"] = rng.exponential(size=len(rows)) + 0.003
    rows["cost"] = rng.poisson(0.02 * rows["years"] * np.exp(0.5 * rows["risk"]))
    result = fairsift.select(rows, **ROLES, loss="poisson", vary="influence")
    assert result.holdout_scores()["baseline_score"].max() < 0.5
