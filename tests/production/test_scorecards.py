"""optbinning's `Scorecard` as the learner."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LinearRegression, LogisticRegression

import fairsift
from tests.export.services import write
from tests.production.loans import COLUMNS, loans, selected, whole_model

optbinning = pytest.importorskip("optbinning")

PDO = {
    "scaling_method": "pdo_odds",
    "scaling_method_params": {"pdo": 20, "odds": 50, "scorecard_points": 600},
}
RANGE = {"scaling_method": "min_max", "scaling_method_params": {"min": 300, "max": 850}}
DEFAULTED = {"target": "repaid", "favourable": 0}


def defaults(rows=900, seed=0):
    """Loans whose outcome is 1 for a default, as a scorecard has it."""
    table = loans(rows, seed)
    return table.assign(repaid=(table["repaid"] == "no").astype(int))


def scorecard(columns=COLUMNS, binning=(), **settings):
    process = optbinning.BinningProcess(list(columns), max_n_prebins=6, **dict(binning))
    return optbinning.Scorecard(process, LogisticRegression(), **settings)


@pytest.fixture(scope="module")
def scaled():
    """A model that makes columns count for less."""
    levers = {"vary": "influence", "accuracy_tolerance": 0.1}
    card = scorecard(**PDO, intercept_based=True)
    result = selected(defaults(1500), learner=card, **DEFAULTED, **levers)
    assert result.model.influence_
    return result


@pytest.mark.parametrize(
    "settings",
    [
        {},
        PDO,
        PDO | {"reverse_scorecard": True},
        PDO | {"rounding": True, "intercept_based": True},
        RANGE,
        RANGE | {"reverse_scorecard": True, "intercept_based": True},
    ],
)
def test_new_coefficients_keep_the_odds_that_points_mean(scaled, settings):
    table = defaults()
    X = table[COLUMNS]
    card = scorecard(**settings).fit(X, table["repaid"], metric_missing="empirical")
    before = card.table(style="detailed").copy()
    changed = scaled.model.with_influence(card, X)

    assert type(changed) is type(card)
    pd.testing.assert_frame_equal(card.table(style="detailed"), before)
    assert np.abs(changed.predict_proba(X) - card.predict_proba(X)).max() > 0.05
    slope, offset = np.polyfit(card.decision_function(X), card.score(X), 1)
    if not settings:
        offset = -changed.estimator_.intercept_[0]
    rounding = 2.5 if settings.get("rounding") else 1e-8
    assert_allclose(changed.score(X), offset + slope * changed.decision_function(X), atol=rounding)
    by_column = changed.table(style="detailed").groupby("Variable")["Coefficient"].first()
    assert_allclose(by_column[COLUMNS], changed.estimator_.coef_[0])


def test_contributions_are_exact(scaled):
    rows, model = defaults(50, seed=1), scaled.model
    parts = model.contributions(rows)
    assert parts.attrs["is_exact"]
    total = parts.sum(axis=1) + parts.attrs["base"]
    assert_allclose(total, -model.estimator_.decision_function(rows), atol=1e-9)


def points_of(lines, cell):
    """Look a cell up in one column's lines of points.csv."""
    for text, points in zip(lines["bin"], lines["points"], strict=True):
        if pd.isna(cell):
            is_in = text == "Missing"
        elif isinstance(cell, str):
            is_in = text.startswith("[") and cell in json.loads(text)
        else:
            ends = text.strip("[()").split(",")
            is_in = len(ends) == 2 and float(ends[0]) <= cell < float(ends[1])
        if is_in:
            return points
    raise LookupError(cell)


def test_the_exported_points_add_up_to_the_score(scaled):
    scaled.export("service", cutoff=0.8)
    lines, rows = pd.read_csv("service/points.csv"), defaults(300, seed=1)
    assert list(lines) == ["column", "bin", "points"]
    total = lines.loc[lines["bin"] == "(intercept)", "points"].item() + sum(
        np.array([points_of(own, cell) for cell in rows[name]])
        for name, own in lines.groupby("column")
    )
    assert_allclose(total, scaled.model.estimator_.score(rows))
    facts = json.loads(Path("service/model.json").read_text())
    assert facts["points"]["higher_is_better"]
    decisions = scaled.model_at(cutoff=0.8).predict(rows)
    assert_array_equal(total > facts["points"]["cutoff"], decisions == 0)
    assert facts["reasons"]


def test_a_dropped_column_leaves_every_list():
    binning = {
        "categorical_variables": ["purpose"],
        "fixed_variables": ["area", "purpose"],
        "binning_fit_params": {"area": {"max_n_bins": 3}, "income": {"max_n_bins": 2}},
        "binning_transform_params": {"purpose": {"metric_missing": "empirical"}},
    }
    card = scorecard(binning=binning)
    result = selected(
        defaults(1500), learner=card, **DEFAULTED, require=["income", "debt"], max_features=2
    )
    process = result.model.estimator_.binning_process
    assert process.variable_names == result.selected == ["income", "debt"]
    assert process.binning_fit_params == {"income": {"max_n_bins": 2}}
    assert process.categorical_variables is process.fixed_variables is None
    assert process.binning_transform_params is None
    assert card.binning_process.variable_names == COLUMNS


def test_a_fitted_scorecard_is_refitted_as_it_was_fitted():
    table = defaults()
    card = scorecard(**PDO).fit(table[COLUMNS], table["repaid"], metric_missing="empirical")
    model = whole_model(table, learner=card, **DEFAULTED, test=defaults(300, seed=1)).model
    assert_allclose(model.predict_proba(table), card.predict_proba(table), atol=1e-9)
    assert_allclose(model.estimator_.score(table), card.score(table))
    extremes = table[["income", "debt", "area"]].agg(["min", "max"]).to_numpy().ravel()
    content = pickle.dumps(model)
    for order in "<>":
        assert not any(np.array(each, f"{order}f8").tobytes() in content for each in extremes)


def test_a_name_that_is_a_formula_stays_text():
    table = loans().rename(columns={"purpose": "=1+1"})
    columns = ["income", "=1+1"]
    result = selected(
        table,
        learner=scorecard(columns, {"special_codes": [-9]}),
        current=columns,
        require=columns,
        max_features=2,
    )
    write(result.model, Path("service"))
    lines = pd.read_csv("service/points.csv")
    assert {*lines["column"]} == {"income", "'=1+1"}
    assert 'Special ["-9"]' in {*lines["bin"]}


def test_a_scorecard_of_amounts_is_refused():
    card = optbinning.Scorecard(optbinning.BinningProcess(COLUMNS), LinearRegression())
    with pytest.raises(fairsift.InputError, match="predicts amounts"):
        selected(learner=card)


def test_a_retuned_scorecard_replaces_the_one_in_use_at_its_own_points():
    seen, rows = defaults(seed=2), defaults(400, seed=1)
    card = scorecard(**RANGE).fit(seen[COLUMNS], seen["repaid"])
    given = {"model": card, "unseen": True, "vary": "retune", "accuracy_tolerance": 0.1}
    result = fairsift.select(
        defaults(1500), **DEFAULTED, sensitive="group", **given, cutoff=0.7, seed=0, jobs=1
    )
    changed = result.model.estimator_
    assert result.to_dict()["model"]["retuned"]
    assert_array_equal(np.sign(changed.estimator_.coef_), np.sign(card.estimator_.coef_))
    slope, offset = np.polyfit(card.decision_function(rows), card.score(rows), 1)
    pass_mark = offset + slope * np.log(0.3 / 0.7)
    assert_array_equal(changed.score(rows) > pass_mark, result.model.predict(rows) == 0)
