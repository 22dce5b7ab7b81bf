"""A model's headline figures against the baseline, as lines for a page or the terminal."""

from collections.abc import Sequence

from rich.console import Console

from fairsift._documents.figures import NO_FIGURE, Figure, Summary
from fairsift._report.labels import DECISION_ACCURACY, GAPS, RANKING_ACCURACY
from fairsift._report.terminal import cell, interval_cell, new_table, printable


def summary_lines(summary: Summary | None) -> dict[str, Figure]:
    """Return a summary's figures by heading, leaving out those that are undefined."""
    if summary is None:
        return {}
    lines = {
        "Approved": summary.approval_rate,
        "Lowest impact ratio": summary.impact_ratio,
        **{f"Gap in {each.rate_name}": summary.gaps.get(each.key, NO_FIGURE) for each in GAPS},
        "Bad rate": summary.bad_rate,
        DECISION_ACCURACY.name: summary.gmean,
        RANKING_ACCURACY.name: summary.auc,
    }
    return {name: figure for name, figure in lines.items() if figure.selected.defined}


def show_figures(
    console: Console, title: str, names: Sequence[str], lines: dict[str, Figure]
) -> None:
    """Print a table of the figures and their changes. `names` has the baseline's name first."""
    table = new_table([printable(title)], [*map(printable, names), "change", "95% interval"])
    for name, figure in lines.items():
        values = cell(figure.baseline.value), cell(figure.selected.value)
        change = cell(figure.change.value, "+z.3f"), interval_cell(figure.change, "+z.3f")
        table.add_row(printable(name), *values, *change)
    console.print()
    console.print(table)
    console.print()
