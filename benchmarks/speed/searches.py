"""Whole searches at the paper's settings, on one thread and on all."""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from operator import call
from pathlib import Path
from time import perf_counter, process_time, thread_time
from typing import Any
from unittest.mock import patch

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.speed.cases import parts, select_arguments
from benchmarks.speed.measuring import peak_mebibytes, timed
from fairsift._strategies.strategy import Subset
from fairsift._config.settings import settings_from
from fairsift._data.splits import inner_folds
from fairsift._models import forest
from fairsift._models.learner import make_learner
from fairsift._models.settings import LearnerSettings
from fairsift._parallel.threads import worker_count
from fairsift._search.run import Controls, search

N_SAMPLED = 6

_UNTIL_FIRST_SCORE = """
import os
from fairsift._search.scorer import Scorer
score = Scorer.score
Scorer.score = lambda *task: (score(*task), os._exit(0))
from fairsift._cli.main import main
main()
raise SystemExit(1)
"""


def _warm_up(problem: Any) -> None:
    forest.ForestLearner(1).prepare(problem, problem.features, 0).decisions((0,))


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
        result = search(problem, settings, Controls(on_step=on_step))
    cpu_seconds = process_time() - began
    last, before = steps[-1], steps[-2]
    steps_left = last.most_steps - last.step
    # Spread evenly over the sizes that the search visited, so that their mean time is its own.
    by_size = sorted((trial.subset for trial in result.trials), key=len)
    places = (np.arange(N_SAMPLED) + 0.5) / N_SAMPLED * len(by_size)
    return {
        "rows": problem.n_rows,
        "generations_run": last.step,
        "seconds": last.seconds + steps_left * (last.seconds - before.seconds),
        "evaluations": last.evaluations + steps_left * (last.evaluations - before.evaluations),
        "gmean": result.scores.selected.gmean,
        "outside_kernel": 1 - sum(in_kernel) / cpu_seconds,
        "peak_mib": peak_mebibytes(),
        "subsets": [by_size[int(place)] for place in places],
    }


def time_scikit_learn_loop(name: str, data_dir: Path, subsets: list[Subset]) -> float:
    """Seconds for each subset when scikit-learn's forest scores them on all cores' threads."""
    problem, learner = parts(name, data_dir)[0], make_learner("sklearn-forest", LearnerSettings())
    folds = [
        learner.prepare(problem.take(train), problem.features.take(test), 0)
        for train, test in inner_folds(problem, 3, seed=0)
    ]
    # Largest first, so that no thread waits long for the last fit.
    fits = [partial(fold.decisions, tuple(subset)) for subset in subsets[::-1] for fold in folds]
    with ThreadPoolExecutor(worker_count(None)) as pool, threadpool_limits(1):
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
        search(problem, settings, controls)
        times[jobs].append(ends[-1] - ends[0])
    return {jobs: float(np.mean(seconds)) for jobs, seconds in times.items()}


def time_start_up(data_dir: Path) -> dict[str, float]:
    """Seconds from the command's start to its help, or to its first scored subset."""

    def run(*arguments: str, patience: float = 1e-9, **variables: str) -> float:
        command, env = [sys.executable, *arguments], os.environ | variables
        return timed(
            lambda: subprocess.run(command, env=env, check=True, capture_output=True), patience
        )[0]

    def first_score(name: str, cache: str) -> float:
        arguments = ["select", *select_arguments(name, data_dir), "--strategy=lgaffs"]
        return run("-c", _UNTIL_FIRST_SCORE, *arguments, NUMBA_CACHE_DIR=cache)

    with tempfile.TemporaryDirectory() as cache:
        return {
            "help": run("-m", "fairsift", "--help", patience=2),
            "german_cold": first_score("german", cache),
            **{f"{n}_warm": first_score(n, cache) for n in ("german", "adult", "credit")},
        }
