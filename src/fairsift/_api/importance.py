"""`fairsift.feature_importance`, which is the `importance` command for Python."""

import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from sklearn import get_config
from sklearn.base import is_regressor

from fairsift._api.inputs import check_aligned, column_names, problem_from
from fairsift._api.results import BaseResult, run_job
from fairsift._config.declaration import build, listed
from fairsift._config.learner import LearnerSettings
from fairsift._config.options import ImportanceOptions, Roles, labels_text
from fairsift._config.running import Design, Execution
from fairsift._data.seeds import plain_seed
from fairsift._errors import InputError
from fairsift._importance.estimators import EstimatorShuffler, is_fitted, take_rows
from fairsift._importance.subject import Outcome, any_split, outcome_from, rows_with_outcome
from fairsift._io.table.columns import Column, Table
from fairsift._io.table.frames import column_from, table_from
from fairsift._jobs.importance import (
    Grouping,
    ImportanceProblem,
    OwnModel,
    importance_settings,
)
from fairsift._models.introspection import set_seeds, unfitted_copy
from fairsift._report.importance import importance_figure, importance_text, plot_file, save_plot

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class ImportanceResult(BaseResult):
    """The answer of `fairsift.feature_importance`. Printing it draws a bar chart.

    Examples
    --------
    >>> result = fairsift.feature_importance(X, y, n_estimators=20, random_state=0)
    >>> result.method, sorted(result.importances[0])
    ('permutation', ['column', 'columns', 'high', 'low', 'value'])
    """

    @property
    def method(self) -> str:
        return self._document["method"]

    @property
    def importances(self) -> list[dict[str, Any]]:
        """The importances in falling order, as dicts of `column`, `value`, `low` and `high`."""
        return self.to_dict()["importances"]

    def plot(self, path: str | os.PathLike[str] | None = None) -> "Figure":
        """Draw the importances.

        Parameters
        ----------
        path : path, optional
            Also save the picture there, as .png, .svg, .pdf or .html.

        Returns
        -------
        matplotlib.figure.Figure
        """
        if path is not None:
            save_plot(self._document, Path(path))
        return importance_figure(self._document)

    def __repr__(self) -> str:
        return importance_text(self._document)

    def _repr_png_(self) -> bytes:
        return plot_file(self._document, "png")


def feature_importance(
    X: Any,
    y: Any,
    *,
    method: str = ImportanceOptions.method,
    estimator: Any = None,
    sensitive: Any = None,
    sensitive_features: Any = None,
    pos_label: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    keep_sensitive: bool = False,
    column_groups: Any = None,
    coding: str = "one-hot",
    n_estimators: int = LearnerSettings.n_trees,
    min_samples_leaf: int = LearnerSettings.min_samples_leaf,
    n_repeats: int | None = None,
    n_jobs: int | None = None,
    random_state: Any = None,
) -> ImportanceResult:
    """Measure how much each column of `X` matters for predicting `y`, with 95% intervals.

    Parameters
    ----------
    X : frame or array
        A pandas or Polars frame, or an array.
    y : array-like
        Each row's class.
    method : {"permutation", "oob-impurity", "null", "impurity"}
        Only the last favours columns with many levels.
    estimator : estimator, optional
        For "permutation", a scikit-learn model in place of our forest. If it is fitted, `X` and
        `y` should be rows that it has not seen. If not, copies of it are fitted fold by fold.
    sensitive, sensitive_features : optional
        Groups, as rules on columns of `X` (`"age<=25"`) or as values beside it. Each column then
        also gets what it adds to the gaps between the groups.
    pos_label : label or str, optional
        The favourable label, or a rule that splits `y` in two, such as `">=10"`.
    sample_weight : array-like, optional
        Each row's weight, in training and in every figure.
    groups : array-like, optional
        Each row's person. A person's rows are held out together, and count once in the intervals.
    keep_sensitive : bool
        Whether our forest may use sensitive columns. An estimator gets all of `X`.
    column_groups : "related", list of lists or dict of lists, optional
        Columns to measure together. With "related" they are found for you.
    coding, n_estimators, min_samples_leaf
        The settings of our forest. The coding is "one-hot" or "integer".
    n_repeats : int, optional
        The number of permutations of each column (5) or, for "null", of the outcome (99).
    n_jobs : int, optional
        The number of threads: None is one and -1 is all cores. The answer does not depend on it.
    random_state : int, RandomState or Generator, optional
        Without one, a seed is drawn.

    Returns
    -------
    ImportanceResult

    Examples
    --------
    >>> result = fairsift.feature_importance(X, y, n_estimators=20, random_state=0)
    >>> result.importances[0]["column"] in {"income", "credit_score", "debt_ratio", "savings"}
    True
    """
    settings = importance_settings(
        build(ImportanceOptions, method=method, repeats=n_repeats),
        build(
            LearnerSettings,
            n_trees=n_estimators,
            min_samples_leaf=min_samples_leaf,
            coding=coding,
        ),
        build(Design, seed=plain_seed(random_state)).seed,
        build(Execution, jobs=1 if n_jobs is None else n_jobs),
    )
    if y is None:
        raise InputError("feature_importance needs y, the outcome of each row of X.")
    X = X.collect() if isinstance(X, pl.LazyFrame) else X
    table, target = table_from(X), column_from(y, "y")
    beside = {
        "sensitive_features": sensitive_features,
        "sample_weight": sample_weight,
        "groups": groups,
    }
    check_aligned(X, table.n_rows, y=y, **beside)
    weight = None if sample_weight is None else column_from(sample_weight, "sample_weight")
    rows = rows_with_outcome(target, weight)
    favourable = None if pos_label is None else labels_text(pos_label)
    own = None
    if estimator is None:
        outcome = outcome_from(target.take(rows), favourable)
    elif method != "permutation":
        raise InputError(f'Only "permutation" takes an estimator: {method!r} reads our own forest.')
    else:
        known = take_rows(X, rows), np.asarray(y).ravel()[rows]
        outcome, own = _own_model(estimator, *known, target.take(rows), favourable, settings.seed)

    specs = tuple(map(str, listed(sensitive)))
    roles = Roles(
        "", "", specs, keep_sensitive=keep_sensitive or own is not None, count_unlabelled=False
    )
    built = problem_from(table, roles, y, any_split(target), **beside, takes_found_person=False)
    if built.problem.attributes and not outcome.classes:
        raise InputError("Gaps between groups need decisions, so they need a classifier.")
    how_to_group = 'To measure each set as one, pass column_groups="related".'
    job = ImportanceProblem(
        built,
        outcome,
        settings,
        _grouping(table, column_groups, list(getattr(X, "columns", ()))),
        how_to_group,
        own,
    )
    return ImportanceResult(run_job("importance", job, {}).document)


def _own_model(
    estimator: Any, X: Any, y: Any, target: Column, favourable: str | None, seed: int
) -> tuple[Outcome, OwnModel]:
    fitted, numbers = is_fitted(estimator), None
    if not fitted:
        estimator = unfitted_copy(estimator)
        set_seeds(estimator, seed % 2**31, overrule=False)
    if is_regressor(estimator):
        if target.kind != "numeric" or not np.isfinite(target.values).all():
            raise InputError("The estimator is a regressor, so y must hold finite numbers.")
        outcome, numbers = Outcome((), np.zeros(len(y), np.intp)), target.values
    else:
        outcome = outcome_from(target, favourable)
    if outcome.merged:
        raise InputError(
            "With an estimator, pos_label cannot merge classes. Turn y into the two classes that "
            "the estimator predicts, or leave pos_label out."
        )
    make = partial(EstimatorShuffler, estimator, X, y, outcome.classes, get_config())
    return outcome, OwnModel(make, fitted, numbers)


def _grouping(table: Table, groups: Any, labels: list[Any]) -> Grouping:
    if isinstance(groups, Mapping):
        return {str(name): column_names(table, each, labels) for name, each in groups.items()}
    if isinstance(groups, str) and groups == "related":
        return "related"
    if any(np.isscalar(each) for each in listed(groups)):
        raise InputError(
            f'column_groups must be "related", a list of lists of columns or a dict of such lists, '
            f"not {groups!r}."
        )
    return [column_names(table, each, labels) for each in listed(groups)]
