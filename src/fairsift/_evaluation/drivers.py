"""Each column's part in the difference between two groups' mean scores, before and after."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fairsift._arrays import Floats
from fairsift._documents.explanation import Driver, ScoreGap
from fairsift._errors import InputError
from fairsift._evaluation.affected import compared_groups
from fairsift._evaluation.holdout import Holdout
from fairsift._evaluation.judging import Validation
from fairsift._io.table.columns import Table
from fairsift._models.contributions import Explainer
from fairsift._models.fitted_model import FittedModel

# As many rows are explained as an estimated 0.8 seconds allow, and at least 25 of each group.
_SECONDS, _FEWEST_OF_A_GROUP = 0.8, 25
_ROUNDING = 1e-4


class _Parts(NamedTuple):
    """One model's parts. `by_column` has an array over the attributes for each column, and `total`
    is their sum.

    `error` is the largest standard error that sampling gave a part.
    """

    by_column: dict[str, Floats]
    total: Floats
    error: Floats
    scale: str
    is_exact: bool


def drivers(holdout: Holdout, validation: Validation) -> dict[str, Any]:
    """Split the difference in two groups' mean scores into a Shapley value for each column."""
    assert validation.models is not None
    pairs, rows = list(compared_groups(holdout, validation)), holdout.test.features
    if not pairs:
        return {}
    selected, baseline, _ = validation.models
    stand_ins = {each.final: each.final.thinned() for each in (selected, baseline) if each.final}
    explainers = {each: each.explainer(holdout.trainer.seed) for each in stand_ins.values()}
    members = np.array([pair.weights / pair.weights.sum(axis=1, keepdims=True) for pair in pairs])
    affordable = _SECONDS / sum(each.seconds_a_row for each in explainers.values())
    drawn = _sample(members, affordable, np.random.default_rng(holdout.trainer.seed))
    found = []
    for final, each in stand_ins.items():
        split = _parts(each, explainers[each], rows, members, drawn)
        if each is not final:
            scores = (selected if final is selected.final else baseline).scores
            split = _adjusted(split, (members[:, 0] - members[:, 1]) @ scores)
        found.append(split)
    after, before = found[0], found[-1]
    # A model that is known by its scores has no parts, and parts on two scales have no picture.
    unknown = 0.0 if baseline.final and before.scale == after.scale else math.nan
    columns = [name for name in rows.names if name in after.by_column or name in before.by_column]
    nothing, n_drawn = np.zeros(len(pairs)), int(np.count_nonzero(drawn))
    parts, gaps = [], []
    for place, pair in enumerate(pairs):
        for name in columns:
            was, now = (float(e.by_column.get(name, nothing)[place]) for e in (before, after))
            parts.append(Driver(pair.attribute, name, was + unknown, now))
        gaps.append(
            ScoreGap(
                attribute=pair.attribute,
                high=pair.high,
                low=pair.low,
                baseline=float(before.total[place]) + unknown,
                selected=float(after.total[place]),
                scale=after.scale,
                exact=after.is_exact and before.is_exact,
                rows=n_drawn,
                error=float(max(before.error[place], after.error[place])),
            )
        )
    return {"drivers": tuple(parts), "score_gaps": tuple(gaps)}


def _adjusted(found: _Parts, total: Floats) -> _Parts:
    """Adjust the parts in proportion to their sizes, so they add up to the whole forest's gap."""
    sizes = np.abs([*found.by_column.values()]) + _ROUNDING
    shifts = sizes / sizes.sum(axis=0) * (total - found.total)
    pairs = zip(found.by_column.items(), shifts, strict=True)
    by_column = {name: part + shift for (name, part), shift in pairs}
    return found._replace(by_column=by_column, total=total, is_exact=False)


def _sample(members: Floats, size: float, rng: np.random.Generator) -> Floats:
    """Return each row's sampling weight, or 0. Every compared group gets about as many places.

    `members` is [attribute, side, row], and each side's weights add up to 1.
    """
    n_rows = members.shape[-1]
    if size >= n_rows:
        return np.ones(n_rows)
    places = max(size / len(members) / 2, _FEWEST_OF_A_GROUP)
    probabilities = np.minimum(places * members.max(axis=(0, 1)), 1)
    return np.divide(
        1, probabilities, out=np.zeros(n_rows), where=rng.random(n_rows) < probabilities
    )


def _parts(
    final: FittedModel, explainer: Explainer, rows: Table, members: Floats, drawn: Floats
) -> _Parts:
    """Estimate each column's part in the difference of mean scores, with control variates.

    All rows give their path contributions cheaply, and a sample measures how far the Shapley values
    lie from those.
    """
    taken, scores = np.flatnonzero(drawn), final.explained_scores(explainer, rows)
    found = final.contributions(explainer, rows.take(taken))
    guides = np.zeros((rows.n_rows, len(explainer.source_columns)))
    if len(taken) < rows.n_rows:
        guides = _path_contributions(final, rows, explainer.source_columns)
        # Whatever the contributions leave of the scores is shared out too, so that the parts add
        # up.
        rest = scores - guides.sum(axis=1)
        slopes = (rest[taken] - rest[taken].mean()) @ (found.values - guides[taken])
        if np.ptp(rest[taken]) > _ROUNDING:
            guides += np.outer(rest, slopes / slopes.sum())
    in_sample = members[:, :, taken] * drawn[taken]
    in_sample /= in_sample.sum(axis=2, keepdims=True)
    of_all, of_sample = members[:, 0] - members[:, 1], in_sample[:, 0] - in_sample[:, 1]
    misses = found.values - guides[taken]
    parts = of_all @ guides + of_sample @ misses
    variances = (of_sample**2 * (1 - 1 / drawn[taken])) @ (misses - misses.mean(axis=0)) ** 2
    by_column = dict(zip(explainer.source_columns, parts.T, strict=True))
    errors = np.sqrt(variances.max(axis=1))
    return _Parts(by_column, of_all @ scores, errors, found.scale, found.is_exact)


def _path_contributions(final: FittedModel, rows: Table, columns: Sequence[str]) -> Floats:
    """Return them as [row, column]. They are all 0 for a model that cannot be opened."""
    try:
        # A copy of the model is opened, so that the opened trees are freed afterwards.
        found = replace(final).path_contributions(rows)
    except InputError:
        return np.zeros((rows.n_rows, len(columns)))
    return found.parts[:, [found.columns.index(name) for name in columns]]
