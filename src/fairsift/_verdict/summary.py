"""The verdict's summary: the outcome, what changed, what it cost and what gap remains."""

from collections.abc import Sequence

from fairsift._documents.figures import (
    Comparisons,
    Figure,
    Finding,
    FixedGapTest,
    GapChange,
    Sentence,
    SentenceKind,
    Verdict,
)
from fairsift._measures import ACCURACIES, APPROVALS, GROUP_MEASURES, IMPACT_RATIO
from fairsift._verdict.circumstances import Circumstances, Fall
from fairsift._verdict.remaining import remainders
from fairsift._verdict.wording import as_gap, counted, from_to, is_ratio, name_of, widened

# The summary is shortened towards this many words, so that it can be read at a glance.
MOST_WORDS = 80
# For each finding, the clause that says why the change does not count as a gain.
_SHORTFALLS: dict[Finding | None, str] = {
    "narrowed": "",
    "too_small": ", a change that is reliable but too small to count",
    "blurred": ", which is not reliably better than blurring the scores",
    "unclear": ", which misses the test for a gain",
}


def title_of(verdict: Verdict, comparisons: Comparisons, known: Circumstances) -> str:
    """Return a headline to replace the outcome's name where that would mislead, or else ""."""
    if known.fall:
        return "Accuracy fell"
    is_unknown = not comparisons.accuracy(verdict.accuracy).change.defined
    if verdict.outcome == "trade_off" and is_unknown and not verdict.losses:
        return "Gap narrowed, accuracy unknown"
    gaps = [
        table.judged(key)
        for table in comparisons.headline.attributes
        for key in (*GROUP_MEASURES, IMPACT_RATIO)
    ]
    return title_for_gaps(verdict, gaps)


def title_for_gaps(verdict: Verdict, gaps: Sequence[Figure]) -> str:
    """Return a headline for gaps that moved reliably but do not count, or else ""."""
    has_moved = any(gap.change.excludes_zero for gap in gaps) or (
        verdict.tested is not None and _has_moved(verdict.tested)
    )
    return (
        "No reliable improvement" if verdict.outcome == "no_reliable_change" and has_moved else ""
    )


def summary(verdict: Verdict, comparisons: Comparisons, known: Circumstances) -> list[Sentence]:
    """Write the summary of a verdict on decisions."""
    where = f"on {comparisons.rows:,} {known.rows}, at equal approval rates"
    cost, remaining = _cost(verdict, comparisons), _remaining(verdict, comparisons)
    return fitted_summary(verdict, known, where, cost, remaining)


def fitted_summary(
    verdict: Verdict, known: Circumstances, where: str, cost: list[str], remaining: list[str]
) -> list[Sentence]:
    """Write the summary's sentences, in at most MOST_WORDS words if possible.

    Each sentence has several wordings, the fullest first. The longest sentence takes its next
    wording until the total fits. `where` says how the models were compared.
    """
    wordings: dict[SentenceKind, list[str]] = {
        "alarm": [f"{verdict.headline}: {_fall(known.fall)}."] if known.fall else [],
        "outcome": [
            f"{found[:1].upper()}{found[1:]}." if known.fall else f"{verdict.headline}: {found}."
            for found in _outcome(verdict, where, known)
        ],
        "changed": [f"The alternative {change}." for change in known.changes],
        "cost": [] if known.unchanged else cost,
        "remaining": remaining,
    }
    wordings = {kind: texts for kind, texts in wordings.items() if texts}
    while sum(_words(texts[0]) for texts in wordings.values()) > MOST_WORDS:
        # The outcome is shortened last, since the gaps that widened matter more than column names.
        open_to_cuts = [kind for kind, texts in wordings.items() if len(texts) > 1]
        if not open_to_cuts:
            break
        longest = max(open_to_cuts, key=lambda kind: (kind != "outcome", _words(wordings[kind][0])))
        del wordings[longest][0]
    return [Sentence(kind, texts[0]) for kind, texts in wordings.items()]


def _words(text: str) -> int:
    return len(text.split())


def _outcome(verdict: Verdict, where: str, known: Circumstances) -> list[str]:
    """Return the wordings of the clause that says what the tests found."""
    if known.unchanged and known.mostly_failed:
        return ["the learner failed on most alternatives, so the search kept the model as it was"]
    if known.unchanged:
        return ["the search changed nothing, so the model is the same"]
    tested = _tested(verdict.tested) if verdict.tested else "no gap could be tested for a gain"
    found = f"{where}, {tested}"
    link = "but" if verdict.gains else "and"
    return [f"{found}, {link} {losses}" for losses in _widened(verdict.losses)] or [found]


def _fall(fall: Fall) -> str:
    return (
        f"the alternative's {fall.name} was {fall.then:.3f} on the run's held-out rows, and is "
        f"{fall.now:.3f} now"
    )


def _has_moved(test: FixedGapTest) -> bool:
    """Return whether the tested gap fell significantly, whether or not that counts as a gain."""
    return test.finding != "unclear" or as_gap(test.figure, test).change.high < 0


def _tested(test: FixedGapTest) -> str:
    """Return a clause that says what the tested gap did."""
    better, to_better = ("rose", "rise") if is_ratio(test) else ("narrowed", "narrow")
    if not _has_moved(test):
        return f"{name_of(test)} did not reliably {to_better} ({from_to(test.figure)})"
    change = f"{name_of(test)} {better} {from_to(test.figure)}"
    if as_gap(test.figure, test).change.value >= 0:
        both = f"from {test.before:.3f} to {test.after:.3f}"
        change = f"{name_of(test)} {better} {both}, counting the training rows too"
    return change + _SHORTFALLS[test.finding]


def _widened(losses: Sequence[GapChange]) -> list[str]:
    if not losses:
        return []
    first, *others = losses
    more = f", as did {len(others)} more" if others else ""
    return [f"{widened(first)}{more}", f"{counted(len(losses), 'gap')} widened"]


def _cost(verdict: Verdict, comparisons: Comparisons) -> list[str]:
    """Return the wordings of the sentence on accuracy, and on any error gaps that also widened."""
    change, tolerance = comparisons.accuracy(verdict.accuracy).change, verdict.accuracy_tolerance
    name, sign = f"Accuracy ({ACCURACIES[verdict.accuracy].title})", 1
    if verdict.accuracy == "bad-rate":
        name, sign = "The bad rate", -1
    text = f"{name} is unknown on these rows"
    if change.defined:
        beyond = f", beyond the {tolerance:g} allowed" if change.value < -tolerance else ""
        text = (
            f"{name} changed by an estimated {sign * change.value:+.3f} "
            f"(at worst {sign * change.low:+.3f}){beyond}"
        )
    errors = [each for each in verdict.also_widened if each.measure != APPROVALS.key]
    return [f"{text}, and {losses}." for losses in _widened(errors)] or [f"{text}."]


def _remaining(verdict: Verdict, comparisons: Comparisons) -> list[str]:
    """Return the wordings of the sentence on the worst gap that remains."""
    found = remainders(comparisons.headline, verdict.objective)
    if not found:
        return ["These rows do not have two groups, so the gap that remains is unknown."]
    lead = f"For {found[0].table.attribute!r}"
    if len(found) > 1:
        lead += f", the least even of {len(found)} attributes"
    return [f"{lead}, {text}." for text in found[0].wordings()]
