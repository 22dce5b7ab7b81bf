"""The style of every chart, and a figure as inline SVG. Matplotlib is imported on first use."""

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
    """Over Matplotlib's defaults, so that a user's own settings change no page."""
    from matplotlib import rc_context, rcParamsDefault

    defaults: Any = {key: value for key, value in rcParamsDefault.items() if key != "backend"}
    with rc_context(defaults | STYLE | (settings or {})), warnings.catch_warnings():
        # A name in a script that the font lacks still has its place in the chart.
        warnings.filterwarnings("ignore", "Glyph .* missing|.* does not support")
        yield


def inline_svg(figure: "Figure | None") -> Markup:
    """The figure's label describes it to those who cannot see it, and keeps its ids apart."""
    if figure is None:
        return Markup()
    file = io.StringIO()
    with styled({"svg.hashsalt": ascii(figure.get_label())}):
        figure.savefig(file, format="svg")
    # The style sheet that comes first would apply to the whole page, and group ids would repeat.
    body = re.sub(r'<g id="[^"]*"', "<g", file.getvalue().split("</defs>", 1)[1])
    opening = Markup('<svg class="chart" viewBox="0 0 {:.0f} {:.0f}" role="img" aria-label="{}">')
    return opening.format(*figure.get_size_inches() * 72, figure.get_label()) + Markup(body)
