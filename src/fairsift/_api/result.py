"""What a run gives a Python caller, and what it writes to its folder."""

from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any

from fairsift._data.files.write import write_atomically, write_csv
from fairsift._data.roles import Roles
from fairsift._documents.plain import REPORT_NAME, RESULT_NAME, SUBSETS_NAME, json_text
from fairsift._errors import Notice
from fairsift._evaluation.documents import selection_document
from fairsift._evaluation.selection import Selection
from fairsift._evaluation.trials import CSV_HEADER, csv_rows
from fairsift._report.report import Origin, report_page


class Result:
    """The answer of `fairsift.select`, with its evidence. In a notebook it shows the report."""

    def __init__(
        self, selection: Selection, roles: Roles, origin: Origin, earlier: tuple[Notice, ...]
    ) -> None:
        self._selection = selection
        self._roles = roles
        self._origin = origin
        self._earlier = earlier

    @property
    def selected(self) -> list[str]:
        """The kept columns, in the table's order."""
        return list(self._selection.search.selected)

    @property
    def dropped(self) -> list[str]:
        """The candidates that were not kept."""
        return list(self._selection.search.dropped)

    @property
    def outcome(self) -> str:
        """The verdict: "improved", "trade_off", "no_reliable_change" or "worse"."""
        return self._selection.verdict.outcome

    @property
    def text(self) -> str:
        """The verdict as a sentence."""
        return self._selection.verdict.text

    def to_dict(self) -> dict[str, Any]:
        """Everything, as the document that `fairsift select --json` prints."""
        return selection_document(self._selection, self._earlier)

    def to_html(self) -> str:
        """The report: one page that needs no other file."""
        return self._page

    def __repr__(self) -> str:
        return f"<fairsift.Result: kept {self.selected!r}. {self.text}>"

    def _repr_html_(self) -> str:
        # A frame keeps the report's styles and the notebook's apart.
        return (
            '<iframe title="fairsift report" style="width: 100%; height: 800px; border: 0" '
            f'srcdoc="{escape(self._page)}"></iframe>'
        )

    @cached_property
    def _page(self) -> str:
        return report_page(self._selection, self._roles, self._origin, self._earlier)


def save(result: Result, folder: Path) -> None:
    write_atomically(folder / RESULT_NAME, json_text(result.to_dict()))
    write_atomically(folder / REPORT_NAME, result.to_html())
    write_csv(folder / SUBSETS_NAME, CSV_HEADER, csv_rows(result._selection.search))
