"""The charts, rows and sentences that explain why a selection's models differ, and for whom."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from fairsift._documents.explanation import Driver, ScoreGap, Swap, SwapOutcomes
from fairsift._documents.figures import Estimate, GroupFigures, GroupTable
from fairsift._errors import with_and
from fairsift._report.account import Account
from fairsift._report.charts import ChartRow, bar_chart, scatter_chart
from fairsift._report.labels import counted, listed, number

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Limits for the page: drivers in the chart, columns in a sentence, groups in the main table, and
# characters in a column's name.
_MOST_DRIVERS, _MOST_NAMED, _MOST_GROUPS, _ROOM = 7, 3, 6, 40
# A sentence names a column only if its contribution is over this share of the largest, a judgement.
_WORTH_NAMING = 0.2


class AffectedGroup(NamedTuple):
    """A group's figures, with its swap set and the outcomes of those rows."""

    figures: GroupFigures
    swap: Swap
    outcomes: SwapOutcomes


@dataclass(frozen=True)
class Explanation:
    """Prepares the parts of a selection's page on drivers, affected groups and calibration."""

    account: Account

    @cached_property
    def gap(self) -> ScoreGap | None:
        """The score gap of the attribute of most concern, which is the only one on the page."""
        pair, gaps = (
            self.account.pair,
            {e.attribute: e for e in self.account.run.evidence.score_gaps},
        )
        names = [table.attribute for table in pair.by_concern] if pair else []
        return next((gaps[name] for name in names if name in gaps), None)

    @property
    def sides(self) -> list[str]:
        """The models whose drivers are shown: the selected one, and the baseline if it differs."""
        is_single = self.account.unchanged or self.gap is None or math.isnan(self.gap.baseline)
        return ["selected"] if is_single else ["baseline", "selected"]

    @cached_property
    def _drivers(self) -> list[Driver]:
        """The drivers of `gap`, ordered by their largest absolute value in either model."""
        assert self.gap is not None
        own = [e for e in self.account.run.evidence.drivers if e.attribute == self.gap.attribute]
        return sorted(own, key=lambda each: -max(abs(getattr(each, side)) for side in self.sides))

    def driver_chart(self) -> "Figure":
        """Chart the largest and the most changed drivers, the sum of the rest, and the total."""
        assert self.gap is not None
        shown = {each.column for each in self._movers()[:2]}
        for each in self._drivers:
            if len(shown) < _MOST_DRIVERS or len(self._drivers) == _MOST_DRIVERS + 1:
                shown.add(each.column)
        rows = [self._row(each.column, each) for each in self._drivers if each.column in shown]
        if rest := [each for each in self._drivers if each.column not in shown]:
            rows.append(self._row(counted(len(rest), "other column"), *rest))
        rows.append(self._row("Whole difference", self.gap))
        about = f"Each column's part in the difference in mean score by {self.gap.attribute}"
        return bar_chart(f"Part of the difference, in {self.gap.scale}", rows, about)

    def driver_text(self) -> str:
        """Name the columns whose contribution to the gap changed most, and those that add most."""
        assert self.gap is not None
        way = math.copysign(1, self.gap.selected)
        parts = sorted(self._drivers, key=lambda each: -way * each.selected)[:_MOST_NAMED]
        largest = [
            f"{listed([each.column], _ROOM)} ({number(each.selected)})"
            for each in parts
            if way * each.selected
            > max(_WORTH_NAMING * way * parts[0].selected, 2 * self.gap.error)
        ]
        moved = [
            f"{listed([each.column], _ROOM)} ({number(each.baseline)} to {number(each.selected)})"
            for each in self._movers()
        ]
        sentences = (
            [f"The parts that changed most are those of {with_and(moved)}."] if moved else []
        )
        if len(moved) == 1:
            sentences = [f"The part that changed most is that of {moved[0]}."]
        if largest:
            what = "what remains" if moved else "it"
            sentences.append(f"The columns that add most to {what}: {with_and(largest)}.")
        return " ".join(sentences)

    def affected(self, table: GroupTable) -> tuple[list[AffectedGroup], list[AffectedGroup]]:
        """Split an attribute's groups into those for the page's main table, and the rest.

        The main table has the two groups that are compared, and then the largest.
        """
        evidence, figures = self.account.run.evidence, {each.group: each for each in table.groups}
        groups = [
            AffectedGroup(figures[swap.group], swap, outcomes)
            for swap, outcomes in zip(evidence.swaps, evidence.swap_outcomes, strict=True)
            if swap.attribute == table.attribute and figures[swap.group].rows
        ]
        shifts = [each for each in evidence.score_shifts if each.attribute == table.attribute]
        compared = {name for each in shifts for name in (each.high, each.low)}
        groups.sort(key=lambda each: (each.swap.group not in compared, -each.figures.rows))
        shown = sorted(groups[:_MOST_GROUPS], key=lambda each: -each.figures.rows)
        return shown, groups[_MOST_GROUPS:]

    def tenths_chart(self) -> "Figure | None":
        """Draw the reliability diagram: each decile's observed rate against its prediction."""
        tenths = self.account.run.evidence.tenths
        sides = ["selected"] if self.account.unchanged else ["baseline", "selected"]
        marks = {s: [(e.predicted, e.observed) for e in tenths if e.model == s] for s in sides}
        ends = [value for each in tenths for value in (each.predicted, each.observed)] or [0]
        return scatter_chart(
            "Mean predicted chance",
            "Share with the favourable outcome",
            marks,
            lines={"ideal": [(min(ends), min(ends)), (max(ends), max(ends))]},
            about="Each tenth of the scores, as the observed rate against the predicted chance",
            height=130,
        )

    def calibration_error(self, model: str) -> float | None:
        """Return the expected calibration error: the mean |predicted - observed| by decile."""
        own = [each for each in self.account.run.evidence.tenths if each.model == model]
        total = sum(each.rows * abs(each.predicted - each.observed) for each in own)
        return total / sum(each.rows for each in own) if own else None

    def _movers(self) -> list[Driver]:
        """Return the drivers that changed most between the two models."""
        if len(self.sides) == 1:
            return []
        moves = {each: abs(each.selected - each.baseline) for each in self._drivers}
        largest = sorted(moves, key=moves.__getitem__, reverse=True)[:_MOST_NAMED]
        return [each for each in largest if moves[each] > _WORTH_NAMING * moves[largest[0]]]

    def _row(self, name: str, *parts: Driver | ScoreGap) -> ChartRow:
        values = {side: sum(getattr(each, side) for each in parts) for side in self.sides}
        marks = [(side, Estimate(value, value, value)) for side, value in values.items()]
        return ChartRow(name, marks, " → ".join(map(number, values.values())))
