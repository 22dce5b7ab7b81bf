"""The terminal view, the page and the picture of `importance`."""

import io
import math
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from rich.console import Console
from rich.table import Table
from rich.text import Text

from fairsift._documents.figures import Estimate
from fairsift._documents.importance import Disparity, Gap, Importance, ImportanceDocument
from fairsift._errors import InputError, with_and
from fairsift._io.files.write import write_atomically
from fairsift._measures import GROUP_MEASURES
from fairsift._report.charts import (
    ChartRow,
    Point,
    interval_chart,
    label_points,
    scatter_chart,
    shortened,
)
from fairsift._report.drawing import GREY, INK, LIGHT_BLUE, styled
from fairsift._report.pages import render
from fairsift._report.terminal import cell, new_table, printable, say

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

GAP_NAMES = {each.rate: each.rate_short for each in GROUP_MEASURES.values()}
# Block characters that are 0 to 7 eighths of a cell wide, for the end of a bar in the terminal.
_EIGHTHS = " ▏▎▍▌▋▊▉"
FORMATS = ("png", "svg", "pdf", "html")
MOST_BARS = 40
MOST_LABELS = 14
# The picture's width and a scatter plot's height in inches, and the longest name in ems.
_WIDTH, _SCATTER_HEIGHT, _NAME_EMS = 8.0, 4.4, 22


def attribute_names(document: ImportanceDocument) -> list[str]:
    return [each["attribute"] for each in document["importances"][0].get("sensitive", ())]


def decimals_for(document: ImportanceDocument) -> int:
    """Return the number of decimals that shows three significant digits of the largest value."""
    largest = max(max(-entry["low"], entry["high"]) for entry in document["importances"])
    return min(8, max(0, 2 - math.floor(math.log10(largest)))) if largest else 3


def excludes_zero(gap: Gap) -> bool:
    return (gap["low"] or 0) > 0 or (gap["high"] or 0) < 0


def stands_out(entry: Importance) -> bool:
    """Return whether a column's importance is significantly above zero."""
    return bool(entry["p_value"] <= 0.05 if "p_value" in entry else entry["low"] > 0)


def mean_gap(disparity: Disparity, key: Literal["value", "low", "high"] = "value") -> float:
    """Return the mean of the defined gaps' values, or of one end of their intervals.

    The means of the ends make a conservative interval for the mean.
    """
    values = [value for gap in disparity["gaps"].values() if (value := gap[key]) is not None]
    return sum(values) / len(values) if values else math.nan


def caption(document: ImportanceDocument) -> str:
    """Say what the intervals cover and how noise scores, for the document's method."""
    if document["method"] == "impurity":
        return "95% intervals cover the randomness of the trees only. Noise scores above zero."
    if document["method"] == "null":
        return "95% intervals. The p-values are corrected for the number of columns."
    return "95% intervals. A column of pure noise scores about zero."


def show_importance(console: Console, document: ImportanceDocument) -> None:
    say(console, f"{document['measure']}.", f"{document['method']}: ")
    console.print()
    console.print(_chart(document, console))
    console.print()
    rows = document["rows"]
    held_out = f", {rows['holdout']:,} of them held out" if rows["holdout"] else ""
    say(console, f"{caption(document)} {rows['all']:,} rows{held_out}; seed {document['seed']}.")
    if document["excluded"]:
        say(console, ", ".join(document["excluded"]), "Not used: ")
    attributes = attribute_names(document)
    for position, attribute in enumerate(attributes):
        console.print()
        say(console, "what each column adds to the gaps between the groups.", f"{attribute}: ")
        console.print()
        console.print(_gaps(document, position))
    if attributes:
        console.print()
        say(
            console,
            "A plus means that the gap is wider with the column than with it shuffled, and * that "
            "the 95% interval excludes zero. Reveals is the AUC with which the column alone picks "
            "out a group: 0.5 is a coin toss.",
        )


def importance_text(document: ImportanceDocument) -> str:
    """Return the terminal view as a string."""
    text = io.StringIO()
    show_importance(Console(file=text, width=100, markup=False, force_jupyter=False), document)
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())


def _chart(document: ImportanceDocument, console: Console) -> Table:
    """Build the terminal's table of importances, with a bar in each row."""
    entries, decimals = document["importances"], decimals_for(document)
    has_p = "p_value" in entries[0]
    table = new_table(["column"], ["importance", "low", "high"])
    if has_p:
        table.add_column("p", justify="right")
    table.add_column("", overflow="crop")
    for column in table.columns[1:]:
        column.no_wrap = True
    values = [0.0, *(entry["value"] for entry in entries)]
    width = min(30, max(8, console.width - 60))
    scale = width / ((max(values) - min(values)) or 1)
    for entry in entries:
        numbers = [f"{n:z.{decimals}f}" for n in (entry["value"], entry["low"], entry["high"])]
        if has_p:
            numbers.append(f"{entry['p_value']:.3f}")
        bar = _bar(entry["value"] * scale, round(-min(values) * scale), console.options.ascii_only)
        style = "blue" if stands_out(entry) else "dim"
        table.add_row(Text(printable(entry["column"])), *numbers, Text(bar, style))
    return table


def _bar(length: float, zero: int, ascii_only: bool) -> str:
    """Draw a bar as text from an axis at position `zero`, leftwards if `length` is negative."""
    full, axis = "#|" if ascii_only else "█│"
    if length < 0:
        return (full * round(-length)).rjust(zero) + axis
    whole, eighths = divmod(round(8 * length), 8)
    return " " * zero + axis + full * whole + ("" if ascii_only else _EIGHTHS[eighths].strip())


def _gap_cell(gap: Gap) -> str:
    star = "*" if excludes_zero(gap) else " "
    return cell(gap["value"], "+z.3f") + star


def _gaps(document: ImportanceDocument, position: int) -> Table:
    """Build the terminal's table of what each column adds to one attribute's gaps."""
    gap_names = [f"{name} gap" for name in GAP_NAMES.values()]
    table = new_table(["column"], ["importance", *gap_names, "reveals"])
    decimals = decimals_for(document)
    for entry in document["importances"]:
        disparity = entry["sensitive"][position]
        gaps = [_gap_cell(disparity["gaps"][rate]) for rate in GAP_NAMES]
        name = Text(printable(entry["column"]))
        table.add_row(
            name, f"{entry['value']:z.{decimals}f}", *gaps, cell(disparity["reveals"], ".2f")
        )
    return table


def plot_format(path: str | os.PathLike[str]) -> str:
    """Return the format that a plot's file name asks for. Raise if it is not supported."""
    suffix = Path(path).suffix.lower().removeprefix(".")
    if suffix not in FORMATS:
        raise InputError(f"The plot's name must end in .png, .svg, .pdf or .html, unlike {path}.")
    return suffix


def save_plot(document: ImportanceDocument, path: Path) -> Path:
    write_atomically(path, plot_file(document, plot_format(path)))
    return path


def plot_file(document: ImportanceDocument, kind: str) -> bytes:
    """Return the contents of the plot's file, in one of FORMATS."""
    if kind == "html":
        return importance_page(document).encode()
    content = io.BytesIO()
    with styled():
        importance_figure(document).savefig(content, format=kind, dpi=150)
    return content.getvalue()


def importance_page(document: ImportanceDocument) -> str:
    return render(
        "importance.html",
        found=document,
        charts=_page_charts(document),
        decimals=decimals_for(document),
        caption=caption(document),
        attributes=attribute_names(document),
        excludes_zero=excludes_zero,
        GAP_NAMES=GAP_NAMES,
    )


def _page_charts(document: ImportanceDocument) -> Iterator["Figure | None"]:
    title, entries = f"Importance by {document['method']}", document["importances"]
    marks = [
        ("selected" if stands_out(e) else "baseline", Estimate(e["value"], e["low"], e["high"]))
        for e in entries
    ]
    rows = [ChartRow(entry["column"], [mark]) for entry, mark in zip(entries, marks, strict=True)]
    yield interval_chart(title, rows, [0])
    for position, attribute in enumerate(attribute_names(document)):
        labels = _furthest_first(document, position)
        yield scatter_chart(
            f"Adds to the gaps by {shortened(attribute, 12)}",
            title,
            {"other": [point for point, _ in labels]},
            labels=[(point, shortened(name, 10)) for point, name in labels[:MOST_LABELS]],
            rules=(0, 0),
            about=f"Each column's importance, against what it adds to the gaps by {attribute}",
        )


@styled()
def importance_figure(document: ImportanceDocument) -> "Figure":
    """Draw the importances as bars, and for each attribute a plot of them against disparity."""
    from matplotlib.figure import Figure

    attributes = attribute_names(document)
    n_bars = min(len(document["importances"]), MOST_BARS)
    heights = [1.3 + 0.21 * n_bars, *[_SCATTER_HEIGHT] * len(attributes)]
    figure = Figure((_WIDTH, sum(heights)), layout="constrained")
    panels = figure.subfigures(len(heights), squeeze=False, height_ratios=heights)[:, 0]
    _bars(panels[0].subplots(), document)
    for position, panel in enumerate(panels[1:]):
        _scatter(panel.subplots(), document, position)
    return figure


def _bars(axes: "Axes", document: ImportanceDocument) -> None:
    entries, n_entries = document["importances"][:MOST_BARS], len(document["importances"])
    places = range(len(entries))
    values, lows, highs = zip(*((e["value"], e["low"], e["high"]) for e in entries), strict=True)
    axes.barh(places, values, 0.7, color=[LIGHT_BLUE if stands_out(e) else GREY for e in entries])
    axes.hlines(places, lows, highs, color=INK, linewidth=1)
    axes.axvline(0, color=INK, linewidth=0.8)
    axes.set_yticks(places, [shortened(e["column"], _NAME_EMS) for e in entries], parse_math=False)
    axes.set_ylim(len(entries) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")
    some = f": the first {MOST_BARS} of {n_entries:,}" if n_entries > MOST_BARS else ""
    axes.set_title(f"Importance by {document['method']}{some}")
    axes.set_xlabel(f"{document['measure']}\n{caption(document)}")
    if "p_value" in entries[0]:
        beside = axes.secondary_yaxis("right")
        beside.set_yticks(places, [f"p = {entry['p_value']:.2f}" for entry in entries])
        beside.tick_params(length=0)


def _scatter(axes: "Axes", document: ImportanceDocument, position: int) -> None:
    pairs = [(entry, entry["sensitive"][position]) for entry in document["importances"]]
    pairs = [(entry, each) for entry, each in pairs if not math.isnan(mean_gap(each))]
    points = [(mean_gap(each), entry["value"]) for entry, each in pairs]
    axes.axhline(0, color=INK, linewidth=0.8, zorder=1)
    axes.axvline(0, color=INK, linewidth=0.8, zorder=1)
    lows, highs = ([mean_gap(each, end) for _, each in pairs] for end in ("low", "high"))
    axes.hlines([y for _, y in points], lows, highs, color=GREY, linewidth=1, zorder=2)
    dots = axes.scatter(
        [x for x, _ in points],
        [y for _, y in points],
        c=[each["reveals"] or 0.5 for _, each in pairs],
        s=55,
        cmap="YlOrRd",
        vmin=0.5,
        vmax=1,
        edgecolors=INK,
        zorder=3,
    )
    axes.figure.colorbar(dots, ax=axes, label="How well it alone reveals the group (AUC)")
    axes.margins(0.08)
    axes.grid()
    attribute = shortened(attribute_names(document)[position], _NAME_EMS)
    axes.set_title(f"Predictive value against disparity: {attribute}")
    gaps = with_and([*GAP_NAMES.values()])
    axes.set_xlabel(
        f"What the column adds to the gaps (mean of {gaps}), with intervals\n"
        "Columns at the bottom right cost much and give little."
    )
    axes.set_ylabel(f"Importance by {document['method']}")
    labels = _furthest_first(document, position)[:MOST_LABELS]
    label_points(axes, [(point, shortened(name, _NAME_EMS)) for point, name in labels], 8)


def _furthest_first(document: ImportanceDocument, position: int) -> list[tuple[Point, str]]:
    """Return each column's point (disparity, importance) and name, furthest from zero first.

    `position` picks the attribute. Both coordinates are scaled by their largest absolute value.
    """
    entries = [
        e for e in document["importances"] if not math.isnan(mean_gap(e["sensitive"][position]))
    ]
    labels = [((mean_gap(e["sensitive"][position]), e["value"]), e["column"]) for e in entries]
    wide, tall = (max((abs(p[i]) for p, _ in labels), default=0) or 1 for i in (0, 1))
    return sorted(labels, key=lambda label: -math.hypot(label[0][0] / wide, label[0][1] / tall))
