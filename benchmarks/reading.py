"""Is reading a million clean rows as fast as in another checkout?

    git worktree add ../released f53676f
    python -m benchmarks.reading ../released [--rows 1000000] [--repeats 5]

The two take turns, each reading in a new process, and the least CPU time of each counts.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

HERE = Path(__file__).resolve().parent.parent
READ = """
import importlib, sys, time
read_table = importlib.import_module(sys.argv[1]).read_table
start = time.process_time()
read_table(sys.argv[2])
print(time.process_time() - start)
"""


def write_tables(folder: Path, n_rows: int) -> list[Path]:
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(
        {
            "id": np.arange(n_rows),
            "age": rng.integers(18, 90, n_rows),
            "income": rng.gamma(3, 15_000, n_rows).round(2),
            "debt": pl.Series(rng.random(n_rows).round(4)).replace(0.5, None),
            "opened": pl.Series(rng.integers(10_000, 20_000, n_rows)).cast(pl.Date),
            "purpose": rng.choice(["car", "home", "small business", "study"], n_rows),
            "sex": rng.choice(["F", "M"], n_rows),
            "default": rng.integers(0, 2, n_rows),
        }
    )
    paths = [folder / name for name in ("plain.csv", "quoted.csv", "commas.csv", "typed.parquet")]
    frame.write_csv(paths[0])
    frame.write_csv(paths[1], quote_style="non_numeric")
    frame.with_columns(pl.col("purpose").str.replace(" ", ", ")).write_csv(paths[2])
    frame.write_parquet(paths[3])
    return paths


def cpu_seconds(checkout: Path, table: Path) -> float:
    source = checkout / "src"
    is_released = (source / "fairsift/_io/read.py").exists()
    module = "fairsift._io.read" if is_released else "fairsift._io.files.read"
    command = [sys.executable, "-c", READ, module, str(table)]
    return float(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(source)}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("other", type=Path, help="a checkout to compare with")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    if not (arguments.other / "src/fairsift").is_dir():
        parser.error(f"{arguments.other} has no src/fairsift. Give the root of a checkout.")
    print(f"{'file':15}{'other':>8}{'this':>8}{'ratio':>8}")
    with tempfile.TemporaryDirectory() as folder:
        for table in write_tables(Path(folder), arguments.rows):
            turns = [
                [cpu_seconds(checkout, table) for checkout in (arguments.other, HERE)]
                for _ in range(arguments.repeats)
            ]
            other, this = np.min(turns, axis=0)
            print(f"{table.name:15}{other:7.2f}s{this:7.2f}s{this / other:8.2f}", flush=True)


if __name__ == "__main__":
    main()
