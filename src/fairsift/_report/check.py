"""The page and the terminal view of `check`."""

from dataclasses import replace

from rich.console import Console

from fairsift._documents.figures import HEADLINES, NO_FIGURE, Comparison, Figure, Summary
from fairsift._documents.production import LARGE_SHIFT, MODERATE_SHIFT, CheckDocument
from fairsift._report.labels import listed, number
from fairsift._report.pages import render
from fairsift._report.pair import ModelPair, show_pair, show_verdict
from fairsift._report.sheet import ROOM_FOR_NAMES, alerts, data_facts, first_sentence
from fairsift._report.summaries import show_figures, summary_lines
from fairsift._report.terminal import say
from fairsift._verdict.remaining import remainder_of

ALTERNATIVE = "Alternative"
_MOST_NAMED = 3


def approvals_text(compared: Comparison, summary: Summary, has_one_outcome: bool) -> str:
    """Write the text on approvals that replaces the verdict until both outcomes have occurred."""
    rate, ratio = summary.approval_rate, summary.impact_ratio
    known = "Only one" if has_one_outcome else "No"
    sentences = [
        f"{known} outcome is known yet, so there is no verdict. The alternative approves "
        f"{rate.selected.value:.1%} of the rows, and the baseline {rate.baseline.value:.1%}."
    ]
    for table in compared.attributes:
        if table.lowest_reference_ratio.selected.defined and table.judged_groups:
            low = remainder_of(table).low
            name = f"For {table.attribute!r}, the ratio of {low.group!r} to {table.reference!r}"
            sentences.append(_under_each(name, low.ratio_to_reference))
    if ratio.selected.defined:
        sentences.append(_under_each("The lowest adverse impact ratio", ratio))
    return " ".join(sentences)


def _under_each(name: str, figure: Figure) -> str:
    return (
        f"{name} is {number(figure.selected.value)} under the alternative, and "
        f"{number(figure.baseline.value)} under the baseline."
    )


def check_page(run: CheckDocument) -> str:
    pair = _pair(run)
    attributes = list(dict.fromkeys(each.attribute for each in run.groups))
    name = "The alternative" if run.alternative is None else f"Alternative {run.alternative}"
    detectable = {each.attribute: each.said_of("rows") for each in run.detectable}
    seen = [each.message for each in run.warnings if each.code == "seen_rows"]
    drift = [first_sentence(each.message) for each in run.warnings if each.code == "drift"]
    unsigned = [run.unsigned_cutoff.text] if run.unsigned_cutoff else []
    return render(
        "check.html",
        run=run,
        pair=pair,
        title=f"{name} against the baseline, on new rows",
        facts=[
            ("Baseline", run.current_score),
            ("Changed", run.earlier.change),
            ("Earlier", _earlier_text(run)),
            *data_facts(run.origin, run.rows, attributes),
            ("Drift", _drift_text(run)),
        ],
        alerts=[*unsigned, *(() if run.seen_rows else seen), *alerts(run.warnings)],
        caveats=[*(seen if run.seen_rows else ()), *drift[:_MOST_NAMED]],
        detectable=detectable.get(pair.by_concern[0].attribute, "") if pair else "",
        now=_comparable_lines(run),
        then=summary_lines(run.earlier.summary),
        shifts=(MODERATE_SHIFT, LARGE_SHIFT),
    )


def show_check(console: Console, run: CheckDocument) -> None:
    names = run.current_score, ALTERNATIVE
    say(console, run.earlier.change, "Changed: ")
    if run.unsigned_cutoff:
        cutoff = run.unsigned_cutoff.cutoff
        say(console, f"{cutoff:.4g}, which is not the one that was signed.", "Cut-off: ")
    say(console, _earlier_text(run), "Earlier: ")
    show_figures(console, "Held-out rows, then", names, summary_lines(run.earlier.summary))
    if pair := _pair(run):
        show_pair(console, pair)
        console.print()
        show_verdict(console, pair.verdict)
    else:
        rates = {f"  {each.attribute}: {each.group}": each.selection_rate for each in run.groups}
        lines = summary_lines(run.summary)
        show_figures(console, "New rows", names, {"Approved": lines["Approved"], **rates, **lines})
        say(console, run.text)
    say(console, _drift_text(run), "Drift: ")


def _comparable_lines(run: CheckDocument) -> dict[str, Figure]:
    """Return the new rows' summary lines, without an AUC that covers only approved rows.

    Such an AUC cannot be compared with the earlier one.
    """
    is_partial = any(each.evidence.lacks_refused_outcomes for each in run.comparisons)
    return summary_lines(replace(run.summary, auc=NO_FIGURE) if is_partial else run.summary)


def _pair(run: CheckDocument) -> ModelPair | None:
    if not run.comparisons:
        return None
    (only,) = run.comparisons
    return ModelPair(only.evidence, only.verdict, run.current_score, ALTERNATIVE, rows="new rows")


def _earlier_text(run: CheckDocument) -> str:
    """Summarise the run's held-out result, and its lowest impact ratio then and now."""
    earlier, then, now = run.earlier, run.earlier.summary, run.summary
    source = f" of {earlier.data}" if earlier.data else ""
    verdict = (
        earlier.title or HEADLINES[earlier.outcome]
        if earlier.outcome
        else "An entry of the frontier"
    )
    source += ", at the signed cut-off" if run.unsigned_cutoff else ""
    text = f"{verdict}, on {earlier.date}, from {earlier.rows:,} held-out rows{source}."
    if then is None:
        return text
    ratios = (number(each.impact_ratio.selected.value) for each in (then, now))
    return "{} The alternative's lowest impact ratio was {} then, and is {} now.".format(
        text, *ratios
    )


def _drift_text(run: CheckDocument) -> str:
    largest = [f"{each.column} ({number(each.psi)})" for each in run.drift[:_MOST_NAMED]]
    return (
        f"The score's population stability index is {number(run.score_psi)}. The columns that "
        f"moved most are {listed(largest, ROOM_FOR_NAMES)}."
    )
