import _thread
import threading
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from fairsift import FairFeatureSelector, FairsiftError, InputError
from tests.core import search
from tests.support.internals import (
    PROXY,
    SIGNALS,
    STRATEGIES,
    Controls,
    Evaluator,
    Execution,
    Fold,
    ScoreLog,
    build,
    evaluator,
    make_learner,
    settings_from,
)
from tests.support.tables import lending_frame

SMALL = {"population_size": 8, "generations": 4, "n_trees": 5}
SETTINGS = settings_from(**SMALL)
UNSCREENED = settings_from(**SMALL, screening=False)


def with_strategy(name):
    return replace(SETTINGS, search=replace(SETTINGS.search, strategy=name))


class WatchedFold(Fold):
    def __init__(self, watch, fold):
        self.watch, self.fold = watch, fold

    def predict(self, candidate, **named):
        self.watch(candidate)
        return self.fold.predict(candidate, **named)


class Watched:
    """The forest, with `watch(subset)` called before each fold's decisions."""

    can_drop = True
    fewest_draws = make_learner(SETTINGS.model).fewest_draws

    def __init__(self, watch, identity="watched"):
        self.watch, self.identity = watch, identity

    def prepare(self, *given, **named):
        return WatchedFold(self.watch, make_learner(SETTINGS.model).prepare(*given, **named))


def scores_of(result):
    return result.scores_of(result.best), result.scores_of(result.baseline)


def answer(result):
    return result.best, scores_of(result), result.trials, result.iterations


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_one_seed_gives_one_answer_on_any_number_of_threads(problem, strategy):
    settings = with_strategy(strategy)
    one, three = (search(problem, settings, Controls(jobs)) for jobs in (1, 3))
    assert answer(one) == answer(three)
    assert answer(one) != answer(search(problem, settings, seed=1))


def test_every_subset_is_scored_once_and_kept(problem):
    asked = []
    result = search(problem, UNSCREENED, Controls(2), learner=Watched(asked.append))
    # A kept fit serves both of the baseline's budgets.
    fits = {(t.candidate, t.budget.kept or t.budget) for t in result.trials}
    assert Counter(asked) == Counter([each for each, _ in fits] * SETTINGS.search.folds)
    assert len({trial[:2] for trial in result.trials}) == len(result.trials)
    for subset, reported in zip((result.best, result.baseline), scores_of(result), strict=True):
        (final,) = (t for t in result.trials_of(subset) if t.budget.kept and t.budget.rate)
        assert reported == final.scores
    assert len(result.iterations) == 4
    assert result.baseline.columns == problem.features.names


@pytest.mark.filterwarnings("ignore::fairsift.FairsiftWarning")
def test_the_planted_proxy_is_dropped_and_the_signal_kept_for_most_seeds():
    found = 0
    for seed in range(5):
        loans = lending_frame(4000, seed)
        selector = FairFeatureSelector(
            sensitive="group=B",
            pos_label="yes",
            strategy="surrogate",
            population_size=20,
            generations=10,
            n_estimators=20,
            min_samples_leaf=10,
            random_state=seed,
            n_jobs=1,
        )
        selected = selector.fit(loans.drop("repaid"), loans["repaid"]).get_feature_names_out()
        found += PROXY not in selected and set(SIGNALS) <= set(selected)
    assert found >= 3


def failing_on(columns):
    def fail(subset):
        if subset.columns == columns:
            raise ZeroDivisionError("no good")

    return Watched(fail)


def test_a_candidate_that_fails_is_named_and_passed_over(problem):
    settings = with_strategy("forward")
    result = search(problem, settings, learner=failing_on(("credit_score",)))
    assert [trial.candidate.columns for trial in result.failures] == [("credit_score",)]
    (notice,) = (each for each in result.notices if each.code == "failed_candidates")
    assert "columns 'credit_score': ZeroDivisionError" in notice.message
    assert result.stopped is None
    assert result.scores_of(result.best).gmean > 0.5


def test_a_baseline_that_fails_ends_the_search(problem):
    with pytest.raises(FairsiftError, match=r"ZeroDivisionError.*That is the baseline"):
        search(problem, SETTINGS, learner=failing_on(problem.features.names))


@pytest.mark.parametrize("stuck_at", [1, 12, 45])
def test_ctrl_c_does_not_wait_for_a_stuck_subset_and_resumes_exactly(problem, tmp_path, stuck_at):
    asked, release, released = [], threading.Event(), []

    def get_stuck(subset):
        asked.append(subset)
        if len(asked) == stuck_at:
            _thread.interrupt_main()
            released.append(release.wait(20))

    with ScoreLog(tmp_path) as log:
        stopped = search(problem, SETTINGS, Controls(1, log=log), learner=Watched(get_stuck))
        assert not released
        release.set()
        resumed = search(problem, SETTINGS, Controls(log=log), learner=Watched(repr))
    assert stopped.stopped == "interrupt"
    assert stopped.best.columns
    assert resumed.reused == len(stopped.trials) >= (stuck_at - 1) // 3
    assert answer(resumed) == answer(search(problem, SETTINGS))


def test_a_search_out_of_time_still_honours_its_limits(problem):
    release = threading.Event()
    limited = replace(problem, required=(4,), max_features=2)
    learner = Watched(lambda _: release.wait(20))
    result = search(limited, SETTINGS, Controls(time_limit=0), learner=learner)
    release.set()
    names = problem.features.names
    assert (result.stopped, result.best.columns) == ("time_limit", (names[0], names[4]))
    assert np.isnan(scores_of(result)).all()
    assert "no_search" in [notice.code for notice in result.notices]


def test_a_time_limit_holds_when_every_batch_is_done_within_one_wait(problem, monkeypatch):
    monkeypatch.setattr(Evaluator.gather, "__defaults__", (60,))
    assert search(problem, SETTINGS, Controls(time_limit=0)).stopped == "time_limit"


def test_more_generations_reuse_the_scores_and_another_engine_does_not(problem, tmp_path):
    longer = settings_from(**SMALL | {"generations": 8}, screening=False)
    with ScoreLog(tmp_path) as log:
        first = search(problem, UNSCREENED, Controls(log=log))
        second = search(problem, longer, Controls(log=log))
        other = search(problem, longer, Controls(log=log), learner=Watched(repr, "forest 2"))
    assert sum(not t.budget.kept for t in first.trials) <= second.reused < len(second.trials)
    assert answer(second) == answer(search(problem, longer))
    assert other.reused == 0


def test_a_replay_gives_the_notices_of_the_first_run(problem, tmp_path):
    codes = (problem.outcome & (np.arange(300) < 50)).astype(np.int32)
    problem = replace(problem, attributes=(replace(problem.attributes[0], codes=codes),))
    with ScoreLog(tmp_path) as log:
        first, again = (search(problem, SETTINGS, Controls(log=log)) for _ in range(2))
    assert "undefined_rate" in [notice.code for notice in first.notices]
    assert again.notices == first.notices
    assert again.reused == len(first.trials)
    assert repr(answer(again)) == repr(answer(first))


def test_the_forecast_follows_the_pace_after_the_first_scores(monkeypatch):
    class Counts:
        iteration, n_asked, n_scored, n_done = 0, 100, 0, 0

    counts = Counts()
    forecast = evaluator.Forecast(counts, most_iterations=50, most_evaluations=5000, n_workers=2)
    estimates = []
    for now, scored in (0, 0), (30, 2), (30.1, 4), (35, 52):
        monkeypatch.setattr(evaluator, "monotonic", lambda now=now: now)
        counts.n_scored = counts.n_done = scored
        estimates.append(forecast.seconds_left())
    assert estimates == [None, None, None, pytest.approx(0.1 * (5000 - 52))]


def test_learner_settings_come_from_the_user_and_then_the_strategy():
    resolved = make_learner(settings_from(strategy="lgaffs", min_samples_leaf=5).model)
    assert (resolved.n_trees, resolved.min_samples_leaf, resolved.cutoff) == (100, 5, "half")


@pytest.mark.parametrize(
    ("choices", "expected"),
    [
        ({}, ("surrogate", 32, 12, 5, "prior")),
        ({"population_size": 100, "generations": 50}, ("surrogate", 100, 50, 5, "prior")),
        ({"strategy": "lgaffs"}, ("lgaffs", 100, 50, 1, "half")),
    ],
)
def test_each_strategy_has_its_own_size_and_learner(choices, expected):
    found = settings_from(**choices)
    learner = make_learner(found.model)
    assert (
        found.search.strategy,
        found.search.population_size,
        found.search.generations,
    ) == expected[:3]
    assert (learner.min_samples_leaf, learner.cutoff) == expected[3:]


@pytest.mark.parametrize(
    ("choices", "n_steps", "round_size"),
    [
        ({"generations": 15, "population_size": 3}, 15, 3),
        ({"generations": 2, "population_size": 60}, 2, 60),
        ({"max_evaluations": 80, "population_size": 4, "screening": False}, 10, 4),
        ({"max_evaluations": 80, "population_size": 4}, 10, 4),
    ],
)
def test_the_default_search_is_as_large_as_was_asked(problem, choices, n_steps, round_size):
    result = search(problem, settings_from(n_trees=3, **choices))
    assert len(result.iterations) == n_steps
    assert sum(trial.budget.repeat == n_steps - 1 for trial in result.trials) == round_size


@pytest.mark.parametrize("limit", [4, 12, 19, 20, 30, 50])
def test_the_finalists_count_towards_a_limit_on_the_scores(problem, limit):
    result = search(problem, settings_from(n_trees=3, max_evaluations=limit))
    assert limit / 3 <= len(result.trials) <= limit


@pytest.mark.parametrize(("strategy", "is_unused"), [("surrogate", True), ("lgaffs", False)])
def test_a_setting_that_the_strategy_ignores_is_named(problem, strategy, is_unused):
    settings = settings_from(**SMALL, strategy=strategy, mutation_probability=0.2)
    found = [n.message for n in search(problem, settings).notices if n.code == "unused_setting"]
    assert ["mutation_probability" in message for message in found] == [True] * is_unused


def test_jobs_count_as_in_scikit_learn():
    def worker_count(jobs):
        return build(Execution, jobs=jobs).n_threads

    assert worker_count(None) == worker_count(-1) >= worker_count(-2) >= 1
    assert worker_count(5) == 5
    with pytest.raises(InputError, match="jobs"):
        worker_count(0)


@pytest.mark.parametrize("vary", ["columns", "columns,influence,weights", "settings"])
def test_the_search_stops_at_once_where_there_is_no_gap(problem, vary):
    codes = np.arange(2 * problem.n_rows) // problem.n_rows
    twice = problem.take(np.tile(np.arange(problem.n_rows), 2))
    groups = replace(twice.attributes[0], codes=codes.astype(np.int32))
    twice = replace(twice, attributes=(groups,), clusters=np.tile(np.arange(problem.n_rows), 2))
    result = search(twice, settings_from(vary=vary, n_trees=5))
    assert [trial.candidate for trial in result.trials] == [result.baseline] == [result.best]
