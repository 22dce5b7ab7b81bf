from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC

from fairsift import InputError
from fairsift._data.problem import Problem
from fairsift._data.table.columns import Column, Table
from fairsift._models import estimator
from fairsift._models.learner import make_learner
from fairsift._config.settings import LEARNER_NAMES
from fairsift._models.settings import LearnerSettings

SETTINGS = LearnerSettings(n_trees=20)


def parts():
    """Approval needs a high income and a job other than "c"; some incomes are missing."""
    rng = np.random.default_rng(0)
    income, job = rng.normal(size=600), rng.integers(3, size=600).astype(np.int32)
    outcome = (income > -0.5) & (job != 2)
    income[::25] = np.nan
    columns = Column("income", "numeric", income), Column("job", "categorical", job, tuple("abc"))
    whole = Problem(Table(columns), outcome, ())
    return whole.take(np.arange(400)), whole.take(np.arange(400, 600))


@pytest.mark.parametrize("choice", [*LEARNER_NAMES, LinearSVC(), KNeighborsClassifier()], ids=str)
def test_learns_and_is_seeded(choice):
    train, test = parts()
    fold, again = (make_learner(choice, SETTINGS).prepare(train, test.features, 0) for _ in "12")
    assert (fold.decisions((0, 1)) == test.outcome).mean() > 0.9
    assert (fold.decisions((1,)) == test.outcome).mean() < 0.9
    assert_array_equal(fold.probabilities((0, 1)), again.probabilities((0, 1)))


@pytest.mark.parametrize("name", LEARNER_NAMES)
def test_weights_reach_the_learner(name):
    train, test = parts()
    weighted = replace(train, weights=np.where(train.outcome, 0.05, 1.0))
    assert make_learner(name, SETTINGS).prepare(train, test.features, 0).decisions((1,)).any()
    assert (
        not make_learner(name, SETTINGS).prepare(weighted, test.features, 0).decisions((1,)).any()
    )


def test_a_learner_that_takes_no_weights_is_refused():
    train, test = parts()
    with pytest.raises(InputError, match="takes no sample weights"):
        make_learner(KNeighborsClassifier(), SETTINGS).prepare(
            replace(train, weights=np.ones(400)), test.features, 0
        )


def test_large_dummies_stay_sparse(monkeypatch):
    train, test = parts()
    fold = make_learner("logistic", SETTINGS).prepare(train, test.features, 0)
    dense = fold.matrices((0, 1))[0]
    monkeypatch.setattr(estimator, "_MOST_DENSE_CELLS", 10)
    assert_array_equal(fold.matrices((0, 1))[0].toarray(), dense)
    assert (fold.decisions((0, 1)) == test.outcome).mean() > 0.9


def test_the_prior_cutoff_is_the_favourable_share():
    train, test = parts()
    fold = make_learner(None, LearnerSettings(cutoff="prior")).prepare(train, test.features, 0)
    assert fold.cutoff == pytest.approx(train.outcome.mean())


def test_identity_follows_every_setting():
    changes = [
        {},
        {"n_trees": 5},
        {"min_samples_leaf": 5},
        {"cutoff": "prior"},
        {"coding": "integer"},
    ]
    learners = [make_learner(n, LearnerSettings(**c)) for n in LEARNER_NAMES[:2] for c in changes]
    learners += [make_learner(LogisticRegression(C=c), SETTINGS) for c in (1.0, 2.0)]
    assert len({learner.identity for learner in learners}) == len(learners)
    assert make_learner(LogisticRegression(C=2.0), SETTINGS).identity == learners[-1].identity


@pytest.mark.parametrize(
    ("choice", "message"),
    [("forrest", "Did you mean 'forest'"), (LinearRegression(), "classifier")],
)
def test_an_unusable_learner_is_named(choice, message):
    with pytest.raises(InputError, match=message):
        make_learner(choice, SETTINGS)
