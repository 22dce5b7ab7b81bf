"""The levers: the kinds of change that a search may make to a model."""

from fairsift._data.problem import Problem
from fairsift._models.candidate import Candidate
from fairsift._models.levers.base import Lever, Training
from fairsift._models.levers.columns import ColumnsLever
from fairsift._models.levers.influence import InfluenceLever
from fairsift._models.levers.retune import RetuneLever
from fairsift._models.levers.settings import SettingsLever
from fairsift._models.levers.weights import WeightsLever

LEVERS: dict[str, Lever] = {
    each.name: each
    for each in (ColumnsLever(), InfluenceLever(), RetuneLever(), WeightsLever(), SettingsLever())
}


def training_for(candidate: Candidate, rows: Problem) -> Training:
    """Return what a learner is to fit, once every lever has acted on these training rows."""
    training = Training(rows)
    for lever in LEVERS.values():
        training = lever.before_fit(candidate, training)
    return training


def as_fitted(candidate: Candidate) -> Candidate:
    """Return the candidate without the changes that are made after the fit.

    Candidates that agree in this share one fit.
    """
    for lever in LEVERS.values():
        if lever.acts_after_fit:
            candidate = lever.undone(candidate, Candidate(()))
    return candidate
