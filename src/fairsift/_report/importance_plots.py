"""An importance document as a picture. Matplotlib is imported only when one is drawn."""

import base64
import io
import math
import os
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fairsift._errors import InputError
from fairsift._report import importance
from fairsift._report.importance import Document, attribute_names, caption, mean_gap, stands_out
from fairsift._report.terminal import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

FORMATS = ("png", "svg", "pdf", "html")
MOST_BARS = 40
MOST_LABELS = 14
BLUE, GREY, INK = "#3b7fc9", "#c3c9d1", "#1c2430"
STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "text.usetex": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titleweight": "bold",
    "axes.titlesize": 10,
    "axes.axisbelow": True,
    "grid.color": "#e6e9ee",
    "svg.hashsalt": "fairsift",
}
_WIDTH, _SCATTER_HEIGHT, _MOST_CHARACTERS = 8.0, 4.4, 36


def plot_format(path: str | os.PathLike[str]) -> str:
    suffix = Path(path).suffix.lower().removeprefix(".")
    if suffix not in FORMATS:
        raise InputError(f"The plot's name must end in .png, .svg, .pdf or .html, unlike {path}.")
    return suffix


def plot_file(document: Document, kind: str) -> bytes:
    if kind == "html":
        from fairsift._report.pages import render

        picture = base64.b64encode(plot_file(document, "svg")).decode()
        return render("importance.html", found=document, picture=picture, of=importance).encode()
    from matplotlib import rc_context

    content = io.BytesIO()
    with rc_context(STYLE), warnings.catch_warnings():
        # A name in a script that the font lacks still has its place in the chart.
        warnings.filterwarnings("ignore", "Glyph .* missing|.* does not support")
        importance_figure(document).savefig(content, format=kind, dpi=150)
    return content.getvalue()


def importance_figure(document: Document) -> "Figure":
    """Bars, and below them, for each sensitive attribute, predictive value against disparity."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    attributes = attribute_names(document)
    n_bars = min(len(document["importances"]), MOST_BARS)
    heights = [1.3 + 0.21 * n_bars, *[_SCATTER_HEIGHT] * len(attributes)]
    with rc_context(STYLE):
        figure = Figure((_WIDTH, sum(heights)), layout="constrained")
        panels = figure.subfigures(len(heights), squeeze=False, height_ratios=heights)[:, 0]
        _bars(panels[0].subplots(), document)
        for position, panel in enumerate(panels[1:]):
            _scatter(panel.subplots(), document, position)
    return figure


def _name(text: str) -> str:
    text = printable(text)
    return text if len(text) <= _MOST_CHARACTERS else f"{text[: _MOST_CHARACTERS - 1]}…"


def _bars(axes: "Axes", document: Document) -> None:
    entries, n_entries = document["importances"][:MOST_BARS], len(document["importances"])
    places = range(len(entries))
    values, lows, highs = ([entry[key] for entry in entries] for key in ("value", "low", "high"))
    axes.barh(places, values, 0.7, color=[BLUE if stands_out(e) else GREY for e in entries])
    axes.hlines(places, lows, highs, color=INK, linewidth=1)
    axes.axvline(0, color=INK, linewidth=0.8)
    axes.set_yticks(places, [_name(entry["column"]) for entry in entries], parse_math=False)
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


def _scatter(axes: "Axes", document: Document, position: int) -> None:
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
    attribute = _name(attribute_names(document)[position])
    axes.set_title(f"Predictive value against disparity: {attribute}")
    axes.set_xlabel(
        "What the column adds to the gaps (mean of approval, FPR and FNR), with intervals\n"
        "Columns at the bottom right cost much and give little."
    )
    axes.set_ylabel(f"Importance by {document['method']}")
    _label(axes, points, [_name(entry["column"]) for entry, _ in pairs])


def _label(axes: "Axes", points: list[tuple[float, float]], names: list[str]) -> None:
    """Name the points furthest from zero, each where it covers no dot and no other name."""
    from matplotlib.transforms import Bbox

    (left, right), (bottom, top) = axes.get_xlim(), axes.get_ylim()
    # Sizes are shares of the axes, and rough, since the layout is not settled yet.
    letter, line, step = 0.0115, 0.045, 0.01
    places = [((x - left) / (right - left), (y - bottom) / (top - bottom)) for x, y in points]
    taken = [Bbox.from_bounds(x - 0.008, y - 0.015, 0.016, 0.03) for x, y in places]
    reach = [math.hypot(x / (right - left), y / (top - bottom)) for x, y in points]
    for index in sorted(range(len(points)), key=lambda i: -reach[i])[:MOST_LABELS]:
        (x, y), width = places[index], letter * len(names[index])
        for rise, on_right in ((r, side) for r in (0.6, -0.6, 0) for side in (True, False)):
            start, middle = x + step if on_right else x - step - width, y + rise * line
            box = Bbox.from_bounds(start, middle - line / 2, width, line)
            if start >= 0 and box.x1 <= 1 and not box.count_overlaps(taken):
                taken.append(box)
                axes.text(
                    *(box.x0 if on_right else box.x1, middle, names[index]),
                    transform=axes.transAxes,
                    ha="left" if on_right else "right",
                    va="center",
                    fontsize=8,
                )
                break
