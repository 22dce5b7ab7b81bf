"""The selected model among others: the frontier, the estimated frontier, and the ablations."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Self

from fairsift._config.settings import ACCURACY_TOLERANCE
from fairsift._documents.explanation import RATIO_OF, TradeOff
from fairsift._documents.figures import Estimate, Summary, Verdict
from fairsift._measures import AUC, GMEAN, REFERENCE_RATIO, Measure
from fairsift._report.account import Account
from fairsift._report.charts import Point, scatter_chart
from fairsift._report.labels import number
from fairsift._stats.gap_tests import LEAST_CHANGE

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MEAN_GAP, BAD_RATE, TESTED = "Mean gap", "Bad rate", "★ Tested figure"


@dataclass(frozen=True)
class Axes:
    """The axes of a trade-off chart: the user's measure of accuracy, and the objective.

    `ratio` is the key of the objective's ratio, or None if the objective is the mean gap.
    """

    measure: Measure = GMEAN
    ratio: str | None = None

    @classmethod
    def of(cls, verdict: Verdict) -> Self:
        """Choose the axes for a verdict's goal.

        A goal on the bad rate is plotted by G-mean, since every table has a column for the bad
        rate.
        """
        return cls(AUC if verdict.accuracy == "auc" else GMEAN, RATIO_OF.get(verdict.objective))

    @property
    def accuracy(self) -> str:
        return self.measure.title

    @property
    def lowest_ratio(self) -> str:
        return "Lowest reference ratio" if self.ratio == REFERENCE_RATIO else "Lowest impact ratio"

    @property
    def disparity(self) -> str:
        return self.lowest_ratio if self.ratio else MEAN_GAP

    @property
    def across(self) -> str:
        """The label of the horizontal axis."""
        return f"{self.disparity} ({'higher' if self.ratio else 'smaller'} is better)"

    @property
    def upward(self) -> str:
        """The label of the vertical axis."""
        return f"Accuracy ({self.accuracy})"

    def place(self, point: TradeOff) -> Point:
        """Return a trade-off's (x, y) position on these axes."""
        return 1 - point.gap if self.ratio else point.gap, point.accuracy

    def figures(self, summary: Summary, model: str = "selected") -> dict[str, Estimate]:
        """Return one model's figures for a table, keyed by their headings."""
        to_reference = self.ratio == REFERENCE_RATIO and summary.reference_ratio.selected.defined
        shown = {
            self.accuracy: getattr(summary, self.measure.key),
            MEAN_GAP: summary.mean_gap,
            self.lowest_ratio: summary.reference_ratio if to_reference else summary.impact_ratio,
            BAD_RATE: summary.bad_rate,
        }
        return {name: getattr(figure, model) for name, figure in shown.items()}


class FrontierRow(NamedTuple):
    """One model's row in a table. `mark` is its style in charts, and `figures` go by heading."""

    name: str
    mark: str
    change: str
    figures: dict[str, Estimate]


def frontier_entries(account: Account, room: int = 110) -> list[FrontierRow]:
    """Return rows for the baseline, the selected model and each entry of the frontier.

    An entry is named by the number that `--alternative` takes.
    """
    evidence, axes = account.run.evidence, Axes.of(account.run.verdict)
    others = [
        FrontierRow(str(place), "other", account.change(each.model, room), axes.figures(summary))
        for place, each in enumerate(evidence.frontier)
        if (summary := each.figures)
    ]
    return _both_models(account) + others if others or evidence.reach else []


def ablation_entries(account: Account) -> list[FrontierRow]:
    """Return rows for the baseline, the selected model and its ablations.

    An ablation is the selected model with one lever's changes undone.
    """
    evidence, verdict = account.run.evidence, account.run.verdict
    if not evidence.step_figures:
        return []
    entries = _both_models(account) + [
        FrontierRow(f"{lever.capitalize()} undone", "step", "", Axes.of(verdict).figures(summary))
        for lever, summary in evidence.step_figures.items()
    ]
    if not (verdict.tested and evidence.step_tested):
        return entries
    figure = verdict.tested.figure
    values = figure.baseline.value, figure.selected.value, *evidence.step_tested.values()
    for entry, value in zip(entries, values, strict=True):
        del entry.figures[BAD_RATE]
        entry.figures[TESTED] = Estimate(value, value, value)
    return entries


def _both_models(account: Account) -> list[FrontierRow]:
    compared, axes = account.run.evidence.holdout, Axes.of(account.run.verdict)
    if not (compared and (summary := compared.summary)):
        return []
    baseline = FrontierRow(account.baseline_name, "baseline", "", axes.figures(summary, "baseline"))
    answer = FrontierRow("Alternative", "selected", "", axes.figures(summary))
    return [baseline] if account.unchanged else [baseline, answer]


def frontier_chart(
    entries: list[FrontierRow], reach: Sequence[TradeOff], axes: Axes
) -> "Figure | None":
    """Plot the models' accuracy against their disparity, over the estimated frontier `reach`."""
    placed = [
        ((e.figures[axes.disparity].value, e.figures[axes.accuracy].value), e) for e in entries
    ]
    return scatter_chart(
        axes.across,
        axes.upward,
        {kind: [p for p, e in placed if e.mark == kind] for kind in {e.mark for e in entries}},
        labels=[(point, each.name) for point, each in placed if each.mark == "other"],
        lines={"reach": [axes.place(each) for each in reach]},
        about=f"Each model on the held-out rows, as {axes.accuracy} against {axes.across.lower()}",
        height=150,
    )


def estimated_frontier_text(account: Account) -> str:
    """Say how small a gap the estimated frontier reaches within the tolerance for accuracy.

    The text compares that with the selected model, to suggest whether there is more to find.
    """
    run, axes, models = account.run, Axes.of(account.run.verdict), _both_models(account)
    if not (run.evidence.reach and models):
        return ""
    baseline, answer, tolerance = models[0], models[-1], run.verdict.accuracy_tolerance
    tolerance = ACCURACY_TOLERANCE if run.verdict.accuracy == "bad-rate" else tolerance
    least = baseline.figures[axes.accuracy].value - tolerance
    if not (affordable := [each for each in run.evidence.reach if each.accuracy >= least]):
        return (
            f"The estimate is more than {tolerance:g} less accurate than the baseline, so it does "
            "not show how much there is to find."
        )
    best = min(affordable, key=lambda each: each.gap)

    shown = (each.figures[axes.disparity] for each in (baseline, answer))
    before, after = (each.complement() if axes.ratio else each for each in shown)
    # The verdict would not count a smaller gain than this.
    slight = LEAST_CHANGE * before.value
    for model in frontier_entries(account):
        gap = model.figures[axes.disparity].value
        is_narrower = (1 - gap if axes.ratio else gap) < best.gap - slight
        if is_narrower and model.figures[axes.accuracy].value >= least:
            return (
                "A model of this search beats the estimate, so it does not show how much there is "
                "to find."
            )
    if best.gap > before.value - slight or before.low <= 0:
        reading = "there is little to find"
    elif best.gap > after.value - slight:
        reading = "this search found most of what there is"
    elif best.gap > after.low:
        reading = "there may be more to find, though these rows leave that uncertain"
    else:
        reading = "there is more to find than this search found"
    return (
        f"Giving up at most {tolerance:g} of the baseline's {axes.accuracy}, it reaches a "
        f"{axes.disparity.lower()} of {number(axes.place(best)[0])}, where the "
        f"{'baseline' if account.unchanged else 'alternative'} has "
        f"{number(answer.figures[axes.disparity].value)}. That suggests that {reading}."
    )
