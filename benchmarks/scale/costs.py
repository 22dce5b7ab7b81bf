"""The CPU time and memory of the command, from the file to the report, and the time of one fit."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import pandas as pd

from benchmarks.tables import generated_case, inputs, public_case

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


def _command(file: Path, flags: list[str]) -> tuple[float, float]:
    """The CPU seconds and the peak GiB, which the command's own process reports as it ends."""
    roles = ["--target", "y", "--favourable", "1", "--sensitive", "group", "--seed", "0"]
    command = [sys.executable, "-m", "fairsift", "select", str(file), *roles, "--jobs", "1"]
    command += ["--out", str(file.with_suffix("")), *flags]
    with file.with_suffix(".log").open("w+") as log:
        child = subprocess.Popen(command, stdout=log, stderr=log)
        _, status, usage = os.wait4(child.pid, 0)
        if status:
            log.seek(0)
            raise RuntimeError(log.read())
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 2**20


def warm_the_cache() -> None:
    with TemporaryDirectory() as folder:
        file = Path(folder, "warm.parquet")
        generated_case(12_000, 8).frame.to_parquet(file)
        _command(file, ["--generations", "2", "--population", "4"])


def cost(name: str, rows: int, learner: str, data_dir: Path) -> dict[str, float]:
    with TemporaryDirectory() as folder:
        file = Path(folder, "rows.parquet")
        _table(name, rows, data_dir).to_parquet(file)
        seconds, gib = _command(file, _FLAGS[learner])
        fit = _one_fit(pd.read_parquet(file), learner)
    return {"seconds": round(seconds, 1), "fit_seconds": round(fit, 2), "gib": round(gib, 2)}
