"""The search as a scikit-learn feature selector."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from numbers import Integral
from os import PathLike
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import ClassifierTags, Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from fairsift._api import inputs
from fairsift._arrays import Bools
from fairsift._config.declaration import build, listed, spellings
from fairsift._config.options import Design, Execution, Roles
from fairsift._config.settings import PAPER_STRATEGY, Settings
from fairsift._data.roles import BuiltProblem
from fairsift._data.seeds import plain_seed
from fairsift._data.splits import Split
from fairsift._data.table.columns import Table
from fairsift._data.table.frames import table_from
from fairsift._errors import FairsiftWarning, InputError, Notice
from fairsift._parallel.cluster import address_of
from fairsift._scores import Scores
from fairsift._search.result import Progress, SearchResult
from fairsift._workflow.workspace import search_only


class _NotGiven(int):
    """Reads as the paper's value, as `get_params` always did, and yet is told from a user's."""

    # scikit-learn's checks take a default of a type that they do not know only if it is callable.
    __call__ = int.__int__


_POPULATION_SIZE, _GENERATIONS = map(_NotGiven, (Settings.population_size, Settings.generations))


class FairFeatureSelector(SelectorMixin, BaseEstimator):
    """Select the columns that keep a classifier accurate and narrow its gaps between groups.

    The search uses every row given to `fit`, so judge the selection on other rows, as
    `fairsift.select` does. Constants, row ids and free text are left out with a warning, unless
    they are among `fixed_features`.

    Parameters
    ----------
    estimator : classifier or str, optional
        What scores a subset: fairsift's forest, a learner's name, or a scikit-learn classifier.
    sensitive : str or list of str, optional
        Columns of X whose values are groups ("race"), or rules that pick a protected group
        ("sex=Female", "age<=25"). They are not candidates unless `keep_sensitive` is true.
    pos_label : label or str, optional
        The favourable label of y, or a rule such as ">=10". Not needed for 0/1 and booleans.
    strategy : str
        "lgaffs", "surrogate", "forward", "fair-forward", "nsga2", "accuracy-ga" or "random".
        "surrogate", the default of `fairsift.select`, is quicker and does better on new rows.
    population_size, generations : int
        The subsets in a step, and the steps. Unless they are given, "surrogate" takes its own
        32 and 12.
    cv : int, splitter or iterable of (train, test)
        The folds that each subset is scored on. A number gives shuffled, stratified folds.
    fixed_features, exclude : list of names or positions, optional
        Columns that are always kept, and columns that never are.
    max_features : int, optional
        The most columns to keep.
    n_jobs : int, optional
        Threads; None and -1 mean all cores. The answer does not depend on it.
    random_state : int, RandomState or Generator, optional
        Without one, a seed is drawn, or read from the checkpoint.
    measures, priority : list of str, optional
        The fairness measures that count, and those that decide first, in order.
    accuracy_tolerance : float, optional
        The gmean that may be given up for fairness; by default `epsilon`.
    approval_rate : float, optional
        Approve this share of the rows, in place of a cut-off.
    scale_neighbours : bool
        Standardise numbers before finding the neighbours for consistency.
    n_estimators, min_samples_leaf, cutoff, coding : optional
        The forest's size and leaf size, "half" or "prior", and "one-hot" or "integer". The
        strategy sets those that are left out.
    tournament_size, min_p, max_p, crossover_probability, mutation_probability, epsilon, \
fair_win_epsilon, fair_rank_epsilon : number
        The parameters of LGAFFS, with the paper's values.
    max_evaluations : int, optional
        The most subsets that "surrogate" or "random" scores.
    time_limit : float, optional
        End the search after this many seconds, with the best so far.
    checkpoint : path, optional
        A folder that keeps every score, so that a repeated `fit` carries on where it stopped.
    callback : callable, optional
        Called after each step with an object that has `step`, `most_steps`, `evaluations`,
        `selected`, `scores`, `seconds` and `seconds_left`. Return True to end the search.
    client : distributed.Client or str, optional
        Score subsets on this Dask cluster, or on that of the scheduler at this address. The data
        travels to its workers. A clone shares the client, and a pickle keeps only its address.

    Attributes
    ----------
    support_ : array of bool
        Which columns are kept.
    cv_results_ : dict of columns
        One row for each subset scored: `features`, `n_features`, `step` and the five scores.
        These are means over `n_repeats` sets of folds, of which only "surrogate" uses several.
    seed_ : int
        Give it as `random_state` to repeat the search.
    interrupted_ : bool
        Whether the search ended early.

    Examples
    --------
    >>> selector = fairsift.FairFeatureSelector(
    ...     pos_label="yes", population_size=8, generations=2, max_features=4, random_state=0
    ... )
    >>> selector.fit(X, y, sensitive_features=loans["group"]).transform(X).shape[1] <= 4
    True
    """

    # With routing on, the groups arrive without a call to set_fit_request.
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"sensitive_features": True}

    def __init__(
        self,
        estimator: Any = None,
        *,
        sensitive: str | Sequence[str] | None = None,
        pos_label: Any = None,
        strategy: str = PAPER_STRATEGY,
        population_size: int = _POPULATION_SIZE,
        generations: int = _GENERATIONS,
        cv: Any = Settings.folds,
        fixed_features: Sequence[str | int] | None = None,
        max_features: int | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        exclude: Sequence[str | int] | None = None,
        keep_sensitive: bool = False,
        measures: Sequence[str] | None = None,
        priority: Sequence[str] | None = None,
        accuracy_tolerance: float | None = None,
        approval_rate: float | None = None,
        scale_neighbours: bool = True,
        n_estimators: int | None = None,
        min_samples_leaf: int | None = None,
        cutoff: str | None = None,
        coding: str | None = None,
        tournament_size: int = Settings.tournament_size,
        min_p: float = Settings.min_p,
        max_p: float = Settings.max_p,
        crossover_probability: float = Settings.crossover_probability,
        mutation_probability: float = Settings.mutation_probability,
        epsilon: float = Settings.epsilon,
        fair_win_epsilon: float = Settings.fair_win_epsilon,
        fair_rank_epsilon: float = Settings.fair_rank_epsilon,
        max_evaluations: int | None = None,
        time_limit: float | None = None,
        checkpoint: str | PathLike[str] | None = None,
        callback: Callable[[Progress], object] | None = None,
        client: Any = None,
    ) -> None:
        self.estimator = estimator
        self.sensitive = sensitive
        self.pos_label = pos_label
        self.strategy = strategy
        self.population_size = population_size
        self.generations = generations
        self.cv = cv
        self.fixed_features = fixed_features
        self.max_features = max_features
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.exclude = exclude
        self.keep_sensitive = keep_sensitive
        self.measures = measures
        self.priority = priority
        self.accuracy_tolerance = accuracy_tolerance
        self.approval_rate = approval_rate
        self.scale_neighbours = scale_neighbours
        self.n_estimators = n_estimators
        self.min_samples_leaf = min_samples_leaf
        self.cutoff = cutoff
        self.coding = coding
        self.tournament_size = tournament_size
        self.min_p = min_p
        self.max_p = max_p
        self.crossover_probability = crossover_probability
        self.mutation_probability = mutation_probability
        self.epsilon = epsilon
        self.fair_win_epsilon = fair_win_epsilon
        self.fair_rank_epsilon = fair_rank_epsilon
        self.max_evaluations = max_evaluations
        self.time_limit = time_limit
        self.checkpoint = checkpoint
        self.callback = callback
        self.client = client

    def fit(
        self,
        X: Any,
        y: Any,
        sensitive_features: Any = None,
        sample_weight: Any = None,
        groups: Any = None,
    ) -> Self:
        """Search the columns of X, a pandas or Polars frame or an array.

        Each value of `sensitive_features`, which may have several columns, is a group. Rows that
        share a value of `groups`, such as one person's, stay in one fold. After Ctrl-C the
        selector holds the best so far, and KeyboardInterrupt is raised.

        Returns
        -------
        self
        """
        if isinstance(X, pl.LazyFrame):
            X = X.collect()
        table = table_from(X)
        if y is None:
            raise InputError(
                "FairFeatureSelector requires y to be passed, but the target y is None."
            )
        beside = {
            "sensitive_features": sensitive_features,
            "sample_weight": sample_weight,
            "groups": groups,
        }
        inputs.check_aligned(X, table.n_rows, y=y, **beside)
        built = inputs.problem_from(table, self._roles(table), y, self.pos_label, **beside)
        built = inputs.screened(built, has_names=hasattr(X, "columns"))
        _warn(built.notices)
        if not built.problem.attributes:
            message = (
                "No groups were given, so no gap is measured. Set sensitive or sensitive_features."
            )
            warnings.warn(message, FairsiftWarning, stacklevel=2)
        result = self._search(built, self._splits(X, groups, built, table.n_rows))
        validate_data(self, X, skip_check_array=True)
        self.support_ = np.isin(table.names, result.best.columns)
        self.cv_results_ = _cv_results(result)
        self.seed_ = result.seed
        self.interrupted_ = result.stopped is not None
        if result.stopped == "interrupt":
            raise KeyboardInterrupt
        _warn(result.notices)
        return self

    def transform(self, X: Any) -> Any:
        """Keep the selected columns. A frame needs only those.

        Returns
        -------
        frame or array
            The same kind of table as X, with the values unchanged.
        """
        check_is_fitted(self)
        return inputs.kept_columns(X, self.support_, getattr(self, "feature_names_in_", None))

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self)
        return self.support_

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "client": address_of(self.client)}

    def __sklearn_clone__(self) -> Self:
        # `copy` goes through `__getstate__`, and leaves an address that can be cloned.
        twin = BaseEstimator.__sklearn_clone__(copy(self))
        twin.client = self.client
        return twin

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.classifier_tags = ClassifierTags(multi_class=False)
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _roles(self, table: Table) -> Roles:
        specs = listed(self.sensitive)
        if not all(isinstance(spec, str) for spec in specs):
            raise InputError(
                "sensitive names columns of X, as text; an array's are x0, x1 and so on. "
                "Pass the groups themselves to fit, as sensitive_features."
            )
        return build(
            Roles,
            sensitive=specs,
            exclude=inputs.column_names(table, self.exclude),
            require=inputs.column_names(table, self.fixed_features),
            max_features=self.max_features,
            keep_sensitive=self.keep_sensitive,
        )

    def _splits(
        self, X: Any, groups: Any, built: BuiltProblem, n_rows: int
    ) -> tuple[Split, ...] | None:
        cv = self.cv
        if cv is None or isinstance(cv, Integral):
            return None
        if isinstance(cv, Iterator):
            # A generator can be read only once, and fit may be called again.
            if getattr(self, "_read_cv", (None,))[0] is not cv:
                self._read_cv = cv, list(cv)
            cv = self._read_cv[1]
        return inputs.given_splits(cv, X, groups, built, n_rows)

    def _search(self, built: BuiltProblem, splits: tuple[Split, ...] | None) -> SearchResult:
        known, parameters = spellings(Settings), self.get_params(deep=False).items()
        given = {k: v for k, v in parameters if k in known and not isinstance(v, _NotGiven)}
        execution = {"jobs": self.n_jobs, "client": self.client, "time_limit": self.time_limit}
        return search_only(
            built.problem,
            build(Settings, **given, folds=self.cv if splits is None else None),
            build(Design, seed=plain_seed(self.random_state)).seed,
            build(Execution, out=self.checkpoint, **execution),
            splits,
            self.callback,
        )


def _warn(notices: Sequence[Notice]) -> None:
    for notice in notices:
        warnings.warn(notice.message, FairsiftWarning, stacklevel=3)


def _cv_results(result: SearchResult) -> dict[str, Any]:
    scored = result.by_candidate
    scores = np.array([*map(result.scores_of, scored)]).reshape(-1, len(Scores._fields))
    return {
        "features": [candidate.columns for candidate in scored],
        "n_features": np.array([len(candidate.columns) for candidate in scored]),
        "step": np.array([trials[0].step + 1 for trials in scored.values()]),
        "n_repeats": np.array([len(trials) for trials in scored.values()]),
        **dict(zip(Scores._fields, scores.T, strict=True)),
    }
