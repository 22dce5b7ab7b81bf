"""The words of a verdict on amounts: its summary, its cautions and its notes."""

from collections.abc import Iterator

from fairsift._documents.amounts import AmountComparison, AmountGroup, AmountTable
from fairsift._documents.figures import Sentence, Verdict
from fairsift._errors import quoted, with_and
from fairsift._measures import TINY_GROUP
from fairsift._verdict.cautions import proxy_cautions, search_cautions
from fairsift._verdict.circumstances import Circumstances
from fairsift._verdict.summary import fitted_summary, title_for_gaps
from fairsift._verdict.wording import MOST_NAMED, from_to, name_of, widened

# The reader is told if the total outcome is further than this share from the total prediction. The
# share is a judgement.
_MOST_BIAS = 0.1
# A group's outcome ratio is reported if its distance from that of all rows grew by this much.
_LEAST_RATIO_CHANGE = 0.02


def amount_title(verdict: Verdict, compared: AmountComparison, known: Circumstances) -> str:
    """Return a headline to replace the outcome's name where that would mislead, or else ""."""
    if known.fall:
        return "Accuracy fell"
    is_unknown = not compared.summary.explained.change.defined
    if verdict.outcome == "trade_off" and is_unknown and not verdict.losses:
        return "Gap narrowed, accuracy unknown"
    return title_for_gaps(verdict, [table.standardised_gap for table in compared.attributes])


def amount_summary(
    verdict: Verdict, compared: AmountComparison, known: Circumstances
) -> list[Sentence]:
    where = f"on {compared.rows:,} {known.rows}, at equal totals"
    return fitted_summary(verdict, known, where, [_cost(verdict, compared)], _remaining(compared))


def _cost(verdict: Verdict, compared: AmountComparison) -> str:
    explained, tolerance = compared.summary.explained, verdict.accuracy_tolerance
    if not explained.change.defined:
        return "Accuracy is unknown on these rows."
    before, change = explained.baseline.value, explained.change.value
    text = f"The explained deviance went {from_to(explained)}"
    if before > 0 and round(change / before, 3) < 0:
        text += f", a loss of {-change / before:.1%}"
    if change < -tolerance * abs(before):
        text += f", beyond the {100 * tolerance:g}% allowed"
    return f"{text}."


def _remaining(compared: AmountComparison) -> list[str]:
    """Return the wordings of the sentence on the widest gap that remains."""
    tables = [each for each in compared.attributes if each.standardised_gap.selected.defined]
    if not tables:
        return ["These rows do not have two groups, so the gap that remains is unknown."]
    table, gap = tables[0], tables[0].standardised_gap.selected
    low, high = table.counted[0], table.counted[-1]
    text = f"For {table.attribute!r}, a standardised gap of {gap.value:.3f} remains"
    if low.small or high.small:
        text += f", on a group of under {TINY_GROUP} rows"
    elif gap.low <= 0:
        text += f" (perhaps none, at most {gap.high:.3f})"
    means = [f"{g.mean.selected.value:,.{compared.decimals}f} for {g.group!r}" for g in (low, high)]
    return [f"{text}: the mean is {with_and(means)}.", f"{text}."]


def amount_cautions(
    verdict: Verdict, compared: AmountComparison, known: Circumstances
) -> Iterator[str]:
    """Yield a sentence or two for each thing that a reviewer must know before signing."""
    yield from search_cautions(known)
    if compared.rescaled:
        change = compared.total_ratio - 1
        size = f"is {abs(change):.1%} {'above' if change > 0 else 'below'}"
        yield (
            f"The alternative's total {size if compared.total_ratio > 0 else 'differs from'} the "
            "baseline's. Every figure here is for the alternative brought to the baseline's total."
        )
    if compared.summary.explained.baseline.value <= 0:
        yield (
            f"By the {compared.loss} loss, the baseline predicts these outcomes no better than "
            "their mean does, so the figures of accuracy say little."
        )
    yield from _outcome_ratios(compared)
    if (gain := verdict.tested) and gain.narrowed and gain.figure.change.value >= 0:
        yield (
            f"On the {known.rows} alone, {name_of(gain)} went {from_to(gain.figure)}. The gain "
            "rests on where the training rows show the baseline's groups to stand."
        )
    yield from proxy_cautions(known)


def _outcome_ratios(compared: AmountComparison) -> Iterator[str]:
    """Name the group whose outcome ratio moved furthest from that of all rows, if it is sure."""
    overall = compared.summary.outcome_ratio

    def growth(pair: tuple[AmountTable, AmountGroup]) -> float:
        own = pair[1].outcome_ratio
        after, before = (
            own.selected.value / overall.selected.value,
            own.baseline.value / overall.baseline.value,
        )
        return abs(after - 1) - abs(before - 1)

    apart = [
        (table, group)
        for table in (compared.attributes if overall.selected.value > 0 else ())
        for group in table.groups
        if not group.small and growth((table, group)) >= _LEAST_RATIO_CHANGE
        if not group.outcome_ratio.selected.low
        <= overall.selected.value
        <= group.outcome_ratio.selected.high
    ]
    if apart:
        table, group = max(apart, key=growth)
        where = "" if group.group.startswith(table.attribute) else f" in {table.attribute!r}"
        yield (
            f"The amounts of {group.group!r}{where} now follow its outcomes less closely. Its "
            f"outcome ratio went {from_to(group.outcome_ratio)}, against "
            f"{overall.selected.value:.3f} for all rows."
        )


def amount_notes(
    verdict: Verdict, compared: AmountComparison, known: Circumstances
) -> Iterator[str]:
    """Yield the context that a reader of the summary could otherwise miss."""
    if verdict.losses:
        yield f"At equal totals, {with_and([widened(each) for each in verdict.losses])}."
    yield from amount_basis_notes(compared, known.rows)
    for table in compared.attributes:
        if small := [group.group for group in table.groups if group.small and group.rows]:
            yield (
                f"In {table.attribute!r}, groups of under {TINY_GROUP} rows are listed, but take "
                f"no part in the verdict: {quoted(small, MOST_NAMED)}."
            )


def amount_basis_notes(compared: AmountComparison, noun: str) -> Iterator[str]:
    """Say what the figures rest on: fewer outcomes, a level that is off, or estimated groups."""
    if 0 < compared.rows_without_outcome < compared.rows:
        yield (
            f"Means and gaps stand on all {compared.rows:,} {noun}. Accuracy and outcome ratios "
            f"stand on the {compared.rows - compared.rows_without_outcome:,} that have an outcome."
        )
    overall = compared.summary.outcome_ratio.selected
    if abs(overall.value - 1) > _MOST_BIAS and not overall.low <= 1 <= overall.high:
        unit = f" Each amount is read as a rate for one unit of {compared.exposure!r}."
        yield (
            f"The outcomes add up to {overall.value:.2f} times the amounts, and the explained "
            f"deviance counts that difference as error.{unit if compared.exposure else ''}"
        )
    if estimated := [table.attribute for table in compared.attributes if table.estimated]:
        yield (
            f"The groups of {quoted(estimated)} are known only as probabilities, and weighting by "
            "them can halve a true gap. The linear estimate beside each mean tends to err the "
            "other way. These rows cannot say which is nearer."
        )
