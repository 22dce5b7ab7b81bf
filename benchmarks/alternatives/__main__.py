"""Work out what the results file lacks, and write the tables and the picture of the levers."""

import argparse
import sys
from functools import partial
from itertools import product
from pathlib import Path

from benchmarks.alternatives.methods import METHODS, measure
from benchmarks.alternatives.page import EIGHT, LARGE_PAIRS, LEARNERS, write_page
from benchmarks.pages import DATA_DIR, RESULTS, read_results, write_results
from benchmarks.workers import as_finished

MOST_ROWS, MOST_LARGE_ROWS = 15_000, 50_000
# The smallest table has few held-out rows, so it is split several times.
SPLITS = {"german Age<=25": 3}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir", type=Path, default=DATA_DIR)
    parser.add_argument("--results", type=Path, default=RESULTS / "alternatives.json")
    parser.add_argument("--methods", nargs="*", choices=METHODS, default=list(METHODS))
    parser.add_argument("--learners", nargs="+", choices=LEARNERS, default=list(LEARNERS))
    parser.add_argument("--pairs", nargs="+", default=[*EIGHT, *LARGE_PAIRS])
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    results, tasks = read_results(options.results), {}
    for method, learner, pair in product(options.methods, options.learners, options.pairs):
        rows = MOST_LARGE_ROWS if pair in LARGE_PAIRS else MOST_ROWS
        for seed in range(SPLITS.get(pair, 1)):
            if method not in results.get(learner, {}).get(pair, {}).get(str(seed), {}):
                key = method, learner, pair, seed
                tasks[key] = partial(measure, *key, rows, options.data_dir)
    for (method, learner, pair, seed), found in as_finished(tasks, options.jobs):
        if found:
            splits = results.setdefault(learner, {}).setdefault(pair, {})
            splits.setdefault(str(seed), {})[method] = found
            print(method, learner, pair, seed, found["cpu_seconds"], file=sys.stderr)
            write_results(options.results, results)
    write_page(results)


if __name__ == "__main__":
    main()
