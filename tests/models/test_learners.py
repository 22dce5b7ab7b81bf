from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC

from fairsift import InputError
from tests.core import candidate, learner_of
from tests.support.internals import LEARNER_NAMES, Column, Problem, Table, encoder

SETTINGS = {"n_trees": 20}
BOTH, JOB = candidate("income", "job"), candidate("job")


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
    fold, again = (learner_of(choice, **SETTINGS).prepare(train, test.features, 0) for _ in "12")
    assert (fold.decisions(BOTH) == test.outcome).mean() > 0.9
    assert (fold.decisions(JOB) == test.outcome).mean() < 0.9
    assert_array_equal(fold.predict(BOTH).scores, again.predict(BOTH).scores)


@pytest.mark.parametrize("name", LEARNER_NAMES)
def test_weights_reach_the_learner(name):
    train, test = parts()
    weighted = replace(train, weights=np.where(train.outcome, 0.05, 1.0))
    assert learner_of(name, **SETTINGS).prepare(train, test.features, 0).decisions(JOB).any()
    assert not learner_of(name, **SETTINGS).prepare(weighted, test.features, 0).decisions(JOB).any()


def test_a_learner_that_takes_no_weights_is_refused():
    train, _ = parts()
    with pytest.raises(InputError, match="takes no sample weights"):
        learner_of(KNeighborsClassifier(), **SETTINGS).fit(
            BOTH, replace(train, weights=np.ones(400)), 0
        )


def test_large_dummies_stay_sparse(monkeypatch):
    train, test = parts()
    fold = learner_of("logistic", **SETTINGS).prepare(train, test.features, 0)
    model = learner_of("logistic").fit(BOTH, train, 0)
    dense = model.encoder(train.features)
    monkeypatch.setattr(encoder, "_MOST_DENSE_CELLS", 10)
    assert_array_equal(model.encoder(train.features).toarray(), dense)
    assert (fold.decisions(BOTH) == test.outcome).mean() > 0.9


def test_the_prior_cutoff_is_the_favourable_share():
    train, test = parts()
    fold = learner_of(None, cutoff="prior").prepare(train, test.features, 0)
    assert fold.predict(BOTH).model.cutoff == pytest.approx(train.outcome.mean())


def test_identity_follows_every_setting():
    changes = [
        {},
        {"n_trees": 5},
        {"min_samples_leaf": 5},
        {"cutoff": "prior"},
        {"coding": "integer"},
    ]
    learners = [learner_of(n, **c) for n in LEARNER_NAMES[:2] for c in changes]
    learners += [learner_of(LogisticRegression(C=c), **SETTINGS) for c in (1.0, 2.0)]
    assert len({learner.identity for learner in learners}) == len(learners)
    assert learner_of(LogisticRegression(C=2.0), **SETTINGS).identity == learners[-1].identity


@pytest.mark.parametrize(
    ("choice", "message"),
    [("forrest", "Did you mean 'forest'"), (LinearRegression(), "classifier")],
)
def test_an_unusable_learner_is_named(choice, message):
    with pytest.raises(InputError, match=message):
        learner_of(choice, **SETTINGS)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("settings", [{}, {"coding": "integer", "leaf_size": 5, "cutoff": "prior"}])
def test_the_forests_model_predicts_as_its_fold_does(settings, weighted):
    train, test = parts()
    if weighted:
        train = replace(train, weights=np.random.default_rng(0).uniform(0.1, 3, 400))
    learner = learner_of("forest", **SETTINGS, **settings)
    fold = learner.prepare(train, test.features, 7)
    for each in BOTH, JOB:
        fitted, voted = learner.fit(each, train, 7).predict(test.features), fold.predict(each)
        np.testing.assert_allclose(fitted.scores, voted.scores, rtol=0, atol=1e-12)
        assert fitted.model.cutoff == voted.model.cutoff
        assert_array_equal(fitted.decisions, fold.decisions(each))
