"""Parsing and applying the user's rules for outcomes, approvals, filters and groups."""

import operator
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fairsift._arrays import Bools, Ints
from fairsift._config.entries import Merge, NamedGroup, names_in
from fairsift._config.options import AMOUNT_HINT
from fairsift._data.problem import Attribute
from fairsift._errors import InputError, quoted, suggestion
from fairsift._io.table.codes import coded_rows
from fairsift._io.table.columns import Column, Table
from fairsift._io.table.labels import Span, as_categorical, parse_span
from fairsift._io.table.limits import MAX_GROUPS
from fairsift._io.table.names import match_name
from fairsift._scoring import OTHER_TRUTH, fold, label_key

_OPERATOR = re.compile(r"<=|>=|!=|==|=|<|>")
_YEAR = re.compile(r"[12][0-9]{3}")
_ORDERINGS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}
_OPPOSITES = {"<=": ">", ">=": "<", "<": ">=", ">": "<=", "=": "!=", "!=": "="}
_FORMS = {
    "--merge": "ATTRIBUTE:NEW=OLD,OLD",
    "--reference": "ATTRIBUTE=GROUP",
    "--focus": "ATTRIBUTE=GROUP",
}


class Condition(NamedTuple):
    """A comparison that picks rows, such as `>= 600` or `= yes`."""

    operator: str
    value: str

    @property
    def is_threshold(self) -> bool:
        return self.operator in _ORDERINGS


def favourable_rows(target: Column, favourable: str) -> Bools:
    """Return a mask of the rows whose outcome is favourable.

    `favourable` is a label, several labels with commas between them, or a rule such as ">=600".
    Text that occurs as a value, such as ">50K", is read as a label.
    """
    labels = labels_of(target)
    if len(labels) < 2:
        found = f"only the value {labels[0]!r}" if labels else "no values"
        raise InputError(
            f"The outcome {target.name!r} has {found}. It needs a favourable and an unfavourable "
            "one: check that this is the right column."
        )
    if not _is_rule(target, favourable):
        _check_occur(target, favourable, "The favourable label")
        if len(labels) > 2 and len(_labels_in(target, favourable)) == 1:
            raise InputError(_too_many_outcomes(target, favourable, labels))
    rows = _picked_rows(target, _condition(target, favourable))
    if not rows.any() or rows[~target.missing].all():
        raise InputError(
            f"The favourable rule {favourable!r} picks {'every' if rows.any() else 'no'} row. "
            f"{values_held(target)}"
        )
    return rows


def approving_rows(prediction: Column, approved: str, used: Ints | None = None) -> Bools:
    """Return a mask of the rows whose prediction has the `approved` label or meets that rule.

    The mask covers the rows `used`, or all rows. The label is looked for in all rows, since a
    filter may leave nobody who was approved.
    """
    rule = _condition(prediction, approved)
    scores = prediction if used is None else prediction.take(used)
    if (median := median_cutoff(scores, approved)) is not None:
        return _ORDERINGS[rule.operator](scores.values, median)
    if not _is_rule(prediction, approved):
        _check_occur(prediction, approved, "The value")
    rows = _picked_rows(prediction, rule)
    return rows if used is None else rows[used]


def median_cutoff(scores: Column, approved: str) -> float | None:
    """Return the unweighted median score if the rule is like ">median", and otherwise None."""
    match = _OPERATOR.match(approved.strip())
    if match is None or scores.kind != "numeric":
        return None
    rule = _rule_at(match)
    is_median = rule.operator in _ORDERINGS and fold(rule.value) == "median"
    return float(np.nanmedian(scores.values)) if is_median else None


def _is_rule(column: Column, text: str) -> bool:
    """Return whether the text starts with an operator and is not itself a value of the column."""
    if not _OPERATOR.match(text.strip()):
        return False
    return not all(_rows_among(column, [label]).any() for label in _labels_in(column, text))


def _condition(column: Column, text: str) -> Condition:
    """Parse the text as a rule, or else as equality with a label."""
    match = _OPERATOR.match(text.strip())
    return _rule_at(match) if match and _is_rule(column, text) else Condition("=", text)


def later_condition(column: Column, text: str) -> Condition:
    """Parse a run's rule for a later table, in which the label may not occur.

    In a categorical column, text such as ">50K" is then still a label and not a threshold.
    """
    rule = _condition(column, text)
    return Condition("=", text) if rule.is_threshold and column.is_categorical else rule


def predicted_favourable(prediction: Column, target: Column, favourable: str) -> Bools | None:
    """Apply the outcome's favourable rule to a column of predictions.

    Returns None if the predictions are not in the outcome's labels or on its scale.
    """
    rule = _condition(target, favourable)
    predicted, actual = ({*map(label_key, labels_of(column))} for column in (prediction, target))
    if rule.operator in _ORDERINGS:
        if prediction.kind != target.kind or _within_unit(prediction) != _within_unit(target):
            return None
        # For a numeric outcome, predictions of only 0 and 1 are decisions. The outcome's threshold
        # does not apply to them, and could reverse them.
        if predicted <= {"0", "1"} and not actual <= {"0", "1"}:
            return None
        return _picked_rows(prediction, rule)
    labels = _labels_in(target, rule.value)
    if not predicted <= actual:
        twins = {OTHER_TRUTH.get(key) for key in predicted}
        if len(actual) != 2 or not twins <= actual or label_key(rule.value) not in OTHER_TRUTH:
            return None
        labels = [OTHER_TRUTH[label_key(rule.value)]]
    return _rows_among(prediction, labels) == (rule.operator == "=")


def parse_spec(table: Table, spec: str) -> tuple[Column, Condition | None]:
    """Parse text such as "age<25" or "sex" into the column that it names and its rule, if any.

    A column's name may itself contain "=" or "<", so the longest name that the table has wins.
    """
    if name := match_name(spec, table.names):
        return table.column(name), None
    matches = list(_OPERATOR.finditer(spec))
    for match in reversed(matches):
        if name := match_name(spec[: match.start()], table.names):
            return table.column(name), _rule_at(match)
    # No column matched. This lookup raises an error that suggests the nearest name.
    return table.column(spec[: matches[0].start()].strip() if matches else spec), None


def rows_where(table: Table, rules: Sequence[str]) -> Bools:
    """Return a mask of the rows that meet every `--where` rule. Raise if there are none."""
    kept = np.ones(table.n_rows, dtype=bool)
    for number, text in enumerate(rules):
        column, rule = parse_spec(table, text)
        if rule is None:
            raise InputError(
                f"--where needs a rule, such as {column.name + '=VALUE'!r}. {values_held(column)}"
            )
        if rule.operator not in _ORDERINGS and not _rows_labelled(column, rule.value).any():
            raise InputError(
                f"--where {text!r} leaves {'no rows' if rule.operator == '=' else 'every row in'}: "
                f"{rule.value!r} does not occur in {column.name!r}. "
                f"{suggestion(rule.value, labels_of(column))}"
            )
        picked = _picked_rows(column, rule)
        if not picked.any():
            raise InputError(f"--where {text!r} leaves no rows. {values_held(column)}")
        kept &= picked
        if not kept.any():
            raise InputError(
                f"--where {text!r} leaves no rows of those that meet {quoted(rules[:number])}. "
                "A row must meet every rule, so give fewer."
            )
    return kept


def attribute_from(column: Column, rule: Condition | None = None) -> Attribute:
    """Build a sensitive attribute with a group for each value, or two groups for a rule."""
    return _by_value(column) if rule is None else _by_rule(column, rule)


def _by_value(column: Column) -> Attribute:
    labelled = as_categorical(column)
    known = ~labelled.missing
    present, positions = np.unique(labelled.values[known], return_inverse=True)
    if len(present) < 2:
        raise InputError(
            f"The sensitive column {column.name!r} needs at least two groups to compare. "
            f"{values_held(column)}"
        )
    if len(present) > MAX_GROUPS:
        example = f"{column.name}{'=' if column.is_categorical else '<='}VALUE"
        raise InputError(
            f"The sensitive column {column.name!r} has {len(present):,} values, and the limit is "
            f"{MAX_GROUPS} groups. Pick the protected group with a rule, such as {example!r}."
        )
    codes = np.full(len(known), -1, dtype=np.int32)
    codes[known] = positions
    groups = tuple(labelled.levels[level] for level in present)
    return Attribute(column.name, groups, codes, column.name)


def attribute_by_rule(column: Column, rule: Condition) -> Attribute:
    """Build an attribute of the rows that meet the rule, and the rest. Either may be empty."""
    name = f"{column.name}{rule.operator}{rule.value}"
    rest = f"{column.name}{_OPPOSITES[rule.operator]}{rule.value}"
    codes = np.where(column.missing, -1, np.where(meeting_rows(column, rule), 0, 1))
    return Attribute(name, (name, rest), codes.astype(np.int32), column.name)


def _by_rule(column: Column, rule: Condition) -> Attribute:
    """Build an attribute from a rule, and raise if either group is empty."""
    _check_named(column, rule)
    found = attribute_by_rule(column, rule)
    for group, size in zip(found.groups, found.sizes, strict=True):
        if not size:
            raise InputError(
                f"The group {group!r} is empty, so {found.name!r} compares nothing. "
                f"{values_held(column)}"
            )
    return found


def _rule_at(match: re.Match[str]) -> Condition:
    return Condition(match.group().replace("==", "="), match.string[match.end() :].strip())


def _picked_rows(column: Column, rule: Condition) -> Bools:
    """Return a mask of the rows that meet the rule, after checking that its labels occur."""
    _check_named(column, rule)
    return meeting_rows(column, rule)


def _check_named(column: Column, rule: Condition) -> None:
    if not rule.is_threshold:
        _check_occur(column, rule.value, "The value", ", which leaves a group empty")


def meeting_rows(column: Column, rule: Condition) -> Bools:
    """Return a mask of the rows that meet the rule. A missing value meets no rule."""
    if column.missing.all():
        return ~column.missing
    if not rule.is_threshold:
        equal = _rows_labelled(column, rule.value)
        return equal if rule.operator == "=" else ~equal & ~column.missing
    if column.is_categorical:
        raise InputError(
            f"{column.name!r} holds categories, which {rule.operator!r} cannot compare. "
            f"Pick one with '=' or '!='. {values_held(column)}"
        )
    span = _span(rule.value, column)
    if span is None:
        expected = "a date" if column.kind == "date" else "a number"
        raise InputError(f"The rule on {column.name!r} needs {expected}, not {rule.value!r}.")
    threshold = span.first if rule.operator in ("<", ">=") else span.last
    return _ORDERINGS[rule.operator](column.values, threshold)


def _span(text: str, column: Column) -> Span | None:
    """Parse a rule's value as the range of numbers or days that it covers.

    For a column of dates, four digits mean that whole year.
    """
    if column.kind != "date" or not _YEAR.fullmatch(text := text.strip()):
        return parse_span(text, column)
    january, december = (parse_span(f"{text}-{month}", column) for month in ("01", "12"))
    return january and december and Span(january.first, december.last)


def _check_occur(column: Column, text: str, subject: str, result: str = "") -> None:
    """Raise unless every label in the text occurs in the column."""
    for label in _labels_in(column, text):
        if not _rows_among(column, [label]).any():
            fix = suggestion(label, labels_of(column))
            if not column.is_categorical and column.distinct > 2 and _span(label, column):
                fix = f"{values_held(column)} For a threshold, write a rule: {'>=' + label!r}."
            raise InputError(
                f"{subject} {label!r} does not occur in {column.name!r}{result}. {fix}"
            )


def _labels_in(column: Column, text: str) -> list[str]:
    """Split the text into labels at its commas, unless the whole text is one of the values."""
    parts = [part.strip() for part in names_in(text) if part.strip()] if "," in text else []
    occur = [_rows_among(column, [part]).any() for part in parts]
    # In a numeric column, "2,0" is the two labels 2 and 0, unless its decimal mark is a comma.
    if parts and all(occur) and column.kind == "numeric" and column.decimal != ",":
        return parts
    return parts if any(occur) and not _rows_among(column, [text]).any() else [text]


def _rows_labelled(column: Column, text: str) -> Bools:
    return _rows_among(column, _labels_in(column, text))


def _rows_among(column: Column, labels: Sequence[str]) -> Bools:
    if column.is_categorical:
        return coded_rows(column, labels)
    rows = np.zeros(len(column.values), dtype=bool)
    for label in labels:
        rows |= _rows_at(column, label)
    return rows


def _rows_at(column: Column, label: str) -> Bools:
    """Return a mask of the rows of a numeric or date column that equal the label.

    Values are compared as text only if there are few distinct ones, because formatting a million
    numbers takes seconds.
    """
    is_few = column.kind == "numeric" and len(np.unique(column.values[:5000])) <= MAX_GROUPS
    if is_few and (rows := coded_rows(as_categorical(column), [label])).any():
        return rows
    first, last = _span(label, column) or (np.nan, np.nan)
    return (column.values >= first) & (column.values <= last)


def _within_unit(column: Column) -> bool:
    """Return whether no value lies outside [0, 1]."""
    return not ((column.values < 0) | (column.values > 1)).any()


def labels_of(column: Column) -> list[str]:
    """Return the distinct values that occur in the column, as text."""
    labelled = as_categorical(column)
    return [labelled.levels[level] for level in np.unique(labelled.values[~labelled.missing])]


def values_held(column: Column) -> str:
    """Describe the column's values in a sentence, for an error message."""
    if column.missing.all():
        return f"Every value of {column.name!r} is missing."
    if column.is_categorical or column.distinct == 1:
        return f"{column.name!r} holds {_some(labels_of(column))}."
    ends = np.array([np.nanargmin(column.values), np.nanargmax(column.values)])
    low, high = (labels_of(column.take(end[None]))[0] for end in ends)
    is_share = column.kind == "numeric" and column.distinct > 2 and _within_unit(column)
    scale = " A cell such as 62% is read as 0.62." if is_share else ""
    return f"{column.name!r} runs from {low} to {high}.{scale}"


def _some(labels: list[str], most: int = 6) -> str:
    return ", ".join(map(repr, labels[:most])) + (", ..." if len(labels) > most else "")


def _too_many_outcomes(target: Column, favourable: str, labels: list[str]) -> str:
    rule = ("=" if target.is_categorical else ">=") + favourable.strip()
    hint = f" {AMOUNT_HINT}" if target.kind == "numeric" else ""
    return (
        f"The outcome {target.name!r} has {len(labels):,} values ({_some(labels)}), and it needs "
        f"exactly two. To split it in two, give the favourable value as a rule, such as {rule!r}, "
        f"or name several favourable labels, with commas between them.{hint}"
    )


def regrouped(
    attributes: Sequence[Attribute],
    merges: Sequence[str | Merge],
    references: Sequence[str | NamedGroup],
    focus: Sequence[str | NamedGroup] = (),
    may_lack: bool = False,
) -> tuple[Attribute, ...]:
    """Apply `--merge`, `--reference` and `--focus` to the attributes.

    Merges come first, in the order given, so a merged group can be the reference. With `may_lack`,
    a merge may name groups that do not occur, as in a table that is later than the run.
    """
    found = list(attributes)
    for entry in merges:
        merge = _merge_in(found, entry, may_lack) if isinstance(entry, str) else entry
        place = _attribute_place(found, "--merge", [merge.attribute])[0]
        found[place] = _merged(found[place], merge, may_lack)
    for named in references:
        place, group = _group_of(found, "--reference", named)
        attribute = found[place]
        if attribute.reference not in (None, group):
            raise InputError(f"--reference names two groups of {attribute.name!r}. Give one.")
        found[place] = replace(attribute, reference=group)
    if len(set(focus)) > 1:
        raise InputError("--focus names the one group that is tested. Give it once.")
    for named in focus:
        place, group = _group_of(found, "--focus", named)
        if group == found[place].reference:
            raise InputError(f"--focus and --reference both name {group!r}. They need two groups.")
        found[place] = replace(found[place], focus=group)
    return tuple(found)


def _addressed(attributes: Sequence[Attribute], flag: str, text: str, sign: str) -> tuple[int, str]:
    """Split a flag's text at `sign` into an attribute's position and the rest of the text.

    The attribute's name may itself contain the sign, so the longest name that matches wins.
    """
    cuts = [place for place, letter in enumerate(text) if letter == sign]
    if not cuts:
        raise InputError(f"Write {flag} {_FORMS[flag]}, and not {text!r}.")
    place, name = _attribute_place(attributes, flag, [text[:cut] for cut in reversed(cuts)])
    return place, text[len(name) + 1 :].strip()


def _attribute_place(
    attributes: Sequence[Attribute], flag: str, wanted: Sequence[str]
) -> tuple[int, str]:
    """Find the first of these names that is an attribute's, or else that of its column."""
    for names in [a.name for a in attributes], [a.column or a.name for a in attributes]:
        folded = [*map(fold, names)]
        for name in wanted:
            if folded.count(fold(name)) == 1:
                return folded.index(fold(name)), name
    name = wanted[-1].strip()
    fix = suggestion(name, [attribute.name for attribute in attributes])
    raise InputError(f"{flag} names {name!r}, which is no sensitive attribute. {fix}")


def _group_of(
    attributes: Sequence[Attribute], flag: str, named: str | NamedGroup
) -> tuple[int, str]:
    """Return the attribute's position, and the group as the table spells it."""
    if isinstance(named, str):
        place, group = _addressed(attributes, flag, named, "=")
    else:
        place, group = _attribute_place(attributes, flag, [named.attribute])[0], named.group
    return place, attributes[place].groups[_position(attributes[place], group, flag)]


def _find(attribute: Attribute, group: str) -> int | None:
    """Return the position of the named group, or None if the attribute lacks it."""
    keys = [*map(label_key, attribute.groups)]
    # The group of the rule sex=Female is also known as Female.
    spellings = label_key(group), label_key(f"{attribute.column}={group}")
    return next((keys.index(key) for key in spellings if key in keys), None)


def _position(attribute: Attribute, group: str, flag: str) -> int:
    position = _find(attribute, group)
    if position is None:
        fix = suggestion(group, attribute.groups)
        raise InputError(f"{flag} names {group!r}, which is no group of {attribute.name!r}. {fix}")
    return position


def _merge_in(attributes: Sequence[Attribute], text: str, may_lack: bool) -> Merge:
    """Parse the text of --merge."""
    place, rest = _addressed(attributes, "--merge", text, ":")
    attribute = attributes[place]
    readings = [
        (rest[:cut].strip(), [name.strip() for name in names_in(rest[cut + 1 :])])
        for cut, letter in enumerate(rest)
        if letter == "=" and rest[:cut].strip() and rest[cut + 1 :].strip()
    ]
    if not readings:
        raise InputError(f"Write --merge {_FORMS['--merge']}, and not {text!r}.")
    # A group's name may contain "=", as ">=65" does, so take the first split whose groups exist.
    enough = any if may_lack else all
    sound = (r for r in readings if enough(_find(attribute, old) is not None for old in r[1]))
    new, olds = next(sound, readings[0])
    return Merge(attribute.name, new, tuple(olds))


def _merged(attribute: Attribute, merge: Merge, may_lack: bool) -> Attribute:
    new = merge.new
    olds = [old for old in merge.old if not may_lack or _find(attribute, old) is not None]
    members = {_position(attribute, old, "--merge") for old in olds}
    members |= {_find(attribute, new)} - {None}  # type: ignore[arg-type]
    renamed = [new if g in members else group for g, group in enumerate(attribute.groups)]
    groups = tuple(dict.fromkeys(renamed))
    if len(groups) < 2:
        raise InputError(f"--merge {merge!r} leaves one group, and two are needed to compare.")
    recode = np.array([*map(groups.index, renamed), -1], np.int32)
    probabilities = attribute.probabilities
    if probabilities is not None:
        probabilities = np.column_stack(
            [probabilities[:, recode[:-1] == g].sum(axis=1) for g in range(len(groups))]
        )
    return replace(
        attribute, groups=groups, codes=recode[attribute.codes], probabilities=probabilities
    )
