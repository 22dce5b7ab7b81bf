"""The search as a scikit-learn feature selector."""

from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import ClassifierTags, Tags, check_array
from sklearn.utils.validation import check_is_fitted

from fairsift._api.inputs import kept_columns
from fairsift._api.searching import SearchingEstimator
from fairsift._arrays import Bools
from fairsift._config.settings import (
    PAPER_STRATEGY,
    GeneticSettings,
    Goal,
    SearchSettings,
)
from fairsift._errors import InputError
from fairsift._search.result import Progress


class FairFeatureSelector(SelectorMixin, SearchingEstimator):
    """Select the columns that keep a classifier accurate and narrow its gaps between groups.

    The search uses every row given to `fit`, so judge the selection on other rows, as
    `fairsift.select` does. Constants, row ids and free text are left out with a warning, unless
    they are among `fixed_features`.

    Parameters
    ----------
    estimator : classifier, callable or str, optional
        What scores a subset: fairsift's forest, a learner's name, a scikit-learn classifier, or a
        function from a list of columns to one.
    sensitive : str or list of str, optional
        Columns of X whose values are groups ("race"), or rules that pick a protected group
        ("sex=Female", "age<=25"). They are not candidates unless `keep_sensitive` is true.
    pos_label : label or str, optional
        The favourable label of y, or a rule such as ">=10". Not needed for 0/1 and booleans.
    strategy : str
        "lgaffs", "surrogate", "forward", "fair-forward", "nsga2", "accuracy-ga" or "random".
        "surrogate", the default of `fairsift.select`, is quicker and does better on new rows.
    population_size, generations : int, optional
        The number of subsets in a step, and the number of steps. By default they are the paper's
        100 and 50, except that "surrogate" has defaults of its own.
    cv : int, splitter or iterable of (train, test)
        The folds that each subset is scored on. A number gives shuffled, stratified folds.
    fixed_features, exclude : list of names or positions, optional
        Columns that are always kept, and columns that never are.
    max_features : int, optional
        The most columns to keep.
    n_jobs : int, optional
        The number of threads: None and -1 mean all cores. The answer does not depend on it.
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
        The forest's size and leaf size, "half" or "prior", and "one-hot", "integer" or "native".
        The strategy sets those that are left out.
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
    count_unlabelled : bool, optional
        False leaves out the rows whose y is missing. By default they count in the approval rates,
        and are never trained on.
    sensitive_probabilities : dict, optional
        For groups that are only estimated, the columns of X that hold their probabilities, as in
        {"race": {"Black": "p_black", "White": "p_white"}}. They are never candidates.
    objective, accuracy : str
        For "surrogate": "gaps", "impact-ratio" or "reference-ratio", and "gmean", "auc" or
        "bad-rate".
    reference : dict, optional
        For "reference-ratio", the group of each attribute that the others are set against.
    screening : bool
        Whether "surrogate" may first score subsets with lighter forests, or on samples.

    Attributes
    ----------
    support_ : array of bool
        Which columns are kept.
    cv_results_ : dict of columns
        One row for each subset scored: `features`, `n_features`, `step` and the five scores.
        These are means over `n_repeats` sets of folds, of which only "surrogate" uses several.
        Where `screened` is true, they come from a lighter model or a sample of the rows.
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

    # With metadata routing enabled, this requests the groups without a call to `set_fit_request`.
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"sensitive_features": True}

    def __init__(
        self,
        estimator: Any = None,
        *,
        sensitive: str | Sequence[str] | None = None,
        pos_label: Any = None,
        strategy: str = PAPER_STRATEGY,
        population_size: int | None = None,
        generations: int | None = None,
        cv: Any = SearchSettings.folds,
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
        tournament_size: int = GeneticSettings.tournament_size,
        min_p: float = GeneticSettings.min_p,
        max_p: float = GeneticSettings.max_p,
        crossover_probability: float = GeneticSettings.crossover_probability,
        mutation_probability: float = GeneticSettings.mutation_probability,
        epsilon: float = GeneticSettings.epsilon,
        fair_win_epsilon: float = GeneticSettings.fair_win_epsilon,
        fair_rank_epsilon: float = GeneticSettings.fair_rank_epsilon,
        max_evaluations: int | None = None,
        time_limit: float | None = None,
        checkpoint: str | PathLike[str] | None = None,
        callback: Callable[[Progress], object] | None = None,
        client: Any = None,
        count_unlabelled: bool | None = None,
        sensitive_probabilities: Mapping[str, Mapping[str, str]] | None = None,
        objective: str = Goal.objective,
        accuracy: str = Goal.accuracy,
        screening: bool = True,
        reference: Mapping[str, Any] | None = None,
    ) -> None:
        self._keep_parameters(locals())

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
        names, searched = self._search(X, y, sensitive_features, sample_weight, groups)
        self.support_ = np.isin(names, searched.found.best.columns)
        self._conclude(searched.found)
        return self

    def transform(self, X: Any) -> Any:
        """Keep the selected columns. A frame needs only those.

        Returns
        -------
        frame or array
            The same kind of table as X, with the values unchanged.
        """
        check_is_fitted(self)
        return kept_columns(X, self.support_, getattr(self, "feature_names_in_", None))

    def inverse_transform(self, X: Any) -> Any:
        """Put zeros in the place of the dropped columns.

        Returns
        -------
        array
        """
        if hasattr(X, "tocsc"):
            return super().inverse_transform(X)
        support = self.get_support()
        kept = check_array(np.asarray(X), dtype=None, ensure_all_finite=False)
        if kept.shape[1] != support.sum():
            raise InputError(f"X has {kept.shape[1]} columns, and {support.sum()} were kept.")
        whole = np.zeros((len(kept), len(support)), kept.dtype)
        whole[:, support] = kept
        return whole

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags = ClassifierTags(multi_class=False)
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
