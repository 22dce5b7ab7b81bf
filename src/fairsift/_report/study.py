"""The page, the terminal view and the CSV tables of `study`."""

import json
import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.table import Table

from fairsift._documents.figures import Estimate
from fairsift._documents.study import (
    ALPHA,
    BASES,
    COSTS,
    FEWEST_TO_TEST,
    Basis,
    MeasureCorrelation,
    MethodComparison,
    MethodResult,
    PairResult,
    StudyDocument,
)
from fairsift._measures import MEASURES, MOST_PAIRS
from fairsift._report.charts import ChartRow, interval_chart
from fairsift._report.labels import counted, p_figure, plural, signed
from fairsift._report.pages import render
from fairsift._report.terminal import cell, new_table, say

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BASIS_NAMES = {"mean": "mean over folds", "pooled": "pooled held-out predictions"}
CAVEATS = (
    "Pairs of one data set share their rows, so they are not independent, and the tests are more "
    f"confident than they should be. Each is two-sided at {ALPHA}, with no correction for their "
    "number. Fewer than six untied pairs can never be significant.",
    "On a small fold, chance alone opens wide gaps between groups. Pooled scores suffer less from "
    "that than means over folds do.",
    f"On more than {math.isqrt(MOST_PAIRS):,} rows, consistency is the mean over a seeded sample "
    "of them.",
)
_PAIR = ("dataset", "attribute", "method")
HEADERS = {
    "pairs.csv": (*_PAIR, "basis", "folds", *MEASURES, "columns", "candidates", *COSTS),
    "folds.csv": (*_PAIR, "fold", *MEASURES, *COSTS, "selected"),
    "comparisons.csv": tuple(MethodComparison.__annotations__),
    "correlations.csv": tuple(MeasureCorrelation.__annotations__),
}


def coverage(document: StudyDocument) -> tuple[str, list[str]]:
    """Say which pairs and folds the results rest on: a headline, and lines on what is missing."""
    pairs = document["pairs"]
    begun = sum(bool(pair["methods"]) for pair in pairs)
    count = counted(len(pairs), "pair")
    names = [method["name"] for method in document["methods"]]
    lines = []
    for dataset, own in groupby(pairs, lambda pair: pair["dataset"]):
        lacks = {pair["attribute"]: _lack(pair, names) for pair in own}
        if len(kinds := set(lacks.values())) == 1:
            lines += [f"{dataset}: {lack}." for lack in kinds if lack]
        else:
            lines += [f"{dataset}, {name}: {lack}." for name, lack in lacks.items() if lack]
    if not document["complete"]:
        return f"The study is unfinished. These results rest on {begun} of {count}.", lines
    extent = "but not on every fold" if lines else "with every method in every fold"
    return f"These results rest on {count}, {extent}.", lines


def folds_in_words(pair: PairResult) -> str:
    """Say which outer folds were run for a pair, such as "folds 1-3 of 10"."""
    folds, n_folds = pair["folds"], pair["outer_folds"]
    if n_folds == 1:
        return "test file"
    if len(folds) == n_folds:
        return f"{n_folds} folds"
    return f"{plural('fold', len(folds))} {_runs(folds)} of {n_folds}"


def _lack(pair: PairResult, names: Sequence[str]) -> str:
    """Say which folds or methods a pair is missing, or return "" if it is complete."""
    if not pair["methods"]:
        return "not run"
    lacks = [f"only {folds_in_words(pair)}"] if len(pair["folds"]) < pair["outer_folds"] else []
    if absent := [name for name in names if name not in pair["methods"]]:
        lacks.append(f"without {', '.join(absent)}")
    return ", ".join(lacks)


def _runs(folds: Sequence[int]) -> str:
    """Format fold numbers as a range if they are consecutive, or else as a list."""
    if len(folds) > 1 and folds[-1] - folds[0] == len(folds) - 1:
        return f"{folds[0]}-{folds[-1]}"
    return ", ".join(map(str, folds))


def comparison_tables(
    document: StudyDocument, basis: str
) -> dict[tuple[str, str], list[MethodComparison]]:
    """Group the comparisons on one basis by their two methods, with a row for each measure.

    Methods that have no pair in common are left out.
    """
    rows = (row for row in document["comparisons"] if row["basis"] == basis)
    tables = {
        names: list(own) for names, own in groupby(rows, lambda r: (r["method"], r["against"]))
    }
    return {names: own for names, own in tables.items() if any(row["pairs"] for row in own)}


def correlation_table(
    document: StudyDocument, basis: str
) -> dict[tuple[str, str], dict[str, MeasureCorrelation]]:
    """Index the correlations on one basis by their two measures, and then by method.

    The result is empty if no correlation is defined.
    """
    rows = [row for row in document["correlations"] if row["basis"] == basis]
    table: dict[tuple[str, str], dict[str, MeasureCorrelation]] = {}
    if any(row["r"] is not None for row in rows):
        for row in rows:
            table.setdefault((row["first"], row["second"]), {})[row["method"]] = row
    return table


def too_few_note(rows: Sequence[MethodComparison]) -> str:
    """Return a note if any row has too few untied pairs for Wilcoxon's test, or else ""."""
    if all(map(_is_testable, rows)):
        return ""
    return (
        f"Too few pairs for a test: Wilcoxon's needs at least {FEWEST_TO_TEST} that are not tied "
        f"before any result can reach p < {ALPHA}."
    )


def _is_testable(row: MethodComparison) -> bool:
    return row["wins"] + row["losses"] >= FEWEST_TO_TEST


def p_in_words(row: MethodComparison) -> str:
    if not _is_testable(row):
        return "too few pairs"
    p = row["p"]
    return "n/a" if p is None else p_figure(p)


def csv_rows(document: StudyDocument) -> dict[str, Sequence[Mapping[str, Any]]]:
    """Return each CSV file's rows, by file name. A row may have more keys than the header."""
    pairs, folds = [], []
    for pair in document["pairs"]:
        for name, found in pair["methods"].items():
            row = {**pair, **found, "method": name, "folds": len(found["folds"])}
            pairs += [{**row, **found[basis], "basis": basis} for basis in BASES]
            for fold in found["folds"]:
                # The names are written as a JSON list, since one may contain any separator.
                names = fold["selected"] and json.dumps(fold["selected"], ensure_ascii=False)
                folds.append({**row, **fold, **fold["scores"], "selected": names})
    tables = pairs, folds, document["comparisons"], document["correlations"]
    return dict(zip(HEADERS, tables, strict=True))


def study_page(document: StudyDocument) -> str:
    return render(
        "study.html",
        study=document,
        pairs=[pair for pair in document["pairs"] if pair["methods"]],
        CAVEATS=CAVEATS,
        coverage=coverage,
        comparison_tables=comparison_tables,
        correlation_table=correlation_table,
        folds_in_words=folds_in_words,
        p_in_words=p_in_words,
        too_few_note=too_few_note,
        difference_chart=difference_chart,
        kept=_times_kept,
    )


def difference_chart(document: StudyDocument, rows: Sequence[MethodComparison]) -> "Figure | None":
    """Chart two methods' differences, with a row for each measure and a dot for each pair."""
    names, basis = (rows[0]["method"], rows[0]["against"]), rows[0]["basis"]
    both = [pair["methods"] for pair in document["pairs"] if set(names) <= set(pair["methods"])]
    drawn = []
    for row in rows:
        sides = ([methods[name][basis][row["measure"]] for name in names] for methods in both)
        differences = [a - b for a, b in sides if a is not None and b is not None]
        marks = [("pair", Estimate(each, math.nan, math.nan)) for each in differences]
        drawn.append(ChartRow(row["measure"], marks, f"mean {signed(row['mean_difference'])}"))
    about = f"{' less '.join(names)} on each pair, by {BASIS_NAMES[basis]}"
    return interval_chart("Difference on each pair", drawn, [0], about)


def _times_kept(found: MethodResult) -> list[tuple[str, int]]:
    """Count the folds in which each column was selected, the most frequent first."""
    return Counter(name for fold in found["folds"] for name in fold["selected"] or ()).most_common()


def show_study(console: Console, document: StudyDocument, basis: Basis) -> None:
    if any(pair["methods"] for pair in document["pairs"]):
        _show_pairs(console, document, basis)
    comparisons = comparison_tables(document, basis)
    for (method, against), rows in comparisons.items():
        _show(console, f"{method} against {against}", _comparison(rows))
    if correlations := correlation_table(document, basis):
        table = new_table([""], [method["name"] for method in document["methods"]])
        for measures, by_method in correlations.items():
            table.add_row(", ".join(measures), *(cell(r["r"], ".2f") for r in by_method.values()))
        _show(console, "Pearson's r over the pairs", table)
    if comparisons:
        say(console, CAVEATS[0])
        console.print()
    headline, details = coverage(document)
    say(console, label=headline, style="bold" if document["complete"] else "bold yellow")
    for line in details:
        say(console, f"  {line}")


def _show_pairs(console: Console, document: StudyDocument, basis: Basis) -> None:
    """Print each pair's scores. Rich's tables cannot span columns, as a pair's name must."""
    headings = ["columns", *(each.short.rjust(len("0.000")) for each in MEASURES.values())]
    width = max(len(method["name"]) for method in document["methods"])

    def line(name: str, cells: Iterable[str]) -> str:
        padded = (text.rjust(len(heading)) for text, heading in zip(cells, headings, strict=True))
        return "  ".join(["", name.ljust(width), *padded])

    say(console, label=f"Each pair: {BASIS_NAMES[basis]}, and 1 is best")
    say(console, label=line("", headings))
    for pair in document["pairs"]:
        if pair["methods"]:
            say(
                console,
                f" ({folds_in_words(pair)})",
                f"{pair['dataset']}, {pair['attribute']}",
            )
        for name, found in pair["methods"].items():
            scores = (cell(found[basis][key], ".3f") for key in MEASURES)
            say(console, line(name, [cell(found["columns"], ".1f"), *scores]))
    console.print()


def _comparison(rows: Sequence[MethodComparison]) -> Table:
    table = new_table([""], ["wins", "ties", "losses", "mean difference", "p", ""])
    table.caption, table.caption_justify = too_few_note(rows), "left"
    for row in rows:
        table.add_row(
            row["measure"],
            *map(str, (row["wins"], row["ties"], row["losses"])),
            cell(row["mean_difference"], "+z.3f"),
            p_in_words(row),
            row["significant"] or "",
        )
    return table


def _show(console: Console, heading: str, table: Table) -> None:
    say(console, label=heading)
    console.print(table)
    console.print()
