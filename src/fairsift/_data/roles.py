"""From a table and the roles of its columns to a problem."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fairsift._arrays import Floats, Ints
from fairsift._config.options import Roles
from fairsift._data.problem import Attribute, Problem
from fairsift._data.rules import attribute_from, favourable_rows, parse_spec
from fairsift._data.table.columns import Column, Table
from fairsift._errors import InputError, Notice


@dataclass(frozen=True, eq=False)
class BuiltProblem:
    """`excluded` names the columns, the target apart, that are not candidates.

    `rows` gives each of the problem's rows in the table: those without an outcome are left out.
    """

    problem: Problem
    excluded: tuple[str, ...]
    notices: tuple[Notice, ...]
    rows: Ints


def build_problem(
    table: Table, roles: Roles, other_attributes: Sequence[Attribute] = ()
) -> BuiltProblem:
    """`other_attributes` have one code for each row of the table, but do not come from it."""
    target = table.column(roles.target)
    rows = np.flatnonzero(~target.missing)
    outcome = favourable_rows(target, roles.favourable)[rows]
    known = table if len(rows) == table.n_rows else table.take(rows)
    attributes = _attributes(known, roles.sensitive, target.name)
    attributes += tuple(attribute.take(rows) for attribute in other_attributes)
    candidates = _candidates(known, roles, attributes)
    required = sorted({candidates.index(known.column(name).name) for name in roles.require})
    _check_limit(roles.max_features, len(required))
    problem = Problem(
        features=known.select(candidates),
        outcome=outcome,
        attributes=attributes,
        required=tuple(required),
        max_features=roles.max_features,
        weights=None if roles.weight is None else _weights(known.column(roles.weight)),
        clusters=None if roles.person is None else person_ids(known.column(roles.person)),
    )
    not_excluded = {target.name, *candidates}
    excluded = tuple(name for name in table.names if name not in not_excluded)
    return BuiltProblem(problem, excluded, _missing_notices(target, attributes), rows)


def without_columns(problem: Problem, names: Iterable[str]) -> Problem:
    """The same problem with fewer candidates. Required columns stay."""
    unwanted = set(names)
    kept = [
        position
        for position, name in enumerate(problem.features.names)
        if name not in unwanted or position in problem.required
    ]
    return replace(
        problem,
        features=Table(tuple(problem.features.columns[position] for position in kept)),
        required=tuple(kept.index(position) for position in problem.required),
    )


def _attributes(table: Table, specs: Sequence[str], target: str) -> tuple[Attribute, ...]:
    by_name = {}
    for spec in specs:
        column, rule = parse_spec(table, spec)
        if column.name == target:
            raise InputError(f"{target!r} is the outcome, so it cannot be a sensitive attribute.")
        attribute = attribute_from(column, rule)
        by_name[attribute.name] = attribute
    return tuple(by_name.values())


def _candidates(table: Table, roles: Roles, attributes: Sequence[Attribute]) -> list[str]:
    reasons = {}
    if not roles.keep_sensitive:
        reasons = {
            a.column: "it is sensitive; allow that with --keep-sensitive (keep_sensitive)"
            for a in attributes
        }
    reasons |= {table.column(name).name: "it is also excluded" for name in roles.exclude}
    for name, role in (roles.weight, "weight"), (roles.person, "person"), (roles.target, "outcome"):
        if name is not None:
            reasons[table.column(name).name] = f"it is the {role} column"
    for name in roles.require:
        if reason := reasons.get(table.column(name).name):
            raise InputError(f"The column {name!r} cannot be required: {reason}.")
    return [name for name in table.names if name not in reasons]


def _check_limit(max_features: int | None, n_required: int) -> None:
    if max_features is not None and n_required > max_features:
        raise InputError(
            f"{n_required} columns are required, but at most {max_features} may be kept. "
            "Require fewer, or allow more."
        )


def _weights(column: Column) -> Floats:
    if column.kind != "numeric":
        raise InputError(f"The weights in {column.name!r} must be numbers.")
    unusable = int((~np.isfinite(column.values) | (column.values < 0)).sum())
    if unusable:
        raise InputError(
            f"{_rows(unusable)} a missing, infinite or negative weight in {column.name!r}. "
            "Give every row a weight of zero or more."
        )
    if not column.values.any():
        raise InputError(f"Every weight in {column.name!r} is zero. Some must be above zero.")
    return column.values


def person_ids(column: Column) -> Ints:
    """One number for each person. A row without an id is a person of its own."""
    ids = np.unique(column.values, return_inverse=True)[1]
    ids[column.missing] = len(ids) + np.arange(column.missing.sum())
    return ids


def _missing_notices(target: Column, attributes: Sequence[Attribute]) -> tuple[Notice, ...]:
    notices = []
    if count := int(target.missing.sum()):
        message = f"{_rows(count)} no value of {target.name!r}. Such rows are left out."
        notices.append(Notice("missing_outcome", target.name, message))
    for attribute in attributes:
        if count := int((attribute.codes < 0).sum()):
            message = (
                f"{_rows(count)} no group for {attribute.name!r}. Such rows are used for training "
                "and accuracy, and left out of that attribute's gaps."
            )
            notices.append(Notice("missing_group", attribute.column or attribute.name, message))
    return tuple(notices)


def _rows(count: int) -> str:
    return "1 row has" if count == 1 else f"{count:,} rows have"
