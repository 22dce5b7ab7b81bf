"""How well the groups can still be told apart, from all columns and from the kept ones."""

from dataclasses import dataclass, replace

import numpy as np

from fairsift._arrays import Subset
from fairsift._data.problem import Attribute, Problem
from fairsift._evaluation.association import Target, group_targets, sample_rows, strengths
from fairsift._evaluation.estimates import Figure
from fairsift._evaluation.overall import auc_figure
from fairsift._evaluation.predicting import predict
from fairsift._evaluation.resampling import Resampler
from fairsift._evaluation.workers import Workers
from fairsift._models.learner import Learner

MOST_GROUPS = 3
MOST_COLUMNS = 5


@dataclass(frozen=True)
class ProxyColumn:
    name: str
    auc: float
    kept: bool


@dataclass(frozen=True)
class ProxyAudit:
    """The held-out AUC for telling `group` from the rest, and the columns that do so best alone."""

    attribute: str
    group: str
    auc: Figure
    columns: tuple[ProxyColumn, ...]


def audit_proxies(
    train: Problem,
    test: Problem,
    subset: Subset,
    learner: Learner,
    rng: np.random.Generator,
    workers: Workers,
) -> tuple[ProxyAudit, ...]:
    """The run's own learner is trained to predict each of the largest groups."""
    train, test = (part.take(np.sort(sample_rows(part.n_rows))) for part in (train, test))
    kept = {train.features.names[position] for position in subset}
    models = subset, tuple(range(len(train.features.columns)))
    audits = []
    for position, attribute in enumerate(train.attributes):
        for target in group_targets(attribute, MOST_GROUPS):
            seen = _relabelled(train, attribute, target)
            unseen = _relabelled(test, test.attributes[position], target)
            if not (_has_both(seen) and _has_both(unseen)):
                continue
            seeds = rng.integers(2**31, size=2).tolist()
            predictions = predict(learner, seen, unseen.features, models, seeds, workers)
            resampler = Resampler(unseen, len(seeds), rng)
            ranked = [
                ProxyColumn(each.column, each.auc, each.column in kept)
                for each in strengths(train.features, [target])
            ]
            auc = auc_figure(unseen.outcome, predictions.probabilities, resampler)
            audits.append(
                ProxyAudit(attribute.name, target.name, auc, tuple(ranked[:MOST_COLUMNS]))
            )
    return tuple(audits)


def _relabelled(problem: Problem, attribute: Attribute, target: Target) -> Problem:
    """The rows whose group is known, with being in the target's group as their outcome."""
    members = attribute.codes == attribute.groups.index(target.name)
    return replace(problem, outcome=members).take(np.flatnonzero(attribute.codes >= 0))


def _has_both(problem: Problem) -> bool:
    counted = problem.outcome if problem.weights is None else problem.outcome[problem.weights > 0]
    return bool(counted.any() and not counted.all())
