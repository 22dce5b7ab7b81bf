"""Does every fixed strategy select what commit f53676f did, and in no more CPU time?

    python -m benchmarks.against_release CHECKOUT [--german FILE] [--rounds 3] [--tiny]

CHECKOUT holds that commit. One process for each side takes the same jobs in turn, after a small
run of each has paid for imports and compiling. The command gets a new process every time, so its
row includes starting up and drawing the page. A ratio is the median, over rounds, of new over old.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from typing import Any

from tests.support.tables import lending_frame

ROOT = Path(__file__).resolve().parents[1]
STRATEGIES = "lgaffs", "forward", "fair-forward", "nsga2", "accuracy-ga", "random"
MOST_RATIO = 1.05
SIZE = {"population_size": 20, "generations": 6, "n_trees": 50}
TINY = {"population_size": 4, "generations": 2, "n_trees": 3}
FLAGS = {"population_size": "population", "n_trees": "trees"}

# Uses public names only, since it runs on both sides.
WORKER = """
import json, sys, time, warnings
import fairsift

warnings.simplefilter("ignore")
print(json.dumps(fairsift.__file__), flush=True)
for line in sys.stdin:
    began = time.process_time()
    result = fairsift.select(**json.loads(line))
    seconds = time.process_time() - began
    print(json.dumps([seconds, result.selected, result.to_dict()["evaluations"]]), flush=True)
"""
COMMAND = """
import sys, time
from fairsift._cli.main import run

status = run(sys.argv[1:])
print(time.process_time(), file=sys.stderr)
sys.exit(status)
"""

Job = dict[str, Any]
# CPU seconds, the selected columns, and how many candidates were scored.
Measured = tuple[float, list[str], int]


class Side:
    def __init__(self, checkout: Path, resources: ExitStack) -> None:
        source = checkout.resolve() / "src"
        self._environment = os.environ | {"PYTHONPATH": str(source)}
        self._worker = resources.enter_context(
            subprocess.Popen(
                [sys.executable, "-c", WORKER],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                env=self._environment,
            )
        )
        if not Path(self._answer()).is_relative_to(source):
            sys.exit(f"{checkout} is no checkout of fairsift.")

    def select(self, job: Job) -> Measured:
        print(json.dumps(job), file=self._worker.stdin, flush=True)
        return tuple(self._answer())

    def command(self, job: Job) -> Measured:
        flags = [f"--{FLAGS.get(key, key)}={value}" for key, value in job.items() if key != "data"]
        with tempfile.TemporaryDirectory() as out:
            words = ["select", job["data"], *flags, "--json", "--out", out]
            done = subprocess.run(
                [sys.executable, "-c", COMMAND, *words],
                capture_output=True,
                text=True,
                env=self._environment,
            )
        if done.returncode:
            sys.exit(done.stderr)
        result = json.loads(done.stdout)
        return float(done.stderr.split()[-1]), result["selected"], result["evaluations"]

    def _answer(self) -> Any:
        return json.loads(self._worker.stdout.readline() or sys.exit("A worker failed."))


def compare(
    name: str, how: Callable[[Side, Job], Measured], job: Job, sides: list[Side], rounds: int
) -> bool:
    """Print one row, and say whether the selections were the same."""
    pairs = []
    for seed in range(rounds):
        # Taking turns to go first cancels a drift in the machine's speed.
        found = {side: how(side, job | {"seed": seed}) for side in sides[:: (-1) ** seed]}
        pairs.append([found[side] for side in sides])
    is_same = all(old[1:] == new[1:] for old, new in pairs)
    ratios = [new[0] / old[0] for old, new in pairs]
    old, new = (median(each[0] for each in side) for side in zip(*pairs, strict=True))
    print(
        f"| {name} | {'same' if is_same else 'DIFFERENT'} | {old:.2f} | {new:.2f} "
        f"| {median(ratios):.3f}{' (over)' if median(ratios) > MOST_RATIO else ''} "
        f"| {min(ratios):.2f} to {max(ratios):.2f} |",
        flush=True,
    )
    return is_same


def tables(german: Path, folder: Path, n_rows: int) -> Iterator[tuple[str, Job]]:
    roles = {"target": "CreditStatus", "favourable": 1, "sensitive": "Age<=25", "exclude": "Gender"}
    yield "German Credit", {"data": str(german), **roles}
    lending_frame(n_rows).write_csv(folder / "loans.csv")
    roles = {"target": "repaid", "favourable": "yes", "sensitive": "group"}
    yield f"{n_rows:,} loans", {"data": str(folder / "loans.csv"), **roles}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--german", type=Path, default=ROOT.parent / "shared/data/german.csv")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--rows", type=int, default=5_000, help="of the generated table")
    parser.add_argument("--tiny", action="store_true", help="only to see that it works")
    options = parser.parse_args()
    size, n_rows = (TINY, 200) if options.tiny else (SIZE, options.rows)
    same = []
    with ExitStack() as resources:
        folder = Path(resources.enter_context(tempfile.TemporaryDirectory()))
        sides = [Side(checkout, resources) for checkout in (options.checkout, ROOT)]
        print("| Job | Selection | Old, CPU s | New, CPU s | Ratio | Range |\n" + "|---" * 6 + "|")
        for table, given in tables(options.german, folder, n_rows):
            for strategy in STRATEGIES:
                job = given | size | {"strategy": strategy, "jobs": 1}
                for side in sides:
                    side.select(job | TINY | {"max_features": 2, "seed": 0})
                same.append(
                    compare(f"{table}, {strategy}", Side.select, job, sides, options.rounds)
                )
            name, job = f"{table}, the command with --out", given | size
            job |= {"strategy": "lgaffs", "jobs": 1}
            same.append(compare(name, Side.command, job, sides, options.rounds))
    sys.exit(0 if all(same) else "Some selections differ.")


if __name__ == "__main__":
    main()
