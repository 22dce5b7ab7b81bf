"""The page about one selection, and its charts. What an earlier release lacked is left off."""

import math
from collections.abc import Iterator, Sequence
from string import ascii_uppercase
from typing import TYPE_CHECKING, TypeAlias

from fairsift._documents.figures import Comparison, Figure, GroupTable
from fairsift._documents.selection import Alternative, ColumnEffect, Evidence, SelectionDocument
from fairsift._report.charts import Point, Row, interval_chart, scatter_chart
from fairsift._report.column_reasons import column_reasons, place_of
from fairsift._report.pages import number, render
from fairsift._scores import RATE_OF

if TYPE_CHECKING:
    import matplotlib.figure

Charts: TypeAlias = "Iterator[matplotlib.figure.Figure | None]"

RATES = {
    "selection_rate": "Approval rate",
    "fpr": "False positive rate",
    "fnr": "False negative rate",
}
GAP_LABEL = "Mean gap (smaller is better)"
GMEAN_LABEL = "Accuracy, G-mean (higher is better)"


def report_page(document: SelectionDocument) -> str:
    evidence = document.evidence
    charts = gap_charts, group_charts, subset_charts, progress_charts, effect_charts, proxy_charts
    return render(
        "report.html",
        run=document,
        evidence=evidence,
        origin=document.origin,
        trials=evidence.trials,
        alternatives=_lettered(evidence),
        reasons=column_reasons(evidence.column_effects),
        **{chart.__name__: chart for chart in charts},
    )


def gap_charts(compared: Comparison) -> Charts:
    """Before and after, for each attribute."""
    for table in (table for table in compared.tables if not table.intersection):
        rows = [_row(f"{RATES[rate]} gap", table.judged_gap(m)) for m, rate in RATE_OF.items()]
        yield interval_chart(f"Gaps by {table.attribute}", rows, [0])


def group_charts(table: GroupTable) -> Charts:
    groups = [group for group in table.groups if not group.small]
    for key, name in (RATES | {"impact_ratio": "Impact ratio"}).items():
        rules, decimals = ((), 3) if key in RATES else ((0.8, 0.9), 2)
        rows = [_row(group.group, getattr(group, key), decimals) for group in groups]
        yield interval_chart(name, rows, rules, f"{name} by {table.attribute}")


def subset_charts(evidence: Evidence) -> Charts:
    """Every subset; and, closer up, the corner in which the choice was made."""
    if not (trials := evidence.trials) or not trials.points.gmean:
        return
    cloud, front = (
        list(zip(points.mean_gap, points.gmean, strict=True))
        for points in (trials.points, trials.pareto_front)
    )
    kept = [_point(trials.selected)]
    marks = {"cloud": cloud, "baseline": [_point(trials.baseline)], "selected": kept}
    about = "Every subset tried, as accuracy against the mean group gap"
    yield scatter_chart(GAP_LABEL, GMEAN_LABEL, marks, line=front, about=about)
    if labels := [(_point(each), letter) for letter, each in _lettered(evidence).items()]:
        others = [point for point, _ in labels]
        widest, lowest = max(kept + others)[0], trials.selected.gmean - 2 * trials.near
        cloud, front = (
            [(x, y) for x, y in points if x <= 2 * widest and y >= lowest]
            for points in (cloud, front)
        )
        marks = {"cloud": cloud, "other": others, "selected": kept}
        about = "The subsets close to the kept columns, with the lettered alternatives"
        title = "The same, close to the kept columns"
        yield scatter_chart(GAP_LABEL, title, marks, line=front, labels=labels, about=about)


def progress_charts(evidence: Evidence) -> Charts:
    """The best subset after each step, against the baseline."""
    if evidence.trials and len((steps := evidence.trials.steps).gmean) > 2:
        for name, values in (GMEAN_LABEL, steps.gmean), (GAP_LABEL, steps.mean_gap):
            line, rules = [*enumerate(values)][1:], (math.nan, values[0])
            about = f"{name}, after each step"
            yield scatter_chart("Step", name, {}, line=line, rules=rules, about=about, height=110)


def effect_charts(effects: Sequence[ColumnEffect]) -> Charts:
    named = column_reasons(effects).named
    yield scatter_chart(
        "Adds to the mean of the three gaps",
        "Adds to accuracy (G-mean)",
        {
            "selected": [place_of(each) for each in effects if each.kept],
            "baseline": [place_of(each) for each in effects if not each.kept],
        },
        labels=[(place_of(each), str(n)) for n, (each, _) in enumerate(named, start=1)],
        rules=(0, 0),
        about="What each column adds to accuracy, against what it adds to the mean group gap",
    )


def proxy_charts(evidence: Evidence) -> Charts:
    rows = [_row(each.group, each.auc, 2) for each in evidence.proxies]
    yield interval_chart("AUC for each group", rows, [0.5, 1])


def _row(name: str, figure: Figure, decimals: int = 3) -> Row:
    marks = ("baseline", figure.baseline), ("selected", figure.selected)
    return Row(name, marks, " → ".join(number(each.value, decimals) for _, each in marks))


def _point(subset: Alternative) -> Point:
    return subset.mean_gap, subset.gmean


def _lettered(evidence: Evidence) -> dict[str, Alternative]:
    return dict(zip(ascii_uppercase, evidence.alternatives, strict=False))
