"""The findings of an audit of amounts, in words."""

from collections.abc import Iterator, Mapping

from fairsift._documents.amounts import AmountComparison, AmountGroup, AmountTable
from fairsift._documents.figures import Estimate
from fairsift._measures import TINY_GROUP
from fairsift._report.labels import listed, number
from fairsift._verdict.amounts import amount_basis_notes


def amount_findings(
    found: AmountComparison, column: str, adjusted: Mapping[str, str]
) -> tuple[str, ...]:
    """Write a paragraph on all rows, and one on each attribute, the widest gap first.

    `adjusted` has the paragraph on each attribute's adjusted gaps, if there are controls.
    """
    summary, decimals = found.summary, found.decimals
    unit = f" for one unit of {found.exposure!r}" if found.exposure else ""
    first = (
        f"Over {found.rows:,} rows, the mean of {column!r} is "
        f"{number(summary.mean.selected.value, decimals)}{unit}."
    )
    if (explained := summary.explained.selected).value > 0:
        first += f" It explains {explained.value:.1%} of the outcome's {found.loss} deviance."
    elif explained.defined:
        first += f" By the {found.loss} loss, it predicts the outcome no better than the mean does."
    said = [first]
    for table in found.attributes:
        said += [" ".join(_about(table, found)), adjusted.get(table.attribute, "")]
    crossed = [t for t in found.tables if t.intersection and t.standardised_gap.selected.low > 0]
    if crossed:
        widest = max(crossed, key=lambda table: table.standardised_gap.selected.value)
        said.append(next(_about(widest, found)))
    return (*filter(None, said), *amount_basis_notes(found, "rows"))


def _about(table: AmountTable, found: AmountComparison) -> Iterator[str]:
    """Describe the least favoured group against the reference, and count the others."""
    sign, decimals = -1 if found.lower_is_better else 1, found.decimals
    reference = table.group(table.reference)
    others = [group for group in table.counted if group is not reference]
    if not (others and reference.mean.selected.defined):
        yield f"For {table.attribute!r}, these rows do not have two groups to compare."
        return

    def favour(group: AmountGroup) -> Estimate:
        difference = group.standardised_mean_difference.selected
        return difference if sign > 0 else difference.negated()

    # A small group's mean is often extreme by chance, so the intervals decide.
    behind = [group for group in others if favour(group).value < 0]
    worst = min(behind or others, key=lambda group: favour(group).high)
    ratio, gap = worst.mean_ratio.selected, favour(worst)
    means = [
        f"{number(g.mean.selected.value, decimals)} for {g.group!r}" for g in (worst, reference)
    ]
    times = f" (a ratio of {ratio.value:.3f})" if ratio.value >= 0 else ""
    yield f"For {table.attribute!r}, the mean is {means[0]}, against {means[1]}{times}."
    way = "less" if gap.value < 0 else "more"
    text = f"That is {abs(gap.value):.2f} standard deviations {way} favourable"
    # The whole gap's interval allows for the choice of these two groups among all pairs.
    is_sure = gap.excludes_zero and table.standardised_gap.selected.low > 0
    if worst.small or reference.small:
        yield f"{text}, but one of the two has under {TINY_GROUP} rows."
    else:
        yield f"{text}, which {'is unlikely to be' if is_sure else 'could be'} chance."
    more = [repr(g.group) for g in behind if g is not worst and not g.small and favour(g).high < 0]
    if more and is_sure:
        yield f"The mean is also reliably less favourable for {listed(more, 60)}."
    own, theirs = (each.outcome_ratio.selected for each in (worst, reference))
    if own.defined and theirs.defined:
        overlap = own.low <= theirs.high and theirs.low <= own.high
        yield (
            f"Their outcomes add up to {own.value:.2f} and {theirs.value:.2f} times their amounts"
            f"{', and the two intervals overlap' * overlap}."
        )
    linear = [each.mean_linear.selected for each in (worst, reference)]
    if all(each.defined for each in linear):
        both = " and ".join(number(each.value, decimals) for each in linear)
        yield f"The linear estimates of the two means are {both}."


def amounts_text(lower_is_better: bool, exposure: str | None) -> str:
    """Say what the amounts are, for a report's facts."""
    unit = f" Each is a rate for one unit of {exposure!r}." if exposure else ""
    return f"A {'lower' if lower_is_better else 'higher'} amount is the favourable one.{unit}"
