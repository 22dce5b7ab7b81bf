"""The lever `retune`: its kernels against a naive twin, and its promises through `select`."""

import itertools

import numpy as np
import pytest
import xgboost
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier

import fairsift
from tests.champion.applications import (
    COLUMNS,
    EARLIER,
    LATER,
    NUMBERS,
    ROLES,
    SIGNS,
    catboost_classifier,
    gap,
    lightgbm_classifier,
    of_numbers,
    probabilities,
    select,
    xgboost_booster,
)
from tests.support.internals import LinearSystem, in_order, look_inside

pytestmark = pytest.mark.filterwarnings("ignore::fairsift.FairsiftWarning")


def test_the_products_and_the_solution_match_a_dense_matrix_of_lightgbms_own_leaves():
    model, X, rng = lightgbm_classifier(), EARLIER[COLUMNS][:400], np.random.default_rng(0)
    matrix, scores = look_inside(model, X, COLUMNS).linearised(X)
    np.testing.assert_allclose(scores, model.predict(X, raw_score=True), atol=1e-9)
    # Each tree has six splits, and then its seven leaves.
    Z = np.zeros((400, 30 * 13))
    np.put_along_axis(Z, model.predict(X, pred_leaf=True) + 6 + 13 * np.arange(30), 1, axis=1)
    changes, values, weights = rng.normal(size=(2, 390)), rng.normal(size=(2, 400)), rng.random(400)
    np.testing.assert_allclose(matrix.times(changes), changes @ Z.T, atol=1e-9)
    np.testing.assert_allclose(matrix.transposed_times(values), values @ Z, atol=1e-9)
    exact = np.linalg.solve(Z.T * weights @ Z + 200 * np.eye(390), (values @ Z).T).T
    np.testing.assert_allclose(
        LinearSystem(matrix, weights, 200).solution(values @ Z), exact, atol=1e-3
    )


@pytest.mark.parametrize("seed", range(3))
def test_values_are_put_in_order_and_ordered_ones_stay(seed):
    rng = np.random.default_rng(seed)
    pairs = np.array([pair for pair in itertools.combinations(range(12), 2) if rng.random() < 0.2])
    ordered = in_order(rng.normal(size=12), pairs)
    assert (ordered[pairs[:, 0]] <= ordered[pairs[:, 1]]).all()
    assert np.array_equal(in_order(ordered, pairs), ordered)


def reloaded(booster):
    return xgboost.Booster(model_file=booster.save_raw("json"))


MONOTONE = {
    "LightGBM": lambda: lightgbm_classifier(NUMBERS, monotone_constraints=SIGNS),
    "XGBoost": lambda: xgboost_booster(NUMBERS, monotone_constraints="(-1,-1,1)"),
    "XGBoost's file": lambda: reloaded(xgboost_booster(NUMBERS, monotone_constraints="(-1,-1,1)")),
    "CatBoost": lambda: catboost_classifier(NUMBERS, monotone_constraints=SIGNS),
    "histogram": lambda: of_numbers(
        HistGradientBoostingClassifier(max_iter=30, monotonic_cst=SIGNS)
    ),
    "forest": lambda: of_numbers(
        RandomForestClassifier(10, max_depth=5, monotonic_cst=SIGNS, random_state=0)
    ),
}


@pytest.mark.parametrize("name", MONOTONE)
def test_a_monotone_model_stays_monotone_for_every_row(name):
    result = select(MONOTONE[name](), vary="retune")
    scores, rows = result.holdout_scores(), LATER[:150].copy()
    assert gap(scores, "selected") < 0.85 * gap(scores, "baseline")
    for place, column in enumerate(NUMBERS):
        rows.loc[place::10, column] = np.nan
    sweep, model = np.linspace(-4, 4, 81), result.model.estimator_
    for column, sign in zip(NUMBERS, SIGNS, strict=True):
        swept = rows.loc[rows.index.repeat(len(sweep))].assign(
            **{column: np.tile(sweep, len(rows))}
        )
        assert (sign * np.diff(probabilities(model, swept).reshape(len(rows), -1))).min() >= -1e-7


def test_no_split_changes_and_the_record_counts_what_did():
    model = lightgbm_classifier()
    result = select(model, vary="retune")
    old, new = (each.booster_.trees_to_dataframe() for each in (model, result.model.estimator_))
    splits = ["node_index", "split_feature", "threshold", "left_child", "right_child"]
    assert old[splits].equals(new[splits])
    scores, retuned = result.holdout_scores(), result.to_dict()["model"]["retuned"]
    assert retuned["values"] == (old["value"] != new["value"])[old["left_child"].isna()].sum()
    moves = (scores["selected_score"] - scores["baseline_score"]).abs()
    assert retuned["largest_change"] == pytest.approx(moves.max())
    assert "The groups of 'sex' were used in tuning the model." in result.text
    assert select(model).to_dict()["model"]["retuned"] is None


@pytest.mark.parametrize("learner", ["forest", "logistic", "lightgbm"])
def test_a_learner_is_retuned_too(learner):
    sizes = {} if learner == "logistic" else {"trees": 20, "leaf_size": 30}
    result = fairsift.select(LATER, **ROLES, learner=learner, vary="retune", **sizes)
    scores = result.holdout_scores()
    assert gap(scores, "selected") < 0.85 * gap(scores, "baseline")
    assert result.to_dict()["model"]["calibration"]
    assert np.array_equal(
        result.model.predict(LATER.loc[scores["row"]]) == "yes", scores["selected_decision"]
    )


def with_more_columns():
    rng, is_woman = np.random.default_rng(0), LATER["sex"] == "F"
    likely = np.clip(0.15 + 0.7 * is_woman + rng.normal(0, 0.05, len(LATER)), 0, 1)
    return LATER.assign(
        age=rng.choice(["young", "middle", "old"], len(LATER)),
        weight=rng.uniform(0.5, 2, len(LATER)),
        woman=likely,
        man=1 - likely,
        booked=LATER["repaid"].where(rng.random(len(LATER)) < 0.7),
    )


@pytest.mark.parametrize(
    "given",
    [
        {"sensitive": ["age", "sex"]},
        {"sensitive": ["age", "sex"], "focus": {"sex": "F"}},
        {"weight": "weight", "objective": "impact-ratio"},
        {"sensitive": (), "sensitive_probabilities": {"estimated": {"F": "woman", "M": "man"}}},
        {"target": "booked", "accuracy": "auc"},
    ],
    ids=["attributes", "focus", "weights", "estimated groups", "rows with no outcome"],
)
def test_it_narrows_the_gap_beside_other_features(given):
    result = select(lightgbm_classifier(), with_more_columns(), vary="retune", **given)
    scores = result.holdout_scores()
    scores["sex"] = LATER["sex"].to_numpy()[scores["row"]]
    assert gap(scores, "selected") < 0.85 * gap(scores, "baseline")
