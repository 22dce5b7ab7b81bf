"""Two models on the same rows: the figures that a reader sees first, under their usual names."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from fairsift._documents.figures import Comparison, Comparisons, Figure, GroupTable, Verdict
from fairsift._measures import IMPACT_RATIO

ACCURACIES = {"gmean": "G-mean", "auc": "AUC"}
# For each group measure: its usual name, and the rate whose gap it is.
GAPS = {
    "discrimination_score": ("Demographic parity", "approval rate"),
    "fnr_balance": ("Equal opportunity", "false negative rate"),
    "fpr_balance": ("Predictive equality", "false positive rate"),
}


class Cell(NamedTuple):
    """`tag` says what the verdict made of the change, and `tone` is its class in the style."""

    name: str
    meaning: str
    figure: Figure
    tag: str = ""
    tone: str = "neutral"


@dataclass(frozen=True)
class Pair:
    """`same` says that the two are one model, so that each figure is shown once.

    A pair that is not `judged` shows nothing of the verdict beside its figures.
    """

    compared: Comparisons
    verdict: Verdict
    baseline: str
    selected: str
    same: bool = False
    judged: bool = True
    rows: str = "held-out rows"

    @property
    def attributes(self) -> list[GroupTable]:
        return self.compared.headline.attributes

    @property
    def by_concern(self) -> list[GroupTable]:
        """Those that the verdict names come first, and then those with the widest gap."""
        named = {each.attribute for each in (*self.verdict.gains, *self.verdict.losses)}

        def concern(table: GroupTable) -> tuple[bool, float]:
            gap = table.judged_gap("discrimination_score").selected.value
            return table.attribute in named, 0 if math.isnan(gap) else gap

        return sorted(self.attributes, key=concern, reverse=True)

    @property
    def views(self) -> list[tuple[str, Comparison]]:
        """The other cut-offs at which the models were compared."""
        compared = self.compared
        views = [("Both approve equally many", compared.control)]
        if compared.requested_rate:
            views.append(("Each at its own cut-off", compared.own_cutoffs))
        return [(name, view) for name, view in views if view is not compared.headline]

    def gaps(self, table: GroupTable, judged: bool = True) -> list[Cell]:
        cells = {
            measure: Cell(name, f"Gap in {rate}", table.judged_gap(measure))
            for measure, (name, rate) in GAPS.items()
        }
        if any(each.lowest_impact_ratio.selected.defined for each in self.attributes):
            ratio = Cell("Adverse impact ratio", "The lowest group's", table.lowest_impact_ratio)
            cells = {IMPACT_RATIO: ratio, **cells}
        if self.same or not (judged and self.judged):
            return list(cells.values())
        return [Cell(*cell[:3], *self._moved(measure, table)) for measure, cell in cells.items()]

    @property
    def overall(self) -> list[Cell]:
        headline, verdict = self.compared.headline, self.verdict
        gmean, auc, consistency = (
            headline.scores["gmean"],
            self.compared.auc,
            headline.scores["consistency"],
        )
        allowed = {
            verdict.accuracy: verdict.accuracy_tolerance,
            "consistency": verdict.rule.consistency_tolerance if verdict.rule else None,
        }.get
        cells = [
            Cell("Approved", "Of all rows", headline.approval_rate),
            Cell("Bad rate", "Among those approved", headline.bad_rate),
            Cell("G-mean", "Accuracy of decisions", gmean, *self._held(gmean, allowed("gmean"))),
            Cell("AUC", "Accuracy of ranking", auc, *self._held(auc, allowed("auc"))),
            Cell(
                "Consistency",
                "Between similar rows",
                consistency,
                *self._held(consistency, allowed("consistency")),
            ),
        ]
        return [cell for cell in cells if cell.figure.selected.defined]

    @property
    def tags_differ_from_intervals(self) -> bool:
        """Whether a reader who goes by the intervals would tag some gap otherwise."""
        cells = [cell for table in self.attributes for cell in self.gaps(table) if cell.tag]
        return any((cell.tone != "neutral") != cell.figure.change.excludes_zero for cell in cells)

    def _moved(self, measure: str, table: GroupTable) -> tuple[str, str]:
        verdict, is_ratio = self.verdict, measure == IMPACT_RATIO
        if verdict.narrowed(measure, table.attribute):
            return "rose" if is_ratio else "narrowed", "good"
        if verdict.widened(measure, table.attribute):
            return "fell" if is_ratio else "widened", "bad"
        if verdict.rule is None or (is_ratio and verdict.objective != "impact-ratio"):
            return "", "neutral"
        tested = table.ratio_test if is_ratio else any(t.measure == measure for t in table.tests)
        return "not reliable" if tested else "not tested", "neutral"

    def _held(self, score: Figure, tolerance: float | None) -> tuple[str, str]:
        change = score.change
        if self.same or not self.judged or tolerance is None or not change.defined:
            return "", "neutral"
        if change.low > 0:
            return "rose", "good"
        if change.value >= -tolerance:
            return "held", "neutral"
        return ("fell", "bad") if change.high < 0 else ("may have fallen", "mixed")


def verdict_texts(verdict: Verdict) -> tuple[str, str]:
    """What follows the headline, with the gap that remains; and then the cautions and advice."""
    first, rest = (
        " ".join(each.text for each in verdict.sentences if each.kind in kinds)
        for kinds in (("outcome", "remaining"), ("caution", "advice"))
    )
    return (first or verdict.text).removeprefix(f"{verdict.headline}: "), rest
