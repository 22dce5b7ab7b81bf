"""Work out what the results file lacks, and write the first part of docs/speed.md."""

import argparse
import sys
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

from benchmarks.pages import DATA_DIR, RESULTS, ROOT, read_results, write_results
from benchmarks.scale.command import warm_the_cache
from benchmarks.scale.costs import CASES, cost
from benchmarks.scale.gain import SEEDS, TABLES, gain
from benchmarks.scale.page import write_page
from benchmarks.workers import as_finished


def _tasks(release: Path, data_dir: Path) -> dict[str, Callable[[], Any]]:
    tasks: dict[str, Callable[[], Any]] = {}
    for name, rows, learner in CASES:
        tasks[f"cost {name} {rows} {learner}"] = partial(
            cost, name, rows, learner, release, data_dir
        )
    for table, seed in product(TABLES, SEEDS):
        tasks[f"gain {table} {seed} now"] = partial(gain, table, seed, ROOT, [], data_dir)
        tasks[f"gain {table} {seed} release"] = partial(
            gain, table, seed, release, ["--no-screening"], data_dir
        )
    return tasks


def main() -> None:
    parts = ["cost", "gain"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--release", type=Path, required=True, help="a checkout of ebba242")
    parser.add_argument("--data-dir", type=Path, default=DATA_DIR)
    parser.add_argument("--results", type=Path, default=RESULTS / "scale.json")
    parser.add_argument("--parts", nargs="*", choices=parts, default=parts)
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    results = read_results(options.results)
    tasks = {
        key: task
        for key, task in _tasks(options.release, options.data_dir).items()
        if key.split()[0] in options.parts and key not in results
    }
    for checkout in (ROOT, options.release) if tasks else ():
        warm_the_cache(checkout)
    for key, found in as_finished(tasks, options.jobs):
        print(key, found, file=sys.stderr)
        write_results(options.results, results := results | {key: found})
    write_page(results)


if __name__ == "__main__":
    main()
