"""One search on one problem."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from time import monotonic

from fairsift._config.settings import Settings
from fairsift._data.fingerprint import digest
from fairsift._data.problem import Problem
from fairsift._data.seeds import Stream, generator
from fairsift._data.splits import Split
from fairsift._documents.selection import StopReason
from fairsift._errors import Notice
from fairsift._models.candidate import Candidate
from fairsift._models.learner import Learner, make_learner
from fairsift._parallel.cluster import Cluster
from fairsift._parallel.dask_pool import dask_pool
from fairsift._parallel.threads import Pool, ThreadPool, worker_threads
from fairsift._scores import UNSCORED
from fairsift._search.evaluator import Evaluator, Forecast
from fairsift._search.result import Progress, SearchResult
from fairsift._search.score_log import ScoreLog
from fairsift._search.scorer import Scorer
from fairsift._strategies.ranking import Ranking, score_matrix
from fairsift._strategies.strategy import Space, Step, Trial, make_strategy


@dataclass(frozen=True)
class Controls:
    """How a search runs. None of this changes the answer of one that finishes.

    Problems may share a log, each under its own fingerprint. `on_progress` is called many times a
    second. `on_step` may return True to end the search.
    """

    n_threads: int = 1
    cluster: Cluster | None = None
    log: ScoreLog | None = None
    time_limit: float | None = None
    on_progress: Callable[[Progress], None] | None = None
    on_step: Callable[[Progress], object] | None = None


class _OutOfTime(Exception):
    pass


class Search:
    """`learner` and `splits` replace those of the settings."""

    def __init__(
        self,
        problem: Problem,
        settings: Settings,
        seed: int,
        learner: Learner | None = None,
        splits: Sequence[Split] | None = None,
    ) -> None:
        self.settings = settings
        self.space = Space(problem.features.names, problem.required, problem.max_features)
        self.baseline = Candidate(problem.features.names)
        self.scorer = Scorer(
            problem,
            learner or make_learner(settings),
            seed,
            settings.folds if splits is None else tuple(splits),
            settings.scale_neighbours,
            settings.approval_rate,
        )
        self._strategy = make_strategy(settings)
        self._most_steps = self._strategy.most_steps(self.space)

    def run(self, controls: Controls) -> SearchResult:
        """Ctrl-C gives the best so far, with `stopped == "interrupt"`."""
        self._controls, self._began = controls, monotonic()
        self._steps: list[Step] = []
        log, logged = controls.log, []
        if log is not None:
            self._fingerprint = digest(self.scorer.description().items())
            logged = log.read(self._fingerprint, self.scorer.problem.features.names)
        with ExitStack() as resources:
            # Beside a cluster too, so that a strategy's own algebra rounds as it does here.
            threads = resources.enter_context(worker_threads(controls.n_threads))
            pool: Pool = ThreadPool(self.scorer, threads, controls.n_threads)
            if controls.cluster is not None:
                pool = resources.enter_context(dask_pool(controls.cluster, self.scorer))
            self._evaluator = Evaluator(pool, logged, self._record, self._check_in)
            most = self._strategy.most_evaluations(self.space) + 1
            self._forecast = Forecast(self._evaluator, self._most_steps, most, pool.n_workers)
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

    def _take_steps(self) -> StopReason | None:
        self._evaluator.request([self.baseline])
        rng = generator(self.scorer.seed, Stream.STRATEGY)
        on_step = self._controls.on_step
        for step in self._strategy.search(self.space, self._evaluator, rng):
            self._steps.append(step)
            self._evaluator.step += 1
            self._forecast.finish_step()
            self._report()
            if on_step and on_step(self._progress()) and len(self._steps) < self._most_steps:
                return "callback"
        return None

    def _record(self, trials: Sequence[Trial]) -> None:
        if self._controls.log is not None:
            self._controls.log.write(self._fingerprint, trials)

    def _check_in(self) -> None:
        """Time runs out only once new scores are needed, so a replay always gets to its end."""
        self._report()
        limit = self._controls.time_limit
        if limit is not None and monotonic() - self._began > limit:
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
            selected=latest.best.columns if latest else (),
            scores=latest.scores if latest else None,
            seconds=monotonic() - self._began,
            seconds_left=self._forecast.seconds_left(),
        )

    def _result(self, stopped: StopReason | None) -> SearchResult:
        trials = self._evaluator.trials()
        notices = self.settings.unused() + self.scorer.notices
        answer = self._steps[-1] if self._steps else self._best_of(trials)
        if answer.scores is UNSCORED:
            message = "The search stopped before it had scored a subset, so it has chosen nothing."
            notices += (Notice("no_search", None, message),)
        return SearchResult(
            seed=self.scorer.seed,
            best=answer.best,
            baseline=self.baseline,
            trials=trials,
            steps=tuple(self._steps),
            notices=notices,
            stopped=stopped,
            reused=self._evaluator.n_reused,
        )

    def _best_of(self, trials: Sequence[Trial]) -> Step:
        """For a search that stopped within its first step."""
        space = self.space
        most = len(space.required) + space.room
        allowed = [trial for trial in trials if len(space.subset(trial.candidate)) <= most]
        if not allowed:
            subset = sorted([*space.required, *space.optional][:most])
            return Step(space.candidate(tuple(subset)), UNSCORED)
        scores = score_matrix(trial.scores for trial in allowed)
        subsets = [space.subset(trial.candidate) for trial in allowed]
        best = allowed[Ranking.lexicographic(self.settings).best(scores, subsets)]
        return Step(best.candidate, best.scores)
