"""One `fairsift select`, from a Parquet file to the report, by this checkout or by another."""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pandas as pd

from benchmarks.tables import generated_case


class Run(NamedTuple):
    cpu_seconds: float
    peak_gib: float
    holdout: pd.DataFrame


def run_select(
    checkout: Path,
    table: pd.DataFrame,
    flags: Sequence[str] = (),
    seed: int = 0,
    test: pd.DataFrame | None = None,
) -> Run:
    with TemporaryDirectory() as name:
        folder = Path(name)
        table.to_parquet(folder / "rows.parquet")
        command = [sys.executable, "-m", "fairsift", "select", "rows.parquet", *flags]
        command += ["--target", "y", "--favourable", "1", "--sensitive", "group"]
        command += ["--seed", str(seed), "--jobs", "1", "--out", "run"]
        if test is not None:
            test.to_parquet(folder / "test.parquet")
            command += ["--test", "test.parquet"]
        environment = os.environ | {"PYTHONPATH": str(checkout.resolve() / "src")}
        with (folder / "log").open("w+") as log:
            child = subprocess.Popen(command, stdout=log, stderr=log, cwd=folder, env=environment)
            _, status, usage = os.wait4(child.pid, 0)
            if status:
                log.seek(0)
                raise RuntimeError(log.read())
        holdout = pd.read_csv(folder / "run" / "holdout.csv")
    return Run(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 2**20, holdout)


def warm_the_cache(checkout: Path) -> None:
    run_select(checkout, generated_case(12_000, 8).frame, ["--generations=2", "--population=4"])
