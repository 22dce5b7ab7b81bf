"""Phrases for gaps and figures, which the parts of a verdict share."""

from fairsift._documents.figures import Figure, FixedGap, FixedGapTest, GapChange
from fairsift._measures import GROUP_MEASURES, IMPACT_RATIO, REFERENCE_RATIO, STANDARDISED_GAP
from fairsift._stats.gap_tests import LEAST_CHANGE

# A sentence names about this many groups, columns or attributes at most.
MOST_NAMED = 3
_RATIOS = {
    IMPACT_RATIO: "the lowest adverse impact ratio",
    REFERENCE_RATIO: "the lowest ratio to the reference",
}
_NAMES = {
    **_RATIOS,
    **{key: f"the gap in {each.rate_name}" for key, each in GROUP_MEASURES.items()},
    STANDARDISED_GAP.key: "the standardised gap",
}


def from_to(figure: Figure) -> str:
    return f"from {figure.baseline.value:.3f} to {figure.selected.value:.3f}"


def name_of(gap: FixedGapTest | GapChange) -> str:
    """Name a gap in words, such as "the gap in approval rate for 'sex'"."""
    name = _NAMES[gap.measure]
    if len(gap.among) == 2:
        name = "the ratio of approval rates" if is_ratio(gap) else name
        return f"{name} between {gap.among[0]!r} and {gap.among[1]!r}"
    if gap.among:
        return f"{name} among the larger groups of {gap.attribute!r}"
    return f"{name} for {gap.attribute!r}"


def is_ratio(gap: FixedGap | GapChange) -> bool:
    return gap.measure in _RATIOS


def as_gap(figure: Figure, gap: FixedGap | GapChange) -> Figure:
    """Orient a figure so that smaller is better: a ratio becomes 1 - ratio."""
    return figure.complement() if is_ratio(gap) else figure


def has_shrunk(gap: Figure) -> bool:
    """Return whether the gap's estimate fell by at least LEAST_CHANGE of the baseline's."""
    return gap.selected.value <= (1 - LEAST_CHANGE) * gap.baseline.value


def widened(loss: GapChange) -> str:
    """Return a clause that says that a gap widened, or that a ratio fell.

    The figures are left out if they moved the other way, which can happen when the test also used
    the training rows.
    """
    clause = f"{name_of(loss)} {'fell' if is_ratio(loss) else 'widened'}"
    return f"{clause} {from_to(loss.gap)}" if as_gap(loss.gap, loss).change.value > 0 else clause


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
