"""The figures of one or more models of amounts on the same rows, with paired intervals."""

from collections.abc import Sequence

import numpy as np

from fairsift._arrays import Floats, ratio
from fairsift._data.problem import Problem
from fairsift._documents.amounts import (
    MOVES,
    PERCENTILES,
    AmountComparison,
    AmountGroup,
    AmountSummary,
    AmountTable,
    Moves,
)
from fairsift._documents.figures import Figure
from fairsift._measures import DETECTABLE_ERRORS
from fairsift._metrics.amounts import MOST_TOTAL_CHANGE, at_total_of
from fairsift._metrics.cells import Cells
from fairsift._stats.amount_draws import AmountDraws, GroupAmounts
from fairsift._stats.gaps import gap_figure
from fairsift._stats.groups import linear_rates
from fairsift._stats.intersections import intersections
from fairsift._stats.resampling import DRAWS, figures


def compare_amounts(
    problem: Problem, models: Sequence[Floats], rng: np.random.Generator, alternatives: int = 1
) -> AmountComparison:
    """Return all the figures of the models' predicted rates: the selected, then any baseline."""
    rates = _matched(problem, models)
    draws = AmountDraws(problem, rates, rng, alternatives=alternatives)
    own = [GroupAmounts(draws, each) for each in problem.attributes]
    tables = [_table(draws, each, intersection=False) for each in own]
    for crossed in intersections(problem.attributes):
        tables.append(_table(draws, GroupAmounts(draws, crossed), intersection=True))
    totals = np.array(models) @ problem.row_weights
    return AmountComparison(
        rows=problem.n_rows,
        rows_without_outcome=problem.n_unlabelled,
        loss=draws.amounts.loss,
        lower_is_better=draws.amounts.lower_is_better,
        exposure=draws.amounts.exposure_column,
        summary=_summary(draws, own),
        tables=tuple(tables),
        total_ratio=float(totals[0] / totals[1]) if len(rates) > 1 and totals[1] > 0 else np.nan,
        rescaled=not np.array_equal(rates[0], models[0]),
        moves=_moves(draws, Cells(problem, by_outcome=False))[0],
        alternatives=alternatives,
    )


def summarise_amounts(
    problem: Problem,
    models: Sequence[Floats],
    rng: np.random.Generator,
    most_draws: int = DRAWS,
    alternatives: int = 1,
) -> AmountSummary:
    """Return only the headline figures, which are cheaper than those of `compare_amounts`."""
    draws = AmountDraws(problem, _matched(problem, models), rng, most_draws, alternatives)
    return _summary(draws, [GroupAmounts(draws, each) for each in problem.attributes])


def _matched(problem: Problem, models: Sequence[Floats]) -> Floats:
    """Stack the models' rates, and give the baseline's total to each that does not have it."""
    rates, weights = np.array(models, np.float64), problem.row_weights
    if len(rates) > 1:
        allowed = MOST_TOTAL_CHANGE * (np.abs(rates[1]) @ weights)
        for place in np.flatnonzero(np.abs((rates - rates[1]) @ weights) > allowed):
            rates[place] = at_total_of(rates[place], rates[1], weights)
    return rates


def _summary(draws: AmountDraws, attributes: Sequence[GroupAmounts]) -> AmountSummary:
    large = [each for each in attributes if each.large().sum() > 1]
    return AmountSummary(
        explained=draws.figures(draws.explained())[0],
        standardised_gap=_gap(draws, large or attributes),
        mean=draws.figures(draws.mean + draws.centres)[0],
        outcome_ratio=draws.outcome_ratios()[0],
    )


def _gap(draws: AmountDraws, attributes: Sequence[GroupAmounts]) -> Figure:
    counted = [each.favour[:, :, each.counted] for each in attributes]
    return gap_figure(counted, draws.resampler.tail, largest=np.inf)


def _table(draws: AmountDraws, groups: GroupAmounts, intersection: bool) -> AmountTable:
    attribute, names, problem = groups.attribute, groups.attribute.groups, draws.problem
    baseline = groups.favour[0, min(1, len(draws.rates) - 1)]
    reference = int(np.argmax(np.where(groups.counted, baseline, -np.inf)))
    if attribute.reference in names:
        reference = names.index(attribute.reference)
    means, standardised = groups.means, groups.standardised
    linear = linear_rates(problem, attribute, draws.rates[:, None], draws.resampler)
    by_name = {
        "mean": draws.figures(means),
        "mean_ratio": draws.figures(ratio(means, means[:, :, [reference]])),
        "standardised_mean_difference": draws.figures(
            standardised - standardised[:, :, [reference]]
        ),
        "outcome_ratio": draws.outcome_ratios(groups.cells),
        "mean_linear": figures(linear, draws.resampler.tail),
    }
    large, moves = groups.large(), _moves(draws, groups.cells)[1:]
    percentiles = [()] * len(names) if intersection else _percentiles(draws, groups)
    largest = np.sort(groups.effective_sizes[large])[-2:]
    return AmountTable(
        attribute=attribute.name,
        intersection=intersection,
        estimated=attribute.probabilities is not None,
        unknown_rows=round(attribute.share_in(-1).sum()),
        reference=names[reference],
        reference_chosen=names[reference] == attribute.reference,
        groups=tuple(
            AmountGroup(
                group=name,
                rows=round(groups.rows[place]),
                small=not large[place],
                percentiles=percentiles[place],
                moves=() if intersection else moves[place],
                **{key: each[place] for key, each in by_name.items()},
            )
            for place, name in enumerate(names)
        ),
        standardised_gap=_gap(draws, [groups]),
        detectable=DETECTABLE_ERRORS * float(np.sqrt((1 / largest).sum()))
        if len(largest) > 1
        else np.nan,
    )


def _percentiles(draws: AmountDraws, groups: GroupAmounts) -> Sequence[tuple[float, ...]]:
    """Return each group's weighted percentiles under the selected model."""
    found = []
    for group in range(len(groups.rows)):
        weights = groups.attribute.share_in(group) * draws.problem.row_weights
        own, weights = draws.rates[0, weights > 0], weights[weights > 0]
        if len(own):
            own = np.percentile(own, PERCENTILES, weights=weights, method="inverted_cdf")
        found.append(tuple(own.tolist()))
    return found


def _moves(draws: AmountDraws, cells: Cells) -> list[tuple[Moves, ...]]:
    """Count the rows of each of the cells' groups whose amount moves by more than each of MOVES."""
    if len(draws.rates) < 2:
        return [()] * cells.shape[0]
    change, size = draws.rates[0] - draws.rates[1], np.abs(draws.rates[1])
    exposure = draws.amounts.exposure
    weights = draws.problem.row_weights / (1 if exposure is None else exposure)
    by_move = []
    for beyond in MOVES:
        up, down = (1.0 * (each > beyond * size) for each in (change, -change))
        shares = ratio(cells.sums((up + down) * weights), cells.sums(weights))
        counts = np.hstack([cells.sums(up), cells.sums(down), shares]).tolist()
        by_move.append([Moves(beyond, round(u), round(d), share) for u, d, share in counts])
    return list(zip(*by_move, strict=True))
