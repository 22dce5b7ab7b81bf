"""What retuning a fitted model gains, beside refits with influence and weights, and beside peers.

    python -m benchmarks.retune --jobs 2

A model is fitted on a third of a problem's rows, up to 14,000. It is retuned on as many others, and
judged on the rest. A method that fits its own models gets both parts to train on.
"""

import argparse
import sys
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from time import process_time
from typing import Any

import numpy as np
import pandas as pd

import fairsift
from benchmarks.alternatives.methods import PEERS, learner_settings, ours, points_of
from benchmarks.alternatives.page import gap_at
from benchmarks.pages import (
    DATA_DIR,
    RESULTS,
    fill_page,
    markdown_table,
    read_results,
    write_results,
)
from benchmarks.tables import ROLES, inputs, public_case
from benchmarks.workers import as_finished

PROBLEMS = (
    *("adult sex=Female", "adult race!=White", "adult Age<=25", "credit SEX=2"),
    *("compas race!=Caucasian", "coverage DIS=1", "mobility DIS=1"),
)
MODELS = "LightGBM", "Monotone LightGBM", "XGBoost", "CatBoost", "Scorecard"
REFITS = "influence,weights"
RIVALS = REFITS, "OxonFair", "FairGBM"
MOST_ROWS, MOST_JUDGED, SPLITS, TIMED_ROWS = 14_000, 15_000, 3, 100_000


def fitted(name: str, rows: pd.DataFrame, seed: int) -> Any:
    X = inputs(rows)
    categories = list(X.select_dtypes("category"))
    if name == "XGBoost":
        from xgboost import XGBClassifier

        model = XGBClassifier(max_depth=4, learning_rate=0.05, enable_categorical=True, n_jobs=1)
    elif name == "CatBoost":
        from catboost import CatBoostClassifier

        quiet = {"verbose": False, "allow_writing_files": False, "thread_count": 1}
        model = CatBoostClassifier(
            100, 0.1, 4, cat_features=categories, max_ctr_complexity=1, **quiet
        )
    elif name == "Scorecard":
        from optbinning import BinningProcess, Scorecard
        from sklearn.linear_model import LogisticRegression

        model = Scorecard(
            BinningProcess(list(X), categorical_variables=categories), LogisticRegression()
        )
    else:
        from lightgbm import LGBMClassifier

        settings = learner_settings("lightgbm" if name == "LightGBM" else "monotone", rows)
        model = LGBMClassifier(**settings["params"], random_state=seed, verbose=-1, n_jobs=1)
    return model.fit(X, rows["y"])


def retuned(model: Any, rows: pd.DataFrame, seed: int, **held_out: Any) -> Any:
    return fairsift.select(
        rows, **ROLES, model=model, vary="retune", cutoff="prior", seed=seed, jobs=1, **held_out
    )


def measure(method: str, problem: str, seed: int, data_dir: Path) -> Any:
    frame = public_case(*problem.split(), data_dir).frame
    frame = frame.sample(frac=1, random_state=seed, ignore_index=True)
    n = min(MOST_ROWS, len(frame) // 3)
    test = frame[2 * n : 2 * n + MOST_JUDGED]
    if method == REFITS:
        return ours(frame[: 2 * n], test, "lightgbm", seed, REFITS)
    if method in PEERS:
        return PEERS[method](frame[: 2 * n], test, "lightgbm", seed)
    result = retuned(fitted(method, frame[:n], seed), frame[n : 2 * n], seed, test=test)
    return points_of(result, test)


def measure_time(problem: str, data_dir: Path) -> dict[str, float]:
    """CPU seconds for a fit of the model, and for a whole `select` on as many other rows."""
    frame = public_case(*problem.split(), data_dir).frame.sample(2 * TIMED_ROWS, random_state=0)
    retuned(fitted("LightGBM", frame[:2_000], 0), frame[2_000:4_000], 0, unseen=True)
    began = process_time()
    model = fitted("LightGBM", frame[:TIMED_ROWS], 0)
    between = process_time()
    retuned(model, frame[TIMED_ROWS:], 0, unseen=True)
    return {"fit": round(between - began, 2), "select": round(process_time() - between, 2)}


def _tasks(data_dir: Path) -> Iterator[tuple[str, Callable[[], Any]]]:
    for problem in PROBLEMS[-2:]:
        yield f"time | {problem}", partial(measure_time, problem, data_dir)
    for method, problem, seed in product((*MODELS, *RIVALS), PROBLEMS, range(SPLITS)):
        yield f"{method} | {problem} | {seed}", partial(measure, method, problem, seed, data_dir)


def _runs(results: dict[str, Any], method: str) -> list[Any]:
    """The method's run on each split of each problem, or none unless it has them all."""
    keys = [f"{method} | {problem} | {seed}" for problem, seed in product(PROBLEMS, range(SPLITS))]
    return [results[key] for key in keys] if results.keys() >= {*keys} else []


def tables(results: dict[str, Any]) -> dict[str, str]:
    gains, rivals, own = [], [], _runs(results, "LightGBM")
    for name in (name for name in MODELS if _runs(results, name)):
        points = np.array([[each["baseline"], each["answer"]] for each in _runs(results, name)])
        (before, _), (after, _) = points.mean(axis=0)
        losses = (points[:, 0, 1] - points[:, 1, 1]).reshape(-1, SPLITS).mean(axis=1)
        change = f"{before:.3f} → {after:.3f} ({after / before - 1:+.0%})"
        gains.append([name, change, f"{losses.mean():.3f}", f"{losses.max():.3f}"])
    for name in (name for name in RIVALS if own and _runs(results, name)):
        pairs = zip(own, _runs(results, name), strict=True)
        gaps = [
            (
                a["answer"][0],
                b["answer"][0] if name == REFITS else gap_at(b["points"], a["answer"][1]),
            )
            for a, b in pairs
        ]
        our_gap, their_gap = np.mean(gaps, axis=0)
        label = f"Refits with `{name}`" if name == REFITS else f"{name}, at equal G-mean"
        rivals.append([label, f"{their_gap:.3f}", f"{our_gap / their_gap:.2f}"])
    times = [
        each["select"] / each["fit"] for key, each in results.items() if key.startswith("time")
    ]
    return {
        "retune": markdown_table(
            ["Fitted model", "Mean gap", "G-mean lost", "On the worst problem"], gains
        ),
        "retune-rivals": markdown_table(
            ["With LightGBM", "Its mean gap", "Retuning's over that"], rivals
        ),
        "retune-time": (
            f"On {TIMED_ROWS:,} rows of the two large tables, a whole `select` took the CPU time "
            f"of {' and '.join(f'{each:.0f}' for each in times)} fits of the model."
        ),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir", type=Path, default=DATA_DIR)
    parser.add_argument("--results", type=Path, default=RESULTS / "retune.json")
    parser.add_argument("--only", default="", help="run only the tasks whose key has this text")
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    results = read_results(options.results)
    tasks = {
        k: task for k, task in _tasks(options.data_dir) if k not in results and options.only in k
    }
    for key, found in as_finished(tasks, options.jobs):
        results[key] = found
        print(key, file=sys.stderr)
        write_results(options.results, results)
    print(*tables(results).values(), sep="\n\n")
    fill_page("alternatives.md", tables(results))


if __name__ == "__main__":
    main()
