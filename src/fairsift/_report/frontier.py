"""The answer among the other models that a selection offers, as one table and one picture."""

from typing import TYPE_CHECKING, NamedTuple

from fairsift._documents.figures import Estimate, Summary, Verdict
from fairsift._measures import ACCURACIES
from fairsift._report.account import Account
from fairsift._report.charts import scatter_chart

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MEAN_GAP, LOWEST_RATIO, BAD_RATE = "Mean gap", "Lowest impact ratio", "Bad rate"


class FrontierRow(NamedTuple):
    """`mark` is a key of the charts' MARKS, and `figures` are by their headings."""

    name: str
    mark: str
    change: str
    figures: dict[str, Estimate]


def frontier_entries(account: Account, room: int = 120) -> list[FrontierRow]:
    """The baseline, the answer, and then the others under the numbers that --alternative takes."""
    evidence = account.run.evidence
    others = [
        (n, each.model, each.figures) for n, each in enumerate(evidence.frontier) if each.figures
    ]
    if not (others and evidence.holdout and (answer := evidence.holdout.summary)):
        return []

    def figures(summary: Summary, model: str = "selected") -> dict[str, Estimate]:
        accuracy = account.run.verdict.accuracy
        shown = {
            ACCURACIES[accuracy].title: getattr(summary, accuracy),
            MEAN_GAP: summary.mean_gap,
            LOWEST_RATIO: summary.impact_ratio,
            BAD_RATE: summary.bad_rate,
        }
        return {name: getattr(figure, model) for name, figure in shown.items()}

    entries = [FrontierRow(account.baseline_name, "baseline", "", figures(answer, "baseline"))]
    if not account.unchanged:
        change = account.change(room=room)
        entries.append(FrontierRow("The answer", "selected", change, figures(answer)))
    return entries + [
        FrontierRow(str(number), "other", account.change(model, room), figures(summary))
        for number, model, summary in others
    ]


def frontier_chart(entries: list[FrontierRow], verdict: Verdict) -> "Figure | None":
    if not entries:
        return None
    accuracy = ACCURACIES[verdict.accuracy].title
    across, better = (
        (LOWEST_RATIO, "higher") if verdict.objective == "impact-ratio" else (MEAN_GAP, "smaller")
    )
    points = [(each.figures[across].value, each.figures[accuracy].value) for each in entries]
    placed = list(zip(points, entries, strict=True))
    return scatter_chart(
        f"{across} ({better} is better)",
        f"Accuracy ({accuracy})",
        {
            kind: [p for p, each in placed if each.mark == kind]
            for kind in ("baseline", "selected", "other")
        },
        labels=[(point, each.name) for point, each in placed if each.mark == "other"],
        about=f"Each model on the held-out rows, as {accuracy} against {across.lower()}",
        height=150,
    )
