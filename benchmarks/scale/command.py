"""The CPU time and peak memory of one `fairsift select`, from a Parquet file to the report."""

import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pandas as pd

from benchmarks.tables import generated_case

# A child's peak memory starts from its parent's, so a small process stands between the two.
_MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=sys.stderr, check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 2**20)
"""


class Run(NamedTuple):
    cpu_seconds: float
    peak_gib: float


def run_select(table: pd.DataFrame, flags: Sequence[str] = ()) -> Run:
    command = [sys.executable, "-m", "fairsift", "select", "rows.parquet", *flags]
    command += ["--target", "y", "--favourable", "1", "--sensitive", "group"]
    command += ["--seed", "0", "--jobs", "1", "--out", "run"]
    with TemporaryDirectory() as folder:
        table.to_parquet(Path(folder, "rows.parquet"))
        ran = subprocess.run(
            [sys.executable, "-c", _MEASURE, *command], capture_output=True, text=True, cwd=folder
        )
    if ran.returncode:
        raise RuntimeError(ran.stderr)
    return Run(*map(float, ran.stdout.split()))


def warm_the_cache() -> None:
    run_select(generated_case(12_000, 8).frame, ["--generations=2", "--population=4"])
