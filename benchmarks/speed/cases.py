"""The seven public data sets and two large tables, split as `fairsift select` splits them."""

from functools import cache
from pathlib import Path

import polars as pl

from fairsift._config.options import Roles
from fairsift._config.running import DEFAULT_HOLDOUT
from fairsift._data.problem import Problem
from fairsift._data.roles import build_problem
from fairsift._data.splits import holdout_split, inner_folds
from fairsift._io.table.frames import table_from
from fairsift._study.pairs import load_pairs
from fairsift._study.spec import load_study

SETS = {
    "maths": "Maths",
    "portuguese": "Portuguese",
    "german": "German",
    "crime": "Crime",
    "compas": "COMPAS",
    "adult": "Adult",
    "credit": "Credit default",
}
LARGE_SETS = {"coverage": "ACS coverage", "mobility": "ACS mobility"}
LARGE_ROWS = 100_000
_LARGE_FILES = {"coverage": ("ACSPublicCoverage", "PUBCOV"), "mobility": ("ACSMobility", "MIG")}


def _large_problem(name: str, data_dir: Path, n_rows: int) -> Problem:
    stem, target = _LARGE_FILES[name]
    files = [data_dir / "large" / f"{stem}.{part}.parquet" for part in ("test", "validation")]
    frame = pl.read_parquet(files).drop("index").sample(n_rows, seed=0)
    return build_problem(table_from(frame), Roles(target, "1", ("DIS=1",))).problem


def _small_problem(name: str, data_dir: Path) -> Problem:
    pair = next(iter(load_pairs(load_study("paper"), name, data_dir).values()))
    given = len(pair.splits) == 1
    return pair.problem.take(pair.splits[0].train) if given else pair.problem


@cache
def parts(name: str, data_dir: Path, large_rows: int = LARGE_ROWS) -> tuple[Problem, Problem]:
    """The training and held-out rows of the set's first pair, or of a large table's sample."""
    if name in LARGE_SETS:
        problem = _large_problem(name, data_dir, large_rows)
    else:
        problem = _small_problem(name, data_dir)
    train, test = holdout_split(problem, DEFAULT_HOLDOUT, seed=0)
    return problem.take(train), problem.take(test)


def inner_fold(name: str, data_dir: Path, large_rows: int = LARGE_ROWS) -> tuple[Problem, Problem]:
    """The first of the three folds on which a search scores subsets."""
    problem = parts(name, data_dir, large_rows)[0]
    train, test = inner_folds(problem, 3, seed=0)[0]
    return problem.take(train), problem.take(test)


def select_arguments(name: str, data_dir: Path) -> list[str]:
    recipe = load_study("paper").datasets[name]
    roles = ["--target", recipe.target, f"--favourable={recipe.favourable}"]
    excluded = [f"--exclude={column}" for column in recipe.exclude]
    return [str(data_dir / recipe.file), *roles, "--sensitive", recipe.sensitive[0], *excluded]
