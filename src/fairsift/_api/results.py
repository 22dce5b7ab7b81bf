"""The base classes of the Python results, and the way in which Python runs a job."""

from functools import cached_property
from typing import Any

from fairsift._config.request import request_from
from fairsift._documents.storage import plain
from fairsift._errors import Notice, warn
from fairsift._jobs.job import Answer, Observer
from fairsift._jobs.table import JOBS, page_of
from fairsift._report.pages import framed


class BaseResult:
    def __init__(self, document: Any) -> None:
        self._document = document

    def to_dict(self) -> dict[str, Any]:
        """Return the whole result as plain data.

        Returns
        -------
        dict
            The document that the command prints with `--json`.
        """
        return plain(self._document)


class ReportedResult(BaseResult):
    """The result of a job that has an HTML report."""

    def to_html(self) -> str:
        """Draw the report.

        Returns
        -------
        str
            One page that needs no other file.
        """
        return self._page

    def _repr_html_(self) -> str:
        return framed(self._page)

    @cached_property
    def _page(self) -> str:
        return page_of(self._document)


class Warner(Observer):
    """An observer that issues each notice as a warning about the user's own line of code."""

    def announce(self, notice: Notice) -> None:
        warn([notice])


def run_job(name: str, /, data: Any, settings: dict[str, Any], **named: Any) -> Answer:
    """Run a row of the table of jobs with a public function's arguments.

    `settings` holds the keywords that the function's signature does not name.
    """
    job = JOBS[name]
    return job.run(data, request_from(named | settings, job.takes), Warner())
