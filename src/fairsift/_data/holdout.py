"""The split into training rows, which a search may see, and held-out rows, which it may not."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from fairsift._arrays import Bools
from fairsift._config.options import Roles
from fairsift._data.people import person_ids, united
from fairsift._data.probabilities import with_shares
from fairsift._data.problem import Problem
from fairsift._data.roles import build_problem, filtered, without_columns
from fairsift._data.rules import parse_spec
from fairsift._data.splits import holdout_split
from fairsift._errors import InputError, Notice
from fairsift._io.table.columns import Table
from fairsift._io.table.names import match_name
from fairsift._io.table.stack import stack

# With a test file, these warnings come from the training table alone, and not from both stacked.
_OF_ONE_TABLE = ("duplicate_rows", "repeated_person", "missing_date")
# A split by date gets a warning if it leaves less than this share of the planned training rows. The
# share is a judgement.
_LEAST_OF_PLANNED = 0.7


@dataclass(frozen=True, eq=False)
class HoldoutSplit:
    """The training and held-out rows, with the excluded columns and the warnings.

    `search` and `train` hold the same rows and columns. `train` shares its category levels and
    groups with `test`, as a learner needs. `search` is built without any test file, so it does not
    even know which levels occur there. `at_random` is true if the held-out rows are a random sample
    of all rows.
    """

    search: Problem
    train: Problem
    test: Problem
    excluded: tuple[str, ...]
    notices: tuple[Notice, ...]
    column_order: tuple[str, ...]
    at_random: bool = False

    def without(self, names: Iterable[str]) -> "HoldoutSplit":
        """Exclude these candidate columns too, unless they are required or current."""
        names = tuple(names)
        search = without_columns(self.search, names)
        gone = {*self.excluded, *self.search.features.names} - {*search.features.names}
        return replace(
            self,
            search=search,
            train=without_columns(self.train, names),
            test=without_columns(self.test, names),
            excluded=tuple(name for name in self.column_order if name in gone),
        )


def hold_out(
    table: Table,
    roles: Roles,
    share: float,
    seed: int,
) -> HoldoutSplit:
    """Build the problem, and hold out `share` of its rows: stratified, or the latest by date."""
    built = build_problem(table, roles)
    split = holdout_split(built.problem, share, seed)
    train, test = built.problem.take(split.train), built.problem.take(split.test)
    return HoldoutSplit(
        train,
        train,
        test,
        built.excluded,
        (*built.notices, *_short_history(train, test, share, roles)),
        table.names,
        at_random=train.times is None,
    )


def with_test_table(table: Table, test_table: Table, roles: Roles) -> HoldoutSplit:
    """Build the split from a training table and a separate test table.

    The test table may order its columns differently, and may lack those that have no role.
    """
    own = build_problem(table, roles)
    used = {
        table.column(n).name
        for n in (roles.target, roles.weight, roles.exposure, roles.current_score)
        if n is not None
    }
    used |= {*own.problem.features.names, *(a.column for a in own.problem.attributes if a.column)}
    used |= {name for attribute in own.problem.attributes for name in attribute.sources}
    used |= {parse_spec(table, rule)[0].name for rule in roles.where}
    names = [name for name in table.names if name in used]
    exclude = tuple(name for name in own.excluded if name in used)
    try:
        parts = [table.select(names), test_table.select(names)]
        for text in roles.sensitive_probabilities:
            parts = [with_shares(part, text, filtered(part, roles.where)[0]) for part in parts]
        both = stack(*parts)
        shared_roles = replace(roles, exclude=exclude, person=False, split_by=None)
        built = build_problem(both, shared_roles)
    except InputError as error:
        raise InputError(f"The test rows do not fit the training rows. {error}") from None
    in_test = built.rows >= table.n_rows
    test = built.problem.take(np.flatnonzero(in_test))
    test_rows = built.rows[in_test] - table.n_rows
    test = replace(test, rows=test_rows, labels=own.problem.labels)
    test = _with_originals(test, test_table)
    if roles.where and not test.n_rows:
        raise InputError("--where leaves none of the test rows. Check the rules against that file.")
    known = test.with_outcome()
    if known.amounts and len(np.unique(known.amounts.rates)) < 2:
        raise InputError(f"{roles.target!r} does not vary in the test rows. Bring more rows.")
    if not known.amounts and len(np.unique(known.outcome)) < 2:
        raise InputError(
            f"The test rows need both outcomes of {roles.target!r}, and they lack one. "
            "Check their labels, or bring more rows."
        )
    train = built.problem.take(np.flatnonzero(np.isin(built.rows, own.rows)))
    train = replace(
        train,
        clusters=own.problem.clusters,
        times=own.problem.times,
        person_column=own.problem.person_column,
    )
    train = _with_originals(replace(train, labels=own.problem.labels), table)
    notices = (
        *(notice for notice in built.notices if notice.code not in _OF_ONE_TABLE),
        *(notice for notice in own.notices if notice.code in _OF_ONE_TABLE),
        *_repeated_rows(built.problem.features, in_test),
        *_early_test_rows(table.take(own.rows), test_table.take(test_rows), roles),
    )
    # The test table needs the person column only if the user named it, and not if it was detected.
    person = own.problem.person_column
    if person and (roles.person or match_name(person, test_table.names)):
        test, shared = _with_people(test, table, test_table, person, built.rows[in_test])
        notices += shared
    return HoldoutSplit(own.problem, train, test, own.excluded, notices, table.names)


def _short_history(train: Problem, test: Problem, share: float, roles: Roles) -> Iterator[Notice]:
    """Warn if a split by date leaves far fewer training rows than planned.

    That can happen because the rows of one date, or of one person, are never split.
    """
    n_rows = train.n_rows + test.n_rows
    if train.times is None or train.n_rows >= _LEAST_OF_PLANNED * (1 - share) * n_rows:
        return
    cause = "Rows of one date stay together, and many share a late one."
    if train.clusters is not None:
        cause = "A person's rows, and a row's copies, all count as of their latest date."
    message = (
        f"The split by {roles.split_by!r} leaves only {train.n_rows:,} of the {n_rows:,} rows to "
        f"train on, where {1 - share:.0%} were meant to be. {cause} Give the later rows as --test, "
        "or leave out --split-by."
    )
    yield Notice("few_training_rows", roles.split_by, message)


def _early_test_rows(train: Table, test: Table, roles: Roles) -> Iterator[Notice]:
    """Warn if any row of the test table is dated before the latest training row."""
    if roles.split_by is None or not match_name(roles.split_by, test.names):
        return
    times = stack(train.select([roles.split_by]), test).columns[0].values
    if count := int((times[train.n_rows :] < times[: train.n_rows].max()).sum()):
        message = (
            f"By {roles.split_by!r}, {count:,} of the {test.n_rows:,} test rows come before the "
            "latest training row, so the test does not show how the model does on later rows. "
            "If it should, give the later table as --test."
        )
        yield Notice("early_test_rows", roles.split_by, message)


def _with_originals(problem: Problem, table: Table) -> Problem:
    """Attach the original cells of `table` to the problem's features.

    Stacking the training and test tables coerces their cells to common types, and this restores
    each table's own.
    """
    assert problem.rows is not None
    own = table.select(problem.features.names).take(problem.rows)
    pairs = zip(problem.features.columns, own.columns, strict=True)
    columns = tuple(replace(column, original=given.original) for column, given in pairs)
    return replace(problem, features=Table(columns))


def _repeated_rows(features: Table, in_test: Bools) -> tuple[Notice, ...]:
    """Warn if test rows duplicate training rows far more often than those duplicate each other."""
    if not features.columns:
        return ()
    keys = pl.DataFrame([column.values for column in features.columns], orient="col").hash_rows()
    known, new = keys.filter(~in_test), keys.filter(in_test)
    count = int(np.isin(new, known).sum())
    excess = count / len(new) - int(known.is_duplicated().sum()) / len(known)
    # The standard error of a share is at most 0.5 / sqrt(n), so 2 / sqrt(n) is four or more of
    # them.
    if excess <= max(0.05, 2 / len(new) ** 0.5):
        return ()
    message = (
        f"{count:,} of the {len(new):,} test rows are among the training rows too, so the held-out "
        "scores and the verdict may be too good. Test on other rows."
    )
    return (Notice("shared_rows", None, message),)


def _with_people(
    test: Problem, table: Table, test_table: Table, name: str, rows: np.ndarray
) -> tuple[Problem, tuple[Notice, ...]]:
    """Cluster the test rows by person id, and warn if any id is in both tables."""
    ids = person_ids(stack(table.select([name]), test_table.select([name])).column(name))
    count = len(np.intersect1d(ids[: table.n_rows], ids[rows]))
    message = (
        f"{count:,} of the ids in {name!r} occur in both files, so the held-out scores may be "
        "too good."
    )
    notices = (Notice("shared_person", name, message),) if count else ()
    return replace(test, clusters=united(ids[rows], test.clusters)), notices
