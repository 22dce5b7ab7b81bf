"""Cheap scores first: by light forests, or on samples of a table that is large enough."""

import numpy as np
import pandas as pd
import pytest

import fairsift
from tests.support.internals import (
    FEWEST_TO_SAMPLE,
    LENDING_ROLES,
    PROXY,
    Controls,
    ScoreLog,
    Search,
    build_problem,
    draw_trees,
    lending_table,
    sample_by_cell,
    sample_by_outcome,
    settings_from,
)
from tests.support.tables import lending_frame, with_a_wide_gap

SMALL = {"population_size": 12, "generations": 3, "n_trees": 30}


@pytest.fixture(scope="module")
def problem():
    return build_problem(lending_table(FEWEST_TO_SAMPLE + 1_000), LENDING_ROLES).problem


@pytest.fixture(scope="module", params=["forest", "logistic"])
def settings(request):
    given = SMALL if request.param == "forest" else {**SMALL, "n_trees": None}
    return settings_from(learner=request.param, **given)


@pytest.fixture(scope="module")
def screened(problem, settings):
    return Search(problem, settings, 0).run(Controls())


def test_only_finalists_get_the_full_price_and_the_answer_is_one_of_them(screened):
    finalists = {trial.candidate for trial in screened.trials if not trial.budget.is_screening}
    assert {screened.best, screened.baseline} <= finalists
    assert len(finalists) <= 13 < len({trial.candidate for trial in screened.trials}) / 2
    assert PROXY not in screened.best.columns


def test_threads_and_a_replay_give_the_same_search(problem, settings, screened, tmp_path):
    with ScoreLog(tmp_path) as log:
        first, again = (Search(problem, settings, 0).run(Controls(2, log=log)) for _ in range(2))
    assert first.iterations == again.iterations == screened.iterations
    assert first.reused == 0
    assert again.reused >= len(screened.trials)


@pytest.mark.parametrize(
    ("fewer_rows", "given"),
    [
        (1_001, {"learner": "logistic", "vary": "settings", "space": {"C": [0.1, 1]}}),
        (1_001, {"vary": ["columns", "settings"]}),
        (0, {"screening": False}),
        (0, {"strategy": "lgaffs"}),
    ],
)
def test_a_wish_or_a_small_table_with_no_light_forest_rules_screening_out(
    problem, fewer_rows, given
):
    rows = problem.take(np.arange(problem.n_rows - fewer_rows))
    space = Search(rows, settings_from(**given), 0).space
    assert space.screening is None


def test_a_light_tree_draws_more_rows_where_an_outcome_is_rare(problem):
    def draws(rows):
        return Search(problem.take(rows), settings_from(), 0).space.screening.draws

    every = np.arange(problem.n_rows)
    rare = every[problem.outcome | (np.cumsum(~problem.outcome) <= 160)]
    assert (draws(every), draws(rare)) == (problem.n_rows // 6, len(rare) // 2)


@pytest.mark.parametrize("weights", [None, np.arange(500.0)])
def test_a_tree_draws_no_more_rows_than_it_may_or_than_there_are(weights):
    for most, expected in (120, 120), (900, 500), (None, 500):
        assert draw_trees(0, range(3), 500, weights, most)[0].sum(axis=1).tolist() == [expected] * 3


@pytest.mark.filterwarnings("ignore::fairsift.FairsiftWarning")
@pytest.mark.parametrize("screening", [True, False])
def test_the_report_says_where_light_forests_were_used(screening):
    result = fairsift.select(
        with_a_wide_gap(lending_frame(600)),
        target="repaid",
        favourable="yes",
        sensitive="group",
        **SMALL | {"generations": 1, "screening": screening, "seed": 0, "jobs": 1},
    )
    document, page = result.to_dict(), result.to_html()
    draws = document["origin"]["screening_draws"]
    assert (draws is not None) == ("scored with light forests" in page) == screening
    assert set(document["evidence"]["estimates"]) == {"proxies", "column_effects"}
    assert "These are estimates, for which nothing was refitted." in page


def test_a_sample_favours_a_small_group_and_its_weights_undo_that(problem):
    in_first = problem.attributes[0].codes == 0
    rows = np.flatnonzero(~in_first | (np.arange(problem.n_rows) % 40 == 0))
    drawn, weights = sample_by_cell(problem, rows, 600, np.random.default_rng(0))
    sample = problem.take(drawn)
    sampled_first = sample.attributes[0].codes == 0
    assert sample.n_rows == pytest.approx(600, abs=5)
    assert sampled_first.mean() > 4 * in_first[rows].mean()
    cells, sampled_cells = (
        2 * in_first[rows] + problem.outcome[rows],
        2 * sampled_first + sample.outcome,
    )
    np.testing.assert_allclose(np.bincount(sampled_cells, weights), np.bincount(cells))


def test_a_training_sample_keeps_the_share_of_each_outcome(problem):
    drawn = sample_by_outcome(problem, np.arange(problem.n_rows), 500, np.random.default_rng(0))
    assert problem.outcome[drawn].mean() == pytest.approx(problem.outcome.mean(), abs=0.003)


@pytest.mark.filterwarnings("ignore::fairsift.FairsiftWarning")
def test_three_planted_columns_are_found_among_three_hundred():
    rng = np.random.default_rng(0)
    X, planted = (
        pd.DataFrame(rng.standard_normal((900, 300))).add_prefix("x"),
        ["x7", "x150", "x288"],
    )
    y = X[planted].sum(axis=1) + rng.standard_normal(len(X)) > 0
    selector = fairsift.FairFeatureSelector(
        strategy="surrogate",
        max_features=5,
        estimator=fairsift.ForestClassifier(25, min_samples_leaf=5),
        pos_label=True,
        random_state=0,
        n_jobs=1,
    )
    selector.fit(X, y, sensitive_features=rng.choice(["A", "B"], len(X)))
    assert set(planted) <= set(selector.get_feature_names_out())
