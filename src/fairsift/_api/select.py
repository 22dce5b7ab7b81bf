"""`fairsift.select`, its result, and results that were stored."""

import os
import warnings
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from fairsift._api.review import Review
from fairsift._config.declaration import build_all
from fairsift._config.options import Design, Execution, ReadOptions, Roles
from fairsift._config.settings import Settings
from fairsift._data.raw import frame_library
from fairsift._documents.selection import SelectionDocument
from fairsift._documents.storage import HOLDOUT_NAME, plain, read_document
from fairsift._errors import FairsiftWarning, InputError, Notice
from fairsift._io.table.frames import with_tuples_as_names
from fairsift._io.table.labels import label_text
from fairsift._jobs import select as workflow
from fairsift._report.pages import framed
from fairsift._report.selection import report_page
from fairsift._validation.rows import read_holdout_rows


class Result:
    """The answer of `fairsift.select`, with its evidence. In a notebook it shows the report.

    Examples
    --------
    >>> result = fairsift.select(loans, **roles, generations=2, seed=0)
    >>> sorted(result.selected + result.dropped) == sorted(X.columns)
    True
    """

    def __init__(self, selection: workflow.Selection, as_polars: bool = False) -> None:
        self._selection, self._document, self._as_polars = selection, selection.document, as_polars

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

    @cached_property
    def model(self) -> Any:
        """The model that the report is about, as a fitted scikit-learn classifier.

        Its `predict` and `predict_proba` take a raw frame that has the kept columns. `cutoff_` is
        its cut-off, and `estimator_` the fitted copy of your own estimator.
        """
        return self._selection.model()

    def frontier_model(self, position: int) -> Any:
        """Give an alternative that gives up more accuracy, or less.

        Parameters
        ----------
        position : int
            Its place in `to_dict()["evidence"]["frontier"]`.

        Returns
        -------
        classifier
            Like `model`.
        """
        return self._selection.model(
            position + (position < 0) * len(self._document.evidence.frontier)
        )

    def holdout_scores(self) -> Any:
        """Give each held-out row's outcome, groups, scores and decisions, as in holdout.csv.

        Returns
        -------
        frame
            Of Polars if the data was, or if pandas is not installed; otherwise of pandas.
        """
        rows = self._selection.holdout_rows
        if rows is None:
            raise InputError(
                "This result has no held-out scores. Run select again with its folder."
            )
        library = pl if self._as_polars else frame_library()
        return rows if library is pl else library.DataFrame({c.name: c.to_numpy() for c in rows})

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
        return framed(self._page)

    @cached_property
    def _page(self) -> str:
        return report_page(self._document)


def select(
    data: Any,
    *,
    target: str,
    favourable: Any,
    sensitive: str | Sequence[str] = (),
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
        Columns of groups ("race"), or rules that pick a protected group ("age<=25"). For groups
        that are only estimated, give `sensitive_probabilities={"race": {"Black": "p_black", ...}}`.
    **settings
        Each other keyword does what the flag of that name does for `fairsift select`, and the
        names under "settings" in a result work too. `test` may be a frame, `client` a
        Dask client, and `learner` a scikit-learn classifier or a function from a list of columns to
        one. `params` and `space` are dicts, and `together` is a list of lists.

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
    labels = data.columns if hasattr(data, "iloc") else ()
    for role in "sensitive", "exclude", "require":
        given[role] = with_tuples_as_names(given[role], labels)
    groups = build_all((Roles, Settings, Design, Execution, ReadOptions), given | settings)
    return Result(
        workflow.select(data, workflow.Request(*groups), _Warning()),
        isinstance(data, pl.DataFrame | pl.LazyFrame),
    )


def load_result(folder: str | os.PathLike[str]) -> Result | Review:
    """Open the result that any release of fairsift stored. It needs only `result.json`.

    Parameters
    ----------
    folder : path
        The folder that was given as `out`, or the file in it.

    Returns
    -------
    Result or Review
        A `Result` for the folder of `select`, and a `Review` for that of `audit` or `compare`.

    Examples
    --------
    >>> stored = fairsift.select(loans, **roles, generations=2, seed=0, out="run")
    >>> fairsift.load_result("run").to_dict() == stored.to_dict()
    True
    """
    place = Path(folder)
    if not isinstance(document := read_document(place), SelectionDocument):
        return Review(document)
    path = (place.parent if place.is_file() else place) / HOLDOUT_NAME
    has_rows = document.model is not None and path.is_file()
    rows = read_holdout_rows(path, document) if has_rows else None
    return Result(workflow.Selection(document, holdout_rows=rows))


class _Warning(workflow.Observer):
    def warn(self, notices: Sequence[Notice]) -> None:
        for notice in notices:
            warnings.warn(notice.message, FairsiftWarning, stacklevel=4)
