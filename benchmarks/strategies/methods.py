"""Each method's decisions on an outer fold's test rows, through one final learner and cut-off."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fairsift import ForestClassifier
from fairsift._arrays import Floats
from fairsift._config.settings import settings_from
from fairsift._models.learner import make_learner
from fairsift._models.settings import LearnerSettings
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
    return held_out_decisions(fold, columns, judge_from(FINAL_LEARNER))


def searched(fold: OuterFold, strategy: str, budget: int | None, jobs: int | None) -> Selection:
    settings = settings_from(
        strategy=strategy, max_evaluations=budget, scale_neighbours=False, **FINAL_LEARNER
    )
    return select(fold, settings, Controls(jobs), _BLIND_DRAWS if strategy == "random" else None)


def _other_columns(fold: OuterFold) -> list[str]:
    return [name for name in fold.train.features.names if name != fold.train.attributes[0].column]


def _matrices(fold: OuterFold, columns: Sequence[str]) -> tuple[Any, Any]:
    coded: Any = make_learner("sklearn-forest", LearnerSettings())
    subset = tuple(map(fold.train.features.names.index, columns))
    return coded.prepare(fold.train, fold.test.features, 0).matrices(subset)


def _forest(fold: OuterFold) -> ForestClassifier:
    leaf = FINAL_LEARNER["min_samples_leaf"]
    return ForestClassifier(min_samples_leaf=leaf, random_state=fold.seed % 2**32)


def _correlation_remover(fold: OuterFold) -> Floats:
    from fairlearn.preprocessing import CorrelationRemover

    train, test = (
        np.column_stack([part.attributes[0].codes, matrix])
        for part, matrix in zip(
            (fold.train, fold.test), _matrices(fold, _other_columns(fold)), strict=True
        )
    )
    remover = CorrelationRemover(sensitive_feature_ids=[0]).fit(train)
    # Rounded, or rows that were equal would come to differ in their last digits.
    train, test = (remover.transform(matrix).round(9) for matrix in (train, test))
    votes = _forest(fold).fit(train, fold.train.outcome).predict_proba(test)[:, 1]
    return (votes > fold.train.outcome.mean()).astype(float)


def _exponentiated_gradient(fold: OuterFold) -> Floats:
    """Under equalised odds. It takes no cut-off, so errors are priced to the same effect."""
    from fairlearn.reductions import EqualizedOdds, ErrorRate, ExponentiatedGradient

    train, test = _matrices(fold, fold.train.features.names)
    prior = float(fold.train.outcome.mean())
    objective = ErrorRate(costs={"fp": prior, "fn": 1 - prior})
    model = ExponentiatedGradient(_forest(fold), EqualizedOdds(), objective=objective, max_iter=20)
    model.fit(train, fold.train.outcome * 1, sensitive_features=fold.train.attributes[0].codes)
    return np.asarray(model.predict(test, random_state=0), float)


WITHOUT_SEARCH = {
    "all features": lambda fold: with_columns(fold, None),
    "sensitive column dropped": lambda fold: with_columns(fold, _other_columns(fold)),
    "CorrelationRemover": _correlation_remover,
    "ExponentiatedGradient": _exponentiated_gradient,
}
