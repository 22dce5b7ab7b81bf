"""What the user sees while a study runs."""

from collections.abc import Callable, Iterable, Sequence

from rich.console import Console

from fairsift._errors import Notice
from fairsift._report.terminal import say
from fairsift._report.terminal_progress import ProgressDisplay, duration
from fairsift._search.result import Progress
from fairsift._study.folds import run_fold
from fairsift._study.records import FoldRecord
from fairsift._study.work import Work, pool, store

_ADVICE = "A stopped study carries on where it was."


class StudyDisplay:
    """A line for each result, and on a terminal a bar for each search."""

    def __init__(self, console: Console, warn: Callable[[Iterable[Notice]], None]) -> None:
        self._console, self._warn = console, warn
        self._done = self._total = 0

    def announce(self, planned: Sequence[Work]) -> None:
        self._warn(notice for work in planned for notice in work.notices)
        self._total = sum(len(task.units) for work in planned for task in work.tasks)
        if not self._total:
            say(self._console, "Every result that was asked for is stored already.")

    def carry_out(self, planned: Sequence[Work]) -> None:
        """On this machine."""
        for work in planned:
            for task in work.tasks:
                records = run_fold(task, self._draw)
                for _ in task.units:
                    with ProgressDisplay(self._console, "Step", _ADVICE) as self._bar:
                        record = next(records)
                    store(work, record)
                    self.finished(work.results.dataset, record)
            pool(work.results, work.pairs)

    def finished(self, dataset: str, record: FoldRecord) -> None:
        self._done += 1
        line, found = f"{dataset}, {record.attribute}, fold {record.fold}, {record.method}", ""
        if (selection := record.selection).columns:
            found = (
                f": {len(selection.columns)} of {selection.candidates} columns, "
                f"{duration(selection.seconds)}"
            )
        say(self._console, line + found, f"[{self._done}/{self._total}] ", "dim")

    def _draw(self, progress: Progress) -> None:
        self._bar(progress)
