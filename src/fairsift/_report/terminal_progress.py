"""The progress display for a search or other long work."""

import math
from time import monotonic
from typing import Self

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from fairsift._measures import MEASURES
from fairsift._report.labels import duration
from fairsift._report.terminal import cell, say
from fairsift._search.result import Progress

# If more time than this is estimated to remain, the user is told how to shorten the work.
LONG_SEARCH_SECONDS = 60

# `count` estimates the time left only after this many steps.
_STEPS_FOR_A_PACE = 8
_REDRAW_SECONDS = 0.25


class ProgressDisplay:
    """A progress callback and context manager that draws a bar if the output is a terminal.

    If the work will take long, it says so once, even when the output is piped.
    """

    def __init__(
        self, console: Console, step_name: str, how_to_shorten: str, work: str = "the search"
    ) -> None:
        self._console, self._work = console, work
        self._first_count: tuple[int, float] | None = None
        self._step_name = step_name
        self._how_to_shorten = how_to_shorten
        self._announced = False
        self._drawn_at = -math.inf
        self._live = None
        self._stage = ""
        if console.file.isatty() and console.is_interactive:
            self._live = Live(
                Text("Preparing"),
                console=console,
                auto_refresh=False,
                transient=True,
                redirect_stdout=False,
            )

    def __enter__(self) -> Self:
        if self._live:
            self._live.start(refresh=True)
        return self

    def __exit__(self, *exception: object) -> None:
        if self._live:
            self._live.stop()

    def restart(self, stage: str) -> None:
        """Start a new named stage, for work that follows the first search."""
        self._stage, self._drawn_at = f"{stage}: ", -math.inf
        if self._live:
            self._live.update(Text(stage), refresh=True)

    def count(self, done: int, total: int) -> None:
        """Report progress in work of equal steps, and estimate the time left.

        The pace is timed from the first call, so that start-up time does not affect it.
        """
        self._first_count = self._first_count or (done, monotonic())
        first, began = self._first_count
        seconds, left = monotonic() - began, None
        if done - first >= _STEPS_FOR_A_PACE:
            left = seconds / (done - first) * (total - done)
        self(Progress(done, total, done, (), None, seconds, left))

    def __call__(self, progress: Progress) -> None:
        left = progress.seconds_left
        if not self._announced and left is not None and left > LONG_SEARCH_SECONDS:
            self._announced = True
            say(
                self._console,
                f"At this pace {self._work} needs about {duration(left)}. {self._how_to_shorten}",
            )
        if (
            self._live
            and progress.evaluations
            and progress.seconds >= self._drawn_at + _REDRAW_SECONDS
        ):
            self._drawn_at = progress.seconds
            self._live.update(self._picture(progress), refresh=True)

    def _picture(self, progress: Progress) -> Group:
        left = "" if progress.seconds_left is None else f", {duration(progress.seconds_left)} left"
        line = Table.grid(padding=(0, 1))
        line.add_row(
            f"{self._stage}{self._step_name} {progress.step}/{progress.most_steps}",
            ProgressBar(progress.most_steps, progress.step, width=24),
            f"{progress.evaluations:,} scored{left}",
        )
        if progress.scores is None or math.isnan(progress.scores.gmean):
            return Group(line)
        scores = "  ".join(
            f"{each.short} {cell(getattr(progress.scores, key))}" for key, each in MEASURES.items()
        )
        return Group(line, Text(f"Best: {scores}", "dim"))
