"""The geometry of charts. templates/charts.html draws it as inline SVG.

Places are percentages of the chart's box, so a chart fills any width while its text keeps its size.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, TypeAlias

Shape: TypeAlias = Literal["selected", "all", "other"]
XY: TypeAlias = tuple[float, float]


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    step: float

    def place(self, value: float) -> float:
        share = (value - self.low) / (self.high - self.low)
        return round(100 * min(1.0, max(0.0, share)), 2)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """The place and label of each multiple of the step."""
        decimals = max(0, -math.floor(math.log10(self.step) + 1e-9))
        first, last = (
            math.ceil(self.low / self.step - 1e-9),
            math.floor(self.high / self.step + 1e-9),
        )
        values = [k * self.step for k in range(first, last + 1)]
        return [(self.place(value), number(value, decimals)) for value in values]


def number(value: float, decimals: int = 3) -> str:
    if not math.isfinite(value):
        return "undefined"
    return f"{value:z,.{decimals}f}".replace("-", "\N{MINUS SIGN}")


def axis_over(
    values: Iterable[float], most_steps: float = 4, least_step: float = 0.001, margin: float = 0.0
) -> Axis:
    """From the least finite value to the greatest, and `margin` of that span beyond each."""
    finite = [value for value in values if math.isfinite(value)] or [0.0, 1.0]
    low = min(finite)
    high = max(*finite, low + least_step)
    wanted = max((high - low) / most_steps, least_step)
    power = 10.0 ** math.floor(math.log10(wanted))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= wanted * (1 - 1e-9))
    beyond = margin * (high - low)
    return Axis(low - beyond, high + beyond, step)


@dataclass(frozen=True)
class Mark:
    """A point that is picked out, with a short label of ours. Users' text belongs in `title`."""

    x: float
    y: float
    shape: Shape
    label: str = ""
    title: str = ""


@dataclass(frozen=True)
class Plot:
    """A `cloud` of small dots, a `line`, dashed rules (`level`, `upright`) and some `marks`."""

    x: Axis
    y: Axis
    x_label: str
    y_label: str
    cloud: Sequence[XY] = ()
    line: Sequence[XY] = ()
    level: float | None = None
    marks: Sequence[Mark] = ()
    upright: float | None = None

    @property
    def cloud_path(self) -> str:
        """Strokes of no length, which round caps turn into dots. Those that coincide are merged."""
        return "".join(dict.fromkeys(f"M{self._at(*point)}h0" for point in self.cloud))

    @property
    def line_path(self) -> str:
        return "M" + "L".join(self._at(*point) for point in self.line)

    def _at(self, x: float, y: float) -> str:
        return f"{self.x.place(x):.1f} {100 - self.y.place(y):.1f}"


def plot(
    x_label: str,
    y_label: str,
    *,
    cloud: Sequence[XY] = (),
    line: Sequence[XY] = (),
    level: float | None = None,
    upright: float | None = None,
    marks: Sequence[Mark] = (),
    whole_x: bool = False,
) -> Plot:
    """With axes that hold everything. Whatever is undefined is left out."""
    cloud, line = ([p for p in points if math.isfinite(sum(p))] for points in (cloud, line))
    marks = [mark for mark in marks if math.isfinite(mark.x + mark.y)]
    level = level if level is not None and math.isfinite(level) else None
    points = [*cloud, *line, *((mark.x, mark.y) for mark in marks)]
    across = [*(x for x, _ in points), math.nan if upright is None else upright]
    x = axis_over(across, 6, 1 if whole_x else 0.001, margin=0.04)
    y = axis_over([*(y for _, y in points), math.nan if level is None else level], 7, margin=0.06)
    return Plot(x, y, x_label, y_label, cloud, line, level, marks, upright)


def stairs(points: Sequence[XY]) -> list[XY]:
    """A line that holds each level until the next point."""
    corners = [[(x, before), (x, y)] for (_, before), (x, y) in pairwise(points)]
    return [*points[:1], *(corner for pair in corners for corner in pair)]
