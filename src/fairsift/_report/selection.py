"""The page about one selection. What an earlier release did not store is left off it."""

from collections.abc import Callable
from string import ascii_uppercase

from fairsift._documents.selection import Alternative, Points, SelectionDocument, Trials
from fairsift._report.charts import XY, Mark, Plot, plot, stairs
from fairsift._report.column_reasons import column_reasons
from fairsift._report.pages import render

GAP_LABEL = "Mean of the three gaps (smaller is better)"
GMEAN_LABEL = "Accuracy, G-mean (higher is better)"


def report_page(document: SelectionDocument) -> str:
    evidence, trials = document.evidence, document.evidence.trials
    lettered = dict(zip(ascii_uppercase, evidence.alternatives, strict=False))
    return render(
        "report.html",
        run=document,
        evidence=evidence,
        origin=document.origin,
        trials=trials,
        alternatives=lettered,
        subsets_plots=_subsets_plots(trials, lettered) if trials and trials.points.gmean else [],
        progress_plots=_progress_plots(trials.steps) if trials else [],
        reasons=column_reasons(evidence.column_effects),
    )


def _subsets_plots(trials: Trials, alternatives: dict[str, Alternative]) -> list[Plot]:
    """Every subset; and, closer up, the corner in which the choice was made."""
    pair = [
        Mark(trials.baseline.mean_gap, trials.baseline.gmean, "all", "All columns"),
        Mark(trials.selected.mean_gap, trials.selected.gmean, "selected", "Kept"),
    ]
    letters = [Mark(a.mean_gap, a.gmean, "other", letter) for letter, a in alternatives.items()]
    widest = max(mark.x for mark in (pair[1], *letters))
    lowest = trials.selected.gmean - 2 * trials.near

    def drawn(marks: list[Mark], is_shown: Callable[[XY], bool]) -> Plot:
        cloud, front = (
            list(filter(is_shown, zip(points.mean_gap, points.gmean, strict=True)))
            for points in (trials.points, trials.pareto_front)
        )
        return plot(GAP_LABEL, GMEAN_LABEL, cloud=cloud, line=stairs(front), marks=marks)

    plots = [drawn(pair, lambda _: True)]
    if letters:
        plots.append(drawn([*letters, pair[1]], lambda p: p[1] >= lowest and p[0] <= 2 * widest))
    return plots


def _progress_plots(steps: Points) -> list[Plot]:
    """The best subset after each step, against the baseline."""
    return [
        plot(
            "Step of the search",
            label,
            line=[*enumerate(values)][1:],
            level=values[0],
            whole_x=True,
        )
        for label, values in ((GMEAN_LABEL, steps.gmean), (GAP_LABEL, steps.mean_gap))
        if len(values) > 2
    ]
