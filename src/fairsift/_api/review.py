"""`fairsift.audit`, `fairsift.compare` and their result."""

import os
from collections.abc import Sequence
from typing import Any

from fairsift._api.results import ReportedResult, run_job


class Review(ReportedResult):
    """The result of `audit`, `compare` or `Result.check`. In a notebook it shows the report.

    Examples
    --------
    >>> review = fairsift.audit(loans, sensitive="group", prediction="repaid", approved="yes")
    >>> review.text.startswith("Of 1,000 rows")
    True
    """

    @property
    def text(self) -> str:
        """The findings in words."""
        return self._document.text

    def __repr__(self) -> str:
        return f"<fairsift.Review: {self.text}>"


def audit(
    data: Any,
    *,
    sensitive: str | Sequence[str] = (),
    prediction: str,
    approved: Any = None,
    approval_rate: float | None = None,
    target: str | None = None,
    favourable: Any = None,
    within: str | Sequence[str] = (),
    control: str | Sequence[str] = (),
    amount: bool = False,
    out: str | os.PathLike[str] | None = None,
    **settings: Any,
) -> Review:
    """Measure how decisions or amounts that were already set fall on each group.

    Parameters
    ----------
    data : frame or path
        A pandas or Polars frame, or a file.
    sensitive : str or list of str
        Columns of groups ("race"), or rules that pick a protected group ("age<=25").
    prediction : str
        The column of decisions, scores or amounts.
    approved : label, list of labels or str, optional
        The favourable decisions, or a rule such as ">=70" or ">median".
    approval_rate : float, optional
        In place of `approved`, the share of the rows to approve, best score first.
    target, favourable : optional
        The column of outcomes, and the outcome that a person would want. Without them, the
        figures that need an outcome are None. `favourable` may be a list of labels.
    within : str or list of str
        Columns, such as the job, within whose values the groups are compared too.
    control : str or list of str
        Columns that a regression holds equal, to give each group's adjusted gap. This needs
        statsmodels.
    amount : bool
        Whether `prediction` and any `target` are amounts, such as prices or pay. This takes the
        place of `approved` and `favourable`, and allows `exposure` and `loss`.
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
    return Review(run_job("audit", **locals()).document)


def compare(
    data: Any,
    *,
    target: str,
    favourable: Any = None,
    sensitive: str | Sequence[str] = (),
    current_score: str,
    alternative_score: str | Sequence[str],
    approved: Any = None,
    approval_rate: float | None = None,
    amount: bool = False,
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
    approved : label, list of labels or str, optional
        The favourable decisions, or a rule such as ">=0.5", for every model.
    approval_rate : float, optional
        In place of `approved`, the share of the rows that each model approves, best score first.
    amount : bool
        Whether the outcome and the scores are amounts, such as prices or pay. This takes the
        place of `favourable` and of a cut-off, and allows `exposure` and `loss`.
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
    return Review(run_job("compare", **locals()).document)
