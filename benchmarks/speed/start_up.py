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

_UNTIL_FIRST_SCORE = """
import os
from fairsift._search.scorer import Scorer
score = Scorer.__call__
def score_and_stop(*task):
    score(*task)
    os._exit(0)
Scorer.__call__ = score_and_stop
from fairsift._cli.main import main
main()
raise SystemExit(1)
"""


def first_score(name: str, data_dir: Path, cache: str) -> float:
    """The seconds of a default `select` until then, with Numba's cache in `cache`."""
    arguments = ["select", *select_arguments(name, data_dir.resolve())]
    variables = {"NUMBA_CACHE_DIR": cache, "PYTHONPATH": str(ROOT / "src")}
    with tempfile.TemporaryDirectory() as folder:
        began = perf_counter()
        subprocess.run(
            [sys.executable, "-c", _UNTIL_FIRST_SCORE, *arguments],
            cwd=folder,
            env=os.environ | variables,
            check=True,
            capture_output=True,
        )
        return perf_counter() - began


def time_start_up(data_dir: Path) -> dict[str, float]:
    command = [sys.executable, "-m", "fairsift", "--help"]
    measured = {
        "help": timed(lambda: subprocess.run(command, check=True, capture_output=True), 2)[0]
    }
    runs = {"german_cold": "german"} | {f"{n}_warm": n for n in ("german", "adult", "credit")}
    with tempfile.TemporaryDirectory() as cache:
        return measured | {key: first_score(name, data_dir, cache) for key, name in runs.items()}
