"""The page and the terminal view of `select --amount`."""

from dataclasses import dataclass

from rich.console import Console

from fairsift._documents.amount_runs import AmountSelectionDocument
from fairsift._documents.selection import settings_texts
from fairsift._report.account import Account
from fairsift._report.amount_pair import AmountPair, show_amount_pair
from fairsift._report.amount_wording import amounts_text
from fairsift._report.labels import listed
from fairsift._report.pages import render
from fairsift._report.pair import show_verdict
from fairsift._report.sheet import ROOM_FOR_NAMES
from fairsift._report.terminal import cell, say


@dataclass(frozen=True)
class AmountAccount(Account):
    """Describes a selection of a model of amounts in words."""

    run: AmountSelectionDocument

    @property
    def is_refit(self) -> bool:
        return any(notice.code == "refitted" for notice in self.run.warnings)

    @property
    def baseline_name(self) -> str:
        return "Refit" if self.is_refit else super().baseline_name

    @property
    def baseline(self) -> str:
        return "A refit of the model that was given." if self.is_refit else super().baseline

    @property
    def amount_pair(self) -> AmountPair | None:
        """The held-out comparison of the two models, or None if the run has none."""
        if (compared := self.run.evidence.holdout) is None:
            return None
        selected = self.baseline_name if self.unchanged else "Alternative"
        return AmountPair(compared, self.run.verdict, self.baseline_name, selected, self.unchanged)

    @property
    def meaning(self) -> str:
        """Sentences on which way is favourable, and on any exposure."""
        compared = self.run.evidence.holdout
        return amounts_text(compared.lower_is_better, compared.exposure) if compared else ""

    @property
    def caveats(self) -> list[str]:
        compared = self.run.evidence.holdout
        caveats = []
        if compared and compared.rows_without_outcome:
            caveats.append("Accuracy is known only for the rows that have an outcome.")
        if compared and any(table.estimated for table in compared.attributes):
            caveats.append("Groups are estimated, so the true gaps may be wider.")
        return caveats


def amount_selection_page(run: AmountSelectionDocument) -> str:
    assert run.origin is not None
    account = AmountAccount(run)
    pair = account.amount_pair
    groups = [table.attribute for table in pair.by_concern] if pair else []
    return render(
        "amount_report.html",
        run=run,
        evidence=run.evidence,
        origin=run.origin,
        account=account,
        pair=pair,
        title=f"A model that predicts {listed([run.origin.target], 80)}",
        facts=[
            ("Model", f"{account.model}. {account.meaning}"),
            ("Data", account.data),
            ("Groups", listed(groups, ROOM_FOR_NAMES) if groups else None),
            ("Date", run.origin.date),
            ("Baseline", account.baseline),
            (
                "Changed",
                None if account.is_change_summarised else account.change(room=ROOM_FOR_NAMES),
            ),
        ],
        alerts=account.alerts,
        settings_texts=settings_texts,
    )


def show_amount_selection(console: Console, run: AmountSelectionDocument) -> None:
    account = AmountAccount(run)
    account.show(console)
    if pair := account.amount_pair:
        show_amount_pair(console, pair)
    if run.evidence.frontier:
        say(console, "other models, with no verdict. Take one with --alternative N.", "Frontier: ")
    for number, entry in enumerate(run.evidence.frontier):
        gap, explained = (
            cell(entry.holdout.selected[k]) for k in ("standardised_gap", "explained")
        )
        change = account.change(entry.model, 40)
        say(console, f"Gap {gap}, explained {explained}. {change}", f"  {number}  ")
    console.print()
    for caveat in account.caveats:
        say(console, caveat, "Note: ")
    show_verdict(console, run.verdict, with_notes=False)
