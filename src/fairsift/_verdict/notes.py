"""What a reader of a verdict could otherwise miss."""

from collections.abc import Iterator

from fairsift._documents.figures import Accuracy, Comparison, Comparisons, GroupTable
from fairsift._errors import quoted, with_and
from fairsift._measures import ACCURACIES, TINY_GROUP
from fairsift._verdict.circumstances import Circumstances
from fairsift._verdict.rule import Changes
from fairsift._verdict.wording import MOST_NAMED, from_to, gap_clause

NEARLY_ALL = 0.98


def notes_on(
    comparisons: Comparisons,
    tested: Changes,
    accuracy: Accuracy,
    tolerance: float,
    known: Circumstances,
) -> Iterator[str]:
    headline = comparisons.headline
    approved = headline.approval_rate.selected.value
    if max(approved, 1 - approved) >= NEARLY_ALL:
        yield (
            f"The model approves {approved:.1%} of rows. When nearly everyone gets the same "
            "decision, every gap is small: set an approval rate, or the cut-off 'prior'."
        )
    yield from basis_notes(headline, comparisons.rows, comparisons.rows_without_outcome, known.rows)
    if known.weighted:
        yield (
            f"The groups of {quoted(known.weighted)} were used in training, to weight the rows."
            + ("" if known.sensitive else " The model sees no group when it decides.")
        )
    if known.refit:
        yield from _refit(known.refit, accuracy)
    for table in headline.attributes:
        if table.attribute in {each.attribute for each in (*tested.gains, *tested.losses)}:
            yield from _who(table, any(g.attribute == table.attribute for g in tested.gains))
    yield from _doubts(tested)
    change = comparisons.accuracy(accuracy).change
    if tested.gains and change.low < -tolerance <= change.value:
        name = ACCURACIES[accuracy].title
        yield f"These rows cannot rule out a loss in {name} as large as {-change.low:.3f}."
    if (consistency := headline.scores["consistency"]).change.low > 0:
        yield (
            f"Consistency rose {from_to(consistency)}. It takes no notice of groups, so it does "
            "not count as a gain."
        )
    yield from _untested(headline, known.rows)


def _refit(refit: Comparisons, accuracy: Accuracy) -> Iterator[str]:
    if summary := refit.summary:
        yield (
            "Refitting the learner with nothing changed already took the mean gap "
            f"{from_to(summary.mean_gap)}, the lowest adverse impact ratio "
            f"{from_to(summary.impact_ratio)} and {ACCURACIES[accuracy].title} "
            f"{from_to(refit.accuracy(accuracy))}. Only the rest of each change is the search's."
        )


def _who(table: GroupTable, gained: bool) -> Iterator[str]:
    """The groups whose approval rate reliably changed, the largest change first."""
    large = [group for group in table.groups if not group.small]
    large.sort(key=lambda group: -abs(group.selection_rate.change.value))
    rates = {g.group: g.selection_rate for g in large if g.selection_rate.change.excludes_zero}
    moved: dict[str, list[str]] = {}
    for name, rate in rates.items():
        moved.setdefault("more" if rate.change.value > 0 else "fewer", []).append(
            f"{name!r} ({rate.baseline.value:.1%} to {rate.selected.value:.1%})"
        )
    for groups in moved.values():
        if len(groups) > MOST_NAMED + 1:
            groups[MOST_NAMED:] = [f"{len(groups) - MOST_NAMED} other groups"]
    if moved:
        parts = [f"{way} of {with_and(moved[way])}" for way in ("more", "fewer") if way in moved]
        text = f"For {table.attribute!r}, the model approves {', and '.join(parts)}."
        if gained and not any(group.selection_rate.change.value > 0 for group in large):
            text += " The gap narrowed without any group being approved more."
        yield text


def _doubts(tested: Changes) -> Iterator[str]:
    if tested.unmatched:
        yield (
            f"On these rows {gap_clause(tested.unmatched, 'narrowed')}, but not reliably when both "
            "models approve the same share of rows, or under other seeds. So it does not count."
        )
    if tested.overshot and not tested.gains:
        yield (
            f"On these rows {gap_clause(tested.overshot, 'changed')}. The groups reliably moved "
            "towards each other, but may now stand as far apart the other way round. So it does "
            "not count."
        )
    if tested.gains and not any(gain.gap.change.excludes_zero for gain in tested.gains):
        yield (
            "The groups reliably moved towards each other, but the intervals of these rows alone "
            "leave room for a gap as large as before."
        )


def _untested(headline: Comparison, rows: str) -> Iterator[str]:
    if not any(table.tests for table in headline.tables):
        yield f"No two groups have {TINY_GROUP} {rows} each, so no gap could be tested."
    elif partly := [repr(t.attribute) for t in headline.tables if t.has_untested_rates]:
        yield (
            f"In {with_and(partly)}, some groups' rates rest on fewer than {TINY_GROUP} rows. "
            "They are listed, but take no part in the verdict."
        )


def basis_notes(
    comparison: Comparison, rows: int, without_outcome: int, noun: str
) -> Iterator[str]:
    if without_outcome:
        yield (
            f"Approval rates, impact ratios and shortfalls stand on all {rows:,} {noun}. Accuracy, "
            f"error rates and the bad rate stand on the {rows - without_outcome:,} that have an "
            f"outcome; accuracy on the other {without_outcome:,} is unknown."
        )
    estimated = [table for table in comparison.attributes if table.linear]
    if estimated:
        yield (
            f"The groups of {quoted([table.attribute for table in estimated])} are known only as "
            "probabilities, and weighting by them can halve a true gap. The truth lies between the "
            "weighted and the linear estimate if the probabilities are calibrated, and if being in "
            "a group and being likely to be in it each move decisions the same way. These rows "
            "cannot check that."
        )
    if lacking := [
        t.attribute for t in estimated if t.linear and not t.linear.gap.selected.defined
    ]:
        yield (
            f"There is no linear estimate for {quoted(lacking)}: it has too many groups, or its "
            "probabilities vary too little to tell them apart."
        )
