"""The guided search, through public names: influence, foreseen weights and their costs."""

import json

import lightgbm
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fairsift

pytestmark = pytest.mark.filterwarnings("ignore::fairsift.FairsiftWarning")

COLUMNS = ["skill", "area", "branch", "noise"]


def applicants(rows=4_000, seed=0, markdown=1.5):
    """`area` bears on the outcome too much to be dropped, and is lower for women."""
    rng = np.random.default_rng(seed)
    skill, area, branch, noise = rng.standard_normal((4, rows))
    sex = rng.choice(["F", "M"], rows)
    area, branch = area - markdown * (sex == "F"), branch - markdown / 3 * (sex == "F")
    hired = 2 * skill + 0.7 * area + 0.3 * branch + rng.logistic(size=rows) > -0.5
    numbers = dict(zip(COLUMNS, (skill, area, branch, noise), strict=True))
    return pd.DataFrame(numbers | {"sex": sex, "hired": np.where(hired, "yes", "no")})


def select(table, **given):
    usual = {"target": "hired", "favourable": "yes", "sensitive": "sex", "learner": "logistic"}
    return fairsift.select(table, **usual | {"vary": "influence", "seed": 0, "jobs": 1} | given)


def gap(rows, model, by="sex"):
    return np.ptp(rows.groupby(by)[f"{model}_decision"].mean())


def records(result):
    found = result.to_dict()
    return [found["model"], *(entry["model"] for entry in found["evidence"]["frontier"])]


@pytest.fixture(scope="module")
def table():
    return applicants()


@pytest.mark.parametrize(
    "given",
    [
        {"learner": "forest", "trees": 15},
        {"learner": lightgbm.LGBMClassifier(n_estimators=25, num_leaves=7)},
        {"learner": RandomForestClassifier(10, max_depth=6)},
        {"learner": make_pipeline(StandardScaler(), LogisticRegression()), "favourable": "no"},
    ],
    ids=["forest", "lightgbm", "sklearn-forest", "the first label is favourable"],
)
def test_a_column_counts_for_less_and_the_delivered_model_is_the_judged_one(table, given):
    result = select(table, accuracy_tolerance=0.02, **given)
    rows, factors = result.holdout_scores(), result.to_dict()["model"]["influence"]
    assert factors["area"] < 1
    assert result.dropped == []
    assert gap(rows, "selected") < 0.85 * gap(rows, "baseline")
    held_out, favourable = table.loc[rows["row"]], given.get("favourable", "yes")
    assert np.array_equal(result.model.predict(held_out) == favourable, rows["selected_decision"])
    assert 0 <= rows["selected_score"].min() <= rows["selected_score"].max() <= 1
    points = {json.dumps(record["influence"]) for record in records(result)[1:]}
    assert len(points) >= 3


def test_the_factors_multiply_the_coefficients_of_the_users_own_class(table):
    result = select(table, learner=LogisticRegression())
    train, scaled = table.drop(result.holdout_scores()["row"]), result.model.estimator_
    factors = result.to_dict()["model"]["influence"]
    refitted = clone(scaled).fit(train[COLUMNS], train["hired"])
    assert type(scaled) is LogisticRegression
    assert factors
    np.testing.assert_allclose(
        scaled.coef_[0], refitted.coef_[0] * [factors.get(c, 1) for c in COLUMNS]
    )


def test_columns_that_move_together_share_a_factor_and_a_required_one_keeps_its_own(table):
    for record in records(select(table, together=[["area", "branch"]], accuracy_tolerance=0.03)):
        assert record["influence"]["area"] == record["influence"]["branch"]
    required = records(select(table, vary="columns,influence", require="area"))
    assert any(record["influence"] or record["removed"] for record in required)
    assert all("area" not in [*record["influence"], *record["removed"]] for record in required)


def test_a_monotone_model_stays_monotone_in_every_column(table):
    signs = [1, 1, 1, 0]
    learner = lightgbm.LGBMClassifier(n_estimators=25, num_leaves=7, monotone_constraints=signs)
    result = select(table, learner=learner, accuracy_tolerance=0.02)
    assert result.to_dict()["model"]["influence"]
    rows, sweep = table[:60], np.linspace(-4, 4, 25)
    for column in COLUMNS[:3]:
        swept = rows.loc[rows.index.repeat(len(sweep))].assign(
            **{column: np.tile(sweep, len(rows))}
        )
        scores = result.model.predict_proba(swept)[:, 1].reshape(len(rows), -1)
        assert np.diff(scores).min() >= -1e-12


@pytest.mark.parametrize(
    ("learner", "reason"),
    [
        (KNeighborsClassifier(), "neither trees nor coefficients"),
        (make_pipeline(PCA(3), LogisticRegression()), "PCA"),
    ],
)
def test_a_model_that_cannot_be_opened_is_refused_before_any_folder_is_made(
    table, tmp_path, learner, reason
):
    with pytest.raises(fairsift.InputError, match=reason):
        select(table, learner=learner, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_weights_and_columns_are_foreseen_for_a_closed_model(table):
    rows = select(table, learner=GaussianNB(), vary="columns,weights").holdout_scores()
    assert gap(rows, "selected") < 0.85 * gap(rows, "baseline")


class Counted(LogisticRegression):
    fits = 0

    def fit(self, X, y, sample_weight=None):
        Counted.fits += 1
        return super().fit(X, y, sample_weight)


@pytest.mark.parametrize(
    ("given", "most"),
    [
        ({"vary": "influence"}, 8),
        ({"vary": "influence,weights"}, 25),
        ({"vary": "columns,influence,weights"}, 50),
        # Three candidates on three folds, the answer, and up to four trial fits.
        ({"vary": "columns,weights", "population_size": 2, "generations": 1}, 14),
    ],
)
def test_a_search_takes_tens_of_fits(table, given, most):
    Counted.fits = 0
    search = fairsift.AlternativeSearchCV(
        Counted(), pos_label="yes", random_state=0, n_jobs=1, **given
    )
    search.fit(table[COLUMNS], table["hired"], sensitive_features=table["sex"])
    assert len(search.cv_results_["params"]) > 2
    assert Counted.fits <= most


def test_a_larger_budget_that_needs_no_new_score_leaves_the_saved_model_alone(table, tmp_path):
    path = tmp_path / "model.joblib"
    given = {"vary": "influence", "out": tmp_path, "save_model": path}
    select(table, **given)
    saved = path.stat().st_mtime_ns
    assert not select(table, **given, generations=30, time_limit=0).to_dict()["interrupted"]
    assert path.stat().st_mtime_ns == saved


def test_one_seed_gives_one_answer_on_any_threads_and_a_run_resumes_with_no_new_score(
    table, tmp_path
):
    given = {"vary": "columns,influence,weights", "out": tmp_path}
    first = select(table, **given).to_dict()
    assert select(table, **given | {"out": None, "jobs": 3}).to_dict()["model"] == first["model"]
    assert select(table, **given, time_limit=0).to_dict() == first


@pytest.mark.parametrize("vary", ["columns", "columns,influence,weights"])
def test_the_baseline_stays_where_there_is_no_gap(vary):
    """`noise` gives the groups away, so a search could move them."""
    for seed in range(3):
        table = applicants(1_500, seed, markdown=0)
        both = pd.concat([table.assign(sex="F"), table.assign(sex="M")], ignore_index=True)
        both["noise"] += (both["sex"] == "F") * 2
        record, *_ = records(select(both, vary=vary, population=6, generations=2))
        assert [record[key] for key in ("removed", "influence", "training_weights")] == [[], {}, []]


def test_weights_are_left_out_where_dropping_a_column_does_as_well():
    rng = np.random.default_rng(0)
    skill, area = rng.standard_normal((2, 5_000))
    women, hired = rng.random(5_000) < 0.5, 2 * skill + rng.logistic(size=5_000) > 0
    table = pd.DataFrame(
        {"test": skill + rng.normal(0, 0.5, 5_000), "area": 0.6 * skill + area - 1.5 * women}
    )
    table = table.assign(sex=np.where(women, "F", "M"), hired=np.where(hired, "yes", "no"))
    record, *_ = records(select(table, vary="columns,weights", accuracy_tolerance=0.03))
    assert (record["removed"], record["training_weights"]) == (["area"], [])


def test_weights_of_several_attributes_stay_moderate_together(table):
    rng = np.random.default_rng(1)
    noisy = {name: table[name] + rng.standard_normal(len(table)) for name in COLUMNS}
    table = table.assign(
        age=np.where(noisy["skill"] > 0.8, "old", "young"),
        race=pd.cut(noisy["branch"] + noisy["area"], [-99, -3, -1, 1, 99], labels=[*"abcd"]),
    )
    result = select(table, vary="weights", sensitive=["sex", "age", "race"], accuracy_tolerance=0.1)
    train = table.drop(result.holdout_scores()["row"])
    for record in records(result):
        weights = np.ones(len(train))
        assert record["training_weights"]
        for cell in record["training_weights"]:
            factors = np.where(train["hired"] == "yes", cell["favourable"], cell["unfavourable"])
            weights *= np.where(train[cell["attribute"]] == cell["group"], factors, 1)
        assert 1 / 8.01 <= weights.min() <= weights.max() <= 8.01
        assert weights.sum() ** 2 / (weights**2).sum() >= 0.499 * len(train)


def test_the_reference_ratio_is_raised_against_the_reference_and_not_the_highest_group():
    table = applicants(6_000)
    is_c = np.random.default_rng(1).random(len(table)) < 0.25
    table["bonus"] = is_c * 2.0 + np.random.default_rng(2).normal(0, 0.3, len(table))
    table.loc[is_c, ["sex", "hired"]] = "C", "yes"
    table.loc[is_c & (table["skill"] < -1), "hired"] = "no"
    result = select(table, objective="reference-ratio", reference={"sex": "M"})
    rates = (
        result.holdout_scores().groupby("sex")[["baseline_decision", "selected_decision"]].mean()
    )
    before, after = rates.loc["F"] / rates.loc["M"]
    assert after > before + 0.05
    with pytest.raises(fairsift.InputError, match="--reference"):
        select(table, objective="reference-ratio")
