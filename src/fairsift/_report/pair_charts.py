"""The charts that compare two models on the same rows. Templates call them through `draw`."""

from typing import TYPE_CHECKING

from fairsift._documents.figures import Figure, GroupTable
from fairsift._report.charts import ChartRow, curve_chart, interval_chart
from fairsift._report.labels import GAPS, RATIO_TO_HIGHEST, RATIO_TO_REFERENCE, number
from fairsift._report.pair import ModelPair

if TYPE_CHECKING:
    import matplotlib.figure

# The conventional thresholds for an adverse impact ratio, which charts draw as reference lines.
CONVENTIONS = (0.8, 0.9)


def gap_chart(table: GroupTable, single: bool = False) -> "matplotlib.figure.Figure | None":
    """Chart an attribute's three gaps, for both models or for a `single` one."""
    rows = [_row(each.title, table.judged_gap(each.key), single) for each in GAPS]
    return interval_chart(f"Gaps by {table.attribute}", rows, [0])


def ratio_chart(
    pair: ModelPair, table: GroupTable, most: int | None = None
) -> "matplotlib.figure.Figure | None":
    """Chart the ratios of the groups that are not tiny, the lowest first, up to `most` of them."""
    heading = RATIO_TO_REFERENCE if pair.is_to_reference(table) else RATIO_TO_HIGHEST
    ratios = {each.group: getattr(each, heading.key) for each in table.groups if not each.small}
    names = [name for name, ratio in ratios.items() if ratio.selected.defined]
    names.sort(key=lambda name: ratios[name].selected.value)
    rows = [_row(name, ratios[name], pair.same) for name in names[:most]]
    title = f"{heading.name}, lowest groups" if len(rows) < len(names) else heading.name
    return interval_chart(title, rows, CONVENTIONS, f"{heading.name} by {table.attribute}")


def main_charts(pair: ModelPair) -> list["matplotlib.figure.Figure | None"]:
    """Return the two leading charts of the attribute of most concern, chosen by the objective.

    The ratio curve is against the highest group, so it is not used with ratios to a reference.
    """
    table = pair.by_concern[0]
    if pair.is_to_reference(table):
        return [ratio_chart(pair, table, most=3), gap_chart(table, pair.same)]
    by_gaps = pair.verdict.objective == "gaps"
    first = gap_chart(table, pair.same) if by_gaps else ratio_chart(pair, table, most=3)
    return [first or gap_chart(table, pair.same), ratio_curve_chart(pair, table)]


def ratio_curve_chart(pair: ModelPair, table: GroupTable) -> "matplotlib.figure.Figure | None":
    """Chart the lowest impact ratio by approval rate, and mark each model's headline figure."""
    curve = next((c for c in pair.compared.ratio_curves if c.attribute == table.attribute), None)
    if curve is None:
        return None
    kinds, rate = _sides(pair.same), pair.compared.headline.approval_rate
    return curve_chart(
        "Share of all rows that are approved",
        f"Impact ratio by {table.attribute}",
        {k: list(zip(curve.approval_rates, getattr(curve, k), strict=True)) for k in kinds},
        {k: (getattr(rate, k).value, getattr(table.lowest_impact_ratio, k).value) for k in kinds},
        CONVENTIONS,
        about=f"The lowest adverse impact ratio by {table.attribute}, against the approval rate",
    )


def attribute_charts(pair: ModelPair, table: GroupTable) -> list["matplotlib.figure.Figure"]:
    """Return an attribute's further charts.

    Those are its groups' ratios if it has more than two, and its ratio curve unless it is the
    attribute of `main_charts`.
    """
    many = sum(not group.small for group in table.groups) > 2
    charts = (
        ratio_chart(pair, table) if many else None,
        None if table is pair.by_concern[0] else ratio_curve_chart(pair, table),
    )
    return [chart for chart in charts if chart]


def _sides(single: bool) -> list[str]:
    return ["selected"] if single else ["baseline", "selected"]


def _row(name: str, figure: Figure, single: bool) -> ChartRow:
    marks = [(side, getattr(figure, side)) for side in _sides(single)]
    return ChartRow(name, marks, " → ".join(number(each.value) for _, each in marks))
