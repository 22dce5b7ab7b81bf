import pickle
from dataclasses import replace

import numpy as np
import pytest
from fairlearn.metrics import demographic_parity_difference, false_negative_rate_difference
from sklearn.metrics import recall_score
from sklearn.model_selection import ShuffleSplit
from sklearn.naive_bayes import GaussianNB

from tests.core import candidate, learner_of
from tests.support.internals import (
    LENDING_ROLES,
    Budget,
    Scorer,
    Split,
    build_problem,
    lending_table,
)

PROBLEM = build_problem(lending_table(300), LENDING_ROLES).problem
SCORER = Scorer(PROBLEM, learner_of(GaussianNB()), seed=0)
OVERLAPPING = tuple(Split(*s) for s in ShuffleSplit(4, random_state=0).split(PROBLEM.outcome))
WEIGHTS = np.random.default_rng(0).uniform(0.1, 3, 300)


def task(places, repeat=0):
    return candidate(*(PROBLEM.features.names[place] for place in places)), Budget(repeat)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"folds": OVERLAPPING},
        {"problem": replace(PROBLEM, weights=WEIGHTS)},
        {"approval_rate": 0.8},
    ],
    ids=["plain", "overlapping folds", "weights", "approval rate"],
)
def test_scores_match_a_plain_loop_over_the_folds(changes):
    scorer = replace(SCORER, **changes)
    X = np.column_stack([PROBLEM.features.columns[i].values for i in (0, 1, 3)])
    y, weights = PROBLEM.outcome, WEIGHTS if "problem" in changes else np.ones(300)
    gmeans, rows, decisions = [], [], []
    for train, test in scorer.splits(0):
        probabilities = (
            GaussianNB().fit(X[train], y[train], weights[train]).predict_proba(X[test])[:, 1]
        )
        approved = probabilities > (
            np.quantile(probabilities, 0.2) if scorer.approval_rate else 0.5
        )
        recalls = recall_score(y[test], approved, sample_weight=weights[test], average=None)
        gmeans.append(np.sqrt(recalls.prod()))
        rows.extend(test)
        decisions.extend(approved)
    pooled = {
        "sensitive_features": PROBLEM.attributes[0].codes[rows],
        "sample_weight": weights[rows],
    }

    scores = scorer(task((0, 1, 3))).scores

    assert scores.gmean == pytest.approx(np.mean(gmeans))
    gap = demographic_parity_difference(y[rows], decisions, **pooled)
    assert scores.discrimination_score == pytest.approx(1 - gap)
    gap = false_negative_rate_difference(y[rows], decisions, **pooled)
    assert scores.fnr_balance == pytest.approx(1 - gap)


def test_a_pickled_scorer_scores_alike_in_any_order():
    scorer = replace(SCORER, learner=learner_of("forest", n_trees=10))
    here, there = scorer, pickle.loads(pickle.dumps(scorer))
    tasks = [task((0, 5)), task((0, 5), 1), task((1, 2))]
    scores = [here(each).scores for each in tasks]
    assert scores == [there(each).scores for each in reversed(tasks)][::-1]
    assert scores[0] != scores[1]


@pytest.mark.parametrize(
    "changes",
    [
        {"seed": 1},
        {"folds": 4},
        {"scale_neighbours": False},
        {"approval_rate": 0.5},
        {"learner": learner_of(GaussianNB(var_smoothing=1))},
        {"problem": replace(PROBLEM, weights=WEIGHTS)},
        {"problem": replace(PROBLEM, outcome=~PROBLEM.outcome)},
        {"problem": replace(PROBLEM, attributes=())},
        {"problem": replace(PROBLEM, features=PROBLEM.features.take(np.arange(300)[::-1]))},
    ],
)
def test_whatever_changes_a_score_changes_the_description(changes):
    assert replace(SCORER, **changes).description() != SCORER.description()
