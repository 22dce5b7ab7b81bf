"""`fairsift.select`, its result, and results that were stored."""

import os
import warnings
from collections.abc import Sequence
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any

from fairsift._config.declaration import build_all
from fairsift._config.options import Design, Execution, ReadOptions, Roles
from fairsift._config.settings import Settings
from fairsift._data.table.labels import label_text
from fairsift._documents.selection import SelectionDocument
from fairsift._documents.storage import plain, read_result
from fairsift._errors import FairsiftWarning, Notice
from fairsift._report.selection import report_page
from fairsift._workflow import select as workflow


class Result:
    """The answer of `fairsift.select`, with its evidence. In a notebook it shows the report.

    Examples
    --------
    >>> result = fairsift.select(loans, **roles, generations=2, seed=0)
    >>> sorted(result.selected + result.dropped) == sorted(X.columns)
    True
    """

    def __init__(self, document: SelectionDocument) -> None:
        self._document = document

    @property
    def selected(self) -> list[str]:
        """The kept columns, in the table's order."""
        return list(self._document.selected)

    @property
    def dropped(self) -> list[str]:
        """The candidates that were not kept."""
        return list(self._document.dropped)

    @property
    def outcome(self) -> str:
        """The verdict: "improved", "trade_off", "no_reliable_change" or "worse"."""
        return self._document.verdict.outcome

    @property
    def text(self) -> str:
        """The verdict in words."""
        return self._document.verdict.text

    def to_dict(self) -> dict[str, Any]:
        """Give everything.

        Returns
        -------
        dict
            The document that `fairsift select --json` prints.
        """
        return plain(self._document)

    def to_html(self) -> str:
        """Draw the report.

        Returns
        -------
        str
            One page that needs no other file.
        """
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
        return report_page(self._document)


def select(
    data: Any,
    *,
    target: str,
    favourable: Any,
    sensitive: str | Sequence[str],
    exclude: str | Sequence[str] = (),
    require: str | Sequence[str] = (),
    max_features: int | None = None,
    keep_sensitive: bool = False,
    weight: str | None = None,
    person: str | None = None,
    test: Any = None,
    holdout: float | None = None,
    outer_folds: int | None = None,
    placebos: int = 0,
    out: str | os.PathLike[str] | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    client: Any = None,
    time_limit: float | None = None,
    **settings: Any,
) -> Result:
    """Search for a model with smaller gaps, and judge it on rows that the search never saw.

    Parameters
    ----------
    data : frame or path
        A pandas or Polars frame, or a file.
    target : str
        The column of outcomes.
    favourable : label or str
        The outcome that a person would want, or a rule such as ">=10".
    sensitive : str or list of str
        Columns of groups ("race"), or rules that pick a protected group ("age<=25").
    **settings
        Each other keyword does what the flag of that name does for `fairsift select`, and the
        names under "settings" in a result work too. `test` may be a frame, `learner` a
        scikit-learn classifier, and `client` a Dask client or a scheduler's address.

    Returns
    -------
    Result

    Examples
    --------
    >>> result = fairsift.select(
    ...     loans, target="repaid", favourable="yes", sensitive="group", generations=2, seed=0
    ... )
    >>> result.to_dict()["rows"]
    {'search': 700, 'holdout': 300}
    """
    given = {name: value for name, value in locals().items() if name not in ("data", "settings")}
    given["favourable"] = label_text(favourable)
    groups = build_all((Roles, Settings, Design, Execution, ReadOptions), given | settings)
    return Result(workflow.select(data, workflow.Request(*groups), _Warning()))


def load_result(folder: str | os.PathLike[str]) -> Result:
    """Open the result that any release of fairsift stored. It needs only `result.json`.

    Parameters
    ----------
    folder : path
        The folder that was given as `out`, or the file in it.

    Returns
    -------
    Result

    Examples
    --------
    >>> stored = fairsift.select(loans, **roles, generations=2, seed=0, out="run")
    >>> fairsift.load_result("run").to_dict() == stored.to_dict()
    True
    """
    return Result(read_result(Path(folder)))


class _Warning(workflow.Observer):
    def warn(self, notices: Sequence[Notice]) -> None:
        for notice in notices:
            warnings.warn(notice.message, FairsiftWarning, stacklevel=4)
