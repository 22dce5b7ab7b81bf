"""A final model's contributions, by original column and towards the favourable outcome."""

import pickle

import numpy as np
import pytest
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

import fairsift
from tests.support.tables import lending_frame

pytestmark = pytest.mark.filterwarnings("ignore::fairsift.FairsiftWarning")
COLUMNS = ["income", "credit_score", "channel"]


@pytest.mark.parametrize("favourable", ["yes", "no"])
@pytest.mark.parametrize(
    ("learner", "scale", "is_exact"),
    [
        ("forest", "probability", True),
        (LogisticRegression(solver="newton-cholesky"), "log-odds", True),
        (GaussianNB(), "probability", False),
    ],
)
def test_they_add_up_to_the_favourable_score(learner, scale, is_exact, favourable):
    loans = lending_frame(200).select(*COLUMNS, "group", "repaid")
    settings = {"learner": learner, "n_trees": 5} if learner == "forest" else {"learner": learner}
    named = {"target": "repaid", "favourable": favourable, "sensitive": "group", "seed": 0}
    model = fairsift.select(loans, require=COLUMNS, jobs=1, **named, **settings).model
    model, rows = pickle.loads(pickle.dumps(model)), loans.to_pandas()
    found, scores = (
        model.contributions(rows),
        model.predict_proba(rows)[:, int(favourable == "yes")],
    )
    assert sorted(found) == sorted(COLUMNS)
    assert (found.attrs["scale"], found.attrs["is_exact"]) == (scale, is_exact)
    expected = logit(scores) if scale == "log-odds" else scores
    np.testing.assert_allclose(found.attrs["base"] + found.sum(axis=1), expected, atol=1e-6)
