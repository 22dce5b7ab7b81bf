import math

from hypothesis import given, settings
from hypothesis import strategies as st

from fairsift._report.charts import axis_over, number, plot, stairs


@settings(derandomize=True)
@given(st.lists(st.floats(-1e4, 1e4) | st.just(math.nan), max_size=5))
def test_an_axis_holds_its_values_and_has_a_few_true_labels(values):
    axis = axis_over(values, most_steps=4.5)
    assert all(axis.low <= value <= axis.high for value in values if not math.isnan(value))
    assert 1 <= len(axis.ticks) <= 5
    for place, label in axis.ticks:
        value = float(label.replace("\N{MINUS SIGN}", "-").replace(",", ""))
        assert math.isclose(axis.place(value), place, abs_tol=0.02)


def test_a_plot_merges_equal_dots_and_leaves_out_undefined_ones():
    chart = plot("x", "y", cloud=[(0, 0), (1, 1), (1, 1), (math.nan, 2)])
    assert chart.cloud_path == "M3.7 94.6h0M96.3 5.4h0"


def test_stairs():
    assert stairs([(0, 1), (2, 3)]) == [(0, 1), (2, 1), (2, 3)]


def test_numbers_show_no_negative_zero_and_no_nan():
    assert [number(-0.0001), number(math.nan), number(1234, 0)] == ["0.000", "undefined", "1,234"]
