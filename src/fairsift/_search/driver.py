"""One search on one problem."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pickle import PicklingError
from time import monotonic

from fairsift._checks import check_number
from fairsift._config.settings import RunSettings, learner_of
from fairsift._data.fingerprint import digest
from fairsift._data.problem import Problem
from fairsift._data.seeds import Stream, generator
from fairsift._data.splits import Split
from fairsift._errors import InputError, Notice
from fairsift._metrics.scores import Scores
from fairsift._models.learner import Learner
from fairsift._parallel.cluster import Cluster
from fairsift._parallel.dask_executor import DaskExecutor
from fairsift._parallel.threads import Executor, Task, ThreadExecutor, worker_count
from fairsift._search.evaluator import Evaluator
from fairsift._search.progress import Forecast, Progress
from fairsift._search.result import (
    UNSCORED,
    Comparison,
    SearchResult,
    StopReason,
    Trial,
    mean_scores,
)
from fairsift._search.score_log import ScoreLog
from fairsift._search.scorer import ScorerRecipe
from fairsift._search.settings import unused_settings
from fairsift._strategies.ranking import Ranking, score_matrix
from fairsift._strategies.registry import make_strategy
from fairsift._strategies.strategy import Space, Step


@dataclass(frozen=True)
class Controls:
    """How a search runs. None of this changes the answer of one that finishes.

    With `claim`, which describes whatever else the log's folder depends on, a log of another
    problem is refused. Without it, problems share the log, each under its own fingerprint.
    `on_progress` is called many times a second. `on_step` may return True to end the search.
    """

    jobs: int | None = None
    executor: Executor | None = None
    log: ScoreLog | None = None
    claim: Mapping[str, str] | None = None
    time_limit: float | None = None
    on_progress: Callable[[Progress], None] | None = None
    on_step: Callable[[Progress], object] | None = None
    cluster: Cluster | None = None

    def __post_init__(self) -> None:
        worker_count(self.jobs)
        if self.time_limit is not None:
            check_number("The time limit", self.time_limit, most=math.inf)


def search(
    problem: Problem,
    settings: RunSettings,
    controls: Controls | None = None,
    *,
    learner: Learner | None = None,
    splits: Sequence[Split] | None = None,
) -> SearchResult:
    """Search the problem's columns. `learner` and `splits` replace those of the settings.

    Ctrl-C gives the best so far, with `stopped == "interrupt"`: a caller that has more to do
    should then stop too.
    """
    if not problem.features.columns:
        raise InputError(
            "No candidate columns are left: each is the outcome, sensitive or excluded. "
            "Exclude fewer, or bring more columns."
        )
    recipe = ScorerRecipe(
        problem,
        learner or learner_of(settings),
        int(settings.seed),
        settings.folds if splits is None else tuple(splits),
        settings.scale_neighbours,
        settings.approval_rate,
    )
    return _Search(recipe, settings, controls or Controls()).run()


def _new_executor(controls: Controls) -> Executor:
    if controls.cluster is not None:
        return DaskExecutor(controls.cluster)
    return ThreadExecutor(worker_count(controls.jobs))


class _OutOfTime(Exception):
    pass


class _Search:
    def __init__(self, recipe: ScorerRecipe, settings: RunSettings, controls: Controls) -> None:
        self._began = monotonic()
        self._recipe, self._settings, self._controls = recipe, settings, controls
        problem = recipe.problem
        self._names = problem.features.names
        self._everything = tuple(range(len(self._names)))
        self._space = Space(len(self._names), problem.required, problem.max_features)
        self._strategy = make_strategy(settings.strategy, settings.search)
        self._most_steps = self._strategy.most_steps(self._space)
        self._steps: list[Step] = []
        self._executor = controls.executor or _new_executor(controls)
        self._evaluator = Evaluator(self._executor, self._replay(), self._record, self._check_in)
        self._forecast = Forecast(
            self._evaluator,
            self._most_steps,
            self._strategy.most_evaluations(self._space) + 1,
            self._executor.n_workers,
        )

    def run(self) -> SearchResult:
        with closing(self._executor):
            try:
                stopped = self._take_steps()
            except KeyboardInterrupt:
                stopped = "interrupt"
            except _OutOfTime:
                stopped = "time_limit"
            self._evaluator.gather(timeout=0)
        # The claim is stored even if nothing was scored, so that the same run is let back in.
        self._record([])
        return self._result(stopped)

    def _replay(self) -> dict[Task, Scores]:
        log, claim = self._controls.log, self._controls.claim
        if log is None:
            return {}
        try:
            description = self._recipe.description()
        except PicklingError:
            raise InputError(
                "A checkpoint needs an estimator that can be pickled, to recognise it by. "
                "Define its class and functions at the top level of a module."
            ) from None
        self._fingerprint = digest(description.items())
        if claim is not None:
            limits = str([*map(int, self._space.required)]), str(self._space.max_features)
            log.claim({**claim, **description, "required or most columns": " ".join(limits)})
        return log.read(self._fingerprint)

    def _record(self, results: Sequence[tuple[Task, Scores]]) -> None:
        if self._controls.log is not None:
            self._controls.log.write(self._fingerprint, results)

    def _take_steps(self) -> StopReason | None:
        self._executor.start(self._recipe)
        self._evaluator.request([self._everything])
        rng = generator(self._recipe.seed, Stream.STRATEGY)
        on_step = self._controls.on_step
        for step in self._strategy.search(self._space, self._evaluator, rng):
            self._steps.append(step)
            self._evaluator.step += 1
            self._forecast.finish_step()
            self._report()
            if on_step and on_step(self._progress()) and len(self._steps) < self._most_steps:
                return "callback"
        # After a whole replay no subset has waited for the scorer, whose notices we still need.
        while self._executor.notices is None:
            self._evaluator.gather()
        return None

    def _check_in(self) -> None:
        """Time runs out only once new scores are needed, so a replay always gets to its end."""
        self._report()
        limit = self._controls.time_limit
        is_scoring = self._evaluator.is_waiting or self._evaluator.n_scored
        if limit is not None and is_scoring and monotonic() - self._began > limit:
            raise _OutOfTime

    def _report(self) -> None:
        if self._controls.on_progress:
            self._controls.on_progress(self._progress())

    def _progress(self) -> Progress:
        latest = self._steps[-1] if self._steps else None
        return Progress(
            step=len(self._steps),
            most_steps=self._most_steps,
            evaluations=self._evaluator.n_done,
            selected=tuple(self._names[i] for i in latest.best) if latest else (),
            scores=latest.scores if latest else None,
            seconds=monotonic() - self._began,
            seconds_left=self._forecast.seconds_left(),
        )

    def _result(self, stopped: StopReason | None) -> SearchResult:
        trials = self._evaluator.trials()
        notices = unused_settings(self._settings.strategy, self._settings.search)
        notices += self._executor.notices or ()
        answer = self._steps[-1] if self._steps else self._best_of(trials)
        if answer.scores is UNSCORED:
            message = "The search stopped before it had scored a subset, so it has chosen nothing."
            notices += (Notice("no_search", None, message),)
        selected, all_features = (
            mean_scores(trial for trial in trials if trial.subset == subset)
            for subset in (answer.best, self._everything)
        )
        return SearchResult(
            names=self._names,
            seed=self._recipe.seed,
            best=answer.best,
            scores=Comparison(selected, all_features),
            trials=trials,
            steps=tuple(self._steps),
            notices=notices,
            stopped=stopped,
            reused=self._evaluator.n_reused,
            seconds=monotonic() - self._began,
        )

    def _best_of(self, trials: Sequence[Trial]) -> Step:
        """For a search that stopped within its first step."""
        most = self._space.max_features or len(self._names)
        allowed = [trial for trial in trials if len(trial.subset) <= most]
        if not allowed:
            required_first = dict.fromkeys(self._space.required + self._everything)
            return Step(tuple(sorted(list(required_first)[:most])), UNSCORED)
        ranking = Ranking.lexicographic(self._settings.search)
        scores = score_matrix(trial.scores for trial in allowed)
        best = allowed[ranking.best(scores, [trial.subset for trial in allowed])]
        return Step(best.subset, best.scores)
