"""How pages and the terminal write figures: their headings, numbers, counts and lists."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from fairsift._errors import with_and
from fairsift._measures import (
    APPROVALS,
    AUC,
    CONSISTENCY,
    GMEAN,
    GROUP_MEASURES,
    IMPACT_RATIO,
    GroupMeasure,
)


class Heading(NamedTuple):
    """The heading of a figure whose key in documents is `key`. `short` is for the terminal."""

    key: str
    name: str
    meaning: str
    short: str = ""
    decimals: int = 3


def _rate_heading(measure: GroupMeasure) -> Heading:
    name = measure.rate_name.capitalize()
    return Heading(measure.rate, name, measure.meaning, measure.rate_short)


# The order of display: approvals, then false negatives, which harm a person, then false positives.
GAPS = sorted(GROUP_MEASURES.values(), key=lambda each: (each.is_error, not each.counts_refusals))
APPROVAL_RATE = _rate_heading(APPROVALS)
ERROR_RATES = [_rate_heading(each) for each in GAPS if each.is_error]
LINEAR_RATE = Heading(
    "selection_rate_linear", "Linear estimate", f"Of the {APPROVALS.rate_name}", "linear\nestimate"
)
RATIO_TO_HIGHEST = Heading(
    IMPACT_RATIO, "Adverse impact ratio", "Over the highest group's rate", "impact\nratio"
)
RATIO_TO_REFERENCE = Heading(
    "ratio_to_reference", "Ratio to the reference", "Of approval rates", "ratio to\nreference"
)
DIFFERENCE = Heading(APPROVALS.gap, f"{APPROVAL_RATE.name} difference", "Less the reference's")
SHORTFALL = Heading("shortfall", "Shortfall", "Approvals short of parity", "shortfall", decimals=0)
SCORE_DIFFERENCE = Heading(
    "standardised_mean_difference",
    "Standardised mean difference",
    "Of scores, from the reference",
    decimals=2,
)
DECISION_ACCURACY = Heading(GMEAN.key, GMEAN.title, "Accuracy of decisions")
RANKING_ACCURACY = Heading(AUC.key, AUC.title, "Accuracy of ranking")
LIKE_TREATMENT = Heading(CONSISTENCY.key, CONSISTENCY.title, "Like decisions for similar rows")
OUTCOME_RATIO = Heading(
    "outcome_ratio", "Outcome ratio", "Total outcome over total amount", "outcome\nratio"
)


def amount_headings(decimals: int, is_estimated: bool, has_outcome: bool) -> list[Heading]:
    """Return the headings of a group's amounts, of which a mean has this many `decimals`."""
    linear = Heading("mean_linear", LINEAR_RATE.name, "Of the mean", LINEAR_RATE.short, decimals)
    return [
        Heading("mean", "Mean", "Of the amounts", "mean", decimals),
        *[linear] * is_estimated,
        Heading("mean_ratio", RATIO_TO_REFERENCE.name, "Of means", RATIO_TO_REFERENCE.short),
        SCORE_DIFFERENCE._replace(meaning="From the reference", short="standardised\ndifference"),
        *[OUTCOME_RATIO] * has_outcome,
    ]


def number(value: float | None, decimals: int = 3) -> str:
    """Format a number for a page, with a true minus sign, or as "undefined"."""
    if value is None or not math.isfinite(value):
        return "undefined"
    return f"{value:z,.{decimals}f}".replace("-", "\N{MINUS SIGN}")


def signed(value: float | None, decimals: int = 3) -> str:
    """Format a number as `number` does, with a plus sign if it is positive."""
    return ("+" if round(value or 0, decimals) > 0 else "") + number(value, decimals)


def p_figure(p_value: float) -> str:
    """Format a p-value to three decimals, such as "0.012" or "<0.001", or as "" if undefined."""
    if math.isnan(p_value):
        return ""
    if p_value < 0.001:
        return "<0.001"
    return ">0.999" if p_value > 0.999 else f"{p_value:.3f}"


def plural(noun: str, count: int) -> str:
    return noun if count == 1 else f"{noun}s"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {plural(noun, count)}"


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{math.ceil(seconds)} s"
    minutes = round(seconds / 60)
    return f"{minutes} min" if minutes < 100 else f"{minutes // 60} h {minutes % 60} min"


def listed(names: Sequence[str], room: int | None = None) -> str:
    """Join the names that fit in about `room` characters, and say how many more there are.

    At least the start of the first name is always shown.
    """
    if room is None or len(", ".join(names)) <= room:
        return with_and(names) if names else "none"
    shown = [names[0] if len(names[0]) <= room else f"{names[0][:room]}…"]
    while len(shown) < len(names) and len(", ".join(names[: len(shown) + 1])) <= room:
        shown.append(names[len(shown)])
    rest = len(names) - len(shown)
    return with_and([*shown, f"{rest:,} more"] if rest else shown)
