"""The page and the terminal view of `select`. What an earlier release lacked is left off."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from rich.console import Console
from rich.text import Text

from fairsift._documents.selection import (
    ColumnEffect,
    Evidence,
    SelectionDocument,
    Trials,
    settings_texts,
)
from fairsift._measures import GMEAN
from fairsift._report.account import Account
from fairsift._report.charts import scatter_chart
from fairsift._report.column_reasons import column_reasons, place_of
from fairsift._report.frontier import BAD_RATE, frontier_chart, frontier_entries
from fairsift._report.labels import listed
from fairsift._report.pages import render
from fairsift._report.pair import ModelPair, show_pair, show_verdict
from fairsift._report.sheet import ROOM_FOR_NAMES
from fairsift._report.terminal import cell, new_table, printable, say

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_LEAKS = 2


def selection_page(document: SelectionDocument) -> str:
    account, evidence, origin = Account(document), document.evidence, document.origin
    leaks = [notice.message for notice in document.warnings if notice.code == "leak"]
    frontier, name = frontier_entries(account), account.baseline_name
    outer, refit = evidence.outer, evidence.refit
    return render(
        "report.html",
        run=document,
        evidence=evidence,
        origin=origin,
        account=account,
        pair=account.pair,
        title=f"A model that predicts {listed([origin.target], 80)}"
        if origin
        else "A selection of columns",
        facts=_facts(account),
        alerts=[
            account.sensitive_input,
            *(f"Check for a leak first. {message}" for message in leaks[:_MOST_LEAKS]),
            account.stop,
        ],
        refit=refit and ModelPair(refit.holdout, document.verdict, name, "Refit", judged=False),
        outer=outer and ModelPair(outer.holdout, outer.verdict, name, "Each fold's answer"),
        frontier=frontier,
        frontier_chart=frontier_chart(frontier, document.verdict),
        search_chart=None if account.unchanged else search_chart(evidence.trials),
        reasons=column_reasons(evidence.column_effects),
        effect_charts=effect_charts,
        settings_texts=settings_texts,
    )


def _facts(account: Account) -> list[tuple[str, str | None]]:
    run, origin = account.run, account.run.origin
    groups = listed([each.attribute for each in run.evidence.detectable], ROOM_FOR_NAMES)
    approved = f" “Approved” means predicted {listed([origin.favourable], 60)}." if origin else ""
    return [
        ("Model", f"{account.model}.{approved}"),
        ("Data", f"{account.data} {origin.remark if origin else ''}".strip()),
        ("Groups", groups),
        ("Date", origin.date if origin else None),
        ("Baseline", account.baseline),
        ("Changed", account.change(room=ROOM_FOR_NAMES)),
    ]


def search_chart(trials: Trials | None) -> "Figure | None":
    if not trials or len(trials.points.gmean) < 3:
        return None
    marks = {
        "cloud": list(zip(trials.points.mean_gap, trials.points.gmean, strict=True)),
        "baseline": [(trials.baseline.mean_gap, trials.baseline.gmean)],
        "selected": [(trials.selected.mean_gap, trials.selected.gmean)],
    }
    about = "Every candidate that was tried, as accuracy against the mean group gap"
    return scatter_chart(
        "Mean gap (smaller is better)",
        f"Accuracy ({GMEAN.title}) in the search",
        marks,
        about=about,
        height=150,
    )


def effect_charts(effects: Sequence[ColumnEffect]) -> "Iterator[Figure | None]":
    named = column_reasons(effects).named
    yield scatter_chart(
        "Adds to the mean of the group gaps",
        f"Adds to accuracy ({GMEAN.title})",
        {
            "selected": [place_of(each) for each in effects if each.kept],
            "baseline": [place_of(each) for each in effects if not each.kept],
        },
        labels=[(place_of(each), str(n)) for n, (each, _) in enumerate(named, start=1)],
        rules=(0, 0),
        about="What each column adds to accuracy, against what it adds to the mean group gap",
        height=170,
    )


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
    headings = [name for name in entries[0].figures if name != BAD_RATE]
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
