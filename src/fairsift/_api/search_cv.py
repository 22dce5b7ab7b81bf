"""The search as a scikit-learn classifier."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from os import PathLike
from typing import Any, ClassVar, Self

from sklearn.base import ClassifierMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from fairsift._api.searching import SearchingEstimator
from fairsift._arrays import Floats
from fairsift._config.settings import Goal, SearchSettings
from fairsift._errors import InputError, warn
from fairsift._models.candidate import Candidate
from fairsift._models.delivered import SelectedModel
from fairsift._models.delivery import state_of
from fairsift._search.result import Progress


def _model_has(method: str) -> Callable[[Any], bool]:
    """Return a check of whether the fitted model has, or will have, this method.

    Before `fit`, a learner's name or a factory is assumed to give probabilities.
    """

    def check(search: Any) -> bool:
        if hasattr(search, "best_estimator_"):
            return hasattr(search.best_estimator_, method)
        given = search.estimator
        gives_probabilities = hasattr(given, "predict_proba") or not hasattr(given, "fit")
        return (
            gives_probabilities
            if method == "predict_proba"
            else not gives_probabilities and hasattr(given, method)
        )

    return check


class AlternativeSearchCV(ClassifierMixin, SearchingEstimator):
    """Search for a version of a classifier with smaller gaps between groups, and fit it.

    It is the search of `fairsift.select`, in the manner of `GridSearchCV`. It uses every row given
    to `fit` and gives no verdict, so judge it on other rows. The model needs no groups to predict,
    and approves about as many rows as the unchanged classifier does.

    Parameters
    ----------
    estimator : classifier, callable or str, optional
        A scikit-learn classifier, a function from a list of columns to one, or a learner's name.
        By default it is fairsift's forest.
    vary : sequence of {"columns", "influence", "weights", "settings"}
        What the search may change.
    space : dict of lists, optional
        The values that each of the estimator's settings may take.
    objective : {"gaps", "impact-ratio", "reference-ratio"}
        Narrow the gaps, or raise the lowest ratio of approval rates: to the highest group's, or to
        that of the `reference`.
    accuracy : {"gmean", "auc", "bad-rate"}
        The accuracy that must hold, within `accuracy_tolerance` (0.01 by default).
    current : list of names or positions, optional
        The columns of the model in use, in its order. The search may drop them and add others.
    together : list of lists, optional
        Columns that are kept or dropped as one.
    screening : bool
        Whether candidates may first be scored with lighter forests, or on samples.
    population_size, generations : int, optional
        The candidates in a round (32), and the rounds (12).
    sensitive, pos_label, cv, fixed_features, exclude, max_features, keep_sensitive, measures, \
priority, approval_rate, n_estimators, min_samples_leaf, cutoff, coding, max_evaluations, \
count_unlabelled, sensitive_probabilities, reference, time_limit, checkpoint, \
callback, client, n_jobs, random_state
        As for `FairFeatureSelector`.

    Attributes
    ----------
    best_estimator_ : classifier
        The chosen model, fitted on all the rows. Its `estimator_` is the copy of your own.
    best_params_ : dict
        Its `columns`, the factors of those with less `influence`, its training `weights` by
        attribute and group, and its changed `settings`.
    best_index_ : int
        Its row in `cv_results_`.
    cv_results_ : dict of columns
        One row for each candidate: `params`, and what `FairFeatureSelector` has.
    classes_, seed_, interrupted_
        The labels, the seed that repeats the search, and whether it ended early.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> search = fairsift.AlternativeSearchCV(
    ...     LogisticRegression(solver="newton-cholesky"),
    ...     vary=("columns", "weights"),
    ...     pos_label="yes",
    ...     population_size=6,
    ...     generations=2,
    ...     random_state=0,
    ... )
    >>> search.fit(X, y, sensitive_features=loans["group"]).predict(X).shape
    (1000,)
    """

    # With metadata routing enabled, this requests the groups without a call to `set_fit_request`.
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"sensitive_features": True}

    def __init__(
        self,
        estimator: Any = None,
        *,
        vary: str | Sequence[str] = SearchSettings.vary,
        space: Mapping[str, Sequence[Any]] | None = None,
        objective: str = Goal.objective,
        accuracy: str = Goal.accuracy,
        accuracy_tolerance: float | None = None,
        sensitive: str | Sequence[str] | None = None,
        pos_label: Any = None,
        current: Sequence[str | int] | None = None,
        together: Sequence[Sequence[str | int]] | None = None,
        fixed_features: Sequence[str | int] | None = None,
        exclude: Sequence[str | int] | None = None,
        max_features: int | None = None,
        keep_sensitive: bool = False,
        cv: Any = SearchSettings.folds,
        population_size: int | None = None,
        generations: int | None = None,
        max_evaluations: int | None = None,
        screening: bool = True,
        measures: Sequence[str] | None = None,
        priority: Sequence[str] | None = None,
        approval_rate: float | None = None,
        n_estimators: int | None = None,
        min_samples_leaf: int | None = None,
        cutoff: str | None = None,
        coding: str | None = None,
        time_limit: float | None = None,
        checkpoint: str | PathLike[str] | None = None,
        callback: Callable[[Progress], object] | None = None,
        client: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        count_unlabelled: bool | None = None,
        sensitive_probabilities: Mapping[str, Mapping[str, str]] | None = None,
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
        """Search, and fit the chosen model. The arguments are those of `FairFeatureSelector.fit`.

        Returns
        -------
        self
        """
        names, searched = self._search(X, y, sensitive_features, sample_weight, groups)
        found = searched.found

        def params(candidate: Candidate) -> dict[str, Any]:
            return {
                "columns": list(candidate.columns),
                "weights": [asdict(each) for each in candidate.weights],
                "influence": dict(candidate.influence),
                "settings": dict(candidate.settings),
                **({"retune": candidate.retune._asdict()} if candidate.retune else {}),
            }

        self._conclude(found)
        found, best = searched.fit_best()
        warn(found.notices[len(searched.found.notices) :])
        self.best_estimator_ = SelectedModel.of(state_of(best, (), names), best)
        self.best_params_ = params(found.best)
        self.cv_results_["params"] = [*map(params, found.by_candidate)]
        self.best_index_ = next(
            (i for i, c in enumerate(found.by_candidate) if c == found.best), None
        )
        self.classes_ = self.best_estimator_.classes_
        self._places = [names.index(name) for name in self.best_estimator_.feature_names_in_]
        return self

    def predict(self, X: Any) -> Any:
        """Decide on each row. A frame needs only the kept columns.

        Returns
        -------
        array of labels
        """
        kept = self._kept(X)
        return self.best_estimator_.predict(kept)

    @available_if(_model_has("predict_proba"))
    def predict_proba(self, X: Any) -> Floats:
        """Give each row's probabilities. The decision is at a cut-off that need not be one half.

        Returns
        -------
        array of shape (rows, 2)
            In the order of `classes_`.
        """
        kept = self._kept(X)
        return self.best_estimator_.predict_proba(kept)

    @available_if(_model_has("decision_function"))
    def decision_function(self, X: Any) -> Floats:
        """Give each row's margin, for an estimator that has no probabilities.

        Returns
        -------
        array
            Positive for `classes_[1]`.
        """
        kept = self._kept(X)
        return self.best_estimator_.decision_function(kept)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _kept(self, X: Any) -> Any:
        """Match X's columns to the model's, by name if `fit` and X have names, or by position."""
        check_is_fitted(self, "best_estimator_")
        if hasattr(X, "columns") and self._had_names:
            return X
        array = check_array(
            X, dtype=object if isinstance(X, list) else None, ensure_all_finite=False
        )
        if array.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {array.shape[1]} features, but AlternativeSearchCV is expecting "
                f"{self.n_features_in_} features as input."
            )
        return array[:, self._places]
