"""Building a `Problem` from a table and the roles that the user gave its columns."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np

from fairsift._arrays import Bools, Floats, Ints
from fairsift._config.options import AMOUNT_HINT, Roles
from fairsift._data.amounts import predicted_rates, read_amounts, upper_half
from fairsift._data.people import (
    FoundPerson,
    find_copies,
    found_person,
    person_ids,
    repeat_notices,
    united,
)
from fairsift._data.probabilities import attribute_from_probabilities, likeliest, rounding
from fairsift._data.problem import Attribute, Incumbent, Problem
from fairsift._data.rule_warnings import bare_number_notices, filter_notices, unknown_group_notices
from fairsift._data.rules import (
    approving_rows,
    attribute_from,
    favourable_rows,
    labels_of,
    parse_spec,
    regrouped,
    rows_where,
    values_held,
)
from fairsift._errors import InputError, Notice, quoted
from fairsift._io.table.columns import Column, Table
from fairsift._io.table.labels import parse_value


@dataclass(frozen=True, eq=False)
class BuiltProblem:
    """A problem, with its warnings and a record of what was left out of it.

    `excluded` names the columns, other than the target, that are not candidates. `rows` has the
    table position of each row that was kept. `people` holds the person ids if the user named that
    column. Unlike `problem.clusters`, they do not link duplicate rows.
    """

    problem: Problem
    excluded: tuple[str, ...]
    notices: tuple[Notice, ...]
    rows: Ints
    people: Ints | None = None


def build_problem(
    table: Table,
    roles: Roles,
    other_attributes: Sequence[Attribute] = (),
    scores: Sequence[str] = (),
    *,
    takes_found_person: bool = True,
) -> BuiltProblem:
    """Build the problem from a table, checking the roles and collecting warnings.

    `other_attributes` are sensitive attributes from outside the table, with one code for each of
    its rows. `scores` names columns of model scores: they are not candidates, and a row that lacks
    one is left out. Without a target, as in an audit of decisions alone, every outcome is false.

    A column that is detected as a person id is used as one if `takes_found_person`, and otherwise
    only gets a warning.
    """
    roles.check_task()
    scores = [*dict.fromkeys(filter(None, [roles.current_score, *scores]))]
    whole, (chosen, table) = table, filtered(table, roles.where)
    target = table.column(roles.target) if roles.target else None
    rows, notices = _complete_rows(table, roles, scores)
    known = table if len(rows) == table.n_rows else table.take(rows)
    outcome, labels = np.zeros(len(rows), dtype=bool), (0, 1)
    labelled = np.ones(len(rows), dtype=bool)
    if target and not roles.amount:
        if not roles.favourable:
            raise InputError(
                f"--target needs --favourable: the outcome that a person would want. {AMOUNT_HINT}"
            )
        labelled = ~target.missing[rows]
        outcome = favourable_rows(target, roles.favourable)[rows] & labelled
        labels = _labels(target.take(rows[labelled]), outcome[labelled])
    _check_some_are_left(rows, notices)
    amounts = None
    if roles.amount:
        amounts, labelled = read_amounts(known, roles)
        outcome = upper_half(amounts.rates, labelled)
    attributes = _attributes(known, roles.sensitive, target.name if target else None)
    attributes += _estimated(known, roles, attributes, chosen[rows])
    attributes += tuple(attribute.take(chosen[rows]) for attribute in other_attributes)
    attributes = regrouped(attributes, roles.merge, roles.reference, roles.focus)
    candidates = _candidates(known, roles, attributes, scores)
    current = tuple(dict.fromkeys(known.column(name).name for name in roles.current))
    together = _together(known, roles.together, candidates, current)
    needed = {known.column(name).name for name in roles.require}
    needed = needed.union(*(each for each in together if needed.intersection(each)))
    required = sorted(map(candidates.index, needed))
    _check_limit(roles.max_features, len(required))
    people = person_ids(known.column(roles.person)) if roles.person else None
    copies, found = repeats_in(known, roles, attributes, candidates, scores)
    if found and takes_found_person:
        built = build_problem(whole, replace(roles, person=found.column), other_attributes, scores)
        return replace(built, notices=(*built.notices, found.notice(is_taken=True)), people=None)
    repeats = repeat_notices(copies, found, is_taken=False)
    score = roles.current_score
    weights = None if roles.weight is None else _weights(known.column(roles.weight))
    if amounts and amounts.exposure is not None:
        weights = amounts.exposure * (1 if weights is None else weights)
    problem = Problem(
        features=known.select(candidates),
        outcome=outcome,
        attributes=attributes,
        required=tuple(required),
        max_features=roles.max_features,
        weights=weights,
        clusters=united(people, copies),
        current=current,
        together=together,
        incumbent=None if score is None else scored_model(known.column(score), roles),
        labels=labels,
        rows=chosen[rows],
        times=None if roles.split_by is None else _times(known.column(roles.split_by)),
        has_copies=copies is not None,
        labelled=None if labelled.all() else labelled,
        weight_column=roles.weight and known.column(roles.weight).name,
        person_column=known.column(roles.person).name if roles.person else None,
        amounts=amounts,
    )
    not_excluded = {target and target.name, *candidates}
    excluded = tuple(name for name in table.names if name not in not_excluded)
    notices += [*filter_notices(whole, roles.where), *unknown_group_notices(known, attributes)]
    for name in scores:
        notices += bare_number_notices(known.column(name), roles)
    if roles.weight is not None:
        notices += _weight_notices(known.column(roles.weight))
    notices += [
        *_missing_groups(attributes, is_trained=bool(target) and (not scores or score is not None)),
        *repeats,
    ]
    return BuiltProblem(problem, excluded, tuple(notices), chosen[rows], people)


def filtered(table: Table, rules: Sequence[str]) -> tuple[Ints, Table]:
    """Return the positions of the rows that meet the rules, and a table of those rows.

    Category levels that occur only in other rows are dropped.
    """
    if not rules:
        return np.arange(table.n_rows), table
    rows = np.flatnonzero(rows_where(table, rules))
    return rows, Table(tuple(map(_with_own_levels, table.take(rows).columns)))


def _with_own_levels(column: Column) -> Column:
    if not column.is_categorical:
        return column
    present = np.bincount(column.values + 1, minlength=len(column.levels) + 1)[1:] > 0
    recode = np.append(np.cumsum(present) - 1, -1).astype(np.int32)
    return replace(
        column, values=recode[column.values], levels=(*compress(column.levels, present),)
    )


def repeats_in(
    table: Table,
    roles: Roles,
    attributes: Sequence[Attribute],
    inputs: Sequence[str],
    scores: Sequence[str] = (),
) -> tuple[Ints | None, FoundPerson | None]:
    """Detect duplicate rows and, unless `roles.person` is set, a person id.

    Returns the results of `find_copies` and `found_person`.
    """
    sensitive = [
        table.column(each.column)
        if each.column
        else Column(each.name, "categorical", likeliest(each))
        for each in attributes
    ]
    outcome = [table.column(name) for name in (roles.target, roles.exposure) if name]
    copies = find_copies(table.select([*inputs, *scores]), [*outcome, *sensitive])
    if roles.person is not None:
        return copies, None
    used = [roles.target, roles.weight, roles.exposure, roles.split_by, *roles.require]
    used += [*roles.current, *scores, *(name for names in roles.together for name in names)]
    names = [table.column(name).name for name in used if name]
    return copies, found_person(table, sensitive, names, copies)


def without_columns(problem: Problem, names: Iterable[str]) -> Problem:
    """Remove these candidate columns from the problem, unless they are required or current."""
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


def _attributes(table: Table, specs: Sequence[str], target: str | None) -> tuple[Attribute, ...]:
    by_name = {}
    for spec in specs:
        column, rule = parse_spec(table, spec)
        if column.name == target:
            raise InputError(f"{target!r} is the outcome, so it cannot be a sensitive attribute.")
        attribute = attribute_from(column, rule)
        by_name[attribute.name] = attribute
    return tuple(by_name.values())


def _estimated(
    table: Table, roles: Roles, others: Sequence[Attribute], places: Ints
) -> tuple[Attribute, ...]:
    """Build the attributes that are known only as probabilities."""
    found = [attribute_from_probabilities(table, t, places) for t in roles.sensitive_probabilities]
    names = [attribute.name for attribute in (*others, *found)]
    for attribute in found:
        if names.count(attribute.name) > 1:
            raise InputError(
                f"Two sensitive attributes are named {attribute.name!r}. Give the one of "
                "--sensitive-probabilities another name."
            )
        if roles.target and (target := table.column(roles.target).name) in attribute.sources:
            raise InputError(f"{target!r} is the outcome, so it cannot be a group's probability.")
    return tuple(found)


def _candidates(
    table: Table, roles: Roles, attributes: Sequence[Attribute], scores: Sequence[str]
) -> list[str]:
    """Return the columns that a model may use. Raise if a required or current one may not be."""
    reasons = {}
    if not roles.keep_sensitive:
        reasons = {
            a.column: "it is sensitive; allow that with --keep-sensitive (keep_sensitive)"
            for a in attributes
        }
    reasons |= {name: "it is a group's probability" for a in attributes for name in a.sources}
    reasons |= {table.column(name).name: "it is also excluded" for name in roles.exclude}
    named = (roles.weight, "weight"), (roles.person, "person"), (roles.split_by, "date")
    outcome = (roles.exposure, "exposure"), (roles.target, "outcome")
    for name, role in (*named, *((s, "score") for s in scores), *outcome):
        if name:
            reasons[table.column(name).name] = f"it is the {role} column"
    for names, role in (roles.require, "required"), (roles.current, "among the current columns"):
        for name in names:
            if reason := reasons.get(table.column(name).name):
                raise InputError(f"The column {name!r} cannot be {role}: {reason}.")
    return [name for name in table.names if name not in reasons]


def _together(
    table: Table, sets: Sequence[Sequence[str]], candidates: Sequence[str], current: Sequence[str]
) -> tuple[tuple[str, ...], ...]:
    """Validate the `--together` sets, and return each in the table's order."""
    found: list[tuple[str, ...]] = []
    for names in sets:
        wanted = {table.column(name).name for name in names}
        if strangers := wanted - set(candidates):
            raise InputError(
                f"--together names {min(strangers)!r}, which is no candidate. Leave it out."
            )
        if shared := wanted & {name for each in found for name in each}:
            raise InputError(f"{min(shared)!r} is in two sets of --together. Make them one set.")
        if wanted & set(current) and wanted - set(current):
            raise InputError(
                f"The model in use has only some of {quoted(sorted(wanted))}, which move together. "
                "Name all of them with --current, or none."
            )
        found.append(tuple(name for name in candidates if name in wanted))
    return tuple(found)


def scored_model(score: Column, roles: Roles) -> Incumbent:
    """Build a model from its column of scores or decisions, oriented so that higher is better.

    Amounts are kept as they are.
    """
    if roles.amount:
        return Incumbent(predicted_rates(score, roles), None, score.name)
    decisions = None if roles.approved is None else approving_rows(score, roles.approved)
    if decisions is not None and len(np.unique(decisions)) < 2:
        share = "every" if decisions.any() else "no"
        raise InputError(
            f"--approved {roles.approved!r} picks {share} row of {score.name!r}. "
            f"{values_held(score)}"
        )
    if decisions is None:
        return Incumbent(ranked_scores(score, roles.lower_is_better), None, score.name)
    if score.kind != "numeric":
        return Incumbent(decisions.astype(np.float64), decisions, score.name)
    check_direction(score, decisions, roles)
    scores = ranked_scores(score, roles.lower_is_better)
    if scores[decisions].mean() < scores[~decisions].mean():
        # The approval rule picks the low scores, so lower is better.
        scores = -scores
    return Incumbent(scores, decisions, score.name)


def check_direction(score: Column, decisions: Bools, roles: Roles) -> None:
    """Raise if `--approved` picks the highest scores although `--lower-is-better` is given."""
    if not roles.lower_is_better or score.is_categorical or len(np.unique(decisions)) < 2:
        return
    if score.values[decisions].min() > score.values[~decisions].max():
        raise InputError(
            f"--approved {roles.approved!r} picks the highest scores in {score.name!r}, and "
            "--lower-is-better says that those are the worst. Change one of them."
        )


def ranked_scores(score: Column, lower_is_better: bool) -> Floats:
    """Return the column's numbers, negated if lower is better. Raise if it is not numeric."""
    if score.kind != "numeric":
        labels = labels_of(score)
        numbers = replace(score, kind="numeric")
        odd = [text for text in labels[-3:] if parse_value(text, numbers) is None] or labels[:3]
        raise InputError(
            f"The scores in {score.name!r} are not numbers, so they cannot be ranked: it holds "
            f"{quoted(odd)}. If such a value means that there is no score, name it with --missing. "
            "If they are decisions, name the favourable one with --approved, and give no "
            "--approval-rate."
        )
    return -score.values if lower_is_better else score.values


def _times(column: Column) -> Floats:
    if column.is_categorical:
        raise InputError(
            f"--split-by needs dates or numbers, and {column.name!r} holds categories, such as "
            f"{quoted(labels_of(column)[:3])}. If they are dates, add --kind {column.name}=date."
        )
    return column.values


def _labels(target: Column, outcome: Bools) -> tuple[Any, Any]:
    """Return the user's unfavourable and favourable labels, in their own type.

    They are 0 and 1 unless the target has exactly two values, one for each outcome, and is no date.
    """
    if target.distinct != 2 or target.kind == "date" or outcome.all() or not outcome.any():
        return 0, 1
    pair = target.values[[outcome.argmin(), outcome.argmax()]]
    if target.is_categorical:
        values = target.level_values()
        labels = [values[code] for code in pair]
        is_alike = len({type(label) for label in labels}) == 1
        return (labels[0], labels[1]) if is_alike else (str(labels[0]), str(labels[1]))
    is_float = target.original and target.original.dtype_name.startswith("float")
    is_whole = (pair == pair.round()).all() and not is_float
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
    """Warn if the weights cut the effective sample size to under a tenth of the rows."""
    weights = column.values / column.values.max()
    # Kish's effective sample size. Survey weights seldom cut it to under a fifth of the rows.
    effective = weights.sum() ** 2 / (weights**2).sum()
    if effective >= len(weights) / 10:
        return ()
    message = (
        f"A few rows carry most of the weight in {column.name!r}: the {len(weights):,} rows count "
        f"for as much as {effective:,.0f} of equal weight, so every figure rests on those few. "
        "Check the weights, or cap the largest."
    )
    return (Notice("concentrated_weights", column.name, message),)


def _complete_rows(table: Table, roles: Roles, scores: Sequence[str]) -> tuple[Ints, list[Notice]]:
    """Return the rows that have every value that is needed, and warnings about the others.

    A row needs each score, its date with `--split-by`, and its outcome with
    `--no-count-unlabelled`. A row that lacks several is counted in the first warning only.
    """
    needs = [
        (roles.target if roles.count_unlabelled is False else None, "missing_outcome", "value of"),
        *((name, "missing_prediction", "prediction in") for name in scores),
        (roles.split_by, "missing_date", "date in"),
    ]
    kept, notices = np.ones(table.n_rows, dtype=bool), []
    for column, code, what in [(table.column(n), code, what) for n, code, what in needs if n]:
        if count := int((column.missing & kept).sum()):
            message = f"{_rows(count)} no {what} {column.name!r}. Such rows are left out."
            notices.append(Notice(code, column.name, message))
        kept &= ~column.missing
    if roles.target and roles.count_unlabelled is None:
        notices += missing_outcome_notices(
            table.column(roles.target).take(np.flatnonzero(kept)), roles
        )
    return np.flatnonzero(kept), notices


def missing_outcome_notices(target: Column, roles: Roles) -> list[Notice]:
    """Warn of rows with no outcome, unless the user asked for such rows to count."""
    if roles.count_unlabelled or not (count := int(target.missing.sum())):
        return []
    fate = "are left out."
    if roles.count_unlabelled is None:
        uses = "approval rates, ratios and cut-offs, but not in training, accuracy or error rates"
        if roles.amount:
            uses = "means, gaps and totals, but not in training, accuracy or outcome ratios"
        fate = (
            f"count in {uses}. To leave them out, add --no-count-unlabelled "
            "(count_unlabelled=False)."
        )
    message = f"{_rows(count)} no value of {target.name!r}. Such rows {fate}"
    return [Notice("missing_outcome", target.name, message)]


def _check_some_are_left(rows: Ints, notices: Sequence[Notice]) -> None:
    if notices and not len(rows):
        name = notices[-1].column
        raise InputError(
            f"Every value of {name!r} is missing in the rows to use. Check the column."
        )


def _missing_groups(attributes: Sequence[Attribute], is_trained: bool) -> Iterator[Notice]:
    """Warn of the rows whose group is unknown, for each attribute."""
    use = "are used for training and accuracy" if is_trained else "count in the totals"
    for attribute in attributes:
        if attribute.probabilities is not None:
            unknown = attribute.share_in(-1)
            if count := int((unknown > rounding(len(attribute.sources))).sum()):
                message = (
                    f"{_rows(count)} probabilities for {attribute.name!r} that are missing or add "
                    f"up to less than 1. The rest, {unknown.mean():.1%} of all rows, counts as of "
                    "unknown group, and is left out of that attribute's gaps."
                )
                yield Notice("missing_group", attribute.name, message)
        elif count := int((attribute.codes < 0).sum()):
            message = (
                f"{_rows(count)} no group for {attribute.name!r}. Such rows {use}, and are left "
                "out of that attribute's gaps."
            )
            yield Notice("missing_group", attribute.column or attribute.name, message)


def _rows(count: int) -> str:
    return "1 row has" if count == 1 else f"{count:,} rows have"
