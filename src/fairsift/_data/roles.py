"""From a table and the roles of its columns to a problem."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fairsift._arrays import Bools, Floats, Ints
from fairsift._config.options import Roles
from fairsift._data.problem import Attribute, Incumbent, Original, Problem
from fairsift._data.rules import approving_rows, attribute_from, favourable_rows, parse_spec
from fairsift._data.table.columns import Column, Table
from fairsift._errors import InputError, Notice, quoted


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
    table: Table,
    roles: Roles,
    other_attributes: Sequence[Attribute] = (),
    originals: Mapping[str, Original] | None = None,
) -> BuiltProblem:
    """`other_attributes` have one code for each row of the table, but do not come from it."""
    target = table.column(roles.target)
    score = None if roles.current_score is None else table.column(roles.current_score)
    rows = np.flatnonzero(~target.missing & (True if score is None else ~score.missing))
    outcome = favourable_rows(target, roles.favourable)[rows]
    known = table if len(rows) == table.n_rows else table.take(rows)
    attributes = _attributes(known, roles.sensitive, target.name)
    attributes += tuple(attribute.take(rows) for attribute in other_attributes)
    candidates = _candidates(known, roles, attributes)
    current = tuple(dict.fromkeys(known.column(name).name for name in roles.current))
    together = _together(known, roles.together, candidates, current)
    needed = {known.column(name).name for name in roles.require}
    needed = needed.union(*(each for each in together if needed.intersection(each)))
    required = sorted(map(candidates.index, needed))
    _check_limit(roles.max_features, len(required))
    problem = Problem(
        features=known.select(candidates),
        outcome=outcome,
        attributes=attributes,
        required=tuple(required),
        max_features=roles.max_features,
        weights=None if roles.weight is None else _weights(known.column(roles.weight)),
        clusters=None if roles.person is None else person_ids(known.column(roles.person)),
        current=current,
        together=together,
        incumbent=_incumbent(score.take(rows), roles) if score else None,
        labels=_labels(target.take(rows), outcome, (originals or {}).get(target.name, Original())),
        originals=originals or {},
        rows=rows,
    )
    not_excluded = {target.name, *candidates}
    excluded = tuple(name for name in table.names if name not in not_excluded)
    notices = _missing_notices(target, score, attributes)
    if roles.weight is not None:
        notices += _weight_notices(known.column(roles.weight))
    return BuiltProblem(problem, excluded, notices, rows)


def without_columns(problem: Problem, names: Iterable[str]) -> Problem:
    """The same problem with fewer candidates. Required and current columns stay."""
    unwanted = set(names) - set(problem.current)
    kept = [
        position
        for position, name in enumerate(problem.features.names)
        if name not in unwanted or position in problem.required
    ]
    left = {problem.features.names[position] for position in kept}
    return replace(
        problem,
        together=tuple(tuple(name for name in each if name in left) for each in problem.together),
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
    named = (roles.weight, "weight"), (roles.person, "person"), (roles.current_score, "score")
    for name, role in (*named, (roles.target, "outcome")):
        if name is not None:
            reasons[table.column(name).name] = f"it is the {role} column"
    for names, role in (roles.require, "required"), (roles.current, "among the current columns"):
        for name in names:
            if reason := reasons.get(table.column(name).name):
                raise InputError(f"The column {name!r} cannot be {role}: {reason}.")
    return [name for name in table.names if name not in reasons]


def _together(
    table: Table, sets: Sequence[Sequence[str]], candidates: Sequence[str], current: Sequence[str]
) -> tuple[tuple[str, ...], ...]:
    found: list[tuple[str, ...]] = []
    for names in sets:
        wanted = {table.column(name).name for name in names}
        for name in sorted(wanted - set(candidates)):
            raise InputError(f"--together names {name!r}, which is no candidate. Leave it out.")
        for name in sorted(wanted & {name for each in found for name in each}):
            raise InputError(f"{name!r} is in two sets of --together. Make them one set.")
        if wanted & set(current) and wanted - set(current):
            raise InputError(
                f"The model in use has only some of {quoted(sorted(wanted))}, which move together. "
                "Name all of them with --current, or none."
            )
        found.append(tuple(name for name in candidates if name in wanted))
    return tuple(found)


def _incumbent(score: Column, roles: Roles) -> Incumbent:
    decisions = None if roles.approved is None else approving_rows(score, roles.approved)
    if decisions is not None and len(np.unique(decisions)) < 2:
        share = "every" if decisions.any() else "no"
        raise InputError(f"--approved {roles.approved!r} picks {share} row of {score.name!r}.")
    if score.kind == "numeric":
        scores = -score.values if roles.lower_is_better else score.values
        if decisions is not None and scores[decisions].mean() < scores[~decisions].mean():
            scores = -scores  # The rule says which way the scores run.
        return Incumbent(scores, decisions)
    if decisions is None:
        raise InputError(
            f"The scores in {score.name!r} are not numbers, so they cannot be ranked. If they are "
            "decisions, name the favourable one with --approved."
        )
    return Incumbent(decisions.astype(np.float64), decisions)


def _labels(target: Column, outcome: Bools, original: Original) -> tuple[Any, Any]:
    """The user's own, or 0 and 1 where a rule has merged several values."""
    if target.distinct != 2 or target.kind == "date" or outcome.all() or not outcome.any():
        return 0, 1
    pair = target.values[[outcome.argmin(), outcome.argmax()]]
    if target.is_categorical:
        values = original.values_of(target.levels)
        labels = [values[code] for code in pair]
        is_alike = len({type(label) for label in labels}) == 1
        return (labels[0], labels[1]) if is_alike else (str(labels[0]), str(labels[1]))
    is_whole = (pair == pair.round()).all() and not original.dtype.startswith("float")
    return tuple(pair.astype(np.int64 if is_whole else np.float64).tolist())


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


def _weight_notices(column: Column) -> tuple[Notice, ...]:
    weights = column.values / column.values.max()
    # Kish's effective sample size. That of a survey is seldom under a fifth of its rows.
    effective = weights.sum() ** 2 / (weights**2).sum()
    if effective >= len(weights) / 10:
        return ()
    message = (
        f"A few rows carry most of the weight in {column.name!r}: the {len(weights):,} rows count "
        f"for as much as {effective:,.0f} of equal weight, so every figure rests on those few. "
        "Check the weights, or cap the largest."
    )
    return (Notice("concentrated_weights", column.name, message),)


def person_ids(column: Column) -> Ints:
    """One number for each person. A row without an id is a person of its own."""
    ids = np.unique(column.values, return_inverse=True)[1]
    ids[column.missing] = len(ids) + np.arange(column.missing.sum())
    return ids


def _missing_notices(
    target: Column, score: Column | None, attributes: Sequence[Attribute]
) -> tuple[Notice, ...]:
    notices = []
    if count := int(target.missing.sum()):
        message = f"{_rows(count)} no value of {target.name!r}. Such rows are left out."
        notices.append(Notice("missing_outcome", target.name, message))
    if score is not None and (count := int((score.missing & ~target.missing).sum())):
        message = f"{_rows(count)} no score in {score.name!r}. Such rows are left out."
        notices.append(Notice("missing_prediction", score.name, message))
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
