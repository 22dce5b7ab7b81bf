"""The verdict's notes: context that a reader of its summary could otherwise miss."""

from collections.abc import Iterator

from fairsift._documents.figures import Accuracy, Comparison, Comparisons, GroupTable, Verdict
from fairsift._errors import quoted, with_and
from fairsift._measures import ACCURACIES, CONSISTENCY, GROUP_MEASURES, TINY_GROUP
from fairsift._verdict.circumstances import Circumstances
from fairsift._verdict.remaining import remainders
from fairsift._verdict.wording import MOST_NAMED, as_gap, from_to, widened

# The reader is told if this share of the rows get the same decision. The share is a judgement.
NEARLY_ALL = 0.98
ONLY_APPROVED_AUDITED = (
    "Only the approved have outcomes, so these rows cannot measure error rates or G-mean."
)
ONLY_APPROVED = (
    "Only the approved have outcomes, so these rows cannot measure error rates, G-mean or another "
    "model's bad rate. AUC is among the approved alone, which lowers it most for the model that "
    "chose them."
)


def notes_on(verdict: Verdict, comparisons: Comparisons, known: Circumstances) -> Iterator[str]:
    """Yield each note that applies to the verdict."""
    headline = comparisons.headline
    approved = headline.approval_rate.selected.value
    if max(approved, 1 - approved) >= NEARLY_ALL:
        yield (
            f"The model approves {approved:.1%} of rows. When nearly everyone gets the same "
            "decision, every gap is small, so judge at an approval rate nearer to one half too."
        )
    yield from basis_notes(headline, comparisons.rows, comparisons.rows_without_outcome, known.rows)
    if known.refit:
        yield from _refit(known.refit, verdict.accuracy)
    if losses := [*verdict.losses, *verdict.also_widened]:
        yield f"At equal approval rates, {with_and([widened(each) for each in losses])}."
    for table in headline.attributes:
        if table.attribute in {each.attribute for each in (*verdict.gains, *verdict.losses)}:
            yield from _who(table, any(g.attribute == table.attribute for g in verdict.gains))
    if any(as_gap(gain.gap, gain).change.high >= 0 for gain in verdict.gains):
        yield (
            "The test found a gain, although the interval of the gap's change reaches zero. That "
            "interval is two-sided, uses these rows alone, and allows for every pair of groups."
        )
    yield from _other_gaps(verdict, headline)
    if (consistency := headline.scores[CONSISTENCY.key]).change.excludes_zero:
        way = "rose" if consistency.change.value > 0 else "fell"
        yield (
            f"Consistency (like decisions for like people) {way} {from_to(consistency)}. It takes "
            "no notice of groups, so it has no part in the outcome."
        )
    yield from _untested(headline, known.rows)


def _other_gaps(verdict: Verdict, headline: Comparison) -> Iterator[str]:
    """Describe the remaining gaps that the summary has no room for.

    Those are other attributes' gaps, linear estimates, and any wider gaps in error rates.
    """
    for place, each in enumerate(remainders(headline, verdict.objective)[:MOST_NAMED]):
        table, parts = each.table, each.wordings()[:1] if place else []
        if table.linear and table.linear.gap.selected.defined:
            linear = table.linear.gap.selected.value
            parts.append(f"the linear estimate of the gap in approval rate is {linear:.3f}")
        wider = [
            f"{gap.value:.3f} in {GROUP_MEASURES[key].rate_name}"
            for key, gap in ((key, table.judged_gap(key).selected) for key in table.judged_groups)
            if GROUP_MEASURES[key].is_error and gap.low > 0 and gap.value > each.gap.value
        ]
        if wider:
            parts.append(f"the gap that remains is {with_and(wider)}")
        if parts:
            yield f"For {table.attribute!r}, {'; '.join(parts)}."


def _refit(refit: Comparisons, accuracy: Accuracy) -> Iterator[str]:
    """Say how much of the change comes from refitting the learner, and not from the search."""
    if summary := refit.summary:
        figure = summary.bad_rate if accuracy == "bad-rate" else refit.accuracy(accuracy)
        also = f" and {ACCURACIES[accuracy].title} {from_to(figure)}" * figure.change.defined
        yield (
            "Refitting the learner with nothing changed already took the mean gap "
            f"{from_to(summary.mean_gap)}, the lowest adverse impact ratio "
            f"{from_to(summary.impact_ratio)}{also}. "
            "Only the rest of each change is the search's."
        )


def _who(table: GroupTable, gained: bool) -> Iterator[str]:
    """Name the groups whose approval rate changed significantly, the largest change first."""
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


def _untested(headline: Comparison, rows: str) -> Iterator[str]:
    """Say where groups were too small to be tested."""
    if not any(table.judged_groups for table in headline.attributes):
        yield f"No two groups have {TINY_GROUP} {rows} each, so no gap could be tested."
    elif partly := [repr(t.attribute) for t in headline.tables if t.has_untested_rates]:
        yield (
            f"In {with_and(partly)}, some groups' rates rest on fewer than {TINY_GROUP} rows. "
            "They are listed, but take no part in the verdict."
        )


def basis_notes(
    comparison: Comparison, rows: int, without_outcome: int, noun: str
) -> Iterator[str]:
    """Say what the figures rest on, if some rows have no outcome or groups are estimated."""
    if without_outcome and not comparison.scores["gmean"].selected.defined:
        yield (
            f"Approval rates, impact ratios and shortfalls stand on all {rows:,} {noun}, of which "
            f"{rows - without_outcome:,} have an outcome."
        )
    elif without_outcome:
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
