"""How well the groups can still be told apart, from the baseline's columns and the kept ones."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from fairsift._checks.association import column_aucs, group_targets, sample_rows
from fairsift._data.problem import Attribute, Problem
from fairsift._data.seeds import Purpose
from fairsift._documents.selection import ProxyAudit, ProxyColumn
from fairsift._evaluation.holdout import Holdout
from fairsift._evaluation.judging import Validation
from fairsift._models.candidate import Budget, Candidate
from fairsift._models.forest_learner import STAND_IN
from fairsift._search.result import SearchResult
from fairsift._stats.overall import auc_figure
from fairsift._stats.resampling import Resampler

# The page has room for this many of each attribute's groups, and this many columns for each.
MOST_GROUPS, MOST_COLUMNS = 3, 5
# The forests train on at most this many rows, and are judged on at most as many.
MOST_ROWS = 15_000
_FOREST = Budget(trees=40, draws=5_000)


def audit_proxies(holdout: Holdout, validation: Validation) -> dict[str, Any]:
    """Train our forest to predict each of the largest groups, from each model's columns."""
    return {
        "proxies": tuple(_audits(holdout, validation.search)),
        "estimates": (*validation.evidence.estimates, "proxies"),
        "sampled_rows": validation.with_sample("proxies", MOST_ROWS, holdout.train.n_rows),
    }


def _audits(holdout: Holdout, found: SearchResult) -> Iterator[ProxyAudit]:
    rng, seed = holdout.rng(Purpose.PROXIES), holdout.trainer.seed
    train, test = (
        rows.take(np.sort(sample_rows(rows.n_rows, MOST_ROWS)))
        for rows in (holdout.train, holdout.test)
    )
    models = [Candidate(found.best.columns), found.baseline]
    if (everything := Candidate(train.features.names)) != found.baseline:
        models.append(everything)
    for attribute, held_out in zip(train.attributes, test.attributes, strict=True):
        for target in group_targets(attribute, MOST_GROUPS):
            seen = _relabelled(train, attribute, target.name)
            unseen = _relabelled(test, held_out, target.name)
            if not (_has_both(seen) and _has_both(unseen)):
                continue
            fold = STAND_IN.prepare(seen, unseen.features, seed, _FOREST)
            different = list(dict.fromkeys(models))
            predicted = holdout.trainer.threads.map(fold.predict, different)
            by_model = dict(zip(different, predicted, strict=True))
            scores = np.array([[by_model[each].scores] for each in models])
            auc = auc_figure(unseen, scores, Resampler(unseen, 1, rng))
            columns = tuple(
                ProxyColumn(each.column, each.auc, each.column in found.best.columns)
                for each in column_aucs(train.features, [target])[:MOST_COLUMNS]
            )
            yield ProxyAudit(attribute.name, target.name, auc, columns)


def _relabelled(problem: Problem, attribute: Attribute, group: str) -> Problem:
    """Return the rows whose group is known, with being in this group as their outcome.

    A learner needs labels, so a row that has only probabilities takes the group drawn for it.
    """
    members = attribute.codes == attribute.groups.index(group)
    return replace(problem, outcome=members, labelled=None).take(
        np.flatnonzero(attribute.codes >= 0)
    )


def _has_both(problem: Problem) -> bool:
    return len(np.unique(problem.outcome[problem.row_weights > 0])) == 2
