"""The shared style of charts, and their conversion to SVG. Matplotlib is imported lazily."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from markupsafe import Markup

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BLUE, LIGHT_BLUE, GREY, INK, SOFT = "#12569e", "#3b7fc9", "#c3c9d1", "#1c2430", "#525d6b"
STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titleweight": "bold",
    "axes.titlesize": 10,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e6e9ee",
    "svg.fonttype": "none",
    "svg.hashsalt": "fairsift",
}


@contextmanager
def styled(settings: dict[str, Any] | None = None) -> Iterator[None]:
    """Apply our style over Matplotlib's defaults, so that a user's rcParams affect no page."""
    from matplotlib import rc_context, rcParamsDefault

    defaults: Any = {key: value for key, value in rcParamsDefault.items() if key != "backend"}
    with rc_context(defaults | STYLE | (settings or {})), warnings.catch_warnings():
        # A name may use characters that the font lacks. The chart is still drawn.
        warnings.filterwarnings("ignore", "Glyph .* missing|.* does not support")
        yield


def inline_svg(figure: "Figure | None") -> Markup:
    """Convert a figure to SVG markup for a page.

    The figure's label is its alternative text. It also salts the SVG's ids, so that different
    charts on a page do not share any.
    """
    if figure is None:
        return Markup()
    file = io.StringIO()
    with styled({"svg.hashsalt": ascii(figure.get_label())}):
        figure.savefig(file, format="svg")
    # Drop the leading style sheet, which would apply to the whole page, and the groups' ids, which
    # would repeat between charts.
    body = re.sub(r'<g id="[^"]*"', "<g", file.getvalue().split("</defs>", 1)[1])
    opening = Markup('<svg class="chart" viewBox="0 0 {:.0f} {:.0f}" role="img" aria-label="{}">')
    return opening.format(*figure.get_size_inches() * 72, figure.get_label()) + Markup(body)
