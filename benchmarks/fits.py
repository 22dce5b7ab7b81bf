"""How many fits a whole `select` takes with LightGBM, and the gap that its answer leaves.

    python -m benchmarks.fits --jobs 2

To measure another checkout beside this one, run it again with that checkout's `src` on PYTHONPATH
and a `--label` of its own.
"""

import argparse
import sys
from functools import cache, partial
from itertools import product
from pathlib import Path
from time import process_time
from typing import Any
from unittest.mock import patch

import pandas as pd
from lightgbm import LGBMClassifier

import fairsift
from benchmarks.pages import (
    DATA_DIR,
    RESULTS,
    fill_page,
    markdown_table,
    read_results,
    write_results,
)
from benchmarks.tables import ROLES, gap_and_gmean, inputs, public_case
from benchmarks.workers import as_finished

PROBLEMS = (
    *("adult sex=Female", "adult race!=White", "adult Age<=25", "credit SEX=2"),
    *("compas race!=Caucasian", "compas sex=Female", "crime blackpopulation=high"),
    *("german Age<=25", "coverage DIS=1", "mobility DIS=1"),
)
LEVERS = ("influence", "columns,influence", "influence,weights", "columns")
ROWS, JUDGING_ROWS, SPLITS = 20_000, 40_000, 3
OURS = "fairsift"


def lightgbm(seed: int) -> LGBMClassifier:
    return LGBMClassifier(num_leaves=15, learning_rate=0.05, random_state=seed, verbose=-1)


@cache
def _warm_up(data_dir: Path) -> None:
    """Imports and compiled kernels are paid for once, outside the times."""
    train, _ = public_case("adult", "sex=Female", data_dir).split(0, 1_000)
    fairsift.select(train, **ROLES, learner=lightgbm(0), vary="columns,influence,weights", seed=0)


def measure(problem: str, vary: str, seed: int, data_dir: Path) -> dict[str, Any]:
    """The answer is judged on the held-out rows and on further ones, which lessens the noise."""
    _warm_up(data_dir)
    train, rest = public_case(*problem.split(), data_dir).split(seed, ROWS, test_on_rest=True)
    test, judging = rest[: ROWS - len(train)], rest[:JUDGING_ROWS]
    with patch.object(LGBMClassifier, "fit", autospec=True, side_effect=LGBMClassifier.fit) as fit:
        began = process_time()
        result = fairsift.select(
            train, **ROLES, test=test, learner=lightgbm(seed), vary=vary, seed=seed, jobs=1
        )
        seconds = process_time() - began
    gap, gmean = gap_and_gmean(judging, result.model.predict(inputs(judging)))
    return {"fits": fit.call_count, "cpu_seconds": round(seconds, 2), "gap": gap, "gmean": gmean}


def summary(results: dict[str, Any]) -> str:
    """The means over problems and splits, for each label and each choice of levers."""
    runs = pd.DataFrame(
        {"label": label, "vary": key.split(" | ")[0], **found}
        for label, by_key in results.items()
        for key, found in by_key.items()
    )
    by_levers = runs.groupby(["vary", "label"])
    means = by_levers.mean().round(4).assign(most_fits=by_levers["fits"].max()).reset_index()
    return markdown_table(list(means), means.itertuples(index=False))


def fits_table(runs: dict[str, Any]) -> str:
    rows = []
    for vary in LEVERS:
        if counts := [each["fits"] for key, each in runs.items() if key.startswith(f"{vary} |")]:
            rows.append([f"`{vary}`", f"{sum(counts) / len(counts):.0f}", max(counts)])
    return markdown_table(["`--vary`", "Fits on average", "At most"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir", type=Path, default=DATA_DIR)
    parser.add_argument("--results", type=Path, default=RESULTS / "fits.json")
    parser.add_argument("--label", default=OURS)
    parser.add_argument("--only", default="", help="run only the tasks whose key has this text")
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    results = read_results(options.results)
    done = results.setdefault(options.label, {})
    tasks = {
        f"{vary} | {problem} | {seed}": partial(measure, problem, vary, seed, options.data_dir)
        for vary, problem, seed in product(LEVERS, PROBLEMS, range(SPLITS))
    }
    tasks = {key: task for key, task in tasks.items() if key not in done and options.only in key}
    for key, found in as_finished(tasks, options.jobs):
        done[key] = found
        print(key, found, file=sys.stderr)
        write_results(options.results, results)
    print(summary(results))
    if options.label == OURS:
        fill_page("alternatives.md", {"fits": fits_table(done)})


if __name__ == "__main__":
    main()
