import math
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import pytest

from fairsift import load_result
from tests.support.internals import (
    MOST_ROWS,
    ChartRow,
    Estimate,
    inline_svg,
    interval_chart,
    number,
    scatter_chart,
)
from tests.support.internals import figures_UNDEFINED as UNDEFINED

RELEASED = sorted((Path(__file__).parents[1] / "samples/released/runs").glob("*/result.json"))


def chart_of(*names):
    marks = [("selected", Estimate(0.2, 0.1, 0.3))]
    return inline_svg(interval_chart("Title", [ChartRow(name, marks) for name in names]))


def texts(svg):
    root = ElementTree.fromstring(str(svg).replace("xlink:href", "href"))
    return [text.text for text in root.iter("text")]


def test_names_stay_text_and_long_ones_keep_both_ends():
    names = ["$a$", "</svg>", '<g id="x"', "東京", "مجموعة"]
    shown = texts(chart_of(*names, "a\x00b", "first" + "w" * 500 + "last"))
    assert {*names, "a\\x00b"} <= set(shown)
    assert any(t.startswith("first") and t.endswith("last") and len(t) < 40 for t in shown)


def test_a_chart_says_when_it_leaves_rows_out():
    assert f"Title: first {MOST_ROWS} of 300" in texts(chart_of(*map(str, range(300))))


def test_the_bytes_do_not_depend_on_the_users_matplotlib_settings():
    with matplotlib.rc_context({"lines.marker": "x", "grid.linewidth": 4, "text.usetex": True}):
        theirs = chart_of("a")
        assert matplotlib.rcParams["grid.linewidth"] == 4
    assert theirs == chart_of("a")


def test_a_plot_merges_equal_dots_and_leaves_out_undefined_ones():
    figure = scatter_chart("x", "y", {"cloud": [(0, 0), (1, 1), (1, 1), (math.nan, 2)]}, about="")
    assert figure.axes[0].lines[0].get_xydata().tolist() == [[0, 0], [1, 1]]


def test_nothing_empty_is_drawn():
    assert interval_chart("Title", [ChartRow("a", [("selected", UNDEFINED)])]) is None
    assert scatter_chart("x", "y", {"cloud": [(math.nan, 1)]}, about="") is None


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: path.parent.name)
def test_the_page_of_a_released_result_leaves_off_what_it_lacks(path):
    page = load_result(path).to_html()
    assert 'id="verdict"' in page
    assert "is the mean over" in page
    unknown = ["Every candidate", "How the verdict is reached", "not reliable", "not tested"]
    unknown += ["<pre>", "<dt>Date", "handed over", "Bad rate", "one model", "was screened"]
    assert [claim for claim in unknown if claim in page] == []


def test_numbers_show_no_negative_zero_and_no_nan():
    assert [number(-0.0001), number(math.nan), number(1234, 0)] == ["0.000", "undefined", "1,234"]
