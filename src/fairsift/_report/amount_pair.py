"""The figures of two models of amounts on the same rows, for pages and for the terminal."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from rich.console import Console
from rich.text import Text

from fairsift._documents.amounts import (
    AmountComparison,
    AmountGroup,
    AmountSummary,
    AmountTable,
    Moves,
)
from fairsift._documents.figures import Figure, Verdict
from fairsift._measures import EXPLAINED, STANDARDISED_GAP
from fairsift._report import labels
from fairsift._report.charts import ChartRow, interval_chart
from fairsift._report.labels import Heading, number, p_figure
from fairsift._report.pair import ShownFigure
from fairsift._report.sheet import MOST_ATTRIBUTES, fitting_zoom
from fairsift._report.summaries import show_figures
from fairsift._report.terminal import cell, new_table, printable, say

if TYPE_CHECKING:
    import matplotlib.figure

# The most groups in the first sheet's table, and in its chart.
_MOST_LISTED, _MOST_DRAWN = 14, 3
# The height of a row of a table on the first sheet, in lines of text.
_LINES_IN_A_ROW = 1.5
KEY = (
    "The standardised gap is the highest group's mean less the lowest's, in standard deviations of "
    "all the amounts. An outcome ratio, or loss ratio, is the total outcome over the total amount."
)


@dataclass(frozen=True)
class AmountPair:
    """Prepares the comparison of two named models of amounts, and its verdict, for display.

    The fields are those of `ModelPair`.
    """

    compared: AmountComparison
    verdict: Verdict
    baseline: str
    selected: str
    same: bool = False
    judged: bool = True
    rows: str = "held-out rows"

    @property
    def by_concern(self) -> list[AmountTable]:
        """The attributes in order: the tested one, those that widened, the widest gaps."""
        tested = self.verdict.tested.attribute if self.verdict.tested else None
        lost = {each.attribute for each in self.verdict.losses}
        tables = self.compared.attributes
        return sorted(tables, key=lambda t: (t.attribute != tested, t.attribute not in lost))

    @property
    def first_groups(self) -> list[tuple[AmountTable, AmountGroup]]:
        """The groups on the first sheet: the tested pair, and then each attribute's largest."""
        tested = self.verdict.tested
        pair = (tested.high, tested.low) if tested else ()
        return [
            (table, group)
            for table in self.by_concern
            for group in sorted(table.groups, key=lambda g: (g.group not in pair, -g.rows))
            if group.rows
        ][:_MOST_LISTED]

    @property
    def n_later_groups(self) -> int:
        """The number of groups for which the first sheet has no room."""
        n_groups = sum(bool(g.rows) for table in self.by_concern for g in table.groups)
        return n_groups - len(self.first_groups)

    def headings(self, table: AmountTable) -> list[Heading]:
        has_outcome = self.compared.summary.outcome_ratio.selected.defined
        return labels.amount_headings(self.compared.decimals, table.estimated, has_outcome)

    @property
    def figures(self) -> list[ShownFigure]:
        """The standardised gaps of the first attributes and the accuracy, with their tags."""
        gaps = self.gaps[:MOST_ATTRIBUTES]
        explained, meaning = self.compared.summary.explained, f"By the {self.compared.loss} loss"
        return [*gaps, ShownFigure(EXPLAINED.title, meaning, explained, *self._held(explained))]

    @property
    def gaps(self) -> list[ShownFigure]:
        """Each attribute's gap, after the tested one if that covers only some of its groups."""
        tested = self.verdict.tested if self.test_note else None
        shown = []
        for table in self.by_concern:
            name, title = table.attribute, STANDARDISED_GAP.title
            whole = ShownFigure(title, f"By {name}", table.standardised_gap)
            if tested and tested.attribute == name and tested.among:
                among = f"Between {tested.high} and {tested.low}"
                among = among if len(tested.among) == 2 else f"Among the larger groups of {name}"
                shown.append(
                    self._tagged(ShownFigure(title, among, tested.figure, is_tested=True), name)
                )
            elif tested and tested.attribute == name:
                whole = whole._replace(is_tested=True)
            shown.append(self._tagged(whole, name))
        return shown

    def _tagged(self, shown: ShownFigure, attribute: str) -> ShownFigure:
        """Tag a gap that the verdict found to have narrowed or widened."""
        verdict, key, change = self.verdict, STANDARDISED_GAP.key, shown.figure.change.value
        if shown.is_tested and verdict.narrowed(key, attribute) and change < 0:
            return shown._replace(tag="narrowed", tone="neutral" if verdict.has_alarm else "good")
        if self.judged and verdict.widened(key, attribute) and change > 0:
            return shown._replace(tag="widened", tone="bad")
        return shown

    def _held(self, explained: Figure) -> tuple[str, str]:
        """Return the tag and tone that compare the change in accuracy with the tolerance."""
        change, share = explained.change, self.verdict.accuracy_tolerance
        if self.same or not self.judged or not change.defined:
            return "", "neutral"
        if change.value >= 0:
            return "held", "neutral"
        if change.value >= -share * abs(explained.baseline.value):
            return f"within {100 * share:g}%", "neutral"
        return f"beyond {100 * share:g}%", "bad" if change.high < 0 else "mixed"

    @property
    def moves_note(self) -> str:
        """The sentences on how many amounts move, or "" if the models are the same."""
        if self.same:
            return ""
        return " ".join(
            f"{each.up + each.down:,} amounts ({each.share:.1%}) move by more than "
            f"{each.beyond:.0%}{_ways(each)}."
            for each in self.compared.moves
        )

    @property
    def test_note(self) -> str:
        """A note on the one figure that was tested, with its p-value, or else ""."""
        if (tested := self.verdict.tested) is None or self.same or not self.judged:
            return ""
        p_value = p_figure(tested.p_value).replace("<", "below ").replace(">", "above ")
        meets = "meets" if tested.p_value <= tested.level else "misses"
        return (
            f"One figure was tested for a gain: the standardised gap for {tested.attribute!r}, "
            f"between {tested.high!r} and {tested.low!r}. Its p-value is {p_value or 'undefined'}, "
            f"which {meets} the {tested.level:.2g} that a gain needs."
        )

    @property
    def detectable(self) -> list[str]:
        """A sentence for each attribute on the smallest gap that these rows can detect."""
        return [
            f"For {table.attribute!r}, {self.compared.rows:,} {self.rows} "
            + (
                "are too few to detect any gap."
                if math.isnan(table.detectable)
                else f"can detect a standardised gap of about {table.detectable:.2f}."
            )
            for table in self.by_concern
        ]

    @property
    def charts(self) -> list["matplotlib.figure.Figure | None"]:
        """The first groups' means and outcome ratios, which a reader must see side by side."""
        table = self.by_concern[0]
        groups = [g for each, g in self.first_groups if each is table][:_MOST_DRAWN]
        mean = labels.amount_headings(self.compared.decimals, False, False)[0]
        return [self._chart(table, groups, each) for each in (mean, labels.OUTCOME_RATIO)]

    def _chart(
        self, table: AmountTable, groups: list[AmountGroup], heading: Heading
    ) -> "matplotlib.figure.Figure | None":
        rows = []
        for group in groups:
            sides = ["selected"] if self.same else ["baseline", "selected"]
            marks = [(side, getattr(getattr(group, heading.key), side)) for side in sides]
            note = " → ".join(number(each.value, heading.decimals) for _, each in marks)
            rows.append(ChartRow(group.group, marks, note))
        overall = getattr(self.compared.summary, heading.key).baseline.value
        return interval_chart(f"{heading.name} by {table.attribute}", rows, [overall])

    def zoom(self, texts: Iterable[str]) -> float:
        """Return the first sheet's CSS zoom. `texts` are its paragraphs, apart from the pair's."""
        verdict = self.verdict
        own = self.moves_note, self.test_note, verdict.summary, *verdict.cautions
        return fitting_zoom((*texts, *own), 5 + _LINES_IN_A_ROW * len(self.first_groups))


def _lower(text: str) -> str:
    return text[:1].lower() + text[1:]


def _ways(moves: Moves) -> str:
    return f": {moves.up:,} up and {moves.down:,} down" if moves.up + moves.down else ""


def amount_summary_lines(summary: AmountSummary | None) -> dict[str, Figure]:
    """Return a summary's figures by heading, leaving out those that are undefined."""
    figures = {m.title: getattr(summary, m.key) for m in (STANDARDISED_GAP, EXPLAINED) if summary}
    return {name: figure for name, figure in figures.items() if figure.selected.defined}


def show_amount_pair(console: Console, pair: AmountPair) -> None:
    """Print the gaps and the accuracy, each group's mean and outcome ratio, and the moves."""
    lines = {f"{'*' if s.is_tested else ' '} Gap {_lower(s.meaning)}": s.figure for s in pair.gaps}
    lines[f"  {EXPLAINED.title}"] = pair.compared.summary.explained
    show_figures(console, pair.rows.capitalize(), (pair.baseline, pair.selected), lines)
    headings = ["mean\nbefore", "mean\nafter", "outcome ratio\nbefore", "outcome ratio\nafter"]
    table = new_table(["group"], ["rows", *headings])
    for attribute in pair.by_concern:
        table.add_row(Text(printable(attribute.attribute), "bold"))
        for group in attribute.groups:
            figures = (group.mean, pair.compared.decimals), (group.outcome_ratio, 3)
            cells = [
                cell(each.value, f"z,.{decimals}f")
                for figure, decimals in figures
                for each in (figure.baseline, figure.selected)
            ]
            table.add_row(Text(f"  {printable(group.group)}"), f"{group.rows:,}", *cells)
    console.print(table)
    console.print()
    if pair.moves_note:
        say(console, pair.moves_note)
    mark = " * marks the one figure that was tested for a gain." if pair.test_note else ""
    console.print(Text(KEY + mark, "dim"), soft_wrap=True)
