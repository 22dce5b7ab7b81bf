"""Applying a finished run's roles and rules to a later table, as `check` does.

The later table may lack labels or groups that the rules name, which is no error here.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from fairsift._arrays import Bools, Ints
from fairsift._config.options import Roles
from fairsift._data.probabilities import attribute_from_probabilities
from fairsift._data.problem import Attribute, Incumbent
from fairsift._data.roles import BuiltProblem, build_problem, missing_outcome_notices, ranked_scores
from fairsift._data.rules import (
    Condition,
    attribute_by_rule,
    favourable_rows,
    labels_of,
    later_condition,
    median_cutoff,
    meeting_rows,
    parse_spec,
    regrouped,
)
from fairsift._errors import InputError, Notice, quoted
from fairsift._io.table.columns import Column, Table
from fairsift._io.table.labels import as_categorical
from fairsift._io.table.limits import MAX_GROUPS
from fairsift._io.table.names import match_name
from fairsift._scoring import level_finder


def known_outcomes(columns: Sequence[Column], favourable: str) -> dict[str, bool]:
    """Map each label of a run's outcome to whether it is favourable.

    The result is empty if a threshold defines the favourable outcome, or if there are more than
    MAX_GROUPS labels.
    """
    rule = later_condition(columns[0], favourable)
    if rule.is_threshold or (not columns[0].is_categorical and columns[0].distinct > MAX_GROUPS):
        return {}
    known: dict[str, bool] = {}
    for column in columns:
        labelled, is_favourable = as_categorical(column), meeting_rows(column, rule)
        codes, firsts = np.unique(labelled.values, return_index=True)
        known |= {
            labelled.levels[code]: bool(is_favourable[row])
            for code, row in zip(codes, firsts, strict=True)
            if code >= 0
        }
    return known if len(known) <= MAX_GROUPS else {}


def with_names(table: Table, names: Sequence[str]) -> Table:
    """Rename the table's columns to the run's spelling of their `names`."""
    own = {found: name for name in names if (found := match_name(name, table.names))}
    own = {
        found: name for found, name in own.items() if name not in table.names and found not in names
    }
    return Table(tuple(replace(c, name=own.get(c.name, c.name)) for c in table.columns))


def rows_meeting(table: Table, rules: Sequence[str]) -> Ints:
    """Return the positions of the rows that meet all of the run's `--where` rules."""
    kept = np.ones(table.n_rows, dtype=bool)
    for text in rules:
        column, rule = parse_spec(table, text)
        assert rule is not None
        kept &= meeting_rows(column, rule)
    if not kept.any():
        raise InputError(
            f"No row meets the run's own --where {quoted(rules)}. Give --where a rule for these "
            "rows."
        )
    return np.flatnonzero(kept)


def frozen_problem(
    table: Table,
    roles: Roles,
    outcomes: Mapping[str, bool],
    groups: Mapping[str, Sequence[str]],
    cutoff: float | None,
) -> BuiltProblem:
    """Build a problem from a later table, with the definitions that a run stored.

    `outcomes` and `groups` are the labels that the run saw, and `cutoff` is where it cut the scores
    of the model in use. If the table has no outcome, every row is unlabelled.
    """
    if roles.amount:
        return _frozen_amounts(table, roles, groups)
    outcome, labelled, notices = _outcome(table, roles, outcomes)
    rows = np.arange(table.n_rows)
    if labelled.any():
        notices += missing_outcome_notices(table.column(roles.target), roles)
        rows = rows[labelled] if roles.count_unlabelled is False else rows
    attributes = [each.take(rows) for each in _attributes(table, roles, groups)]
    own = Roles(weight=roles.weight, person=roles.person)
    built = build_problem(table.take(rows), own, attributes, [*filter(None, [roles.current_score])])
    rows = rows[built.rows]
    score = table.column(roles.current_score).take(rows) if roles.current_score else None
    problem = replace(
        built.problem,
        outcome=outcome[rows],
        labelled=None if labelled[rows].all() else labelled[rows],
        incumbent=_model_in_use(score, roles, cutoff) if score else None,
        rows=rows,
    )
    return replace(built, problem=problem, rows=rows, notices=(*notices, *built.notices))


def _frozen_amounts(
    table: Table, roles: Roles, groups: Mapping[str, Sequence[str]]
) -> BuiltProblem:
    """Build a problem of amounts. An outcome that does not vary yet counts as unknown."""
    has_outcomes = match_name(roles.target, table.names) and table.column(roles.target).distinct > 1
    own = Roles(
        target=roles.target if has_outcomes else "",
        weight=roles.weight,
        person=roles.person,
        count_unlabelled=roles.count_unlabelled if has_outcomes else None,
        lower_is_better=roles.lower_is_better,
        amount=True,
        exposure=roles.exposure,
        loss=roles.loss,
    )
    return build_problem(table, own, _attributes(table, roles, groups))


def _outcome(
    table: Table, roles: Roles, outcomes: Mapping[str, bool]
) -> tuple[Bools, Bools, list[Notice]]:
    """Return masks of the favourable rows and of the labelled rows, and any warning.

    A row whose outcome the run never saw counts as unlabelled.
    """
    nothing = np.zeros(table.n_rows, dtype=bool)
    if not match_name(roles.target, table.names) or table.column(roles.target).missing.all():
        return nothing, nothing, []
    column = table.column(roles.target)
    if not outcomes:
        rule = later_condition(column, roles.favourable)
        if rule == ("=", roles.favourable) and "," not in rule.value and column.distinct > 2:
            # The run's outcome had two values and this one has more. The call raises that error.
            favourable_rows(column, roles.favourable)
        return meeting_rows(column, rule), ~column.missing, []
    labels, find = as_categorical(column), level_finder([*outcomes])
    places = np.array([-1 if (n := find(level)) is None else n for level in labels.levels] + [-1])
    places, notices = places[labels.values], []
    if len(strange := np.flatnonzero((places < 0) & ~column.missing)):
        message = (
            f"In {len(strange):,} rows, {column.name!r} is "
            f"{quoted(labels_of(column.take(strange)))}, which the run never saw. Those rows "
            "count as having no outcome. If that is wrong, write their outcomes as the run's "
            f"were: {quoted([*outcomes])}."
        )
        notices.append(Notice("unknown_outcome", column.name, message))
    return np.array([*outcomes.values(), False])[places], places >= 0, notices


def _attributes(table: Table, roles: Roles, groups: Mapping[str, Sequence[str]]) -> list[Attribute]:
    """Build the sensitive attributes as the run defined them, with its merges and references."""
    found = {}
    for column, rule in (parse_spec(table, spec) for spec in roles.sensitive):
        each = attribute_by_rule(column, rule) if rule else _by_value(column, groups[column.name])
        found[each.name] = each
    rows = np.arange(table.n_rows)
    estimated = [
        attribute_from_probabilities(table, t, rows) for t in roles.sensitive_probabilities
    ]
    attributes = [*found.values(), *estimated]
    merged = regrouped(attributes, roles.merge, roles.reference, roles.focus, may_lack=True)
    return [*map(_without_empty_groups, merged)]


def _by_value(column: Column, known: Sequence[str]) -> Attribute:
    """Build an attribute that has the run's `known` groups first, and then any new ones."""
    labels, find = as_categorical(column), level_finder(known)
    names = [level if (n := find(level)) is None else known[n] for level in labels.levels]
    groups = tuple(dict.fromkeys([*known, *names]))
    if len(groups) > 2 * MAX_GROUPS:
        raise InputError(
            f"{column.name!r} has {len(groups) - len(known):,} values that were no groups of the "
            f"run, which had {quoted(known)}. Write the groups as they were then."
        )
    codes = np.array([*map(groups.index, names), -1], np.int32)[labels.values]
    return Attribute(column.name, groups, codes, column.name)


def _without_empty_groups(attribute: Attribute) -> Attribute:
    """Drop the groups that have no rows, except for a reference or focus group.

    Nothing is dropped if fewer than two groups would remain, or if the groups are probabilities.
    """
    named = [name in (attribute.reference, attribute.focus) for name in attribute.groups]
    kept = (attribute.sizes > 0) | named
    if attribute.probabilities is not None or kept.sum() < 2:
        return attribute
    groups = tuple(attribute.groups[place] for place in np.flatnonzero(kept))
    codes = np.append(np.cumsum(kept) - 1, -1).astype(np.int32)[attribute.codes]
    return replace(attribute, groups=groups, codes=codes)


def _model_in_use(score: Column, roles: Roles, cutoff: float | None) -> Incumbent:
    """Build the model in use from its score column, with the run's approval rule.

    Where the run cut at the median or at an approval rate, its stored `cutoff` is used, and is not
    estimated again from these rows.
    """
    rule = Condition("", "") if roles.approved is None else later_condition(score, roles.approved)
    is_lower_better = roles.lower_is_better or rule.operator.startswith("<")
    if roles.approved is None or median_cutoff(score, roles.approved) is not None:
        if cutoff is None:
            raise InputError(
                "That run did not store the median at which it cut the scores in use. Run the same "
                "select command again, which adds it to the folder."
            )
        scores = ranked_scores(score, is_lower_better)
        return Incumbent(scores, scores > cutoff, score.name)
    decisions = meeting_rows(score, rule)
    if score.kind != "numeric":
        return Incumbent(decisions.astype(np.float64), decisions, score.name)
    scores = ranked_scores(score, is_lower_better)
    is_backwards = np.cov(scores, decisions)[0, 1] < 0 if len(scores) > 1 else False
    return Incumbent(-scores if is_backwards else scores, decisions, score.name)
