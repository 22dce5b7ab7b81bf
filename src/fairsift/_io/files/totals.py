"""Find rows of totals and averages, by checking their numbers against the other rows.

The counts and probabilities in these rules are heuristics, with no recorded measurement behind
them.
"""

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
# Labels are looked for in `_EDGE` rows at each end of the table. At most `_MOST_UNLABELLED` last
# rows may be totals without a label.
_EDGE, _MOST_UNLABELLED = 12, 4
# These two bound the time: the labelled rows to check, and the ordinary rows to compare with.
_MOST_LABELLED = 5000
_SAMPLE = 40


def find_totals(columns: Sequence[pl.Series], rows: Ints) -> tuple[list[int], list[int]]:
    """Return the rows that summarise others, and those that are only labelled as if they did."""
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

    # Rows with the same label are all totals or all data, since "Average" may be a grade.
    by_label = defaultdict(list)
    for row, label in labelled.items():
        by_label[label].append(row)
    stops = np.unique([0, *np.searchsorted(data, list(labelled))])

    def is_total(row: int) -> bool:
        stop = int(np.searchsorted(data, row))
        start = stops[max(0, int(np.searchsorted(stops, stop)) - 1)]
        return table.fits_label(row, labelled[row], [data[start:stop], data])

    unconfirmed = []
    for label, found in by_label.items():
        if all(map(is_total, found)):
            totals += found
        elif len(found) == 1 and re.fullmatch(rf"(?i)\W*(?:{_SUM}|{_MEAN})\W*", label):
            unconfirmed += found
    return sorted(totals), sorted(unconfirmed)


class _Table:
    """The columns under examination, each parsed in full only if a sample cannot clear a row."""

    def __init__(self, columns: Sequence[pl.Series], rows: Ints):
        self._columns, self._rows = [nameless(column) for column in columns], rows
        picked = np.unique(np.linspace(1, len(rows) - _EDGE - 1, _SAMPLE).astype(int))
        sample = rows[picked] if len(rows) > 2 * _EDGE else rows[: len(rows) // 2 + 1]
        self._sample = [[label_text(cell).strip() for cell in c[sample]] for c in self._columns]
        self._numbers: dict[int, Floats] = {}

    def labelled_rows(self) -> dict[int, str]:
        """Find the rows with a word such as "Total" and none of the categories of ordinary rows."""
        edges = np.union1d(self._rows[:_EDGE], self._rows[-_EDGE:])
        labelled, real = {}, set()
        for position, column in enumerate(self._columns):
            if column.dtype != pl.String or not column[edges].str.contains(_LABEL).any():
                continue
            found = np.intersect1d(column.str.contains(_LABEL).arg_true(), self._rows)
            # A label that many rows share is an ordinary category.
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
        """Return whether a row holds the statistic that its label names, over any of the scopes."""
        word = re.sub(r"^\W+|[^\w%]+$", "", label.lower())
        statistics = next((s for key, s in _STATISTICS.items() if re.fullmatch(key, word)), _MIXED)
        has_empty_cell, says_total = self._has_empty_cell(row), re.fullmatch(_SUM, word) is not None
        numbers = self._numbers_in(row)
        if not numbers:
            return has_empty_cell and says_total
        for scope in filter(len, scopes):
            probabilities = self._probabilities(row, scope, statistics)
            is_whole = has_empty_cell and len(probabilities) == len(numbers) > 1
            is_rare = np.prod(probabilities) < (0.3 if has_empty_cell else 0.05)
            if is_whole or (is_rare and len(probabilities) >= len(numbers) / 2):
                return True
        # A total of rows that the file no longer has is still far larger than any value in it.
        peaks = [np.fmax.reduce(np.abs(self._numbers[i][scopes[-1]]), initial=0) for i in numbers]
        huge = np.abs([self._numbers[i][row] for i in numbers]) > 3 * np.array(peaks)
        return bool(says_total and len(scopes[-1]) > 1 and huge.mean() > 0.5)

    def is_odd(self, row: int) -> bool:
        """Return whether a row differs enough from the others to be a total without a label."""
        return not self._has_category(row) and (self._has_empty_cell(row) or self._stands_out(row))

    def sums_up(self, row: int, scope: Ints) -> bool:
        """Return whether a row without a known label holds the sums or means of the scope."""
        n_numbers = len(self._numbers_in(row))
        sums = self._probabilities(row, scope, [np.sum])
        either = self._probabilities(row, scope, [np.sum, np.mean])
        if not self._has_empty_cell(row):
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

    def _has_empty_cell(self, row: int) -> bool:
        """Return whether the row leaves a cell empty that other rows fill."""
        return any(
            not (is_name(text) or is_value(text)) and all(others) and text not in others
            for text, others in zip(self._texts(row), self._sample, strict=True)
        )

    def _stands_out(self, row: int) -> bool:
        """Return whether two cells have more digits than the rest of their columns, as sums do."""
        longer = [
            all(_n_digits(text) > _n_digits(other) for other in reversed(others))
            for text, others in zip(self._texts(row), self._sample, strict=True)
        ]
        return sum(longer) > 1

    def _numbers_in(self, row: int) -> list[int]:
        """Return the positions of the numeric columns in which the row has a number."""
        found = []
        for position, text in enumerate(self._texts(row)):
            if is_value(text) and any(map(is_value, self._sample[position])):
                if position not in self._numbers:
                    self._numbers[position] = _as_numbers(self._columns[position])
                if np.isfinite(self._numbers[position][row]):
                    found.append(position)
        return found

    def _probabilities(self, row: int, scope: Ints, statistics: list[_Statistic]) -> list[float]:
        """Estimate, for each number that equals a statistic, how likely that is by coincidence.

        The estimate is the rounding tolerance divided by the column's spread, or the share of rows
        with that value if this is larger.
        """
        probabilities = []
        for position in self._numbers_in(row):
            value, values = self._numbers[position][row], self._numbers[position][scope]
            values = values[np.isfinite(values)]
            last_digit = 10.0 ** min(0, int(Decimal(label_text(value)).as_tuple().exponent))
            # The tolerance allows for rounding: a sum of rounded cells is not quite the rounded
            # sum.
            slack = max(0.501 * last_digit, 1e-4 * abs(value))
            if len(values) > 1 and any(abs(f(values) - value) <= slack for f in statistics):
                spread = max(slack, values.std(), abs(value - values.mean()))
                probabilities.append(
                    max(slack / spread, (values == value).mean()) if value else 1.0
                )
        return probabilities


def _n_digits(text: str) -> int:
    """Count the digits before the decimal mark."""
    return sum(map(str.isdigit, re.sub(r"[.,][0-9]*\D*$", "", text)))


def _as_numbers(column: pl.Series) -> Floats:
    if column.dtype != pl.String:
        return as_floats(column) if column.dtype.is_numeric() else np.full(len(column), np.nan)
    values = np.full(len(column), np.nan)
    filled = column.str.contains(r"\d").fill_null(False)
    readings = read_numbers(column.filter(filled).str.strip_chars()).values.values()
    values[filled.to_numpy()] = min(readings, key=lambda reading: np.isnan(reading).sum())
    return values
