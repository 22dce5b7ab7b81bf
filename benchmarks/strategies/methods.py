"""Each method's decisions on an outer fold's test rows, all cut off at the base rate."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fairsift import ForestClassifier
from fairsift._arrays import Floats
from fairsift._config.running import Execution
from fairsift._config.settings import settings_from
from fairsift._models.candidate import Candidate
from fairsift._models.named import make_learner
from fairsift._search.run import Controls
from fairsift._study.folds import select
from fairsift._study.judging import held_out_decisions
from fairsift._study.methods import judge_from
from fairsift._study.pairs import OuterFold
from fairsift._study.records import Selection
from fairsift._study.sharing import SharedPredictions

FINAL_LEARNER: dict[str, Any] = {"min_samples_leaf": 5, "cutoff": "prior"}
# `random` draws the same subsets for every pair of a data set.
_BLIND_DRAWS = SharedPredictions()


def with_columns(fold: OuterFold, columns: Sequence[str] | None) -> Floats:
    selection = Selection(columns=columns and tuple(columns), candidates=0)
    return held_out_decisions(fold, selection, judge_from(FINAL_LEARNER))


def searched(fold: OuterFold, strategy: str, budget: int | None, jobs: int | None) -> Selection:
    settings = settings_from(
        strategy=strategy, max_evaluations=budget, scale_neighbours=False, **FINAL_LEARNER
    )
    controls = Controls(Execution(jobs=jobs).n_threads)
    return select(fold, settings, controls, _BLIND_DRAWS if strategy == "random" else None)


def _other_columns(fold: OuterFold) -> list[str]:
    return [name for name in fold.train.features.names if name != fold.train.attributes[0].column]


def _matrices(fold: OuterFold, columns: Sequence[str]) -> tuple[Any, Any]:
    # One tree is enough: only the model's coding of the columns is wanted.
    learner = make_learner(settings_from(learner="sklearn-forest", n_trees=1).model)
    model: Any = learner.fit(Candidate(tuple(columns)), fold.train, 0)
    return model.encoder(fold.train.features), model.encoder(fold.test.features)


def _forest(fold: OuterFold) -> ForestClassifier:
    leaf = FINAL_LEARNER["min_samples_leaf"]
    return ForestClassifier(min_samples_leaf=leaf, random_state=fold.seed % 2**32)


def _logistic(fold: OuterFold, *, decorrelated: bool = False) -> Floats:
    """`CorrelationRemover` takes out linear relations only, so a forest finds the group again.

    It needs each test row's group too. Without it, this is the same model, blind.
    """
    from fairlearn.preprocessing import CorrelationRemover
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import StandardScaler

    train, test = _matrices(fold, _other_columns(fold))
    # Scaled first, so that a column which the remover empties is not blown up again.
    train, test = map(StandardScaler().fit(train).transform, (train, test))
    if decorrelated:
        train = np.column_stack([fold.train.attributes[0].codes, train])
        test = np.column_stack([fold.test.attributes[0].codes, test])
        remover = CorrelationRemover(sensitive_feature_ids=[0]).fit(train)
        train, test = map(remover.transform, (train, test))
    model = LogisticRegression(max_iter=1000).fit(train, fold.train.outcome)
    return (model.predict_proba(test)[:, 1] > fold.train.outcome.mean()).astype(float)


def _exponentiated_gradient(fold: OuterFold) -> Floats:
    """Under equalised odds, with the groups in training only.

    It takes no cut-off, so errors are priced to the same effect.
    """
    from fairlearn.reductions import EqualizedOdds, ErrorRate, ExponentiatedGradient

    train, test = _matrices(fold, _other_columns(fold))
    prior = float(fold.train.outcome.mean())
    objective = ErrorRate(costs={"fp": prior, "fn": 1 - prior})
    model = ExponentiatedGradient(_forest(fold), EqualizedOdds(), objective=objective)
    model.fit(train, fold.train.outcome * 1, sensitive_features=fold.train.attributes[0].codes)
    return np.asarray(model.predict(test, random_state=0), float)


WITHOUT_SEARCH = {
    "all features": lambda fold: with_columns(fold, None),
    "sensitive column dropped": lambda fold: with_columns(fold, _other_columns(fold)),
    "logistic, blind": _logistic,
    "CorrelationRemover, logistic": lambda fold: _logistic(fold, decorrelated=True),
    "ExponentiatedGradient, blind": _exponentiated_gradient,
}
