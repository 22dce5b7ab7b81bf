"""The CPU time and memory of the command, from the file to the report, and the time of one fit."""

from itertools import product
from pathlib import Path
from time import process_time

import pandas as pd

from benchmarks.scale.command import run_select
from benchmarks.tables import generated_case, inputs, public_case

# The longest come first, so that several jobs end together.
CASES = (
    ("generated", 1_000_000, "forest"),
    *product(["coverage"], [455_316], ["lightgbm", "forest"]),
    *product(["generated", "coverage", "mobility"], [100_000, 10_000, 1_000], ["forest"]),
)
# The trees of a forest are independent and cost alike, so a few stand for the default hundred.
_ROWS_TIMES_TREES, _FEWEST_TREES = 2_000_000, 4
_FLAGS = {"forest": [], "lightgbm": ["--learner", "lightgbm", "--vary", "columns,weights"]}


def _table(name: str, rows: int, data_dir: Path) -> pd.DataFrame:
    if name == "generated":
        return generated_case(rows).frame
    return public_case(name, "DIS=1", data_dir).frame.sample(rows, random_state=0)


def _one_fit(frame: pd.DataFrame, learner: str) -> float:
    X, y, times = inputs(frame), frame["y"], 1.0
    if learner == "lightgbm":
        from lightgbm import LGBMClassifier

        model = LGBMClassifier(n_jobs=1, verbose=-1)
    else:
        from sklearn.ensemble import RandomForestClassifier

        trees = min(100, max(_FEWEST_TREES, _ROWS_TIMES_TREES // len(frame)))
        model, times = RandomForestClassifier(trees, random_state=0), 100 / trees
        # Categories as codes, which is the quickest way for scikit-learn.
        X = X.apply(lambda column: column.cat.codes if column.dtype == "category" else column)
    began = process_time()
    model.fit(X, y)
    return times * (process_time() - began)


def cost(name: str, rows: int, learner: str, data_dir: Path) -> dict[str, float]:
    table = _table(name, rows, data_dir)
    run = run_select(table, _FLAGS[learner])
    found = {"seconds": run.cpu_seconds, "gib": run.peak_gib}
    found["fit_seconds"] = _one_fit(table, learner)
    return {key: round(value, 2) for key, value in found.items()}
