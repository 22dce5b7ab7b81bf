"""Work out what the results file lacks, and write the tables and the picture of the levers."""

import argparse
import sys
from collections.abc import Callable, Iterator
from functools import partial, reduce
from itertools import product
from pathlib import Path
from typing import Any

from benchmarks.alternatives.methods import BLIND, OURS, PEERS, measure
from benchmarks.alternatives.page import EIGHT, LARGE_PAIRS, LEARNERS, write_page
from benchmarks.alternatives.several import measure_several
from benchmarks.pages import DATA_DIR, RESULTS, read_results, write_results
from benchmarks.workers import as_finished

MOST_ROWS, MOST_LARGE_ROWS = 15_000, 50_000
# The smallest table has few held-out rows, so it is split several times.
SPLITS = {"german Age<=25": 3}


def _tasks(data_dir: Path) -> Iterator[tuple[tuple[str, ...], Callable[[], Any]]]:
    """Each under its path in the results."""
    for learner in LEARNERS:
        methods, pairs = [BLIND, OURS], EIGHT
        if learner == "lightgbm":
            methods, pairs = [*methods, "columns", *PEERS], (*EIGHT, *LARGE_PAIRS)
        for method, pair in product(methods, pairs):
            is_large = pair in LARGE_PAIRS
            if is_large and method == "columns":
                continue
            rows = MOST_LARGE_ROWS if is_large else MOST_ROWS
            for seed in range(SPLITS.get(pair, 1)):
                task = partial(measure, method, learner, pair, seed, rows, data_dir)
                yield (learner, pair, str(seed), method), task
    for vary in BLIND, OURS:
        yield ("several", vary), partial(measure_several, vary, data_dir)


def _place(results: dict[str, Any], path: tuple[str, ...]) -> dict[str, Any]:
    return reduce(lambda level, key: level.setdefault(key, {}), path[:-1], results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir", type=Path, default=DATA_DIR)
    parser.add_argument("--results", type=Path, default=RESULTS / "alternatives.json")
    parser.add_argument("--only", default="", help="run only the tasks whose path has this text")
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    results = read_results(options.results)
    tasks = {
        path: task
        for path, task in _tasks(options.data_dir)
        if path[-1] not in _place(results, path) and options.only in " ".join(path)
    }
    for path, found in as_finished(tasks, options.jobs):
        _place(results, path)[path[-1]] = found
        print(*path, file=sys.stderr)
        write_results(options.results, results)
    write_page(results)


if __name__ == "__main__":
    main()
