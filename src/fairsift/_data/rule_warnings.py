"""Warnings about rules and group labels that may not mean what the user intended."""

import re
import shlex
from collections.abc import Iterator, Sequence

import numpy as np

from fairsift._arrays import Bools
from fairsift._config.options import Roles
from fairsift._data.problem import Attribute
from fairsift._data.rules import labels_of, parse_spec, rows_where, values_held
from fairsift._errors import Notice, quoted
from fairsift._io.table.columns import Column, Table
from fairsift._io.table.labels import parse_value
from fairsift._io.table.names import match_name
from fairsift._scoring import fold

# A numeric column with more distinct values than this is taken for a score, and not for coded
# decisions. The number is a judgement.
_MOST_CODES = 10
# Matches labels that mean "group not known", such as "undisclosed" or "prefer not to say".
_UNKNOWN = re.compile(
    r"\b(?:un(?:known|disclosed|specified|reported|stated|declared|recorded|available|answered)"
    r"|undetermined|unidentified|declin(?:ed?|es)|refus(?:ed?|al)|missing|withheld|non-?response"
    r"|not[ -](?:available|applicable|provided|stated|specified|disclosed|reported|known|recorded"
    r"|given|collected|answered|asked|indicated|identified|declared|obtained|ascertained|sure)"
    r"|no (?:answer|response|reply|data|information)|(?:prefers?|rather|cho+se) not"
    r"|(?:do|does|did) ?(?:not|n'?t) (?:know|wish|want|say|answer|disclose|respond|self|identify$)"
    r"|opt(?:ed)? out)\b"
    r"|^(?:\?+|-+|n\.?a\.?|unk|dk|blank|\(blank\))$"
)


def filter_notices(table: Table, rules: Sequence[str]) -> Iterator[Notice]:
    """Warn of `--where` rules that filter nothing, and of rows dropped only for being blank.

    A missing value meets no rule. Such a row is counted only if no other rule drops it anyway.
    """
    columns = [parse_spec(table, rule)[0] for rule in rules]
    pairs = zip(rules, columns, strict=True)
    allowed = [rows_where(table, [rule]) | column.missing for rule, column in pairs]
    for rule, column, rows in zip(rules, columns, allowed, strict=True):
        if rows.all():
            message = f"--where {rule!r} picks every row that has a value. {values_held(column)}"
            yield Notice("idle_rule", column.name, message)
    for name, column in {column.name: column for column in columns}.items():
        if count := int((np.all(allowed, axis=0) & column.missing).sum()):
            message = (
                f"--where leaves out {count:,} of the rows only because {name!r} is blank or "
                "counts as missing there. A missing value meets no rule."
            )
            yield Notice("blank_rows", name, message)


def idle_rule_notices(score: Column, rule: str, decisions: Bools) -> Iterator[Notice]:
    """Warn if the approval rule approves every row or none."""
    if decisions.all() or not decisions.any():
        message = (
            f"{rule!r} approves {'every' if decisions.any() else 'no'} row, so no group can differ "
            f"from another. {values_held(score)} Check the rule."
        )
        yield Notice("idle_rule", score.name, message)


def bare_number_notices(score: Column, roles: Roles) -> Iterator[Notice]:
    """Warn if `--approved` gives a bare number where a threshold was probably meant.

    There is no warning for the lowest or highest value of a short scale, since equality there picks
    the same rows as a threshold would.
    """
    if roles.approved is None or score.is_categorical:
        return
    value, distinct = parse_value(roles.approved, score), np.unique(score.values[~score.missing])
    if value in (distinct if len(distinct) > _MOST_CODES else distinct[1:-1]):
        number, sign = roles.approved.strip(), "<=" if roles.lower_is_better else ">="
        message = (
            f"--approved {number} approves only the rows where {score.name!r} is exactly that, and "
            f"it has {len(distinct):,} different values. For a pass mark, write {sign + number!r}. "
            f"If you do mean that one value, write {'=' + number!r}."
        )
        yield Notice("bare_number", score.name, message)


def unknown_group_notices(table: Table, attributes: Sequence[Attribute]) -> Iterator[Notice]:
    """Warn of group labels, such as "unknown", that probably stand for a missing value.

    An attribute made by a rule has only two group names, so the labels of its source column are
    checked instead.
    """
    for attribute in (each for each in attributes if each.probabilities is None):
        name, labels = attribute.column or attribute.name, attribute.groups
        if attribute.column and match_name(name, table.names):
            column = table.column(name)
            labels = tuple(labels_of(column)) if column.is_categorical else ()
        if unknown := [label for label in labels if _UNKNOWN.search(fold(label.replace("_", " ")))]:
            flags = " ".join(f"--missing {shlex.quote(f'{name}={each}')}" for each in unknown[:8])
            message = (
                f"In {name!r}, rows labelled {quoted(unknown)} count as being of a known group, "
                "and may set the gaps. If their group is unknown, set them aside with "
                f"{flags}, or in Python replace the label with None."
            )
            yield Notice("unknown_group", name, message)
