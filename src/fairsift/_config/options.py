"""The settings that describe the data: its columns' roles, how to read it, and what to measure."""

import sys
from collections.abc import Mapping, Set
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from fairsift._config.declaration import (
    Count,
    Natural,
    SettingError,
    listed,
    setting,
    texts,
)
from fairsift._config.entries import (
    Merge,
    MissingCode,
    NamedGroup,
    ProbabilityColumns,
    merges,
    missing_codes,
    named_groups,
    names_in,
    names_text,
    probability_columns,
)
from fairsift._errors import InputError

STANDARD_INPUT = "-"
# These are the default numbers of permutations. The first is also the default of scikit-learn's
# `permutation_importance`, and with the second the smallest p-value is 1 / (99 + 1) = 0.01.
COLUMN_SHUFFLES, OUTCOME_SHUFFLES = 5, 99
# With n permutations the smallest p-value is 1 / (n + 1), so fewer than 19 cannot reach 0.05.
FEWEST_OUTCOME_SHUFFLES = 19

AMOUNT_HINT = "For amounts, such as prices or pay, give --amount (amount=True) instead."

_SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "pipe": "|", "space": " "}
_DECIMAL_MARKS = {"point": ".", "comma": ","}
_KINDS = ("numeric", "categorical", "date")

_role = partial(setting, panel="Columns")
_column = partial(_role, None, "COL", parse=str)
_columns = partial(_role, (), "COL", parse=texts, names_columns=True)
_in_use = partial(setting, panel="The model in use")
_rows = partial(setting, panel="Rows and groups")
_amounts = partial(setting, panel="Amounts")
_reading = partial(setting, panel="Reading the file (inferred unless given)")


def labels_text(given: Any) -> str:
    """Write one label or rule unchanged, and several labels in double quotes between commas."""
    labels = [*map(_label, [given] if isinstance(given, bytes) else listed(given))]
    if not labels:
        raise SettingError("A list of favourable labels is empty. Name at least one.")
    if len(labels) == 1:
        return labels[0]
    if isinstance(given, Set):
        # Sorting gives a repeated call the same text, by which its folder recognises it.
        labels.sort()
    return ", ".join('"{}"'.format(label.replace('"', '""')) for label in labels)


def _label(value: Any) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _sets(given: Any) -> tuple[tuple[str, ...], ...]:
    """Parse sets of columns, each a list of names or "A,B". A list of single names is one set."""
    sets = [names_in(each) if isinstance(each, str) else listed(each) for each in listed(given)]
    is_flat = all(len(s) == 1 for s in sets)
    return (texts(s[0] for s in sets),) if is_flat and sets else tuple(map(texts, sets))


@dataclass(frozen=True)
class Roles:
    """The role of each column, as the user wrote it."""

    target: str = _role("", "COL", "The outcome to predict.", parse=str)
    favourable: str = _role(
        "",
        "VALUE",
        'The outcome that a person would want: a label, several (A,B), or a rule such as ">=10".',
        *("--favourable", "--favorable"),
        aliases=("favorable",),
        parse=labels_text,
    )
    sensitive: tuple[str, ...] = _role(
        (),
        "SPEC",
        'A column of groups (race), or a rule for the protected group (sex=Female, "age<=25").',
        parse=texts,
        names_columns=True,
    )
    exclude: tuple[str, ...] = _columns("Leave this column out.")
    require: tuple[str, ...] = _columns("Always keep this column.")
    max_features: Count | None = _role(None, "N", "Keep at most this many columns.")
    keep_sensitive: bool = _role(False, None, "Treat sensitive columns as inputs too.")
    weight: str | None = _column("Each row's weight, in training and in the measures.")
    person: str | Literal[False] | None = _column(
        "An id: one person's rows stay on one side of every split.",
        off=("--no-person", "Look for no column that names people with several rows."),
    )
    together: tuple[tuple[str, ...], ...] = _role(
        (),
        "COL,COL",
        "Keep or drop these columns as one, such as ready-made dummies.",
        parse=_sets,
        write=names_text,
        names_columns=True,
    )
    where: tuple[str, ...] = _rows(
        (), "RULE", 'Use only the rows that meet this rule: state=TX, "year>=2022".', parse=texts
    )
    reference: tuple[str | NamedGroup, ...] = _rows(
        (),
        "ATTRIBUTE=GROUP",
        "The group that the others are compared with.",
        parse=named_groups,
    )
    focus: tuple[str | NamedGroup, ...] = _rows(
        (),
        "ATTRIBUTE=GROUP",
        "The one group whose gap is searched for first and tested, against the --reference or else "
        "the group that is favoured most.",
        parse=named_groups,
    )
    merge: tuple[str | Merge, ...] = _rows(
        (), "ATTRIBUTE:NEW=OLD,OLD", "Count these groups as one.", parse=merges
    )
    count_unlabelled: bool | None = _rows(
        None,
        None,
        "Whether rows with no outcome, such as refused applicants, count in the approval rates. "
        "By default they do.",
        *("--count-unlabelled/--no-count-unlabelled", "--count-unlabeled/--no-count-unlabeled"),
        aliases=("count_unlabeled",),
    )
    sensitive_probabilities: tuple[str | ProbabilityColumns, ...] = _rows(
        (),
        "ATTRIBUTE:GROUP=COL,...",
        "An attribute that is known only as a probability for each group, as from BISG.",
        parse=probability_columns,
    )
    split_by: str | None = _rows(
        None,
        "COL",
        "A column of dates: hold out the latest rows, and keep every fold in time order.",
        parse=str,
    )
    current: tuple[str, ...] = _in_use(
        (),
        "COL",
        "A column of the model in use, in that model's order. The verdict is against that model.",
        parse=texts,
        names_columns=True,
    )
    current_score: str | None = _in_use(
        None, "COL", "The scores of the model in use, if it cannot be refitted.", parse=str
    )
    approved: str | None = _in_use(
        None,
        "VALUE",
        "The scores or decisions that are favourable: a label, several (A,B), or a rule such as "
        '">=0.5" or ">median".',
        parse=labels_text,
    )
    lower_is_better: bool = _in_use(False, None, "A lower score or amount is the favourable one.")
    amount: bool = _amounts(
        False, None, "The outcome and the predictions are amounts, such as prices or pay."
    )
    exposure: str | None = _amounts(
        None,
        "COL",
        "The outcome is a total over this exposure, and a prediction is a rate for one unit of it.",
        parse=str,
    )
    loss: Literal["squared", "poisson", "gamma", "tweedie"] | None = _amounts(
        None, "NAME", "The deviance that measures accuracy; by default, the model's own or squared."
    )

    def check_task(self) -> None:
        """Raise if settings for amounts and settings for decisions are mixed."""
        for flag, value in ("--exposure", self.exposure), ("--loss", self.loss):
            if value and not self.amount:
                raise InputError(f"{flag} describes amounts. Add --amount (amount=True).")
        for flag, value in ("--favourable", self.favourable), ("--approved", self.approved):
            if value and self.amount:
                raise InputError(
                    f"--amount takes the place of {flag}. Give only one. If a lower amount is the "
                    "favourable one, as a price is, add --lower-is-better."
                )

    def check_groups(self) -> None:
        if not (self.sensitive or self.sensitive_probabilities):
            raise InputError(
                '--sensitive must name a column of groups or a rule, such as "age<=25". If you '
                "have only a probability for each group, give --sensitive-probabilities."
            )


@dataclass(frozen=True)
class Scored:
    """The columns of decisions, scores, strata and controls that `audit` and `compare` examine."""

    prediction: str | None = _in_use(
        None, "COL", "The decisions, scores or amounts to audit.", parse=str
    )
    within: tuple[str, ...] = _rows(
        (),
        "COL",
        "Also compare the groups within each value of this column, such as the job.",
        parse=texts,
        names_columns=True,
    )
    control: tuple[str, ...] = _rows(
        (),
        "COL",
        "Also give the gaps among rows that are alike in this column, by regression.",
        parse=texts,
        names_columns=True,
    )
    alternative_score: tuple[str, ...] = _in_use(
        (), "COL", "The scores of a model to set against it.", parse=texts, names_columns=True
    )


def _kinds(given: Any) -> dict[str, str]:
    pairs = (
        given.items()
        if isinstance(given, Mapping)
        else (str(text).rpartition("=")[::2] for text in listed(given))
    )
    kinds = {str(column): str(kind).strip().lower() for column, kind in pairs}
    if "" in kinds or not set(kinds.values()) <= set(_KINDS):
        fix = "Write --kind COL=KIND, where KIND is numeric, categorical or date."
        raise SettingError(fix, "kinds")
    return kinds


def _decimal_mark(given: Any) -> str:
    mark = _DECIMAL_MARKS.get(str(given).lower(), given)
    if mark not in _DECIMAL_MARKS.values():
        raise SettingError(f"--decimal must be point or comma, not {given!r}.", "decimal")
    return mark


@dataclass(frozen=True)
class ReadOptions:
    """How to read a file. A setting that is left as None is inferred."""

    kinds: Mapping[str, str] = _reading(
        {},
        "COL=KIND",
        "Read a column as numeric, categorical or date.",
        "--kind",
        aliases=("kind",),
        parse=_kinds,
    )
    missing: tuple[str | MissingCode, ...] = _reading(
        (),
        "[COL=]VALUE",
        "A value that means missing, in any column or in one.",
        parse=missing_codes,
    )
    separator: str | None = _reading(
        None,
        "CHAR",
        "One character, or comma, semicolon, tab, pipe or space.",
        parse=lambda given: _SEPARATORS.get(str(given).lower(), given),
    )
    decimal: str | None = _reading(
        None, "MARK", "The decimal mark: point or comma.", parse=_decimal_mark
    )
    day_first: bool | None = _reading(
        None, None, "How to read 01/02/2024.", "--day-first/--month-first"
    )
    encoding: str | None = _reading(None, "NAME", "Such as utf-8, utf-16 or cp1252.")
    sheet: str | None = _reading(
        None, "NAME", "A workbook's sheet, by name or counted from 1.", parse=str
    )
    header: bool | None = _reading(
        None, None, "Whether the table's first line names the columns.", "--header/--no-header"
    )
    skip: Natural | None = _reading(
        None,
        "N",
        "How many lines stand above the table.",
        parse=lambda given: min(given, sys.maxsize) if isinstance(given, int) else given,
    )


@dataclass(frozen=True)
class ImportanceOptions:
    method: Literal["permutation", "oob-impurity", "null", "impurity"] = setting(
        "permutation", "NAME", "How to measure."
    )
    repeats: Count | None = setting(
        None,
        "N",
        f"Shuffles of each column ({COLUMN_SHUFFLES}) or, for null, the outcome "
        f"({OUTCOME_SHUFFLES}).",
        aliases=("n_repeats",),
    )

    def __post_init__(self) -> None:
        if self.method == "null" and self.outcome_shuffles < FEWEST_OUTCOME_SHUFFLES:
            raise InputError(
                f"For null, the number of repeats must be at least {FEWEST_OUTCOME_SHUFFLES}, "
                f"but it is {self.repeats}."
            )

    @property
    def column_shuffles(self) -> int:
        return COLUMN_SHUFFLES if self.method == "null" else self.repeats or COLUMN_SHUFFLES

    @property
    def outcome_shuffles(self) -> int:
        return self.repeats or OUTCOME_SHUFFLES
