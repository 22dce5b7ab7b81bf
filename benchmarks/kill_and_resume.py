"""Kill `fairsift select` at random moments, and check that it ends as an unbroken run does.

python -m benchmarks.kill_and_resume [--kills 100]
"""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.pages import RESULTS, write_results
from fairsift._data.synthetic import lending_table
from fairsift._search.score_log import LOG_NAME

# More than the log's empty tables take up.
_EMPTY_LOG_BYTES = 30_000


def lending_frame(n_rows):
    return pl.DataFrame(
        {
            column.name: np.array(column.levels)[column.values] if column.levels else column.values
            for column in lending_table(n_rows).columns
        }
    )


def select_command(folder, n_rows, strategy):
    """A search of several hundred subsets, on a table that is written to this folder."""
    noise = np.random.default_rng(0).integers(50, size=(6, n_rows))
    frame = lending_frame(n_rows).with_columns(**{f"noise_{i}": n for i, n in enumerate(noise)})
    frame.write_csv(folder / "loans.csv")
    flags = "--target repaid --favourable yes --sensitive group --seed 0 --json"
    steps = 10 if strategy == "surrogate" else 40
    size = f"--strategy {strategy} --population 20 --generations {steps} --trees 40"
    program = [sys.executable, "-m", "fairsift", "select", str(folder / "loans.csv")]
    return [*program, *flags.split(), *size.split()]


def start(command, out):
    pipe = subprocess.PIPE
    return subprocess.Popen([*command, "--out", str(out)], stdout=pipe, stderr=pipe, text=True)


def wait_for_scores(process, out):
    """Return once the process has begun to append to its log, or has ended."""

    def size():
        try:
            return (out / f"{LOG_NAME}-wal").stat().st_size
        except FileNotFoundError:
            return 0

    before = max(size(), _EMPTY_LOG_BYTES)
    while process.poll() is None and size() <= before:
        time.sleep(0.002)


def kill_once(command, out, delay, once_scoring=True):
    """Start the run and kill it after `delay` seconds. Gives its exit status."""
    with start(command, out) as process:
        if once_scoring:
            wait_for_scores(process, out)
        time.sleep(delay)
        process.kill()
        process.communicate()
    return process.returncode


def finish(command, out):
    """The stored result of a run that is left to end, or None if it fails."""
    with start(command, out) as process:
        process.communicate()
    return None if process.returncode else (out / "result.json").read_text()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--kills-per-run", type=int, default=4)
    parser.add_argument("--rows", type=int, default=1000)
    parser.add_argument("--strategy", default="lgaffs")
    parser.add_argument("--out", type=Path, default=RESULTS / "kill_and_resume.json")
    options = parser.parse_args()
    moments = random.Random(0)
    counts = {"kills": 0, "runs": 0, "runs_identical": 0, "failed_restarts": 0}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        command = select_command(folder, options.rows, options.strategy)
        expected = finish(command, folder / "compiling")
        began = time.monotonic()
        if expected is None or finish(command, folder / "unbroken") != expected:
            sys.exit("Two unbroken runs fail or disagree.")
        seconds = time.monotonic() - began
        while counts["kills"] < options.kills and not counts["failed_restarts"]:
            out = folder / f"run-{counts['runs']}"
            for _ in range(min(options.kills_per_run, options.kills - counts["kills"])):
                # Half fall anywhere from start-up to the last write, and half among the commits.
                scoring = moments.random() < 0.5
                delay = moments.uniform(0, seconds / (5 if scoring else 1))
                status = kill_once(command, out, delay, scoring)
                counts["kills"] += status != 0
                counts["failed_restarts"] += status > 0 and sys.platform != "win32"
            counts["runs"] += 1
            counts["runs_identical"] += finish(command, out) == expected
            write_results(options.out, counts)
    print(counts)
    sys.exit(counts["runs_identical"] < counts["runs"] or counts["failed_restarts"] > 0)


if __name__ == "__main__":
    main()
