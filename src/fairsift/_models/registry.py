"""Learners by name. Only those that need scikit-learn import it."""

from dataclasses import asdict
from typing import Any

from fairsift._errors import InputError, suggestion
from fairsift._models.learner import Learner
from fairsift._models.settings import LEARNER_NAMES, LearnerSettings


def _named_estimator(name: str, settings: LearnerSettings) -> Any:
    from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    if name == "sklearn-forest":
        return RandomForestClassifier(settings.n_trees, min_samples_leaf=settings.min_samples_leaf)
    if name == "logistic":
        return make_pipeline(StandardScaler(with_mean=False), LogisticRegression(max_iter=1000))
    return HistGradientBoostingClassifier()


def make_learner(choice: Any, settings: LearnerSettings) -> Learner:
    """`choice` is a learner's name, a scikit-learn classifier, or None for our forest."""
    if choice is None or (isinstance(choice, str) and choice == "forest"):
        from fairsift._models.forest import ForestLearner

        return ForestLearner(**asdict(settings))
    if isinstance(choice, str):
        if choice not in LEARNER_NAMES:
            raise InputError(f"There is no learner {choice!r}. {suggestion(choice, LEARNER_NAMES)}")
        choice = _named_estimator(choice, settings)

    from sklearn.base import BaseEstimator, is_classifier

    from fairsift._models.estimator import EstimatorLearner

    if not isinstance(choice, BaseEstimator) or not is_classifier(choice):
        raise InputError(
            f"The estimator must be a scikit-learn classifier, such as LogisticRegression(), "
            f"or None for the built-in forest, not {choice!r}."
        )
    return EstimatorLearner(choice, settings.cutoff, settings.coding)
