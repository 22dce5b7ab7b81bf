"""Work out what the results file lacks, and write the part of docs/speed.md on large tables."""

import argparse
import sys
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

from benchmarks.pages import DATA_DIR, RESULTS, read_results, write_results
from benchmarks.scale.costs import cost, warm_the_cache
from benchmarks.scale.page import write_page
from benchmarks.scale.screening import PAIRS, SEEDS, answer
from benchmarks.workers import as_finished

# The longest come first, so that several jobs end together.
CASES = (
    *product(["generated"], [1_000_000], ["forest", "lightgbm"]),
    *product(["coverage"], [455_316], ["forest", "lightgbm"]),
    *product(["coverage", "mobility", "generated"], [100_000], ["forest"]),
    *product(["generated"], [10_000, 1_000], ["forest"]),
)


def main() -> None:
    parts = ["cost", "answer"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir", type=Path, default=DATA_DIR)
    parser.add_argument("--results", type=Path, default=RESULTS / "scale.json")
    parser.add_argument("--parts", nargs="*", choices=parts, default=parts)
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    wanted: list[tuple[Any, ...]] = [(cost, *case) for case in CASES]
    wanted += [(answer, p, s, on) for s, p, on in product(SEEDS, PAIRS, (False, True))]
    results, tasks = read_results(options.results), {}
    for function, *case in wanted:
        key = " ".join(map(str, [function.__name__, *case]))
        if function.__name__ in options.parts and key not in results:
            tasks[key] = partial(function, *case, options.data_dir)
    if tasks:
        warm_the_cache()
    for key, found in as_finished(tasks, options.jobs):
        print(key, found, file=sys.stderr)
        write_results(options.results, results := results | {key: found})
    write_page(results)


if __name__ == "__main__":
    main()
