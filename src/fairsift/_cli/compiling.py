"""Saying why a first run is slow."""

from contextlib import AbstractContextManager

from numba.core import event
from rich.console import Console

from fairsift._report.terminal import say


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
