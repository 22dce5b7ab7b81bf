"""A study's tables on the terminal."""

from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.table import Table

from fairsift._documents.study import Basis, MethodComparison, StudyDocument
from fairsift._report import study
from fairsift._report.terminal import cell, new_table, say


def show_study(console: Console, document: StudyDocument, basis: Basis) -> None:
    if any(pair["methods"] for pair in document["pairs"]):
        _show_pairs(console, document, basis)
    comparisons = study.comparison_tables(document, basis)
    for (method, against), rows in comparisons.items():
        _show(console, f"{method} against {against}", _comparison(rows))
    if correlations := study.correlation_table(document, basis):
        table = new_table([""], [method["name"] for method in document["methods"]])
        for measures, by_method in correlations.items():
            table.add_row(", ".join(measures), *(cell(r["r"], ".2f") for r in by_method.values()))
        _show(console, "Pearson's r over the pairs", table)
    if comparisons:
        say(console, study.CAVEATS[0])
        console.print()
    headline, *details = study.coverage(document)
    say(console, label=headline, style="bold" if document["complete"] else "bold yellow")
    for line in details:
        say(console, f"  {line}")


def _show_pairs(console: Console, document: StudyDocument, basis: Basis) -> None:
    """Laid out by hand, since a pair's name has to span the columns."""
    headings = ("columns", "gmean", "discrimination", "consistency", "  fpr", "  fnr")
    width = max(len(method["name"]) for method in document["methods"])

    def line(name: str, cells: Iterable[str]) -> str:
        padded = (text.rjust(len(heading)) for text, heading in zip(cells, headings, strict=True))
        return "  ".join(["", name.ljust(width), *padded])

    say(console, label=f"Each pair: {study.BASIS_NAMES[basis]}, and 1 is best")
    say(console, label=line("", headings))
    for pair in document["pairs"]:
        if pair["methods"]:
            say(
                console,
                f" ({study.folds_in_words(pair)})",
                f"{pair['dataset']}, {pair['attribute']}",
            )
        for name, found in pair["methods"].items():
            scores = (cell(score, ".3f") for score in found[basis].values())
            say(console, line(name, [cell(found["columns"], ".1f"), *scores]))
    console.print()


def _comparison(rows: Sequence[MethodComparison]) -> Table:
    table = new_table([""], ["wins", "ties", "losses", "mean difference", "p", ""])
    table.caption, table.caption_justify = study.too_few_note(rows), "left"
    for row in rows:
        table.add_row(
            row["measure"],
            *map(str, (row["wins"], row["ties"], row["losses"])),
            cell(row["mean_difference"], "+z.3f"),
            study.p_in_words(row),
            row["significant"] or "",
        )
    return table


def _show(console: Console, heading: str, table: Table) -> None:
    say(console, label=heading)
    console.print(table)
    console.print()
