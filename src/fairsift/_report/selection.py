"""The page and the terminal view of `select`. Parts that a stored run lacks are left out."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from rich.console import Console

from fairsift._documents.amount_runs import AmountSelectionDocument
from fairsift._documents.explanation import TradeOff
from fairsift._documents.selection import (
    ColumnEffect,
    Evidence,
    SelectionDocument,
    TradeOffs,
    Trials,
    settings_texts,
)
from fairsift._report.account import Account
from fairsift._report.amount_selection import amount_selection_page, show_amount_selection
from fairsift._report.charts import scatter_chart
from fairsift._report.column_reasons import column_reasons, place_of
from fairsift._report.explanation import Explanation
from fairsift._report.frontier import (
    BAD_RATE,
    Axes,
    ablation_entries,
    estimated_frontier_text,
    frontier_chart,
    frontier_entries,
)
from fairsift._report.labels import listed
from fairsift._report.pages import render
from fairsift._report.pair import ModelPair, show_pair, show_verdict
from fairsift._report.sheet import ROOM_FOR_NAMES
from fairsift._report.terminal import cell, say

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def selection_page(document: SelectionDocument) -> str:
    if isinstance(document, AmountSelectionDocument):
        return amount_selection_page(document)
    account, evidence, origin = Account(document), document.evidence, document.origin
    frontier, name = frontier_entries(account), account.baseline_name
    outer, refit, axes = evidence.outer, evidence.refit, Axes.of(document.verdict)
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
        alerts=account.alerts,
        refit=refit and ModelPair(refit.holdout, document.verdict, name, "Refit", judged=False),
        outer=outer and ModelPair(outer.holdout, outer.verdict, name, "Each fold's answer"),
        axes=axes,
        explained=Explanation(account),
        frontier=frontier,
        frontier_chart=frontier_chart(frontier, evidence.reach, axes),
        reach=estimated_frontier_text(account),
        steps=ablation_entries(account),
        search_chart=None if account.unchanged else search_chart(evidence.trials, axes),
        reasons=column_reasons(evidence.column_effects),
        effect_chart=partial(effect_chart, evidence.column_effects, axes),
        settings_texts=settings_texts,
    )


def _facts(account: Account) -> list[tuple[str, str | None]]:
    """Return the labelled lines at the top of the first sheet."""
    run, origin = account.run, account.run.origin
    groups = listed([each.attribute for each in run.evidence.detectable], ROOM_FOR_NAMES)
    approved = (
        f" “Approved” means predicted {listed([origin.favourable or ''], 60)}." if origin else ""
    )
    return [
        ("Model", f"{account.model}.{approved}"),
        ("Data", f"{account.data} {origin.remark if origin else ''}".strip()),
        ("Groups", groups),
        ("Date", origin.date if origin else None),
        ("Baseline", account.baseline),
        ("Changed", None if account.is_change_summarised else account.change(room=ROOM_FOR_NAMES)),
    ]


def search_chart(trials: Trials | None, axes: Axes) -> "Figure | None":
    """Plot the accuracy and disparity of each candidate that the search scored."""
    if not trials or len(trials.points.gmean) < 3:
        return None
    # Without `by_goal`, as in older documents, only G-mean and the mean gap can be plotted.
    if (found := trials.by_goal) is None:
        selected, baseline = (
            TradeOff(each.gmean, each.mean_gap) for each in (trials.selected, trials.baseline)
        )
        points = tuple(map(TradeOff, trials.points.gmean, trials.points.mean_gap))
        found, axes = TradeOffs(selected, baseline, points), Axes()
    marks = {
        "cloud": [axes.place(each) for each in found.points],
        "baseline": [axes.place(found.baseline)],
        "selected": [axes.place(found.selected)],
    }
    about = f"Every candidate that was tried, as accuracy against the {axes.disparity.lower()}"
    return scatter_chart(
        axes.across, f"{axes.upward} in the search", marks, about=about, height=150
    )


def effect_chart(effects: Sequence[ColumnEffect], axes: Axes) -> "Figure | None":
    """Plot what each column adds to accuracy against what it adds to the disparity."""
    named, (first, *_) = column_reasons(effects).named, effects
    across = f"Adds to the {Axes().disparity.lower()}"
    if first.ratio_gap:
        across = f"Takes from the {axes.disparity.lower()}"
    return scatter_chart(
        across,
        f"Adds to {axes.accuracy if first.auc else Axes().accuracy}",
        {
            "selected": [place_of(each) for each in effects if each.kept],
            "baseline": [place_of(each) for each in effects if not each.kept],
        },
        labels=[(place_of(each), str(n)) for n, (each, _) in enumerate(named, start=1)],
        rules=(0, 0),
        about="What each column adds to accuracy, against what it adds to the disparity",
        height=170,
    )


def show_selection(console: Console, document: SelectionDocument) -> None:
    if isinstance(document, AmountSelectionDocument):
        show_amount_selection(console, document)
        return
    account = Account(document)
    account.show(console)
    if pair := account.pair:
        console.print()
        show_pair(console, pair)
    _show_frontier(console, account)
    _show_repeats(console, document.evidence)
    console.print()
    for caveat in account.caveats:
        say(console, caveat, "Note: ")
    show_verdict(console, document.verdict, with_notes=False)


def _show_frontier(console: Console, account: Account) -> None:
    if not (entries := [e for e in frontier_entries(account, room=40) if e.mark == "other"]):
        return
    say(console, "other models, with no verdict. Take one with --alternative N.", "Frontier: ")
    for each in entries:
        figures = (
            f"{name} {cell(x.value)}" for name, x in each.figures.items() if name != BAD_RATE
        )
        say(console, f"{', '.join(figures)}. {each.change}", f"  {each.name}  ")


def _show_repeats(console: Console, evidence: Evidence) -> None:
    """Print the results of the outer folds and of the placebo searches, if there were any."""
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
