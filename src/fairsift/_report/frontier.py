"""The answer among the other models that a selection offers, as one table and one picture."""

from typing import TYPE_CHECKING, NamedTuple

from fairsift._documents.figures import Estimate, Summary
from fairsift._report.account import Account
from fairsift._report.charts import scatter_chart
from fairsift._report.pair import ACCURACIES

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Entry(NamedTuple):
    """`mark` is a key of the charts' MARKS, and `figures` are by their headings."""

    name: str
    mark: str
    change: str
    figures: dict[str, Estimate]


def frontier_entries(account: Account, room: int = 120) -> list[Entry]:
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
            ACCURACIES[accuracy]: getattr(summary, accuracy),
            "Mean gap": summary.mean_gap,
            "Lowest impact ratio": summary.impact_ratio,
            "Bad rate": summary.bad_rate,
        }
        return {name: getattr(figure, model) for name, figure in shown.items()}

    entries = [Entry(account.baseline_name, "baseline", "", figures(answer, "baseline"))]
    if not account.unchanged:
        change = account.change(room=room)
        entries.append(Entry("The answer", "selected", change, figures(answer)))
    return entries + [
        Entry(str(number), "other", account.change(model, room), figures(summary))
        for number, model, summary in others
    ]


def frontier_chart(entries: list[Entry], objective: str) -> "Figure | None":
    if not entries:
        return None
    accuracy = next(iter(entries[0].figures))
    across, better = (
        ("Lowest impact ratio", "higher")
        if objective == "impact-ratio"
        else ("Mean gap", "smaller")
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
