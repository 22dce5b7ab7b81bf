"""The verdict's advice on what to try next. No other part of a verdict names flags."""

from fairsift._documents.amounts import AmountComparison
from fairsift._documents.figures import Comparisons, Verdict
from fairsift._measures import TINY_GROUP
from fairsift._verdict.circumstances import Circumstances
from fairsift._verdict.wording import as_gap, has_shrunk


def advice(
    verdict: Verdict, comparisons: Comparisons | AmountComparison, known: Circumstances
) -> str:
    """Return one sentence on what to do next, leaving out what the user has already tried."""
    if known.fall:
        return (
            "Next, check that each outcome is joined to its own row. If it is, train the model "
            "again on newer rows."
        )
    if known.mostly_failed and verdict.outcome != "improved":
        return (
            "Next, mend what made the learner fail, and search again. If it needs certain "
            "columns, name them with --require, or let it take any subset of them."
        )
    if verdict.tested is None:
        return (
            f"Next, merge groups or bring more rows, since a test needs {TINY_GROUP} "
            f"{known.rows} in each of its two groups."
        )
    if isinstance(comparisons, AmountComparison):
        accuracy = comparisons.summary.explained
        gaps = [table.standardised_gap for table in comparisons.attributes]
    else:
        accuracy, tables = comparisons.accuracy(verdict.accuracy), comparisons.headline.attributes
        gaps = [table.judged_gap(key) for table in tables for key in table.judged_groups]
    if verdict.gains and not accuracy.change.defined:
        if verdict.accuracy == "explained":
            return "Next, judge accuracy on rows that have outcomes."
        if known.is_check or verdict.accuracy == "auc":
            return "Next, judge accuracy on rows where the refused have outcomes too."
        return "Next, judge the ranking of the approved rows, with --accuracy auc."
    if verdict.outcome == "improved":
        if known.is_check:
            return "Next, keep checking as more rows arrive."
        how = " with fairsift check DIR NEWDATA" if known.levers else ""
        task = (
            "watch the model in use" if known.has_later_rows else "confirm the gain on newer rows"
        )
        return f"Next, {task}{how}."
    if verdict.outcome == "trade_off":
        other = ", or look at the other alternatives" if known.levers else ""
        return f"Next, weigh the gain against the loss{other}."
    keep = "Next, keep the baseline, and" if verdict.outcome == "worse" else "Next,"
    tested = verdict.tested
    is_unclear = not verdict.losses and tested.finding == "unclear"
    is_promising = is_unclear and has_shrunk(as_gap(tested.figure, tested))
    if is_promising or not any(gap.selected.low > 0 for gap in gaps):
        return f"{keep} bring more rows, which would show smaller gaps and changes than these can."
    if not known.levers:
        return f"{keep} search for another alternative with select."
    return f"{keep} try {', or '.join(_untried(known, verdict))}."


def _untried(known: Circumstances, verdict: Verdict) -> list[str]:
    """List what a further search could try: excluding a proxy, another lever, more tolerance."""
    optional = [each for each in known.proxies if each.column not in known.required]
    steps = [f"leaving out {each.column!r} (--exclude)" for each in optional[:1]]
    if "influence" not in known.levers:
        levers = ",".join([*known.levers, "influence"])
        steps.append(f"letting columns count for less (--vary {levers})")
    elif "weights" not in known.levers and verdict.accuracy != "explained":
        levers = ",".join([*known.levers, "weights"])
        steps.append(f"training weights (--vary {levers}) if you may use groups in training")
    return [*steps, "a larger --accuracy-tolerance"]
