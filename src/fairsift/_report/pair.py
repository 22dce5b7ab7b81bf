"""Two models on the same rows: the figures that a reader sees first, and their terminal view."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from rich.console import Console
from rich.table import Table
from rich.text import Text

from fairsift._documents.figures import (
    Comparison,
    Comparisons,
    Figure,
    GroupTable,
    Verdict,
)
from fairsift._errors import with_and
from fairsift._measures import APPROVALS, AUC, CONSISTENCY, IMPACT_RATIO
from fairsift._report.labels import (
    DECISION_ACCURACY,
    GAPS,
    LIKE_TREATMENT,
    RANKING_ACCURACY,
    RATIO_TO_HIGHEST,
)
from fairsift._report.terminal import cell, interval_cell, new_table, printable, say

AS_DELIVERED = "As delivered, at the real cut-offs"
_STYLES = {"improved": "bold green", "trade_off": "bold yellow", "worse": "bold red"}
_KEY = (
    f"{with_and([each.title for each in GAPS]).capitalize()} are the gaps between groups in "
    f"{with_and([each.rate_name for each in GAPS])}: smaller is better."
)


class ShownFigure(NamedTuple):
    """`tag` says what the verdict made of the change, and `tone` is its class in the style."""

    name: str
    meaning: str
    figure: Figure
    tag: str = ""
    tone: str = "neutral"

    def tagged(self, tag: str, tone: str) -> "ShownFigure":
        return self._replace(tag=tag, tone=tone)


@dataclass(frozen=True)
class ModelPair:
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
            gap = table.judged_gap(APPROVALS.key).selected.value
            return table.attribute in named, 0 if math.isnan(gap) else gap

        return sorted(self.attributes, key=concern, reverse=True)

    @property
    def views(self) -> list[tuple[str, Comparison]]:
        """The other cut-offs at which the models were compared."""
        compared = self.compared
        views = [("Both approve equally many", compared.control)]
        if compared.tied:
            views.insert(0, (AS_DELIVERED, compared.delivered))
        if compared.requested_rate:
            views.append(("Each at its own cut-off", compared.own_cutoffs))
        return [(name, view) for name, view in views if view is not compared.headline]

    @property
    def tie_note(self) -> str:
        """Says that the headline figures are not those of the decisions that would be made."""
        if not self.compared.tied:
            return ""
        judged = self.compared.headline.approval_rate.selected.value
        real = self.compared.delivered.approval_rate
        rates = [f"{real.selected.value:.1%} under {self.selected}"]
        if not self.same:
            rates.insert(0, f"{real.baseline.value:.1%} under {self.baseline}")
        return (
            f"Since scores tie, these figures are at an {APPROVALS.rate_name} of {judged:.1%}, "
            f"with tied rows counted in part. The real cut-offs approve {with_and(rates)}."
        )

    def gaps(self, table: GroupTable, judged: bool = True) -> list[ShownFigure]:
        cells = {
            each.key: ShownFigure(
                each.title, f"Gap in {each.rate_name}", table.judged_gap(each.key)
            )
            for each in GAPS
        }
        if any(each.lowest_impact_ratio.selected.defined for each in self.attributes):
            ratio = ShownFigure(
                RATIO_TO_HIGHEST.name, "The lowest group's", table.lowest_impact_ratio
            )
            cells = {IMPACT_RATIO: ratio, **cells}
        if self.same or not (judged and self.judged):
            return list(cells.values())
        return [cell.tagged(*self._moved(key, table)) for key, cell in cells.items()]

    @property
    def overall(self) -> list[ShownFigure]:
        headline, verdict = self.compared.headline, self.verdict
        tolerances = {
            verdict.accuracy: verdict.accuracy_tolerance,
            CONSISTENCY.key: verdict.rule.consistency_tolerance if verdict.rule else None,
        }
        scores = {**headline.scores, AUC.key: self.compared.auc}
        cells = [
            ShownFigure("Approved", "Of all rows", headline.approval_rate),
            ShownFigure("Bad rate", "Among those approved", headline.bad_rate),
        ]
        for each in DECISION_ACCURACY, RANKING_ACCURACY, LIKE_TREATMENT:
            shown = ShownFigure(each.name, each.meaning, scores[each.key])
            cells.append(shown.tagged(*self._held(shown.figure, tolerances.get(each.key))))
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


def show_verdict(console: Console, verdict: Verdict, prefix: str = "") -> None:
    first, rest = verdict_texts(verdict)
    say(console, first, f"{prefix}{verdict.headline}: ", _STYLES.get(verdict.outcome, "bold"))
    for note in filter(None, (rest, *verdict.notes)):
        say(console, f"  {note}")


def show_pair(console: Console, pair: ModelPair) -> None:
    console.print(_table(pair, pair.rows.capitalize(), pair.attributes, pair.overall))
    if pair.tie_note:
        say(console, pair.tie_note)
        console.print()
        delivered = pair.compared.delivered
        approved = ShownFigure("Approved", "", delivered.approval_rate)
        console.print(_table(pair, "As delivered", delivered.attributes, [approved]))
    if pair.compared.rows_without_outcome:
        for each in pair.attributes:
            shares = (f"{g.group} {g.share_without_outcome:.0%}" for g in each.groups if g.rows)
            say(console, f"Rows with no outcome, by {each.attribute}: {', '.join(shares)}.")
    console.print(Text(_KEY, "dim"), soft_wrap=True)


def _table(
    pair: ModelPair, title: str, attributes: list[GroupTable], overall: list[ShownFigure]
) -> Table:
    names = [pair.selected] if pair.same else [pair.baseline, pair.selected, "change"]
    table = new_table([title], [*map(printable, names), "95% interval"])
    for attribute in attributes:
        table.add_row(Text(printable(attribute.attribute), "bold"))
        for each in pair.gaps(attribute, judged=False):
            table.add_row(f"  {each.name}", *_cells(each.figure, pair.same))
        if attribute.linear:
            table.add_row("  Parity, linear estimate", *_cells(attribute.linear.gap, pair.same))
    for each in overall:
        table.add_row(each.name, *_cells(each.figure, pair.same))
    return table


def _cells(figure: Figure, single: bool) -> list[str]:
    if single:
        return [cell(figure.selected.value), interval_cell(figure.selected, "z.3f")]
    before, after, change = figure.baseline.value, figure.selected.value, figure.change
    return [cell(before), cell(after), cell(change.value, "+z.3f"), interval_cell(change, "+z.3f")]
