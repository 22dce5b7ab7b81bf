"""Labels, cut-offs, weights and seeds mean what they mean by hand."""

import numpy as np
import pytest
from catboost import CatBoostClassifier
from imblearn.ensemble import BalancedRandomForestClassifier
from imblearn.over_sampling import SMOTE, SMOTENC
from imblearn.pipeline import make_pipeline as sampling_pipeline
from imblearn.under_sampling import RandomUnderSampler
from lightgbm import LGBMClassifier
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier, StackingClassifier, VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import recall_score
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from fairsift import FairsiftWarning, InputError
from tests.models.lending import fitted, loans

pytestmark = pytest.mark.filterwarnings("ignore::fairsift.FairsiftWarning")

NUMBERS = ["score", "debt", "area"]
TABLE, NEW = (loans(rows, rows).drop(columns=["purpose", "region"]) for rows in (600, 2000))


def line(**settings):
    return LogisticRegression(solver="newton-cholesky", **settings)


def scaled():
    return make_pipeline(StandardScaler(), line())


def catboost(**settings):
    return CatBoostClassifier(
        15, depth=2, thread_count=1, verbose=0, allow_writing_files=False, **settings
    )


LABELS = [(0, 1), ("no", "yes"), (False, True), (0.0, 1.0), (1, 2)]


@pytest.mark.parametrize(("repaid", "defaulted"), LABELS)
@pytest.mark.parametrize("library", ["scikit-learn", "xgboost", "catboost"])
def test_class_weights_keep_their_labels(library, repaid, defaulted):
    def make(labels):
        if library == "scikit-learn":
            return line(class_weight=dict(zip(labels, (1, 6), strict=True)))
        if library == "xgboost":
            return XGBClassifier(n_estimators=5, max_depth=2, scale_pos_weight=6, n_jobs=1)
        return catboost(class_weights=[1, 6], random_seed=1)

    table = TABLE.assign(default=np.where(TABLE["default"], defaulted, repaid))
    model = fitted(table, make((repaid, defaulted)), pos_label=repaid, cutoff="half")
    by_hand = make((0, 1)).fit(TABLE[NUMBERS], TABLE["default"]).predict_proba(NEW[NUMBERS])
    assert_allclose(model.predict_proba(NEW), by_hand, atol=1e-6)
    assert model.classes_.dtype.kind == np.array(repaid).dtype.kind
    assert_array_equal(model.predict(NEW), np.where(by_hand[:, 0] > 0.5, repaid, defaulted))


def test_xgboost_is_said_to_see_numbers():
    table = TABLE.assign(default=np.where(TABLE["default"], "yes", "no"))
    with pytest.warns(FairsiftWarning, match="sees 1 for 'yes' and 0 for 'no'"):
        fitted(table, XGBClassifier(n_estimators=2), pos_label="no")


class BalancesItself(LogisticRegression):
    def fit(self, X, y):
        return super().fit(X, y, sample_weight=np.where(y == 1, 1 / y.mean(), 1 / (1 - y.mean())))


@pytest.mark.parametrize(
    "learner",
    [
        LGBMClassifier(n_estimators=30, num_leaves=4, is_unbalance=True),
        XGBClassifier(n_estimators=15, max_depth=2, scale_pos_weight=4),
        catboost(auto_class_weights="Balanced"),
        sampling_pipeline(SMOTE(), line()),
        sampling_pipeline(RandomUnderSampler(), line()),
        BalancedRandomForestClassifier(15, max_depth=4),
        GridSearchCV(line(), {"class_weight": ["balanced"]}, cv=2),
        BalancesItself(solver="newton-cholesky"),
        RidgeClassifier(),
    ],
)
def test_the_cutoff_treats_both_outcomes_alike(learner):
    recalls = recall_score(NEW["default"], fitted(TABLE, learner).predict(NEW), average=None)
    assert recalls.min() > 0.62


def test_a_sampler_leaves_categories_as_they_are():
    learner = sampling_pipeline(RandomUnderSampler(), catboost())
    assert fitted(loans(600), learner).estimator_[-1].get_cat_feature_indices() == [0, 4]


def test_smote_for_categories_works_without_any():
    learner = sampling_pipeline(SMOTENC(["purpose"], k_neighbors=3), catboost())
    samplers = [fitted(loans(300), learner, [c, "debt"]).estimator_[0] for c in ("region", "area")]
    assert [(type(each), each.k_neighbors) for each in samplers] == [(SMOTENC, 3), (SMOTE, 3)]


class Cautious(RandomForestClassifier):
    def predict(self, X):
        return (self.predict_proba(X)[:, 1] > 0.45) * 1


@pytest.mark.parametrize(
    "learner",
    [
        FixedThresholdClassifier(line(), threshold=0.8),
        make_pipeline(StandardScaler(), TunedThresholdClassifierCV(line(), cv=2, thresholds=9)),
        Cautious(25),
    ],
)
def test_a_threshold_of_its_own_is_kept(learner):
    model = fitted(TABLE, learner)
    assert model.cutoff_ is None
    assert_array_equal(model.predict(NEW), model.estimator_.predict(NEW[NUMBERS]))


@pytest.mark.parametrize(
    "learner",
    [
        VotingClassifier(
            [("a", scaled()), ("b", DecisionTreeClassifier(max_depth=2))], voting="soft"
        ),
        VotingClassifier([("a", line()), ("b", catboost())], voting="soft"),
        StackingClassifier([("a", scaled())], cv=2),
        CalibratedClassifierCV(scaled(), cv=2),
        GridSearchCV(scaled(), {"logisticregression__C": [1]}, cv=2, scoring="roc_auc"),
        make_pipeline(StandardScaler(), CalibratedClassifierCV(line(), cv=2)),
        FixedThresholdClassifier(scaled()),
    ],
)
def test_weights_reach_the_model_inside(learner):
    """Rows of no weight say the opposite of the others, and outnumber them."""
    is_true = TABLE.index % 3 == 0
    table = TABLE.assign(default=np.where(is_true, TABLE["default"], 1 - TABLE["default"]))
    model = fitted(table, learner, weights=np.where(is_true, 1, 1e-6))
    risks = model.predict_proba(NEW)[:, 1]
    assert np.corrcoef(risks, NEW["debt"])[0, 1] > 0.3
    assert risks.mean() == pytest.approx(NEW["default"].mean(), abs=0.1)


def test_an_ensemble_with_a_member_that_takes_no_weights_is_refused():
    learner = VotingClassifier([("a", scaled()), ("b", KNeighborsClassifier())], voting="soft")
    with pytest.raises(InputError, match="KNeighborsClassifier takes no sample weights"):
        fitted(TABLE, learner, weights=np.ones(600))


def test_an_unseeded_model_takes_our_seed_and_a_seeded_one_keeps_its_own():
    members = [
        ("a", RandomForestClassifier(2, n_jobs=-1)),
        ("b", LGBMClassifier(n_estimators=2, seed=9)),
    ]
    learner = VotingClassifier(members, voting="soft")
    forest, booster = fitted(TABLE, learner, random_state=3).estimator_.estimators_
    assert (forest.random_state, booster.get_params()["seed"]) == (3, 9)
    assert (forest.n_jobs, booster.n_jobs) == (1, 1)
    assert (members[0][1].random_state, members[0][1].n_jobs) == (None, -1)


@pytest.mark.parametrize(
    ("learner", "message"),
    [
        (line(C=-1), "trial fit.*The 'C' parameter.*Check its settings"),
        (lambda columns: {}["typo"], "trial fit.*KeyError: 'typo'"),
        (FrozenEstimator(line().fit([[0], [1]], [0, 1])), "Give it as --model"),
    ],
)
def test_a_model_that_cannot_work_is_refused(learner, message):
    with pytest.raises(InputError, match=message):
        fitted(TABLE, learner)
