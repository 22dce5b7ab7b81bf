"""The verdict's cautions: what a reviewer must know before signing off a model."""

from collections.abc import Iterator

from fairsift._documents.figures import Comparisons, Figure, FixedGapTest, GapChange, Verdict
from fairsift._errors import quoted, with_and
from fairsift._measures import APPROVALS, GROUP_MEASURES
from fairsift._metrics.decisions import MOST_VOLUME_CHANGE
from fairsift._verdict.circumstances import Circumstances, Failures, KeptProxy
from fairsift._verdict.notes import ONLY_APPROVED
from fairsift._verdict.wording import (
    MOST_NAMED,
    as_gap,
    counted,
    from_to,
    has_shrunk,
    is_ratio,
    name_of,
)

# A learner's error message is cut to this many characters.
_MOST_CAUSE_LETTERS = 160


def cautions(verdict: Verdict, comparisons: Comparisons, known: Circumstances) -> Iterator[str]:
    """Yield a sentence or two for each caution that applies."""
    yield from search_cautions(known)
    if comparisons.lacks_refused_outcomes:
        yield ONLY_APPROVED
    yield from _volume_and_bad_rate(verdict, comparisons)
    yield from _miscalibrated(comparisons)
    if comparisons.tied or known.tied:
        yield (
            "So many rows share a score that no cut-off gives both models the same approval rate. "
            "These figures count tied rows as approved in part, which no real decision can do."
        )
    if verdict.tested and verdict.tested.narrowed:
        yield from _limits_of_gain(verdict.tested, comparisons, known)
    if others := _linear_disagreements(verdict, comparisons):
        yield (
            "The verdict uses the weighted estimate, and the linear one disagrees: by that, "
            f"{name_of(others[0])} went {from_to(others[0].gap)}."
        )
    yield from proxy_cautions(known)


def search_cautions(known: Circumstances) -> Iterator[str]:
    """Say whether the learner failed in the search, and whether groups were used."""
    if known.failures:
        yield _failed(known.failures)
    if known.weighted:
        yield (
            f"The groups of {quoted(known.weighted, MOST_NAMED)} were used in training, to weight "
            "the rows." + ("" if known.sensitive else " The model sees no group when it decides.")
        )
    if known.retuned:
        yield (
            f"The groups of {quoted(known.retuned, MOST_NAMED)} were used in tuning the model."
            + ("" if known.sensitive else " It sees no group when it decides.")
        )


def proxy_cautions(known: Circumstances) -> Iterator[str]:
    """Name the strong proxies that the model keeps."""
    if known.proxies:
        proxies = [_proxy(each, known) for each in known.proxies[:MOST_NAMED]]
        noun = "a strong proxy" if len(proxies) == 1 else "strong proxies"
        yield f"The model keeps {noun}: {with_and(proxies)}."


def _failed(failures: Failures) -> str:
    """Say how often the learner failed in the search, and quote the first failure."""
    text = f"The learner failed on {failures.failed:,} of {counted(failures.tried, 'alternative')}"
    if failures.are_most:
        text += ", so this search does not show that no better one exists"
    cause = " ".join(failures.cause.split())
    if len(cause) > _MOST_CAUSE_LETTERS:
        cause = f"{cause[:_MOST_CAUSE_LETTERS]}…"
    return f"{text}. The first failure was {cause.rstrip('.')}."


def _volume_and_bad_rate(verdict: Verdict, comparisons: Comparisons) -> Iterator[str]:
    """Report a significant change in the overall approval rate, or in the bad rate."""
    volume, bad_rate = comparisons.delivered.approval_rate, comparisons.delivered.bad_rate
    if volume.change.excludes_zero and abs(volume.change.value) > MOST_VOLUME_CHANGE:
        yield (
            f"The alternative approves {volume.selected.value:.1%} of the rows, where the baseline "
            f"approves {volume.baseline.value:.1%}."
        )
    if bad_rate.change.excludes_zero and verdict.accuracy != "bad-rate":
        yield (
            f"The bad rate among the approved {'rose' if bad_rate.change.value > 0 else 'fell'} "
            f"from {bad_rate.baseline.value:.1%} to {bad_rate.selected.value:.1%}."
        )


def _miscalibrated(comparisons: Comparisons) -> Iterator[str]:
    """Name the worst of the groups whose calibration got worse, if there are any."""
    worse = [each for each in comparisons.calibration if each.worse]
    if worse:
        first = max(worse, key=lambda each: abs(each.error.selected.value))
        more = f" and {counted(len(worse) - 1, 'other group')}" if len(worse) > 1 else ""
        where = "" if first.group == first.attribute else f" in {first.attribute!r}"
        yield (
            f"The probabilities no longer hold for {first.group!r}{where}{more}: "
            f"its mean predicted chance is {first.predicted.selected.value:.3f}, where the true "
            f"rate is {first.outcome_rate:.3f}."
        )


def _limits_of_gain(
    gain: FixedGapTest, comparisons: Comparisons, known: Circumstances
) -> Iterator[str]:
    """Report a gain that needs the pooled training rows, or one particular approval rate."""
    if as_gap(gain.figure, gain).change.value >= 0:
        yield (
            f"On the {known.rows} alone, {name_of(gain)} went {from_to(gain.figure)}. The gain "
            "rests on where the training rows show the baseline's groups to stand."
        )
        return
    # A model known only by its scores has no cut-off of its own, so the headline's is used.
    own = comparisons.headline if known.refit else comparisons.own_cutoffs
    there = [
        GapChange(measure, table.attribute, table.judged(measure))
        for table in own.attributes
        for measure in ([gain.measure] if is_ratio(gain) else GROUP_MEASURES)
        if _undoes(gain, table.attribute, measure, as_gap(table.judged(measure), gain), comparisons)
    ]
    if there:
        rate = comparisons.control.approval_rate.baseline.value
        yield (
            f"This gain belongs to the approval rate of {100 * rate:.3g}%: at the models' own "
            f"cut-offs, {name_of(there[0])} went {from_to(there[0].gap)}."
        )


def _undoes(
    gain: FixedGapTest, attribute: str, measure: str, gap: Figure, comparisons: Comparisons
) -> bool:
    """Return whether a gap, at the models' own cut-offs, contradicts the tested gain.

    It does if it is the tested gap and has not shrunk there, or if it is another gap that widened
    significantly there but not at equal approval rates.
    """
    judged = as_gap(comparisons.control.table(attribute).judged(measure), gain)
    if (attribute, measure) == (gain.attribute, gain.measure):
        return has_shrunk(judged) and not has_shrunk(gap)
    return gap.change.low > 0 >= judged.change.low


def _linear_disagreements(verdict: Verdict, comparisons: Comparisons) -> list[GapChange]:
    """Return the gaps by the linear estimate that contradict the verdict.

    Such a gap moved against a gain or a loss that the verdict reports, or widened significantly
    where the verdict reports neither.
    """

    def claimed(findings: tuple[GapChange, ...], attribute: str) -> bool:
        about_approvals = (f for f in findings if is_ratio(f) or f.measure == APPROVALS.key)
        return any(each.attribute == attribute for each in about_approvals)

    def disagrees(attribute: str, gap: Figure) -> bool:
        if claimed(verdict.gains, attribute):
            return gap.change.value >= 0
        if claimed(verdict.losses, attribute):
            return gap.change.value <= 0
        return gap.change.low > 0

    return [
        GapChange(APPROVALS.key, table.attribute, table.linear.gap)
        for table in comparisons.control.attributes
        if table.linear and disagrees(table.attribute, table.linear.gap)
    ]


def _proxy(proxy: KeptProxy, known: Circumstances) -> str:
    factor = known.influence.get(proxy.column)
    cut = "" if factor is None else f", still an input, at {factor:.0%} of its influence"
    return f"{proxy.column!r} for {proxy.attribute!r} (AUC {proxy.auc:.2f}{cut})"
