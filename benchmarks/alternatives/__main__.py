"""Work out what the results file lacks, and write the tables and the picture of the levers."""

import argparse
import sys
import warnings
from functools import partial
from pathlib import Path
from time import process_time

from threadpoolctl import threadpool_limits

from benchmarks.alternatives.methods import OURS, PEERS, ours
from benchmarks.alternatives.page import CONFIRMED_ON, DEVELOPED_ON, LARGE_PAIRS, write_page
from benchmarks.pages import DATA_DIR, RESULTS, read_results, write_results
from benchmarks.tables import public_case

MOST_ROWS, MOST_LARGE_ROWS = 15_000, 50_000
# The smallest table has few held-out rows, so it is split several times.
SPLITS = {"german": 3}
LEVERS = (OURS, "columns", "weights", "columns,weights,settings")


def main() -> None:
    methods = {vary: partial(ours, vary=vary) for vary in LEVERS} | PEERS
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir", type=Path, default=DATA_DIR)
    parser.add_argument("--results", type=Path, default=RESULTS / "alternatives.json")
    parser.add_argument("--methods", nargs="*", choices=methods, default=list(methods))
    parser.add_argument("--learners", nargs="+", default=["lightgbm", "forest"])
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    results = read_results(options.results)
    for pair in (*DEVELOPED_ON, *CONFIRMED_ON, *LARGE_PAIRS) if options.methods else ():
        dataset, attribute = pair.split()
        case = public_case(dataset, attribute, options.data_dir)
        for seed in range(SPLITS.get(dataset, 1)):
            train, test = case.split(seed, MOST_LARGE_ROWS if pair in LARGE_PAIRS else MOST_ROWS)
            for learner in options.learners:
                known = results.setdefault(learner, {}).setdefault(pair, {}).setdefault(str(seed), {})
                for method in (method for method in options.methods if method not in known):
                    began = process_time()
                    with threadpool_limits(1):
                        found = methods[method](train, test, learner, seed)
                    if found:
                        known[method] = found | {"cpu_seconds": round(process_time() - began, 1)}
                        print(pair, seed, learner, method, known[method], file=sys.stderr)
                        write_results(options.results, results)
    write_page(results)


if __name__ == "__main__":
    main()
