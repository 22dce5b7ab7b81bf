"""The headline figures of two models on the same rows, for pages and for the terminal."""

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
    GroupFigures,
    GroupTable,
    Verdict,
)
from fairsift._errors import with_and
from fairsift._measures import (
    APPROVALS,
    AUC,
    BAD_RATE,
    GROUP_MEASURES,
    IMPACT_RATIO,
    REFERENCE_RATIO,
)
from fairsift._report.labels import (
    DECISION_ACCURACY,
    GAPS,
    LIKE_TREATMENT,
    RANKING_ACCURACY,
    RATIO_TO_HIGHEST,
    RATIO_TO_REFERENCE,
    number,
    p_figure,
)
from fairsift._report.terminal import cell, interval_cell, new_table, printable, say

AS_DELIVERED = "As delivered, at the real cut-offs"
_STYLES = {"improved": "bold green", "trade_off": "bold yellow", "worse": "bold red"}
_KEY = (
    f"{with_and([each.title for each in GAPS]).capitalize()} are the gaps between groups in "
    f"{with_and([each.rate_name for each in GAPS])}: smaller is better."
)


class ShownFigure(NamedTuple):
    """A figure with its heading, ready to display.

    `tag` is a word or two on how it changed, and `tone` is the CSS class of that tag.
    """

    name: str
    meaning: str
    figure: Figure
    tag: str = ""
    tone: str = "neutral"
    is_tested: bool = False


@dataclass(frozen=True)
class ModelPair:
    """Prepares the comparison of two named models, and its verdict, for display.

    If they are the `same` model, each figure is shown once. If the pair is not `judged`, its
    figures get no tags from the verdict. `rows` is what the text calls the rows.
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
        """The attributes in order: the tested one, those the verdict names, the widest gaps."""
        tested = self.verdict.tested.attribute if self.verdict.tested else None
        named = {each.attribute for each in (*self.verdict.gains, *self.verdict.losses)}

        def concern(table: GroupTable) -> tuple[bool, bool, float]:
            gap = table.judged_gap(APPROVALS.key).selected.value
            name = table.attribute
            return name == tested, name in named, 0 if math.isnan(gap) else gap

        return sorted(self.attributes, key=concern, reverse=True)

    @property
    def views(self) -> list[tuple[str, Comparison]]:
        """The comparisons at cut-offs other than the headline's, each with its title."""
        compared = self.compared
        views = [("Both approve equally many", compared.control)]
        if compared.tied:
            views.insert(0, (AS_DELIVERED, compared.delivered))
        if compared.requested_rate:
            views.append(("Each at its own cut-off", compared.own_cutoffs))
        return [(name, view) for name, view in views if view is not compared.headline]

    @property
    def tie_note(self) -> str:
        """A note that the headline counts tied rows as partly approved, or "" if it does not."""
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

    @property
    def test_note(self) -> str:
        """A note on the one figure that was tested, with its values and p-value, or else ""."""
        if (tested := self.verdict.tested) is None or self.same or not self.judged:
            return ""
        name = "ratio of approval rates"
        if tested.measure in GROUP_MEASURES:
            name = f"gap in {GROUP_MEASURES[tested.measure].rate_name}"
        before, after = number(tested.figure.baseline.value), number(tested.figure.selected.value)
        p_value = p_figure(tested.p_value).replace("<", "below ").replace(">", "above ")
        shown = self.compared.headline.table(tested.attribute).judged(tested.measure)
        differs = (number(shown.baseline.value), number(shown.selected.value)) != (before, after)
        table = " The table has it at the real cut-offs." if differs else ""
        if tested.among:
            table = " The table has it for all the groups."
        meets = "meets" if tested.p_value <= tested.level else "misses"
        return (
            f"One figure was tested for a gain: the {name} for {tested.attribute!r}, between "
            f"{tested.high!r} and {tested.low!r}. With both models "
            f"approving equally many, it went from {before} to {after}. Its p-value is "
            f"{p_value or 'undefined'}, which {meets} the {tested.level:.2g} that a gain needs."
            f"{table} The other figures are estimates."
        )

    @property
    def first_groups(self) -> list[GroupFigures]:
        """The groups of the attribute of most concern: the tested pair, and then the largest."""
        tested, groups = self.verdict.tested, self.by_concern[0].groups
        pair = (tested.high, tested.low) if tested else ()
        return sorted((g for g in groups if g.rows), key=lambda g: (g.group not in pair, -g.rows))

    @property
    def _good(self) -> str:
        """The tone of an improvement, which is neutral if accuracy fell on new rows."""
        return "neutral" if self.verdict.has_alarm else "good"

    def is_to_reference(self, table: GroupTable) -> bool:
        """Return whether the attribute's ratios are shown against its reference group."""
        is_objective = self.verdict.objective == "reference-ratio"
        return is_objective and table.lowest_reference_ratio.selected.defined

    def gaps(self, table: GroupTable, judged: bool = True) -> list[ShownFigure]:
        """Return an attribute's lowest ratio and its gaps, with the verdict's tags if `judged`."""
        cells = {
            each.key: ShownFigure(each.title, f"Gap in {each.rate_name}", table.judged(each.key))
            for each in GAPS
            if not (each.is_error and self.compared.lacks_refused_outcomes)
        }
        if any(each.lowest_impact_ratio.selected.defined for each in self.attributes):
            key = REFERENCE_RATIO if self.is_to_reference(table) else IMPACT_RATIO
            name, meaning = RATIO_TO_HIGHEST.name, "The lowest group's"
            if any(map(self.is_to_reference, self.attributes)):
                name, meaning = RATIO_TO_REFERENCE.name, f"{meaning}; with none, to the highest"
            cells = {key: ShownFigure(name, meaning, table.judged(key)), **cells}
        if self.same or not (judged and self.judged):
            return list(cells.values())
        return [self._tagged(cell, key, table.attribute) for key, cell in cells.items()]

    @property
    def overall(self) -> list[ShownFigure]:
        """The figures that involve no groups: approval rate, bad rate, accuracy, consistency."""
        headline = self.compared.headline
        scores = {**headline.scores, AUC.key: self.compared.auc}
        floor = self._held(self.compared.accuracy("bad-rate"))
        floor = floor if self.verdict.accuracy == BAD_RATE.key else ("", "neutral")
        cells = [
            ShownFigure("Approved", "Of all rows", headline.approval_rate),
            ShownFigure("Bad rate", "Among those approved", headline.bad_rate, *floor),
        ]
        for each in DECISION_ACCURACY, RANKING_ACCURACY, LIKE_TREATMENT:
            tag = self._held(scores[each.key]) if each.key == self.verdict.accuracy else ()
            is_partial = each is RANKING_ACCURACY and self.compared.lacks_refused_outcomes
            meaning = "Among the approved alone" if is_partial else each.meaning
            cells.append(ShownFigure(each.name, meaning, scores[each.key], *tag))
        return [c for c in cells if c.figure.selected.defined or c.figure.baseline.defined]

    def _tagged(self, cell: ShownFigure, measure: str, attribute: str) -> ShownFigure:
        """Tag a figure that the verdict found to have narrowed or widened.

        The verdict may have used other cut-offs, so the figure must have moved the same way too.
        """
        verdict, is_ratio = self.verdict, measure not in GROUP_MEASURES
        if tested := verdict.tested:
            is_tested = (tested.measure, tested.attribute) == (measure, attribute)
            cell = cell._replace(is_tested=is_tested)
        growth = -cell.figure.change.value if is_ratio else cell.figure.change.value
        if verdict.narrowed(measure, attribute) and growth < 0:
            return cell._replace(tag="rose" if is_ratio else "narrowed", tone=self._good)
        if verdict.widened(measure, attribute) and growth > 0:
            return cell._replace(tag="fell" if is_ratio else "widened", tone="bad")
        return cell

    def _held(self, accuracy: Figure) -> tuple[str, str]:
        """Return the tag and tone that compare a change in accuracy with the tolerance."""
        change, tolerance = accuracy.change, self.verdict.accuracy_tolerance
        if self.same or not self.judged or not change.defined:
            return "", "neutral"
        if change.low > 0:
            return "fell" if self.verdict.accuracy == BAD_RATE.key else "rose", self._good
        if change.value >= 0:
            return "held", "neutral"
        if change.value >= -tolerance:
            return f"within {tolerance:g}", "neutral"
        return f"beyond {tolerance:g}", "bad" if change.high < 0 else "mixed"


def show_verdict(
    console: Console, verdict: Verdict, prefix: str = "", *, with_notes: bool = True
) -> None:
    style = _STYLES.get("worse" if verdict.has_alarm else verdict.outcome, "bold")
    say(console, verdict.summary, f"{prefix}{verdict.headline}: ", style)
    notes = verdict.notes if with_notes else ()
    for text in filter(None, (*verdict.cautions, *notes, verdict.advice)):
        say(console, f"  {text}")


def show_pair(console: Console, pair: ModelPair) -> None:
    """Print the pair's table of figures, with notes on ties and on rows without an outcome."""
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
    mark = " * marks the one figure that was tested for a gain." if pair.test_note else ""
    console.print(Text(_KEY + mark, "dim"), soft_wrap=True)


def _table(
    pair: ModelPair, title: str, attributes: list[GroupTable], overall: list[ShownFigure]
) -> Table:
    names = [pair.selected] if pair.same else [pair.baseline, pair.selected, "change"]
    table = new_table([title], [*map(printable, names), "95% interval"])
    for attribute in attributes:
        table.add_row(Text(printable(attribute.attribute), "bold"))
        for each in pair.gaps(attribute):
            mark = "*" if each.is_tested else " "
            table.add_row(f"{mark} {each.name}", *_cells(each.figure, pair.same))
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
