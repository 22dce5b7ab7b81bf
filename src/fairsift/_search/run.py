"""One search on one problem."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from time import monotonic

import numpy as np

from fairsift._config.settings import Settings
from fairsift._data.fingerprint import digest
from fairsift._data.problem import Problem
from fairsift._data.seeds import Stream, generator
from fairsift._data.splits import Split
from fairsift._documents.selection import StopReason
from fairsift._errors import Notice
from fairsift._measures import UNSCORED
from fairsift._metrics.rates import check_references
from fairsift._models.candidate import Candidate
from fairsift._models.cross_validation import CrossValidator
from fairsift._models.learner import Learner, LearnerError, failure_text
from fairsift._models.shared_scores import SharedScores
from fairsift._parallel.cluster import Cluster
from fairsift._parallel.dask_pool import dask_pool
from fairsift._parallel.threads import Pool, ThreadPool, worker_threads
from fairsift._search.evaluator import Evaluator, Forecast
from fairsift._search.paper.ranking import Ranking, score_matrix
from fairsift._search.preparation import search_space, suited_learner
from fairsift._search.result import Progress, SearchResult
from fairsift._search.score_log import ScoreLog
from fairsift._search.scorer import Scorer
from fairsift._search.strategy import Foreseen, Iteration, Trial, make_strategy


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


class OutOfTime(Exception):
    """A search has reached its time limit."""


class Search:
    """A strategy, its space and its scorer.

    `learner` and `splits` replace those of the settings.
    """

    def __init__(
        self,
        problem: Problem,
        settings: Settings,
        seed: int,
        learner: Learner | None = None,
        splits: Sequence[Split] | None = None,
        shared: SharedScores | None = None,
    ) -> None:
        self.settings = settings
        self.baseline = Candidate(problem.baseline_columns)
        learner = learner or suited_learner(problem, settings, seed)
        self.space = search_space(problem, settings, learner, has_own_folds=splits is not None)
        if settings.goal.objective == "reference-ratio":
            check_references(problem.attributes)
        self._space_notices: dict[Notice, None] = {}
        for name, values in settings.settings_space.items():
            for value in values:
                learner.check({name: value})
                tried = replace(self.baseline, settings=((name, value),))
                self._space_notices |= dict.fromkeys(learner.notices_about(tried))
        rate, incumbent = settings.goal.approval_rate, problem.incumbent
        if incumbent is not None and incumbent.decisions is not None:
            rate = round(float(np.average(incumbent.decisions, weights=problem.weights)), 6)
        folds = settings.search.folds if splits is None else tuple(splits)
        detailed = settings.search.entry.has_details
        self.scorer = Scorer(
            problem,
            learner,
            seed,
            folds,
            settings.goal.scale_neighbours,
            rate,
            detailed,
            settings.goal.objective == "reference-ratio",
            settings.goal.accuracy == "auc",
            shared,
        )
        self._strategy = make_strategy(settings)
        self._most_iterations = self._strategy.most_iterations(self.space)

    @property
    def cross_validator(self) -> CrossValidator | None:
        """The fits that the search keeps. What a log or a cluster scored is fitted when needed."""
        return self.scorer.cross_validator(self.space.final) if self.space.final.kept else None

    def run(self, controls: Controls) -> SearchResult:
        """Run the strategy. Ctrl-C gives the best so far, with `stopped == "interrupt"`."""
        self._controls, self._began = controls, monotonic()
        self._iterations: list[Iteration] = []
        log, logged = controls.log, []
        if log is not None:
            self._fingerprint = digest([*self.scorer.description().items()])
            problem = self.scorer.problem
            logged = log.read(self._fingerprint, problem.features.names, problem.attributes)
        with ExitStack() as resources:
            # Beside a cluster too, so that a strategy's own algebra rounds as it does here.
            threads = resources.enter_context(worker_threads(controls.n_threads))
            pool: Pool = ThreadPool(self.scorer, threads, controls.n_threads)
            if controls.cluster is not None:
                pool = resources.enter_context(dask_pool(controls.cluster, self.scorer))
            self._evaluator = Evaluator(pool, logged, self._record, self._check_in)
            most = self._strategy.most_evaluations(self.space) + 2
            self._forecast = Forecast(self._evaluator, self._most_iterations, most, pool.n_workers)
            try:
                stopped = self._iterate()
            except KeyboardInterrupt:
                stopped = "interrupt"
            except OutOfTime:
                stopped = "time_limit"
            self._evaluator.gather(timeout=0)
        # The claim is stored even if nothing was scored, so that the same run is let back in.
        self._record([])
        self.scorer.release()
        return self._result(stopped)

    def _iterate(self) -> StopReason | None:
        self._evaluator.request([self.baseline, Candidate(self.space.columns)], self.space.final)
        rng = generator(self.scorer.seed, Stream.STRATEGY)
        on_step = self._controls.on_step
        for iteration in self._strategy.search(self.space, self._evaluator, rng):
            self._iterations.append(iteration)
            self._evaluator.iteration += 1
            self._forecast.finish_iteration()
            self._report()
            if (
                on_step
                and on_step(self._progress())
                and len(self._iterations) < self._most_iterations
            ):
                return "callback"
        return None

    def _record(self, results: Sequence[Trial | Foreseen]) -> None:
        if self._controls.log is not None:
            self._controls.log.write(self._fingerprint, results)
        for trial in results:
            if trial.failure and trial[:2] == (self.baseline, self.space.final):
                raise LearnerError(
                    f"{failure_text(self.baseline, trial.failure)} That is the baseline, so the "
                    "search cannot go on."
                )

    def _check_in(self) -> None:
        """Report progress, and check the time. A replay never waits, so it gets to its end."""
        self._report()
        limit = self._controls.time_limit
        if limit is not None and monotonic() - self._began > limit:
            raise OutOfTime

    def _report(self) -> None:
        if self._controls.on_progress:
            self._controls.on_progress(self._progress())

    def _progress(self) -> Progress:
        latest = self._iterations[-1] if self._iterations else None
        return Progress(
            step=len(self._iterations),
            most_steps=self._most_iterations,
            evaluations=self._evaluator.n_done,
            selected=latest.best.columns if latest else (),
            scores=latest.scores if latest else None,
            seconds=monotonic() - self._began,
            seconds_left=self._forecast.seconds_left(),
        )

    def _result(self, stopped: StopReason | None) -> SearchResult:
        trials = self._evaluator.trials()
        notices = (*self.settings.unused(), *self.scorer.notices, *self._space_notices)
        failed = {trial.candidate: trial.failure_text for trial in trials if trial.failure}
        answer = self._iterations[-1] if self._iterations else self._best_of(trials)
        if answer.best in failed:
            answer = self._best_of([trial for trial in trials if trial.candidate not in failed])
        if answer.best in failed:
            raise LearnerError(f"No candidate that is allowed worked. {failed[answer.best]}")
        if failed:
            message = (
                f"Candidates on which the learner failed were passed over: {len(failed):,} of them."
            )
            notices += (
                Notice("failed_candidates", None, f"{message} {next(iter(failed.values()))}"),
            )
        if answer.scores is UNSCORED:
            message = "The search stopped before it had scored a subset, so it has chosen nothing."
            notices += (Notice("no_search", None, message),)
        return SearchResult(
            seed=self.scorer.seed,
            best=answer.best,
            baseline=self.baseline,
            trials=trials,
            iterations=tuple(self._iterations),
            notices=notices,
            stopped=stopped,
            reused=self._evaluator.n_reused,
            rate=self.scorer.approval_rate
            or (self._iterations[-1].rate if self._iterations else None),
            runners_up=() if stopped else answer.runners_up,
        )

    def _best_of(self, trials: Sequence[Trial]) -> Iteration:
        """Pick an answer for a search that stopped at once, or whose own answer failed."""
        space = self.space
        allowed = [t for t in trials if space.allows(space.subset(t.candidate)) and not t.failure]
        if not allowed:
            subset = space.required
            for gene in space.optional:
                if space.allows((*subset, gene)):
                    subset += (gene,)
            return Iteration(
                space.candidate(space.baseline if space.allows(space.baseline) else subset),
                UNSCORED,
            )
        scores = score_matrix(trial.scores for trial in allowed)
        subsets = [space.subset(trial.candidate) for trial in allowed]
        best = allowed[Ranking.lexicographic(self.settings).best(scores, subsets)]
        return Iteration(best.candidate, best.scores)
