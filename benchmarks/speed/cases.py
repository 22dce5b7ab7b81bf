"""The seven public data sets, split as `fairsift select` splits them."""

from functools import cache
from pathlib import Path

from fairsift._config.options import DEFAULT_HOLDOUT
from fairsift._data.problem import Problem
from fairsift._data.splits import holdout_split, inner_folds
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


@cache
def parts(name: str, data_dir: Path) -> tuple[Problem, Problem]:
    """The training and held-out rows of the set's first pair."""
    pair = next(iter(load_pairs(load_study("paper"), name, data_dir).values()))
    given = len(pair.splits) == 1
    problem = pair.problem.take(pair.splits[0].train) if given else pair.problem
    train, test = holdout_split(problem, DEFAULT_HOLDOUT, seed=0)
    return problem.take(train), problem.take(test)


def inner_fold(name: str, data_dir: Path) -> tuple[Problem, Problem]:
    """The first of the three folds on which a search scores subsets."""
    problem = parts(name, data_dir)[0]
    train, test = inner_folds(problem, 3, seed=0)[0]
    return problem.take(train), problem.take(test)


def select_arguments(name: str, data_dir: Path) -> list[str]:
    recipe = load_study("paper").datasets[name]
    roles = ["--target", recipe.target, f"--favourable={recipe.favourable}"]
    excluded = [f"--exclude={column}" for column in recipe.exclude]
    return [str(data_dir / recipe.file), *roles, "--sensitive", recipe.sensitive[0], *excluded]
