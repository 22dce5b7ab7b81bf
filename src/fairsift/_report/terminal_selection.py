"""The result of `select` as terminal text. It ends with the verdict, which so stays in view."""

from rich.console import Console
from rich.text import Text

from fairsift._documents.selection import Evidence, SelectionDocument
from fairsift._report.account import Account
from fairsift._report.frontier import frontier_entries
from fairsift._report.terminal import cell, new_table, printable, say
from fairsift._report.terminal_pair import show_pair, show_verdict


def show_selection(console: Console, document: SelectionDocument) -> None:
    account = Account(document)
    for alert in filter(None, (account.sensitive_input, account.stop)):
        say(console, label=alert, style="bold yellow")
    say(console, f"{account.model}.", "Model: ")
    say(console, account.baseline, "Baseline: ")
    say(console, account.change(), "Changed: ")
    for label, names in ("Kept", document.selected), ("Not candidates", document.excluded):
        if names:
            say(console, ", ".join(names), f"{label} ({len(names)}): ")
    say(console, account.data, "Data: ")
    say(console, f"{document.evaluations:,} candidates, with seed {document.seed}.", "Search: ")
    if pair := account.pair:
        console.print()
        show_pair(console, pair)
    _show_frontier(console, account)
    _show_repeats(console, document.evidence)
    console.print()
    for caveat in account.caveats:
        say(console, caveat, "Note: ")
    show_verdict(console, document.verdict)


def _show_frontier(console: Console, account: Account) -> None:
    if not (entries := [e for e in frontier_entries(account, room=40) if e.mark == "other"]):
        return
    console.print()
    advice = "other models, with no verdict. Save one with --save-model FILE --alternative N."
    say(console, advice, "Frontier: ")
    headings = list(entries[0].figures)[:3]
    table = new_table(["N", "changed"], headings)
    for each in entries:
        values = (cell(each.figures[name].value) for name in headings)
        table.add_row(each.name, Text(printable(each.change)), *values)
    console.print(table)


def _show_repeats(console: Console, evidence: Evidence) -> None:
    if outer := evidence.outer:
        console.print()
        show_verdict(console, outer.verdict, f"Over {outer.folds} outer folds: ")
        chosen = sorted(outer.times_chosen.items(), key=lambda entry: -entry[1])
        say(console, ", ".join(f"{name} {n}" for name, n in chosen if n), "Times chosen: ")
    if placebo := evidence.placebo:
        console.print()
        say(
            console,
            f"against {len(placebo.shuffled)} searches on shuffled groups, the gain has p = "
            f"{placebo.search_p_value:.2f} on the search's folds, and p = "
            f"{placebo.holdout_p_value:.2f} on the held-out rows.",
            "Placebo: ",
        )
