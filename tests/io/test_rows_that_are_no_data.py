"""Totals, questions and titles are left out and named, and rows that resemble them are kept."""

import numpy as np
import pytest

from fairsift import InputError
from tests.io.helpers import applications, codes, plain, text, workbook

HEADER, ROWS = applications()
SAVERS = pytest.mark.parametrize("save", [text, lambda rows: workbook(a=rows)], ids=["csv", "xlsx"])
ANSWERS = [[branch, sex, ["No", "Yes"][late]] for branch, _, _, sex, late in ROWS]
NUMBERS = [[age, amount, late] for _, age, amount, _, late in ROWS]


def summary(label, statistic, rows=ROWS, digits=2):
    age, amount, late = (round(float(statistic([r[i] for r in rows])), digits) for i in (1, 2, 4))
    return [label, age, amount, None, late]


def padded(*cells):
    return [*cells, *[None] * (len(HEADER) - len(cells))]


def assert_only_these_go(read, save, rows, data, header=HEADER):
    loaded = read(save(rows))
    assert plain(loaded) == plain(read(save([header, *data])))
    assert set(codes(loaded)) == {"skipped_lines"}
    return " ".join(notice.message for notice in loaded.notices)


TOTAL = summary("Total", np.sum)
ENDINGS = {
    "several": [TOTAL, summary("Average", np.mean)],
    "rounded": [summary("Mean:", np.mean, digits=0)],
    "all the statistics": [
        summary(label, statistic)
        for label, statistic in [
            ("Count", len), ("Sum", np.sum), ("Min", np.min), ("Max", np.max),
            ("Median", np.median), ("Std. dev", np.std),
            ("25%", lambda values: np.percentile(values, 25)),
        ]
    ],
    "no label": [summary(None, np.sum)],
    "two without a label": [summary(None, np.sum), summary(None, np.mean)],
    "one sum": [padded(None, None, TOTAL[2])],
    "another language": [summary("Yhteensä", np.sum), summary("Keskiarvo", np.mean)],
    "a longer label": [summary("Total (all branches)", np.sum)],
    "dashes": [["TOTAL", "-", TOTAL[2], "-", "-"]],
    "a label further right": [[None, "Total", TOTAL[2], None, None]],
    "stale": [summary("Total", np.sum, ROWS * 2)],
    "no values": [padded("Total")],
    "footnotes": [TOTAL, padded(), padded("Figures are provisional"), padded("Source: registry")],
}  # fmt: skip


@SAVERS
@pytest.mark.parametrize("name", ENDINGS)
def test_totals_are_left_out_and_named(read, save, name):
    said = assert_only_these_go(read, save, [HEADER, *ROWS, *ENDINGS[name]], ROWS)
    assert str(len(ROWS) + 2) in said


@SAVERS
@pytest.mark.parametrize("label", ["Total", None])
def test_totals_above_the_rows(read, save, label):
    rows = [HEADER, summary(label, np.sum), *ROWS]
    assert "line 2" in assert_only_these_go(read, save, rows, ROWS)


@SAVERS
@pytest.mark.parametrize("label", ["{} Total", "Subtotal"])
def test_subtotals(read, save, label):
    rows = [HEADER]
    for branch in "Hull", "Leeds", "York":
        own = [row for row in ROWS if row[0] == branch]
        rows += [*own, summary(label.format(branch), np.sum, own)]
    data = sorted(ROWS, key=lambda row: row[0])
    assert_only_these_go(read, save, [*rows, summary("Grand Total", np.sum)], data)


@SAVERS
def test_sums_under_nothing_but_numbers(read, save):
    sums = np.sum(NUMBERS, axis=0).round(2).tolist()
    assert_only_these_go(read, save, [list("abc"), *NUMBERS, sums], NUMBERS, list("abc"))


def test_sums_of_amounts_with_a_decimal_comma(read):
    def save(rows):
        spelt = str.maketrans(",.", ".,")
        return text([[r[0], f"{r[2]:,.2f} €".translate(spelt), r[3]] for r in rows], ";")

    assert read("a;b;c\n" + save([*ROWS, summary(None, np.sum)])).table.n_rows == len(ROWS)


def test_a_short_row_of_totals(read):
    assert_only_these_go(read, text, [HEADER, *ROWS, TOTAL[:3]], ROWS)


@SAVERS
@pytest.mark.parametrize(
    "row",
    [
        ["Total", 44, 2100.5, "F", 0],
        ["Max", 44, 2100.5, None, 1],
        ["Max", 44, None, None, 1],
        ["Total Wine", 44, None, None, 0],
        ["Total Wine", 44, 2100.5, None, 0],
        ["Leeds", *TOTAL[1:3], "M", 1],
        [None, 44, 2100.5, None, 0],
        [None, 49, None, None, None],
        [None, 79, 9_000_000, None, 1],
        padded("Leeds"),
        padded("Milton Keynes"),
    ],
)
def test_a_real_last_row_is_kept_without_a_word(read, save, row):
    loaded = read(save([HEADER, *ROWS, row]))
    assert (loaded.table.n_rows, codes(loaded)) == (len(ROWS) + 1, [])


def test_a_firm_called_total_is_kept_and_named(read):
    rows = [[f"Firm {i}", *row] for i, row in enumerate(NUMBERS)]
    loaded = read(text([list("abcd"), *rows, ["Total", 44, 2100.5, 1]]))
    assert (loaded.table.n_rows, codes(loaded)) == (len(ROWS) + 1, ["doubtful_row"])


@pytest.mark.parametrize("every", [2, 7, 40])
def test_a_grade_called_average_is_data(read, every):
    rows = [["Good" if i % every else "Average", *row] for i, row in enumerate(NUMBERS)]
    mean = np.mean(NUMBERS, axis=0).round().tolist()
    loaded = read(text([list("abcd"), *rows, ["Average", *mean]]))
    assert (loaded.table.n_rows, codes(loaded)) == (len(ROWS) + 1, [])


@SAVERS
@pytest.mark.parametrize(
    "questions",
    [
        [["Where do you bank?", "What is your sex?", "Were you ever late?"]],
        [["Branch", "Sex", "Were you ever late?"]],
        [["Please name your branch", "Sex of the respondent", "Ever late? - Selected Choice"]],
        [["Branch", "Your sex?", "Late?"], [f'{{"ImportId":"QID{i}"}}' for i in range(3)]],
    ],
)
def test_questions_under_the_header(read, save, questions):
    names = ["Q1", "Q2", "Q3"]
    said = assert_only_these_go(read, save, [names, *questions, *ANSWERS], ANSWERS, names)
    assert " 2" in said


@SAVERS
def test_questions_above_numbers(read, save):
    rows = [[branch, age, sex] for branch, age, _, sex, _ in ROWS]
    names, questions = ["Q1", "Q2", "Q3"], ["Branch", "How old are you?", "Sex"]
    assert_only_these_go(read, save, [names, questions, *rows], rows, names)


@pytest.mark.parametrize(
    ("row", "warnings"),
    [
        (["Why do you ask?", "F", "What do you mean?"], []),
        (["Refused", "Refused", "Refused"], []),
        (["Somewhere else in Wales", "Prefer not to say", "I do not remember"], ["doubtful_row"]),
    ],
)
def test_odd_first_answers_are_kept(read, row, warnings):
    loaded = read(text([["Q1", "Q2", "Q3"], row, *ANSWERS]))
    assert (loaded.table.n_rows, codes(loaded)) == (len(ROWS) + 1, warnings)


def test_a_table_of_questions_keeps_its_first(read):
    rows = [[f"Is {i} odd?", f"Why is {i} so?", f"Topic {i}x"] for i in range(30)]
    assert read(text([["first", "second", "topic"], *rows])).table.n_rows == 30


@SAVERS
@pytest.mark.parametrize(
    "rows",
    [
        [["Person", None, "Loan", None, None], HEADER],
        [["Person", "Person", "Loan", "Loan", "Loan"], HEADER],
        [["Place", "Person", "Loan", "Outcome", None], HEADER],
        [["branch", "Loan", None, "sex", "late"], [None, "age", "amount", None, None]],
        [padded("Loans in 2024"), padded(), ["A", "A", "B", "B", "C"], HEADER],
    ],
)
def test_titles_of_groups_above_the_names(read, save, rows):
    assert_only_these_go(read, save, [*rows, *ROWS], ROWS)


@SAVERS
def test_titles_of_groups_above_nothing_but_text(read, save):
    names = ["branch", "sex", "late"]
    assert_only_these_go(read, save, [["Who", "Who", "What"], names, *ANSWERS], ANSWERS, names)


def test_a_repeated_name_is_no_title_of_a_group(read):
    assert read(text([["a", "a", "b"], *ANSWERS])).table.names == ("a", "a_2", "b")


@SAVERS
@pytest.mark.parametrize(
    ("top", "middle"),
    [
        ([["Loans"]], [["Loans"], HEADER]),
        ([["Loans"]], [["Loans"]]),
        ([padded("Loans in May")], [padded("Loans in June"), HEADER]),
        ([["Loans in May"], []], [[], ["Loans in June"], [], HEADER]),
        ([["Loans in May"]], [["Loans in June"]]),
        ([["Loans"], ["Exported", "2024-05-01"]], [["Loans"], ["Exported", "2024-05-01"], HEADER]),
        ([["Loans"], ["Exported", "2024-05-01"]], [["Loans"], ["Exported", "2024-06-01"], HEADER]),
        ([], [["Loans in June"], HEADER]),
    ],
)
def test_titles_of_joined_files(read, save, top, middle):
    assert_only_these_go(read, save, [*top, HEADER, *ROWS[:50], *middle, *ROWS[50:]], ROWS)


def test_joined_files_with_totals_of_their_own(read):
    parts = [[["Loans"], HEADER, *p, summary("Total", np.sum, p)] for p in (ROWS[:50], ROWS[50:])]
    assert_only_these_go(read, text, parts[0] + parts[1], ROWS)


def test_a_sparse_row_before_a_join_is_data(read):
    rows = [["Loans"], HEADER, *ROWS[:50], padded("Bath"), ["Loans"], HEADER, *ROWS[50:]]
    assert read(text(rows)).table.n_rows == len(ROWS) + 1


def test_a_short_row_among_titles_is_still_an_error(read):
    rows = [["Loans"], HEADER, *ROWS[:50], ["Loans"], HEADER, ["Leeds", 3], *ROWS[50:]]
    with pytest.raises(InputError, match="Line 55 has 2 fields"):
        read(text(rows))


def test_a_name_after_an_empty_line_is_no_footnote(read):
    rows = [[f"Ann Lee{i}", i] for i in range(30)]
    assert read(text([["name", "x"], *rows, [], ["Bob Ray", None]])).table.n_rows == 31
