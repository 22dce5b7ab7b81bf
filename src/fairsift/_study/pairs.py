"""A *pair* is a data set with one sensitive attribute. This module loads pairs and splits them."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from fairsift._arrays import Bools
from fairsift._config.options import ReadOptions, Roles
from fairsift._data.fingerprint import digest, table_digest
from fairsift._data.problem import Problem
from fairsift._data.roles import BuiltProblem, build_problem
from fairsift._data.rules import attribute_from, favourable_rows, parse_spec
from fairsift._data.seeds import Stream, child_seed
from fairsift._data.splits import Split, inner_folds
from fairsift._errors import InputError, Notice
from fairsift._io.files.read import read_table
from fairsift._io.table.columns import Table
from fairsift._io.table.stack import stack
from fairsift._study.files import data_files
from fairsift._study.spec import DataSet, Study

# Regular expressions that turn the flags in a message into the keys of a study file.
_KEY_OF_FLAG = (
    ("--day-first or --month-first", "read.day_first = true or false"),
    ("--decimal point", 'read.decimal = "."'),
    ("--decimal comma", 'read.decimal = ","'),
    (r"--missing ([^\s',]+=[^\s',]+)", r"--missing '\1'"),
    ("--missing '", "read.missing = '"),
    (r"--(decimal|encoding|header|separator|sheet|skip)\b", r"read.\1"),
    (r"\bpass read\.", "set read."),
)


@dataclass(frozen=True, eq=False)
class OuterFold:
    """One fold of the outer cross-validation.

    `number` counts from 1. `seed` is that of every search and final learner in the fold.
    """

    number: int
    train: Problem
    test: Problem
    seed: int


@dataclass(frozen=True, eq=False)
class Pair:
    """A data set with one sensitive attribute, and its outer splits.

    `attribute` is spelt as in the study file. A test file's rows come last in `problem`. All pairs
    of a data set have the same rows, splits and seeds.
    """

    dataset: str
    attribute: str
    problem: Problem
    splits: tuple[Split, ...]
    seed: int
    scale_neighbours: bool
    notices: tuple[Notice, ...] = ()

    def fold(self, number: int) -> OuterFold:
        train, test = map(self.problem.take, self.splits[number - 1])
        return OuterFold(number, train, test, child_seed(self.seed, Stream.HOLDOUT, number))

    def rows_digest(self) -> str:
        """Return a short hash of the parsed rows and the splits.

        It changes if the same file is read or split differently.
        """
        problem = self.problem
        parts = [table_digest(problem.features), problem.outcome, problem.attributes[0].codes]
        return digest([*parts, problem.weights, *(split.test for split in self.splits)])[:8]


def load_pairs(
    study: Study, dataset: str, data_dir: Path | None = None, copies_apart: bool = False
) -> dict[str, Pair]:
    """Load the data set's pairs, by attribute. Files are downloaded if need be.

    With `copies_apart`, duplicate rows are not kept in the same fold.
    """
    recipe, key = study.datasets[dataset], f"datasets.{dataset}"
    paths = [file.path() for file in data_files(study, dataset, data_dir)]
    options = replace(ReadOptions(**dict(recipe.read)), missing=tuple(recipe.read.missing))
    with under_key(f"{key}.file"):
        loaded = read_table(paths[0], options)
    table, notices = loaded.table, loaded.notices
    if recipe.test:
        with under_key(f"{key}.test.file"):
            test = read_table(paths[1], options, like=loaded)
            table, notices = stack(table, test.table), notices + test.notices
    _check_roles(key, recipe, table)
    roles = Roles(
        target=recipe.target,
        favourable=recipe.favourable,
        exclude=tuple(recipe.exclude),
        require=tuple(recipe.require),
        max_features=recipe.max_features,
        keep_sensitive=study.keep_sensitive,
        weight=recipe.weight,
        person=recipe.person,
        count_unlabelled=False,
    )
    pairs = {}
    for attribute in recipe.sensitive:
        with under_key(key):
            built = build_problem(
                table, replace(roles, sensitive=(attribute,)), takes_found_person=False
            )
            if copies_apart and built.problem.has_copies:
                built = _with_copies_apart(built)
            if not built.problem.features.columns:
                raise InputError("No candidate columns are left. Exclude fewer.")
            if recipe.test:
                splits = _given_split(built.problem, built.rows >= loaded.table.n_rows)
            else:
                splits = inner_folds(built.problem, study.outer_folds, study.seed)
        pairs[attribute] = Pair(
            dataset,
            attribute,
            built.problem,
            splits,
            study.seed,
            study.scale_neighbours,
            tuple(replace(n, message=_with_keys(n.message)) for n in notices + built.notices),
        )
    _check_inner_folds(study, next(iter(pairs.values())))
    return pairs


def _with_copies_apart(built: BuiltProblem) -> BuiltProblem:
    """Let duplicate rows fall into different folds, to match stored results that were split so."""
    message = (
        "Some rows are copies of others, and this folder's folds put them on both sides, so its "
        "scores are too good. Run the study in a new folder, where copies stay together."
    )
    notices = (
        replace(n, message=message) if n.code == "duplicate_rows" else n for n in built.notices
    )
    problem = replace(built.problem, clusters=built.people, has_copies=False)
    return replace(built, problem=problem, notices=tuple(notices))


def _check_inner_folds(study: Study, pair: Pair) -> None:
    """Refuse a method whose inner folds cannot be made within the first outer fold."""
    fold = pair.fold(1)
    for name, method in study.methods.items():
        if method.settings:
            with under_key(f"datasets.{pair.dataset}, with methods.{name}.folds"):
                inner_folds(fold.train, method.settings.search.folds, fold.seed)


def _given_split(problem: Problem, is_test: Bools) -> tuple[Split, ...]:
    """Return the one split that a test file defines. Both sides must have both outcomes."""
    for name, rows in ("file", ~is_test), ("test file", is_test):
        if len(np.unique(problem.outcome[rows])) < 2:
            raise InputError(f"The {name} needs rows of both outcomes. Check the target's labels.")
    return (Split(np.flatnonzero(~is_test), np.flatnonzero(is_test)),)


def _check_roles(key: str, recipe: DataSet, table: Table) -> None:
    """Check the columns and rules that the data set names, and report a fault with its key.

    Building the problem would find the same faults, but could not name the key.
    """
    for role in "target", "weight", "person", "exclude", "require":
        names = getattr(recipe, role) or []
        with under_key(f"{key}.{role}"):
            table.select([names] if isinstance(names, str) else names)
    with under_key(f"{key}.favourable"):
        favourable_rows(table.column(recipe.target), recipe.favourable)
    with under_key(f"{key}.sensitive"):
        for attribute in recipe.sensitive:
            attribute_from(*parse_spec(table, attribute))


@contextmanager
def under_key(key: str) -> Iterator[None]:
    """Prefix any `InputError` from the block with this key of the study file."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{key}: {_with_keys(str(error))}") from None


def _with_keys(message: str) -> str:
    """Replace the command-line flags in a message with the matching keys of a study file."""
    for flag, key in _KEY_OF_FLAG:
        message = re.sub(flag, key, message)
    return message
