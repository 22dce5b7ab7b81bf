"""`fairsift.select`, its result, and `fairsift.load_result`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import polars as pl

from fairsift._api.results import ReportedResult, run_job
from fairsift._api.review import Review
from fairsift._config.declaration import build
from fairsift._config.request import Policy
from fairsift._data.raw import frame_library
from fairsift._documents.selection import SelectionDocument
from fairsift._documents.storage import HOLDOUT_NAME
from fairsift._errors import InputError, warn
from fairsift._evaluation.rows import read_holdout_rows
from fairsift._io.table.frames import with_tuples_as_names
from fairsift._jobs.check import CheckSource
from fairsift._jobs.policy import model_under
from fairsift._jobs.select import SelectionAnswer
from fairsift._jobs.stored import folder_of, read_document, read_run


class Result(ReportedResult):
    """The answer of `fairsift.select`, with its evidence. In a notebook it shows the report.

    Examples
    --------
    >>> result = fairsift.select(loans, **roles, generations=2, seed=0)
    >>> sorted(result.selected + result.dropped) == sorted(X.columns)
    True
    """

    def __init__(self, answer: SelectionAnswer, as_polars: bool = False) -> None:
        super().__init__(answer.document)
        self._answer, self._as_polars = answer, as_polars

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
        its cut-off, and `estimator_` the fitted copy of your own estimator. `contributions` and
        `reasons` explain its scores. For amounts, `predict` gives those. A stored result loads it
        from a pickle in its folder, so ask for it only if you trust that folder.
        """
        return self._answer.model()

    def frontier_model(self, position: int) -> Any:
        """Return another model of the frontier, with another trade-off of accuracy and gap.

        Parameters
        ----------
        position : int
            Its place in `to_dict()["evidence"]["frontier"]`.

        Returns
        -------
        classifier
            Like `model`.
        """
        if position < 0:
            position += len(self._document.evidence.frontier)
        return self._answer.model(position)

    def model_at(
        self,
        *,
        cutoff: float | None = None,
        approval_rate: float | None = None,
        alternative: int | None = None,
    ) -> Any:
        """Return the model with another cut-off, and warn that it is not the one that was signed.

        Nothing is fitted. The scores stay the same, and the decisions and reasons follow.

        Parameters
        ----------
        cutoff : float, optional
            The probability of the favourable outcome above which the baseline approves. The model
            gets the cut-off that approves as many.
        approval_rate : float, optional
            In place of `cutoff`, the share of rows like the training rows to approve.
        alternative : int, optional
            An entry of the frontier, in place of the answer.

        Returns
        -------
        classifier
            Like `model`.
        """
        policy = build(Policy, cutoff=cutoff, approval_rate=approval_rate)
        in_force = model_under(policy, self._answer, alternative)
        warn(in_force.notices)
        return in_force.model

    def export(
        self,
        out: str | os.PathLike[str],
        *,
        alternative: int | None = None,
        cutoff: float | None = None,
        approval_rate: float | None = None,
    ) -> None:
        """Write a folder that scores raw rows where fairsift is not installed.

        Parameters
        ----------
        out : path
            The folder for `score.py`, the model's own file, and all else that they need.
        alternative : int, optional
            An entry of the frontier, in place of the answer.
        cutoff, approval_rate : float, optional
            Another cut-off than the signed one, as for `model_at`.
        """
        from fairsift._jobs.export import ExportSource

        policy = build(Policy, cutoff=cutoff, approval_rate=approval_rate)
        run_job("export", ExportSource(self._answer, alternative, Path(out), policy), {})

    def check(
        self,
        data: Any,
        *,
        out: str | os.PathLike[str] | None = None,
        alternative: int | None = None,
        cutoff: float | None = None,
        approval_rate: float | None = None,
        **settings: Any,
    ) -> Review:
        """Judge the model against its baseline on new rows, with no fit and no search.

        Parameters
        ----------
        data : frame or path
            Rows that came after the run. Without outcomes, there is no verdict.
        out : path, optional
            Another folder, for `result.json` and `report.html`.
        alternative : int, optional
            An entry of the frontier, in place of the answer.
        cutoff, approval_rate : float, optional
            Another cut-off than the signed one, as for `model_at`.
        **settings
            Each other keyword does what the flag of that name does for `fairsift check`.

        Returns
        -------
        Review
        """
        policy = build(Policy, cutoff=cutoff, approval_rate=approval_rate)
        source = CheckSource(self._answer, alternative, data, policy)
        return Review(run_job("check", source, settings, out=out).document)

    def holdout_scores(self) -> Any:
        """Return each held-out row's outcome, groups, scores and decisions, as in holdout.csv.

        Returns
        -------
        frame
            A Polars frame if the data was one or pandas is not installed, and else a pandas frame.
        """
        rows = self._answer.holdout_rows
        if rows is None:
            raise InputError(
                "This result has no held-out scores. Run select again with its folder."
            )
        library = pl if self._as_polars else frame_library()
        return rows if library is pl else library.DataFrame({c.name: c.to_numpy() for c in rows})

    def __repr__(self) -> str:
        return f"<fairsift.Result: kept {self.selected!r}. {self.text}>"


def select(
    data: Any,
    *,
    target: str,
    favourable: Any = None,
    sensitive: str | Sequence[str] = (),
    learner: Any = None,
    params: Mapping[str, Any] | None = None,
    vary: str | Sequence[str] | None = None,
    space: Mapping[str, Sequence[Any]] | None = None,
    current: str | Sequence[str] | None = None,
    current_score: str | None = None,
    approved: Any = None,
    approval_rate: float | None = None,
    objective: str | None = None,
    accuracy_tolerance: float | None = None,
    strategy: str | None = None,
    exclude: str | Sequence[str] = (),
    require: str | Sequence[str] = (),
    max_features: int | None = None,
    keep_sensitive: bool = False,
    weight: str | None = None,
    person: str | Literal[False] | None = None,
    test: Any = None,
    holdout: float | None = None,
    split_by: str | None = None,
    outer_folds: int | None = None,
    placebos: int = 0,
    cutoff: str | float | None = None,
    calibrate: bool | None = None,
    out: str | os.PathLike[str] | None = None,
    save_model: str | os.PathLike[str] | None = None,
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
    favourable : label, list of labels or str
        The outcome that a person would want, or a rule such as ">=10". For an outcome that is an
        amount, give `amount=True` in its place, with any `exposure`, `loss` and `lower_is_better`.
    sensitive : str or list of str
        Columns of groups ("race"), or rules that pick a protected group ("age<=25"). For groups
        that are only estimated, give `sensitive_probabilities={"race": {"Black": "p_black", ...}}`.
    learner : classifier, function or str, optional
        Your own scikit-learn classifier, a function from a list of columns to one, or a name such
        as "lightgbm". By default, fairsift's forest. `estimator` is another name for it.
    params : dict, optional
        Settings of the learner, under its own names.
    vary : str or list of str, optional
        What may change: some of "columns", "influence", "weights" and "settings". By default, the
        columns.
    space : dict of lists, optional
        The values that each setting of the learner may take.
    current : list of str, optional
        The columns of the model in use, in its own order. The verdict is then against that model.
    current_score : str, optional
        The column of scores of the model in use, if that model cannot be refitted.
    approved : label or str, optional
        The values of `current_score` that are favourable, such as ">=0.5".
    approval_rate : float, optional
        The share of the rows that each model approves, highest score first.
    objective : {"gaps", "impact-ratio", "reference-ratio"}, optional
        Narrow the gaps, which is the default, or raise the lowest ratio of approval rates: to the
        highest group's, or to that of the `reference`.
    accuracy_tolerance : float, optional
        The accuracy that may be given up for smaller gaps.
    strategy : str, optional
        How to search. By default, "surrogate".
    exclude, require : str or list of str
        Columns to leave out, and columns to keep always.
    max_features : int, optional
        The most columns to keep.
    keep_sensitive : bool
        Whether the sensitive columns are candidates too.
    weight, person : str, optional
        The column of each row's weight, and that of ids which keep a person's rows together.
        A column that plainly holds such ids is detected, unless `person` is False.
    test : frame or path, optional
        The rows to hold out. All of `data` is then searched.
    holdout : float, optional
        Otherwise, the share of `data` to hold out. By default, 0.3.
    split_by : str, optional
        A column of dates, by which the latest rows are held out.
    outer_folds, placebos : int, optional
        Repeat the search in this many outer folds, or this many times with the groups shuffled.
    cutoff : float or {"half", "prior"}, optional
        The probability of the favourable outcome above which the baseline approves.
    calibrate : bool, optional
        Whether one sigmoid for everyone maps the model's scores to probabilities. By default it
        does where influence or weights have changed them.
    out : path, optional
        A folder for the report, the result, the models and every score. A repeat resumes it.
    save_model : path, optional
        A file for the fitted model.
    seed : int, optional
        One seed gives one answer. Without one, a seed is drawn.
    jobs : int, optional
        Threads to use. By default, one for each core.
    client : Dask client or str, optional
        A cluster to work on, or its scheduler's address.
    time_limit : float, optional
        The seconds after which the search ends, and the best so far is checked.
    **settings
        Each other keyword does what the flag of that name does in `fairsift select --help-all`,
        and the names under "settings" in a result work too. `together` is a list of lists.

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
    given = dict(locals())
    labels = data.columns if hasattr(data, "iloc") else ()
    for role in "sensitive", "exclude", "require":
        given[role] = with_tuples_as_names(given[role], labels)
    answer = run_job("select", **given)
    assert isinstance(answer, SelectionAnswer)
    return Result(answer, isinstance(data, pl.DataFrame | pl.LazyFrame))


def load_result(folder: str | os.PathLike[str]) -> Result | Review:
    """Open the result that any release of fairsift stored. It needs only `result.json`.

    No code from the folder runs until you ask for a model, an export or a check.

    Parameters
    ----------
    folder : path
        The folder that was given as `out`, or the file in it.

    Returns
    -------
    Result or Review
        A `Result` for the folder of `select`, and a `Review` for that of any other job.

    Examples
    --------
    >>> stored = fairsift.select(loans, **roles, generations=2, seed=0, out="run")
    >>> fairsift.load_result("run").to_dict() == stored.to_dict()
    True
    """
    place = Path(folder)
    if not isinstance(document := read_document(place), SelectionDocument):
        return Review(document)
    path = folder_of(place) / HOLDOUT_NAME
    has_rows = document.model is not None and path.is_file()
    rows = read_holdout_rows(path, document) if has_rows else None
    return Result(replace(read_run(place), holdout_rows=rows))
