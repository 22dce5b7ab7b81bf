"""Scoring a large file with reasons, against LightGBM's own contributions.

python benchmarks/predict.py --rows 1000000

The yardstick reads the file with Polars, calls `pred_contrib` on the refused rows, and writes a
file of the same shape. Both sides get the same number of threads. The bars are a ratio of 1.5,
and 2 GiB.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path
from time import perf_counter

import numpy as np
import pandas as pd
import polars as pl

import fairsift

NUMBERS = [f"x{place}" for place in range(17)]
CATEGORIES = {"purpose": 6, "region": 12, "grade": 4}
TRAINING_ROWS = 20_000


def applicants(rows: int, seed: int) -> pl.DataFrame:
    rng = np.random.default_rng(seed)
    numbers = rng.normal(size=(rows, len(NUMBERS))).round(4)
    codes = {name: rng.integers(count, size=rows) for name, count in CATEGORIES.items()}
    odds = 1 + numbers @ np.linspace(1, 0, len(NUMBERS)) + 0.3 * (codes["grade"] - 1.5)
    return pl.DataFrame(
        {
            "id": np.arange(rows),
            **dict(zip(NUMBERS, numbers.T, strict=True)),
            **{name: f"{name} " + pl.Series(each).cast(pl.String) for name, each in codes.items()},
            "group": np.where(rng.random(rows) < 0.3, "B", "A"),
            "repaid": np.where(rng.logistic(size=rows) < odds, "yes", "no"),
        }
    )


def train(folder: Path) -> fairsift.Result:
    applicants(TRAINING_ROWS, seed=0).write_csv(folder / "train.csv")
    warnings.simplefilter("ignore", fairsift.FairsiftWarning)
    return fairsift.select(
        folder / "train.csv",
        target="repaid",
        favourable="yes",
        sensitive="group",
        exclude="id",
        require=[*NUMBERS, *CATEGORIES],
        learner="lightgbm",
        trees=100,
        seed=0,
        time_limit=0,  # Only the model is wanted, and none of the further evidence.
        out=folder / "run",
    )


def our_cost(folder: Path, threads: int) -> tuple[float, float]:
    """The whole command's seconds, and its peak memory in GiB."""
    words = ["predict", "run", "new.csv", "--out", "ours.csv", "--carry", "id", "--jobs"]
    start = perf_counter()
    subprocess.run([sys.executable, "-m", "fairsift", *words, str(threads)], cwd=folder, check=True)
    seconds, peak = perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    return seconds, peak / (2**30 if sys.platform == "darwin" else 2**20)


def yardstick_seconds(folder: Path, result: fairsift.Result, threads: int) -> float:
    ours, model = pl.read_csv(folder / "ours.csv"), result.model
    start = perf_counter()
    refused = pl.read_csv(folder / "new.csv").filter(ours["decision"] == "no")
    X = pd.DataFrame({name: refused[name].to_numpy() for name in model.feature_names_in_})
    X = X.astype(dict.fromkeys(CATEGORIES, "category"))
    model.estimator_.predict(X, pred_contrib=True, num_threads=threads)
    ours.write_csv(folder / "theirs.csv")
    return perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--jobs", type=int, default=1)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        result = train(folder)
        applicants(given.rows, seed=1).write_csv(folder / "new.csv")
        seconds, peak = our_cost(folder, given.jobs)
        yardstick = yardstick_seconds(folder, result, given.jobs)
    print(f"fairsift predict: {seconds:.1f} s, with a peak of {peak:.2f} GiB")
    print(f"pred_contrib, reading and writing: {yardstick:.1f} s")
    print(f"ratio: {seconds / yardstick:.2f}")


if __name__ == "__main__":
    main()
