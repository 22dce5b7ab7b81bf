"""Kill `fairsift select` at random moments, and check that it ends as an unbroken run does.

python -m benchmarks.kill_and_resume [--kills 100]
"""

import argparse
import random
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.pages import RESULTS, write_results
from tests.support.processes import kill_once, select_command, start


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
