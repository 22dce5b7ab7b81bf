"""`fairsift select` in a process that can be killed."""

import subprocess
import sys
import time

import numpy as np

from tests.support.tables import lending_frame, with_a_wide_gap

# More than the log's empty tables take up.
_EMPTY_LOG_BYTES = 30_000


def select_command(folder, n_rows, strategy):
    """A search of several hundred subsets, on a table that is written to this folder."""
    noise = np.random.default_rng(0).integers(50, size=(6, n_rows))
    frame = lending_frame(n_rows).with_columns(**{f"noise_{i}": n for i, n in enumerate(noise)})
    with_a_wide_gap(frame).write_csv(folder / "loans.csv")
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
            return (out / "scores.sqlite-wal").stat().st_size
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
