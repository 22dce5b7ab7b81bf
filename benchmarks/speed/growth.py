"""Time and memory at ten times the usual rows, columns and levels."""

import contextlib
import io
import sys
import tempfile
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import polars as pl

from benchmarks.speed.measuring import in_new_process, peak_mebibytes, timed
from fairsift._config.options import Roles
from fairsift._data.roles import build_problem
from fairsift._data.splits import inner_folds
from fairsift._io.table.frames import table_from
from fairsift._metrics.measures import Measures
from fairsift._models.candidate import Candidate
from fairsift._models.forest_learner import ForestLearner

N_TREES = 10
# Rows, columns, and the levels of the widest column.
SHAPES = {
    "rows": [(50_000, 20, 10), (500_000, 20, 10)],
    "columns": [(5_000, 100, 10), (5_000, 1_000, 10)],
    "levels": [(50_000, 20, 500), (50_000, 20, 5_000)],
}


def _frame(n_rows: int, n_columns: int, n_levels: int) -> pl.DataFrame:
    """Amounts, counts and categories in turn, of which the first of each kind bear on `y`."""
    rng = np.random.default_rng(0)
    kinds = [
        lambda: rng.normal(size=n_rows).round(3),
        lambda: rng.poisson(4, n_rows),
        lambda: rng.choice(list("abcde"), n_rows),
    ]
    columns = {f"c{i}": kinds[i % 3]() for i in range(n_columns - 1)}
    columns["place"] = np.char.add("p", rng.integers(n_levels, size=n_rows).astype(str))
    merit = columns["c0"] + 0.4 * columns["c1"] + (columns["c2"] == "a") + rng.normal(size=n_rows)
    return pl.DataFrame(columns | {"y": (merit > 1.3) * 1, "group": rng.choice(["u", "v"], n_rows)})


def _whole_command(path: Path) -> dict[str, float]:
    from fairsift._cli.main import main

    roles = ["--target=y", "--favourable=1", "--sensitive=group", f"--out={path.parent / 'run'}"]
    size = ["--strategy=lgaffs", "--population=2", "--generations=1", f"--trees={N_TREES}"]
    sys.argv = ["fairsift", "select", str(path), *roles, *size, "--seed=0", "--json"]
    began = perf_counter()
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            main()
    except SystemExit as ended:
        if ended.code:
            raise
    return {"command_seconds": perf_counter() - began, "command_peak_mib": peak_mebibytes()}


def measure_growth(n_rows: int, n_columns: int, n_levels: int) -> dict[str, Any]:
    frame = _frame(n_rows, n_columns, n_levels)
    problem = build_problem(table_from(frame), Roles("y", "1", ("group",))).problem
    train, test = map(problem.take, inner_folds(problem, 3, seed=0)[0])
    fold = ForestLearner(N_TREES).prepare(train, test.features, 0)
    everything = Candidate(problem.features.names)
    fold.predict(everything)
    measured = {
        "shape": [n_rows, n_columns, n_levels],
        "tree_seconds": timed(lambda: fold.predict(everything))[0] / N_TREES,
        "neighbour_seconds": timed(lambda: Measures(problem), 1e-9)[0],
    }
    with tempfile.TemporaryDirectory() as folder:
        frame.write_csv(Path(folder, "table.csv"))
        return measured | in_new_process(_whole_command, Path(folder, "table.csv"))
