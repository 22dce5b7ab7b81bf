import math

import pytest

from fairsift import select
from tests.support.internals import (
    GROUP_MEASURES,
    Axes,
    ColumnEffect,
    Estimate,
    column_reasons,
    effect_chart,
    reason,
)
from tests.support.internals import resampling_UNDEFINED as UNDEFINED
from tests.support.tables import lending_frame

UP, FLAT, DOWN = (
    Estimate(0.02, 0.01, 0.03),
    Estimate(0.06, -0.1, 0.2),
    Estimate(-0.02, -0.03, -0.01),
)


def effect(gmean, *gaps, name="x", kept=True):
    return ColumnEffect(name, kept, gmean, dict(zip(GROUP_MEASURES, gaps, strict=True)))


@pytest.mark.parametrize(
    ("estimates", "text"),
    [
        ((FLAT, FLAT, FLAT, UNDEFINED), "No clear effect."),
        ((UP, FLAT, FLAT, FLAT), "Adds accuracy; no clear effect on a gap."),
        (
            (FLAT, UP, UP, UP),
            "No clear effect on accuracy; widens the approval rate, FPR and FNR gaps.",
        ),
        ((DOWN, FLAT, UP, DOWN), "Costs accuracy; widens the FPR gap; narrows the FNR gap."),
    ],
)
def test_a_reason_says_only_what_the_intervals_bear_out(estimates, text):
    assert reason(effect(*estimates)) == text


def test_numbers_in_the_plot_match_the_list():
    effects = [
        effect(FLAT, FLAT, FLAT, FLAT, name="large but unclear"),
        effect(UP, UNDEFINED, UNDEFINED, UNDEFINED, name="no gaps"),
        effect(DOWN, UP, FLAT, UNDEFINED, name="clear", kept=False),
    ]
    found = column_reasons(effects)
    assert [each.name for each, _ in found.named] == ["clear", "large but unclear"]
    (axes,) = effect_chart(effects, Axes()).axes
    dropped = next(line for line in axes.lines if line.get_marker() == "s")
    assert dropped.get_xydata().tolist() == [[0.04, -0.02]]
    first = next(text for text in axes.texts if text.get_text() == "1")
    mark = axes.transData.transform((0.04, -0.02))
    assert math.dist(axes.transAxes.transform(first.get_position()), mark) < 20
    assert axes.get_xlim()[0] < 0
    assert found.unclear == 1


@pytest.mark.filterwarnings("ignore::fairsift.FairsiftWarning")
def test_the_report_names_the_planted_proxy():
    loans = lending_frame(12_000).rename({"area_score": "<i>area</i>"})
    roles = {"target": "repaid", "favourable": "yes", "sensitive": "group"}
    small = {"strategy": "lgaffs", "population_size": 6, "generations": 2, "n_trees": 10}
    page = select(loans, **roles, **small, seed=0).to_html()
    first = page.split("The case for and against")[1].split("</li>")[0]
    assert "&lt;i&gt;area&lt;/i&gt;" in first
    assert "widens the approval rate" in first
    assert "<i>area" not in page
