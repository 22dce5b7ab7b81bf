"""What all jobs share: the observer of their progress, their answer, and its record of origin."""

import platform
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import KW_ONLY, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from rich.console import Console

from fairsift._config.options import Roles
from fairsift._config.request import Request, replay_text
from fairsift._documents.audit import ReviewOrigin
from fairsift._documents.selection import Detectable, StopReason
from fairsift._errors import Notice, with_and
from fairsift._jobs.loading import Data, file_name
from fairsift._report.terminal import View
from fairsift._search.result import Progress
from fairsift._version import __version__


class Observer:
    """Receives a job's progress, warnings and result. This base class shows none of them."""

    def __init__(self) -> None:
        self._warned: set[str] = set()

    def warn(self, notices: Iterable[Notice]) -> None:
        """Announce each notice once, so that a job can warn early of what its document holds."""
        for notice in notices:
            if notice.message not in self._warned:
                self._warned.add(notice.message)
                self.announce(notice)

    def announce(self, notice: Notice) -> None: ...

    def checked(self, detectable: Sequence[Detectable]) -> None: ...

    def watching(
        self, request: Request
    ) -> AbstractContextManager[Callable[[Progress], None] | None]:
        return nullcontext()

    def scoring(self, n_rows: int) -> AbstractContextManager[Callable[[int], None]]:
        """Yield a callback that takes the number of rows scored so far."""
        return nullcontext(lambda done: None)

    def refitting(self, n_refits: int) -> AbstractContextManager[Callable[[int], None]]:
        """Yield a callback that takes the number of refits on shuffled outcomes done so far."""
        return nullcontext(lambda done: None)

    def progress_console(self) -> AbstractContextManager[Console]:
        """Yield a console for a job that prints its own progress."""
        return nullcontext(Console(quiet=True))

    def starting(self, stage: str) -> None: ...

    def show(self, document: Any, view: View) -> None: ...

    def tell(self, text: str, label: str = "") -> None: ...


@dataclass(frozen=True, eq=False)
class Answer:
    """The result of a job's work: its document, and what `Job.run` needs to deliver it.

    `write` writes any files that are not part of a report, such as a plot. `view` replaces the
    job's own view, and `notices` replaces the document's `warnings`. The user is told the `message`
    and the path of the `page` last.
    """

    document: Any
    _: KW_ONLY
    write: Callable[[], object] | None = None
    view: View | None = None
    notices: Sequence[Notice] | None = None
    message: str = ""
    page: Path | None = None

    @property
    def warnings(self) -> Sequence[Notice]:
        return self.document.warnings if self.notices is None else self.notices

    @property
    def stopped(self) -> StopReason | None:
        return None

    def files(self) -> dict[str, str]:
        """Return the text of each file that is stored beside result.json and report.html."""
        return {}

    def hand_over(self, folder: Path | None, request: Request, observer: Observer) -> None:
        """Do any slow work that can wait until the result has been stored and shown."""


def origin_fields(
    job: str, data: Data, roles: Roles, groups: Sequence[Any], day: str, libraries: Iterable[str]
) -> dict[str, Any]:
    """Return the fields that every record of origin has. `groups` hold the job's other settings."""
    return {
        "data": file_name(data.source),
        "date": day,
        "target": roles.target or None,
        "favourable": roles.favourable or None,
        "command": data.command or replay_text(job, data.source, roles, *groups),
        "digests": data.digests,
        "versions": {"fairsift": __version__, "Python": platform.python_version()}
        | {name: version(name) for name in libraries},
    }


def review_origin(job: str, data: Data, request: Request, day: str, decisions: str) -> ReviewOrigin:
    """Record the origin of a job that fits no model. `decisions` says who counts as approved."""
    roles, rules = request.roles, [repr(rule) for rule in request.roles.where]
    groups = request.scored, request.settings.goal, request.design, request.reading
    return ReviewOrigin(
        **origin_fields(job, data, roles, groups, day, ("numpy", "scipy", "polars")),
        decisions=decisions,
        filter=f"Only rows that meet {with_and(rules)}." if rules else None,
        weight=roles.weight,
    )


def top_share(request: Request) -> str:
    end = "lowest" if request.roles.lower_is_better else "highest"
    rate = request.settings.goal.approval_rate or 0
    return f"the {100 * rate:.4g}% of rows with the {end} scores"
