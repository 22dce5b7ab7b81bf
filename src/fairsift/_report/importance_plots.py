"""An importance document as a picture. Matplotlib is imported only when one is drawn."""

import io
import math
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from fairsift._documents.figures import Estimate
from fairsift._documents.importance import ImportanceDocument
from fairsift._errors import InputError
from fairsift._io.files.write import write_atomically
from fairsift._report import importance
from fairsift._report.charts import (
    Point,
    Row,
    interval_chart,
    label_points,
    scatter_chart,
    shortened,
)
from fairsift._report.drawing import GREY, INK, LIGHT_BLUE, styled
from fairsift._report.importance import attribute_names, caption, mean_gap, stands_out

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

FORMATS = ("png", "svg", "pdf", "html")
MOST_BARS = 40
MOST_LABELS = 14
_WIDTH, _SCATTER_HEIGHT, _NAME_EMS = 8.0, 4.4, 22


def plot_format(path: str | os.PathLike[str]) -> str:
    suffix = Path(path).suffix.lower().removeprefix(".")
    if suffix not in FORMATS:
        raise InputError(f"The plot's name must end in .png, .svg, .pdf or .html, unlike {path}.")
    return suffix


def save_plot(document: ImportanceDocument, path: Path) -> Path:
    write_atomically(path, plot_file(document, plot_format(path)))
    return path


def plot_file(document: ImportanceDocument, kind: str) -> bytes:
    if kind == "html":
        from fairsift._report.pages import render

        charts = _page_charts(document)
        return render("importance.html", found=document, charts=charts, of=importance).encode()
    content = io.BytesIO()
    with styled():
        importance_figure(document).savefig(content, format=kind, dpi=150)
    return content.getvalue()


def _page_charts(document: ImportanceDocument) -> Iterator["Figure | None"]:
    title, entries = f"Importance by {document['method']}", document["importances"]
    marks = [
        ("selected" if stands_out(e) else "baseline", Estimate(e["value"], e["low"], e["high"]))
        for e in entries
    ]
    rows = [Row(entry["column"], [mark]) for entry, mark in zip(entries, marks, strict=True)]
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
    """Bars, and below them, for each sensitive attribute, predictive value against disparity."""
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
    axes.set_xlabel(
        "What the column adds to the gaps (mean of approval, FPR and FNR), with intervals\n"
        "Columns at the bottom right cost much and give little."
    )
    axes.set_ylabel(f"Importance by {document['method']}")
    labels = _furthest_first(document, position)[:MOST_LABELS]
    label_points(axes, [(point, shortened(name, _NAME_EMS)) for point, name in labels], 8)


def _furthest_first(document: ImportanceDocument, position: int) -> list[tuple[Point, str]]:
    """Each column's disparity and importance, for one attribute."""
    entries = [
        e for e in document["importances"] if not math.isnan(mean_gap(e["sensitive"][position]))
    ]
    labels = [((mean_gap(e["sensitive"][position]), e["value"]), e["column"]) for e in entries]
    wide, tall = (max((abs(p[i]) for p, _ in labels), default=0) or 1 for i in (0, 1))
    return sorted(labels, key=lambda label: -math.hypot(label[0][0] / wide, label[0][1] / tall))
