"""The kinds of chart that pages use. Each fits a phone, and a wide page puts several in a row.

Sizes are in points, which a page shows as pixels. Margins are fixed, because Matplotlib's layout
engines are slow.
"""

import math
import unicodedata
from collections.abc import Mapping, Sequence
from itertools import product
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from fairsift._documents.figures import Estimate
from fairsift._report.drawing import BLUE, GREY, INK, SOFT, styled
from fairsift._report.terminal import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Point: TypeAlias = tuple[float, float]

WIDTH, FONT_SIZE = 320, 12
# A chart with this many rows fits on a sheet of A4.
MOST_ROWS = 22
# The style of each kind of point.
MARKS: dict[str, dict[str, Any]] = {
    "cloud": {"marker": "o", "color": "#8794a5", "ms": 4.5, "mew": 0, "alpha": 0.7},
    "pair": {"marker": "o", "color": BLUE, "ms": 7, "mew": 0, "alpha": 0.5},
    "other": {"marker": "D", "color": "#7d5200", "mfc": "#fdf4de", "ms": 6},
    "baseline": {"marker": "s", "color": SOFT, "mfc": "white", "ms": 7, "mew": 1.4},
    "selected": {"marker": "o", "color": BLUE, "ms": 7},
}
# The styles of the estimated frontier ("reach") and of the diagonal of perfect calibration.
LINES: dict[str, dict[str, Any]] = {
    "reach": {"color": "#a9d3bb", "lw": 7, "marker": "o", "ms": 9, "mew": 0, "zorder": 1},
    "ideal": {"color": SOFT, "lw": 1, "linestyle": (0, (3, 2)), "zorder": 1},
}
_BARS: dict[str, dict[str, Any]] = {
    "baseline": {"facecolor": "white", "edgecolor": SOFT, "linewidth": 1},
    "selected": {"facecolor": BLUE, "edgecolor": BLUE, "linewidth": 1},
}
_RULE: dict[str, Any] = {"color": SOFT, "linewidth": 1, "linestyle": (0, (3, 2)), "zorder": 1}


class ChartRow(NamedTuple):
    """One named row of a chart, with a `note` at its right-hand end.

    Each of the `marks` is a key of MARKS with its estimate.
    """

    name: str
    marks: Sequence[tuple[str, Estimate]]
    note: str = ""


@styled({"font.size": FONT_SIZE})
def interval_chart(
    title: str, rows: Sequence[ChartRow], rules: Sequence[float] = (), about: str = ""
) -> "Figure | None":
    """Draw a forest plot of estimates and their intervals, or return None if none is defined.

    Each kind of mark has its own line below the row's name. `rules` are the positions of vertical
    reference lines, and `about` starts the chart's alternative text.
    """
    rows = [row for row in rows if any(estimate.defined for _, estimate in row.marks)]
    if not rows:
        return None
    if len(rows) > MOST_ROWS:
        title, rows = f"{title}: first {MOST_ROWS} of {len(rows):,}", rows[:MOST_ROWS]
    placed: dict[str, list[tuple[float, float, float, float]]] = {}
    tops = [0]
    for row in rows:
        kinds = list(dict.fromkeys(kind for kind, _ in row.marks))
        for kind, each in row.marks:
            y = tops[-1] + 22 + 9 * kinds.index(kind)
            placed.setdefault(kind, []).append((each.value, each.low, each.high, y))
        tops.append(tops[-1] + 20 + 9 * len(kinds))
    said = "; ".join(f"{row.name} {row.note}".strip() for row in rows)
    figure, axes = _panel(title, f"{about or title}: {said}.", tops[-1], left=12, bottom=24)
    for kind, marks in placed.items():
        values, lows, highs, ys = zip(*marks, strict=True)
        axes.hlines(ys, lows, highs, color=MARKS[kind]["color"], linewidth=1.4)
        axes.plot(values, ys, linestyle="", **MARKS[kind])
    _name_rows(axes, rows, tops, rules)
    return figure


@styled({"font.size": FONT_SIZE})
def bar_chart(title: str, rows: Sequence[ChartRow], about: str) -> "Figure":
    """Draw horizontal bars from zero. Every row must have the same kinds of mark."""
    kinds = [kind for kind, _ in rows[0].marks]
    tops = [(19 + 6 * len(kinds)) * place for place in range(len(rows) + 1)]
    said = "; ".join(f"{row.name} {row.note}" for row in rows)
    figure, axes = _panel(title, f"{about}: {said}.", tops[-1], left=12, bottom=24)
    for place, kind in enumerate(kinds):
        values = [row.marks[place][1].value for row in rows]
        axes.barh([top + 19.5 + 6 * place for top in tops[:-1]], values, 4, **_BARS[kind])
    axes.use_sticky_edges = False
    _name_rows(axes, rows, tops, [0])
    return figure


@styled({"font.size": FONT_SIZE})
def box_chart(
    title: str, boxes: Sequence[tuple[str, Sequence[float], float, str]], about: str
) -> "Figure | None":
    """Draw a horizontal box plot, or return None if there are no boxes.

    Each box is a name, five ascending percentiles, a mean and a note.
    """
    if not boxes:
        return None
    tops = [34 * place for place in range(len(boxes) + 1)]
    names, percentiles, means, notes = zip(*boxes, strict=True)
    said = "; ".join(map(" ".join, zip(names, notes, strict=True)))
    figure, axes = _panel(title, f"{about}: {said}.", tops[-1], left=12, bottom=24)
    lows, firsts, medians, thirds, highs = zip(*percentiles, strict=True)
    ys, widths = (
        [top + 25 for top in tops[:-1]],
        [b - a for a, b in zip(firsts, thirds, strict=True)],
    )
    axes.hlines(ys, lows, highs, color=SOFT, linewidth=1.2, zorder=1)
    axes.barh(ys, widths, 10, left=firsts, facecolor="#d5e4f5", edgecolor=BLUE, zorder=2)
    axes.plot(medians, ys, linestyle="", marker="|", color=INK, ms=10, mew=1.5)
    axes.plot(means, ys, linestyle="", marker="o", color=BLUE, ms=5)
    axes.use_sticky_edges = False
    _name_rows(axes, [ChartRow(name, (), note) for name, _, _, note in boxes], tops, ())
    return figure


def _name_rows(
    axes: "Axes", rows: Sequence[ChartRow], tops: Sequence[int], rules: Sequence[float]
) -> None:
    """Add each row's name, note and divider, and the vertical reference lines."""
    # Each line is drawn in segments, so that it does not cross the names.
    for rule in rules:
        axes.vlines([rule] * len(rows), [top + 17 for top in tops[:-1]], tops[1:], **_RULE)
    axes.hlines(tops, 0, 1, transform=axes.get_yaxis_transform(), color=GREY, linewidth=0.6)
    beside: dict[str, Any] = {"transform": axes.get_yaxis_transform(), "color": INK}
    for row, top in zip(rows, tops, strict=False):
        room = WIDTH - 32 - text_width(row.note) * FONT_SIZE
        axes.text(0, top + 14, shortened(row.name, room / FONT_SIZE), **beside)
        axes.text(1, top + 14, row.note, ha="right", **beside)
    axes.set(ylim=(tops[-1], 0), yticks=[], xmargin=0.07)


@styled({"font.size": FONT_SIZE})
def scatter_chart(
    x_name: str,
    y_name: str,
    marks: Mapping[str, Sequence[Point]],
    *,
    about: str,
    labels: Sequence[tuple[Point, str]] = (),
    rules: Point = (math.nan, math.nan),
    lines: Mapping[str, Sequence[Point]] | None = None,
    height: int = 220,
) -> "Figure | None":
    """Draw a scatter plot, or return None if it has no finite point.

    `marks` are keyed as MARKS is, and the `lines` behind them as LINES is. `rules` has the
    positions of a vertical and a horizontal reference line, and `about` is the alternative text.
    """
    marks = {kind: [p for p in points if math.isfinite(sum(p))] for kind, points in marks.items()}
    if not any(marks.values()):
        return None
    figure, axes = _panel(y_name, about, height, left=56, bottom=44)
    for kind, line in (lines or {}).items():
        axes.plot([x for x, _ in line], [y for _, y in line], **LINES[kind])
    for kind in filter(marks.get, MARKS):
        # Points that coincide are drawn once, to keep the file small.
        points = dict.fromkeys((round(x, 4), round(y, 4)) for x, y in marks[kind])
        axes.plot(*zip(*points, strict=True), linestyle="", **MARKS[kind])
    for draw, rule in zip((axes.axvline, axes.axhline), rules, strict=True):
        if math.isfinite(rule):
            draw(rule, **_RULE)
    axes.margins(0.1)
    figure.text(1 - 12 / WIDTH, 6 / (height + 68), x_name, ha="right", color=SOFT)
    label_points(axes, labels, FONT_SIZE)
    return figure


@styled({"font.size": FONT_SIZE})
def curve_chart(
    x_name: str,
    y_name: str,
    curves: Mapping[str, Sequence[Point]],
    marks: Mapping[str, Point],
    levels: Sequence[float],
    *,
    about: str,
    height: int = 110,
) -> "Figure | None":
    """Draw curves of a ratio against the approval rate, with one marked point on each.

    `curves` and `marks` are keyed as MARKS is. `levels` get horizontal reference lines.
    """
    ys = [y for points in (*curves.values(), marks.values()) for _, y in points if math.isfinite(y)]
    if not ys:
        return None
    figure, axes = _panel(y_name, about, height, left=38, bottom=44)
    for kind, points in curves.items():
        dashes = (0, (4, 1.5)) if kind == "baseline" else "-"
        axes.plot(*zip(*points, strict=True), color=MARKS[kind]["color"], linestyle=dashes)
        axes.plot(*marks[kind], **MARKS[kind])
    axes.hlines(levels, 0, 1, color=MARKS["other"]["color"], linewidth=1, linestyle=":")
    bottom = min(*ys, *levels) - 0.04
    # If the axis spans a wide range, the levels are too close together to label them all.
    ticks = [1, *levels] if bottom > 0.15 else [1, min(levels)]
    ticks += [tick for tick in (0, 0.2, 0.4, 0.6) if tick > bottom]
    axes.set(xlim=(0, 1), ylim=(bottom, 1.03), yticks=ticks)
    axes.set_xticks([0.1, 0.3, 0.5, 0.7, 0.9], ["10%", "30%", "50%", "70%", "90%"])
    figure.text(1 - 12 / WIDTH, 6 / (height + 68), x_name, ha="right", color=SOFT)
    return figure


def _panel(title: str, about: str, height: int, left: int, bottom: int) -> tuple["Figure", "Axes"]:
    """Create a figure with one titled set of axes, with margins in points."""
    from matplotlib.figure import Figure

    whole = bottom + height + 24
    figure = Figure((WIDTH / 72, whole / 72), dpi=72, frameon=False)
    figure.set_label(printable(about))
    figure.text(12 / WIDTH, 1 - 14 / whole, shortened(title, 25), weight="bold", color=INK)
    box = left / WIDTH, bottom / whole, 1 - (left + 12) / WIDTH, height / whole
    axes = figure.add_axes(box, frameon=False)
    axes.grid()
    axes.locator_params(nbins=4, steps=[1, 2, 5, 10])
    axes.tick_params(length=0, pad=6, labelcolor=SOFT, labelsize=FONT_SIZE)
    # Fixed positions stop Matplotlib from measuring every tick label to place the empty titles.
    axes.set_title("", y=1)
    for axis in axes.xaxis, axes.yaxis:
        axis.set_label_coords(0, 0)
    return figure, axes


def text_width(text: str) -> float:
    """Estimate the width of text in ems. It is rough, since the browser chooses the font."""
    wide = (unicodedata.east_asian_width(c) in "WF" or c in "MWmw@%" for c in text)
    return sum(1 if w else 0.72 if c.isupper() else 0.6 for c, w in zip(text, wide, strict=True))


def shortened(name: str, ems: float) -> str:
    """Shorten a name to fit by cutting its middle, since long names often differ at an end."""
    shown = name = printable(name)
    kept = min(len(name) // 2, int(ems))
    while text_width(shown) > ems and kept:
        shown, kept = f"{name[:kept]}…{name[-kept:]}", kept - 1
    return shown


def label_points(axes: "Axes", labels: Sequence[tuple[Point, str]], size: float) -> None:
    """Label the points, putting each label where it overlaps the fewest points and labels.

    A label of more than two characters is left out if it would overlap anything.
    """
    from matplotlib.transforms import Bbox

    labels = [(point, text) for point, text in labels if math.isfinite(sum(point))]
    (left, right), (bottom, top) = axes.get_xlim(), axes.get_ylim()
    em_x, line = (size * axes.figure.dpi / 72 / side for side in axes.bbox.size)
    places = [((x - left) / (right - left), (y - bottom) / (top - bottom)) for (x, y), _ in labels]
    taken = [
        Bbox.from_bounds(x - em_x / 3, y - line / 3, em_x / 1.5, line / 1.5) for x, y in places
    ]
    for (x, y), (_, text) in zip(places, labels, strict=True):
        width = text_width(text) * em_x
        starts = [s for s in (x + em_x / 2, x - em_x / 2 - width) if 0 <= s <= 1 - width] or [0]
        corners = product(starts, (y + rise * line for rise in (0.1, -1.1, -0.5, 1, -2)))
        boxes = [Bbox.from_bounds(*corner, width, line) for corner in corners]
        box = min(boxes, key=lambda each: each.count_overlaps(taken))
        if len(text) <= 2 or not box.count_overlaps(taken):
            taken.append(box)
            # Anchor the text at the end nearest to its point, since its width is only an estimate.
            start, side = (box.x0, "left") if box.x1 > x else (box.x1, "right")
            middle = box.y0 + line / 2
            axes.text(
                start, middle, text, transform=axes.transAxes, ha=side, va="center", size=size
            )
