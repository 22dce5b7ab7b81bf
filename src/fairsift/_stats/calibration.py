"""Calibration: whether each group's predicted probabilities match its observed outcomes."""

from collections.abc import Iterator, Sequence

import numpy as np

from fairsift._arrays import Floats, ratio
from fairsift._data.problem import Attribute, Problem
from fairsift._documents.explanation import Tenth
from fairsift._documents.figures import Calibration
from fairsift._errors import Notice
from fairsift._metrics.cells import Cells
from fairsift._metrics.rates import is_large
from fairsift._stats.gaps import ERROR_RATE, p_value, z_statistics
from fairsift._stats.resampling import Resampler, figures

# A calibration error must grow by this much to be reported, since a paired test finds changes that
# are too small to matter. This and the next are judgements.
MATERIAL = 0.01
# Its absolute value must also be the larger in this share of the draws, so that a mere change of
# sign is not reported.
_LARGER_IN = 0.8


def calibration(
    problem: Problem, probabilities: Floats, resampler: Resampler
) -> tuple[Calibration, ...]:
    """Return calibration in the large for each group that is not tiny.

    The error is the mean predicted probability less the observed rate, among rows with an outcome.
    `probabilities` has shape (model, seed, row): the selected model's, and then the baseline's if
    it has any.
    """
    level = ERROR_RATE / max(1, sum(len(each.groups) for each in problem.attributes))

    def of(attribute: Attribute) -> Iterator[Calibration]:
        cells = Cells(problem, attribute)
        by_outcome = resampler.whole(cells)[..., 1:, :2]
        whole, rows = by_outcome.sum(axis=-1), cells.sums()[1:, :2].sum(axis=-1)
        predicted = ratio(resampler.totals(probabilities, cells)[..., 1:, :2].sum(axis=-1), whole)
        occurred = ratio(by_outcome[..., 1], whole)
        errors = predicted - occurred
        both = zip(figures(predicted, resampler.tail), figures(errors, resampler.tail), strict=True)
        for group, (mean, error) in enumerate(both):
            if is_large(rows[group], whole[0, 0, group]):
                worse = len(probabilities) > 1 and _grew(errors[:, :, group], level)
                name, rate = attribute.groups[group], float(occurred[0, 0, group])
                yield Calibration(
                    attribute.name, name, round(rows[group]), rate, mean, error, worse
                )

    return tuple(each for attribute in problem.attributes for each in of(attribute))


def by_tenth(problem: Problem, model: str, probabilities: Floats) -> Iterator[Tenth]:
    """Yield the points of a reliability diagram, by decile of predicted probability.

    Only rows with an outcome count. Tied rows all go to the decile of their mid-rank.
    """
    counted = problem.outcome_weights > 0
    probabilities, weights = probabilities[counted], problem.outcome_weights[counted]
    tenths, outcome = (
        (percentiles(probabilities, weights) * 10).astype(int),
        problem.outcome[counted],
    )
    for tenth in np.unique(tenths).tolist():
        rows = tenths == tenth
        predicted = float(np.average(probabilities[rows], weights=weights[rows]))
        observed = float(np.average(outcome[rows], weights=weights[rows]))
        yield Tenth(model, tenth + 1, int(rows.sum()), predicted, observed)


def percentiles(scores: Floats, weights: Floats) -> Floats:
    """Return weighted mid-rank percentiles: the share of weight below, plus half of that tied."""
    level = np.unique(scores, return_inverse=True)[1]
    tied = np.bincount(level, weights)
    return (np.cumsum(tied) - tied / 2)[level] / tied.sum()


def _grew(errors: Floats, level: float) -> bool:
    """Return whether the absolute error grew significantly and materially.

    `errors` has shape (draw, model). The test is two-sided, at `level`.
    """
    after, before = errors.T[:2]
    (z,) = z_statistics(np.sign(after[0]) * (after - before)[:, None])
    is_larger = np.mean(np.abs(after[1:]) > np.abs(before[1:])) >= _LARGER_IN
    return bool(
        abs(after[0]) - abs(before[0]) >= MATERIAL and 2 * p_value(z) <= level and is_larger
    )


def calibration_notices(groups: Sequence[Calibration]) -> Iterator[Notice]:
    """Warn of each attribute whose calibration got worse, and name its worst such group."""
    worse = sorted((g for g in groups if g.worse), key=lambda g: -abs(g.error.selected.value))
    for attribute in dict.fromkeys(each.attribute for each in worse):
        first, *others = (each for each in worse if each.attribute == attribute)
        more = f" and {len(others)} more" if others else ""
        message = (
            f"In {attribute!r}, calibration got worse for {first.group!r}{more}: its mean "
            f"predicted chance went from {first.predicted.baseline.value:.3f} to "
            f"{first.predicted.selected.value:.3f}, where the true rate is "
            f"{first.outcome_rate:.3f}. Take care before you price on these probabilities."
        )
        yield Notice("calibration", attribute, message)
