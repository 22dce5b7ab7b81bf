"""Bootstrapped rates and figures for each group of an attribute or an intersection."""

from collections.abc import Sequence
from functools import cached_property
from itertools import compress

import numpy as np

from fairsift._arrays import Bools, Floats, Ints, ratio
from fairsift._data.probabilities import rounding
from fairsift._data.problem import Attribute, Problem
from fairsift._documents.figures import (
    NO_FIGURE,
    GroupFigures,
    GroupTable,
    Linear,
)
from fairsift._measures import (
    APPROVALS,
    FALSE_NEGATIVES,
    FALSE_POSITIVES,
    GROUP_MEASURES,
    IMPACT_RATIO,
    REFERENCE_RATIO,
    UNKNOWN,
)
from fairsift._metrics.cells import Cells
from fairsift._metrics.outcomes import lacks_refused_outcomes
from fairsift._metrics.rates import by_measure, counted, group_rates, is_large
from fairsift._stats.gaps import gap_figure
from fairsift._stats.resampling import Resampler, figures

# A rate is not tested if its effective sample size is below this, since the bootstrap is then
# unreliable. Uneven weights or large clusters can cause that. The number is a judgement.
FEWEST_INDEPENDENT = 10
# The linear estimate is skipped for more groups than this: its cost grows with their square, and it
# becomes mostly noise. The number is a judgement.
_MOST_REGRESSED_GROUPS = 24
# A Gram matrix with a unit diagonal counts as singular if an eigenvalue is no larger than this.
_SINGULAR = 1e-10


class GroupDraws:
    """The bootstrap draws of one attribute's group rates.

    `decisions` has shape (model, seed, row). `rates` maps each group measure to an array of shape
    (draw, model, group). `rows` and `weight` map it to the count and the weight in each group's
    denominator.
    """

    def __init__(
        self, problem: Problem, attribute: Attribute, decisions: Floats, resampler: Resampler
    ) -> None:
        self._problem, self.attribute = problem, attribute
        self._decisions, self._resampler = decisions, resampler
        self._cells = Cells(problem, attribute)
        shares = resampler.shares(decisions, self._cells)
        self.rates = group_rates(by_measure(shares.approved), by_measure(shares.whole))
        self._counts = self._cells.sums()
        self.rows, self.weight = _totals(self._counts), _totals(shares.whole[0, 0])
        favourable = self.weight[FALSE_NEGATIVES.key]
        self._outcome_rates = ratio(favourable, favourable + self.weight[FALSE_POSITIVES.key])
        if lacks_refused_outcomes(problem, decisions):
            for key in FALSE_POSITIVES.key, FALSE_NEGATIVES.key:
                self.rates[key] = np.full_like(self.rates[key], np.nan)
                self.weight[key] = np.zeros_like(self.weight[key])

    def large(self, measure: str, size: float = 1.0) -> Bools:
        """Return which groups would not be tiny in a table with `size` times as many rows."""
        return is_large(size * self.rows[measure], self.weight[measure])

    @cached_property
    def effective_sizes(self) -> dict[str, Floats]:
        """Kish's effective sample size of each group, by measure.

        It is (sum w)^2 / sum(w^2) over the blocks' weights w, so it is at most the number of
        blocks.
        """
        blocks = _totals(self._resampler.by_block(1.0, self._cells))
        return {
            key: np.nan_to_num(ratio(each.sum(axis=0) ** 2, (each**2).sum(axis=0)))
            for key, each in blocks.items()
        }

    def counted_rates(self, measure: str) -> Floats:
        """Return the rates, or ratios, of the groups that count towards the measure's gap.

        Impact ratios are over the highest of those groups' approval rates. Ratios to a reference
        group are capped at 1, and the reference's own ratio is appended. Either way, one less the
        gap of the result is the lowest ratio.
        """
        groups = counted(self.rows[measure], self.weight[measure])
        if measure in GROUP_MEASURES:
            return self.rates[measure][:, :, groups]
        approvals, names = self.rates[APPROVALS.key], self.attribute.groups
        rates = approvals[:, :, groups]
        if measure == IMPACT_RATIO or self.attribute.reference not in names:
            return ratio(rates, rates.max(axis=2, keepdims=True, initial=0))
        reference = approvals[:, :, [names.index(self.attribute.reference)]]
        return np.minimum(ratio(np.concatenate([rates, reference], axis=2), reference), 1)

    def table(self, scores: Floats, intersection: bool) -> GroupTable:
        """Build the table of each group's figures and of the attribute's gaps.

        `scores` has shape (model, seed, row). A model without scores gives its decisions.
        """
        names, tail = self.attribute.groups, self._resampler.tail
        rows, weight = self.rows[IMPACT_RATIO], self.weight[IMPACT_RATIO]
        leading = np.flatnonzero(counted(rows, weight) if weight.any() else weight == 0)
        selection = self.rates[APPROVALS.key]
        highest = aim = selection[:, :, leading].max(axis=2, keepdims=True)
        reference = int(leading[np.argmax(selection[0, min(1, len(scores) - 1), leading])])
        to_reference = NO_FIGURE
        if self.attribute.reference in names:
            to_reference = gap_figure([self.counted_rates(REFERENCE_RATIO)], tail).complement()
            reference = names.index(self.attribute.reference)
            aim = selection[:, :, [reference]]
        means, deviation = self._score_moments(scores)
        linear = linear_rates(self._problem, self.attribute, self._decisions, self._resampler)

        def signed(values: Floats) -> Floats:
            return values - values[:, :, [reference]]

        quantities = {
            "impact_ratio": ratio(selection, highest),
            "shortfall": np.maximum(aim - selection, 0) * rows,
            "mean_score": means,
            "standardised_mean_difference": ratio(signed(means), deviation),
            "ratio_to_reference": ratio(selection, selection[:, :, [reference]]),
            "selection_rate_linear": linear,
        }
        for key, measure in GROUP_MEASURES.items():
            quantities |= {measure.rate: self.rates[key], measure.gap: signed(self.rates[key])}
        by_name = {name: figures(draws, tail) for name, draws in quantities.items()}
        unlabelled = np.nan_to_num(ratio(self._counts[1:, UNKNOWN:].sum(axis=1), rows))
        large = self.large(IMPACT_RATIO)
        groups = tuple(
            GroupFigures(
                group=group,
                rows=round(rows[place]),
                small=not large[place],
                outcome_rate=float(self._outcome_rates[place]),
                share_without_outcome=float(unlabelled[place]),
                **{name: each[place] for name, each in by_name.items()},
            )
            for place, group in enumerate(names)
        )
        judged = {
            measure: tuple(compress(names, large))
            for measure in GROUP_MEASURES
            if (large := self.large(measure)).sum() > 1
        }
        return GroupTable(
            attribute=self.attribute.name,
            intersection=intersection,
            unknown_rows=round(self._counts[0].sum()),
            reference=names[reference],
            groups=groups,
            gaps={measure: gap_figure([rates], tail) for measure, rates in self.rates.items()},
            judged_groups=judged,
            lowest_impact_ratio=gap_figure([self.counted_rates(IMPACT_RATIO)], tail).complement(),
            gaps_without_tiny={m: gap_figure([self.counted_rates(m)], tail) for m in self.rates},
            linear=self._linear(linear, leading),
            lowest_reference_ratio=to_reference,
        )

    def _linear(self, rates: Floats, groups: Ints) -> Linear | None:
        if self.attribute.probabilities is None:
            return None
        return Linear(gap_figure([rates[:, :, groups]], self._resampler.tail))

    def _score_moments(self, scores: Floats) -> tuple[Floats, Floats]:
        """Return each group's mean score, and the standard deviation over all rows, by draw."""
        cells = Cells(self._problem, self.attribute, by_outcome=False)
        # Centring avoids cancellation in E[x^2] - E[x]^2 when the scores are far from zero.
        centre = scores.mean()
        whole = self._resampler.whole(cells)[..., 0]
        sums = self._resampler.totals(scores - centre, cells)[..., 0]
        squares = self._resampler.totals((scores - centre) ** 2, cells)[..., 0]
        mean, mean_square = (
            ratio(part.sum(axis=2, keepdims=True), whole.sum(axis=2, keepdims=True))
            for part in (sums, squares)
        )
        variance = mean_square - mean**2
        return ratio(sums, whole)[..., 1:] + centre, np.sqrt(
            np.where(variance > 1e-18, variance, 0)
        )


def _totals(cells: Floats) -> dict[str, Floats]:
    """Return the totals of `by_measure`, with those of the approval rate for the ratios too."""
    totals = by_measure(cells)
    return totals | dict.fromkeys((IMPACT_RATIO, REFERENCE_RATIO), totals[APPROVALS.key])


def judged_rates(attributes: Sequence[GroupDraws], measure: str) -> list[Floats]:
    """Return the counted rates of each attribute that has two groups which are not tiny.

    If no attribute has, those of all attributes are returned.
    """
    large = [each for each in attributes if each.large(measure).sum() > 1]
    return [each.counted_rates(measure) for each in large or attributes]


def linear_rates(
    problem: Problem, attribute: Attribute, decisions: Floats, resampler: Resampler
) -> Floats:
    """Return the linear estimate of each group's approval rate, as (draw, model, group).

    It is the weighted least-squares regression of the decisions on the groups' probabilities, with
    no intercept, and can fall outside [0, 1]. It is NaN if the attribute has no probabilities, if
    they are collinear, or if there are too many groups.
    """
    cells, n_groups = Cells(problem, attribute, by_outcome=False), len(attribute.groups)
    rates = np.full((resampler.n_draws, len(decisions), n_groups), np.nan)
    if attribute.probabilities is None or n_groups > _MOST_REGRESSED_GROUPS:
        return rates
    shares = np.array([[attribute.share_in(group)] for group in range(-1, n_groups)])
    products, approved = (resampler.totals(each, cells)[..., 0] for each in (shares, decisions))
    known = np.flatnonzero(np.diagonal(products[0])[1:] > 0) + 1
    # The probability of "unknown" is one more regressor, unless it is only rounding error or is
    # collinear with the others.
    has_unknown = shares[0].max() > rounding(n_groups)
    for groups in [np.append(known, 0), known] if has_unknown else [known]:
        gram = products[:, groups[:, None], groups]
        if len(known) and _is_regular(gram[0]):
            solved = np.linalg.solve(gram, approved[:, :, groups].swapaxes(1, 2))
            rates[:, :, known - 1] = solved.swapaxes(1, 2)[:, :, : len(known)]
            break
    return rates


def _is_regular(gram: Floats) -> bool:
    """Return whether the Gram matrix is far enough from singular to solve."""
    scale = np.sqrt(np.diagonal(gram))
    return bool(scale.all() and np.linalg.eigvalsh(gram / np.outer(scale, scale))[0] > _SINGULAR)
