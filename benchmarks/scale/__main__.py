"""Work out what the results file lacks, and write the first part of docs/speed.md."""

import argparse
import sys
from functools import partial
from pathlib import Path

from benchmarks.pages import DATA_DIR, RESULTS, read_results, write_results
from benchmarks.scale.command import warm_the_cache
from benchmarks.scale.costs import CASES, cost
from benchmarks.scale.page import write_page
from benchmarks.workers import as_finished


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir", type=Path, default=DATA_DIR)
    parser.add_argument("--results", type=Path, default=RESULTS / "scale.json")
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    results = read_results(options.results)
    tasks = {
        key: partial(cost, name, rows, search, options.data_dir)
        for name, rows, search in CASES
        if (key := f"{name} {rows} {search}") not in results
    }
    if tasks:
        warm_the_cache()
    for key, found in as_finished(tasks, options.jobs):
        print(key, found, file=sys.stderr)
        write_results(options.results, results := results | {key: found})
    write_page(results)


if __name__ == "__main__":
    main()
