"""The `inspect` job, which describes a file's columns and runs the checks that its roles allow."""

import numpy as np

from fairsift._arrays import Bools
from fairsift._checks.association import Target, group_targets
from fairsift._checks.columns import (
    column_facts,
    detectable_gaps,
    leak_notices,
    proxy_notices,
    small_group_notices,
)
from fairsift._config.options import Roles
from fairsift._config.request import Request
from fairsift._config.running import DEFAULT_HOLDOUT
from fairsift._data.people import repeat_notices
from fairsift._data.problem import Attribute, Problem
from fairsift._data.roles import repeats_in
from fairsift._data.rule_warnings import unknown_group_notices
from fairsift._data.rules import attribute_from, favourable_rows, parse_spec
from fairsift._data.uninformative import useless_columns
from fairsift._documents.audit import Inspection
from fairsift._documents.selection import Detectable
from fairsift._errors import InputError
from fairsift._io.files.read import LoadedTable, read_table
from fairsift._io.table.columns import Column, Table
from fairsift._jobs.job import Answer, Observer
from fairsift._jobs.workspace import Workspace
from fairsift._metrics.rates import GroupRates

# Without a favourable label, leaks are looked for in this many of the outcome's commonest values.
MOST_OUTCOMES = 5


def inspect(source: str, request: Request, workspace: Workspace, observer: Observer) -> Answer:
    return Answer(_inspection(read_table(source, request.reading), request.roles))


def _inspection(loaded: LoadedTable, roles: Roles) -> Inspection:
    table, sensitive = loaded.table, roles.sensitive
    target, favourable = roles.target or None, roles.favourable or None
    if favourable is not None and target is None:
        raise InputError("--favourable is a value of the outcome. Name that with --target.")
    outcome = None if target is None else table.column(target)
    attributes = tuple(attribute_from(*parse_spec(table, spec)) for spec in sensitive)
    others = Table(tuple(column for column in table.columns if column is not outcome))
    useless = useless_columns(table)
    unwanted = {notice.column for notice in useless}
    features = Table(tuple(column for column in others.columns if column.name not in unwanted))
    notices = [*useless, *proxy_notices(features, attributes), *small_group_notices(attributes)]
    notices += unknown_group_notices(table, attributes)
    notices += repeat_notices(*repeats_in(table, roles, attributes, features.names), is_taken=True)
    detectable: tuple[Detectable, ...] = ()
    if outcome is not None:
        favoured = None if favourable is None else favourable_rows(outcome, favourable)
        notices = [*leak_notices(features, _outcome_targets(outcome, favoured)), *notices]
        if favoured is not None:
            # Without a sensitive attribute, assume the best case of two groups of equal size.
            groups = attributes or (_halves(table.n_rows),)
            known = np.flatnonzero(~outcome.missing)
            problem = Problem(Table(()), favoured, groups).take(known)
            detectable = detectable_gaps(problem, DEFAULT_HOLDOUT)
            for attribute in problem.attributes if attributes else ():
                notices += GroupRates(problem, attribute).notices()
    if not detectable:
        # Nothing says which outcome is favourable, so the two are taken to be equally common.
        evenly = np.arange(table.n_rows) % 4 < 2
        problem = Problem(Table(()), evenly, attributes or (_halves(table.n_rows),))
        detectable = detectable_gaps(problem, DEFAULT_HOLDOUT)
    warnings = (*loaded.notices, *notices)
    return Inspection(
        Inspection.FORMAT, table.n_rows, column_facts(table), detectable, warnings, loaded.inferred
    )


def _halves(n_rows: int) -> Attribute:
    return Attribute("two equal groups", ("one", "other"), np.arange(n_rows) % 2)


def _outcome_targets(outcome: Column, favoured: Bools | None) -> list[Target]:
    """Return the binary targets to check for leaks.

    Without a favourable label, they are the commonest categories, or numbers split at their median.
    """
    known = ~outcome.missing
    if favoured is not None:
        return [Target(outcome.name, favoured, known)]
    if outcome.is_categorical:
        return group_targets(Attribute(outcome.name, outcome.levels, outcome.values), MOST_OUTCOMES)
    if not known.any():
        return []
    middle = np.median(outcome.values[known])
    above = outcome.values > middle
    return [Target(outcome.name, above if above.any() else outcome.values >= middle, known)]
