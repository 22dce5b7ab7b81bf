"""Whole searches at the paper's settings, on one thread and on all."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from operator import call
from pathlib import Path
from time import perf_counter, process_time, thread_time
from typing import Any
from unittest.mock import patch

import numpy as np
from joblib import cpu_count
from threadpoolctl import threadpool_limits

from benchmarks.speed.cases import parts
from benchmarks.speed.measuring import peak_mebibytes, timed
from benchmarks.speed.subsets import candidate_of
from fairsift._config.learner import LearnerSettings
from fairsift._config.settings import settings_from
from fairsift._data.splits import inner_folds
from fairsift._models import forest
from fairsift._models.named import make_learner
from fairsift._search.run import Controls, Search
from fairsift._search.strategy import Subset

N_SAMPLED = 6


def _warm_up(problem: Any) -> None:
    forest.ForestLearner(1).prepare(problem, problem.features, 0).decisions(
        candidate_of(problem, (0,))
    )


def time_search(name: str, data_dir: Path, limit: float | None) -> dict[str, Any]:
    """Past `limit` seconds the search ends with its generation, and the rest is extrapolated."""
    problem, settings = parts(name, data_dir)[0], settings_from(strategy="lgaffs")
    _warm_up(problem)
    steps, in_kernel = [], []

    def vote(*arguments: Any, kernel: Any = forest.vote) -> None:
        began = thread_time()
        kernel(*arguments)
        in_kernel.append(thread_time() - began)

    def on_step(progress: Any) -> bool:
        steps.append(progress)
        return limit is not None and len(steps) > 1 and progress.seconds > limit

    began = process_time()
    with patch.object(forest, "vote", vote):
        search = Search(problem, settings, 0)
        result = search.run(Controls(cpu_count(), on_step=on_step))
    cpu_seconds = process_time() - began
    last, before = steps[-1], steps[-2]
    steps_left = last.most_steps - last.step
    # Spread evenly over the sizes that the search visited, so that their mean time is its own.
    by_size = sorted((search.space.subset(trial.candidate) for trial in result.trials), key=len)
    places = (np.arange(N_SAMPLED) + 0.5) / N_SAMPLED * len(by_size)
    return {
        "rows": problem.n_rows,
        "generations_run": last.step,
        "seconds": last.seconds + steps_left * (last.seconds - before.seconds),
        "evaluations": last.evaluations + steps_left * (last.evaluations - before.evaluations),
        "gmean": result.scores_of(result.best).gmean,
        "outside_kernel": 1 - sum(in_kernel) / cpu_seconds,
        "peak_mib": peak_mebibytes(),
        "subsets": [by_size[int(place)] for place in places],
    }


def time_scikit_learn_loop(name: str, data_dir: Path, subsets: list[Subset]) -> float:
    """Seconds for each subset when scikit-learn's forest scores them on all cores' threads."""
    problem, learner = (
        parts(name, data_dir)[0],
        make_learner(LearnerSettings(learner="sklearn-forest")),
    )
    folds = [
        learner.prepare(problem.take(train), problem.features.take(test), 0)
        for train, test in inner_folds(problem, 3, seed=0)
    ]
    # Largest first, so that no thread waits long for the last fit.
    candidates = [candidate_of(problem, subset) for subset in subsets[::-1]]
    fits = [partial(fold.decisions, candidate) for candidate in candidates for fold in folds]
    with ThreadPoolExecutor(cpu_count()) as pool, threadpool_limits(1):
        return timed(lambda: list(pool.map(call, fits)))[0] / len(subsets)


def time_threads(name: str, data_dir: Path, population: int, generations: int) -> dict[str, float]:
    """The same generations on one thread and on two, after the first, which holds the start-up."""
    problem = parts(name, data_dir)[0]
    settings = settings_from(strategy="lgaffs", population_size=population, generations=generations)
    _warm_up(problem)
    times: dict[str, list[float]] = {"1": [], "2": []}
    for jobs in "1221":
        ends: list[float] = []
        controls = Controls(int(jobs), on_step=lambda _, ends=ends: ends.append(perf_counter()))
        Search(problem, settings, 0).run(controls)
        times[jobs].append(ends[-1] - ends[0])
    return {jobs: float(np.mean(seconds)) for jobs, seconds in times.items()}
