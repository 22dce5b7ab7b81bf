"""Measure whatever the results file lacks, then draw the docs' tables and plot from it."""

import argparse
import math
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.pages import DATA_DIR, RESULTS, WORK, read_results, write_results
from benchmarks.speed.accuracy import compare_accuracy
from benchmarks.speed.cases import SETS
from benchmarks.speed.growth import SHAPES, measure_growth
from benchmarks.speed.measuring import in_new_process, machine
from benchmarks.speed.page import write_page
from benchmarks.speed.peers import PEERS
from benchmarks.speed.searches import (
    time_scikit_learn_loop,
    time_search,
    time_threads,
)
from benchmarks.speed.start_up import time_start_up
from benchmarks.speed.subsets import time_classifier, time_subsets

# Population and generations, sized for some seconds of work.
THREAD_CASES = {"german": (100, 6), "compas": (100, 3), "adult": (40, 2)}


def _all_engines(name: str, data_dir: Path, results: dict[str, Any]) -> dict[str, Any]:
    subsets = [tuple(subset) for subset in results[f"search/{name}"]["subsets"]]
    measured: dict[str, Any] = {}
    for engine in ("fairsift", *PEERS):
        limit = sum(measured["scikit-learn"]["each"]) if "scikit-learn" in measured else math.inf
        measured[engine] = in_new_process(time_subsets, engine, name, data_dir, subsets, limit)
    return measured


def _loop(name: str, data_dir: Path, results: dict[str, Any]) -> float:
    return time_scikit_learn_loop(name, data_dir, results[f"search/{name}"]["subsets"])


def _jobs(
    data_dir: Path, limit: float | None, results: dict[str, Any]
) -> Iterator[tuple[str, Callable[[], Any]]]:
    yield "machine", machine
    for name in SETS:
        yield f"search/{name}", partial(in_new_process, time_search, name, data_dir, limit)
        yield f"subset/{name}", partial(_all_engines, name, data_dir, results)
        yield f"loop/{name}", partial(_loop, name, data_dir, results)
        yield f"classifier/{name}", partial(time_classifier, name, data_dir)
        yield f"accuracy/{name}", partial(compare_accuracy, name, data_dir)
    for name, size in THREAD_CASES.items():
        yield f"threads/{name}", partial(time_threads, name, data_dir, *size)
    yield "start-up", partial(time_start_up, data_dir)
    for direction, shapes in SHAPES.items():
        yield f"growth/{direction}", lambda shapes=shapes: [measure_growth(*s) for s in shapes]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir", type=Path, default=DATA_DIR)
    parser.add_argument("--results", type=Path, default=WORK / "speed.json")
    parser.add_argument("--only", nargs="+", default=[""], help="parts, such as subset/german")
    parser.add_argument(
        "--search-seconds", type=float, default=90, help="extrapolate longer searches; 0 for never"
    )
    options = parser.parse_args()
    results = read_results(options.results)
    jobs = dict(_jobs(options.data_dir, options.search_seconds or None, results))
    for key, job in jobs.items():
        if key not in results and any(part in key for part in options.only):
            print(key, file=sys.stderr)
            results[key] = job()
            write_results(options.results, results)
    if results.keys() >= jobs.keys():
        write_results(RESULTS / "speed.json", results)
        print(write_page(results))


if __name__ == "__main__":
    main()
