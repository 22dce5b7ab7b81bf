"""What the user sees while a study runs."""

from collections.abc import Iterator, Sequence

from rich.console import Console

from fairsift._report.terminal import say, show_warnings
from fairsift._report.terminal_progress import ProgressDisplay, duration
from fairsift._search.result import Progress
from fairsift._study.folds import FoldTask, run_fold
from fairsift._study.records import FoldRecord
from fairsift._study.work import Work

_ADVICE = "A stopped study carries on where it was."


class StudyDisplay:
    """A line for each result, and on a terminal a bar for each search."""

    def __init__(self, console: Console) -> None:
        self._console = console
        self._done = self._total = 0
        self.shown: set[str] = set()

    def announce(self, planned: Sequence[Work]) -> None:
        messages = [notice.message for work in planned for notice in work.notices]
        show_warnings(self._console, messages)
        self.shown.update(messages)
        self._total = sum(len(task.units) for work in planned for task in work.tasks)
        if not self._total:
            say(self._console, "Every result that was asked for is stored already.")

    def run_here(self, tasks: Sequence[FoldTask]) -> Iterator[FoldRecord]:
        for task in tasks:
            records = run_fold(task, self._draw)
            for unit in task.units:
                with ProgressDisplay(self._console, "Step", _ADVICE) as self._bar:
                    record = next(records)
                yield record
                self.finished(unit.pair.dataset, record)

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
