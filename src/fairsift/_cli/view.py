"""Show a job's progress, warnings and result in the terminal."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, redirect_stdout
from functools import partial
from typing import Any

from numba.core import event
from rich.console import Console

from fairsift._config.request import Request
from fairsift._documents.selection import Detectable
from fairsift._documents.storage import json_text
from fairsift._errors import Notice
from fairsift._jobs.job import Observer
from fairsift._report.terminal import View, plain_console, say
from fairsift._report.terminal_progress import ProgressDisplay


class TerminalView(Observer):
    """An observer that prints the result to standard output, and all else to standard error."""

    def __init__(self, json: bool = False) -> None:
        super().__init__()
        self._json, self._stdout = json, sys.stdout
        self.messages = plain_console(stderr=True)

    def announce(self, notice: Notice) -> None:
        if notice.code == "leak":
            say(self.messages, notice.message, "WARNING, LIKELY LEAK: ", "bold red")
        else:
            say(self.messages, notice.message, "Warning: ", "bold yellow")

    def checked(self, detectable: Sequence[Detectable]) -> None:
        for each in detectable:
            self.tell(each.text)

    @contextmanager
    def watching(self, request: Request) -> Iterator[ProgressDisplay]:
        step_name = "Generation" if "mutation_probability" in request.settings.acting() else "Step"
        self._display = ProgressDisplay(self.messages, step_name, _how_to_shorten(request))
        with announcing_compilation(self.messages), self._display:
            yield self._display

    def starting(self, stage: str) -> None:
        self._display.restart(stage)

    @contextmanager
    def refitting(self, n_refits: int) -> Iterator[Callable[[int], None]]:
        advice = "Fewer --repeats or --trees, or a larger --leaf-size, are quicker."
        display = ProgressDisplay(self.messages, "Shuffle", advice, "the test")
        with announcing_compilation(self.messages), display:
            yield partial(display.count, total=n_refits)

    @contextmanager
    def scoring(self, n_rows: int) -> Iterator[Callable[[int], None]]:
        advice = "Reasons take most of it, and --reasons 0 leaves them out."
        display = ProgressDisplay(self.messages, "Row", advice, "the scoring")
        with announcing_compilation(self.messages), display:
            yield partial(display.count, total=n_rows)

    @contextmanager
    def progress_console(self) -> Iterator[Console]:
        with announcing_compilation(self.messages):
            yield self.messages

    def show(self, document: Any, view: View) -> None:
        with redirect_stdout(self._stdout):
            if self._json:
                sys.stdout.write(json_text(document))
            else:
                view(plain_console(), document)

    def tell(self, text: str, label: str = "") -> None:
        say(self.messages, text, label)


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
    """A listener that says once that Numba is compiling, which it does only on a cache miss."""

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
