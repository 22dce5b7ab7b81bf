"""How well the groups can still be told apart, from the baseline's columns and the kept ones."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from fairsift._checks.association import group_targets, strengths
from fairsift._checks.columns import strong_proxies
from fairsift._data.problem import Attribute, Problem
from fairsift._data.seeds import Purpose
from fairsift._documents.selection import ProxyAudit, ProxyColumn
from fairsift._models.candidate import Candidate
from fairsift._models.learner import LearnerError
from fairsift._stats.overall import auc_figure
from fairsift._stats.resampling import Resampler
from fairsift._validation.holdout import Holdout
from fairsift._verdict.circumstances import KeptProxy

MOST_GROUPS = 3
MOST_COLUMNS = 5


def audit_proxies(holdout: Holdout, models: Sequence[Candidate]) -> Iterator[ProxyAudit]:
    """The learner is trained to predict each of the largest groups. The selection comes first."""
    rng = holdout.rng(Purpose.PROXIES)
    train, test, learner = holdout.train, holdout.test, holdout.learner.unconstrained()
    models = [replace(each, weights=()) for each in models]
    for attribute, held_out in zip(train.attributes, test.attributes, strict=True):
        for target in group_targets(attribute, MOST_GROUPS):
            seen = _relabelled(train, attribute, target.name)
            unseen = _relabelled(test, held_out, target.name)
            if not (_has_both(seen) and _has_both(unseen)):
                continue
            try:
                found = replace(holdout, train=seen, test=unseen, learner=learner).over_seeds(
                    models, None
                )
            except LearnerError:
                continue  # The learner suits its own outcome, and need not suit this one.
            if models[1] not in found:
                continue
            scores = np.vstack([found[each].scores for each in models if each in found])
            auc = auc_figure(unseen, scores, Resampler(unseen, scores.shape[1], rng))
            columns = tuple(
                ProxyColumn(each.column, each.auc, each.column in models[0].columns)
                for each in strengths(train.features, [target])[:MOST_COLUMNS]
            )
            yield ProxyAudit(attribute.name, target.name, auc, columns)


def kept_proxies(problem: Problem, columns: Sequence[str]) -> tuple[KeptProxy, ...]:
    """Those of the columns that the checks would warn of, the strongest first."""
    sensitive = {attribute.column for attribute in problem.attributes}
    table = problem.features.select([name for name in columns if name not in sensitive])
    found = [
        KeptProxy(each.column, attribute.name, each.auc)
        for attribute in problem.attributes
        for each in strong_proxies(table, attribute)
    ]
    return tuple(sorted(found, key=lambda proxy: -proxy.auc))


def _relabelled(problem: Problem, attribute: Attribute, group: str) -> Problem:
    """The rows whose group is known, with being in this group as their outcome.

    A learner needs labels, so a row that has only probabilities takes the group drawn for it.
    """
    members = attribute.codes == attribute.groups.index(group)
    return replace(problem, outcome=members, labelled=None).take(
        np.flatnonzero(attribute.codes >= 0)
    )


def _has_both(problem: Problem) -> bool:
    return len(np.unique(problem.outcome[problem.row_weights > 0])) == 2
