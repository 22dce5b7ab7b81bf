"""The page and the terminal view of `check`."""

from dataclasses import replace
from typing import Any

from rich.console import Console

from fairsift._documents.amount_runs import AmountCheckDocument
from fairsift._documents.figures import HEADLINES, NO_FIGURE, Comparison, Figure, Summary
from fairsift._documents.production import LARGE_SHIFT, MODERATE_SHIFT, CheckDocument
from fairsift._report.amount_pair import AmountPair, amount_summary_lines, show_amount_pair
from fairsift._report.labels import listed, number
from fairsift._report.pages import render
from fairsift._report.pair import ModelPair, show_pair, show_verdict
from fairsift._report.sheet import ROOM_FOR_NAMES, alerts, amount_facts, data_facts, first_sentence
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


def check_page(run: CheckDocument | AmountCheckDocument) -> str:
    name = "The alternative" if run.alternative is None else f"Alternative {run.alternative}"
    seen = [each.message for each in run.warnings if each.code == "seen_rows"]
    drift = [first_sentence(each.message) for each in run.warnings if each.code == "drift"]
    warned = [*(() if run.seen_rows else seen), *alerts(run.warnings)]
    own: dict[str, Any]
    if isinstance(run, AmountCheckDocument):
        amounts, template = _amount_pair(run), "amount_check.html"
        facts = amount_facts(run.origin, run.rows, [each.attribute for each in amounts.by_concern])
        then = amount_summary_lines(run.earlier.summary)
        own = {"pair": amounts, "now": amount_summary_lines(run.summary), "then": then}
    else:
        pair, template = _pair(run), "check.html"
        facts = data_facts(run.origin, run.rows, [*dict.fromkeys(g.attribute for g in run.groups)])
        warned = [run.unsigned_cutoff.text, *warned] if run.unsigned_cutoff else warned
        detectable = {each.attribute: each.said_of("rows") for each in run.detectable}
        own = {
            "pair": pair,
            "detectable": detectable.get(pair.by_concern[0].attribute, "") if pair else "",
            "now": _comparable_lines(run),
            "then": summary_lines(run.earlier.summary),
        }
    return render(
        template,
        run=run,
        title=f"{name} against the baseline, on new rows",
        facts=[
            ("Baseline", run.current_score),
            ("Changed", run.earlier.change),
            ("Earlier", _earlier_text(run)),
            *facts,
            ("Drift", _drift_text(run)),
        ],
        alerts=warned,
        caveats=[*(seen if run.seen_rows else ()), *drift[:_MOST_NAMED]],
        shifts=(MODERATE_SHIFT, LARGE_SHIFT),
        **own,
    )


def show_check(console: Console, run: CheckDocument | AmountCheckDocument) -> None:
    names = run.current_score, ALTERNATIVE
    say(console, run.earlier.change, "Changed: ")
    if isinstance(run, AmountCheckDocument):
        say(console, _earlier_text(run), "Earlier: ")
        say(console, _drift_text(run), "Drift: ")
        show_amount_pair(console, _amount_pair(run))
        console.print()
        show_verdict(console, run.comparisons[0].verdict)
        return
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


def _amount_pair(run: AmountCheckDocument) -> AmountPair:
    (only,) = run.comparisons
    return AmountPair(only.evidence, only.verdict, run.current_score, ALTERNATIVE, rows="new rows")


def _earlier_text(run: CheckDocument | AmountCheckDocument) -> str:
    """Summarise the run's held-out result, and its disparity then and now."""
    earlier, then, now = run.earlier, run.earlier.summary, run.summary
    source = f" of {earlier.data}" if earlier.data else ""
    verdict = (
        earlier.title or HEADLINES[earlier.outcome]
        if earlier.outcome
        else "An entry of the frontier"
    )
    name, key = "standardised gap", "standardised_gap"
    if isinstance(run, CheckDocument):
        name, key = "lowest impact ratio", "impact_ratio"
        source += ", at the signed cut-off" if run.unsigned_cutoff else ""
    text = f"{verdict}, on {earlier.date}, from {earlier.rows:,} held-out rows{source}."
    if then is None:
        return text
    before, after = (number(getattr(each, key).selected.value) for each in (then, now))
    return f"{text} The alternative's {name} was {before} then, and is {after} now."


def _drift_text(run: CheckDocument | AmountCheckDocument) -> str:
    largest = [f"{each.column} ({number(each.psi)})" for each in run.drift[:_MOST_NAMED]]
    return (
        f"The score's population stability index is {number(run.score_psi)}. The columns that "
        f"moved most are {listed(largest, ROOM_FOR_NAMES)}."
    )
