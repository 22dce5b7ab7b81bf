"""How well the groups can still be told apart, from the baseline's columns and the kept ones."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from fairsift._checks.association import group_targets, strengths
from fairsift._checks.columns import strong_proxies
from fairsift._data.problem import Attribute, Problem
from fairsift._data.seeds import Purpose
from fairsift._documents.selection import ProxyAudit, ProxyColumn
from fairsift._evaluation.holdout import Holdout
from fairsift._models.candidate import Candidate
from fairsift._models.learner import LearnerError
from fairsift._search.result import SearchResult
from fairsift._stats.overall import auc_figure
from fairsift._stats.resampling import Resampler
from fairsift._verdict.circumstances import KeptProxy

MOST_GROUPS = 3
MOST_COLUMNS = 5


def audit_proxies(holdout: Holdout, found: SearchResult) -> Iterator[ProxyAudit]:
    """The learner is trained to predict each of the largest groups, from each model's columns."""
    rng, train, test = holdout.rng(Purpose.PROXIES), holdout.train, holdout.test
    trainer = replace(holdout.trainer, learner=holdout.trainer.learner.unconstrained())
    holdout = replace(holdout, trainer=trainer)
    models = [Candidate(found.best.columns, settings=found.best.settings), found.baseline]
    if (everything := Candidate(train.features.names)) != found.baseline:
        models.append(everything)
    for attribute, held_out in zip(train.attributes, test.attributes, strict=True):
        for target in group_targets(attribute, MOST_GROUPS):
            seen = _relabelled(train, attribute, target.name)
            unseen = _relabelled(test, held_out, target.name)
            if not (_has_both(seen) and _has_both(unseen)):
                continue
            try:
                predicted = holdout.on(seen, unseen).over_seeds(models, None)
            except LearnerError:
                continue  # The learner suits its own outcome, and need not suit this one.
            if found.baseline not in predicted:
                continue
            scores = np.vstack([predicted[each].scores for each in models if each in predicted])
            auc = auc_figure(unseen, scores, Resampler(unseen, scores.shape[1], rng))
            columns = tuple(
                ProxyColumn(each.column, each.auc, each.column in found.best.columns)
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
