"""Whom the change of model affects, and whether the probabilities still hold."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from fairsift._arrays import Floats
from fairsift._data.problem import Problem
from fairsift._documents.explanation import ScoreShift, Swap, SwapOutcomes
from fairsift._evaluation.holdout import Holdout
from fairsift._evaluation.judging import Validation
from fairsift._measures import APPROVALS, FAVOURABLE, UNFAVOURABLE
from fairsift._metrics.cells import Cells
from fairsift._metrics.measures import auc
from fairsift._metrics.rates import GroupRates
from fairsift._stats.calibration import by_tenth, percentiles


class GroupPair(NamedTuple):
    """The baseline approves more of `high`. `weights` has each row's weight in it and in `low`."""

    attribute: str
    high: str
    low: str
    weights: Floats


def compared_groups(holdout: Holdout, validation: Validation) -> Iterator[GroupPair]:
    """Yield each attribute's pair of groups: the tested pair, or else those furthest apart."""
    assert validation.models is not None
    test, tested = holdout.test, validation.verdict.tested
    for attribute in test.attributes:
        facts, names = GroupRates(test, attribute), attribute.groups
        rates = facts.of(validation.models.baseline.decisions)[APPROVALS.key]
        places = np.flatnonzero(facts.counted[APPROVALS.key]).tolist()
        if tested and tested.attribute == attribute.name:
            places = [names.index(tested.high), names.index(tested.low)]
        if len(places) > 1:
            low, *_, high = sorted(places, key=rates.__getitem__)
            shares = np.array([attribute.share_in(high), attribute.share_in(low)])
            yield GroupPair(attribute.name, names[high], names[low], shares * test.row_weights)


def swaps(holdout: Holdout, validation: Validation) -> dict[str, Any]:
    """Rows are counted without their weights. Estimated groups get their expected counts."""
    assert validation.models is not None
    test, (selected, baseline, _) = holdout.test, validation.models
    change = selected.decisions - baseline.decisions
    counts, outcomes = [], []
    for attribute in test.attributes:
        cells = Cells(test, attribute)
        only_new, only_old = (cells.sums(np.maximum(each, 0))[1:] for each in (change, -change))
        for group, gained, lost in zip(attribute.groups, only_new, only_old, strict=True):
            counts.append(Swap(attribute.name, group, round(gained.sum()), round(lost.sum())))
            by_outcome = (round(e[k]) for e in (gained, lost) for k in (FAVOURABLE, UNFAVOURABLE))
            outcomes.append(SwapOutcomes(attribute.name, group, *by_outcome))
    pairs = compared_groups(holdout, validation)
    return {
        "swaps": tuple(counts),
        "swap_outcomes": tuple(outcomes),
        "score_shifts": tuple(_shifts(test, selected.scores, baseline.scores, pairs)),
    }


def _shifts(
    test: Problem, after: Floats, before: Floats, pairs: Iterator[GroupPair]
) -> Iterator[ScoreShift]:
    """Ranks are compared, since the two models' scores may be on different scales."""
    rise = percentiles(after, test.row_weights) - percentiles(before, test.row_weights)
    # Every row stands once in each group, with the weight that it has there.
    rises, is_low = np.tile(rise.round(12), 2), np.repeat([False, True], test.n_rows)
    for pair in pairs:
        found = auc(is_low, rises, pair.weights.ravel())
        yield ScoreShift(pair.attribute, pair.high, pair.low, found)


def tenths(holdout: Holdout, validation: Validation) -> dict[str, Any]:
    assert validation.models is not None
    found = []
    for name in "baseline", "selected":
        model = getattr(validation.models, name)
        if (probabilities := model.probabilities) is not None:
            found += list(by_tenth(holdout.test, name, probabilities))
    return {"tenths": tuple(found)}
