"""Two one-thread Dask workers against two local threads on COMPAS, and what a task costs.

python -m benchmarks.cluster --data-dir DIR
"""

import argparse
import json
import os
import platform
import sys
import tempfile
from pathlib import Path
from statistics import median
from time import perf_counter

import distributed

from benchmarks.pages import RESULTS, write_results
from fairsift._config.settings import settings_from
from fairsift._parallel.cluster import connected
from fairsift._parallel.dask_pool import dask_pool
from fairsift._search.run import Controls, Search
from fairsift._study.pairs import load_pairs
from fairsift._study.spec import load_study
from tests.support.loopback import LoopbackCluster


def round_trip_seconds(cluster):
    """Of a task with no work in it."""
    trips = []
    with dask_pool(cluster, abs) as pool:
        for item in range(100):
            began = perf_counter()
            pool.submit([item])
            while not pool.collect(1):
                pass
            trips.append(perf_counter() - began)
    return median(trips)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir", type=Path, help="without it, COMPAS is downloaded")
    parser.add_argument("--population", type=int, default=100)
    parser.add_argument("--generations", type=int, default=50)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--budget", type=float, default=130, help="seconds for all the repeats")
    parser.add_argument("--out", type=Path, default=RESULTS / "cluster.json")
    options = parser.parse_args()
    pair = next(iter(load_pairs(load_study("paper"), "compas", options.data_dir).values()))
    size = {"population_size": options.population, "generations": options.generations}

    def search(controls, **size):
        settings = settings_from(strategy="lgaffs", **size)
        result = Search(pair.problem, settings, 0).run(controls)
        return result.best, result.trials

    seconds, answers = {"threads": [], "dask": []}, []
    with tempfile.TemporaryDirectory() as folder, LoopbackCluster(folder) as loopback:
        loopback.wait_for(loopback.start_worker(), loopback.start_worker())
        with connected(loopback.address) as cluster:
            places = {"threads": Controls(n_threads=2), "dask": Controls(cluster=cluster)}
            for controls in places.values():
                search(controls, population_size=8, generations=1)  # Loads the compiled forest.
            for repeat in range(1, options.repeats + 1):
                for name, controls in places.items():
                    began = perf_counter()
                    answers.append(search(controls, **size))
                    seconds[name].append(perf_counter() - began)
                if sum(map(sum, seconds.values())) * (repeat + 1) / repeat > options.budget:
                    break
            round_trip = round_trip_seconds(cluster)

    result = {
        "machine": f"{platform.machine()}, {os.cpu_count()} cores",
        "distributed": distributed.__version__,
        **size,
        "subsets": len(answers[0][1]),
        "identical": all(answer == answers[0] for answer in answers),
        "seconds": seconds,
        "median_seconds": {name: median(times) for name, times in seconds.items()},
        "dask_over_threads": median(seconds["dask"]) / median(seconds["threads"]),
        "round_trip_seconds": round_trip,
    }
    write_results(options.out, result)
    print(json.dumps(result, indent=2))
    sys.exit(not result["identical"])


if __name__ == "__main__":
    main()
