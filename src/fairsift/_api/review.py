"""`fairsift.audit`, `fairsift.compare` and their result."""

import os
import warnings
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

from fairsift._config.declaration import SettingError, build_all, spellings
from fairsift._config.options import (
    AUDIT_SETTINGS,
    COMPARE_SETTINGS,
    Design,
    Execution,
    ReadOptions,
    Roles,
    Scored,
)
from fairsift._config.settings import Goal
from fairsift._documents.storage import ReviewDocument, plain
from fairsift._errors import FairsiftWarning, suggestion
from fairsift._io.table.labels import label_text
from fairsift._jobs.audit import audit as run_audit
from fairsift._jobs.compare import compare as run_compare
from fairsift._jobs.reviewing import Request, store
from fairsift._report.pages import framed
from fairsift._report.review import review_page


class Review:
    """The result of `fairsift.audit` or `fairsift.compare`. In a notebook it shows the report.

    Examples
    --------
    >>> review = fairsift.audit(loans, sensitive="group", prediction="repaid", approved="yes")
    >>> review.text.startswith("Of 1,000 rows")
    True
    """

    def __init__(self, document: ReviewDocument) -> None:
        self._document = document

    @property
    def text(self) -> str:
        """The findings in words."""
        return self._document.text

    def to_dict(self) -> dict[str, Any]:
        """Give everything.

        Returns
        -------
        dict
            The document that the command prints with `--json`.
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
        return f"<fairsift.Review: {self.text}>"

    def _repr_html_(self) -> str:
        return framed(self._page)

    @cached_property
    def _page(self) -> str:
        return review_page(self._document)


def audit(
    data: Any,
    *,
    sensitive: str | Sequence[str] = (),
    prediction: str,
    approved: Any = None,
    approval_rate: float | None = None,
    target: str | None = None,
    favourable: Any = None,
    out: str | os.PathLike[str] | None = None,
    **settings: Any,
) -> Review:
    """Measure how decisions that were already made fall on each group.

    Parameters
    ----------
    data : frame or path
        A pandas or Polars frame, or a file.
    sensitive : str or list of str
        Columns of groups ("race"), or rules that pick a protected group ("age<=25").
    prediction : str
        The column of decisions, or of scores.
    approved : label or str, optional
        The favourable decision, or a rule such as ">=70".
    approval_rate : float, optional
        In place of `approved`, the share of the rows to approve, best score first.
    target, favourable : optional
        The column of outcomes, and the outcome that a person would want. Without them, the
        figures that need an outcome are None.
    out : path, optional
        A folder for `result.json` and `report.html`.
    **settings
        Each other keyword does what the flag of that name does for `fairsift audit`. `reference`
        may be `{"race": "White"}`, and `merge` may be `{"race": {"Other": ["A", "B"]}}`.

    Returns
    -------
    Review

    Examples
    --------
    >>> review = fairsift.audit(loans, sensitive="group", prediction="income", approval_rate=0.5)
    >>> [group["group"] for group in review.to_dict()["groups"]]
    ['A', 'B']
    """
    return _reviewed(run_audit, AUDIT_SETTINGS, **_flat(locals()))


def compare(
    data: Any,
    *,
    target: str,
    favourable: Any,
    sensitive: str | Sequence[str] = (),
    current_score: str,
    alternative_score: str | Sequence[str],
    approved: Any = None,
    approval_rate: float | None = None,
    out: str | os.PathLike[str] | None = None,
    **settings: Any,
) -> Review:
    """Judge other models against the one in use, from their scores alone.

    Parameters
    ----------
    data : frame or path
        A pandas or Polars frame, or a file, of rows on which no model was trained or chosen.
    target, favourable, sensitive
        As for `fairsift.select`.
    current_score : str
        The column of scores of the model in use.
    alternative_score : str or list of str
        Each other model's column. Every test and interval allows for their number.
    approved : label or str, optional
        The favourable decision, or a rule such as ">=0.5", for every model.
    approval_rate : float, optional
        In place of `approved`, the share of the rows that each model approves, best score first.
    out : path, optional
        A folder for `result.json` and `report.html`.
    **settings
        Each other keyword does what the flag of that name does for `fairsift compare`.

    Returns
    -------
    Review

    Examples
    --------
    >>> review = fairsift.compare(
    ...     loans, **roles, current_score="area_score", alternative_score="income",
    ...     approval_rate=0.5,
    ... )
    >>> review.to_dict()["comparisons"][0]["alternative"]
    'income'
    """
    return _reviewed(run_compare, COMPARE_SETTINGS, **_flat(locals()))


def _flat(arguments: dict[str, Any]) -> dict[str, Any]:
    given = {name: value for name, value in arguments.items() if name != "settings"}
    labels = {k: label_text(given[k]) for k in ("favourable", "approved") if given[k] is not None}
    return given | labels | arguments["settings"]


def _reviewed(
    job: Callable[[Any, Request], ReviewDocument], names: str, /, data: Any, **given: Any
) -> Review:
    owners = Roles, Scored, Goal, Design, ReadOptions, Execution
    known = [w for w, each in spellings(*owners).items() if each.name in names.split()]
    known += spellings(ReadOptions)
    for word in given.keys() - set(known):
        raise SettingError(f"There is no setting {word!r} here. {suggestion(word, known)}", word)
    roles, scored, goal, design, reading, execution = build_all(owners, given)
    document = job(data, Request(roles, scored, goal, design, reading, execution.out))
    if execution.out:
        store(document, execution.out)
    for notice in document.warnings:
        warnings.warn(notice.message, FairsiftWarning, stacklevel=3)
    return Review(document)
