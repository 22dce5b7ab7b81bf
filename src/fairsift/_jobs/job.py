"""What every job shares: its answer, the record of its origin, and how it reaches the user."""

import platform
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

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
    """Keeps a user informed. This one says nothing."""

    def __init__(self) -> None:
        self._warned: set[str] = set()

    def warn(self, notices: Iterable[Notice]) -> None:
        """Of each thing once, so a job may warn early of what its document will hold too."""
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
        """What it gives is told how many rows are done."""
        return nullcontext(lambda done: None)

    def starting(self, stage: str) -> None: ...

    def show(self, document: Any, view: View) -> None: ...

    def tell(self, text: str, label: str = "") -> None: ...


@dataclass(frozen=True, eq=False)
class Answer:
    """What a job found. A job that has more to give than its document adds to this."""

    document: Any

    @property
    def stopped(self) -> StopReason | None:
        return None

    def files(self) -> dict[str, str]:
        """By name, those that go in the folder beside the result and its page."""
        return {}

    def hand_over(self, folder: Path | None, request: Request, observer: Observer) -> None:
        """Whatever follows once the result is shown, and is safe in `folder`."""


def deliver(
    document: Any,
    save: Callable[[], Path | None],
    view: View,
    notices: Iterable[Notice],
    observer: Observer,
) -> Path | None:
    """Save, then show, then warn. Gives the place that was saved to."""
    try:
        return save()
    finally:
        # Neither a full disk nor a closed pipe may cost the user the other copy.
        observer.show(document, view)
        observer.warn(notices)


def origin_fields(
    job: str, data: Data, roles: Roles, groups: Sequence[Any], day: str, libraries: Iterable[str]
) -> dict[str, Any]:
    """What every record of origin has. `groups` are the job's other settings."""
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
    """For a job that fits no model. `decisions` says in a sentence who counts as approved."""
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
