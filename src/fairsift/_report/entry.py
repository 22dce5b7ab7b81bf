"""The page and the terminal view of one entry of a selection's frontier."""

from rich.console import Console

from fairsift._documents.selection import SelectionDocument, settings_texts
from fairsift._report.account import Account
from fairsift._report.labels import counted, listed
from fairsift._report.pages import render
from fairsift._report.sheet import ROOM_FOR_NAMES
from fairsift._report.summaries import show_figures, summary_lines
from fairsift._report.terminal import say


def entry_page(run: SelectionDocument, position: int) -> str:
    account, entry, held_out = Account(run), run.evidence.frontier[position], run.evidence.holdout
    model, name = entry.model, f"Alternative {position}"
    cutoff = "By its own rule." if model.cutoff is None else f"Above {model.cutoff:.6g}."
    caveats = [_no_verdict(run, position), account.stop]
    if model.sensitive:
        caveats.append(f"This model is given the sensitive {listed(model.sensitive)}.")
    if model.training_weights:
        caveats.append("Groups were used in training, to weight the rows.")
    answer = summary_lines(held_out.summary if held_out else None)
    return render(
        "entry.html",
        run=run,
        model=model,
        name=name,
        baseline=account.baseline_name,
        facts=[
            ("Model", f"{account.learner}, on {counted(len(model.columns), 'column')}."),
            ("Changed", account.change(model, ROOM_FOR_NAMES)),
            ("Approves", cutoff),
            ("Baseline", account.baseline),
            ("Data", account.data),
            ("Date", run.origin.date if run.origin else ""),
        ],
        caveats=[each for each in caveats if each],
        columns=[(name, summary_lines(entry.figures)), ("The answer", answer)],
        change=account.change(model),
        settings=settings_texts(model.settings),
    )


def show_entry(console: Console, run: SelectionDocument, position: int) -> None:
    account, entry = Account(run), run.evidence.frontier[position]
    names = account.baseline_name, f"Alternative {position}"
    say(console, account.change(entry.model), f"{names[1]}: ")
    show_figures(console, "Held-out rows", names, summary_lines(entry.figures))
    say(console, _no_verdict(run, position))


def _no_verdict(run: SelectionDocument, position: int) -> str:
    """Explain why a frontier entry has no verdict, and how to get one."""
    return (
        "This model is not the search's answer, and has no verdict. Its intervals hold for the "
        f"frontier's {counted(len(run.evidence.frontier), 'model')} at once. To judge it, check "
        f"alternative {position} on new rows."
    )
