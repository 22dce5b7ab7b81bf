"""Rows of totals and averages, told from real rows by doing the arithmetic."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import partial
from itertools import takewhile
from typing import Any

import numpy as np
import polars as pl

from fairsift._arrays import Floats, Ints
from fairsift._io.files.layout import is_name, is_value
from fairsift._io.table.infer import nameless
from fairsift._io.table.numbers import as_floats, read_numbers
from fairsift._scoring import label_text

_SUM = (
    r"(?:sub-?|grand |overall |zwischen|gesamt)?"
    r"(?:totals?|totale|totaal|totalt|sum|summe|summa|suma?|somme|gesamt|ergebnis|insgesamt|razem"
    r"|итого|всего|合計|合计|总计)"
)
_MEAN = r"(?:averages?|avg|mean|mittelwert|durchschnitt|moyenne|promedio|m[eé]dia|gemiddelde)"
_Statistic = Callable[[Floats], Any]
# A row of totals often has a count under the ids, and an average under a rate.
_MIXED: list[_Statistic] = [np.sum, np.mean, len]
_STATISTICS: dict[str, list[_Statistic]] = {
    rf"{_SUM}(?:\W.*)?|.*\W{_SUM}": _MIXED,
    rf"{_MEAN}(?:\W.*)?|.*\W{_MEAN}|all|overall": _MIXED,
    r"median": [np.median],
    **{f"{share}%": [partial(np.percentile, q=share)] for share in (25, 50, 75)},
    r"min(?:imum)?": [np.min],
    r"max(?:imum)?": [np.max],
    r"count|n|anzahl": [len],
    r"sd|std?\.? ?(?:dev)?|standard deviation": [np.std, partial(np.std, ddof=1)],
}
_LABEL = rf"(?i)^\W*(?:{'|'.join(_STATISTICS)})\W*$"
# How many rows at each end are searched for a label, and how many may lack one.
_EDGE, _MOST_UNLABELLED = 12, 4
_MOST_LABELLED = 5000
_SAMPLE = 40


def find_totals(columns: Sequence[pl.Series], rows: Ints) -> tuple[list[int], list[int]]:
    """Among `rows`, those that sum up others, and those that only say so."""
    table = _Table(columns, rows)
    labelled = table.labelled_rows()
    data = np.delete(rows, np.searchsorted(rows, list(labelled))) if labelled else rows
    totals: list[int] = []
    last = data[4:][: -_MOST_UNLABELLED - 1 : -1].tolist()
    for n in range(len(list(takewhile(table.is_odd, last))), 0, -1):
        if all(table.sums_up(row, data[:-n]) for row in last[:n]):
            data, totals = data[:-n], data[-n:].tolist()
            break
    if len(data) > 4 and table.is_odd(int(data[0])) and table.sums_up(int(data[0]), data[1:]):
        data, totals = data[1:], [*totals, int(data[0])]

    # Rows that share a label stand or fall together, since "Average" may be a grade.
    by_label = defaultdict(list)
    for row, label in labelled.items():
        by_label[label].append(row)
    stops = np.unique([0, *np.searchsorted(data, list(labelled))])

    def is_total(row: int) -> bool:
        stop = int(np.searchsorted(data, row))
        start = stops[max(0, int(np.searchsorted(stops, stop)) - 1)]
        return table.fits_label(row, labelled[row], [data[start:stop], data])

    doubtful = []
    for label, found in by_label.items():
        if all(map(is_total, found)):
            totals += found
        elif len(found) == 1 and re.fullmatch(rf"(?i)\W*(?:{_SUM}|{_MEAN})\W*", label):
            doubtful += found
    return sorted(totals), sorted(doubtful)


class _Table:
    """Reads a whole column only for a row that a few cells cannot clear."""

    def __init__(self, columns: Sequence[pl.Series], rows: Ints):
        self._columns, self._rows = [nameless(column) for column in columns], rows
        picked = np.unique(np.linspace(1, len(rows) - _EDGE - 1, _SAMPLE).astype(int))
        sample = rows[picked] if len(rows) > 2 * _EDGE else rows[: len(rows) // 2 + 1]
        self._sample = [[label_text(cell).strip() for cell in c[sample]] for c in self._columns]
        self._numbers: dict[int, Floats] = {}

    def labelled_rows(self) -> dict[int, str]:
        """Rows with a word such as "Total", and with none of the categories that real rows have."""
        edges = np.union1d(self._rows[:_EDGE], self._rows[-_EDGE:])
        labelled, real = {}, set()
        for position, column in enumerate(self._columns):
            if column.dtype != pl.String or not column[edges].str.contains(_LABEL).any():
                continue
            found = np.intersect1d(column.str.contains(_LABEL).arg_true(), self._rows)
            # What many rows say is a category.
            labels = column[found]
            counts = labels.value_counts(name="n")
            rare = counts.filter(counts["n"] <= min(max(1, len(self._rows) / 4), _MOST_LABELLED))
            found = found[labels.is_in(rare[:, 0].implode()).to_numpy()]
            for row in found[-_MOST_LABELLED:].tolist():
                label = column[row]
                is_amount = is_value(label) and any(map(is_value, self._sample[position]))
                if label in real or is_amount or self._has_category(row, but=position):
                    real.add(label)
                else:
                    labelled[row] = label
        return {row: label for row, label in labelled.items() if label not in real}

    def fits_label(self, row: int, label: str, scopes: list[Ints]) -> bool:
        """Whether a row holds what its label says, for the rows of one of the scopes."""
        word = re.sub(r"^\W+|[^\w%]+$", "", label.lower())
        statistics = next((s for key, s in _STATISTICS.items() if re.fullmatch(key, word)), _MIXED)
        has_gap, says_total = self._has_gap(row), re.fullmatch(_SUM, word) is not None
        numbers = self._numbers_in(row)
        if not numbers:
            return has_gap and says_total
        for scope in filter(len, scopes):
            probabilities = self._probabilities(row, scope, statistics)
            is_whole = has_gap and len(probabilities) == len(numbers) > 1
            is_rare = np.prod(probabilities) < (0.3 if has_gap else 0.05)
            if is_whole or (is_rare and len(probabilities) >= len(numbers) / 2):
                return True
        # Totals of more rows than the file still has are out of all proportion.
        peaks = [np.fmax.reduce(np.abs(self._numbers[i][scopes[-1]]), initial=0) for i in numbers]
        huge = np.abs([self._numbers[i][row] for i in numbers]) > 3 * np.array(peaks)
        return bool(says_total and len(scopes[-1]) > 1 and huge.mean() > 0.5)

    def is_odd(self, row: int) -> bool:
        return not self._has_category(row) and (self._has_gap(row) or self._stands_out(row))

    def sums_up(self, row: int, scope: Ints) -> bool:
        """Whether a row that has no known label holds the sums or means of the rows in scope."""
        n_numbers = len(self._numbers_in(row))
        sums = self._probabilities(row, scope, [np.sum])
        either = self._probabilities(row, scope, [np.sum, np.mean])
        if not self._has_gap(row):
            return len(sums) > 1 and len(either) > n_numbers / 2 and bool(np.prod(sums) < 1e-4)
        if np.prod(sums) < 0.02:
            return len(either) >= n_numbers / 2
        return len(either) == n_numbers > 1 and bool(np.prod(either) < 1e-3)

    def _texts(self, row: int) -> list[str]:
        return [label_text(column[row]).strip() for column in self._columns]

    def _has_category(self, row: int, but: int | None = None) -> bool:
        for position, text in enumerate(self._texts(row)):
            column = self._columns[position]
            if position != but and is_name(text) and not re.match(_LABEL, text):
                in_sample = self._sample[position].count(text) > 1
                if in_sample or (column == column[row]).sum() > 1:
                    return True
        return False

    def _has_gap(self, row: int) -> bool:
        """Whether the row leaves a cell empty that other rows fill."""
        return any(
            not (is_name(text) or is_value(text)) and all(others) and text not in others
            for text, others in zip(self._texts(row), self._sample, strict=True)
        )

    def _stands_out(self, row: int) -> bool:
        """Whether two cells are longer than the others in their columns, as sums are."""
        longer = [
            all(_n_digits(text) > _n_digits(other) for other in reversed(others))
            for text, others in zip(self._texts(row), self._sample, strict=True)
        ]
        return sum(longer) > 1

    def _numbers_in(self, row: int) -> list[int]:
        """The columns of numbers in which the row has one."""
        found = []
        for position, text in enumerate(self._texts(row)):
            if is_value(text) and any(map(is_value, self._sample[position])):
                if position not in self._numbers:
                    self._numbers[position] = _as_numbers(self._columns[position])
                if np.isfinite(self._numbers[position][row]):
                    found.append(position)
        return found

    def _probabilities(self, row: int, scope: Ints, statistics: list[_Statistic]) -> list[float]:
        """For each number that equals a statistic, roughly the chance that a real one would."""
        probabilities = []
        for position in self._numbers_in(row):
            value, values = self._numbers[position][row], self._numbers[position][scope]
            values = values[np.isfinite(values)]
            last_digit = 10.0 ** min(0, int(Decimal(label_text(value)).as_tuple().exponent))
            # The sum of rounded cells is not quite the rounded sum.
            slack = max(0.501 * last_digit, 1e-4 * abs(value))
            if len(values) > 1 and any(abs(f(values) - value) <= slack for f in statistics):
                reach = max(slack, values.std(), abs(value - values.mean()))
                probabilities.append(max(slack / reach, (values == value).mean()) if value else 1.0)
        return probabilities


def _n_digits(text: str) -> int:
    """Before the decimals."""
    return sum(map(str.isdigit, re.sub(r"[.,][0-9]*\D*$", "", text)))


def _as_numbers(column: pl.Series) -> Floats:
    if column.dtype != pl.String:
        return as_floats(column) if column.dtype.is_numeric() else np.full(len(column), np.nan)
    values = np.full(len(column), np.nan)
    filled = column.str.contains(r"\d").fill_null(False)
    readings = read_numbers(column.filter(filled).str.strip_chars()).values.values()
    values[filled.to_numpy()] = min(readings, key=lambda reading: np.isnan(reading).sum())
    return values
