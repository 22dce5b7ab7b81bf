"""Two one-thread Dask workers against two local threads on COMPAS, and what a batch costs.

python -m benchmarks.cluster --data-dir DIR [--study STUDY_FOLDER]
"""

import argparse
import json
import math
import os
import platform
import sys
import tempfile
from collections import Counter
from pathlib import Path
from statistics import mean, median
from time import perf_counter

import distributed
import psutil

from benchmarks.loopback import LoopbackCluster
from benchmarks.pages import RESULTS, write_results
from fairsift._config.settings import settings_from
from fairsift._parallel.cluster import connected
from fairsift._parallel.dask_pool import BATCH_SECONDS, WorkerPool
from fairsift._search.run import Controls, search
from fairsift._study.pairs import load_pairs
from fairsift._study.records import FoldRecord, Store
from fairsift._study.spec import load_study

THREADS = 2, 8, 32, 100
SUBSET_SECONDS = 0.1, 1.0


def batch_overhead(cluster, scheduler, count):
    """The round trip of a batch with no work in it, and the client's and scheduler's CPU for it."""

    class Nothing:
        def begin(self, n_threads):
            return None

        def __call__(self, item):
            return item

    def round_trip(item):
        began = perf_counter()
        pool.submit([item])
        while not pool.collect(1):
            pass
        return perf_counter() - began

    def cpu_seconds():
        return [sum(process.cpu_times()[:2]) for process in (psutil.Process(), scheduler)]

    pool = WorkerPool(cluster, Nothing())
    round_trip(0)
    before = cpu_seconds()
    trips = [round_trip(item) for item in range(count)]
    used = [end - start for start, end in zip(before, cpu_seconds(), strict=True)]
    pool.close()
    return {"round_trip_seconds": median(trips), "central_seconds": max(used) / count}


def search_seconds(step_sizes, subset_seconds, n_threads, overhead):
    """The formula of docs/cluster.md."""
    total = 0.0
    for size in filter(None, step_sizes):
        work = math.ceil(size / n_threads) * subset_seconds
        rounds = math.ceil(work / max(BATCH_SECONDS, subset_seconds))
        trips = rounds * overhead["round_trip_seconds"]
        total += work + trips + min(size, n_threads) * overhead["central_seconds"]
    return total


def speed_ups(step_sizes, subset_seconds, overhead):
    alone = sum(step_sizes) * subset_seconds
    return {
        n: round(alone / search_seconds(step_sizes, subset_seconds, n, overhead), 1)
        for n in THREADS
    }


def study_estimate(folder, overhead):
    """From the CPU times that a study has stored, by the formula of docs/cluster.md."""
    folds = Counter()
    for path in (folder / "results").glob("*.jsonl"):
        records = (r for r in Store(folder, path.stem).records if isinstance(r, FoldRecord))
        for record in {(r.key, r.fold): r for r in records}.values():
            folds[path.stem, record.fold] += record.selection.cpu_seconds
    if not folds:
        return None
    times = [seconds + sum(overhead.values()) for seconds in folds.values()]
    return {
        "folds": len(folds),
        "cpu_seconds": folds.total(),
        "longest_fold_seconds": max(folds.values()),
        "estimated_speed_up_by_workers": {
            n: round(folds.total() / max(*times, sum(times) / n), 1) for n in THREADS
        },
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir", type=Path, help="without it, COMPAS is downloaded")
    parser.add_argument("--study", type=Path, help="a study's folder, to estimate how it scales")
    parser.add_argument("--strategy", default="lgaffs")
    parser.add_argument("--population", type=int, default=100)
    parser.add_argument("--generations", type=int, default=50)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--budget", type=float, default=60, help="seconds for all the repeats")
    parser.add_argument("--batches", type=int, default=200)
    parser.add_argument("--out", type=Path, default=RESULTS / "cluster.json")
    options = parser.parse_args()
    pair = next(iter(load_pairs(load_study("paper"), "compas", options.data_dir).values()))
    size = {"population_size": options.population, "generations": options.generations}
    settings = settings_from(strategy=options.strategy, **size)
    warm_up = settings_from(strategy="lgaffs", population_size=8, generations=1)
    runs = {"threads": [], "dask": []}
    with tempfile.TemporaryDirectory() as folder, LoopbackCluster(folder) as loopback:
        search(pair.problem, warm_up)
        loopback.wait_for(loopback.start_worker(), loopback.start_worker())
        with connected(loopback.address) as cluster:
            places = {"threads": Controls(jobs=2), "dask": Controls(cluster=cluster)}
            search(pair.problem, warm_up, places["dask"])
            began = perf_counter()
            for repeat in range(1, options.repeats + 1):
                for name, controls in places.items():
                    runs[name].append(search(pair.problem, settings, controls))
                if (perf_counter() - began) * (repeat + 1) / repeat > options.budget:
                    break
            scheduler = psutil.Process(loopback.scheduler.pid)
            overhead = batch_overhead(cluster, scheduler, options.batches)

    first = runs["threads"][0]
    seconds = {name: [run.seconds for run in found] for name, found in runs.items()}
    steps = [trial.step for trial in first.trials]
    sizes = [steps.count(step) for step in range(len(first.steps))]
    subset_seconds = 2 * median(seconds["threads"]) / len(steps)
    full = [options.population] * options.generations
    result = {
        "machine": f"{platform.machine()}, {os.cpu_count()} cores",
        "distributed": distributed.__version__,
        "strategy": options.strategy,
        **size,
        "subsets": len(steps),
        "new_subsets_per_step": round(mean(sizes), 1),
        "identical": all(
            (run.best, run.trials) == (first.best, first.trials) for run in runs["dask"]
        ),
        "seconds": seconds,
        "median_seconds": {name: median(times) for name, times in seconds.items()},
        "dask_over_threads": median(seconds["dask"]) / median(seconds["threads"]),
        "subset_seconds": subset_seconds,
        **overhead,
        "estimated_seconds_on_two_workers": search_seconds(sizes, subset_seconds, 2, overhead),
        "estimated_speed_up_by_threads": {
            "COMPAS": speed_ups(sizes, subset_seconds, overhead),
            **{
                f"{options.population} new subsets a step, {each} s each": speed_ups(
                    full, each, overhead
                )
                for each in SUBSET_SECONDS
            },
        },
    }
    if options.study:
        result["study"] = study_estimate(options.study, overhead)
    write_results(options.out, result)
    print(json.dumps(result, indent=2))
    sys.exit(not result["identical"])


if __name__ == "__main__":
    main()
