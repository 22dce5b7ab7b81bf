"""From the start of the command to its help, or to its first scored subset."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter

from benchmarks.pages import ROOT
from benchmarks.speed.cases import select_arguments
from benchmarks.speed.measuring import timed

# The scorer had another home and method in the first release.
_UNTIL_FIRST_SCORE = """
import os, time
try:
    from fairsift._scoring.scorer import Scorer
    name = "score"
except ImportError:
    from fairsift._search.scorer import Scorer
    name = "__call__"
score = getattr(Scorer, name)
def score_and_stop(*task):
    score(*task)
    os.write(1, f"\\n{time.process_time()}".encode())
    os._exit(0)
setattr(Scorer, name, score_and_stop)
from fairsift._cli.main import main
main()
raise SystemExit(1)
"""


def first_score(checkout: Path, name: str, data_dir: Path, cache: str) -> dict[str, float]:
    """Of a default `select` with that checkout's source, and Numba's cache in `cache`."""
    arguments = ["select", *select_arguments(name, data_dir.resolve())]
    variables = {"NUMBA_CACHE_DIR": cache, "PYTHONPATH": str(checkout.resolve() / "src")}
    with tempfile.TemporaryDirectory() as folder:
        began = perf_counter()
        done = subprocess.run(
            [sys.executable, "-c", _UNTIL_FIRST_SCORE, *arguments],
            cwd=folder,
            env=os.environ | variables,
            check=True,
            capture_output=True,
        )
        return {"seconds": perf_counter() - began, "cpu_seconds": float(done.stdout.split()[-1])}


def cold_first_score(checkout: Path, data_dir: Path) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as cache:
        return first_score(checkout, "german", data_dir, cache)


def time_start_up(data_dir: Path) -> dict[str, float]:
    command = [sys.executable, "-m", "fairsift", "--help"]
    measured = {
        "help": timed(lambda: subprocess.run(command, check=True, capture_output=True), 2)[0]
    }
    runs = {"german_cold": "german"} | {f"{n}_warm": n for n in ("german", "adult", "credit")}
    with tempfile.TemporaryDirectory() as cache:
        return measured | {
            key: first_score(ROOT, name, data_dir, cache)["seconds"] for key, name in runs.items()
        }
