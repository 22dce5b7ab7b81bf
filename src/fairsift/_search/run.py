"""One search on one problem."""

import math
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from time import monotonic

import numpy as np

from fairsift._checks.columns import DETECTABLE_ERRORS, detectable_gaps
from fairsift._config.settings import Settings
from fairsift._data.fingerprint import digest
from fairsift._data.problem import Problem
from fairsift._data.seeds import Stream, generator
from fairsift._data.splits import Split
from fairsift._documents.selection import StopReason
from fairsift._errors import InputError, Notice
from fairsift._measures import GROUP_MEASURES, UNSCORED
from fairsift._metrics.rates import check_references
from fairsift._models.candidate import FULL, Candidate
from fairsift._models.cross_validation import CrossFitter
from fairsift._models.learner import Learner, LearnerError, blaming_the_learner
from fairsift._models.named import for_influence, make_learner
from fairsift._parallel.cluster import Cluster
from fairsift._parallel.dask_pool import dask_pool
from fairsift._parallel.threads import Pool, ThreadPool, worker_threads
from fairsift._search.evaluator import Evaluator, Forecast
from fairsift._search.paper.ranking import Ranking, score_matrix
from fairsift._search.result import Progress, SearchResult
from fairsift._search.runners_up import runners_up
from fairsift._search.score_log import ScoreLog
from fairsift._search.scorer import Scorer
from fairsift._search.screening import budgets, sample_by_outcome
from fairsift._search.strategies.finals import MOST_FINALISTS
from fairsift._search.strategy import Space, Step, Trial, make_strategy

_NOISE_OF_TINY_GROUPS = 0.13
_ROWS_TO_OPEN = 3_000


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
        self.baseline = Candidate(problem.baseline_columns)
        learner = learner or suited_learner(problem, settings, seed)
        self.space = _space(
            problem, settings, learner, settings.search.screening and splits is None
        )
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
        )
        self._strategy = make_strategy(settings)
        self._most_steps = self._strategy.most_steps(self.space)

    @property
    def kept_fits(self) -> CrossFitter | None:
        """For the evidence. What a log or a cluster scored is fitted again when it is needed."""
        return self.scorer.kept_fits(self.space.final) if self.space.final.kept else None

    def run(self, controls: Controls) -> SearchResult:
        """Ctrl-C gives the best so far, with `stopped == "interrupt"`."""
        self._controls, self._began = controls, monotonic()
        self._steps: list[Step] = []
        log, logged = controls.log, []
        if log is not None:
            # Scores from before a factor of 0 removed its column are not reused.
            revision = ["influence 2"] * ("influence" in self.settings.search.vary)
            # Nor are those without the counts that a floor on the bad rate needs.
            revision += ["bad rate"] * (self.settings.goal.accuracy == "bad-rate")
            self._fingerprint = digest([*self.scorer.description().items(), *revision])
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
            self._forecast = Forecast(self._evaluator, self._most_steps, most, pool.n_workers)
            try:
                stopped = self._take_steps()
            except KeyboardInterrupt:
                stopped = "interrupt"
            except OutOfTime:
                stopped = "time_limit"
            self._evaluator.gather(timeout=0)
        # The claim is stored even if nothing was scored, so that the same run is let back in.
        self._record([])
        return self._result(stopped)

    def _take_steps(self) -> StopReason | None:
        self._evaluator.request([self.baseline, Candidate(self.space.columns)], self.space.final)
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
        for trial in trials:
            if (
                trial.failure
                and trial.candidate == self.baseline
                and trial.budget == self.space.final
            ):
                raise LearnerError(
                    f"{trial.failure} That is the baseline, so the search cannot go on."
                )

    def _check_in(self) -> None:
        """Time runs out only once new scores are needed, so a replay always gets to its end."""
        self._report()
        limit = self._controls.time_limit
        if limit is not None and monotonic() - self._began > limit:
            raise OutOfTime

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
        notices = (*self.settings.unused(), *self.scorer.notices, *self._space_notices)
        failed = {trial.candidate: trial.failure for trial in trials if trial.failure}
        answer = self._steps[-1] if self._steps else self._best_of(trials)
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
        found = SearchResult(
            seed=self.scorer.seed,
            best=answer.best,
            baseline=self.baseline,
            trials=trials,
            steps=tuple(self._steps),
            notices=notices,
            stopped=stopped,
            reused=self._evaluator.n_reused,
            rate=self.scorer.approval_rate or (self._steps[-1].rate if self._steps else None),
        )
        return replace(found, runners_up=runners_up(found, self.settings, self.space))

    def _best_of(self, trials: Sequence[Trial]) -> Step:
        """For a search that stopped within its first step, or whose answer failed."""
        space = self.space
        allowed = [t for t in trials if space.allows(space.subset(t.candidate)) and not t.failure]
        if not allowed:
            subset = space.required
            for gene in space.optional:
                if space.allows((*subset, gene)):
                    subset += (gene,)
            return Step(
                space.candidate(space.baseline if space.allows(space.baseline) else subset),
                UNSCORED,
            )
        scores = score_matrix(trial.scores for trial in allowed)
        subsets = [space.subset(trial.candidate) for trial in allowed]
        best = allowed[Ranking.lexicographic(self.settings).best(scores, subsets)]
        return Step(best.candidate, best.scores)


def suited_learner(problem: Problem, settings: Settings, seed: int) -> Learner:
    """Refuses at once a learner on which a lever cannot act."""
    model, vary, train = settings.model, settings.search.vary, problem.with_outcome()
    model = for_influence(model) if "influence" in vary else model
    learner = make_learner(model).suited_to(train, seed, weighted="weights" in vary)
    if "influence" in vary:
        rng = generator(seed, Stream.SCREENING)
        rows = sample_by_outcome(train, np.arange(train.n_rows), _ROWS_TO_OPEN, rng)
        baseline = Candidate(train.baseline_columns)
        with blaming_the_learner(baseline):
            fitted = learner.fit(baseline, rows, seed)
        try:
            fitted.steps(rows.features.take(np.arange(1)))
        except InputError as error:
            fault = f"--vary influence cannot change this model. {error} Or leave influence out."
            raise InputError(fault) from None
    return learner


def _space(problem: Problem, settings: Settings, learner: Learner, may_screen: bool) -> Space:
    names = problem.features.names
    if not names:
        raise InputError(
            "No candidate columns are left: each is the outcome, sensitive or excluded. "
            "Exclude fewer, or bring more columns."
        )
    sets = {name: each for each in problem.together for name in each}
    genes = tuple(dict.fromkeys(sets.get(name, (name,)) for name in names))
    in_use, needed = set(problem.baseline_columns), {names[place] for place in problem.required}
    limit = problem.max_features
    if "columns" not in settings.search.vary:
        needed |= in_use
        if limit is not None and limit < len(needed):
            raise InputError(
                f"To keep at most {limit} of {len(needed)} columns, add columns to --vary."
            )
        limit = len(needed)
    if limit is not None and limit < min(map(len, genes)):
        raise InputError(f"No set of --together fits within {limit} columns. Allow more.")
    baseline, required = (
        tuple(g for g, gene in enumerate(genes) if gene[0] in kept) for kept in (in_use, needed)
    )
    screening, final = None, FULL
    # Under a tight limit on the scores, the finalists would leave too few for the rounds.
    is_tight = (settings.search.max_evaluations or math.inf) < 2 * MOST_FINALISTS
    if may_screen and not is_tight and "screening" in settings.acting():
        # A light forest would misjudge the very settings that are searched.
        screening, final = budgets(
            problem, None if settings.settings_space else learner.fewest_draws
        )
    if settings.search.is_guided:
        final = replace(final, kept=True)
    share = min(1, screening.rows / problem.n_rows) if screening and screening.rows else 1
    space = Space(names, genes, baseline, required, limit, screening, final, share)
    if not settings.search.entry.has_details:
        return space
    tested = (final.folds or settings.search.folds) / settings.search.folds
    focused = [
        each.focus_against_the_rest() for each in problem.attributes if each.focus is not None
    ]
    detectable = [
        [getattr(each, measure.rate) for measure in GROUP_MEASURES.values()]
        for each in detectable_gaps(
            replace(problem, attributes=(*focused, *problem.attributes)), tested
        )
    ]
    noise = np.reshape(detectable, (-1, len(GROUP_MEASURES))) / DETECTABLE_ERRORS
    by_outcome = tested * np.bincount(problem.kinds, minlength=2)[:2]
    return replace(
        space,
        noise=np.nan_to_num(noise, nan=_NOISE_OF_TINY_GROUPS),
        accuracy_noise=float(np.sqrt(np.sum(1 / np.maximum(by_outcome, 1)))) / 4,
        has_focus=bool(focused),
        n_tested=round(tested * problem.n_rows),
        fixed={names[place] for place in problem.required},
    )
