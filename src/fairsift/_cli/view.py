"""What a search shows while it runs, and when it ends."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, redirect_stdout
from pathlib import Path

from numba.core import event
from rich.console import Console

from fairsift._documents.selection import Detectable, SelectionDocument
from fairsift._documents.storage import REPORT_NAME
from fairsift._errors import Notice
from fairsift._jobs.select import Observer, Request
from fairsift._report.terminal import plain_console, present, say, show_notices
from fairsift._report.terminal_progress import ProgressDisplay
from fairsift._report.terminal_selection import show_selection
from fairsift._search.result import SearchResult


class TerminalView(Observer):
    """The result goes to standard output, and all else to standard error."""

    def __init__(self, json: bool = False) -> None:
        self._json, self._stdout = json, sys.stdout
        self._messages = plain_console(stderr=True)

    def warn(self, notices: Sequence[Notice]) -> None:
        show_notices(self._messages, notices)

    def checked(self, detectable: Sequence[Detectable]) -> None:
        for each in detectable:
            say(self._messages, each.text)

    @contextmanager
    def watching(self, request: Request) -> Iterator[ProgressDisplay]:
        step_name = "Generation" if "mutation_probability" in request.settings.acting() else "Step"
        self._display = ProgressDisplay(self._messages, step_name, _how_to_shorten(request))
        with announcing_compilation(self._messages), self._display:
            yield self._display

    def starting(self, stage: str) -> None:
        self._display.restart(stage)

    def show(self, document: SelectionDocument) -> None:
        with redirect_stdout(self._stdout):
            present(document, show_selection, self._json)

    def saved(self, folder: Path, found: SearchResult) -> None:
        reused = f" {found.reused:,} scores came from its log." if found.reused else ""
        carry_on = " Run the same command to carry on." if found.stopped else ""
        say(self._messages, f"Saved in {folder}.{reused}{carry_on}")
        self.drawn(folder / REPORT_NAME)

    def saved_model(self, path: Path) -> None:
        caveat = (
            "It is a pickle: load it only if you trust its source, with the same package versions."
        )
        say(self._messages, f"Saved the model as {path}. {caveat}")

    def drawn(self, page: Path) -> None:
        say(self._messages, str(page), "Report: ")


def _how_to_shorten(request: Request) -> str:
    acting = request.settings.acting()
    sizes = "--generations or --population" if "generations" in acting else "--max-features"
    advice = f"To shorten it, lower {sizes}, or set --time-limit."
    if "mutation_probability" in acting:
        advice += " The default strategy scores about a tenth as many subsets."
    if "n_trees" in acting:
        advice += " Fewer --trees or a larger --leaf-size make each subset quicker."
    if request.execution.out is None:
        advice += " With --out DIR, a stopped run can carry on."
    return advice


class _Announcer(event.Listener):
    """Numba sends this event only for a kernel that its cache lacks."""

    def __init__(self, console: Console) -> None:
        self._console = console
        self._announced = False

    def on_start(self, compiling: event.Event) -> None:
        if self._announced:
            return
        self._announced = True
        if compiling.data["dispatcher"].stats.cache_path is None:
            advice = "To do so only once, set NUMBA_CACHE_DIR to a writable place."
        else:
            advice = "This is done once, and later runs start at once."
        say(self._console, f"Compiling the forest. {advice}")

    def on_end(self, compiling: event.Event) -> None:
        pass


def announcing_compilation(console: Console) -> AbstractContextManager[object]:
    return event.install_listener("numba:compile", _Announcer(console))
